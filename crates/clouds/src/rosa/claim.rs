//! The types of a `Rosa` claim. Their comments become the XRD's descriptions.

// A description shows an address as it is typed, which rustdoc would like to be a link.
#![allow(rustdoc::bare_urls)]

mod pools;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use slipway_api::claim::TenantSecretRef;
use slipway_api::common::{CommonSpec, Visibility};
pub use slipway_api::provider::{ControlPlaneType, RosaEncryption as Encryption, Taint};

pub use self::pools::{MachinePool, RESERVED_POOL_NAMES};

pub const MAX_ZONES: usize = 3;
pub const MAX_PROXY_URL_LENGTH: usize = 512;
pub const MAX_TRUST_BUNDLE_LENGTH: usize = 65536;

/// The cluster that is wanted. A field cannot change once something that uses it exists; status.fixed lists those.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[expect(
    dead_code,
    reason = "some fields are here for the schema, and are read by their paths"
)]
pub struct RosaSpec {
    /// The AWS region, such as us-east-2.
    pub region: String,
    /// Hosted, the default, runs the control plane in Red Hat's account. Classic runs it in yours, needs version
    /// and one or three zones, and is being retired.
    pub control_plane_type: Option<ControlPlaneType>,
    /// The OpenShift version: an exact one such as 4.20.9, or "4.20" to follow the platform's patch level. Raising it
    /// upgrades the control plane and then the machine pools, one minor version at a time. Without it ROSA chooses, and Slipway upgrades nothing.
    pub version: Option<String>,
    /// The channel that upgrades come from, such as stable-4.20. Without it the cluster keeps the one that it has.
    pub channel: Option<String>,
    /// A minor version, such as "4.20": you have read what ROSA asks you to check before an upgrade to it.
    pub acknowledge_upgrade_to: Option<String>,
    /// The cluster's part of its host names, unique in the Red Hat organisation. By default it is made from the claim's name.
    pub domain: Option<String>,
    /// Whether the API server can be reached from the internet. Private needs a network path from the hub.
    /// Defaults to Public, or to Private if egress is Zero.
    pub api_server_visibility: Option<Visibility>,
    /// Whether routes, the console among them, can be reached from the internet. Defaults to apiServerVisibility.
    /// Only a Hosted cluster with a public API can have it otherwise.
    pub ingress_visibility: Option<Visibility>,
    /// How nodes reach the internet: by a NAT gateway in each zone, which is the default; by one for all zones, which
    /// is cheaper and fails with its zone; or not at all, on a private Hosted cluster.
    pub egress: Option<Egress>,
    /// One to three availability zones, by id (use2-az1) and not by name, because names differ between
    /// accounts. Defaults to three zones of the region.
    #[schemars(length(min = 1, max = MAX_ZONES), extend("x-kubernetes-list-type" = "set"))]
    pub zones: Option<Vec<String>>,
    /// Subnets that exist already. Slipway then makes no network, and never changes or deletes these.
    pub existing_network: Option<ExistingNetwork>,
    /// The address range of the VPC, from /16 to /24. Defaults to 10.0.0.0/16. With existingNetwork it is required,
    /// and must hold every subnet.
    pub machine_cidr: Option<String>,
    /// The address range of the pods, with room for at least 32 nodes. Defaults to 10.128.0.0/14.
    pub pod_cidr: Option<String>,
    /// The address range of the services, a /24 or larger. Defaults to 172.30.0.0/16.
    pub service_cidr: Option<String>,
    /// The prefix length of each node's share of podCidr, from 23 to 26. Defaults to 23.
    pub host_prefix: Option<u32>,
    /// The workers that the cluster starts with. Only their count can change, and only under the native builder. For other
    /// capacity that can change, use machinePools.
    pub workers: Option<Workers>,
    /// Further workers: up to 20 pools, by names of up to 13 characters. Removing a pool deletes its nodes and touches no other.
    #[schemars(extend("x-kubernetes-validations" = [{
        "rule": "!('worker' in self) && !('workers' in self)",
        "message": "cannot have a pool named worker or workers, as ROSA names the first workers so",
    }]))]
    pub machine_pools: Option<BTreeMap<String, MachinePool>>,
    /// Uses only FIPS-validated cryptography. It encrypts etcd, so a Hosted cluster needs encryption.etcdKmsKeyArn.
    pub fips: Option<bool>,
    /// Encryption with keys of your own.
    pub encryption: Option<Encryption>,
    /// Makes every node's instance metadata service refuse requests without a session token (IMDSv2). The default
    /// for a new cluster is true.
    pub require_imds_v2: Option<bool>,
    /// A proxy for the whole cluster, and further certificate authorities for it to trust.
    pub proxy: Option<Proxy>,
    /// Hosted only: the AWS account that pays for the subscription. Defaults to the cluster's own.
    pub billing_account: Option<String>,
    /// The ARN of an IAM policy that bounds the permissions of all the cluster's roles.
    pub permissions_boundary: Option<String>,
    /// The cluster's admin: a key that holds JSON with admin_username and admin_password.
    /// Without it a password is generated. An edit does not reach a cluster that exists: use `slipway rotate`.
    pub admin_secret: Option<TenantSecretRef>,
    #[serde(flatten)]
    pub common: CommonSpec,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Egress {
    #[default]
    NatPerZone,
    SingleNat,
    Zero,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ExistingNetwork {
    /// The nodes' subnets: one to three, each in a zone of its own.
    pub private_subnet_ids: Vec<String>,
    /// The subnets for load balancers, in those zones. Only for a public API, which needs at least one, or on Classic one per zone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub public_subnet_ids: Option<Vec<String>>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Workers {
    /// How many: from 2 to 500 (Classic: 249), and a multiple of the number of zones. Defaults to one per zone, at least 2.
    pub count: Option<u32>,
    /// The EC2 instance type. Defaults to m5.xlarge.
    pub machine_size: Option<String>,
    /// Each worker's disk in GiB, from 75 (Classic: 128) to 16384. Defaults to 300.
    #[serde(rename = "diskSizeGiB")]
    pub disk_size_gib: Option<u32>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Proxy {
    /// The proxy for HTTP, such as http://proxy.example.com:3128. It cannot hold a password, since a claim is no secret.
    #[schemars(length(max = MAX_PROXY_URL_LENGTH), regex(pattern = r"^http://[-._a-zA-Z0-9]+(:[0-9]+)?/?$"))]
    pub http_proxy: Option<String>,
    /// The proxy for HTTPS: the same form, with http or https.
    #[schemars(length(max = MAX_PROXY_URL_LENGTH), regex(pattern = r"^https?://[-._a-zA-Z0-9]+(:[0-9]+)?/?$"))]
    pub https_proxy: Option<String>,
    /// Up to 64 domains (.example.com), IPv4 addresses and ranges that are reached directly, each listed once.
    /// A domain is in lower case and has at least two parts, so localhost and .svc are refused.
    pub no_proxy: Option<Vec<String>>,
    /// PEM certificates for the nodes to trust, up to 64 KiB. It can be used without a proxy.
    #[schemars(length(max = MAX_TRUST_BUNDLE_LENGTH))]
    pub trust_bundle: Option<String>,
}
