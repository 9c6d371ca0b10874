//! Decides where a cluster stands from what was seen of it. The time is passed in.

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use slipway_api::input::Input;
use slipway_api::status::UPGRADED;
use slipway_api::version::numbers;
use slipway_api::{Reason, shortened};
use slipway_clients::hub::{Fields, one_line};
use slipway_engine::{ACCEPTED, ClusterKind};

use super::objects::record_in;
use super::{
    Cause, Cloud, Cluster, DayTwo, Sighting, Stage, State, Who, record, teardown, time_of,
};

/// A reconcile that waits for a dead function takes two minutes to fail.
const FIRST_ANSWER: SignedDuration = SignedDuration::from_mins(2);
const MAX_ERROR_CHARS: usize = 600;
pub const RUN_DOCTOR: &str = "run `slipway doctor`";

pub fn cluster(seen: &Sighting, now: Timestamp) -> Cluster {
    let Sighting { kind, claim, .. } = seen;
    let record = seen
        .objects
        .iter()
        .flat_map(|objects| &objects.all)
        .find_map(|map| Some((map, record_in(map)?)));
    let (origin, spec) = match &record {
        Some((map, record)) if claim.is_null() => (*map, &record.spec),
        _ => (claim, &claim["spec"]),
    };
    let text = |value: &Value| value.as_str().map(one_line);
    let mut cluster = Cluster {
        kind: kind.api().kind,
        namespace: one_line(&seen.namespace),
        name: one_line(&seen.name),
        region: text(&spec[kind.api().region_field]),
        version: text(&claim["status"]["version"]),
        wanted_version: text(&claim["status"]["wantedVersion"])
            .filter(|_| is_upgrade_due(&claim["status"])),
        address_ranges: address_ranges(seen),
        day_two: DayTwo::of(claim),
        created: time_of(&origin["metadata"]["creationTimestamp"]),
        state: State::Unknown,
        stage: None,
        who: Who::Nobody,
        causes: Vec::new(),
        warnings: Vec::new(),
        stages: Vec::new(),
        connection: claim["status"]["connection"].clone(),
        cloud: Cloud::of(seen),
        composite: text(&seen.composite["metadata"]["name"]),
    };
    match &seen.objects {
        Some(objects) if claim.is_null() && !objects.are_owned() => released(seen, &mut cluster),
        None if claim.is_null() => {}
        _ if claim.is_null() || seen.is_terminating() => teardown::judge(seen, now, &mut cluster),
        _ => live(seen, now, &mut cluster),
    }
    let of_cloud = cluster.cloud.iter().flat_map(Cloud::warnings);
    cluster.warnings.splice(..0, of_cloud);
    if let Some(error) = &seen.unread {
        cluster.warnings.insert(
            0,
            Cause::note(
                Reason::NotRead,
                &format!("This is not all that there is to know: {error}."),
            ),
        );
    }
    cluster.who = cluster.first_cause().map_or(Who::Nobody, |cause| cause.who);
    cluster
}

/// A cluster without a claim has them only in its record.
fn address_ranges(seen: &Sighting) -> Vec<String> {
    if !seen.claim.is_null() {
        let ranges = seen.claim["status"]["addressRanges"].items().iter();
        return ranges.map(|range| one_line(range.text())).collect();
    }
    let request = record::record_of(seen).and_then(record::request_in);
    let ranges = request.iter().flat_map(|it| &it.network.network.ranges);
    ranges.map(ToString::to_string).collect()
}

