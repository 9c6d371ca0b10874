//! The rules of an `Aro` claim, field by field.

use std::sync::LazyLock;

use slipway_api::claim::Progress::{Built, Network, Workspace};
use slipway_api::claim::{CelRule, ClaimApi};
use slipway_api::common::{ENDS_AT_RULE, FLEET_LABELS, TAGS};
use slipway_api::field::Field;
use slipway_api::field::Route::{Read, ReadIfSet, Secret, Variable};
use slipway_api::fixed::Fixed;
use slipway_api::provider::ARO_MOST_WORKERS;
use slipway_api::rules::{LABEL_KEY, LABEL_VALUE, Range, Relation, SECRET_KEY, SECRET_NAME};
use slipway_api::shape::{Shape, schema_of};
use slipway_api::version::{MINOR_VERSION, VERSION};
use slipway_engine::kind::NetworkRanges;

use super::claim::AroSpec;
use super::identities::MANAGED_IDENTITIES;
use super::{settings, syntax, upgrade};
use crate::adoption::{ADOPTED_ID, ADOPTS};

const RESERVED: &[&str] = &["100.64.0.0/16", "100.88.0.0/16", "169.254.169.0/29"];

/// ARO does not compare the network's own range with any other, only its two subnets.
pub const NETWORK: Range = Range {
    field: "subnet",
    default: Some("10.0.0.0/20"),
    prefixes: (2, 26),
    reserved: &[],
};
pub const CONTROL_PLANE: Range = Range {
    field: "controlPlaneSubnet",
    default: None,
    prefixes: (2, 27),
    reserved: RESERVED,
};
pub const WORKERS: Range = Range {
    field: "workerNodeSubnet",
    ..CONTROL_PLANE
};
pub const PODS: Range = Range {
    field: "podCidr",
    default: Some("10.128.0.0/14"),
    prefixes: (2, 18),
    reserved: RESERVED,
};
pub const SERVICES: Range = Range {
    field: "serviceCidr",
    default: Some("172.30.0.0/16"),
    prefixes: (2, 22),
    reserved: RESERVED,
};

pub const NETWORK_RANGES: NetworkRanges = NetworkRanges {
    network: NETWORK,
    subnets: &[CONTROL_PLANE, WORKERS],
    others: &[PODS, SERVICES],
};

const BY_A_POOL: &str = "add a pool to spec.machinePools";
pub const NEW_PULL_SECRET: &str =
    "update the Secret openshift-config/pull-secret inside the cluster";

