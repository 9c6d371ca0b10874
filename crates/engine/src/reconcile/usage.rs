//! The order of deletion, as Crossplane Usages: while `by` exists, Crossplane blocks the deletion
//! of `of`.
//!
//! No function runs once a composite is being deleted, so the whole order must be in place before.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use slipway_api::labels::CLUSTER_LABEL;
use slipway_api::{Diagnostic, Reason};
use slipway_blueprint::{Blueprint, Expansion, MAX_OBJECTS, USES};
use slipway_wire::Writer;

use super::ownership::{Ownership, ownership};
use super::slot::{Slot, SlotState};
use crate::observed::{Inventory, Observed};
use crate::record::{Identity, Record};
use crate::request::Request;
use crate::response::Desired;

pub const API_VERSION: &str = "protection.crossplane.io/v1beta1";
/// Left on an object by a delete that a Usage has blocked, even if it was a dry run.
const DELETION_ATTEMPT: &str = "usage.crossplane.io/deletion-attempt-with-policy";

/// One end of a Usage.
#[derive(Clone, Copy)]
pub struct End<'a> {
    key: &'a str,
    api_version: &'a str,
    kind: &'a str,
    name: &'a str,
    namespace: Option<&'a str>,
    observed: Option<&'a Observed<'a>>,
}

impl<'a> End<'a> {
    pub fn record(name: &'a str, namespace: &'a str, inventory: &'a Inventory<'a>) -> Self {
        let observed = inventory.get(Record::KEY);
        Self {
            key: Record::KEY,
            api_version: "v1",
            kind: "ConfigMap",
            name,
            namespace: Some(namespace),
            observed,
        }
    }

    fn of(slot: &'a Slot<'a>) -> Self {
        Self {
            key: &slot.instance.key,
            api_version: &slot.instance.api_version,
            kind: &slot.instance.entry.kind,
            name: &slot.name,
            namespace: slot.instance.namespace.as_deref(),
            observed: slot.observed.as_ref(),
        }
    }

    /// Its kind, as kubectl takes it.
    fn resource(&self) -> String {
        let kind = self.kind.to_lowercase();
        self.api_version
            .split_once('/')
            .map_or(kind.clone(), |(group, _)| format!("{kind}.{group}"))
    }

    fn write(&self, field: &str, namespace: Option<&str>, writer: &mut Writer) {
        writer.object_entry(field, |writer| {
            writer.string_entry("apiVersion", self.api_version);
            writer.string_entry("kind", self.kind);
            writer.object_entry("resourceRef", |writer| {
                writer.string_entry("name", self.name);
                if let Some(own) = self.namespace.filter(|own| Some(*own) != namespace) {
                    writer.string_entry("namespace", own);
                }
            });
        });
    }
}

struct Usage {
    by: usize,
    /// `None` is the record.
    of: Option<usize>,
    /// Whether `by` may be created only once this guard is in force.
    comes_first: bool,
    exists: bool,
}

/// The Usages that the cluster is to have, by key.
#[derive(Default)]
pub struct Usages(BTreeMap<String, Usage>);

/// The keys of a Usage's two ends: `by`, then `of`.
pub fn ends_of(key: &str) -> Option<(&str, &str)> {
    is_usage(key).then(|| key.split_once(USES))?
}

/// This runs for every key, and `contains` is several times quicker than `split_once`.
pub fn is_usage(key: &str) -> bool {
    key.contains(USES)
}

