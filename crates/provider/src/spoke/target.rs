//! Connects to the cluster that an object works on, and detects when that cluster is gone.

use slipway_api::provider::{API_VERSION, Managed, TargetCluster};
use slipway_api::{Reason, object_leaves_cluster, orphans};
use slipway_clients::hub::{Client, ClientOptions, Collection, Fields};
use slipway_clients::spoke::{self, Session};

use crate::Error;
use crate::runtime::{Context, has_finalizer};
use crate::spoke::credential::{self, SpokeLogins};

/// Logs in to the cluster. Returns `None` if Vault has no credentials for it, either not yet or no
/// longer.
pub async fn connect<R: Managed>(
    cx: &Context<R>,
    target: &TargetCluster,
) -> Result<Option<Session>, Error> {
    let entry = &target.credentials;
    let Some(logins) = SpokeLogins::read(cx, entry).await? else {
        return Ok(None);
    };
    if target.owner.is_some() && logins.owner != target.owner {
        let message = format!(
            "the Vault entry {entry} does not have the owner mark in spec.forProvider.cluster.owner"
        );
        return Err(Error::refused(Reason::NotOurs, message));
    }
    match logins.connect(cx).await {
        Err(error @ spoke::Error::NotAdmitted { .. }) if !has_finalizer(&cx.resource) => {
            Err(Error::waiting(Reason::WaitingForLogin, error.to_string()))
        }
        session => Ok(Some(session?)),
    }
}

/// Like [`connect`], for removing what has the object's mark. Returns `None` if the cluster has
/// been torn down.
pub async fn connect_for_removal<R: Managed>(
    cx: &Context<R>,
    target: &TargetCluster,
) -> Result<Option<Session>, Error> {
    let Some(logins) = SpokeLogins::read(cx, &target.credentials).await? else {
        return ensure_torn_down(cx, target).map(|()| None);
    };
    match logins.connect(cx).await {
        // Deleting an entry by hand leaves the provider's credential behind, so that credential
        // does not prove that the cluster exists.
        Err(_) if !logins.has_entry() && ensure_torn_down(cx, target).is_ok() => Ok(None),
        session => Ok(Some(session?)),
    }
}

/// Checks that a missing Vault entry means that the cluster was torn down. It does not while a
/// VaultPublication would restore the entry.
pub fn ensure_torn_down<R: Managed>(cx: &Context<R>, target: &TargetCluster) -> Result<(), Error> {
    let entry = &target.credentials;
    if cx.shared.credentials.users.is_published(cx, entry) {
        Err(credential::not_found(entry))
    } else {
        Ok(())
    }
}

pub fn waiting_for_cluster(target: &TargetCluster) -> Error {
    let message = format!(
        "waiting for the cluster's credentials to appear in Vault at {}",
        target.credentials
    );
    Error::waiting(Reason::WaitingForCluster, message)
}

/// Whether the cluster's builder is destroying the cluster. A missing builder does not count,
/// because it may have been released, or not been restored yet.
pub async fn is_being_destroyed<R: Managed>(cx: &Context<R>, target: &TargetCluster) -> bool {
    let (api_version, plural, name) = match (&target.cluster_ref, &target.workspace_ref) {
        (Some(cluster), _) => (API_VERSION, cluster.kind.plural(), &cluster.name),
        (None, Some(workspace)) => (
            workspace.api_version.as_str(),
            "workspaces",
            &workspace.name,
        ),
        (None, None) => return false,
    };
    let builders = Collection {
        api_version,
        plural,
        namespace: None,
    };
    let hub = Client::new(cx.kube.clone(), ClientOptions::default());
    match hub.get_opt(builders, name).await {
        Ok(Some(builder)) => {
            let spec = &builder["spec"];

            let keeps_cluster = orphans(&spec["deletionPolicy"], &spec["managementPolicies"])
                || object_leaves_cluster(spec);
            builder.is_terminating() && !builder.is_paused() && !keeps_cluster
        }
        Ok(None) => false,
        Err(error) => {
            tracing::warn!(
                "{}",
                Error::kube(format_args!("read {plural}/{name}"), &error)
            );
            false
        }
    }
}
