//! What a settled cluster costs the real Workspace runner: CPU, calls to the cloud, and disk.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use serde_json::{Value, json};
use testkit::kube::{ApiServer, Ref, is_true, text};
use testkit::meter::Meter;
use testkit::runner::Stop;
use testkit::vault::Vault;
use testkit::wait;
use testkit::world::{Clouds, Clusters, Programs, Setup, World, example_claim};

/// Neither is measured here, so their debug builds will do.
static PROGRAMS: std::sync::LazyLock<Programs<'_>> = std::sync::LazyLock::new(|| Programs {
    function: testkit::repo::program("function-slipway"),
    provider: testkit::repo::program("provider-slipway"),
});
const PATIENCE: Duration = Duration::from_secs(30 * 60);
/// Within a check, one command follows the other at once.
const QUIET: Duration = Duration::from_secs(3);

#[derive(Parser)]
struct Arguments {
    /// How many checks of each Workspace to measure.
    #[arg(long, default_value_t = 3)]
    checks: u32,
}

#[tokio::main]
async fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let vault = Arc::new(Vault::start_tls().await?);
    let (server, clusters) = tokio::try_join!(ApiServer::start(), Clusters::start(vault.clone()))?;
    let setup = Setup {
        runs_modules: true,
        ..Setup::default()
    };
    let world = World::start_with(&PROGRAMS, &setup, server, vault, clusters).await?;
    let clouds = world.clouds.as_ref().context("no clouds")?;
    let interval = clouds.runner.pod.poll_interval()?;
    meter(clouds)?;

    let (aro, rosa) = tokio::try_join!(build(&world, "aro"), build(&world, "rosa"))?;
    until_idle(clouds).await?;
    for (name, workspace) in [("ARO", &aro), ("ROSA", &rosa)] {
        let (cpu_before, calls_before) = (meter(clouds)?.cpu_with_children()?, calls(clouds));
        for check in 0..arguments.checks {
            let edit = json!({"metadata": {"annotations": {"slipway.crossplane.io/woken": check.to_string()}}});
            world.kube.patch(&Ref::of(workspace), &edit).await?;
            until_checked(clouds).await?;
        }
        let cpu = (meter(clouds)?.cpu_with_children()? - cpu_before) / arguments.checks;
        let calls = (calls(clouds) - calls_before) / arguments.checks as usize;
        let disk = kibibytes(
            &clouds
                .runner
                .pod
                .volume()
                .join(text(&workspace["metadata"]["uid"])),
            "-P",
        )?;
        let per_core = interval.as_secs_f64() / cpu.as_secs_f64();
        println!(
            "{name}: {cpu:.1?} of CPU and {calls} calls a check, {per_core:.0} clusters a core, {disk} KiB of disk"
        );
    }
    println!(
        "The shared plugins: {} MiB",
        kibibytes(&clouds.runner.pod.volume().join("plugin-cache"), "-L")? / 1024
    );

    clouds.runner.stop(Stop::Drain).await?;
    clouds.runner.resume()?;
    until_checked(clouds).await?;
    println!(
        "The first check after a restart: {:.1?} of CPU for both",
        meter(clouds)?.cpu_with_children()?
    );
    Ok(())
}

fn meter(clouds: &Clouds) -> Result<Meter> {
    Ok(Meter(
        clouds
            .runner
            .process()
            .context("set SLIPWAY_RUNNER, as docs/development/testing.md describes")?
            .id(),
    ))
}

fn calls(clouds: &Clouds) -> usize {
    clouds.azure.requests() + clouds.ocm.requests() + clouds.aws.requests()
}

/// Builds a cloud's example claim, and gives its Workspace.
async fn build(world: &World, cloud: &str) -> Result<Value> {
    let at = example_claim(&world.kube, cloud, 0).await?;
    // The later stages cost the runner nothing, and the stand-in cluster does not know this claim's
    // admin.
    wait::within(PATIENCE, &format!("{at} to be in Vault"), || async {
        world
            .processes()
            .try_for_each(|process| process.ensure_running())?;
        ensure!(
            world
                .mirror
                .get(&at)
                .is_some_and(|claim| is_true(&claim, "VaultReady"))
        );
        let workspaces = world.mirror.select(|object| object.kind == "Workspace");
        let own = workspaces
            .iter()
            .find(|it| text(&it["metadata"]["name"]).starts_with(cloud));
        Ok(Value::clone(own.context("no Workspace")?))
    })
    .await
}

async fn until_checked(clouds: &Clouds) -> Result<()> {
    wait::within(PATIENCE, "a check to begin", || async {
        meter(clouds)?.has_children()?.then_some(()).context("none")
    })
    .await?;
    until_idle(clouds).await
}

async fn until_idle(clouds: &Clouds) -> Result<()> {
    let mut busy = Instant::now();
    while busy.elapsed() < QUIET {
        tokio::time::sleep(Duration::from_millis(100)).await;
        if meter(clouds)?.has_children()? {
            busy = Instant::now();
        }
    }
    Ok(())
}

/// `links` is the flag by which `du` follows symbolic links or does not.
fn kibibytes(folder: &Path, links: &str) -> Result<u64> {
    let output = String::from_utf8(
        Command::new("du")
            .args(["-sk", links])
            .arg(folder)
            .output()?
            .stdout,
    )?;
    Ok(output
        .split_whitespace()
        .next()
        .context("du found nothing")?
        .parse()?)
}
