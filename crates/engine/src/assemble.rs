//! Writes what must exist. A gate only ever delays creation: what exists is always written.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;
use slipway_api::claim::{Fixed, Progress};
use slipway_api::{Diagnostic, Reason};
use slipway_blueprint::{Blueprint, Expansion, Instance, Rendered, Renderer, Scope, Wish};
use slipway_wire::proto::{Ready, Resource};
use slipway_wire::{self as wire, Object};

use super::confirmation::Confirmation;
use super::custody::{Ownership, check_is_new, ownership, record_name, write_record};
use super::explain::Explainer;
use super::observed::{Inventory, Observed};
use super::pass::{Pass, Stop};
use super::redact::Redactor;
use super::removal::Removal;
use super::report::{self, Line, Report, State};
use super::usage::{self, End};
use super::{copied, deletion, polling, recovery, retagging, routes};
use crate::layout::{Footprint, KindProfile, Polling, Record, Recovery, Refusal, TagKeeper};

const WORKER_VERSION: &str = "workerVersion";

pub struct Assembly<'p> {
    pub profile: &'static KindProfile,
    pub tag_keepers: &'static [TagKeeper],
    pub blueprint: &'p Arc<Blueprint>,
    pub scope: &'p Scope<'p>,
    /// The platform's.
    pub namespace: &'p str,
    /// The next record. This step adds what it sees and what it removes.
    pub record: Record,
    pub is_recorded: bool,
    pub confirmation: Confirmation<'p>,
    pub prerequisites: &'p [Diagnostic],
    pub unrouted: Option<&'p Diagnostic>,
    pub upgrade: Option<&'p str>,
    pub footprint: &'p Footprint,
    pub refusal: Option<Refusal>,
    pub polling: Option<Polling>,
    pub recovery: &'p Recovery,
    pub warnings: Vec<Diagnostic>,
    pub redactor: Redactor<'p>,
}

pub struct Composed {
    pub resources: Desired,
    pub status: Value,
    pub report: Report,
    pub deletable: Line,
}

#[derive(Default)]
pub struct Desired(pub BTreeMap<String, Resource>);

impl Desired {
    pub fn add(&mut self, key: impl Into<String>, object: Vec<u8>, is_ready: bool) {
        let ready = if is_ready { Ready::True } else { Ready::False };
        self.0.insert(key.into(), Resource { ready: ready.into(), ..Resource::new(object) });
    }
}

/// An instance, and what is known of its object.
pub struct Slot<'p> {
    pub instance: &'p Instance<'p>,
    pub name: Cow<'p, str>,
    pub observed: Option<Observed<'p>>,
    /// Why its name cannot be used.
    pub taken: Option<Diagnostic>,
}

impl Slot<'_> {
    /// Whether it is part of the cluster, now or once it can be made.
    pub fn is_wanted(&self) -> bool {
        match self.instance.wish {
            Wish::Wanted => true,
            Wish::Omitted => self.observed.is_some(),
            Wish::Removed => false,
        }
    }

    fn is_ready(&self) -> bool {
        self.observed.is_some_and(|object| object.is_ready(self.instance.entry.ready_when))
    }
}

