//! What the kinds share for working on a spoke, which is a cluster that the hub manages.

pub(crate) mod bindings;
pub(crate) mod credential;
mod marks;
mod retry_schedule;
pub(crate) mod target;

use futures::StreamExt;
use futures::stream::BoxStream;
use kube::ResourceExt;
use kube::runtime::reflector::Store;
use slipway_api::provider::Managed;
use slipway_clients::acm;

pub(crate) use self::marks::Marks;
pub(crate) use self::retry_schedule::RetrySchedule;
use crate::Error;

/// Turns the names of clusters into the names of the objects that refer to those clusters.
pub(crate) fn objects_of_clusters<R: Managed>(
    clusters: BoxStream<'static, String>,
    objects: &Store<R>,
    cluster_of: fn(&R) -> &str,
) -> BoxStream<'static, String> {
    let objects = objects.clone();
    let names = move |cluster: String| {
        let matching = objects
            .state()
            .into_iter()
            .filter(move |object| cluster_of(object) == cluster);
        futures::stream::iter(matching.map(|object| object.name_any()))
    };
    clusters.flat_map(names).boxed()
}

/// Returns `None` if a write lost a race. ACM's controllers often write to the same objects, and
/// their write triggers the next reconcile, so a lost race is no failure.
pub(crate) fn unless_raced<T>(result: Result<T, acm::Error>) -> Result<Option<T>, Error> {
    match result {
        Err(error) if error.is_race() => Ok(None),
        result => Ok(Some(result?)),
    }
}
