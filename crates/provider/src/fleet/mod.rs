//! What the kinds that work on the fleet's clusters share.

pub(super) mod bindings;
mod marks;
mod pacing;
pub(super) mod target;

use futures::StreamExt;
use futures::stream::BoxStream;
use kube::ResourceExt;
use kube::runtime::reflector::Store;
use slipway_api::provider::Managed;
use slipway_clients::{acm, spoke};

pub(super) use self::marks::Marks;
pub(super) use self::pacing::Pacing;
use super::Error;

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
pub(super) fn unless_raced<T>(outcome: Result<T, acm::Error>) -> Result<Option<T>, Error> {
    match outcome {
        Err(error) if error.is_race() => Ok(None),
        outcome => Ok(Some(outcome?)),
    }
}

impl From<acm::Error> for Error {
    fn from(error: acm::Error) -> Self {
        Self::kube(&error.action, &error.source)
    }
}

impl From<spoke::Error> for Error {
    fn from(error: spoke::Error) -> Self {
        Self::failed(error.reason(), error.to_string())
    }
}
