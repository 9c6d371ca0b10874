//! The types of an `Aro` claim. Their comments become the XRD's descriptions.

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IgnoredAny;
use slipway_api::claim::TenantSecretRef;
use slipway_api::common::{CommonSpec, Visibility};
pub use slipway_api::provider::AroEgress as Egress;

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
    /// The exact OpenShift version to install, such as 4.20.15. Defaults to the platform's.
    /// Upgrades are made from inside the cluster, and status.version shows the target as soon as one starts.
    pub version: Option<String>,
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
    /// The workers that the cluster starts with. Later they are changed from inside the cluster, up to the 62 nodes
    /// that its one outbound address carries.
    pub workers: Option<Workers>,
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
    /// How many, from 3 to 50. Defaults to 3.
    pub count: Option<u32>,
    /// The virtual machine size. Defaults to Standard_D4s_v5.
    pub machine_size: Option<String>,
    /// Each worker's disk in GiB, at least 128, which is the default.
    #[serde(rename = "diskSizeGiB")]
    pub disk_size_gib: Option<u32>,
}
