//! What the claim is told when its record cannot be copied.

use slipway_api::record_copy::{CopyProblem, takeover_remedy};
use slipway_api::{Diagnostic, Reason};
use slipway_clients::vault;

use crate::Error;

#[derive(Clone, Debug)]
pub(super) struct Problem {
    pub diagnostic: Diagnostic,
    is_refusal: bool,
}

impl Problem {
    pub fn refusal(
        field: &str,
        reason: Reason,
        message: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Self {
        Self {
            diagnostic: Diagnostic::new(field, reason, message, remedy),
            is_refusal: true,
        }
    }

    pub fn delay(reason: Reason, message: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self {
            diagnostic: Diagnostic::new("record", reason, message, remedy),
            is_refusal: false,
        }
    }

    pub fn other_hub(namespace: &str, this_hub: &str, has_confirmed: bool) -> Self {
        Self::refusal(
            "record",
            Reason::OtherHub,
            "Vault says that another hub manages this installation's clusters, so this hub changes nothing",
            takeover_remedy(namespace, this_hub, has_confirmed),
        )
    }

    pub fn reason(&self) -> Reason {
        self.diagnostic.reason
    }

    /// Whether the place does not exist any more, as after `vault secrets move`.
    pub fn is_place_gone(&self) -> bool {
        matches!(
            self.reason(),
            Reason::VaultMountNotFound | Reason::ProviderConfigNotFound
        )
    }

    /// `None` if a retry settles it, and nobody needs to hear of it.
    pub fn to_reply(&self) -> Option<CopyProblem> {
        (self.reason() != Reason::VaultConflict)
            .then(|| CopyProblem::new(self.diagnostic.clone(), self.is_refusal))
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let remedy = match error.reason {
            Reason::KubernetesError => "if this lasts, apply package/rbac of this release",
            Reason::VaultMountNotFound | Reason::ProviderConfigNotFound => {
                "put that right or, if the entries have moved, set vault.moveFrom"
            }
            _ => "put that right; the work then goes on by itself",
        };
        let message = format!("cannot be checked against its copy in Vault: {error}");
        Self::delay(error.reason, message, remedy)
    }
}

impl From<vault::Error> for Problem {
    fn from(error: vault::Error) -> Self {
        Error::from(error).into()
    }
}
