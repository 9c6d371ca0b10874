//! Observes a cluster that is this object's: reports its state, and lists what is due.

use slipway_api::Reason;
use slipway_api::common::Visibility;
use slipway_api::provider::RosaOutputs;

use super::steps::{Step, Steps};
use super::{
    Cx, Known, Next, Plan, admin, comparison, pools, roles, settings, sign_on, spec, upgrade,
};
use crate::cloud::aws::Partition;
use crate::cloud::cluster_manager::{Cluster, ClusterManager, State};
use crate::kinds::cluster::{self, Problem, known, look_again_soon, remember};
use crate::runtime::{Observation, Readiness};

/// The condition that is false while Red Hat limits its support.
const SUPPORTED: &str = "Supported";

pub(super) fn mark_unusable(cx: &mut Cx) {
    if let Some(outputs) = cx
        .at_provider
        .outputs
        .as_mut()
        .filter(|it| it.cluster.usable.is_some())
    {
        outputs.cluster.usable = Some(false);
    }
}

pub(super) async fn observe(
    cx: &mut Cx,
    manager: &impl ClusterManager,
    cluster: Cluster,
) -> Result<Observation<Plan>, Problem> {
    let was_usable = report(cx, &known(cx)?, &cluster);
    report_support(cx, manager, &cluster).await?;
    let has_login = admin::publish(cx, &cluster).await?;
    let mut steps = Steps::default();
    let spec = spec(cx);
    let is_protected = spec.deletion_protection != Some(false);
    let protects = spec
        .adopt
        .as_ref()
        .is_none_or(|adoption| adoption.destroy_with_object);
    if protects
        && cluster.is_protected != is_protected
        && matches!(cluster.state, State::Installing | State::Ready)
    {
        steps.push(Step::Protect(is_protected));
    }
    let explanation = cluster
        .explanation
        .as_ref()
        .map(|words| format!(": {words}"))
        .unwrap_or_default();
    let in_state = format!(
        "ROSA has the cluster in the state {}{explanation}",
        cluster.state_name
    );
    let readiness = match cluster.state {
        State::Ready => plan_ready(cx, manager, &cluster, has_login, &mut steps).await?,
        // The cluster manager passes through states of its own while a cluster works.
        State::Other if was_usable => Readiness::Available,
        State::Installing | State::Other => Readiness::waiting(Reason::Creating, in_state),
        State::Error | State::Hibernating | State::Uninstalling => {
            mark_unusable(cx);
            if cluster.state == State::Uninstalling {
                remember(cx, |known| known.cloud.is_uninstalling = true).await?;
            }
            return Err(out_of_service(&cluster, in_state));
        }
    };
    if let Some(outputs) = &mut cx.at_provider.outputs {
        outputs.cluster.usable = Some(readiness == Readiness::Available);
    }
    Ok(if steps.is_empty() {
        Observation::current(readiness, Plan(Next::Nothing))
    } else {
        Observation::outdated(readiness, Plan(Next::Steps(Box::new(cluster), steps)))
    })
}

/// Sets the outputs that the cluster itself has. Gives whether it was usable before.
fn report(cx: &mut Cx, known: &Known, cluster: &Cluster) -> bool {
    let earlier = cx.at_provider.outputs.take().unwrap_or_default();
    let issuer = known
        .cloud
        .oidc_config
        .as_ref()
        .map(|config| config.issuer.clone());
    let partition = Partition::of_region(&spec(cx).region);
    let provider = issuer.as_ref().zip(cluster.aws_account.as_ref());
    // The function takes an address for proof that the cluster has run, and ROSA knows it during the install.
    let has_run = cluster.state == State::Ready || earlier.cluster.api_url.is_some();
    let [api_url, console_url] =
        [&cluster.api_url, &cluster.console_url].map(|url| url.as_deref().filter(|_| has_run));
    let mut outputs = RosaOutputs {
        cluster: cluster::outputs(known, api_url, console_url, cluster.version.as_deref()),
        channel: cluster.channel.clone(),
        oidc_provider_arn: provider.map(|(issuer, account)| {
            format!("arn:{partition}:iam::{account}:oidc-provider/{issuer}")
        }),
        oidc_issuer: issuer,
        ..earlier
    };
    outputs.cluster.usable = earlier.cluster.usable;
    outputs.cluster.unmanaged_workers = earlier.cluster.unmanaged_workers;
    outputs.cluster.network_ranges = spec(cx).adopt.as_ref().and(cluster.machine_cidr.clone());
    cx.at_provider.outputs = Some(outputs);
    cx.at_provider.available_upgrades = cluster.available_upgrades.clone();
    earlier.cluster.usable == Some(true)
}

