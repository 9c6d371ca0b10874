//! Keeps a copy of each cluster's record in Vault, so that the hub can be lost.
//!
//! The function writes the record, and a request beside it. This controller answers: it gives out
//! ranges, stores the copy, and brings the copy back on a hub that has never seen the cluster. It
//! works from the records alone, so released and refused clusters are covered too.
//!
//! - `controller` watches the records, and `record` reads one. `reconcile` takes one through its steps.
//! - `ledger` knows every cluster's range, and `listing` adds one. `index` keeps that in Vault, with the name of the one hub
//!   that may manage the clusters.
//! - `copy` writes the copy, `restore` brings it back, `moving` moves it with the cluster's other
//!   entries, and `teardown` removes it.
//! - `fence` keeps a hub that has been taken over from changing anything, and `gate` does the same
//!   for the provider's own kinds.
//! - `rollout` gives each cluster its turn to be upgraded.

mod claims;
mod controller;
mod copy;
mod fence;
mod gate;
mod index;
mod ledger;
mod listing;
mod metrics;
mod moving;
mod objects;
mod own_objects;
mod problem;
mod reconcile;
mod record;
mod restore;
mod rollout;
mod teardown;
mod upkeep;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use k8s_openapi::api::core::v1::ConfigMap;
use kube::ResourceExt;
use kube::core::ObjectMeta;
use kube::runtime::reflector::Store;
use slipway_clients::lenient::Named;

pub(crate) use self::controller::RecordController;
pub(crate) use self::gate::Gate;
use self::record::Summary;
use crate::runtime::dependencies::Waker;
use crate::shared::locked;

/// What the provider knows of the clusters' records.
pub(crate) struct Records {
    /// The provider's own namespace.
    namespace: String,
    /// The ConfigMaps that have a cluster's label. Any tenant can make one.
    candidates: Store<Named<ConfigMap>>,
    /// What each candidate has turned out to be, by `<namespace>/<name>`.
    verdicts: Mutex<HashMap<String, Verdict>>,
    waker: Waker,
    ledger: Mutex<ledger::Ledger>,
    indexes: index::Indexes,
    claims: claims::Claims,
    kinds: objects::Kinds,
    pub own_objects: own_objects::OwnObjects,
}

struct Verdict {
    uid: String,
    resource_version: String,
    /// Whether the provider has written that version itself.
    is_own_write: bool,
    /// `None` if the ConfigMap is not a record.
    summary: Option<Arc<Summary>>,
}

fn key_of(map: &impl ResourceExt) -> String {
    format!("{}/{}", map.namespace().unwrap_or_default(), map.name_any())
}

impl Records {
    fn summaries(&self) -> Vec<Arc<Summary>> {
        let verdicts = locked(&self.verdicts);
        verdicts
            .values()
            .filter_map(|it| it.summary.clone())
            .collect()
    }

    fn wake_where(&self, is_meant: impl Fn(&Summary) -> bool) {
        for summary in self.summaries().iter().filter(|it| is_meant(it)) {
            self.waker.wake(summary.key.clone());
        }
    }

    /// Has the copy follow a change to one of the provider's own objects.
    pub fn object_changed(&self, old: Option<&ObjectMeta>, new: Option<&ObjectMeta>) {
        let is_same = old.zip(new).is_some_and(|(old, new)| {
            (&old.annotations, old.generation) == (&new.annotations, new.generation)
        });
        if let Some(cluster) = new.or(old).and_then(own_objects::cluster_of)
            && !is_same
        {
            self.wake_where(|summary| summary.cluster == cluster);
        }
    }
}
