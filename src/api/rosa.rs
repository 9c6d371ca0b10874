//! The `Rosa` claim.

use schemars::JsonSchema;
use serde::Deserialize;

use super::claim::{CelRule, ClaimApi, Fixed, Progress, TenantSecretRef};
use super::names::is_dns_label;
use super::rules::{Bounds, Range, Relation, Syntax};
use super::shape::schema_of;

pub const MAX_ZONES: usize = 3;

/// The cluster that is wanted. A field cannot change once something that uses it exists; status.fixed lists those.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RosaSpec {
    /// The AWS region, such as us-east-2.
    pub region: String,
    /// One to three availability zones, by id (use2-az1) and not by name, because names differ between
    /// accounts. Defaults to three zones of the region.
    #[schemars(length(min = 1, max = MAX_ZONES), extend("x-kubernetes-list-type" = "set"))]
    pub zones: Option<Vec<String>>,
    /// The address range of the VPC, from /16 to /24. Defaults to 10.0.0.0/16.
    pub machine_cidr: Option<String>,
    /// The address range of the pods, with room for at least 32 nodes. Defaults to 10.128.0.0/14.
    pub pod_cidr: Option<String>,
    /// The address range of the services, a /24 or larger. Defaults to 172.30.0.0/16.
    pub service_cidr: Option<String>,
    /// The prefix length of each node's share of podCidr, from 23 to 26. Defaults to 23.
    pub host_prefix: Option<u32>,
    /// The workers that the cluster starts with.
    pub workers: Option<Workers>,
    /// The cluster's admin: a key that holds JSON with admin_username and admin_password.
    /// Without it a password is generated. ROSA cannot change either after creation.
    pub admin_secret: Option<TenantSecretRef>,
    /// While true, which is the default, the claim cannot be deleted once its cluster has been asked for.
    pub deletion_protection: Option<bool>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Workers {
    /// How many: from 2 to 500, and a multiple of the number of zones. Defaults to one per zone, at least 2.
    pub count: Option<u32>,
    /// The EC2 instance type. Defaults to m5.xlarge.
    pub machine_size: Option<String>,
}

/// The last is where a hosted control plane's API answers on every node.
const RESERVED: &[&str] = &["100.64.0.0/16", "100.88.0.0/16", "169.254.0.0/17", "172.20.0.1/32"];

pub const MACHINES: Range =
    Range { field: "machineCidr", default: Some("10.0.0.0/16"), prefixes: (16, 24), reserved: RESERVED };
pub const PODS: Range =
    Range { field: "podCidr", default: Some("10.128.0.0/14"), prefixes: (2, 21), reserved: RESERVED };
pub const SERVICES: Range =
    Range { field: "serviceCidr", default: Some("172.30.0.0/16"), prefixes: (2, 24), reserved: RESERVED };

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_lowercase())
}

pub const ZONE: Syntax = Syntax {
    field: "zones",
    max_length: 20,
    pattern: "^[a-z]+[0-9]+-az[0-9]+$",
    accepts: |id| {
        id.split_once("-az").is_some_and(|(region, zone)| {
            let (letters, digits) = region.split_at(region.trim_end_matches(|c: char| c.is_ascii_digit()).len());
            is_word(letters) && is_number(digits) && is_number(zone)
        })
    },
    form: "a zone id such as use2-az1; `aws ec2 describe-availability-zones` lists them",
};

pub static API: ClaimApi = ClaimApi {
    kind: "Rosa",
    composite_kind: "xRosa",
    slug: "rosa",
    description: "A Red Hat OpenShift Service on AWS cluster, with its admin credentials in Vault, joined to the fleet and running GitOps.",
    region_field: "region",
    spec_schema: schema_of::<RosaSpec>,
    syntax: &[
        Syntax {
            field: "region",
            max_length: 40,
            pattern: "^[a-z]+(-[a-z]+)+-[0-9]+$",
            accepts: |name| {
                name.rsplit_once('-').is_some_and(|(area, number)| {
                    area.contains('-') && area.split('-').all(is_word) && is_number(number)
                })
            },
            form: "the region's name, such as us-east-2",
        },
        ZONE,
        Syntax {
            field: "workers.machineSize",
            max_length: 63,
            pattern: r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?\.[a-z0-9]([-a-z0-9]*[a-z0-9])?$",
            accepts: |size| {
                size.split_once('.').is_some_and(|(family, size)| is_dns_label(family) && is_dns_label(size))
            },
            form: "an instance type such as m5.xlarge",
        },
        Syntax::secret_name("adminSecret.secretName"),
        Syntax::secret_key("adminSecret.key"),
    ],
    bounds: &[
        Bounds { field: "hostPrefix", least: 23, most: 26 },
        Bounds { field: "workers.count", least: 2, most: 500 },
    ],
    ranges: &[MACHINES, PODS, SERVICES],
    relations: &[Relation::Apart(PODS, MACHINES), Relation::Apart(SERVICES, MACHINES), Relation::Apart(SERVICES, PODS)],
    other_cel: &[
        CelRule {
            fields: &["podCidr", "hostPrefix"],
            rule: "!has(self.podCidr) || !isCIDR(self.podCidr) || self.?hostPrefix.orValue(23) - cidr(self.podCidr).prefixLength() >= 5",
            message: "has room for fewer than 32 nodes: its prefix must be at least 5 shorter than spec.hostPrefix (23 by default)",
        },
        // Without spec.zones the platform's settings may choose how many there are, so only the function can tell.
        CelRule {
            fields: &["workers.count", "zones"],
            rule: "!has(self.zones) || size(self.zones) == 0 || self.?workers.?count.orValue(0) % size(self.zones) == 0",
            message: "must be a multiple of the number of zones in spec.zones",
        },
    ],
    fixed: &[
        Fixed::field("region", "region", Progress::Network),
        Fixed::field("zoneIds", "zones", Progress::Network),
        Fixed::field("machineCidr", MACHINES.field, Progress::Network),
        Fixed::derived("zones", Progress::Network),
        Fixed::field("podCidr", PODS.field, Progress::Workspace),
        Fixed::field("serviceCidr", SERVICES.field, Progress::Workspace),
        Fixed::field("hostPrefix", "hostPrefix", Progress::Workspace),
        Fixed::field("workerCount", "workers.count", Progress::Workspace)
            .instead("scale the pools with `rosa edit machinepool`"),
        Fixed::field("workerSize", "workers.machineSize", Progress::Workspace)
            .instead("add a pool with `rosa create machinepool`"),
        Fixed { presence_only: true, ..Fixed::field("adminSupplied", "adminSecret", Progress::Workspace) },
        Fixed::derived("domainPrefix", Progress::Workspace),
        Fixed::derived("rolePrefix", Progress::Workspace),
    ],
};
