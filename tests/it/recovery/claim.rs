//! One scenario's claim, with what its owner and the platform team can do about it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};
use slipway_api::merge;
use testkit::kube::{Ref, condition, is_true, secret, secret_data, text};
use testkit::wait::{self, Hopeless};
use testkit::world::{CLIENT_SECRET, Clouds, World};

use crate::journey::order::belongs_to;
use crate::lifecycle::tenant::{CLUSTER_LABEL, Tenant};

/// Several runs of OpenTofu share two cores.
const PATIENCE: Duration = Duration::from_secs(25 * 60);

pub struct Claim<'a> {
    pub hub: &'a World,
    pub clouds: &'a Clouds,
    pub tenant: Tenant,
    /// The start of its cluster's name, by which a fault is set before there is one.
    pub prefix: String,
    pub client_id: String,
}

pub fn clouds_of(hub: &World) -> Result<&Clouds> {
    hub.clouds.as_ref().context("this hub runs no modules")
}

pub async fn eventually<T>(
    hub: &World,
    what: &str,
    probe: impl AsyncFn() -> Result<T>,
) -> Result<T> {
    wait::within(PATIENCE, what, || async {
        hub.processes()
            .try_for_each(|process| process.ensure_running())?;
        probe().await
    })
    .await
}

/// An edit of an annotation, which wakes a claim or a Workspace.
pub async fn touch(hub: &World, at: &Ref) -> Result<()> {
    let annotations = json!({"slipway.crossplane.io/woken": Timestamp::now().to_string()});
    hub.kube
        .patch(at, &json!({"metadata": {"annotations": annotations}}))
        .await
        .map(drop)
}

impl<'a> Claim<'a> {
    /// The example claim with `spec` merged in, in a namespace of its own. Nothing is created yet.
    pub fn new(hub: &'a World, kind: &str, namespace: &str, spec: Value) -> Result<Self> {
        let mut tenant = Tenant::new(kind, namespace)?;
        // One zone makes a third of the network objects.
        if kind == "Rosa" && spec["existingNetwork"].is_null() {
            tenant.manifest["spec"]["zones"] = json!(["euw1-az1"]);
        }
        merge(&mut tenant.manifest["spec"], spec);
        let mut hasher = DefaultHasher::new();
        namespace.hash(&mut hasher);
        let client_id = format!("{:08x}-1111-4111-8111-111111111111", hasher.finish() as u32);
        let mut claim = Self {
            hub,
            clouds: clouds_of(hub)?,
            tenant,
            prefix: format!("{namespace}-"),
            client_id,
        };
        if kind == "Aro" {
            claim.tenant.secret = claim.secret_with(json!({"spClientId": claim.client_id}))?;
        }
        Ok(claim)
    }

    fn secret_with(&self, changes: Value) -> Result<Value> {
        let (key, contents) = secret_data(&self.tenant.secret)
            .pop_first()
            .context("an empty Secret")?;
        let mut contents = serde_json::from_str(&contents)?;
        merge(&mut contents, changes);
        let name = text(&self.tenant.secret["metadata"]["name"]);
        Ok(secret(
            &self.tenant.namespace,
            name,
            &[(&key, &contents.to_string())],
        ))
    }

    pub async fn create(&self) -> Result<()> {
        self.create_with(json!({})).await
    }

    /// Creates it with these members in its Secret.
    pub async fn create_with(&self, changes: Value) -> Result<()> {
        self.hub
            .kube
            .create_namespace(&self.tenant.namespace)
            .await?;
        self.hub.kube.apply(&self.secret_with(changes)?).await?;
        self.hub.kube.create(&self.tenant.manifest).await.map(drop)
    }

    /// Sets the Secret to its first contents with these changes, and gives its new version.
    pub async fn edit_secret(&self, changes: Value) -> Result<Value> {
        let stored = self.hub.kube.apply(&self.secret_with(changes)?).await?;
        touch(self.hub, &self.tenant.claim).await?;
        Ok(stored["metadata"]["resourceVersion"].clone())
    }

    /// Tells Entra the principal's secrets, besides the one that the claim starts with.
    pub fn add_secrets(&self, secrets: &[&str]) {
        self.clouds
            .azure
            .set_principal(&self.client_id, &[&[CLIENT_SECRET], secrets].concat());
    }

