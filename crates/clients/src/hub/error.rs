//! A failed request, described without any credential.

use std::fmt::Display;

use slipway_api::shortened;

use super::{one_line, status_code};

/// A proxy's error page can be long.
const MAX_CAUSE_CHARS: usize = 600;

/// A request of a [`Lookup`](super::Lookup) that failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot {action}: {cause}")]
pub struct Error {
    action: String,
    cause: String,
    /// The HTTP status, if the API server answered.
    status: Option<u16>,
}

impl Error {
    pub(super) fn new(action: &str, cause: impl Display) -> Self {
        let cause = shortened(&one_line(&cause.to_string()), MAX_CAUSE_CHARS);
        Self {
            action: one_line(action),
            cause,
            status: None,
        }
    }

    pub(super) fn from_kube(action: &str, error: &kube::Error) -> Self {
        Self {
            status: status_code(error),
            ..Self::new(action, cause_of(error))
        }
    }

    pub fn is_forbidden(&self) -> bool {
        self.status == Some(403)
    }

    pub fn remedy(&self) -> &'static str {
        match self.status {
            Some(401) => "log in to the hub again",
            Some(403) => "ask the hub's administrators for that right",
            _ => "check --kubeconfig and --context, and that kubectl reaches the hub",
        }
    }
}

/// Why a request failed. The error's own text is avoided, because it can quote a response or the
/// output of a credential plugin.
pub fn cause_of(error: &kube::Error) -> String {
    let causes = || {
        std::iter::successors(Some(error as &dyn std::error::Error), |error| {
            error.source()
        })
    };
    match error {
        kube::Error::Api(status) => status.message.clone(),
        kube::Error::SerdeError(_) => "the answer is not JSON".into(),
        // A plugin that fails while it renews a token comes wrapped in another error.
        _ if causes().any(|cause| cause.is::<kube::client::AuthError>()) => {
            "the kubeconfig's login failed".into()
        }
        _ => causes().last().map(ToString::to_string).unwrap_or_default(),
    }
}
