//! Step 9: says where the cluster stands, in the claim's status and conditions.

use serde_json::{Value, json};
use slipway_api::claim::Progress;
use slipway_api::fixed::Fixed;
use slipway_api::provider::{LOGIN_WORKS, ROTATION_WORKS};
use slipway_api::settings::Account;
use slipway_api::status::Inventory;
use slipway_api::{Diagnostic, Reason, shortened};
use slipway_blueprint::Renderer;
use slipway_wire as wire;

use super::decide::{Decision, Draft};
use super::deletion;
use super::place::Placement;
use super::slot::{Slot, SlotState};
use super::stage::Summary;
use super::usage::is_usage;
use super::write::Written;
use crate::condition::{ACCEPTED, Condition};
use crate::explain::{Explainer, Redactor};
use crate::layout::NodeGroup;
use crate::observed::Observed;
use crate::outputs::WORKER_VERSION;
use crate::record::Record;
use crate::request::Request;
use crate::response::{self, Activity, Answer, Verdict};

const READY_PHASE: &str = "Ready";

/// The summary of all stages.
struct Stages {
    conditions: Vec<Condition>,
    activity: Activity,
    /// What keeps a stage from finishing.
    obstacles: Vec<Diagnostic>,
}

pub fn report<'p>(
    request: &Request<'p>,
    decision: &Decision<'_>,
    placement: &Placement<'_>,
    renderer: &Renderer<'p>,
    written: Written<'_>,
    Draft {
        record,
        copy,
        mut warnings,
    }: Draft,
) -> Result<Answer, Diagnostic> {
    let explainer = Explainer {
        kind: decision.claim.kind,
        scope: renderer.scope,
        blueprint: placement.blueprint,
        redactor: &Redactor::of_secrets(decision.claim.secrets()),
        inventory: placement.inventory,
        rejected: request.composite.rejected_keys(),
        record: &record,
    };
    let Stages {
        conditions,
        activity,
        obstacles,
    } = sum_up(decision, &written, &explainer);
    // A missing prerequisite holds up only a new cluster. An existing cluster gets a warning.
    warnings.extend(
        decision
            .layout
            .prerequisites
            .iter()
            .filter(|lack| !obstacles.contains(lack))
            .cloned(),
    );
    warnings.extend(placement.slots.iter().filter_map(login_warning));
    warnings.extend(placement.slots.iter().filter_map(rotation_warning));
    let delay = decision.exchange.delay();
    warnings.extend(delay.filter(|delay| copy.place.is_some() && !obstacles.contains(delay)));

    let unfinished = conditions.iter().position(|condition| !condition.is_true);
    let mut status = wire::decode(&renderer.status(request.composite.status)?).unwrap_or_default();
    status["phase"] = unfinished
        .map_or(READY_PHASE, |index| &placement.blueprint.stages[index].name)
        .into();
    // Server-side apply turns a map that loses its last key into null, which the API server refuses.
    let fixed = fixed_fields(decision, &record);
    if fixed.as_object().is_some_and(|fields| !fields.is_empty()) {
        status["fixed"] = fixed;
    }
    let ranges = &copy.network.network.ranges;
    if decision.progress >= Progress::Network && !ranges.is_empty() {
        status["addressRanges"] = ranges.iter().map(ToString::to_string).collect();
    }
    let builder = decision.claim.kind.builder();
    let mut clusters = placement
        .slots
        .iter()
        .filter_map(|slot| slot.observed)
        .filter(|it| it.kind == builder.object_kind());
    if let Some(cloud) = clusters.find_map(|cluster| builder.cloud_status(&cluster)) {
        status["cloud"] = cloud;
    }
    keep_worker_version(&mut status, request, decision, &placement.slots);
    decision.schedule.write_status(&mut status);
    if decision.progress >= Progress::Workspace && !decision.layout.footprint.node_groups.is_empty()
    {
        status["inventory"] = json!(inventory(decision));
    }
    if let Some(rotation) = placement.slots.iter().find_map(rotation_status) {
        status["passwordRotation"] = rotation;
    }

    let is_asked_for =
        record.progress >= Progress::Workspace || is_about_to_build(decision, &written);
    let deletable = deletion::while_taking_up(&copy, &decision.confirmation).unwrap_or_else(|| {
        deletion::when_composed(request, is_asked_for, &written.desired, placement.inventory)
    });
    let accepted = accepted(&warnings, &written.removing);

    let upgraded = (decision.schedule.upgrading).condition(request.composite, &obstacles);

    let mut response = response::start(request, activity);
    response::call_again_by(&mut response, request, decision.schedule.changes_at());
    response::add_desired(
        &mut response,
        request,
        written.desired,
        status,
        unfinished.is_none(),
    );
    response::set_conditions(
        &mut response,
        request,
        accepted,
        conditions.into_iter().chain([deletable]).chain(upgraded),
        &warnings,
    );
    Ok(Answer {
        response,
        verdict: Verdict::Composed {
            warnings,
            obstacles,
        },
    })
}

fn sum_up(decision: &Decision<'_>, written: &Written<'_>, explainer: &Explainer<'_>) -> Stages {
    let is_moving = written.has_new_usages || !decision.is_recorded || !written.removing.is_empty();
    let activity = if is_moving {
        Activity::Moving
    } else {
        Activity::Settled
    };
    let mut stages = Stages {
        conditions: Vec::new(),
        activity,
        obstacles: Vec::new(),
    };
    for (index, stage) in explainer.blueprint.stages.iter().enumerate() {
        let slots = || {
            written
                .states
                .iter()
                .filter(|(slot, _)| slot.instance.entry.stage == index)
        };
        let members = slots().filter(|(_, state)| !matches!(state, SlotState::Unwanted));
        let summary = Summary::of(members, explainer.blueprint, index, explainer);
        let upgrade = decision.layout.upgrade.as_deref();
        let upgrade = upgrade
            .filter(|_| slots().any(|(slot, _)| explainer.builds_cluster(&slot.instance.key)));
        stages.conditions.push(summary.condition(stage, upgrade));
        stages.activity = stages.activity.min(summary.activity);
        stages.obstacles.extend(summary.errors);
    }
    stages
}

