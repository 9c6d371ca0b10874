//! The fields that mean the same in an `Aro` and a `Rosa`.

use std::collections::BTreeMap;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::access::TIMESTAMP_PATTERN;
use super::claim::CelRule;
use super::field::{Field, Route};
use super::period::WeeklyPeriod;
use super::sign_on::SignOnSpec;

/// The platform's tags count too. Both clouds allow 50, and Slipway, Crossplane and OpenShift add
/// their own.
pub const MAX_TAGS: usize = 40;

pub const TAGS: Field = Field::at("tags").goes_to(&[Route::Variable("tags")]);
pub const FLEET_LABELS: Field = Field::at("fleetLabels")
    .between(0, 100)
    .goes_to(&[Route::Read("claim.spec.fleetLabels")]);
pub const ENDS_AT: &str = "endsAt";
pub const ENDS_AT_RULE: CelRule = CelRule {
    fields: &[ENDS_AT, "deletionProtection"],
    rule: "!has(self.endsAt) || !self.?deletionProtection.orValue(true)",
    message: "would destroy a cluster that is protected: set spec.deletionProtection to false, or take the date out",
};
pub const PARAMETERS: &str = "parameters";
/// The size of the parameters as the record writes them. It must stay far below the 1 MiB of a
/// ConfigMap.
pub const MAX_PARAMETER_BYTES: usize = 64 << 10;
/// The longest value of a tag that either cloud takes, which is also more than a label's.
const MAX_VALUE_LENGTH: usize = 256;
const MAX_PARAMETERS: usize = 1000;

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CommonSpec {
    /// Takes over a cluster that exists, in place of building one. Nothing is changed until the other fields describe
    /// that cluster; `slipway adopt` writes such a claim.
    pub adopt: Option<AdoptSpec>,
    /// While true, which is the default, the claim cannot be deleted once its cluster has been asked for.
    pub deletion_protection: Option<bool>,
    /// When the cluster is destroyed, such as 2027-01-31T18:00:00Z. It needs deletionProtection: false, and can be changed
    /// until then. The claim stays, in the phase Ended.
    #[schemars(length(max = 35), regex(pattern = TIMESTAMP_PATTERN))]
    pub ends_at: Option<String>,
    /// When an upgrade may start, such as {days: [Sat, Sun], start: "02:00", duration: 4h, timeZone: Europe/Berlin}. One
    /// that has started runs to its end. Defaults to any time.
    pub maintenance_window: Option<WeeklyPeriod>,
    /// When the cluster is needed. At other times its pools shrink to the least that the cloud supports. Defaults to always.
    pub active_hours: Option<WeeklyPeriod>,
    /// Tags for the cloud resources. The platform's own win. On ROSA an edit does not reach the cluster,
    /// its machines or its subnets, and the Accepted condition says so. On ARO they reach new machines of
    /// machinePools and nothing else in the managed resource group, and each edit is an update of the whole cluster in Azure.
    #[schemars(extend("maxProperties" = MAX_TAGS, "additionalProperties" = short_text()))]
    pub tags: Option<BTreeMap<String, String>>,
    /// Labels for the cluster on the fleet hub, from those that the platform allows.
    #[schemars(extend("additionalProperties" = short_text()))]
    pub fleet_labels: Option<BTreeMap<String, String>>,
    /// Lets people log in through the identity provider that the platform names. Taking it out turns that off.
    pub sign_on: Option<SignOnSpec>,
    /// Values for the platform's own additions to the cluster. Its Composition says which there are. Not for secrets.
    /// At most 64 KiB, and 32 levels deep.
    #[serde(default)]
    #[schemars(schema_with = "free_form")]
    pub parameters: Option<BTreeMap<String, Value>>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AdoptSpec {
    /// The cluster's id: the Azure resource id on ARO, the OpenShift Cluster Manager id on ROSA. The platform must list
    /// it in limits.adoptable.
    pub id: String,
    /// Whether deleting the claim destroys the cluster. Defaults to false, which leaves it running.
    pub destroy_with_claim: Option<bool>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize, Deserialize, JsonSchema)]
pub enum Visibility {
    Public,
    #[default]
    Private,
}

fn short_text() -> Value {
    json!({"type": "string", "maxLength": MAX_VALUE_LENGTH})
}

fn free_form(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object", "maxProperties": MAX_PARAMETERS, "x-kubernetes-preserve-unknown-fields": true})
}
