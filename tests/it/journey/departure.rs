//! The end of a claim that has been deleted.

use anyhow::{Context, Result, ensure};
use testkit::kube::Ref;
use testkit::wait;
use testkit::world::{Builder, World};

use super::arrival::Arrival;
use super::order;

pub async fn all_gone(world: &World, claim: &Ref) -> Result<()> {
    wait::within(
        2 * wait::DEADLINE,
        &format!("the teardown of {claim}"),
        || async {
            world.ensure_healthy()?;
            let objects = world.mirror.objects();
            let left = objects
                .iter()
                .filter(|object| order::belongs_to(object, claim) || Ref::of(object) == *claim);
            let left: Vec<_> = left.map(|object| Ref::of(object).to_string()).collect();
            ensure!(left.is_empty(), "still there: {left:#?}");
            Ok(())
        },
    )
    .await
}

pub async fn leaves(world: &World, arrival: &Arrival) -> Result<()> {
    let claim = Ref::of(&arrival.claim);
    all_gone(world, &claim).await?;
    order::teardown_was_ordered(&world.mirror, &claim, &arrival.managed_cluster)?;

    let (mount, path) = arrival.vault_entry();
    // Only the runner that runs no module can look into Vault at that moment.
    if arrival.builder == Builder::Workspace && world.clouds.is_none() {
        let at_destroy = world.clusters.of(&claim.kind).had_vault_entry_at_destroy();
        ensure!(
            at_destroy.context("the cluster was never destroyed")?,
            "the password left Vault before the cluster was destroyed"
        );
    }
    ensure!(
        world.vault.kv_get(mount, path).await?.is_none(),
        "the Vault entry is still there"
    );
    let copy = path.replacen("clusters/", "slipway-provider/clusters/_records/", 1);
    ensure!(
        world.vault.kv_metadata(mount, &copy).await?.is_none(),
        "the copy of the record is still there"
    );
    Ok(())
}
