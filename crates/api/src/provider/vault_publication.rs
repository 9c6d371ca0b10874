//! A Secret's copy in Vault.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::managed::{ManagedSpec, SecretRef, VAULT_PATH};

/// The condition of a VaultPublication that is false while a rotation of its password fails, or cannot be done.
pub const ROTATION_WORKS: &str = "RotationWorks";

/// The Secret to publish, and where.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[cfg_attr(
    feature = "crds",
    derive(kube::CustomResource),
    kube(
        group = "slipway.crossplane.io",
        version = "v1alpha1",
        kind = "VaultPublication",
        doc = "A VaultPublication keeps an entry in Vault's key-value store equal to a Secret.",
        status = "VaultPublicationStatus",
        category = "crossplane",
        category = "managed",
        category = "slipway",
        printcolumn = r#"{"name": "SYNCED", "type": "string", "jsonPath": ".status.conditions[?(@.type=='Synced')].status"}"#,
        printcolumn = r#"{"name": "READY", "type": "string", "jsonPath": ".status.conditions[?(@.type=='Ready')].status"}"#,
        printcolumn = r#"{"name": "EXTERNAL-NAME", "type": "string", "jsonPath": ".metadata.annotations.crossplane\\.io/external-name"}"#,
        printcolumn = r#"{"name": "VERSION", "type": "integer", "jsonPath": ".status.atProvider.version"}"#,
        printcolumn = r#"{"name": "EXPIRES", "type": "string", "jsonPath": ".status.atProvider.certificateExpiresAt"}"#,
        printcolumn = r#"{"name": "AGE", "type": "date", "jsonPath": ".metadata.creationTimestamp"}"#
    )
)]
#[serde(rename_all = "camelCase")]
pub struct VaultPublicationSpec {
    /// The Secret to publish, and where.
    pub for_provider: VaultPublicationParameters,
    #[serde(flatten)]
    pub managed: ManagedSpec,
}

/// The Secret to publish, and where.
#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct VaultPublicationParameters {
    /// The Secret whose values are published. They must be UTF-8 text.
    pub source_secret_ref: SecretRef,
    /// Where the KV engine is mounted. Its version, 1 or 2, is detected.
    #[schemars(length(max = 256), regex(pattern = VAULT_PATH))]
    pub mount: String,
    /// The entry's path in the mount, without KV version 2's data/ prefix.
    #[schemars(length(max = 512), regex(pattern = VAULT_PATH))]
    pub path: String,
    /// The mark by which this object knows the entry as its own. The default is `VaultPublication/<name>`.
    #[schemars(length(max = 512), regex(pattern = r"^[!-~]+$"))]
    pub owner: Option<String>,
    /// Publish just these keys, and only when none is missing or empty. The default is every key that is not empty.
    #[schemars(
        length(min = 1, max = 256),
        inner(length(max = 253), regex(pattern = r"^[-._a-zA-Z0-9]+$"))
    )]
    pub keys: Option<Vec<String>>,
    /// Take over, and overwrite, an existing entry that has no owner mark. Deleting this object then leaves it in Vault.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub adopt: bool,
    /// Take over, and overwrite, an existing entry that has exactly this owner mark. Deleting this object then leaves
    /// it in Vault.
    #[schemars(length(min = 1, max = 512))]
    pub adopt_from: Option<String>,
    /// Replace the admin password in the entry, and on its cluster.
    pub rotation: Option<RotationParameters>,
}

/// When and how to replace a cluster's admin password.
#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RotationParameters {
    /// The kind of cluster, which decides how a password is set.
    pub cloud: RotationCloud,
    /// The age at which the password is replaced, such as `90d`. Without it, only a request replaces the password.
    #[schemars(length(min = 1, max = 64))]
    pub after: Option<String>,
    /// Each new value asks for one rotation.
    #[schemars(length(min = 1, max = 256))]
    pub request: Option<String>,
    /// ROSA only: the cluster's id in OpenShift Cluster Manager.
    #[serde(rename = "clusterID")]
    #[schemars(length(max = 256))]
    pub cluster_id: Option<String>,
    /// ROSA only: the ProviderConfig whose `spec.aws.clusterManager` may change the cluster.
    #[schemars(length(max = 253))]
    pub cluster_manager_config: Option<String>,
}

/// The kinds of cluster whose admin password can be replaced.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub enum RotationCloud {
    Aro,
    Rosa,
}

/// The status of a VaultPublication.
#[cfg(feature = "crds")]
pub type VaultPublicationStatus = super::ManagedStatus<VaultPublicationObservation>;

/// The entry in Vault.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct VaultPublicationObservation {
    /// The mount that holds the entry.
    pub mount: Option<String>,
    /// The entry's path in the mount.
    pub path: Option<String>,
    /// The version that holds the published values. Absent on KV version 1.
    pub version: Option<i64>,
    /// The names of the published keys.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub keys: Vec<String>,
    /// The UID of the Secret that the values came from, by which a restored copy is told from an edit.
    #[serde(rename = "sourceUID")]
    pub source_uid: Option<String>,
    /// When the client certificate in the entry's kubeconfig expires (RFC 3339).
    pub certificate_expires_at: Option<String>,
    /// The rotation of the admin password. Absent until one is asked for.
    pub rotation: Option<RotationStatus>,
}

/// The rotation of a cluster's admin password.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RotationStatus {
    /// Whether a rotation is due, and how it is going.
    pub state: Option<RotationState>,
    /// What a rotation waits for or, with the remedy, why it has failed.
    pub message: Option<String>,
    /// The latest request that `state` takes into account.
    pub request: Option<String>,
    /// When the password was last replaced (RFC 3339).
    pub rotated_at: Option<String>,
    /// When the password is next replaced without a request (RFC 3339).
    pub due_at: Option<String>,
}

/// `Idle` means that no rotation is due. A rotation that has `Failed` or is `Impossible` is tried again.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub enum RotationState {
    Idle,
    Rotating,
    Failed,
    Impossible,
}

#[cfg(feature = "crds")]
impl super::Managed for VaultPublication {
    type AtProvider = VaultPublicationObservation;

    fn managed(&self) -> &ManagedSpec {
        &self.spec.managed
    }

    fn managed_status(&self) -> Option<&VaultPublicationStatus> {
        self.status.as_ref()
    }
}
