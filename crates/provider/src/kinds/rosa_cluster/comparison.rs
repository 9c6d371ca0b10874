//! Compares a ROSA cluster with the spec, and adopts one that matches.

use std::collections::BTreeSet;

use slipway_api::Reason;
use slipway_api::provider::{ControlPlaneType, RosaClusterParameters, RosaOutputs};

use super::steps::Steps;
use super::{Cx, KnownRosa, pools, settings, spec};
use crate::cloud::cluster_manager::{Cluster, ClusterManager, Pool, State};
use crate::kinds::cluster::adoption::{self, Adoptions, Candidate};
use crate::kinds::cluster::{Comparison, Problem, tags};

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

pub(super) async fn adopt(
    cx: &mut Cx,
    manager: &impl ClusterManager,
    adoptions: &Adoptions,
    cluster: &Cluster,
) -> Result<(), Problem> {
    let state = format!("ROSA has the cluster in the state {}", cluster.state_name);
    match cluster.state {
        State::Ready => {}
        State::Installing | State::Other => {
            return Err(Problem::waiting(
                Reason::Creating,
                format!("{state}, and it is adopted after that"),
            ));
        }
        State::Error | State::Hibernating | State::Uninstalling => {
            let remedy = "bring it to the state ready, because only a healthy cluster is adopted";
            return Err(Problem::refused(Reason::ClusterFailed, state)
                .remedy(remedy)
                .at("adopt"));
        }
    }
    let spec = spec(cx).clone();
    let is_hosted = cluster.control_plane_type == ControlPlaneType::Hosted;
    let existing = if is_hosted {
        manager.pools(&cluster.id).await?
    } else {
        Vec::new()
    };
    let subnets = worker_subnets(&existing);
    cx.at_provider.outputs = Some(RosaOutputs {
        worker_subnet_ids: subnets.clone(),
        ..RosaOutputs::default()
    });
    // The function can lay out a claim's pools only once it knows these, and the pools must be compared too.
    if let Some(subnets) = subnets.filter(|_| spec.network.private_subnet_ids.is_empty()) {
        let message = format!(
            "waiting for network.privateSubnetIds to name the workers' subnets, which are {subnets}"
        );
        return Err(Problem::waiting(Reason::Creating, message));
    }

    let mut cloud = KnownRosa {
        // A pool that the spec describes exactly is taken over with the cluster.
        pools: pools::named_in(&spec, &existing),
        trust_bundle: settings::trust_bundle_digest(&spec),
        ..KnownRosa::default()
    };
    let mut values = fixed_values(&spec, cluster, &existing);
    values.if_known("version", &spec.version, &cluster.version);
    let ingress = manager.default_ingress(&cluster.id).await?;
    values.if_known(
        "ingressVisibility",
        &Some(spec.ingress_visibility),
        &ingress.map(|it| it.visibility),
    );
    let mut changes = Steps::default();
    settings::plan(&spec, cluster, &cloud, &mut changes);
    pools::plan(&spec, cluster, &existing, &cloud, &mut changes);
    let mut differences = values.differences();
    differences.extend(changes.differences());
    differences
        .extend(tags::Change::between(&cluster.tags, &spec.tags, &BTreeSet::new()).differences());
    differences.extend(
        spec.sign_on
            .map(|_| "signOn would add an identity provider".to_owned()),
    );
    adoption::refuse_differences(&differences)?;

    if let Some(id) = &cluster.oidc_config_id {
        cloud.oidc_config = manager.oidc_config(id).await?;
    }
    let candidate = Candidate {
        id: &cluster.id,
        name: &cluster.name,
        api_url: cluster.api_url.as_deref(),
        openshift_id: cluster.openshift_id.as_deref(),
    };
    adoptions
        .take(cx, &candidate, |known| known.cloud = cloud)
        .await
}
