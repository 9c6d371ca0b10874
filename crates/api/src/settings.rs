//! What the platform team decides. One schema serves the Input, the installation and team profiles.

mod check;
mod limits;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::limits::{Limits, allows};
use super::access::AccessSettings;
use super::claim::Progress;
use super::sign_on::SignOnSettings;

pub const ENVIRONMENT_API_VERSION: &str = "apiextensions.crossplane.io/v1beta1";
pub const ENVIRONMENT_KIND: &str = "EnvironmentConfig";
/// The name of the EnvironmentConfig that holds the installation's settings.
pub const INSTALLATION_CONFIG: &str = "slipway";
/// Makes an EnvironmentConfig the profile of the namespace that it names.
pub const PROFILE_LABEL: &str = "slipway.crossplane.io/namespace";

/// The settings that a cluster keeps, each from the point at which something uses it. All others are live.
pub const PINNED: [(&str, Progress); 12] = [
    ("installation", Progress::Recorded),
    ("namespace", Progress::Recorded),
    ("aws.providerConfig", Progress::Network),
    ("azure.providerConfig", Progress::Network),
    ("workspace.provider", Progress::Workspace),
    ("aws.workspaceProviderConfig", Progress::Workspace),
    ("azure.workspaceProviderConfig", Progress::Workspace),
    // A mistake in these shows only when they are used, and must still be correctable then.
    ("azure.resourceProviderObjectId", Progress::Built),
    ("azure.version", Progress::Built),
    ("providerConfig", Progress::Published),
    ("vault.mount", Progress::Published),
    ("vault.prefix", Progress::Published),
];

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Settings {
    /// Required. Tells this hub's clusters from another's: it is part of every name and owner mark.
    pub installation: Option<String>,
    /// The platform's namespace, for records, copied Secrets and Workspace outputs. Tenants must have no rights in it.
    pub namespace: String,
    /// The ProviderConfig of provider-slipway.
    pub provider_config: String,
    /// The newest Terraform module revision that may replace the module of a live Workspace.
    pub module_revision: u32,
    pub own_module_revision: OwnModuleRevision,
    /// Refuses new claims from a namespace that has no profile. Unset: true for clusters once any namespace has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub require_profile: Option<bool>,
    #[serde(skip_serializing_if = "Limits::is_unset")]
    pub limits: Limits,
    #[serde(skip_serializing_if = "Defaults::is_unset")]
    pub defaults: Defaults,
    /// Tags for cloud resources. They win over a claim's. ROSA's cluster and subnets keep those that they were created with.
    pub tags: BTreeMap<String, String>,
    pub workspace: Workspace,
    pub vault: Vault,
    pub fleet: Fleet,
    pub gitops: GitOps,
    /// The limits on each ClusterAccess.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub access: Option<AccessSettings>,
    /// The OpenID Connect provider for claims that have signOn.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sign_on: Option<SignOnSettings>,
    pub aws: Aws,
    pub azure: Azure,
    /// Free-form values for blueprints.
    pub custom: BTreeMap<String, Value>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Defaults {
    /// Part of an Aro claim's spec, for the fields that a claim leaves out. A cluster keeps the defaults that it began with.
    pub aro: BTreeMap<String, Value>,
    /// The same for a Rosa claim.
    pub rosa: BTreeMap<String, Value>,
}

/// One for each kind, since each Composition counts its own.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct OwnModuleRevision {
    /// The newest revision of the ARO Composition's own module that may replace the module of a live Workspace.
    pub aro: u32,
    /// The same for the ROSA Composition.
    pub rosa: u32,
}

impl OwnModuleRevision {
    pub fn of(&self, slug: &str) -> u32 {
        if slug == super::aro::API.slug { self.aro } else { self.rosa }
    }
}

