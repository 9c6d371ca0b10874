//! The two new clusters, and the part of the Terraform modules: handing each one over with its
//! admin login.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::native::NativeClouds;
use super::own_cluster::OwnClusters;
use super::route::{Route, Routes};
use crate::azure;
use crate::kube::{Kube, text};
use crate::openshift::{Cluster, OAuth};
use crate::stand_in::lock;
use crate::vault::Vault;
use crate::workspace::{Module, Variables};

/// The secret of every ARO tenant's service principal.
pub const CLIENT_SECRET: &str = "canary-client-secret-Zq7";
/// The admin of every ROSA tenant.
pub const ADMIN_USERNAME: &str = "fleet-admin";
pub const ADMIN_PASSWORD: &str = "Canary-Admin-Password-41";
pub(super) const GENERATED_PASSWORD: &str = "Canary-Generated-Password-73";
pub const INSTALL_FAILURE: &str = "the bootstrap node never answered";
pub const PULL_SECRET: &str =
    r#"{"auths": {"registry.example.com": {"auth": "canary-pull-secret"}}}"#;

pub type Outputs = BTreeMap<String, String>;

pub struct NewCluster {
    pub(super) cluster: Cluster,
    built: OnceLock<(OAuth, Outputs)>,
    had_vault_entry_at_destroy: OnceLock<bool>,
}

impl NewCluster {
    pub(super) async fn start() -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            cluster: Cluster::start().await?,
            built: OnceLock::new(),
            had_vault_entry_at_destroy: OnceLock::new(),
        }))
    }

    pub fn admin(&self) -> Result<Kube> {
        self.cluster.admin()
    }

    /// A kubeconfig of the admin's, with the CA.
    pub fn kubeconfig(&self) -> Result<String> {
        Ok(std::fs::read_to_string(
            self.cluster.server().admin_kubeconfig()?,
        )?)
    }

    /// What a Workspace gives out.
    pub fn outputs(&self) -> Option<&Outputs> {
        self.built.get().map(|(_, outputs)| outputs)
    }

    /// The way in by password to the cluster that a Workspace has built.
    pub fn oauth(&self) -> Option<&OAuth> {
        self.built.get().map(|(oauth, _)| oauth)
    }

    pub fn had_vault_entry_at_destroy(&self) -> Option<bool> {
        self.had_vault_entry_at_destroy.get().copied()
    }

    /// The first call builds it.
    fn outputs_for(&self, kind: &str, variables: &Variables) -> Result<Outputs> {
        if self.built.get().is_none() {
            let _ = self.built.set(self.build(kind, variables)?);
        }
        self.outputs().cloned().context("the cluster was not built")
    }

    fn build(&self, kind: &str, variables: &Variables) -> Result<(OAuth, Outputs)> {
        let variable = |name: &str| {
            variables
                .get(name)
                .and_then(Value::as_str)
                .filter(|value| !value.is_empty())
        };
        let name = variable("cluster_name").context("no cluster_name")?;
        let (username, password) = match kind {
            "Aro" => ("kubeadmin", GENERATED_PASSWORD),
            _ => (
                variable("admin_username").unwrap_or("cluster-admin"),
                variable("admin_password").unwrap_or(GENERATED_PASSWORD),
            ),
        };
        let oauth = self.cluster.oauth(username, password)?;
        let mut outputs = vec![
            ("apiURL", oauth.api_url().to_owned()),
            ("consoleURL", format!("https://console.{name}.example.com")),
            ("clusterID", format!("id-of-{name}")),
            (
                "version",
                variable("openshift_version").unwrap_or("4.19.20").into(),
            ),
            ("username", username.into()),
            ("password", password.into()),
        ];
        if kind == "Aro" {
            ensure!(
                variable("client_secret") == Some(CLIENT_SECRET),
                "client_secret is not the tenant's"
            );
            let pull_secret: Value =
                serde_json::from_str(variable("pull_secret").context("no pull_secret")?)?;
            ensure!(
                pull_secret == serde_json::from_str::<Value>(PULL_SECRET)?,
                "pull_secret is not the platform's"
            );
            outputs.push(("kubeconfig", self.cluster.admin_kubeconfig()?));
        }
        Ok((
            oauth,
            outputs
                .into_iter()
                .map(|(key, value)| (key.into(), value))
                .collect(),
        ))
    }
}

#[derive(Clone)]
pub struct Clusters {
    aro: Arc<NewCluster>,
    rosa: Arc<NewCluster>,
    vault: Arc<Vault>,
    /// The tenants' namespaces whose runs do not end.
    held: Arc<Mutex<BTreeSet<String>>>,
    /// The tenants' namespaces whose installs fail.
    failing: Arc<Mutex<BTreeSet<String>>>,
    /// The tenants' namespaces that have had a cluster destroyed.
    destroyed: Arc<Mutex<BTreeSet<String>>>,
    routes: Routes,
    pub(super) own: OwnClusters,
    pub native: Arc<NativeClouds>,
}

impl Clusters {
    pub async fn start(vault: Arc<Vault>) -> Result<Self> {
        let (aro, rosa) = tokio::try_join!(NewCluster::start(), NewCluster::start())?;
        let (routes, own) = (Routes::default(), OwnClusters::default());
        Ok(Self {
            native: NativeClouds::start(aro.clone(), rosa.clone(), routes.clone(), own.clone())?,
            aro,
            rosa,
            vault,
            held: Arc::default(),
            failing: Arc::default(),
            destroyed: Arc::default(),
            routes,
            own,
        })
    }

    /// Keeps every install and destroy for this namespace's claims running, or lets them end.
    pub fn hold(&self, namespace: &str, is_held: bool) {
        let mut held = lock(&self.held);
        let _ = if is_held {
            held.insert(namespace.into())
        } else {
            held.remove(namespace)
        };
        let prefix = format!("{namespace}-");
        self.native.azure.hold(&prefix, is_held);
        self.native.ocm.hold(&prefix, is_held);
    }

