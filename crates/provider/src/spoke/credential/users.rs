//! Finds the objects, of any kind, that use a cluster's Vault entry. It reads the watches' caches.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;

use kube::ResourceExt;
use kube::runtime::reflector::Store;
use slipway_api::provider::{Managed, VaultEntryRef};

use crate::runtime::{Context, has_finalizer};
use crate::shared::locked;

/// A kind whose objects decide how long the provider keeps its own credential for a cluster.
pub(crate) trait UsesEntry: Managed {
    /// Whether the objects write the entry. Otherwise they log in to the cluster with it.
    const PUBLISHES: bool = false;

    fn uses_entry(&self, entry: &VaultEntryRef) -> bool;
}

struct User {
    uid: String,
    provider_config: String,
    publishes: bool,
    is_terminating: bool,
    /// Without the finalizer, an object is deleted without a last reconcile.
    has_finalizer: bool,
}

impl User {
    fn new<R: UsesEntry>(object: &R) -> Self {
        Self {
            uid: object.uid().unwrap_or_default(),
            provider_config: object.managed().provider_config_ref.name.clone(),
            publishes: R::PUBLISHES,
            is_terminating: object.meta().deletion_timestamp.is_some(),
            has_finalizer: has_finalizer(object),
        }
    }
}

type FindUsers = Box<dyn Fn(&VaultEntryRef) -> Vec<User> + Send>;

#[derive(Default)]
pub(crate) struct EntryUsers {
    kinds: Mutex<Vec<FindUsers>>,
    /// For each entry, the UIDs of the users that are deleted but may still be in a cache.
    deleted: Mutex<HashMap<String, HashSet<String>>>,
}

impl EntryUsers {
    /// Includes the objects of one more kind.
    pub fn track<R: UsesEntry>(&self, store: Store<R>) {
        locked(&self.kinds).push(Box::new(move |entry| {
            let objects = store.state();
            objects
                .iter()
                .filter(|object| object.uses_entry(entry))
                .map(|object| User::new(&**object))
                .collect()
        }));
    }

    /// Whether a VaultPublication wants the entry to exist. A missing entry is then a failure, and
    /// no sign of a teardown.
    pub fn is_published<R: Managed>(&self, cx: &Context<R>, entry: &VaultEntryRef) -> bool {
        self.find(cx, entry)
            .iter()
            .any(|user| user.publishes && !user.is_terminating)
    }

    /// Whether any object, such as a grant, still logs in to the cluster.
    pub(super) fn is_used_for_login<R: Managed>(
        &self,
        cx: &Context<R>,
        entry: &VaultEntryRef,
    ) -> bool {
        self.find(cx, entry)
            .iter()
            .any(|user| user.has_finalizer && !user.publishes)
    }

    /// Records that the reconciled object is deleted, and returns whether it was the entry's last
    /// user. If several users are deleted at once, this is true for exactly one of them.
    pub(super) fn mark_deleted<R: Managed>(&self, cx: &Context<R>, entry: &VaultEntryRef) -> bool {
        let mut users = self.find(cx, entry);
        users.retain(|user| user.has_finalizer);
        if users
            .iter()
            .any(|user| user.publishes || !user.is_terminating)
        {
            return false;
        }
        let mut deleted_by_entry = locked(&self.deleted);
        let deleted = deleted_by_entry.entry(entry.to_string()).or_default();
        deleted.extend(cx.resource.uid());
        let is_last = users.iter().all(|user| deleted.contains(&user.uid));
        if is_last {
            deleted_by_entry.remove(&entry.to_string());
        }
        is_last
    }

    /// Leaves out the objects that use the same path in another Vault.
    fn find<R: Managed>(&self, cx: &Context<R>, entry: &VaultEntryRef) -> Vec<User> {
        let own_config = &cx.resource.managed().provider_config_ref.name;
        let mut users: Vec<User> = locked(&self.kinds)
            .iter()
            .flat_map(|find| find(entry))
            .collect();
        users.retain(|user| {
            cx.shared
                .may_share_a_vault(own_config, &user.provider_config)
        });
        users
    }
}
