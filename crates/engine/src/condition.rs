//! The conditions that the function sets on a claim.

use slipway_api::{Diagnostic, Reason, shortened};
use slipway_wire::proto::{self, Status, Target};

use crate::observed::ObservedCondition;

/// True unless the claim is refused. Its message carries the warnings.
pub const ACCEPTED: &str = "Accepted";
/// The admission policies read this condition before they let a claim be deleted.
pub const DELETABLE: &str = "Deletable";
/// Far below the 32 KiB that Kubernetes allows a condition, and still room for dozens of
/// diagnostics.
const MAX_MESSAGE_CHARS: usize = 8000;

pub struct Condition {
    kind: String,
    pub is_true: bool,
    reason: String,
    pub message: String,
}

impl Condition {
    pub fn new(kind: impl Into<String>, is_true: bool, reason: Reason, message: &str) -> Self {
        Self::relayed(kind, is_true, reason.as_str(), message)
    }

    /// A condition whose reason was read from an object, and so may be one that this release does
    /// not know.
    pub fn relayed(kind: impl Into<String>, is_true: bool, reason: &str, message: &str) -> Self {
        Self {
            kind: kind.into(),
            is_true,
            reason: reason.to_owned(),
            message: shortened(message, MAX_MESSAGE_CHARS),
        }
    }

    /// A condition as the composite has it already.
    pub fn repeated(seen: ObservedCondition<'_>) -> Self {
        Self::relayed(seen.kind, seen.status == "True", seen.reason, seen.message)
    }

    /// A condition of a claim that is refused.
    pub fn on_hold(kind: &str) -> Self {
        Self::new(
            kind,
            false,
            Reason::Refused,
            &format!("On hold: the {ACCEPTED} condition says why."),
        )
    }
}

impl From<Condition> for proto::Condition {
    fn from(
        Condition {
            kind,
            is_true,
            reason,
            message,
        }: Condition,
    ) -> Self {
        Self {
            r#type: kind,
            status: if is_true {
                Status::ConditionTrue
            } else {
                Status::ConditionFalse
            }
            .into(),
            reason,
            message: (!message.is_empty()).then_some(message),
            target: Some(Target::CompositeAndClaim.into()),
        }
    }
}

/// The type of a stage's condition.
pub fn of_stage(stage: &str) -> String {
    format!("{stage}Ready")
}

/// A condition's message for these diagnostics, with one to a line.
pub fn message_of<'a>(diagnostics: impl IntoIterator<Item = &'a Diagnostic>) -> String {
    diagnostics
        .into_iter()
        .map(Diagnostic::to_string)
        .collect::<Vec<_>>()
        .join("\n")
}
