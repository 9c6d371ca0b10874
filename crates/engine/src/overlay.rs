//! Gives a kind's second builder a blueprint, and lets one Composition serve both builders.
//!
//! A hub can have clusters of both builders under one Composition. So where an Input names the first
//! builder's entry, it means whichever object builds the cluster, and what it says about an entry
//! that only the other builder has does not apply.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use slipway_api::input::Input;
use slipway_api::{Diagnostic, Reason, merge};
use slipway_blueprint::entry_of;

use crate::kind::ClusterKind;

/// What a builder changes in the built-in blueprint.
#[derive(Default, Deserialize)]
struct Overlay {
    patches: BTreeMap<String, Value>,
    /// They take the place of the first builder's entry.
    resources: Vec<Value>,
}

impl Overlay {
    /// A test compiles every built-in blueprint, so an overlay that cannot be read is never shipped.
    fn of(kind: &dyn ClusterKind) -> Option<Self> {
        Self::deserialize(slipway_manifest::parse_one(kind.overlay()?).ok()?).ok()
    }
}

/// The name of the first builder's entry, and of the one that stands for it under this kind's builder.
pub fn alias(kind: &dyn ClusterKind) -> Option<(&'static str, &'static str)> {
    let (first, own) = (
        kind.variants().first()?.builder().entry_name(),
        kind.builder().entry_name(),
    );
    (first != own).then_some((first, own))
}

pub fn apply(kind: &dyn ClusterKind, blueprint: &mut Value) {
    let (Some((replaced, _)), Some(mut overlay)) = (alias(kind), Overlay::of(kind)) else {
        return;
    };
    let Some(entries) = blueprint["resources"].as_array_mut() else {
        return;
    };
    for mut entry in std::mem::take(entries) {
        let name = entry["name"].as_str().unwrap_or_default();
        if name == replaced {
            entries.append(&mut overlay.resources);
            continue;
        }
        if let Some(patch) = overlay.patches.remove(name) {
            merge(&mut entry, patch);
        }
        entries.push(entry);
    }
}

/// The Input as it applies to `blueprint`, which is this kind's builder's.
pub fn adapt(
    kind: &dyn ClusterKind,
    input: &Input,
    blueprint: &Value,
) -> Result<Input, Diagnostic> {
    let mut input = input.clone();
    if input.patches.is_empty() && input.omit.is_empty() {
        return Ok(input);
    }
    let entries = blueprint["resources"]
        .as_array()
        .into_iter()
        .flatten()
        .chain(&input.resources);
    let present: Vec<Value> = entries.map(|entry| entry["name"].clone()).collect();
    let is_absent = |name: &str| !present.iter().any(|it| it == name);
    let overlays = kind
        .variants()
        .iter()
        .filter_map(|variant| Overlay::of(*variant));
    let of_overlays: Vec<Value> = overlays.flat_map(|overlay| overlay.resources).collect();
    let is_anothers =
        |name: &str| is_absent(name) && of_overlays.iter().any(|entry| entry["name"] == name);
    input.patches.retain(|name, _| !is_anothers(name));
    input.omit.retain(|key| !is_anothers(entry_of(key)));

    let Some((first, own)) = alias(kind).filter(|(first, _)| is_absent(first)) else {
        return Ok(input);
    };
    input
        .omit
        .iter_mut()
        .filter(|key| *key == first)
        .for_each(|key| *key = own.to_owned());
    if let Some(patch) = input.patches.remove(first)
        && !input.patches.contains_key(own)
    {
        // Dropping such a patch without a word could drop a rule of the platform's.
        let is_builders_own = [
            "/template/spec/forProvider",
            "/template/spec/providerConfigRef",
            "/template/apiVersion",
        ];
        let names_resource = patch
            .pointer("/template/metadata/annotations/crossplane.io~1external-name")
            .is_some();
        if names_resource
            || is_builders_own
                .iter()
                .any(|path| patch.pointer(path).is_some())
        {
            let object = kind.builder().object_kind();
            return Err(Diagnostic::new(
                format!("input.patches.{first}"),
                Reason::InvalidBlueprint,
                format!("changes fields that the {object} of this cluster does not share"),
                format!(
                    "say what the {object} needs in patches.{own}, or write {{}} there if it needs nothing"
                ),
            ));
        }
        input.patches.insert(own.to_owned(), patch);
    }
    Ok(input)
}
