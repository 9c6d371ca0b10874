//! The hub's side of a ManagedCluster's life: accept, import, watch the lease, detach, remove the
//! namespace.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};

use super::objects::{Objects, Reader};
use super::work_agent::WorkAgent;
use super::{AllKnobs, Options, Product, import, is_deleting, new_condition, set_finalizers};
use crate::kube::{Kube, Ref, condition, is_true, items, secret_data, text};

const TICK: Duration = Duration::from_millis(250);
const IMPORT_RETRY: Duration = Duration::from_secs(2);
pub(super) const NAMESPACE_LABEL: &str = "cluster.open-cluster-management.io/managedCluster";
const SET_LABEL: &str = "cluster.open-cluster-management.io/clusterset";
const IMMEDIATE_IMPORT: &str = "import.open-cluster-management.io/immediate-import";
const IMPORTED: &str = "ManagedClusterImportSucceeded";
const AVAILABLE: &str = "ManagedClusterConditionAvailable";
const FINALIZERS: [&str; 2] = [
    "cluster.open-cluster-management.io/resource-cleanup",
    "managedcluster-import-controller.open-cluster-management.io/cleanup",
];

/// What is remembered about one ManagedCluster, by its UID.
#[derive(Default)]
struct Memory {
    agent: Option<WorkAgent>,
    /// The Secret data of the last import that failed, and when.
    failed: Option<(Value, Instant)>,
    /// The klusterlet reports a little after its manifests are applied, and the Secret is gone by
    /// then.
    joins_at: Option<Instant>,
}

pub(super) async fn run(kube: Kube, options: Options, knobs: AllKnobs) -> Result<()> {
    let (mut reader, mut memories) = (Reader::new(&kube, &knobs), HashMap::new());
    loop {
        // Like a real controller, it meets a failure by trying again.
        if let Ok(objects) = reader.read().await {
            let _ = reconcile_all(&kube, &options, &knobs, objects, &mut memories).await;
        }
        tokio::time::sleep(TICK).await;
    }
}

async fn reconcile_all(
    kube: &Kube,
    options: &Options,
    knobs: &AllKnobs,
    objects: &Objects,
    memories: &mut HashMap<String, Memory>,
) -> Result<()> {
    let Objects {
        namespaces,
        clusters,
        works,
        secrets,
    } = objects;
    let steps = clusters.iter().map(|cluster| {
        let (name, uid) = (
            text(&cluster["metadata"]["name"]),
            text(&cluster["metadata"]["uid"]),
        );
        let inside = |object: &&Value| object["metadata"]["namespace"] == name;
        let mut step = Step {
            kube,
            options,
            knobs,
            name,
            cluster: cluster.clone(),
            has_namespace: namespaces
                .iter()
                .any(|namespace| namespace["metadata"]["name"] == name),
            secret: secrets.iter().find(inside),
            works: works.iter().filter(inside).collect(),
            memory: memories.remove(uid).unwrap_or_default(),
        };
        async move {
            let _ = step.run().await;
            (uid.to_owned(), step.memory)
        }
    });
    let steps: Vec<_> = steps.collect();
    *memories = futures::future::join_all(steps).await.into_iter().collect();

    // MCE deletes a labelled namespace that has no cluster, whoever made it and whatever is in it.
    for namespace in namespaces
        .iter()
        .filter(|namespace| options.product >= Product::Mce && !is_deleting(namespace))
    {
        let metadata = &namespace["metadata"];
        let retained =
            metadata["annotations"]["open-cluster-management.io/retain-namespace"].is_string();
        if !retained
            && !clusters
                .iter()
                .any(|cluster| cluster["metadata"]["name"] == metadata["name"])
        {
            kube.delete(&Ref::of(namespace)).await?;
        }
    }
    Ok(())
}

/// One cluster's share of a reconcile.
struct Step<'a> {
    kube: &'a Kube,
    options: &'a Options,
    knobs: &'a AllKnobs,
    name: &'a str,
    cluster: Value,
    has_namespace: bool,
    secret: Option<&'a Value>,
    works: Vec<&'a Value>,
    memory: Memory,
}

