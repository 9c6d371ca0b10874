//! Turns what a provider says of an object into a short cause that a tenant may read, and says who must act on it.
//!
//! `output` splits a message into errors, `cause` unwraps one, and the claim's kind has the diagnoses.

mod cause;
mod output;

use slipway_api::claim::Progress;
use slipway_api::provider::RESUMABLE;
use slipway_api::{Diagnostic, Reason, shortened};
use slipway_blueprint::{Blueprint, Scope};

use self::output::{Output, RunError};
use super::observed::{Condition, Inventory, Observed, conditions};
use super::redact::Redactor;
use crate::layout::{Action, Advice, ClaimKind, ClaimState, FailedObject, Failure, KindProfile, Life, Record, Tool};

const MAX_CAUSE_CHARS: usize = 600;
/// The reasons by which Slipway's own provider says that all is well and it only needs time.
const UNDER_WAY: [Reason; 10] = [
    Reason::Creating,
    Reason::SourceMissing,
    Reason::SourceIncomplete,
    Reason::WaitingForLogin,
    Reason::Importing,
    Reason::Joining,
    Reason::ClusterNotJoined,
    Reason::InstallingOperator,
    Reason::WaitingForArgoCD,
    Reason::Seeding,
];
const OWN_PROVIDER: &str = "slipway.crossplane.io/";
const TERRAFORM_PROVIDER: &str = "tf.upbound.io/";

/// Explains the objects of one pass.
pub struct Explainer<'a> {
    pub kind: &'a dyn ClaimKind,
    pub scope: &'a Scope<'a>,
    pub blueprint: &'a Blueprint,
    pub redactor: &'a Redactor<'a>,
    pub inventory: &'a Inventory<'a>,
    pub rejected: Vec<&'a str>,
    pub record: &'a Record,
    /// Which versions the cluster is between, if it is.
    pub upgrade: Option<&'a str>,
}

pub enum Explanation {
    /// A person must act.
    Stuck(Diagnostic),
    /// Something is wrong, and nobody needs to act.
    Passing(Passing),
    /// Nothing is wrong, and the work needs time.
    UnderWay(String),
    /// A run with corrected values has begun, and the error is that of the run before it.
    Corrected(String),
}

pub struct Passing {
    pub reason: Reason,
    pub cause: String,
    /// What happens next, in whole sentences.
    pub outlook: String,
}

impl std::fmt::Display for Passing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}. {}", self.cause, self.outlook)
    }
}

impl Explainer<'_> {
    pub fn is_built(&self) -> bool {
        self.record.progress >= Progress::Built
    }

    /// Crossplane reports an object that the API server refuses only on the composite.
    pub fn rejection(&self, key: &str) -> Option<Diagnostic> {
        let remedy = "the composite's events have the API server's reason; correct the Composition or the settings";
        self.rejected.contains(&key).then(|| {
            Diagnostic::new(format!("resources.{key}"), Reason::Rejected, "was refused by the hub's API server", remedy)
        })
    }

    /// `None` if the object has nothing to say.
    pub fn explain(&self, key: &str, object: &Observed<'_>, is_ready: bool) -> Option<Explanation> {
        if is_ready && !object.reports_failure && !is_cluster_failed(object) {
            return None;
        }
        if object.is_terminating {
            let message = format!("{} {} is being deleted", object.kind, object.name);
            let remedy = "let the deletion finish; Slipway then makes it again";
            return Some(Explanation::Stuck(Diagnostic::new(
                format!("resources.{key}"),
                Reason::BeingDeleted,
                message,
                remedy,
            )));
        }
        let claim = ClaimState {
            spec: &self.scope.claim["spec"],
            layout: self.scope.layout,
            life: life_of(self.record.progress, object),
            module_revision: self.record.module_revision,
            has_own_module: self.record.own_module.is_some(),
        };
        let Self { kind, redactor, inventory, .. } = *self;
        let builds_cluster = self.blueprint.is_clusters_workspace(key);
        Subject { kind, redactor, inventory, claim, key, object, builds_cluster }.explain()
    }
}

/// An error of a Workspace's run that a diagnosis fits.
pub struct KnownError {
    pub reason: Reason,
    /// The address of the resource that failed, or nothing.
    pub address: String,
}

