//! The pass for a `ClusterAccess`, which composes one AccessGrant.
//!
//! A grant is pointed at its cluster once. From then on it is its own record: the pass repeats where it points, and
//! reads from it the terms in force. Only a claim without a grant is ever refused outright. A Fatal result would
//! freeze the status, and keep the platform's limits from reaching the grant.

mod cluster;
mod grant;
mod report;
pub mod sign_on;

use std::collections::BTreeSet;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::Value;
use slipway_api::access::{AccessSettings, COMPOSITE_KIND, ClusterAccessSpec, FOLLOWS_THE_PLATFORM, read_timestamp};
use slipway_api::claim::API_VERSION;
use slipway_api::input::Input;
use slipway_api::shape::Shape;
use slipway_api::{Diagnostic, Diagnostics, Reason, merge};

use self::grant::{Grant, Live};
use self::report::Standing;
pub use self::report::refused;
use super::Answer;
use super::composite::ClaimRef;
use super::observed::Observed;
use super::pass::{Pass, Stop};
use super::settings::Sources;
use crate::layout::access::Policy;

static SPEC: LazyLock<Shape> = LazyLock::new(Shape::of::<ClusterAccessSpec>);

/// How a grant names the layer of settings that is in its cluster's Composition.
const CLUSTER_LAYER: &str = "cluster-composition";

/// What a pass has come to.
struct Outcome<'a> {
    grant: Option<Grant>,
    standing: Standing<'a>,
    /// Why the claim, as it is now, has not been applied to its grant.
    refused: Vec<Diagnostic>,
    warnings: Vec<Diagnostic>,
}

/// The platform's part in a decision.
struct Platform {
    limits: AccessSettings,
    layers: BTreeSet<String>,
    errors: Vec<Diagnostic>,
    lacks_required_profile: bool,
}

pub fn is_for(pass: &Pass<'_>) -> bool {
    pass.composite.is(API_VERSION, COMPOSITE_KIND)
}

pub fn answer(pass: &mut Pass<'_>) -> Answer {
    match decide(pass) {
        Ok(outcome) => report::composed(pass, outcome),
        Err(Stop::Fetch) => report::fetch(pass),
        Err(Stop::Refuse(errors)) => refused(pass, errors),
    }
}

fn decide<'a>(pass: &mut Pass<'a>) -> Result<Outcome<'a>, Stop> {
    let claim = pass.composite.claim()?;
    let mut diagnostics = Diagnostics::default();
    let spec = read_spec(pass, &mut diagnostics);
    let sources = Sources::ask(&mut pass.required, claim.namespace);
    // By name too, so that one from before a restore or a release is taken up and not overwritten.
    let found = pass.observed().remove(grant::KEY).or_else(|| grant::find(&mut pass.required, claim));
    let kind = found.as_ref().and_then(grant::cluster_kind).or(spec.as_ref().map(|spec| spec.cluster_ref.kind));
    let of_cluster = kind.and_then(|kind| cluster::settings(&mut pass.required, kind));
    if !pass.required.is_complete() {
        return Err(Stop::Fetch);
    }
    if pass.is_an_earlier_steps(grant::KEY) {
        let message = "is also composed by an earlier step of the pipeline";
        return Err(
            Diagnostic::new(format!("resources.{}", grant::KEY), Reason::KeyTaken, message, "rename it there").into()
        );
    }

    let platform = Platform::read(pass, &sources, of_cluster);
    let policy = Policy { limits: &platform.limits, claimed_at: pass.composite.created().and_then(read_timestamp) };
    let without_grant = |standing| Outcome { grant: None, standing, refused: Vec::new(), warnings: Vec::new() };
    let had_grant = pass.composite.status.is_some_and(|status| status.get("grantName").is_some());
    let is_anothers = |found: &Observed<'_>| found.controller().is_some_and(|(_, uid)| uid != pass.composite.uid);
    match found {
        Some(found) if is_anothers(&found) || (found.is_terminating && !had_grant) => {
            Ok(without_grant(Standing::Waiting(
                "An earlier claim of this name still has its grant, which is not gone until it has been revoked."
                    .into(),
            )))
        }
        // Applying it in the moment after it goes would create it again.
        Some(found) if found.is_terminating => Ok(without_grant(Standing::Leaving(found))),
        Some(found) => Ok(revise(Live::read(found, claim)?, spec, claim, &platform, &policy, diagnostics.errors)),
        // A new grant would have no tie to the cluster that the first was made for.
        None if had_grant => Ok(without_grant(Standing::Removed)),
        None => {
            let mut errors = diagnostics.errors;
            errors.extend(platform.errors.iter().cloned().chain(platform.missing_profile()));
            let Some(spec) = spec else { return Err(Stop::Refuse(errors)) };
            let terms = policy.wanted(&spec, claim.name);
            if platform.errors.is_empty() {
                errors.extend(policy.objections(&terms));
            }
            if !errors.is_empty() {
                return Err(Stop::Refuse(errors));
            }
            Ok(match cluster::find(&mut pass.required, claim.namespace, &spec.cluster_ref)? {
                Ok(cluster) => Outcome {
                    grant: Some(Grant::new(claim, cluster, terms, platform.layers.clone())),
                    ..without_grant(Standing::Creating)
                },
                Err(why) => without_grant(Standing::Waiting(why)),
            })
        }
    }
}

