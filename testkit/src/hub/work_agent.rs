//! A stand-in for the klusterlet's work agent.
//!
//! As upstream: manifests are applied in order and each fails alone; a `manifestConfig` that
//! matches nothing is ignored; `Available` means only that an object exists; and unless a work
//! orphans its objects, deleting it deletes them. Unlike upstream, unknown fields are errors, and a
//! failed work is retried every second. An applied work's objects are read every second at first,
//! and less often the longer its status stays the same.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};

use super::{is_deleting, new_condition, set_finalizers};
use crate::kube::{Kube, Ref, condition, items, text};

const FINALIZER: &str = "cluster.open-cluster-management.io/manifest-work-cleanup";
const POLL: Duration = Duration::from_secs(1);
const SLOWEST_POLL: Duration = Duration::from_secs(15);

pub(super) struct WorkAgent {
    cluster: Kube,
    /// By the work's UID.
    polls: HashMap<String, Poll>,
}

struct Poll {
    due: Instant,
    /// When the work last failed or got a new status.
    quiet_since: Instant,
}

impl WorkAgent {
    pub fn new(cluster: Kube) -> Self {
        Self {
            cluster,
            polls: HashMap::new(),
        }
    }

    pub async fn sync(&mut self, hub: &Kube, works: &[&Value]) -> Result<()> {
        for work in works {
            if is_deleting(work) {
                self.finalize(hub, work).await?;
            } else if items(&work["metadata"]["finalizers"]).is_empty() {
                set_finalizers(hub, work, &[FINALIZER]).await?;
            } else {
                self.reconcile(hub, work).await?;
            }
        }
        Ok(())
    }

    async fn finalize(&self, hub: &Kube, work: &Value) -> Result<()> {
        if work["spec"]["deleteOption"]["propagationPolicy"] != "Orphan" {
            for manifest in items(&work["spec"]["workload"]["manifests"]) {
                self.cluster.delete(&Ref::of(manifest)).await?;
            }
        }
        set_finalizers(hub, work, &[]).await.map(drop)
    }

    async fn reconcile(&mut self, hub: &Kube, work: &Value) -> Result<()> {
        let (uid, generation) = (
            text(&work["metadata"]["uid"]),
            &work["metadata"]["generation"],
        );
        let applied = condition(work, "Applied");
        let changed = applied["observedGeneration"] != *generation;
        let now = Instant::now();
        let last = self.polls.get(uid).filter(|_| !changed);
        if last.is_some_and(|poll| now < poll.due) {
            return Ok(());
        }
        let quiet_since = last.map_or(now, |poll| poll.quiet_since);
        self.polls.insert(
            uid.into(),
            Poll {
                due: now + POLL,
                quiet_since: now,
            },
        );

        let apply = changed || applied["status"] != "True";
        let mut manifests = Vec::new();
        for ordinal in 0..items(&work["spec"]["workload"]["manifests"]).len() {
            manifests.push(self.reconcile_manifest(work, ordinal, apply).await?);
        }
        let summary = |index: usize, kind: &str, [good, bad]: [&str; 2]| {
            let all = manifests
                .iter()
                .all(|manifest| manifest["conditions"][index]["status"] == "True");
            let (status, reason) = if all { ("True", good) } else { ("False", bad) };
            let mut condition =
                new_condition(&work["status"]["conditions"], kind, status, reason, "");
            condition["observedGeneration"] = generation.clone();
            condition
        };
        let conditions = [
            summary(
                0,
                "Applied",
                ["AppliedManifestWorkComplete", "AppliedManifestWorkFailed"],
            ),
            summary(
                1,
                "Available",
                ["ResourcesAvailable", "ResourcesNotAvailable"],
            ),
        ];
        let status = json!({"conditions": conditions, "resourceStatus": {"manifests": manifests}});
        if status != work["status"] {
            hub.patch_status(&Ref::of(work), &status).await?;
        } else if !apply {
            let due = now + ((now - quiet_since) / 4).clamp(POLL, SLOWEST_POLL);
            self.polls.insert(uid.into(), Poll { due, quiet_since });
        }
        Ok(())
    }