impl Defaults {
    fn is_unset(&self) -> bool {
        self.aro.is_empty() && self.rosa.is_empty()
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Workspace {
    /// Which Crossplane provider runs the module: provider-opentofu or provider-terraform.
    pub provider: WorkspaceProvider,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
pub enum WorkspaceProvider {
    #[default]
    OpenTofu,
    Terraform,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Vault {
    /// The mount of the KV engine.
    pub mount: String,
    /// The path under which each cluster has `<namespace>/<aro or rosa>/<name>`.
    pub prefix: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Fleet {
    /// The ManagedClusterSet that clusters join.
    pub cluster_set: String,
    /// Labels for the ManagedCluster, besides `cloud` and `vendor`. They win over a claim's.
    pub labels: BTreeMap<String, String>,
    pub addons: Addons,
    /// The hub's KlusterletConfig that gives each cluster's agent a proxy or image mirrors.
    pub klusterlet_config: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Addons {
    /// Enables ACM's application add-on.
    pub application_manager: bool,
    /// Enables ACM's certificate policy add-on.
    pub cert_policy_controller: bool,
    /// Enables ACM's policy add-on.
    pub policy_controller: bool,
    /// Enables ACM's search add-on.
    pub search_collector: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct GitOps {
    pub repository: Repository,
    pub operator: Operator,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Repository {
    /// The Git repository. Without one the GitOps stage is skipped.
    pub url: Option<String>,
    /// A branch, tag or commit.
    pub revision: String,
    /// The folder that holds `<namespace>/<aro or rosa>/<name>`.
    pub path: String,
    /// For a private repository: a Secret with the keys of an Argo CD repository Secret.
    pub credentials_secret_ref: Option<SecretRef>,
    /// For an https server with a private CA: that CA's certificates, in PEM.
    pub ca_bundle: Option<String>,
    /// For an SSH server: host keys, as `ssh-keyscan` prints them. They replace Argo CD's own list.
    pub known_hosts: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Operator {
    /// The channel of the OpenShift GitOps operator.
    pub channel: String,
    /// The catalog that offers the operator.
    pub catalog_source: String,
    /// That catalog's namespace.
    pub catalog_source_namespace: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Aws {
    /// The ProviderConfig of the AWS provider, and so the account of the network.
    pub provider_config: String,
    /// The Workspace provider's ProviderConfig for ROSA: state backend, AWS and OCM credentials.
    pub workspace_provider_config: String,
    /// Zone ids by region, for new claims that name none.
    pub zones: BTreeMap<String, Vec<String>>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Azure {
    /// The ProviderConfig of the Azure provider, and so the subscription of the network.
    pub provider_config: String,
    /// The Workspace provider's ProviderConfig for ARO: state backend and Azure credentials.
    pub workspace_provider_config: String,
    /// Required for ARO. The object id of ARO's resource provider, which differs between Azure tenants.
    pub resource_provider_object_id: Option<String>,
    /// Required for ARO. The exact OpenShift version of new clusters.
    pub version: Option<String>,
    /// A Red Hat pull secret, read until the cluster is built. GitOps on ARO needs one.
    pub pull_secret_ref: Option<SecretKeyRef>,
    /// Clusters' service principals already have their roles, so a claim's Secret needs no `spObjectId`.
    pub principals_authorized: bool,
    /// Tells Azure that each new role is for a service principal. Set it only if the platform's right to give roles
    /// has a condition on that. Azure then no longer checks that an object id exists.
    pub assert_principal_type: bool,
    /// The platform gives the hub a route to each new virtual network, so a claim may be private by default.
    pub routes_to_private_clusters: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct SecretRef {
    /// The Secret's namespace.
    pub namespace: String,
    /// The Secret's name.
    pub name: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SecretKeyRef {
    /// The Secret's namespace.
    pub namespace: String,
    /// The Secret's name.
    pub name: String,
    /// The key that holds the value.
    pub key: String,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            installation: None,
            namespace: "crossplane-system".into(),
            provider_config: "default".into(),
            module_revision: 0,
            own_module_revision: OwnModuleRevision::default(),
            require_profile: None,
            limits: Limits::default(),
            defaults: Defaults::default(),
            tags: BTreeMap::new(),
            workspace: Workspace::default(),
            vault: Vault::default(),
            fleet: Fleet::default(),
            gitops: GitOps::default(),
            access: None,
            sign_on: None,
            aws: Aws::default(),
            azure: Azure::default(),
            custom: BTreeMap::new(),
        }
    }
}

impl Default for Vault {
    fn default() -> Self {
        Self { mount: "secret".into(), prefix: "clusters".into() }
    }
}

impl Default for Fleet {
    fn default() -> Self {
        Self {
            cluster_set: "default".into(),
            labels: BTreeMap::new(),
            addons: Addons::default(),
            klusterlet_config: None,
        }
    }
}

impl Default for Addons {
    fn default() -> Self {
        Self {
            application_manager: true,
            cert_policy_controller: true,
            policy_controller: true,
            search_collector: true,
        }
    }
}

impl Default for Repository {
    fn default() -> Self {
        Self {
            url: None,
            revision: "HEAD".into(),
            path: "clusters".into(),
            credentials_secret_ref: None,
            ca_bundle: None,
            known_hosts: None,
        }
    }
}

impl Default for Operator {
    fn default() -> Self {
        Self {
            channel: "latest".into(),
            catalog_source: "redhat-operators".into(),
            catalog_source_namespace: "openshift-marketplace".into(),
        }
    }
}

impl Default for Aws {
    fn default() -> Self {
        Self {
            provider_config: "default".into(),
            workspace_provider_config: "slipway-rosa".into(),
            zones: BTreeMap::new(),
        }
    }
}

impl Default for Azure {
    fn default() -> Self {
        Self {
            provider_config: "default".into(),
            workspace_provider_config: "slipway-aro".into(),
            resource_provider_object_id: None,
            version: None,
            pull_secret_ref: None,
            principals_authorized: false,
            assert_principal_type: false,
            routes_to_private_clusters: false,
        }
    }
}

impl WorkspaceProvider {
    pub fn api_version(self) -> &'static str {
        match self {
            Self::OpenTofu => "opentofu.upbound.io/v1beta1",
            Self::Terraform => "tf.upbound.io/v1beta1",
        }
    }
}
