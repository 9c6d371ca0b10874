//! Claims are created, edited, released and deleted while the servers around them fail, and then
//! the promises are checked.
//!
//! The seed decides what each tenant does and which faults strike, in what order and for how long.
//! Where they find each program depends on timing. `cargo xtask campaign` runs this with 50 claims.

mod faults;
mod neighbour;
mod tenants;
mod verdict;

use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result};
use fastrand::Rng;
use futures::future::try_join_all;
use testkit::kube::ApiServer;
use testkit::vault::Vault;
use testkit::world::{Clusters, Setup, World};

use self::faults::Faults;
use self::neighbour::Neighbour;
pub use self::neighbour::odd_secret;
use self::tenants::Story;
use crate::lifecycle::guarded;

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager, kubectl, vault and moto"]
async fn the_promises_hold_under_faults() -> Result<()> {
    let (seed, claims) = (
        number("SLIPWAY_CAMPAIGN_SEED", 1)?,
        number("SLIPWAY_CAMPAIGN_CLAIMS", 4)?,
    );
    let vault = Arc::new(Vault::start_tls().await?);
    vault.log_requests().await?;
    let (server, clusters) = tokio::try_join!(ApiServer::start(), Clusters::start(vault.clone()))?;
    // A killed provider's successor waits for the Lease to run out.
    let provider_args = vec!["--lease-duration=10s".into()];
    let setup = Setup {
        provider_args,
        expects_faults: true,
        ..Setup::default()
    };
    let world = guarded(World::start_with(
        &crate::BUILT,
        &setup,
        server,
        vault,
        clusters,
    ))
    .await?;
    world.connect_to_clouds(&["Aro", "Rosa"]).await?;
    let outcome = campaign(&world, &mut Rng::with_seed(seed), claims).await;
    if outcome.is_err() {
        eprintln!("{}", world.diagnosis());
    }
    outcome.with_context(|| format!("with seed {seed} and {claims} claims"))
}

fn number(variable: &str, default: u64) -> Result<u64> {
    std::env::var(variable).map_or(Ok(default), |text| {
        text.parse()
            .with_context(|| format!("{variable} is no number"))
    })
}

async fn campaign(world: &World, rng: &mut Rng, claims: u64) -> Result<()> {
    let started = Instant::now();
    let stories: Vec<_> = (0..claims)
        .map(|number| Story::new(number, claims, rng))
        .collect::<Result<_>>()?;
    let neighbour = Neighbour::move_in(world).await?;
    let faults = Faults::new(world, rng.fork());
    let acted = async {
        try_join_all(stories.iter().map(|story| story.act(world))).await?;
        faults.relent();
        Ok(())
    };
    let checked = async {
        let ((), struck) = tokio::try_join!(acted, faults.strike())?;
        eprintln!("{claims} claims, {:.0?}: {struck}", started.elapsed());
        try_join_all(stories.iter().map(|story| story.ends(world))).await?;
        eprintln!("All had settled after {:.0?}", started.elapsed());
        neighbour.is_refused(world).await?;
        verdict::check(world, &stories).await
    };
    tokio::select! {
        outcome = checked => outcome,
        outcome = faults.supervise() => outcome,
    }
}
