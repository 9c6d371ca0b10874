//! Finds every error and warning in a set of files.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use slipway_api::names::is_dns_label;
use slipway_api::settings::PROFILE_LABEL;
use slipway_api::{Actor, Diagnostic, Diagnostics, Reason, quoted};
use slipway_clouds::KINDS;
use slipway_engine::{ClusterKind, Engine, Preview};

use super::batch::{Age, Batch, Secrets};
use super::sources::enforced_name;
use super::{
    Access, Claim, FileDiagnostic, Located, Severity, Sources, Subject, access, conflicts, envelope,
};
use crate::parallel::for_each;

/// The name of a probe claim. It is also the namespace, when the probe must have no profile.
const PROBE: &str = "slipway-validate";

pub fn validate(engine: &Engine, sources: &Sources, age: Age) -> Vec<FileDiagnostic> {
    let batch = Batch::new(engine, sources, Secrets::AsGiven);
    let judged = for_each(&sources.claims, |claim| match batch.of_new(claim, age) {
        Ok(Preview {
            warnings,
            footprint,
            ..
        }) => (located(sources, claim, Ok(warnings)), Some(footprint)),
        Err(diagnostics) => (located(sources, claim, Err(diagnostics)), None),
    });
    let (found, footprints): (Vec<_>, Vec<_>) = judged.into_iter().unzip();
    let mut found = found.concat();
    found.extend(
        for_each(&sources.accesses, |claim| {
            of_access(&batch, claim, age.tolerated())
        })
        .concat(),
    );
    let documents = sources
        .claims
        .iter()
        .map(|it| &it.source)
        .chain(sources.accesses.iter().map(|it| &it.source));
    found.extend(documents.flat_map(envelope::check));
    let severity = if age == Age::Running {
        Severity::Warning
    } else {
        Severity::Error
    };
    for Claim { source, .. } in &sources.claims {
        found.extend(
            envelope::revision_ties(source)
                .into_iter()
                .map(|it| source.diagnostic(severity, &it.field.clone(), it)),
        );
    }
    found.extend(conflicts::find(sources, &footprints));
    found.extend(of_platform(&batch));
    found.extend(of_compositions(sources));
    found
}

/// Places the warnings, or else the errors, at their lines.
fn located(
    sources: &Sources,
    claim: &impl Subject,
    found: Result<Vec<Diagnostic>, Vec<Diagnostic>>,
) -> Vec<FileDiagnostic> {
    let (severity, diagnostics) = found.map_or_else(
        |diagnostics| (Severity::Error, diagnostics),
        |all| (Severity::Warning, all),
    );
    diagnostics
        .into_iter()
        .map(|diagnostic| sources.locate(claim, severity, diagnostic))
        .collect()
}

fn of_access(batch: &Batch<'_>, claim: &Access, tolerated: &[Reason]) -> Vec<FileDiagnostic> {
    let rendered = access::render_claim(batch.engine, batch.sources, claim);
    let mut found = located(
        batch.sources,
        claim,
        rendered.map(|rendering| rendering.warnings),
    );
    found
        .retain(|it| it.diagnostic.reason != Reason::OutsideLimits || batch.knows_limits_of(claim));
    found
        .iter_mut()
        .filter(|it| tolerated.contains(&it.diagnostic.reason))
        .for_each(|it| it.severity = Severity::Warning);
    found
}

/// Settings and Compositions that no claim uses yet are judged by what they do to the smallest
/// claim of each kind.
fn of_platform(batch: &Batch<'_>) -> Vec<FileDiagnostic> {
    let sources = batch.sources;
    let mut found = Vec::new();
    let mut teams: Vec<(&str, &Located)> = Vec::new();
    for config in sources.configs() {
        match &config.document.value["metadata"]["labels"][PROFILE_LABEL] {
            Value::Null => teams.push((PROBE, config)),
            Value::String(team) if is_dns_label(team) => teams.push((team, config)),
            _ => {
                let (field, remedy) = (
                    format!("metadata.labels.{PROFILE_LABEL}"),
                    "write a namespace's name, as text",
                );
                found.push(config.error(Diagnostic::new(
                    field,
                    Reason::InvalidName,
                    "names no namespace",
                    remedy,
                )));
            }
        }
    }
    teams.extend(
        sources
            .compositions
            .first()
            .map(|composition| (PROBE, composition)),
    );
    found.extend(for_each(&teams, |(team, source)| probe(batch, team, source)).concat());
    found
}

