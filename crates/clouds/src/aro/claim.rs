//! The types of an `Aro` claim. Their comments become the XRD's descriptions.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IgnoredAny;
use slipway_api::claim::TenantSecretRef;
use slipway_api::common::{CommonSpec, Visibility};
pub use slipway_api::provider::AroEgress as Egress;
use slipway_api::provider::Taint;

/// The cluster that is wanted. A field cannot change once something that uses it exists; status.fixed lists those.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[expect(
    dead_code,
    reason = "some fields are here for the schema, and are read by their paths"
)]
pub struct AroSpec {
    /// The Azure region, such as eastus.
    pub location: String,
    /// The OpenShift version: an exact one such as 4.20.15, or a minor one such as "4.20", which follows the platform's
    /// patch level. Raising it upgrades the cluster. Without it, the cluster is built with the platform's version and
    /// Slipway never upgrades it.
    pub version: Option<String>,
    /// A minor version, such as "4.20". It says that you have checked what the cluster asks before that upgrade.
    pub acknowledge_upgrade_to: Option<String>,
    /// A name without dots becomes `<name>.<location>.aroapp.io`, with DNS and certificates from ARO, and must be
    /// unique in the region. Any other is a custom domain, whose DNS and certificates you supply. Defaults to a made-up name.
    pub domain: Option<String>,
    /// A virtual network to use in place of a new one. Slipway never changes or deletes it, and gives roles on it only to
    /// managed identities.
    pub existing_network: Option<ExistingNetwork>,
    /// The address range of the virtual network. Defaults to 10.0.0.0/20.
    pub subnet: Option<String>,
    /// The control plane's subnet, a /27 or larger. By default it is carved from subnet: 10.0.0.0/24.
    pub control_plane_subnet: Option<String>,
    /// The workers' subnet, a /27 or larger. By default it is carved from subnet: 10.0.1.0/24.
    pub worker_node_subnet: Option<String>,
    /// The address range of the pods, a /18 or larger. Defaults to 10.128.0.0/14.
    pub pod_cidr: Option<String>,
    /// The address range of the services, a /22 or larger. Defaults to 172.30.0.0/16.
    pub service_cidr: Option<String>,
    /// Whether the API server can be reached from the internet. Defaults to Private,
    /// which needs a network path from the hub.
    pub api_server_visibility: Option<Visibility>,
    /// Whether routes, the console among them, can be reached from the internet. Defaults to Private.
    pub ingress_visibility: Option<Visibility>,
    /// How traffic leaves the cluster. Defaults to LoadBalancer, which has a public address. UserDefinedRouting
    /// follows the subnets' route table instead, and needs a private API server and ingress.
    pub egress: Option<Egress>,
    /// Whether the machines use only FIPS-validated cryptography. Defaults to false.
    pub fips: Option<bool>,
    /// How the disks of all machines are encrypted, beyond Azure's own encryption at rest.
    pub encryption: Option<Encryption>,
    /// The machines of the control plane.
    pub control_plane: Option<ControlPlane>,
    /// The workers that the cluster starts with.
    pub workers: Option<Workers>,
    /// Up to 20 further pools of workers, by name. Removing one deletes its nodes. With its one outbound address, a
    /// cluster can have 59 workers in all.
    pub machine_pools: Option<BTreeMap<String, MachinePool>>,
    /// The cluster's own service principal, which no other cluster may use: a key that holds JSON with
    /// spClientId, spClientSecret and spObjectId. A rotated secret reaches the cluster. Under the native builder,
    /// a claim without it gets managed identities, for good.
    pub service_principal_secret: Option<TenantSecretRef>,
    /// A key that holds a Red Hat pull secret, to use in place of the platform's. It is read until the cluster is built.
    pub pull_secret_ref: Option<TenantSecretRef>,
    #[serde(flatten)]
    pub common: CommonSpec,
    /// Has no effect. It is accepted so that older claims stay valid.
    #[schemars(with = "Option<String>", length(max = 256))]
    pub firewall_subnet: Option<IgnoredAny>,
    /// Has no effect and is never copied: the pull secret comes from pullSecretRef or the platform's settings.
    /// It is accepted so that older claims stay valid.
    #[schemars(with = "Option<String>", length(max = 65536))]
    pub pull_secret: Option<IgnoredAny>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ExistingNetwork {
    /// The virtual network's resource id. It must be in the cluster's region and subscription.
    pub id: String,
    /// The name of the control plane's subnet in it, a /27 or larger.
    pub control_plane_subnet: String,
    /// The name of the workers' subnet in it, a /27 or larger.
    pub worker_subnet: String,
    /// Whether both subnets have a network security group already, which ARO then leaves in place.
    /// Defaults to false, for which neither may have one.
    #[serde(rename = "preconfiguredNSG")]
    pub preconfigured_nsg: Option<bool>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Encryption {
    /// Whether temporary disks and disk caches are encrypted too. The subscription needs the feature
    /// Microsoft.Compute/EncryptionAtHost. Defaults to false.
    pub at_host: Option<bool>,
    /// The resource id of a disk encryption set with your own key. The cluster's service principal and
    /// ARO's resource provider need the role Reader on it, which Slipway does not give.
    pub disk_encryption_set_id: Option<String>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ControlPlane {
    /// The virtual machine size. Defaults to Standard_D8s_v5.
    pub machine_size: Option<String>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Workers {
    /// How many, from 3 to 50. Defaults to 3. It can change, unless the cluster is adopted.
    pub count: Option<u32>,
    /// The virtual machine size. Defaults to Standard_D4s_v5.
    pub machine_size: Option<String>,
    /// Each worker's disk in GiB, at least 128, which is the default.
    #[serde(rename = "diskSizeGiB")]
    pub disk_size_gib: Option<u32>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "!has(self.count) || !has(self.autoscaling)", "message": "has both count and autoscaling: remove one"},
]))]
pub struct MachinePool {
    /// How many nodes in all. Defaults to 3.
    pub count: Option<u32>,
    /// Lets the number of nodes follow demand, in place of count.
    pub autoscaling: Option<Autoscaling>,
    /// The virtual machine size. Defaults to Standard_D4s_v5. Fixed for as long as the pool exists.
    pub machine_size: Option<String>,
    /// Each node's disk in GiB, at least 128, which is the default. Fixed for as long as the pool exists.
    #[serde(rename = "diskSizeGiB")]
    pub disk_size_gib: Option<u32>,
    /// Keeps the pool in this availability zone, such as "1". By default it is spread over the cluster's zones. Fixed
    /// for as long as the pool exists.
    pub zone: Option<String>,
    /// Whether the nodes are spot machines, which cost less and which Azure may take away at any time. Defaults to
    /// false. Fixed for as long as the pool exists.
    pub spot: Option<bool>,
    /// Up to 32 labels for the nodes. An edit reaches only the nodes that are made after it.
    pub labels: Option<BTreeMap<String, String>>,
    /// Up to 16 taints for the nodes. An edit reaches only the nodes that are made after it.
    pub taints: Option<Vec<Taint>>,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[schemars(extend("x-kubernetes-validations" = [{"rule": "self.min <= self.max", "message": "has a min above its max"}]))]
pub struct Autoscaling {
    /// The fewest nodes in all, which may be 0.
    pub min: u32,
    /// The most nodes in all.
    pub max: u32,
}
