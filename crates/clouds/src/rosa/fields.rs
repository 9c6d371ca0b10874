//! The rules of a `Rosa` claim, field by field.

use std::sync::LazyLock;

use slipway_api::claim::Progress::{Network, Workspace};
use slipway_api::claim::{CelRule, ClaimApi};
use slipway_api::common::{ENDS_AT_RULE, FLEET_LABELS, TAGS};
use slipway_api::field::Field;
use slipway_api::field::Route::{Read, ReadFor, Secret, Variable};
use slipway_api::fixed::Fixed;
use slipway_api::rules::{LABEL_KEY, LABEL_VALUE, Range, Relation, SECRET_KEY, SECRET_NAME};
use slipway_api::shape::{Shape, schema_of};
use slipway_api::version::{MINOR_VERSION, VERSION};
use slipway_engine::kind::NetworkRanges;

use super::claim::{MAX_ZONES, RosaSpec};
use super::{effects, settings, syntax};
use crate::adoption::{ADOPTED_ID, ADOPTS};

const RESERVED: &[&str] = &["100.64.0.0/16", "100.88.0.0/16", "169.254.0.0/17"];

pub const MACHINES: Range = Range {
    field: "machineCidr",
    default: Some("10.0.0.0/16"),
    prefixes: (16, 24),
    reserved: RESERVED,
};
pub const PODS: Range = Range {
    field: "podCidr",
    default: Some("10.128.0.0/14"),
    prefixes: (2, 21),
    reserved: RESERVED,
};
pub const SERVICES: Range = Range {
    field: "serviceCidr",
    default: Some("172.30.0.0/16"),
    prefixes: (2, 24),
    reserved: RESERVED,
};

pub const NETWORK_RANGES: NetworkRanges = NetworkRanges {
    network: MACHINES,
    subnets: &[],
    others: &[PODS, SERVICES],
};

const BY_A_POOL: &str = "add a pool to spec.machinePools";
const BY_A_POOL_OR_BY_HAND: &str =
    "add a pool to spec.machinePools, or scale the first workers with `rosa edit machinepool`";