impl<'p> Assembly<'p> {
    pub fn run<'a: 'p>(mut self, pass: &mut Pass<'a>, mut inventory: Inventory<'a>) -> Result<Composed, Stop> {
        let expansion = self.blueprint.expand(self.scope)?;
        let slots: Vec<Slot<'_>> =
            expansion.instances.iter().map(|instance| self.slot(instance, pass, &mut inventory)).collect();
        let record_name = record_name(&self.record.identity);
        let observed_record = inventory.get(Record::KEY).copied();
        let record_end = End::record(&record_name, self.namespace, observed_record.as_ref());
        let active = by_entry(self.blueprint, &expansion, |index| slots[index].is_wanted());
        let mut guards = usage::plan(self.blueprint, &expansion, &slots, &active, &inventory)?;
        guards.take_up(&slots, &record_end, &self.record.identity, pass);
        let removal = Removal::survey(pass, self.blueprint, &self.record, &slots, &inventory);
        let earlier_cluster = match observed_record {
            None => check_is_new(
                &self.record.identity,
                &expansion.instances,
                pass.composite,
                &inventory,
                &mut pass.required,
            ),
            Some(_) => None,
        };
        if !pass.required.is_complete() {
            return Err(Stop::Fetch);
        }
        let errors: Vec<Diagnostic> =
            earlier_cluster.into_iter().chain(self.objections(&slots, &removal, pass)).collect();
        if !errors.is_empty() {
            return Err(Stop::Refuse(errors));
        }

        let objects: Vec<Option<Object<'_>>> =
            slots.iter().map(|slot| slot.observed.map(|observed| observed.object)).collect();
        let renderer =
            Renderer { blueprint: self.blueprint, scope: self.scope, expansion: &expansion, objects: &objects };
        if self.blueprint.is_customised {
            let unmade = slots.iter().enumerate().filter(|(_, slot)| slot.is_wanted() && slot.observed.is_none());
            let mut errors: Vec<Diagnostic> =
                unmade.filter_map(|(index, slot)| renderer.rehearse(index, &slot.name).err()).collect();
            errors.dedup_by(|later, first| later.field == first.field);
            if !errors.is_empty() {
                return Err(Stop::Refuse(errors));
            }
        }
        let unready =
            by_entry(self.blueprint, &expansion, |index| slots[index].is_wanted() && !slots[index].is_ready());

        let mut desired = Desired::default();
        let mut states = Vec::with_capacity(slots.len());
        for (index, slot) in slots.iter().enumerate() {
            let (entry, key) = (slot.instance.entry, &slot.instance.key);
            let gate = || {
                self.blueprint.order.gates(slot.instance.entry_index, &active).into_iter().find(|gate| unready[*gate])
            };
            let state = match (&slot.observed, &slot.taken) {
                _ if !slot.is_wanted() => State::Unwanted,
                (None, Some(diagnostic)) => State::Blocked(std::slice::from_ref(diagnostic)),
                (None, None) if entry.needs_prerequisites && !self.prerequisites.is_empty() => {
                    State::Blocked(self.prerequisites)
                }
                (None, None) if let Some(gate) = gate() => State::Gated(&self.blueprint.entries[gate]),
                (None, None) if !self.is_recorded => State::Recording,
                (observed, _) => match (renderer.resource(index, &slot.name)?, observed) {
                    // A Secret's values come from the claim's prerequisites.
                    (Rendered::Pending(_), _) if entry.kind == "Secret" && !self.prerequisites.is_empty() => {
                        State::Blocked(self.prerequisites)
                    }
                    (Rendered::Pending(field), _) => State::Pending(field),
                    (Rendered::Object(_), None) if !guards.are_in_place(index, &slots, &record_end) => State::Guarding,
                    (Rendered::Object(object), _) => {
                        desired.add(key, self.completed(object, slot), slot.is_ready());
                        observed
                            .as_ref()
                            .map_or(State::Creating, |observed| State::Exists { observed, is_ready: slot.is_ready() })
                    }
                },
            };
            if entry.irreplaceable
                && let State::Exists { observed, .. } = &state
            {
                self.record.irreplaceable.insert(key.clone(), observed.reference());
            }
            states.push((slot, state));
        }
        let own_tags = &self.scope.claim["spec"]["tags"];
        self.warnings.extend(retagging::follow(
            self.tag_keepers,
            &slots,
            &desired,
            pass.reader,
            own_tags,
            &mut self.record,
        ));
        let are_guards_moving =
            guards.write(&states, &record_end, &self.record.identity.name, &mut desired, &mut self.warnings);
        let leaving = removal.advance(&guards, &mut self.record, &mut desired);
        desired.add(Record::KEY, write_record(&self.record, self.namespace), self.is_recorded);

        let explainer = Explainer {
            kind: pass.composite.claim_kind()?,
            scope: self.scope,
            blueprint: self.blueprint,
            redactor: &self.redactor,
            inventory: &inventory,
            rejected: pass.composite.rejected_keys(),
            upgrade: self.upgrade,
            record: &self.record,
        };
        let is_moving = are_guards_moving || !self.is_recorded;
        let report = report::of_pass(
            self.blueprint,
            &states,
            &explainer,
            self.prerequisites,
            self.warnings,
            &leaving,
            is_moving,
        );
        let mut status = wire::decode(&renderer.status(pass.composite.status)?).unwrap_or_default();
        status["phase"] = report.phase.as_str().into();
        // The layout takes this from the Workspace's outputs, so the last value is kept while those are missing.
        let is_unreported =
            |slot: &Slot<'_>| slot.observed.is_some_and(|it| it.kind == "Workspace" && it.outputs().is_none());
        if status.get(WORKER_VERSION).is_none()
            && slots.iter().any(is_unreported)
            && let Some(last) = pass.composite.status.and_then(|status| status.str(WORKER_VERSION))
        {
            status[WORKER_VERSION] = last.into();
        }
        status["fixed"] = fixed_fields(self.profile, &self.record, self.refusal);
        let is_asked_for = self.record.progress >= Progress::Workspace
            || states.iter().any(|(slot, state)| {
                slot.instance.entry.kind == "Workspace" && matches!(state, State::Guarding | State::Creating)
            });
        let deletable = deletion::when_composed(pass, is_asked_for, &desired, &inventory);
        Ok(Composed { resources: desired, status, report, deletable })
    }

