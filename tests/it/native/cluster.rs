//! One AroCluster or RosaCluster, and what a user can do with it and see of it.
//!
//! The object, its cluster, its ProviderConfig and that one's login all have one name, which is the
//! start of no other. So the stand-ins' faults and logs can be selected by it.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use slipway_api::merge;
use slipway_api::provider::KNOWN_CLUSTER;
use testkit::accounts::Account;
use testkit::azure::SUBSCRIPTION_ID;
use testkit::kube::{Ref, condition, is_true, secret, secret_data, text};
use testkit::traffic::Call;
use testkit::wait::until;

use super::hub::{Hub, NAMESPACE, has_no_secret, same};
use crate::provider::rig::API;

pub const FIRST_SECRET: &str = "canary-first";
pub const GROUP: &str = "group";

pub struct Cluster<'a> {
    pub hub: &'a Hub,
    pub name: String,
    pub at: Ref,
}

impl<'a> Cluster<'a> {
    /// Makes the ProviderConfig and the service principal, and not yet the object.
    pub async fn aro(hub: &'a Hub) -> Result<Self> {
        let cluster = Self::named(hub, "AroCluster");
        cluster.log_in(&hub.azure.login_of(&cluster.name)).await?;
        hub.azure
            .set_principal(&cluster.client_id(), &[FIRST_SECRET]);
        cluster.store_secret(FIRST_SECRET).await?;
        Ok(cluster)
    }

    /// Makes the ProviderConfig, and not yet the object.
    pub async fn rosa(hub: &'a Hub) -> Result<Self> {
        let cluster = Self::named(hub, "RosaCluster");
        cluster.log_in(&hub.ocm.login_of(&cluster.name)).await?;
        Ok(cluster)
    }

    fn named(hub: &'a Hub, kind: &str) -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let name = format!("it-{:04}", COUNT.fetch_add(1, Ordering::Relaxed));
        let at = Ref::cluster(API, kind, &name);
        Self { hub, name, at }
    }

    pub fn is_aro(&self) -> bool {
        self.at.kind == "AroCluster"
    }

    pub fn config(&self) -> Ref {
        Ref::cluster(API, "ProviderConfig", &self.name)
    }

    /// Gives the ProviderConfig this login.
    pub async fn log_in(&self, login: &str) -> Result<()> {
        let (hub, name) = (self.hub, format!("{}-account", self.name));
        let (section, account) = if self.is_aro() {
            ("azure", Account::azure(&hub.azure, login, NAMESPACE, &name))
        } else {
            (
                "aws",
                Account::aws(&hub.ocm, login, hub.aws.url(), NAMESPACE, &name),
            )
        };
        let config = json!({
            "apiVersion": API, "kind": "ProviderConfig", "metadata": {"name": self.name},
            "spec": {section: account.section},
        });
        hub.kube.apply_all(&[account.secret, config]).await
    }

    /// The client id of the service principal, or the name of the supplied admin.
    pub fn client_id(&self) -> String {
        format!("user-of-{}", self.name)
    }

    /// Fills the tenant's Secret, whose keys are `id` and `secret`.
    pub async fn store_secret(&self, value: &str) -> Result<()> {
        let (name, id) = (format!("{}-input", self.name), self.client_id());
        let input = secret(NAMESPACE, &name, &[("id", &id), ("secret", value)]);
        self.hub.kube.apply(&input).await.map(drop)
    }

    pub fn key(&self, key: &str) -> Value {
        json!({"namespace": NAMESPACE, "name": format!("{}-input", self.name), "key": key})
    }

    /// Makes the object, with `fields` merged into those of an ordinary cluster.
    pub async fn create(&self, fields: Value) -> Result<()> {
        let mut wanted = if self.is_aro() {
            let subnets = format!(
                "{}/Microsoft.Network/virtualNetworks/net/subnets",
                providers()
            );
            json!({
                "location": "eastus", "resourceGroupName": GROUP,
                "network": {"controlPlaneSubnetId": format!("{subnets}/a"), "workerSubnetId": format!("{subnets}/b")},
                "servicePrincipal": {"clientIDRef": self.key("id"), "clientSecretRef": self.key("secret")},
            })
        } else {
            let network =
                json!({"privateSubnetIds": ["subnet-0a"], "availabilityZones": ["us-east-2a"]});
            json!({"region": "us-east-2", "network": network})
        };
        merge(&mut wanted, fields);
        let spec = json!({
            "forProvider": wanted,
            "providerConfigRef": {"name": self.name},
            "writeConnectionSecretToRef": {"namespace": NAMESPACE, "name": self.name},
        });
        let object = json!({"apiVersion": API, "kind": self.at.kind, "metadata": {"name": self.name}, "spec": spec});
        self.hub.kube.create(&object).await.map(drop)
    }

