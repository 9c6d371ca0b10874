//! What settled claims cost a hub with the real Crossplane: objects, and requests to the API
//! server.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::Value;
use testkit::kube::{ApiServer, Options, condition, is_true, items, text};
use testkit::meter::Meter;
use testkit::vault::Vault;
use testkit::world::{Clusters, Programs, Setup, World, example_claim};
use testkit::{crossplane, wait, yaml};

const PATIENCE: Duration = Duration::from_secs(3600);
/// A build opens Crossplane's circuit breaker, and for six minutes the function asks to be called more often.
const COOLDOWN: Duration = Duration::from_secs(7 * 60);
/// More than this only makes each build slower.
const BUILT_AT_ONCE: usize = 10;

#[derive(Parser)]
struct Arguments {
    /// Half of them ARO, and half ROSA in three zones.
    #[arg(long, default_value_t = 50)]
    claims: usize,
    /// For how many seconds to count. A settled claim is looked at every ten minutes.
    #[arg(long, default_value_t = 600)]
    window: u64,
    /// Run Crossplane with its own defaults, not with the flags in examples/hub/crossplane-values.yaml.
    #[arg(long)]
    defaults: bool,
}

#[tokio::main]
async fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let (function, provider) = (
        xpkg::binary::path("function-slipway")?,
        xpkg::binary::path("provider-slipway")?,
    );
    let values = yaml::read("examples/hub/crossplane-values.yaml")?.remove(0);
    let flags = items(&values["args"])
        .iter()
        .filter(|_| !arguments.defaults)
        .map(|flag| text(flag).to_owned());
    let setup = Setup {
        crossplane_args: flags.collect(),
        ..Setup::default()
    };
    let vault = Arc::new(Vault::start_tls().await?);
    let logging = Options {
        logs_reads: true,
        ..Options::default()
    };
    let (server, clusters) = tokio::try_join!(
        ApiServer::start_with(logging),
        Clusters::start(vault.clone())
    )?;
    let world = World::start_with(
        &Programs {
            function: &function,
            provider: &provider,
        },
        &setup,
        server,
        vault,
        clusters,
    )
    .await?;
    ensure!(
        world.crossplane.is_real(),
        "set SLIPWAY_CROSSPLANE, as docs/development/testing.md describes"
    );

    let started = Instant::now();
    let claims = stream::iter(0..arguments.claims)
        .map(|number| build(&world, number))
        .buffer_unordered(BUILT_AT_ONCE);
    claims
        .try_for_each(async |()| Ok(()))
        .await
        .with_context(|| world.diagnosis())?;
    println!(
        "{} claims were Ready after {:.0?}",
        arguments.claims,
        started.elapsed()
    );
    count_objects(&world);
    tokio::time::sleep(COOLDOWN).await;
    count_requests(
        &world,
        arguments.claims,
        Duration::from_secs(arguments.window),
    )
    .await
}

async fn build(world: &World, number: usize) -> Result<()> {
    let (cloud, kube) = (
        if number.is_multiple_of(2) {
            "aro"
        } else {
            "rosa"
        },
        &world.kube,
    );
    let at = example_claim(kube, cloud, number).await?;
    wait::within(PATIENCE, &format!("{at} to be Ready"), || async {
        world
            .processes()
            .try_for_each(|process| process.ensure_running())?;
        let claim = world.mirror.get(&at).context("it does not exist")?;
        let accepted = condition(&claim, "Accepted");
        ensure!(
            accepted["status"] != "False",
            wait::Hopeless(accepted["message"].to_string())
        );
        ensure!(is_true(&claim, "Ready"), "{}", claim["status"]["phase"]);
        Ok(())
    })
    .await
}

/// By the first claim of each cloud. Events are left out, since they expire.
fn count_objects(world: &World) {
    for namespace in ["aro-0", "rosa-1"] {
        let is_its = |object: &Value| {
            let metadata = &object["metadata"];
            let names = [text(&metadata["name"]), text(&metadata["namespace"])];
            metadata["labels"]["crossplane.io/claim-namespace"] == namespace
                || names
                    .iter()
                    .any(|name| *name == namespace || name.starts_with(&format!("{namespace}-")))
        };
        let own = Vec::from_iter(
            world
                .mirror
                .objects()
                .into_iter()
                .filter(|object| is_its(object)),
        );
        let usages = own
            .iter()
            .filter(|object| text(&object["kind"]).ends_with("Usage"))
            .count();
        let bytes: usize = own.iter().map(|object| object.to_string().len()).sum();
        println!(
            "{namespace}: {} objects, {usages} of them Usages, {} KB",
            own.len(),
            bytes / 1000
        );
    }
}

async fn count_requests(world: &World, claims: usize, window: Duration) -> Result<()> {
    let processes = Vec::from_iter(world.processes());
    let cpu = || {
        processes
            .iter()
            .map(|process| Meter(process.id()).cpu())
            .collect::<Result<Vec<_>>>()
    };
    let (position, before) = (world.server.log_position()?, cpu()?);
    tokio::time::sleep(window).await;
    let (requests, after) = (world.server.requests_since(position)?, cpu()?);

    let mut counts = BTreeMap::<_, usize>::new();
    for request in requests
        .iter()
        .filter(|request| request.verb != "watch" && request.resource != "leases")
    {
        let who = match request.user.as_str() {
            crossplane::USER => "Crossplane",
            user if user == world.provider_user => "provider-slipway",
            _ => continue,
        };
        let mut names = [&request.name, &request.namespace].into_iter();
        let cloud = names.find_map(|name| {
            ["aro", "rosa"]
                .into_iter()
                .find(|cloud| name.starts_with(&format!("{cloud}-")))
        });
        *counts
            .entry((cloud.unwrap_or("either"), who, request.verb.as_str()))
            .or_default() += 1;
    }
    println!("Requests per cluster and hour:");
    for ((cloud, who, verb), count) in counts {
        let clusters = if cloud == "either" {
            claims as f64
        } else {
            claims as f64 / 2.0
        };
        println!(
            "  {:>7.0}  {cloud}: {who} {verb}",
            count as f64 / clusters * 3600.0 / window.as_secs_f64()
        );
    }
    for (index, process) in processes.iter().enumerate() {
        let share = 100.0 * (after[index] - before[index]).as_secs_f64() / window.as_secs_f64();
        println!(
            "{}: {share:.1} % of a core, {:.0} MiB",
            process.name(),
            Meter(process.id()).mebibytes()?
        );
    }
    Ok(())
}
