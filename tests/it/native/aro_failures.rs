//! What goes wrong with an ARO cluster, each followed to its recovery.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::json;
use testkit::azure::{Error, Outage};
use testkit::wait::until;

use super::cluster::{Cluster, GROUP};
use super::hub::{Hub, same};

pub async fn a_create_that_is_refused_or_fails(hub: &Hub) -> Result<()> {
    let cluster = Cluster::aro(hub).await?;
    let (azure, name) = (&hub.azure, &cluster.name);
    azure.withdraw_version(name, Some("4.19.20"));
    azure.refuse_creates(name, Some(Error::quota()));
    cluster.create(json!({"version": "4.19.20"})).await?;
    cluster
        .fails("VersionNotOffered", "use one of 4.19.21")
        .await?;
    same(cluster.writes(), json!([]))?;
    cluster.edit(json!({"version": "4.19.21"})).await?;
    cluster
        .fails("CloudRefused", "ResourceQuotaExceeded")
        .await?;

    azure.fail_creates(
        name,
        Some(Error::new("InvalidLinkedVNet", "The subnet is too small.")),
    );
    azure.refuse_creates(name, None);
    cluster
        .fails("CreateFailed", "InvalidLinkedVNet: The subnet is too small")
        .await?;
    cluster
        .waits("The last attempt ended with InvalidLinkedVNet")
        .await?;
    azure.fail_creates(name, None);
    cluster.settled().await?;
    same(
        &azure.writes(name)[..3],
        json!(["PUT", "DELETE", "PUT"].map(|it| format!("{it} {name}"))),
    )?;

    // A version that is withdrawn after the install does not matter.
    azure.withdraw_version(name, Some("4.19.21"));
    cluster.polled().await?;
    cluster.settled().await?;
    cluster.destroy().await
}

pub async fn updates_and_deletions_that_fail_or_must_wait(hub: &Hub) -> Result<()> {
    let cluster = Cluster::aro(hub).await?;
    let (azure, name) = (&hub.azure, &cluster.name);
    let state = || cluster.in_cloud()["properties"]["provisioningState"].take();
    cluster.create(json!({})).await?;
    cluster.settled().await?;

    azure.set_busy(name, true);
    let seen = cluster.change(json!({"tags": {"team": "a"}})).await?;
    same(&seen["state"], json!("AdminUpdating"))?;
    same(cluster.writes(), json!(["PUT"]))?;
    azure.fail_updates(name, Some(Error::internal()));
    azure.set_busy(name, false);
    let seen = cluster.fails("UpdateFailed", "InternalServerError").await?;
    ensure!(
        seen["outputs"]["usable"] == true && cluster.is_ready().await?,
        "{seen}"
    );
    azure.fail_updates(name, None);
    cluster.reaches(state, json!("Succeeded")).await?;
    same(&cluster.in_cloud()["tags"]["team"], json!("a"))?;

    azure.set_busy(name, true);
    azure.fail_deletes(
        name,
        Some(Error::new("ScopeLocked", "The group is locked.")),
    );
    cluster.begin_deletion().await?;
    cluster
        .waits("waiting for Azure to end the state AdminUpdating")
        .await?;
    same(cluster.count("DELETE"), json!(0))?;
    azure.set_busy(name, false);
    cluster.fails("DeletionFailed", "ScopeLocked").await?;
    azure.fail_deletes(name, None);
    cluster.destroy().await
}

pub async fn a_deletion_waits_for_the_install(hub: &Hub) -> Result<()> {
    let cluster = Cluster::aro(hub).await?;
    hub.azure.hold(&cluster.name, true);
    hub.azure
        .fail_creates(&cluster.name, Some(Error::internal()));
    cluster.create(json!({})).await?;
    cluster.waits("Azure is installing").await?;
    cluster.begin_deletion().await?;
    cluster
        .waits("waiting for Azure to end the state Creating")
        .await?;
    hub.azure.hold(&cluster.name, false);
    cluster.destroy().await?;
    same(cluster.writes(), json!(["PUT", "DELETE"]))
}

pub async fn throttling_is_honoured(hub: &Hub) -> Result<()> {
    const PAUSES: u64 = 4;
    let cluster = Cluster::aro(hub).await?;
    cluster.create(json!({})).await?;
    cluster.settled().await?;
    let started = Instant::now();
    hub.azure.set_outage(&cluster.name, Some(Outage::Throttled));
    until("more requests", || async {
        let now = format!("{:?}", started.elapsed());
        let request =
            json!({"metadata": {"annotations": {"crossplane.io/reconcile-requested-at": now}}});
        hub.kube.patch(&cluster.at, &request).await?;
        let calls = cluster.calls();
        ensure!(calls.iter().filter(|call| call.status == 429).count() as u64 > PAUSES);
        Ok(())
    })
    .await?;
    // Each 429 asks for a second's pause. A slow machine only adds to this time.
    ensure!(
        started.elapsed() >= Duration::from_secs(PAUSES),
        "a pause was cut short"
    );
    cluster
        .fails("Throttled", "SubscriptionRequestsThrottled")
        .await?;
    ensure!(cluster.is_ready().await?, "throttling has made it unready");
    hub.azure.set_outage(&cluster.name, None);
    cluster.settled().await?;
    cluster.destroy().await
}

pub async fn a_hidden_or_vanished_cluster_is_not_rebuilt(hub: &Hub) -> Result<()> {
    let cluster = Cluster::aro(hub).await?;
    let (azure, name) = (&hub.azure, &cluster.name);
    cluster.create(json!({})).await?;
    cluster.settled().await?;
    cluster.log_in(&azure.stranger_login()).await?;
    cluster
        .fails("PermissionDenied", "AuthorizationFailed")
        .await?;
    cluster.log_in(&azure.login_of(name)).await?;
    cluster.settled().await?;

    azure.remove(name);
    let seen = cluster
        .fails("ClusterMissing", "never built in its place")
        .await?;
    same(&seen["outputs"]["usable"], json!(false))?;
    // A restore drops the status.
    hub.kube.patch_status(&cluster.at, &json!(null)).await?;
    cluster
        .fails("ClusterMissing", "never built in its place")
        .await?;
    azure.plant(GROUP, name, json!({}));
    cluster.polled().await?;
    cluster
        .fails("ClusterMissing", "never built in its place")
        .await?;

    azure.hide(name, true);
    cluster.begin_deletion().await?;
    cluster
        .fails("PermissionDenied", "AuthorizationFailed")
        .await?;
    azure.hide(name, false);
    cluster.delete().await?;
    same(cluster.writes(), json!(["PUT"]))
}

pub async fn anothers_cluster_is_untouched(hub: &Hub) -> Result<()> {
    let cluster = Cluster::aro(hub).await?;
    let tags = json!({"slipway-owner": "AroCluster/another"});
    hub.azure.plant(GROUP, &cluster.name, json!({"tags": tags}));
    cluster.create(json!({})).await?;
    cluster.fails("NotOurs", "another owner mark").await?;
    cluster.delete().await?;
    ensure!(
        cluster.connection().await.is_err(),
        "its credentials were published"
    );
    ensure!(cluster.calls().iter().all(|call| call.method == "GET"));
    same(&cluster.in_cloud()["tags"], tags)
}
