//! The clouds that the provider itself builds in. Each install gives out one of the two API servers
//! that play the new clusters, under an API URL of its own.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tokio::runtime::Handle;
use tokio::sync::OnceCell;

use super::PROVIDER;
use super::clusters::{GENERATED_PASSWORD, NewCluster, Outputs};
use super::own_cluster::OwnClusters;
use super::route::Routes;
use crate::accounts::Account;
use crate::azure::{Azure, Login};
use crate::crossplane::NAMESPACE;
use crate::kube::Kube;
use crate::moto::{Moto, Tap};
use crate::ocm::{Ocm, Urls};
use crate::openshift::OAuth;
use crate::stand_in::lock;
use crate::traffic::Traffic;

/// Hubs that share their [`Clusters`](super::Clusters) share these too.
pub struct NativeClouds {
    pub azure: Azure,
    pub ocm: Ocm,
    /// moto takes seconds to start, and only ROSA needs it.
    aws: OnceCell<(Moto, Tap)>,
    /// By the cluster's name.
    installed: Mutex<BTreeMap<String, (OAuth, Outputs)>>,
    /// The passwords with which someone has tried to log in to a ROSA cluster.
    passwords: Arc<Mutex<Vec<String>>>,
    aro: Arc<NewCluster>,
    rosa: Arc<NewCluster>,
    routes: Routes,
    own: OwnClusters,
    runtime: Handle,
}

impl NativeClouds {
    pub(super) fn start(
        aro: Arc<NewCluster>,
        rosa: Arc<NewCluster>,
        routes: Routes,
        own: OwnClusters,
    ) -> Result<Arc<Self>> {
        let clouds = Arc::new(Self {
            azure: Azure::start()?,
            ocm: Ocm::start()?,
            aws: OnceCell::new(),
            installed: Mutex::default(),
            passwords: Arc::default(),
            aro,
            rosa,
            routes,
            own,
            runtime: Handle::current(),
        });
        // A hook that panics fails the install. A strong reference would keep the servers for ever.
        let (for_aro, for_rosa) = (Arc::downgrade(&clouds), Arc::downgrade(&clouds));
        clouds.azure.on_install(move |name| {
            let clouds = for_aro.upgrade().expect("the test has ended");
            clouds.install_aro(name).expect("cannot install")
        });
        clouds.ocm.on_install(move |name| {
            let clouds = for_rosa.upgrade().expect("the test has ended");
            clouds.install_rosa(name).expect("cannot install")
        });
        Ok(clouds)
    }

    /// Gives a hub the ProviderConfig that native clusters of this claim kind use by default.
    pub async fn connect(&self, kube: &Kube, kind: &str) -> Result<()> {
        let name = format!("slipway-{}", kind.to_lowercase());
        let (section, account) = if kind == "Aro" {
            let login = self.azure.login_json();
            (
                "azure",
                Account::azure(&self.azure, &login, NAMESPACE, &name),
            )
        } else {
            let start = || async {
                let moto = Moto::start("unused").await?;
                let tap = Tap::start(&moto)?;
                anyhow::Ok((moto, tap))
            };
            let ((_, tap), login) = (
                self.aws.get_or_try_init(start).await?,
                self.ocm.login_json(),
            );
            (
                "aws",
                Account::aws(&self.ocm, &login, tap.url(), NAMESPACE, &name),
            )
        };
        let config = json!({
            "apiVersion": PROVIDER,
            "kind": "ProviderConfig",
            "metadata": {"name": name},
            "spec": {section: account.section},
        });
        kube.apply_all(&[account.secret, config]).await
    }

    /// moto and the tap in front of it, once a hub is connected to them.
    pub fn aws(&self) -> Option<&(Moto, Tap)> {
        self.aws.get()
    }

    /// Adds a running cluster that somebody else has built, and gives it as its cloud shows it.
    /// `patch` is merged into a plain one.
    pub async fn plant(self: &Arc<Self>, kind: &str, name: &str, patch: Value) -> Result<Value> {
        let (clouds, own_name) = (Arc::clone(self), name.to_owned());
        if kind == "Aro" {
            let login = tokio::task::spawn_blocking(move || clouds.install_aro(&own_name));
            self.azure.plant(name, name, patch);
            self.azure.set_login(name, login.await??)?;
        } else {
            let urls = tokio::task::spawn_blocking(move || clouds.install_rosa(&own_name));
            let urls = urls.await??;
            let urls = json!({"api": {"url": urls.api_url}, "console": {"url": urls.console_url}});
            self.ocm.plant(name, patch);
            self.ocm.edit(name, "", urls)?;
        }
        self.cluster(name).context("it was not planted")
    }

