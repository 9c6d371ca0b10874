//! AroCluster: a cluster in Azure Red Hat OpenShift.
//!
//! ARO takes one write at a time, and says only `Failed` when one goes wrong. So `operation` keeps
//! the last write's own report, and spaces out the attempts. `create` starts an install, and
//! `running` keeps an installed cluster as the spec asks.

mod adoption;
mod comparison;
mod create;
mod identities;
mod operation;
mod running;
mod version;

use std::sync::Arc;

use kube::ResourceExt;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use slipway_api::Reason;
use slipway_api::provider::{AroCluster, AroClusterParameters, AroOperationKind, SecretRef};

use self::operation::Attempt;
pub(super) use self::version::check_version;
use super::cluster::adoption::{Adoptions, not_found};
use super::cluster::{
    self, ClusterObject, Known, Problem, known, look_again_soon, owner, remember, secret_text, tags,
};
use crate::Error;
use crate::cloud::azure::{Cluster, ClusterId, Principal, ResourceManager, State};
use crate::runtime::{Context, ExternalClient, Observation, Readiness};

type Cx = Context<AroCluster>;

#[derive(Default)]
pub(super) struct AroClusters {
    adoptions: Adoptions,
}

#[skip_serializing_none]
#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase", default)]
pub(super) struct KnownAro {
    /// The id for which a create was sent, until the install has succeeded. Only such a cluster is
    /// known never to have worked, and may be deleted for another attempt.
    requested: Option<String>,
    /// Tells the cluster from a later one with the same id.
    created_at: Option<String>,
    /// The digest of the login that the cluster has. Azure never gives a secret back.
    principal: Option<String>,
}

/// A cluster's place in Azure.
struct Site {
    azure: Arc<ResourceManager>,
    id: ClusterId,
}

pub(super) struct Plan(Next);

enum Next {
    Nothing,
    Create(Site),
    /// Deletes a failed install, and goes on reporting its failure.
    MakeRoom(Site, Attempt, Problem),
    Update(Site, running::Update),
    Delete(Site),
    Report(Problem),
}

impl ClusterObject for AroCluster {
    type Known = KnownAro;

    fn external_name(&self) -> String {
        let spec = &self.spec.for_provider;
        match (&spec.adopt, &spec.resource_group_name) {
            (Some(adoption), _) => adoption.id.to_lowercase(),
            (None, group) => format!(
                "{}/{}",
                group.as_deref().unwrap_or_default(),
                cluster_name(self)
            ),
        }
    }

    fn owner(&self) -> Option<&str> {
        self.spec.for_provider.owner.as_deref()
    }

    fn connection_secret(&self) -> &SecretRef {
        &self.spec.write_connection_secret_to_ref
    }
}

impl ExternalClient for AroClusters {
    type Resource = AroCluster;
    type Plan = Plan;

    const CALLS_A_CLOUD: bool = true;

    fn external_name(cluster: &AroCluster) -> String {
        cluster.external_name()
    }

    async fn observe(&self, cx: &mut Cx) -> Result<Observation<Plan>, Error> {
        cx.at_provider.failure = None;
        let observed = if cx.is_terminating() {
            observe_deletion(cx).await
        } else {
            self.observe_cluster(cx).await
        };
        observed.map_err(|problem| problem.record(&mut cx.at_provider.failure))
    }

    async fn update(&self, cx: &mut Cx, Plan(next): Plan) -> Result<(), Error> {
        carry_out(cx, next)
            .await
            .map_err(|problem| problem.record(&mut cx.at_provider.failure))
    }

    async fn delete(&self, cx: &mut Cx, plan: Plan) -> Result<(), Error> {
        self.update(cx, plan).await
    }
}

