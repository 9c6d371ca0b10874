//! Starts an install, follows it, and clears away one that has failed.

use slipway_api::Reason;
use slipway_api::provider::{AroNetwork, AroOperationKind};

use super::operation::{self, Attempt};
use super::{Cx, Next, Plan, Site, check_login, check_version, principal, spec};
use crate::cloud::ErrorKind;
use crate::cloud::azure::{Cluster, Principal, Request, State};
use crate::kinds::cluster::{Problem, known, look_again_soon, owner, remember, secret_text, tags};
use crate::runtime::{Observation, Readiness};

struct Creation {
    request: Request,
    principal: Option<Principal>,
    tags: tags::Tags,
}

impl Creation {
    async fn read(cx: &Cx, site: &Site) -> Result<Self, Problem> {
        let spec = spec(cx);
        let network = spec
            .network
            .as_ref()
            .ok_or_else(|| Problem::invalid("network", "is not set", "name the two subnets"))?;
        check_subscription(network, site)?;
        if spec.service_principal.is_some() == spec.managed_identities.is_some() {
            return Err(Problem::invalid(
                "servicePrincipal",
                "and managedIdentities are both set, or neither is",
                "set one of the two",
            ));
        }
        let pull_secret = match &spec.pull_secret_ref {
            Some(at) => Some(secret_text(cx, at, "pullSecretRef").await?)
                .filter(|text| !text.trim().is_empty()),
            None => None,
        };
        let (principal, tags) = (
            principal(cx).await?,
            tags::with_owner(&spec.tags, &owner(cx)),
        );
        let request = Request::create(
            &site.id,
            spec,
            network,
            &tags,
            principal.as_ref(),
            pull_secret.as_deref(),
        );
        Ok(Self {
            request,
            principal,
            tags,
        })
    }

    fn attempt(&self) -> Attempt {
        Attempt {
            kind: AroOperationKind::Create,
            request: self.request.digest(),
            principal: None,
        }
    }
}

pub(super) async fn start(cx: &mut Cx, site: &Site) -> Result<(), Problem> {
    let creation = Creation::read(cx, site).await?;
    if let Some(version) = &spec(cx).version {
        let identities = spec(cx).managed_identities.iter();
        let operators = identities
            .flat_map(|it| it.operators.keys().cloned())
            .collect();
        check_version(&site.azure, &spec(cx).location, version, &operators).await?;
    }
    if let Some(principal) = &creation.principal {
        check_login(site, principal).await?;
    }
    remember(cx, |known| {
        known.cloud.requested = Some(site.id.to_string());
        known.cloud.principal = creation.principal.as_ref().map(Principal::digest);
        known.tag_keys = creation.tags.keys().cloned().collect();
    })
    .await?;
    match site.azure.create(&site.id, &creation.request).await {
        Ok(url) => operation::started(cx, creation.attempt(), url).await,
        // Credentials that may not create here may be for the wrong subscription, and new ones could not look here.
        Err(error) if matches!(error.kind, ErrorKind::Denied | ErrorKind::NotFound) => {
            remember(cx, |known| known.cloud.requested = None).await?;
            Err(error.into())
        }
        Err(error) => Err(error.into()),
    }
}

/// Observes our own cluster, which has never been seen to work.
pub(super) async fn observe_install(
    cx: &mut Cx,
    site: Site,
    cluster: &Cluster,
) -> Result<Observation<Plan>, Problem> {
    let last = cx.at_provider.operation.clone();
    let last_error = last.as_ref().and_then(|it| it.error.as_deref());
    let failure = operation::failure(AroOperationKind::Create, last_error);
    let waiting = |message: &str| Readiness::waiting(Reason::Creating, message);
    let next = match cluster.state {
        State::Deleting if last_error.is_some() => {
            look_again_soon(cx);
            Next::Report(failure)
        }
        State::Deleting => {
            return Ok(Observation::current(
                waiting("Azure is deleting an earlier attempt"),
                Plan(Next::Nothing),
            ));
        }
        _ if !operation::is_idle(cx, cluster) => {
            // An object without its annotation has found an install that carries its mark.
            remember(cx, |known| {
                known.cloud.requested = Some(site.id.to_string())
            })
            .await?;
            let again = last_error
                .map(|error| format!(". The last attempt ended with {error}"))
                .unwrap_or_default();
            let message =
                format!("Azure is installing the cluster, which takes up to an hour{again}");
            return Ok(Observation::current(waiting(&message), Plan(Next::Nothing)));
        }
        _ if known(cx)?.cloud.requested.is_none() => Next::Report(never_seen(&site)),
        _ => {
            let attempt = Creation::read(cx, &site).await?.attempt();
            match operation::too_early(cx, &attempt) {
                Some(failure) => Next::Report(failure),
                None => Next::MakeRoom(site, attempt, failure),
            }
        }
    };
    Ok(Observation::outdated(
        Readiness::waiting(Reason::CreateFailed, ""),
        Plan(next),
    ))
}

/// Azure shows a failed install and a failed deletion alike, and the second may still hold data.
fn never_seen(site: &Site) -> Problem {
    let cause = format!(
        "the cluster {} has failed in its install or in a deletion, before this object saw it",
        site.id
    );
    Problem::refused(Reason::ClusterFailed, cause)
        .remedy("check that it holds nothing of value, and remove it with `az aro delete`. It is then built again")
}

fn check_subscription(network: &AroNetwork, site: &Site) -> Result<(), Problem> {
    let is_here = |subnet: &String| {
        subnet
            .split('/')
            .nth(2)
            .is_some_and(|its| its.eq_ignore_ascii_case(&site.id.subscription))
    };
    if [&network.control_plane_subnet_id, &network.worker_subnet_id]
        .into_iter()
        .all(is_here)
    {
        return Ok(());
    }
    let cause = format!(
        "the subnets are not in the subscription {}, which the ProviderConfig names",
        site.id.subscription
    );
    Err(Problem::failed(Reason::SubscriptionUnusable, cause)
        .remedy("use subnets and a ProviderConfig of one subscription"))
}
