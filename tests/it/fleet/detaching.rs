//! Deleting a seed and a registration, in the order of a claim's teardown.

use anyhow::Result;
use serde_json::json;
use testkit::kube::Ref;

use super::rig::{Fleet, repository_secret, seeded_objects};
use crate::provider::rig::API;

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn detaching_leaves_argo_cd_running_even_if_a_work_was_told_to_delete_it() -> Result<()> {
    let mut fleet = Fleet::start().await?;
    let prod = fleet.joined("prod").await?;
    fleet
        .seed(&prod, fleet.private_repository("1").await?)
        .await?;
    fleet.ready(&prod.seed).await?;

    fleet.rig.kill();
    let foreground = json!({"spec": {"deleteOption": {"propagationPolicy": "Foreground"}}});
    fleet
        .kube
        .patch(&prod.work("bootstrap"), &foreground)
        .await?;
    fleet.kube.delete(&prod.seed).await?;
    fleet.rig.restart(&[]).await?;
    fleet.kube.wait_until_gone(&prod.seed).await?;
    for stage in ["operator", "instance", "bootstrap"] {
        fleet.kube.wait_until_gone(&prod.work(stage)).await?;
    }
    fleet.remove(&prod.registration).await?;
    assert!(!fleet.exists(&prod.managed_cluster).await?);
    for object in seeded_objects().iter().chain([&repository_secret()]) {
        assert!(
            fleet.remote.get(object).await?.is_some(),
            "{object} was deleted"
        );
    }
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn teardown_ends_without_vault_a_secret_or_the_cluster_and_names_what_it_waits_for()
-> Result<()> {
    let fleet = Fleet::start().await?;
    let prod = fleet.joined("prod").await?;
    fleet
        .seed(&prod, fleet.private_repository("1").await?)
        .await?;
    fleet.ready(&prod.seed).await?;

    // Destroyed a moment ago, so the hub still takes it to be available.
    fleet.hub.knobs(&prod.name, |knobs| {
        (knobs.offline, knobs.lease_still_fresh) = (true, true)
    });
    drop(prod.oauth);
    fleet.rig.vault.seal().await?;
    for name in ["git", "cas", "vault-token"] {
        fleet
            .kube
            .delete(&Ref::secret(&fleet.rig.namespace, name))
            .await?;
    }
    fleet.remove(&prod.seed).await?;
    fleet.kube.delete(&prod.registration).await?;
    let message = fleet
        .says_that(
            &prod.registration,
            "Ready",
            "Detaching",
            "slipway-gitops-bootstrap",
        )
        .await?;
    assert!(
        message.contains("open-cluster-management.io/cleanup") && message.contains("five minutes"),
        "{message}"
    );

    fleet
        .hub
        .knobs(&prod.name, |knobs| knobs.lease_still_fresh = false);
    fleet.kube.wait_until_gone(&prod.registration).await?;
    assert!(!fleet.exists(&prod.managed_cluster).await?);
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_seed_that_no_agent_ever_took_up_can_be_deleted() -> Result<()> {
    let fleet = Fleet::start().await?;
    let prod = fleet.joined("prod").await?;
    // The lease is renewed by one agent and works are applied by another, which can be down alone
    // for good.
    fleet.hub.knobs(&prod.name, |knobs| {
        (knobs.offline, knobs.lease_still_fresh) = (true, true)
    });
    fleet.seed(&prod, json!({})).await?;
    fleet
        .says_that(
            &prod.seed,
            "Ready",
            "InstallingOperator",
            "waiting for the cluster to apply",
        )
        .await?;
    fleet.remove(&prod.seed).await?;
    assert!(!fleet.exists(&prod.work("operator")).await?);
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn unused_credentials_go_with_the_cluster_and_its_name_is_free_once_its_namespace_is_gone()
-> Result<()> {
    let fleet = Fleet::start().await?;
    let prod = fleet.rosa("prod").await?;
    fleet
        .hub
        .knobs(&prod.name, |knobs| knobs.import_paused = true);
    fleet.register(&prod, json!({})).await?;
    fleet
        .kube
        .wait_for(&prod.import_secret, "its creation", |_| true)
        .await?;
    let namespace = Ref::cluster("v1", "Namespace", &prod.name);
    let retain = |value| json!({"metadata": {"annotations": {"open-cluster-management.io/retain-namespace": value}}});
    fleet.kube.patch(&namespace, &retain(Some(""))).await?;
    fleet.remove(&prod.registration).await?;
    assert!(!fleet.exists(&prod.import_secret).await?);

    fleet
        .hub
        .knobs(&prod.name, |knobs| knobs.import_paused = false);
    fleet.register(&prod, json!({})).await?;
    fleet.says(&prod.registration, "NamespaceInUse").await?;
    assert!(!fleet.exists(&prod.managed_cluster).await?);
    fleet.kube.patch(&namespace, &retain(None)).await?;
    fleet.ready(&prod.registration).await?;
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn an_observer_reports_on_another_owners_cluster_and_never_detaches_it() -> Result<()> {
    let fleet = Fleet::start().await?;
    let prod = fleet.joined("prod").await?;
    let writes = fleet.outside_writes();
    let fields =
        json!({"clusterName": prod.name, "credentials": {"mount": "secret", "path": "unused"}});
    let spec = json!({"managementPolicies": ["Observe"], "forProvider": fields});
    let observer = json!({"apiVersion": API, "kind": "FleetRegistration", "metadata": {"name": "observer"}, "spec": spec});
    let observer = Ref::of(&fleet.kube.apply(&observer).await?);
    assert_eq!(
        fleet.ready(&observer).await?["status"]["atProvider"]["clusterSet"],
        "default"
    );
    fleet.remove(&observer).await?;
    assert_eq!(fleet.outside_writes(), writes);
    fleet.finish().await
}
