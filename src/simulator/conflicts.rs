//! Conflicts between claims. The function sees one claim at a time, so it cannot find these.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use slipway_api::access::ClusterAccessSpec;
use slipway_api::{Diagnostic, Reason, quoted, suggestion};
use slipway_engine::layout::Footprint;

use super::networks::{Occupant, occupants};
use super::{Claim, FileDiagnostic, Sources};

/// `footprints` is in the order of the claims, and has `None` for each claim that is refused.
pub fn find(sources: &Sources, footprints: &[Option<Footprint>]) -> Vec<FileDiagnostic> {
    let sound = || {
        sources
            .claims
            .iter()
            .zip(footprints)
            .filter_map(|(claim, it)| Some((claim, it.as_ref()?)))
    };
    let mut found = secrets(&sources.claims);
    found.extend(domains(sound()));
    found.extend(networks(sources, sound()));
    found.extend(adoptions(&sources.claims));
    found.extend(accesses(sources));
    found
}

/// Pairs each item that repeats a key with the first item that has that key.
fn repeats<K: Ord, T: Copy>(keyed: impl Iterator<Item = (K, T)>) -> Vec<(T, T)> {
    let mut first = BTreeMap::new();
    let numbered = keyed
        .enumerate()
        .map(|(index, (key, item))| (index, item, *first.entry(key).or_insert((index, item))));
    numbered
        .filter(|(index, _, (firsts, _))| index != firsts)
        .map(|(_, item, (_, earlier))| (item, earlier))
        .collect()
}

pub(super) fn describe(claim: &Claim, field: &str) -> String {
    let (kind, place) = (claim.kind.api().kind, claim.source.line_of(field));
    format!(
        "{kind} {}/{} ({place})",
        claim.namespace.escape_debug(),
        claim.name.escape_debug()
    )
}

fn adoptions(claims: &[Claim]) -> Vec<FileDiagnostic> {
    const FIELD: &str = "spec.adopt.id";
    let keyed = claims.iter().filter_map(|claim| {
        Some((
            claim.source.document.get(FIELD)?.as_str()?.to_lowercase(),
            claim,
        ))
    });
    let error = |(claim, earlier): (&Claim, &Claim)| {
        let message = format!("is also adopted by {}", describe(earlier, FIELD));
        claim.source.error(Diagnostic::new(
            FIELD,
            Reason::AlreadyManaged,
            message,
            "keep one of the two claims",
        ))
    };
    repeats(keyed).into_iter().map(error).collect()
}

fn secrets(claims: &[Claim]) -> Vec<FileDiagnostic> {
    let field_of = |claim: &Claim| format!("spec.{}", claim.kind.api().secret_field);
    let keyed = claims.iter().filter_map(|claim| {
        let secret = claim.source.document.get(&field_of(claim))?;
        let (name, key) = (secret["secretName"].as_str()?, secret["key"].as_str()?);
        Some(((claim.kind.api().kind, &claim.namespace, name, key), claim))
    });
    let errors = repeats(keyed).into_iter().filter_map(|(claim, earlier)| {
        let error = claim
            .kind
            .shared_secret_error(&describe(earlier, &field_of(earlier)))?;
        Some(claim.source.error(error))
    });
    errors.collect()
}

/// This is only a warning, because two teams may be in different organisations of the cloud.
fn domains<'a>(sound: impl Iterator<Item = (&'a Claim, &'a Footprint)>) -> Vec<FileDiagnostic> {
    const FIELD: &str = "spec.domain";
    let keyed = sound.filter_map(|(claim, footprint)| {
        let region = if claim.kind.has_regional_domains() {
            footprint.region.as_ref()
        } else {
            None
        };
        let domain = &footprint.domains.first()?.value;
        Some((
            (
                claim.kind.api().kind,
                region.map(|region| &region.value),
                domain,
            ),
            claim,
        ))
    });
    let diagnostic = |earlier| {
        let message = format!(
            "is also that of {}, and the cloud may refuse the second",
            describe(earlier, FIELD)
        );
        Diagnostic::new(
            FIELD,
            Reason::DomainShared,
            message,
            "choose another, or leave it out to have one made up",
        )
    };
    repeats(keyed)
        .into_iter()
        .map(|(claim, earlier)| claim.source.warning(diagnostic(earlier)))
        .collect()
}

/// This is only a warning, because the files do not say whether both clusters exist already, and a
/// hub refuses only a new one.
fn networks<'a>(
    sources: &Sources,
    sound: impl Iterator<Item = (&'a Claim, &'a Footprint)>,
) -> Vec<FileDiagnostic> {
    let mut all: Vec<Occupant<'_>> = sound
        .flat_map(|(claim, footprint)| occupants(claim, footprint, &sources.settings(claim)))
        .collect();
    // Two ranges are either disjoint, or one contains the other. This order puts the larger range
    // first.
    all.sort_by_key(|it| (it.range.network(), it.range.prefix_len()));
    let (mut found, mut holders) = (Vec::new(), Vec::<&Occupant<'_>>::new());
    for own in &all {
        holders.retain(|holder| holder.range.contains(&own.range));
        let overlap = holders.iter().find_map(|other| {
            let outcome = match (own.is_refused_beside(other), other.is_refused_beside(own)) {
                (true, true) => "a hub that has one of them refuses to build the other",
                (true, false) => "a hub that has that cluster refuses to build this one",
                (false, true) => "a hub that has this cluster refuses to build that one",
                (false, false) => return None,
            };
            Some(own.overlap(other, outcome))
        });
        let refusal = own.too_large.clone().or(overlap);
        found.extend(refusal.map(|it| own.claim.source.warning(it)));
        if !holders.iter().any(|holder| holder.is_like(own)) {
            holders.push(own);
        }
    }
    found
}

fn accesses(sources: &Sources) -> Vec<FileDiagnostic> {
    let read = |spec: Value| ClusterAccessSpec::deserialize(spec).ok();
    let specs: Vec<_> = sources
        .accesses
        .iter()
        .filter_map(|it| Some((it, read(it.source.spec())?)))
        .collect();
    let keyed = specs
        .iter()
        .filter_map(|(it, spec)| Some(((&it.namespace, spec.secret_name(&it.name)?), *it)));
    let mut found = Vec::new();
    for (claim, earlier) in repeats(keyed) {
        let message = format!(
            "is also where the claim at {} delivers",
            earlier.source.line_of("metadata.name")
        );
        let diagnostic = Diagnostic::new(
            "spec.deliverTo.secretName",
            Reason::SecretShared,
            message,
            "give each a Secret of its own",
        );
        found.push(claim.source.error(diagnostic));
    }
    for (claim, ClusterAccessSpec { cluster_ref, .. }) in &specs {
        let kind = &cluster_ref.kind;
        let beside = sources
            .claims
            .iter()
            .filter(|it| it.namespace == claim.namespace && it.kind.api().kind == kind);
        let names: Vec<&str> = beside.map(|it| it.name.as_str()).collect();
        // If the files have no such cluster at all, the clusters' claims are kept elsewhere.
        if !names.is_empty() && !names.contains(&cluster_ref.name.as_str()) {
            let message = format!(
                "there is no {kind} {} among these files",
                quoted(&cluster_ref.name)
            );
            let remedy = format!(
                "unless it is kept elsewhere, {}",
                suggestion(&cluster_ref.name, names)
            );
            found.push(claim.source.warning(Diagnostic::new(
                "spec.clusterRef.name",
                Reason::ClusterUnknown,
                message,
                remedy,
            )));
        }
    }
    found
}
