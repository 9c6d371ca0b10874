//! The fleet hub: Red Hat ACM, or MCE alone.
//!
//! The hub's kinds differ a little from release to release, and other controllers write most of their fields. So
//! objects are kept as JSON behind typed readers, and are changed by merge patches that name only what is ours.

mod cluster;
mod object;
mod work;

pub use cluster::{Import, ManagedCluster, addon_config, import_secret};
use futures::StreamExt;
use futures::stream::BoxStream;
use http::Method;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, WatchEvent, WatchParams};
use kube::runtime::{WatchStreamExt, watcher};
pub use object::{Condition, Object, contains};
use serde_json::{Value, json};
pub use work::{Manifest, Work};

use crate::lenient::Named;

/// A kind on the hub.
#[derive(Clone, Copy, Debug)]
pub struct Kind {
    group: &'static str,
    name: &'static str,
    plural: &'static str,
}

pub const NAMESPACE: Kind = Kind { group: "", name: "Namespace", plural: "namespaces" };
pub const SECRET: Kind = Kind { group: "", name: "Secret", plural: "secrets" };
pub const MANAGED_CLUSTER: Kind =
    Kind { group: "cluster.open-cluster-management.io", name: "ManagedCluster", plural: "managedclusters" };
pub const MANIFEST_WORK: Kind =
    Kind { group: "work.open-cluster-management.io", name: "ManifestWork", plural: "manifestworks" };
pub const ADDON_CONFIG: Kind =
    Kind { group: "agent.open-cluster-management.io", name: "KlusterletAddonConfig", plural: "klusterletaddonconfigs" };
const ENGINE: Kind =
    Kind { group: "multicluster.openshift.io", name: "MultiClusterEngine", plural: "multiclusterengines" };

impl Kind {
    fn api_version(self) -> String {
        if self.group.is_empty() { "v1".into() } else { format!("{}/v1", self.group) }
    }

    fn root(self) -> String {
        format!("/{}/{}", if self.group.is_empty() { "api" } else { "apis" }, self.api_version())
    }

    fn collection(self, namespace: Option<&str>) -> String {
        let scope = namespace.map(|namespace| format!("/namespaces/{namespace}")).unwrap_or_default();
        format!("{}{scope}/{}", self.root(), self.plural)
    }

    fn path(self, namespace: Option<&str>, name: &str) -> String {
        format!("{}/{name}", self.collection(namespace))
    }
}

/// What runs on the hub.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Product {
    Acm,
    Mce,
    /// Upstream Open Cluster Management, which has ManagedClusters and nothing that imports them.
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

/// A call that failed. `action` completes "cannot ...".
#[derive(Debug, thiserror::Error)]
#[error("cannot {action}")]
pub struct Error {
    pub action: String,
    pub source: Box<kube::Error>,
}

impl Error {
    /// Whether the object was created, changed or deleted since it was read, so that reading again is the cure.
    pub fn is_race(&self) -> bool {
        matches!(self.code(), Some(404 | 409))
    }

    fn code(&self) -> Option<u16> {
        if let kube::Error::Api(status) = &*self.source { Some(status.code) } else { None }
    }
}

/// Unknown fields are errors, or a hub too old for one would drop it in silence.
const WRITE: &str = "?fieldManager=provider-slipway&fieldValidation=Strict";

/// The hub's API server.
#[derive(Clone)]
pub struct Hub(kube::Client);

impl Hub {
    pub fn new(kube: &kube::Client) -> Self {
        Self(kube.clone())
    }

    /// Asks discovery for each resource and not for its group, which MCE shares with ACM.
    pub async fn product(&self) -> Result<Option<Product>, Error> {
        for (kind, product) in [(ADDON_CONFIG, Product::Acm), (ENGINE, Product::Mce), (MANAGED_CLUSTER, Product::Ocm)] {
            let served = self.read(kind.root(), format!("discover {}", kind.root())).await?.unwrap_or_default();
            if object::items(&served["resources"]).iter().any(|resource| resource["name"] == kind.plural) {
                return Ok(Some(product));
            }
        }
        Ok(None)
    }

    /// `None` also when the hub does not have the kind.
    pub async fn get(&self, kind: Kind, namespace: Option<&str>, name: &str) -> Result<Option<Object>, Error> {
        let found = self.read(kind.path(namespace, name), format!("read {} {name}", kind.name)).await?;
        Ok(found.map(|value| Object::new(kind, value)))
    }

