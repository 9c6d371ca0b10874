//! A cluster's membership of the fleet.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::managed::{ManagedSpec, OBJECT_NAME, VAULT_PATH};

/// The pattern of a namespace's name. A ManagedCluster's name must match it, though the hub does
/// not always check.
pub(super) const DNS_LABEL: &str = r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$";

/// The cluster to register, and where its credentials are.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[cfg_attr(
    feature = "crds",
    derive(kube::CustomResource),
    kube(
        group = "slipway.crossplane.io",
        version = "v1alpha1",
        kind = "FleetRegistration",
        doc = "A FleetRegistration imports a cluster into the ACM or MCE hub, with credentials read from Vault.",
        status = "FleetRegistrationStatus",
        category = "crossplane",
        category = "managed",
        category = "slipway",
        printcolumn = r#"{"name": "SYNCED", "type": "string", "jsonPath": ".status.conditions[?(@.type=='Synced')].status"}"#,
        printcolumn = r#"{"name": "READY", "type": "string", "jsonPath": ".status.conditions[?(@.type=='Ready')].status"}"#,
        printcolumn = r#"{"name": "CLUSTER", "type": "string", "jsonPath": ".spec.forProvider.clusterName"}"#,
        printcolumn = r#"{"name": "REASON", "type": "string", "jsonPath": ".status.conditions[?(@.type=='Ready')].reason"}"#,
        printcolumn = r#"{"name": "AGE", "type": "date", "jsonPath": ".metadata.creationTimestamp"}"#
    )
)]
#[serde(rename_all = "camelCase")]
pub struct FleetRegistrationSpec {
    /// The cluster to register, and where its credentials are.
    pub for_provider: FleetRegistrationParameters,
    #[serde(flatten)]
    pub managed: ManagedSpec,
}

/// The cluster to register, and where its credentials are.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FleetRegistrationParameters {
    /// The name of the ManagedCluster, and of the namespace that the hub makes for it. It cannot be changed.
    #[schemars(length(max = 63), regex(pattern = DNS_LABEL))]
    pub cluster_name: String,
    /// The mark by which this object knows the ManagedCluster as its own. The default is `FleetRegistration/<name>`.
    #[schemars(length(max = 512), regex(pattern = r"^[!-~]+$"))]
    pub owner: Option<String>,
    /// The Vault entry with the cluster's admin login: the key `kubeconfig`, or `apiURL`, `username` and `password`.
    pub credentials: VaultEntryRef,
    /// The ManagedClusterSet to join. Without it the hub chooses, which means `default`.
    #[schemars(length(max = 63), regex(pattern = r"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$"))]
    pub cluster_set: Option<String>,
    /// Labels for the ManagedCluster. Labels that others put there are left alone.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    /// ACM's add-ons, all of which are on by default. Without this field, an adopted cluster keeps its own. A hub with MCE alone has none, and ignores this.
    pub addons: Option<Addons>,
    /// The hub's KlusterletConfig that gives the cluster's agent a proxy, image mirrors or another way to the hub.
    #[schemars(length(max = 253), regex(pattern = OBJECT_NAME))]
    pub klusterlet_config: Option<String>,
    /// Set this to any new value, such as today's date, to import the cluster again with what Vault holds now.
    #[schemars(length(min = 1, max = 128))]
    pub reimport: Option<String>,
    /// Take over an existing ManagedCluster that has no owner mark. Deleting this object then leaves it in the fleet.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub adopt: bool,
    /// Take over an existing ManagedCluster that has exactly this owner mark. Deleting this object then leaves it in the fleet.
    #[schemars(length(min = 1, max = 512))]
    pub adopt_from: Option<String>,
}

/// Names an entry in Vault.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct VaultEntryRef {
    /// Where the KV engine is mounted.
    #[schemars(length(max = 256), regex(pattern = VAULT_PATH))]
    pub mount: String,
    /// The entry's path in the mount, without KV version 2's data/ prefix.
    #[schemars(length(max = 512), regex(pattern = VAULT_PATH))]
    pub path: String,
}

impl fmt::Display for VaultEntryRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.mount, self.path)
    }
}

/// Which of ACM's add-ons run on the cluster.
#[skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Addons {
    /// Application lifecycle management.
    pub application_manager: Option<bool>,
    /// Certificate policies.
    pub cert_policy_controller: Option<bool>,
    /// Governance policies.
    pub policy_controller: Option<bool>,
    /// The hub's search index.
    pub search_collector: Option<bool>,
}

/// The status of a FleetRegistration.
#[cfg(feature = "crds")]
pub type FleetRegistrationStatus = super::ManagedStatus<FleetRegistrationObservation>;

/// The cluster on the hub.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FleetRegistrationObservation {
    /// The name of the ManagedCluster, once it exists.
    pub cluster_name: Option<String>,
    /// The ManagedClusterSet that the cluster is in.
    pub cluster_set: Option<String>,
    /// What runs on the hub: ACM, MCE or OCM.
    pub hub: Option<String>,
    /// The last value of `reimport` whose credentials the hub has used.
    pub reimported: Option<String>,
}

#[cfg(feature = "crds")]
impl super::Managed for FleetRegistration {
    type AtProvider = FleetRegistrationObservation;

    fn managed(&self) -> &ManagedSpec {
        &self.spec.managed
    }

    fn managed_status(&self) -> Option<&FleetRegistrationStatus> {
        self.status.as_ref()
    }
}
