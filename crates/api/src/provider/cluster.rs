//! What an AroCluster and a RosaCluster have in common.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

/// The API version of the provider's kinds.
pub const API_VERSION: &str = "slipway.crossplane.io/v1alpha1";

/// The tag that holds the owner mark of a resource in a cloud.
pub const OWNER_TAG: &str = "slipway-owner";

/// The annotation in which a cluster's object keeps what the cloud cannot tell it again, such as
/// the id of the cluster that it has seen. Unlike the status, it survives a restore.
pub const KNOWN_CLUSTER: &str = "slipway.crossplane.io/known-cluster";

/// The pattern of an owner mark that both clouds take as the value of a tag.
pub(super) const OWNER: &str = r"^[-A-Za-z0-9_.:/=+@]+$";

/// The kinds that stand for a cluster.
#[derive(Clone, Copy, Debug, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
pub enum NativeKind {
    AroCluster,
    RosaCluster,
}

impl NativeKind {
    pub const ALL: [Self; 2] = [Self::AroCluster, Self::RosaCluster];

    pub const fn as_str(self) -> &'static str {
        match self {
            Self::AroCluster => "AroCluster",
            Self::RosaCluster => "RosaCluster",
        }
    }

    pub const fn plural(self) -> &'static str {
        match self {
            Self::AroCluster => "aroclusters",
            Self::RosaCluster => "rosaclusters",
        }
    }

    pub fn named(kind: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|known| known.as_str() == kind)
    }
}

/// An existing cluster to take over.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Adoption {
    /// The cluster's id: its Azure resource id, or its id in OpenShift Cluster Manager.
    #[schemars(length(min = 1, max = 512))]
    pub id: String,
    /// Whether deleting this object destroys the cluster. By default the cluster stays.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub destroy_with_object: bool,
}

/// The workers that a cluster starts with.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FirstWorkers {
    /// How many.
    #[schemars(range(max = 500))]
    pub count: Option<u32>,
    /// The virtual machine size or the instance type.
    pub machine_size: Option<String>,
    /// Each worker's disk in GiB.
    #[serde(rename = "diskSizeGiB")]
    #[schemars(range(max = 16384))]
    pub disk_size_gib: Option<u32>,
}

/// Why the last reconcile failed, in parts that a program can read.
#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ClusterFailure {
    /// The cause, as one stable word.
    pub reason: String,
    /// What went wrong, with the cloud's own words if it has any.
    pub cause: String,
    /// What a person should do, if the provider knows.
    pub remedy: Option<String>,
    /// The path under spec.forProvider that the remedy is about.
    pub field: Option<String>,
    /// The machine pools that the cloud has refused.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pools: Vec<String>,
}

/// The outputs that both kinds report once they have a cluster.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ClusterOutputs {
    /// The cluster's id in the cloud.
    #[serde(rename = "clusterID")]
    pub cluster_id: Option<String>,
    /// The URL of the API server.
    #[serde(rename = "apiURL")]
    pub api_url: Option<String>,
    /// The URL of the web console.
    #[serde(rename = "consoleURL")]
    pub console_url: Option<String>,
    /// The API server's host name without `api.`.
    pub cluster_domain: Option<String>,
    /// The OpenShift version that the cloud reports.
    pub version: Option<String>,
    /// True once the cluster works and its credentials are in the connection Secret, even if an update fails.
    pub usable: Option<bool>,
    /// The name of the ManagedCluster that an adopted cluster had on this hub already.
    pub hub_name: Option<String>,
    /// The owner mark that this ManagedCluster had.
    pub hub_owner: Option<String>,
    /// How many workers an adopted cluster can have outside the pools that this object manages.
    pub unmanaged_workers: Option<String>,
    /// The address ranges of an adopted cluster's network, joined by commas.
    pub network_ranges: Option<String>,
}
