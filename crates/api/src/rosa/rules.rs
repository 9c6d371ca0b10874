//! The rules of a `Rosa` that the API server runs too.

use super::{MAX_ZONES, RosaSpec, syntax};
use crate::claim::{CelRule, ClaimApi, Fixed, Progress};
use crate::rules::{Bounds, Range, Relation, Syntax};
use crate::shape::schema_of;

const RESERVED: &[&str] = &["100.64.0.0/16", "100.88.0.0/16", "169.254.0.0/17"];

pub const MACHINES: Range =
    Range { field: "machineCidr", default: Some("10.0.0.0/16"), prefixes: (16, 24), reserved: RESERVED };
pub const PODS: Range =
    Range { field: "podCidr", default: Some("10.128.0.0/14"), prefixes: (2, 21), reserved: RESERVED };
pub const SERVICES: Range =
    Range { field: "serviceCidr", default: Some("172.30.0.0/16"), prefixes: (2, 24), reserved: RESERVED };

const BY_A_POOL: &str = "add a pool to spec.machinePools";

pub static API: ClaimApi = ClaimApi {
    kind: "Rosa",
    composite_kind: "xRosa",
    slug: "rosa",
    description: "A Red Hat OpenShift Service on AWS cluster, with its admin credentials in Vault, joined to the fleet and running GitOps.",
    region_field: "region",
    spec_schema: schema_of::<RosaSpec>,
    syntax: &[
        syntax::REGION,
        syntax::ZONE,
        syntax::VERSION,
        syntax::CHANNEL,
        syntax::ACKNOWLEDGEMENT,
        syntax::DOMAIN,
        syntax::subnet_id("existingNetwork.privateSubnetIds"),
        syntax::subnet_id("existingNetwork.publicSubnetIds"),
        syntax::machine_size("workers.machineSize"),
        syntax::POOL_NAME,
        syntax::machine_size("machinePools.*.machineSize"),
        Syntax { field: "machinePools.*.zone", ..syntax::ZONE },
        syntax::subnet_id("machinePools.*.subnetId"),
        syntax::label_key("machinePools.*.labels.@key"),
        syntax::label_value("machinePools.*.labels.*"),
        syntax::label_key("machinePools.*.taints.*.key"),
        syntax::label_value("machinePools.*.taints.*.value"),
        syntax::kms_key("encryption.kmsKeyArn"),
        syntax::kms_key("encryption.etcdKmsKeyArn"),
        syntax::NO_PROXY,
        syntax::BILLING_ACCOUNT,
        syntax::PERMISSIONS_BOUNDARY,
        Syntax::secret_name("adminSecret.secretName"),
        Syntax::secret_key("adminSecret.key"),
    ],
    bounds: &[
        crate::common::FLEET_LABELS,
        Bounds { field: "hostPrefix", least: 23, most: 26 },
        Bounds { field: "existingNetwork.privateSubnetIds", least: 1, most: MAX_ZONES as u32 },
        Bounds { field: "existingNetwork.publicSubnetIds", least: 0, most: MAX_ZONES as u32 },
        Bounds { field: "workers.count", least: 2, most: 500 },
        Bounds { field: "workers.diskSizeGiB", least: 75, most: 16384 },
        Bounds { field: "machinePools", least: 0, most: 20 },
        Bounds { field: "machinePools.*.count", least: 0, most: 500 },
        Bounds { field: "machinePools.*.autoscaling.min", least: 0, most: 500 },
        Bounds { field: "machinePools.*.autoscaling.max", least: 1, most: 500 },
        Bounds { field: "machinePools.*.diskSizeGiB", least: 75, most: 16384 },
        Bounds { field: "machinePools.*.labels", least: 0, most: 32 },
        Bounds { field: "machinePools.*.taints", least: 0, most: 16 },
        Bounds { field: "proxy.noProxy", least: 0, most: 64 },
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
        CelRule {
            fields: &["zones", "existingNetwork"],
            rule: "!has(self.zones) || !has(self.existingNetwork)",
            message: "cannot be chosen with spec.existingNetwork, whose subnets decide the zones",
        },
        CelRule {
            fields: &["zones", "controlPlaneType"],
            rule: "!has(self.zones) || size(self.zones) != 2 || !has(self.controlPlaneType) || self.controlPlaneType != 'Classic'",
            message: "must list one zone or three for a Classic cluster",
        },
        CelRule {
            fields: &["egress", "existingNetwork"],
            rule: "!has(self.egress) || self.egress == 'Zero' || !has(self.existingNetwork)",
            message: "can only be Zero or left out with spec.existingNetwork, which has routes of its own",
        },
        CelRule {
            fields: &["egress", "controlPlaneType", "apiServerVisibility"],
            rule: "!has(self.egress) || self.egress != 'Zero' || (self.?controlPlaneType.orValue('') != 'Classic' && self.?apiServerVisibility.orValue('') != 'Public')",
            message: "can be Zero only on a Hosted cluster with a private API",
        },
        CelRule {
            fields: &["ingressVisibility", "apiServerVisibility"],
            rule: "self.?ingressVisibility.orValue('') != 'Public' || self.?apiServerVisibility.orValue('') != 'Private'",
            message: "cannot be Public while the API is private",
        },
    ],
    fixed: &[
        Fixed::field("region", "region", Progress::Network),
        Fixed::field("zoneIds", "zones", Progress::Network),
        Fixed::field("machineCidr", MACHINES.field, Progress::Network).workspace_only_with("existingNetwork"),
        Fixed::field("egress", "egress", Progress::Network),
        Fixed::field("existingNetwork", "existingNetwork", Progress::Network).workspace_only_with("existingNetwork"),
        Fixed::derived("zones", Progress::Network),
        // The other type is another resource of the module, which would destroy a cluster that was just accepted.
        Fixed { is_final: true, ..Fixed::field("controlPlaneType", "controlPlaneType", Progress::Workspace) },
        Fixed::field("apiVisibility", "apiServerVisibility", Progress::Workspace),
        Fixed::field("ingressVisibility", "ingressVisibility", Progress::Workspace),
        Fixed::field("podCidr", PODS.field, Progress::Workspace),
        Fixed::field("serviceCidr", SERVICES.field, Progress::Workspace),
        Fixed::field("hostPrefix", "hostPrefix", Progress::Workspace),
        Fixed::field("workerCount", "workers.count", Progress::Workspace)
            .instead("add a pool to spec.machinePools, or scale the first workers with `rosa edit machinepool`"),
        Fixed::field("workerSize", "workers.machineSize", Progress::Workspace).instead(BY_A_POOL),
        Fixed::field("workerDiskGiB", "workers.diskSizeGiB", Progress::Workspace).instead(BY_A_POOL),
        Fixed::field("fips", "fips", Progress::Workspace),
        Fixed::field("encryption", "encryption", Progress::Workspace),
        Fixed::field("requireImdsV2", "requireImdsV2", Progress::Workspace),
        Fixed { presence_only: true, ..Fixed::field("adminSupplied", "adminSecret", Progress::Workspace) },
        Fixed::field("domainPrefix", "domain", Progress::Workspace),
        Fixed::derived("rolePrefix", Progress::Workspace),
    ],
};
