//! Conditions, and the one place where a managed resource's status is written.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use k8s_openapi::jiff::Timestamp;
use kube::api::{Patch, PatchParams};
use kube::{Api, ResourceExt};
use slipway_api::Reason;
use slipway_api::provider::{Managed, ManagedStatus};

use super::Context;

const RECONCILE_REQUESTED: &str = "crossplane.io/reconcile-requested-at";

/// What a condition says.
pub(super) struct Verdict<'a> {
    pub holds: bool,
    pub reason: Reason,
    pub message: &'a str,
}

/// The conditions of a pass under way.
pub(super) struct Draft {
    stored: Vec<Condition>,
    pub conditions: Vec<Condition>,
    generation: Option<i64>,
}

impl Draft {
    pub fn new(stored: &[Condition], generation: Option<i64>) -> Self {
        Self { stored: stored.into(), conditions: stored.into(), generation }
    }

    pub fn holds(&self, type_: &str) -> bool {
        find(&self.conditions, type_).is_some_and(|condition| condition.status == "True")
    }

    pub fn reason(&self, type_: &str) -> Option<Reason> {
        Reason::parse(&find(&self.conditions, type_)?.reason)
    }

    pub fn message(&self, type_: &str) -> &str {
        find(&self.conditions, type_).map_or("", |condition| &condition.message)
    }

    /// Returns whether this is news: neither stored already nor set earlier in the pass.
    pub fn set(&mut self, type_: &str, verdict: Verdict<'_>) -> bool {
        let status = if verdict.holds { "True" } else { "False" };
        let same = |old: &Condition| {
            old.status == status && old.reason == verdict.reason.as_str() && old.message == verdict.message
        };
        let news = ![&self.stored, &self.conditions].iter().any(|list| find(list, type_).is_some_and(same));
        let unchanged = find(&self.stored, type_).filter(|old| old.status == status);
        let condition = Condition {
            type_: type_.into(),
            status: status.into(),
            reason: verdict.reason.to_string(),
            message: verdict.message.into(),
            observed_generation: self.generation,
            last_transition_time: unchanged.map_or_else(now, |old| old.last_transition_time.clone()),
        };
        match self.conditions.iter_mut().find(|old| old.type_ == type_) {
            Some(old) => *old = condition,
            None => self.conditions.push(condition),
        }
        news
    }

    pub fn remove(&mut self, type_: &str) {
        self.conditions.retain(|condition| condition.type_ != type_);
    }
}

fn find<'a>(conditions: &'a [Condition], type_: &str) -> Option<&'a Condition> {
    conditions.iter().find(|condition| condition.type_ == type_)
}

/// In whole seconds, as the API server stores it, so that a stored condition equals its draft.
fn now() -> Time {
    Time(Timestamp::from_second(Timestamp::now().as_second()).unwrap_or_default())
}

/// Writes the status if it differs, since every write wakes the composite. `finished` ends the pass.
pub(super) async fn store<R: Managed>(cx: &mut Context<R>, finished: bool) -> kube::Result<()> {
    let mut new = ManagedStatus {
        at_provider: cx.at_provider.clone(),
        conditions: cx.draft.conditions.clone(),
        ..cx.stored.clone()
    };
    if finished {
        new.observed_generation = cx.resource.meta().generation;
        let requested = cx.resource.annotations().get(RECONCILE_REQUESTED).cloned();
        new.last_handled_reconcile_at = requested.or(new.last_handled_reconcile_at);
    }
    if new == cx.stored {
        return Ok(());
    }
    // Replacing the status whole needs no resourceVersion, so Crossplane's edits to the object cannot make a pass
    // lose the record of what it did. The UID keeps it off a successor of the same name.
    let patch = serde_json::from_value(serde_json::json!([
        {"op": "test", "path": "/metadata/uid", "value": cx.resource.uid()},
        {"op": "add", "path": "/status", "value": new},
    ]));
    let patch = Patch::Json::<()>(patch.map_err(kube::Error::SerdeError)?);
    let api = Api::<R>::all(cx.kube.clone());
    let patched = api.patch_status(&cx.resource.name_any(), &PatchParams::default(), &patch).await?;
    // Or a later change of the finalizers in this pass would conflict with this very write.
    if patched.meta().generation == cx.resource.meta().generation && patched.finalizers() == cx.resource.finalizers() {
        cx.resource.meta_mut().resource_version = patched.resource_version();
    }
    cx.stored = new;
    Ok(())
}
