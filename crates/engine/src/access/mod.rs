//! The reconcile of a `ClusterAccess`, which composes one AccessGrant.
//!
//! A grant is pointed at its cluster once. From then on it is its own record: each reconcile
//! repeats where it points, or follows a move of its cluster's Vault entry, and reads from it the
//! terms in force. Only a claim without a grant is
//! ever refused outright, because a Fatal result would freeze the status and keep the platform's
//! limits from reaching the grant.

mod cluster;
mod grant;
mod platform;
mod status;
mod terms;

use slipway_api::access::{
    COMPOSITE_KIND, ClusterAccessSpec, FOLLOWS_THE_PLATFORM, read_timestamp,
};
use slipway_api::claim::API_VERSION;
use slipway_api::composite::ClaimRef;
use slipway_api::{Diagnostic, Diagnostics, Reason};

use self::cluster::Search;
use self::grant::{Grant, Live};
use self::platform::Platform;
pub use self::status::refused;
use self::status::{GrantState, Outcome};
use self::terms::Policy;
use crate::kind::ClusterKind;
use crate::observed::Observed;
use crate::request::{Layers, Request, Stop};
use crate::response::Answer;

/// A `ClusterAccess`, and the limits that apply to it.
struct AccessClaim<'a> {
    reference: ClaimRef<'a>,
    /// `None` if there are `errors`.
    spec: Option<ClusterAccessSpec>,
    errors: Vec<Diagnostic>,
    platform: &'a Platform,
    policy: Policy<'a>,
}

pub fn is_for(request: &Request<'_>) -> bool {
    request.composite.is(API_VERSION, COMPOSITE_KIND)
}

pub fn answer(request: &mut Request<'_>) -> Answer {
    match decide(request) {
        Ok(outcome) => status::composed(request, outcome),
        Err(Stop::Fetch) => status::postponed(request),
        Err(Stop::Refuse(errors)) => refused(request, errors),
    }
}

fn decide<'a>(request: &mut Request<'a>) -> Result<Outcome<'a>, Stop> {
    let reference = request.composite.claim()?;
    let mut diagnostics = Diagnostics::default();
    let spec = read_spec(request, &mut diagnostics);
    let layers = Layers::ask(&mut request.required, reference.namespace);
    // The grant is also looked for by name, so that one from before a restore is adopted and not
    // overwritten.
    let found = request
        .observed()
        .remove(grant::KEY)
        .or_else(|| grant::find(&mut request.required, reference));
    let named = |name: &str| request.engine.kind_named(name);
    let kind = found.as_ref().and_then(grant::cluster_kind).and_then(named);
    let kind = kind.or_else(|| named(&spec.as_ref()?.cluster_ref.kind));
    let of_cluster = kind.and_then(|kind| cluster::settings(&mut request.required, kind));
    request.ensure_fetched()?;
    if request.is_from_earlier_step(grant::KEY) {
        let message = "is also composed by an earlier step of the pipeline";
        return Err(Diagnostic::new(
            format!("resources.{}", grant::KEY),
            Reason::KeyTaken,
            message,
            "rename it there",
        )
        .into());
    }

    let platform = &Platform::read(request, &layers, of_cluster);
    let policy = Policy {
        limits: &platform.limits,
        claimed_at: request.composite.created().and_then(read_timestamp),
    };
    let claim = AccessClaim {
        reference,
        spec,
        errors: diagnostics.errors,
        platform,
        policy,
    };
    let had_grant = request
        .composite
        .status
        .is_some_and(|status| status.get("grantName").is_some());
    let is_anothers = |found: &Observed<'_>| {
        found
            .controller()
            .is_some_and(|(_, uid)| uid != request.composite.uid)
    };
    match found {
        Some(found) if is_anothers(&found) || (found.is_terminating && !had_grant) => {
            let why = "An earlier claim of this name still has its grant, which is not gone until it has been revoked.";
            Ok(Outcome::without_grant(GrantState::Waiting(why.to_owned())))
        }
        // If the grant were applied just after it has gone, it would be created again.
        Some(found) if found.is_terminating => {
            Ok(Outcome::without_grant(GrantState::Terminating(found)))
        }
        Some(found) => Ok(revise(Live::read(found, reference)?, claim)),
        // A new grant would have no tie to the cluster that the first was made for.
        None if had_grant => Ok(Outcome::without_grant(GrantState::Removed)),
        None => create(request, kind, claim),
    }
}

