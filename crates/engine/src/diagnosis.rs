//! Recognises a provider's error and says who must do what about it.
//!
//! The words of an error select a [`Diagnosis`]. Its advice is a function of the [`Failure`],
//! because the same error needs another remedy once the cluster runs, when the claim does not set
//! the field, or during a teardown.

mod advice;
mod failure;
mod message;

use slipway_api::Reason;

pub use self::advice::{Action, Advice};
pub use self::failure::{ClaimFacts, FailedObject, Failure, Lifecycle};
pub use self::message::{
    MAX_CLEANED_BYTES, MAX_ERROR_BYTES, ParsedError, ParsedMessage, clipped, one_line,
    without_last_word,
};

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
