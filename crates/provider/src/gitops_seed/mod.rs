//! GitOpsSeed: OpenShift GitOps on a cluster of the fleet, pointed at a Git repository.
//!
//! Everything travels in ManifestWorks except the repository's credential, which goes straight to the cluster's API.
//! Only that needs Vault. Nothing is ever removed from the cluster when a seed is deleted.

mod manifests;
mod progress;
mod repository;

use std::time::Instant;

use futures::stream::BoxStream;
use futures::{StreamExt, try_join};
use kube::runtime::reflector::Store;
use serde_json::json;
use slipway_api::Reason;
use slipway_api::provider::{GitOpsSeed, GitOpsSeedObservation, GitOpsSeedParameters, OWNER_MARK};
use slipway_clients::acm::{Condition, Hub, ManagedCluster, ManifestWork};
use slipway_clients::hub::Fields;

use self::manifests::{
    ARGO, BOOTSTRAP_WORK, ERROR_OCCURRED, INSTALLED_CSV, INSTANCE_WORK, OPERATOR_WORK, REPOSITORY_SECRET,
};
use self::repository::Credential;
use super::credential::Logins;
use super::fleet::{self, Pacing, unless_raced};
use super::{Context, Error, Kind, Observation, Readiness, State};

type Cx = Context<GitOpsSeed>;

/// On the bootstrap work: the stamp of the credential that the cluster was last given, or nothing.
const DELIVERED: &str = "slipway.crossplane.io/delivered-credential";

#[derive(Default)]
pub struct GitOpsSeeds {
    pacing: Pacing,
}

/// The writes that a seed is due.
#[derive(Default)]
pub struct Plan {
    delivery: Option<Delivery>,
    /// Works as they should be and as they are, where those differ.
    writes: Vec<(ManifestWork, Option<ManifestWork>)>,
    removals: Vec<ManifestWork>,
}

enum Delivery {
    Send(Credential),
    Withdraw,
}

impl Kind for GitOpsSeeds {
    type Resource = GitOpsSeed;
    type Found = Plan;

    fn external_name(resource: &GitOpsSeed) -> String {
        resource.spec.for_provider.cluster_name.clone()
    }

    fn adopts(seed: &GitOpsSeed) -> bool {
        seed.spec.for_provider.adopt_from.is_some()
    }

    async fn observe(&self, cx: &mut Cx) -> Result<Observation<Plan>, Error> {
        let (hub, spec, owner) = inputs(cx);
        let work = |name| ManifestWork::get(&hub, &spec.cluster_name, name);
        let works: [_; 3] = try_join!(work(OPERATOR_WORK), work(INSTANCE_WORK), work(BOOTSTRAP_WORK))?.into();
        if cx.is_deleting() {
            // A deleted work counts as gone. It leaves its objects anyway, and on an unreachable cluster its finalizer
            // stays until the cluster is detached, which in turn waits for this seed.
            let ours = |work: &ManifestWork| work.owner() == Some(&owner) && !work.is_terminating();
            let removals: Vec<_> = works.into_iter().flatten().filter(ours).collect();
            let state = if removals.is_empty() { State::Absent } else { State::Current };
            let readiness = Readiness::waiting(Reason::Deleting, "");
            return Ok(Observation { state, readiness, found: Plan { removals, ..Plan::default() } });
        }
        repository::check(&spec)?;
        let cluster = ManagedCluster::get(&hub, &spec.cluster_name).await?;
        if !cx.is_observe_only() {
            may_seed(&spec, &owner, cluster.as_ref(), &works)?;
        }
        let exists = works.iter().any(Option::is_some);
        let installed = works[0].as_ref().and_then(|operator| operator.feedback("Subscription", INSTALLED_CSV));
        cx.at_provider = GitOpsSeedObservation {
            cluster_name: exists.then(|| spec.cluster_name.clone()),
            installed_csv: installed.map(Into::into),
        };
        let Some(cluster) = cluster.filter(|cluster| !cluster.is_terminating() && (exists || cluster.has_joined()))
        else {
            let message = format!("waiting for ManagedCluster {} to join the hub", spec.cluster_name);
            return Err(Error::waiting(Reason::ClusterNotJoined, message));
        };
        let (readiness, plan) = self.plan(cx, &cluster, works).await?;
        let settled = plan.delivery.is_none() && plan.writes.is_empty();
        Ok(match (exists, settled) {
            (false, _) => Observation::absent(plan),
            (true, false) => Observation::outdated(readiness, plan),
            (true, true) => Observation::current(readiness, plan),
        })
    }

