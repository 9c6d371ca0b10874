//! Adopts a ROSA cluster once managing it would change nothing in it.

use std::collections::BTreeSet;

use slipway_api::Reason;
use slipway_api::provider::RosaOutputs;

use super::comparison::{fixed_values, worker_subnets};
use super::steps::Steps;
use super::{Cx, KnownRosa, admin, pools, settings, sign_on, spec, upgrade};
use crate::cloud::cluster_manager::{Cluster, ClusterManager, State};
use crate::kinds::cluster::adoption::{self, Adoptions, Candidate};
use crate::kinds::cluster::{Problem, tags};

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
    if cluster.has_external_authentication {
        let cause = "the cluster has external authentication, and so cannot have the admin that Slipway needs";
        return Err(Problem::refused(Reason::NotOffered, cause)
            .remedy("adopt another cluster")
            .at("adopt.id"));
    }
    let spec = spec(cx).clone();
    let existing = pools::read(manager, cluster).await?;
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
    if spec.version.is_some() {
        let lagging = pools::managed(&spec, &existing, &cloud)
            .into_iter()
            .filter(|pool| upgrade::lags(pool, cluster));
        differences
            .extend(lagging.map(|pool| format!("version would upgrade the pool {}", pool.name)));
    }
    let providers = manager.identity_providers(&cluster.id).await?;
    let has = |name: &str| providers.iter().any(|it| it.name == name);
    // This owner's admin shows an earlier adoption, such as on a hub that is lost.
    cloud.has_added_admin = has(&admin::added_username(cx));
    if let Some(sign_on) = &spec.sign_on {
        if cloud.has_added_admin && has(&sign_on.name) {
            cloud.sign_on = sign_on::assumed(cx).await?;
        } else {
            differences.push("signOn would add an identity provider".to_owned());
        }
    }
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