    /// Whether the hub has cluster sets, and none of this name.
    pub async fn lacks_cluster_set(&self, name: &str) -> bool {
        let path = format!("/apis/{}/v1beta2/managedclustersets/{name}", MANAGED_CLUSTER.group);
        let Err(error) = self.send(Method::GET, path, None, String::new()).await else { return false };
        // For a kind that it does not serve, an API server names no object.
        matches!(&*error.source, kube::Error::Api(status)
            if status.is_not_found() && status.details.as_ref().is_some_and(|details| details.name == name))
    }

    /// The names of the objects in a namespace. Their contents are not fetched.
    pub async fn names(&self, kind: Kind, namespace: &str) -> Result<Vec<String>, Error> {
        let api = kube::Api::<Metadata>::namespaced_with(self.0.clone(), namespace, &resource(kind));
        let listed = api.list(&Default::default()).await;
        let listed = listed.map_err(|error| Error { action: format!("list {}", kind.plural), source: error.into() })?;
        Ok(listed.into_iter().filter_map(|object| object.metadata.name).collect())
    }

    pub async fn create(&self, object: &Object) -> Result<(), Error> {
        let path = object.kind.collection(object.namespace()) + WRITE;
        self.send(Method::POST, path, Some(object.json()), format!("create {object}")).await.map(drop)
    }

    /// A merge patch that applies only if the object is still as it was read.
    pub async fn patch(&self, object: &Object, mut patch: Value) -> Result<Object, Error> {
        patch["metadata"]["resourceVersion"] = object.json()["metadata"]["resourceVersion"].clone();
        let patched = self.send(Method::PATCH, object.path() + WRITE, Some(&patch), format!("update {object}")).await?;
        Ok(Object::new(object.kind, patched))
    }

    /// Deletes this very object, and never a successor of the same name.
    pub async fn delete(&self, object: &Object) -> Result<(), Error> {
        let options = json!({"preconditions": {"uid": object.json()["metadata"]["uid"]}});
        match self.send(Method::DELETE, object.path(), Some(&options), format!("delete {object}")).await {
            Err(error) if !error.is_race() => Err(error),
            _ => Ok(()),
        }
    }

    /// Every state that a ManagedCluster has had since `version`. It is empty if the API server no longer has them.
    pub async fn cluster_since(&self, name: &str, version: &str) -> Result<Vec<ManagedCluster>, Error> {
        let api = kube::Api::<DynamicObject>::all_with(self.0.clone(), &resource(MANAGED_CLUSTER));
        let params = WatchParams::default().fields(&format!("metadata.name={name}")).timeout(1);
        let action = format!("watch ManagedCluster {name}");
        let events = api.watch(&params, version).await.map_err(|error| Error { action, source: error.into() })?;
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

    /// The name of a cluster whenever its ManagedCluster changes.
    pub fn changed_clusters(&self) -> BoxStream<'static, String> {
        self.watch(MANAGED_CLUSTER, watcher::Config::default(), |object| object.metadata.name)
    }

    /// The name of a cluster whenever one of our ManifestWorks for it changes.
    pub fn changed_works(&self) -> BoxStream<'static, String> {
        let ours = watcher::Config::default().labels(&format!("{}={}", work::MANAGED_BY.0, work::MANAGED_BY.1));
        self.watch(MANIFEST_WORK, ours, |object| object.metadata.namespace)
    }

    /// Errors are dropped: the kind may not be installed yet, and the passes, which also poll, report what is wrong.
    fn watch(
        &self,
        kind: Kind,
        config: watcher::Config,
        cluster: fn(Metadata) -> Option<String>,
    ) -> BoxStream<'static, String> {
        let api = kube::Api::<Metadata>::all_with(self.0.clone(), &resource(kind));
        let changes = watcher(api, config).default_backoff().touched_objects();
        changes.filter_map(move |object| std::future::ready(object.ok().and_then(cluster))).boxed()
    }

    async fn read(&self, path: String, action: String) -> Result<Option<Value>, Error> {
        match self.send(Method::GET, path, None, action).await {
            Err(error) if error.code() == Some(404) => Ok(None),
            found => found.map(Some),
        }
    }

    async fn send(&self, method: Method, path: String, body: Option<&Value>, action: String) -> Result<Value, Error> {
        let content_type = if method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
        let request = http::Request::builder().method(method).uri(path).header("Content-Type", content_type);
        let answer = match request.body(body.map(Value::to_string).unwrap_or_default().into_bytes()) {
            Ok(request) => self.0.request(request).await,
            Err(error) => Err(kube::Error::HttpError(error)),
        };
        answer.map_err(|error| Error { action, source: error.into() })
    }
}

type Metadata = Named<DynamicObject>;

fn resource(kind: Kind) -> ApiResource {
    ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(kind.group, "v1", kind.name), kind.plural)
}