/// `None` if anything is wrong with it.
fn read_spec(pass: &Pass<'_>, diagnostics: &mut Diagnostics) -> Option<ClusterAccessSpec> {
    let written = pass.composite.claim_spec().map_err(|diagnostic| diagnostics.errors.push(diagnostic)).ok()?;
    let spec: ClusterAccessSpec = SPEC.read(written, "spec", &mut diagnostics.errors)?;
    spec.check(diagnostics);
    // The XRD refuses these too. This is for where there is no API server to ask.
    for field in pass.composite.revision_choices() {
        diagnostics.error(field, Reason::InvalidValue, FOLLOWS_THE_PLATFORM, "remove it");
    }
    diagnostics.errors.is_empty().then_some(spec)
}

fn revise<'a>(
    live: Live<'a>,
    spec: Option<ClusterAccessSpec>,
    claim: ClaimRef<'_>,
    platform: &Platform,
    policy: &Policy<'_>,
    mut refused: Vec<Diagnostic>,
) -> Outcome<'a> {
    let (has_ended, Live { object, mut grant }) = (live.has_ended(), live);
    let mut warnings = Vec::new();
    let named = spec.as_ref().map(|spec| format!("{}/{}", spec.cluster_ref.kind.api().kind, spec.cluster_ref.name));
    if named.is_some_and(|named| named != grant.cluster.claim) {
        let message =
            format!("was {} when the grant was made, and a grant belongs to one cluster", grant.cluster.claim);
        let remedy = "put the old value back, and make another ClusterAccess for the other cluster";
        refused.push(Diagnostic::new("spec.clusterRef", Reason::FixedField, message, remedy));
    }
    let wanted = spec.filter(|_| refused.is_empty()).map(|spec| policy.wanted(&spec, claim.name));

    if has_ended {
        if !grant.terms.is_revoked() && wanted.is_some_and(|wanted| !wanted.is_within(&grant.terms)) {
            let remedy = "delete this claim, and make a new one";
            refused.push(Diagnostic::new(
                "spec.endsAt",
                Reason::GrantEnded,
                "has passed, so the grant has ended for good",
                remedy,
            ));
        }
    } else if let Some(doubts) = platform.doubts(&grant.layers) {
        refused.extend(doubts);
    } else {
        let revision = policy.revise(grant.terms, wanted);
        refused.extend(revision.refused);
        (grant.terms, grant.layers, warnings) = (revision.terms, platform.layers.clone(), revision.warnings);
    }
    Outcome { grant: Some(grant), standing: Standing::Live(object), refused, warnings }
}

impl Platform {
    fn read(pass: &Pass<'_>, sources: &Sources<'_>, of_cluster: Option<Value>) -> Self {
        let mut diagnostics = Diagnostics::default();
        let mut input = pass.input(&mut diagnostics.errors).unwrap_or_else(|diagnostic| {
            diagnostics.errors.push(diagnostic);
            Input::default()
        });
        let has_cluster_layer = of_cluster.is_some();
        let inputs = of_cluster.into_iter().chain(input.settings.take()).reduce(|mut below, above| {
            merge(&mut below, above);
            below
        });
        let mut merged = sources.merge(inputs, &mut diagnostics.errors);
        merged.layers.extend(has_cluster_layer.then(|| CLUSTER_LAYER.to_owned()));
        if (Input { api_version: None, kind: None, metadata: None, ..input }) != Input::default() {
            diagnostics.error(
                "input",
                Reason::UnusedField,
                "has more than settings",
                "remove the rest: a grant has no blueprint",
            );
        }
        let limits = AccessSettings::deserialize(&merged.value["access"]).unwrap_or_default();
        limits.check(&mut diagnostics);
        let lacks_required_profile = merged.value["requireProfile"] == true && !merged.has_profile();
        Self { limits, layers: merged.layers, errors: diagnostics.errors, lacks_required_profile }
    }

    fn missing_profile(&self) -> Option<Diagnostic> {
        self.lacks_required_profile.then(|| {
            let message = "is true, and the claim's namespace has no profile";
            Diagnostic::new("settings.requireProfile", Reason::ProfileRequired, message, "give the namespace a profile")
        })
    }

    /// Why the limits in hand may not be those that the platform means. They then neither allow nor revoke anything.
    fn doubts(&self, used: &BTreeSet<String>) -> Option<Vec<Diagnostic>> {
        let missing = used.difference(&self.layers).map(|layer| {
            let message = format!("the {layer} layer, which this grant was judged by, is gone or empty");
            let remedy = if layer == CLUSTER_LAYER { "restore it" } else { "restore it, with at least one setting" };
            Diagnostic::new("settings", Reason::SettingsMissing, message, remedy)
        });
        let doubts: Vec<Diagnostic> = self.errors.iter().cloned().chain(missing).collect();
        (!doubts.is_empty()).then_some(doubts)
    }
}
