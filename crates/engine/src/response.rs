//! The three kinds of response. Each passes on what earlier steps of the pipeline asked for.

use prost::Message;
use serde_json::{Value, json};
use slipway_api::input::{Input, Readiness};
use slipway_api::{Diagnostic, Reason, merge};
use slipway_blueprint::{Blueprint, STATUS_FIELDS, hold_whole};
use slipway_wire::proto::{self, Capability, Ready, Resource, RunFunctionResponse, Severity, State, Status, Target};
use slipway_wire::{self as wire, Node};

use super::assemble::{Composed, Desired};
use super::deletion::{self, DELETABLE};
use super::observed::{Condition as Seen, Inventory};
use super::pass::Pass;
use super::report::{ACCEPTED, Line, Pace, condition_of, sentences};
use super::{Answer, Verdict};

/// What Crossplane accepts. It has no setting for more.
pub const MAX_RESPONSE_BYTES: usize = 4 << 20;

/// An ordinary build opens Crossplane's circuit breaker, after which only the TTL moves it on.
pub const MOVING_SECONDS: i64 = 5;
/// Required resources are not watched, and an open breaker drops even the composite's own edits.
pub const WAITING_SECONDS: i64 = 20;
/// Every reconcile applies every object, changed or not.
pub const SETTLED_SECONDS: i64 = 600;

/// The fields of a claim's status that the engine writes. A blueprint writes the others.
const ENGINES_STATUS_FIELDS: [&str; 2] = ["fixed", "phase"];

pub fn start(pass: &Pass<'_>, seconds: i64) -> RunFunctionResponse {
    let tag = pass.request.meta.as_ref().map(|meta| meta.tag.clone()).unwrap_or_default();
    RunFunctionResponse {
        meta: Some(proto::ResponseMeta { tag, ttl: Some(proto::Duration { seconds, nanos: 0 }) }),
        desired: pass.request.desired.clone(),
        context: pass.request.context.clone(),
        requirements: Some(pass.required.requirements()),
        ..RunFunctionResponse::default()
    }
}

pub fn composed(
    pass: &Pass<'_>,
    Composed { resources, status, report, deletable }: Composed,
) -> Result<Answer, Diagnostic> {
    let seconds = match report.pace {
        Pace::Moving => MOVING_SECONDS,
        Pace::Settled if !pass.composite.is_throttled(pass.now) => SETTLED_SECONDS,
        Pace::Waiting | Pace::Settled => WAITING_SECONDS,
    };
    let mut response = start(pass, seconds);
    add_desired(&mut response, pass, resources, status, report.is_ready);
    // A result is an event each time, so warnings are only sent when they change.
    if pass.composite.condition(ACCEPTED).is_none_or(|seen| seen.message != report.accepted.message) {
        response.results.extend(
            report.warnings.iter().map(|warning| result(Severity::Warning, warning.reason, warning.to_string())),
        );
    }
    response.conditions =
        [report.accepted].into_iter().chain(report.stages).chain([deletable]).map(condition).collect();
    check_size(&response)?;
    Ok(Answer { response, verdict: Verdict::Composed { warnings: report.warnings, obstacles: report.obstacles } })
}

/// Crossplane drops this answer and calls again. A caller that does not say it will may instead take
/// it as final, and must then find in it everything as it was.
pub fn fetch(pass: &Pass<'_>) -> Answer {
    let mut response = start(pass, MOVING_SECONDS);
    if !will_call_again(pass) {
        hold(&mut response, pass);
        let kinds = [ACCEPTED, DELETABLE]
            .map(str::to_owned)
            .into_iter()
            .chain(stages(pass).into_iter().map(|stage| condition_of(&stage)));
        response.conditions =
            kinds.filter_map(|kind| pass.composite.condition(&kind)).map(|seen| condition(repeated(seen))).collect();
    }
    match check_size(&response) {
        Ok(()) => Answer { response, verdict: Verdict::Fetch },
        Err(diagnostic) => refused(pass, vec![diagnostic]),
    }
}

/// Repeats every object, and the status, as they are.
pub fn hold(response: &mut RunFunctionResponse, pass: &Pass<'_>) {
    let fields = STATUS_FIELDS.iter().chain(&ENGINES_STATUS_FIELDS);
    let status = fields.filter_map(|field| Some((*field, pass.composite.status?.get(field)?.to_json()))).collect();
    hold_with(response, pass, status);
}

pub fn hold_with(response: &mut RunFunctionResponse, pass: &Pass<'_>, status: Value) {
    let mut held = Desired::default();
    let is_ready = pass.composite.condition("Ready").is_some_and(|ready| ready.status == "True");
    // Whose they are may not be known yet. A later step overwrites its own.
    for (key, object) in pass.observed().into_iter().filter(|(key, _)| !pass.is_an_earlier_steps(key)) {
        held.add(key, hold_whole(object.object), is_ready);
    }
    add_desired(response, pass, held, status, is_ready);
}

pub fn will_call_again(pass: &Pass<'_>) -> bool {
    pass.request.meta.as_ref().is_some_and(|meta| meta.capabilities().any(|can| can == Capability::RequiredResources))
}

pub fn refused(pass: &Pass<'_>, errors: Vec<Diagnostic>) -> Answer {
    let inventory = pass.observed();
    let stages = stages(pass).into_iter().map(|stage| stage_while_refused(&stage, pass, &inventory, &errors));
    let others = stages.chain([deletion::when_refused(pass, &inventory)]).collect();
    refused_with(pass, errors, others)
}

