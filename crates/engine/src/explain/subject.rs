//! Explains one object from its conditions.

use slipway_api::claim::Progress;
use slipway_api::provider::ClusterFailure;
use slipway_api::{Diagnostic, Reason, shortened};

use super::redact::Redactor;
use crate::diagnosis::{
    Action, Advice, ClaimFacts, FailedObject, Failure, Lifecycle, MAX_CLEANED_BYTES, ParsedError,
    ParsedMessage, clipped,
};
use crate::kind::ClusterKind;
use crate::observed::{Inventory, Observed, ObservedCondition, conditions};
use crate::outputs::{API_URL, CLUSTER_ID};

const MAX_CAUSE_CHARS: usize = 600;
/// A failure that is reported in parts has no noise in its cause, and may list many differences.
const MAX_REPORTED_CHARS: usize = 2000;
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

pub enum Explanation {
    /// A person must act.
    Stuck(Diagnostic),
    /// Something is wrong, and nobody needs to act.
    Transient(TransientError),
    /// Nothing is wrong, and the work needs time.
    UnderWay(String),
    /// A run with corrected values has begun, and the error is that of the run before it.
    Corrected(String),
}

pub struct TransientError {
    pub reason: Reason,
    pub cause: String,
    /// What happens next, in whole sentences.
    pub what_follows: String,
}

impl std::fmt::Display for TransientError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}. {}", self.cause, self.what_follows)
    }
}

/// A cluster counts as having run unless its builder shows that it has not. A restore loses the
/// outputs.
pub fn lifecycle_of(progress: Progress, object: &Observed<'_>) -> Lifecycle {
    let has = |name| {
        object
            .outputs()
            .and_then(|outputs| outputs.str(name))
            .is_some_and(|value| !value.is_empty())
    };
    match progress {
        _ if has(API_URL) => Lifecycle::HasRun,
        Progress::Recorded | Progress::Network | Progress::Workspace => Lifecycle::Unbuilt,
        Progress::Built if has(CLUSTER_ID) => Lifecycle::NeverRan,
        Progress::Built | Progress::Published => Lifecycle::HasRun,
    }
}