    pub async fn edit(&self, spec: Value) -> Result<()> {
        self.hub
            .kube
            .patch(&self.tenant.claim, &json!({"spec": spec}))
            .await
            .map(drop)
    }

    /// The platform team's settings for this namespace.
    pub async fn set_profile(&self, settings: Value) -> Result<()> {
        let namespace = &self.tenant.namespace;
        let profile = json!({
            "apiVersion": "apiextensions.crossplane.io/v1beta1", "kind": "EnvironmentConfig",
            "metadata": {"name": namespace, "labels": {"slipway.crossplane.io/namespace": namespace}}, "data": settings,
        });
        self.hub.kube.apply(&profile).await.map(drop)
    }

    pub async fn until(&self, what: &str, check: impl Fn(&Value) -> bool) -> Result<Value> {
        eventually(
            self.hub,
            &format!("{}: {what}", self.tenant.claim),
            async || {
                let claim = self
                    .hub
                    .mirror
                    .get(&self.tenant.claim)
                    .context("it does not exist")?;
                let accepted = condition(&claim, "Accepted");
                ensure!(
                    accepted["status"] != "False",
                    Hopeless(accepted["message"].to_string())
                );
                ensure!(
                    check(&claim),
                    "its conditions are {}",
                    claim["status"]["conditions"]
                );
                Ok((*claim).clone())
            },
        )
        .await
    }

    /// Waits until the claim gives this reason for its cluster, and returns the message.
    pub async fn stuck(&self, reason: &str) -> Result<String> {
        let claim = self
            .until(reason, |claim| {
                condition(claim, "ClusterReady")["reason"] == reason
            })
            .await?;
        Ok(text(&condition(&claim, "ClusterReady")["message"]).to_owned())
    }

    /// Waits until what the claim says of its cluster has these words, and returns all of it.
    pub async fn says(&self, words: &str) -> Result<String> {
        let message = |claim: &Value| text(&condition(claim, "ClusterReady")["message"]).to_owned();
        Ok(message(
            &self
                .until(words, |claim| message(claim).contains(words))
                .await?,
        ))
    }

    /// Waits until the claim is Ready and its Workspace has nothing left to do.
    pub async fn settled(&self) -> Result<Value> {
        let claim = self
            .until("Ready", |claim| {
                is_true(claim, "Ready") && claim["status"]["phase"] == "Ready"
            })
            .await?;
        eventually(
            self.hub,
            &format!("the Workspace of {} to settle", self.tenant.claim),
            async || {
                let workspace = self.workspace()?;
                ensure!(is_settled(&workspace), "{}", workspace["status"]);
                Ok(())
            },
        )
        .await?;
        self.until("no fault", |claim| {
            condition(claim, "ClusterReady")["reason"] == "Available"
        })
        .await?;
        Ok(claim)
    }

    pub fn workspace(&self) -> Result<Value> {
        Ok((*self
            .hub
            .mirror
            .get(&self.tenant.cluster(self.hub)?)
            .context("no Workspace")?)
        .clone())
    }

    /// Has the runner check the Workspace now, and not at its next poll.
    pub async fn poll(&self) -> Result<()> {
        touch(self.hub, &self.tenant.cluster(self.hub)?).await
    }

    /// Its cluster's name, once anything has been composed.
    pub async fn name(&self) -> Result<String> {
        eventually(self.hub, "a record", async || {
            let composed = self.tenant.composed(self.hub);
            Ok(
                text(&composed.first().context("none yet")?["metadata"]["labels"][CLUSTER_LABEL])
                    .to_owned(),
            )
        })
        .await
    }

    /// Waits until Azure has the cluster in this state.
    pub async fn in_azure(&self, state: &str) -> Result<()> {
        let name = self.name().await?;
        self.cloud(&format!("the state {state}"), || {
            self.clouds
                .azure
                .cluster(&name)
                .is_some_and(|it| it["properties"]["provisioningState"] == state)
        })
        .await
    }

    pub async fn in_ocm(&self, state: &str) -> Result<()> {
        let name = self.name().await?;
        self.cloud(&format!("the state {state}"), || {
            self.clouds
                .ocm
                .cluster(&name)
                .is_some_and(|it| it["state"] == state)
        })
        .await
    }

