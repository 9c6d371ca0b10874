//! What the kinds AroCluster and RosaCluster share.
//!
//! Neither kind waits for its cloud. A reconcile reads the cluster, starts what is due, and
//! returns. What the cloud cannot tell it again, the object keeps as [`Known`].

pub(super) mod adoption;
mod comparison;
mod connection;
mod known;
mod problem;
pub(super) mod tags;

use jiff::{SignedDuration, Timestamp};
use slipway_api::provider::{ClusterOutputs, Managed, SecretKeyRef, SecretRef};
use slipway_api::{Reason, text};

pub(super) use self::comparison::Comparison;
pub(super) use self::connection::Connection;
pub(super) use self::known::{Known, known, remember};
pub(super) use self::problem::Problem;
use crate::runtime::Context;

/// How often a cluster is read while its cloud is working on it.
const WHILE_MOVING: SignedDuration = SignedDuration::from_secs(30);

/// An object that stands for a cluster.
pub(super) trait ClusterObject: Managed {
    /// The part of [`Known`] that only this cloud needs.
    type Known: Clone
        + Default
        + PartialEq
        + serde::Serialize
        + serde::de::DeserializeOwned
        + Send
        + Sync;

    /// The cluster that the spec names.
    fn external_name(&self) -> String;
    /// The owner mark that the spec names.
    fn owner(&self) -> Option<&str>;
    fn connection_secret(&self) -> &SecretRef;
}

pub(super) fn owner<R: ClusterObject>(cx: &Context<R>) -> String {
    cx.owner(cx.resource.owner())
}

/// Asks for another reconcile well before the next poll.
pub(super) fn look_again_soon<R: Managed>(cx: &mut Context<R>) {
    cx.wake_at(Timestamp::now() + WHILE_MOVING);
}

/// The text under a Secret's key, which may be empty. `field` is the one that names the key.
pub(super) async fn secret_text<R: Managed>(
    cx: &Context<R>,
    at: &SecretKeyRef,
    field: &'static str,
) -> Result<String, Problem> {
    let SecretKeyRef { secret, key } = at;
    match cx
        .secret(secret)
        .await?
        .and_then(|found| found.data?.remove(key))
    {
        Some(value) => Ok(text::decode_lossy(&value.0)
            .trim_end_matches(['\r', '\n'])
            .to_owned()),
        None => Err(Problem::failed(
            Reason::SecretMissing,
            format!("Secret {secret} does not exist, or has no key {key}"),
        )
        .remedy("put the value there")
        .at(field)),
    }
}

/// The outputs of a cluster that this object has taken for its own.
pub(super) fn outputs<T>(
    known: &Known<T>,
    api_url: Option<&str>,
    console_url: Option<&str>,
    version: Option<&str>,
) -> ClusterOutputs {
    let host = api_url.and_then(|url| url::Url::parse(url).ok()?.host_str().map(str::to_owned));
    ClusterOutputs {
        cluster_id: known.id.clone(),
        api_url: api_url.map(str::to_owned),
        console_url: console_url.map(str::to_owned),
        cluster_domain: host.map(|host| host.strip_prefix("api.").unwrap_or(&host).to_owned()),
        version: version.map(str::to_owned),
        usable: None,
        unmanaged_workers: None,
        network_ranges: None,
        hub_name: known.hub_name.clone(),
        hub_owner: known.hub_owner.clone(),
    }
}

/// The cluster that this object has seen cannot be found.
pub(super) fn missing(id: &str) -> Problem {
    let cause =
        format!("the cluster {id} is gone, or the ProviderConfig's credentials cannot see it");
    Problem::refused(Reason::ClusterMissing, cause).remedy(
        "give the ProviderConfig credentials that see it. A second cluster is never built in its place, so if it is \
         gone, delete its claim or its object and make a new one",
    )
}

/// A cluster has the wanted name, and does not have this object's owner mark.
pub(super) fn not_ours(name: &str) -> Problem {
    Problem::refused(
        Reason::NotOurs,
        format!("a cluster named {name} exists, and has another owner mark or none"),
    )
    .remedy("choose another name, or adopt that cluster")
}
