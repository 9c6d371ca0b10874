//! A VaultPublication with its Secret and its entry, as the tests of the loop and of the kind use
//! it.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use testkit::kube::{Ref, condition, secret, text};
use testkit::wait;

use super::rig::{API, CANARY, Rig};

pub const OWNER: &str = "slipway.crossplane.io/owner";

/// Needs no provider, and creates nothing until asked.
pub struct Publication {
    pub object: Ref,
    pub source: Ref,
    pub mount: &'static str,
    pub path: String,
}

/// The values of a source whose password is the `n`-th.
pub fn values(n: u32) -> Value {
    json!({"username": "admin", "password": format!("{CANARY}-{n}")})
}

impl Publication {
    pub fn new(rig: &Rig, name: &str) -> Self {
        let (object, source) = (
            Ref::cluster(API, "VaultPublication", name),
            Ref::secret(&rig.namespace, name),
        );
        Self {
            object,
            source,
            mount: "secret",
            path: rig.path(name),
        }
    }

    /// A ready publication of `values(1)`.
    pub async fn published(rig: &Rig, name: &str) -> Result<Self> {
        let publication = Self::new(rig, name);
        publication.publish(rig, json!({})).await?;
        Ok(publication)
    }

    /// Publishes `values(1)`, and returns the ready object.
    pub async fn publish(&self, rig: &Rig, spec: Value) -> Result<Value> {
        self.set_source(rig, &values(1)).await?;
        self.apply(rig, spec).await?;
        self.wait_until_settled(rig).await
    }

    /// Applies the object with these fields in its spec, besides the source, mount and path.
    pub async fn apply(&self, rig: &Rig, mut spec: Value) -> Result<Value> {
        spec["forProvider"]["sourceSecretRef"] =
            json!({"namespace": self.source.namespace, "name": self.source.name});
        spec["forProvider"]["mount"] = self.mount.into();
        spec["forProvider"]["path"] = self.path.clone().into();
        let metadata = json!({"name": self.object.name});
        rig.kube
            .apply(&json!({"apiVersion": API, "kind": "VaultPublication", "metadata": metadata, "spec": spec}))
            .await
    }

    pub async fn annotate(&self, rig: &Rig, key: &str, value: Option<&str>) -> Result<()> {
        rig.kube
            .patch(
                &self.object,
                &json!({"metadata": {"annotations": {key: value}}}),
            )
            .await
            .map(drop)
    }

    pub async fn set_source(&self, rig: &Rig, values: &Value) -> Result<()> {
        let values = values.as_object().context("not a map")?;
        let pairs: Vec<_> = values
            .iter()
            .map(|(key, value)| (key.as_str(), text(value)))
            .collect();
        let source = secret(&rig.namespace, &self.source.name, &pairs);
        match rig.kube.get(&self.source).await? {
            Some(_) => rig.kube.replace(&source).await.map(drop),
            None => rig.kube.create(&source).await.map(drop),
        }
    }

    /// The live values in Vault.
    pub async fn entry(&self, rig: &Rig) -> Result<Option<Value>> {
        match self.mount {
            "kv" => Ok(rig
                .vault
                .read(&format!("kv/{}", self.path))
                .await?
                .map(|mut answer| answer["data"].take())),
            mount => rig.vault.kv_get(mount, &self.path).await,
        }
    }

    pub async fn metadata(&self, rig: &Rig) -> Result<Value> {
        Ok(rig
            .vault
            .kv_metadata(self.mount, &self.path)
            .await?
            .unwrap_or_default())
    }

    pub async fn wait_for_entry(&self, rig: &Rig, expected: &Value) -> Result<()> {
        wait::until("the Vault entry", || async {
            let entry = self.entry(rig).await?;
            ensure!(entry.as_ref() == Some(expected), "it is {entry:?}");
            Ok(())
        })
        .await
    }

    pub async fn wait_for_version(&self, rig: &Rig, version: u64) -> Result<Value> {
        rig.kube
            .wait_for(&self.object, "a version", |it| {
                it["status"]["atProvider"]["version"] == version
            })
            .await
    }

    pub async fn wait_until_settled(&self, rig: &Rig) -> Result<Value> {
        let settled = |it: &Value| {
            it["status"]["observedGeneration"] == it["metadata"]["generation"]
                && conditions(it) == ["True Available", "True ReconcileSuccess"]
        };
        rig.kube
            .wait_for(&self.object, "Ready and Synced", settled)
            .await
    }

    /// Waits until `Synced` is false with these words in its message, and returns the object.
    pub async fn wait_for_error(&self, rig: &Rig, words: &str) -> Result<Value> {
        rig.kube
            .wait_for(&self.object, words, |it| {
                text(&condition(it, "Synced")["message"]).contains(words)
            })
            .await
    }

    pub async fn delete(&self, rig: &Rig) -> Result<()> {
        rig.kube.delete(&self.object).await?;
        rig.kube.wait_until_gone(&self.object).await
    }
}

/// `Ready` and `Synced`, each as `<status> <reason>`.
pub fn conditions(object: &Value) -> [String; 2] {
    ["Ready", "Synced"]
        .map(|kind| condition(object, kind))
        .map(|it| format!("{} {}", text(&it["status"]), text(&it["reason"])))
}

/// How many writes the provider has sent to Vault.
pub fn vault_writes(rig: &Rig) -> usize {
    rig.taps
        .count(|call| call.server == "vault" && call.is_write())
}