    /// Ends every install for this namespace's claims with [`INSTALL_FAILURE`].
    pub fn fail_installs(&self, namespace: &str) {
        lock(&self.failing).insert(namespace.into());
        let (prefix, error) = (
            format!("{namespace}-"),
            azure::Error::new("DeploymentFailed", INSTALL_FAILURE),
        );
        self.native.azure.fail_creates(&prefix, Some(error));
        self.native
            .ocm
            .fail_installs(&prefix, Some(INSTALL_FAILURE));
    }

    /// Gives the cluster that this namespace is about to claim addresses of its own.
    pub fn own_route(&self, namespace: &str) -> Route {
        self.routes.add(namespace)
    }

    pub fn was_destroyed(&self, namespace: &str) -> bool {
        let is_of_cluster = |write: &String| write.starts_with("DELETE ") && !write.contains('/');
        let writes = self.native.writes(&format!("{namespace}-"));
        writes.iter().any(is_of_cluster) || lock(&self.destroyed).contains(namespace)
    }

    /// The cluster that a claim of this kind gets.
    pub fn of(&self, kind: &str) -> &NewCluster {
        match kind {
            "Aro" => &self.aro,
            "Rosa" => &self.rosa,
            _ => panic!("the test world has no cluster for the kind {kind}"),
        }
    }

    /// Hands over the cluster that claims of this kind get, for a stand-in cloud to give out.
    pub(super) fn install(&self, kind: &str) -> Result<Outputs> {
        let variables = [
            ("cluster_name", "shared"),
            ("admin_username", ADMIN_USERNAME),
            ("admin_password", ADMIN_PASSWORD),
            ("client_secret", CLIENT_SECRET),
            ("pull_secret", PULL_SECRET),
        ];
        self.of(kind).outputs_for(
            kind,
            &variables
                .into_iter()
                .map(|(name, it)| (name.into(), it.into()))
                .collect(),
        )
    }

    pub fn ca_bundle(&self) -> String {
        self.all().iter().map(|it| it.cluster.ca_pem()).collect()
    }

    fn all(&self) -> Vec<Arc<NewCluster>> {
        [vec![self.aro.clone(), self.rosa.clone()], self.own.all()].concat()
    }

    /// Everything that has given, or could give, access to the clusters.
    pub fn secrets(&self) -> Vec<String> {
        let all = self.all();
        let built = all.iter().filter_map(|cluster| cluster.built.get());
        built
            .flat_map(|(oauth, outputs)| secrets_of(oauth, outputs))
            .chain(["canary-pull-secret".to_owned()])
            .chain(self.native.secrets())
            .collect()
    }
}

pub(super) fn secrets_of(oauth: &OAuth, outputs: &Outputs) -> Vec<String> {
    let mut secrets = oauth.tokens();
    secrets.extend(outputs.get("password").cloned());
    let kubeconfigs = outputs
        .get("kubeconfig")
        .and_then(|kubeconfig| crate::yaml::parse_all(kubeconfig).ok());
    let key = |config: &Value| text(&config["users"][0]["user"]["client-key-data"]).into();
    secrets.extend(kubeconfigs.iter().flatten().map(key));
    secrets
}

/// Told from the module's variables, since a restored Workspace has no owner.
fn claim_kind(workspace: &Value) -> &str {
    if workspace["spec"]["forProvider"]["varmap"]["location"].is_string() {
        "Aro"
    } else {
        "Rosa"
    }
}

/// The namespace and name of the Workspace's claim. Crossplane takes its labels off an object that
/// the function has dropped, and the owner mark stays.
fn claim_of(workspace: &Value) -> (&str, &str) {
    let label = |key: &str| workspace["metadata"]["labels"][key].as_str();
    let labelled = label("crossplane.io/claim-namespace").zip(label("crossplane.io/claim-name"));
    labelled.unwrap_or_else(|| {
        let owner = text(&workspace["spec"]["forProvider"]["varmap"]["tags"]["slipway-owner"]);
        let part = |index| owner.split('/').nth(index).unwrap_or_default();
        (part(1), part(3))
    })
}

fn tenant_of(workspace: &Value) -> &str {
    claim_of(workspace).0
}

impl Module for Clusters {
    fn is_busy(&self, workspace: &Value) -> bool {
        lock(&self.held).contains(tenant_of(workspace))
    }

    async fn apply(&mut self, workspace: &Value, variables: &Variables) -> Result<Outputs> {
        ensure!(
            !lock(&self.failing).contains(tenant_of(workspace)),
            INSTALL_FAILURE
        );
        let own = self.own.of_tenant(tenant_of(workspace));
        let own = own.filter(|_| claim_kind(workspace) == "Aro");
        let cluster = own.as_deref().unwrap_or(self.of(claim_kind(workspace)));
        let mut outputs = cluster.outputs_for(claim_kind(workspace), variables)?;
        if let Some(route) = self.routes.of_tenant(tenant_of(workspace)) {
            route.lead(&mut outputs, &cluster.cluster).await?;
        }
        Ok(outputs)
    }

    async fn destroy(&mut self, workspace: &Value) -> Result<()> {
        let (kind, (namespace, name)) = (claim_kind(workspace), claim_of(workspace));
        lock(&self.destroyed).insert(namespace.into());
        let entry = self
            .vault
            .kv_get(
                "secret",
                &format!("clusters/{namespace}/{}/{name}", kind.to_lowercase()),
            )
            .await?;
        let _ = self
            .of(kind)
            .had_vault_entry_at_destroy
            .set(entry.is_some());
        Ok(())
    }
}
