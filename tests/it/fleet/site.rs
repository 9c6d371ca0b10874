//! A cluster whose traffic goes through the rig's taps, and the grants and consumers on it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::Method;
use serde_json::{Value, json};
use testkit::kube::{ApiError, Kube, Ref, secret, secret_data, text};
use testkit::{wait, yaml};
use tokio::net::{TcpListener, TcpStream};

use super::rig::{Fleet, Member, OWNER};
use crate::provider::rig::API;

pub const RBAC: &str = "rbac.authorization.k8s.io/v1";

pub struct Site {
    pub member: Member,
    /// Its API, as the provider and consumers know it.
    pub url: String,
    /// Its entry's path in `secret/`.
    pub path: String,
    up: Arc<AtomicBool>,
}

/// An AccessGrant that delivers both ways.
pub struct Grant {
    pub object: Ref,
    pub secret: Ref,
    pub vault_path: String,
    cluster_path: String,
}

/// Whoever has been given a kubeconfig.
pub struct Consumer(Kube);

impl Site {
    /// A cluster of which Vault knows nothing yet.
    pub async fn new(fleet: &Fleet, name: &str) -> Result<Self> {
        let member = fleet.member(name)?;
        let tap = fleet
            .rig
            .taps
            .open("cluster", member.oauth.api_url(), fleet.cluster.ca_pem())
            .await?;
        // The taps speak plain HTTP, which the provider never does to a cluster.
        let (listener, tls) = (
            TcpListener::bind("127.0.0.1:0").await?,
            fleet.cluster.server().ca().server()?.acceptor()?,
        );
        let (url, up) = (
            format!("https://{}", listener.local_addr()?),
            Arc::new(AtomicBool::new(true)),
        );
        let is_up = up.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let (tls, tap) = (tls.clone(), tap.replace("http://", ""));
                if is_up.load(Ordering::Relaxed) {
                    tokio::spawn(async move {
                        let mut behind = TcpStream::connect(tap).await?;
                        stream.set_nodelay(true).and(behind.set_nodelay(true))?;
                        tokio::io::copy_bidirectional(&mut tls.accept(stream).await?, &mut behind)
                            .await
                    });
                }
            }
        });
        Ok(Self {
            path: fleet.rig.path(&member.name),
            member,
            url,
            up,
        })
    }

    /// A cluster whose entry is in Vault.
    pub async fn built(fleet: &Fleet, name: &str) -> Result<Self> {
        let site = Self::new(fleet, name).await?;
        fleet.publish(&site.member, site.entry()).await?;
        Ok(site)
    }

    pub fn entry(&self) -> Value {
        let mut entry = self.member.entry();
        entry["apiURL"] = self.url.as_str().into();
        entry
    }

    /// Has a VaultPublication keep the entry, as it is for a cluster that Slipway built.
    pub async fn publish(&self, fleet: &Fleet) -> Result<Ref> {
        let (namespace, name, entry) = (&fleet.rig.namespace, &self.member.name, self.entry());
        let values = ["apiURL", "username", "password"].map(|key| (key, text(&entry[key])));
        fleet.kube.apply(&secret(namespace, name, &values)).await?;
        let fields = json!({"sourceSecretRef": {"namespace": namespace, "name": name}, "mount": "secret", "path": self.path});
        let (metadata, spec) = (json!({"name": name}), json!({"forProvider": fields}));
        let publication = json!({"apiVersion": API, "kind": "VaultPublication", "metadata": metadata, "spec": spec});
        let publication = Ref::of(&fleet.kube.apply(&publication).await?);
        fleet.ready(&publication).await.map(|_| publication)
    }

    /// While it is down, it drops every new connection.
    pub fn set_up(&self, up: bool) {
        self.up.store(up, Ordering::Relaxed);
    }

    pub fn remove_admin_user(&self) {
        self.member
            .oauth
            .set_quirk(Some(testkit::openshift::Quirk::NotReady));
        self.member.oauth.expire_tokens();
    }

    /// Where the provider keeps its own credential, in `secret/`.
    pub fn credential_path(&self) -> String {
        format!("slipway-provider/{}", self.path)
    }

    pub fn grant(&self, fleet: &Fleet, name: &str) -> Grant {
        let namespace = &fleet.rig.namespace;
        Grant {
            object: Ref::cluster(API, "AccessGrant", &format!("{namespace}-{name}")),
            secret: Ref::secret(namespace, name),
            vault_path: format!("clusters/{namespace}/access/{name}"),
            cluster_path: self.path.clone(),
        }
    }
}

