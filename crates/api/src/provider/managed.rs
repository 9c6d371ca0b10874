//! What Crossplane's managed resources have in common.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The key that names the owner of an external resource. It is an annotation on a Kubernetes
/// object, and custom metadata on KV version 2. On KV version 1 it is a key in the data, with a
/// name that no Kubernetes Secret can have. Its value holds no UID, so it survives a restore.
pub const OWNER_MARK: &str = "slipway.crossplane.io/owner";

// Flattened into each kind's spec, beside `forProvider`. A doc comment here would become that
// spec's description.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ManagedSpec {
    /// The ProviderConfig to use.
    #[serde(default)]
    pub provider_config_ref: ProviderConfigRef,
    /// Whether deleting this object deletes what it stands for (Delete) or leaves it in place (Orphan).
    #[serde(default)]
    pub deletion_policy: DeletionPolicy,
    /// What the provider may do: ["*"] for everything, or a list that includes Observe. An empty list pauses.
    #[serde(default = "all_actions")]
    pub management_policies: Vec<ManagementAction>,
}

impl Default for ManagedSpec {
    fn default() -> Self {
        Self {
            provider_config_ref: ProviderConfigRef::default(),
            deletion_policy: DeletionPolicy::default(),
            management_policies: all_actions(),
        }
    }
}

fn all_actions() -> Vec<ManagementAction> {
    vec![ManagementAction::All]
}

/// Names a ProviderConfig.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct ProviderConfigRef {
    /// The ProviderConfig's name.
    #[schemars(length(min = 1, max = 253), regex(pattern = OBJECT_NAME))]
    pub name: String,
}

impl Default for ProviderConfigRef {
    fn default() -> Self {
        Self {
            name: "default".into(),
        }
    }
}

/// What deleting an object does to the thing that it stands for.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
pub enum DeletionPolicy {
    #[default]
    Delete,
    Orphan,
}

/// One thing that the provider may do.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub enum ManagementAction {
    #[serde(rename = "*")]
    All,
    Observe,
    Create,
    Update,
    Delete,
    LateInitialize,
}

/// The pattern of a Kubernetes object's name.
pub const OBJECT_NAME: &str = r"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$";

/// The pattern of a Vault mount or path: plain segments, none of them only dots.
pub const VAULT_PATH: &str =
    r"^\.*[A-Za-z0-9_-][A-Za-z0-9._-]*(/\.*[A-Za-z0-9_-][A-Za-z0-9._-]*)*$";

/// Names a Secret.
#[derive(Clone, Debug, Deserialize, Eq, Hash, JsonSchema, PartialEq, Serialize)]
pub struct SecretRef {
    /// The Secret's namespace.
    #[schemars(length(min = 1, max = 63), regex(pattern = OBJECT_NAME))]
    pub namespace: String,
    /// The Secret's name.
    #[schemars(length(min = 1, max = 253), regex(pattern = OBJECT_NAME))]
    pub name: String,
}

impl fmt::Display for SecretRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

/// Names one key of a Secret.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct SecretKeyRef {
    #[serde(flatten)]
    pub secret: SecretRef,
    /// The key in the Secret.
    #[schemars(length(min = 1, max = 253))]
    pub key: String,
}
