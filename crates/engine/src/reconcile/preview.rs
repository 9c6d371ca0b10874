//! A preview: a reconcile that decides and places as any other does, and then writes every object
//! at once, with no gate.
//!
//! The command line checks a fleet with it. Reconciling step by step would take a dozen calls for
//! each claim.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;
use slipway_api::version::Version;
use slipway_api::{Diagnostic, Reason};
use slipway_blueprint::{Blueprint, Rendered, Scope};
use slipway_wire::Reader;
use slipway_wire::proto::{Resource, RunFunctionRequest};

use super::decide::{Decision, decide, find};
use super::place::{Placement, place};
use super::resolve::{Leniency, Mode};
use super::slot::Slot;
use super::{retagging, safeguards};
use crate::engine::Engine;
use crate::kind::ClusterKind;
use crate::layout::Footprint;
use crate::observed::Observed;
use crate::record::Record;
use crate::request::{Composite, KnownObjects, Request, Required, Stop, too_deep};
use crate::response::Desired;

/// What takes the place of a hub.
pub struct PreviewOptions<'a> {
    pub objects: &'a dyn KnownObjects,
    /// The value of every Secret that is not among the objects.
    pub any_secret: &'a str,
    pub leniency: Leniency<'a>,
    /// It decides whether an end date has passed. No window, queue or sleep holds a preview back.
    pub now: Timestamp,
    /// Gives a new object as its provider will leave it.
    pub provide: &'a dyn Fn(&NewObject<'_>) -> Vec<u8>,
}

pub struct NewObject<'a> {
    pub key: &'a str,
    pub encoded: &'a [u8],
    /// As [`Blueprint::paths_read`] gives them.
    pub paths_read: &'a BTreeSet<(&'a str, &'a [String])>,
    /// The claim's, with the platform's defaults.
    pub spec: &'a Value,
}

pub struct Preview {
    /// The claim's kind, with the cluster's builder.
    pub kind: &'static dyn ClusterKind,
    pub blueprint: Arc<Blueprint>,
    /// The blueprint's objects as they are applied, by key. The record and the Usages are not among
    /// them.
    pub desired: BTreeMap<String, Resource>,
    /// The record and the new objects, as a reconcile will observe them once all is ready.
    pub observed: BTreeMap<String, Resource>,
    pub warnings: Vec<Diagnostic>,
    pub footprint: Footprint,
    /// The claim's, with the platform's defaults.
    pub spec: Value,
    /// The exact version, if the claim names one or follows one.
    pub version: Option<Version>,
}

impl Engine {
    /// The objects that a cluster has once it is ready, or all errors that would refuse its claim.
    pub fn preview(
        &self,
        message: &RunFunctionRequest,
        options: &PreviewOptions<'_>,
    ) -> Result<Preview, Vec<Diagnostic>> {
        let reader = Reader::default();
        let composite = Composite::read(message, &reader);
        let mut request = Request::new(self, message, &reader, &composite, options.now);
        request.required = Required::known(options.objects, options.any_secret, &reader);
        let preview = preview(&mut request, options);
        if reader.finish().is_err() {
            return Err(vec![too_deep("input")]);
        }
        preview.map_err(|stop| match stop {
            Stop::Refuse(errors) => errors,
            Stop::Fetch => vec![stalled("input", "something that the function asks for")],
        })
    }
}

fn preview(request: &mut Request<'_>, options: &PreviewOptions<'_>) -> Result<Preview, Stop> {
    let found = find(request)?;
    let (decision, mut inventory, mut draft) =
        decide(request, found, Mode::Preview(options.leniency))?;
    let scope = decision.scope();
    let expansion = decision.claim.blueprint.expand(&scope)?;
    let placement = place(
        request,
        &decision,
        &expansion,
        &mut inventory,
        &draft.record,
    )?;
    let violations = safeguards::violations(request, &decision, &placement, &draft.record);
    check(
        violations,
        &decision,
        &placement,
        options.leniency,
        &mut draft.warnings,
    )?;

    let provided = vec![OnceCell::new(); placement.slots.len()];
    let desired = write_all(&placement, &scope, request.reader, options, &provided)?;
    draft.warnings.extend(retagging::follow(
        &decision.claim,
        &placement.slots,
        &desired,
        request.reader,
        &mut draft.record,
    ));
    let new_objects = placement
        .slots
        .iter()
        .zip(&provided)
        .filter_map(|(slot, object)| Some((slot, object.get()?)));
    Ok(Preview {
        kind: decision.claim.kind,
        blueprint: Arc::clone(&decision.claim.blueprint),
        desired: desired.0,
        observed: observe(new_objects, &decision, request.reader, draft.record),
        warnings: draft.warnings,
        footprint: decision.layout.footprint.clone(),
        spec: decision.claim.spec.clone(),
        version: (decision.schedule.upgrading.version.as_deref()).and_then(Version::read),
    })
}

