//! A provider's error in the words that a pass would use, for when no pass runs: during a teardown.

use std::borrow::Cow;

use serde_json::Value;
use slipway_api::claim::Progress;
use slipway_wire::proto::Resource;
use slipway_wire::{self as wire, Reader};
use slipway_workspace::Module;

use super::explain::{Explanation, Subject, life_of};
use super::observed::{Inventory, Observed};
use super::redact::Redactor;
use crate::layout::{ClaimState, KINDS, KindProfile, Life, Record};

const KEY_ANNOTATION: &str = "crossplane.io/composition-resource-name";

/// What the object's provider reports as a failure, if anything, without the values of `secrets`.
pub fn failure_of(
    profile: &KindProfile,
    object: &Value,
    record: Option<&Record>,
    is_teardown: bool,
    secrets: &[Value],
) -> Option<Explanation> {
    let resources: Vec<Resource> =
        std::iter::once(object).chain(secrets).map(|object| Resource::new(wire::encode(object))).collect();
    let reader = Reader::default();
    let observed = Observed::read(&resources[0], &reader);
    let all = resources.iter().enumerate();
    let inventory: Inventory =
        all.map(|(index, resource)| (Cow::Owned(index.to_string()), Observed::read(resource, &reader))).collect();
    // Without a record, the safe assumption is that the cluster has run.
    let progress = record.map_or(Progress::Published, |record| record.progress);
    let claim = ClaimState {
        spec: record.map_or(&Value::Null, |record| &record.spec),
        // The record has the layout's decisions under the same names.
        layout: &record.map_or(Value::Null, |record| record.fixed.clone().into()),
        life: if is_teardown { Life::Leaving } else { life_of(progress, &observed) },
        module_revision: record.map_or(profile.module_revision, |record| record.module_revision),
        has_own_module: record.is_some_and(|record| record.own_module.is_some()),
    };
    let subject = Subject {
        kind: KINDS.into_iter().find(|kind| kind.profile().api.kind == profile.api.kind)?,
        redactor: &Redactor::of_secrets([]),
        inventory: &inventory,
        claim,
        key: observed.annotation(KEY_ANNOTATION).unwrap_or(observed.name),
        object: &observed,
        // The blueprint is not at hand, so a side Workspace is told by its module.
        builds_cluster: observed.kind == "Workspace"
            && observed
                .module()
                .is_none_or(|module| Module::read(module).is_ok_and(|module| module.has_output("clusterID"))),
    };
    observed.reports_failure.then(|| subject.explain()).flatten()
}
