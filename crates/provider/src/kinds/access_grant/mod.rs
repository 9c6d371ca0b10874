//! AccessGrant: a service account and its bindings on a cluster, and a kubeconfig for it in a
//! Secret or in Vault.
//!
//! Each reconcile works out what is due from what it finds. Names follow from the owner mark, a
//! token states its own age, and the end date is in the spec. So neither a crash nor a restore
//! without the status loses track of anything. Only the cluster's UID is remembered, in an
//! annotation that is stored before the first write.

mod accounts;
mod bind;
mod claim;
mod delivery;
mod former;
mod metrics;
mod operation;
mod term;
mod unbind;

use kube::ResourceExt;
use kube::runtime::reflector::Store;
use prometheus_client::registry::Registry;
use slipway_api::provider::{AccessGrant, CLUSTER_UID, GRANT_NAMESPACE, VaultEntryRef};
use slipway_clients::spoke::Account;

use self::bind::Bind;
use self::delivery::Destination;
use self::term::Term;
use self::unbind::{Cause, Unbind};
use crate::Error;
use crate::runtime::{Context, ExternalClient, Observation, Readiness, has_finalizer};
use crate::spoke::credential::{self, UsesEntry};
use crate::spoke::{Marks, target};

type Cx = Context<AccessGrant>;

pub(super) struct AccessGrants;

/// The writes that are due.
pub(super) enum GrantPlan {
    None,
    Bind(Box<Bind>),
    Unbind(Box<Unbind>),
    /// The only possible steps are to store the finalizer and to report this error.
    Blocked(Error),
}

impl ExternalClient for AccessGrants {
    type Resource = AccessGrant;
    type Plan = GrantPlan;
    const REVOKES_ACCESS: bool = true;

    fn external_name(grant: &AccessGrant) -> String {
        format!(
            "{}#{}",
            grant.spec.for_provider.cluster.credentials,
            marks(grant).stem
        )
    }

    async fn observe(&self, cx: &mut Cx) -> Result<Observation<GrantPlan>, Error> {
        if cx.is_terminating() {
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
        let recorded_uid = cx.resource.annotations().get(CLUSTER_UID).cloned();
        let session = match target::connect(cx, &cluster).await {
            Ok(Some(session)) => session,
            Ok(None) if recorded_uid.is_none() => {
                return Err(target::waiting_for_cluster(&cluster));
            }
            Ok(None) => {
                target::ensure_torn_down(cx, &cluster)?;
                return unbind::observe(cx, Cause::ClusterGone).await;
            }
            Err(error) => return add_finalizer_if_delivered(cx, error).await,
        };
        let uid = session.cluster_uid().await?;
        match recorded_uid {
            None => bind::observe(cx, session, term, Some(uid)).await,
            Some(recorded) if recorded == uid => bind::observe(cx, session, term, None).await,
            Some(_) => unbind::observe(cx, Cause::ClusterReplaced).await,
        }
    }

    async fn update(&self, cx: &mut Cx, plan: GrantPlan) -> Result<(), Error> {
        match plan {
            GrantPlan::None => Ok(()),
            GrantPlan::Bind(bind) => bind.run(cx).await,
            GrantPlan::Unbind(unbind) => unbind.run(cx).await,
            GrantPlan::Blocked(error) => Err(error),
        }
    }

    async fn delete(&self, cx: &mut Cx, plan: GrantPlan) -> Result<(), Error> {
        self.update(cx, plan).await
    }

    fn on_error(&self, cx: &mut Cx, error: Error) -> Error {
        operation::record_error(cx, error)
    }

    async fn maintain(&self, cx: &mut Cx) {
        if cx.at_provider.expires_at.is_some() {
            credential::maintain(cx, &cluster_entry(cx)).await;
        }
    }

    async fn on_deletion_blocked(&self, cx: &mut Cx) {
        claim::report_failure(cx).await;
        // On ROSA, the admin user may not delete the account's binding, so the deletion may be
        // waiting for the provider's own credential.
        credential::maintain(cx, &cluster_entry(cx)).await;
    }

    async fn on_deleted(&self, cx: &mut Cx) {
        credential::remove_if_last_user(cx, &cluster_entry(cx)).await;
    }

    fn register_metrics(&self, registry: &mut Registry, objects: &Store<AccessGrant>) {
        metrics::register(registry, objects);
    }
}

impl UsesEntry for AccessGrant {
    fn uses_entry(&self, entry: &VaultEntryRef) -> bool {
        self.spec.for_provider.cluster.credentials == *entry
    }
}

fn cluster_entry(cx: &Cx) -> VaultEntryRef {
    cx.resource.spec.for_provider.cluster.credentials.clone()
}

/// Handles a failure to reach the cluster. A grant that was applied again has no finalizer until it
/// reaches its cluster. If its kubeconfig is already delivered, it needs the finalizer now, or
/// deleting the grant during the outage would revoke nothing.
async fn add_finalizer_if_delivered(
    cx: &Cx,
    error: Error,
) -> Result<Observation<GrantPlan>, Error> {
    if has_finalizer(&cx.resource) {
        return Err(error);
    }
    let (destinations, _) = delivery::read_all(cx, delivery::wanted(cx)).await;
    if !destinations.iter().any(Destination::is_ours) {
        return Err(error);
    }
    Ok(Observation::outdated(
        Readiness::waiting(error.reason, &error.message),
        GrantPlan::Blocked(error),
    ))
}

fn marks(grant: &AccessGrant) -> Marks {
    Marks::of(grant, grant.spec.for_provider.owner.as_deref())
}

fn account(marks: &Marks) -> Account {
    Account {
        namespace: GRANT_NAMESPACE,
        name: marks.stem.clone(),
    }
}
