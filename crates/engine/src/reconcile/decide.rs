//! Runs the first five steps, which decide what the cluster is to be. A preview runs the same ones.

use std::sync::Arc;

use serde_json::{Value, json};
use slipway_api::claim::Progress;
use slipway_api::input::Input;
use slipway_api::record_copy::{CopyRequest, NetworkRequest};
use slipway_api::{DesiredValue, Diagnostic, Diagnostics};
use slipway_blueprint::Scope;

use super::claim::{self, ClusterClaim};
use super::confirmation::Confirmation;
use super::exchange::Exchange;
use super::existing::{self, Existing};
use super::parse::Parsed;
use super::resolve::{self, Mode, Resolved};
use super::schedule::Schedule;
use super::slot::Slot;
use super::{addresses, checks, parse};
use crate::builder::{FieldSupport, ModuleChoice, ModuleOffer};
use crate::layout::{BuilderFailure, Layout};
use crate::observed::Inventory;
use crate::record::{Identity, Record};
use crate::request::{Request, Stop};
use crate::{explain, settings};

/// What the cluster is to be. No later step changes it.
pub struct Decision<'a> {
    pub claim: ClusterClaim<'a>,
    pub layout: Layout,
    pub schedule: Schedule,
    pub builder_failure: Option<BuilderFailure>,
    pub confirmation: Confirmation<'a>,
    pub exchange: Exchange<'a>,
    pub progress: Progress,
    /// Whether the stored record holds this decision already. Nothing is made from a decision
    /// before then.
    pub is_recorded: bool,
    module: ModuleChoice,
    values: TemplateValues,
}

/// What the later steps add to.
pub struct Draft {
    /// The next record.
    pub record: Record,
    /// What the provider is to keep in Vault with it.
    pub copy: CopyRequest,
    pub warnings: Vec<Diagnostic>,
}

/// What templates read as `claim`, `settings` and `identity`.
struct TemplateValues {
    claim: Value,
    settings: Value,
    identity: Value,
}

/// The outcome of the first two steps.
pub struct Found<'a> {
    pub parsed: Parsed<'a>,
    pub existing: Existing<'a>,
    diagnostics: Diagnostics,
}

pub fn find<'a>(request: &mut Request<'a>) -> Result<Found<'a>, Stop> {
    let mut diagnostics = Diagnostics::default();
    let mut parsed = parse::parse(request, &mut diagnostics.errors)?;
    let existing = existing::find(request, &mut parsed, &mut diagnostics.errors)?;
    Ok(Found {
        parsed,
        existing,
        diagnostics,
    })
}

pub fn decide<'a>(
    request: &mut Request<'a>,
    Found {
        parsed,
        existing,
        mut diagnostics,
    }: Found<'a>,
    mode: Mode<'_>,
) -> Result<(Decision<'a>, Inventory<'a>, Draft), Stop> {
    let mut claim = claim::complete(request, parsed, &existing, mode, &mut diagnostics.errors)?;
    let builder_failure = existing
        .clusters
        .iter()
        .find_map(|cluster| explain::builder_failure(claim.kind, cluster, existing.progress));
    let module = choose_module(&claim, &existing, builder_failure, &mut diagnostics);
    checks::check(&mut claim, request.composite, &existing, &mut diagnostics);
    let schedule = Schedule::decide(
        request,
        &claim,
        &existing,
        builder_failure,
        mode,
        &mut diagnostics,
    );
    let Resolved {
        layout,
        fixed,
        assignment,
    } = resolve::resolve(
        &claim,
        &existing,
        &schedule,
        module.revision,
        builder_failure,
        mode,
        &mut diagnostics,
    )?;

    drop_ignored_fields(&mut claim);
    let values = TemplateValues::of(&claim, &existing.record.identity);
    let scope = values.scope(&layout, &module);
    check_field_support(
        request,
        &claim,
        &existing,
        &module,
        &scope,
        mode,
        &mut diagnostics,
    )?;

    let record = Record {
        fixed,
        ending: schedule.expiry.ending,
        ..next_record(&claim, &existing, &module, &values.settings)
    };
    let network = addresses::request(&claim, &existing, &layout.footprint, assignment);
    let copy = next_request(&claim, &existing, &module, network);
    let is_recorded = existing.is_recorded && !record.decides_otherwise(&existing.record);
    let decision = Decision {
        claim,
        layout,
        schedule,
        builder_failure,
        confirmation: existing.confirmation,
        exchange: existing.exchange,
        progress: existing.progress,
        is_recorded,
        module,
        values,
    };
    Ok((
        decision,
        existing.inventory,
        Draft {
            record,
            copy,
            warnings: diagnostics.warnings,
        },
    ))
}

impl Decision<'_> {
    /// Whether the slot is that of the object which builds the cluster.
    pub fn is_builder(&self, slot: &Slot<'_>) -> bool {
        let (claim, instance) = (&self.claim, slot.instance);
        let builder = claim.kind.builder();
        builder.builds_cluster(&claim.blueprint, &instance.key, &instance.entry.kind)
    }

    pub fn scope(&self) -> Scope<'_> {
        self.values.scope(&self.layout, &self.module)
    }
}

