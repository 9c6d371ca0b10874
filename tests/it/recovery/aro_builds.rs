//! ARO builds that Azure refuses, or accepts and then fails.

use anyhow::{Result, ensure};
use serde_json::json;
use testkit::azure::Error;
use testkit::cloud::UNKNOWN_PRINCIPAL;
use testkit::kube::{condition, text};
use testkit::world::{CLIENT_SECRET, World};

use super::claim::Claim;

pub async fn a_failed_install_keeps_its_cause_and_builds_once_corrected(hub: &World) -> Result<()> {
    let claim = Claim::new(hub, "Aro", "late", json!({}))?;
    claim.add_secrets(&[]);
    // Azure itself finds a mistyped object id, before there is a Workspace.
    claim
        .create_with(json!({"spObjectId": UNKNOWN_PRINCIPAL, "spClientSecret": "mistyped-secret"}))
        .await?;
    let found = claim
        .until("ObjectIdWrong", |it| {
            condition(it, "NetworkReady")["reason"] == "ObjectIdWrong"
        })
        .await?;
    ensure!(
        text(&condition(&found, "NetworkReady")["message"]).contains("spObjectId")
            && claim.workspace().is_err()
    );
    claim
        .edit_secret(json!({"spClientSecret": "mistyped-secret"}))
        .await?;

    let first = claim.stuck("PrincipalRefused").await?;
    claim
        .cloud("a second attempt", || claim.azure_writes().len() >= 3)
        .await?;
    claim.in_azure("Failed").await?;
    ensure!(
        claim.azure_writes()[..3] == ["PUT", "DELETE", "PUT"],
        "{:?}",
        claim.azure_writes()
    );
    ensure!(
        claim
            .reasons()
            .last()
            .is_some_and(|last| last == "PrincipalRefused"),
        "{:?}",
        claim.reasons()
    );
    ensure!(
        first.contains("owner must act") && !first.contains("mistyped-secret"),
        "{first}"
    );

    claim.edit_secret(json!({})).await?;
    claim.settled().await?;
    ensure!(
        claim
            .clouds
            .azure
            .client_secret(&claim.name().await?)
            .as_deref()
            == Some(CLIENT_SECRET)
    );
    ensure!(
        !claim.reasons().contains(&"AlreadyExists".into())
            && !claim.azure_writes().contains(&"PATCH".into())
    );
    claim.tear_down().await
}

pub async fn a_failed_install_leaves_nothing_when_its_claim_is_deleted(hub: &World) -> Result<()> {
    let claim = Claim::new(hub, "Aro", "given-up", json!({}))?;
    let inner = json!([{"code": "ZonalAllocationFailed", "message": "Allocation failed. There is no capacity in this zone."}]);
    let failure =
        Error::new("DeploymentFailed", "Deployment failed. Please see details.").details(inner);
    claim
        .clouds
        .azure
        .fail_creates(&claim.prefix, Some(failure));
    claim.create().await?;
    claim.says("There is no capacity in this zone").await?;
    claim.tear_down().await
}

pub async fn refused_values_are_corrected_in_the_same_claim(hub: &World) -> Result<()> {
    let claim = Claim::new(hub, "Aro", "refused", json!({"domain": "taken"}))?;
    let (azure, prefix) = (&claim.clouds.azure, &claim.prefix);
    let taken =
        json!({"location": "westeurope", "properties": {"clusterProfile": {"domain": "taken"}}});
    azure.plant("strangers", "strangers", taken);
    azure.restrict_size(prefix, Some("Standard_D4s_v5"));
    claim.create().await?;
    ensure!(
        claim
            .stuck("SizeNotOffered")
            .await?
            .starts_with("spec.workers.machineSize")
    );

    claim
        .edit(json!({"workers": {"machineSize": "Standard_D8s_v3", "count": 4}}))
        .await?;
    ensure!(claim.stuck("DomainTaken").await?.starts_with("spec.domain"));
    azure.hold(prefix, true);
    claim.edit(json!({"domain": "free"})).await?;
    // One operation at a time is let through, until the install with the new domain is the one that
    // is held.
    let name = claim.name().await?;
    claim
        .cloud("an install with the new domain", || {
            let is_new = azure
                .cluster(&name)
                .is_some_and(|it| it["properties"]["clusterProfile"]["domain"] == "free");
            azure.hold(prefix, is_new);
            is_new
        })
        .await?;

    // This correction comes too late: the install that is under way succeeds.
    claim.edit(json!({"workers": {"count": 5}})).await?;
    claim
        .cloud("the edit", || {
            claim
                .workspace()
                .is_ok_and(|it| it["spec"]["forProvider"]["varmap"]["worker_count"] == 5)
        })
        .await?;
    azure.hold(prefix, false);
    ensure!(
        claim
            .stuck("FixedValueChanged")
            .await?
            .starts_with("spec.workers.count")
    );
    claim.edit(json!({"workers": {"count": 4}})).await?;
    let ready = claim.settled().await?;

    let workers = &azure.cluster(&name).unwrap_or_default()["properties"]["workerProfiles"][0];
    ensure!(
        (&workers["vmSize"], &workers["count"]) == (&json!("Standard_D8s_v3"), &json!(4)),
        "{workers}"
    );
    ensure!(ready["status"]["fixed"]["workers.count"] == "4");
    ensure!(
        claim.edit(json!({"workers": {"count": 5}})).await.is_err(),
        "a built cluster's workers were changed"
    );
    claim.tear_down().await
}

pub async fn a_cluster_that_is_not_ours_or_has_worked_is_never_deleted(hub: &World) -> Result<()> {
    let claim = Claim::new(hub, "Aro", "foreign", json!({}))?;
    let azure = &claim.clouds.azure;
    // Without an object id the Workspace waits, which leaves time to put a cluster in its way.
    claim.create_with(json!({"spObjectId": null})).await?;
    let name = claim.name().await?;
    let failed = json!({"provisioningState": "Failed"});
    azure.plant(
        &name,
        &name,
        json!({"tags": {"slipway-owner": "another-hub/foreign/aro/ledger"}, "properties": failed}),
    );
    claim.edit_secret(json!({})).await?;
    claim.stuck("AlreadyExists").await?;

    // Now it is ours, as after a loss of the state, and it is an update that has failed.
    let tags = claim.workspace()?["spec"]["forProvider"]["varmap"]["tags"].clone();
    azure.age(&name, 2)?;
    let updated = k8s_openapi::jiff::Timestamp::now().to_string();
    azure.edit(
        &name,
        json!({"tags": tags, "systemData": {"lastModifiedAt": updated}}),
    )?;
    claim.stuck("FixedValueChanged").await?;

    azure.edit(
        &name,
        json!({"tags": {"slipway-owner": "another-hub/foreign/aro/ledger"}}),
    )?;
    claim.delete().await?;
    claim.gone_from_the_hub().await?;
    ensure!(
        azure.cluster(&name).is_some() && claim.azure_writes().is_empty(),
        "{:?}",
        claim.azure_writes()
    );
    Ok(())
}
