//! What it does to a running ARO cluster when its claim's version or workers change.
//!
//! These are judged on the claim. The objects that carry them out may not exist before the edit.

use serde_json::Value;
use slipway_api::effect::Consequence::{Disruptive, InPlace, RemovesPool};
use slipway_api::effect::{Edit, Effect};
use slipway_api::version::{Minor, Version};

use super::workers::DEFAULT_COUNT;

const EVICTS: &str = "Removes nodes, and evicts the pods on them.";

pub fn of_claim(edit: Edit<'_>) -> Option<Effect> {
    match edit.path {
        ["version"] => of_version(edit),
        ["workers"] | ["workers", "count"] => of_worker_count(edit),
        ["machinePools", inside @ ..] => of_pools(inside, edit),
        _ => None,
    }
}

fn of_version(edit: Edit<'_>) -> Option<Effect> {
    let (old, new) = (edit.old_value().as_str(), edit.new_value().as_str()?);
    let upgrades = "the control plane, then restarts every node. It cannot be undone.";
    let is_certain = old.is_some_and(|old| {
        Minor::named_in(old) < Minor::named_in(new)
            || Version::read(old).is_some_and(|old| Some(old) < Version::read(new))
    });
    let why = match is_certain {
        true => format!("Upgrades {upgrades}"),
        false => format!("If the cluster runs an older version, this upgrades {upgrades}"),
    };
    Some(Effect::new(Disruptive, why))
}

fn of_worker_count(edit: Edit<'_>) -> Option<Effect> {
    let [old, new] = [edit.before, edit.after].map(|spec| count(&spec["workers"]));
    // A plan cannot see whether Slipway keeps their number already.
    let why = match new < old {
        true => EVICTS,
        false => {
            "Sets the first workers to this number. If there are more, because somebody has scaled them from \
                  inside the cluster, it removes nodes and evicts the pods on them."
        }
    };
    (old != new).then(|| Effect::new(Disruptive, why))
}

fn of_pools(inside: &[&str], edit: Edit<'_>) -> Option<Effect> {
    let [before, after] = [edit.before, edit.after].map(|spec| &spec["machinePools"]);
    let [name, part @ ..] = inside else {
        let removed = before
            .as_object()?
            .keys()
            .find(|name| after[name].is_null());
        return removed.map(|name| removal_of(name));
    };
    let (old, new) = (&before[name], &after[name]);
    Some(match part {
        _ if old.is_null() => return None,
        _ if new.is_null() => removal_of(name),
        ["labels" | "taints", ..] => {
            Effect::new(InPlace, "Reaches only the nodes that are made from now on.")
        }
        ["count" | "autoscaling", ..] if most(new) < most(old) => Effect::new(Disruptive, EVICTS),
        _ => return None,
    })
}

fn removal_of(pool: &str) -> Effect {
    Effect {
        pool: Some(pool.to_owned()),
        ..Effect::new(
            RemovesPool,
            "Deletes the pool's nodes, and the pods on them.",
        )
    }
}

fn count(machines: &Value) -> u64 {
    machines["count"].as_u64().unwrap_or(DEFAULT_COUNT.into())
}

fn most(pool: &Value) -> u64 {
    pool["autoscaling"]["max"]
        .as_u64()
        .unwrap_or_else(|| count(pool))
}
