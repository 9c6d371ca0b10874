//! What a remedy may say about the Workspace that has failed.

use slipway_api::provider::RESUMABLE;
use slipway_api::settings::WorkspaceProvider;
use slipway_engine::diagnosis::Failure;

use crate::recovery::SELF_HEALING_REVISION;

pub trait WorkspaceFailure {
    /// The provider that runs the Workspace.
    fn runner(&self) -> WorkspaceProvider;
    /// Whether the builder recovers by itself from a failed or interrupted run, as the native one always does.
    fn heals_itself(&self) -> bool;
    /// Whether the module says that it may run again after an interruption.
    fn is_resumable(&self) -> bool;
    /// How the platform team gives this Workspace a module that heals itself.
    fn admit_newer_module(&self) -> String;
    /// A command of OpenTofu or Terraform, and where it finds this Workspace's state.
    fn state_command(&self, arguments: &str) -> String;
}

impl WorkspaceFailure for Failure<'_> {
    fn runner(&self) -> WorkspaceProvider {
        if self
            .object
            .observed
            .api_version
            .starts_with("tf.upbound.io/")
        {
            WorkspaceProvider::Terraform
        } else {
            WorkspaceProvider::OpenTofu
        }
    }

    fn heals_itself(&self) -> bool {
        self.object.observed.is_own() || self.claim.module_revision >= SELF_HEALING_REVISION
    }

    fn is_resumable(&self) -> bool {
        crate::module_of(self.object.observed).is_some_and(|module| module.contains(RESUMABLE))
    }

    fn admit_newer_module(&self) -> String {
        if self.claim.has_own_module {
            format!(
                "base the platform's own module on revision {SELF_HEALING_REVISION} and admit it with ownModuleRevision"
            )
        } else {
            format!("raise the setting moduleRevision to {SELF_HEALING_REVISION} or more")
        }
    }

    fn state_command(&self, arguments: &str) -> String {
        let (program, folder) = match self.runner() {
            WorkspaceProvider::OpenTofu => ("tofu", "/tofu"),
            WorkspaceProvider::Terraform => ("terraform", "/tf"),
        };
        let uid = self
            .object
            .observed
            .text_at(&["metadata", "uid"])
            .unwrap_or("<Workspace uid>");
        format!("`{program} {arguments}` in the runner pod's folder {folder}/{uid}")
    }
}
