//! A Secret's copy in Vault.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::managed::{ManagedSpec, SecretRef, VAULT_PATH};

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
