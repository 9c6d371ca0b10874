//! One pass over one object, by the conventions of Crossplane's managed resources.

use std::time::Duration;

use kube::api::{Patch, PatchParams};
use kube::{Api, ResourceExt};
use serde_json::{Value, json};
use slipway_api::Reason;
use slipway_api::provider::{ADOPTED, Managed};

use super::policy::Policy;
use super::status::{self, Verdict};
use super::{Context, Error, Kind, Readiness, Severity, State, events};

const FINALIZER: &str = "finalizer.managedresource.crossplane.io";
pub(super) const EXTERNAL_NAME: &str = "crossplane.io/external-name";
pub(super) const PAUSED: &str = "crossplane.io/paused";
/// Reporting has a deadline of its own, so that a pass which ran out of time can say so.
const REPORT_TIMEOUT: Duration = Duration::from_secs(15);

/// How a pass ends when nothing stops it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Outcome {
    /// Ready, with nothing left to do.
    Settled,
    /// Ready, but the write of this pass was not the last that is due.
    Unfinished,
    /// Left alone until its annotation or policies change.
    Paused,
    /// Deleted, and no longer held by our finalizer.
    Released,
}

/// Acts, then reports. Every path ends in the same status write.
pub(super) async fn run<K: Kind>(kind: &K, cx: &mut Context<K::Resource>) -> Result<Outcome, Error> {
    let result = within(cx.timeout, act(kind, cx)).await.map_err(|error| kind.stopped(cx, error));
    conclude(cx, &result);
    report(cx, &result).await?;
    if cx.is_deleting() && result.is_err() {
        kind.linger(cx).await;
    }
    let is_refused = result.as_ref().is_err_and(|error| error.severity == Severity::Refused);
    let may_update = Policy::of(cx.resource.managed()).is_ok_and(|policy| policy.update);
    if may_update && has_finalizer(&cx.resource) && !cx.is_deleting() && !is_refused && result != Ok(Outcome::Paused) {
        kind.maintain(cx).await;
        report(cx, &result).await?;
    }
    result
}

async fn report<R: Managed>(cx: &mut Context<R>, result: &Result<Outcome, Error>) -> Result<(), Error> {
    within(REPORT_TIMEOUT, async {
        let stored = if *result == Ok(Outcome::Released) { Ok(()) } else { status::store(cx, true).await };
        for event in std::mem::take(&mut cx.events) {
            events::record(&cx.kube, cx.resource.object_ref(&()), event).await;
        }
        stored.map_err(|error| Error::kube("store the status", &error))
    })
    .await
    .inspect_err(|error| tracing::warn!(reason = error.reason.as_str(), "{error}"))
}

/// The kube client retries for minutes, and a cluster may accept a connection and then say nothing.
pub(super) async fn within<T>(limit: Duration, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    let late = |_| Err(Error::failed(Reason::DeadlineExceeded, format!("no answer within {limit:?}; trying again")));
    tokio::time::timeout(limit, work).await.unwrap_or_else(late)
}

async fn act<K: Kind>(kind: &K, cx: &mut Context<K::Resource>) -> Result<Outcome, Error> {
    if cx.is_deleting() && !has_finalizer(&cx.resource) {
        return Ok(Outcome::Released);
    }
    let paused = cx.resource.annotations().get(PAUSED).is_some_and(|value| value == "true");
    if paused || cx.resource.managed().management_policies.is_empty() {
        return Ok(Outcome::Paused);
    }
    let policy = Policy::of(cx.resource.managed())?;
    if cx.is_deleting() && !policy.delete {
        return release(cx).await;
    }
    let external_name = K::external_name(&cx.resource);
    if cx.is_deleting() && (K::adopts(&cx.resource) || cx.resource.annotations().contains_key(ADOPTED)) {
        cx.event(Reason::LeftInPlace, format!("left {external_name} in place, because it was adopted"));
        return release(cx).await;
    }
    if let Some(recorded) = cx.resource.annotations().get(EXTERNAL_NAME).filter(|name| **name != external_name) {
        let message = format!(
            "this object stands for {recorded}, but its spec now names {external_name}; undo the edit, or remove the \
             annotation {EXTERNAL_NAME} to leave {recorded} behind"
        );
        return Err(Error::refused(Reason::ExternalNameChanged, message));
    }
    if cx.is_deleting() { delete(kind, cx).await } else { converge(kind, cx, policy, &external_name).await }
}

async fn converge<K: Kind>(
    kind: &K,
    cx: &mut Context<K::Resource>,
    policy: Policy,
    external_name: &str,
) -> Result<Outcome, Error> {
    let seen = kind.observe(cx).await?;
    if seen.state == State::Absent && !policy.create {
        let message = format!("{external_name} does not exist, and spec.managementPolicies does not allow Create");
        return Err(Error::refused(Reason::NotFound, message));
    }
    set_ready(cx, &seen.readiness);
    // Not sooner: an object that never got this far can be corrected, or deleted, whatever is wrong with it.
    hold(cx, external_name).await?;
    let events_before = cx.events.len();
    let (reason, verb) = match seen.state {
        State::Absent => kind.create(cx, seen.found).await.map(|()| (Reason::CreatedExternalResource, "created"))?,
        State::Outdated if policy.update => {
            kind.update(cx, seen.found).await.map(|()| (Reason::UpdatedExternalResource, "updated"))?
        }
        State::Outdated | State::Current => return settle(cx, seen.readiness),
    };
    if cx.events.len() == events_before {
        cx.event(reason, format!("{verb} {external_name}"));
    }
    // Ready rests on what is read back, never on what was sent.
    let seen = kind.observe(cx).await?;
    let settled = settle(cx, seen.readiness)?;
    Ok(if seen.state == State::Outdated && policy.update { Outcome::Unfinished } else { settled })
}

