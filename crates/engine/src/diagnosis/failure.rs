//! One error of a provider, and the facts that its remedy can depend on.

use serde_json::Value;
use slipway_api::Reason;

use super::advice::Advice;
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
            // A Workspace's provider writes no status while a run is under way.
            Lifecycle::Unbuilt
                if self.object.builds_cluster
                    && !self.object.observed.is_own()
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
