//! What the platform team decides. One schema serves the Input, the installation and team profiles.

mod check;
mod limits;
mod section;
mod upgrades;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::check::{Form, OBJECT};
pub use self::limits::{Limits, allows};
pub use self::section::{Account, Section};
use super::access::AccessSettings;
use super::addresses::{AddressPool, DEFAULT_ROUTING_DOMAIN};
use super::claim::Progress;
use super::record_copy::VaultPlace;
use super::rollout::Rollout;
use super::sign_on::SignOnSettings;

pub const ENVIRONMENT_API_VERSION: &str = "apiextensions.crossplane.io/v1beta1";
pub const ENVIRONMENT_KIND: &str = "EnvironmentConfig";
/// The name of the EnvironmentConfig that holds the installation's settings.
pub const INSTALLATION_CONFIG: &str = "slipway";
/// Makes an EnvironmentConfig the profile of the namespace that it names.
pub const PROFILE_LABEL: &str = "slipway.crossplane.io/namespace";

/// The settings that a cluster keeps, each from the point at which something uses it. A cloud's [`Section`] lists more.
pub(crate) const PINNED: [(&str, Progress); 7] = [
    (BuilderName::SETTING, Progress::Recorded),
    ("installation", Progress::Recorded),
    ("namespace", Progress::Recorded),
    ("workspace.provider", Progress::Workspace),
    // A mistake in these shows only when they are used, and must still be correctable then.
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
    /// What builds new clusters. ROSA Classic, and a Composition with its own module, always get a Workspace. A claim with
    /// adopt always gets the native builder.
    pub builder: BuilderName,
    /// The newest Terraform module revision that may replace the module of a live Workspace.
    pub module_revision: u32,
    /// One for each kind, since each Composition counts its own.
    pub own_module_revision: BTreeMap<String, u32>,
    /// Refuses new claims from a namespace that has no profile. Unset: true for clusters once any namespace has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub require_profile: Option<bool>,
    #[serde(skip_serializing_if = "Limits::is_unset")]
    pub limits: Limits,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub defaults: BTreeMap<String, BTreeMap<String, Value>>,
    /// The patch level of each minor version, such as [4.20.9, 4.21.3]. A claim that names only a minor version follows it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub versions: Vec<String>,
    /// The order in which clusters are upgraded. Unset: each starts as soon as its maintenance window allows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollout: Option<Rollout>,
    /// Gives a network range to each new cluster whose claim names none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address_pool: Option<AddressPool>,
    /// Names the networks that are routed to each other. Private clusters may overlap only if theirs differ. Isolated
    /// says that each cluster's network is connected to no other.
    pub routing_domain: String,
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
    /// Each cloud's [`Section`], by its name.
    #[serde(flatten)]
    #[schemars(skip)]
    clouds: serde_json::Map<String, Value>,
    /// Free-form values for blueprints.
    pub custom: BTreeMap<String, Value>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum BuilderName {
    #[default]
    Workspace,
    Native,
}

impl BuilderName {
    pub const SETTING: &str = "builder";

    /// Whether a cluster of this builder keeps a pinned setting in its record. That of a Workspace's
    /// cluster has nothing on the native builder, as it had before there was one.
    pub fn pins(self, setting: &str) -> bool {
        self == Self::Native
            || !(setting == Self::SETTING || setting.ends_with(".nativeProviderConfig"))
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Workspace {
    /// Which Crossplane provider runs the module: provider-opentofu or provider-terraform.
    pub provider: WorkspaceProvider,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum WorkspaceProvider {
    #[default]
    OpenTofu,
    Terraform,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Vault {
    /// The mount of the KV engine.
    pub mount: String,
    /// The path under which each cluster has `<namespace>/<aro or rosa>/<name>`.
    pub prefix: String,
    /// Confirms a move: the clusters whose entries are at this place follow providerConfig, mount and prefix.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub move_from: Option<MoveFrom>,
    /// Changes each cluster's admin password when it is this old, such as 90d. Unset: only on request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rotate_after: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct MoveFrom {
    /// The ProviderConfig of the old Vault. Unset: the same as now.
    pub provider_config: Option<String>,
    /// The old mount. Unset: the same as now.
    pub mount: Option<String>,
    /// The old prefix. Unset: the same as now.
    pub prefix: Option<String>,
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
            builder: BuilderName::default(),
            module_revision: 0,
            own_module_revision: BTreeMap::new(),
            require_profile: None,
            limits: Limits::default(),
            defaults: BTreeMap::new(),
            versions: Vec::new(),
            rollout: None,
            address_pool: None,
            routing_domain: DEFAULT_ROUTING_DOMAIN.into(),
            tags: BTreeMap::new(),
            workspace: Workspace::default(),
            vault: Vault::default(),
            fleet: Fleet::default(),
            gitops: GitOps::default(),
            access: None,
            sign_on: None,
            clouds: serde_json::Map::new(),
            custom: BTreeMap::new(),
        }
    }
}

impl Default for Vault {
    fn default() -> Self {
        Self {
            mount: "secret".into(),
            prefix: "clusters".into(),
            move_from: None,
            rotate_after: None,
        }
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

impl Settings {
    pub fn vault_place(&self) -> VaultPlace {
        VaultPlace {
            provider_config: self.provider_config.clone(),
            mount: self.vault.mount.clone(),
            prefix: self.vault.prefix.clone(),
        }
    }

    pub fn set_vault_place(&mut self, place: VaultPlace) {
        self.provider_config = place.provider_config;
        self.vault.mount = place.mount;
        self.vault.prefix = place.prefix;
    }
}

impl MoveFrom {
    /// The place that clusters leave, if the settings now name the place `to`.
    pub fn place(&self, to: &VaultPlace) -> VaultPlace {
        let or = |old: &Option<String>, now: &String| old.as_ref().unwrap_or(now).clone();
        VaultPlace {
            provider_config: or(&self.provider_config, &to.provider_config),
            mount: or(&self.mount, &to.mount),
            prefix: or(&self.prefix, &to.prefix),
        }
    }
}

impl SecretKeyRef {
    /// `setting` is where the reference stands, such as `azure.pullSecretRef`.
    pub fn check(&self, setting: &str, diagnostics: &mut crate::Diagnostics) {
        check::LABEL.check(
            &format!("{setting}.namespace"),
            &self.namespace,
            diagnostics,
        );
        check::OBJECT.check(&format!("{setting}.name"), &self.name, diagnostics);
        check::SEGMENT.check(&format!("{setting}.key"), &self.key, diagnostics);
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
