//! The parts of a claim's status that say how its cluster is being run.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::rollout::WaitingFor;

/// The condition that is false while an upgrade is due or under way. Crossplane keeps the type
/// `UpToDate` for itself, and drops a function's.
pub const UPGRADED: &str = "Upgraded";

#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct UpgradeStatus {
    /// Waiting until it may start, then Running. Failed and Stalled stop the clusters behind it in the rollout.
    pub state: UpgradeState,
    /// What a waiting upgrade waits for: the Cluster to be built or to report its version, its maintenance Window, the end
    /// of a Pause or a Skip, an answer about its Turn, an earlier Wave, that wave's Soak, free Capacity, or the end of
    /// another cluster's Failure.
    pub waiting_for: Option<WaitingFor>,
    /// When it became due or, once it has started, when it started.
    #[schemars(with = "String")]
    pub since: Timestamp,
    /// The cluster's wave in the rollout, from 1.
    pub wave: Option<u32>,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::IntoStaticStr,
)]
pub enum UpgradeState {
    Waiting,
    Running,
    Failed,
    Stalled,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SleepStatus {
    /// Whether the pools are as small as the cloud allows.
    pub asleep: bool,
    /// When that next changes.
    #[schemars(with = "Option<String>")]
    pub until: Option<Timestamp>,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Inventory {
    /// The ProviderConfig that chooses the cluster's cloud account.
    pub account: String,
    /// The fewest nodes, with every autoscaling pool at its smallest.
    pub min_nodes: u32,
    /// The most nodes.
    pub max_nodes: u32,
    /// The virtual CPUs of the fewest nodes. Absent if a machine size does not show how many it has.
    #[serde(rename = "minVCPUs")]
    pub min_vcpus: Option<u32>,
    /// The virtual CPUs of the most nodes.
    #[serde(rename = "maxVCPUs")]
    pub max_vcpus: Option<u32>,
}
