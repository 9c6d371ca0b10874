//! The remedies for ROSA's errors that depend on the claim, the cluster's state or the module.

use slipway_api::settings::WorkspaceProvider;
use slipway_engine::diagnosis::{Advice, Failure, Lifecycle};
use slipway_workspace::WorkspaceFailure;
use slipway_workspace::diagnoses::RESTORE_STATE;

use crate::rosa::pools;

pub const VERSION: &str = "spec.version";
pub const POOLS: &str = "spec.machinePools";
pub const EXISTING_NETWORK: &str = "spec.existingNetwork";

/// The module imports what its own interrupted run made, but only later runs show whether this
/// resource is from such a run. A running cluster gives the same error if both its state and its
/// record are lost.
pub fn unknown_to_state(failure: &Failure<'_>, removal: &str) -> Advice {
    let if_lost = format!(
        "if this claim has had a cluster on any hub, leave that alone, and {RESTORE_STATE}"
    );
    let can_import = failure.runner() == WorkspaceProvider::OpenTofu
        && !failure.says("rhcs_cluster_rosa_classic");
    if failure.is_unbuilt() && failure.heals_itself() && can_import {
        return Advice::platform(format!(
            "{if_lost}. If an interrupted run made this, Slipway tries to take it up. If this stays for half an hour, \
             {removal}"
        ));
    }
    Advice::platform(format!("{if_lost}. Otherwise {removal}"))
}

pub fn cluster_left(failure: &Failure<'_>) -> Advice {
    if failure.claim.lifecycle != Lifecycle::Deleting {
        return failure.unknown_advice();
    }
    let is_built_in = failure.heals_itself() && !failure.claim.has_own_module;
    let is_hosted = failure.claim.spec["controlPlaneType"] != "Classic";
    let removal = if is_built_in && is_hosted && failure.runner() == WorkspaceProvider::OpenTofu {
        "Slipway tries to find and delete it. If it is not uninstalling after half an hour, remove it"
    } else {
        "Remove it, and no other,"
    };
    Advice::platform(format!(
        "if `rosa list clusters` still shows this claim's cluster, an interrupted run made it. {removal} with `rosa \
         delete cluster`. If its roles are gone, add `--best-effort`, and then remove all in AWS that has its name in \
         the tag api.openshift.com/name, or its infra id in a tag kubernetes.io/cluster/"
    ))
}

pub fn rejected_pool(failure: &Failure<'_>) -> Advice {
    // The module changes nothing of the first workers' pools but their version.
    if failure.says("machine_pool.default[") {
        return Advice::at(
            VERSION,
            "the first workers cannot follow this version; set the one that the error allows",
        );
    }
    let pools = failure.claim.spec["machinePools"].as_object();
    let name = pools::named_in(
        failure.text,
        failure.claim.spec["controlPlaneType"] == "Classic",
    );
    let field = match name.filter(|name| pools.is_some_and(|pools| pools.contains_key(*name))) {
        Some(name) => format!("{POOLS}.{name}"),
        None => POOLS.to_owned(),
    };
    let remedy = if failure.says("cannot be changed") {
        "this pool exists, so put its machines back; for other machines, add a pool of another name"
    } else {
        "correct the pool, or take it out. The cluster and its other pools are unharmed"
    };
    Advice::at(field, remedy)
}

pub fn unfit_subnets(failure: &Failure<'_>) -> Advice {
    if !failure.sets(EXISTING_NETWORK) {
        return Advice::platform(
            "Slipway made these subnets. Check that the AWS provider and the Workspace use the same account, and \
             undo what a policy or the Composition did to them",
        );
    }
    let repair = if failure.says("kubernetes.io/role/") {
        "have the subnets' owner add the tag that the error names"
    } else {
        "have the subnets' owner check that they are in the cluster's account and region, and as the error asks"
    };
    let advice = Advice::at(EXISTING_NETWORK, repair);
    if failure.is_unbuilt() {
        return advice.followed_by(", or correct the subnets or spec.machineCidr in the claim");
    }
    advice
}
