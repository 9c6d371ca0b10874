//! Establishes that a composite's cluster is whole and its own before anything is decided for it.

use std::borrow::Cow;
use std::collections::BTreeSet;

use slipway_api::claim::{CLAIM_NAME_LABEL, CLAIM_NAMESPACE_LABEL};
use slipway_api::{Diagnostic, Reason};
use slipway_blueprint::{Blueprint, CLAIM_LABEL, CLUSTER_LABEL, Instance, Wish};
use slipway_wire::Writer;

use super::composite::Composite;
use super::confirmation::Confirmation;
use super::observed::{Inventory, Observed};
use super::required::Required;
use super::settings::missing_layer;
use crate::layout::{Identity, Record};

pub fn record_name(identity: &Identity) -> String {
    format!("{}-{}", identity.name, Record::KEY)
}

/// Whose an object is that has the name we want, although Crossplane did not show it as composed.
pub enum Ownership {
    /// Made for this cluster, and free or ours already.
    Ours,
    Other(Diagnostic),
}

pub fn ownership(key: &str, found: &Observed<'_>, identity: &Identity, composite: &Composite<'_>) -> Ownership {
    let (field, what) = (format!("resources.{key}"), format!("{} {}", found.kind, found.name));
    match found.controller() {
        Some((owner, uid)) if uid != composite.uid => Ownership::Other(Diagnostic::new(
            field,
            Reason::OwnedElsewhere,
            format!("{what} belongs to another composite, {owner}, and this one waits for it"),
            "if that one is being deleted, wait until it is gone; if it is this claim's cluster, point the claim's spec.resourceRef back at it",
        )),
        _ if found.cluster != Some(&identity.name) => Ownership::Other(Diagnostic::new(
            field,
            Reason::NameTaken,
            format!("{what} exists and was not made for this cluster, so it is left alone"),
            "delete or rename it",
        )),
        _ if found.is_terminating => Ownership::Other(Diagnostic::new(
            field,
            Reason::StillDeleting,
            format!("an earlier {what} is still being deleted"),
            "wait until it is gone, or see what its finalizers wait for",
        )),
        _ => Ownership::Ours,
    }
}

/// Looks for an existing record when Crossplane shows none, and takes it into the inventory.
/// Finding none is fine only for a composite that holds nothing yet.
pub fn find_record<'a>(
    identity: &Identity,
    namespace: &str,
    composite: &Composite<'a>,
    inventory: &mut Inventory<'a>,
    required: &mut Required<'a>,
) -> Result<(), Diagnostic> {
    let found = required.named("v1", "ConfigMap", Some(namespace), &record_name(identity));
    if !required.is_complete() {
        return Ok(());
    }
    check_holds_nothing(identity, composite, inventory, found.is_some())?;
    if let Some(found) = found {
        if let Ownership::Other(diagnostic) = ownership(Record::KEY, &found, identity, composite) {
            return Err(diagnostic);
        }
        inventory.insert(Cow::Borrowed(Record::KEY), found);
    }
    Ok(())
}

