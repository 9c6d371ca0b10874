//! The costliest claims that an API server stores, which takes objects of up to 1.5 MiB.

use anyhow::{Context, Result};
use serde_json::{Value, json};
use slipway_api::merge;
use slipway_wire::proto::{Resource, RunFunctionRequest};
use slipway_wire::{decode, encode};

use crate::requests;

const STORED_BYTES: usize = 1400 << 10;

/// Each with its name. The first two are within every limit that is checked before a tree is built.
pub fn claims(settled: &RunFunctionRequest) -> Result<Vec<(&'static str, RunFunctionRequest)>> {
    let map = |count: usize, key: &dyn Fn(usize) -> String, value: &Value| {
        Value::from_iter((0..count).map(|n| (key(n), value.clone())))
    };
    let label = |n: usize| {
        format!(
            "{}.example.com/{n:063}",
            ["a"; 4].map(|part| part.repeat(59)).join(".")
        )
    };
    let taints = Vec::from_iter(
        (0..16).map(|n| json!({"key": label(n), "value": "v".repeat(63), "effect": "NoSchedule"})),
    );
    let pool =
        json!({"count": 3, "labels": map(32, &label, &"v".repeat(63).into()), "taints": taints});
    let fullest = json!({"machinePools": map(20, &|n| format!("pool{n}"), &pool), "parameters": {"list": vec![0; 9000]}});
    let refused_labels = json!({"fleetLabels": map(100, &|n| format!("{n:05000}"), &"v".into())});
    let specs = [
        ("every pool, label and taint", fullest),
        ("100 fleet labels with long keys", refused_labels),
        (
            "parameters of 700,000 numbers",
            json!({"parameters": {"list": vec![0; STORED_BYTES / 2]}}),
        ),
        (
            "parameters of 100,000 fields",
            json!({"parameters": {"map": map(100_000, &|n| format!("k{n}"), &0.into())}}),
        ),
        (
            "a tag's key of 1.4 MiB",
            json!({"tags": {"k".repeat(STORED_BYTES): "v"}}),
        ),
    ];
    let aro = requests::settled(requests::ARO)?;
    let of_aro = [
        (
            "Aro: parameters of 700,000 numbers",
            json!({"parameters": {"list": vec![0; STORED_BYTES / 2]}}),
        ),
        (
            "Aro: a pullSecret of 500 KiB",
            json!({"pullSecret": "s".repeat(500 << 10)}),
        ),
    ];
    let all = specs
        .into_iter()
        .map(|it| (settled, it))
        .chain(of_aro.into_iter().map(|it| (&aro, it)));
    all.map(|(request, (name, spec))| Ok((name, with_spec(request, spec)?)))
        .collect()
}

fn with_spec(settled: &RunFunctionRequest, spec: Value) -> Result<RunFunctionRequest> {
    let mut request = settled.clone();
    let composite = request
        .observed
        .as_mut()
        .and_then(|state| state.composite.as_mut())
        .context("no composite")?;
    let mut object = decode(composite.bytes())?;
    merge(&mut object, json!({"spec": spec}));
    *composite = Resource::new(encode(&object));
    Ok(request)
}
