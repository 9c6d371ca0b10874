//! The provider as a process: starting, leading, reporting and stopping.

use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result};
use serde_json::json;
use testkit::kube::Ref;
use testkit::process::{Process, Scratch};
use testkit::wait;
use tokio::sync::Semaphore;

use super::publication::{Publication, values, vault_writes};
use super::rig::{CANARY, Rig};
use testkit::tap::Fault;

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn it_is_healthy_but_not_ready_until_its_kinds_are_served_and_then_reports_metrics()
-> Result<()> {
    let rig = Rig::new().await?;
    rig.taps.inject(|call| {
        call.path
            .ends_with("/vaultpublications")
            .then_some(Fault::Answer(404, "404 page not found"))
    });
    let provider = rig.spawn(&[])?;
    provider
        .wait_for_log("waiting for the API server to serve a kind")
        .await?;
    assert_eq!(
        [
            provider.get("/healthz").await?.0,
            provider.get("/readyz").await?.0
        ],
        [200, 503]
    );

    rig.taps.heal();
    Publication::published(&rig, "prod").await?;
    Publication::new(&rig, "waiting")
        .apply(&rig, json!({}))
        .await?;
    assert_eq!(provider.get("/readyz").await?.0, 200);
    for series in [
        r#"slipway_reconciles_total{kind="VaultPublication",result="success",reason="Available"}"#,
        r#"slipway_reconciles_total{kind="VaultPublication",result="waiting",reason="SourceMissing"}"#,
        r#"slipway_reconcile_duration_seconds_count{kind="VaultPublication"}"#,
        r#"slipway_managed_resources{kind="VaultPublication",ready="True",synced="True",reason="Available"} 1"#,
        r#"slipway_managed_resources{kind="VaultPublication",ready="False",synced="True",reason="SourceMissing"} 1"#,
        "slipway_leader 1",
    ] {
        provider.wait_for_metric(series).await?;
    }
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn a_signal_lets_the_reconcile_under_way_finish_and_hands_the_lease_over() -> Result<()> {
    let rig = Rig::new().await?;
    let leader = rig.spawn(&["--leader-election"])?;
    leader.wait_for_log("leading").await?;
    let gate = Arc::new(Semaphore::new(0));
    let fault = Fault::Gate(gate.clone());
    rig.taps
        .inject(move |call| (call.server == "vault" && call.is_write()).then(|| fault.clone()));
    let it = Publication::new(&rig, "prod");
    it.set_source(&rig, &values(1)).await?;
    it.apply(&rig, json!({})).await?;
    wait::until("the first write", || async {
        (vault_writes(&rig) > 0).then_some(()).context("not sent")
    })
    .await?;

    leader.process.signal("TERM")?;
    leader
        .wait_for_log("finishing the reconciles under way")
        .await?;
    gate.add_permits(1);
    assert!(leader.process.wait_for_exit().await?.success());
    it.wait_until_settled(&rig).await?;
    let lease = Ref::namespaced(
        "coordination.k8s.io/v1",
        "Lease",
        &rig.namespace,
        "provider-slipway",
    );
    assert_eq!(
        rig.kube.get(&lease).await?.context("no Lease")?["spec"].get("holderIdentity"),
        None
    );
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn a_standby_waits_and_a_leader_that_is_cut_off_stops_before_it_takes_over() -> Result<()> {
    let rig = Rig::new().await?;
    let flags = ["--leader-election", "--lease-duration=9s"];
    let leader = rig.spawn(&flags)?;
    leader.wait_for_log("leading").await?;
    let standby = rig.spawn(&flags)?;
    standby.wait_for_log("waiting to lead").await?;
    let it = Publication::published(&rig, "prod").await?;
    assert_eq!(standby.get("/readyz").await?.0, 200);
    standby.wait_for_metric("slipway_leader 0").await?;

    rig.taps.inject(|call| {
        (call.path.contains("/leases") && call.method != "GET").then_some(Fault::Hang)
    });
    assert_eq!(leader.process.wait_for_exit().await?.code(), Some(1));
    assert!(leader.process.logs().contains("lost the Lease"));
    assert!(!standby.process.logs().contains("reconcile ended"));

    rig.taps.heal();
    it.set_source(&rig, &values(2)).await?;
    it.wait_for_entry(&rig, &values(2)).await?;
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn deleting_the_lease_makes_no_second_leader() -> Result<()> {
    let rig = Rig::new().await?;
    let flags = ["--leader-election", "--lease-duration=9s"];
    let leader = rig.spawn(&flags)?;
    leader.wait_for_metric("slipway_leader 1").await?;
    let standby = rig.spawn(&flags)?;
    standby.wait_for_log("waiting to lead").await?;
    let lease = Ref::namespaced(
        "coordination.k8s.io/v1",
        "Lease",
        &rig.namespace,
        "provider-slipway",
    );
    let holder = async || {
        anyhow::Ok(
            rig.kube.wait_for(&lease, "its return", |_| true).await?["spec"]["holderIdentity"]
                .take(),
        )
    };
    let first = holder().await?;
    for _ in 0..4 {
        rig.kube.delete(&lease).await?;
        assert_eq!(holder().await?, first);
    }
    standby.wait_for_metric("slipway_leader 0").await?;
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs provider-slipway, which `cargo xtask test` builds"]
async fn a_broken_kubeconfig_is_a_clear_error_that_does_not_quote_it() -> Result<()> {
    let scratch = Scratch::new()?;
    let mut command = Command::new(testkit::repo::program("provider-slipway"));
    command.env_clear().env(
        "KUBECONFIG",
        scratch.write("kubeconfig", format!("users: [{{token: {CANARY}"))?,
    );
    let provider = Process::spawn("provider-slipway", command.arg("--metrics-address="))?;
    assert_eq!(provider.wait_for_exit().await?.code(), Some(1));
    let logs = provider.logs();
    assert!(
        logs.contains("set KUBECONFIG") && !logs.contains(CANARY),
        "{logs}"
    );
    Ok(())
}
