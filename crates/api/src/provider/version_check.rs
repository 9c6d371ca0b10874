//! Asks a cloud whether it offers a version, before anything is built for a cluster.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::cluster::{ClusterFailure, NativeKind};
use super::managed::ManagedSpec;

/// The kind's name, for code that is built without its Kubernetes resource.
pub const VERSION_CHECK: &str = "VersionCheck";

/// The version to ask about.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[cfg_attr(
    feature = "crds",
    derive(kube::CustomResource),
    kube(
        group = "slipway.crossplane.io",
        version = "v1alpha1",
        kind = "VersionCheck",
        doc = "A VersionCheck is ready if a cloud offers an OpenShift version for new clusters. It changes nothing.",
        status = "VersionCheckStatus",
        category = "crossplane",
        category = "managed",
        category = "slipway",
        printcolumn = r#"{"name": "SYNCED", "type": "string", "jsonPath": ".status.conditions[?(@.type=='Synced')].status"}"#,
        printcolumn = r#"{"name": "READY", "type": "string", "jsonPath": ".status.conditions[?(@.type=='Ready')].status"}"#,
        printcolumn = r#"{"name": "VERSION", "type": "string", "jsonPath": ".spec.forProvider.version"}"#,
        printcolumn = r#"{"name": "FAILURE", "type": "string", "jsonPath": ".status.atProvider.failure.reason"}"#,
        printcolumn = r#"{"name": "AGE", "type": "date", "jsonPath": ".metadata.creationTimestamp"}"#
    )
)]
#[serde(rename_all = "camelCase")]
pub struct VersionCheckSpec {
    /// The version to ask about.
    pub for_provider: VersionCheckParameters,
    #[serde(flatten)]
    pub managed: ManagedSpec,
}

/// The version to ask about.
#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct VersionCheckParameters {
    /// The kind that is to build the cluster.
    pub cluster_kind: NativeKind,
    /// The exact OpenShift version.
    #[schemars(regex(pattern = r"^[0-9]+\.[0-9]+\.[0-9]+$"))]
    pub version: String,
    /// The Azure region. It is needed for an AroCluster.
    #[schemars(length(max = 64), regex(pattern = r"^[a-z0-9]+$"))]
    pub location: Option<String>,
    /// For an AroCluster with managed identities: the operators that get one. The version must have exactly these.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    #[schemars(with = "Vec<String>")]
    pub operators: BTreeSet<String>,
    /// For a RosaCluster: its channel, such as `fast-4.20`. Without it the stable versions count.
    #[schemars(length(max = 64))]
    pub channel: Option<String>,
}

/// The status of a VersionCheck.
#[cfg(feature = "crds")]
pub type VersionCheckStatus = super::ManagedStatus<VersionCheckObservation>;

/// The cloud's answer.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct VersionCheckObservation {
    /// Why the version cannot be installed, or why the cloud could not be asked.
    pub failure: Option<ClusterFailure>,
}

#[cfg(feature = "crds")]
impl super::Managed for VersionCheck {
    type AtProvider = VersionCheckObservation;

    fn managed(&self) -> &ManagedSpec {
        &self.spec.managed
    }

    fn managed_status(&self) -> Option<&VersionCheckStatus> {
        self.status.as_ref()
    }
}
