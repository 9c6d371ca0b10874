//! The ways by which each claim field reaches the cluster in the built-in blueprints and modules.
//!
//! The fields that every claim must have are not listed. A platform's own module may do without them.

use Route::{Read, ReadFor, Secret, Variable};

pub struct FieldRoutes {
    /// Its path under `spec`.
    pub field: &'static str,
    /// With those of the values that it implies. Where two fields share a route, the first that is set answers for it.
    pub routes: &'static [Route],
}

#[derive(PartialEq, Eq)]
pub enum Route {
    /// An entry of the Workspace's `varmap`.
    Variable(&'static str),
    /// A secret that a template copies, and that the module's variable gets through the environment.
    Secret { path: &'static str, variable: &'static str },
    /// A path that another template reads.
    Read(&'static str),
    /// The same, for one value of the field only.
    ReadFor { value: &'static str, path: &'static str },
}

const fn by(field: &'static str, routes: &'static [Route]) -> FieldRoutes {
    FieldRoutes { field, routes }
}

const TAGS: FieldRoutes = by("tags", &[Variable("tags")]);
const FLEET_LABELS: FieldRoutes = by("fleetLabels", &[Read("claim.spec.fleetLabels")]);

pub const ARO: &[FieldRoutes] = &[
    by("version", &[Variable("openshift_version")]),
    by("domain", &[Variable("domain")]),
    by("subnet", &[Read("layout.networkCidr")]),
    by("controlPlaneSubnet", &[Read("layout.controlPlaneCidr")]),
    by("workerNodeSubnet", &[Read("layout.workerCidr")]),
    by("existingNetwork", &[Variable("control_plane_subnet_id"), Variable("worker_subnet_id")]),
    by("existingNetwork.preconfiguredNSG", &[Variable("preconfigured_nsg")]),
    by("podCidr", &[Variable("pod_cidr")]),
    by("serviceCidr", &[Variable("service_cidr")]),
    by("apiServerVisibility", &[Variable("api_visibility")]),
    by("ingressVisibility", &[Variable("ingress_visibility")]),
    by("egress", &[Variable("outbound_type")]),
    by("controlPlane.machineSize", &[Variable("control_plane_vm_size")]),
    by("workers.count", &[Variable("worker_count")]),
    by("workers.machineSize", &[Variable("worker_vm_size")]),
    by("workers.diskSizeGiB", &[Variable("worker_disk_size_gb")]),
    by("fips", &[Variable("fips")]),
    by("encryption.atHost", &[Variable("encryption_at_host")]),
    by("encryption.diskEncryptionSetId", &[Variable("disk_encryption_set_id")]),
    by("pullSecretRef", &[Secret { path: "inputs.pullSecret", variable: "pull_secret" }]),
    by("signOn", &[Read("layout.signOn")]),
    TAGS,
    FLEET_LABELS,
];

pub const ROSA: &[FieldRoutes] = &[
    by("controlPlaneType", &[Variable("classic")]),
    by("version", &[Variable("wanted_version")]),
    by("channel", &[Variable("channel")]),
    by("acknowledgeUpgradeTo", &[Variable("acknowledged_upgrade")]),
    by("domain", &[Variable("domain_prefix")]),
    by("zones", &[Read("layout.zones")]),
    by("existingNetwork", &[Variable("private_subnet_ids")]),
    by("existingNetwork.publicSubnetIds", &[Variable("public_subnet_ids")]),
    by("machineCidr", &[Variable("machine_cidr")]),
    by("podCidr", &[Variable("pod_cidr")]),
    by("serviceCidr", &[Variable("service_cidr")]),
    by("hostPrefix", &[Variable("host_prefix")]),
    by("ingressVisibility", &[Variable("private_ingress")]),
    by("apiServerVisibility", &[Variable("private"), Variable("private_ingress")]),
    by(
        "egress",
        &[
            Variable("zero_egress"),
            Variable("private"),
            Variable("private_ingress"),
            ReadFor { value: "SingleNat", path: "item.natZone" },
        ],
    ),
    by("workers.count", &[Variable("replicas")]),
    by("workers.machineSize", &[Variable("compute_machine_type")]),
    by("workers.diskSizeGiB", &[Variable("worker_disk_size")]),
    by("machinePools", &[Variable("machine_pools")]),
    by("encryption.kmsKeyArn", &[Variable("kms_key_arn")]),
    by("encryption.etcd", &[Variable("etcd_encryption")]),
    by("encryption.etcdKmsKeyArn", &[Variable("etcd_kms_key_arn"), Variable("etcd_encryption")]),
    by("fips", &[Variable("fips"), Variable("etcd_encryption")]),
    by("requireImdsV2", &[Variable("require_imds_v2")]),
    by("proxy", &[Variable("proxy")]),
    by("billingAccount", &[Variable("billing_account")]),
    by("permissionsBoundary", &[Variable("permissions_boundary")]),
    by(
        "adminSecret",
        &[
            Secret { path: "inputs.username", variable: "admin_username" },
            Secret { path: "inputs.password", variable: "admin_password" },
        ],
    ),
    by("signOn", &[Variable("sign_on")]),
    TAGS,
    FLEET_LABELS,
];