/// `None` if anything is wrong with the spec.
fn read_spec(request: &Request<'_>, diagnostics: &mut Diagnostics) -> Option<ClusterAccessSpec> {
    let written = request
        .composite
        .claim_spec()
        .map_err(|error| diagnostics.errors.push(error))
        .ok()?;
    let spec: ClusterAccessSpec =
        request
            .engine
            .access_shape()
            .read(written, "spec", &mut diagnostics.errors)?;
    spec.check(diagnostics);
    // The XRD rejects these too, but the offline commands have no API server.
    for field in request.composite.revision_choices() {
        diagnostics.error(
            field,
            Reason::InvalidValue,
            FOLLOWS_THE_PLATFORM,
            "remove it",
        );
    }
    diagnostics.errors.is_empty().then_some(spec)
}

fn create<'a>(
    request: &mut Request<'a>,
    kind: Option<&dyn ClusterKind>,
    claim: AccessClaim<'_>,
) -> Result<Outcome<'a>, Stop> {
    let AccessClaim {
        reference,
        spec,
        mut errors,
        platform,
        policy,
    } = claim;
    errors.extend(
        platform
            .errors
            .iter()
            .cloned()
            .chain(platform.missing_profile()),
    );
    let (Some(spec), Some(kind)) = (spec, kind) else {
        return Err(Stop::Refuse(errors));
    };
    let terms = policy.wanted(&spec, reference.name);
    if platform.errors.is_empty() {
        errors.extend(policy.violations(&terms));
    }
    Stop::on(errors)?;
    Ok(
        match cluster::find(
            request,
            kind,
            ClaimRef {
                name: &spec.cluster_ref.name,
                ..reference
            },
        )? {
            Search::Found(cluster) => Outcome {
                grant: Some(Grant::new(
                    reference,
                    cluster,
                    terms,
                    platform.layers.clone(),
                )),
                ..Outcome::without_grant(GrantState::Creating)
            },
            Search::Waiting(why) => Outcome::without_grant(GrantState::Waiting(why)),
        },
    )
}

fn revise<'a>(live: Live<'a>, claim: AccessClaim<'_>) -> Outcome<'a> {
    let AccessClaim {
        reference,
        spec,
        mut errors,
        platform,
        policy,
    } = claim;
    let has_ended = live.has_ended();
    let Live { object, mut grant } = live;
    let named = spec
        .as_ref()
        .map(|spec| format!("{}/{}", spec.cluster_ref.kind, spec.cluster_ref.name));
    if named.is_some_and(|named| named != grant.cluster.claim) {
        let message = format!(
            "was {} when the grant was made, and a grant belongs to one cluster",
            grant.cluster.claim
        );
        let remedy = "put the old value back, and make another ClusterAccess for the other cluster";
        errors.push(Diagnostic::new(
            "spec.clusterRef",
            Reason::FixedField,
            message,
            remedy,
        ));
    }
    let wanted = spec
        .filter(|_| errors.is_empty())
        .map(|spec| policy.wanted(&spec, reference.name));

    let mut warnings = Vec::new();
    let doubts = platform.doubts(&grant.layers);
    if has_ended {
        if !grant.terms.is_revoked() && wanted.is_some_and(|wanted| !wanted.is_within(&grant.terms))
        {
            let message = "has passed, so the grant has ended for good";
            errors.push(Diagnostic::new(
                "spec.endsAt",
                Reason::GrantEnded,
                message,
                "delete this claim, and make a new one",
            ));
        }
    } else if doubts.is_empty() {
        let revision = policy.revise(grant.terms, wanted);
        grant.terms = revision.terms;
        grant.layers = platform.layers.clone();
        errors.extend(revision.errors);
        warnings = revision.warnings;
    } else {
        errors.extend(doubts);
    }
    Outcome {
        grant: Some(grant),
        state: GrantState::Live(object),
        errors,
        warnings,
    }
}
