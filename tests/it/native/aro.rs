//! An ARO cluster's ordinary life.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use testkit::azure::{Error, Login, OPERATORS};
use testkit::wait::until;

use super::cluster::{Cluster, FIRST_SECRET, providers};
use super::hub::{Hub, same};

pub async fn is_built_kept_up_to_date_and_deleted(hub: &Hub) -> Result<()> {
    let cluster = Cluster::aro(hub).await?;
    let (azure, name) = (&hub.azure, &cluster.name);
    azure.hold(name, true);
    cluster
        .create(json!({"version": "4.20.3", "workers": {"count": 4}}))
        .await?;
    same(
        &cluster.waits("Azure is installing").await?["state"],
        json!("Creating"),
    )?;
    azure.hold(name, false);
    let outputs = &cluster.settled().await?["outputs"];
    let login = Login::fake(name);
    same(
        [
            &outputs["clusterID"],
            &outputs["apiURL"],
            &outputs["version"],
            &outputs["usable"],
        ],
        json!([cluster.in_cloud()["id"], login.api_url, "4.20.3", true]),
    )?;
    let published = json!({
        "apiURL": login.api_url, "consoleURL": login.console_url,
        "username": login.username, "password": login.password, "kubeconfig": login.kubeconfig,
    });
    same(cluster.connection().await?, published.clone())?;
    cluster.is_silent().await?;

    hub.kube.delete(&cluster.connection_secret()).await?;
    same(
        until("the Secret to be back", || cluster.connection()).await?,
        published,
    )?;

    cluster.edit(json!({"workers": {"count": 5}})).await?;
    cluster
        .fails(
            "FixedValueChanged",
            "workers.count is 5, and the cluster has 4",
        )
        .await?;
    ensure!(
        cluster.is_ready().await?,
        "a refused edit has made it unready"
    );
    cluster.change(json!({"workers": {"count": 4}})).await?;
    same(cluster.writes(), json!(["PUT"]))?;

    azure.age(name, 300)?;
    until("the renewed kubeconfig", || async {
        same(
            cluster.connection().await?["kubeconfig"].contains("renewal 1"),
            json!(true),
        )
    })
    .await?;
    cluster.settled().await?;
    cluster.polled().await?;
    cluster.destroy().await?;
    same(cluster.writes(), json!(["PUT", "PATCH", "DELETE"]))
}

pub async fn a_secret_is_checked_and_rotated(hub: &Hub) -> Result<()> {
    const SECOND: &str = "canary-second";
    let cluster = Cluster::aro(hub).await?;
    let (azure, name) = (&hub.azure, &cluster.name);
    let in_use = || json!(azure.client_secret(name));
    cluster.store_secret(SECOND).await?;
    cluster.create(json!({})).await?;
    cluster.fails("PrincipalRefused", "AADSTS7000215").await?;
    same(cluster.writes(), json!([]))?;
    cluster.store_secret(FIRST_SECRET).await?;
    let first = cluster.reaches(in_use, json!(FIRST_SECRET)).await?;

    cluster.store_secret(SECOND).await?;
    cluster.fails("PrincipalRefused", "AADSTS7000215").await?;
    same(cluster.writes(), json!(["PUT"]))?;

    // ARO stores the second secret although the update fails, so the first must be sent again.
    azure.fail_updates(
        name,
        Some(Error::new("Refused", &format!("{SECOND} lacks a role"))),
    );
    azure.set_principal(&cluster.client_id(), &[FIRST_SECRET, SECOND]);
    cluster
        .fails("UpdateFailed", "[hidden] lacks a role")
        .await?;
    azure.fail_updates(name, Some(Error::internal()));
    cluster.fails("UpdateFailed", "InternalServerError").await?;
    cluster.store_secret(FIRST_SECRET).await?;
    azure.set_principal(&cluster.client_id(), &[FIRST_SECRET]);
    let last_sent = || {
        let last = hub
            .writes(name)
            .pop()
            .map(|call| call.body)
            .unwrap_or_default();
        last["properties"]["servicePrincipalProfile"]["clientSecret"].clone()
    };
    until("the first secret to be sent", || async {
        same(last_sent(), json!(FIRST_SECRET))
    })
    .await?;
    azure.fail_updates(name, None);
    let again = cluster.reaches(in_use, json!(FIRST_SECRET)).await?;
    same(&again["outputs"], first["outputs"].clone())?;

    azure.set_principal(&cluster.client_id(), &[SECOND]);
    cluster.store_secret(SECOND).await?;
    let rotated = cluster.reaches(in_use, json!(SECOND)).await?;
    ensure!(rotated["outputs"]["principalDigest"] != first["outputs"]["principalDigest"]);
    cluster.destroy().await
}