static FIELDS: &[Field] = &[
    Field::at("location")
        .matching(&syntax::LOCATION)
        .fixed(Fixed::since(Network, "location")),
    Field::at("existingNetwork")
        .fixed(Fixed::since(Workspace, "existingNetwork"))
        .goes_to(&[
            Variable("control_plane_subnet_id"),
            Variable("worker_subnet_id"),
        ]),
    Field::at("existingNetwork.id").matching(&syntax::NETWORK_ID),
    Field::at("existingNetwork.controlPlaneSubnet").matching(&syntax::SUBNET_NAME),
    Field::at("existingNetwork.workerSubnet").matching(&syntax::SUBNET_NAME),
    Field::at("existingNetwork.preconfiguredNSG").goes_to(&[Variable("preconfigured_nsg")]),
    Field::at("egress")
        .fixed(Fixed::since(Network, "egress"))
        .goes_to(&[Variable("outbound_type")]),
    Field::range(NETWORK)
        .fixed(Fixed::since(Network, "networkCidr"))
        .goes_to(&[Read("layout.networkCidr")]),
    Field::range(CONTROL_PLANE)
        .fixed(Fixed::since(Network, "controlPlaneCidr"))
        .goes_to(&[Read("layout.controlPlaneCidr")]),
    Field::range(WORKERS)
        .fixed(Fixed::since(Network, "workerCidr"))
        .goes_to(&[Read("layout.workerCidr")]),
    Field::range(PODS)
        .fixed(Fixed::since(Workspace, "podCidr"))
        .goes_to(&[Variable("pod_cidr")]),
    Field::range(SERVICES)
        .fixed(Fixed::since(Workspace, "serviceCidr"))
        .goes_to(&[Variable("service_cidr")]),
    Field::at("apiServerVisibility")
        .fixed(Fixed::since(Workspace, "apiVisibility"))
        .goes_to(&[Variable("api_visibility")]),
    Field::at("ingressVisibility")
        .fixed(
            Fixed::since(Workspace, "ingressVisibility")
                .instead("add an IngressController with the other scope inside the cluster"),
        )
        .goes_to(&[Variable("ingress_visibility")]),
    Field::at("controlPlane.machineSize")
        .matching(&syntax::MACHINE_SIZE)
        .fixed(
            Fixed::since(Workspace, "controlPlaneSize")
                .instead("open a support case with Microsoft"),
        )
        .goes_to(&[Variable("control_plane_vm_size")]),
    Field::at("workers.count").between(3, 50).goes_to(&[
        Variable("worker_count"),
        ReadIfSet("layout.scaledWorkerCount"),
    ]),
    Field::at("workers.machineSize")
        .matching(&syntax::MACHINE_SIZE)
        .fixed(Fixed::since(Workspace, "workerSize").instead(BY_A_POOL))
        .goes_to(&[Variable("worker_vm_size")]),
    Field::at("workers.diskSizeGiB")
        .between(128, 4095)
        .fixed(Fixed::since(Workspace, "workerDiskGiB").instead(BY_A_POOL))
        .goes_to(&[Variable("worker_disk_size_gb")]),
    Field::at("domain")
        .matching(&syntax::DOMAIN)
        .fixed(Fixed::since(Workspace, "domain"))
        .goes_to(&[Variable("domain")]),
    Field::at("fips")
        .fixed(Fixed::since(Workspace, "fips"))
        .goes_to(&[Variable("fips")]),
    Field::at("encryption.atHost")
        .fixed(Fixed::since(Workspace, "encryptionAtHost"))
        .goes_to(&[Variable("encryption_at_host")]),
    Field::at("encryption.diskEncryptionSetId")
        .matching(&syntax::DISK_ENCRYPTION_SET_ID)
        .fixed(Fixed::since(Workspace, "diskEncryptionSetId"))
        .goes_to(&[Variable("disk_encryption_set_id")]),
    Field::at("version")
        .matching(&VERSION)
        .goes_to(&[Variable("openshift_version"), ReadIfSet("layout.upgradeTo")]),
    Field::at("acknowledgeUpgradeTo")
        .matching(&MINOR_VERSION)
        .goes_to(&[Read("layout.acknowledgedUpgrade")]),
    Field::at("machinePools")
        .between(0, 20)
        .goes_to(&[ReadIfSet("layout.machinePools")]),
    Field::at("machinePools.@key").matching(&syntax::POOL_NAME),
    Field::at("machinePools.*.count").between(0, ARO_MOST_WORKERS),
    Field::at("machinePools.*.autoscaling.min").between(0, ARO_MOST_WORKERS),
    Field::at("machinePools.*.autoscaling.max").between(1, ARO_MOST_WORKERS),
    Field::at("machinePools.*.machineSize").matching(&syntax::MACHINE_SIZE),
    Field::at("machinePools.*.diskSizeGiB").between(128, 4095),
    Field::at("machinePools.*.zone").matching(&syntax::ZONE),
    Field::at("machinePools.*.labels").between(0, 32),
    Field::at("machinePools.*.labels.@key").matching(&LABEL_KEY),
    Field::at("machinePools.*.labels.*").matching(&LABEL_VALUE),
    Field::at("machinePools.*.taints").between(0, 16),
    Field::at("machinePools.*.taints.*.key").matching(&LABEL_KEY),
    Field::at("machinePools.*.taints.*.value").matching(&LABEL_VALUE),
    // ARO rejects a wrong pull secret before it makes anything, so it can be corrected until it has built.
    Field::at("pullSecretRef")
        .fixed(
            Fixed::since(Built, "ownPullSecret")
                .by_presence()
                .instead(NEW_PULL_SECRET),
        )
        .goes_to(&[Secret {
            path: "inputs.pullSecret",
            variable: "pull_secret",
        }]),
    Field::at("pullSecretRef.secretName").matching(&SECRET_NAME),
    Field::at("pullSecretRef.key").matching(&SECRET_KEY),
    Field::at("servicePrincipalSecret.secretName").matching(&SECRET_NAME),
    Field::at("servicePrincipalSecret.key").matching(&SECRET_KEY),
    Field::at("signOn").goes_to(&[Read("layout.signOn")]),
    Field::at("adopt.id")
        .matching(&syntax::CLUSTER_ID)
        .fixed(ADOPTED_ID),
    TAGS,
    FLEET_LABELS,
];

