//! What the kinds that work on the fleet's clusters share.

mod pacing;

use futures::StreamExt;
use futures::stream::BoxStream;
use kube::ResourceExt;
use kube::runtime::reflector::Store;
use secrecy::ExposeSecret;

pub(super) use self::pacing::Pacing;
use super::{Context, Error};
use crate::api::provider::{Managed, VaultEntryRef};
use crate::cluster::{self, Credentials, Network};
use crate::hub;

/// A cluster's admin login, read from Vault now, and the ProviderConfig's way to reach the cluster.
pub(super) async fn admin_login<R: Managed>(
    cx: &Context<R>,
    VaultEntryRef { mount, path }: &VaultEntryRef,
) -> Result<(Network, Credentials), Error> {
    let entry = cx.vault().await?.read(mount, path).await?.ok_or_else(|| {
        Error::failed(
            "VaultEntryNotFound",
            format!("Vault has no entry at {mount}/{path} to log in to the cluster with"),
        )
    })?;
    let credentials = Credentials::from_entry(|key| entry.data.get(key).map(ExposeSecret::expose_secret))
        .map_err(|error| Error::failed(error.reason(), format!("{mount}/{path}: {error}")))?;

    let settings = cx.config().await?.spec.clusters.clone().unwrap_or_default();
    let extra_cas = match &settings.ca_bundle_secret_ref {
        Some(key) => Some(String::from_utf8_lossy(&cx.config_value(key).await?).into_owned()),
        None => None,
    };
    // A request ends well before the pass does, whose own deadline would name no host.
    Ok((Network { proxy: settings.proxy_url, extra_cas, timeout: Some(cx.timeout / 3), resolver: None }, credentials))
}

/// Turns the names of clusters into the names of the objects that are about them.
pub(super) fn about<R: Managed>(
    clusters: BoxStream<'static, String>,
    objects: &Store<R>,
    cluster_of: fn(&R) -> &str,
) -> BoxStream<'static, String> {
    let objects = objects.clone();
    let names = move |cluster: String| {
        let concerned = objects.state().into_iter().filter(move |object| cluster_of(object) == cluster);
        futures::stream::iter(concerned.map(|object| object.name_any()))
    };
    clusters.flat_map(names).boxed()
}

/// The hub writes to the same objects all the time. Losing to it is no failure: its write wakes the next pass.
pub(super) fn unless_raced<T>(outcome: Result<T, hub::Error>) -> Result<Option<T>, Error> {
    match outcome {
        Err(error) if error.is_race() => Ok(None),
        outcome => Ok(Some(outcome?)),
    }
}

impl From<hub::Error> for Error {
    fn from(error: hub::Error) -> Self {
        Self::kube(&error.action, &error.source)
    }
}

impl From<cluster::Error> for Error {
    fn from(error: cluster::Error) -> Self {
        Self::failed(error.reason(), error.to_string())
    }
}
