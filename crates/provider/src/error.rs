//! The three ways in which a pass stops short.

use slipway_api::Reason;
use slipway_clients::vault;

/// Why a pass stopped. Tenants read the message: no secrets, no clock times, the same words each time.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// What it does to the conditions.
    pub severity: Severity,
    /// One stable word: the reason of `Ready` and of the event, and a metric's label.
    pub reason: Reason,
    /// The cause and, if known, the remedy.
    pub message: String,
}

/// What an [`Error`] does to the conditions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Severity {
    /// Nothing is wrong: `Synced` is true and `Ready` false.
    Waiting,
    /// The pass failed: `Synced` is false. What was ready stays ready, as an outage does not make it unusable.
    Failed,
    /// Someone must act: both are false.
    Refused,
}

impl Error {
    /// Not yet; look again soon.
    pub fn waiting(reason: Reason, message: impl Into<String>) -> Self {
        Self { severity: Severity::Waiting, reason, message: message.into() }
    }

    /// A failure that says nothing about whether the outside thing is usable.
    pub fn failed(reason: Reason, message: impl Into<String>) -> Self {
        Self { severity: Severity::Failed, reason, message: message.into() }
    }

    /// A spec that must not be carried out as things stand.
    pub fn refused(reason: Reason, message: impl Into<String>) -> Self {
        Self { severity: Severity::Refused, reason, message: message.into() }
    }

    /// A failed call to the hub's API server. `action` completes "cannot ...".
    pub fn kube(action: impl std::fmt::Display, error: &kube::Error) -> Self {
        let cause = match error {
            kube::Error::Api(status) => status.message.clone(),
            // serde quotes the value that it stumbled on.
            kube::Error::SerdeError(_) => "the API server's reply has an unexpected form".into(),
            other => other.to_string(),
        };
        Self::failed(Reason::KubernetesError, format!("cannot {action}: {cause}"))
    }
}

impl From<vault::Error> for Error {
    fn from(error: vault::Error) -> Self {
        Self::failed(error.reason(), error.to_string())
    }
}
