//! Checks that an object which was found by its name belongs to this claim's cluster.

use std::borrow::Cow;
use std::collections::BTreeSet;

use slipway_api::composite::{CLAIM_NAME_LABEL, CLAIM_NAMESPACE_LABEL, ClaimRef};
use slipway_api::labels::CLAIM_LABEL;
use slipway_api::{Diagnostic, Reason};
use slipway_blueprint::{Instance, Intent};

use crate::observed::{Inventory, Observed};
use crate::record::{Identity, Record};
use crate::request::{Composite, Request, Stop};

/// Who owns an object that has the name which Slipway wants, although Crossplane did not show it as
/// composed.
pub enum Ownership {
    /// It was made for this cluster, and has no controller other than this composite.
    Ours,
    Other(Diagnostic),
}

pub fn ownership(
    key: &str,
    found: &Observed<'_>,
    identity: &Identity,
    composite: &Composite<'_>,
) -> Ownership {
    let (field, what) = (
        format!("resources.{key}"),
        format!("{} {}", found.kind, found.name),
    );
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

/// Looks for the record by its name, and takes it into the inventory. The record may be missing
/// only if the composite holds no object.
pub fn adopt_record<'a>(
    request: &mut Request<'a>,
    identity: &Identity,
    namespace: &str,
    inventory: &mut Inventory<'a>,
) -> Result<Option<Observed<'a>>, Stop> {
    let found = request
        .required
        .named("v1", "ConfigMap", Some(namespace), &identity.record_name());
    request.ensure_fetched()?;
    check_holdings(identity, request.composite, inventory, found.is_some())?;
    if let Some(found) = found {
        if let Ownership::Other(error) = ownership(Record::KEY, &found, identity, request.composite)
        {
            return Err(error.into());
        }
        inventory.insert(Cow::Borrowed(Record::KEY), found);
    }
    Ok(found)
}

/// The cluster whose record Crossplane has a reference to, although that record is not observed.
///
/// Crossplane writes its references before it creates anything. So they may name a record that was
/// never made, perhaps under an earlier name of the installation, and other steps' objects may
/// exist all the same.
fn attempted_cluster<'a>(composite: &Composite<'a>, inventory: &Inventory<'_>) -> Option<&'a str> {
    let suffix = format!("-{}", Record::KEY);
    let is_observed = |name: &str| inventory.values().any(|object| object.name == name);
    composite
        .references()
        .filter(|reference| reference.kind == "ConfigMap" && !is_observed(reference.name))
        .filter_map(|reference| reference.name.strip_suffix(&suffix))
        .find(|cluster| Identity::could_name(cluster))
}

/// Refuses a composite that holds a cluster's objects without its record, or holds what another
/// Composition made.
fn check_holdings(
    identity: &Identity,
    composite: &Composite<'_>,
    inventory: &Inventory<'_>,
    has_record: bool,
) -> Result<(), Diagnostic> {
    let attempted = attempted_cluster(composite, inventory);
    let prefix = format!("{}-", attempted.unwrap_or(&identity.name));
    let own_prefix = format!("{}-", identity.name);
    let is_ours = |name: &str| {
        [&prefix, &own_prefix].iter().any(|prefix| {
            name.strip_prefix(*prefix)
                .is_some_and(|key| key != Record::KEY)
        })
    };
    let holds_ours = inventory.values().any(|object| object.cluster.is_some())
        || composite
            .references()
            .any(|reference| is_ours(reference.name));
    // What outlasts an ended cluster belongs to the pipeline's other steps.
    let holds_any = (!inventory.is_empty() || composite.references().next().is_some())
        && !composite.has_ended();
    if holds_ours && !has_record {
        let remedy = format!(
            "restore the ConfigMap {prefix}{} in the platform's namespace from a backup",
            Record::KEY
        );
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

/// Before a first record is written, checks that the claim has no cluster already. The record of
/// such a cluster may be missing, in another namespace, or named after an earlier installation.
///
/// Only cluster-scoped objects count, since a tenant could put any label on a ConfigMap of their
/// own.
pub fn check_is_new(
    request: &mut Request<'_>,
    identity: &Identity,
    instances: &[Instance<'_>],
    inventory: &Inventory<'_>,
) -> Option<Diagnostic> {
    let (composite, required) = (request.composite, &mut request.required);
    let lasting = instances.iter().filter(|it| {
        it.entry.irreplaceable && it.namespace.is_none() && it.intent == Intent::Wanted
    });
    let kinds: BTreeSet<(&str, &str)> = lasting
        .map(|it| (it.api_version.as_str(), it.entry.kind.as_str()))
        .collect();
    let mark = identity.claim_mark();
    let mut with = |labels: &[(&str, &str)]| {
        Vec::from_iter(
            kinds
                .iter()
                .flat_map(|(api_version, kind)| required.labelled(api_version, kind, labels)),
        )
    };
    let marked = with(&[(CLAIM_LABEL, &mark)]);
    let namesakes = with(&[
        (CLAIM_NAMESPACE_LABEL, &identity.namespace),
        (CLAIM_NAME_LABEL, &identity.claim),
    ]);
    let Some(found) = marked
        .iter()
        .chain(inventory.values())
        .find(|found| found.cluster.is_some())
    else {
        // A namesake that still has a composite belongs to a claim of another kind.
        return namesakes
            .iter()
            .find(|it| it.cluster.is_none() && it.controller().is_none())
            .map(built_elsewhere);
    };
    let earlier = Identity {
        name: found.cluster?.to_owned(),
        ..identity.clone()
    };
    Some(match ownership(Record::KEY, found, &earlier, composite) {
        Ownership::Other(diagnostic) => diagnostic,
        Ownership::Ours => Diagnostic::new(
            "record",
            Reason::RecordMissing,
            format!(
                "was not found, though {} {} shows that this claim has a cluster already",
                found.kind, found.name
            ),
            format!(
                "restore the ConfigMap {}; if `installation` or `namespace` has changed since, put the old value in the team's profile until the claim has taken the cluster up",
                earlier.record_name()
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
pub fn read_record(
    found: &Observed<'_>,
    slug: &str,
    ClaimRef { namespace, name }: ClaimRef<'_>,
) -> Result<Record, Diagnostic> {
    let text = found.text_at(&["data", Record::DATA_KEY]);
    let record = Record::parse(
        text.ok_or_else(|| Record::unreadable(&format!("it has no {}", Record::DATA_KEY)))?,
    )?;
    let Identity {
        kind,
        namespace: its_namespace,
        claim,
        ..
    } = &record.identity;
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
