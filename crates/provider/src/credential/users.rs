//! Which objects, of any kind, are concerned with a cluster's entry. Read from the caches of the watches.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;

use kube::runtime::reflector::Store;
use kube::{Resource, ResourceExt};
use slipway_api::provider::{Managed, VaultEntryRef, VaultPublication};

use crate::pass::has_finalizer;
use crate::shared::locked;
use crate::{Context, Kind};

struct User {
    uid: String,
    provider_config: String,
    publishes: bool,
    deleting: bool,
    /// Without the finalizer, an object goes without a last pass.
    held: bool,
}

type Finder = Box<dyn Fn(&VaultEntryRef) -> Vec<User> + Send>;

#[derive(Default)]
pub(crate) struct Users {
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
                provider_config: object.managed().provider_config_ref.name.clone(),
                publishes,
                deleting: object.meta().deletion_timestamp.is_some(),
                held: has_finalizer(&*object),
            };
            concerned.map(user).collect()
        }));
    }

    /// Whether a VaultPublication means the entry to exist, so that its absence is a fault and no teardown.
    pub fn is_published<R: Managed>(&self, cx: &Context<R>, entry: &VaultEntryRef) -> bool {
        self.of(cx, entry).iter().any(|user| user.publishes && !user.deleting)
    }

    /// Whether an object that works on the cluster, such as a grant, has yet to go.
    pub(super) fn is_worked_on<R: Managed>(&self, cx: &Context<R>, entry: &VaultEntryRef) -> bool {
        self.of(cx, entry).iter().any(|user| user.held && !user.publishes)
    }

    /// Returns whether the pass's object was the last. Of several that go at once, exactly one is.
    pub(super) fn leave<R: Managed>(&self, cx: &Context<R>, entry: &VaultEntryRef) -> bool {
        let users = self.of(cx, entry);
        if users.iter().any(|user| user.held && (user.publishes || !user.deleting)) {
            return false;
        }
        let mut all_left = locked(&self.left);
        let left = all_left.entry(entry.to_string()).or_default();
        left.extend(cx.resource.uid());
        let last = users.iter().all(|user| !user.held || left.contains(&user.uid));
        if last {
            all_left.remove(&entry.to_string());
        }
        last
    }

    /// The same path in another Vault is another entry.
    fn of<R: Managed>(&self, cx: &Context<R>, entry: &VaultEntryRef) -> Vec<User> {
        let own = &cx.resource.managed().provider_config_ref.name;
        let mut users: Vec<User> = locked(&self.kinds).iter().flat_map(|find| find(entry)).collect();
        users.retain(|user| cx.shared.may_share_a_vault(own, &user.provider_config));
        users
    }
}