fn accepted(warnings: &[Diagnostic], removing: &[String]) -> Condition {
    let mut lines: Vec<String> = warnings.iter().map(Diagnostic::to_string).collect();
    let removing: Vec<&str> = removing
        .iter()
        .map(String::as_str)
        .filter(|key| !is_usage(key))
        .collect();
    if !removing.is_empty() {
        lines.push(format!(
            "Removing {}, as the blueprint asks.",
            removing.join(", ")
        ));
    }
    let reason = if warnings.is_empty() {
        Reason::Accepted
    } else if warnings
        .iter()
        .any(|warning| warning.reason == Reason::OutOfPolicy)
    {
        Reason::OutOfPolicy
    } else {
        Reason::AcceptedWithWarnings
    };
    Condition::new(ACCEPTED, true, reason, &lines.join("\n"))
}

/// This is only a warning, because the cluster works without its admin login. But that login is
/// needed in an emergency.
fn login_warning(slot: &Slot<'_>) -> Option<Diagnostic> {
    let login = publication_in(slot)?
        .condition(LOGIN_WORKS)
        .filter(|condition| condition.status == "False")?;
    let field = format!("resources.{}", slot.instance.key);
    let remedy = "store a login that works in that entry, which Slipway then keeps";
    Some(Diagnostic::new(
        field,
        Reason::LoginRefused,
        shortened(login.message, 1000),
        remedy,
    ))
}

fn rotation_warning(slot: &Slot<'_>) -> Option<Diagnostic> {
    let rotation = publication_in(slot)?
        .condition(ROTATION_WORKS)
        .filter(|condition| condition.status == "False")?;
    Some(Diagnostic::new(
        format!("resources.{}", slot.instance.key),
        Reason::parse(rotation.reason).unwrap_or(Reason::PasswordRotationFailed),
        shortened(rotation.message, 1000),
        "the cluster stays usable, and the rotation is tried again",
    ))
}

/// A tenant cannot read the publication, so the claim repeats this part of its status.
fn rotation_status(slot: &Slot<'_>) -> Option<Value> {
    let status = publication_in(slot)?.status?;
    Some(status.at(&["atProvider", "rotation"])?.to_json())
}

fn publication_in<'a>(slot: &Slot<'a>) -> Option<Observed<'a>> {
    slot.observed
        .filter(|object| object.kind == "VaultPublication")
}

fn inventory(decision: &Decision<'_>) -> Inventory {
    let (claim, groups) = (&decision.claim, &decision.layout.footprint.node_groups);
    let total = |end: usize, of_node: fn(&NodeGroup) -> Option<u32>| {
        groups.iter().try_fold(0_u32, |sum, group| {
            Some(sum.saturating_add(group.count[end].saturating_mul(of_node(group)?)))
        })
    };
    let account: Account = claim.settings.section(&claim.kind.api().settings);
    Inventory {
        account: account.provider_config,
        min_nodes: total(0, |_| Some(1)).unwrap_or_default(),
        max_nodes: total(1, |_| Some(1)).unwrap_or_default(),
        min_vcpus: total(0, |group| group.vcpus),
        max_vcpus: total(1, |group| group.vcpus),
    }
}

/// The value of `status.fixed`, with which the XRD's CEL rules compare an edit.
fn fixed_fields(decision: &Decision<'_>, record: &Record) -> Value {
    let is_open =
        |fixed: &Fixed| decision.builder_failure.is_some() && fixed.is_correctable(&record.spec);
    let in_use = decision
        .claim
        .kind
        .api()
        .fixed()
        .filter(|fixed| record.progress >= fixed.from && !is_open(fixed))
        .filter(|fixed| !decision.layout.changeable.contains(&fixed.key));
    in_use
        .filter_map(|fixed| Some((fixed.field?, fixed.text(&record.spec))))
        .collect()
}

/// The layout takes this version from the builder's outputs, so the last value is kept while those
/// are missing.
fn keep_worker_version(
    status: &mut Value,
    request: &Request<'_>,
    decision: &Decision<'_>,
    slots: &[Slot<'_>],
) {
    let builder_kind = decision.claim.kind.builder().object_kind();
    let lacks_outputs = |slot: &Slot<'_>| {
        slot.observed
            .is_some_and(|it| it.kind == builder_kind && it.outputs().is_none())
    };
    if status.get(WORKER_VERSION).is_none()
        && slots.iter().any(lacks_outputs)
        && let Some(last) = request
            .composite
            .status
            .and_then(|status| status.str(WORKER_VERSION))
    {
        status[WORKER_VERSION] = last.into();
    }
}

/// This turns true one reconcile before the builder's object exists, so that the claim is protected
/// by then.
fn is_about_to_build(decision: &Decision<'_>, written: &Written<'_>) -> bool {
    let builder_kind = decision.claim.kind.builder().object_kind();
    written.states.iter().any(|(slot, state)| {
        slot.instance.entry.kind == builder_kind
            && matches!(state, SlotState::Guarding | SlotState::Creating)
    })
}
