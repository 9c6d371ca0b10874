//! The native builder's side: the real provider, given the objects that the function composes.

use anyhow::{Context, Result, ensure};
use rig::{Cloud, Rig};
use serde_json::{Value, json};
use testkit::accounts::Account;
use testkit::azure::SUBSCRIPTION_ID;
use testkit::kube::{Ref, is_true, text};
use testkit::wait;
use testkit::world::PROVIDER;

use super::Clouds;
use super::example::{Example, composed};
use super::writes::{Service, Stage, Writes};
use crate::native::hub::{Hub, NAMESPACE};

struct Cluster<'a> {
    hub: &'a Hub,
    clouds: &'a Clouds,
    rig: Rig,
    /// The name of the ProviderConfig too.
    login: String,
}

/// Builds the example's cluster, edits it if it has an edit, and deletes it.
pub async fn life_of(
    example: &Example,
    hub: &Hub,
    clouds: &Clouds,
    service: Service,
) -> Result<Writes> {
    let mut cluster = Cluster::new(example, hub, clouds).await?;
    let (login, mut writes) = (example.login(), Writes::new(service));
    cluster.settle().await?;
    writes.note(Stage::Create, clouds, &login);
    for stage in example.changes() {
        example.change(*stage, &mut cluster.rig)?;
        cluster.settle().await?;
        writes.note(*stage, clouds, &login);
    }
    cluster.delete().await?;
    if example.edit.is_some() {
        writes.note(Stage::Delete, clouds, &login);
    }
    Ok(writes)
}

pub async fn adopt_and_give_up(claim: &Example, hub: &Hub, clouds: &Clouds) -> Result<()> {
    let mut cluster = Cluster::new(claim, hub, clouds).await?;
    cluster.settle().await?;
    cluster.delete().await
}

/// The subscription that an ARO claim's network, or the cluster that it adopts, is in.
pub fn subscription(spec: &Value) -> &str {
    let id = (spec["existingNetwork"]["id"].as_str()).or(spec["adopt"]["id"].as_str());
    id.and_then(|id| id.split('/').nth(2))
        .unwrap_or(SUBSCRIPTION_ID)
}

impl<'a> Cluster<'a> {
    async fn new(example: &Example, hub: &'a Hub, clouds: &'a Clouds) -> Result<Self> {
        let (Clouds { azure, ocm, aws }, login) = (clouds, example.login());
        let (section, account) = match example.cloud() {
            Cloud::Aro => {
                let json = azure.login_of(&login);
                let json = json.replace(SUBSCRIPTION_ID, subscription(example.spec()));
                ("azure", Account::azure(azure, &json, NAMESPACE, &login))
            }
            Cloud::Rosa => {
                let json = ocm.login_of(&login);
                (
                    "aws",
                    Account::aws(ocm, &json, aws.url(), NAMESPACE, &login),
                )
            }
        };
        let config = json!({
            "apiVersion": PROVIDER, "kind": "ProviderConfig", "metadata": {"name": login},
            "spec": {section: account.section},
        });
        hub.kube.apply_all(&[account.secret, config]).await?;
        Ok(Self {
            hub,
            clouds,
            rig: example.rendered("Native", "cluster"),
            login,
        })
    }

    /// Plays Crossplane until the cluster is ready, and the provider has nothing more to write.
    async fn settle(&mut self) -> Result<()> {
        loop {
            let wanted = composed(&self.rig, "cluster")?;
            for entry in ["inputs", "cluster"] {
                if self.rig.has(entry) {
                    self.hub.kube.apply(&self.for_hub(entry)?).await?;
                }
            }
            let mut live = self.comes_to_rest().await?;
            let is_ready = is_true(&live, "Ready") && is_true(&live, "Synced");
            self.rig.get_mut("cluster")["status"] = live["status"].take();
            self.rig.reconcile();
            let now = composed(&self.rig, "cluster")?;
            if now["spec"] == wanted["spec"] {
                ensure!(is_ready, "{:#}", now["status"]);
                return Ok(());
            }
        }
    }

    /// Waits until the provider has read the cluster a few times in a row, and written nothing.
    async fn comes_to_rest(&self) -> Result<Value> {
        let at = Ref::of(self.rig.get("cluster"));
        let calls = || {
            let logs = [self.clouds.azure.traffic(), self.clouds.ocm.traffic()];
            logs.map(|log| log.calls(&self.login)).concat()
        };
        let earlier = calls().len();
        wait::until(&format!("{at} to come to rest"), || async {
            let live = self.hub.kube.get(&at).await?.context("it is gone")?;
            let (status, calls) = (&live["status"], calls());
            let failure = &status["atProvider"]["failure"];
            ensure!(failure["reason"] != "Outage", "{failure}");
            ensure!(failure.is_null(), wait::Hopeless(failure.to_string()));
            let since_write = calls[earlier..].iter().rev().take_while(|it| !it.is_write);
            let reads = since_write.filter(|call| {
                let list = call.path.rsplit('/').nth(1).unwrap_or_default();
                list.to_lowercase().ends_with("clusters")
            });
            let state = text(&status["atProvider"]["state"]);
            ensure!(
                reads.count() > 3
                    && ["ready", "Succeeded"].contains(&state)
                    && status["observedGeneration"] == live["metadata"]["generation"],
                "{status}"
            );
            Ok(live)
        })
        .await
    }

    async fn delete(&self) -> Result<()> {
        let config = Ref::cluster(PROVIDER, "ProviderConfig", &self.login);
        for at in [Ref::of(self.rig.get("cluster")), config] {
            self.hub.kube.delete(&at).await?;
            self.hub.kube.wait_until_gone(&at).await?;
        }
        Ok(())
    }

    /// The composed object, without what ties it to the simulated composite.
    fn for_hub(&self, entry: &str) -> Result<Value> {
        let mut object = composed(&self.rig, entry)?;
        let mut patch = json!({"metadata": null, "status": null});
        if entry == "cluster" {
            patch["spec"] = json!({"providerConfigRef": {"name": self.login}});
        }
        let at = Ref::of(&object);
        slipway_api::merge(&mut object, patch);
        object["metadata"] = json!({"name": at.name, "namespace": at.namespace});
        Ok(object)
    }
}
