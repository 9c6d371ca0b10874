//! Every fault that can be found in a set of files.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use slipway_api::names::is_dns_label;
use slipway_api::settings::PROFILE_LABEL;
use slipway_api::{Actor, Diagnostic, Diagnostics, Reason, quoted};
use slipway_clouds::KINDS;
use slipway_engine::{ClusterKind, Engine, Preview};

use super::outlook::{Age, Outlook, Secrets, for_each};
use super::sources::enforced_name;
use super::{Access, Claim, FileDiagnostic, Located, Severity, Sources, Subject, access, clashes, envelope};

/// The name of a pretended claim, and its namespace where it is to have no profile.
const PROBE: &str = "slipway-validate";

pub fn validate(engine: &Engine, sources: &Sources, age: Age) -> Vec<FileDiagnostic> {
    let outlook = Outlook::new(engine, sources, Secrets::AsGiven);
    let judged = for_each(&sources.claims, |claim| match outlook.of_new(claim, age) {
        Ok(Preview { warnings, footprint, .. }) => (located(sources, claim, Ok(warnings)), Some(footprint)),
        Err(faults) => (located(sources, claim, Err(faults)), None),
    });
    let (found, footprints): (Vec<_>, Vec<_>) = judged.into_iter().unzip();
    let mut found = found.concat();
    found.extend(for_each(&sources.accesses, |claim| of_access(&outlook, claim, age.tolerated())).concat());
    let documents = sources.claims.iter().map(|it| &it.source).chain(sources.accesses.iter().map(|it| &it.source));
    found.extend(documents.flat_map(envelope::check));
    let severity = if age == Age::Running { Severity::Warning } else { Severity::Error };
    for Claim { source, .. } in &sources.claims {
        found.extend(
            envelope::revision_ties(source).into_iter().map(|it| source.diagnostic(severity, &it.field.clone(), it)),
        );
    }
    found.extend(clashes::find(sources, &footprints));
    found.extend(of_platform(&outlook));
    found.extend(of_compositions(sources));
    found
}

/// Warnings or faults, each at its line.
fn located(
    sources: &Sources,
    claim: &impl Subject,
    found: Result<Vec<Diagnostic>, Vec<Diagnostic>>,
) -> Vec<FileDiagnostic> {
    let (severity, faults) = found.map_or_else(|faults| (Severity::Error, faults), |all| (Severity::Warning, all));
    faults.into_iter().map(|fault| sources.locate(claim, severity, fault)).collect()
}

fn of_access(outlook: &Outlook<'_>, claim: &Access, tolerated: &[Reason]) -> Vec<FileDiagnostic> {
    let rendered = access::render_claim(outlook.engine, outlook.sources, claim);
    let mut found = located(outlook.sources, claim, rendered.map(|rendering| rendering.warnings));
    found.retain(|it| it.fault.reason != Reason::OutsideLimits || outlook.knows_limits_of(claim));
    found.iter_mut().filter(|it| tolerated.contains(&it.fault.reason)).for_each(|it| it.severity = Severity::Warning);
    found
}

/// Settings and Compositions that no claim uses yet are judged by what they do to the smallest claim of each kind.
fn of_platform(outlook: &Outlook<'_>) -> Vec<FileDiagnostic> {
    let sources = outlook.sources;
    let mut found = Vec::new();
    let mut teams: Vec<(&str, &Located)> = Vec::new();
    for config in sources.configs() {
        match &config.document.value["metadata"]["labels"][PROFILE_LABEL] {
            Value::Null => teams.push((PROBE, config)),
            Value::String(team) if is_dns_label(team) => teams.push((team, config)),
            _ => {
                let (field, remedy) = (format!("metadata.labels.{PROFILE_LABEL}"), "write a namespace's name, as text");
                found.push(config.error(Diagnostic::new(field, Reason::InvalidName, "names no namespace", remedy)));
            }
        }
    }
    teams.extend(sources.compositions.first().map(|composition| (PROBE, composition)));
    found.extend(for_each(&teams, |(team, source)| probe(outlook, team, source)).concat());
    found
}

