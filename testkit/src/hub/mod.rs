//! Stand-ins for the controllers of an ACM or MCE hub, and for the klusterlet that they install, on
//! a real API server.
//!
//! ```text
//! let hub = Hub::start(&server, Options::default()).await?;
//! server.start_controllers()?;   // or a detached cluster's namespace stays Terminating
//! ```
//!
//! A cluster joins only if its auto-import Secret really works against a
//! [`crate::openshift::Cluster`], and its ManifestWorks are really applied there. The import
//! controller behaves as MCE 2.9 and newer do, unless a knob says otherwise.

mod admission;
mod controller;
mod import;
mod objects;
pub mod quick;
mod work_agent;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use crate::kube::{ApiServer, Kube, Ref, Scope, items, schemaless};
use crate::openshift::background::Background;

const CLUSTERS: &str = "cluster.open-cluster-management.io/v1";
const WORKS: &str = "work.open-cluster-management.io/v1";
const ADDONS: &str = "agent.open-cluster-management.io/v1";

pub fn managed_cluster(name: &str) -> Ref {
    Ref::cluster(CLUSTERS, "ManagedCluster", name)
}

pub fn import_secret(cluster: &str) -> Ref {
    Ref::secret(cluster, "auto-import-secret")
}

pub fn addon_config(cluster: &str) -> Ref {
    Ref::namespaced(ADDONS, "KlusterletAddonConfig", cluster, cluster)
}

pub fn manifest_work(cluster: &str, name: &str) -> Ref {
    Ref::namespaced(WORKS, "ManifestWork", cluster, name)
}

/// What is installed on the hub. Each includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Product {
    /// Upstream Open Cluster Management, which imports nothing.
    Ocm,
    Mce,
    #[default]
    Acm,
}

#[derive(Clone, Default)]
pub struct Options {
    pub product: Product,
    /// The PEM certificate that plays the public roots, for a kubeconfig that names no CA.
    pub public_root: Option<String>,
}

/// What a test can change or count about one cluster.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Knobs {
    /// The import controller does not get round to this cluster.
    pub import_paused: bool,
    /// The klusterlet is silent: no work is applied or finalized, and the cluster's availability is
    /// Unknown.
    pub offline: bool,
    /// While offline, the cluster still looks Available, as it does until five leases have been
    /// missed.
    pub lease_still_fresh: bool,
    /// The klusterlet is gone from the cluster, which is offline until it is imported again.
    pub klusterlet_lost: bool,
    /// The next `immediate-import` is marked `Completed` before the import controller has seen it.
    /// Upstream's two controllers race for it when the klusterlet's work still looks Available.
    pub loses_next_immediate_import: bool,
    /// The import controller is that of MCE 2.8 or older. It knows no `immediate-import`, uses
    /// every Secret, and deletes it after a failure too. A cluster that was once imported then gets
    /// its old condition back.
    pub is_old_importer: bool,
    /// The kubeconfig of each import that succeeded.
    pub imports: Vec<String>,
    pub failed_imports: usize,
}

#[derive(Clone, Default)]
struct AllKnobs(Arc<Mutex<HashMap<String, Knobs>>>);

impl AllKnobs {
    fn all(&self) -> HashMap<String, Knobs> {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }

    fn with<T>(&self, cluster: &str, action: impl FnOnce(&mut Knobs) -> T) -> T {
        action(
            self.0
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .entry(cluster.into())
                .or_default(),
        )
    }
}

/// The running stand-ins. They stop when this is dropped. Start one per API server.
pub struct Hub {
    knobs: AllKnobs,
    _controllers: Background,
}

impl Hub {
    /// Installs the product's kinds and admission rules, and starts its controllers.
    pub async fn start(server: &ApiServer, options: Options) -> Result<Self> {
        Self::install(&server.admin()?, options.product).await?;
        let (kube, knobs) = (server.admin()?, AllKnobs::default());
        let theirs = knobs.clone();
        Ok(Self {
            knobs,
            _controllers: Background::spawn("hub", move || controller::run(kube, options, theirs))?,
        })
    }

    /// Installs the product's kinds and admission rules, and starts nothing.
    pub async fn install(kube: &Kube, product: Product) -> Result<()> {
        let mut kinds = vec![
            (CLUSTERS, "ManagedCluster", Scope::Cluster),
            (WORKS, "ManifestWork", Scope::Namespaced),
        ];
        if product >= Product::Acm {
            kinds.push((ADDONS, "KlusterletAddonConfig", Scope::Namespaced));
        }
        kube.install_upstream(&kinds).await?;
        if product >= Product::Mce {
            kube.install_crds(&[schemaless(
                "multicluster.openshift.io/v1",
                "MultiClusterEngine",
                Scope::Cluster,
            )])
            .await?;
        }
        kube.apply_all(&admission::policy()).await
    }

    /// Reads or changes the knobs of a cluster, which need not exist yet.
    pub fn knobs<T>(&self, cluster: &str, action: impl FnOnce(&mut Knobs) -> T) -> T {
        self.knobs.with(cluster, action)
    }
}

pub(crate) fn now() -> String {
    Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}

/// A condition, keeping its time from `previous` (a list of conditions) unless its status has
/// changed.
fn new_condition(previous: &Value, kind: &str, status: &str, reason: &str, message: &str) -> Value {
    let same = items(previous)
        .iter()
        .find(|old| old["type"] == kind && old["status"] == status);
    let since = same.map_or_else(|| now().into(), |old| old["lastTransitionTime"].clone());
    json!({"type": kind, "status": status, "reason": reason, "message": message, "lastTransitionTime": since})
}

fn is_deleting(object: &Value) -> bool {
    object["metadata"]["deletionTimestamp"].is_string()
}

/// Replaces the finalizers, unless the object has changed since it was read.
async fn set_finalizers(kube: &Kube, object: &Value, finalizers: &[&str]) -> Result<Value> {
    let metadata =
        json!({"resourceVersion": object["metadata"]["resourceVersion"], "finalizers": finalizers});
    kube.patch(&Ref::of(object), &json!({"metadata": metadata}))
        .await
}
