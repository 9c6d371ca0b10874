//! The loop that runs the stand-ins for Crossplane, the clouds and the Workspace runner, and the
//! steps they share.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};
use tokio::task::JoinSet;

use crate::kube::{ApiError, Kube, Mirror, Ref, condition, is_deleting, items, text};

const TICK: Duration = Duration::from_millis(200);
/// While nothing changes, a round only serves the reconcilers' timers.
const IDLE_ROUND: Duration = Duration::from_secs(1);
const BACK_OFF: Duration = Duration::from_secs(1);

pub(crate) const MANAGED_FINALIZER: &str = "finalizer.managedresource.crossplane.io";

pub(crate) trait Reconciler: Send + 'static {
    fn handles(&self, at: &Ref) -> bool;

    /// Takes one step. It is called up to several times a second, so it must make no request when there
    /// is nothing to do.
    fn reconcile(&mut self, object: &Value) -> impl Future<Output = Result<()>> + Send;
}

/// A running stand-in. Dropping it stops it.
#[derive(Default)]
pub struct Controller {
    pub(crate) tasks: JoinSet<()>,
    failures: Arc<Mutex<BTreeMap<Ref, (Instant, String)>>>,
}

impl Controller {
    pub(crate) fn with(mut self, mirror: &Mirror, mut reconciler: impl Reconciler) -> Self {
        let (mirror, failures) = (mirror.clone(), self.failures.clone());
        self.tasks.spawn(async move {
            let failures = || failures.lock().unwrap_or_else(PoisonError::into_inner);
            let (mut changes_seen, mut last_round) = (0, Instant::now());
            loop {
                tokio::time::sleep(TICK).await;
                if mirror.changes_seen() == changes_seen && last_round.elapsed() < IDLE_ROUND {
                    continue;
                }
                (changes_seen, last_round) = (mirror.changes_seen(), Instant::now());
                for at in mirror
                    .select(|at| reconciler.handles(at))
                    .iter()
                    .map(|object| Ref::of(object))
                {
                    // A round can take long, and the object may have changed since it began.
                    let Some(object) = mirror.get(&at) else {
                        continue;
                    };
                    if failures()
                        .get(&at)
                        .is_some_and(|(when, _)| when.elapsed() < BACK_OFF)
                    {
                        continue;
                    }
                    match reconciler.reconcile(&object).await {
                        // A conflict only means that the mirror was behind.
                        Err(error) if ApiError::code_of(&error) != Some(409) => {
                            failures().insert(at, (Instant::now(), format!("{error:#}")))
                        }
                        _ => failures().remove(&at),
                    };
                }
            }
        });
        self
    }

    /// The objects whose last step failed, and why.
    pub fn failures(&self) -> Vec<String> {
        let failures = self.failures.lock().unwrap_or_else(PoisonError::into_inner);
        failures
            .iter()
            .map(|(object, (_, error))| format!("{object}: {error}"))
            .collect()
    }
}

/// A merge patch that only goes through if the object is still as it was read.
pub(crate) async fn update(kube: &Kube, object: &Value, mut patch: Value) -> Result<Value> {
    patch["metadata"]["resourceVersion"] = object["metadata"]["resourceVersion"].clone();
    kube.patch(&Ref::of(object), &patch).await
}

pub(crate) fn has_finalizer(object: &Value, finalizer: &str) -> bool {
    items(&object["metadata"]["finalizers"])
        .iter()
        .any(|held| held == finalizer)
}

/// Adds the finalizer to a live object that lacks it, and says whether it did.
pub(crate) async fn add_finalizer(kube: &Kube, object: &Value, finalizer: &str) -> Result<bool> {
    let needed = !is_deleting(object) && !has_finalizer(object, finalizer);
    if needed {
        let all: Value = items(&object["metadata"]["finalizers"])
            .iter()
            .cloned()
            .chain([finalizer.into()])
            .collect();
        update(kube, object, json!({"metadata": {"finalizers": all}})).await?;
    }
    Ok(needed)
}

pub(crate) async fn remove_finalizer(kube: &Kube, object: &Value, finalizer: &str) -> Result<()> {
    if has_finalizer(object, finalizer) {
        let rest: Value = items(&object["metadata"]["finalizers"])
            .iter()
            .filter(|held| *held != finalizer)
            .cloned()
            .collect();
        update(kube, object, json!({"metadata": {"finalizers": rest}})).await?;
    }
    Ok(())
}

