//! What must hold once the faults are over, each checked at its source.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use testkit::kube::{Change, Ref, is_deleting, is_true, text};
use testkit::traffic::Call;
use testkit::world::{Builder, PROVIDER, World};
use testkit::{vault, wait};

use super::tenants::Story;
use crate::journey::order::{belongs_to, is_version_check};
use crate::journey::{secrecy, tenant};

/// So long that it holds a poll of every object, however the provider varies the interval.
const QUIET: Duration = Duration::from_secs(13);
const POLL: &str = "8s";

pub async fn check(world: &World, stories: &[Story]) -> Result<()> {
    let (history, vault_log) = (world.mirror.history(), world.vault.requests()?);
    for story in stories {
        nothing_was_deleted_unasked(story, &history, &vault_log)?;
        its_cluster_had_one_life(world, story, &history)?;
        vault_came_first(story, &history, &vault_log)?;
    }
    wait::until("the last leftovers to go", || {
        nothing_is_orphaned(world, stories)
    })
    .await?;
    for object in world
        .mirror
        .select(|at| at.api_version == PROVIDER && at.kind != "ProviderConfig")
    {
        let hasten = json!({"metadata": {"annotations": {"crossplane.io/poll-interval": POLL}}});
        world.kube.patch(&Ref::of(&object), &hasten).await?;
    }
    wait::until("the provider to fall silent", || is_silent(world, stories)).await?;
    // The function outlives a panic. A log goes on across restarts.
    for process in [&world.function, &world.provider] {
        let logs = process.logs();
        let panic = logs.lines().find(|line| line.contains("panicked at"));
        ensure!(panic.is_none(), "{}: {panic:?}", process.name());
    }
    secrecy::nothing_shows(
        world,
        &[world.secrets(), tenant::canaries().into()].concat(),
    )
    .await
}

fn nothing_was_deleted_unasked(
    story: &Story,
    history: &[Change],
    vault_log: &[vault::Request],
) -> Result<()> {
    let claim = &story.tenant.claim;
    let is_released =
        |change: &&Change| story.is_released && change.object["apiVersion"] == claim.api_version;
    let own = history
        .iter()
        .filter(|change| belongs_to(&change.object, claim) || story.has_joined_as(&change.object));
    let mut own = own.filter(|change| !is_released(change) && !is_version_check(&change.object));
    if let Some(first) = own.find(|change| change.deleted || is_deleting(&change.object)) {
        let was_asked = story
            .unprotected_after
            .get()
            .is_some_and(|asked| asked < first.revision);
        ensure!(
            was_asked,
            "{} of {claim} was deleted unasked",
            Ref::of(&first.object)
        );
    }
    let entry = story.vault_entry();
    let removal = vault_log
        .iter()
        .find(|request| request.operation == "delete" && request.path.ends_with(&entry));
    ensure!(
        story.is_deleted() || removal.is_none(),
        "Vault was asked for {removal:?}"
    );
    Ok(())
}

fn its_cluster_had_one_life(world: &World, story: &Story, history: &[Change]) -> Result<()> {
    let claim = &story.tenant.claim;
    let versions = history
        .iter()
        .filter(|change| Builder::is_cluster(&change.object) && belongs_to(&change.object, claim));
    let built = BTreeSet::from_iter(
        versions
            .clone()
            .map(|change| text(&change.object["metadata"]["uid"])),
    );
    ensure!(
        built.len() <= 1,
        "{claim} has had {} objects for its cluster",
        built.len()
    );
    let creates = story.tenant.creates(world);
    ensure!(
        creates <= 1,
        "a cloud has built {creates} clusters for {claim}"
    );
    let was_destroyed = world.clusters.was_destroyed(&story.tenant.namespace);
    if story.is_deleted() {
        let has_run = versions
            .clone()
            .any(|change| is_true(&change.object, "Ready"));
        ensure!(
            was_destroyed || !has_run,
            "{claim} is gone, and its cluster was left running"
        );
    } else {
        story.tenant.kept_its_cluster(world)?;
    }
    Ok(())
}

/// By Vault's audit log and the hub's own timestamp, which has whole seconds.
fn vault_came_first(story: &Story, history: &[Change], vault_log: &[vault::Request]) -> Result<()> {
    let claim = &story.tenant.claim;
    let mut objects = history.iter().map(|change| &change.object);
    let Some(cluster) = objects.find(|object| story.has_joined_as(object)) else {
        ensure!(story.is_deleted(), "{claim} was never registered");
        return Ok(());
    };
    let path = format!("secret/data/{}", story.vault_entry());
    let mut since_written = vault_log
        .iter()
        .filter(|request| request.path == path)
        .skip_while(|request| request.operation == "read");
    let read_back = since_written.find(|request| request.operation == "read");
    let read_back = &read_back
        .with_context(|| format!("{claim} was registered, and never read back from Vault"))?
        .time;
    let registered = text(&cluster["metadata"]["creationTimestamp"]);
    ensure!(
        read_back[..19] <= *registered,
        "{claim} was registered at {registered} and read back at {read_back}"
    );
    Ok(())
}

