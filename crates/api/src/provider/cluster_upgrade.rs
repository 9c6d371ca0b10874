//! An upgrade of a cluster through its own ClusterVersion.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::cluster::ClusterFailure;
use super::managed::ManagedSpec;
use super::target::TargetCluster;

/// The cluster, and the least version that it is to run.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[cfg_attr(
    feature = "crds",
    derive(kube::CustomResource),
    kube(
        group = "slipway.crossplane.io",
        version = "v1alpha1",
        kind = "ClusterUpgrade",
        doc = "A ClusterUpgrade raises a cluster's OpenShift version through the cluster's own API. Deleting it changes nothing.",
        status = "ClusterUpgradeStatus",
        category = "crossplane",
        category = "managed",
        category = "slipway",
        printcolumn = r#"{"name": "SYNCED", "type": "string", "jsonPath": ".status.conditions[?(@.type=='Synced')].status"}"#,
        printcolumn = r#"{"name": "READY", "type": "string", "jsonPath": ".status.conditions[?(@.type=='Ready')].status"}"#,
        printcolumn = r#"{"name": "WANTED", "type": "string", "jsonPath": ".spec.forProvider.version"}"#,
        printcolumn = r#"{"name": "VERSION", "type": "string", "jsonPath": ".status.atProvider.version"}"#,
        printcolumn = r#"{"name": "WORKERS", "type": "string", "jsonPath": ".status.atProvider.workerVersion"}"#,
        printcolumn = r#"{"name": "FAILURE", "type": "string", "jsonPath": ".status.atProvider.failure.reason"}"#,
        printcolumn = r#"{"name": "AGE", "type": "date", "jsonPath": ".metadata.creationTimestamp"}"#
    )
)]
#[serde(rename_all = "camelCase")]
pub struct ClusterUpgradeSpec {
    /// The cluster, and the least version that it is to run.
    pub for_provider: ClusterUpgradeParameters,
    #[serde(flatten)]
    pub managed: ManagedSpec,
}

/// The cluster, and the least version that it is to run.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ClusterUpgradeParameters {
    /// The cluster to upgrade.
    pub cluster: TargetCluster,
    /// An exact version. A cluster below it is upgraded, and one above it is left there. Without it, the versions are
    /// only reported.
    #[schemars(regex(pattern = r"^(0|[1-9][0-9]{0,3})(\.(0|[1-9][0-9]{0,3})){2}$"))]
    pub version: Option<String>,
    /// A minor version, such as "4.20". It says that a person has checked what the cluster asks before that upgrade.
    #[schemars(regex(pattern = r"^[0-9]{1,4}\.[0-9]{1,4}$"))]
    pub acknowledge_upgrade_to: Option<String>,
}

/// The status of a ClusterUpgrade.
#[cfg(feature = "crds")]
pub type ClusterUpgradeStatus = super::ManagedStatus<ClusterUpgradeObservation>;

/// The versions that the cluster runs.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ClusterUpgradeObservation {
    /// The newest version that the control plane has completed.
    pub version: Option<String>,
    /// The newest version that every worker has reached too.
    pub worker_version: Option<String>,
    /// Why the last reconcile failed.
    pub failure: Option<ClusterFailure>,
}

#[cfg(feature = "crds")]
impl super::Managed for ClusterUpgrade {
    type AtProvider = ClusterUpgradeObservation;

    fn managed(&self) -> &ManagedSpec {
        &self.spec.managed
    }

    fn managed_status(&self) -> Option<&ClusterUpgradeStatus> {
        self.status.as_ref()
    }
}