impl Step<'_> {
    async fn run(&mut self) -> Result<()> {
        if is_deleting(&self.cluster) {
            return self.detach().await;
        }
        if self.cluster["spec"]["hubAcceptsClient"] != true {
            return Ok(());
        }
        self.accept().await?;
        if self.options.product >= Product::Mce {
            self.import().await?;
        }
        self.run_klusterlet().await
    }

    async fn accept(&mut self) -> Result<()> {
        if items(&self.cluster["metadata"]["finalizers"]).is_empty() {
            self.cluster = set_finalizers(self.kube, &self.cluster, &FINALIZERS).await?;
        }
        let labels = &self.cluster["metadata"]["labels"];
        let defaults = [("name", self.name), (SET_LABEL, "default")]
            .into_iter()
            .filter(|(key, _)| labels[key].is_null());
        let detected = [("cloud", "Other"), ("vendor", "OpenShift")].into_iter();
        let changes: Value = defaults
            .chain(detected.filter(|(key, _)| labels[key] == "auto-detect"))
            .collect();
        if changes != json!({}) {
            self.patch_metadata("labels", changes).await?;
        }
        if !self.has_namespace {
            // Any namespace of this name is adopted.
            let metadata = json!({"name": self.name, "labels": {NAMESPACE_LABEL: self.name}});
            self.kube
                .apply_as(
                    "hub",
                    &json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}),
                )
                .await?;
        }
        self.set(
            "HubAcceptedManagedCluster",
            "True",
            "HubClusterAdminAccepted",
            "Accepted by hub cluster admin",
        )
        .await
    }

    async fn import(&mut self) -> Result<()> {
        if condition(&self.cluster, IMPORTED).is_null() {
            self.set(
                IMPORTED,
                "False",
                "ManagedClusterWaitForImporting",
                "Wait for importing",
            )
            .await?;
        }
        let is_old = self.knobs.with(self.name, |knobs| knobs.is_old_importer);
        let forced = !is_old && self.cluster["metadata"]["annotations"][IMMEDIATE_IMPORT] == "";
        let outrun = || {
            self.knobs.with(self.name, |knobs| {
                std::mem::take(&mut knobs.loses_next_immediate_import)
            })
        };
        if forced && is_true(&self.cluster, IMPORTED) && (self.secret.is_none() || outrun()) {
            return self
                .patch_metadata("annotations", json!({IMMEDIATE_IMPORT: "Completed"}))
                .await;
        }
        // Under the default strategy, ImportOnly, a Secret that comes after the import is neither
        // used nor deleted.
        let wanted = is_old || forced || !is_true(&self.cluster, IMPORTED);
        let paused = self.knobs.with(self.name, |knobs| knobs.import_paused);
        let Some(secret) = self.secret.filter(|_| wanted && !paused) else {
            return Ok(());
        };
        if self
            .memory
            .failed
            .as_ref()
            .is_some_and(|(data, at)| *data == secret["data"] && at.elapsed() < IMPORT_RETRY)
        {
            return Ok(());
        }
        match import::install_klusterlet(secret, self.options.public_root.as_deref()).await {
            Err(message) if is_old => {
                let was_imported = is_true(&self.cluster, IMPORTED);
                self.cluster = self
                    .kube
                    .get(&Ref::of(&self.cluster))
                    .await?
                    .unwrap_or_default();
                self.set(IMPORTED, "False", "ManagedClusterImportFailed", &message)
                    .await?;
                self.kube.delete(&super::import_secret(self.name)).await?;
                if was_imported {
                    self.set(
                        IMPORTED,
                        "True",
                        "ManagedClusterImported",
                        "Import succeeded",
                    )
                    .await?;
                }
                self.knobs
                    .with(self.name, |knobs| knobs.failed_imports += 1);
                Ok(())
            }
            Err(message) => {
                self.memory.failed = Some((secret["data"].clone(), Instant::now()));
                self.knobs
                    .with(self.name, |knobs| knobs.failed_imports += 1);
                let will_pass = message.ends_with("Will Retry");
                let reason = if will_pass {
                    "ManagedClusterImporting"
                } else {
                    "ManagedClusterImportFailed"
                };
                self.set(IMPORTED, "False", reason, &message).await
            }
            Ok(client) => {
                self.cluster = self
                    .kube
                    .get(&Ref::of(&self.cluster))
                    .await?
                    .unwrap_or_default();
                let applied = "Importing resources are applied, wait for resources be available";
                self.set(IMPORTED, "False", "ManagedClusterImporting", applied)
                    .await?;
                self.kube.delete(&super::import_secret(self.name)).await?;
                self.memory.agent = Some(WorkAgent::new(client));
                self.memory.joins_at = Some(Instant::now() + TICK * 2);
                self.knobs.with(self.name, |knobs| {
                    knobs.klusterlet_lost = false;
                    knobs
                        .imports
                        .extend(secret_data(secret).remove("kubeconfig"));
                });
                Ok(())
            }
        }
    }

    async fn run_klusterlet(&mut self) -> Result<()> {
        if self.memory.agent.is_none() || self.memory.joins_at.is_some_and(|at| at > Instant::now())
        {
            return Ok(());
        }
        let knobs = self.knobs.with(self.name, |knobs| knobs.clone());
        if knobs.offline || knobs.klusterlet_lost {
            let noticed = !knobs.lease_still_fresh && is_true(&self.cluster, AVAILABLE);
            return if noticed {
                self.lose_lease().await
            } else {
                Ok(())
            };
        }
        self.set(
            "ManagedClusterJoined",
            "True",
            "ManagedClusterJoined",
            "Managed cluster joined",
        )
        .await?;
        self.set(
            AVAILABLE,
            "True",
            "ManagedClusterAvailable",
            "Managed cluster is available",
        )
        .await?;
        if self.memory.joins_at.is_some() {
            if !knobs.is_old_importer
                && self.cluster["metadata"]["annotations"][IMMEDIATE_IMPORT] == ""
            {
                self.patch_metadata("annotations", json!({IMMEDIATE_IMPORT: "Completed"}))
                    .await?;
            }
            self.set(
                IMPORTED,
                "True",
                "ManagedClusterImported",
                "Import succeeded",
            )
            .await?;
            self.memory.joins_at = None;
        }
        match &mut self.memory.agent {
            Some(agent) => agent.sync(self.kube, &self.works).await,
            None => Ok(()),
        }
    }

    async fn lose_lease(&mut self) -> Result<()> {
        let message = "Registration agent stopped updating its lease.";
        self.set(
            AVAILABLE,
            "Unknown",
            "ManagedClusterLeaseUpdateStopped",
            message,
        )
        .await
    }

    async fn detach(&mut self) -> Result<()> {
        let forced = !is_true(&self.cluster, AVAILABLE);
        let reason = if forced {
            "ManagedClusterForceDetaching"
        } else {
            "ManagedClusterDetaching"
        };
        self.set(
            IMPORTED,
            "False",
            reason,
            "The managed cluster is being detached now",
        )
        .await?;
        // Upstream also has the klusterlet's own works to wait for, and only a live agent finalizes
        // those.
        let silent = self
            .knobs
            .with(self.name, |knobs| knobs.offline || knobs.klusterlet_lost);
        if self.works.is_empty() && (forced || !silent) {
            return set_finalizers(self.kube, &self.cluster, &[])
                .await
                .map(drop);
        }
        for work in &self.works {
            if !is_deleting(work) {
                self.kube.delete(&Ref::of(work)).await?;
            } else if forced && self.options.product >= Product::Mce {
                set_finalizers(self.kube, work, &[]).await?;
            }
        }
        self.memory.joins_at = None;
        if forced {
            Ok(())
        } else {
            self.run_klusterlet().await
        }
    }

    async fn patch_metadata(&mut self, field: &str, value: Value) -> Result<()> {
        let metadata =
            json!({"resourceVersion": self.cluster["metadata"]["resourceVersion"], field: value});
        self.cluster = self
            .kube
            .patch(&Ref::of(&self.cluster), &json!({"metadata": metadata}))
            .await?;
        Ok(())
    }

    async fn set(&mut self, kind: &str, status: &str, reason: &str, message: &str) -> Result<()> {
        let previous = &self.cluster["status"]["conditions"];
        let new = new_condition(previous, kind, status, reason, message);
        if *condition(&self.cluster, kind) != new {
            let others = items(previous)
                .iter()
                .filter(|old| old["type"] != kind)
                .cloned();
            let status = json!({"conditions": others.chain([new]).collect::<Value>()});
            self.cluster = self
                .kube
                .patch_status(&Ref::of(&self.cluster), &status)
                .await?;
        }
        Ok(())
    }
}
