//! The status that all managed kinds share, and the trait through which the provider reads it.

use std::fmt;

use k8s_openapi::ClusterResourceScope;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::managed::ManagedSpec;

/// A managed resource: an object that stands for an external resource, which the provider reconciles.
pub trait Managed:
    kube::Resource<DynamicType = (), Scope = ClusterResourceScope>
    + Clone
    + fmt::Debug
    + Serialize
    + DeserializeOwned
    + Send
    + Sync
    + 'static
{
    /// The type of `status.atProvider`.
    type AtProvider: Clone + Default + PartialEq + Serialize + Send + Sync;

    /// The common fields of the spec.
    fn managed(&self) -> &ManagedSpec;

    /// The status, once there is one.
    fn managed_status(&self) -> Option<&ManagedStatus<Self::AtProvider>>;
}

/// What the provider last saw.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(
    rename_all = "camelCase",
    bound(deserialize = "T: Default + Deserialize<'de>")
)]
#[schemars(bound = "T: Default + JsonSchema")]
pub struct ManagedStatus<T> {
    /// The state of the thing that this object stands for.
    #[serde(default)]
    pub at_provider: T,
    /// Ready says whether the thing is usable; Synced, whether the provider's last pass succeeded.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(schema_with = "conditions_schema")]
    pub conditions: Vec<Condition>,
    /// The generation of the spec that this status describes.
    pub observed_generation: Option<i64>,
    /// The last value of the annotation crossplane.io/reconcile-requested-at that was acted on.
    pub last_handled_reconcile_at: Option<String>,
}

impl<T> ManagedStatus<T> {
    /// The condition of the given type.
    pub fn condition(&self, type_: &str) -> Option<&Condition> {
        self.conditions
            .iter()
            .find(|condition| condition.type_ == type_)
    }
}

pub(super) fn conditions_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({
        "type": "array",
        "x-kubernetes-list-type": "map",
        "x-kubernetes-list-map-keys": ["type"],
        "items": {
            "type": "object",
            "required": ["type", "status", "reason", "lastTransitionTime"],
            "properties": {
                "type": {"type": "string", "description": "What the condition is about."},
                "status": {"type": "string", "description": "True, False or Unknown."},
                "reason": {"type": "string", "description": "The cause, as one stable word."},
                "message": {"type": "string", "description": "The cause and the remedy, for people."},
                "lastTransitionTime": {"type": "string", "format": "date-time", "description": "When status changed."},
                "observedGeneration": {"type": "integer", "format": "int64", "description": "The generation judged."},
            },
        },
    })
}
