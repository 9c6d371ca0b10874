//! Step 3: completes the claim with the defaults and the settings that are in force, and fetches
//! the Secrets they name.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use slipway_api::claim::Progress;
use slipway_api::composite::ClaimRef;
use slipway_api::labels::ROTATE_ANNOTATION;
use slipway_api::names::{is_dns_label, is_dns_subdomain, is_plain_segment};
use slipway_api::period::{Period, WeeklyPeriod};
use slipway_api::record_copy::VaultPlace;
use slipway_api::settings::{SecretKeyRef, Settings};
use slipway_api::{Diagnostic, Diagnostics, SettingsLayer, short_digest};
use slipway_blueprint::Blueprint;

use super::addresses;
use super::exchange::Places;
use super::existing::Existing;
use super::parse::{Parsed, TenantSecret};
use super::resolve::Mode;
use crate::kind::ClusterKind;
use crate::layout::sign_on;
use crate::request::{Composite, Request, Stop};
use crate::secret::SecretValue;
use crate::settings::defaults::{self, Defaults};
use crate::settings::restore_pinned;

/// A claim, with all that the platform adds to it.
pub struct ClusterClaim<'a> {
    pub kind: &'static dyn ClusterKind,
    pub reference: ClaimRef<'a>,
    pub spec: Value,
    pub blueprint: Arc<Blueprint>,
    pub settings: Settings,
    pub places: Places,
    /// The layers of settings that had anything in them.
    pub layers: BTreeSet<String>,
    /// Equal for claims whose setting `versions` comes from the same place.
    pub versions_layer: String,
    pub profile: Profile,
    pub defaults: Option<Defaults>,
    pub tenant_secret: TenantSecret<'a>,
    pub platform_secret: SecretValue,
    pub further_secrets: Vec<(SecretKeyRef, SecretValue)>,
    pub rotation_request: Option<String>,
}

/// Whether the claim's namespace has a team profile.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Profile {
    Present,
    Absent,
    /// The namespace has none, other namespaces have, and the settings do not say whether one is
    /// required.
    OnlyElsewhere,
}

pub fn complete<'a>(
    request: &mut Request<'a>,
    parsed: Parsed<'a>,
    Existing {
        kind,
        blueprint,
        record,
        progress,
        exchange,
        ..
    }: &Existing<'a>,
    mode: Mode<'_>,
    errors: &mut Vec<Diagnostic>,
) -> Result<ClusterClaim<'a>, Stop> {
    let (kind, blueprint) = (*kind, Arc::clone(blueprint));
    let Parsed {
        claim: reference,
        mut spec,
        settings: mut merged,
        tenant_secret,
        ..
    } = parsed;
    addresses::prefer_pool_to_defaults(kind, &mut merged.value, &spec);
    let defaults = defaults::apply(
        kind,
        &mut merged.value,
        record,
        *progress,
        &mut spec,
        errors,
    );
    let in_settings = VaultPlace::in_settings(&merged.value);
    restore_pinned(&mut merged.value, kind.api(), record, *progress);
    let mut settings = request.engine.read_settings(&merged.value)?;
    settings.builder = kind.builder().name();
    let is_preview = matches!(mode, Mode::Preview(_));
    let places = exchange.follow_move(&mut settings, in_settings, *progress, is_preview);

    // Asking whether others have profiles fetches every EnvironmentConfig, so it is done only when
    // it decides something.
    let others_matter = !parsed.is_named_by_profile
        && settings.require_profile.is_none()
        && *progress < Progress::Network;
    let profile = if merged.has_profile() {
        Profile::Present
    } else if others_matter && request.required.has_any_profile() {
        Profile::OnlyElsewhere
    } else {
        Profile::Absent
    };

    let platform_secret = kind
        .platform_secret(&settings, *progress)
        .map(|at| secret(request, &at))
        .unwrap_or_default();
    let mut further = kind.further_secrets(&spec, reference.namespace);
    further.extend(
        kind.sign_on_entry()
            .and_then(|_| sign_on::client_secret_ref(&spec, &settings)),
    );
    let further_secrets = further
        .into_iter()
        .map(|at| (at.clone(), secret(request, &at)))
        .collect();
    request.ensure_fetched()?;
    Ok(ClusterClaim {
        kind,
        reference,
        spec,
        blueprint,
        settings,
        places,
        layers: merged.layers,
        versions_layer: match merged.versions_layer {
            Some(SettingsLayer::EnvironmentConfig(name)) => name,
            _ => format!("{} Input", kind.api().kind),
        },
        profile,
        defaults,
        tenant_secret,
        platform_secret,
        further_secrets,
        rotation_request: rotation_request(request.composite),
    })
}

/// A tenant can write any text in the annotation, so all but a short and plain one is digested.
fn rotation_request(composite: &Composite<'_>) -> Option<String> {
    const MAX_LENGTH: usize = 63;
    let text = composite.annotation(ROTATE_ANNOTATION)?;
    match text.len() {
        0 => None,
        ..=MAX_LENGTH if is_plain_segment(text) => Some(text.to_owned()),
        _ => Some(short_digest(text)),
    }
}

impl ClusterClaim<'_> {
    pub fn uses_vault(&self) -> bool {
        let mut kinds = self.blueprint.kinds();
        kinds.any(|(_, kind)| kind == "VaultPublication")
    }

    /// The weekly period in this field of the spec.
    pub fn period(&self, field: &str, diagnostics: &mut Diagnostics) -> Option<Period> {
        let written = WeeklyPeriod::deserialize(self.spec.get(field)?).ok()?;
        written.check(&format!("spec.{field}"), diagnostics)
    }

    pub fn secrets(&self) -> impl Iterator<Item = &SecretValue> {
        let further = self.further_secrets.iter().map(|(_, value)| value);
        [&self.tenant_secret.value, &self.platform_secret]
            .into_iter()
            .chain(further)
    }

    /// Refuses the claim. An error about a value that the tenant never wrote says where the value
    /// comes from.
    pub fn refuse_with(&self, mut errors: Vec<Diagnostic>) -> Stop {
        if let Some(defaults) = &self.defaults {
            defaults.explain(&mut errors);
        }
        Stop::Refuse(errors)
    }
}

fn secret(request: &mut Request<'_>, at: &SecretKeyRef) -> SecretValue {
    if is_dns_label(&at.namespace) && is_dns_subdomain(&at.name) {
        request.required.secret(&at.namespace, &at.name, &at.key)
    } else {
        SecretValue::NotAskedFor
    }
}
