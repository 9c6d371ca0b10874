//! The two new clusters, and the part of the Terraform modules: handing each one over with its
//! admin login.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::kube::{Kube, text};
use crate::link::{Link, Replies};
use crate::openshift::{Cluster, OAuth};
use crate::vault::Vault;
use crate::workspace::{Module, Variables};

/// The secret of every ARO tenant's service principal.
pub const CLIENT_SECRET: &str = "canary-client-secret-Zq7";
/// The admin of every ROSA tenant.
pub const ADMIN_USERNAME: &str = "fleet-admin";
pub const ADMIN_PASSWORD: &str = "Canary-Admin-Password-41";
const GENERATED_PASSWORD: &str = "Canary-Generated-Password-73";
pub const PULL_SECRET: &str =
    r#"{"auths": {"registry.example.com": {"auth": "canary-pull-secret"}}}"#;

type Outputs = BTreeMap<String, String>;

pub struct NewCluster {
    cluster: Cluster,
    built: OnceLock<(OAuth, Outputs)>,
    had_vault_entry_at_destroy: OnceLock<bool>,
}

impl NewCluster {
    async fn start() -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            cluster: Cluster::start().await?,
            built: OnceLock::new(),
            had_vault_entry_at_destroy: OnceLock::new(),
        }))
    }

    pub fn admin(&self) -> Result<Kube> {
        self.cluster.admin()
    }

    pub fn outputs(&self) -> Option<&Outputs> {
        self.built.get().map(|(_, outputs)| outputs)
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

/// The way from one tenant's credentials to a cluster that other tenants share.
#[derive(Clone, Default)]
pub struct Route(Arc<OnceLock<[(String, Link); 2]>>);

impl Route {
    /// From now on the cluster answers nobody who comes this way.
    pub fn cut(&self) {
        self.links()
            .for_each(|link| link.set(Replies::Dropped { one_in: 1 }));
    }

    pub fn was_tried_since_the_cut(&self) -> bool {
        self.links().any(|link| link.disturbed() > 0)
    }

    fn links(&self) -> impl Iterator<Item = &Link> {
        self.0.get().into_iter().flatten().map(|(_, link)| link)
    }

    async fn lead(&self, outputs: &mut Outputs, cluster: &Cluster) -> Result<()> {
        if self.0.get().is_none() {
            let to = async |url: &str| anyhow::Ok((url.to_owned(), Link::to(url).await?));
            let _ = self
                .0
                .set([to(&outputs["apiURL"]).await?, to(cluster.api_url()).await?]);
        }
        for (url, link) in self.0.get().into_iter().flatten() {
            outputs
                .values_mut()
                .for_each(|value| *value = value.replace(url, &link.url()));
        }
        Ok(())
    }
}

#[derive(Clone)]
pub struct Clusters {
    aro: Arc<NewCluster>,
    rosa: Arc<NewCluster>,
    vault: Arc<Vault>,
    /// The tenants' namespaces whose runs do not end.
    held: Arc<Mutex<BTreeSet<String>>>,
    /// The tenants' namespaces that have had a cluster destroyed.
    destroyed: Arc<Mutex<BTreeSet<String>>>,
    /// By tenant's namespace.
    routes: Arc<Mutex<BTreeMap<String, Route>>>,
}

impl Clusters {
    pub async fn start(vault: Arc<Vault>) -> Result<Self> {
        let (aro, rosa) = tokio::try_join!(NewCluster::start(), NewCluster::start())?;
        Ok(Self {
            aro,
            rosa,
            vault,
            held: Arc::default(),
            destroyed: Arc::default(),
            routes: Arc::default(),
        })
    }

    /// Keeps every install and destroy for this namespace's claims running, or lets them end.
    pub fn hold(&self, namespace: &str, is_held: bool) {
        let mut held = self.held.lock().unwrap_or_else(PoisonError::into_inner);
        let _ = if is_held {
            held.insert(namespace.into())
        } else {
            held.remove(namespace)
        };
    }

    /// Gives the cluster that this namespace is about to claim addresses of its own.
    pub fn own_route(&self, namespace: &str) -> Route {
        self.routes
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(namespace.into())
            .or_default()
            .clone()
    }

    pub fn was_destroyed(&self, namespace: &str) -> bool {
        self.destroyed
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .contains(namespace)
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
        [self.aro.cluster.ca_pem(), self.rosa.cluster.ca_pem()].concat()
    }

    /// Everything that has given, or could give, access to the clusters.
    pub fn secrets(&self) -> Vec<String> {
        let mut secrets = vec!["canary-pull-secret".to_owned()];
        for (oauth, outputs) in [&self.aro, &self.rosa]
            .iter()
            .filter_map(|cluster| cluster.built.get())
        {
            secrets.push(outputs["password"].clone());
            secrets.extend(oauth.tokens());
            let kubeconfigs = outputs
                .get("kubeconfig")
                .and_then(|kubeconfig| crate::yaml::parse_all(kubeconfig).ok());
            secrets.extend(
                kubeconfigs
                    .iter()
                    .flatten()
                    .map(|config| text(&config["users"][0]["user"]["client-key-data"]).into()),
            );
        }
        secrets
    }
}

/// Told from the module's variables, since a restored Workspace has no owner.
fn claim_kind(workspace: &Value) -> &str {
    if workspace["spec"]["forProvider"]["varmap"]["location"].is_string() {
        "Aro"
    } else {
        "Rosa"
    }
}

fn tenant_of(workspace: &Value) -> &str {
    text(&workspace["metadata"]["labels"]["crossplane.io/claim-namespace"])
}

impl Module for Clusters {
    fn is_busy(&self, workspace: &Value) -> bool {
        self.held
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .contains(tenant_of(workspace))
    }

    async fn apply(&mut self, workspace: &Value, variables: &Variables) -> Result<Outputs> {
        let cluster = self.of(claim_kind(workspace));
        let mut outputs = cluster.outputs_for(claim_kind(workspace), variables)?;
        let route = self
            .routes
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .get(tenant_of(workspace))
            .cloned();
        if let Some(route) = route {
            route.lead(&mut outputs, &cluster.cluster).await?;
        }
        Ok(outputs)
    }

    async fn destroy(&mut self, workspace: &Value) -> Result<()> {
        let (kind, namespace) = (claim_kind(workspace), tenant_of(workspace));
        let name = text(&workspace["metadata"]["labels"]["crossplane.io/claim-name"]);
        self.destroyed
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(namespace.into());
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