    async fn create(&self, cx: &mut Cx, plan: Plan) -> Result<(), Error> {
        self.update(cx, plan).await
    }

    async fn update(&self, cx: &mut Cx, plan: Plan) -> Result<(), Error> {
        // The credential goes first: the bootstrap work records that it has arrived.
        if let Some(delivery) = plan.delivery {
            self.deliver(cx, delivery).await?;
        }
        let (hub, _, owner) = inputs(cx);
        if plan.writes.iter().flat_map(|(_, found)| found).any(|found| found.owner() != Some(&owner)) {
            cx.note_adoption().await?;
        }
        for (ManifestWork(wanted), found) in plan.writes {
            match found {
                Some(ManifestWork(found)) => drop(unless_raced(hub.patch(&found, wanted.json().clone()).await)?),
                None => hub.create(&wanted).await?,
            }
        }
        Ok(())
    }

    async fn delete(&self, cx: &mut Cx, plan: Plan) -> Result<(), Error> {
        let (hub, spec, _) = inputs(cx);
        let available = ManagedCluster::get(&hub, &spec.cluster_name).await?.is_some_and(|found| found.is_available());
        for work in plan.removals.iter().rev() {
            // If someone has changed the work to delete its objects, the cluster must see that undone first.
            if !work.orphans() {
                return unless_raced(hub.patch(&work.0, json!({"spec": ManifestWork::orphaning()})).await).map(drop);
            }
            if available && work.agent_may_have_older_spec() {
                let message = format!("waiting for the cluster to see {}, so that it keeps what is in it", work);
                return Err(Error::waiting(Reason::Deleting, message));
            }
            hub.delete(&work.0).await?;
        }
        Ok(())
    }

    fn wakes(&self, kube: &kube::Client, objects: &Store<GitOpsSeed>) -> BoxStream<'static, String> {
        let hub = Hub::new(kube);
        let clusters = futures::stream::select(hub.changed_clusters(), hub.changed_works()).boxed();
        fleet::about(clusters, objects, |object| &object.spec.for_provider.cluster_name)
    }
}

impl GitOpsSeeds {
    /// A stage that is not done only delays the creation of the next. A work that exists is always kept up to date.
    async fn plan(
        &self,
        cx: &Cx,
        cluster: &ManagedCluster,
        [operator, instance, bootstrap]: [Option<ManifestWork>; 3],
    ) -> Result<(Readiness, Plan), Error> {
        let (_, spec, owner) = inputs(cx);
        let (name, settings) = (&spec.cluster_name, spec.operator.clone().unwrap_or_default());
        let stages = [
            progress::operator(operator.as_ref(), cluster, settings.preinstalled),
            progress::instance(instance.as_ref(), cluster),
            progress::bootstrap(bootstrap.as_ref(), cluster),
        ];
        // A work that has just changed has no report yet, so the bootstrap work tells what was last seen.
        let is_argo_cd_absent = match instance.as_ref().map(|work| work.presence("ArgoCD")) {
            Some(presence) if presence.is_true() || presence.is_false() => presence.is_false(),
            _ => bootstrap.as_ref().is_some_and(manifests::leaves_argo_cd_alone),
        };
        let done = stages.iter().take_while(|stage| **stage == Readiness::Available).count();

        let (mut plan, marks) = (Plan::default(), json!({OWNER_MARK: owner}));
        plan.keep(ManifestWork::new(name, OPERATOR_WORK, marks.clone(), &manifests::operator(&settings)), operator);
        if done >= 1 || instance.is_some() {
            plan.keep(
                ManifestWork::new(
                    name,
                    INSTANCE_WORK,
                    marks,
                    &manifests::instance(cx.at_provider.installed_csv.as_deref()),
                ),
                instance,
            );
        }
        let seeded = bootstrap.is_some();
        // A work can change without the seed, as after an upgrade of the provider. The last report then still stands.
        let was_ready = cx.draft.holds("Ready") && cx.stored.observed_generation == cx.resource.metadata.generation;
        let is_unreported = bootstrap.as_ref().is_some_and(|work| {
            let has_no_verdict = work.reported_condition("ApplicationSet", ERROR_OCCURRED).is_none();
            has_no_verdict
                && !work.is_terminating()
                && work.failure().is_none()
                && !work.presence("ApplicationSet").is_false()
        });
        if done >= 2 || seeded {
            let credential = match &spec.repository.credentials_secret_ref {
                Some(source) => Some(Credential::new(&spec.repository.url, source, cx.secret(source).await?)?),
                None => None,
            };
            let marks = json!({OWNER_MARK: owner, DELIVERED: credential.as_ref().map_or("", |found| &found.stamp)});
            plan.delivery = self.delivery(name, credential, bootstrap.as_ref());
            plan.keep(
                ManifestWork::new(
                    name,
                    BOOTSTRAP_WORK,
                    marks,
                    &manifests::bootstrap(&spec.repository, is_argo_cd_absent),
                ),
                bootstrap,
            );
        }
        // An ApplicationSet keeps its last verdict when its controller has gone.
        if seeded && is_argo_cd_absent {
            return Ok((stages[1].clone(), plan));
        }
        // Once the ApplicationSet has been sent, an upgrade of the operator unseeds nothing.
        let deciding = if seeded { 2 } else { done.min(2) };
        Ok((if was_ready && is_unreported { Readiness::Available } else { stages[deciding].clone() }, plan))
    }

