//! The steps of a pass, up to the point where it is known what must exist.

use std::borrow::Cow;
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};
use slipway_api::claim::Progress;
use slipway_api::input::{Input, Readiness};
use slipway_api::names::{is_dns_label, is_dns_subdomain, is_plain_segment};
use slipway_api::settings::SecretKeyRef;
use slipway_api::{Diagnostic, Diagnostics, Reason};
use slipway_blueprint::{Blueprint, Scope};
use slipway_wire::proto::RunFunctionRequest;
use slipway_wire::{Node, Reader};

use super::assemble::{Assembly, Composed};
use super::catalog::{Catalog, MAX_INPUT_BYTES, read_input};
use super::composite::{ClaimRef, Composite};
use super::confirmation::Confirmation;
use super::decide::Leniency;
use super::field_support::Builder;
use super::observed::{Inventory, Observed};
use super::redact::Redactor;
use super::required::Required;
use super::{access, custody, decide, defaults, module, refusal, settings};
use crate::layout::{Case, Identity, KindProfile, Record, SecretValue, sign_on};

/// Why a pass ends without composing.
pub enum Stop {
    Fetch,
    Refuse(Vec<Diagnostic>),
}

impl From<Diagnostic> for Stop {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Refuse(vec![diagnostic])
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
    /// For the TTL, and for nothing that is composed.
    pub now: Option<Timestamp>,
    /// Whether to compose what a finished build leaves, whatever has been observed.
    pub looks_ahead: bool,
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
            now: None,
            looks_ahead: false,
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
        self.decide(Leniency::default(), |assembly, pass, inventory| assembly.run(pass, inventory))
    }

    /// Decides what must exist, and has `finish` write it.
    pub fn decide<T>(
        &mut self,
        leniency: Leniency<'_>,
        finish: impl FnOnce(Assembly<'_>, &mut Self, Inventory<'a>) -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        let (kind, claim) = (self.composite.claim_kind()?, self.composite.claim()?);
        let profile = kind.profile();
        let mut diagnostics = Diagnostics::default();
        // All that a settled cluster needs is asked for at once, so that Crossplane calls only twice.
        let sources = settings::Sources::ask(&mut self.required, claim.namespace);
        // Even a claim that is too large to read waits for the settings, by which a role may have been revoked.
        let mut spec = match self.composite.claim_spec() {
            Ok(spec) => spec,
            Err(diagnostic) => {
                self.fetched()?;
                self.compile_input(profile, &mut Vec::new())?;
                return Err(diagnostic.into());
            }
        };
        profile.spec_shape.conform(&mut spec, "spec", &mut diagnostics.errors);
        let (tenant_secret, tenant_secret_version) = self.tenant_secret(&spec[profile.secret_field], claim);
        self.fetched()?;

        let (blueprint, input_settings) = self.compile_input(profile, &mut diagnostics.errors)?;
        let mut merged = sources.merge(input_settings, &mut diagnostics.errors);
        let mut inventory = self.observed();
        let Custody { record: mut prior, exists } = self.custody(profile, claim, &merged.value, &mut inventory)?;
        let holder = inventory.get(Record::KEY).filter(|_| exists);
        let confirmation = holder.map(|holder| Confirmation::read(holder, &prior)).unwrap_or_default();
        let (composite, errors) = (self.composite, &mut diagnostics.errors);
        custody::check_layers(&prior, &merged.layers, &confirmation, errors);
        custody::check_whole(
            &mut prior,
            &confirmation,
            &blueprint,
            composite,
            &mut inventory,
            &mut self.required,
            errors,
        );
        let ours = || inventory.iter().filter(|(_, object)| object.cluster.is_some());
        let progress = ours().map(|(key, object)| object.progress(key, &blueprint)).fold(prior.progress, Progress::max);
        let workspaces = || ours().filter(|(key, it)| it.kind == "Workspace" && !blueprint.is_side_workspace(key));

        let defaults = defaults::apply(kind, &mut merged.value, &prior, progress, &mut spec, &mut diagnostics.errors);
        let has_profile = merged.has_profile();
        let settings = settings::in_force(merged.value, Some(&prior), progress)?;
        // Every EnvironmentConfig is fetched only for the one decision that needs them.
        let is_in_doubt =
            !sources.is_named_by_profile() && settings.require_profile.is_none() && progress < Progress::Network;
        let others_have_profiles = is_in_doubt && self.required.has_any_profile();
        let platform_secret = kind.platform_secret(&settings, progress).map(|at| self.secret(at)).unwrap_or_default();
        let further_secrets: Vec<_> = (kind.further_secrets(&spec, claim.namespace, &settings).into_iter())
            .chain(sign_on::secret_to_copy(kind, &spec, &settings))
            .map(|at| (at.clone(), self.secret(&at)))
            .collect();
        self.fetched()?;
        let has_workspace = workspaces().next().is_some();
        let refusal = workspaces().find_map(|(_, workspace)| refusal::of(profile, workspace, progress));
        let own_module = blueprint.module.as_ref();
        let module = module::choose(profile, own_module, &prior, &settings, has_workspace, refusal, &mut diagnostics);

        settings.check(&mut diagnostics);
        if !has_profile {
            decide::check_lack_of_profile(&settings, others_have_profiles, claim.namespace, progress, &mut diagnostics);
        }
        decide::check_revision(self.composite, progress, &mut diagnostics);
        decide::parameters(&blueprint, &mut spec, &prior, progress, &mut diagnostics);
        decide::check_sign_on(&blueprint, &spec, &mut diagnostics);
        profile.api.check_fields(&spec, &mut diagnostics);
        let case = Case {
            spec: &spec,
            settings: &settings,
            identity: &prior.identity,
            progress,
            refusal,
            is_being_built: progress < Progress::Built && !self.looks_ahead,
            tenant_secret: &tenant_secret,
            tenant_secret_version,
            platform_secret: &platform_secret,
            further_secrets: &further_secrets,
            module_revision: module.revision,
            accepted: decide::accepted(&prior, progress),
            output: &|name| workspaces().find_map(|(_, it)| it.outputs()?.str(name).map(str::to_owned)),
            failed: &|reason| workspaces().flat_map(|(_, it)| refusal::addresses(profile, it, reason)).collect(),
            unconfirmed: &|loss| (!confirmation.covers(loss)).then(|| confirmation.command(loss)),
            is_copied: &|value| ours().flat_map(|(_, it)| it.secret_data()).any(|(_, copy)| copy == value.as_bytes()),
            is_item_ready: &|item| {
                inventory.iter().any(|(key, object)| {
                    object.stage.is_some()
                        && key.split_once('.').is_some_and(|(_, its)| its == item)
                        && object.is_ready(Readiness::Ready)
                })
            },
        };
        let in_force = access::sign_on::in_force(&inventory);
        let (layout, fixed) =
            decide::lay_out(kind, &case, &prior, &in_force, defaults.as_ref(), leniency, &mut diagnostics)?;

        if let Some(spec) = spec.as_object_mut() {
            spec.retain(|field, _| !profile.ignored_fields.contains(&field.as_str()));
        }
        let settings_value = serde_json::to_value(&settings).unwrap_or_default();
        let scope = Scope {
            claim: &json!({"kind": profile.api.kind, "name": claim.name, "namespace": claim.namespace, "spec": spec}),
            settings: &settings_value,
            layout: &layout.values,
            identity: &json!({"name": prior.identity.name, "owner": prior.identity.owner(), "claimMark": prior.identity.claim_mark()}),
            inputs: &layout.inputs,
            module: &module.text,
        };
        let built_in = match blueprint.is_customised {
            true => self.catalog.blueprint(profile, Input::default()).map_err(Stop::Refuse)?,
            false => Arc::clone(&blueprint),
        };
        let builder = Builder {
            blueprint: &blueprint,
            built_in: &built_in,
            module: module.outline(workspaces().find_map(|(_, workspace)| workspace.module())),
            is_module_kept: module.is_kept(),
        };
        builder.check(profile, &scope, leniency.accepted(&prior, progress, &spec), &mut diagnostics);
        if !diagnostics.errors.is_empty() {
            defaults.iter().for_each(|defaults| defaults.explain(&mut diagnostics.errors));
            return Err(Stop::Refuse(diagnostics.errors));
        }
        let mut pinned = settings::to_pin(&settings_value, profile);
        pinned.extend(defaults.map(|defaults| defaults.to_pin()));
        let record = Record {
            format: Record::FORMAT,
            identity: prior.identity.clone(),
            progress,
            layers: merged.layers,
            settings: pinned,
            spec,
            fixed,
            module_revision: module.revision,
            own_module: module.own,
            irreplaceable: prior.irreplaceable.clone(),
            removals: prior.removals.clone(),
            confirmations: prior.confirmations.saturating_add(confirmation.is_given().into()),
        };
        let assembly = Assembly {
            profile,
            tag_keepers: kind.tag_keepers(),
            blueprint: &blueprint,
            scope: &scope,
            namespace: &settings.namespace,
            // Nothing is made from a decision before that decision is stored.
            is_recorded: exists && !record.decides_otherwise(&prior),
            record,
            confirmation,
            prerequisites: &layout.prerequisites,
            unrouted: layout.unrouted.as_ref(),
            upgrade: layout.upgrade.as_deref(),
            footprint: &layout.footprint,
            refusal,
            polling: layout.polling,
            recovery: &layout.recovery,
            warnings: diagnostics.warnings,
            redactor: Redactor::of_secrets(
                [&tenant_secret, &platform_secret].into_iter().chain(further_secrets.iter().map(|(_, value)| value)),
            ),
        };
        finish(assembly, self, inventory)
    }

    fn secret(&mut self, at: &SecretKeyRef) -> SecretValue {
        if is_dns_label(&at.namespace) && is_dns_subdomain(&at.name) {
            self.required.secret(&at.namespace, &at.name, &at.key)
        } else {
            SecretValue::NotAskedFor
        }
    }

    /// Its value and its version. Only ever from the claim's own namespace.
    fn tenant_secret(&mut self, reference: &Value, claim: ClaimRef<'_>) -> (SecretValue, Option<&'a str>) {
        match (reference["secretName"].as_str(), reference["key"].as_str()) {
            (Some(name), Some(key)) if is_dns_subdomain(name) && is_plain_segment(key) => {
                let secret = self.required.named("v1", "Secret", Some(claim.namespace), name);
                let version = secret.and_then(|secret| secret.object.at(&["metadata", "resourceVersion"])?.as_str());
                (self.required.secret(claim.namespace, name, key), version)
            }
            _ => (SecretValue::NotAskedFor, None),
        }
    }

    /// One that is too large is not read at all.
    pub fn input(&self, errors: &mut Vec<Diagnostic>) -> Result<Input, Diagnostic> {
        let bytes = self.request.input.as_deref().unwrap_or_default();
        if bytes.len() > MAX_INPUT_BYTES {
            let remedy = "use forEach for entries that are alike";
            return Err(Diagnostic::new("input", Reason::InputTooLarge, "is larger than 1 MiB", remedy));
        }
        Ok(read_input(Node::Object(self.reader.object(bytes)).to_json(), errors))
    }

    fn compile_input(
        &mut self,
        profile: &'static KindProfile,
        errors: &mut Vec<Diagnostic>,
    ) -> Result<(Arc<Blueprint>, Option<Value>), Stop> {
        let mut input = self.input(errors)?;
        let settings = input.settings.take();
        match self.catalog.blueprint(profile, input) {
            Ok(blueprint) => Ok((Arc::clone(self.blueprint.insert(blueprint)), settings)),
            Err(more) => Err(Stop::Refuse(std::mem::take(errors).into_iter().chain(more).collect())),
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
