//! How each optional claim field reaches the cluster.
//!
//! The fields of the first release are not listed: blueprints that ignore them must go on working.

pub struct Carrier {
    /// Its path under `spec`.
    pub field: &'static str,
    /// A value that asks for nothing, besides false.
    pub idle: Option<&'static str>,
    /// The path under `layout` that stands for it.
    pub layout: Option<&'static str>,
    /// The built-in module's variable.
    pub variable: Option<&'static str>,
}

const fn by(field: &'static str, layout: &'static str, variable: &'static str) -> Carrier {
    Carrier { field, idle: None, layout: Some(layout), variable: Some(variable) }
}

const fn unless(idle: &'static str, carrier: Carrier) -> Carrier {
    Carrier { idle: Some(idle), ..carrier }
}

const FLEET_LABELS: Carrier = Carrier { field: "fleetLabels", idle: None, layout: None, variable: None };

pub const ARO: &[Carrier] = &[
    by("version", "version", "openshift_version"),
    by("existingNetwork", "existingNetwork.workerSubnetId", "worker_subnet_id"),
    by("existingNetwork.preconfiguredNSG", "existingNetwork.preconfiguredNSG", "preconfigured_nsg"),
    unless("LoadBalancer", by("egress", "outboundType", "outbound_type")),
    by("fips", "fips", "fips"),
    by("encryption.atHost", "encryptionAtHost", "encryption_at_host"),
    by("encryption.diskEncryptionSetId", "diskEncryptionSetId", "disk_encryption_set_id"),
    FLEET_LABELS,
];

pub const ROSA: &[Carrier] = &[
    unless("Hosted", by("controlPlaneType", "isClassic", "classic")),
    by("version", "version", "wanted_version"),
    by("channel", "channel", "channel"),
    unless("Public", by("apiServerVisibility", "apiVisibility", "private")),
    unless("Public", by("ingressVisibility", "ingressVisibility", "private_ingress")),
    unless("NatPerZone", Carrier { variable: None, ..by("egress", "isEgressZero", "") }),
    by("existingNetwork", "existingNetwork.privateSubnetIds", "private_subnet_ids"),
    by("workers.diskSizeGiB", "workerDiskGiB", "worker_disk_size"),
    by("machinePools", "machinePools", "machine_pools"),
    by("fips", "fips", "fips"),
    by("encryption.kmsKeyArn", "encryption.kmsKeyArn", "kms_key_arn"),
    by("encryption.etcd", "encryption.etcd", "etcd_encryption"),
    by("encryption.etcdKmsKeyArn", "encryption.etcdKmsKeyArn", "etcd_kms_key_arn"),
    by("requireImdsV2", "requireImdsV2", "require_imds_v2"),
    by("proxy", "proxy", "proxy"),
    Carrier { layout: None, ..by("billingAccount", "", "billing_account") },
    Carrier { layout: None, ..by("permissionsBoundary", "", "permissions_boundary") },
    FLEET_LABELS,
];
