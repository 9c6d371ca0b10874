//! One object that the blueprint asks for, and where it stands.

use std::borrow::Cow;

use slipway_api::Diagnostic;
use slipway_blueprint::{Blueprint, Entry, Expansion, Instance, Intent};

use crate::observed::Observed;

/// An instance of a blueprint's entry, and what is known of its object.
pub struct Slot<'p> {
    pub instance: &'p Instance<'p>,
    pub name: Cow<'p, str>,
    pub observed: Option<Observed<'p>>,
    /// Why its name cannot be used.
    pub taken: Option<Diagnostic>,
}

impl Slot<'_> {
    /// Whether it is part of the cluster, now or once it can be made.
    pub fn is_wanted(&self) -> bool {
        match self.instance.intent {
            Intent::Wanted => true,
            Intent::Omitted => self.observed.is_some(),
            Intent::Removed => false,
        }
    }

    pub fn is_ready(&self) -> bool {
        self.observed
            .is_some_and(|object| object.is_ready(self.instance.entry.ready_when))
    }
}

/// Where a slot stands in this reconcile.
pub enum SlotState<'a> {
    Unwanted,
    Blocked(&'a [Diagnostic]),
    /// It waits for this entry to be ready.
    Gated(&'a Entry),
    /// It waits for the record to hold the decision that it is made from.
    Recording,
    /// It waits for the provider to ask Vault, or to store the copy of the record there.
    Copying,
    /// The provider cannot do that.
    NotCopied(Diagnostic),
    /// The value of this field is not known yet.
    Pending(String),
    /// It waits for its Usages to take effect.
    Guarding,
    Creating,
    Exists {
        observed: &'a Observed<'a>,
        is_ready: bool,
    },
}

/// By entry, whether any of its slots passes `test`.
pub fn by_entry(
    blueprint: &Blueprint,
    expansion: &Expansion<'_>,
    slots: &[Slot<'_>],
    test: impl Fn(&Slot<'_>) -> bool,
) -> Vec<bool> {
    (0..blueprint.entries.len())
        .map(|entry| slots[expansion.of_entry(entry)].iter().any(&test))
        .collect()
}
