//! A new claim adopts a cluster that a 2023 Composition has built, as the migration page describes.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use testkit::kube::{Ref, condition, is_true, text};
use testkit::world::{World, profile};
use testkit::{hub, yaml};

use super::PAUSED;
use super::migration::OldClaim;
use super::tenant::until;
use crate::cli::slipway;
use crate::provider::rig::API;

/// The old claim has been released, and its cluster has been published and registered by hand.
pub async fn by_adoption(world: &World, old: &OldClaim) -> Result<()> {
    let (kube, hub_name) = (&world.kube, &old.claim.name);
    for kind in ["FleetRegistration", "VaultPublication"] {
        let by_hand = Ref::cluster(API, kind, hub_name);
        kube.delete(&by_hand).await?;
        kube.wait_until_gone(&by_hand).await?;
    }
    let registered = run_in_the_cloud(world, old).await?;
    let claim = claim_it(world, old).await?;

    let names_workspace = |claim: &Value| {
        let cluster = condition(claim, "ClusterReady");
        cluster["reason"] == "AlreadyManaged" && text(&cluster["message"]).contains(PAUSED)
    };
    until(
        world,
        &claim,
        "the old Workspace to be found",
        names_workspace,
    )
    .await?;
    let writes = world.clusters.native.writes(cluster_name(old));
    ensure!(writes.is_empty(), "{writes:?}");

    let pause = json!({"metadata": {"annotations": {PAUSED: "true"}}});
    kube.patch(&Ref::of(&old.composed[0]), &pause).await?;
    let adopted = until(world, &claim, "Ready", |claim| is_true(claim, "Ready")).await?;
    let now = kube.get(&Ref::of(&registered)).await?.unwrap_or_default();
    ensure!(
        adopted["status"]["connection"]["hubName"] == **hub_name
            && now["metadata"]["uid"] == registered["metadata"]["uid"],
        "the cluster has not kept its entry on the hub: {:#}",
        adopted["status"]
    );
    Ok(())
}

/// Those Compositions named a cluster after its composite.
fn cluster_name(old: &OldClaim) -> &str {
    text(&old.composite["metadata"]["name"])
}

/// Puts the cluster into its cloud's stand-in. Gives its ManagedCluster, which now has its address.
async fn run_in_the_cloud(world: &World, old: &OldClaim) -> Result<Value> {
    let (clouds, name) = (&world.clusters.native, cluster_name(old));
    let as_in_2023 = match old.claim.kind.as_str() {
        "Rosa" => json!({"hypershift": {"enabled": false}}),
        _ => json!({}),
    };
    clouds.plant(&old.claim.kind, name, as_in_2023).await?;
    let url = &clouds.outputs(name).context("not planted")?["apiURL"];
    let address = json!({"spec": {"managedClusterClientConfigs": [{"url": url}]}});
    let at = hub::managed_cluster(&old.claim.name);
    world.kube.patch(&at, &address).await
}

/// Applies the claim that `slipway adopt` writes, in a team's namespace that may adopt the cluster.
async fn claim_it(world: &World, old: &OldClaim) -> Result<Ref> {
    let described = world.clusters.native.cluster(cluster_name(old));
    let described = described.context("not planted")?;
    let namespace = format!("heirs-of-{}", old.claim.name);
    let run = slipway(&format!("adopt - -n {namespace}"), described.to_string());
    ensure!(run.code == 0, "{}", run.stderr);

    world.kube.create_namespace(&namespace).await?;
    let limits = json!({"limits": {"adoptable": [described["id"]]}});
    world.kube.apply(&profile(&namespace, limits)).await?;
    let claim = yaml::parse_all(&run.stdout)?.remove(0);
    Ok(Ref::of(&world.kube.create(&claim).await?))
}
