//! The `Aro` claim.

use schemars::JsonSchema;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::claim::{ClaimApi, Fixed, Progress, TenantSecretRef};
use super::rules::{Bounds, Range, Relation, Syntax};
use super::shape::schema_of;

/// The cluster that is wanted. A field cannot change once something that uses it exists; status.fixed lists those.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AroSpec {
    /// The Azure region, such as eastus.
    pub location: String,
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
    /// The machines of the control plane.
    pub control_plane: Option<ControlPlane>,
    /// The workers that the cluster starts with. Later they are changed from inside the cluster.
    pub workers: Option<Workers>,
    /// The cluster's own service principal, which no other cluster may use: a key that holds JSON with
    /// spClientId, spClientSecret and spObjectId. A rotated secret reaches the cluster.
    pub service_principal_secret: Option<TenantSecretRef>,
    /// While true, which is the default, the claim cannot be deleted once its cluster has been asked for.
    pub deletion_protection: Option<bool>,
    /// Has no effect. It is accepted so that older claims stay valid.
    #[schemars(with = "Option<String>")]
    pub firewall_subnet: Option<IgnoredAny>,
    /// Has no effect and is never copied: the pull secret comes from the platform's settings.
    /// It is accepted so that older claims stay valid.
    #[schemars(with = "Option<String>")]
    pub pull_secret: Option<IgnoredAny>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Visibility {
    Public,
    #[default]
    Private,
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

const RESERVED: &[&str] = &["100.64.0.0/16", "100.88.0.0/16", "169.254.169.0/29"];

/// ARO does not compare the network's own range with any other, only its two subnets.
pub const NETWORK: Range = Range { field: "subnet", default: Some("10.0.0.0/20"), prefixes: (2, 26), reserved: &[] };
pub const CONTROL_PLANE: Range =
    Range { field: "controlPlaneSubnet", default: None, prefixes: (2, 27), reserved: RESERVED };
pub const WORKERS: Range = Range { field: "workerNodeSubnet", ..CONTROL_PLANE };
pub const PODS: Range =
    Range { field: "podCidr", default: Some("10.128.0.0/14"), prefixes: (2, 18), reserved: RESERVED };
pub const SERVICES: Range =
    Range { field: "serviceCidr", default: Some("172.30.0.0/16"), prefixes: (2, 22), reserved: RESERVED };

const fn machine_size(field: &'static str) -> Syntax {
    Syntax {
        field,
        max_length: 64,
        pattern: "^Standard_[-_a-zA-Z0-9]+$",
        accepts: |size| {
            let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
            size.strip_prefix("Standard_").is_some_and(|rest| !rest.is_empty() && rest.bytes().all(is_plain))
        },
        form: "a virtual machine size such as Standard_D8s_v5",
    }
}

const BY_MACHINE_SETS: &str = "edit the MachineSets inside the cluster";

pub static API: ClaimApi = ClaimApi {
    kind: "Aro",
    composite_kind: "xAro",
    slug: "aro",
    description: "An Azure Red Hat OpenShift cluster, with its admin credentials in Vault, joined to the fleet and running GitOps.",
    region_field: "location",
    spec_schema: schema_of::<AroSpec>,
    syntax: &[
        Syntax {
            field: "location",
            max_length: 40,
            pattern: "^[a-z][a-z0-9]*$",
            accepts: |name| {
                name.starts_with(|first: char| first.is_ascii_lowercase())
                    && name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
            },
            form: "the region's short name, such as eastus",
        },
        machine_size("controlPlane.machineSize"),
        machine_size("workers.machineSize"),
        Syntax::secret_name("servicePrincipalSecret.secretName"),
        Syntax::secret_key("servicePrincipalSecret.key"),
    ],
    bounds: &[
        Bounds { field: "workers.count", least: 3, most: 50 },
        Bounds { field: "workers.diskSizeGiB", least: 128, most: 4095 },
    ],
    ranges: &[NETWORK, CONTROL_PLANE, WORKERS, PODS, SERVICES],
    relations: &[
        Relation::Within { inner: CONTROL_PLANE, outer: NETWORK },
        Relation::Within { inner: WORKERS, outer: NETWORK },
        Relation::Apart(WORKERS, CONTROL_PLANE),
        Relation::Apart(PODS, CONTROL_PLANE),
        Relation::Apart(PODS, WORKERS),
        Relation::Apart(SERVICES, CONTROL_PLANE),
        Relation::Apart(SERVICES, WORKERS),
        Relation::Apart(SERVICES, PODS),
    ],
    other_cel: &[],
    fixed: &[
        Fixed::field("location", "location", Progress::Network),
        Fixed::field("networkCidr", NETWORK.field, Progress::Network),
        Fixed::field("controlPlaneCidr", CONTROL_PLANE.field, Progress::Network),
        Fixed::field("workerCidr", WORKERS.field, Progress::Network),
        Fixed::field("podCidr", PODS.field, Progress::Workspace),
        Fixed::field("serviceCidr", SERVICES.field, Progress::Workspace),
        Fixed::field("apiVisibility", "apiServerVisibility", Progress::Workspace),
        Fixed::field("ingressVisibility", "ingressVisibility", Progress::Workspace),
        Fixed::field("controlPlaneSize", "controlPlane.machineSize", Progress::Workspace)
            .instead("resize the control plane from inside the cluster"),
        Fixed::field("workerCount", "workers.count", Progress::Workspace).instead(BY_MACHINE_SETS),
        Fixed::field("workerSize", "workers.machineSize", Progress::Workspace).instead(BY_MACHINE_SETS),
        Fixed::field("workerDiskGiB", "workers.diskSizeGiB", Progress::Workspace).instead(BY_MACHINE_SETS),
        Fixed::derived("domain", Progress::Workspace),
    ],
};
