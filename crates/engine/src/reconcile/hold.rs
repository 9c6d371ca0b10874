//! The two answers that change nothing: a refusal, and a request for more resources.

use std::sync::Arc;

use slipway_api::claim::BLUEPRINT_STATUS_FIELDS;
use slipway_api::input::{Input, Readiness};
use slipway_api::status::UPGRADED;
use slipway_api::{Diagnostic, Reason};
use slipway_blueprint::Blueprint;
use slipway_wire::proto::RunFunctionResponse;

use super::{deletion, parse};
use crate::condition::{self, ACCEPTED, Condition, DELETABLE};
use crate::observed::{Inventory, Observed};
use crate::request::Request;
use crate::response::{self, Activity, Answer, Verdict};

/// The fields of a claim's status that the engine writes. A blueprint writes the others.
const ENGINE_STATUS_FIELDS: [&str; 9] = [
    "addressRanges",
    "cloud",
    "endsAt",
    "fixed",
    "inventory",
    "passwordRotation",
    "phase",
    "sleep",
    "upgrade",
];

pub fn refused(request: &Request<'_>, errors: Vec<Diagnostic>) -> Answer {
    let (inventory, blueprint) = (request.observed(), blueprint_of(request));
    let blueprint = blueprint.as_deref();
    let mut conditions: Vec<Condition> = stages(request, blueprint)
        .iter()
        .map(|stage| stage_while_refused(stage, request, blueprint, &inventory, &errors))
        .collect();
    conditions.push(deletion::when_refused(request, blueprint, &inventory));
    conditions.extend(
        request
            .composite
            .condition(UPGRADED)
            .map(Condition::repeated),
    );
    response::refused(request, errors, conditions)
}

/// Crossplane drops this answer and calls again. A caller that does not say that it will may take
/// the answer as final, and must then find everything in it as it was.
pub fn postponed(request: &Request<'_>) -> Answer {
    let mut response = response::start(request, Activity::Moving);
    if !response::will_call_again(request) {
        repeat_observed(&mut response, request);
        let stages = stages(request, blueprint_of(request).as_deref());
        let of_stages: Vec<String> = stages
            .iter()
            .map(|stage| condition::of_stage(stage))
            .collect();
        let kinds = [ACCEPTED, DELETABLE, UPGRADED]
            .into_iter()
            .chain(of_stages.iter().map(String::as_str));
        response::hold_conditions(&mut response, request, kinds);
    }
    Answer {
        response,
        verdict: Verdict::Fetch,
    }
}

/// Repeats every object, and the status, as they are.
pub fn repeat_observed(response: &mut RunFunctionResponse, request: &Request<'_>) {
    let fields = BLUEPRINT_STATUS_FIELDS.iter().chain(&ENGINE_STATUS_FIELDS);
    let status = fields
        .filter_map(|field| Some((*field, request.composite.status?.get(field)?.to_json())))
        .collect();
    response::hold(response, request, status);
}

fn blueprint_of(request: &Request<'_>) -> Option<Arc<Blueprint>> {
    parse::blueprint_of(request, request.kind().ok()?).ok()
}

/// The stages of the blueprint or, if it cannot be compiled, of the built-in one.
fn stages(request: &Request<'_>, blueprint: Option<&Blueprint>) -> Vec<String> {
    let names = |blueprint: &Blueprint| {
        blueprint
            .stages
            .iter()
            .map(|stage| stage.name.clone())
            .collect()
    };
    let built_in = || {
        request
            .engine
            .blueprint(request.kind().ok()?, Input::default())
            .ok()
    };
    blueprint
        .map(names)
        .or_else(|| built_in().as_deref().map(names))
        .unwrap_or_default()
}

/// A stage that was finished still is, unless one of its objects is not ready or is what an error
/// is about.
fn stage_while_refused(
    stage: &str,
    request: &Request<'_>,
    blueprint: Option<&Blueprint>,
    inventory: &Inventory<'_>,
    errors: &[Diagnostic],
) -> Condition {
    let readiness = |key: &str, object: &Observed<'_>| match blueprint
        .and_then(|blueprint| blueprint.entry(key))
    {
        Some(entry) => entry.ready_when,
        None if object.status.is_some() => Readiness::Ready,
        None => Readiness::Exists,
    };
    let is_unready = inventory.iter().any(|(key, object)| {
        object.stage == Some(stage) && !object.is_ready(readiness(key, object))
    });
    let stage_of = |error: &Diagnostic| {
        let entry = blueprint?.entry(error.field.strip_prefix("resources.")?)?;
        Some(blueprint?.stages[entry.stage].name.as_str())
    };
    let has_error = errors
        .iter()
        .any(|error| error.reason != Reason::WouldBeDeleted && stage_of(error) == Some(stage));
    let kind = condition::of_stage(stage);
    match request.composite.condition(&kind) {
        Some(seen) if seen.status == "True" && !is_unready && !has_error => {
            Condition::repeated(seen)
        }
        _ => Condition::on_hold(&kind),
    }
}