fn live(seen: &Sighting, now: Timestamp, cluster: &mut Cluster) {
    let accepted = seen.claim.condition(ACCEPTED);
    let ended = match Reason::parse(accepted["reason"].text()) {
        Some(Reason::Ending) => Some(State::Deleting),
        Some(Reason::Ended) => Some(State::Ended),
        _ => None,
    };
    if let Some(state) = ended.filter(|_| paused(seen).is_none()) {
        (cluster.state, cluster.causes) = (state, Cause::all_in(accepted));
        return;
    }
    cluster.stages = stage_names(seen)
        .into_iter()
        .map(|name| live_stage(seen, name))
        .collect();
    let is_finished =
        |stage: &&Stage| matches!(stage.state, State::Ready | State::Skipped | State::Degraded);
    let has = |state| cluster.stages.iter().find(|stage| stage.state == state);
    let unfinished = cluster.stages.iter().find(|stage| !is_finished(stage));
    let current = has(State::Stuck).or(unfinished).or(has(State::Degraded));
    cluster.stage = current
        .filter(|stage| stage.state != State::Unknown)
        .map(|stage| stage.name.clone());

    (cluster.state, cluster.causes) = if let Some(cause) = paused(seen) {
        (State::Paused, vec![cause])
    } else if accepted["status"] == "False" {
        (State::Refused, Cause::all_in(accepted))
    } else if accepted["status"] != "True" {
        silent(seen, now)
    } else {
        cluster.warnings = Cause::all_in(accepted);
        let causes = Vec::from_iter(unsynced(&seen.claim).or_else(|| unsynced(&seen.composite)));
        match current.map(|stage| stage.state) {
            Some(State::Stuck) => (State::Stuck, causes),
            Some(State::Degraded) => (State::Degraded, causes),
            Some(_) if causes.is_empty() => (State::Building, causes),
            Some(_) => (State::Stuck, causes),
            None if !causes.is_empty() || cluster.day_two.has_troubled_upgrade() => {
                (State::Degraded, causes)
            }
            None if seen.claim.holds("Ready") => (State::Ready, causes),
            None => {
                let message = "Every stage is finished, and Crossplane has yet to call the claim ready. It also waits \
                               for what other steps of the Composition compose.";
                (State::Building, vec![Cause::note(Reason::Waiting, message)])
            }
        }
    };
    add_upgrade(seen, cluster);
}

/// A stage may have said the same already.
fn add_upgrade(seen: &Sighting, cluster: &mut Cluster) {
    let condition = seen.claim.condition(UPGRADED);
    if condition["status"] == "False" {
        let mut causes = Cause::all_in(condition);
        causes.retain(|cause| {
            let mut said = cluster.stages.iter().flat_map(|stage| &stage.causes);
            !said.any(|said| said.message.starts_with(&cause.message))
        });
        cluster.causes.extend(causes);
    }
}

fn live_stage(seen: &Sighting, name: String) -> Stage {
    let condition = seen.claim.condition(&format!("{name}Ready"));
    let mut causes = Cause::all_in(condition);
    let needs_action = causes.iter().any(|cause| cause.who != Who::Nobody);
    let state = match (
        condition["status"].text(),
        Reason::parse(condition["reason"].text()),
    ) {
        ("True", Some(Reason::Skipped)) => State::Skipped,
        ("True", Some(Reason::ClusterFailed)) => State::Degraded,
        ("True", _) if needs_action => State::Degraded,
        ("True", _) => State::Ready,
        ("False", _) if needs_action => State::Stuck,
        ("False", Some(Reason::Waiting | Reason::Refused)) => State::Waiting,
        ("False", _) => State::Building,
        _ => State::Unknown,
    };
    // The tree already shows what a stage waits for, and Crossplane's message on an unknown stage
    // has no cause.
    if matches!(state, State::Waiting | State::Unknown) {
        causes.clear();
    }
    let objects = seen
        .objects
        .as_ref()
        .map(|objects| objects.of_stage(&name, false))
        .unwrap_or_default();
    Stage {
        name,
        state,
        causes,
        objects,
    }
}

fn released(seen: &Sighting, cluster: &mut Cluster) {
    let message =
        "It has no claim, and nothing is deleting it. Create the same claim to take it up again.";
    (cluster.state, cluster.causes) = (
        State::Released,
        vec![Cause::note(Reason::Released, message)],
    );
    cluster.causes.extend(record::problem(seen));
    for name in stage_names(seen) {
        let objects = seen
            .objects
            .as_ref()
            .map(|objects| objects.of_stage(&name, false))
            .unwrap_or_default();
        let mut states = objects.iter().map(|object| object.state);
        let state = states
            .clone()
            .find(|state| *state != State::Ready)
            .or(states.next())
            .unwrap_or(State::Skipped);
        let causes = objects
            .iter()
            .filter_map(|object| object.cause.clone())
            .take(1)
            .collect();
        cluster.stages.push(Stage {
            name,
            state,
            causes,
            objects,
        });
    }
}

