//! The native builder: an AroCluster or a RosaCluster of provider-slipway.
//!
//! The fields under its `spec.forProvider` have the names of the claim's, apart from the few in
//! [`RENAMED`]. The provider reports a failure in parts, so nothing here reads its sentences.

mod advice;
mod field_support;

use serde::Deserialize;
use serde_json::{Map, Value};
use slipway_api::claim::{ClaimApi, Progress};
use slipway_api::effect::{Consequence, Edit, Effect};
use slipway_api::provider::{ClusterFailure, NativeKind, VERSION_CHECK};
use slipway_api::settings::BuilderName;
use slipway_api::{Diagnostic, Diagnostics, Reason, quoted, suggestion};
use slipway_blueprint::Blueprint;
use slipway_engine::builder::FieldSupport;
use slipway_engine::diagnosis::{Advice, Failure, ParsedMessage};
use slipway_engine::layout::Context;
use slipway_engine::{Builder, Observed};
use slipway_workspace::Workspace;

pub use self::advice::rephrase;

/// The claim's fields that have another name under `spec.forProvider`.
const RENAMED: [(&str, &str); 3] = [
    ("existingNetwork", "network"),
    ("servicePrincipalSecret", "servicePrincipal"),
    ("adminSecret", "admin"),
];

pub struct Native {
    pub kind: NativeKind,
    pub api: &'static ClaimApi,
    /// The JSON Schema of the object's outputs.
    pub outputs: fn() -> Value,
    /// It reads the errors of the other composed objects, which are the same under either builder.
    pub workspace: &'static Workspace,
}

impl Builder for Native {
    fn name(&self) -> BuilderName {
        BuilderName::Native
    }

    fn object_kind(&self) -> &'static str {
        self.kind.as_str()
    }

    fn entry_name(&self) -> &'static str {
        "cluster"
    }

    fn check_blueprint(&self, blueprint: &Blueprint, _published: &[&str]) -> Vec<Diagnostic> {
        let schema = (self.outputs)();
        let known = || {
            schema["properties"]
                .as_object()
                .into_iter()
                .flat_map(Map::keys)
                .map(String::as_str)
        };
        let reads = blueprint
            .resource_reads(&["connection", "custom"])
            .into_iter();
        let unknown = reads
            .filter(|read| read.entry.kind == self.object_kind())
            .filter_map(|read| {
                let [status, at_provider, outputs, name, ..] = read.steps else {
                    return None;
                };
                let is_output =
                    [status, at_provider, outputs] == ["status", "atProvider", "outputs"];
                (is_output && known().all(|it| it != name)).then(|| {
                    let message = format!(
                        "reads the output {}, which the {} lacks",
                        quoted(name),
                        self.object_kind()
                    );
                    Diagnostic::new(
                        read.origin,
                        Reason::InvalidBlueprint,
                        message,
                        suggestion(name, known()),
                    )
                })
            });
        unknown.collect()
    }

    fn check_field_support(&self, support: &FieldSupport<'_>, diagnostics: &mut Diagnostics) {
        field_support::check(self, support, diagnostics);
    }

    fn parse_message(&self, message: &str) -> ParsedMessage {
        self.workspace.parse_message(message)
    }

    fn cause_of(&self, error: &str, redact: &dyn Fn(&str) -> String) -> String {
        self.workspace.cause_of(error, redact)
    }

    fn reported_failure(&self, object: &Observed<'_>) -> Option<ClusterFailure> {
        if ![self.object_kind(), VERSION_CHECK].contains(&object.kind) {
            return None;
        }
        let (synced, ready) = (object.condition("Synced")?, object.condition("Ready")?);
        if Reason::parse(ready.reason) == Some(Reason::ExternalNameChanged) {
            return Some(advice::other_cluster_named());
        }
        let failure =
            ClusterFailure::deserialize(object.status?.at(&["atProvider", "failure"])?.to_json())
                .ok()?;
        // A reconcile that ends before it observes, such as a paused one, leaves the last failure in the status.
        synced
            .message
            .starts_with(&failure.cause)
            .then_some(failure)
    }

    fn advice_on(&self, reported: &ClusterFailure, failure: &Failure<'_>) -> Option<Advice> {
        advice::on(self.api, reported, failure)
    }

    fn cloud_status(&self, object: &Observed<'_>) -> Option<Value> {
        let observation = object.status?.get("atProvider")?;
        let fields = ["state", "availableUpgrades", "limitedSupport"].into_iter();
        let present: Map<_, _> = fields
            .filter_map(|key| Some((key.to_owned(), observation.get(key)?.to_json())))
            .collect();
        (!present.is_empty()).then_some(present.into())
    }

    fn effect_of(&self, api: &ClaimApi, edit: Edit<'_>, _builds_cluster: bool) -> Option<Effect> {
        let is_fixed = |fixed: &slipway_api::fixed::Fixed| {
            fixed
                .field
                .is_some_and(|field| edit.path.starts_with(&argument_of(field)))
        };
        let names_cluster = matches!(
            edit.path,
            [
                "owner" | "clusterName" | "resourceGroupName" | "rolePrefix" | "network",
                ..
            ]
        );
        Some(match api.effect_of(edit) {
            Some(effect) => effect,
            None if names_cluster || api.fixed().any(is_fixed) => Effect::new(
                Consequence::Refused,
                "The provider refuses to change this, and never replaces a cluster.",
            ),
            None => Effect::IN_PLACE,
        })
    }
}

/// The path under `spec.forProvider` that a claim's field goes to.
fn argument_of(field: &str) -> Vec<&str> {
    let mut steps: Vec<&str> = field.split('.').collect();
    if let Some((_, argument)) = RENAMED.iter().find(|(name, _)| *name == steps[0]) {
        steps[0] = argument;
    }
    steps
}

/// Whether the cloud is to be asked about the version. Once the cluster's own object exists, that
/// one asks.
pub fn checks_version(context: &Context<'_>) -> bool {
    context.is_native()
        && context.is_being_built
        && context.progress < Progress::Workspace
        && context.spec.get("adopt").is_none()
}