impl AroClusters {
    async fn observe_cluster(&self, cx: &mut Cx) -> Result<Observation<Plan>, Problem> {
        let (site, found) = find(cx).await?;
        let known = known(cx)?;
        let Some(cluster) = found else {
            running::mark_unusable(cx);
            return match (&known.id, &spec(cx).adopt) {
                (Some(id), _) => Err(cluster::missing(id)),
                (None, Some(adoption)) => Err(not_found(&adoption.id)),
                (None, None) => Ok(Observation::absent(Plan(Next::Create(site)))),
            };
        };
        if known.id.is_none() && spec(cx).adopt.is_some() {
            adoption::adopt(cx, &self.adoptions, &site, &cluster).await?;
        } else if !is_ours(cx, &known, &cluster) {
            running::mark_unusable(cx);
            cx.at_provider.state = None;
            return Err(known
                .id
                .as_deref()
                .map_or_else(|| cluster::not_ours(&site.id.name), cluster::missing));
        } else if known.id.is_none() {
            if !has_worked(&site, &cluster).await? {
                return create::observe_install(cx, site, &cluster).await;
            }
            remember(cx, |known| {
                (known.id, known.cloud.requested) = (Some(site.id.to_string()), None)
            })
            .await?;
        }
        running::observe(cx, site, &cluster).await
    }
}

fn spec(cx: &Cx) -> &AroClusterParameters {
    &cx.resource.spec.for_provider
}

fn cluster_name(cluster: &AroCluster) -> String {
    cluster
        .spec
        .for_provider
        .cluster_name
        .clone()
        .unwrap_or_else(|| cluster.name_any())
}

/// Reads the last operation, and then the cluster, so that the cluster is never the older of the two.
async fn find(cx: &mut Cx) -> Result<(Site, Option<Cluster>), Problem> {
    let (azure, known) = (cx.azure().await?, known(cx)?);
    operation::follow(cx, &azure).await?;
    let wanted = wanted_id(cx, &azure)?;
    // The ProviderConfig may name another subscription than it did when the cluster was asked for.
    let earlier = known
        .id
        .as_ref()
        .or(known.cloud.requested.as_ref())
        .and_then(|id| ClusterId::parse(id));
    let mut id = earlier.unwrap_or_else(|| wanted.clone());
    let mut found = azure.cluster(&id).await?;
    if found.is_none() && known.id.is_none() && !wanted.is(&id.to_string()) {
        (found, id) = (azure.cluster(&wanted).await?, wanted);
    }
    cx.at_provider.state = found.as_ref().map(|cluster| cluster.state_name.clone());
    Ok((Site { azure, id }, found))
}

fn wanted_id(cx: &Cx, azure: &ResourceManager) -> Result<ClusterId, Problem> {
    match (&spec(cx).adopt, &spec(cx).resource_group_name) {
        (Some(adoption), _) => ClusterId::parse(&adoption.id).ok_or_else(|| {
            Problem::invalid(
                "adopt.id",
                "is not the resource id of an ARO cluster",
                "write the id that `az aro show` prints",
            )
        }),
        (None, Some(group)) => Ok(ClusterId {
            subscription: azure.subscription().to_owned(),
            resource_group: group.clone(),
            name: cluster_name(&cx.resource),
        }),
        (None, None) => Err(Problem::invalid(
            "resourceGroupName",
            "is not set",
            "name the resource group for the cluster",
        )),
    }
}

/// A cluster stays ours if somebody takes the tag off it.
fn is_ours(cx: &Cx, known: &Known<KnownAro>, cluster: &Cluster) -> bool {
    let created_at = &known.cloud.created_at;
    match spec(cx).adopt {
        Some(_) => known.id.is_some() && *created_at == cluster.created_at,
        None => {
            tags::is_owned_by(&cluster.tags, &owner(cx))
                || (created_at.is_some() && *created_at == cluster.created_at)
        }
    }
}

