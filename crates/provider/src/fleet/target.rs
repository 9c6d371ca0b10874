//! Reaching the cluster of an AccessGrant or a ClusterLogin, and knowing when there is none left to reach.

use std::time::Duration;

use kube::Api;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind};
use slipway_api::provider::{Managed, TargetCluster};
use slipway_api::{Reason, orphans};
use slipway_clients::spoke::{self, Session};

use crate::credential::{self, Logins};
use crate::pass::{PAUSED, has_finalizer};
use crate::{Context, Error};

/// A session on the cluster. `None` means that Vault knows of no such cluster: not yet, or no longer.
pub async fn reach<R: Managed>(cx: &Context<R>, target: &TargetCluster) -> Result<Option<Session>, Error> {
    let entry = &target.credentials;
    let Some(logins) = Logins::read(cx, entry).await? else { return Ok(None) };
    if target.owner.is_some() && logins.owner != target.owner {
        let message = format!("the Vault entry {entry} does not have the owner mark in spec.forProvider.cluster.owner");
        return Err(Error::refused(Reason::NotOurs, message));
    }
    match logins.connect(cx).await {
        Err(error @ spoke::Error::NotAdmitted { .. }) if !has_finalizer(&cx.resource) => {
            Err(Error::waiting(Reason::WaitingForLogin, error.to_string()))
        }
        session => Ok(Some(session?)),
    }
}

/// As [`reach`], for taking away what bears our mark. `None` means that the cluster has been torn down.
pub async fn reach_to_remove<R: Managed>(cx: &Context<R>, target: &TargetCluster) -> Result<Option<Session>, Error> {
    let Some(logins) = Logins::read(cx, &target.credentials).await? else {
        return ensure_torn_down(cx, target).map(|()| None);
    };
    match logins.connect(cx).await {
        // An entry that is deleted by hand leaves the provider's credential behind, which says nothing of the cluster.
        Err(_) if !logins.has_entry() && ensure_torn_down(cx, target).is_ok() => Ok(None),
        session => Ok(Some(session?)),
    }
}

/// For a cluster that was in Vault and is not now. While a publication would put it back, that proves nothing.
pub fn ensure_torn_down<R: Managed>(cx: &Context<R>, target: &TargetCluster) -> Result<(), Error> {
    let entry = &target.credentials;
    if cx.shared.keeper.users.is_published(cx, entry) { Err(credential::not_found(entry)) } else { Ok(()) }
}

pub fn not_there_yet(target: &TargetCluster) -> Error {
    let message = format!("waiting for the cluster's credentials to appear in Vault at {}", target.credentials);
    Error::waiting(Reason::WaitingForCluster, message)
}

/// Whether the cluster's Workspace is destroying it. One that is absent may have been released, or not restored yet.
pub async fn is_being_destroyed<R: Managed>(cx: &Context<R>, target: &TargetCluster) -> bool {
    let Some(workspace) = &target.workspace_ref else { return false };
    let (group, version) = workspace.api_version.split_once('/').unwrap_or_default();
    let kind = ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(group, version, "Workspace"), "workspaces");
    match Api::<DynamicObject>::all_with(cx.kube.clone(), &kind).get_opt(&workspace.name).await {
        Ok(found) => found.is_some_and(|found| {
            let spec = &found.data["spec"];
            let paused =
                found.metadata.annotations.iter().flatten().any(|(key, value)| key == PAUSED && value == "true");
            found.metadata.deletion_timestamp.is_some()
                && !paused
                && !orphans(&spec["deletionPolicy"], &spec["managementPolicies"])
        }),
        Err(error) => {
            tracing::warn!("{}", Error::kube(format_args!("read Workspace {}", workspace.name), &error));
            false
        }
    }
}

/// What a short look at a cluster that is being destroyed finds, if it answers.
pub async fn briefly<T>(look: impl Future<Output = Result<T, Error>>) -> Option<T> {
    tokio::time::timeout(Duration::from_secs(5), look).await.ok()?.ok()
}
