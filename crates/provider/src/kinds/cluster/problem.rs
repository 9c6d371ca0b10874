//! Why a cluster's reconcile cannot finish.

use slipway_api::Reason;
use slipway_api::provider::ClusterFailure;

use crate::cloud::{CloudError, ErrorKind};
use crate::error::{Error, Severity};

/// An [`Error`] in parts, so that the function can tell a claim who must do what.
#[derive(Clone, Debug)]
pub(crate) struct Problem {
    severity: Severity,
    pub reason: Reason,
    cause: String,
    remedy: Option<String>,
    field: Option<&'static str>,
    /// The pools that the cloud has refused.
    pub pools: Vec<String>,
}

impl Problem {
    pub fn failed(reason: Reason, cause: impl Into<String>) -> Self {
        Error::failed(reason, cause).into()
    }

    pub fn refused(reason: Reason, cause: impl Into<String>) -> Self {
        Error::refused(reason, cause).into()
    }

    pub fn waiting(reason: Reason, cause: impl Into<String>) -> Self {
        Error::waiting(reason, cause).into()
    }

    /// A spec that cannot be carried out. `what` completes "`field` ...".
    pub fn invalid(field: &'static str, what: &str, remedy: impl Into<String>) -> Self {
        Self::failed(Reason::InvalidSpec, format!("{field} {what}"))
            .remedy(remedy)
            .at(field)
    }

    /// The remedy must also make sense on a claim, whose fields have the same names.
    pub fn remedy(self, remedy: impl Into<String>) -> Self {
        Self {
            remedy: Some(remedy.into()),
            ..self
        }
    }

    /// Names the path under `spec.forProvider` that the remedy is about.
    pub fn at(self, field: &'static str) -> Self {
        Self {
            field: Some(field),
            ..self
        }
    }

    pub fn because(self, reason: Reason) -> Self {
        Self { reason, ..self }
    }

    /// Makes the object unready, even if it was ready.
    pub fn refusing(self) -> Self {
        Self {
            severity: Severity::Refused,
            ..self
        }
    }

    /// Names the pools that the cloud has refused.
    pub fn of_pools(self, pools: Vec<String>) -> Self {
        Self { pools, ..self }
    }

    /// Lets `explain` add a remedy if the cloud objects to what was asked, and not if the request merely failed.
    pub fn if_rejected(error: CloudError, explain: impl FnOnce(Self) -> Self) -> Self {
        if error.kind == ErrorKind::Rejected {
            explain(error.into())
        } else {
            error.into()
        }
    }

    pub fn cause(&self) -> &str {
        &self.cause
    }

    /// Whether the account's next request would fail as well.
    pub fn affects_account(&self) -> bool {
        use Reason::{ConnectionLost, CredentialsRefused, Outage, Throttled};
        matches!(
            self.reason,
            ConnectionLost | CredentialsRefused | Outage | Throttled
        )
    }

    /// Puts the parts into the status, and gives the error for the conditions.
    pub fn record(self, failure: &mut Option<ClusterFailure>) -> Error {
        let Self {
            severity,
            reason,
            cause,
            remedy,
            field,
            pools,
        } = self;
        let message = match &remedy {
            Some(remedy) => format!("{cause}; {remedy}"),
            None => cause.clone(),
        };
        *failure = (severity != Severity::Waiting).then(|| ClusterFailure {
            reason: reason.to_string(),
            cause,
            remedy,
            field: field.map(str::to_owned),
            pools,
        });
        Error {
            severity,
            reason,
            message,
        }
    }
}

impl From<Error> for Problem {
    fn from(
        Error {
            severity,
            reason,
            message,
        }: Error,
    ) -> Self {
        Self {
            severity,
            reason,
            cause: message,
            remedy: None,
            field: None,
            pools: Vec::new(),
        }
    }
}

impl From<CloudError> for Problem {
    fn from(error: CloudError) -> Self {
        let is_login = error.kind == ErrorKind::Login;
        let problem = Self::failed(error.reason(), error.message);
        if is_login {
            problem.remedy("give the ProviderConfig valid, unexpired credentials")
        } else {
            problem
        }
    }
}
