//! What it does to a running ROSA cluster when its claim, or a variable of its builder, changes.
//!
//! Where a path has two names, the first is the module's and the second is the RosaCluster's.

use serde_json::Value;
use slipway_api::effect::Consequence::{Destroys, Disruptive, InPlace, NoEffect, RemovesPool};
use slipway_api::effect::{Edit, Effect};

/// What ROSA calls the pools that a cluster starts with.
const FIRST_WORKERS: &str = "workers";
/// The default of this field has changed, so an old claim that leaves it out may stand for either
/// value.
const IMDS_V2: &str = "requireImdsV2";

pub fn assume_imds_v1(old: &mut Value, new: &Value) {
    if old[IMDS_V2].is_null() && new[IMDS_V2] == false {
        old[IMDS_V2] = false.into();
    }
}

pub fn of_imds_in_claim(edit: Edit<'_>) -> Option<Effect> {
    let names_earlier_default =
        edit.path == [IMDS_V2] && edit.old_value().is_null() && *edit.new_value() == false;
    let why = "If the cluster was built with IMDSv2 required, the hub refuses this.";
    names_earlier_default.then(|| Effect::new(NoEffect, why))
}

pub fn of_version(edit: Edit<'_>) -> Option<Effect> {
    match edit.path {
        ["version"] if !edit.new_value().is_null() && edit.after["adopt"].is_object() => {
            Some(Effect::new(
                Disruptive,
                "Upgrades the control plane, then replaces the nodes of the claim's own pools. It cannot be undone.",
            ))
        }
        ["wanted_version" | "version"] if !edit.new_value().is_null() => Some(Effect::new(
            Disruptive,
            "Upgrades the control plane, then replaces or restarts every node. It cannot be undone.",
        )),
        // The module manages the first workers' pools in order to upgrade them.
        ["default_pools"] if edit.removes_an_item() => Some(removal_of(
            FIRST_WORKERS,
            "Deletes the first workers' pools, and the pods on them.",
        )),
        _ => None,
    }
}

/// Only the native builder has this path, and only it can scale the first workers.
pub fn of_worker_count(edit: Edit<'_>) -> Option<Effect> {
    // A plan takes the builder from the settings, which may have changed since the cluster was built.
    let only_native = "If a Workspace has built the cluster, the hub refuses this.";
    (edit.path == ["workers", "count"]).then(|| {
        match edit.new_value().as_u64() < edit.old_value().as_u64() {
            true => Effect::new(
                Disruptive,
                format!("Removes nodes, and evicts the pods on them. {only_native}"),
            ),
            false => Effect::new(InPlace, only_native),
        }
    })
}

pub fn of_proxy(edit: Edit<'_>) -> Option<Effect> {
    let why = "The nodes take up a proxy or a trust bundle by being replaced.";
    edit.path
        .starts_with(&["proxy"])
        .then(|| Effect::new(Disruptive, why))
}

pub fn of_sign_on(edit: Edit<'_>) -> Option<Effect> {
    let is_replaced = matches!(edit.path, ["sign_on" | "signOn", "name" | "issuer"])
        && !edit.old_value().is_null();
    is_replaced.then(Effect::of_other_identity_provider)
}

pub fn of_pools(edit: Edit<'_>) -> Option<Effect> {
    let [pools @ ("machine_pools" | "machinePools"), pool, part @ ..] = edit.path else {
        return None;
    };
    let [old, new] = [edit.before, edit.after].map(|variables| &variables[pools][pool]);
    let deletes = "Deletes the pool's nodes, and the pods on them.";
    Some(match part {
        [] if new.is_null() => removal_of(name_in_claim(pool, edit), deletes),
        _ if new.is_null() => Effect::new(Destroys, deletes),
        ["labels" | "taints", ..] if !is_classic(edit) => {
            Effect::new(InPlace, "Reaches only the nodes that are made from now on.")
        }
        ["replicas" | "max"] if most_nodes(new) < most_nodes(old) => {
            Effect::new(Disruptive, "Removes nodes, and evicts the pods on them.")
        }
        ["taints"]
            if evicting_taints(new)
                .any(|taint| evicting_taints(old).all(|known| known != taint)) =>
        {
            Effect::new(
                Disruptive,
                "Evicts the pods that do not tolerate the new taint.",
            )
        }
        _ => Effect::IN_PLACE,
    })
}

/// Whether an edit at `edited` in `spec.machinePools` is the cause of this edit of the variable
/// `machine_pools`.
pub fn is_from_pool(edited: &[&str], edit: Edit<'_>) -> bool {
    let ([name, field @ ..], [_, pool, part @ ..]) = (edited, edit.path) else {
        return false;
    };
    let is_same_part = match (field, part) {
        ([], _) | (["count" | "autoscaling", ..], ["replicas" | "min" | "max"]) => true,
        _ => field.first() == part.first(),
    };
    name_in_claim(pool, edit) == *name && is_same_part
}

/// A hosted cluster has one pool for each zone, with the zone's number at the end of its name.
fn name_in_claim<'a>(pool: &'a str, edit: Edit<'_>) -> &'a str {
    match pool.rsplit_once('-') {
        Some((name, _)) if !is_classic(edit) => name,
        _ => pool,
    }
}

fn is_classic(edit: Edit<'_>) -> bool {
    edit.before["classic"] == true
}

fn removal_of(pool: &str, why: &str) -> Effect {
    Effect {
        pool: Some(pool.to_owned()),
        ..Effect::new(RemovesPool, why)
    }
}

fn most_nodes(pool: &Value) -> Option<u64> {
    pool["max"].as_u64().or(pool["replicas"].as_u64())
}

fn evicting_taints(pool: &Value) -> impl Iterator<Item = &Value> {
    pool["taints"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|taint| taint["effect"] == "NoExecute")
}
