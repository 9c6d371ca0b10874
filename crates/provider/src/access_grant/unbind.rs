//! Taking access away.
//!
//! Access counts as revoked only when the cluster has shown that the account and its bindings are gone. Whatever can be
//! removed meanwhile is removed. Without that proof a grant lets go only of a cluster that has been torn down or, if
//! the grant is being deleted, of one that is being destroyed.

use kube::ResourceExt;
use slipway_api::Reason;
use slipway_api::provider::{AccessGrantObservation, CLUSTER_UID, OperationType};
use slipway_clients::spoke::{Account, Session};

use super::delivery::{self, Place};
use super::{Cx, Work, account, former, marks, operation};
use crate::fleet::bindings::{Bindings, is_going};
use crate::fleet::target;
use crate::pass::has_finalizer;
use crate::{Error, Observation, Readiness, State, credential};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cause {
    Deleted,
    Ended,
    ClusterGone,
    ClusterReplaced,
}

impl Cause {
    fn explained(self) -> Error {
        match self {
            Self::Deleted => Error::waiting(Reason::Deleting, ""),
            Self::Ended => Error::waiting(Reason::Ended, "the end date has passed, and the access has been revoked"),
            Self::ClusterGone => {
                Error::waiting(Reason::ClusterGone, "the cluster has been torn down; delete this grant")
            }
            Self::ClusterReplaced => Error::waiting(
                Reason::ClusterReplaced,
                "this grant was for an earlier cluster of the same name; delete it, and make a new one for this cluster",
            ),
        }
    }
}

pub(crate) struct Unbind {
    places: Vec<Place>,
    /// Why a place could not be read.
    unread: Option<Error>,
    sight: Result<Sight, Error>,
}

/// What a look at the cluster showed.
enum Sight {
    Left(Box<Remains>),
    Clean,
    /// There is no cluster to ask.
    Nothing,
}

/// What is left on the cluster.
struct Remains {
    session: Session,
    accounts: Vec<Account>,
    bindings: Bindings,
}

pub(super) async fn observe(cx: &mut Cx, cause: Cause) -> Result<Observation<Work>, Error> {
    // Any later bind is on record before its first write, so this is still true, and needs no cluster.
    if !operation::is_unbound(cx) {
        let (mut places, unread) = delivery::read_all(cx, [delivery::wanted(cx), delivery::former(cx)].concat()).await;
        places.retain(Place::is_removable);
        // A path that the policy forbids kept the grant from ever binding, and must not keep it from ending.
        let unread = unread.filter(|error| error.reason != Reason::VaultDenied || has_finalizer(&cx.resource));
        let cluster = &cx.resource.spec.for_provider.cluster;
        let sight = match cause {
            Cause::ClusterGone | Cause::ClusterReplaced => Ok(Sight::Nothing),
            // A destroy can fail. A grant that has only ended holds nothing up, so it goes on trying.
            Cause::Deleted if target::is_being_destroyed(cx, cluster).await => Ok(last_look(cx).await),
            Cause::Deleted | Cause::Ended => look(cx).await,
        };
        if !places.is_empty() || unread.is_some() || !matches!(sight, Ok(Sight::Clean | Sight::Nothing)) {
            let work = Work::Unbind(Box::new(Unbind { places, unread, sight }));
            return Ok(Observation::outdated(Readiness::waiting(Reason::Revoking, ""), work));
        }
        let last_operation = cx.at_provider.last_operation.take();
        cx.at_provider = AccessGrantObservation { last_operation, ..AccessGrantObservation::default() };
        cx.remove_condition(credential::KEPT);
        // Should the cluster's entry come back, so would the access, and it would still have to be revoked.
        let why = if cause == Cause::ClusterReplaced { cause } else { Cause::ClusterGone };
        let unproved = matches!(sight, Ok(Sight::Nothing)).then(|| why.explained());
        operation::unbound(cx, unproved.as_ref());
    }
    let Error { reason, mut message, .. } = cause.explained();
    if cause == Cause::Ended && !operation::is_unbound(cx) {
        message = "the end date has passed, and there is no cluster to ask".into();
    }
    let state = if cause == Cause::Deleted { State::Absent } else { State::Current };
    Ok(Observation { state, readiness: Readiness::waiting(reason, message), found: Work::None })
}

async fn look(cx: &Cx) -> Result<Sight, Error> {
    let (cluster, marks) = (&cx.resource.spec.for_provider.cluster, marks(&cx.resource));
    let session = match target::reach_to_remove(cx, cluster).await {
        // It ended while it was waiting for a cluster that is still being built.
        Err(error)
            if error.reason == Reason::VaultEntryNotFound && !cx.resource.annotations().contains_key(CLUSTER_UID) =>
        {
            return Ok(Sight::Clean);
        }
        session => session?,
    };
    let Some(session) = session else { return Ok(Sight::Nothing) };
    // An account that another's finalizer holds has no rights left, and the cluster soon refuses its tokens too.
    let found = session.get(&account(&marks).path()).await?;
    let has_account = found.is_some_and(|found| marks.are_on(&found) && !is_going(&found));
    let mut accounts = Vec::from_iter(has_account.then(|| account(&marks)));
    accounts.extend(former::find(&session, &marks).await?.map(|(account, _)| account));
    let bindings = Bindings::compare(&session, &marks, &[]).await?;
    let is_left = !accounts.is_empty() || bindings.present > 0;
    Ok(if is_left { Sight::Left(Box::new(Remains { session, accounts, bindings })) } else { Sight::Clean })
}

/// A cluster that is being destroyed can take an hour to go. If it still answers, access is revoked as ever.
async fn last_look(cx: &Cx) -> Sight {
    let seen = if operation::is_unbind_held_up(cx) { None } else { target::briefly(look(cx)).await };
    seen.unwrap_or(Sight::Nothing)
}

impl Unbind {
    pub(super) async fn run(self, cx: &mut Cx) -> Result<(), Error> {
        if operation::begin(cx, OperationType::Unbind) {
            // A status that cannot be stored is no reason to leave the access in place.
            drop(cx.checkpoint().await);
        }
        let done =
            if matches!(self.sight, Ok(Sight::Nothing)) { "withdrew the kubeconfig" } else { "revoked the access" };
        let revoked = match self.sight {
            Ok(Sight::Left(remains)) => remains.remove().await,
            Ok(Sight::Clean | Sight::Nothing) => Ok(()),
            Err(error) => Err(error),
        };
        let withdrawn = delivery::remove_all(cx, &self.places).await;
        revoked.map_err(|error| Error { message: format!("the access is not revoked yet: {error}"), ..error })?;
        withdrawn.and(self.unread.map_or(Ok(()), Err))?;
        cx.event(Reason::Unbound, format!("{done} of {}", account(&marks(&cx.resource)).username()));
        Ok(())
    }
}

impl Remains {
    /// Either step alone ends the access, so a failure of one does not keep the other from being tried.
    async fn remove(&self) -> Result<(), Error> {
        // The bindings go first, because the API server goes on accepting a token for ten seconds.
        let unbound = self.bindings.remove_stale(&self.session).await;
        for account in &self.accounts {
            self.session.delete(&account.path()).await?;
        }
        unbound
    }
}
