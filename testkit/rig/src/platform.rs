//! Helpers for the tests of what a platform team decides, such as limits and defaults.

use serde_json::Value;
use slipway_api::Diagnostic;
use slipway_api::record_copy::{REPLY_KEY, REQUEST_KEY};
use slipway_engine::Verdict;

use crate::{Cloud, Rig};

pub fn yaml(text: &str) -> Value {
    slipway_manifest::parse_one(text).unwrap()
}

/// A new claim with this patch on its spec, under this profile.
pub fn claim(cloud: Cloud, spec: &str, profile: &str) -> Rig {
    let mut rig = Rig::new(cloud);
    rig.edit_spec(yaml(spec));
    rig.edit_profile(yaml(profile));
    rig
}

/// The warnings of a reconcile that must be accepted.
#[track_caller]
pub fn warnings(rig: &mut Rig) -> Vec<Diagnostic> {
    match rig.reconcile().answer.verdict {
        Verdict::Composed { warnings, .. } => warnings,
        other => panic!("expected the claim to be accepted, got {other:?}"),
    }
}

/// Each diagnostic's field and reason.
pub fn places(diagnostics: &[Diagnostic]) -> Vec<(&str, &str)> {
    diagnostics
        .iter()
        .map(|diagnostic| (diagnostic.field.as_str(), diagnostic.reason.as_str()))
        .collect()
}

/// The warnings of an accepted reconcile that must change no composed object.
#[track_caller]
pub fn undisturbed(rig: &mut Rig) -> Vec<Diagnostic> {
    // The request beside the record may change, because the copy in Vault follows the settings.
    let objects = |rig: &Rig| {
        let mut objects = rig.hub.objects.clone();
        for object in objects.values_mut() {
            if let Some(data) = object.get_mut("data").and_then(Value::as_object_mut) {
                data.retain(|key, _| ![REQUEST_KEY, REPLY_KEY].contains(&key.as_str()));
            }
        }
        objects
    };
    let before = objects(rig);
    let warnings = warnings(rig);
    for (id, object) in &objects(rig) {
        assert_eq!(Some(object), before.get(id), "{id:?} changed");
    }
    warnings
}

/// The YAML blocks of a page of the docs, each with the heading that it stands under.
pub fn snippets(page: &str) -> Vec<(&str, &str)> {
    let sections = page
        .split("\n## ")
        .filter_map(|section| section.split_once('\n'));
    let blocks = sections.flat_map(|(heading, text)| {
        text.split("```yaml\n")
            .skip(1)
            .map(move |rest| (heading, rest))
    });
    blocks
        .map(|(heading, rest)| (heading, rest.split_once("```").unwrap().0))
        .collect()
}
