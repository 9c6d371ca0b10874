//! Explains an object that was read from the hub, for when no reconcile runs: during a teardown.

use std::borrow::Cow;

use serde_json::Value;
use slipway_api::claim::Progress;
use slipway_api::composite::KEY_ANNOTATION;
use slipway_wire::proto::Resource;
use slipway_wire::{self as wire, Reader};

use super::redact::Redactor;
use super::subject::{Explanation, Subject, lifecycle_of};
use crate::diagnosis::{ClaimFacts, Lifecycle};
use crate::kind::ClusterKind;
use crate::observed::{Inventory, Observed};
use crate::record::Record;

/// What the object's provider reports as a failure, if anything, without the values of `secrets`.
pub fn failure_of(
    kind: &dyn ClusterKind,
    object: &Value,
    record: Option<&Record>,
    is_teardown: bool,
    secrets: &[Value],
) -> Option<Explanation> {
    let resources: Vec<Resource> = std::iter::once(object)
        .chain(secrets)
        .map(|object| Resource::new(wire::encode(object)))
        .collect();
    let reader = Reader::default();
    let observed = Observed::read(&resources[0], &reader);
    let kind = kind
        .variant_with([observed.kind].into_iter())
        .unwrap_or(kind);
    let all = resources.iter().enumerate();
    let inventory: Inventory = all
        .map(|(index, resource)| {
            (
                Cow::Owned(index.to_string()),
                Observed::read(resource, &reader),
            )
        })
        .collect();
    // Without a record, the safe assumption is that the cluster has run.
    let progress = record.map_or(Progress::Published, |record| record.progress);
    let claim = ClaimFacts {
        spec: record.map_or(&Value::Null, |record| &record.spec),
        // The record has the layout's decisions under the same names.
        layout: &record.map_or(Value::Null, |record| record.fixed.clone().into()),
        lifecycle: if is_teardown {
            Lifecycle::Deleting
        } else {
            lifecycle_of(progress, &observed)
        },
        module_revision: record.map_or(kind.builder().newest_module_revision(), |record| {
            record.module_revision
        }),
        has_own_module: record.is_some_and(|record| record.own_module.is_some()),
    };
    let subject = Subject {
        kind,
        redactor: &Redactor::of_secrets([]),
        inventory: &inventory,
        claim,
        key: observed.annotation(KEY_ANNOTATION).unwrap_or(observed.name),
        object: &observed,
        builds_cluster: kind.builder().builds_cluster_by_spec(&observed),
    };
    observed
        .reports_failure
        .then(|| subject.explain())
        .flatten()
}
