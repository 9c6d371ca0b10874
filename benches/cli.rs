//! How long the shipped `slipway` takes to validate and to plan a fleet, from its start to its end.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::Parser;
use serde_json::json;
use slipway_manifest::to_yaml;
use testkit::process::Scratch;

const ROUNDS: usize = 5;
const CLAIMS_A_TEAM: usize = 20;

#[derive(Parser)]
struct Arguments {
    /// Half are Aro and half Rosa, each in a file of its own.
    #[arg(long, default_value_t = 1000)]
    claims: usize,
}

/// Every team has a profile. The two arguments differ between the sides of a plan.
fn write_fleet(root: &Path, claims: usize, cost_centre: &str, pool: u32) -> Result<()> {
    fs::create_dir_all(root)?;
    fs::copy("examples/settings.yaml", root.join("settings.yaml"))?;
    for number in 0..claims {
        let (team, name) = (
            format!("team-{}", number / CLAIMS_A_TEAM),
            format!("cluster-{number}"),
        );
        let (kind, spec) = if number % 2 == 0 {
            let principal = json!({"secretName": name, "key": "principal.json"});
            let subnet = format!("10.{}.{}.0/22", number / 64 % 128, number % 64 * 4);
            (
                "Aro",
                json!({"location": "westeurope", "subnet": subnet, "apiServerVisibility": "Private", "servicePrincipalSecret": principal}),
            )
        } else {
            (
                "Rosa",
                json!({"region": "eu-west-1", "version": "4.19.20", "machinePools": {"apps": {"count": pool}}}),
            )
        };
        let claim = json!({
            "apiVersion": "crossplane.redhat-cop.com/v1alpha1",
            "kind": kind,
            "metadata": {"name": name, "namespace": team},
            "spec": spec,
        });
        let profile = json!({
            "apiVersion": "apiextensions.crossplane.io/v1beta1",
            "kind": "EnvironmentConfig",
            "metadata": {"name": team, "labels": {"slipway.crossplane.io/namespace": team}},
            "data": {"tags": {"cost-centre": cost_centre}, "limits": {"maxWorkers": 24}},
        });
        fs::create_dir_all(root.join(&team))?;
        fs::write(
            root.join(&team).join(format!("{name}.yaml")),
            to_yaml(&claim),
        )?;
        fs::write(root.join(&team).join("profile.yaml"), to_yaml(&profile))?;
    }
    Ok(())
}

/// Prints the median time. The last line of the output must start as `expected`, or the work was not done.
fn measure(what: &str, folder: &Path, arguments: &[&str], expected: &str) -> Result<()> {
    let mut times: Vec<Duration> = Vec::new();
    for _ in 0..ROUNDS {
        let (mut command, start) = (Command::new(xpkg::binary::path("slipway")?), Instant::now());
        let output = command.args(arguments).current_dir(folder).output()?;
        times.push(start.elapsed());
        let text = String::from_utf8(output.stdout)?;
        let last = text.lines().last().unwrap_or_default();
        ensure!(
            output.status.success() && last.starts_with(expected),
            "{what} ended with: {last}"
        );
    }
    times.sort();
    println!("{what:<50} {:>5.2} s", times[ROUNDS / 2].as_secs_f64());
    Ok(())
}

fn main() -> Result<()> {
    let (Arguments { claims }, scratch) = (Arguments::parse(), Scratch::new()?);
    let folder = scratch.path();
    for (side, cost_centre, pool) in [("old", "1", 3), ("new", "2", 6)] {
        write_fleet(&folder.join(side), claims, cost_centre, pool)?;
    }
    println!("{claims} claims");
    measure(
        "validate",
        folder,
        &["validate", "old"],
        &format!("Checked {claims} claims"),
    )?;
    measure(
        "plan, when every cluster changes",
        folder,
        &["plan", "old", "new"],
        &format!("{claims} claims: "),
    )?;
    measure(
        "plan, when none does",
        folder,
        &["plan", "old", "old"],
        "No claim changes",
    )
}
