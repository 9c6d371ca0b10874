//! The `Deletable` condition, which the admission policies read before they let a claim be deleted.
//!
//! `spec.deletionProtection` is not enough by itself. A claim that is being deleted is never synced
//! again, and no function runs for it, so all that the deletion depends on must have arrived first.

use slipway_api::Reason;
use slipway_api::record_copy::{CopyRequest, Leaves};
use slipway_blueprint::Blueprint;
use slipway_wire::{Node, Object};

use super::confirmation::Confirmation;
use super::decide::Decision;
use super::exchange::Exchange;
use super::place::Placement;
use crate::condition::{Condition, DELETABLE};
use crate::observed::Inventory;
use crate::record::Record;
use crate::request::Request;
use crate::response::Desired;

fn orphans(object: Object<'_>) -> bool {
    let policy = |name: &str| {
        object
            .at(&["spec", name])
            .map(Node::to_json)
            .unwrap_or_default()
    };
    let adoption = object
        .at(&["spec", "forProvider", "adopt"])
        .and_then(Node::as_object);
    slipway_api::orphans(&policy("deletionPolicy"), &policy("managementPolicies"))
        || adoption
            .is_some_and(|adoption| !adoption.get("destroyWithObject").is_some_and(Node::is_true))
}

/// What a deletion would leave in the cloud, as the objects are now.
pub fn leaves(request: &Request<'_>, decision: &Decision<'_>, placement: &Placement<'_>) -> Leaves {
    if request.composite.leaves_cluster() {
        return Leaves::Network;
    }
    let kept = placement.slots.iter().filter(|slot| {
        let entry = slot.instance.entry;
        entry.may_orphan
            && entry.irreplaceable
            && slot.observed.is_some_and(|it| orphans(it.object))
    });
    kept.fold(Leaves::Nothing, |so_far, slot| match so_far {
        _ if decision.is_builder(slot) => Leaves::Cluster,
        Leaves::Nothing if slot.instance.entry.stage == 0 => Leaves::Network,
        _ => so_far,
    })
}

/// A teardown would destroy the objects that are back, and leave the cluster without them.
pub fn while_taking_up(copy: &CopyRequest, confirmation: &Confirmation<'_>) -> Option<Condition> {
    let key = copy.missing_part()?;
    let message = format!(
        "The cluster is being taken up from Vault, and {key} is not back yet, so a deletion would destroy only a part \
         of it. If it never comes back, the platform team can give its resource up with {}.",
        confirmation.command(key)
    );
    Some(Condition::new(DELETABLE, false, Reason::TakingUp, &message))
}

/// `is_asked_for` says whether the builder's object exists or is about to.
pub fn when_composed(
    request: &Request<'_>,
    is_asked_for: bool,
    desired: &Desired,
    inventory: &Inventory<'_>,
) -> Condition {
    condition(request, is_asked_for, || {
        let mut pairs = desired
            .0
            .iter()
            .filter_map(|(key, wanted)| Some((key, wanted, inventory.get(key.as_str())?)));
        let (key, ..) = pairs.find(|(_, wanted, seen)| {
            orphans(request.reader.object(wanted.bytes())) && !orphans(seen.object)
        })?;
        Some(format!(
            "{key} is to be kept in the cloud, and that has not reached it yet."
        ))
    })
}

/// Nothing is applied during a refusal, so a new deletion policy cannot reach its object.
pub fn when_refused(
    request: &Request<'_>,
    blueprint: Option<&Blueprint>,
    inventory: &Inventory<'_>,
) -> Condition {
    // The composite's own kind may be what is refused, so any builder's object counts.
    let is_builder = |kind: &str| {
        request
            .engine
            .kinds()
            .any(|known| known.builder_of_kind(kind).is_some())
    };
    let is_asked_for = request
        .composite
        .references()
        .any(|reference| is_builder(reference.kind))
        || inventory.values().any(|object| is_builder(object.kind));
    if inventory.values().any(|object| object.stage.is_some())
        && let Some(holder) = inventory.get(Record::KEY)
    {
        let exchange = Exchange::read(holder);
        if exchange.is_fenced() {
            let message = "Another hub manages the cluster, so this hub must not destroy it.";
            return Condition::new(DELETABLE, false, Reason::OtherHub, message);
        }
        if let Some(key) = exchange.stored.missing_part() {
            let message =
                format!("{key} cannot be taken up from Vault while the claim is refused.");
            return Condition::new(DELETABLE, false, Reason::TakingUp, &message);
        }
    }
    condition(request, is_asked_for, || {
        let Some(blueprint) = blueprint else {
            return Some(
                "The Composition cannot be read, so it is not known what a deletion should keep."
                    .to_owned(),
            );
        };
        let may_be_kept = |key: &str| {
            blueprint.entry(key).is_some_and(|entry| {
                entry.may_orphan || (is_builder(&entry.kind) && request.composite.leaves_cluster())
            })
        };
        let (key, _) = inventory.iter().find(|(key, seen)| {
            seen.stage.is_some() && may_be_kept(key) && !orphans(seen.object)
        })?;
        Some(format!(
            "The Composition may ask for {key} to be kept in the cloud, and that cannot reach it while the claim is refused."
        ))
    })
}

fn condition(
    request: &Request<'_>,
    is_asked_for: bool,
    pending_orphan: impl FnOnce() -> Option<String>,
) -> Condition {
    if !is_asked_for {
        return Condition::new(
            DELETABLE,
            true,
            Reason::NoCluster,
            "No cluster has been asked for yet, so there is none to lose.",
        );
    }
    let (would, does, reason) = match request.composite.leaves_cluster() {
        true => (
            "remove the cluster's credentials from Vault, and leave it running",
            "leaves the cluster running, because it is adopted",
            Reason::LeavesCluster,
        ),
        false => (
            "destroy the cluster",
            "destroys the cluster",
            Reason::Unprotected,
        ),
    };
    if request.composite.is_protected() {
        let message = format!(
            "Deleting the claim would {would}. To allow that, set spec.deletionProtection to false."
        );
        return Condition::new(DELETABLE, false, Reason::Protected, &message);
    }
    match pending_orphan() {
        Some(why) => Condition::new(DELETABLE, false, Reason::OrphanPending, &why),
        None => Condition::new(
            DELETABLE,
            true,
            reason,
            &format!("Deleting the claim {does}."),
        ),
    }
}