/// The known errors in a Workspace's message, in their order.
pub fn known_errors(profile: &KindProfile, message: &str) -> Vec<KnownError> {
    let output = Output::read(message);
    let known = |error: &RunError| {
        Some(KnownError { reason: profile.diagnose(&output.text_of(error))?.reason, address: error.address.clone() })
    };
    output.errors.iter().filter_map(known).collect()
}

/// A cluster counts as having run unless its Workspace shows that it has not. A restore loses the outputs.
pub fn life_of(progress: Progress, object: &Observed<'_>) -> Life {
    let has = |name| object.outputs().and_then(|outputs| outputs.str(name)).is_some_and(|value| !value.is_empty());
    match progress {
        _ if has("apiURL") => Life::HasRun,
        Progress::Recorded | Progress::Network | Progress::Workspace => Life::Unbuilt,
        Progress::Built if has("clusterID") => Life::NeverRan,
        Progress::Built | Progress::Published => Life::HasRun,
    }
}

fn is_cluster_failed(object: &Observed<'_>) -> bool {
    object.kind == "Workspace"
        && object.outputs().and_then(|outputs| outputs.str("provisioningState")) == Some("Failed")
}

/// One object, with all that is needed to explain it.
pub struct Subject<'a> {
    pub kind: &'a dyn ClaimKind,
    pub redactor: &'a Redactor<'a>,
    pub inventory: &'a Inventory<'a>,
    pub claim: ClaimState<'a>,
    pub key: &'a str,
    pub object: &'a Observed<'a>,
    pub builds_cluster: bool,
}

/// One error of an object, diagnosed.
struct Finding {
    cause: String,
    advice: Advice,
    next_step: &'static str,
}

