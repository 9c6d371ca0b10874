//! Where each cluster stands, why, and who must act.
//!
//! A claim's conditions say all that the function knows, and a tenant can read them. But no
//! function runs during a teardown, or when it is down, and the conditions then go stale. So
//! `gather` also reads the composite and the composed objects, as far as the caller may, and
//! `judge` and `teardown` decide from whatever was seen.

mod cloud;
mod day_two;
mod gather;
mod judge;
mod objects;
mod record;
mod teardown;

use std::collections::HashSet;

use k8s_openapi::jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;
use slipway_api::{Actor, Diagnostic, MessageLine, Reason};
use slipway_clients::hub::{Error, Fields, one_line};
use slipway_engine::ClusterKind;

pub use self::cloud::Cloud;
pub use self::day_two::DayTwo;
pub use self::gather::named;
pub(crate) use self::gather::{Fleet, fleet};
pub(crate) use self::objects::record_in;
pub(crate) use self::record::{reply_in, request_in};

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Cluster {
    pub kind: &'static str,
    pub namespace: String,
    pub name: String,
    pub region: Option<String>,
    pub version: Option<String>,
    /// The version that the claim asks for, while the cluster's is older.
    pub wanted_version: Option<String>,
    /// The ranges of the cluster's network. Empty while they are not known.
    pub address_ranges: Vec<String>,
    #[serde(flatten)]
    pub day_two: DayTwo,
    pub created: Option<Timestamp>,
    pub state: State,
    /// The stage that is being built or torn down.
    pub stage: Option<String>,
    /// Who must act on the first cause.
    pub who: Who,
    /// The causes that belong to no single stage.
    pub causes: Vec<Cause>,
    /// What the function accepted, but warns of, and what could not be read.
    pub warnings: Vec<Cause>,
    /// In the order of building, or of teardown.
    pub stages: Vec<Stage>,
    /// The claim's `status.connection`.
    pub connection: Value,
    /// `None` for a cluster that a Workspace builds.
    pub cloud: Option<Cloud>,
    /// The composite's name, if the caller may read it.
    pub composite: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum State {
    Ready,
    /// Usable, but a change or a repair does not reach it, or the cloud reports it as failed.
    Degraded,
    Building,
    Stuck,
    Refused,
    Paused,
    Deleting,
    /// Its end date has passed, and only the claim is left.
    Ended,
    /// It has no claim, and nothing is deleting it.
    Released,
    /// The function has not answered yet, or has stopped answering.
    Unknown,
    /// Of a stage or an object: another must go first.
    Waiting,
    /// Of a stage: it has no objects.
    Skipped,
    Gone,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Who {
    Nobody,
    Owner,
    Platform,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Cause {
    /// One stable word.
    pub reason: String,
    pub message: String,
    pub who: Who,
    pub remedy: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Stage {
    pub name: String,
    pub state: State,
    pub causes: Vec<Cause>,
    /// Empty unless the caller may read them.
    pub objects: Vec<Object>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Object {
    pub kind: String,
    pub name: String,
    pub state: State,
    pub cause: Option<Cause>,
}

/// Everything that could be read about one cluster.
struct Sighting {
    kind: &'static dyn ClusterKind,
    namespace: String,
    name: String,
    /// Null once it is gone.
    claim: Value,
    /// Null if it is gone, or the caller may not read it.
    composite: Value,
    /// `None` if they were not, or could not be, read.
    objects: Option<objects::Objects>,
    /// Why the composite or the objects could not be read, other than for lack of a right.
    unread: Option<Error>,
}

impl Cluster {
    /// `rosa/checkout`
    pub fn target(&self) -> String {
        format!("{}/{}", self.kind.to_lowercase(), self.name)
    }

    /// `4.19.20`, or `4.19.20->4.20.3` while an upgrade is due.
    pub fn versions(&self) -> Option<String> {
        let version = self.version.as_ref()?;
        Some(
            self.wanted_version
                .as_ref()
                .map_or_else(|| version.clone(), |wanted| format!("{version}->{wanted}")),
        )
    }

    /// The first thing that a person must put right.
    pub fn first_cause(&self) -> Option<&Cause> {
        let of_stages = self.stages.iter().flat_map(|stage| &stage.causes);
        self.causes
            .iter()
            .chain(of_stages)
            .find(|cause| cause.who != Who::Nobody)
    }

    /// The first error, the upgrade or the wait for Vault that nobody needs to act on.
    pub fn passing_cause(&self) -> Option<&Cause> {
        let of_stages = self.stages.iter().flat_map(|stage| &stage.causes);
        self.causes.iter().chain(of_stages).find(|cause| {
            cause.who == Who::Nobody
                && matches!(
                    Reason::parse(&cause.reason),
                    Some(
                        Reason::Retrying
                            | Reason::ClusterFailed
                            | Reason::Upgrading
                            | Reason::UpgradeWaiting
                            | Reason::UpgradeFailed
                            | Reason::Ending
                            | Reason::AskingVault
                    )
                )
        })
    }

    /// The same cluster after all its objects have left the hub.
    pub fn gone(self) -> Self {
        let (causes, warnings, stages, connection, cloud, composite) = Default::default();
        Self {
            state: State::Gone,
            stage: None,
            who: Who::Nobody,
            causes,
            warnings,
            stages,
            connection,
            cloud,
            composite,
            ..self
        }
    }
}

impl Cause {
    fn new(reason: Reason, message: &str, who: Who, remedy: &str) -> Self {
        Self {
            who,
            remedy: Some(one_line(remedy)),
            ..Self::note(reason, message)
        }
    }

    /// A cause on which nobody needs to act.
    fn note(reason: Reason, message: &str) -> Self {
        Self::reported(reason.as_str(), message)
    }

    /// A note with the reason of a stored condition, which another controller or release may have
    /// written.
    fn reported(reason: &str, message: &str) -> Self {
        Self {
            reason: one_line(reason),
            message: one_line(message),
            who: Who::Nobody,
            remedy: None,
        }
    }

    /// One cause for each line of a condition's message.
    fn all_in(condition: &Value) -> Vec<Self> {
        let parse = |line: &str| {
            let MessageLine { cause, action } = MessageLine::parse(line);
            let note = Self::reported(condition["reason"].text(), cause);
            match action {
                Some((actor, remedy)) => Self {
                    who: actor.into(),
                    remedy: Some(one_line(remedy)),
                    ..note
                },
                None => note,
            }
        };
        // A Secret that two entries wait for is reported by both.
        let mut seen = HashSet::new();
        let lines = condition["message"].text().lines();
        lines
            .filter(|line| !line.trim().is_empty() && seen.insert(*line))
            .map(parse)
            .collect()
    }
}

impl From<Diagnostic> for Cause {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::new(
            diagnostic.reason,
            &format!("{}.", diagnostic.message),
            diagnostic.actor().into(),
            &diagnostic.remedy,
        )
    }
}

impl From<Actor> for Who {
    fn from(actor: Actor) -> Self {
        match actor {
            Actor::Tenant => Self::Owner,
            Actor::Platform => Self::Platform,
        }
    }
}

impl Who {
    pub fn actor(self) -> Option<Actor> {
        match self {
            Self::Nobody => None,
            Self::Owner => Some(Actor::Tenant),
            Self::Platform => Some(Actor::Platform),
        }
    }
}

fn time_of(value: &Value) -> Option<Timestamp> {
    value.text().parse().ok()
}
