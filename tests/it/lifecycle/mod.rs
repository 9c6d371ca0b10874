//! What happens to a cluster after it is built: deletion, release, restore, upgrade, and an older
//! Composition.

mod access;
pub mod fixtures;
mod guards;
mod migration;
pub mod policies;
mod rebuild;
mod release;
mod restore;
mod retirement;
mod rollout;
mod sandbox;
mod status;
mod takeover;
mod teardown;
pub mod tenant;
mod vault_move;

use std::sync::Arc;

use anyhow::{Result, ensure};
use testkit::kube::ApiServer;
use testkit::vault::Vault;
use testkit::world::{Builder, Clusters, World};

use crate::scenario::{self, Scenario, scenarios};

const CLAIMS: &str = "crossplane.redhat-cop.com/v1alpha1";
const PAUSED: &str = "crossplane.io/paused";

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager, kubectl, vault and moto"]
async fn every_scenario_ends_well_with_workspaces() -> Result<()> {
    run_under_the_guards(Builder::Workspace).await
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager, kubectl, vault and moto"]
async fn every_scenario_ends_well_with_the_native_builder() -> Result<()> {
    run_under_the_guards(Builder::Native).await
}

/// A hub costs most of a minute to start, so the scenarios share one and run side by side, each in
/// a namespace of its own. `SLIPWAY_SCENARIO` picks some by parts of their names.
async fn run_under_the_guards(builder: Builder) -> Result<()> {
    let _turn = scenario::BUSY_HUB.lock().await;
    let vault = Arc::new(Vault::start_tls().await?);
    let (server, spare, clusters) = tokio::try_join!(
        ApiServer::start(),
        ApiServer::start(),
        Clusters::start(vault.clone())
    )?;
    let old_claims = migration::hub_of_2023(&server.admin()?).await?;
    let (hub, empty_hub) = tokio::try_join!(
        guarded(World::start_on(
            &crate::BUILT,
            server,
            vault.clone(),
            clusters.clone()
        )),
        guarded(World::start_on(&crate::BUILT, spare, vault, clusters)),
    )?;
    let (hub, empty_hub) = (&hub, &empty_hub);
    let kinds = ["Aro", "Rosa"];
    tokio::try_join!(
        hub.connect_to_clouds(&kinds),
        empty_hub.connect_to_clouds(&kinds),
        restore::keep_apart(empty_hub)
    )?;

    let sandbox_kind = kinds[builder as usize];
    let mut scenarios: Vec<Scenario<'_>> = scenarios![
        teardown::in_the_foreground_after_every_accident_was_refused(hub, builder),
        teardown::in_the_background_with_the_secret_gone_and_the_cluster_unreachable(hub, builder),
        teardown::with_the_namespace(hub, builder),
        teardown::during_the_install(hub, builder),
        teardown::after_a_failed_install(hub, builder, "Aro"),
        teardown::of_a_claim_that_never_got_a_cluster(hub, builder),
        access::is_merged_with_its_cluster_and_does_not_delay_the_teardown(hub, builder),
        release::keeps_everything_and_the_same_claim_takes_it_up(hub, builder),
        release::leaves_a_cluster_that_no_delete_reaches(hub, builder),
        release::can_be_interrupted_at_every_step(hub, builder),
        restore::objects_first(hub, empty_hub, builder),
        restore::git_amid_a_whole_backup(hub, empty_hub, builder),
        restore::claims_first_but_paused(hub, empty_hub, builder),
        restore::composite_first_and_the_rest_late(hub, empty_hub, builder),
        sandbox::ends_in_order_and_leaves_only_its_claim(hub, builder, sandbox_kind),
        status::follows_two_clusters_from_the_claim_to_the_end(hub, builder),
    ];
    let further: Vec<Scenario<'_>> = match builder {
        Builder::Workspace => scenarios![migration::harms_nothing_and_the_documented_steps_work(
            hub,
            &old_claims
        )],
        Builder::Native => scenarios![
            teardown::of_a_claim_with_a_version_that_is_not_offered(hub, "Aro"),
            teardown::of_a_claim_with_a_version_that_is_not_offered(hub, "Rosa"),
            // A Workspace's stand-in is the same for both clouds.
            teardown::after_a_failed_install(hub, builder, "Rosa"),
        ],
    };
    scenarios.extend(further);
    let wanted = std::env::var("SLIPWAY_SCENARIO").unwrap_or_default();
    // It needs both builders, and is run once.
    let mut last: Vec<Scenario<'_>> = match builder {
        Builder::Workspace => scenarios![rebuild::from_git_and_vault_alone(hub, empty_hub)],
        Builder::Native => Vec::new(),
    };
    for scenarios in [&mut scenarios, &mut last] {
        scenarios.retain(|(name, _)| wanted.split(',').any(|part| name.contains(part)));
    }
    ensure!(
        !scenarios.is_empty() || !last.is_empty(),
        "no scenario's name contains {wanted:?}"
    );

    let mut failed = scenario::run_all(scenarios).await;
    if failed.is_empty() {
        failed = scenario::run_all(last).await;
    }
    if !failed.is_empty() {
        eprintln!(
            "{}\n\nThe second hub:\n{}",
            hub.diagnosis(),
            empty_hub.diagnosis()
        );
    }
    ensure!(failed.is_empty(), "failed: {failed:#?}");
    Ok(())
}

pub async fn guarded(world: impl Future<Output = Result<World>>) -> Result<World> {
    let world = world.await?;
    policies::install(&world.kube).await?;
    for kind in ["Aro", "Rosa"] {
        policies::catch_up(&world.kube, kind).await?;
    }
    Ok(world)
}
