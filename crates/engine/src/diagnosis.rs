//! Recognises a provider's error and says who must do what about it.
//!
//! The words of an error select a [`Diagnosis`]. Its advice is a function of the [`Failure`],
//! because the same error needs another remedy once the cluster runs, when the claim does not set
//! the field, or during a teardown.

mod message;

use serde_json::Value;
use slipway_api::Reason;

pub use self::message::{
    MAX_CLEANED_BYTES, MAX_ERROR_BYTES, ParsedError, ParsedMessage, clipped, one_line,
    without_last_word,
};
use crate::observed::Observed;

/// How far the cluster has come, as far as that changes a remedy.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lifecycle {
    /// No cluster has been built, so the claim's values can still be corrected.
    Unbuilt,
    /// The cluster exists in the cloud, but its install has never finished.
    NeverRan,
    /// The cluster has run, or may have. It can hold data.
    HasRun,
    /// The claim is being deleted, and edits of it have no effect.
    Deleting,
}

/// What is known of the claim whose object has failed.
#[derive(Clone, Copy)]
pub struct ClaimFacts<'a> {
    pub spec: &'a Value,
    pub layout: &'a Value,
    pub lifecycle: Lifecycle,
    pub module_revision: u32,
    pub has_own_module: bool,
}

/// The composed object that has failed.
#[derive(Clone, Copy)]
pub struct FailedObject<'a> {
    pub key: &'a str,
    pub observed: &'a Observed<'a>,
    /// Whether it is the builder's object that stands for the cluster.
    pub builds_cluster: bool,
    /// Whether the cloud says that the cluster is in a failed state.
    pub is_cluster_failed: bool,
}

/// One error of a provider, with all that its remedy can depend on.
#[derive(Clone, Copy)]
pub struct Failure<'a> {
    pub claim: ClaimFacts<'a>,
    pub object: FailedObject<'a>,
    /// The whole error on one line. It may hold secrets, so no advice may quote it.
    pub text: &'a str,
    /// The innermost cause, without secrets.
    pub cause: &'a str,
}

/// A known cause, recognised by the words of a provider's error.
pub struct Diagnosis {
    pub reason: Reason,
    /// The error must hold one of these. A sign with a capital letter must match in case too.
    /// Errors quote the claim's name, so every sign has a capital, a space or another character
    /// that no name can have.
    pub signs: &'static [&'static str],
    /// If there are any, the error must hold one of these as well.
    pub further_signs: &'static [&'static str],
    /// Said in place of an error that may hold a secret which Slipway has never seen.
    pub in_place: Option<&'static str>,
    topic: Topic,
    advise: fn(&Failure<'_>) -> Advice,
}

/// Where a diagnosis makes sense.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Topic {
    /// It can stop any object at any time, so its advice must also fit a teardown.
    Any,
    /// It stops an object from being made or changed.
    Change,
    /// It stops the builder from making or changing the cluster.
    Cluster,
}

/// What to tell the claim about a failure.
pub struct Advice {
    /// Replaces the code of the diagnosis.
    pub reason: Option<Reason>,
    /// Replaces the provider's words.
    pub message: Option<String>,
    pub action: Action,
}

pub enum Action {
    /// The error passes by itself. The sentences say what happens next.
    Wait(String),
    Act {
        /// The field that causes the failure, which also decides who must act. Without one, the
        /// platform team must.
        field: Option<String>,
        remedy: String,
        /// Whether the work goes on by itself after the remedy.
        resumes: bool,
    },
}

impl Diagnosis {
    pub const fn any(
        reason: Reason,
        signs: &'static [&'static str],
        advise: fn(&Failure<'_>) -> Advice,
    ) -> Self {
        Self {
            reason,
            signs,
            further_signs: &[],
            in_place: None,
            topic: Topic::Any,
            advise,
        }
    }

    pub const fn change(
        reason: Reason,
        signs: &'static [&'static str],
        advise: fn(&Failure<'_>) -> Advice,
    ) -> Self {
        Self {
            topic: Topic::Change,
            ..Self::any(reason, signs, advise)
        }
    }