/// Says so on a paused object, and tells whether it is one. It then keeps even its finalizer.
pub(crate) async fn honour_pause(kube: &Kube, object: &Value) -> Result<bool> {
    let is_paused = object["metadata"]["annotations"]["crossplane.io/paused"] == "true";
    if is_paused {
        set_conditions(
            kube,
            object,
            [new_condition("Synced", "False", "ReconcilePaused", "")],
        )
        .await?;
    }
    Ok(is_paused)
}

/// [`honour_pause`] for a stand-in that leaves ready objects alone, and so must itself report the
/// end of a pause.
pub(crate) async fn follow_pause(kube: &Kube, object: &Value) -> Result<bool> {
    let is_paused = honour_pause(kube, object).await?;
    let has_ended = !is_paused && condition(object, "Synced")["reason"] == "ReconcilePaused";
    if has_ended {
        set_conditions(kube, object, [synced()]).await?;
    }
    Ok(is_paused || has_ended)
}

/// Whether deleting a managed resource also deletes what it stands for.
pub(crate) fn deletes_outside(managed: &Value) -> bool {
    match items(&managed["spec"]["managementPolicies"]) {
        policies if policies.iter().all(|policy| policy == "*") => {
            managed["spec"]["deletionPolicy"] != "Orphan"
        }
        policies => policies.iter().any(|policy| policy == "Delete"),
    }
}

pub(crate) fn owner_reference(owner: &Value, controller: bool) -> Value {
    let mut reference = json!({
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "name": owner["metadata"]["name"],
        "uid": owner["metadata"]["uid"],
    });
    if controller {
        reference["controller"] = true.into();
        reference["blockOwnerDeletion"] = true.into();
    }
    reference
}

pub(crate) fn now() -> String {
    k8s_openapi::jiff::Timestamp::now()
        .strftime("%Y-%m-%dT%H:%M:%SZ")
        .to_string()
}

pub(crate) fn new_condition(kind: &str, status: &str, reason: &str, message: &str) -> Value {
    let mut condition = json!({"type": kind, "status": status, "reason": reason});
    if !message.is_empty() {
        condition["message"] = message.into();
    }
    condition
}

pub(crate) fn available() -> Value {
    new_condition("Ready", "True", "Available", "")
}

pub(crate) fn unready(reason: &str) -> Value {
    new_condition("Ready", "False", reason, "")
}

pub(crate) fn synced() -> Value {
    new_condition("Synced", "True", "ReconcileSuccess", "")
}

pub(crate) fn unsynced(message: &str) -> Value {
    new_condition("Synced", "False", "ReconcileError", message)
}

/// The object's conditions with these set. One that says nothing new keeps its time.
pub(crate) fn with_conditions(object: &Value, updates: impl IntoIterator<Item = Value>) -> Value {
    let mut conditions = items(&object["status"]["conditions"]).to_vec();
    for mut update in updates {
        let old = condition(object, text(&update["type"]));
        if ["status", "reason", "message"]
            .iter()
            .all(|&field| old[field] == update[field])
        {
            continue;
        }
        update["lastTransitionTime"] = now().into();
        match conditions
            .iter_mut()
            .find(|condition| condition["type"] == update["type"])
        {
            Some(slot) => *slot = update,
            None => conditions.push(update),
        }
    }
    conditions.into()
}

/// Writes the conditions, unless the object has them already.
pub(crate) async fn set_conditions(
    kube: &Kube,
    object: &Value,
    updates: impl IntoIterator<Item = Value>,
) -> Result<()> {
    let conditions = with_conditions(object, updates);
    if conditions != object["status"]["conditions"] {
        kube.patch_status(&Ref::of(object), &json!({"conditions": conditions}))
            .await?;
    }
    Ok(())
}

/// Hexadecimal digits, at most 32, that stand for this object and no other.
pub(crate) fn digits(object: &Value, count: usize) -> String {
    text(&object["metadata"]["uid"])
        .chars()
        .filter(char::is_ascii_hexdigit)
        .take(count)
        .collect()
}
