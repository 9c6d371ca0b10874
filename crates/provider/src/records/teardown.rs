//! Removes the copy, and frees the range, once everything else of the cluster is gone.

use ipnet::Ipv4Net;
use kube::ResourceExt;
use serde_json::json;
use slipway_api::Reason;
use slipway_api::addresses::{AddressPool, Network, overlaps};
use slipway_api::record_copy::{COPY_FINALIZER, CopyRequest, Ending, Leaves, NetworkRequest};
use slipway_clients::hub::Fields;
use slipway_clients::vault::RecordCopy;

use super::index::{self, FRESH};
use super::problem::Problem;
use super::reconcile::{Cx, Outcome, Site};
use super::{fence, moving, objects};
use crate::shared::locked;

fn has_finalizer(cx: &Cx<'_>) -> bool {
    cx.record
        .map
        .finalizers()
        .iter()
        .any(|it| it == COPY_FINALIZER)
}

pub(super) async fn add_finalizer(cx: &mut Cx<'_>) -> Result<(), Problem> {
    if !has_finalizer(cx) {
        let patch = json!({"metadata": {"finalizers": [COPY_FINALIZER]}});
        cx.record.patch(cx.shared, patch).await?;
    }
    Ok(())
}

pub(super) async fn finish(cx: &mut Cx<'_>) -> Result<Outcome, Problem> {
    if !has_finalizer(cx) {
        return Ok(Outcome::NoRecord);
    }
    // A record that is deleted by itself says nothing about its cluster, so the copy stays.
    let composite = cx.record.composite(cx.shared).await?;
    let is_ending = cx.record.content.ending == Some(Ending::Begun);
    let is_teardown = cx.record.composite_reference().is_some()
        && (is_ending || composite.is_none_or(|composite| composite.is_terminating()));
    if is_teardown {
        if has_objects(cx).await? {
            return check_hub(cx).await.map(|()| Outcome::Waiting);
        }
        match remove(cx).await {
            Err(problem) if problem.reason() == Reason::OtherHub => {}
            Err(problem) if problem.is_place_gone() && cx.request.objects.is_empty() => {}
            removed => removed?,
        }
        if is_ending {
            fence::lift_guard(cx).await?;
        }
    }
    let patch = json!({"metadata": {"$deleteFromPrimitiveList/finalizers": [COPY_FINALIZER]}});
    cx.record.patch(cx.shared, patch).await?;
    Ok(Outcome::NoRecord)
}

/// A takeover must stop a teardown that is under way, too.
async fn check_hub(cx: &mut Cx<'_>) -> Result<(), Problem> {
    let Some(place) = &cx.reply.place else {
        return Ok(());
    };
    index::ensure_managed_here(cx.shared, &cx.record.home(place), FRESH).await?;
    cx.is_managed_here = true;
    Ok(())
}

async fn has_objects(cx: &Cx<'_>) -> Result<bool, Problem> {
    let own = cx.shared.records.own_objects.of(cx.record.cluster());
    if own
        .iter()
        .any(|object| !object.is_grant() && object.is_composed())
    {
        return Ok(true);
    }
    for object in objects::of_other_providers(&cx.request) {
        let found = objects::get_if_allowed(cx.shared, object).await?;
        // An object without an owner came from a backup, and this teardown does not delete it.
        if found.is_some_and(|found| found["metadata"]["ownerReferences"].is_array()) {
            return Ok(true);
        }
    }
    Ok(false)
}

async fn remove(cx: &Cx<'_>) -> Result<(), Problem> {
    let Some(place) = cx.reply.place.as_ref().or(cx.request.place.as_ref()) else {
        return Ok(());
    };
    let site = cx.visit(place).await?;
    let is_whole = cx.request.missing_part().is_none() && cx.request.leaves != Leaves::Cluster;
    match &site.copy.value {
        Some(copy) if !cx.continues(copy) || !is_whole => return Ok(()),
        // The listing of a cluster that this claim was refused for is not this claim's to remove.
        None if cx.reply.place.is_none() && cx.has_login(&site).await? => return Ok(()),
        _ => {}
    }
    if let Some(other) = &cx.reply.other_place {
        moving::clear_after_teardown(cx, &site, other).await?;
    }
    // A publication that never came back could not remove these.
    if cx
        .request
        .awaited()
        .any(|(_, object)| object.kind == "VaultPublication")
    {
        moving::discard_logins(cx, &site).await?;
    }
    let listed = locked(&cx.shared.records.ledger)
        .get(&cx.record.owner)
        .cloned();
    let network = listed.map_or(cx.request.network.network.clone(), |listed| listed.network);
    if keeps_range(&cx.request, &network) {
        return leave_network(cx, &site, network).await;
    }
    locked(&cx.shared.records.ledger).remove(&cx.record.owner);
    index::store(cx.shared, &cx.record.home(place), FRESH).await?;
    Ok(site.vault.remove(&site.copy.slot).await?)
}

/// A network that Slipway did not make outlives any cluster. Its range stays taken if a pool could
/// otherwise give it out.
fn keeps_range(request: &CopyRequest, network: &Network) -> bool {
    let NetworkRequest { field, pool, .. } = &request.network;
    let pool = pool.as_ref().map(AddressPool::parsed).unwrap_or_default();
    let is_kept = |range: &Ipv4Net| {
        request.leaves == Leaves::Network || (field.is_none() && overlaps(*range, &pool))
    };
    network.ranges.iter().any(is_kept)
}

/// Keeps the range taken, by a copy without a record. An operator deletes that to free the range.
async fn leave_network(cx: &Cx<'_>, site: &Site, network: Network) -> Result<(), Problem> {
    let (owner, place) = (&cx.record.owner, &site.place);
    locked(&cx.shared.records.ledger).list(owner, place, network, true);
    index::store(cx.shared, &cx.record.home(place), FRESH).await?;
    let mut left = RecordCopy {
        uid: cx.record.uid().to_owned(),
        place: place.clone(),
        ..RecordCopy::default()
    };
    left.request.restoration = cx.request.restoration.clone();
    // The earlier versions hold Secrets, so they must go.
    site.vault.remove(&site.copy.slot).await?;
    let emptied = site.vault.inspect_entry(&place.copy_entry(owner)).await?;
    Ok(site.vault.write_document(&emptied, owner, &left).await?)
}