pub fn plan(
    blueprint: &Blueprint,
    expansion: &Expansion<'_>,
    slots: &[Slot<'_>],
    active: &[bool],
    inventory: &Inventory<'_>,
) -> Result<Usages, Diagnostic> {
    let order = &blueprint.order;
    let wanted = |entry: usize| {
        expansion
            .of_entry(entry)
            .filter(|index| slots[*index].is_wanted())
    };
    let mut usages = BTreeMap::new();
    for entry in (0..active.len()).filter(|entry| active[*entry]) {
        let held = order
            .held_by(entry, active)
            .into_iter()
            .flat_map(wanted)
            .map(|of| (Some(of), true));
        let outliving = order
            .outlived_by(entry)
            .iter()
            .copied()
            .flat_map(wanted)
            .map(|of| (Some(of), false));
        let used: Vec<_> = outliving
            .chain(held)
            .chain(order.is_last(entry, active).then_some((None, true)))
            .collect();
        for (by, (of, comes_first)) in
            wanted(entry).flat_map(|by| used.iter().map(move |used| (by, *used)))
        {
            let key = [
                slots[by].instance.key.as_str(),
                USES,
                of.map_or(Record::KEY, |of| &slots[of].instance.key),
            ]
            .concat();
            let exists = inventory.contains_key(key.as_str());
            usages.insert(
                key,
                Usage {
                    by,
                    of,
                    comes_first,
                    exists,
                },
            );
            if usages.len() + slots.len() > MAX_OBJECTS {
                let message =
                    format!("with its Usages, the blueprint expands past {MAX_OBJECTS} objects");
                return Err(Diagnostic::new(
                    &blueprint.entries[entry].origin,
                    Reason::BlueprintTooLarge,
                    message,
                    "make fewer objects, or let fewer hold others",
                ));
            }
        }
    }

    // A Usage that is no longer needed, because a chain of others gives the same order, is kept.
    // Dropping it could replay a delete.
    let redundant = inventory
        .keys()
        .filter(|key| !usages.contains_key(key.as_ref()))
        .filter_map(|key| Some((key, ends_of(key)?)));
    let redundant: Vec<_> = redundant.collect();
    if !redundant.is_empty() {
        let by_key: HashMap<&str, usize> = (0..slots.len())
            .filter(|index| slots[*index].is_wanted())
            .map(|index| (slots[index].instance.key.as_str(), index))
            .collect();
        for (key, (by, of)) in redundant {
            let (Some(by), of_index) = (by_key.get(by).copied(), by_key.get(of).copied()) else {
                continue;
            };
            let entry = |index: usize| slots[index].instance.entry_index;
            if of == Record::KEY
                || of_index.is_some_and(|of| order.is_deleted_before(entry(by), entry(of)))
            {
                usages.insert(
                    key.to_string(),
                    Usage {
                        by,
                        of: of_index,
                        comes_first: false,
                        exists: true,
                    },
                );
            }
        }
    }
    Ok(Usages(usages))
}

impl Usages {
    pub fn contains(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    /// Finds by name those that an earlier composite of this cluster left, so that none stays
    /// behind unowned.
    pub fn adopt(
        &mut self,
        slots: &[Slot<'_>],
        record: &End<'_>,
        identity: &Identity,
        request: &mut Request<'_>,
    ) {
        for (key, usage) in self.0.iter_mut().filter(|(_, usage)| !usage.exists) {
            let (kind, namespace) = placement(
                &End::of(&slots[usage.by]),
                &usage.of.map_or(*record, |of| End::of(&slots[of])),
            );
            let found = request.required.named(
                API_VERSION,
                kind,
                namespace,
                &format!("{}-{key}", identity.name),
            );
            usage.exists = found.is_some_and(|found| {
                matches!(
                    ownership(key, &found, identity, request.composite),
                    Ownership::Ours
                )
            });
        }
    }

    /// A Usage protects nothing until Crossplane has labelled what it guards.
    pub fn are_in_place(&self, by: usize, slots: &[Slot<'_>], record: &End<'_>) -> bool {
        self.0
            .values()
            .filter(|usage| usage.by == by && usage.comes_first)
            .all(|usage| {
                let of = usage
                    .of
                    .map_or(record.observed, |of| slots[of].observed.as_ref());
                usage.exists && of.is_some_and(|of| of.is_in_use)
            })
    }

    /// Writes those that exist and those whose ends are there or about to be. Tells whether any is
    /// new.
    pub fn write(
        &self,
        states: &[(&Slot<'_>, SlotState<'_>)],
        record: &End<'_>,
        cluster: &str,
        desired: &mut Desired,
        warnings: &mut Vec<Diagnostic>,
    ) -> bool {
        let is_there = |index: usize| {
            matches!(
                states[index].1,
                SlotState::Exists { .. } | SlotState::Creating
            )
        };
        let (mut any_is_new, mut attempted) = (false, BTreeMap::new());
        for (key, usage) in &self.0 {
            let is_due = (is_there(usage.by) || matches!(states[usage.by].1, SlotState::Guarding))
                && usage.of.is_none_or(is_there);
            if !usage.exists && !is_due {
                continue;
            }
            any_is_new |= !usage.exists;
            let (by, of) = (
                End::of(states[usage.by].0),
                usage.of.map_or(*record, |of| End::of(states[of].0)),
            );
            // The composite is live, so that delete was not a teardown's. If this Usage were ever
            // removed, replaying the delete would destroy the object that it protects.
            let was_delete_attempted = of
                .observed
                .is_some_and(|of| of.annotation(DELETION_ATTEMPT).is_some());
            attempted.extend(was_delete_attempted.then_some((of.key, of)));
            desired.add(
                key,
                encode(key, &by, &of, !was_delete_attempted, cluster),
                usage.exists,
            );
        }
        warnings.extend(deletion_attempted(&attempted, cluster));
        any_is_new
    }
}

/// One warning with one command, since a single `kubectl delete managed` marks a dozen objects.
fn deletion_attempted(objects: &BTreeMap<&str, End<'_>>, cluster: &str) -> Option<Diagnostic> {
    let first = objects.values().next()?;
    let others = if objects.len() > 1 {
        format!(" and {} more", objects.len() - 1)
    } else {
        String::new()
    };
    let message = format!(
        "someone tried to delete {} {}{others}; that was refused, and a teardown will now be slower",
        first.kind, first.name
    );
    let resources: BTreeSet<String> = objects.values().map(End::resource).collect();
    let resources = Vec::from_iter(resources).join(",");
    let remedy = format!(
        "run `kubectl annotate {resources} -A -l {CLUSTER_LABEL}={cluster} {DELETION_ATTEMPT}-`"
    );
    Some(Diagnostic::new(
        format!("resources.{}", first.key),
        Reason::DeletionAttempted,
        message,
        remedy,
    ))
}

/// The kind and namespace of a Usage between these two.
fn placement<'a>(by: &End<'a>, of: &End<'a>) -> (&'static str, Option<&'a str>) {
    let namespace = by.namespace.or(of.namespace);
    (
        if namespace.is_some() {
            "Usage"
        } else {
            "ClusterUsage"
        },
        namespace,
    )
}

fn encode(key: &str, by: &End<'_>, of: &End<'_>, replay: bool, cluster: &str) -> Vec<u8> {
    let (kind, namespace) = placement(by, of);
    let mut writer = Writer::with_capacity(640);
    writer.string_entry("apiVersion", API_VERSION);
    writer.string_entry("kind", kind);
    writer.object_entry("metadata", |writer| {
        writer.object_entry("labels", |writer| {
            writer.string_entry(CLUSTER_LABEL, cluster)
        });
        writer.string_entry("name", &[cluster, "-", key].concat());
        if let Some(namespace) = namespace {
            writer.string_entry("namespace", namespace);
        }
    });
    writer.object_entry("spec", |writer| {
        by.write("by", namespace, writer);
        of.write("of", namespace, writer);
        // Without replay, a teardown waits for the garbage collector's back-off at every level.
        writer.entry("replayDeletion", |writer| writer.bool(replay));
    });
    writer.into_bytes()
}
