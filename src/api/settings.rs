//! What the platform team decides. One schema serves the Input, the installation and team profiles.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::claim::Progress;
use super::names::{
    GitUrlProblem, git_url_problem, is_dns_label, is_dns_subdomain, is_hubs_label, is_label_key, is_label_value,
    is_plain_git_text, is_plain_path, is_plain_segment, is_uuid,
};
use super::{Findings, quoted};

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
    /// Tags for cloud resources. ROSA's cluster and subnets keep those that they were created with.
    pub tags: BTreeMap<String, String>,
    pub workspace: Workspace,
    pub vault: Vault,
    pub fleet: Fleet,
    pub gitops: GitOps,
    pub aws: Aws,
    pub azure: Azure,
    /// Free-form values for blueprints.
    pub custom: BTreeMap<String, Value>,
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
    /// Labels for the ManagedCluster, besides `cloud` and `vendor`.
    pub labels: BTreeMap<String, String>,
    pub addons: Addons,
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
            tags: BTreeMap::new(),
            workspace: Workspace::default(),
            vault: Vault::default(),
            fleet: Fleet::default(),
            gitops: GitOps::default(),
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
        Self { cluster_set: "default".into(), labels: BTreeMap::new(), addons: Addons::default() }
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
        Self { url: None, revision: "HEAD".into(), path: "clusters".into(), credentials_secret_ref: None }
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

/// A test of a string, and what completes "write …" when it fails.
type Form = (fn(&str) -> bool, &'static str);

const LABEL: Form = (is_dns_label, "at most 63 lower-case letters, digits and inner hyphens");
const OBJECT: Form = (is_dns_subdomain, "the name of a Kubernetes object");
const SEGMENT: Form = (is_plain_segment, "letters, digits, '-', '_' and '.'");
const PATH: Form = (is_plain_path, "segments of letters, digits, '-', '_' and '.', joined by single slashes");
const REVISION: Form = (is_revision, "a branch, tag or commit, without spaces or braces");
const UUID: Form =
    (is_uuid, "the UUID that `az ad sp show --id f1dd0a37-89c6-4e07-bcd1-ffd3d43d8875 --query id` prints");
const EXACT_VERSION: Form = (is_exact_version, "an exact version such as 4.19.20; `az aro get-versions` lists them");
const FLEET_LABEL: Form = (
    is_fleet_label,
    "a Kubernetes label key that the hub does not set itself, as it does name, clusterID, local-cluster and the cluster set's",
);
const LABEL_VALUE: Form = (is_label_value, "a Kubernetes label value");

fn is_revision(text: &str) -> bool {
    (1..=253).contains(&text.len()) && is_plain_git_text(text)
}

fn is_exact_version(text: &str) -> bool {
    text.split('.').count() == 3 && text.split('.').all(|part| !part.starts_with('+') && part.parse::<u16>().is_ok())
}

fn is_fleet_label(key: &str) -> bool {
    is_label_key(key) && !is_hubs_label(key) && key != "cluster.open-cluster-management.io/clusterset"
}

impl Settings {
    /// The rules that every claim needs. Each kind checks its own cloud's section.
    pub fn check(&self, findings: &mut Findings) {
        require(findings, "installation", self.installation.as_deref(), LABEL);
        check(findings, "namespace", &self.namespace, LABEL);
        check(findings, "providerConfig", &self.provider_config, OBJECT);
        check(findings, "vault.mount", &self.vault.mount, PATH);
        check(findings, "vault.prefix", &self.vault.prefix, PATH);
        check(findings, "fleet.clusterSet", &self.fleet.cluster_set, LABEL);
        for (key, value) in &self.fleet.labels {
            check(findings, "fleet.labels", key, FLEET_LABEL);
            check(findings, "fleet.labels", value, LABEL_VALUE);
        }
        let GitOps { repository, operator } = &self.gitops;
        check(findings, "gitops.repository.revision", &repository.revision, REVISION);
        check(findings, "gitops.repository.path", &repository.path, PATH);
        check(findings, "gitops.operator.channel", &operator.channel, SEGMENT);
        check(findings, "gitops.operator.catalogSource", &operator.catalog_source, OBJECT);
        check(findings, "gitops.operator.catalogSourceNamespace", &operator.catalog_source_namespace, LABEL);
        if let Some(secret) = &repository.credentials_secret_ref {
            check(findings, "gitops.repository.credentialsSecretRef.namespace", &secret.namespace, LABEL);
            check(findings, "gitops.repository.credentialsSecretRef.name", &secret.name, OBJECT);
        }
        if let Some(url) = &repository.url {
            check_repository_url(url, findings);
        }
    }
}

/// Never quotes the URL: what is wrong with it may be a token.
fn check_repository_url(url: &str, findings: &mut Findings) {
    let (message, remedy) = match git_url_problem(url) {
        None => return,
        Some(GitUrlProblem::NotAnAddress) => ("is not a Git address", "write the URL that `git clone` takes"),
        Some(GitUrlProblem::HoldsCredential) => (
            "holds a credential, which every cluster's readers would see",
            "take it out, and name a Secret in gitops.repository.credentialsSecretRef",
        ),
    };
    findings.fault("settings.gitops.repository.url", "InvalidSetting", message, remedy);
}

impl Aws {
    pub fn check(&self, findings: &mut Findings) {
        check(findings, "aws.providerConfig", &self.provider_config, OBJECT);
        check(findings, "aws.workspaceProviderConfig", &self.workspace_provider_config, OBJECT);
    }
}

impl Azure {
    pub fn check(&self, findings: &mut Findings) {
        check(findings, "azure.providerConfig", &self.provider_config, OBJECT);
        check(findings, "azure.workspaceProviderConfig", &self.workspace_provider_config, OBJECT);
        require(findings, "azure.resourceProviderObjectId", self.resource_provider_object_id.as_deref(), UUID);
        require(findings, "azure.version", self.version.as_deref(), EXACT_VERSION);
        if let Some(secret) = &self.pull_secret_ref {
            check(findings, "azure.pullSecretRef.namespace", &secret.namespace, LABEL);
            check(findings, "azure.pullSecretRef.name", &secret.name, OBJECT);
            check(findings, "azure.pullSecretRef.key", &secret.key, SEGMENT);
        }
    }
}

fn check(findings: &mut Findings, path: &str, value: &str, (accepts, form): Form) {
    if !accepts(value) {
        let message = format!("{} is not allowed here", quoted(value));
        findings.fault(format!("settings.{path}"), "InvalidSetting", message, format!("write {form}"));
    }
}

fn require(findings: &mut Findings, path: &str, value: Option<&str>, form: Form) {
    let Some(value) = value else {
        let field = format!("settings.{path}");
        if !findings.refuses(&field) {
            let remedy = format!("set it in the EnvironmentConfig named {INSTALLATION_CONFIG}, to {}", form.1);
            findings.fault(field, "MissingSetting", "is not set", remedy);
        }
        return;
    };
    check(findings, path, value, form);
}
