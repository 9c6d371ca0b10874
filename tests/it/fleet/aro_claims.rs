//! An `Aro` claim that is scaled, upgraded and deleted on a whole hub, under each builder.

use std::sync::Arc;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use testkit::kube::{ApiServer, condition, is_true, text};
use testkit::vault::Vault;
use testkit::wait;
use testkit::world::{Builder, Clusters, Setup, World};

use super::day_two::INSTALLED;
use crate::lifecycle::tenant::Tenant;
use crate::scenario;

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_claim_is_scaled_upgraded_and_torn_down_under_either_builder() -> Result<()> {
    let _turn = scenario::BUSY_HUB.lock().await;
    let vault = Arc::new(Vault::start_tls().await?);
    let (server, clusters) = tokio::try_join!(ApiServer::start(), Clusters::start(vault.clone()))?;
    let setup = Setup {
        provider_args: ["--poll-interval", "5s"].map(String::from).into(),
        ..Setup::default()
    };
    let world = World::start_with(&crate::BUILT, &setup, server, vault, clusters).await?;
    world.connect_to_clouds(&["Aro"]).await?;
    let lives = tokio::try_join!(
        life(&world, Builder::Workspace, "grow-a"),
        life(&world, Builder::Native, "grow-b")
    );
    lives
        .map(drop)
        .inspect_err(|_| eprintln!("{}", world.diagnosis()))
}

async fn life(world: &World, builder: Builder, namespace: &str) -> Result<()> {
    let operators = world.own_aro_cluster(namespace, INSTALLED, 3).await?;
    operators
        .add_gate("ack-4.19-removed-apis", "Check for removed APIs.")
        .await?;
    let mut tenant = Tenant::built_by(builder, "Aro", namespace)?;
    if builder == Builder::Native {
        let identities = json!({"spec": {"servicePrincipalSecret": null}});
        slipway_api::merge(&mut tenant.manifest, identities);
    }
    tenant.build(world).await?;
    let edit = async |spec: Value| {
        world
            .kube
            .patch(&tenant.claim, &json!({"spec": spec}))
            .await
    };

    let pools = json!({"batch": {"count": 2, "spot": true}});
    edit(json!({"version": "4.20.15", "workers": {"count": 4}, "machinePools": pools})).await?;
    let quotes_gate = |claim: &Value| {
        text(&condition(claim, "FleetReady")["message"]).contains("Check for removed APIs")
    };
    let claim = world
        .wait_for(&tenant.claim, "the gate", quotes_gate)
        .await?;
    ensure!(is_true(&claim, "Ready") && claim["status"]["version"] == INSTALLED);
    edit(json!({"acknowledgeUpgradeTo": "4.20"})).await?;
    let is_upgraded = |claim: &Value| {
        [
            &claim["status"]["version"],
            &claim["status"]["workerVersion"],
        ] == ["4.20.15"; 2]
    };
    world
        .wait_for(&tenant.claim, "the upgrade", is_upgraded)
        .await?;
    ensure!(operators.history().await? == [INSTALLED, "4.20.15"]);
    wait::until("the machines", || async {
        let replicas = operators.replicas().await?.join(" ");
        let expected = "slipway-batch-1=1 slipway-batch-2=1 slipway-batch-3=0 \
                        worker-eastus1=2 worker-eastus2=1 worker-eastus3=1";
        ensure!(replicas == expected, "{replicas}");
        Ok(())
    })
    .await?;
    if builder == Builder::Native {
        // The install, and the one update that prepares the identities.
        let writes = world.clusters.native.writes(namespace);
        let methods = Vec::from_iter(writes.iter().filter_map(|it| it.split(' ').next()));
        ensure!(methods == ["PUT", "PATCH"], "{writes:?}");
    }

    tenant.unprotect(&world.kube).await?;
    world.kube.delete(&tenant.claim).await?;
    tenant.leaves_nothing(world).await
}
