//! The rollout: the order in which a fleet's clusters are upgraded.
//!
//! The function sees one cluster at a time, so provider-slipway keeps the queue. The function writes
//! each cluster's [`Standing`] into the record's ConfigMap. The provider reads all of them, and
//! answers those that ask to start with a [`Turn`]. Both are stored, so a restart loses nothing.

mod queue;

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::queue::{Member, answers};
use crate::access::Lifetime;
use crate::version::Version;

/// The key in the record's ConfigMap that the function writes.
pub const STANDING_KEY: &str = "standing.json";
/// The key that the provider writes.
pub const TURN_KEY: &str = "turn.json";

const DEFAULT_SOAK: Lifetime = Lifetime::HOUR;
const DEFAULT_STALL: Lifetime = Lifetime(6 * Lifetime::HOUR.0);

pub type Labels = BTreeMap<String, String>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Rollout {
    /// The fleet labels of each wave. A cluster is in the first wave whose labels it has. The rest go last.
    pub waves: Vec<Labels>,
    /// The most upgrades that may be under way at once.
    pub max_concurrent: u32,
    /// How long a wave waits after the last upgrade of the waves before it has finished. 0s is no wait.
    pub soak: String,
    /// An upgrade that has not finished after this long is stalled, and stops those behind it.
    pub stall_after: String,
    /// Starts no further upgrade. Those under way go on.
    pub paused: bool,
    /// Claims that start no upgrade and hold up no other, each as `<namespace>/<aro or rosa>/<name>`.
    pub skip: Vec<String>,
    /// Urgent fixes: an upgrade to one of these versions does not wait for a maintenance window.
    pub ignore_windows_for: Vec<String>,
}

impl Default for Rollout {
    fn default() -> Self {
        Self {
            waves: Vec::new(),
            max_concurrent: 5,
            soak: DEFAULT_SOAK.to_string(),
            stall_after: DEFAULT_STALL.to_string(),
            paused: false,
            skip: Vec::new(),
            ignore_windows_for: Vec::new(),
        }
    }
}

impl Rollout {
    /// The place of a cluster's wave, from 0.
    pub fn wave_of(&self, labels: &Labels) -> usize {
        let selects = |wave: &Labels| wave.iter().all(|(key, it)| labels.get(key) == Some(it));
        let listed = self.waves.iter().position(selects);
        listed.unwrap_or(self.waves.len())
    }

    /// Such as `wave 1 (environment=dev)`.
    pub fn wave_name(&self, wave: usize) -> String {
        let selection = self.waves.get(wave).map_or("the rest".into(), |labels| {
            let labels = labels.iter().map(|(key, value)| format!("{key}={value}"));
            Vec::from_iter(labels).join(", ")
        });
        format!("wave {} ({selection})", wave + 1)
    }

    pub fn skips(&self, claim: &str) -> bool {
        self.skip.iter().any(|skipped| skipped == claim)
    }

    pub fn is_urgent(&self, version: Version) -> bool {
        self.ignore_windows_for.contains(&version.to_string())
    }

    fn soaked_at(&self, finished_at: Timestamp) -> Timestamp {
        Lifetime::read(&self.soak).map_or(finished_at, |soak| soak.after(finished_at))
    }

    pub fn stalls_at(&self, started_at: Timestamp) -> Timestamp {
        let limit = Lifetime::read(&self.stall_after).unwrap_or(DEFAULT_STALL);
        limit.after(started_at)
    }
}

/// Where one cluster stands in the rollout.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Standing {
    pub labels: Labels,
    /// The oldest version that any of its parts runs.
    pub running: Option<Version>,
    pub wanted: Version,
    /// The layer of settings whose `versions` the claim follows, if it names only a minor version.
    pub follows: Option<String>,
    /// The upgrade that is under way, or else the last one.
    pub upgrade: Option<Upgrade>,
    pub has_failed: bool,
    /// Whether that upgrade was refused, and the cloud is no longer asked for it.
    pub is_taken_back: bool,
    /// Since when an upgrade has been due. This is its place in the queue.
    pub due_since: Option<Timestamp>,
    /// Set while nothing but the rollout keeps that upgrade from starting.
    pub request: Option<Request>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Upgrade {
    pub from: Version,
    pub to: Version,
    pub started_at: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finished_at: Option<Timestamp>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    /// Tells this request from the cluster's earlier ones.
    pub at: Timestamp,
    /// The setting as the cluster has it.
    pub rollout: Rollout,
}

/// The provider's answer to one request.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Turn {
    /// The ConfigMap's UID, so that an answer from a backup does not count.
    pub uid: String,
    pub asked_at: Timestamp,
    pub version: Version,
    pub answer: Answer,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Answer {
    /// The upgrade may start. The permission ends, so that a cluster which cannot use it now does
    /// not start out of turn later.
    Start { until: Timestamp },
    Wait {
        waiting_for: WaitingFor,
        /// Completes "The upgrade waits …".
        why: String,
    },
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::IntoStaticStr,
)]
pub enum WaitingFor {
    Cluster,
    Window,
    Pause,
    Skip,
    Turn,
    Wave,
    Soak,
    Capacity,
    Failure,
}

impl Standing {
    pub fn unfinished(&self) -> Option<Upgrade> {
        self.upgrade.filter(|it| it.finished_at.is_none())
    }
}

impl Turn {
    /// The answer, if it is this hub's answer to this request.
    pub fn answer_to(&self, uid: &str, asked_at: Timestamp, version: Version) -> Option<&Answer> {
        ((self.uid.as_str(), self.asked_at, self.version) == (uid, asked_at, version))
            .then_some(&self.answer)
    }
}
