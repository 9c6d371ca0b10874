//! Has the claim's kind lay the cluster out, and holds the result against the platform's rules.

use std::cell::LazyCell;

use serde_json::{Map, Value};
use slipway_api::claim::{FOLLOWS_THE_COMPOSITION, Progress};
use slipway_api::common::{MAX_PARAMETER_BYTES, PARAMETERS};
use slipway_api::settings::{PROFILE_LABEL, Settings};
use slipway_api::{Diagnostic, Diagnostics, Reason};
use slipway_blueprint::Blueprint;

use super::composite::Composite;
use super::defaults::Defaults;
use super::pass::Stop;
use super::size;
use crate::layout::{Case, ClaimKind, Footprint, Layout, Pins, Record, limits, sign_on, tags};

/// The spec that a cluster was last accepted with, once there is anything that a new rule could disturb.
pub fn accepted(prior: &Record, progress: Progress) -> Option<&Value> {
    (progress >= Progress::Network).then_some(&prior.spec)
}

/// What an offline command lets pass, for lack of a hub. A real pass lets nothing pass.
#[derive(Clone, Copy, Default)]
pub struct Leniency<'a> {
    /// The codes of faults that are only to be warnings.
    pub reasons: &'a [Reason],
    /// Whether to take the claim for that of a cluster which is older than any rule.
    pub is_running: bool,
}

impl Leniency<'_> {
    pub fn accepted<'s>(self, prior: &'s Record, progress: Progress, spec: &'s Value) -> Option<&'s Value> {
        accepted(prior, progress).or(self.is_running.then_some(spec))
    }
}

/// What the cloud would refuse is refused at once, unless the cluster was accepted with it before the rule was known.
fn check_cloud_rules(kind: &dyn ClaimKind, case: &Case<'_>, accepted: Option<&Value>, diagnostics: &mut Diagnostics) {
    let earlier =
        LazyCell::new(|| accepted.map(|spec| kind.cloud_refusals(&Case { spec, ..*case })).unwrap_or_default());
    for diagnostic in kind.cloud_refusals(case) {
        if !diagnostics.refuses(&diagnostic.field) {
            if earlier.contains(&diagnostic) { &mut diagnostics.warnings } else { &mut diagnostics.errors }
                .push(diagnostic);
        }
    }
}

/// For a namespace without a profile. Its cluster would be built in the platform's own account, under no team's limits.
pub fn check_lack_of_profile(
    settings: &Settings,
    others_have_profiles: bool,
    namespace: &str,
    progress: Progress,
    diagnostics: &mut Diagnostics,
) {
    let field = "settings.requireProfile";
    let remedy =
        format!("create an EnvironmentConfig with the label {PROFILE_LABEL}: {namespace} and the team's settings");
    let (message, remedy) = match settings.require_profile {
        Some(true) => (format!("is true, and the namespace {namespace} has no profile"), remedy),
        None if others_have_profiles => (
            format!("is not set, and the namespace {namespace} has no profile although others have"),
            format!("{remedy}, or set requireProfile to false to let it build with the installation's"),
        ),
        Some(false) | None => return,
    };
    if progress >= Progress::Network {
        diagnostics.warn(field, Reason::OutOfPolicy, format!("{message}; the cluster keeps what it has"), remedy);
    } else {
        diagnostics.error(field, Reason::ProfileRequired, message, remedy);
    }
}

/// The XRD refuses these fields too, except on a claim that had them before it did.
pub fn check_revision(composite: &Composite<'_>, progress: Progress, diagnostics: &mut Diagnostics) {
    for field in composite.revision_choices() {
        if progress >= Progress::Network {
            diagnostics.warn(field, Reason::OutOfPolicy, FOLLOWS_THE_COMPOSITION, "remove it");
        } else {
            diagnostics.error(field, Reason::InvalidValue, FOLLOWS_THE_COMPOSITION, "remove it");
        }
    }
}

