//! The hub's cluster management: Red Hat Advanced Cluster Management (ACM), or its multicluster
//! engine (MCE) alone.
//!
//! These kinds differ a little from release to release, and other controllers write most of their
//! fields. So objects are kept as JSON behind typed accessors, and are changed by merge patches
//! that name only Slipway's fields.

mod cluster;
mod kinds;
mod object;
mod work;

use futures::StreamExt;
use futures::stream::BoxStream;
use kube::Api;
use kube::api::{DeleteParams, DynamicObject, ListParams, Preconditions, WatchEvent, WatchParams};
use kube::runtime::{WatchStreamExt, watcher};
use serde_json::{Value, json};

pub use self::cluster::{Import, ManagedCluster, addon_config, import_secret};
pub use self::kinds::{ADDON_CONFIG, KnownKind, MANAGED_CLUSTER, MANIFEST_WORK, NAMESPACE, SECRET};
use self::kinds::{CLUSTER_SET, MULTICLUSTER_ENGINE};
pub use self::object::{Condition, Object};
pub use self::work::{Manifest, ManifestWork};
use crate::hub::{Client, ClientOptions, Fields, status_code};
use crate::lenient::Named;

type Metadata = Named<DynamicObject>;

/// The product that manages clusters on the hub.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Product {
    Acm,
    Mce,
    /// Upstream Open Cluster Management, which has ManagedClusters but cannot import a cluster.
    Ocm,
}

impl Product {
    pub fn name(self) -> &'static str {
        match self {
            Self::Acm => "ACM",
            Self::Mce => "MCE",
            Self::Ocm => "OCM",
        }
    }
}

/// A request that failed. `action` completes "cannot ...".
#[derive(Debug, thiserror::Error)]
#[error("cannot {action}")]
pub struct Error {
    pub action: String,
    pub source: Box<kube::Error>,
}

impl Error {
    /// Whether the object was created, changed or deleted since it was read. The caller should then
    /// read it again.
    pub fn is_race(&self) -> bool {
        matches!(status_code(&self.source), Some(404 | 409))
    }
}

fn failed(action: String) -> impl FnOnce(kube::Error) -> Error {
    |error| Error {
        action,
        source: error.into(),
    }
}

/// ACM's objects on the hub.
#[derive(Clone)]
pub struct Hub {
    client: Client,
    /// For watches, and for lists of names.
    kube: kube::Client,
}

impl Hub {
    pub fn new(kube: &kube::Client) -> Self {
        let options = ClientOptions {
            field_manager: Some("provider-slipway"),
            // A hub that is too old for a field would otherwise drop the field silently.
            strict_validation: true,
            ..ClientOptions::default()
        };
        Self {
            client: Client::new(kube.clone(), options),
            kube: kube.clone(),
        }
    }

    /// Detects the product by its kinds, because MCE and ACM serve the same API groups.
    pub async fn product(&self) -> Result<Option<Product>, Error> {
        let signs = [
            (ADDON_CONFIG, Product::Acm),
            (MULTICLUSTER_ENGINE, Product::Mce),
            (MANAGED_CLUSTER, Product::Ocm),
        ];
        for (kind, product) in signs {
            let collection = kind.collection(None);
            let action = format!("discover {}", collection.discovery_path());
            if self
                .client
                .serves(collection)
                .await
                .map_err(failed(action))?
            {
                return Ok(Some(product));
            }
        }
        Ok(None)
    }

