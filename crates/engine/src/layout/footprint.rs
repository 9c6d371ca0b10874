//! What a cluster uses, in the terms in which a platform limits it.

use ipnet::Ipv4Net;

/// A value in force, and the field of the claim that chooses it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Used<T> {
    /// Such as `spec.workers.machineSize`, also where the claim leaves it to a default.
    pub field: String,
    pub value: T,
}

impl<T> Used<T> {
    pub fn new(field: impl Into<String>, value: T) -> Self {
        Self {
            field: field.into(),
            value,
        }
    }
}

/// Nodes of one size.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NodeGroup {
    /// The fewest and the most, which differ if the group autoscales.
    pub count: [u32; 2],
    /// The virtual CPUs of each node, if the name of the size gives them.
    pub vcpus: Option<u32>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Footprint {
    pub region: Option<Used<String>>,
    pub machine_sizes: Vec<Used<String>>,
    /// The most workers that each pool can grow to.
    pub nodes: Vec<Used<u32>>,
    /// All nodes whose size the claim chooses.
    pub node_groups: Vec<NodeGroup>,
    /// The fields by which the API server or the routes can be reached from the internet.
    pub public: Vec<String>,
    /// The ranges that the machines take their addresses from. Pods and services are not among
    /// them.
    pub ranges: Vec<Used<Ipv4Net>>,
    /// Whether the address pool gives the range. The one in `ranges` may then be only an example.
    pub is_range_from_pool: bool,
    /// The ids of the networks and subnets that Slipway uses and does not own.
    pub existing_networks: Vec<Used<String>>,
    /// The ARNs of KMS keys, and the ids of disk encryption sets.
    pub encryption_keys: Vec<Used<String>>,
    pub billing_accounts: Vec<Used<String>>,
    pub permissions_boundaries: Vec<Used<String>>,
    /// Only one that the claim names.
    pub domains: Vec<Used<String>>,
}

impl Footprint {
    /// Whether the API server or the routes can be reached only over the cluster's own network.
    pub fn is_private(&self) -> bool {
        const ENDPOINTS: usize = 2;
        self.public.len() < ENDPOINTS
    }
}