    /// Merges `fields` into `spec.forProvider`.
    pub async fn edit(&self, fields: Value) -> Result<()> {
        let patch = json!({"spec": {"forProvider": fields}});
        self.hub.kube.patch(&self.at, &patch).await.map(drop)
    }

    /// Edits the object, and gives its `atProvider` once it has settled.
    pub async fn change(&self, fields: Value) -> Result<Value> {
        self.edit(fields).await?;
        self.settled().await
    }

    /// Gives `atProvider` once the status is about the present spec and passes the check. No
    /// version of the object that is read on the way may have a secret.
    pub async fn wait_for(&self, what: &str, check: impl Fn(&Value) -> bool) -> Result<Value> {
        until(&format!("{}: {what}", self.at), || async {
            let mut object = self
                .hub
                .kube
                .get(&self.at)
                .await?
                .context("it does not exist")?;
            has_no_secret(&object.to_string())?;
            let status = &object["status"];
            let is_current = status["observedGeneration"] == object["metadata"]["generation"];
            ensure!(is_current && check(&object), "its status is {status}");
            Ok(object["status"]["atProvider"].take())
        })
        .await
    }

    /// Waits until the object is ready and synced, with no operation under way.
    pub async fn settled(&self) -> Result<Value> {
        self.wait_for("settled", |object| {
            let seen = &object["status"]["atProvider"];
            is_true(object, "Ready") && is_true(object, "Synced") && seen["operation"].is_null()
        })
        .await
    }

    /// Waits for a failure with this reason, whose message has these words.
    pub async fn fails(&self, reason: &str, words: &str) -> Result<Value> {
        self.wait_for(&format!("{reason} with {words:?}"), |object| {
            object["status"]["atProvider"]["failure"]["reason"] == reason
                && text(&condition(object, "Synced")["message"]).contains(words)
        })
        .await
    }

    /// Waits until the message of `Ready` has these words.
    pub async fn waits(&self, words: &str) -> Result<Value> {
        self.wait_for(words, |object| {
            text(&condition(object, "Ready")["message"]).contains(words)
        })
        .await
    }

    pub async fn is_ready(&self) -> Result<bool> {
        let object = self.hub.kube.get(&self.at).await?;
        Ok(object.is_some_and(|object| is_true(&object, "Ready")))
    }

    /// Waits until the value that `read` takes from a cloud is this one, and the object has settled.
    pub async fn reaches(&self, read: impl Fn() -> Value, expected: Value) -> Result<Value> {
        let what = format!("{}: the cloud to have {expected}", self.at);
        until(&what, || async { same(read(), expected.clone()) }).await?;
        self.settled().await
    }

    /// The calls to Resource Manager or to the cluster manager.
    pub fn calls(&self) -> Vec<Call> {
        let traffic = if self.is_aro() {
            self.hub.azure.traffic()
        } else {
            self.hub.ocm.traffic()
        };
        traffic.calls(&self.name)
    }

    /// Waits until a whole reconcile has begun and ended. One reads the cluster at most twice.
    pub async fn polled(&self) -> Result<()> {
        let reads_cluster = |call: &&Call| {
            let mut last_two = call.path.rsplit('/').take(2);
            call.method == "GET" && last_two.any(|part| part.to_lowercase().ends_with("clusters"))
        };
        let reads = || self.calls().iter().filter(reads_cluster).count();
        let enough = reads() + 3;
        until(&format!("{}: more polls", self.at), || async {
            (reads() >= enough).then_some(()).context("too few")
        })
        .await
    }

    /// Each write to a cloud so far, as [`kind_of`] names it.
    pub fn writes(&self) -> Vec<String> {
        self.hub.writes(&self.name).iter().map(kind_of).collect()
    }

    pub fn count(&self, kind: &str) -> usize {
        self.writes().iter().filter(|its| *its == kind).count()
    }

    /// Checks that polls cause only GETs in the cloud, no call to IAM, and no write to the hub.
    pub async fn is_silent(&self) -> Result<()> {
        self.polled().await?;
        let busy = || {
            let others = self.calls().into_iter().filter(|call| call.method != "GET");
            others.count() + self.hub.aws.traffic().calls(&self.name).len()
        };
        let (before, position) = (busy(), self.hub.api.log_position()?);
        self.polled().await?;
        same(busy(), json!(before)).context("a poll has called a cloud")?;
        let mut requests = self.hub.api.requests_since(position)?.into_iter();
        let write =
            requests.find(|it| it.name.starts_with(&self.name) && it.resource != "providerconfigs");
        ensure!(write.is_none(), "a poll has written {write:?}");
        Ok(())
    }

    /// Takes away all that the object knows, as making it again from Git would, and checks that it
    /// finds its cluster and changes nothing there.
    pub async fn finds_its_cluster_again(&self) -> Result<()> {
        let (kube, writes) = (&self.hub.kube, self.writes());
        let outputs = self.settled().await?["outputs"].take();
        self.while_paused(async || {
            kube.patch_status(&self.at, &Value::Null).await?;
            let forgotten = json!({"metadata": {"annotations": {KNOWN_CLUSTER: null}}});
            kube.patch(&self.at, &forgotten).await.map(drop)
        })
        .await?;
        same(&self.settled().await?["outputs"], outputs)?;
        self.polled().await?;
        same(self.writes(), json!(writes))
    }

