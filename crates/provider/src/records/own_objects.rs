//! The objects of the provider's own kinds that belong to one cluster, read from the watches' caches.

use std::collections::BTreeMap;
use std::sync::Mutex;

use kube::core::ObjectMeta;
use kube::runtime::reflector::Store;
use serde::Deserialize;
use serde_json::Value;
use slipway_api::labels::{CLUSTER_LABEL, GRANT_LABEL};
use slipway_api::provider::{
    ADOPTED, API_VERSION, CLUSTER_UID, KNOWN_CLUSTER, Managed, VaultEntryRef,
};
use slipway_api::record_copy::{ComposedObject, VaultPlace};
use slipway_clients::hub::Fields;

use crate::shared::locked;

/// The annotations in which objects keep what they could not learn again.
const REMEMBERED: [&str; 3] = [ADOPTED, CLUSTER_UID, KNOWN_CLUSTER];

type Find = Box<dyn Fn(&str) -> Vec<OwnObject> + Send>;

#[derive(Default)]
pub(crate) struct OwnObjects(Mutex<Vec<Find>>);

pub(super) struct OwnObject(pub Value);

/// The name of the cluster that the function has composed this object or grant for.
pub(super) fn cluster_of(metadata: &ObjectMeta) -> Option<&str> {
    let labels = metadata.labels.as_ref()?;
    let cluster = labels.get(CLUSTER_LABEL).or(labels.get(GRANT_LABEL));
    cluster.map(String::as_str)
}

impl OwnObjects {
    /// Includes the objects of one more kind.
    pub fn track<R: Managed>(&self, store: Store<R>) {
        locked(&self.0).push(Box::new(move |cluster| {
            let objects = store.state_filter(|object| cluster_of(object.meta()) == Some(cluster));
            let values = objects
                .iter()
                .filter_map(|it| serde_json::to_value(&**it).ok());
            values.map(OwnObject).collect()
        }));
    }

    pub(super) fn of(&self, cluster: &str) -> Vec<OwnObject> {
        locked(&self.0)
            .iter()
            .flat_map(|find| find(cluster))
            .collect()
    }
}

impl OwnObject {
    pub fn kind(&self) -> &str {
        self.0["kind"].text()
    }

    pub fn id(&self) -> String {
        format!("{}/{}", self.kind(), self.0.name())
    }

    pub fn reference(&self) -> ComposedObject {
        ComposedObject {
            api_version: API_VERSION.to_owned(),
            kind: self.kind().to_owned(),
            name: self.0.name().to_owned(),
            ..ComposedObject::default()
        }
    }

    /// A grant is not a part of its cluster, and may outlive it.
    pub fn is_grant(&self) -> bool {
        self.0.label(GRANT_LABEL).is_some()
    }

    /// False for an object that a backup has brought, and no composite has adopted.
    pub fn is_composed(&self) -> bool {
        self.0["metadata"]["ownerReferences"].is_array()
    }

    pub fn remembered(&self) -> BTreeMap<String, String> {
        let annotation = |key: &str| Some((key.to_owned(), self.0.annotation(key)?.to_owned()));
        REMEMBERED.into_iter().filter_map(annotation).collect()
    }

    pub fn wanted(&self) -> &Value {
        &self.0["spec"]["forProvider"]
    }

    pub fn publishes_from(&self, namespace: &str) -> bool {
        self.wanted()["sourceSecretRef"]["namespace"] == namespace
    }

    /// Whether it writes the cluster's entry at this place, or logs in with it.
    pub fn uses(&self, place: &VaultPlace, owner: &str) -> bool {
        let wanted = self.wanted();
        let mut entries = [
            wanted,
            &wanted["credentials"],
            &wanted["cluster"]["credentials"],
        ]
        .into_iter();
        self.0["spec"]["providerConfigRef"]["name"] == place.provider_config
            && entries.any(|entry| {
                VaultEntryRef::deserialize(entry).is_ok_and(|entry| entry == place.entry(owner))
            })
    }

    /// The owner mark of a grant that is delivered to Vault.
    pub fn owner_of_delivery(&self) -> Option<&str> {
        let wanted = self.wanted();
        wanted["owner"]
            .as_str()
            .filter(|_| wanted["deliverTo"]["vault"].is_object())
    }
}
