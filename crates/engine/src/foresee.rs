//! A pass that looks ahead: it decides as any other does, then writes every object at once, with no gate.
//!
//! The command line checks a fleet with it. Going pass by pass would take a dozen for each claim.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;
use slipway_api::{Diagnostic, Reason};
use slipway_blueprint::{Blueprint, Rendered, Renderer};
use slipway_wire::proto::{Resource, RunFunctionRequest};
use slipway_wire::{Object, Reader};

use super::assemble::{Assembly, Desired, Slot, by_entry};
use super::composite::Composite;
use super::custody::write_record;
use super::decide::Leniency;
use super::observed::{Inventory, Observed};
use super::pass::{Pass, Stop};
use super::removal::Removal;
use super::required::{Required, Surroundings};
use super::{Composer, retagging, usage};
use crate::layout::{Footprint, Record};

/// What takes the place of a hub.
pub struct Premises<'a> {
    pub surroundings: &'a dyn Surroundings,
    /// The value of every Secret that is not among the surroundings.
    pub any_secret: &'a str,
    pub leniency: Leniency<'a>,
    /// Gives a new object as its provider will leave it.
    pub provide: &'a dyn Fn(&NewObject<'_>) -> Vec<u8>,
}

pub struct NewObject<'a> {
    pub key: &'a str,
    pub encoded: &'a [u8],
    /// As `Blueprint::paths_read` gives them.
    pub paths_read: &'a BTreeSet<(&'a str, &'a [String])>,
    /// The claim's, with the platform's defaults.
    pub spec: &'a Value,
}

pub struct Foreseen {
    pub blueprint: Arc<Blueprint>,
    /// The blueprint's objects as they are applied, by key. The record and the Usages are not among them.
    pub desired: BTreeMap<String, Resource>,
    /// The record and the new objects, as a pass will observe them once all is ready.
    pub observed: BTreeMap<String, Resource>,
    pub warnings: Vec<Diagnostic>,
    pub footprint: Footprint,
}

impl Composer {
    /// What a cluster's request comes to in the end, or all that stands in its way.
    pub fn foresee(&self, request: &RunFunctionRequest, premises: &Premises<'_>) -> Result<Foreseen, Vec<Diagnostic>> {
        let reader = Reader::default();
        let composite = Composite::read(request, &reader);
        let mut pass = Pass::new(request, &reader, &composite, &self.catalog);
        pass.required = Required::at_hand(premises.surroundings, premises.any_secret, &reader);
        pass.looks_ahead = true;
        let foreseen = pass.decide(premises.leniency, |assembly, pass, seen| finish(assembly, pass, seen, premises));
        if let Err(error) = reader.finish() {
            return Err(vec![Diagnostic::new(
                "input",
                Reason::TooDeep,
                error.to_string(),
                "flatten the Input or the settings",
            )]);
        }
        foreseen.map_err(|stop| match stop {
            Stop::Refuse(errors) => errors,
            Stop::Fetch => vec![stalled("input", "something that the pass asks for")],
        })
    }
}

fn finish<'a>(
    mut assembly: Assembly<'_>,
    pass: &mut Pass<'a>,
    mut inventory: Inventory<'a>,
    premises: &Premises<'_>,
) -> Result<Foreseen, Stop> {
    let (blueprint, scope) = (assembly.blueprint, assembly.scope);
    let expansion = blueprint.expand(scope)?;
    let slots: Vec<Slot<'_>> = expansion.instances.iter().map(|it| assembly.slot(it, pass, &mut inventory)).collect();
    let active = by_entry(blueprint, &expansion, |index| slots[index].is_wanted());
    usage::plan(blueprint, &expansion, &slots, &active, &inventory)?;
    let removal = Removal::survey(pass, blueprint, &assembly.record, &slots, &inventory);
    let mut errors = assembly.objections(&slots, &removal, pass);
    errors.retain(|diagnostic| !premises.leniency.reasons.contains(&diagnostic.reason));
    for lack in assembly.prerequisites {
        let is_fatal = inventory.is_empty() && !premises.leniency.reasons.contains(&lack.reason);
        if is_fatal { &mut errors } else { &mut assembly.warnings }.push(lack.clone());
    }
    if !errors.is_empty() {
        return Err(Stop::Refuse(errors));
    }

    let provided: Vec<OnceCell<Resource>> = vec![OnceCell::new(); slots.len()];
    let mut objects: Vec<Option<Object<'_>>> = slots.iter().map(|slot| slot.observed.map(|it| it.object)).collect();
    let (mut desired, paths_read) = (Desired::default(), &blueprint.paths_read());
    // The new ones first, since one that exists would hold its old value in place of theirs.
    let mut unwritten: Vec<usize> = (0..slots.len()).filter(|index| slots[*index].is_wanted()).collect();
    unwritten.sort_by_key(|index| slots[*index].observed.is_some());
    while !unwritten.is_empty() {
        let (mut later, mut waits) = (Vec::new(), None);
        for &index in &unwritten {
            let Slot { instance, name, observed, .. } = &slots[index];
            if observed.is_some() && !later.is_empty() {
                later.push(index);
                continue;
            }
            match (Renderer { blueprint, scope, expansion: &expansion, objects: &objects }).resource(index, name)? {
                Rendered::Pending(field) => {
                    waits.get_or_insert_with(|| stalled(&instance.entry.origin, &format!("the value of {field}")));
                    later.push(index);
                }
                Rendered::Object(encoded) => {
                    if observed.is_none() {
                        let encoded = &encoded;
                        let new = NewObject { key: &instance.key, encoded, paths_read, spec: &scope.claim["spec"] };
                        let seen = provided[index].get_or_init(|| Resource::new((premises.provide)(&new)));
                        objects[index] = Some(pass.reader.object(seen.bytes()));
                    }
                    desired.add(&instance.key, encoded, true);
                }
            }
        }
        if let Some(diagnostic) = waits.filter(|_| later.len() == unwritten.len()) {
            return Err(diagnostic.into());
        }
        unwritten = later;
    }
    Renderer { blueprint, scope, expansion: &expansion, objects: &objects }.status(None)?;
    let (keepers, own_tags) = (assembly.tag_keepers, &scope.claim["spec"]["tags"]);
    assembly.warnings.extend(retagging::follow(keepers, &slots, &desired, pass.reader, own_tags, &mut assembly.record));

    let (mut observed, record) = (BTreeMap::new(), &mut assembly.record);
    for (slot, resource) in slots.iter().zip(&provided).filter_map(|(slot, it)| Some((slot, it.get()?))) {
        let (key, object) = (&slot.instance.key, Observed::read(resource, pass.reader));
        record.progress = record.progress.max(object.progress(key, blueprint));
        if slot.instance.entry.irreplaceable {
            record.irreplaceable.insert(key.clone(), object.reference());
        }
        observed.insert(key.clone(), resource.clone());
    }
    observed.insert(Record::KEY.to_owned(), Resource::new(write_record(record, assembly.namespace)));
    Ok(Foreseen {
        blueprint: Arc::clone(assembly.blueprint),
        desired: desired.0,
        observed,
        warnings: assembly.warnings,
        footprint: assembly.footprint.clone(),
    })
}

fn stalled(field: &str, what: &str) -> Diagnostic {
    let remedy = "check the paths under `resources` that the templates read";
    Diagnostic::new(field, Reason::Stalled, format!("would wait for ever for {what}"), remedy)
}