fn settle<R: Managed>(cx: &mut Context<R>, readiness: Readiness) -> Result<Outcome, Error> {
    set_ready(cx, &readiness);
    match readiness {
        Readiness::Available => Ok(Outcome::Settled),
        Readiness::Waiting { reason, message } => Err(Error::waiting(reason, message)),
    }
}

async fn delete<K: Kind>(kind: &K, cx: &mut Context<K::Resource>) -> Result<Outcome, Error> {
    set_ready(cx, &Readiness::waiting(Reason::Deleting, ""));
    // Whoever else holds the object may still need what it stands for.
    if let Some(other) = cx.resource.finalizers().iter().find(|finalizer| !K::REVOKES && *finalizer != FINALIZER) {
        return Err(Error::waiting(Reason::Deleting, format!("waiting for the finalizer {other} to be removed")));
    }
    let seen = kind.observe(cx).await?;
    if seen.state != State::Absent {
        kind.delete(cx, seen.found).await?;
        if kind.observe(cx).await?.state != State::Absent {
            return Err(Error::waiting(
                Reason::Deleting,
                format!("waiting for {} to go", K::external_name(&cx.resource)),
            ));
        }
    }
    if cx.events.is_empty() {
        cx.event(Reason::DeletedExternalResource, format!("{} is gone", K::external_name(&cx.resource)));
    }
    kind.depart(cx).await;
    release(cx).await
}

pub(super) fn has_finalizer(resource: &impl Managed) -> bool {
    resource.finalizers().iter().any(|finalizer| finalizer == FINALIZER)
}

/// Stores the finalizer and the external name, so that what is then written outside cannot be forgotten.
async fn hold<R: Managed>(cx: &mut Context<R>, external_name: &str) -> Result<(), Error> {
    let mut finalizers = cx.resource.finalizers().to_vec();
    if !has_finalizer(&cx.resource) {
        finalizers.push(FINALIZER.into());
    } else if cx.resource.annotations().contains_key(EXTERNAL_NAME) {
        return Ok(());
    }
    patch_metadata(cx, json!({"finalizers": finalizers, "annotations": {EXTERNAL_NAME: external_name}})).await
}

async fn release<R: Managed>(cx: &mut Context<R>) -> Result<Outcome, Error> {
    let finalizers: Vec<_> = cx.resource.finalizers().iter().filter(|finalizer| *finalizer != FINALIZER).collect();
    let metadata = json!({"finalizers": finalizers});
    patch_metadata(cx, metadata).await.map(|()| Outcome::Released)
}

pub(super) async fn patch_metadata<R: Managed>(cx: &mut Context<R>, mut metadata: Value) -> Result<(), Error> {
    // A merge patch replaces a list whole, so it must fail if anyone has changed the object meanwhile.
    metadata["resourceVersion"] = json!(cx.resource.resource_version());
    let patch = Patch::Merge(json!({"metadata": metadata}));
    match Api::<R>::all(cx.kube.clone()).patch(&cx.resource.name_any(), &PatchParams::default(), &patch).await {
        Ok(patched) => {
            cx.resource = patched;
            Ok(())
        }
        // Routine while Crossplane is labelling a new object, and no cause for a warning.
        Err(kube::Error::Api(status)) if status.is_conflict() && !cx.draft.holds("Ready") => {
            Err(Error::waiting(if cx.is_deleting() { Reason::Deleting } else { Reason::Creating }, ""))
        }
        Err(error) => Err(Error::kube("update the object's metadata", &error)),
    }
}

fn set_ready<R: Managed>(cx: &mut Context<R>, readiness: &Readiness) {
    let verdict = match readiness {
        Readiness::Available => Verdict { holds: true, reason: Reason::Available, message: "" },
        Readiness::Waiting { reason, message } => Verdict { holds: false, reason: *reason, message },
    };
    cx.draft.set("Ready", verdict);
}

/// Turns the end of a pass into conditions. A lasting error is one event, even if its words change at each attempt.
fn conclude<R: Managed>(cx: &mut Context<R>, result: &Result<Outcome, Error>) {
    let success = Verdict { holds: true, reason: Reason::ReconcileSuccess, message: "" };
    match result {
        Ok(Outcome::Released) => {}
        Ok(Outcome::Settled | Outcome::Unfinished) => drop(cx.draft.set("Synced", success)),
        Ok(Outcome::Paused) => {
            let message = "paused by the annotation crossplane.io/paused or by empty spec.managementPolicies";
            if cx.draft.set("Synced", Verdict { holds: false, reason: Reason::ReconcilePaused, message }) {
                cx.event(Reason::ReconciliationPaused, message);
            }
        }
        Err(Error { severity, reason, message }) => {
            if *severity != Severity::Failed || !cx.draft.holds("Ready") {
                cx.draft.set("Ready", Verdict { holds: false, reason: *reason, message });
            }
            if *severity == Severity::Waiting {
                cx.draft.set("Synced", success);
            } else if cx.draft.set("Synced", Verdict { holds: false, reason: Reason::ReconcileError, message })
                && cx.last_reason != Some(*reason)
            {
                cx.warn(*reason, message);
            }
        }
    }
}
