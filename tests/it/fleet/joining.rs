//! Imports that do not end in a cluster that has joined.

use anyhow::{Context, Result};
use serde_json::{Value, json};
use testkit::kube::{condition, items};
use testkit::wait;

use super::obstacles::{BY_POLICY, Obstacle};
use super::rig::{Fleet, IMPORT};

const AGENTS: &str = "open-cluster-management-agent";
const KLUSTERLET_CONFIG: &str = "agent.open-cluster-management.io/klusterlet-config";

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn an_agent_that_does_not_call_back_is_installed_again_with_the_config_that_it_has_been_given()
-> Result<()> {
    let fleet = Fleet::start().await?;
    let prod = fleet.rosa("prod").await?;
    fleet.hub.knobs(&prod.name, |knobs| knobs.offline = true);
    fleet.register(&prod, json!({})).await?;
    assert!(
        fleet
            .says(&prod.registration, "Joining")
            .await?
            .contains("klusterletConfig")
    );
    fleet
        .register(&prod, json!({"klusterletConfig": "proxy"}))
        .await?;
    let is_named = |found: &Value| found["metadata"]["annotations"][KLUSTERLET_CONFIG] == "proxy";
    let cluster = fleet
        .kube
        .wait_for(&prod.managed_cluster, "its config", is_named)
        .await?;
    assert_eq!(fleet.imports(&prod, 1).await?.len(), 1);

    let mut conditions = items(&cluster["status"]["conditions"]).to_vec();
    conditions
        .iter_mut()
        .for_each(|it| it["lastTransitionTime"] = "2001-01-01T00:00:00Z".into());
    fleet
        .kube
        .patch_status(&prod.managed_cluster, &json!({"conditions": conditions}))
        .await?;
    fleet.imports(&prod, 2).await?;
    fleet.hub.knobs(&prod.name, |knobs| knobs.offline = false);
    fleet.ready(&prod.registration).await?;
    fleet.kube.wait_until_gone(&prod.import_secret).await?;
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn an_error_that_the_hub_retries_by_itself_is_shown() -> Result<()> {
    let fleet = Fleet::start().await?;
    let (prod, obstacle) = (
        fleet.rosa("prod").await?,
        Obstacle::dead_webhook(&fleet.remote, AGENTS).await?,
    );
    fleet.register(&prod, json!({})).await?;
    let shown = fleet
        .says_that(
            &prod.registration,
            "Ready",
            "ImportRetrying",
            "dead.example.com",
        )
        .await;
    obstacle.lift(&fleet.remote).await?;
    shown?;
    fleet.ready(&prod.registration).await?;
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn on_an_older_hub_a_failed_reimport_is_not_recorded_as_done_and_is_tried_again() -> Result<()>
{
    let mut fleet = Fleet::start().await?;
    // Only the provider's own timer can then bring the retry.
    fleet.rig.restart(&["--poll-interval=1h"]).await?;
    let prod = fleet.joined("prod").await?;
    fleet
        .kube
        .wait_until_true(&prod.managed_cluster, IMPORT)
        .await?;
    fleet.hub.knobs(&prod.name, |knobs| {
        (knobs.is_old_importer, knobs.klusterlet_lost) = (true, true)
    });
    fleet.says(&prod.registration, "Unavailable").await?;

    let obstacle = Obstacle::policy(&fleet.remote, AGENTS).await?;
    fleet.register(&prod, json!({"reimport": "now"})).await?;
    let has_retried = || {
        fleet
            .hub
            .knobs(&prod.name, |knobs| knobs.failed_imports >= 2)
    };
    let retried = wait::until("a retry", || async {
        has_retried().then_some(()).context("none")
    })
    .await;
    let status = fleet.get(&prod.registration).await?["status"].take();
    obstacle.lift(&fleet.remote).await?;
    retried?;
    assert!(status["atProvider"]["reimported"].is_null(), "{status}");

    let is_done = |found: &Value| found["status"]["atProvider"]["reimported"] == "now";
    let done = fleet
        .kube
        .wait_for(&prod.registration, "the re-import", is_done)
        .await?;
    assert!(condition(&done, "Reimported").is_null());
    fleet.ready(&prod.registration).await?;
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn on_an_older_hub_a_failure_that_no_reconcile_saw_does_not_count_as_done_either()
-> Result<()> {
    let mut fleet = Fleet::start().await?;
    let prod = fleet.joined("prod").await?;
    fleet.hub.knobs(&prod.name, |knobs| {
        (knobs.is_old_importer, knobs.import_paused) = (true, true)
    });
    let obstacle = Obstacle::policy(&fleet.remote, AGENTS).await?;
    let failures = async |fleet: &Fleet, count| {
        let has_failed = || {
            fleet
                .hub
                .knobs(&prod.name, |knobs| knobs.failed_imports >= count)
        };
        wait::until("a failed import", || async {
            has_failed().then_some(()).context("none")
        })
        .await
    };
    let retried = async {
        fleet.register(&prod, json!({"reimport": "now"})).await?;
        let is_started =
            |it: &Value| it["metadata"]["annotations"]["slipway.crossplane.io/reimport"] == "now";
        fleet
            .kube
            .wait_for(&prod.managed_cluster, "the hand-over", is_started)
            .await?;
        fleet.rig.kill();
        fleet
            .hub
            .knobs(&prod.name, |knobs| knobs.import_paused = false);
        failures(&fleet, 1).await?;
        fleet.rig.restart(&[]).await?;
        fleet
            .rig
            .wait_for_event(&prod.registration, "Warning ImportFailed")
            .await?;
        failures(&fleet, 2).await?;
        fleet.get(&prod.registration).await
    };
    let retried = retried.await;
    obstacle.lift(&fleet.remote).await?;
    assert_eq!(retried?["status"]["atProvider"]["reimported"], Value::Null);

    let is_done = |found: &Value| found["status"]["atProvider"]["reimported"] == "now";
    fleet
        .kube
        .wait_for(&prod.registration, "the re-import", is_done)
        .await?;
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_clusters_refusal_names_the_object_and_the_cause() -> Result<()> {
    let fleet = Fleet::start().await?;
    let (prod, namespace) = (
        fleet.rosa("prod").await?,
        slipway_api::provider::PROVIDER_NAMESPACE,
    );
    let obstacle = Obstacle::policy(&fleet.remote, namespace).await?;
    fleet.register(&prod, json!({})).await?;
    let message = fleet.says(&prod.registration, "ClusterRefused").await;
    obstacle.lift(&fleet.remote).await?;
    let message = message?;
    assert!(
        [
            "store serviceaccounts/slipway-provider-",
            namespace,
            BY_POLICY
        ]
        .iter()
        .all(|it| message.contains(it)),
        "{message}"
    );
    fleet.ready(&prod.registration).await?;
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_cluster_set_that_does_not_exist_is_reported() -> Result<()> {
    let fleet = Fleet::start().await?;
    let sets = "cluster.open-cluster-management.io/v1beta2";
    fleet
        .kube
        .install_upstream(&[(sets, "ManagedClusterSet", testkit::kube::Scope::Cluster)])
        .await?;
    let prod = fleet.rosa("prod").await?;
    fleet
        .register(&prod, json!({"clusterSet": prod.name}))
        .await?;
    fleet
        .says_that(
            &prod.registration,
            "ClusterSetFound",
            "ClusterSetNotFound",
            &prod.name,
        )
        .await?;
    fleet.ready(&prod.registration).await?;
    fleet
        .kube
        .apply(&json!({"apiVersion": sets, "kind": "ManagedClusterSet", "metadata": {"name": prod.name}}))
        .await?;
    fleet
        .kube
        .wait_for(&prod.registration, "its end", |it| {
            condition(it, "ClusterSetFound").is_null()
        })
        .await?;
    fleet.finish().await
}
