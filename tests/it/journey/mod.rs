//! An Aro and a Rosa claim for each builder, from creation to the end of their teardown, through
//! the real binaries.
//!
//! `cargo xtask demo` runs this test with its narration on.

mod adoption;
mod arrival;
mod departure;
mod narrator;
mod native;
pub mod order;
pub mod secrecy;
pub mod tenant;

use anyhow::{Context, Result, ensure};
use futures::future::try_join_all;
use serde_json::Value;
use testkit::kube::{Ref, condition, is_true, text};
use testkit::world::{Builder, Clouds, World};
use testkit::{crossplane, wait};

use self::arrival::Arrival;
use self::narrator::Narrator;
use self::tenant::Tenant;

const STAGES: [&str; 6] = [
    "Accepted",
    "NetworkReady",
    "ClusterReady",
    "VaultReady",
    "FleetReady",
    "GitOpsReady",
];

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager, vault and moto"]
async fn both_claims_reach_vault_then_the_fleet_and_leave_in_order() -> Result<()> {
    let _turn = crate::scenario::BUSY_HUB.lock().await;
    let narrator = Narrator::from_env();
    narrator.heading("Starting a hub, a Vault and two API servers that will play the new clusters");
    let world = World::start(&crate::BUILT).await?;
    world.connect_to_clouds(&["Aro", "Rosa"]).await?;
    narrator.cast(world.crossplane.is_real());
    let outcome = journey(&world, &narrator, &[Builder::Workspace, Builder::Native]).await;
    if outcome.is_err() {
        eprintln!("{}", world.diagnosis());
    }
    outcome
}

/// The same on a hub that runs the modules, after which the clouds must be empty.
pub async fn with_modules(world: &World) -> Result<()> {
    journey(world, &Narrator::from_env(), &[Builder::Workspace]).await?;
    let Clouds {
        azure, ocm, aws, ..
    } = world.clouds.as_ref().context("this hub runs no modules")?;
    // OpenTofu makes this empty state for its default workspace.
    let states = azure
        .blob_names()
        .into_iter()
        .filter(|blob| blob != "aro.tfstate")
        .collect();
    let in_aws = [
        aws.role_names().await?,
        aws.oidc_providers().await?,
        aws.keys().await?,
    ]
    .concat();
    let left = [azure.names(), states, ocm.names(), in_aws].concat();
    ensure!(
        left.is_empty() && ocm.oidc_configs() == 0,
        "left in the clouds: {left:?}"
    );
    Ok(())
}

/// With the native builder it also adopts two clusters.
async fn journey(world: &World, narrator: &Narrator, builders: &[Builder]) -> Result<()> {
    narrator.heading("Each team creates two claims. Vault is sealed, to show what waits for it");
    world.vault.seal().await?;
    let mut tenants = Vec::new();
    for builder in builders {
        let tenant = Tenant::create_claims(&world.kube, *builder).await?;
        hold_installs(world, &tenant, true);
        narrator.tenant(&tenant);
        tenants.push(tenant);
    }
    let _following = narrator.follow(&world.mirror);
    for claim in tenants.iter().flat_map(Tenant::claims) {
        waits_to_ask_vault(world, &claim).await?;
    }
    narrator.heading("Nothing is made until Vault says that a cluster is new. Unsealing Vault");
    world.vault.unseal().await?;
    let building = async {
        for tenant in &tenants {
            for claim in tenant.claims() {
                let name = install_begins(world, tenant, &claim).await?;
                // One API server plays all clusters of a kind, so they join in turn.
                world.hub.knobs(&name, |knobs| knobs.import_paused = true);
            }
        }
        anyhow::Ok(())
    };
    let adopting = async {
        if !builders.contains(&Builder::Native) {
            return Ok(None);
        }
        narrator
            .heading("Two more teams claim clusters that exist already, and describe them wrongly");
        adoption::begin(world).await.map(Some)
    };
    let ((), adoptions) = tokio::try_join!(building, adopting)?;
    narrator.heading("The installs are under way. Sealing Vault again");
    world.vault.seal().await?;
    tenants
        .iter()
        .for_each(|tenant| hold_installs(world, tenant, false));
    for claim in tenants.iter().flat_map(Tenant::claims) {
        stops_at_vault(world, &claim).await?;
    }
    order::nothing_is_registered(&world.mirror)?;

    narrator.heading("The clusters are built, and none is on the hub. Unsealing Vault");
    world.vault.unseal().await?;
    let mut arrivals = Vec::new();
    for tenant in &tenants {
        let joining = tenant.claims().map(|claim| joins(world, tenant, claim));
        arrivals.extend(try_join_all(joining).await?);
    }
    every_write_was_well_formed(world)?;

    narrator.heading("All are Ready. The teams delete their Secrets, and then the claims");
    let leaving = try_join_all(tenants.iter().map(|it| leave(world, it, &arrivals)));
    if let Some((aro, rosa)) = adoptions {
        narrator.heading("The adopting claims are corrected. Once Ready, they are deleted too");
        let (_, aro, rosa) = tokio::try_join!(
            leaving,
            adoption::of_an_aro_cluster(aro),
            adoption::of_a_rosa_cluster(rosa)
        )?;
        native::clouds_have_only(world, &[&aro.name, &rosa.name]).await?;
        every_write_was_well_formed(world)?;
        arrivals.extend([aro, rosa]);
    } else {
        leaving.await?;
    }
    let mut secrets = world.secrets();
    secrets.extend(tenant::canaries());
    secrecy::nothing_shows(world, &secrets).await?;

    narrator.heading("Nothing that Slipway built is left, and no password was ever in a status, event or log. What the claims had become");
    arrivals
        .iter()
        .for_each(|arrival| narrator.arrival(arrival));
    Ok(())
}

