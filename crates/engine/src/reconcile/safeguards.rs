//! Step 7: refuses a placement that would lose an object, build a second cluster, or build one that
//! can never be ready.

use slipway_api::{Diagnostic, Reason};
use slipway_blueprint::Instance;

use super::decide::{Decision, Draft};
use super::ownership::check_is_new;
use super::place::Placement;
use super::slot::Slot;
use super::taking_up;
use crate::layout::Unrouted;
use crate::record::Record;
use crate::request::{Request, Stop};

pub fn check(
    request: &mut Request<'_>,
    decision: &Decision<'_>,
    placement: &Placement<'_>,
    Draft {
        record,
        copy,
        warnings,
    }: &mut Draft,
) -> Result<(), Stop> {
    let mut errors =
        taking_up::forget_unwanted(copy, &placement.slots, placement.blueprint, warnings);
    // A refusal would keep a corrected request from ever reaching the provider.
    if decision.is_recorded && decision.exchange.has_asked(copy) {
        errors.extend(decision.exchange.refusal());
    }
    if !placement.inventory.contains_key(Record::KEY) {
        let instances = &placement.expansion.instances;
        errors.extend(check_is_new(
            request,
            &record.identity,
            instances,
            placement.inventory,
        ));
    }
    // One more call from Crossplane answers the lookups of both this step and `place`.
    request.ensure_fetched()?;
    errors.extend(violations(request, decision, placement, record));
    Stop::on(errors)
}

/// The errors that can be found without a search of the hub. A preview has only these.
pub fn violations(
    request: &Request<'_>,
    decision: &Decision<'_>,
    placement: &Placement<'_>,
    record: &Record,
) -> Vec<Diagnostic> {
    let mut errors = Vec::new();
    for slot in placement.slots.iter().filter(|slot| slot.is_wanted()) {
        errors.extend(key_taken(&slot.instance.key, request).or_else(|| key_changed(slot)));
    }
    errors.extend(placement.removal.forbidden(record, &decision.confirmation));
    errors.extend(key_taken(Record::KEY, request));
    if let Some(unrouted) = &decision.layout.unrouted {
        errors.extend(unreachable(unrouted, &placement.slots));
    }
    errors
}

fn key_taken(key: &str, request: &Request<'_>) -> Option<Diagnostic> {
    request.is_from_earlier_step(key).then(|| {
        let message = "is also composed by an earlier step of the pipeline";
        Diagnostic::new(
            format!("resources.{key}"),
            Reason::KeyTaken,
            message,
            "rename it in that step",
        )
    })
}

/// Crossplane would apply another kind under the same key and forget the old object, which is then
/// lost.
fn key_changed(slot: &Slot<'_>) -> Option<Diagnostic> {
    let Instance {
        key,
        entry,
        api_version,
        namespace,
        ..
    } = slot.instance;
    let observed = slot.observed?;
    let was = (
        group_of(observed.api_version),
        observed.kind,
        observed.namespace,
    );
    let is = (
        group_of(api_version),
        entry.kind.as_str(),
        namespace.as_deref(),
    );
    if was == is {
        return None;
    }
    let describe = |(group, kind, namespace): (&str, &str, Option<&str>)| match namespace {
        Some(namespace) => format!("a {kind} of {group} in namespace {namespace}"),
        None => format!("a {kind} of {group}"),
    };
    let message = format!(
        "is {}, and the blueprint now makes it {}",
        describe(was),
        describe(is)
    );
    let remedy = "give the new object an entry name of its own";
    Some(Diagnostic::new(
        format!("resources.{key}"),
        Reason::KeyChanged,
        message,
        remedy,
    ))
}

fn group_of(api_version: &str) -> &str {
    api_version
        .split_once('/')
        .map_or("core", |(group, _)| group)
}

/// Refuses a cluster that is to join the hub, if nothing connects its network to the hub's.
fn unreachable(unrouted: &Unrouted, slots: &[Slot<'_>]) -> Option<Diagnostic> {
    let composes = |kind: &&str| {
        slots
            .iter()
            .any(|slot| slot.is_wanted() && slot.instance.entry.kind == *kind)
    };
    let is_unreachable =
        composes(&"FleetRegistration") && !unrouted.connecting_kinds.iter().any(composes);
    is_unreachable.then(|| unrouted.error.clone())
}
