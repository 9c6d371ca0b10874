//! The section `azure` of the settings.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use slipway_api::Diagnostics;
use slipway_api::claim::Progress;
use slipway_api::names::is_uuid;
use slipway_api::settings::{Form, OBJECT, SecretKeyRef, Section, Settings};
use slipway_api::version::numbers;

pub const SECTION: Section = Section::of::<Azure>(
    "azure",
    &[
        ("azure.providerConfig", Progress::Network),
        ("azure.workspaceProviderConfig", Progress::Workspace),
        ("azure.nativeProviderConfig", Progress::Workspace),
        // A mistake in these shows only when they are used, and must still be correctable then.
        ("azure.resourceProviderObjectId", Progress::Built),
        ("azure.version", Progress::Built),
    ],
);

const OBJECT_ID: Form = Form::new(
    is_uuid,
    "the UUID that `az ad sp show --id f1dd0a37-89c6-4e07-bcd1-ffd3d43d8875 --query id` prints",
);
const VERSION: Form = Form::new(
    |text| numbers::<3>(text).is_some(),
    "an exact version such as 4.20.15; `az aro get-versions` lists them",
);

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Azure {
    /// The ProviderConfig of the Azure provider, and so the subscription of the network.
    pub provider_config: String,
    /// The Workspace provider's ProviderConfig for ARO: state backend and Azure credentials.
    pub workspace_provider_config: String,
    /// The ProviderConfig of provider-slipway whose section azure the native builder uses. Unset: the name in workspaceProviderConfig.
    pub native_provider_config: String,
    /// Required for ARO. The object id of ARO's resource provider, which differs between Azure tenants.
    pub resource_provider_object_id: Option<String>,
    /// Required for ARO. The exact OpenShift version of new clusters.
    pub version: Option<String>,
    /// A Red Hat pull secret, read until the cluster is built. GitOps on ARO needs one.
    pub pull_secret_ref: Option<SecretKeyRef>,
    /// Clusters' service principals already have their roles, so a claim's Secret needs no `spObjectId`.
    pub principals_authorized: bool,
    /// Tells Azure that each new role is for a service principal. Set it only if the platform's right to give roles
    /// has a condition on that. Azure then no longer checks that an object id exists.
    pub assert_principal_type: bool,
    /// The platform gives the hub a route to each new virtual network, so a claim may be private by default.
    pub routes_to_private_clusters: bool,
}

impl Default for Azure {
    fn default() -> Self {
        Self {
            provider_config: "default".into(),
            workspace_provider_config: "slipway-aro".into(),
            native_provider_config: "slipway-aro".into(),
            resource_provider_object_id: None,
            version: None,
            pull_secret_ref: None,
            principals_authorized: false,
            assert_principal_type: false,
            routes_to_private_clusters: false,
        }
    }
}

impl Azure {
    pub fn of(settings: &Settings) -> Self {
        settings.section(&SECTION)
    }

    pub(super) fn check(&self, diagnostics: &mut Diagnostics) {
        OBJECT.check("azure.providerConfig", &self.provider_config, diagnostics);
        OBJECT.check(
            "azure.workspaceProviderConfig",
            &self.workspace_provider_config,
            diagnostics,
        );
        OBJECT.check(
            "azure.nativeProviderConfig",
            &self.native_provider_config,
            diagnostics,
        );
        OBJECT_ID.require(
            "azure.resourceProviderObjectId",
            self.resource_provider_object_id.as_deref(),
            diagnostics,
        );
        VERSION.require("azure.version", self.version.as_deref(), diagnostics);
        if let Some(secret) = &self.pull_secret_ref {
            secret.check("azure.pullSecretRef", diagnostics);
        }
    }
}
