//! The loss of what a running cluster's Workspace depends on.

use anyhow::{Context, Result, ensure};
use serde_json::json;
use testkit::kube::{Ref, is_deleting, text};
use testkit::world::World;

use crate::recovery::claim::Claim;
use crate::recovery::workspace::{destroy, fails_with, while_paused};

/// Only the state's backend and IAM are needed for this.
pub async fn a_lost_state_in_aws_and_lost_inputs_are_restored(hub: &World) -> Result<()> {
    let claim = Claim::new(hub, "Rosa", "lost-r", json!({}))?;
    claim.create().await?;
    let connection = claim.settled().await?["status"]["connection"].take();
    let (aws, at) = (&claim.clouds.aws, claim.tenant.cluster(hub)?);
    let key = format!("slipway/{}/rosa.tfstate", claim.name().await?);
    let backup = aws.get_object(&key).await?.context("no state")?;

    while_paused(hub, &at, async {
        aws.delete_object(&key).await?;
        // The runner does this whenever a file in the folder has changed, and the selected
        // workspace is gone now.
        claim
            .clouds
            .runner
            .exec(&claim.workspace()?, &["init", "-input=false"])
            .await
            .map(drop)
    })
    .await?;
    ensure!(
        !claim
            .says("restore the state from a backup")
            .await?
            .contains("delete")
    );
    while_paused(hub, &at, async {
        claim
            .says("remove its annotation crossplane.io/paused")
            .await?;
        aws.put_object(&key, backup).await
    })
    .await?;
    claim
        .until("the same cluster", |claim| {
            claim["status"]["connection"] == connection
        })
        .await?;
    ensure!(claim.settled().await?["status"]["connection"] == connection);

    // No pass runs during a teardown, so nothing makes the copy of the tenant's Secret whole again.
    let copy = claim
        .tenant
        .composed(hub)
        .into_iter()
        .find(|it| it["kind"] == "Secret")
        .context("no copy")?;
    while_paused(hub, &at, async {
        claim.delete().await?;
        claim
            .cloud("the Workspace's deletion", || {
                claim.workspace().is_ok_and(|it| is_deleting(&it))
            })
            .await?;
        hub.kube
            .patch(&Ref::of(&copy), &json!({"data": {"password": null}}))
            .await
            .map(drop)
    })
    .await?;
    ensure!(
        claim
            .stuck_leaving(&at, "InputsMissing")
            .await?
            .contains("with the same keys")
    );
    hub.kube
        .patch(&Ref::of(&copy), &json!({"data": copy["data"]}))
        .await?;
    claim.left_nothing().await
}

pub async fn a_lost_state_in_azure_is_made_again_from_the_cluster(hub: &World) -> Result<()> {
    let claim = Claim::new(hub, "Aro", "lost-a", json!({}))?;
    claim.create().await?;
    let connection = claim.settled().await?["status"]["connection"].take();
    let (azure, name) = (&claim.clouds.azure, claim.name().await?);
    azure.remove_blob(&format!("aro.tfstateenv:{name}"));
    claim.poll().await?;
    claim
        .cloud("the principal, which the state no longer knows", || {
            claim.azure_writes() == ["PUT", "PATCH"]
        })
        .await?;
    ensure!(claim.settled().await?["status"]["connection"] == connection);
    claim.tear_down().await
}

/// Another hub, or a rebuilt one, takes a running cluster for a first build. Only IAM is needed for
/// this.
pub async fn a_first_build_leaves_the_roles_of_a_running_cluster_alone(hub: &World) -> Result<()> {
    let claim = Claim::new(hub, "Rosa", "lost-hub", json!({}))?;
    claim.create().await?;
    claim.settled().await?;
    let (aws, ours) = (&claim.clouds.aws, claim.workspace()?);
    claim
        .tag_a_security_group(
            &json!({"id": "running", "name": claim.name().await?}),
            "eu-west-1",
        )
        .await?;
    let role_prefix = text(&ours["spec"]["forProvider"]["varmap"]["role_prefix"]);
    let role = format!("{role_prefix}-kube-system-kms-provider");
    let in_iam = async || {
        let xml = aws.iam("GetRole", &[("RoleName", &role)]).await?;
        anyhow::Ok(xml.split("<ResponseMetadata>").next().map(str::to_owned))
    };
    let before = in_iam().await?;

    let mut arguments = ours["spec"]["forProvider"].clone();
    arguments["varmap"]["first_build"] = true.into();
    let twin = json!({
        "apiVersion": ours["apiVersion"], "kind": "Workspace",
        "metadata": {"name": "second-hub", "annotations": {"crossplane.io/external-name": "second-hub"}},
        "spec": {"providerConfigRef": ours["spec"]["providerConfigRef"], "forProvider": arguments},
    });
    fails_with(
        hub,
        &Ref::of(&hub.kube.apply(&twin).await?),
        "EntityAlreadyExists",
    )
    .await?;
    destroy(hub, &twin).await?;
    ensure!(in_iam().await? == before, "the role was {before:?}");
    claim.tear_down().await
}