fn check_holds_nothing(
    identity: &Identity,
    composite: &Composite<'_>,
    inventory: &Inventory<'_>,
    has_record: bool,
) -> Result<(), Diagnostic> {
    // Crossplane writes its references before it creates anything, so they may name a record that
    // was never made, under an earlier installation name too. Other steps' objects may then exist.
    let suffix = format!("-{}", Record::KEY);
    let is_unseen = |name: &str| !inventory.values().any(|object| object.name == name);
    let attempted = (composite.references().filter(|(kind, name)| *kind == "ConfigMap" && is_unseen(name)))
        .find_map(|(_, name)| name.strip_suffix(&suffix).filter(|cluster| Identity::could_name(cluster)));
    let prefix = format!("{}-", attempted.unwrap_or(&identity.name));
    let own_prefix = format!("{}-", identity.name);
    let is_ours = |name: &str| {
        [&prefix, &own_prefix].iter().any(|prefix| name.strip_prefix(*prefix).is_some_and(|key| key != Record::KEY))
    };
    let holds_ours = inventory.values().any(|object| object.cluster.is_some())
        || composite.references().any(|(_, name)| is_ours(name));
    let holds_any = !inventory.is_empty() || composite.references().next().is_some();
    if holds_ours && !has_record {
        let remedy = format!("restore the ConfigMap {prefix}{} in the platform's namespace from a backup", Record::KEY);
        return Err(Diagnostic::new(
            "record",
            Reason::RecordMissing,
            "is gone, though the cluster's other resources are still referenced",
            remedy,
        ));
    }
    if inventory.contains_key(Record::KEY) || (holds_any && !holds_ours && attempted.is_none()) {
        return Err(Diagnostic::new(
            "composite",
            Reason::ComposedElsewhere,
            format!(
                "{} holds resources that Slipway did not compose, and composing it would delete them",
                composite.name
            ),
            "leave this claim as it is, or move it back to the Composition that built it",
        ));
    }
    Ok(())
}