async fn joins(world: &World, tenant: &Tenant, claim: Ref) -> Result<Arrival> {
    let name = order::cluster_name(&world.mirror, &claim)?;
    world.hub.knobs(&name, |knobs| knobs.import_paused = false);
    let arrival = arrival::arrives(world, &claim, None).await?;
    ensure!(
        arrival.builder == tenant.builder,
        "{claim} has the wrong builder"
    );
    if tenant.builder == Builder::Native {
        native::has_its_identities(world, &arrival).await?;
    }
    Ok(arrival)
}

async fn leave(world: &World, tenant: &Tenant, arrivals: &[Arrival]) -> Result<()> {
    let own = arrivals.iter().filter(|it| it.builder == tenant.builder);
    let is_native = tenant.builder == Builder::Native;
    if is_native {
        world.clusters.hold(tenant::NATIVE_NAMESPACE, true);
    }
    for object in tenant.secrets.iter().cloned().chain(tenant.claims()) {
        world.kube.delete(&object).await?;
    }
    if is_native {
        for arrival in own.clone() {
            native::keeps_all_during_the_deletion(world, arrival).await?;
        }
        world.clusters.hold(tenant::NATIVE_NAMESPACE, false);
    }
    for arrival in own {
        departure::leaves(world, arrival).await?;
    }
    Ok(())
}

fn hold_installs(world: &World, tenant: &Tenant, is_held: bool) {
    for namespace in tenant.claims().filter_map(|claim| claim.namespace) {
        world.clusters.hold(&namespace, is_held);
        if let Some(Clouds { azure, ocm, .. }) = &world.clouds {
            azure.hold(&format!("{namespace}-"), is_held);
            ocm.hold(&format!("{namespace}-"), is_held);
        }
    }
}

/// The claim says why it waits, and has only its record.
async fn waits_to_ask_vault(world: &World, claim: &Ref) -> Result<()> {
    let blames_vault = |claim: &Value| condition(claim, "NetworkReady")["reason"] == "VaultSealed";
    world
        .wait_for(claim, "the sealed Vault to be reported", blames_vault)
        .await?;
    let made = world.mirror.objects().into_iter().filter(|object| {
        order::belongs_to(object, claim) && object["spec"]["forProvider"].is_object()
    });
    let made = Vec::from_iter(made.map(|object| Ref::of(&object)));
    ensure!(made.is_empty(), "made before Vault has answered: {made:?}");
    Ok(())
}

/// Returns the cluster's name.
async fn install_begins(world: &World, tenant: &Tenant, claim: &Ref) -> Result<String> {
    wait::within(2 * wait::DEADLINE, "the install to begin", || async {
        world.ensure_healthy()?;
        let name = order::cluster_name(&world.mirror, claim)?;
        ensure!(
            tenant.builder == Builder::Workspace || world.clusters.native.cluster(&name).is_some()
        );
        Ok(name)
    })
    .await
}

/// The cluster is built, publishing has been tried and has failed, and the claim says so.
async fn stops_at_vault(world: &World, claim: &Ref) -> Result<()> {
    world
        .wait_for(claim, "NetworkReady", |claim| {
            is_true(claim, "NetworkReady")
        })
        .await?;
    let blames_vault =
        |claim: &Value| text(&condition(claim, "VaultReady")["message"]).contains("sealed");
    let waiting = world
        .wait_for(claim, "the sealed Vault to be reported", blames_vault)
        .await?;
    ensure!(
        is_true(&waiting, "ClusterReady") && waiting["status"]["phase"] == "Vault",
        "{:#}",
        waiting["status"]
    );
    ensure!(
        !["VaultReady", "FleetReady", "Ready"]
            .iter()
            .any(|kind| is_true(&waiting, kind)),
        "{:#}",
        waiting["status"]
    );
    Ok(())
}

/// Server-side apply answers an unknown field with 400 or 500, and a broken rule with 422.
fn every_write_was_well_formed(world: &World) -> Result<()> {
    let writes = world.server.writes()?;
    ensure!(writes.iter().any(|write| write.user == crossplane::USER
        && write.resource == "workspaces"
        && write.code == 201));
    let ours = writes.iter().filter(|write| {
        [crossplane::USER, world.provider_user.as_str()].contains(&write.user.as_str())
    });
    let refused: Vec<_> = ours
        .filter(|write| [400, 422, 500].contains(&write.code))
        .collect();
    ensure!(refused.is_empty(), "the API server refused {refused:#?}");
    Ok(())
}
