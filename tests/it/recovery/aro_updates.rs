//! Updates of a running ARO cluster.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use testkit::azure::Error;
use testkit::kube::{condition, is_true, text};
use testkit::world::{CLIENT_SECRET, World};

use super::claim::{Claim, eventually};

pub async fn a_rotation_is_done_only_when_azure_has_finished(hub: &World) -> Result<()> {
    let claim = Claim::new(hub, "Aro", "rotated", json!({}))?;
    let (azure, prefix) = (&claim.clouds.azure, &claim.prefix);
    claim.add_secrets(&[]);
    claim.create().await?;
    claim.settled().await?;
    let name = claim.name().await?;
    let is_pending =
        |claim: &Value| claim["status"]["servicePrincipal"] == json!({"rotation": "Pending"});
    let until_done = async |version: Value| {
        let done = json!({"rotation": "Done", "appliedSecretVersion": version});
        claim
            .until("the rotation", |claim| {
                claim["status"]["servicePrincipal"] == done
            })
            .await
    };

    azure.set_busy(prefix, true);
    let version = claim
        .edit_secret(json!({"spClientSecret": "second-secret"}))
        .await?;
    ensure!(
        claim
            .says("AdminUpdating")
            .await?
            .contains("Nobody needs to act")
    );
    // Entra does not know the new secret yet, so the update is accepted and fails.
    azure.set_busy(prefix, false);
    ensure!(
        claim
            .says("InvalidServicePrincipalCredentials")
            .await?
            .contains("owner must act")
    );
    let failing = claim.until("Pending", is_pending).await?;
    ensure!(
        is_true(&failing, "Ready")
            && text(&condition(&failing, "Accepted")["message"]).contains("keep the old")
    );
    ensure!(azure.client_secret(&name).as_deref() == Some(CLIENT_SECRET));

    claim.add_secrets(&["second-secret"]);
    until_done(version).await?;
    ensure!(azure.client_secret(&name).as_deref() == Some("second-secret"));
    claim.settled().await?;

    // Going back to the secret that the cluster was built with is a change too.
    until_done(claim.edit_secret(json!({})).await?).await?;
    ensure!(azure.client_secret(&name).as_deref() == Some(CLIENT_SECRET));
    claim.tear_down().await
}

pub async fn upkeep_renews_repairs_and_leaves_the_rest_alone(hub: &World) -> Result<()> {
    let claim = Claim::new(hub, "Aro", "upkeep", json!({"tags": {"team": "a"}}))?;
    let (azure, prefix) = (&claim.clouds.azure, &claim.prefix);
    claim.create().await?;
    let entry = claim.settled().await?["status"]["connection"]["vault"].clone();
    let name = claim.name().await?;
    let cluster = || azure.cluster(&name).unwrap_or_default();
    let output = |name: &str| {
        claim.workspace().unwrap_or_default()["status"]["atProvider"]["outputs"][name].clone()
    };

    // Neither a policy's tag nor a second IngressController is ours, and 170 days need no renewal.
    let (ingress, address) = (
        cluster()["properties"]["ingressProfiles"][0].clone(),
        output("ingressIP"),
    );
    let ingresses =
        json!([{"name": "apps-public", "visibility": "Public", "ip": "192.0.2.9"}, ingress]);
    let properties =
        json!({"ingressProfiles": ingresses, "clusterProfile": {"version": "4.19.99"}});
    azure.edit(
        &name,
        json!({"tags": {"policy": "added"}, "properties": properties}),
    )?;
    azure.age(&name, 170)?;
    claim.poll().await?;
    claim
        .cloud("the new version", || output("version") == "4.19.99")
        .await?;
    ensure!(
        claim.azure_writes() == ["PUT"] && output("ingressIP") == address,
        "{:?}",
        claim.azure_writes()
    );

    azure.age(&name, 20)?;
    claim.poll().await?;
    claim
        .cloud("the renewal", || azure.kubeconfig_renewals(&name) == 1)
        .await?;
    claim
        .edit(json!({"tags": {"team": null, "cost": "b"}}))
        .await?;
    claim
        .cloud("the new tags", || cluster()["tags"]["cost"] == "b")
        .await?;
    ensure!(
        cluster()["tags"]["policy"] == "added" && cluster()["tags"]["team"].is_null(),
        "{}",
        cluster()["tags"]
    );
    eventually(hub, "the new kubeconfig in Vault", async || {
        let stored = hub
            .vault
            .kv_metadata(text(&entry["mount"]), text(&entry["path"]))
            .await?
            .context("no entry")?;
        ensure!(stored["current_version"] == 2, "{stored}");
        Ok(())
    })
    .await?;
    claim.settled().await?;
    ensure!(
        claim.azure_writes() == ["PUT", "PATCH", "PATCH"],
        "{:?}",
        claim.azure_writes()
    );

    // Somebody else's update has failed. Ours shows why, and mends the cluster once that is put
    // right.
    let cause = "The provided subnet 'worker' is invalid: must have network security group 'aro-nsg' attached.";
    azure.fail_updates(prefix, Some(Error::new("InvalidLinkedVNet", cause)));
    azure.edit(
        &name,
        json!({"properties": {"provisioningState": "Failed"}}),
    )?;
    claim.poll().await?;
    let message = claim.says("aro-nsg").await?;
    ensure!(!message.contains("delete"), "{message}");
    azure.fail_updates(prefix, None);
    claim.in_azure("Succeeded").await?;
    claim.settled().await?;
    ensure!(!claim.azure_writes().contains(&"DELETE".into()));
    claim.tear_down().await
}
