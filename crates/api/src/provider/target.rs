//! The cluster that an object such as an AccessGrant or a ClusterLogin works on.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::fleet_registration::VaultEntryRef;
use super::managed::OBJECT_NAME;

/// The pattern of the name of a ClusterRole that Slipway can bind.
pub const ROLE_NAME: &str = r"^[A-Za-z0-9]([-A-Za-z0-9.:_]*[A-Za-z0-9])?$";

/// The namespace of the provider's own service account on a managed cluster. The prefix matters on
/// ROSA. There the group `dedicated-admins` can issue tokens in every namespace except a few, such
/// as those that start with `openshift-`.
pub const PROVIDER_NAMESPACE: &str = "openshift-slipway-system";
/// The namespace of the grants' service accounts on a managed cluster.
pub const GRANT_NAMESPACE: &str = "openshift-slipway-access";
/// The namespace in which earlier releases kept the provider's account. The provider moves the
/// account out of it.
pub const FORMER_PROVIDER_NAMESPACE: &str = "slipway-system";
/// The namespace in which earlier releases kept the grants' accounts. The provider moves the
/// accounts out of it.
pub const FORMER_GRANT_NAMESPACE: &str = "slipway-access";
/// No role may be bound in these namespaces, because an editor could take the token of the provider
/// or of a grant.
pub const RESERVED_NAMESPACES: [&str; 4] = [
    PROVIDER_NAMESPACE,
    GRANT_NAMESPACE,
    FORMER_PROVIDER_NAMESPACE,
    FORMER_GRANT_NAMESPACE,
];

/// For the cluster whose Vault entry is `<mount>/<path>`, the provider keeps its own credential at
/// `<mount>/<prefix>/<path>`. No policy that covers the entry reaches that path.
pub const CREDENTIAL_PREFIX: &str = "slipway-provider";

/// A cluster, known by its entry in Vault.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TargetCluster {
    /// The Vault entry with the cluster's admin login. The provider waits for it. It cannot be changed.
    pub credentials: VaultEntryRef,
    /// The owner mark that the entry must have. An entry with any other, or none, is refused.
    #[schemars(length(max = 512), regex(pattern = r"^[!-~]+$"))]
    pub owner: Option<String>,
    /// The Workspace that builds the cluster. While it is destroying the cluster, a deletion does not wait for the
    /// cluster to answer. Without this, such a deletion ends when the cluster's entry has left Vault.
    pub workspace_ref: Option<WorkspaceRef>,
    /// The same, for a cluster that an AroCluster or a RosaCluster builds.
    pub cluster_ref: Option<ClusterRef>,
}

/// Names an AroCluster or a RosaCluster.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct ClusterRef {
    /// The object's kind.
    pub kind: super::NativeKind,
    /// Its name.
    #[schemars(length(min = 1, max = 253), regex(pattern = OBJECT_NAME))]
    pub name: String,
}

/// Names a cluster-scoped Workspace of provider-opentofu or provider-terraform.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WorkspaceRef {
    /// `opentofu.upbound.io/v1beta1` or `tf.upbound.io/v1beta1`.
    #[schemars(
        length(max = 64),
        regex(pattern = r"^(opentofu|tf)\.upbound\.io/v[a-z0-9]+$")
    )]
    pub api_version: String,
    /// The Workspace's name.
    #[schemars(length(min = 1, max = 253), regex(pattern = OBJECT_NAME))]
    pub name: String,
}
