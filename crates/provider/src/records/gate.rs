//! Decides whether an object of the provider's own kinds may be reconciled, and may write.

use std::sync::Arc;
use std::time::Duration;

use kube::ResourceExt;
use slipway_api::Reason;
use slipway_api::claim::API_VERSION;
use slipway_api::labels::CLUSTER_LABEL;
use slipway_api::provider::Managed;

use super::index::{self, FRESH};
use super::own_objects::cluster_of;
use super::record::{self, Summary};
use crate::Error;
use crate::runtime::dependencies::Dependency;
use crate::runtime::{Context, ExternalClient};
use crate::shared::Shared;

/// The record of an object's cluster. An object that no function has composed has none.
pub(crate) struct Gate(Option<Arc<Summary>>);

impl Gate {
    /// Fails while the object must be left alone altogether.
    pub async fn enter<R: Managed>(cx: &Context<R>) -> Result<Self, Error> {
        let Some(cluster) = cluster_of(cx.resource.meta()) else {
            return Ok(Self(None));
        };
        cx.depend_on(Dependency::Record(cluster.to_owned()));
        let Some(summary) = record::of_cluster(&cx.shared, cluster).await? else {
            return check_is_not_being_restored(cx).map(|()| Self(None));
        };
        let (reply, id) = (
            &summary.reply,
            format!("{}/{}", R::kind(&()), cx.resource.name_any()),
        );
        if reply
            .problem
            .as_ref()
            .is_some_and(|it| it.is(Reason::OtherHub))
        {
            return Err(other_hub());
        }
        if reply.awaits_vault || reply.unrestored.contains(&id) {
            let message = "waiting for what the copy in Vault knows about the cluster";
            return Err(Error::waiting(Reason::AskingVault, message));
        }
        Ok(Self(Some(summary)))
    }

    /// Fails unless Vault has just said that this hub manages the cluster.
    pub async fn check_write<E: ExternalClient>(&self, shared: &Shared) -> Result<(), Error> {
        self.check_within::<E>(shared, FRESH).await
    }

    /// The same, with an answer of up to this age.
    pub async fn check_within<E: ExternalClient>(
        &self,
        shared: &Shared,
        max_age: Duration,
    ) -> Result<(), Error> {
        let Some(home) = self.0.as_ref().and_then(|summary| summary.homes.first()) else {
            return Ok(());
        };
        match index::ensure_managed_here(shared, home, max_age).await {
            Ok(_) => Ok(()),
            Err(problem) if problem.reason() == Reason::OtherHub => Err(other_hub()),
            // Without Vault a grant cannot reach its cluster, and must still empty its Secret.
            Err(_) if E::REVOKES_ACCESS => Ok(()),
            Err(problem) => {
                let message = format!("the cluster's record {}", problem.diagnostic.message);
                Err(Error::failed(problem.reason(), message))
            }
        }
    }

    /// Whether the cluster's entries are in two places in Vault.
    pub fn is_moving(&self) -> bool {
        (self.0.as_ref()).is_some_and(|summary| summary.reply.other_place.is_some())
    }

    /// Whether a move of the cluster's Vault entry explains that the external name has changed.
    pub fn is_moved(&self, recorded: &str, wanted: &str) -> bool {
        let Some(Summary { reply, owner, .. }) = self.0.as_deref() else {
            return false;
        };
        let Some((from, to)) = reply.other_place.as_ref().zip(reply.place.as_ref()) else {
            return false;
        };
        let [from, to] = [from, to].map(|place| place.entry(owner).to_string());
        let rest = recorded.strip_prefix(&from);
        rest.is_some() && rest == wanted.strip_prefix(&to)
    }
}

/// An object that a backup brings before its record cannot know yet whose cluster it is.
fn check_is_not_being_restored<R: Managed>(cx: &Context<R>) -> Result<(), Error> {
    let owners = cx.resource.owner_references();
    if !cx.resource.labels().contains_key(CLUSTER_LABEL)
        || cx.is_terminating()
        || owners.iter().any(|owner| owner.api_version == API_VERSION)
    {
        return Ok(());
    }
    let message = "waiting for the cluster's record; restore it, or create the cluster's claim";
    Err(Error::waiting(Reason::RecordMissing, message))
}

fn other_hub() -> Error {
    let message = "another hub manages the cluster, so this hub changes nothing; the claim says how to take over";
    Error::refused(Reason::OtherHub, message)
}