    fn delivery(
        &self,
        cluster: &str,
        credential: Option<Credential>,
        bootstrap: Option<&ManifestWork>,
    ) -> Option<Delivery> {
        let delivered = bootstrap.and_then(|work| work.annotation(DELIVERED)).unwrap_or_default();
        let Some(credential) = credential else { return (!delivered.is_empty()).then_some(Delivery::Withdraw) };
        // The agent's report lags behind a delivery, and stands still while the agent is away.
        let presence = bootstrap.map(|work| work.presence("Secret"));
        if presence.is_some_and(Condition::is_true) {
            self.pacing.reset(cluster);
        }
        let lost = presence.is_some_and(Condition::is_false);
        let due = credential.stamp != delivered || (lost && self.pacing.is_due(cluster, Instant::now()));
        due.then_some(Delivery::Send(credential))
    }

    async fn deliver(&self, cx: &mut Cx, delivery: Delivery) -> Result<(), Error> {
        let spec = cx.resource.spec.for_provider.clone();
        let place = format!("Secret {ARGO}/{REPOSITORY_SECRET} on the cluster");
        let Some(entry) = &spec.credentials else {
            cx.warn(
                Reason::CredentialLeft,
                format!("{place} is no longer used; without credentials it cannot be removed"),
            );
            return Ok(());
        };
        let session = Logins::require(cx, entry).await?.connect(cx).await?;
        let path = format!("/api/v1/namespaces/{ARGO}/secrets/{REPOSITORY_SECRET}");
        match delivery {
            Delivery::Send(credential) => {
                session.apply(&path, &credential.secret).await?;
                self.pacing.attempted(&spec.cluster_name, Instant::now());
                cx.event(Reason::CredentialDelivered, format!("stored the repository's credential in {place}"));
            }
            Delivery::Withdraw => {
                session.delete(&path).await?;
                cx.event(Reason::CredentialWithdrawn, format!("removed {place}"));
            }
        }
        Ok(())
    }
}

impl Plan {
    fn keep(&mut self, wanted: ManifestWork, found: Option<ManifestWork>) {
        if !found.as_ref().is_some_and(|found| found.matches(&wanted)) {
            self.writes.push((wanted, found));
        }
    }
}

fn inputs(cx: &Cx) -> (Hub, GitOpsSeedParameters, String) {
    let spec = &cx.resource.spec.for_provider;
    (Hub::new(&cx.kube), spec.clone(), cx.owner(spec.owner.as_deref()))
}

/// Writing a work amounts to cluster-admin, so a seed that names its owner touches no other owner's cluster.
fn may_seed(
    spec: &GitOpsSeedParameters,
    owner: &str,
    cluster: Option<&ManagedCluster>,
    works: &[Option<ManifestWork>],
) -> Result<(), Error> {
    let is_foreign = |mark: &str| mark != owner && Some(mark) != spec.adopt_from.as_deref();
    let marked = cluster.filter(|_| spec.owner.is_some()).map(|cluster| &cluster.0).filter(|it| it.owner().is_some());
    for object in marked.into_iter().chain(works.iter().flatten().map(|work| &work.0)) {
        let problem = match object.owner() {
            None => "exists and was not made by Slipway".into(),
            Some(mark) if is_foreign(mark) => format!("belongs to {mark}; to take it over, set adoptFrom to that mark"),
            Some(_) => continue,
        };
        return Err(Error::refused(Reason::NotOurs, format!("{object} {problem}")));
    }
    Ok(())
}
