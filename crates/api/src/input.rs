//! What a Composition gives the function, and the form in which blueprints are written.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

pub const API_VERSION: &str = "slipway.fn.crossplane.io/v1alpha1";
pub const KIND: &str = "Input";

/// The index of Slipway's step in a Composition's pipeline. The step is recognised by its Input's
/// API version or its function's name.
pub fn own_step_in(composition: &Value) -> Option<usize> {
    let steps = composition["spec"]["pipeline"].as_array()?;
    steps.iter().position(|step| {
        let function = step["functionRef"]["name"].as_str().unwrap_or_default();
        step["input"]["apiVersion"] == API_VERSION || function.ends_with("function-slipway")
    })
}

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
    /// A JSON merge patch on the template of the claim's status.
    pub status: Option<Value>,
    /// The schema of the claim's `spec.parameters`.
    pub parameters: Option<Value>,
    /// A Terraform module for new clusters, in place of the built-in one.
    pub module: Option<ModuleSource>,
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ModuleSource {
    /// The whole module, as one file. It is no template: braces stay as they are.
    pub text: String,
    /// Counts your changes, from 1. A live Workspace gets a new one when the setting `ownModuleRevision` admits it.
    pub revision: u32,
    /// The revision of the built-in module whose variables it declares.
    pub based_on: u32,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct ParameterSource {
    /// Required, except beside `properties`.
    pub r#type: Option<ParameterType>,
    /// Shown to the tenant who leaves out a required parameter.
    pub description: Option<String>,
    /// The value of a parameter that a claim leaves out.
    pub default: Option<Value>,
    /// Once a cluster has a value here, it keeps it: an edit is refused, and a new default does not apply.
    pub immutable: bool,
    /// The only values allowed.
    pub r#enum: Option<Vec<Value>>,
    /// A regular expression that a string must contain. Anchor it with `^` and `$`.
    pub pattern: Option<String>,
    /// The form of a string.
    pub format: Option<ParameterFormat>,
    /// The fewest characters of a string.
    pub min_length: Option<u32>,
    /// The most characters of a string.
    pub max_length: Option<u32>,
    /// The least that a number may be.
    pub minimum: Option<Value>,
    /// The most that a number may be.
    pub maximum: Option<Value>,
    /// The schema of a list's items.
    pub items: Option<Value>,
    /// The fewest items of a list.
    pub min_items: Option<u32>,
    /// The most items of a list.
    pub max_items: Option<u32>,
    /// The schema of each field of an object. Any other field is refused.
    pub properties: Option<BTreeMap<String, Value>>,
    /// The fields that an object must have.
    pub required: Vec<String>,
    /// The schema of a map's values, in place of `properties`.
    pub additional_properties: Option<Value>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ParameterType {
    String,
    Integer,
    Number,
    Boolean,
    Array,
    Object,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ParameterFormat {
    Cidr,
    Ipv4,
    DnsName,
    Uuid,
}

impl ParameterType {
    pub fn holds(self, value: &Value) -> bool {
        match self {
            Self::String => value.is_string(),
            Self::Integer => value.is_i64() || value.is_u64(),
            Self::Number => value.is_number(),
            Self::Boolean => value.is_boolean(),
            Self::Array => value.is_array(),
            Self::Object => value.is_object(),
        }
    }

    pub fn words(self) -> &'static str {
        match self {
            Self::String => "a string",
            Self::Integer => "a whole number",
            Self::Number => "a number",
            Self::Boolean => "true or false",
            Self::Array => "a list",
            Self::Object => "a map of fields",
        }
    }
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
    /// An expression that gives a list of strings, or of items that each have a string `key`.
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