/// The function has not answered for this claim yet, or has stopped answering.
fn silent(seen: &Sighting, now: Timestamp) -> (State, Vec<Cause>) {
    let has_answered = !seen.claim.condition(ACCEPTED).is_null();
    let age = time_of(&seen.claim["metadata"]["creationTimestamp"])
        .map(|created| now.duration_since(created));
    let cause = match unsynced(&seen.claim).or_else(|| unsynced(&seen.composite)) {
        Some(cause) => cause,
        None if has_answered => {
            let message = "The function has stopped answering. Nothing is changed meanwhile.";
            Cause::new(Reason::FunctionSilent, message, Who::Platform, RUN_DOCTOR)
        }
        None if age.is_some_and(|age| age > FIRST_ANSWER) => Cause::new(
            Reason::FunctionSilent,
            "The function has never answered for this claim.",
            Who::Platform,
            RUN_DOCTOR,
        ),
        None => {
            return (
                State::Building,
                vec![Cause::note(
                    Reason::Waiting,
                    "Crossplane has yet to take the claim up.",
                )],
            );
        }
    };
    (State::Unknown, vec![cause])
}

pub fn paused(seen: &Sighting) -> Option<Cause> {
    let remedy = "remove its annotation crossplane.io/paused";
    if seen.claim.is_paused() {
        let message = "The claim is paused, so it is neither changed nor deleted, and its status is not kept up.";
        return Some(Cause::new(Reason::Paused, message, Who::Owner, remedy));
    }
    let message = format!(
        "The composite {} is paused, so the cluster is neither changed nor deleted.",
        seen.composite.name()
    );
    seen.composite
        .is_paused()
        .then(|| Cause::new(Reason::Paused, &message, Who::Platform, remedy))
}

/// The error that Crossplane itself reports on a claim or a composite.
pub fn unsynced(object: &Value) -> Option<Cause> {
    let synced = object.condition("Synced");
    (synced["status"] == "False" && synced["reason"] != Reason::ReconcilePaused.as_str()).then(
        || {
            let (kind, name) = (object["kind"].text(), object.name());
            let error = shortened(
                synced["message"].text().trim_end_matches('.'),
                MAX_ERROR_CHARS,
            );
            let message = format!("Crossplane cannot reconcile {kind} {name}: {error}.");
            Cause::new(
                Reason::NotReconciled,
                &message,
                Who::Platform,
                &format!("unless this passes within minutes, {RUN_DOCTOR}"),
            )
        },
    )
}

/// The stages in the order of building: those that the claim reports, or else the built-in ones and
/// any that the objects name.
pub fn stage_names(seen: &Sighting) -> Vec<String> {
    let conditions = seen.claim["status"]["conditions"].items().iter();
    let reported =
        conditions.filter_map(|condition| condition["type"].text().strip_suffix("Ready"));
    let mut names: Vec<String> = reported
        .filter(|name| !name.is_empty())
        .map(one_line)
        .collect();
    let built_in = built_in_stages(seen.kind);
    // Conditions have no fixed order, so the built-in stages are sorted. A Composition's own stages
    // keep their places.
    let mut ordered = built_in
        .iter()
        .filter(|name| names.contains(name))
        .cloned()
        .collect::<Vec<_>>()
        .into_iter();
    for name in names.iter_mut().filter(|name| built_in.contains(name)) {
        *name = ordered.next().unwrap_or_default();
    }
    if let Some(objects) = &seen.objects {
        if names.is_empty() {
            names = built_in;
        }
        let further = objects
            .stages()
            .into_iter()
            .filter(|stage| names.iter().all(|name| name != stage));
        names.extend(further.map(str::to_owned).collect::<Vec<_>>());
    }
    names
}

fn built_in_stages(kind: &'static dyn ClusterKind) -> Vec<String> {
    let blueprint = crate::engine().blueprint(kind, Input::default());
    blueprint
        .iter()
        .flat_map(|blueprint| &blueprint.stages)
        .map(|stage| stage.name.clone())
        .collect()
}

fn is_upgrade_due(status: &Value) -> bool {
    let [running, wanted] =
        ["version", "wantedVersion"].map(|field| numbers::<3>(status[field].text()));
    running.is_some() && wanted > running
}