async fn report_support(
    cx: &mut Cx,
    manager: &impl ClusterManager,
    cluster: &Cluster,
) -> Result<(), Problem> {
    if cluster.has_limited_support {
        cx.at_provider.limited_support = manager.limited_support(&cluster.id).await?;
        cx.set_condition(
            SUPPORTED,
            false,
            Reason::LimitedSupport,
            cx.at_provider.limited_support.join("; "),
        );
    } else {
        cx.at_provider.limited_support.clear();
        cx.remove_condition(SUPPORTED);
    }
    Ok(())
}

async fn plan_ready(
    cx: &mut Cx,
    manager: &impl ClusterManager,
    cluster: &Cluster,
    has_login: bool,
    steps: &mut Steps,
) -> Result<Readiness, Problem> {
    let (spec, mut readiness) = (spec(cx).clone(), Readiness::Available);
    let mut ingress = manager.default_ingress(&cluster.id).await?;
    if spec.ingress_visibility == Visibility::Private
        && let Some(public) = ingress.take_if(|it| it.visibility == Visibility::Public)
    {
        steps.push(Step::MakePrivate(public));
        if !cx.conditions.is_true("Ready") {
            readiness = Readiness::waiting(Reason::Creating, "making the routes private");
        }
    }
    if !has_login && !cx.is_observe_only() {
        steps.push(Step::AddAdmin);
        readiness = Readiness::waiting(Reason::Creating, "adding an admin to the cluster");
    }
    // ROSA can report a cluster ready before it knows the console's address.
    if cluster.console_url.is_none() || cluster.api_url.is_none() {
        look_again_soon(cx);
    }

    let existing = pools::read(manager, cluster).await?;
    let mut fixed = comparison::fixed_values(&spec, cluster, &existing);
    // Routes are made private again, and are never opened by an edit.
    fixed.if_known(
        "ingressVisibility",
        &Some(spec.ingress_visibility),
        &ingress.map(|it| it.visibility),
    );
    let known = remember(cx, |known| {
        fixed.note_matches(&mut known.matched);
        pools::forget_deleted(&spec, &existing, &mut known.cloud);
    })
    .await?;
    if let Some((set, oidc)) = known
        .cloud
        .roles
        .as_ref()
        .zip(known.cloud.oidc_config.as_ref())
        && cx.at_provider.roles_digest != Some(roles::digest(cx, set, oidc))
    {
        steps.push(Step::SyncRoles(set.clone(), oidc.clone()));
    }
    settings::plan(&spec, cluster, &known.cloud, steps);
    sign_on::plan(cx, manager, cluster, steps).await?;
    pools::plan(&spec, cluster, &existing, &known.cloud, steps);
    let upgraded = pools::managed(&spec, &existing, &known.cloud);
    upgrade::plan(cx, manager, cluster, &upgraded, steps).await?;
    steps.report(fixed.edits(&known.matched));

    if let Some(outputs) = &mut cx.at_provider.outputs {
        outputs.worker_version = spec
            .version
            .as_ref()
            .and_then(|_| upgrade::oldest(&upgraded));
        outputs.worker_subnet_ids = spec
            .adopt
            .as_ref()
            .and_then(|_| comparison::worker_subnets(&existing));
        outputs.cluster.unmanaged_workers = spec
            .adopt
            .as_ref()
            .and_then(|_| pools::other_workers(cluster, &existing, &known.cloud))
            .map(|count| count.to_string());
    }
    Ok(readiness)
}

fn out_of_service(cluster: &Cluster, in_state: String) -> Problem {
    let id = &cluster.id;
    let (reason, remedy) = match cluster.state {
        State::Hibernating => (
            Reason::ClusterHibernating,
            format!("wake it with `rosa resume cluster -c {id}`"),
        ),
        State::Uninstalling => (
            Reason::ClusterMissing,
            "find out who has deleted it. ROSA cannot undo that, and no second cluster is built"
                .to_owned(),
        ),
        // Only a cluster that has run has a console.
        _ if cluster.console_url.is_some() => (
            Reason::ClusterFailed,
            "open a support case with Red Hat".to_owned(),
        ),
        _ => (
            Reason::InstallFailed,
            format!(
                "remove the cause, of which `rosa logs install -c {id}` says more. ROSA cannot resume an install, so then \
                 delete the cluster's claim or object, and make it again"
            ),
        ),
    };
    Problem::refused(reason, in_state).remedy(remedy)
}