impl Grant {
    /// Applies it, with these fields of `forProvider` in place of the usual ones.
    pub async fn apply(&self, fleet: &Fleet, mut fields: Value) -> Result<()> {
        let secret = json!({"namespace": self.secret.namespace, "name": self.secret.name});
        let both =
            json!({"secretRef": secret, "vault": {"mount": "secret", "path": self.vault_path}});
        for (field, usual) in [("role", json!("view")), ("deliverTo", both)] {
            if fields[field].is_null() {
                fields[field] = usual;
            }
        }
        fields["cluster"]["credentials"] = json!({"mount": "secret", "path": self.cluster_path});
        let (metadata, spec) = (
            json!({"name": self.object.name}),
            json!({"forProvider": fields}),
        );
        let grant =
            json!({"apiVersion": API, "kind": "AccessGrant", "metadata": metadata, "spec": spec});
        fleet.kube.apply(&grant).await.map(drop)
    }

    /// Applies it, and waits for its kubeconfig.
    pub async fn bind(&self, fleet: &Fleet, fields: Value) -> Result<Consumer> {
        self.apply(fleet, fields).await?;
        fleet.ready(&self.object).await?;
        self.consumer(fleet).await
    }

    pub async fn delivered(&self, fleet: &Fleet) -> Result<BTreeMap<String, String>> {
        Ok(secret_data(&fleet.get(&self.secret).await?))
    }

    pub async fn consumer(&self, fleet: &Fleet) -> Result<Consumer> {
        Consumer::of(&self.delivered(fleet).await?["kubeconfig"])
    }

    /// Waits until the last operation is as given, such as `Bind Succeeded`, and returns it.
    pub async fn operation(&self, fleet: &Fleet, expected: &str) -> Result<Value> {
        let last = |grant: &Value| grant["status"]["atProvider"]["lastOperation"].clone();
        let matches = |grant: &Value| {
            format!(
                "{} {}",
                text(&last(grant)["type"]),
                text(&last(grant)["state"])
            ) == expected
        };
        Ok(last(
            &fleet.kube.wait_for(&self.object, expected, matches).await?,
        ))
    }

    /// The kinds of all that it has on the cluster, on the hub and in Vault.
    pub async fn traces(&self, fleet: &Fleet) -> Result<Vec<String>> {
        let owner = format!("AccessGrant/{}", self.object.name);
        let mut traces = Vec::from_iter(
            marked(&fleet.remote, &owner)
                .await?
                .iter()
                .map(|found| Ref::of(found).kind),
        );
        traces.extend(fleet.exists(&self.secret).await?.then(|| "Secret".into()));
        traces.extend(
            fleet
                .rig
                .vault
                .kv_metadata("secret", &self.vault_path)
                .await?
                .map(|_| "Vault".into()),
        );
        Ok(traces)
    }
}

/// The objects on a cluster that have this owner mark.
pub async fn marked(cluster: &Kube, owner: &str) -> Result<Vec<Value>> {
    let mut found = Vec::new();
    let kinds = [
        ("v1", "ServiceAccount"),
        (RBAC, "ClusterRoleBinding"),
        (RBAC, "RoleBinding"),
        ("v1", "Secret"),
        ("v1", "ConfigMap"),
    ];
    for (version, kind) in kinds {
        for object in cluster.list(version, kind).await? {
            found.extend((object["metadata"]["annotations"][OWNER] == owner).then_some(object));
        }
    }
    Ok(found)
}

impl Consumer {
    /// Uses the kubeconfig and nothing else.
    pub fn of(kubeconfig: &str) -> Result<Self> {
        let config = yaml::parse_all(kubeconfig)?
            .pop()
            .context("an empty kubeconfig")?;
        let cluster = &config["clusters"][0]["cluster"];
        let ca = String::from_utf8(
            BASE64_STANDARD.decode(text(&cluster["certificate-authority-data"]))?,
        )?;
        Ok(Self(Kube::new(
            text(&cluster["server"]),
            &ca,
            text(&config["users"][0]["user"]["token"]),
        )?))
    }

    /// Waits until `read` or `write` of a collection under `/api/v1/` is answered with one of these
    /// statuses. RBAC takes a moment to notice a change.
    pub async fn gets(&self, statuses: &[u16], verb: &str, collection: &str) -> Result<()> {
        let (path, probe) = (
            format!("/api/v1/{collection}"),
            json!({"metadata": {"name": "probe"}}),
        );
        wait::until(
            &format!("{statuses:?} for a {verb} of {collection}"),
            || async {
                let answer = match verb {
                    "read" => self.0.request(Method::GET, &path, None).await,
                    _ => {
                        self.0
                            .request(
                                Method::POST,
                                &format!("{path}?dryRun=All"),
                                Some(("application/json", &probe)),
                            )
                            .await
                    }
                };
                let status = answer
                    .map_or_else(|error| ApiError::code_of(&error).ok_or(error), |_| Ok(200))?;
                ensure!(statuses.contains(&status), "the answer is {status}");
                Ok(())
            },
        )
        .await
    }

    pub async fn works(&self) -> Result<()> {
        self.gets(&[200], "read", "namespaces/default/configmaps")
            .await
    }

    /// For ten seconds the API server still knows a deleted account's token, and only denies it
    /// everything.
    pub async fn is_refused(&self) -> Result<()> {
        self.gets(&[401, 403], "read", "namespaces/default/configmaps")
            .await
    }
}