    /// The cluster of this name, as its cloud shows it.
    pub fn cluster(&self, name: &str) -> Option<Value> {
        self.azure.cluster(name).or_else(|| self.ocm.cluster(name))
    }

    /// The accepted writes to the clusters whose names have this prefix, such as `PUT prod`.
    pub fn writes(&self, prefix: &str) -> Vec<String> {
        [self.azure.writes(prefix), self.ocm.writes(prefix)].concat()
    }

    /// The log of each cloud.
    pub fn traffic(&self) -> Vec<Traffic> {
        let aws = self.aws().map(|(_, tap)| tap.traffic().clone());
        [self.azure.traffic(), self.ocm.traffic()]
            .into_iter()
            .chain(aws)
            .collect()
    }

    /// The clusters and IAM roles whose names have this prefix.
    pub async fn names(&self, prefix: &str) -> Result<Vec<String>> {
        let mut names = [self.azure.names(), self.ocm.names()].concat();
        if let Some((moto, _)) = self.aws() {
            names.extend(moto.role_names().await?);
        }
        names.retain(|name| name.starts_with(prefix));
        Ok(names)
    }

    /// What the install of this cluster gave out. ROSA's install gives no login.
    pub fn outputs(&self, name: &str) -> Option<Outputs> {
        let installed = lock(&self.installed);
        installed.get(name).map(|(_, outputs)| outputs.clone())
    }

    /// The platform's logins, and all that has given access to a cluster.
    pub(super) fn secrets(&self) -> Vec<String> {
        let mut secrets = lock(&self.passwords).clone();
        for (oauth, outputs) in lock(&self.installed).values() {
            secrets.extend(super::clusters::secrets_of(oauth, outputs));
        }
        for login in [self.azure.login_json(), self.ocm.login_json()] {
            let login: Value = serde_json::from_str(&login).unwrap_or_default();
            secrets.extend(login["clientSecret"].as_str().map(String::from));
        }
        secrets.push(crate::accounts::AWS_SECRET_KEY.into());
        secrets
    }

    fn install_aro(&self, name: &str) -> Result<Login> {
        let server = self.own.of_cluster(name).unwrap_or(self.aro.clone());
        let (cluster, username) = (&server.cluster, "kubeadmin");
        let oauth = cluster.oauth(username, GENERATED_PASSWORD)?;
        let login = [
            ("username", username.into()),
            ("password", GENERATED_PASSWORD.into()),
            ("kubeconfig", cluster.admin_kubeconfig()?),
        ];
        let outputs = self.hand_over(name, &server, oauth, &login)?;
        let [api_url, console_url, username, password, kubeconfig] =
            ["apiURL", "consoleURL", "username", "password", "kubeconfig"]
                .map(|output| outputs[output].clone());
        Ok(Login {
            api_url,
            console_url,
            username,
            password,
            kubeconfig,
        })
    }

    /// The cluster takes exactly the admins that the cluster manager has been given.
    fn install_rosa(self: &Arc<Self>, name: &str) -> Result<Urls> {
        let oauth = self.rosa.cluster.oauth("", "")?;
        let (clouds, passwords) = (Arc::downgrade(self), Arc::clone(&self.passwords));
        let cluster = name.to_owned();
        oauth.check_logins_with(move |username, password| {
            lock(&passwords).push(password.into());
            let ocm = clouds.upgrade().map(|clouds| clouds.ocm.clone());
            ocm.is_some_and(|ocm| ocm.accepts_admin(&cluster, username, password))
        });
        let outputs = self.hand_over(name, &self.rosa, oauth, &[])?;
        Ok(Urls {
            api_url: outputs["apiURL"].clone(),
            console_url: outputs["consoleURL"].clone(),
        })
    }

    fn hand_over(
        &self,
        name: &str,
        server: &NewCluster,
        oauth: OAuth,
        login: &[(&str, String)],
    ) -> Result<Outputs> {
        let urls = [
            ("apiURL", oauth.api_url().to_owned()),
            ("consoleURL", format!("https://console.{name}.example.com")),
        ];
        let pairs = urls.iter().chain(login);
        let mut outputs = pairs.map(|(key, it)| ((*key).into(), it.clone())).collect();
        if let Some(route) = self.routes.of_cluster(name) {
            self.runtime
                .block_on(route.lead(&mut outputs, &server.cluster))?;
        }
        lock(&self.installed).insert(name.into(), (oauth, outputs.clone()));
        Ok(outputs)
    }
}