    async fn reconcile_manifest(&self, work: &Value, ordinal: usize, apply: bool) -> Result<Value> {
        let manifest = &work["spec"]["workload"]["manifests"][ordinal];
        let at = Ref::of(manifest);
        let (group, version) = at
            .api_version
            .rsplit_once('/')
            .unwrap_or(("", &at.api_version));
        let namespace = at.namespace.as_deref().unwrap_or_default();
        let collection = self
            .cluster
            .collection(&at.api_version, &at.kind, None)
            .await;
        let resource = collection
            .as_deref()
            .ok()
            .and_then(|path| path.rsplit('/').next())
            .unwrap_or_default();
        let config = items(&work["spec"]["manifestConfigs"])
            .iter()
            .find(|config| {
                let field = |name: &str| text(&config["resourceIdentifier"][name]);
                [
                    field("group"),
                    field("resource"),
                    field("namespace"),
                    field("name"),
                ] == [group, resource, namespace, &at.name]
            });
        let config = config.unwrap_or(&Value::Null);

        let outcome = match &collection {
            Err(_) => Err(format!(
                "the server doesn't have a resource type {:?}",
                at.kind
            )),
            Ok(_) if !apply => Ok(()),
            Ok(_) => self
                .apply(manifest, &config["updateStrategy"])
                .await
                .map_err(|error| format!("{error:#}")),
        };
        let previous = &work["status"]["resourceStatus"]["manifests"][ordinal]["conditions"];
        let applied = match outcome {
            Ok(()) => new_condition(
                previous,
                "Applied",
                "True",
                "AppliedManifestComplete",
                "Apply manifest complete",
            ),
            Err(error) => {
                let message = format!("Failed to apply manifest: {error}");
                new_condition(
                    previous,
                    "Applied",
                    "False",
                    "AppliedManifestFailed",
                    &message,
                )
            }
        };
        let found = self.cluster.get(&at).await;
        let (status, reason) = match &found {
            Ok(Some(_)) => ("True", "ResourceAvailable"),
            Ok(None) => ("False", "ResourceNotAvailable"),
            Err(_) => ("Unknown", "FetchingResourceFailed"),
        };
        let object = found.ok().flatten().unwrap_or_default();
        let paths = items(&config["feedbackRules"])
            .iter()
            .flat_map(|rule| items(&rule["jsonPaths"]));
        let values = paths.filter_map(|path| {
            let value = json_path(&object, text(&path["path"]))?.as_str()?;
            Some(json!({"name": path["name"], "fieldValue": {"type": "String", "string": value}}))
        });
        Ok(json!({
            "resourceMeta": {
                "ordinal": ordinal, "group": group, "version": version, "kind": at.kind,
                "resource": resource, "namespace": namespace, "name": at.name,
            },
            "conditions": [applied, new_condition(previous, "Available", status, reason, "")],
            "statusFeedback": {"values": values.collect::<Value>()},
        }))
    }

    async fn apply(&self, manifest: &Value, strategy: &Value) -> Result<()> {
        match (
            strategy["type"].as_str().unwrap_or("Update"),
            self.cluster.get(&Ref::of(manifest)).await,
        ) {
            ("ReadOnly", _) | ("CreateOnly", Ok(Some(_))) => Ok(()),
            ("ServerSideApply", _) => self
                .cluster
                .apply_as("work-agent", manifest)
                .await
                .map(drop),
            (_, Ok(Some(existing))) => {
                // The default strategy replaces all that the manifest leaves out.
                let mut replacement = manifest.clone();
                replacement["metadata"]["resourceVersion"] =
                    existing["metadata"]["resourceVersion"].clone();
                self.cluster.replace(&replacement).await.map(drop)
            }
            _ => self.cluster.create(manifest).await.map(drop),
        }
    }
}

/// Follows fields, and filters of the form `[?(@.key=="value")]`.
fn json_path<'a>(object: &'a Value, path: &str) -> Option<&'a Value> {
    let fields = |from: &'a Value, path: &str| from.pointer(&path.replace('.', "/"));
    let Some((list, rest)) = path.split_once("[?(@.") else {
        return fields(object, path);
    };
    let (key, rest) = rest.split_once("==\"")?;
    let (wanted, rest) = rest.split_once("\")]")?;
    json_path(
        items(fields(object, list)?)
            .iter()
            .find(|item| item[key] == wanted)?,
        rest,
    )
}
