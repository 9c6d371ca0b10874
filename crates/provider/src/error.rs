//! The error that ends a reconcile early.

use slipway_api::Reason;
use slipway_clients::{acm, spoke, vault};

/// Why a reconcile ended early.
///
/// Tenants read the message, so it must hold no secret. It must also be the same on each attempt,
/// and so hold no time, or every retry would write the status.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub(crate) struct Error {
    /// Decides how the conditions change.
    pub severity: Severity,
    /// The reason of `Ready` and of the event, and a metric's label.
    pub reason: Reason,
    /// The cause and, if known, the remedy.
    pub message: String,
}

/// What an [`Error`] does to the conditions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Severity {
    /// Nothing is wrong: `Synced` is true and `Ready` false.
    Waiting,
    /// The reconcile failed, so `Synced` is false. A ready object stays ready, because an outage
    /// does not make its external resource unusable.
    Failed,
    /// A person must act, so both conditions are false.
    Refused,
}

impl Error {
    /// Something is not ready yet. The loop tries again soon.
    pub fn waiting(reason: Reason, message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Waiting,
            reason,
            message: message.into(),
        }
    }

    /// A failure that says nothing about whether the external resource is usable.
    pub fn failed(reason: Reason, message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Failed,
            reason,
            message: message.into(),
        }
    }

    /// The spec must not be carried out until something changes.
    pub fn refused(reason: Reason, message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Refused,
            reason,
            message: message.into(),
        }
    }

    /// A failed call to the hub's API server. `action` completes "cannot ...".
    pub fn kube(action: impl std::fmt::Display, error: &kube::Error) -> Self {
        let cause = match error {
            kube::Error::Api(status) => status.message.clone(),
            // serde's message quotes the value that it could not read, which may be secret.
            kube::Error::SerdeError(_) => "the API server's reply has an unexpected form".into(),
            other => other.to_string(),
        };
        Self::failed(Reason::KubernetesError, format!("cannot {action}: {cause}"))
    }
}

impl From<acm::Error> for Error {
    fn from(error: acm::Error) -> Self {
        Self::kube(&error.action, &error.source)
    }
}

impl From<spoke::Error> for Error {
    fn from(error: spoke::Error) -> Self {
        Self::failed(error.reason(), error.to_string())
    }
}

impl From<vault::Error> for Error {
    fn from(error: vault::Error) -> Self {
        Self::failed(error.reason(), error.to_string())
    }
}
