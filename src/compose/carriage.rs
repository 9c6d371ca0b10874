//! Refuses a claim field that a platform's own blueprint or module would drop without a word.

use serde_json::Value;

use crate::api::Findings;
use crate::api::rules::field_of;
use crate::blueprint::Blueprint;
use crate::layout::{Carrier, KindProfile};

/// `has_own_module` is false while a Workspace keeps another module than the Input's.
/// `accepted` is the spec that an existing cluster was last accepted with.
pub fn check(
    profile: &KindProfile,
    blueprint: &Blueprint,
    has_own_module: bool,
    spec: &Value,
    accepted: Option<&Value>,
    findings: &mut Findings,
) {
    // A blueprint without a Workspace builds no cluster for the field to be missing from.
    if !(blueprint.is_customised || has_own_module) || blueprint.kinds().all(|(_, kind)| kind != "Workspace") {
        return;
    }
    for Carrier { field, idle, layout, variable } in profile.carriers {
        let Some(value) = field_of(spec, field) else { continue };
        let is_idle = *value == false || idle.is_some_and(|idle| value == idle);
        let place = format!("spec.{field}");
        if is_idle || findings.refuses(&place) {
            continue;
        }
        let is_passed_on = blueprint.reads_claim(&place)
            || layout.is_some_and(|path| blueprint.reads_layout(path))
            // A platform may force on every cluster what this claim asks for.
            || variable.and_then(|name| blueprint.constant_variable(name)).is_some_and(|it| it == value || *it == true);
        let module = blueprint.module.as_ref().filter(|_| has_own_module);
        let lack = if !is_passed_on {
            "the platform's blueprint does not read it".to_owned()
        } else if let Some(variable) = variable.filter(|name| module.is_some_and(|it| !it.declares("variable", name))) {
            format!("the platform's module has no variable {variable}")
        } else {
            continue;
        };
        let remedy = "take it out, or ask the platform team to pass it on as the built-in blueprint and module do";
        // The platform's own edit must not stop every cluster that has the field.
        if accepted.and_then(|spec| field_of(spec, field)) == Some(value) {
            findings.warn(place, "NotOffered", format!("has no effect, because {lack}"), remedy);
        } else {
            findings.fault(place, "NotOffered", format!("would have no effect, because {lack}"), remedy);
        }
    }
}