fn probe(batch: &Batch<'_>, team: &str, source: &Located) -> Vec<FileDiagnostic> {
    let sources = batch.sources;
    let with_spec = |spec: Value| {
        let mut source = source.clone();
        source.document.value = json!({"spec": spec});
        source
    };
    // A hub need not offer every cloud, so what only one of them requires may be missing.
    let is_in_cloud_section = |field: &str| {
        KINDS
            .iter()
            .any(|kind| field.starts_with(&format!("settings.{}.", kind.api().settings.name)))
    };
    let is_platforms = |diagnostic: &Diagnostic| {
        let is_optional = matches!(
            diagnostic.reason,
            Reason::MissingSetting | Reason::PullSecretMissing | Reason::ProfileRequired
        ) && (is_in_cloud_section(&diagnostic.field)
            || diagnostic.field == "settings.requireProfile");
        diagnostic.actor() == Actor::Platform && !is_optional
    };
    let own = |mut diagnostics: Vec<Diagnostic>| {
        diagnostics.retain(is_platforms);
        diagnostics
    };
    let mut found = Vec::new();
    for kind in KINDS {
        let claim_with = |spec| Claim {
            kind,
            namespace: team.to_owned(),
            name: PROBE.to_owned(),
            source: with_spec(spec),
        };
        let claim = claim_with(kind.smallest_spec(PROBE));
        let mut diagnostics = batch.of_new(&claim, Age::Running).err().unwrap_or_default();
        // An adopting claim gets the native builder, whatever the settings choose for the others.
        let may_adopt = sources.settings(&claim)["limits"]["adoptable"][0].is_string();
        if may_adopt && !diagnostics.iter().any(is_platforms) {
            let spec =
                json!({kind.api().region_field: kind.samples().region, "adopt": {"id": PROBE}});
            let adopting = claim_with(spec);
            diagnostics = batch
                .of_new(&adopting, Age::Running)
                .err()
                .unwrap_or_default();
        }
        // A hub need not offer every cloud, and a claim for this one reports its tags by itself.
        let tags =
            serde_json::from_value(sources.settings(&claim)["tags"].take()).unwrap_or_default();
        if KINDS.iter().any(|kind| accepts_tags(*kind, &tags)) {
            diagnostics.retain(|diagnostic| {
                diagnostic.reason != Reason::InvalidTag || diagnostic.field != "settings.tags"
            });
        }
        // The smallest claim does not ask for sign-on.
        let unasked = crate::engine()
            .check_settings(&sources.settings(&claim), &[])
            .into_iter();
        let is_new = |diagnostic: &Diagnostic| {
            diagnostic.field.starts_with("settings.signOn.")
                && diagnostics.iter().all(|it| it.field != diagnostic.field)
        };
        let unasked: Vec<Diagnostic> = unasked.filter(is_new).collect();
        diagnostics.extend(unasked);
        found.extend(located(sources, &claim, Err(own(diagnostics))));
    }
    let spec = access::smallest_spec(PROBE);
    let claim = Access {
        namespace: team.to_owned(),
        name: PROBE.to_owned(),
        source: with_spec(spec),
    };
    if let Err(diagnostics) = access::render_claim(batch.engine, sources, &claim) {
        found.extend(located(sources, &claim, Err(own(diagnostics))));
    }
    found
}

fn accepts_tags(kind: &dyn ClusterKind, tags: &BTreeMap<String, String>) -> bool {
    let mut findings = Diagnostics::default();
    (kind.tag_rules().check)(tags, &mut findings);
    findings.errors.is_empty()
}

/// Only one Composition of each kind takes effect.
fn of_compositions(sources: &Sources) -> Vec<FileDiagnostic> {
    let mut found = Vec::new();
    for (index, composition) in sources.compositions.iter().enumerate() {
        let kind_of = |it: &Located| it.document.value["spec"]["compositeTypeRef"]["kind"].clone();
        let (kind, name) = (
            kind_of(composition),
            &composition.document.value["metadata"]["name"],
        );
        let Some(enforced) = enforced_name(&kind) else {
            let message = format!(
                "{} is not a kind that Slipway composes",
                quoted(kind.as_str().unwrap_or_default())
            );
            let clusters = KINDS.map(|kind| kind.api().composite_kind).join(", ");
            let remedy = format!(
                "write {clusters} or {}",
                slipway_api::access::COMPOSITE_KIND
            );
            found.push(composition.error(Diagnostic::new(
                "spec.compositeTypeRef.kind",
                Reason::UnknownKind,
                message,
                remedy,
            )));
            continue;
        };
        let diagnostic = match sources.compositions[index + 1..]
            .iter()
            .rfind(|later| kind_of(later) == kind)
        {
            Some(winner) => {
                let message = format!(
                    "was not checked, because {} is for the same kind",
                    winner.line_of("kind")
                );
                Diagnostic::new(
                    "",
                    Reason::CompositionUnused,
                    message,
                    "keep one of the two, or check each by itself",
                )
            }
            None if *name != enforced => {
                let message =
                    format!("is not {enforced}, which the XRD enforces, so no claim will use it");
                Diagnostic::new(
                    "metadata.name",
                    Reason::CompositionUnused,
                    message,
                    format!("write {enforced}"),
                )
            }
            None => continue,
        };
        found.push(composition.warning(diagnostic));
    }
    found
}
