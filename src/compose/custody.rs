//! Establishes that a composite's cluster is whole and its own before anything is decided for it.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::composite::Composite;
use super::observed::{Inventory, Observed};
use super::required::Required;
use super::settings::missing_layer;
use crate::api::Fault;
use crate::blueprint::{Blueprint, CLUSTER_LABEL};
use crate::layout::{Identity, Record};
use crate::wire::Writer;

/// Set on the record, which only operators can write. Its value is a number that works once.
pub const RELEASE_ANNOTATION: &str = "slipway.crossplane.io/release";

pub fn record_name(identity: &Identity) -> String {
    format!("{}-{}", identity.name, Record::KEY)
}

/// Whose an object is that has the name we want, although Crossplane did not show it as composed.
pub enum Ownership {
    /// Made for this cluster, and free or ours already.
    Ours,
    Other(Fault),
}

pub fn ownership(key: &str, found: &Observed<'_>, identity: &Identity, composite: &Composite<'_>) -> Ownership {
    let (field, what) = (format!("resources.{key}"), format!("{} {}", found.kind, found.name));
    match found.controller() {
        Some((owner, uid)) if uid != composite.uid => Ownership::Other(Fault::new(
            field,
            "OwnedElsewhere",
            format!("{what} belongs to another composite, {owner}, and this one waits for it"),
            "if that one is being deleted, wait until it is gone; if it is this claim's cluster, point the claim's spec.resourceRef back at it",
        )),
        _ if found.cluster != Some(&identity.name) => Ownership::Other(Fault::new(
            field,
            "NameTaken",
            format!("{what} exists and was not made for this cluster, so it is left alone"),
            "delete or rename it",
        )),
        _ if found.is_terminating => Ownership::Other(Fault::new(
            field,
            "StillDeleting",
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
) -> Result<(), Fault> {
    let found = required.named("v1", "ConfigMap", Some(namespace), &record_name(identity));
    if !required.is_complete() {
        return Ok(());
    }
    check_holds_nothing(identity, composite, inventory, found.is_some())?;
    if let Some(found) = found {
        if let Ownership::Other(fault) = ownership(Record::KEY, &found, identity, composite) {
            return Err(fault);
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
) -> Result<(), Fault> {
    // Crossplane writes its references before it creates anything, so they may name a record that
    // was never made, under an earlier installation name too. Other steps' objects may then exist.
    let suffix = format!("-{}", Record::KEY);
    let attempted =
        composite.references().find_map(|(kind, name)| name.strip_suffix(&suffix).filter(|_| kind == "ConfigMap"));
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
        return Err(Fault::new(
            "record",
            "RecordMissing",
            "is gone, though the cluster's other resources are still referenced",
            remedy,
        ));
    }
    if inventory.contains_key(Record::KEY) || (holds_any && !holds_ours && attempted.is_none()) {
        return Err(Fault::new(
            "composite",
            "ComposedElsewhere",
            format!(
                "{} holds resources that Slipway did not compose, and composing it would delete them",
                composite.name
            ),
            "leave this claim as it is, or move it back to the Composition that built it",
        ));
    }
    Ok(())
}

/// Reads the record, which must be this very claim's.
pub fn read_record(found: &Observed<'_>, slug: &str, namespace: &str, name: &str) -> Result<Record, Fault> {
    let text = found.object.at(&["data", Record::DATA_KEY]).and_then(|text| text.as_str());
    let record = Record::parse(text.ok_or_else(|| Record::unreadable(&format!("it has no {}", Record::DATA_KEY)))?)?;
    let Identity { kind, namespace: its_namespace, claim, .. } = &record.identity;
    if (kind.as_str(), its_namespace.as_str(), claim.as_str()) != (slug, namespace, name) {
        // The other claim is not named: it may be another tenant's.
        // Deleting it, even with orphan propagation, would delete the composite and so the cluster.
        let remedy = "remove this claim with `slipway release`, and restore the claim that the cluster was built for";
        return Err(Fault::new(
            "record",
            "AnotherClaim",
            "belongs to a cluster that was built for another claim",
            remedy,
        ));
    }
    Ok(record)
}

/// Checks what the record says must exist, and takes up again what is found only by name.
/// Gives the record as it is after an operator's release, if there is one.
pub fn check_whole<'a>(
    mut record: Record,
    layers: &BTreeSet<String>,
    blueprint: &Blueprint,
    composite: &Composite<'a>,
    inventory: &mut Inventory<'a>,
    required: &mut Required<'a>,
    faults: &mut Vec<Fault>,
) -> Record {
    let Some(holder) = inventory.get(Record::KEY).copied() else { return record };
    let next = record.releases.saturating_add(1);
    let is_released = holder.annotation(RELEASE_ANNOTATION).is_some_and(|number| number.parse() == Ok(next));
    let release = || {
        format!(
            "kubectl -n {} annotate --overwrite configmap {} {RELEASE_ANNOTATION}={next}",
            holder.namespace.unwrap_or_default(),
            holder.name
        )
    };
    if is_released {
        record.releases = next;
    } else {
        for layer in record.layers.difference(layers) {
            let remedy = format!("restore it or, if that is meant, run `{}`", release());
            faults.push(Fault::new("settings", "SettingsMissing", missing_layer(layer), remedy));
        }
    }
    record.irreplaceable.retain(|key, object| {
        if blueprint.removes(key) {
            return false;
        }
        let (field, what) = (|| format!("resources.{key}"), || format!("{} {}", object.kind, object.name));
        match inventory.get(key.as_str()) {
            // Applying it in the moment after it goes would create it again.
            Some(seen) if seen.is_terminating => {
                let remedy = "if that is a mistake, pause it at once with the annotation crossplane.io/paused=true";
                faults.push(Fault::new(
                    field(),
                    "BeingDeleted",
                    format!("{} is being deleted, though the claim is not", what()),
                    remedy,
                ));
            }
            Some(_) => {}
            None => {
                match required.object(object).map(|found| (found, ownership(key, &found, &record.identity, composite)))
                {
                    Some((found, Ownership::Ours)) => drop(inventory.insert(Cow::Owned(key.clone()), found)),
                    Some((_, Ownership::Other(fault))) => faults.push(fault),
                    None if is_released => return false,
                    None => {
                        let message = format!(
                            "{} has vanished, and making it again could build a second one or replace the cluster",
                            what()
                        );
                        let remedy = format!("restore it from a backup or, to have it made anew, run `{}`", release());
                        faults.push(Fault::new(field(), "ResourceVanished", message, remedy));
                    }
                }
            }
        }
        true
    });
    record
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
