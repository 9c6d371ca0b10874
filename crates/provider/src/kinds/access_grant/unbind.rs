//! Takes access away.
//!
//! Access counts as revoked only when the cluster has confirmed that the account and its bindings
//! are gone. Until then, whatever can be removed is removed. A grant finishes without that proof in
//! only two cases: the cluster has been torn down, or the grant is terminating and the cluster is
//! being destroyed.

use std::time::Duration;

use kube::ResourceExt;
use slipway_api::Reason;
use slipway_api::provider::{AccessGrantObservation, CLUSTER_UID, OperationType};
use slipway_clients::hub::Fields;
use slipway_clients::spoke::{Account, Session};

use super::delivery::{self, Destination};
use super::{Cx, GrantPlan, account, former, marks, operation};
use crate::Error;
use crate::runtime::{ExternalState, Observation, Readiness, has_finalizer};
use crate::spoke::bindings::Bindings;
use crate::spoke::{credential, target};

/// How long to wait for a cluster that is being destroyed.
const DESTROYED_CLUSTER_TIMEOUT: Duration = Duration::from_secs(5);

/// Why the access is taken away.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cause {
    Deleted,
    Ended,
    ClusterGone,
    ClusterReplaced,
}

impl Cause {
    fn to_error(self) -> Error {
        match self {
            Self::Deleted => Error::waiting(Reason::Deleting, ""),
            Self::Ended => Error::waiting(
                Reason::Ended,
                "the end date has passed, and the access has been revoked",
            ),
            Self::ClusterGone => Error::waiting(
                Reason::ClusterGone,
                "the cluster has been torn down; delete this grant",
            ),
            Self::ClusterReplaced => Error::waiting(
                Reason::ClusterReplaced,
                "this grant was for an earlier cluster of the same name; delete it, and make a new one for this cluster",
            ),
        }
    }
}

/// The writes that take access away.
pub(crate) struct Unbind {
    destinations: Vec<Destination>,
    /// Why a destination could not be read.
    read_error: Option<Error>,
    on_cluster: Result<OnCluster, Error>,
}

/// What the grant still has on its cluster.
enum OnCluster {
    Remains(Box<Remains>),
    /// The cluster has confirmed that nothing is left.
    Nothing,
    /// There is no cluster to ask.
    NoCluster,
}

/// The accounts and bindings to remove.
struct Remains {
    session: Session,
    accounts: Vec<Account>,
    bindings: Bindings,
}

pub(super) async fn observe(cx: &mut Cx, cause: Cause) -> Result<Observation<GrantPlan>, Error> {
    // A bind is recorded before its first write. So a recorded unbind is still true, and the
    // cluster does not have to be asked again.
    if !operation::is_unbound(cx) {
        let unbind = Unbind::observe(cx, cause).await;
        if !unbind.is_done() {
            let plan = GrantPlan::Unbind(Box::new(unbind));
            return Ok(Observation::outdated(
                Readiness::waiting(Reason::Revoking, ""),
                plan,
            ));
        }
        record_done(cx, cause, unbind.has_no_cluster());
    }
    let Error {
        reason,
        mut message,
        ..
    } = cause.to_error();
    if cause == Cause::Ended && !operation::is_unbound(cx) {
        message = "the end date has passed, and there is no cluster to ask".into();
    }
    let state = if cause == Cause::Deleted {
        ExternalState::Absent
    } else {
        ExternalState::Current
    };
    Ok(Observation {
        state,
        readiness: Readiness::waiting(reason, message),
        plan: GrantPlan::None,
    })
}

/// Clears the status, and records the unbind as finished.
fn record_done(cx: &mut Cx, cause: Cause, has_no_cluster: bool) {
    let last_operation = cx.at_provider.last_operation.take();
    cx.at_provider = AccessGrantObservation {
        last_operation,
        ..AccessGrantObservation::default()
    };
    cx.remove_condition(credential::CREDENTIAL_KEPT);
    // Without the cluster's confirmation, the unbind gets a cause and is checked again later. If
    // the cluster's entry comes back, the access may still exist and must be revoked.
    let why = if cause == Cause::ClusterReplaced {
        cause
    } else {
        Cause::ClusterGone
    };
    let unconfirmed = has_no_cluster.then(|| why.to_error());
    operation::record_unbound(cx, unconfirmed.as_ref());
}