    pub const fn cluster(
        reason: Reason,
        signs: &'static [&'static str],
        advise: fn(&Failure<'_>) -> Advice,
    ) -> Self {
        Self {
            topic: Topic::Cluster,
            ..Self::any(reason, signs, advise)
        }
    }

    pub const fn with(self, further_signs: &'static [&'static str]) -> Self {
        Self {
            further_signs,
            ..self
        }
    }

    pub const fn withheld(self, in_place: &'static str) -> Self {
        Self {
            in_place: Some(in_place),
            ..self
        }
    }

    fn applies_to(&self, object: &FailedObject<'_>) -> bool {
        self.topic != Topic::Cluster || object.builds_cluster
    }

    pub fn advice(&self, failure: &Failure<'_>) -> Advice {
        let advice = if failure.claim.lifecycle == Lifecycle::Deleting && self.topic != Topic::Any {
            failure.unknown_advice()
        } else {
            (self.advise)(failure)
        };
        Advice {
            reason: advice.reason.or(Some(self.reason)),
            ..advice
        }
    }
}

/// A kind's diagnoses, in groups so that kinds can share some. The first that fits an error counts.
#[derive(Clone, Copy)]
pub struct Diagnoses(pub &'static [&'static [Diagnosis]]);

impl Diagnoses {
    pub fn all(self) -> impl Iterator<Item = &'static Diagnosis> {
        self.0.iter().copied().flatten()
    }

    /// The known cause that a provider's error points to.
    pub fn find(self, error: &str) -> Option<&'static Diagnosis> {
        first_that_fits(self.all(), error)
    }

    /// The same, among the causes that this object can have.
    pub(crate) fn find_for(
        self,
        object: &FailedObject<'_>,
        error: &str,
    ) -> Option<&'static Diagnosis> {
        first_that_fits(self.all().filter(|known| known.applies_to(object)), error)
    }

    /// The same, among the errors that must not be shown.
    pub(crate) fn find_withheld(self, error: &str) -> Option<&'static Diagnosis> {
        first_that_fits(self.all().filter(|known| known.in_place.is_some()), error)
    }
}

/// The first of `known` whose signs are in `error`.
fn first_that_fits(
    mut known: impl Iterator<Item = &'static Diagnosis>,
    error: &str,
) -> Option<&'static Diagnosis> {
    let lower = error.to_lowercase();
    let holds = |sign: &&str| {
        if sign.bytes().any(|byte| byte.is_ascii_uppercase()) {
            error.contains(sign)
        } else {
            lower.contains(sign)
        }
    };
    known.find(|known| {
        known.signs.iter().any(holds)
            && (known.further_signs.is_empty() || known.further_signs.iter().any(holds))
    })
}

impl Advice {
    pub fn wait(what_follows: impl Into<String>) -> Self {
        Self {
            reason: None,
            message: None,
            action: Action::Wait(what_follows.into()),
        }
    }

    pub fn platform(remedy: impl Into<String>) -> Self {
        Self {
            reason: None,
            message: None,
            action: Action::Act {
                field: None,
                remedy: remedy.into(),
                resumes: true,
            },
        }
    }

    /// A path under `spec` is for the claim's owner, and one under `settings` is for the platform
    /// team.
    pub fn at(field: impl Into<String>, remedy: impl Into<String>) -> Self {
        let action = Action::Act {
            field: Some(field.into()),
            remedy: remedy.into(),
            resumes: true,
        };
        Self {
            reason: None,
            message: None,
            action,
        }
    }

    pub fn with_reason(self, reason: Reason) -> Self {
        Self {
            reason: Some(reason),
            ..self
        }
    }

    pub fn saying(self, message: impl Into<String>) -> Self {
        Self {
            message: Some(message.into()),
            ..self
        }
    }

    /// For a remedy after which there is no promise that the work goes on.
    pub fn without_retry(mut self) -> Self {
        if let Action::Act { resumes, .. } = &mut self.action {
            *resumes = false;
        }
        self
    }

    pub fn followed_by(mut self, words: &str) -> Self {
        let (Action::Wait(text) | Action::Act { remedy: text, .. }) = &mut self.action;
        text.push_str(words);
        self
    }

