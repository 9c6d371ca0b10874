//! The steps of a pass, up to the point where it is known what must exist.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::{Value, json};

use super::assemble::{Assembly, Composed};
use super::catalog::{Catalog, MAX_INPUT_BYTES, read_input};
use super::composite::{ClaimRef, Composite};
use super::confirmation::Confirmation;
use super::observed::{Inventory, Observed};
use super::redact::Redactor;
use super::required::Required;
use super::{custody, settings};
use crate::api::claim::Progress;
use crate::api::input::Readiness;
use crate::api::names::{is_dns_label, is_dns_subdomain, is_plain_segment};
use crate::api::settings::Settings;
use crate::api::{Fault, Findings, Supply};
use crate::blueprint::{Blueprint, Scope};
use crate::layout::{Case, ClaimKind, Identity, KindProfile, Pins, Record, SecretValue};
use crate::wire::proto::RunFunctionRequest;
use crate::wire::{Node, Reader};

/// Why a pass ends without composing.
pub enum Stop {
    Fetch,
    Refuse(Vec<Fault>),
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Self {
        Self::Refuse(vec![fault])
    }
}

pub struct Pass<'a> {
    pub request: &'a RunFunctionRequest,
    pub reader: &'a Reader,
    pub composite: &'a Composite<'a>,
    pub catalog: &'a Catalog,
    pub required: Required<'a>,
    /// Known once the Input has been compiled.
    pub blueprint: Option<Arc<Blueprint>>,
}

/// The record as it was found, or a new one.
struct Custody {
    record: Record,
    exists: bool,
}

impl<'a> Pass<'a> {
    pub fn new(
        request: &'a RunFunctionRequest,
        reader: &'a Reader,
        composite: &'a Composite<'a>,
        catalog: &'a Catalog,
    ) -> Self {
        Self {
            request,
            reader,
            composite,
            catalog,
            required: Required::new(&request.required_resources, reader),
            blueprint: None,
        }
    }