/// A deleted claim leaves nothing on the hub, in the fleet or in Vault, and a living one has its
/// entry.
async fn nothing_is_orphaned(world: &World, stories: &[Story]) -> Result<()> {
    clouds_have_only_the_living(world, stories).await?;
    let entries = world.vault.kv_paths("secret").await?;
    let namespaces = world.kube.list("v1", "Namespace").await?;
    let secrets = world
        .mirror
        .select(|at| at.kind == "Secret" && at.name == "auto-import-secret");
    ensure!(
        secrets.is_empty(),
        "a login is still on the hub: {}",
        Ref::of(&secrets[0])
    );
    for story in stories {
        let Story { tenant, .. } = story;
        let (prefix, folder) = (
            format!("{}-", tenant.namespace),
            format!("/{}/", tenant.namespace),
        );
        let own = Vec::from_iter(
            entries
                .iter()
                .filter(|path| path.contains(&folder) || path.contains(&prefix)),
        );
        if !story.is_deleted() {
            ensure!(
                own.contains(&&story.vault_entry()),
                "Vault has no entry for {}",
                tenant.claim
            );
            continue;
        }
        ensure!(own.is_empty(), "Vault still has {own:?}");
        let left = tenant.in_the_clouds(world).await?;
        ensure!(left.is_empty(), "the clouds still have {left:?}");
        let is_its = |at: &Ref| {
            at.name.starts_with(&prefix)
                || at
                    .namespace
                    .as_ref()
                    .is_some_and(|it| it.starts_with(&prefix))
        };
        let left = world
            .mirror
            .select(is_its)
            .into_iter()
            .map(|object| Ref::of(&object));
        let left = Vec::from_iter(
            left.chain(namespaces.iter().map(Ref::of).filter(is_its))
                .map(|at| at.to_string()),
        );
        ensure!(left.is_empty(), "{} has left {left:?}", tenant.claim);
    }
    Ok(())
}

/// An OIDC provider has no name, so it is counted.
async fn clouds_have_only_the_living(world: &World, stories: &[Story]) -> Result<()> {
    let clouds = &world.clusters.native;
    let living = |kind: &str| {
        let tenants = stories
            .iter()
            .filter(|story| !story.is_deleted())
            .map(|story| &story.tenant);
        tenants
            .filter(|it| it.builder == Builder::Native && it.claim.kind == kind)
            .count()
    };
    let (aws, _) = clouds.aws().context("the hub has no AWS")?;
    let (aro, rosa, providers) = (
        clouds.azure.names(),
        clouds.ocm.names(),
        aws.oidc_providers().await?,
    );
    ensure!(
        aro.len() == living("Aro") && rosa.len() == living("Rosa"),
        "the clouds have {aro:?} and {rosa:?}"
    );
    ensure!(providers.len() == rosa.len(), "IAM has {providers:?}");
    Ok(())
}

fn cloud_writes(world: &World) -> Vec<Call> {
    let logs = world.clusters.native.traffic().into_iter();
    logs.flat_map(|log| log.writes("")).collect()
}

async fn is_silent(world: &World, stories: &[Story]) -> Result<()> {
    let (on_the_hub, in_vault) = (world.server.log_position()?, world.vault.requests()?.len());
    let last_write = cloud_writes(world).iter().map(|call| call.serial).max();
    tokio::time::sleep(QUIET).await;
    let mut in_the_clouds = cloud_writes(world);
    in_the_clouds.retain(|call| Some(call.serial) > last_write);
    ensure!(in_the_clouds.is_empty(), "it wrote {in_the_clouds:?}");
    world
        .provider
        .ensure_running()
        .map_err(|error| anyhow::anyhow!("{error}"))?;
    let mut writes = world.server.requests_since(on_the_hub)?;
    writes.retain(|write| write.user == world.provider_user && write.resource != "leases");
    ensure!(writes.is_empty(), "it wrote {writes:?}");
    let mut writes = world.vault.requests()?.split_off(in_vault);
    for entry in stories
        .iter()
        .filter(|story| !story.is_deleted())
        .map(Story::vault_entry)
    {
        ensure!(
            writes.iter().any(|request| request.path.ends_with(&entry)),
            "it did not look at {entry}"
        );
    }
    writes.retain(|request| request.path.starts_with("secret/") && request.operation != "read");
    ensure!(writes.is_empty(), "it wrote {writes:?}");
    Ok(())
}
