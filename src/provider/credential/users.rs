//! Which objects, of any kind, are concerned with a cluster's entry. Read from the caches of the watches.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;

use kube::runtime::reflector::Store;
use kube::{Resource, ResourceExt};

use crate::api::provider::{Managed, VaultEntryRef, VaultPublication};
use crate::provider::Kind;
use crate::provider::pass::has_finalizer;
use crate::provider::shared::locked;

struct User {
    uid: String,
    publishes: bool,
    deleting: bool,
    /// Without the finalizer, an object goes without a last pass.
    held: bool,
}

type Finder = Box<dyn Fn(&VaultEntryRef) -> Vec<User> + Send>;

#[derive(Default)]
pub(in crate::provider) struct Users {
    kinds: Mutex<Vec<Finder>>,
    /// By entry, the UIDs of those that have left and may still be in a cache.
    left: Mutex<HashMap<String, HashSet<String>>>,
}

impl Users {
    pub fn add<K: Kind>(&self, store: &Store<K::Resource>) {
        let (store, publishes) = (store.clone(), K::Resource::kind(&()) == VaultPublication::kind(&()));
        locked(&self.kinds).push(Box::new(move |entry| {
            let concerned = store.state().into_iter().filter(|object| K::uses_entry(object, entry));
            let user = |object: std::sync::Arc<K::Resource>| User {
                uid: object.uid().unwrap_or_default(),
                publishes,
                deleting: object.meta().deletion_timestamp.is_some(),
                held: has_finalizer(&*object),
            };
            concerned.map(user).collect()
        }));
    }

    /// Whether a VaultPublication means the entry to exist, so that its absence is a fault and no teardown.
    pub fn is_published(&self, entry: &VaultEntryRef) -> bool {
        self.of(entry).iter().any(|user| user.publishes && !user.deleting)
    }

    /// Returns whether `resource` was the last. Of several that go at once, exactly one is.
    pub(super) fn leave(&self, resource: &impl Managed, entry: &VaultEntryRef) -> bool {
        let users = self.of(entry);
        if users.iter().any(|user| user.held && (user.publishes || !user.deleting)) {
            return false;
        }
        let mut all_left = locked(&self.left);
        let left = all_left.entry(entry.to_string()).or_default();
        left.extend(resource.uid());
        let last = users.iter().all(|user| !user.held || left.contains(&user.uid));
        if last {
            all_left.remove(&entry.to_string());
        }
        last
    }

    fn of(&self, entry: &VaultEntryRef) -> Vec<User> {
        locked(&self.kinds).iter().flat_map(|find| find(entry)).collect()
    }
}
