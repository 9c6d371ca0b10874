//! Compares a ROSA cluster with the spec.

use std::collections::BTreeSet;

use slipway_api::provider::RosaClusterParameters;

use crate::cloud::cluster_manager::{Cluster, Pool};
use crate::kinds::cluster::Comparison;

/// The values that no update can change. `pools` may have subnets that the cluster itself does not list.
pub(super) fn fixed_values(
    spec: &RosaClusterParameters,
    cluster: &Cluster,
    pools: &[Pool],
) -> Comparison {
    let mut values = Comparison::default();
    values.if_known("region", &Some(spec.region.clone()), &cluster.region);
    values.always(
        "controlPlaneType",
        spec.control_plane_type,
        cluster.control_plane_type,
    );
    values.if_known("domain", &spec.domain, &cluster.domain);
    let has: BTreeSet<&String> = cluster
        .subnet_ids
        .iter()
        .chain(pools.iter().map(|pool| &pool.subnet))
        .collect();
    let wanted: BTreeSet<&String> = spec.network.private_subnet_ids.iter().collect();
    if !wanted.is_empty() && !has.is_empty() {
        // The cluster manager does not tell private subnets from public ones.
        values.always(
            "network.privateSubnetIds",
            &wanted,
            if wanted.is_subset(&has) {
                &wanted
            } else {
                &has
            },
        );
    }
    values.if_known("machineCidr", &spec.machine_cidr, &cluster.machine_cidr);
    values.if_known("podCidr", &spec.pod_cidr, &cluster.pod_cidr);
    values.if_known("serviceCidr", &spec.service_cidr, &cluster.service_cidr);
    values.if_known("hostPrefix", &spec.host_prefix, &cluster.host_prefix);
    values.always(
        "apiServerVisibility",
        spec.api_server_visibility,
        cluster.api_visibility,
    );
    values.always(
        "egress",
        spec.egress.map(|_| "Zero"),
        cluster.has_zero_egress.then_some("Zero"),
    );
    values.always("fips", spec.fips, cluster.fips);
    values.always(
        "encryption.kmsKeyArn",
        &spec.encryption.kms_key_arn,
        &cluster.encryption.kms_key_arn,
    );
    values.always(
        "encryption.etcd",
        Some(spec.encrypts_etcd()),
        cluster.encryption.etcd,
    );
    values.always(
        "encryption.etcdKmsKeyArn",
        &spec.encryption.etcd_kms_key_arn,
        &cluster.encryption.etcd_kms_key_arn,
    );
    values.if_known(
        "requireImdsV2",
        &spec.require_imds_v2,
        &Some(cluster.requires_imds_v2),
    );
    values.if_known(
        "workers.machineSize",
        &spec.workers.machine_size,
        &cluster.workers.machine_size,
    );
    values.if_known(
        "workers.diskSizeGiB",
        &spec.workers.disk_size_gib,
        &cluster.workers.disk_size_gib,
    );
    if spec.adopt.is_some() {
        values.if_known("workers.count", &spec.workers.count, &cluster.workers.count);
    }
    values
}

pub(super) fn worker_subnets(pools: &[Pool]) -> Option<String> {
    let subnets: BTreeSet<&str> = pools
        .iter()
        .map(|pool| pool.subnet.as_str())
        .filter(|id| !id.is_empty())
        .collect();
    (!subnets.is_empty()).then(|| Vec::from_iter(subnets).join(","))
}