/// Before a first record is written: is there a cluster of this claim already? Its record may be
/// missing, in another namespace, or named after an earlier installation. Only cluster-scoped objects
/// are asked, since a tenant could put any label on a ConfigMap of their own.
pub fn check_is_new(
    identity: &Identity,
    instances: &[Instance<'_>],
    composite: &Composite<'_>,
    inventory: &Inventory<'_>,
    required: &mut Required<'_>,
) -> Option<Diagnostic> {
    let telling =
        instances.iter().filter(|it| it.entry.irreplaceable && it.namespace.is_none() && it.wish == Wish::Wanted);
    let kinds: BTreeSet<(&str, &str)> = telling.map(|it| (it.api_version.as_str(), it.entry.kind.as_str())).collect();
    let mark = identity.claim_mark();
    let mut with = |labels: &[(&str, &str)]| {
        Vec::from_iter(kinds.iter().flat_map(|(api_version, kind)| required.labelled(api_version, kind, labels)))
    };
    let marked = with(&[(CLAIM_LABEL, &mark)]);
    let namesakes = with(&[(CLAIM_NAMESPACE_LABEL, &identity.namespace), (CLAIM_NAME_LABEL, &identity.claim)]);
    let Some(found) = marked.iter().chain(inventory.values()).find(|found| found.cluster.is_some()) else {
        // A namesake that still has a composite belongs to a claim of another kind.
        return namesakes.iter().find(|it| it.cluster.is_none() && it.controller().is_none()).map(built_elsewhere);
    };
    let earlier = Identity { name: found.cluster?.to_owned(), ..identity.clone() };
    Some(match ownership(Record::KEY, found, &earlier, composite) {
        Ownership::Other(diagnostic) => diagnostic,
        Ownership::Ours => Diagnostic::new(
            "record",
            Reason::RecordMissing,
            format!("was not found, though {} {} shows that this claim has a cluster already", found.kind, found.name),
            format!(
                "restore the ConfigMap {}; if `installation` or `namespace` has changed since, put the old value in the team's profile until the claim has taken the cluster up",
                record_name(&earlier)
            ),
        ),
    })
}

fn built_elsewhere(found: &Observed<'_>) -> Diagnostic {
    Diagnostic::new(
        "metadata.name",
        Reason::BuiltElsewhere,
        format!(
            "is that of a released claim whose {} {} another Composition made, and this would build a second cluster",
            found.kind, found.name
        ),
        format!(
            "delete this claim or, for a second cluster, give it another name; if that object is no cluster's, have the \
             platform team remove its label {CLAIM_NAME_LABEL}"
        ),
    )
}

/// Reads the record, which must be this very claim's.
pub fn read_record(found: &Observed<'_>, slug: &str, namespace: &str, name: &str) -> Result<Record, Diagnostic> {
    let text = found.object.at(&["data", Record::DATA_KEY]).and_then(|text| text.as_str());
    let record = Record::parse(text.ok_or_else(|| Record::unreadable(&format!("it has no {}", Record::DATA_KEY)))?)?;
    let Identity { kind, namespace: its_namespace, claim, .. } = &record.identity;
    if (kind.as_str(), its_namespace.as_str(), claim.as_str()) != (slug, namespace, name) {
        // The other claim is not named: it may be another tenant's.
        // Deleting it, even with orphan propagation, would delete the composite and so the cluster.
        let remedy = "remove this claim with `slipway release`, and restore the claim that the cluster was built for";
        return Err(Diagnostic::new(
            "record",
            Reason::AnotherClaim,
            "belongs to a cluster that was built for another claim",
            remedy,
        ));
    }
    Ok(record)
}

/// Faults for the layers of settings that the cluster has used and that have come back empty.
pub fn check_layers(
    record: &Record,
    layers: &BTreeSet<String>,
    confirmation: &Confirmation<'_>,
    errors: &mut Vec<Diagnostic>,
) {
    for layer in record.layers.difference(layers) {
        let what = format!("settings.{layer}");
        if !confirmation.covers(&what) {
            let remedy = format!("restore it or, if that is meant, run {}", confirmation.command(&what));
            errors.push(Diagnostic::new("settings", Reason::SettingsMissing, missing_layer(layer), remedy));
        }
    }
}

/// Checks what the record says must exist, takes up again what is found only by name, and forgets
/// what is gone with an operator's consent.
pub fn check_whole<'a>(
    record: &mut Record,
    confirmation: &Confirmation<'_>,
    blueprint: &Blueprint,
    composite: &Composite<'a>,
    inventory: &mut Inventory<'a>,
    required: &mut Required<'a>,
    errors: &mut Vec<Diagnostic>,
) {
    record.irreplaceable.retain(|key, object| {
        let diagnostic = |reason, what: &str, remedy: String| {
            Diagnostic::new(
                format!("resources.{key}"),
                reason,
                format!("{} {} {what}", object.kind, object.name),
                remedy,
            )
        };
        if let Some(seen) = inventory.get(key.as_str()) {
            // Applying it in the moment after it goes would create it again.
            if seen.is_terminating {
                let remedy = "if that is a mistake, pause it at once with the annotation crossplane.io/paused=true";
                errors.push(diagnostic(
                    Reason::BeingDeleted,
                    "is being deleted, though the claim is not",
                    remedy.to_owned(),
                ));
            }
            return true;
        }
        match required.object(object).map(|found| (found, ownership(key, &found, &record.identity, composite))) {
            Some((found, Ownership::Ours)) => drop(inventory.insert(Cow::Owned(key.clone()), found)),
            Some((_, Ownership::Other(diagnostic))) => errors.push(diagnostic),
            None if confirmation.covers(key) || blueprint.removes(key) => return false,
            None => errors.push(diagnostic(
                Reason::ResourceVanished,
                "has vanished, and making it again could build a second one or replace the cluster",
                format!("restore it from a backup or, to have it made anew, run {}", confirmation.command(key)),
            )),
        }
        true
    });
}

/// The record's ConfigMap, as an encoded `Struct`.
pub fn write_record(record: &Record, namespace: &str) -> Vec<u8> {
    let mut writer = Writer::with_capacity(4096);
    writer.string_entry("apiVersion", "v1");
    writer.object_entry("data", |writer| writer.string_entry(Record::DATA_KEY, &record.to_text()));
    writer.string_entry("kind", "ConfigMap");
    writer.object_entry("metadata", |writer| {
        writer.object_entry("labels", |writer| writer.string_entry(CLUSTER_LABEL, &record.identity.name));
        writer.string_entry("name", &record_name(&record.identity));
        writer.string_entry("namespace", namespace);
    });
    writer.into_bytes()
}