    pub fn observed(&self) -> Inventory<'a> {
        let resources = self.request.observed.iter().flat_map(|state| &state.resources);
        resources.map(|(key, resource)| (Cow::Borrowed(key.as_str()), Observed::read(resource, self.reader))).collect()
    }

    pub fn is_an_earlier_steps(&self, key: &str) -> bool {
        self.request.desired.as_ref().is_some_and(|earlier| earlier.resources.contains_key(key))
    }

    fn fetched(&self) -> Result<(), Stop> {
        if self.required.is_complete() { Ok(()) } else { Err(Stop::Fetch) }
    }

    pub fn run(&mut self) -> Result<Composed, Stop> {
        let (kind, claim) = (self.composite.claim_kind()?, self.composite.claim()?);
        let profile = kind.profile();
        let mut findings = Findings::default();
        let mut spec = self.composite.claim_spec();
        profile.spec_shape.conform(&mut spec, "spec", &mut findings.faults);

        // All that a settled cluster needs is asked for at once, so that Crossplane calls only twice.
        let sources = settings::Sources::ask(&mut self.required, claim.namespace);
        let tenant_secret = self.tenant_secret(&spec[profile.secret_field], claim);
        self.fetched()?;

        let (blueprint, input_settings) = self.read_input(profile, &mut findings.faults)?;
        let merged = sources.merge(input_settings, &mut findings.faults);
        let mut inventory = self.observed();
        let Custody { record: mut prior, exists } = self.custody(profile, claim, &merged.value, &mut inventory)?;
        let holder = inventory.get(Record::KEY).filter(|_| exists);
        let confirmation = holder.map(|holder| Confirmation::read(holder, &prior)).unwrap_or_default();
        let (composite, faults) = (self.composite, &mut findings.faults);
        custody::check_layers(&prior, &merged.layers, &confirmation, faults);
        custody::check_whole(
            &mut prior,
            &confirmation,
            &blueprint,
            composite,
            &mut inventory,
            &mut self.required,
            faults,
        );
        let ours = || inventory.values().filter(|object| object.cluster.is_some());
        let progress = ours().map(Observed::progress).fold(prior.progress, Progress::max);

        let settings = settings::in_force(merged.value, Some(&prior), progress)?;
        let platform_secret = match kind.platform_secret(&settings, progress) {
            Some(secret) if is_dns_label(&secret.namespace) && is_dns_subdomain(&secret.name) => {
                self.required.secret(&secret.namespace, &secret.name, &secret.key)
            }
            _ => SecretValue::NotAskedFor,
        };
        self.fetched()?;

        settings.check(&mut findings);
        profile.api.check_fields(&spec, &mut findings);
        let case = Case {
            spec: &spec,
            settings: &settings,
            identity: &prior.identity,
            progress,
            tenant_secret: &tenant_secret,
            platform_secret: &platform_secret,
            is_copied: &|value| ours().flat_map(Observed::secret_data).any(|(_, copy)| copy == value.as_bytes()),
            is_item_ready: &|item| {
                inventory.iter().any(|(key, object)| {
                    object.stage.is_some()
                        && key.split_once('.').is_some_and(|(_, its)| its == item)
                        && object.is_ready(Readiness::Ready)
                })
            },
        };
        let (layout, fixed) = lay_out(kind, &case, &prior, &mut findings)?;

        if let Some(spec) = spec.as_object_mut() {
            spec.retain(|field, _| !profile.ignored_fields.contains(&field.as_str()));
        }
        let has_workspace = ours().any(|object| object.kind == "Workspace");
        let (module, module_revision) = module(profile, &prior, &settings, has_workspace);
        let settings_value = serde_json::to_value(&settings).unwrap_or_default();
        let scope = Scope {
            claim: &json!({"kind": profile.api.kind, "name": claim.name, "namespace": claim.namespace, "spec": spec}),
            settings: &settings_value,
            layout: &layout.values,
            identity: &json!({"name": prior.identity.name, "owner": prior.identity.owner(), "claimMark": prior.identity.claim_mark()}),
            inputs: &layout.inputs,
            module: &module,
        };
        let record = Record {
            format: Record::FORMAT,
            identity: prior.identity.clone(),
            progress,
            layers: merged.layers,
            settings: settings::to_pin(&settings_value, profile),
            spec,
            fixed,
            module_revision,
            irreplaceable: prior.irreplaceable.clone(),
            removals: prior.removals.clone(),
            confirmations: prior.confirmations.saturating_add(confirmation.is_given().into()),
        };
        let assembly = Assembly {
            profile,
            blueprint: &blueprint,
            scope: &scope,
            namespace: &settings.namespace,
            // Nothing is made from a decision before that decision is stored.
            is_recorded: exists && !record.decides_otherwise(&prior),
            record,
            confirmation,
            prerequisites: &layout.prerequisites,
            warnings: findings.warnings,
            redactor: Redactor::of_secrets([&tenant_secret, &platform_secret]),
        };
        assembly.run(self, inventory)
    }

    /// Only ever from the claim's own namespace.
    fn tenant_secret(&mut self, reference: &Value, claim: ClaimRef<'_>) -> SecretValue {
        match (reference["secretName"].as_str(), reference["key"].as_str()) {
            (Some(name), Some(key)) if is_dns_subdomain(name) && is_plain_segment(key) => {
                self.required.secret(claim.namespace, name, key)
            }
            _ => SecretValue::NotAskedFor,
        }
    }

    fn read_input(
        &mut self,
        profile: &'static KindProfile,
        faults: &mut Vec<Fault>,
    ) -> Result<(Arc<Blueprint>, Option<Value>), Stop> {
        let bytes = self.request.input.as_deref().unwrap_or_default();
        if bytes.len() > MAX_INPUT_BYTES {
            return Err(Fault::new(
                "input",
                "InputTooLarge",
                "is larger than 1 MiB",
                "use forEach for entries that are alike",
            )
            .into());
        }
        let mut input = read_input(Node::Object(self.reader.object(bytes)).to_json(), faults);
        let settings = input.settings.take();
        match self.catalog.blueprint(profile, input) {
            Ok(blueprint) => Ok((Arc::clone(self.blueprint.insert(blueprint)), settings)),
            Err(more) => Err(Stop::Refuse(std::mem::take(faults).into_iter().chain(more).collect())),
        }
    }

    fn custody(
        &mut self,
        profile: &KindProfile,
        claim: ClaimRef<'_>,
        merged: &Value,
        inventory: &mut Inventory<'a>,
    ) -> Result<Custody, Stop> {
        let slug = profile.api.slug;
        if inventory.get(Record::KEY).is_none_or(|record| record.cluster.is_none()) {
            let settings = settings::in_force(merged.clone(), None, Progress::Recorded)?;
            let identity =
                Identity::new(settings.installation.as_deref().unwrap_or_default(), claim.namespace, slug, claim.name);
            // With faulty settings there is no name to look for. They are refused with all other faults.
            let can_look = is_dns_label(&identity.installation) && is_dns_label(&settings.namespace);
            if can_look {
                custody::find_record(&identity, &settings.namespace, self.composite, inventory, &mut self.required)?;
                self.fetched()?;
            }
            if !can_look || !inventory.contains_key(Record::KEY) {
                return Ok(Custody { record: Record::new(identity), exists: false });
            }
        }
        let record = custody::read_record(&inventory[Record::KEY], slug, claim.namespace, claim.name)?;
        Ok(Custody { record, exists: true })
    }
}

fn lay_out(
    kind: &dyn ClaimKind,
    case: &Case<'_>,
    prior: &Record,
    findings: &mut Findings,
) -> Result<(crate::layout::Layout, serde_json::Map<String, Value>), Stop> {
    let mut pins = Pins::new(kind.profile().api, prior, case.spec, case.progress);
    let layout = kind.lay_out(case, &mut pins, findings);
    let mut faults = std::mem::take(&mut findings.faults);
    // What does not fit the shape is dropped before the rules run, and must not come back as "missing".
    let mut dropped: Vec<String> = Vec::new();
    faults.retain(|fault| {
        let is_within = |inner: &String| {
            inner.strip_prefix(&fault.field).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
        };
        let is_echo = fault.field.contains('.') && dropped.iter().any(is_within);
        if matches!(fault.code, "WrongType" | "Required" | "UnknownValue") {
            dropped.push(fault.field.clone());
        }
        !is_echo
    });
    match layout {
        Some(layout) if faults.is_empty() => Ok((layout, pins.into_decided())),
        _ if faults.is_empty() => Err(Record::unreadable("its decisions do not fit together").into()),
        _ => Err(Stop::Refuse(faults)),
    }
}

/// A live Workspace keeps its module until the platform admits a newer one, and never gets an older one.
fn module(profile: &KindProfile, prior: &Record, settings: &Settings, has_workspace: bool) -> (Supply, u32) {
    let (ours, its) = (profile.module_revision, prior.module_revision);
    if !has_workspace || its == ours || (its < ours && ours <= settings.module_revision) {
        (Supply::Fresh(profile.module.to_owned()), ours)
    } else {
        (Supply::Kept(None), its)
    }
}
