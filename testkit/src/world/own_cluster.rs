//! ARO clusters that are one tenant's alone, so that a test can upgrade and scale them.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::{NewCluster, World};
use crate::crossplane::NAMESPACE;
use crate::kube::Ref;
use crate::openshift::Operators;
use crate::stand_in::lock;

/// By tenant's namespace.
#[derive(Clone, Default)]
pub(super) struct OwnClusters(Arc<Mutex<BTreeMap<String, Arc<NewCluster>>>>);

impl OwnClusters {
    pub fn of_tenant(&self, namespace: &str) -> Option<Arc<NewCluster>> {
        lock(&self.0).get(namespace).cloned()
    }

    /// A cluster's name starts with its claim's namespace.
    pub fn of_cluster(&self, name: &str) -> Option<Arc<NewCluster>> {
        let clusters = lock(&self.0);
        let mut clusters = clusters.iter();
        let found = clusters.rfind(|(namespace, _)| name.starts_with(&format!("{namespace}-")));
        found.map(|(_, cluster)| Arc::clone(cluster))
    }

    pub fn all(&self) -> Vec<Arc<NewCluster>> {
        lock(&self.0).values().cloned().collect()
    }
}

impl World {
    /// Gives the one `Aro` that this namespace is about to claim an API server of its own, under
    /// either builder. `version` and `workers` must be those that the claim is built with.
    ///
    /// Each server takes about ten seconds of CPU to start.
    pub async fn own_aro_cluster(
        &self,
        namespace: &str,
        version: &str,
        workers: u32,
    ) -> Result<Operators> {
        let cluster = NewCluster::start().await?;
        let operators = Operators::start(&cluster.cluster, version, workers).await?;
        operators.belong_to(&self.clusters.native.azure, &format!("{namespace}-"));
        lock(&self.clusters.own.0).insert(namespace.into(), cluster);
        // Tests start several at once, and a slower write must not drop a newer CA.
        static WRITING: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
        let _turn = WRITING.lock().await;
        let bundle = BASE64_STANDARD.encode(self.clusters.ca_bundle());
        let patch = json!({"data": {"clusters.crt": bundle}});
        self.kube
            .patch(&Ref::secret(NAMESPACE, "platform"), &patch)
            .await?;
        Ok(operators)
    }
}