const fn without_existing_network(fields: &'static [&'static str], rule: &'static str) -> CelRule {
    CelRule {
        fields,
        rule,
        message: "is for a network that Slipway makes: take it out, or spec.existingNetwork",
    }
}

pub static API: ClaimApi = ClaimApi {
    kind: "Aro",
    composite_kind: "xAro",
    slug: "aro",
    description: "An Azure Red Hat OpenShift cluster, with its admin credentials in Vault, joined to the fleet and running GitOps.",
    region_field: "location",
    secret_field: "servicePrincipalSecret",
    ignored_fields: &["firewallSubnet", "pullSecret"],
    spec_schema: schema_of::<AroSpec>,
    spec_shape: LazyLock::new(Shape::of::<AroSpec>),
    fields: FIELDS,
    // Whether there is an existing network decides what is composed. Which one it is matters only
    // to the Workspace.
    derived: &[
        Fixed::since(Network, "hasExistingNetwork"),
        ADOPTS,
        MANAGED_IDENTITIES,
        upgrade::INSTALLED,
    ],
    settings: settings::SECTION,
    relations: &[
        Relation::Within {
            inner: CONTROL_PLANE,
            outer: NETWORK,
        },
        Relation::Within {
            inner: WORKERS,
            outer: NETWORK,
        },
        Relation::Apart(WORKERS, CONTROL_PLANE),
        Relation::Apart(PODS, CONTROL_PLANE),
        Relation::Apart(PODS, WORKERS),
        Relation::Apart(SERVICES, CONTROL_PLANE),
        Relation::Apart(SERVICES, WORKERS),
        Relation::Apart(SERVICES, PODS),
    ],
    cross_field_rules: &[
        ENDS_AT_RULE,
        without_existing_network(
            &["subnet", "existingNetwork.id"],
            "!has(self.existingNetwork) || !has(self.subnet)",
        ),
        without_existing_network(
            &["controlPlaneSubnet", "existingNetwork.id"],
            "!has(self.existingNetwork) || !has(self.controlPlaneSubnet)",
        ),
        without_existing_network(
            &["workerNodeSubnet", "existingNetwork.id"],
            "!has(self.existingNetwork) || !has(self.workerNodeSubnet)",
        ),
        CelRule {
            fields: &[
                "existingNetwork.workerSubnet",
                "existingNetwork.controlPlaneSubnet",
            ],
            rule: "!has(self.existingNetwork) || \
                self.existingNetwork.workerSubnet.lowerAscii() != self.existingNetwork.controlPlaneSubnet.lowerAscii()",
            message: "is the control plane's subnet too: name two different subnets",
        },
        CelRule {
            fields: &["egress", "apiServerVisibility", "ingressVisibility"],
            rule: "!has(self.egress) || self.egress != 'UserDefinedRouting' || \
                !((has(self.apiServerVisibility) && self.apiServerVisibility == 'Public') || \
                (has(self.ingressVisibility) && self.ingressVisibility == 'Public'))",
            message: "UserDefinedRouting needs spec.apiServerVisibility and spec.ingressVisibility to be Private",
        },
    ],
};