/// A live reconcile waits for a missing prerequisite. A preview cannot wait, so it refuses a new
/// cluster that lacks one.
fn check(
    mut errors: Vec<Diagnostic>,
    decision: &Decision<'_>,
    placement: &Placement<'_>,
    leniency: Leniency<'_>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<(), Stop> {
    let counts = |error: &Diagnostic| !leniency.reasons.contains(&error.reason);
    errors.retain(counts);
    for lack in &decision.layout.prerequisites {
        if placement.inventory.is_empty() && counts(lack) {
            errors.push(lack.clone());
        } else {
            warnings.push(lack.clone());
        }
    }
    Stop::on(errors)
}

/// Renders every wanted slot, in rounds, until none waits for another. Each new object goes into
/// `provided`.
fn write_all(
    placement: &Placement<'_>,
    scope: &Scope<'_>,
    reader: &Reader,
    options: &PreviewOptions<'_>,
    provided: &[OnceCell<Resource>],
) -> Result<Desired, Diagnostic> {
    let (slots, paths_read) = (&placement.slots, &placement.blueprint.paths_read());
    let mut objects = placement.objects.clone();
    let mut desired = Desired::default();
    // New objects come first, since one that exists would keep its old value in place of a value
    // from them.
    let mut unwritten: Vec<usize> = (0..slots.len())
        .filter(|index| slots[*index].is_wanted())
        .collect();
    unwritten.sort_by_key(|index| slots[*index].observed.is_some());
    while !unwritten.is_empty() {
        let (mut later, mut first_wait) = (Vec::new(), None);
        for &index in &unwritten {
            let Slot {
                instance,
                name,
                observed,
                ..
            } = &slots[index];
            if observed.is_some() && !later.is_empty() {
                later.push(index);
                continue;
            }
            match placement.renderer(scope, &objects).resource(index, name)? {
                Rendered::Pending(field) => {
                    first_wait.get_or_insert_with(|| {
                        stalled(&instance.entry.origin, &format!("the value of {field}"))
                    });
                    later.push(index);
                }
                Rendered::Object(encoded) => {
                    if observed.is_none() {
                        let new = NewObject {
                            key: &instance.key,
                            encoded: &encoded,
                            paths_read,
                            spec: &scope.claim["spec"],
                        };
                        let object =
                            provided[index].get_or_init(|| Resource::new((options.provide)(&new)));
                        objects[index] = Some(reader.object(object.bytes()));
                    }
                    desired.add(&instance.key, encoded, true);
                }
            }
        }
        if later.len() == unwritten.len()
            && let Some(error) = first_wait
        {
            return Err(error);
        }
        unwritten = later;
    }
    // The status is rendered only to find its errors.
    placement.renderer(scope, &objects).status(None)?;
    Ok(desired)
}

/// The new objects by key, and the record once it has noted them.
fn observe<'a>(
    new_objects: impl Iterator<Item = (&'a Slot<'a>, &'a Resource)>,
    decision: &Decision<'_>,
    reader: &Reader,
    mut record: Record,
) -> BTreeMap<String, Resource> {
    let claim = &decision.claim;
    let mut observed = BTreeMap::new();
    for (slot, resource) in new_objects {
        let (key, object) = (&slot.instance.key, Observed::read(resource, reader));
        record.progress = record.progress.max(claim.kind.builder().progress_shown_by(
            &claim.blueprint,
            key,
            &object,
        ));
        if slot.instance.entry.irreplaceable {
            record.irreplaceable.insert(key.clone(), object.reference());
        }
        observed.insert(key.clone(), resource.clone());
    }
    observed.insert(
        Record::KEY.to_owned(),
        Resource::new(record.to_config_map(&claim.settings.namespace, None, None)),
    );
    observed
}

fn stalled(field: &str, what: &str) -> Diagnostic {
    let remedy = "check the paths under `resources` that the templates read";
    Diagnostic::new(
        field,
        Reason::Stalled,
        format!("would wait for ever for {what}"),
        remedy,
    )
}
