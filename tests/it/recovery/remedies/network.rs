//! What stops the network's objects. These claims lack their Secrets, so no cluster is built.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use testkit::kube::{Ref, condition, is_true, text};
use testkit::world::World;

use crate::recovery::claim::{Claim, eventually, touch};

const EXTERNAL_NAME: &str = "crossplane.io/external-name";
const CREATE_PENDING: &str = "crossplane.io/external-create-pending";

impl Claim<'_> {
    async fn create_without_its_secret(&self) -> Result<()> {
        self.hub
            .kube
            .create_namespace(&self.tenant.namespace)
            .await?;
        self.hub.kube.create(&self.tenant.manifest).await.map(drop)
    }

    /// The composed object with this key, once it is ready and has an id that `is_wanted`.
    async fn made(&self, key: &str, is_wanted: impl Fn(&Value) -> bool) -> Result<Arc<Value>> {
        let has_key = |it: &Value| {
            it["metadata"]["annotations"]["crossplane.io/composition-resource-name"] == key
        };
        eventually(
            self.hub,
            &format!("{}: {key}", self.tenant.claim),
            async || {
                let object = self
                    .tenant
                    .composed(self.hub)
                    .into_iter()
                    .find(|it| has_key(it))
                    .context("there is none")?;
                ensure!(
                    is_true(&object, "Ready") && is_wanted(id_of(&object)),
                    "{object}"
                );
                Ok(object)
            },
        )
        .await
    }

    async fn network_says(&self, reason: &str) -> Result<String> {
        let claim = self
            .until(reason, |claim| {
                condition(claim, "NetworkReady")["reason"] == reason
            })
            .await?;
        Ok(text(&condition(&claim, "NetworkReady")["message"]).to_owned())
    }

    async fn annotate(&self, object: &Value, annotations: Value) -> Result<()> {
        self.hub
            .kube
            .patch(
                &Ref::of(object),
                &json!({"metadata": {"annotations": annotations}}),
            )
            .await
            .map(drop)
    }

    /// Leaves the object as its provider does when it has no resource for it.
    async fn forget(&self, object: &Value, annotations: Value) -> Result<()> {
        self.annotate(object, annotations).await?;
        self.hub
            .kube
            .patch_status(
                &Ref::of(object),
                &json!({"conditions": null, "atProvider": null}),
            )
            .await
            .map(drop)
    }
}

fn id_of(object: &Value) -> &Value {
    &object["status"]["atProvider"]["id"]
}

/// Somebody else's object of the same kind, with these arguments.
fn strangers(like: &Value, name: &str, arguments: Value) -> Value {
    json!({"apiVersion": like["apiVersion"], "kind": like["kind"], "metadata": {"name": name}, "spec": {"forProvider": arguments}})
}

pub async fn aws_resources_are_found_made_again_and_freed(hub: &World) -> Result<()> {
    let claim = Claim::new(hub, "Rosa", "aws-network", json!({}))?;
    claim.create_without_its_secret().await?;
    claim.network_says("Available").await?;

    // The provider was killed after it had made the VPC.
    let vpc = claim.made("vpc", |_| true).await?;
    claim
        .forget(
            &vpc,
            json!({EXTERNAL_NAME: null, CREATE_PENDING: "2026-01-01T00:00:00Z"}),
        )
        .await?;
    ensure!(
        claim
            .network_says("CreationResultUnknown")
            .await?
            .contains(EXTERNAL_NAME)
    );
    claim
        .annotate(&vpc, json!({EXTERNAL_NAME: id_of(&vpc)}))
        .await?;
    claim.annotate(&vpc, json!({CREATE_PENDING: null})).await?;
    touch(hub, &Ref::of(&vpc)).await?;
    claim.made("vpc", |id| id == id_of(&vpc)).await?;

    // Somebody has deleted these in AWS, and nobody needs to act.
    for (key, copied) in [
        ("private-subnet.euw1-az1", "availabilityZone"),
        ("nat-address.euw1-az1", "networkInterface"),
    ] {
        let old = claim.made(key, |_| true).await?;
        ensure!(
            !text(&old["spec"]["forProvider"][copied]).is_empty(),
            "{old}"
        );
        claim.forget(&old, json!({EXTERNAL_NAME: null})).await?;
        claim.made(key, |id| id != id_of(&old)).await?;
    }
    claim.network_says("Available").await?;

    let table = claim.made("public-route-table", |_| true).await?;
    let table = strangers(
        &table,
        "strangers-table",
        json!({"region": "eu-west-1", "vpcId": id_of(&vpc)}),
    );
    let table = Ref::of(&hub.kube.create(&table).await?);
    hub.kube.wait_until_true(&table, "Ready").await?;
    claim.delete().await?;
    ensure!(
        claim
            .stuck_leaving(&Ref::of(&vpc), "StillInUse")
            .await?
            .contains("have its owner remove it")
    );
    hub.kube.delete(&table).await?;
    claim.gone_from_the_hub().await
}

pub async fn a_role_that_azure_has_already_is_taken_up(hub: &World) -> Result<()> {
    let claim = Claim::new(hub, "Aro", "azure-network", json!({}))?;
    claim.create_without_its_secret().await?;
    let is_role = |it: &Arc<Value>| it["kind"] == "RoleAssignment" && is_true(it, "Ready");
    let providers = eventually(hub, "a role", async || {
        claim
            .tenant
            .composed(hub)
            .into_iter()
            .find(is_role)
            .context("none")
    });
    let providers = providers.await?;

    // The platform team corrects the provider's object id to one that somebody has given the role
    // by hand.
    let object_id = "0b1ec71d-0000-4000-8000-000000000003";
    let mut arguments = providers["spec"]["forProvider"].clone();
    arguments["principalId"] = object_id.into();
    let by_hand = Ref::of(
        &hub.kube
            .create(&strangers(&providers, "strangers-role", arguments))
            .await?,
    );
    let by_hand = hub.kube.wait_until_true(&by_hand, "Ready").await?;
    claim
        .set_profile(json!({"azure": {"resourceProviderObjectId": object_id}}))
        .await?;
    touch(hub, &claim.tenant.claim).await?;
    ensure!(
        claim
            .network_says("AlreadyExists")
            .await?
            .contains(EXTERNAL_NAME)
    );

    let is_ours = |it: &Arc<Value>| it["spec"]["forProvider"]["principalId"] == object_id;
    let ours = claim
        .tenant
        .composed(hub)
        .into_iter()
        .find(is_ours)
        .context("no role")?;
    claim
        .annotate(&ours, json!({EXTERNAL_NAME: id_of(&by_hand)}))
        .await?;
    let key = text(&ours["metadata"]["annotations"]["crossplane.io/composition-resource-name"]);
    claim.made(key, |id| id == id_of(&by_hand)).await?;
    claim
        .until("no fault", |claim| {
            condition(claim, "NetworkReady")["reason"] != "AlreadyExists"
        })
        .await?;
    hub.kube.delete(&Ref::of(&by_hand)).await?;
    claim.delete().await?;
    claim.gone_from_the_hub().await
}