async fn inspect_cluster(cx: &Cx) -> Result<OnCluster, Error> {
    let was_ever_bound = cx.resource.annotations().contains_key(CLUSTER_UID);
    let session =
        match target::connect_for_removal(cx, &cx.resource.spec.for_provider.cluster).await {
            Ok(Some(session)) => session,
            Ok(None) => return Ok(OnCluster::NoCluster),
            // The grant ended while it was waiting for a cluster that is still being built.
            Err(error) if error.reason == Reason::VaultEntryNotFound && !was_ever_bound => {
                return Ok(OnCluster::Nothing);
            }
            Err(error) => return Err(error),
        };
    let marks = marks(&cx.resource);
    let mut accounts = Vec::new();
    // A terminating account counts as gone. It has no rights left, and the cluster soon refuses its
    // tokens.
    if let Some(found) = session.get(&account(&marks).path()).await?
        && marks.are_on(&found)
        && !found.is_terminating()
    {
        accounts.push(account(&marks));
    }
    if let Some((former, _)) = former::find(&session, &marks).await? {
        accounts.push(former);
    }
    let bindings = Bindings::compare(&session, &marks, &[]).await?;
    if accounts.is_empty() && bindings.present == 0 {
        return Ok(OnCluster::Nothing);
    }
    Ok(OnCluster::Remains(Box::new(Remains {
        session,
        accounts,
        bindings,
    })))
}

/// Destroying a cluster can take an hour. If the cluster still answers, access is revoked as usual,
/// but there is only one short attempt.
async fn inspect_destroyed_cluster(cx: &Cx) -> OnCluster {
    if operation::is_unbind_delayed(cx) {
        return OnCluster::NoCluster;
    }
    match tokio::time::timeout(DESTROYED_CLUSTER_TIMEOUT, inspect_cluster(cx)).await {
        Ok(Ok(on_cluster)) => on_cluster,
        Ok(Err(_)) | Err(_) => OnCluster::NoCluster,
    }
}

impl Unbind {
    async fn observe(cx: &Cx, cause: Cause) -> Self {
        let addresses = [delivery::wanted(cx), delivery::former(cx)].concat();
        let (mut destinations, read_error) = delivery::read_all(cx, addresses).await;
        destinations.retain(Destination::is_removable);
        // If Vault's policy forbids the path, the grant could never bind. It must still be able to
        // end.
        let read_error = read_error
            .filter(|error| error.reason != Reason::VaultDenied || has_finalizer(&cx.resource));
        let cluster = &cx.resource.spec.for_provider.cluster;
        let on_cluster = match cause {
            Cause::ClusterGone | Cause::ClusterReplaced => Ok(OnCluster::NoCluster),
            Cause::Deleted if target::is_being_destroyed(cx, cluster).await => {
                Ok(inspect_destroyed_cluster(cx).await)
            }
            // A grant that has only ended blocks no teardown. It keeps trying, as a destroy can
            // fail.
            Cause::Deleted | Cause::Ended => inspect_cluster(cx).await,
        };
        Self {
            destinations,
            read_error,
            on_cluster,
        }
    }

    fn is_done(&self) -> bool {
        self.destinations.is_empty()
            && self.read_error.is_none()
            && matches!(
                self.on_cluster,
                Ok(OnCluster::Nothing | OnCluster::NoCluster)
            )
    }

    fn has_no_cluster(&self) -> bool {
        matches!(self.on_cluster, Ok(OnCluster::NoCluster))
    }

    pub(super) async fn run(self, cx: &mut Cx) -> Result<(), Error> {
        if operation::begin(cx, OperationType::Unbind) {
            // The access is revoked even if the status cannot be stored.
            drop(cx.checkpoint().await);
        }
        let done = if self.has_no_cluster() {
            "withdrew the kubeconfig"
        } else {
            "revoked the access"
        };
        let revoked = match self.on_cluster {
            Ok(OnCluster::Remains(remains)) => remains.remove().await,
            Ok(OnCluster::Nothing | OnCluster::NoCluster) => Ok(()),
            Err(error) => Err(error),
        };
        let withdrawn = delivery::remove_all(cx, &self.destinations).await;
        revoked.map_err(|error| Error {
            message: format!("the access is not revoked yet: {error}"),
            ..error
        })?;
        withdrawn?;
        if let Some(error) = self.read_error {
            return Err(error);
        }
        cx.event(
            Reason::Unbound,
            format!("{done} of {}", account(&marks(&cx.resource)).username()),
        );
        Ok(())
    }
}

impl Remains {
    /// Removing the bindings or the accounts is enough to end the access, so the accounts are
    /// deleted even if a binding could not be.
    async fn remove(&self) -> Result<(), Error> {
        // The bindings are removed first, because the API server accepts a deleted account's token
        // for ten more seconds.
        let unbound = self.bindings.remove_stale(&self.session).await;
        for account in &self.accounts {
            self.session.delete(&account.path()).await?;
        }
        unbound
    }
}
