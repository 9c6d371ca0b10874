//! Keeps a hub that has been taken over from changing or destroying its former clusters.
//!
//! Other providers know nothing of Vault, so their objects are paused. That takes a moment, and a
//! hub may not reach Vault at all. So a teardown must also be let through by the provider, which
//! asks Vault first.

use serde_json::{Value, json};
use slipway_api::Reason;
use slipway_api::claim::Progress;
use slipway_api::composite::resource_refs;
use slipway_api::record_copy::{ASK_VAULT, FENCED};
use slipway_clients::hub::{Fields, PAUSED};

use super::claims::{self, ClaimState};
use super::index::{self, FRESH};
use super::objects;
use super::problem::Problem;
use super::reconcile::Cx;
use super::record::composite_object;

/// A hub whose login Vault refuses may have been replaced, because the new hub takes that login over.
pub(super) fn calls_for_pause(reason: Reason) -> bool {
    matches!(reason, Reason::OtherHub | Reason::VaultLoginFailed)
}

/// Pauses the cluster's objects, or lets them go on. `failure` is how the reconcile has ended.
pub(super) async fn follow(cx: &mut Cx<'_>, failure: Option<Reason>) -> Result<(), Problem> {
    let is_copied = cx.reply.place.is_some() || cx.reply.awaits_vault;
    let must_pause = match failure {
        Some(Reason::OtherHub | Reason::ClusterMissing) => true,
        Some(reason) => calls_for_pause(reason) && is_copied,
        None => false,
    };
    // The other hub may change the cluster, so the record must be checked again after a takeover.
    cx.reply.awaits_vault |= failure == Some(Reason::OtherHub);
    if must_pause && objects::of_other_providers(&cx.request).next().is_some() {
        cx.reply.has_paused = true;
        if let Some(problem) = cx.reply.problem.as_mut().filter(|it| !it.is_refusal) {
            problem.message +=
                ". Its resources are paused, because another hub may have taken over";
        }
        cx.record.store_reply(cx.shared, &cx.reply).await?;
        set_paused(cx, true).await?;
    } else if cx.reply.has_paused && cx.is_managed_here && !cx.reply.awaits_vault {
        set_paused(cx, false).await?;
        // An awaited object may still come from a backup, with its pause.
        cx.reply.has_paused = cx.request.awaited().next().is_some();
    }
    Ok(())
}

async fn set_paused(cx: &Cx<'_>, is_wanted: bool) -> Result<(), Problem> {
    let mut objects = Vec::from_iter(objects::of_other_providers(&cx.request));
    // An object that was dropped while it was paused could never finish its deletion.
    let leaving = cx.record.content.removals.values();
    objects.extend(
        leaving.filter(|it| !is_wanted && it.namespace.is_none() && !it.kind.ends_with("Usage")),
    );
    // A Workspace can do the most harm.
    objects.sort_by_key(|object| object.kind != "Workspace");
    let mut outcome = Ok(());
    for object in objects {
        let change = async {
            let Some(found) = objects::get_if_allowed(cx.shared, object).await? else {
                return Ok(());
            };
            let value = match is_wanted {
                true if !found.is_paused() => Value::from("true"),
                false if found.annotation(FENCED).is_some() => Value::Null,
                _ => return Ok(()),
            };
            objects::annotate(cx.shared, object, json!({PAUSED: value, FENCED: value})).await
        };
        outcome = outcome.and(change.await);
    }
    Ok(outcome?)
}

/// Marks the composite so that the guards refuse to delete it, until its claim is being deleted and
/// Vault says that this hub manages the cluster.
pub(super) async fn guard_composite(cx: &mut Cx<'_>) -> Result<(), Problem> {
    let Some(reference) = cx.record.composite_reference().cloned() else {
        return Ok(());
    };
    let composite = composite_object(&reference.kind, &reference.name);
    match claims::state(cx.shared, &cx.record.owner) {
        ClaimState::Present
            if cx.reply.place.is_some()
                && cx.progress() >= Progress::Network
                && cx.reply.guarded.as_ref() != Some(&reference.uid) =>
        {
            objects::annotate(cx.shared, &composite, json!({ASK_VAULT: "true"})).await?;
            cx.reply.guarded = Some(reference.uid);
        }
        ClaimState::Terminating | ClaimState::Absent => {
            let found = cx.record.composite(cx.shared).await?.unwrap_or_default();
            if found.annotation(ASK_VAULT).is_some() && may_be_torn_down(cx, &found).await? {
                cx.reply.guarded = None;
                objects::annotate(cx.shared, &composite, json!({ASK_VAULT: null})).await?;
            }
        }
        ClaimState::Present | ClaimState::Unknown => {}
    }
    Ok(())
}

/// A composite outlives a cluster that has reached its end date, and has nothing left to guard.
pub(super) async fn lift_guard(cx: &Cx<'_>) -> Result<(), Problem> {
    let found = cx.record.composite(cx.shared).await?.unwrap_or_default();
    if found.annotation(ASK_VAULT).is_some() {
        let composite = composite_object(found["kind"].text(), found.name());
        objects::annotate(cx.shared, &composite, json!({ASK_VAULT: null})).await?;
    }
    Ok(())
}

async fn may_be_torn_down(cx: &Cx<'_>, composite: &Value) -> Result<bool, Problem> {
    let holds_any = resource_refs(composite).iter().any(|reference| {
        let mut objects = cx.request.objects.values();
        objects.any(|object| reference["name"] == object.name)
    });
    if !holds_any {
        return Ok(true);
    }
    let Some(place) = cx.reply.place.as_ref().filter(|_| !cx.reply.awaits_vault) else {
        return Ok(false);
    };
    match index::ensure_managed_here(cx.shared, &cx.record.home(place), FRESH).await {
        // The rest of the reconcile may find that the entries have moved.
        Err(problem) if problem.is_place_gone() => Ok(false),
        // A cluster that is only partly taken up would lose only that part.
        answer => answer.map(|_| cx.request.missing_part().is_none()),
    }
}
