//! Usages and ClusterUsages: the in-use label, ownership by the user, and the replay of a refused
//! delete.

use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};
use tokio::task::JoinSet;

use super::COMPOSITE_LABEL;
use crate::controller::{
    Reconciler, add_finalizer, available, has_finalizer, owner_reference, remove_finalizer,
    set_conditions, update,
};
use crate::kube::{Kube, Mirror, Ref, is_deleting, items, text};

pub(super) const IN_USE_LABEL: &str = "crossplane.io/in-use";
pub(super) const ATTEMPT_ANNOTATION: &str = "usage.crossplane.io/deletion-attempt-with-policy";
const FINALIZER: &str = "usage.apiextensions.crossplane.io";
const REPLAY_DELAY: Duration = Duration::from_secs(2);

pub(super) struct Usages {
    kube: Kube,
    mirror: Mirror,
    replays: JoinSet<()>,
}

impl Reconciler for Usages {
    fn handles(&self, at: &Ref) -> bool {
        at.api_version.starts_with("protection.crossplane.io/")
    }

    async fn reconcile(&mut self, usage: &Value) -> Result<()> {
        if is_deleting(usage) {
            return self.release(usage).await;
        }
        if add_finalizer(&self.kube, usage, FINALIZER).await? {
            return Ok(());
        }
        let Some(used) = self.seen(&end(usage, "of")) else {
            return Ok(());
        };
        if used["metadata"]["labels"][IN_USE_LABEL] != "true" {
            update(
                &self.kube,
                &used,
                json!({"metadata": {"labels": {IN_USE_LABEL: "true"}}}),
            )
            .await?;
        }
        if usage["spec"]["by"].is_object() {
            let Some(user) = self.seen(&end(usage, "by")) else {
                return Ok(());
            };
            let mut owners = items(&usage["metadata"]["ownerReferences"]).to_vec();
            if owners
                .iter()
                .all(|owner| owner["uid"] != user["metadata"]["uid"])
            {
                owners.push(owner_reference(&user, false));
                update(
                    &self.kube,
                    usage,
                    json!({"metadata": {"ownerReferences": owners}}),
                )
                .await?;
            }
        }
        set_conditions(&self.kube, usage, [available()]).await
    }
}

impl Usages {
    pub(super) fn new(kube: &Kube, mirror: &Mirror) -> Self {
        Self {
            kube: kube.clone(),
            mirror: mirror.clone(),
            replays: JoinSet::new(),
        }
    }

    /// A namespaced Usage may name a cluster-scoped object, and then its namespace is ignored.
    fn seen(&self, at: &Ref) -> Option<std::sync::Arc<Value>> {
        self.mirror.get(at).or_else(|| {
            self.mirror.get(&Ref {
                namespace: None,
                ..at.clone()
            })
        })
    }

    async fn release(&mut self, usage: &Value) -> Result<()> {
        let waits = usage["spec"]["by"].is_object()
            && usage["metadata"]["labels"][COMPOSITE_LABEL].is_string();
        if !has_finalizer(usage, FINALIZER) || waits && self.seen(&end(usage, "by")).is_some() {
            return Ok(());
        }
        if let Some(used) = self.kube.get(&end(usage, "of")).await? {
            if usages_of(&self.kube, &self.mirror, &used)
                .await?
                .iter()
                .all(|other| Ref::of(other) == Ref::of(usage))
            {
                update(
                    &self.kube,
                    &used,
                    json!({"metadata": {"labels": {IN_USE_LABEL: null}}}),
                )
                .await?;
            }
            let policy = text(&used["metadata"]["annotations"][ATTEMPT_ANNOTATION]).to_owned();
            if usage["spec"]["replayDeletion"] == true && !policy.is_empty() {
                let kube = self.kube.clone();
                self.replays.spawn(async move {
                    tokio::time::sleep(REPLAY_DELAY).await;
                    // Tried once. If another Usage refuses it, that one's release replays it.
                    let _ = kube.delete_with(&Ref::of(&used), &policy).await;
                });
            }
        }
        remove_finalizer(&self.kube, usage, FINALIZER).await
    }
}

/// The object that a Usage names under `of` or `by`.
fn end(usage: &Value, side: &str) -> Ref {
    let end = &usage["spec"][side];
    let namespace = end["resourceRef"]["namespace"]
        .as_str()
        .or(usage["metadata"]["namespace"].as_str());
    Ref {
        namespace: namespace.map(Into::into),
        ..Ref::cluster(
            text(&end["apiVersion"]),
            text(&end["kind"]),
            text(&end["resourceRef"]["name"]),
        )
    }
}

/// The Usages that protect this object. They match on its group, not its version.
///
/// Crossplane finds them in its cache too. A list from the API server would decode every Usage of the
/// hub for each delete.
pub(super) async fn usages_of(kube: &Kube, mirror: &Mirror, object: &Value) -> Result<Vec<Value>> {
    let at = Ref::of(object);
    let kind = if at.namespace.is_some() {
        "Usage"
    } else {
        "ClusterUsage"
    };
    let identity = |at: &Ref| {
        let group = at.api_version.rsplit_once('/').unwrap_or_default().0;
        (
            group.to_owned(),
            at.kind.clone(),
            at.namespace.clone(),
            at.name.clone(),
        )
    };
    let mut usages = Vec::new();
    for cached in mirror.select(|it| it.kind == kind) {
        if cached["spec"]["of"]["resourceRef"]["name"] == at.name
            && identity(&end(&cached, "of")) == identity(&at)
        {
            // On a busy machine the mirror can still have a Usage when its delete is replayed.
            usages.extend(kube.get(&Ref::of(&cached)).await?);
        }
    }
    Ok(usages)
}
