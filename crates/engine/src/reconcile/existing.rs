//! Step 2: finds the cluster's record and objects, and checks that none of them has been lost.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use slipway_api::claim::Progress;
use slipway_api::names::is_dns_label;
use slipway_api::{Diagnostic, Reason};
use slipway_blueprint::Blueprint;

use super::confirmation::Confirmation;
use super::exchange::Exchange;
use super::ownership::{self, Ownership};
use super::parse::{self, Parsed};
use super::{builder_choice, leftovers, taking_up};
use crate::builder::Builder;
use crate::kind::ClusterKind;
use crate::observed::{Inventory, Observed};
use crate::record::{Identity, Record};
use crate::request::{Request, Stop, missing_layer};

/// The cluster as it is before this reconcile.
pub struct Existing<'a> {
    /// The claim's kind, with the cluster's builder.
    pub kind: &'static dyn ClusterKind,
    pub blueprint: Arc<Blueprint>,
    /// The record as it was found, or a new one.
    pub record: Record,
    pub is_recorded: bool,
    pub inventory: Inventory<'a>,
    pub confirmation: Confirmation<'a>,
    pub exchange: Exchange<'a>,
    pub progress: Progress,
    /// The builder's objects that stand for the cluster. Only a platform's own blueprint can have
    /// more than one.
    pub clusters: Vec<Observed<'a>>,
}

impl Existing<'_> {
    /// Whether the builder's object is still to be made again from the copy in Vault.
    pub fn awaits_builder(&self) -> bool {
        let mut awaited = self.exchange.stored.awaited();
        awaited.any(|(key, object)| {
            let builder = self.kind.builder();
            builder.builds_cluster(&self.blueprint, key, &object.kind)
        })
    }

    /// The spec that the cluster was last accepted with, once there is anything that a new rule
    /// could disturb.
    pub fn accepted_spec(&self) -> Option<&serde_json::Value> {
        (self.progress >= Progress::Network).then_some(&self.record.spec)
    }
}

pub fn find<'a>(
    request: &mut Request<'a>,
    parsed: &mut Parsed<'a>,
    errors: &mut Vec<Diagnostic>,
) -> Result<Existing<'a>, Stop> {
    let mut inventory = request.observed();
    let holds_record = inventory.contains_key(Record::KEY);
    let (mut record, holder) = find_record(request, parsed, &mut inventory)?;
    let exchange = holder.as_ref().map(Exchange::read).unwrap_or_default();
    if exchange.is_fenced() && record.progress >= Progress::Network {
        return Err(Stop::Refuse(Vec::from_iter(exchange.refusal())));
    }
    if let Some(holder) = holder.filter(|_| !holds_record) {
        leftovers::take_up(request, parsed.kind, &holder, &mut record, &mut inventory);
    }
    let kind = builder_choice::choose(parsed, holder.map(|_| &record));
    let blueprint = parse::compile(request, kind, std::mem::take(&mut parsed.input), errors)?;
    let confirmation = holder
        .map(|holder| Confirmation::read(&holder, &record))
        .unwrap_or_default();
    check_layers(&record, &parsed.settings.layers, &confirmation, errors);
    check_irreplaceable(
        request,
        &blueprint,
        &confirmation,
        &exchange,
        &mut record,
        &mut inventory,
        errors,
    );

    let builder: &dyn Builder = kind.builder();
    let mut progress = record.progress;
    let mut clusters = Vec::new();
    for (key, object) in inventory
        .iter()
        .filter(|(_, object)| object.cluster.is_some())
    {
        progress = progress.max(builder.progress_shown_by(&blueprint, key, object));
        if builder.builds_cluster(&blueprint, key, object.kind) {
            clusters.push(*object);
        }
    }
    Ok(Existing {
        kind,
        blueprint,
        record,
        is_recorded: holder.is_some(),
        inventory,
        confirmation,
        exchange,
        progress,
        clusters,
    })
}

/// The record and the ConfigMap that holds it, or a new record that nothing holds yet.
fn find_record<'a>(
    request: &mut Request<'a>,
    Parsed {
        kind,
        claim,
        settings,
        ..
    }: &Parsed<'a>,
    inventory: &mut Inventory<'a>,
) -> Result<(Record, Option<Observed<'a>>), Stop> {
    let slug = kind.api().slug;
    let holder = match inventory.get(Record::KEY) {
        Some(holder) if holder.cluster.is_some() => *holder,
        _ => {
            let settings = request.engine.read_settings(&settings.value)?;
            let installation = settings.installation.as_deref().unwrap_or_default();
            let identity = Identity::new(installation, claim.namespace, slug, claim.name);
            // With faulty settings there is no name to look for. A later step refuses them, with
            // all other errors.
            let can_look = is_dns_label(installation) && is_dns_label(&settings.namespace);
            let found = if can_look {
                ownership::adopt_record(request, &identity, &settings.namespace, inventory)?
            } else {
                None
            };
            let Some(holder) = found else {
                return Ok((Record::new(identity), None));
            };
            holder
        }
    };
    Ok((ownership::read_record(&holder, slug, *claim)?, Some(holder)))
}

/// Refuses the claim if a layer of settings that the cluster has used has come back empty.
fn check_layers(
    record: &Record,
    layers: &BTreeSet<String>,
    confirmation: &Confirmation<'_>,
    errors: &mut Vec<Diagnostic>,
) {
    for layer in record.layers.difference(layers) {
        let what = format!("settings.{layer}");
        if !confirmation.covers(&what) {
            let remedy = format!(
                "restore it or, if that is meant, run {}",
                confirmation.command(&what)
            );
            errors.push(Diagnostic::new(
                "settings",
                Reason::SettingsMissing,
                missing_layer(layer),
                remedy,
            ));
        }
    }
}

/// Checks the objects that the record says must exist. It adopts those that are found only by name,
/// and forgets those whose loss an operator has confirmed.
fn check_irreplaceable<'a>(
    request: &mut Request<'a>,
    blueprint: &Blueprint,
    confirmation: &Confirmation<'_>,
    exchange: &Exchange<'_>,
    record: &mut Record,
    inventory: &mut Inventory<'a>,
    errors: &mut Vec<Diagnostic>,
) {
    record.irreplaceable.retain(|key, object| {
        let error = |reason, what: &str, remedy: &str| {
            Diagnostic::new(
                format!("resources.{key}"),
                reason,
                format!("{} {} {what}", object.kind, object.name),
                remedy,
            )
        };
        if let Some(seen) = inventory.get(key.as_str()) {
            // If the object were applied just after it has gone, it would be created again.
            if seen.is_terminating {
                let remedy = "if that is a mistake, pause it at once with the annotation crossplane.io/paused=true";
                errors.push(error(Reason::BeingDeleted, "is being deleted, though the claim is not", remedy));
            }
            return true;
        }
        match request.required.object(object) {
            Some(found) => match ownership::ownership(key, &found, &record.identity, request.composite) {
                Ownership::Ours => drop(inventory.insert(Cow::Owned(key.clone()), found)),
                Ownership::Other(error) => errors.push(error),
            },
            None if confirmation.covers(key) || blueprint.removes(key) => return false,
            None => match exchange.awaited(key) {
                Some(awaited) if taking_up::can_be_found(awaited) => {}
                Some(awaited) => errors.push(taking_up::id_unknown(key, awaited, confirmation)),
                None => errors.push(error(
                    Reason::ResourceVanished,
                    "has vanished, and making it again could build a second one or replace the cluster",
                    &format!("restore it from a backup or, to have it made anew, run {}", confirmation.command(key)),
                )),
            },
        }
        true
    });
}