async fn has_worked(site: &Site, cluster: &Cluster) -> Result<bool, Problem> {
    Ok(match cluster.state {
        State::Succeeded | State::Updating => true,
        // Only a cluster whose update has failed still gives its credentials.
        State::Failed => site.azure.credentials(&site.id).await?.is_some(),
        State::Creating | State::Deleting | State::Other => false,
    })
}

async fn observe_deletion(cx: &mut Cx) -> Result<Observation<Plan>, Problem> {
    let (known, absent) = (known(cx)?, Observation::absent(Plan(Next::Nothing)));
    if let Some(adoption) = spec(cx)
        .adopt
        .clone()
        .filter(|adoption| !adoption.destroy_with_object)
    {
        cx.event(
            Reason::LeftInPlace,
            format!("left {} in place, because it was adopted", adoption.id),
        );
        return Ok(absent);
    }
    if known.id.is_none() && known.cloud.requested.is_none() && cx.at_provider.state.is_none() {
        return Ok(absent);
    }
    let (site, found) = find(cx).await?;
    let Some(cluster) = found.filter(|cluster| is_ours(cx, &known, cluster)) else {
        return Ok(absent);
    };
    let next = if !operation::is_idle(cx, &cluster) {
        let cause = format!(
            "waiting for Azure to end the state {}, which cannot be cancelled",
            cluster.state_name
        );
        let cause = if cluster.state == State::Deleting {
            "Azure is deleting the cluster".to_owned()
        } else {
            cause
        };
        Next::Report(Problem::waiting(Reason::Deleting, cause))
    } else {
        match operation::too_early(cx, &Attempt::deletion()) {
            Some(failure) => Next::Report(failure),
            None => Next::Delete(site),
        }
    };
    Ok(Observation::current(
        Readiness::waiting(Reason::Deleting, ""),
        Plan(next),
    ))
}

async fn carry_out(cx: &mut Cx, next: Next) -> Result<(), Problem> {
    match next {
        Next::Nothing => Ok(()),
        Next::Report(problem) => Err(problem),
        Next::Create(site) => create::start(cx, &site).await,
        Next::Update(site, update) => running::update(cx, &site, update).await,
        Next::Delete(site) => {
            let url = site.azure.delete(&site.id).await?;
            operation::started(cx, Attempt::deletion(), url).await
        }
        Next::MakeRoom(site, attempt, failure) => {
            let url = site.azure.delete(&site.id).await?;
            operation::started(
                cx,
                Attempt {
                    kind: AroOperationKind::Delete,
                    ..attempt
                },
                url,
            )
            .await?;
            cx.event(
                Reason::Retrying,
                "deleting the cluster whose install has failed, in order to try again",
            );
            look_again_soon(cx);
            Err(failure)
        }
    }
}

/// The login that the spec wants the cluster to have.
async fn principal(cx: &Cx) -> Result<Option<Principal>, Problem> {
    const FIELD: &str = "servicePrincipal";
    let Some(refs) = &spec(cx).service_principal else {
        return Ok(None);
    };
    let client_id = secret_text(cx, &refs.client_id_ref, FIELD).await?;
    let client_secret = secret_text(cx, &refs.client_secret_ref, FIELD).await?;
    if client_id.is_empty() || client_secret.is_empty() {
        return Err(Problem::invalid(
            FIELD,
            "names an empty value",
            "put the principal's client id and secret in the Secret",
        ));
    }
    Ok(Some(Principal {
        client_id,
        client_secret: client_secret.into(),
    }))
}

/// Refuses a login that Entra does not accept, before ARO takes it and fails.
async fn check_login(site: &Site, principal: &Principal) -> Result<(), Problem> {
    site.azure.try_login(principal).await.map_err(|error| match Problem::from(error) {
        problem if problem.reason == Reason::CredentialsRefused => problem
            .because(Reason::PrincipalRefused)
            .remedy("put a valid, unexpired secret of this principal in the Secret. A new one can take minutes to work")
            .at("servicePrincipal"),
        problem => problem,
    })
}
