//! An Aro and a Rosa claim, from creation to the end of their teardown, through the real binaries.
//!
//! `cargo xtask demo` runs this test with its narration on.

mod narrator;
pub mod order;
pub mod secrecy;
pub mod tenant;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use testkit::kube::{Ref, condition, is_true, text};
use testkit::runner::has_plugin;
use testkit::world::{Clouds, World};
use testkit::{crossplane, hub, wait};

use self::narrator::Narrator;

const STAGES: [&str; 6] = [
    "Accepted",
    "NetworkReady",
    "ClusterReady",
    "VaultReady",
    "FleetReady",
    "GitOpsReady",
];

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn both_claims_reach_vault_then_the_fleet_and_leave_in_order() -> Result<()> {
    let narrator = Narrator::from_env();
    narrator.heading("Starting a hub, a Vault and two API servers that will play the new clusters");
    let world = World::start(&crate::BUILT).await?;
    narrator.cast(world.crossplane.is_real());
    let outcome = journey(&world, &narrator).await;
    if outcome.is_err() {
        eprintln!("{}", world.diagnosis());
    }
    outcome
}

/// The same on a hub that runs the modules, after which the clouds must be empty.
pub async fn with_modules(world: &World) -> Result<()> {
    journey(world, &Narrator::from_env()).await?;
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

async fn journey(world: &World, narrator: &Narrator) -> Result<()> {
    narrator.heading("A tenant creates two claims. Vault is sealed, to show what waits for it");
    world.vault.seal().await?;
    let tenant = tenant::Tenant::create_claims(&world.kube).await?;
    tenant.claims.iter().for_each(|claim| narrator.claim(claim));
    let claims: Vec<_> = tenant.claims.iter().map(Ref::of).collect();
    let _following = narrator.follow(&world.mirror);
    for claim in &claims {
        stops_at_vault(world, claim).await?;
    }
    order::nothing_is_registered(&world.mirror)?;

    narrator.heading("Both clusters are built, and neither is on the hub. Unsealing Vault");
    world.vault.unseal().await?;
    let mut arrivals = Vec::new();
    for claim in &claims {
        arrivals.push(arrives(world, claim).await?);
    }
    every_write_was_well_formed(world)?;

    narrator.heading("Both are Ready. The tenant deletes its Secrets, and then the claims");
    for object in tenant.secrets.iter().chain(&claims) {
        world.kube.delete(object).await?;
    }
    for arrival in &arrivals {
        leaves(world, arrival).await?;
    }
    let mut secrets = world.secrets();
    secrets.extend(tenant::canaries());
    secrecy::nothing_shows(world, &secrets).await?;

    narrator.heading("Nothing is left, and no password was ever in a status, event or log. What the claims had become");
    arrivals
        .iter()
        .for_each(|arrival| narrator.arrival(arrival));
    Ok(())
}

/// A claim as it was when Ready, and what it had made.
struct Arrival {
    claim: Value,
    vault_keys: Vec<String>,
    managed_cluster: Value,
}

impl Arrival {
    /// The entry's mount and path.
    fn vault_entry(&self) -> (&str, &str) {
        let entry = &self.claim["status"]["connection"]["vault"];
        (text(&entry["mount"]), text(&entry["path"]))
    }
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

/// Ready means usable: each thing that the status claims is checked at its source.
async fn arrives(world: &World, at: &Ref) -> Result<Arrival> {
    let claim = world
        .wait_for(at, "Ready", |claim| is_true(claim, "Ready"))
        .await?;
    let (status, connection) = (&claim["status"], &claim["status"]["connection"]);
    ensure!(
        status["phase"] == "Ready" && STAGES.iter().all(|stage| is_true(&claim, stage)),
        "{status:#}"
    );

    let cluster = world.clusters.of(&at.kind);
    let outputs = cluster.outputs().context("no cluster was built")?;
    for field in ["apiURL", "consoleURL"] {
        ensure!(
            connection[field] == outputs[field],
            "{field} is not the cluster's in {connection:#}"
        );
    }
    let name = text(&connection["hubName"]);
    let id = match &world.clouds {
        None => Some(outputs["clusterID"].as_str().into()),
        Some(clouds) => clouds
            .azure
            .cluster(name)
            .or_else(|| clouds.ocm.cluster(name))
            .map(|it| it["id"].clone()),
    };
    // Without rhcs, no cloud has the ROSA cluster.
    let is_made_up = at.kind == "Rosa" && id.is_none() && !has_plugin("rhcs");
    ensure!(
        is_made_up || id.as_ref() == Some(&connection["clusterID"]),
        "the id is not {id:?} in {connection:#}"
    );

    let path = format!(
        "clusters/{}/{}/{}",
        at.namespace.as_deref().unwrap_or_default(),
        at.kind.to_lowercase(),
        at.name
    );
    ensure!(
        connection["vault"] == serde_json::json!({"mount": "secret", "path": path, "version": 1}),
        "{connection:#}"
    );
    let entry = world
        .vault
        .kv_get("secret", &path)
        .await?
        .context("Vault has no entry")?;
    let published = outputs
        .iter()
        .filter(|(key, _)| !["clusterID", "version"].contains(&key.as_str()));
    ensure!(
        entry == Value::from_iter(published.map(|(key, value)| (key, value.as_str()))),
        "the entry is not the cluster's login"
    );

    let managed_cluster = hub::managed_cluster(text(&connection["hubName"]));
    let managed_cluster = world
        .kube
        .get(&managed_cluster)
        .await?
        .context("the hub has no such cluster")?;
    ensure!(
        is_true(&managed_cluster, "ManagedClusterJoined"),
        "{:#}",
        managed_cluster["status"]
    );
    let stored = world
        .vault
        .kv_metadata("secret", &path)
        .await?
        .context("the entry has no metadata")?;
    order::vault_came_first(&world.mirror, at, &stored, &managed_cluster)?;

    let seeds = cluster
        .admin()?
        .list("argoproj.io/v1alpha1", "ApplicationSet")
        .await?;
    ensure!(
        seeds
            .iter()
            .any(|seed| seed["spec"].to_string().contains(&path)),
        "the cluster was not seeded: {seeds:?}"
    );

    let vault_keys = entry
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, _)| key.clone())
        .collect();
    Ok(Arrival {
        claim,
        vault_keys,
        managed_cluster,
    })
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

async fn leaves(world: &World, arrival: &Arrival) -> Result<()> {
    let claim = Ref::of(&arrival.claim);
    wait::within(
        2 * wait::DEADLINE,
        &format!("the teardown of {claim}"),
        || async {
            world.ensure_healthy()?;
            let objects = world.mirror.objects();
            let left = objects
                .iter()
                .filter(|object| order::belongs_to(object, &claim) || Ref::of(object) == claim);
            let left: Vec<_> = left.map(|object| Ref::of(object).to_string()).collect();
            ensure!(left.is_empty(), "still there: {left:#?}");
            Ok(())
        },
    )
    .await?;
    order::teardown_was_ordered(&world.mirror, &claim, &arrival.managed_cluster)?;

    let (mount, path) = arrival.vault_entry();
    // Only the runner that runs no module can look into Vault at that moment.
    if world.clouds.is_none() {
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
    Ok(())
}