/// A claim never shows a Fatal result, so the reason also goes out as a condition and as a Warning.
///
/// Crossplane turns every condition that is not among `others` to Unknown.
pub fn refused_with(pass: &Pass<'_>, errors: Vec<Diagnostic>, others: Vec<Line>) -> Answer {
    let reason = errors.first().map_or(Reason::Refused, |diagnostic| diagnostic.reason);
    let accepted = Line::new(
        ACCEPTED,
        false,
        reason,
        &format!("{}\nNothing is changed until this is put right.", sentences(&errors)),
    );
    let mut response = start(pass, WAITING_SECONDS);
    response.results =
        [Severity::Warning, Severity::Fatal].map(|severity| result(severity, reason, accepted.message.clone())).into();
    response.conditions = [accepted].into_iter().chain(others).map(condition).collect();
    if check_size(&response).is_err() {
        // Crossplane reads neither after a Fatal result.
        (response.desired, response.context, response.requirements) = (None, None, None);
    }
    Answer { response, verdict: Verdict::Refused(errors) }
}

/// A stage that was finished still is, unless one of its objects says otherwise or is at fault.
fn stage_while_refused(stage: &str, pass: &Pass<'_>, inventory: &Inventory<'_>, errors: &[Diagnostic]) -> Line {
    let kind = condition_of(stage);
    let entry_of = |key: &str| pass.blueprint.as_ref()?.entry(key);
    let is_unready = inventory.iter().any(|(key, object)| {
        let when = entry_of(key)
            .map_or(if object.status.is_some() { Readiness::Ready } else { Readiness::Exists }, |entry| {
                entry.ready_when
            });
        object.stage == Some(stage) && !object.is_ready(when)
    });
    let is_at_fault =
        errors.iter().filter(|diagnostic| diagnostic.reason != Reason::WouldBeDeleted).any(|diagnostic| {
            let entry = diagnostic.field.strip_prefix("resources.").and_then(entry_of);
            entry
                .zip(pass.blueprint.as_ref())
                .is_some_and(|(entry, blueprint)| blueprint.stages[entry.stage].name == stage)
        });
    match pass.composite.condition(&kind) {
        Some(seen) if seen.status == "True" && !is_unready && !is_at_fault => repeated(seen),
        _ => on_hold(&kind),
    }
}

pub fn on_hold(kind: &str) -> Line {
    Line::new(kind, false, Reason::Refused, &format!("On hold: the {ACCEPTED} condition says why."))
}

/// The stages of the blueprint or, if there is none to be had, of the built-in one.
fn stages(pass: &Pass<'_>) -> Vec<String> {
    let built_in = || pass.catalog.blueprint(pass.composite.claim_kind().ok()?.profile(), Input::default()).ok();
    let names = |blueprint: &Blueprint| blueprint.stages.iter().map(|stage| stage.name.clone()).collect();
    pass.blueprint.clone().or_else(built_in).as_deref().map(names).unwrap_or_default()
}

pub fn add_desired(response: &mut RunFunctionResponse, pass: &Pass<'_>, ours: Desired, status: Value, is_ready: bool) {
    let State { composite, resources } = response.desired.get_or_insert_default();
    let observed = pass.request.observed.iter().flat_map(|state| &state.resources);
    let is_shared = !resources.is_empty()
        || observed
            .filter(|(key, _)| !ours.0.contains_key(*key))
            .any(|(_, object)| super::observed::Observed::read(object, pass.reader).cluster.is_none());
    if resources.is_empty() {
        *resources = ours.0
    } else {
        resources.extend(ours.0)
    }

    let composite: &mut Resource = composite.get_or_insert_default();
    let mut object = Node::Object(pass.reader.object(composite.bytes())).to_json();
    merge(&mut object, json!({"status": status}));
    composite.resource = Some(wire::encode(&object).into());
    // Left to itself Crossplane counts only what is desired, and would call a half-built cluster ready.
    // But a `True` from here would also speak for other steps' resources, so then it is left to count.
    if !is_ready {
        composite.set_ready(Ready::False);
    } else if !is_shared && composite.ready() == Ready::Unspecified {
        composite.set_ready(Ready::True);
    }
}

pub fn check_size(response: &RunFunctionResponse) -> Result<(), Diagnostic> {
    let size = response.encoded_len();
    if size <= MAX_RESPONSE_BYTES {
        return Ok(());
    }
    let message =
        format!("the response would be {size} bytes, and Crossplane takes at most {MAX_RESPONSE_BYTES} (4 MiB)");
    Err(Diagnostic::new(
        "input",
        Reason::ResponseTooLarge,
        message,
        "compose fewer or smaller objects, in this step or an earlier one",
    ))
}

pub fn repeated(seen: Seen<'_>) -> Line {
    Line::new(seen.kind, seen.status == "True", Reason::Accepted, seen.message).with_foreign_reason(seen.reason)
}

pub fn condition(line: Line) -> proto::Condition {
    proto::Condition {
        r#type: line.kind,
        status: if line.is_true { Status::ConditionTrue } else { Status::ConditionFalse }.into(),
        reason: line.reason,
        message: Some(line.message).filter(|message| !message.is_empty()),
        target: Some(Target::CompositeAndClaim.into()),
    }
}

pub fn result(severity: Severity, reason: Reason, message: String) -> proto::Result {
    proto::Result {
        severity: severity.into(),
        message,
        reason: Some(reason.to_string()),
        target: Some(Target::CompositeAndClaim.into()),
    }
}
