//! What a Composition gives the function, and the form in which blueprints are written.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

pub const API_VERSION: &str = "slipway.fn.crossplane.io/v1alpha1";
pub const KIND: &str = "Input";

#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Input {
    pub api_version: Option<String>,
    pub kind: Option<String>,
    pub metadata: Option<Value>,
    /// The first layer of the settings.
    pub settings: Option<Value>,
    /// The name of a built-in blueprint, or a whole blueprint. Defaults to the built-in of the claim's kind.
    pub blueprint: Option<Value>,
    /// JSON merge patches, by the name of the entry that each changes.
    pub patches: BTreeMap<String, Value>,
    /// Further entries.
    pub resources: Vec<Value>,
    /// Entries or composed keys that are not to be created. What exists already stays.
    pub omit: Vec<String>,
    /// Entries or composed keys that are to be deleted.
    pub remove: Vec<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct BlueprintSource {
    /// In order: each a name, or a `StageSource`.
    pub stages: Vec<Value>,
    /// A template of the claim's status.
    pub status: Option<Value>,
    /// Each an `EntrySource`.
    pub resources: Vec<Value>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StageSource {
    pub name: String,
    /// What the stage's condition says when it has no resources.
    pub when_empty: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EntrySource {
    /// Part of the key and the name of each object, for ever.
    pub name: String,
    /// The stage whose condition reports on it.
    pub stage: String,
    /// An expression that gives a list of items, each with a string `key`.
    pub for_each: Option<String>,
    /// An expression, or a boolean.
    pub when: Option<Value>,
    /// Entries or stages that must be ready first, besides those that the template reads.
    #[serde(default)]
    pub after: Vec<String>,
    /// Entries or stages that must wait for this one.
    #[serde(default)]
    pub before: Vec<String>,
    /// Entries that are to be deleted before this one. Delays no creation.
    #[serde(default)]
    pub outlives: Vec<String>,
    /// Keeps what it depends on from being deleted while it exists.
    #[serde(default)]
    pub holds: bool,
    /// Is never created a second time unless an operator says so.
    #[serde(default)]
    pub irreplaceable: bool,
    /// May be deleted when `when` or `forEach` no longer asks for it.
    #[serde(default)]
    pub removable: bool,
    /// Is not created while the claim lacks something that the cluster needs, such as a pull secret.
    #[serde(default)]
    pub needs_prerequisites: bool,
    /// Defaults to Exists for Secrets and ConfigMaps, and to Ready for all else.
    pub ready_when: Option<Readiness>,
    /// The object, without a name or a status.
    pub template: BTreeMap<String, Value>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
pub enum Readiness {
    Exists,
    Ready,
}