pub fn failed_state(kind: &dyn ClusterKind, object: &Observed<'_>) -> Option<&'static str> {
    if object.kind != kind.builder().object_kind() {
        return None;
    }
    kind.failed_state(object)
}

/// One object, with all that is needed to explain it.
pub struct Subject<'a> {
    pub kind: &'a dyn ClusterKind,
    pub redactor: &'a Redactor<'a>,
    pub inventory: &'a Inventory<'a>,
    pub claim: ClaimFacts<'a>,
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
        let relevance = |it: &ObservedCondition<'_>| {
            (!it.message.is_empty(), it.message.contains("delete failed"))
        };
        let failure = conditions(self.object.status)
            .filter(ObservedCondition::is_failure)
            .max_by_key(relevance);
        if failure.is_none()
            && let Some(state) = failed_state(self.kind, self.object)
        {
            let what_follows =
                "Slipway sends it an update, which either heals it or gives the cause here."
                    .to_owned();
            let cause = format!("{}: {state}", self.name());
            return Some(Explanation::Transient(TransientError {
                reason: Reason::ClusterFailed,
                cause,
                what_follows,
            }));
        }
        let condition = failure.or_else(|| {
            self.object
                .condition("Ready")
                .filter(|ready| ready.status != "True")
        })?;
        let reason = Reason::parse(condition.reason);
        if reason == Some(Reason::ReconcilePaused) {
            let (message, remedy) = (
                format!("{} is paused", self.name()),
                "remove its annotation crossplane.io/paused",
            );
            return Some(Explanation::Stuck(Diagnostic::new(
                self.field(),
                Reason::Paused,
                message,
                remedy,
            )));
        }
        if condition.message.is_empty() && failure.is_none() {
            return None;
        }

        let words = if condition.message.is_empty() {
            condition.reason
        } else {
            condition.message
        };
        let (finding, limit) =
            match failure.and_then(|_| self.kind.builder().reported_failure(self.object)) {
                Some(reported) => (self.take_report(&reported), MAX_REPORTED_CHARS),
                None => (self.most_relevant(words)?, MAX_CAUSE_CHARS),
            };
        let cause = shortened(finding.cause.trim_end_matches('.'), limit);
        if failure.is_none() && reason.is_some_and(|reason| UNDER_WAY.contains(&reason)) {
            return Some(Explanation::UnderWay(format!(
                "{}: {cause}.",
                self.object.kind
            )));
        }
        if failure.is_some()
            && self.builds_cluster
            && self.claim.lifecycle == Lifecycle::Unbuilt
            && self.is_error_outdated()
        {
            return Some(Explanation::Corrected(format!(
                "Trying again with the changed values, which takes up to an hour. The last attempt ended with: {cause}."
            )));
        }
        Some(self.conclude(
            finding,
            &cause,
            if failure.is_some() {
                Reason::ProviderError
            } else {
                Reason::Unavailable
            },
        ))
    }

    fn conclude(
        &self,
        Finding {
            advice, next_step, ..
        }: Finding,
        cause: &str,
        unknown: Reason,
    ) -> Explanation {
        let failed_state = failed_state(self.kind, self.object);
        let cause = advice.message.as_deref().unwrap_or(cause);
        let is_unknown = advice.reason.is_none() && !advice.is_transient();
        let message = match failed_state {
            Some(state) => format!("{}: {state}: {cause}", self.name()),
            // The remedy for an unknown error names the object, and Slipway's provider names what
            // it works on.
            None if is_unknown || self.object.is_own() => cause.to_owned(),
            None => format!("{}: {cause}", self.name()),
        };
        match advice.action {
            Action::Wait(what_follows) => {
                let reason = if failed_state.is_some() {
                    Reason::ClusterFailed
                } else {
                    Reason::Retrying
                };
                Explanation::Transient(TransientError {
                    reason,
                    cause: message,
                    what_follows,
                })
            }
            Action::Act {
                field,
                remedy,
                resumes,
            } => Explanation::Stuck(Diagnostic::new(
                field.unwrap_or_else(|| self.field()),
                advice.reason.unwrap_or(unknown),
                message,
                if resumes {
                    format!("{remedy}. {next_step}")
                } else {
                    remedy
                },
            )),
        }
    }

    /// Chooses one of a run's errors: the first that is known to be persistent, or else the first
    /// unknown error, or else the first of all.
    fn most_relevant(&self, message: &str) -> Option<Finding> {
        let parsed = self.kind.builder().parse_message(message);
        let mut others = Vec::new();
        for error in &parsed.errors {
            let finding = self.diagnose(&parsed, error);
            if finding.advice.reason.is_some() && !finding.advice.is_transient() {
                return Some(finding);
            }
            others.push(finding);
        }
        others
            .into_iter()
            .min_by_key(|finding| finding.advice.is_transient())
    }

    fn failed_object(&self) -> FailedObject<'_> {
        FailedObject {
            key: self.key,
            observed: self.object,
            builds_cluster: self.builds_cluster,
            is_cluster_failed: failed_state(self.kind, self.object).is_some(),
        }
    }

    fn take_report(&self, reported: &ClusterFailure) -> Finding {
        let (object, text) = (
            self.failed_object(),
            clipped(&reported.cause, MAX_CLEANED_BYTES),
        );
        let cause = self.redactor.clean(text, self.inventory);
        let failure = Failure {
            claim: self.claim,
            object,
            text,
            cause: &cause,
        };
        let advice = self
            .kind
            .builder()
            .advice_on(reported, &failure)
            .unwrap_or_else(|| match self.kind.diagnoses().find_for(&object, text) {
                Some(diagnosis) => self.kind.rephrase(diagnosis.advice(&failure), &failure),
                None => Advice {
                    reason: Reason::parse(&reported.reason),
                    ..failure.unknown_advice()
                },
            });
        let next_step = failure.next_step(&advice);
        Finding {
            cause,
            advice,
            next_step,
        }
    }

    fn diagnose(&self, parsed: &ParsedMessage, error: &ParsedError) -> Finding {
        let object = self.failed_object();
        let (diagnoses, text) = (self.kind.diagnoses(), parsed.text_of(error));
        let redact = |words: &str| self.redactor.clean(words, self.inventory);
        let (diagnosis, cause) = if self.object.is_own() {
            // Slipway's provider writes the remedy itself, and the diagnoses of cloud errors could
            // match its words by mistake.
            (None, redact(clipped(&error.words, MAX_CLEANED_BYTES)))
        } else if let Some(withheld) = diagnoses.find_withheld(&parsed.whole) {
            // Any part of the output can make all of it unfit to show.
            (
                Some(withheld),
                withheld.in_place.unwrap_or_default().to_owned(),
            )
        } else {
            (
                diagnoses.find_for(&object, &text),
                self.kind.builder().cause_of(&error.words, &redact),
            )
        };
        let failure = Failure {
            claim: self.claim,
            object,
            text: &text,
            cause: &cause,
        };
        let advice = diagnosis.map_or_else(
            || failure.unknown_advice(),
            |diagnosis| diagnosis.advice(&failure),
        );
        let advice = self.kind.rephrase(advice, &failure);
        let next_step = failure.next_step(&advice);
        Finding {
            cause,
            advice,
            next_step,
        }
    }

    /// Whether the object's spec has changed since the run that failed.
    fn is_error_outdated(&self) -> bool {
        let all = self
            .object
            .status
            .and_then(|status| status.get("conditions"));
        let synced = all
            .into_iter()
            .flat_map(|all| all.objects())
            .find(|it| it.str("type") == Some("Synced"));
        let [seen, current] = [
            synced.and_then(|synced| synced.get("observedGeneration")),
            self.object.object.at(&["metadata", "generation"]),
        ]
        .map(|number| number.and_then(|number| number.to_json().as_f64()));
        seen.zip(current)
            .is_some_and(|(seen, current)| seen < current)
    }

    fn field(&self) -> String {
        format!("resources.{}", self.key)
    }

    fn name(&self) -> String {
        format!("{} {}", self.object.kind, self.object.name)
    }
}
