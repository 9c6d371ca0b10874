//! The machine pools of a `Rosa`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use slipway_api::provider::Taint;

/// rhcs takes a pool of such a name for the first workers, and would delete them with it.
pub const RESERVED_POOL_NAMES: [&str; 2] = ["worker", "workers"];

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "!has(self.count) || !has(self.autoscaling)", "message": "has both count and autoscaling: remove one"},
    {"rule": "!has(self.zone) || !has(self.subnetId)", "message": "has both zone and subnetId: remove one"},
]))]
pub struct MachinePool {
    /// How many nodes in all: a multiple of the number of the pool's zones. Defaults to one per zone.
    pub count: Option<u32>,
    /// Lets the number of nodes follow demand, in place of count.
    pub autoscaling: Option<Autoscaling>,
    /// The EC2 instance type. Defaults to m5.xlarge. Fixed for as long as the pool exists.
    pub machine_size: Option<String>,
    /// Each node's disk in GiB, from 75 (Classic: 128) to 16384. Defaults to 300. Fixed for as long as the pool exists.
    #[serde(rename = "diskSizeGiB")]
    pub disk_size_gib: Option<u32>,
    /// Uses Spot Instances, which cost less and which AWS can take away at any time. On a Hosted cluster it needs the
    /// native builder. Fixed for as long as the pool exists.
    pub spot: Option<bool>,
    /// Keeps the pool in this one of the cluster's zones. By default it spans them all. Fixed for as long as the pool exists.
    pub zone: Option<String>,
    /// In place of zone, with existingNetwork: one of its private subnets. Fixed for as long as the pool exists.
    pub subnet_id: Option<String>,
    /// Up to 32 labels for the nodes. On a Hosted cluster an edit reaches only the nodes that are made after it.
    pub labels: Option<BTreeMap<String, String>>,
    /// Up to 16 taints for the nodes. On a Hosted cluster an edit reaches only the nodes that are made after it.
    pub taints: Option<Vec<Taint>>,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[schemars(extend("x-kubernetes-validations" = [{"rule": "self.min <= self.max", "message": "has a min above its max"}]))]
pub struct Autoscaling {
    /// The fewest nodes in all: a multiple of the number of the pool's zones, or 0.
    pub min: u32,
    /// The most nodes in all, likewise a multiple.
    pub max: u32,
}
