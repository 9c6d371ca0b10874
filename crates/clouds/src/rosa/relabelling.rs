//! Says when a hosted pool's labels or taints have changed, since HyperShift gives them to a node
//! only once.
//!
//! The record keeps a digest of what an edited pool's nodes were made with. A cluster whose pools
//! are never edited has no such entry.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use slipway_api::claim::Progress;
use slipway_api::{Diagnostics, Reason, short_digest};
use slipway_engine::layout::{Context, FixedValues};

use slipway_engine::outputs::WORKER_VERSION;

const RECORD_KEY: &str = "nodesMadeWith";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct MadeWith {
    digest: String,
    /// The oldest version of any pool at the edit. When it moves, an upgrade has replaced the
    /// nodes.
    worker_version: Option<String>,
}

fn digest(pool: &Value) -> String {
    let labels = pool["labels"].as_object().cloned().unwrap_or_default();
    let taint = |taint: &Value| {
        json!([
            taint["key"],
            taint["value"].as_str().unwrap_or_default(),
            taint["effect"]
        ])
        .to_string()
    };
    let mut taints: Vec<String> = pool["taints"]
        .as_array()
        .into_iter()
        .flatten()
        .map(taint)
        .collect();
    taints.sort();
    short_digest(&json!([labels, taints]).to_string())
}

pub fn follow(
    context: &Context<'_>,
    fixed_values: &mut FixedValues<'_>,
    diagnostics: &mut Diagnostics,
) {
    let Some(accepted) = context
        .accepted
        .filter(|_| context.progress >= Progress::Built)
    else {
        return;
    };
    let mut recorded: BTreeMap<String, MadeWith> = fixed_values
        .recorded(RECORD_KEY, diagnostics)
        .unwrap_or_default();
    let (worker_version, mut stale) = (context.observed.output(WORKER_VERSION), BTreeMap::new());
    for (name, pool) in context.spec["machinePools"]
        .as_object()
        .into_iter()
        .flatten()
    {
        let is_upgraded = |made: &MadeWith| {
            worker_version.is_some()
                && made.worker_version.is_some()
                && made.worker_version != worker_version
        };
        let earlier = accepted["machinePools"]
            .get(name)
            .filter(|earlier| *earlier != pool && earlier["count"] != 0);
        let made_with = recorded
            .remove(name)
            .filter(|made| !is_upgraded(made))
            .or_else(|| {
                earlier.map(|earlier| MadeWith {
                    digest: digest(earlier),
                    worker_version: worker_version.clone(),
                })
            });
        if let Some(mut made_with) =
            made_with.filter(|made| pool["count"] != 0 && made.digest != digest(pool))
        {
            let message = "has other labels or taints than its nodes were made with, and on a Hosted cluster only new nodes get them";
            let remedy =
                "to give them to every node, add a pool of another name, and then remove this one";
            diagnostics.warn(
                format!("spec.machinePools.{name}"),
                Reason::NotRelabelled,
                message,
                remedy,
            );
            made_with.worker_version = made_with.worker_version.or_else(|| worker_version.clone());
            stale.insert(name, made_with);
        }
    }
    if stale.is_empty() {
        fixed_values.forget(RECORD_KEY);
    } else {
        fixed_values.remember(RECORD_KEY, &stale);
    }
}