impl TemplateValues {
    fn of(
        ClusterClaim {
            kind,
            reference,
            spec,
            settings,
            ..
        }: &ClusterClaim<'_>,
        identity: &Identity,
    ) -> Self {
        Self {
            claim: json!({"kind": kind.api().kind, "name": reference.name, "namespace": reference.namespace, "spec": spec}),
            settings: serde_json::to_value(settings).unwrap_or_default(),
            identity: json!({"name": identity.name, "owner": identity.owner(), "claimMark": identity.claim_mark()}),
        }
    }

    fn scope<'a>(&'a self, layout: &'a Layout, module: &'a ModuleChoice) -> Scope<'a> {
        let Self {
            claim,
            settings,
            identity,
        } = self;
        Scope {
            claim,
            settings,
            identity,
            layout: &layout.values,
            inputs: &layout.inputs,
            module: &module.text,
        }
    }
}

fn choose_module(
    claim: &ClusterClaim<'_>,
    existing: &Existing<'_>,
    builder_failure: Option<BuilderFailure>,
    diagnostics: &mut Diagnostics,
) -> ModuleChoice {
    let copied = existing.exchange.stored.module.as_ref();
    let copied = copied.filter(|_| existing.clusters.is_empty() && existing.awaits_builder());
    let offer = ModuleOffer {
        api: claim.kind.api(),
        own: claim.blueprint.module.as_ref(),
        prior: &existing.record,
        settings: &claim.settings,
        exists: !existing.clusters.is_empty() || copied.is_some(),
        builder_failure,
    };
    let mut choice = claim.kind.builder().choose_module(&offer, diagnostics);
    if let DesiredValue::Keep(text) = &mut choice.text {
        *text = copied.cloned();
    }
    choice
}

/// These may hold a secret, so neither a template nor the record may have them.
fn drop_ignored_fields(claim: &mut ClusterClaim<'_>) {
    if let Some(spec) = claim.spec.as_object_mut() {
        spec.retain(|field, _| !claim.kind.api().ignored_fields.contains(&field.as_str()));
    }
}

fn check_field_support(
    request: &Request<'_>,
    claim: &ClusterClaim<'_>,
    existing: &Existing<'_>,
    module: &ModuleChoice,
    scope: &Scope<'_>,
    mode: Mode<'_>,
    diagnostics: &mut Diagnostics,
) -> Result<(), Stop> {
    let built_in = if claim.blueprint.is_customised {
        request
            .engine
            .blueprint(claim.kind, Input::default())
            .map_err(Stop::Refuse)?
    } else {
        Arc::clone(&claim.blueprint)
    };
    let support = FieldSupport {
        api: claim.kind.api(),
        scope,
        accepted: mode.accepted_spec(claim, existing),
        blueprint: &claim.blueprint,
        built_in: &built_in,
        module,
        observed: existing.clusters.first(),
    };
    claim
        .kind
        .builder()
        .check_field_support(&support, diagnostics);
    if diagnostics.errors.is_empty() {
        Ok(())
    } else {
        Err(claim.refuse_with(std::mem::take(&mut diagnostics.errors)))
    }
}

/// All of the next record but the layout's decisions.
fn next_record(
    claim: &ClusterClaim<'_>,
    existing: &Existing<'_>,
    module: &ModuleChoice,
    settings: &Value,
) -> Record {
    let prior = &existing.record;
    let mut pinned = settings::to_pin(settings, claim.kind);
    pinned.extend(claim.defaults.as_ref().map(|defaults| defaults.to_pin()));
    Record {
        progress: existing.progress,
        layers: claim.layers.clone(),
        settings: pinned,
        spec: claim.spec.clone(),
        module_revision: module.revision,
        own_module: module.own.clone(),
        irreplaceable: prior.irreplaceable.clone(),
        removals: prior.removals.clone(),
        confirmations: prior
            .confirmations
            .saturating_add(existing.confirmation.is_given().into()),
        ..Record::new(prior.identity.clone())
    }
}

/// All of the next request to the provider that does not depend on the objects.
fn next_request(
    claim: &ClusterClaim<'_>,
    existing: &Existing<'_>,
    module: &ModuleChoice,
    network: NetworkRequest,
) -> CopyRequest {
    let (places, stored) = (&claim.places, &existing.exchange.stored);
    let place = Some(places.wanted.clone()).filter(|_| claim.uses_vault());
    let mut clusters = existing.clusters.iter();
    let kept_module = match &module.text {
        DesiredValue::New(_) => None,
        DesiredValue::Keep(copied) => clusters
            .find_map(|cluster| claim.kind.builder().module_in(cluster))
            .or(copied.as_deref()),
    };
    CopyRequest {
        place_in_settings: Some(places.in_settings.clone())
            .filter(|other| place.as_ref().is_some_and(|place| place != other)),
        move_from: places
            .move_from
            .clone()
            .filter(|_| existing.progress < Progress::Network),
        place,
        network,
        module: kept_module.map(str::to_owned),
        restoration: stored.restoration.clone(),
        ..CopyRequest::default()
    }
}
