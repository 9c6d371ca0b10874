//! A provider's error in the words that a pass would use, for when no pass runs: during a teardown.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::Value;

use super::explain::{Explainer, Explanation};
use super::observed::{Inventory, Observed};
use super::redact::Redactor;
use crate::api::{Fault, Supply};
use crate::blueprint::Scope;
use crate::layout::{KINDS, KindProfile};
use crate::wire::proto::Resource;
use crate::wire::{self, Reader};

/// What the object's provider reports as a failure, if anything, without the values of `secrets`.
pub fn failure_of(profile: &KindProfile, object: &Value, secrets: &[Value]) -> Option<Fault> {
    let resources: Vec<Resource> =
        std::iter::once(object).chain(secrets).map(|object| Resource::new(wire::encode(object))).collect();
    let reader = Reader::default();
    let mut observed = Observed::read(&resources[0], &reader);
    // That it is being deleted is known, and would hide why that does not end.
    observed.is_terminating = false;
    let all = resources.iter().enumerate();
    let inventory: Inventory =
        all.map(|(index, resource)| (Cow::Owned(index.to_string()), Observed::read(resource, &reader))).collect();
    let redactor = Redactor::of_secrets([]);
    let kind = KINDS.into_iter().find(|kind| kind.profile().api.kind == profile.api.kind)?;
    // Explaining reads nothing of the claim.
    let (none, inputs, module) = (&Value::Null, &BTreeMap::new(), &Supply::Kept(None));
    let scope = &Scope { claim: none, settings: none, layout: none, identity: none, inputs, module };
    let (redactor, inventory) = (&redactor, &inventory);
    let explainer = Explainer { profile, kind, scope, redactor, inventory, rejected: Vec::new(), is_built: true };
    match explainer.explain(observed.name, &observed, true)? {
        Explanation::Stuck(fault) => Some(fault),
        Explanation::UnderWay(_) => None,
    }
}