    /// Acts between two reconciles.
    pub async fn while_paused(&self, act: impl AsyncFnOnce() -> Result<()>) -> Result<()> {
        let kube = &self.hub.kube;
        let pause = |value| json!({"metadata": {"annotations": {"crossplane.io/paused": value}}});
        kube.patch(&self.at, &pause("true")).await?;
        kube.wait_for_reason(&self.at, "Synced", "ReconcilePaused")
            .await?;
        act().await?;
        kube.patch(&self.at, &pause("false")).await.map(drop)
    }

    pub fn connection_secret(&self) -> Ref {
        Ref::secret(NAMESPACE, &self.name)
    }

    pub async fn connection(&self) -> Result<BTreeMap<String, String>> {
        let found = self.hub.kube.get(&self.connection_secret()).await?;
        Ok(secret_data(&found.context("no connection Secret")?))
    }

    /// Waits until the connection Secret has the login of one of a ROSA cluster's admins, and gives its user.
    pub async fn working_admin(&self) -> Result<String> {
        let [username, password] = until(&format!("{}: a password", self.at), || async {
            let mut connection = self.connection().await?;
            let [username, password] = ["username", "password"].map(|key| connection.remove(key));
            username
                .zip(password)
                .map(<[_; 2]>::from)
                .context("no login yet")
        })
        .await?;
        ensure!(
            self.hub.ocm.accepts_admin(&self.name, &username, &password),
            "{username} cannot log in"
        );
        Ok(username)
    }

    /// The cluster as its cloud has it, or null.
    pub fn in_cloud(&self) -> Value {
        let (hub, name) = (self.hub, &self.name);
        hub.azure
            .cluster(name)
            .or_else(|| hub.ocm.cluster(name))
            .unwrap_or_default()
    }

    pub async fn role_names(&self) -> Result<Vec<String>> {
        let mut names = self.hub.moto.role_names().await?;
        names.retain(|role| role.starts_with(&self.name));
        Ok(names)
    }

    pub async fn begin_deletion(&self) -> Result<()> {
        self.hub.kube.delete(&self.at).await
    }

    /// Deletes the object, waits until it has gone, and then deletes its ProviderConfig.
    pub async fn delete(&self) -> Result<()> {
        self.begin_deletion().await?;
        until(&format!("{} to go", self.at), || async {
            let found = self.hub.kube.get(&self.at).await?;
            found.map_or(Ok(()), |it| {
                Err(anyhow::anyhow!("its status is {}", it["status"]))
            })
        })
        .await?;
        self.hub.kube.delete(&self.config()).await
    }

    /// Deletes the object, and checks that nothing of it is left in a cloud.
    pub async fn destroy(&self) -> Result<()> {
        self.destroy_leaving(0).await
    }

    /// As [`Self::destroy`], when this many OIDC configurations cannot be found again.
    pub async fn destroy_leaving(&self, oidc_configs: usize) -> Result<()> {
        self.delete().await?;
        same(self.in_cloud(), Value::Null)?;
        if self.is_aro() {
            return Ok(());
        }
        same(self.role_names().await?, json!([]))?;
        let providers = self.hub.moto.oidc_providers().await?;
        let writes = self.hub.writes(&self.name);
        for issuer in writes.iter().filter_map(|call| call.body["Url"].as_str()) {
            let issuer = issuer.trim_start_matches("https://");
            ensure!(
                !providers.iter().any(|arn| arn.ends_with(issuer)),
                "the OIDC provider {issuer} is left"
            );
        }
        let accepted = |kind| {
            writes
                .iter()
                .filter(|it| it.status < 300 && kind_of(it) == kind)
                .count()
        };
        same(
            accepted("POST oidc_configs"),
            json!(accepted("DELETE oidc_configs/*") + oidc_configs),
        )
    }
}

/// The start of the ids of the resources in the tests' resource group.
pub fn providers() -> String {
    format!("/subscriptions/{SUBSCRIPTION_ID}/resourceGroups/{GROUP}/providers")
}

/// A write without its ids, such as `CreateRole`, `PUT` or `PATCH clusters/*/node_pools/*`.
pub fn kind_of(call: &Call) -> String {
    if let Some(action) = call.body["Action"].as_str() {
        return action.to_owned();
    }
    let Some((_, path)) = call.path.split_once("/v1/") else {
        return call.method.clone();
    };
    let path = path.replace("control_plane/", "");
    let parts = path
        .split('/')
        .enumerate()
        .map(|(at, part)| if at % 2 == 1 { "*" } else { part });
    format!("{} {}", call.method, Vec::from_iter(parts).join("/"))
}
