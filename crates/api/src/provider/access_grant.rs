//! One consumer's access to a cluster.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::fleet_registration::{DNS_LABEL, VaultEntryRef};
use super::managed::{ManagedSpec, SecretRef};
use super::target::{ROLE_NAME, TargetCluster};

/// The keys that a grant delivers, both to a Secret and to Vault.
pub const GRANT_KEYS: [&str; 4] = ["apiURL", "expiresAt", "kubeconfig", "token"];

/// The annotation in which an AccessGrant records its cluster, as the UID of the namespace
/// `kube-system`.
pub const CLUSTER_UID: &str = "slipway.crossplane.io/cluster-uid";

/// The shortest lifetime for which Kubernetes issues a token.
pub const SHORTEST_TOKEN_SECONDS: u32 = 600;
/// The lifetime of a grant's tokens unless its spec gives one.
pub const DEFAULT_TOKEN_SECONDS: u32 = 3600;
/// The longest lifetime that a grant's tokens can have.
pub const LONGEST_TOKEN_SECONDS: u32 = 86_400;

/// The cluster, the rights, and where the kubeconfig goes.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[cfg_attr(
    feature = "crds",
    derive(kube::CustomResource),
    kube(
        group = "slipway.crossplane.io",
        version = "v1alpha1",
        kind = "AccessGrant",
        doc = "An AccessGrant gives one consumer a role on a cluster, through a kubeconfig with a short-lived token.",
        status = "AccessGrantStatus",
        category = "crossplane",
        category = "managed",
        category = "slipway",
        printcolumn = r#"{"name": "SYNCED", "type": "string", "jsonPath": ".status.conditions[?(@.type=='Synced')].status"}"#,
        printcolumn = r#"{"name": "READY", "type": "string", "jsonPath": ".status.conditions[?(@.type=='Ready')].status"}"#,
        printcolumn = r#"{"name": "ROLE", "type": "string", "jsonPath": ".spec.forProvider.role"}"#,
        printcolumn = r#"{"name": "EXPIRES", "type": "string", "jsonPath": ".status.atProvider.expiresAt"}"#,
        printcolumn = r#"{"name": "REASON", "type": "string", "jsonPath": ".status.conditions[?(@.type=='Ready')].reason"}"#,
        printcolumn = r#"{"name": "AGE", "type": "date", "jsonPath": ".metadata.creationTimestamp"}"#
    )
)]
#[serde(rename_all = "camelCase")]
pub struct AccessGrantSpec {
    /// The cluster, the rights, and where the kubeconfig goes.
    pub for_provider: AccessGrantParameters,
    #[serde(flatten)]
    pub managed: ManagedSpec,
}

/// The cluster, the rights, and where the kubeconfig goes.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AccessGrantParameters {
    /// The cluster to give access to.
    pub cluster: TargetCluster,
    /// The mark by which this object knows its service account, bindings, Secret and Vault entry. The default is
    /// `AccessGrant/<name>`. It cannot be changed.
    #[schemars(length(max = 512), regex(pattern = r"^[!-~]+$"))]
    pub owner: Option<String>,
    /// A ClusterRole on the cluster, such as `view`, `edit` or `admin`.
    #[schemars(length(max = 253), regex(pattern = ROLE_NAME))]
    pub role: String,
    /// The role holds in these namespaces only, which are waited for and never created. Leave the field out for the
    /// whole cluster.
    #[schemars(length(min = 1, max = 64), inner(length(max = 63), regex(pattern = DNS_LABEL)))]
    pub namespaces: Option<Vec<String>>,
    /// How long each token lasts. The default is 3600.
    #[schemars(range(min = SHORTEST_TOKEN_SECONDS, max = LONGEST_TOKEN_SECONDS))]
    pub token_lifetime_seconds: Option<i64>,
    /// The age at which a token is replaced. The default, and the most that counts, is half of its lifetime.
    #[schemars(range(min = 1, max = LONGEST_TOKEN_SECONDS))]
    pub renew_after_seconds: Option<i64>,
    /// When access is revoked, such as 2030-01-31T18:00:00Z. Without it, access lasts until this object is deleted.
    #[schemars(length(max = 64), extend("format" = "date-time"))]
    pub ends_at: Option<String>,
    /// Where the keys `kubeconfig`, `token`, `apiURL` and `expiresAt` go.
    pub deliver_to: Delivery,
}

/// A Secret on the hub, an entry in Vault, or both. What is there and is not this grant's is never overwritten.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("minProperties" = 1))]
pub struct Delivery {
    /// A Secret on the hub.
    pub secret_ref: Option<SecretRef>,
    /// An entry in Vault.
    pub vault: Option<VaultEntryRef>,
}

/// The status of an AccessGrant.
#[cfg(feature = "crds")]
pub type AccessGrantStatus = super::ManagedStatus<AccessGrantObservation>;

/// The access as it stands.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AccessGrantObservation {
    /// What the provider last did, or is doing.
    pub last_operation: Option<Operation>,
    /// When the delivered token lapses, or the grant ends if that is sooner (RFC 3339).
    pub expires_at: Option<String>,
    /// When the token is due to be replaced (RFC 3339). Absent if it lasts until the grant ends.
    pub renews_at: Option<String>,
    /// The name under which the consumer appears in the cluster's audit log.
    pub username: Option<String>,
    /// The cluster's API.
    #[serde(rename = "apiURL")]
    pub api_url: Option<String>,
    /// Where a kubeconfig may have been put, and so must be removed from.
    pub delivered_to: Option<Delivery>,
}

/// One change to the access.
#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Operation {
    /// Bind, Renew or Unbind.
    #[serde(rename = "type")]
    pub type_: OperationType,
    /// InProgress, Succeeded or Failed. What has failed is tried again.
    pub state: OperationState,
    /// The cause of a wait or a failure, as one stable word.
    pub reason: Option<String>,
    /// The cause and the remedy, for people.
    pub message: Option<String>,
    /// When the operation came into this state (RFC 3339).
    pub since: String,
}

/// What an operation does.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub enum OperationType {
    Bind,
    Renew,
    Unbind,
}

/// How far an operation has come.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub enum OperationState {
    InProgress,
    Succeeded,
    Failed,
}

#[cfg(feature = "crds")]
impl super::Managed for AccessGrant {
    type AtProvider = AccessGrantObservation;

    fn managed(&self) -> &ManagedSpec {
        &self.spec.managed
    }

    fn managed_status(&self) -> Option<&AccessGrantStatus> {
        self.status.as_ref()
    }
}
