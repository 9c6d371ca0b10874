//! Admits a cluster's network, and lists the cluster in the index.

use ipnet::Ipv4Net;
use kube::ResourceExt;
use slipway_api::Reason;
use slipway_api::addresses::{AddressPool, Network};
use slipway_api::claim::Progress;
use slipway_api::record_copy::VaultPlace;

use super::index::{self, FRESH};
use super::ledger;
use super::problem::Problem;
use super::reconcile::Cx;
use super::record::{self, Summary};
use crate::shared::locked;

/// Returns the range from the pool, if the request asks for one.
pub(super) async fn store(cx: &Cx<'_>, place: &VaultPlace) -> Result<Option<Ipv4Net>, Problem> {
    let (records, owner, home) = (&cx.shared.records, &cx.record.owner, cx.record.home(place));
    let is_new = cx.progress() < Progress::Network;
    if is_new {
        read_other_records(cx).await?;
    }
    let network = admit(cx, place)?;
    let listing = locked(&records.ledger).get(owner).cloned();
    let stored = || records.indexes.last(&home)?.clusters.get(owner).cloned();
    if stored() != listing
        && let Err(problem) = index::store(cx.shared, &home, FRESH).await
    {
        // If the index has no room for this listing, it must still have room for the others.
        if is_new && stored().is_none() {
            locked(&records.ledger).remove(owner);
        }
        return Err(problem);
    }
    let is_assigned = cx.request.network.assign_clear_of.is_some();
    Ok(network.ranges.first().copied().filter(|_| is_assigned))
}

/// Just after a start, or an upgrade, the ranges of some records are in no index yet.
async fn read_other_records(cx: &Cx<'_>) -> Result<(), Problem> {
    let records = &cx.shared.records;
    for candidate in records.candidates.state() {
        let namespace = candidate.namespace().unwrap_or_default();
        if [cx.record.namespace(), &records.namespace].contains(&namespace.as_str()) {
            record::summary_of(cx.shared, &candidate).await?;
        }
    }
    Ok(())
}

/// Decides and lists under one lock.
fn admit(cx: &Cx<'_>, place: &VaultPlace) -> Result<Network, Problem> {
    let (records, owner, request) = (&cx.shared.records, &cx.record.owner, &cx.request.network);
    let summaries = records.summaries();
    let mut ledger = locked(&records.ledger);
    let listed = ledger.get(owner).cloned();
    if cx.progress() < Progress::Network {
        let pools = summaries.iter().filter_map(|summary| summary.pool.as_ref());
        ledger::check_size(
            request,
            &Vec::from_iter(pools.flat_map(AddressPool::parsed)),
        )?;
        if let Some(left) = listed.as_ref().filter(|listed| listed.is_left) {
            check_returns_to(cx, &left.network, &left.place)?;
        }
    }
    let mut network = ledger.admit(
        owner,
        request,
        cx.progress(),
        &Summary::neighbours(&summaries),
    )?;
    // An adoption learns its ranges only later.
    if let Some(listed) = listed.filter(|_| network.ranges.is_empty() && request.field.is_none()) {
        network.ranges = listed.network.ranges;
    }
    ledger.list(owner, place, network.clone(), false);
    Ok(network)
}

/// A name has one listing. So while it holds a network that an earlier claim has left behind, a new
/// claim of that name may only use that network again.
fn check_returns_to(cx: &Cx<'_>, left: &Network, place: &VaultPlace) -> Result<(), Problem> {
    let request = &cx.request.network;
    let ranges = &request.network.ranges;
    if request.field.is_none() && (ranges.is_empty() || *ranges == left.ranges) {
        return Ok(());
    }
    let entry = place.copy_entry(&cx.record.owner);
    Err(Problem::refusal(
        "metadata.name",
        Reason::NameTaken,
        "is that of an earlier claim whose network was left behind, and still holds its range",
        format!(
            "give this claim another name or, if that network is gone, have the platform team delete the Vault entry {entry}"
        ),
    ))
}