    /// Waits for something in a cloud.
    pub async fn cloud(&self, what: &str, check: impl Fn() -> bool) -> Result<()> {
        eventually(
            self.hub,
            &format!("{}: {what}", self.tenant.claim),
            async || {
                ensure!(
                    check(),
                    "its Workspace has {}",
                    self.workspace().unwrap_or_default()["status"]
                );
                Ok(())
            },
        )
        .await
    }

    /// The methods of Azure's accepted writes to the cluster, in order.
    pub fn azure_writes(&self) -> Vec<String> {
        let writes = self.clouds.azure.writes(&self.prefix);
        writes
            .iter()
            .filter_map(|write| write.split(' ').next())
            .map(str::to_owned)
            .collect()
    }

    /// Does what ROSA does some minutes into an install, and gives the group's id.
    pub async fn tag_a_security_group(&self, cluster: &Value, region: &str) -> Result<String> {
        let aws = &self.clouds.aws;
        let group = aws
            .create_security_group(region, &format!("{}-default-sg", text(&cluster["id"])))
            .await?;
        for key in ["id", "name"] {
            aws.tag(
                region,
                &group,
                &format!("api.openshift.com/{key}"),
                text(&cluster[key]),
            )
            .await?;
        }
        Ok(group)
    }

    /// ROSA has made one cluster for it, and has deleted nothing.
    pub fn built_once(&self) -> Result<()> {
        let writes = self.clouds.ocm.writes(&self.prefix);
        let creates = writes
            .iter()
            .filter(|write| write.starts_with("POST") && !write.contains('/'))
            .count();
        ensure!(
            creates == 1 && !writes.iter().any(|write| write.starts_with("DELETE")),
            "{writes:?}"
        );
        Ok(())
    }

    /// Every reason that the claim has given for its cluster.
    pub fn reasons(&self) -> Vec<String> {
        let history = self.hub.mirror.history();
        let own = history
            .iter()
            .filter(|change| Ref::of(&change.object) == self.tenant.claim);
        let mut reasons = Vec::from_iter(
            own.map(|it| text(&condition(&it.object, "ClusterReady")["reason"]).to_owned()),
        );
        reasons.dedup();
        reasons
    }

    pub async fn delete(&self) -> Result<()> {
        self.hub.kube.delete(&self.tenant.claim).await
    }

    pub async fn gone_from_the_hub(&self) -> Result<()> {
        let claim = &self.tenant.claim;
        eventually(self.hub, &format!("the teardown of {claim}"), async || {
            let objects = self.hub.mirror.objects();
            let left = objects
                .iter()
                .filter(|object| belongs_to(object, claim) || Ref::of(object) == *claim)
                .count();
            ensure!(
                left == 0,
                "{left} objects are left, and {}",
                self.workspace().unwrap_or_default()["status"]
            );
            Ok(())
        })
        .await
    }

    pub async fn left_nothing(&self) -> Result<()> {
        self.gone_from_the_hub().await?;
        nothing_is_left(self.clouds, &self.prefix).await
    }

    pub async fn tear_down(&self) -> Result<()> {
        self.delete().await?;
        self.left_nothing().await
    }
}

/// Whether its last report is of a run with its present spec.
pub fn is_current(workspace: &Value) -> bool {
    condition(workspace, "Synced")["observedGeneration"] == workspace["metadata"]["generation"]
}

pub fn is_settled(workspace: &Value) -> bool {
    is_current(workspace) && is_true(workspace, "Ready") && is_true(workspace, "Synced")
}

/// No cluster, role, policy, state or lock has this in its name.
pub async fn nothing_is_left(
    Clouds {
        azure, ocm, aws, ..
    }: &Clouds,
    part: &str,
) -> Result<()> {
    let left = |names: &[Vec<String>]| {
        Vec::from_iter(
            names
                .concat()
                .into_iter()
                .filter(|name| name.contains(part)),
        )
    };
    let costly = left(&[
        azure.names(),
        ocm.names(),
        aws.role_names().await?,
        aws.policy_names().await?,
    ]);
    ensure!(costly.is_empty(), "left in the clouds: {costly:?}");
    // The runner may look at a deleted Workspace once more, which makes an empty state and deletes
    // it again.
    wait::within(PATIENCE, "the state to go", || async {
        let states = left(&[azure.blob_names(), aws.keys().await?]);
        ensure!(states.is_empty(), "{states:?}");
        Ok(())
    })
    .await
}
