//! Where a teardown stands. The claim's conditions are older than the teardown, so only the objects
//! show it.

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use slipway_api::Reason;
use slipway_clients::hub::Fields;

use super::cloud::is_kept;
use super::judge::{paused, stage_names, unsynced};
use super::objects::Objects;
use super::{Cause, Cluster, Sighting, Stage, State, Who, record, time_of};

/// The time for an install to finish and for the uninstall, under either builder.
const OVERDUE: SignedDuration = SignedDuration::from_hours(3);
/// The stage whose entry stays for as long as the cluster does, although it was made after it.
const OUTLIVES_THE_CLUSTER: &str = "Vault";

pub fn judge(seen: &Sighting, now: Timestamp, cluster: &mut Cluster) {
    let mut names = stage_names(seen);
    names.reverse();
    names.sort_by_key(|name| name == OUTLIVES_THE_CLUSTER);
    cluster.state = State::Deleting;
    cluster.stages = names.into_iter().map(|name| stage(seen, name)).collect();
    let having = |state| cluster.stages.iter().find(|stage| stage.state == state);
    let current = having(State::Stuck)
        .or(having(State::Deleting))
        .or(having(State::Waiting));
    cluster.stage = current.map(|stage| stage.name.clone());

    cluster
        .causes
        .extend(paused(seen).or_else(|| stopped(seen)));
    cluster.causes.extend(record::teardown(seen, now));
    if cluster.first_cause().is_none() {
        cluster.causes.extend(overdue(seen, now));
    }
    if is_kept(seen) {
        let message = "The cluster is adopted, so it keeps running.";
        cluster.causes.push(Cause::note(Reason::Deleting, message));
    }
    if seen.claim.is_null() {
        let message = "The claim is gone already, as after a deletion in the background. This is what is left.";
        cluster.causes.push(Cause::note(Reason::Deleting, message));
    } else if seen.objects.is_none() && seen.unread.is_none() && cluster.causes.is_empty() {
        let message = "The stages go in this order, which takes about an hour. How far that has come shows only to \
                       someone who may read the composed objects.";
        cluster.causes.push(Cause::note(Reason::Deleting, message));
    }
}

fn stage(seen: &Sighting, name: String) -> Stage {
    let was_skipped =
        seen.claim.condition(&format!("{name}Ready"))["reason"] == Reason::Skipped.as_str();
    let objects = seen
        .objects
        .as_ref()
        .map(|objects| objects.of_stage(&name, true))
        .unwrap_or_default();
    let has = |state| objects.iter().any(|object| object.state == state);
    let state = if has(State::Stuck) || has(State::Paused) {
        State::Stuck
    } else if has(State::Deleting) {
        State::Deleting
    } else if has(State::Waiting) {
        State::Waiting
    } else if was_skipped {
        State::Skipped
    } else if seen.objects.is_some() {
        State::Gone
    } else {
        State::Unknown
    };
    let mut causes: Vec<Cause> = Vec::new();
    for cause in objects.iter().filter_map(|object| object.cause.as_ref()) {
        // Three zones fail for one reason; it is enough to say so once.
        if causes.iter().all(|known| known.reason != cause.reason) {
            causes.push(cause.clone());
        }
    }
    let is_builder = |kind: &str| seen.kind.builder_of_kind(kind).is_some();
    if causes.is_empty()
        && !is_kept(seen)
        && objects
            .iter()
            .any(|object| is_builder(&object.kind) && object.state == State::Deleting)
    {
        let message = "Destroying the cluster, which takes up to an hour. An install that is under way ends first.";
        causes.push(Cause::note(Reason::Deleting, message));
    }
    Stage {
        name,
        state,
        causes,
        objects,
    }
}

/// The claim is terminating, and Crossplane cannot pass that on: as a rule, because the composite
/// is protected.
fn stopped(seen: &Sighting) -> Option<Cause> {
    let remedy = "nothing is lost so far. To go on, remove the obstacle, such as deletionProtection on the composite. \
                  To keep the cluster, run `slipway release` and create the claim again";
    let cause = unsynced(&seen.claim).filter(|_| {
        !seen.composite.is_terminating() && !record::is_refused_by_guard(&seen.claim)
    })?;
    Some(Cause::new(
        Reason::DeletionStopped,
        &cause.message,
        Who::Platform,
        remedy,
    ))
}

fn overdue(seen: &Sighting, now: Timestamp) -> Option<Cause> {
    let objects = seen.objects.iter().flat_map(|Objects { all, .. }| all);
    let all = [&seen.claim, &seen.composite].into_iter().chain(objects);
    let since = all
        .filter_map(|object| time_of(&object["metadata"]["deletionTimestamp"]))
        .min()?;
    let message = format!(
        "The teardown began at {since}, and should have ended within {} hours.",
        OVERDUE.as_hours()
    );
    let remedy = match seen.objects {
        Some(_) => "check that the provider of the first object that is left is running",
        None => "run this command with an operator's rights, to see what is left and why",
    };
    (now.duration_since(since) > OVERDUE)
        .then(|| Cause::new(Reason::Overdue, &message, Who::Platform, remedy))
}