static FIELDS: &[Field] = &[
    Field::at("region")
        .matching(&syntax::REGION)
        .fixed(Fixed::since(Network, "region")),
    Field::at("zones")
        .matching(&syntax::ZONE)
        .fixed(Fixed::since(Network, "zoneIds"))
        .goes_to(&[Read("layout.zones")]),
    Field::range(MACHINES)
        .fixed(Fixed::since(Network, "machineCidr").workspace_only_with("existingNetwork"))
        .goes_to(&[Variable("machine_cidr")]),
    Field::at("egress")
        .fixed(Fixed::since(Network, "egress"))
        .goes_to(&[
            Variable("zero_egress"),
            Variable("private"),
            Variable("private_ingress"),
            ReadFor {
                value: "SingleNat",
                path: "item.natZone",
            },
        ]),
    Field::at("existingNetwork")
        .fixed(Fixed::since(Network, "existingNetwork").workspace_only_with("existingNetwork"))
        .goes_to(&[Variable("private_subnet_ids")]),
    Field::at("existingNetwork.privateSubnetIds")
        .matching(&syntax::SUBNET_ID)
        .between(1, MAX_ZONES as u32),
    Field::at("existingNetwork.publicSubnetIds")
        .matching(&syntax::SUBNET_ID)
        .between(0, MAX_ZONES as u32)
        .goes_to(&[Variable("public_subnet_ids")]),
    // The other type is another resource of the module, which would destroy a cluster that was just
    // accepted.
    Field::at("controlPlaneType")
        .fixed(Fixed::since(Workspace, "controlPlaneType").for_good())
        .goes_to(&[Variable("classic")]),
    Field::at("apiServerVisibility")
        .fixed(Fixed::since(Workspace, "apiVisibility"))
        .goes_to(&[Variable("private"), Variable("private_ingress")]),
    Field::at("ingressVisibility")
        .fixed(Fixed::since(Workspace, "ingressVisibility"))
        .goes_to(&[Variable("private_ingress")]),
    Field::range(PODS)
        .fixed(Fixed::since(Workspace, "podCidr"))
        .goes_to(&[Variable("pod_cidr")]),
    Field::range(SERVICES)
        .fixed(Fixed::since(Workspace, "serviceCidr"))
        .goes_to(&[Variable("service_cidr")]),
    Field::at("hostPrefix")
        .between(23, 26)
        .fixed(Fixed::since(Workspace, "hostPrefix"))
        .goes_to(&[Variable("host_prefix")]),
    Field::at("workers.count")
        .between(2, 500)
        .fixed(Fixed::since(Workspace, "workerCount").instead(BY_A_POOL_OR_BY_HAND))
        .goes_to(&[Variable("replicas")])
        .effect(effects::of_worker_count),
    Field::at("workers.machineSize")
        .matching(&syntax::MACHINE_SIZE)
        .fixed(Fixed::since(Workspace, "workerSize").instead(BY_A_POOL))
        .goes_to(&[Variable("compute_machine_type")]),
    Field::at("workers.diskSizeGiB")
        .between(75, 16384)
        .fixed(Fixed::since(Workspace, "workerDiskGiB").instead(BY_A_POOL))
        .goes_to(&[Variable("worker_disk_size")]),
    Field::at("encryption.kmsKeyArn")
        .matching(&syntax::KMS_KEY)
        .goes_to(&[Variable("kms_key_arn")]),
    Field::at("encryption.etcd").goes_to(&[Variable("etcd_encryption")]),
    Field::at("encryption.etcdKmsKeyArn")
        .matching(&syntax::KMS_KEY)
        .goes_to(&[Variable("etcd_kms_key_arn"), Variable("etcd_encryption")]),
    Field::at("fips")
        .fixed(Fixed::since(Workspace, "fips"))
        .goes_to(&[Variable("fips"), Variable("etcd_encryption")]),
    Field::at("encryption").fixed(Fixed::since(Workspace, "encryption")),
    Field::at("requireImdsV2")
        .fixed(Fixed::since(Workspace, "requireImdsV2"))
        .goes_to(&[Variable("require_imds_v2")]),
    Field::at("adminSecret")
        .fixed(Fixed::since(Workspace, "adminSupplied").by_presence())
        .goes_to(&[
            Secret {
                path: "inputs.username",
                variable: "admin_username",
            },
            Secret {
                path: "inputs.password",
                variable: "admin_password",
            },
        ]),
    Field::at("adminSecret.secretName").matching(&SECRET_NAME),
    Field::at("adminSecret.key").matching(&SECRET_KEY),
    Field::at("domain")
        .matching(&syntax::DOMAIN)
        .fixed(Fixed::since(Workspace, "domainPrefix"))
        .goes_to(&[Variable("domain_prefix")]),
    Field::at("version")
        .matching(&VERSION)
        .goes_to(&[Variable("wanted_version")])
        .effect(effects::of_version),
    Field::at("channel")
        .matching(&syntax::CHANNEL)
        .goes_to(&[Variable("channel")]),
    Field::at("acknowledgeUpgradeTo")
        .matching(&MINOR_VERSION)
        .goes_to(&[Variable("acknowledged_upgrade")]),
    Field::at("machinePools")
        .between(0, 20)
        .goes_to(&[Variable("machine_pools")])
        .effect(effects::of_pools)
        .explaining(effects::is_from_pool),
    Field::at("machinePools.@key").matching(&syntax::POOL_NAME),
    Field::at("machinePools.*.count").between(0, 500),
    Field::at("machinePools.*.autoscaling.min").between(0, 500),
    Field::at("machinePools.*.autoscaling.max").between(1, 500),
    Field::at("machinePools.*.machineSize").matching(&syntax::MACHINE_SIZE),
    Field::at("machinePools.*.diskSizeGiB").between(75, 16384),
    Field::at("machinePools.*.zone").matching(&syntax::ZONE),
    Field::at("machinePools.*.subnetId").matching(&syntax::SUBNET_ID),
    Field::at("machinePools.*.labels").between(0, 32),
    Field::at("machinePools.*.labels.@key").matching(&LABEL_KEY),
    Field::at("machinePools.*.labels.*").matching(&LABEL_VALUE),
    Field::at("machinePools.*.taints").between(0, 16),
    Field::at("machinePools.*.taints.*.key").matching(&LABEL_KEY),
    Field::at("machinePools.*.taints.*.value").matching(&LABEL_VALUE),
    Field::at("proxy")
        .goes_to(&[Variable("proxy")])
        .effect(effects::of_proxy),
    Field::at("proxy.noProxy")
        .matching(&syntax::NO_PROXY)
        .between(0, 64),
    Field::at("billingAccount")
        .matching(&syntax::BILLING_ACCOUNT)
        .goes_to(&[Variable("billing_account")]),
    Field::at("permissionsBoundary")
        .matching(&syntax::PERMISSIONS_BOUNDARY)
        .goes_to(&[Variable("permissions_boundary")]),
    Field::at("signOn")
        .goes_to(&[Variable("sign_on")])
        .effect(effects::of_sign_on),
    Field::at("adopt.id")
        .matching(&syntax::CLUSTER_ID)
        .fixed(ADOPTED_ID),
    TAGS,
    FLEET_LABELS,
];

pub static API: ClaimApi = ClaimApi {
    kind: "Rosa",
    composite_kind: "xRosa",
    slug: "rosa",
    description: "A Red Hat OpenShift Service on AWS cluster, with its admin credentials in Vault, joined to the fleet and running GitOps.",
    region_field: "region",
    secret_field: "adminSecret",
    ignored_fields: &[],
    spec_schema: schema_of::<RosaSpec>,
    spec_shape: LazyLock::new(Shape::of::<RosaSpec>),
    fields: FIELDS,
    derived: &[
        Fixed::since(Network, "zones"),
        Fixed::since(Workspace, "rolePrefix"),
        ADOPTS,
    ],
    settings: settings::SECTION,
    relations: &[
        Relation::Apart(PODS, MACHINES),
        Relation::Apart(SERVICES, MACHINES),
        Relation::Apart(SERVICES, PODS),
    ],
    cross_field_rules: &[
        CelRule {
            fields: &["podCidr", "hostPrefix"],
            rule: "!has(self.podCidr) || !isCIDR(self.podCidr) || self.?hostPrefix.orValue(23) - cidr(self.podCidr).prefixLength() >= 5",
            message: "has room for fewer than 32 nodes: its prefix must be at least 5 shorter than spec.hostPrefix (23 by default)",
        },
        // Without spec.zones the platform's settings may choose how many there are, so only the
        // function can tell.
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
        ENDS_AT_RULE,
    ],
};
