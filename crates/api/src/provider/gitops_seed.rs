//! OpenShift GitOps on a cluster of the fleet, pointed at a Git repository.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::fleet_registration::{DNS_LABEL, VaultEntryRef};
use super::managed::{ManagedSpec, OBJECT_NAME, SecretRef};

/// The cluster to seed, and the repository to seed it from.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[cfg_attr(
    feature = "crds",
    derive(kube::CustomResource),
    kube(
        group = "slipway.crossplane.io",
        version = "v1alpha1",
        kind = "GitOpsSeed",
        doc = "A GitOpsSeed installs OpenShift GitOps on a cluster of the fleet, and points it at a Git repository.",
        status = "GitOpsSeedStatus",
        category = "crossplane",
        category = "managed",
        category = "slipway",
        printcolumn = r#"{"name": "SYNCED", "type": "string", "jsonPath": ".status.conditions[?(@.type=='Synced')].status"}"#,
        printcolumn = r#"{"name": "READY", "type": "string", "jsonPath": ".status.conditions[?(@.type=='Ready')].status"}"#,
        printcolumn = r#"{"name": "CLUSTER", "type": "string", "jsonPath": ".spec.forProvider.clusterName"}"#,
        printcolumn = r#"{"name": "REASON", "type": "string", "jsonPath": ".status.conditions[?(@.type=='Ready')].reason"}"#,
        printcolumn = r#"{"name": "AGE", "type": "date", "jsonPath": ".metadata.creationTimestamp"}"#
    )
)]
#[serde(rename_all = "camelCase")]
pub struct GitOpsSeedSpec {
    /// The cluster to seed, and the repository to seed it from.
    pub for_provider: GitOpsSeedParameters,
    #[serde(flatten)]
    pub managed: ManagedSpec,
}

/// The cluster to seed, and the repository to seed it from.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct GitOpsSeedParameters {
    /// The name of the ManagedCluster. It cannot be changed.
    #[schemars(length(max = 63), regex(pattern = DNS_LABEL))]
    pub cluster_name: String,
    /// The mark by which this object knows its ManifestWorks. The default is `GitOpsSeed/<name>`. When it is given, a
    /// ManagedCluster that has another owner's mark is refused.
    #[schemars(length(max = 512), regex(pattern = r"^[!-~]+$"))]
    pub owner: Option<String>,
    /// The Vault entry with the cluster's admin login. It is needed only to deliver the repository's credential.
    pub credentials: Option<VaultEntryRef>,
    /// What the cluster is to run.
    pub repository: GitRepository,
    /// Where the OpenShift GitOps operator comes from.
    pub operator: Option<GitOpsOperator>,
    /// Take over the ManifestWorks of a seed that has exactly this owner mark. Deleting this object then leaves them.
    #[schemars(length(min = 1, max = 512))]
    pub adopt_from: Option<String>,
}

/// The most that a repository's CA bundle or host keys may hold. A whole ManifestWork is limited to 500 KiB.
pub const MAX_TRUST_BYTES: usize = 64 << 10;

/// A folder in a Git repository.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct GitRepository {
    /// An https or SSH address, with no password or token in it.
    #[schemars(length(min = 1, max = 2048))]
    pub url: String,
    /// A branch, tag or commit. The default is HEAD.
    #[schemars(length(min = 1, max = 256))]
    pub revision: Option<String>,
    /// Each folder directly in this one becomes an Application. Use `.` for the repository's root.
    #[schemars(length(min = 1, max = 1024))]
    pub path: String,
    /// A Secret on the hub with the keys of an Argo CD repository Secret, such as `username` and `password`, or
    /// `sshPrivateKey`. It is sent straight to the cluster, and never in a ManifestWork.
    pub credentials_secret_ref: Option<SecretRef>,
    /// For an https address: the PEM certificates of the CA that signed the Git server's.
    #[schemars(length(min = 1, max = MAX_TRUST_BYTES))]
    pub ca_bundle: Option<String>,
    /// For an SSH address: host keys, as `ssh-keyscan` prints them. They replace Argo CD's own list.
    #[schemars(length(min = 1, max = MAX_TRUST_BYTES))]
    pub known_hosts: Option<String>,
}

/// The operator's Subscription.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct GitOpsOperator {
    /// `latest`, which is the default, or a channel such as `gitops-1.20`.
    #[schemars(length(min = 1, max = 253))]
    pub channel: Option<String>,
    /// The CatalogSource. The default is `redhat-operators`.
    #[schemars(length(max = 253), regex(pattern = OBJECT_NAME))]
    pub catalog_source: Option<String>,
    /// The CatalogSource's namespace. The default is `openshift-marketplace`.
    #[schemars(length(max = 63), regex(pattern = DNS_LABEL))]
    pub catalog_source_namespace: Option<String>,
    /// The cluster already has the operator, so send no Subscription and no OperatorGroup: a second would break it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub preinstalled: bool,
}

/// The status of a GitOpsSeed.
#[cfg(feature = "crds")]
pub type GitOpsSeedStatus = super::ManagedStatus<GitOpsSeedObservation>;

/// What the cluster has reported.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct GitOpsSeedObservation {
    /// The name of the ManagedCluster, once it has been sent anything.
    pub cluster_name: Option<String>,
    /// The installed version of the operator, as the name of its ClusterServiceVersion.
    #[serde(rename = "installedCSV")]
    pub installed_csv: Option<String>,
}

#[cfg(feature = "crds")]
impl super::Managed for GitOpsSeed {
    type AtProvider = GitOpsSeedObservation;

    fn managed(&self) -> &ManagedSpec {
        &self.spec.managed
    }

    fn managed_status(&self) -> Option<&GitOpsSeedStatus> {
        self.status.as_ref()
    }
}
