//! The `Deletable` condition, which the admission policies read before they let a claim be deleted.
//!
//! The switch in the spec is not enough by itself. A claim that is being deleted is never synced
//! again, and no function runs for it, so all that the deletion depends on must have arrived first.

use slipway_api::Reason;
use slipway_wire::{Node, Object};

use super::assemble::Desired;
use super::observed::Inventory;
use super::pass::Pass;
use super::report::Line;

pub const DELETABLE: &str = "Deletable";

fn orphans(object: Object<'_>) -> bool {
    let policy = |name: &str| object.at(&["spec", name]).map(Node::to_json).unwrap_or_default();
    slipway_api::orphans(&policy("deletionPolicy"), &policy("managementPolicies"))
}

/// `is_asked_for` says whether a Workspace exists or is about to. It turns true a pass ahead of the
/// Workspace, so that the claim has heard of it by the time that there is anything to lose.
pub fn when_composed(pass: &Pass<'_>, is_asked_for: bool, desired: &Desired, inventory: &Inventory<'_>) -> Line {
    line(pass, is_asked_for, || {
        let mut pairs = desired.0.iter().filter_map(|(key, wanted)| Some((key, wanted, inventory.get(key.as_str())?)));
        let (key, ..) =
            pairs.find(|(_, wanted, seen)| orphans(pass.reader.object(wanted.bytes())) && !orphans(seen.object))?;
        Some(format!("{key} is to be kept in the cloud, and that has not reached it yet."))
    })
}

/// Nothing is applied during a refusal, so a policy that may be on its way cannot arrive.
pub fn when_refused(pass: &Pass<'_>, inventory: &Inventory<'_>) -> Line {
    let has_workspace = pass.composite.references().any(|(kind, _)| kind == "Workspace")
        || inventory.values().any(|object| object.kind == "Workspace");
    line(pass, has_workspace, || {
        let Some(blueprint) = &pass.blueprint else {
            return Some("The Composition cannot be read, so it is not known what a deletion should keep.".to_owned());
        };
        let may_be_kept = |key: &str| blueprint.entry(key).is_some_and(|entry| entry.may_orphan);
        let (key, _) =
            inventory.iter().find(|(key, seen)| seen.stage.is_some() && may_be_kept(key) && !orphans(seen.object))?;
        Some(format!(
            "The Composition may ask for {key} to be kept in the cloud, and that cannot reach it while the claim is refused."
        ))
    })
}

fn line(pass: &Pass<'_>, is_asked_for: bool, pending_orphan: impl FnOnce() -> Option<String>) -> Line {
    if !is_asked_for {
        return Line::new(
            DELETABLE,
            true,
            Reason::NoCluster,
            "No cluster has been asked for yet, so there is none to lose.",
        );
    }
    if pass.composite.is_protected() {
        return Line::new(
            DELETABLE,
            false,
            Reason::Protected,
            "Deleting the claim would destroy the cluster. To allow that, set spec.deletionProtection to false.",
        );
    }
    match pending_orphan() {
        Some(why) => Line::new(DELETABLE, false, Reason::OrphanPending, &why),
        None => Line::new(DELETABLE, true, Reason::Unprotected, "Deleting the claim destroys the cluster."),
    }
}
