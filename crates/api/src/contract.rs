//! What consumers may rely on: a claim's `status.connection`, its Vault entry, and what a grant
//! delivers.
//!
//! Within one version of the contract, fields are only ever added.

use schemars::JsonSchema;
use serde_json::{Value, json};

use super::claim::Connection;
use super::shape::schema_of;

pub const VERSION: &str = "v1";

/// The Vault entry with a cluster's admin login, which is for emergencies.
#[derive(JsonSchema)]
pub struct ClusterEntry {
    /// The URL of the cluster's API server.
    #[schemars(rename = "apiURL")]
    pub api_url: String,
    /// The URL of the cluster's web console.
    #[schemars(rename = "consoleURL")]
    pub console_url: String,
    /// The admin's user name.
    pub username: String,
    /// The admin's password.
    pub password: String,
    /// An admin kubeconfig, where the cloud returns one: ARO does, ROSA does not.
    pub kubeconfig: Option<String>,
}

/// What a ClusterAccess delivers, to a Secret and to Vault alike.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct Delivery {
    /// A whole kubeconfig with the token in it.
    pub kubeconfig: String,
    /// The bearer token alone.
    pub token: String,
    /// The URL of the cluster's API server.
    #[schemars(rename = "apiURL")]
    pub api_url: String,
    /// When the token lapses, in RFC 3339.
    pub expires_at: String,
}

/// Each document's name and JSON Schema. They allow further fields, so that they also fit later releases.
pub fn schemas() -> [(&'static str, Value); 3] {
    let mut connection = schema_of::<Connection>();
    connection["description"] =
        "The status.connection of an Aro or a Rosa. Each field appears once it is known.".into();
    connection["required"] = json!(["contract"]);
    connection["properties"]["contract"]["enum"] = json!([VERSION]);
    [
        ("connection", connection),
        ("cluster-entry", schema_of::<ClusterEntry>()),
        ("delivery", schema_of::<Delivery>()),
    ]
    .map(|(name, mut schema)| {
        schema["$schema"] = "https://json-schema.org/draft/2020-12/schema".into();
        schema["title"] = format!("Slipway {name}, contract {VERSION}").into();
        (name, schema)
    })
}
