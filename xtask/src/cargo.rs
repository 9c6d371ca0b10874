//! Running cargo from within cargo.

use std::env;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::repository;
use crate::supplied::is_set;

pub fn command() -> Command {
    in_repository(Command::new(program()))
}

/// `cargo test`. Crossplane and provider-opentofu listen on every interface, so a run that uses
/// either gets a network namespace that has only loopback.
pub fn test() -> Result<Command> {
    if !is_set("SLIPWAY_CROSSPLANE") && !is_set("SLIPWAY_RUNNER") {
        let mut cargo = command();
        cargo.arg("test");
        return Ok(cargo);
    }
    // No crate can be downloaded from inside.
    run(command().args(["test", "--test", "it", "--no-run"]))?;
    let mut unshare = in_repository(Command::new("unshare"));
    unshare.args([
        "--net",
        "--map-root-user",
        "sh",
        "-c",
        r#"ip link set lo up && exec "$@""#,
        "sh",
    ]);
    unshare.arg(program()).args(["test", "--offline"]);
    Ok(unshare)
}

/// Builds the two servers, which `cargo test` alone does not. Naming a test too gives both builds
/// the same features.
pub fn build_programs() -> Result<()> {
    run(command().args(["build", "--bins", "--test", "it"]))
}

/// The same command, at a lower priority for the processor.
pub fn niced(command: &Command) -> Command {
    let mut nice = in_repository(Command::new("nice"));
    nice.args(["-n", "5"])
        .arg(command.get_program())
        .args(command.get_args());
    nice.envs(
        command
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    nice
}

pub fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().to_string_lossy().into_owned();
    let status = command
        .status()
        .with_context(|| format!("cannot start {program}"))?;
    ensure!(status.success(), "{program} ended with {status}");
    Ok(())
}

fn program() -> std::ffi::OsString {
    env::var_os("CARGO").unwrap_or_else(|| "cargo".into())
}

fn in_repository(mut command: Command) -> Command {
    // These describe xtask. Some build scripts watch them, and would rebuild at each switch to
    // plain `cargo test`.
    for (name, _) in env::vars_os() {
        if name.to_str().is_some_and(|name| {
            name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")
        }) {
            command.env_remove(name);
        }
    }
    command.current_dir(repository());
    command
}
