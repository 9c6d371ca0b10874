//! The workers of an ARO cluster, kept through its own MachineSets.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::cluster::ClusterFailure;
use super::managed::ManagedSpec;
use super::rosa_cluster::Taint;
use super::target::TargetCluster;

/// The fewest workers that Microsoft supports. Spot machines do not count.
pub const ARO_FEWEST_WORKERS: u32 = 3;
/// The most workers that Microsoft supports.
pub const ARO_MOST_WORKERS: u32 = 250;
/// One outbound address carries 62 nodes, of which three are the control plane.
pub const ARO_WORKERS_PER_ADDRESS: u32 = 59;
/// With this many characters, the name of a pool's machine still fits into a label.
pub const ARO_POOL_NAME_LENGTH: usize = 18;
/// Stands in the name of every pool's MachineSet. Azure lists a cluster's sets by name only.
pub const ARO_POOL_INFIX: &str = "-slipway-";

/// The cluster, and the workers that it is to have.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[cfg_attr(
    feature = "crds",
    derive(kube::CustomResource),
    kube(
        group = "slipway.crossplane.io",
        version = "v1alpha1",
        kind = "AroMachinePools",
        plural = "aromachinepools",
        doc = "An AroMachinePools keeps an ARO cluster's machine pools and the number of its first workers. Deleting it changes nothing.",
        status = "AroMachinePoolsStatus",
        category = "crossplane",
        category = "managed",
        category = "slipway",
        printcolumn = r#"{"name": "SYNCED", "type": "string", "jsonPath": ".status.conditions[?(@.type=='Synced')].status"}"#,
        printcolumn = r#"{"name": "READY", "type": "string", "jsonPath": ".status.conditions[?(@.type=='Ready')].status"}"#,
        printcolumn = r#"{"name": "WORKERS", "type": "integer", "jsonPath": ".status.atProvider.readyWorkers"}"#,
        printcolumn = r#"{"name": "FAILURE", "type": "string", "jsonPath": ".status.atProvider.failure.reason"}"#,
        printcolumn = r#"{"name": "AGE", "type": "date", "jsonPath": ".metadata.creationTimestamp"}"#
    )
)]
#[serde(rename_all = "camelCase")]
pub struct AroMachinePoolsSpec {
    /// The cluster, and the workers that it is to have.
    pub for_provider: AroMachinePoolsParameters,
    #[serde(flatten)]
    pub managed: ManagedSpec,
}

/// The cluster, and the workers that it is to have.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AroMachinePoolsParameters {
    /// The cluster whose workers these are.
    pub cluster: TargetCluster,
    /// The mark by which this object knows what it made on the cluster. The default is `AroMachinePools/<name>`. It
    /// cannot be changed.
    #[schemars(length(max = 512), regex(pattern = r"^[!-~]+$"))]
    pub owner: Option<String>,
    /// How many machines the installer's worker MachineSets have in all. Without it, they are left alone.
    #[schemars(range(min = ARO_FEWEST_WORKERS, max = ARO_MOST_WORKERS))]
    pub worker_count: Option<u32>,
    /// The most workers that the cluster may be grown to, with those of all other MachineSets. The default is 59, which
    /// is what one outbound address carries.
    #[schemars(range(min = ARO_FEWEST_WORKERS, max = ARO_MOST_WORKERS))]
    pub max_workers: Option<u32>,
    /// The pools, by name. Removing one deletes its machines.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub machine_pools: BTreeMap<String, AroPool>,
    /// Azure tags for the pools' machines. An edit reaches only the machines that are made after it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub tags: BTreeMap<String, String>,
}

/// One pool. An edit of anything but its size in nodes reaches only the machines that are made after it.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AroPool {
    /// How many nodes in all. A pool needs this or autoscaling.
    #[schemars(range(max = ARO_MOST_WORKERS))]
    pub count: Option<u32>,
    /// Lets the number of nodes follow demand.
    pub autoscaling: Option<NodeRange>,
    /// The virtual machine size.
    #[schemars(length(max = 64), regex(pattern = r"^[A-Za-z0-9_-]+$"))]
    pub machine_size: String,
    /// Each node's disk in GiB.
    #[serde(rename = "diskSizeGiB")]
    #[schemars(range(min = 128, max = 4095))]
    pub disk_size_gib: u32,
    /// Keeps the pool in this availability zone. By default it is spread over the zones of the cluster's workers.
    #[schemars(regex(pattern = r"^[1-9]$"))]
    pub zone: Option<String>,
    /// Whether the machines are spot machines, which Azure may take away at any time.
    pub spot: Option<bool>,
    /// Labels for the nodes.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    /// Taints for the nodes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub taints: Vec<Taint>,
}

/// The bounds of a pool that autoscales.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct NodeRange {
    /// The fewest nodes in all, which may be 0.
    #[schemars(range(max = ARO_MOST_WORKERS))]
    pub min: u32,
    /// The most nodes in all.
    #[schemars(range(min = 1, max = ARO_MOST_WORKERS))]
    pub max: u32,
}

/// The status of an AroMachinePools.
#[cfg(feature = "crds")]
pub type AroMachinePoolsStatus = super::ManagedStatus<AroMachinePoolsObservation>;

/// The workers as they stand.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AroMachinePoolsObservation {
    /// How many workers all MachineSets of the cluster ask for.
    pub workers: Option<u32>,
    /// How many of those are ready.
    pub ready_workers: Option<u32>,
    /// Why the last reconcile failed.
    pub failure: Option<ClusterFailure>,
}

#[cfg(feature = "crds")]
impl super::Managed for AroMachinePools {
    type AtProvider = AroMachinePoolsObservation;

    fn managed(&self) -> &ManagedSpec {
        &self.spec.managed
    }

    fn managed_status(&self) -> Option<&AroMachinePoolsStatus> {
        self.status.as_ref()
    }
}
