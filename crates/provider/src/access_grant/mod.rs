//! AccessGrant: a service account and its bindings on a cluster, and a kubeconfig for it in a Secret or in Vault.
//!
//! Every pass works out what is due from what it finds: names follow from the owner mark, a token states its own
//! age, and the end date is in the spec. So neither a crash nor a restore without status loses track of anything.
//! The one thing remembered is which cluster the grant is for, in an annotation that is stored before the first write.

mod bind;
mod claim;
mod delivery;
mod former;
mod operation;
mod term;
mod unbind;

use kube::ResourceExt;
use kube::runtime::reflector::Store;
use prometheus_client::registry::Registry;
use slipway_api::provider::{AccessGrant, CLUSTER_UID, GRANT_NAMESPACE, VaultEntryRef};
use slipway_clients::spoke::Account;

use self::bind::Bind;
use self::delivery::Place;
use self::term::Term;
use self::unbind::{Cause, Unbind};
use super::fleet::{Marks, target};
use super::metrics::register_gauges;
use super::pass::has_finalizer;
use super::{Context, Error, Kind, Observation, Readiness, credential};

type Cx = Context<AccessGrant>;

pub(super) struct AccessGrants;

/// The writes that are due.
pub(super) enum Work {
    None,
    Bind(Box<Bind>),
    Unbind(Box<Unbind>),
    /// Nothing can be done but to store the finalizer and report this.
    Blocked(Error),
}

impl Kind for AccessGrants {
    type Resource = AccessGrant;
    type Found = Work;
    const REVOKES: bool = true;

    fn external_name(grant: &AccessGrant) -> String {
        format!("{}#{}", grant.spec.for_provider.cluster.credentials, marks(grant).stem)
    }

    async fn observe(&self, cx: &mut Cx) -> Result<Observation<Work>, Error> {
        if cx.is_deleting() {
            return unbind::observe(cx, Cause::Deleted).await;
        }
        let term = Term::of(&cx.resource.spec.for_provider)?;
        if term.has_ended() {
            return unbind::observe(cx, Cause::Ended).await;
        }
        if let Some(end) = term.ends_at {
            cx.wake_at(end);
        }
        let cluster = cx.resource.spec.for_provider.cluster.clone();
        let pinned = cx.resource.annotations().get(CLUSTER_UID).cloned();
        let reached = match target::reach(cx, &cluster).await {
            Err(error) => return hold_if_delivered(cx, error).await,
            Ok(reached) => reached,
        };
        let Some(session) = reached else {
            if pinned.is_none() {
                return Err(target::not_there_yet(&cluster));
            }
            target::ensure_torn_down(cx, &cluster)?;
            return unbind::observe(cx, Cause::ClusterGone).await;
        };
        let uid = session.cluster_uid().await?;
        match pinned {
            Some(pinned) if pinned != uid => unbind::observe(cx, Cause::ClusterReplaced).await,
            pinned => bind::observe(cx, session, term, pinned.is_none().then_some(uid)).await,
        }
    }

    async fn create(&self, cx: &mut Cx, work: Work) -> Result<(), Error> {
        self.update(cx, work).await
    }

    async fn update(&self, cx: &mut Cx, work: Work) -> Result<(), Error> {
        match work {
            Work::None => Ok(()),
            Work::Bind(bind) => bind.run(cx).await,
            Work::Unbind(unbind) => unbind.run(cx).await,
            Work::Blocked(error) => Err(error),
        }
    }

    async fn delete(&self, cx: &mut Cx, work: Work) -> Result<(), Error> {
        self.update(cx, work).await
    }

    fn stopped(&self, cx: &mut Cx, error: Error) -> Error {
        operation::stopped(cx, error)
    }

    fn uses_entry(grant: &AccessGrant, entry: &VaultEntryRef) -> bool {
        grant.spec.for_provider.cluster.credentials == *entry
    }

    async fn maintain(&self, cx: &mut Cx) {
        if cx.at_provider.expires_at.is_some() {
            credential::maintain(cx, &cx.resource.spec.for_provider.cluster.credentials.clone()).await;
        }
    }

    async fn linger(&self, cx: &mut Cx) {
        claim::report_failure(cx).await;
        // On ROSA the admin user may not delete the account's binding. The provider's own account may.
        credential::maintain(cx, &cx.resource.spec.for_provider.cluster.credentials.clone()).await;
    }

    async fn depart(&self, cx: &mut Cx) {
        credential::depart(cx, &cx.resource.spec.for_provider.cluster.credentials.clone()).await;
    }

    fn register_metrics(&self, registry: &mut Registry, objects: &Store<AccessGrant>) {
        let grants = objects.clone();
        register_gauges(registry, "grant_expiry_timestamp_seconds", "When a grant's token lapses.", move || {
            let series = |grant: &AccessGrant| {
                let expiry = term::parse(grant.status.as_ref()?.at_provider.expires_at.as_deref())?;
                Some((vec![("name", grant.name_any())], expiry.as_second()))
            };
            grants.state().iter().filter_map(|grant| series(grant)).collect()
        });
        let grants = objects.clone();
        register_gauges(registry, "grant_operations", "Grants, by their last operation.", move || {
            let mut counts = std::collections::BTreeMap::new();
            for grant in grants.state() {
                if let Some(last) = grant.status.as_ref().and_then(|status| status.at_provider.last_operation.as_ref())
                {
                    let labels = vec![("type", format!("{:?}", last.type_)), ("state", format!("{:?}", last.state))];
                    *counts.entry(labels).or_default() += 1;
                }
            }
            counts
        });
    }
}

/// A grant that was applied anew has no finalizer until it reaches its cluster. If its kubeconfig is out, it needs one
/// sooner, or deleting it during the outage would revoke nothing.
async fn hold_if_delivered(cx: &Cx, error: Error) -> Result<Observation<Work>, Error> {
    if has_finalizer(&cx.resource) || !delivery::read_all(cx, delivery::wanted(cx)).await.0.iter().any(Place::is_ours) {
        return Err(error);
    }
    Ok(Observation::outdated(Readiness::waiting(error.reason, &error.message), Work::Blocked(error)))
}

fn marks(grant: &AccessGrant) -> Marks {
    Marks::of(grant, grant.spec.for_provider.owner.as_deref())
}

fn account(marks: &Marks) -> Account {
    Account { namespace: GRANT_NAMESPACE, name: marks.stem.clone() }
}