impl Subject<'_> {
    pub fn explain(&self) -> Option<Explanation> {
        // A cloud provider keeps the error of an earlier create beside that of the deletion.
        let relevance = |it: &Condition<'_>| (!it.message.is_empty(), it.message.contains("delete failed"));
        let failure = conditions(self.object.status).filter(Condition::is_failure).max_by_key(relevance);
        if failure.is_none() && is_cluster_failed(self.object) {
            let outlook = "Slipway sends it an update, which either heals it or gives the cause here.".to_owned();
            let cause = format!("{}: Azure reports the cluster as Failed", self.name());
            return Some(Explanation::Passing(Passing { reason: Reason::ClusterFailed, cause, outlook }));
        }
        let condition = failure.or_else(|| self.ready().filter(|ready| ready.status != "True"))?;
        if condition.reason == "ReconcilePaused" {
            let (message, remedy) =
                (format!("{} is paused", self.name()), "remove its annotation crossplane.io/paused");
            return Some(Explanation::Stuck(Diagnostic::new(self.field(), Reason::Paused, message, remedy)));
        }
        if condition.message.is_empty() && failure.is_none() {
            return None;
        }

        let finding =
            self.most_telling(if condition.message.is_empty() { condition.reason } else { condition.message })?;
        let cause = shortened(finding.cause.trim_end_matches('.'), MAX_CAUSE_CHARS);
        if failure.is_none() && Reason::parse(condition.reason).is_some_and(|it| UNDER_WAY.contains(&it)) {
            return Some(Explanation::UnderWay(format!("{}: {cause}.", self.object.kind)));
        }
        if failure.is_some() && self.builds_cluster && self.claim.life == Life::Unbuilt && self.is_error_outdated() {
            return Some(Explanation::Corrected(format!(
                "Trying again with the changed values, which takes up to an hour. The last attempt ended with: {cause}."
            )));
        }
        Some(self.conclude(
            finding,
            &cause,
            if failure.is_some() { Reason::ProviderError } else { Reason::Unavailable },
        ))
    }

    fn conclude(&self, Finding { advice, next_step, .. }: Finding, cause: &str, unknown: Reason) -> Explanation {
        let is_failed = is_cluster_failed(self.object);
        let cause = advice.message.as_deref().unwrap_or(cause);
        let message = match () {
            _ if is_failed => format!("{}: Azure reports the cluster as Failed: {cause}", self.name()),
            // The remedy for an unknown error names the object, and Slipway's provider names what it works on.
            _ if self.is_own() || (advice.reason.is_none() && !advice.is_passing()) => cause.to_owned(),
            _ => format!("{}: {cause}", self.name()),
        };
        match advice.action {
            Action::Wait(outlook) => {
                let reason = if is_failed { Reason::ClusterFailed } else { Reason::Retrying };
                Explanation::Passing(Passing { reason, cause: message, outlook })
            }
            Action::Act { field, remedy, resumes } => Explanation::Stuck(Diagnostic::new(
                field.unwrap_or_else(|| self.field()),
                advice.reason.unwrap_or(unknown),
                message,
                if resumes { format!("{remedy}. {next_step}") } else { remedy },
            )),
        }
    }

    /// Of a run's errors, the first that is known to last; or else the first unknown one; or else the first.
    fn most_telling(&self, message: &str) -> Option<Finding> {
        let output = Output::read(message);
        let mut others = Vec::new();
        for error in &output.errors {
            let finding = self.diagnose(&output, error);
            if finding.advice.reason.is_some() && !finding.advice.is_passing() {
                return Some(finding);
            }
            others.push(finding);
        }
        others.into_iter().min_by_key(|finding| finding.advice.is_passing())
    }

    fn diagnose(&self, output: &Output, error: &RunError) -> Finding {
        let (profile, object) = (self.kind.profile(), self.failed_object());
        let text = output.text_of(error);
        // Secrets go before any cut, which could otherwise leave half of one.
        let clean = |words: &str| self.redactor.clean(words, self.inventory);
        let (diagnosis, cause) = if self.is_own() {
            // Slipway's provider names the way out itself, in words that the signs of cloud errors would misread.
            (None, clean(clipped(&error.words, cause::MAX_CLEANED_BYTES)))
        } else if let Some(withheld) = profile.withheld(&output.whole) {
            // Any part of the output can make all of it unfit to show.
            (Some(withheld), withheld.in_place.unwrap_or_default().to_owned())
        } else {
            let cause = cause::without_changing_parts(&clean(&cause::innermost(&error.words)));
            (profile.diagnose_for(&object, &text), cause)
        };
        let failure = Failure { claim: self.claim, object, text: &text, cause: &cause };
        let advice = diagnosis.map_or_else(|| failure.unknown_advice(), |diagnosis| diagnosis.advice(&failure));
        let (advice, next_step) = (self.kind.rephrase(advice, &failure), failure.next_step());
        Finding { cause, advice, next_step }
    }

    fn failed_object(&self) -> FailedObject<'_> {
        FailedObject {
            key: self.key,
            kind: self.object.kind,
            name: self.object.name,
            uid: self.object.object.at(&["metadata", "uid"]).and_then(|uid| uid.as_str()),
            builds_cluster: self.builds_cluster,
            tool: if self.object.api_version.starts_with(TERRAFORM_PROVIDER) {
                Tool::Terraform
            } else {
                Tool::OpenTofu
            },
            is_resumable: self.object.module().is_some_and(|module| module.contains(RESUMABLE)),
            ready_reason: self.ready().map_or("", |ready| ready.reason),
            is_cluster_failed: is_cluster_failed(self.object),
        }
    }

    /// Whether the object's spec has changed since the run that failed.
    fn is_error_outdated(&self) -> bool {
        let all = self.object.status.and_then(|status| status.get("conditions"));
        let synced = all.into_iter().flat_map(|all| all.objects()).find(|it| it.str("type") == Some("Synced"));
        let [seen, current] = [
            synced.and_then(|synced| synced.get("observedGeneration")),
            self.object.object.at(&["metadata", "generation"]),
        ]
        .map(|number| number.and_then(|number| number.to_json().as_f64()));
        seen.zip(current).is_some_and(|(seen, current)| seen < current)
    }

    fn ready(&self) -> Option<Condition<'_>> {
        conditions(self.object.status).find(|condition| condition.kind == "Ready")
    }

    fn is_own(&self) -> bool {
        self.object.api_version.starts_with(OWN_PROVIDER)
    }

    fn field(&self) -> String {
        format!("resources.{}", self.key)
    }

    fn name(&self) -> String {
        format!("{} {}", self.object.kind, self.object.name)
    }
}

fn clipped(text: &str, limit: usize) -> &str {
    if text.len() <= limit { text } else { without_last_word(&text[..text.floor_char_boundary(limit)]) }
}

/// A word that was cut short may be the start of a secret, which would no longer be recognised.
fn without_last_word(text: &str) -> &str {
    &text[..text.rfind(char::is_whitespace).unwrap_or(0)]
}

/// Terraform wraps its text at any space, so it is compared and shown with single spaces.
pub fn one_line(text: &str) -> String {
    text.split(|c: char| c.is_whitespace() || c.is_control())
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}