    /// A rendered object, with what it gets under any blueprint.
    fn completed(&self, mut object: Vec<u8>, slot: &Slot<'_>) -> Vec<u8> {
        let is_workspace = slot.instance.entry.kind == "Workspace";
        let builds_cluster = is_workspace && self.blueprint.is_clusters_workspace(&slot.instance.key);
        if builds_cluster {
            object = recovery::with_variables(object, self.recovery);
        }
        match &slot.observed {
            Some(seen) if is_workspace => polling::annotated(object, seen, self.polling.filter(|_| builds_cluster)),
            Some(seen) => copied::emptied(object, seen, self.profile.copied_fields),
            None => object,
        }
    }

    /// The ways in which writing these slots would lose an object, or build a cluster that can never be ready.
    pub fn objections(&self, slots: &[Slot<'_>], removal: &Removal<'_>, pass: &Pass<'_>) -> Vec<Diagnostic> {
        let conflicts = slots.iter().filter_map(|slot| conflict(slot, pass));
        conflicts
            .chain(removal.forbidden(&self.record, &self.confirmation))
            .chain(key_taken(Record::KEY, pass))
            .chain(routes::objection(self.unrouted, slots))
            .collect()
    }

    /// Asks by name for an object that Crossplane does not show: applying ours would take it over unseen.
    pub fn slot<'s, 'a: 's>(
        &self,
        instance: &'s Instance<'s>,
        pass: &mut Pass<'a>,
        inventory: &mut Inventory<'a>,
    ) -> Slot<'s> {
        if let Some(observed) = inventory.get(instance.key.as_str()) {
            return Slot { instance, name: Cow::Borrowed(observed.name), observed: Some(*observed), taken: None };
        }
        let identity = &self.record.identity;
        let mut slot =
            Slot { instance, name: format!("{}-{}", identity.name, instance.key).into(), observed: None, taken: None };
        if instance.wish != Wish::Removed
            && let Some(found) = pass.required.named(
                &instance.api_version,
                &instance.entry.kind,
                instance.namespace.as_deref(),
                &slot.name,
            )
        {
            match ownership(&instance.key, &found, identity, pass.composite) {
                Ownership::Ours => {
                    inventory.insert(Cow::Owned(instance.key.clone()), found);
                    slot.observed = Some(found);
                }
                Ownership::Other(diagnostic) => slot.taken = Some(diagnostic),
            }
        }
        slot
    }
}

/// By entry, whether any of its instances passes `test`.
pub fn by_entry(blueprint: &Blueprint, expansion: &Expansion<'_>, test: impl Fn(usize) -> bool) -> Vec<bool> {
    (0..blueprint.entries.len()).map(|entry| expansion.of_entry(entry).any(&test)).collect()
}

fn key_taken(key: &str, pass: &Pass<'_>) -> Option<Diagnostic> {
    let message = "is also composed by an earlier step of the pipeline";
    pass.is_an_earlier_steps(key)
        .then(|| Diagnostic::new(format!("resources.{key}"), Reason::KeyTaken, message, "rename it in that step"))
}

/// Crossplane would apply another kind under the same key and forget the old object, which is then lost.
fn conflict(slot: &Slot<'_>, pass: &Pass<'_>) -> Option<Diagnostic> {
    let Instance { key, entry, api_version, namespace, .. } = slot.instance;
    if !slot.is_wanted() {
        return None;
    }
    if let Some(diagnostic) = key_taken(key, pass) {
        return Some(diagnostic);
    }
    let observed = slot.observed?;
    let group = |api_version: &'_ str| api_version.split_once('/').map_or(0, |(group, _)| group.len());
    let was = (&observed.api_version[..group(observed.api_version)], observed.kind, observed.namespace);
    let is = (&api_version[..group(api_version)], entry.kind.as_str(), namespace.as_deref());
    let describe = |(group, kind, namespace): (&str, &str, Option<&str>)| {
        let group = if group.is_empty() { "core" } else { group };
        format!(
            "a {kind} of {group}{}",
            namespace.map(|namespace| format!(" in namespace {namespace}")).unwrap_or_default()
        )
    };
    (was != is).then(|| {
        let message = format!("is {}, and the blueprint now makes it {}", describe(was), describe(is));
        Diagnostic::new(
            format!("resources.{key}"),
            Reason::KeyChanged,
            message,
            "give the new object an entry name of its own",
        )
    })
}

/// What the XRD's CEL rules compare an edit with.
fn fixed_fields(profile: &KindProfile, record: &Record, refusal: Option<Refusal>) -> Value {
    let is_open = |fixed: &Fixed| refusal.is_some() && fixed.is_correctable(&record.spec);
    let in_use = profile.api.fixed.iter().filter(|fixed| record.progress >= fixed.from && !is_open(fixed));
    in_use.filter_map(|fixed| Some((fixed.field?, fixed.text(&record.spec)))).collect()
}