    /// Returns `None` if the object or its kind does not exist.
    pub async fn get(
        &self,
        kind: KnownKind,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Option<Object>, Error> {
        let found = self.client.get_opt(kind.collection(namespace), name).await;
        let found = found.map_err(failed(format!("read {} {name}", kind.name)))?;
        Ok(found.map(|json| Object::new(kind, json)))
    }

    /// Whether the hub serves ManagedClusterSets, and has none of this name.
    pub async fn lacks_cluster_set(&self, name: &str) -> bool {
        let Err(kube::Error::Api(status)) =
            self.client.get(CLUSTER_SET.collection(None), name).await
        else {
            return false;
        };
        // If the API server does not serve the kind at all, its 404 names no object.
        status.is_not_found()
            && status
                .details
                .as_ref()
                .is_some_and(|details| details.name == name)
    }

    /// The names of the objects in a namespace. Their contents are not fetched.
    pub async fn names(&self, kind: KnownKind, namespace: &str) -> Result<Vec<String>, Error> {
        let api =
            Api::<Metadata>::namespaced_with(self.kube.clone(), namespace, &kind.api_resource());
        let listed = api.list(&ListParams::default()).await;
        let listed = listed.map_err(failed(format!("list {}", kind.plural)))?;
        Ok(listed
            .into_iter()
            .filter_map(|object| object.metadata.name)
            .collect())
    }

    pub async fn create(&self, object: &Object) -> Result<(), Error> {
        let created = self.client.create(object.collection(), object).await;
        created
            .map(drop)
            .map_err(failed(format!("create {object}")))
    }

    /// Applies a merge patch, unless the object has changed since it was read.
    pub async fn patch(&self, object: &Object, patch: Value) -> Result<Object, Error> {
        let patched = self.client.patch(object.collection(), object, patch).await;
        let patched = patched.map_err(failed(format!("update {object}")))?;
        Ok(Object::new(object.kind, patched))
    }

    /// Deletes the object. A newer object of the same name is left alone.
    pub async fn delete(&self, object: &Object) -> Result<(), Error> {
        let uid = object["metadata"]["uid"].as_str().map(str::to_owned);
        let params = DeleteParams::default().preconditions(Preconditions {
            uid,
            resource_version: None,
        });
        let deleted = self
            .client
            .delete(object.collection(), object.name(), &params)
            .await;
        match deleted.map_err(failed(format!("delete {object}"))) {
            Err(error) if !error.is_race() => Err(error),
            _ => Ok(()),
        }
    }

    /// Every state that a ManagedCluster has had since the resource version `version`. The list is
    /// empty if the API server no longer has them all.
    pub async fn cluster_history(
        &self,
        name: &str,
        version: &str,
    ) -> Result<Vec<ManagedCluster>, Error> {
        let api =
            Api::<DynamicObject>::all_with(self.kube.clone(), &MANAGED_CLUSTER.api_resource());
        let params = WatchParams::default()
            .fields(&format!("metadata.name={name}"))
            .timeout(1);
        let events = api
            .watch(&params, version)
            .await
            .map_err(failed(format!("watch ManagedCluster {name}")))?;
        let mut states = Vec::new();
        for event in events.collect::<Vec<_>>().await {
            match event {
                Ok(WatchEvent::Modified(state)) => {
                    states.push(ManagedCluster(Object::new(MANAGED_CLUSTER, json!(state))))
                }
                Ok(WatchEvent::Bookmark(_)) => {}
                _ => return Ok(Vec::new()),
            }
        }
        Ok(states)
    }

    /// Yields the name of a cluster whenever its ManagedCluster changes.
    pub fn changed_clusters(&self) -> BoxStream<'static, String> {
        self.watch(MANAGED_CLUSTER, watcher::Config::default(), |object| {
            object.metadata.name
        })
    }

    /// Yields the name of a cluster whenever one of Slipway's ManifestWorks for it changes.
    pub fn changed_works(&self) -> BoxStream<'static, String> {
        let (label, value) = work::MANAGED_BY;
        let ours = watcher::Config::default().labels(&format!("{label}={value}"));
        self.watch(MANIFEST_WORK, ours, |object| object.metadata.namespace)
    }

    /// Errors are dropped, because the kind may not be installed yet. Reconciles also poll, and
    /// they report what is wrong.
    fn watch(
        &self,
        kind: KnownKind,
        config: watcher::Config,
        cluster_of: fn(Metadata) -> Option<String>,
    ) -> BoxStream<'static, String> {
        let api = Api::<Metadata>::all_with(self.kube.clone(), &kind.api_resource());
        let changes = watcher(api, config).default_backoff().touched_objects();
        changes
            .filter_map(move |object| std::future::ready(object.ok().and_then(cluster_of)))
            .boxed()
    }
}