    pub fn is_transient(&self) -> bool {
        matches!(self.action, Action::Wait(_))
    }
}

impl Failure<'_> {
    /// The advice for an error that no diagnosis fits.
    pub fn unknown_advice(&self) -> Advice {
        // A Workspace that is being deleted ignores a failing plan.
        let is_from_before = !self.says("delete failed")
            && ["create failed", "update failed", "cannot diff"]
                .iter()
                .any(|it| self.says(it));
        match self.claim.lifecycle {
            Lifecycle::Deleting if is_from_before => {
                Advice::wait("That error is from before the teardown, and does not hold it up.")
            }
            Lifecycle::Deleting => Advice::platform(format!(
                "unless this passes within minutes, remove the cause in the cloud ({} has the whole error)",
                self.describe_command()
            )),
            _ => Advice::platform(format!(
                "unless this passes within minutes, see {}",
                self.describe_command()
            ))
            .without_retry(),
        }
    }

    /// What happens once a person has followed the remedy.
    pub(crate) fn next_step(&self, advice: &Advice) -> &'static str {
        match self.claim.lifecycle {
            // The provider writes no status while a run is under way.
            Lifecycle::Unbuilt
                if self.object.builds_cluster
                    && advice.reason != Some(Reason::FixedValueChanged) =>
            {
                "The build is tried again by itself, and this message stays until an attempt ends, which can take an hour"
            }
            Lifecycle::Deleting => "The teardown then goes on by itself",
            Lifecycle::Unbuilt | Lifecycle::NeverRan | Lifecycle::HasRun => {
                "Slipway then tries again by itself"
            }
        }
    }

    pub fn says(&self, words: &str) -> bool {
        self.text.contains(words)
    }

    /// Whether the claim, or a default of the platform's, sets a field such as
    /// `spec.workers.count`.
    pub fn sets(&self, field: &str) -> bool {
        !field
            .split('.')
            .skip(1)
            .fold(self.claim.spec, |value, key| &value[key])
            .is_null()
    }

    pub fn is_unbuilt(&self) -> bool {
        self.claim.lifecycle == Lifecycle::Unbuilt
    }

    /// The reason of the object's `Ready` condition, if it is one of Slipway's.
    pub fn ready_reason(&self) -> Option<Reason> {
        Reason::parse(self.object.observed.condition("Ready")?.reason)
    }

    /// Advice to change a field that is fixed once the cluster is built. `wanted` describes a good
    /// value.
    pub fn correct(&self, field: &str, wanted: &str) -> Advice {
        match (self.is_unbuilt(), self.sets(field)) {
            (true, true) => Advice::at(field, format!("change it to {wanted}")),
            (true, false) => Advice::at(
                field,
                format!("the claim uses the default, so set this field to {wanted}"),
            ),
            (false, _) => self.cannot_be_corrected(field),
        }
    }

    /// Advice on a field that is fixed as soon as the network is made, before the cloud is asked
    /// for a cluster.
    pub fn needs_new_claim(&self, field: &str, wanted: &str) -> Advice {
        if !self.is_unbuilt() {
            return self.cannot_be_corrected(field);
        }
        let remedy = format!(
            "the network fixes this field, so delete the claim, which has no cluster, and make one with {wanted}"
        );
        Advice::at(field, remedy).without_retry()
    }

    fn cannot_be_corrected(&self, field: &str) -> Advice {
        let remedy = format!(
            "{field} cannot change now that the cluster exists, so open a support case with this error"
        );
        Advice::platform(remedy).without_retry()
    }

    /// The word of the cause that follows `lead`, if it is fit to stand in a command.
    pub fn word_after(&self, lead: &str) -> Option<&str> {
        let rest = self.cause.split_once(lead)?.1;
        let word = rest
            .split([' ', '"', '\'', ','])
            .next()?
            .trim_end_matches('.');
        let is_plain = word
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-_./".contains(&byte));
        (is_plain && (1..=400).contains(&word.len())).then_some(word)
    }

    pub fn describe_command(&self) -> String {
        format!(
            "`kubectl describe {} {}`",
            self.object.observed.kind.to_lowercase(),
            self.object.observed.name
        )
    }
}
