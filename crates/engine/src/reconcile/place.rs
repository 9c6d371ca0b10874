//! Step 6: matches each object that the blueprint asks for with the one that exists, and finds what
//! would be lost.

use std::borrow::Cow;

use slipway_api::{Diagnostic, Reason};
use slipway_blueprint::{Blueprint, Expansion, Instance, Intent, Renderer, Scope};
use slipway_wire::Object;

use super::decide::Decision;
use super::ownership::{Ownership, check_is_new, ownership};
use super::removal::Removal;
use super::slot::{Slot, by_entry};
use super::usage::{self, End, Usages};
use crate::layout::Unrouted;
use crate::observed::Inventory;
use crate::record::{Identity, Record};
use crate::request::{Request, Stop};

pub struct Placement<'p> {
    pub blueprint: &'p Blueprint,
    pub expansion: &'p Expansion<'p>,
    pub inventory: &'p Inventory<'p>,
    /// One for each instance of the expansion.
    pub slots: Vec<Slot<'p>>,
    /// The observed object of each slot.
    pub objects: Vec<Option<Object<'p>>>,
    /// By entry, whether any of its slots is wanted.
    pub active: Vec<bool>,
    pub usages: Usages,
    pub removal: Removal<'p>,
    /// The ways in which writing the slots would lose an object, or build a cluster that can never
    /// be ready.
    pub objections: Vec<Diagnostic>,
}

pub fn place<'p, 'a: 'p>(
    request: &mut Request<'a>,
    decision: &'p Decision<'a>,
    expansion: &'p Expansion<'p>,
    inventory: &'p mut Inventory<'a>,
    record: &Record,
) -> Result<Placement<'p>, Stop> {
    let (blueprint, identity) = (&*decision.claim.blueprint, &record.identity);
    let slots: Vec<Slot<'p>> = expansion
        .instances
        .iter()
        .map(|it| slot_of(it, identity, request, inventory))
        .collect();
    let inventory: &'p Inventory<'p> = inventory;
    let active = by_entry(blueprint, expansion, &slots, |slot| slot.is_wanted());
    let mut usages = usage::plan(blueprint, expansion, &slots, &active, inventory)?;
    let record_name = identity.record_name();
    usages.adopt(
        &slots,
        &End::record(&record_name, &decision.claim.settings.namespace, inventory),
        identity,
        request,
    );
    let removal = Removal::find(request, blueprint, record, &slots, inventory);

    let mut objections = Vec::new();
    if decision.is_live && !inventory.contains_key(Record::KEY) {
        objections.extend(check_is_new(
            request,
            identity,
            &expansion.instances,
            inventory,
        ));
    }
    request.ensure_fetched()?;
    let wanted = slots.iter().filter(|slot| slot.is_wanted());
    objections.extend(
        wanted.filter_map(|slot| {
            key_taken(&slot.instance.key, request).or_else(|| key_changed(slot))
        }),
    );
    objections.extend(removal.forbidden(record, &decision.confirmation));
    objections.extend(key_taken(Record::KEY, request));
    objections.extend(
        decision
            .layout
            .unrouted
            .as_ref()
            .and_then(|unrouted| unreachable(unrouted, &slots)),
    );

    let objects = slots
        .iter()
        .map(|slot| slot.observed.map(|observed| observed.object))
        .collect();
    Ok(Placement {
        blueprint,
        expansion,
        inventory,
        slots,
        objects,
        active,
        usages,
        removal,
        objections,
    })
}

impl Placement<'_> {
    /// Renders the slots. Templates read `objects`, of which there is one for each slot.
    pub fn renderer<'r>(
        &'r self,
        scope: &'r Scope<'r>,
        objects: &'r [Option<Object<'r>>],
    ) -> Renderer<'r> {
        Renderer {
            blueprint: self.blueprint,
            scope,
            expansion: self.expansion,
            objects,
        }
    }
}

/// An object that Crossplane does not show is asked for by name, because applying ours would take
/// it over unseen.
fn slot_of<'p, 'a: 'p>(
    instance: &'p Instance<'p>,
    identity: &Identity,
    request: &mut Request<'a>,
    inventory: &mut Inventory<'a>,
) -> Slot<'p> {
    let Instance {
        key,
        entry,
        api_version,
        namespace,
        intent,
        ..
    } = instance;
    if let Some(observed) = inventory.get(key.as_str()) {
        return Slot {
            instance,
            name: Cow::Borrowed(observed.name),
            observed: Some(*observed),
            taken: None,
        };
    }
    let mut slot = Slot {
        instance,
        name: format!("{}-{key}", identity.name).into(),
        observed: None,
        taken: None,
    };
    if *intent != Intent::Removed
        && let Some(found) =
            request
                .required
                .named(api_version, &entry.kind, namespace.as_deref(), &slot.name)
    {
        match ownership(key, &found, identity, request.composite) {
            Ownership::Ours => {
                inventory.insert(Cow::Owned(key.clone()), found);
                slot.observed = Some(found);
            }
            Ownership::Other(error) => slot.taken = Some(error),
        }
    }
    slot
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