/// Checks `spec.parameters`, and fills in their defaults.
pub fn parameters(
    blueprint: &Blueprint,
    spec: &mut Value,
    prior: &Record,
    progress: Progress,
    diagnostics: &mut Diagnostics,
) {
    let Some(spec) = spec.as_object_mut() else { return };
    if spec.get(PARAMETERS).is_some_and(|parameters| format!("{parameters:#}").len() > MAX_PARAMETER_BYTES) {
        diagnostics.errors.push(size::parameters_too_large());
    }
    match &blueprint.parameters {
        Some(schema) if !diagnostics.refuses("spec.parameters") => {
            let mut parameters = spec.remove(PARAMETERS).unwrap_or_default();
            schema.apply(&mut parameters, accepted(prior, progress).map(|spec| &spec[PARAMETERS]), diagnostics);
            if parameters.as_object().is_some_and(|parameters| !parameters.is_empty()) {
                spec.insert(PARAMETERS.to_owned(), parameters);
            }
        }
        None if spec.contains_key(PARAMETERS) && !blueprint.reads("claim.spec.parameters") => {
            let message = "has no effect, because the platform's Composition takes no parameters";
            diagnostics.warn("spec.parameters", Reason::UnusedField, message, "remove it");
        }
        _ => {}
    }
}

/// A platform's own blueprint may not know of sign-on.
pub fn check_sign_on(blueprint: &Blueprint, spec: &Value, diagnostics: &mut Diagnostics) {
    if spec.get("signOn").is_some() && blueprint.entries.iter().all(|entry| entry.kind != "ClusterLogin") {
        let message = "gives no group a role, because the platform's Composition has no ClusterLogin";
        diagnostics.warn("spec.signOn", Reason::UnusedField, message, "remove it, or ask the platform team to add one");
    }
}

/// The layout and all decisions for the next record, or every fault found so far.
pub fn lay_out(
    kind: &dyn ClaimKind,
    case: &Case<'_>,
    prior: &Record,
    sign_on: &sign_on::InForce,
    defaults: Option<&Defaults>,
    leniency: Leniency<'_>,
    diagnostics: &mut Diagnostics,
) -> Result<(Layout, Map<String, Value>), Stop> {
    let api = kind.profile().api;
    let mut pins = Pins::new(api, prior, case);
    let mut layout = kind.lay_out(case, &mut pins, diagnostics);
    sign_on::add_to(layout.as_mut(), kind, case, &prior.spec, sign_on, diagnostics);
    tags::check(kind, case, diagnostics);
    check_cloud_rules(kind, case, leniency.accepted(prior, case.progress, case.spec), diagnostics);

    let unknown = Footprint::default();
    let footprint = layout.as_ref().map_or(&unknown, |layout| &layout.footprint);
    // Worked out again and not recorded, so that it is known for a cluster of any release.
    let earlier = || {
        let spec = accepted(prior, case.progress)?;
        if spec == case.spec {
            return Some((spec, footprint.clone()));
        }
        let case = Case { spec, ..*case };
        let earlier = kind.lay_out(&case, &mut Pins::new(api, prior, &case), &mut Diagnostics::default());
        Some((spec, earlier.map(|layout| layout.footprint).unwrap_or_default()))
    };
    limits::judge(case.settings, case.spec, footprint, earlier, diagnostics);

    diagnostics
        .warnings
        .extend(diagnostics.errors.extract_if(.., |diagnostic| leniency.reasons.contains(&diagnostic.reason)));
    let mut errors = without_echoes(std::mem::take(&mut diagnostics.errors));
    if let Some(defaults) = defaults {
        defaults.explain(&mut errors);
    }
    match layout {
        Some(layout) if errors.is_empty() => Ok((layout, pins.into_decided())),
        _ if errors.is_empty() => Err(Record::unreadable("its decisions do not fit together").into()),
        _ => Err(Stop::Refuse(errors)),
    }
}

/// What does not fit the shape is dropped before the rules run, and must not come back as "missing".
fn without_echoes(mut errors: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let mut dropped: Vec<String> = Vec::new();
    errors.retain(|diagnostic| {
        let is_within = |inner: &String| {
            inner.strip_prefix(&diagnostic.field).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
        };
        let is_echo = diagnostic.field.contains('.') && dropped.iter().any(is_within);
        if matches!(diagnostic.reason, Reason::WrongType | Reason::Required | Reason::UnknownValue) {
            dropped.push(diagnostic.field.clone());
        }
        !is_echo
    });
    errors
}
