//! The copies of records in Vault. These tests write the records, and so stand in for the function.

mod copies;
mod moves;
mod teardown;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use slipway_api::claim::{API_VERSION, Progress};
use slipway_api::record_copy::{
    CopyReply, CopyRequest, RECORD_KEY, REPLY_KEY, REQUEST_KEY, VaultPlace,
};
use slipway_engine::{Identity, Record};
use testkit::kube::{Ref, text};
use testkit::wait;

use super::rig::{API, Rig};
use crate::lifecycle::tenant::CLUSTER_LABEL;

/// One cluster's record, in the provider's namespace.
struct Cluster {
    identity: Identity,
    map: Ref,
}

fn place(provider_config: &str, mount: &str, prefix: &str) -> VaultPlace {
    VaultPlace {
        provider_config: provider_config.into(),
        mount: mount.into(),
        prefix: prefix.into(),
    }
}

fn usual_place() -> VaultPlace {
    place("default", "secret", "clusters")
}

fn request_at(place: &VaultPlace) -> CopyRequest {
    CopyRequest {
        place: Some(place.clone()),
        ..CopyRequest::default()
    }
}

impl Cluster {
    /// The installation is the test's own, and so is its index.
    fn new(rig: &Rig, claim: &str) -> Self {
        let identity = Identity::new(&rig.namespace, &rig.namespace, "rosa", claim);
        let name = format!("{}-record", identity.name);
        Self {
            map: Ref::namespaced("v1", "ConfigMap", &rig.namespace, &name),
            identity,
        }
    }

    fn owner(&self) -> String {
        self.identity.owner()
    }

    /// The record's composite does not exist, so deleting the record counts as a teardown.
    fn manifest(&self, progress: Progress, pinned: &VaultPlace, fixed: Value) -> Value {
        let mut record = Record::new(self.identity.clone());
        record.progress = progress;
        record.fixed = fixed.as_object().cloned().unwrap_or_default();
        record.settings.extend([
            ("providerConfig".into(), json!(pinned.provider_config)),
            ("vault.mount".into(), json!(pinned.mount)),
            ("vault.prefix".into(), json!(pinned.prefix)),
        ]);
        json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": self.metadata(&self.map.name, self.map.namespace.as_deref()),
            "data": {RECORD_KEY: record.to_text()},
        })
    }

    fn metadata(&self, name: &str, namespace: Option<&str>) -> Value {
        let composite =
            json!({"apiVersion": API_VERSION, "kind": "xRosa", "name": "gone", "uid": "gone"});
        let mut metadata = json!({"name": name, "labels": {CLUSTER_LABEL: self.identity.name}, "ownerReferences": [composite]});
        if let Some(namespace) = namespace {
            metadata["namespace"] = namespace.into();
        }
        metadata
    }

    async fn write(
        &self,
        rig: &Rig,
        progress: Progress,
        pinned: &VaultPlace,
        request: &CopyRequest,
    ) -> Result<()> {
        let mut map = self.manifest(progress, pinned, Value::Null);
        map["data"][REQUEST_KEY] = request.to_text().into();
        rig.kube.apply(&map).await.map(drop)
    }

    /// Applies the publication of the cluster's Secret.
    async fn publish(&self, rig: &Rig, place: &VaultPlace) -> Result<Ref> {
        let entry = place.entry(&self.owner());
        let source = json!({"namespace": rig.namespace, "name": self.identity.name});
        let publication = json!({
            "apiVersion": API,
            "kind": "VaultPublication",
            "metadata": self.metadata(&self.identity.name, None),
            "spec": {
                "providerConfigRef": {"name": place.provider_config},
                "forProvider": {"owner": self.owner(), "sourceSecretRef": source, "mount": entry.mount, "path": entry.path},
            },
        });
        Ok(Ref::of(&rig.kube.apply(&publication).await?))
    }

    async fn reply(&self, rig: &Rig) -> Result<CopyReply> {
        let map = rig.kube.get(&self.map).await?.context("no record")?;
        Ok(serde_json::from_str(text(&map["data"][REPLY_KEY]))?)
    }

    async fn wait_for_reply(
        &self,
        rig: &Rig,
        what: &str,
        check: impl Fn(&CopyReply) -> bool,
    ) -> Result<CopyReply> {
        wait::until(what, || async {
            let reply = self.reply(rig).await?;
            ensure!(check(&reply), "{reply:#?}");
            Ok(reply)
        })
        .await
    }

    /// The message and the remedy.
    async fn wait_for_problem(&self, rig: &Rig, reason: &str) -> Result<String> {
        let has_it =
            |reply: &CopyReply| reply.problem.as_ref().is_some_and(|it| it.reason == reason);
        let problem = self.wait_for_reply(rig, reason, has_it).await?.problem;
        Ok(problem.unwrap_or_default().to_diagnostic().to_string())
    }

    async fn wait_until_copied(&self, rig: &Rig) -> Result<CopyReply> {
        self.wait_for_reply(rig, "the copy", |reply| {
            reply.place.is_some() && reply.problem.is_none() && !reply.awaits_vault
        })
        .await
    }

    /// The document in Vault, or null.
    async fn copy(&self, rig: &Rig, place: &VaultPlace) -> Result<Value> {
        let entry = read(rig, &place.copy_entry(&self.owner())).await?;
        Ok(serde_json::from_str(text(&entry["json"])).unwrap_or_default())
    }
}

/// The live values of an entry, or null. The mount `kv` has version 1.
async fn read(rig: &Rig, entry: &slipway_api::provider::VaultEntryRef) -> Result<Value> {
    let found = match entry.mount.as_str() {
        "kv" => rig
            .vault
            .read(&entry.to_string())
            .await?
            .map(|mut it| it["data"].take()),
        mount => rig.vault.kv_get(mount, &entry.path).await?,
    };
    Ok(found.unwrap_or_default())
}
