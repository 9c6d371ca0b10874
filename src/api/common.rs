//! The fields that mean the same in an `Aro` and a `Rosa`.

use std::collections::BTreeMap;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::Value;

use super::sign_on::SignOnSpec;

/// With the platform's. Both clouds allow 50, and Slipway, Crossplane and OpenShift add their own.
pub const MAX_TAGS: usize = 40;

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CommonSpec {
    /// While true, which is the default, the claim cannot be deleted once its cluster has been asked for.
    pub deletion_protection: Option<bool>,
    /// Tags for the cloud resources. The platform's own win. On ROSA an edit does not reach the cluster,
    /// its machines or its subnets, and the Accepted condition says so. On ARO they never reach the machines or
    /// anything else in the managed resource group, and each edit is an update of the whole cluster in Azure.
    #[schemars(extend("maxProperties" = MAX_TAGS))]
    pub tags: Option<BTreeMap<String, String>>,
    /// Labels for the cluster on the fleet hub, from those that the platform allows.
    pub fleet_labels: Option<BTreeMap<String, String>>,
    /// Lets people log in through the identity provider that the platform names. Taking it out turns that off.
    pub sign_on: Option<SignOnSpec>,
    /// Values for the platform's own additions to the cluster. Its Composition says which there are. Not for secrets.
    #[serde(default)]
    #[schemars(schema_with = "free_form")]
    pub parameters: Option<BTreeMap<String, Value>>,
}

fn free_form(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}