pub async fn tags_leave_others_alone(hub: &Hub) -> Result<()> {
    let cluster = Cluster::aro(hub).await?;
    let (azure, name) = (&hub.azure, &cluster.name);
    let (tags, owner) = (
        || cluster.in_cloud()["tags"].take(),
        format!("AroCluster/{name}"),
    );
    cluster
        .create(json!({"tags": {"team": "a", "old": "x"}}))
        .await?;
    cluster.settled().await?;
    azure.edit(
        name,
        json!({"tags": {"theirs": "kept", "slipway-owner": null}}),
    )?;
    cluster
        .edit(json!({"tags": {"team": "b", "old": null}}))
        .await?;
    cluster
        .reaches(
            tags,
            json!({"team": "b", "theirs": "kept", "slipway-owner": owner}),
        )
        .await?;

    azure.force_tag(name, Some(("team", "b")));
    cluster.edit(json!({"tags": {"team": "c"}})).await?;
    cluster
        .fails("UpdateFailed", "an Azure Policy undoes it")
        .await?;
    azure.force_tag(name, None);
    cluster
        .reaches(|| tags()["team"].take(), json!("c"))
        .await?;
    cluster.destroy().await
}

/// The fields of a cluster with an identity of this name, and one for each operator.
pub fn identities(name: &str) -> Value {
    let id = |name: &str| {
        format!(
            "{}/Microsoft.ManagedIdentity/userAssignedIdentities/{name}",
            providers()
        )
    };
    let operators = Value::from_iter(OPERATORS.map(|operator| (operator, id(operator))));
    json!({"servicePrincipal": null, "managedIdentities": {"cluster": id(name), "operators": operators}})
}

pub async fn has_managed_identities(hub: &Hub) -> Result<()> {
    let (cluster, twin) = (Cluster::aro(hub).await?, Cluster::aro(hub).await?);
    let (whole, mut lacking) = (identities(&cluster.name), identities(&cluster.name));
    lacking["version"] = "4.20.3".into();
    slipway_api::merge(
        &mut lacking["managedIdentities"],
        json!({"operators": {"ingress": null}}),
    );
    cluster.create(lacking).await?;
    cluster
        .fails("VersionNotOffered", "exactly these operators")
        .await?;
    same(cluster.writes(), json!([]))?;
    // Without a version the set cannot be looked up, and only Azure can refuse it.
    cluster.edit(json!({"version": null})).await?;
    cluster
        .fails("CloudRefused", "PlatformWorkloadIdentityMismatch")
        .await?;
    let seen = cluster.change(whole.clone()).await?;
    same(&seen["outputs"]["principalDigest"], Value::Null)?;
    same(
        &cluster.in_cloud()["identity"]["type"],
        json!("UserAssigned"),
    )?;
    cluster.finds_its_cluster_again().await?;

    twin.create(whole).await?;
    twin.fails("CloudRefused", "DuplicateClientID").await?;
    cluster.destroy().await?;
    twin.settled().await?;
    twin.destroy().await
}

pub async fn identities_are_prepared_once_for_each_minor_version(hub: &Hub) -> Result<()> {
    let cluster = Cluster::aro(hub).await?;
    let (azure, name) = (&hub.azure, &cluster.name);
    let prepared = || {
        cluster.in_cloud()["properties"]["platformWorkloadIdentityProfile"]["upgradeableTo"].take()
    };
    let set_ingress = |identity: Value| {
        let profile = json!({"platformWorkloadIdentities": {"ingress": identity}});
        azure.edit(
            name,
            json!({"properties": {"platformWorkloadIdentityProfile": profile}}),
        )
    };
    cluster.create(identities(name)).await?;
    cluster.change(json!({"upgradeableTo": "4.19.21"})).await?;

    set_ingress(Value::Null)?;
    cluster.edit(json!({"upgradeableTo": "4.20.3"})).await?;
    cluster
        .fails("IdentitiesNotPrepared", "identity for ingress")
        .await?;
    same(cluster.writes(), json!(["PUT"]))?;
    set_ingress(json!({"resourceId": "added-by-hand"}))?;
    cluster.reaches(prepared, json!("4.20.3")).await?;

    cluster.change(json!({"upgradeableTo": "4.20.15"})).await?;
    cluster.is_silent().await?;
    same(cluster.writes(), json!(["PUT", "PATCH"]))?;
    cluster.destroy().await
}