fn probe(outlook: &Outlook<'_>, team: &str, source: &Located) -> Vec<FileDiagnostic> {
    let sources = outlook.sources;
    let with_spec = |spec: Value| {
        let mut source = source.clone();
        source.document.value = json!({"spec": spec});
        source
    };
    // A hub need not offer every cloud, so what only one of them requires may be missing.
    let is_in_cloud_section =
        |field: &str| KINDS.iter().any(|kind| field.starts_with(&format!("settings.{}.", kind.api().settings.name)));
    let is_platforms = |fault: &Diagnostic| {
        let is_optional =
            matches!(fault.reason, Reason::MissingSetting | Reason::PullSecretMissing | Reason::ProfileRequired)
                && (is_in_cloud_section(&fault.field) || fault.field == "settings.requireProfile");
        fault.actor() == Actor::Platform && !is_optional
    };
    let own = |mut faults: Vec<Diagnostic>| {
        faults.retain(is_platforms);
        faults
    };
    let mut found = Vec::new();
    for profile in KINDS {
        let (namespace, name) = (team.to_owned(), PROBE.to_owned());
        let claim = Claim { profile, namespace, name, source: with_spec(profile.smallest_spec(PROBE)) };
        let mut faults = outlook.of_new(&claim, Age::Running).err().unwrap_or_default();
        // A hub need not offer every cloud, and a claim for this one reports its tags by itself.
        let tags = serde_json::from_value(sources.settings(&claim)["tags"].take()).unwrap_or_default();
        if KINDS.iter().any(|kind| accepts_tags(*kind, &tags)) {
            faults.retain(|fault| fault.reason != Reason::InvalidTag || fault.field != "settings.tags");
        }
        // The smallest claim does not ask for sign-on.
        let unasked = crate::engine().check_settings(&sources.settings(&claim), &[]).into_iter();
        let is_new = |fault: &Diagnostic| {
            fault.field.starts_with("settings.signOn.") && faults.iter().all(|it| it.field != fault.field)
        };
        let unasked: Vec<Diagnostic> = unasked.filter(is_new).collect();
        faults.extend(unasked);
        found.extend(located(sources, &claim, Err(own(faults))));
    }
    let spec = access::smallest_spec(PROBE);
    let claim = Access { namespace: team.to_owned(), name: PROBE.to_owned(), source: with_spec(spec) };
    if let Err(faults) = access::render_claim(outlook.engine, sources, &claim) {
        found.extend(located(sources, &claim, Err(own(faults))));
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
        let (kind, name) = (kind_of(composition), &composition.document.value["metadata"]["name"]);
        let Some(enforced) = enforced_name(&kind) else {
            let message = format!("{} is not a kind that Slipway composes", quoted(kind.as_str().unwrap_or_default()));
            let clusters = KINDS.map(|kind| kind.api().composite_kind).join(", ");
            let remedy = format!("write {clusters} or {}", slipway_api::access::COMPOSITE_KIND);
            found.push(composition.error(Diagnostic::new(
                "spec.compositeTypeRef.kind",
                Reason::UnknownKind,
                message,
                remedy,
            )));
            continue;
        };
        let fault = match sources.compositions[index + 1..].iter().rfind(|later| kind_of(later) == kind) {
            Some(winner) => {
                let message = format!("was not checked, because {} is for the same kind", winner.line_of("kind"));
                Diagnostic::new("", Reason::CompositionUnused, message, "keep one of the two, or check each by itself")
            }
            None if *name != enforced => {
                let message = format!("is not {enforced}, which the XRD enforces, so no claim will use it");
                Diagnostic::new("metadata.name", Reason::CompositionUnused, message, format!("write {enforced}"))
            }
            None => continue,
        };
        found.push(composition.warning(fault));
    }
    found
}
