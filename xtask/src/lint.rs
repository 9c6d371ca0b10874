//! The checks that run no test. Only [`audit`] needs more of the network than the crate registry
//! and conda-forge.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::{cargo, repository, tools};

type Check = fn() -> Result<()>;

/// The quick checks come first.
const CHECKS: [(&str, Check); 6] = [
    ("rustfmt", rustfmt),
    ("actionlint", actionlint),
    ("cargo-deny", cargo_deny),
    ("the function's dependencies", function_dependencies),
    ("clippy", clippy),
    ("rustdoc", rustdoc),
];

const FUNCTION: &str = "slipway-function";

/// The function sees every tenant's Secrets, so it must have no client with which to send them
/// anywhere.
const FORBIDDEN_IN_FUNCTION: [&str; 4] = ["k8s-openapi", "kube", "reqwest", "vaultrs"];

/// Runs every check, even after one has failed, so that one run shows everything that needs
/// correcting.
pub fn all() -> Result<()> {
    tools::require_all(&tools::LINTERS)?;
    let mut failed = Vec::new();
    for (name, check) in CHECKS {
        eprintln!("Lint: {name}");
        if let Err(error) = check() {
            eprintln!("error: {error:#}");
            failed.push(name);
        }
    }
    ensure!(
        failed.is_empty(),
        "these checks failed: {}",
        failed.join(", ")
    );
    Ok(())
}

/// Checks the dependencies against the RustSec advisories, which cargo-deny downloads from GitHub.
pub fn audit() -> Result<()> {
    run_cargo_deny(&["advisories"])
}

fn rustfmt() -> Result<()> {
    cargo::run(cargo::command().args(["fmt", "--all", "--check"]))
}

fn actionlint() -> Result<()> {
    let mut actionlint = Command::new(tools::require(tools::ACTIONLINT)?);
    // Without its path, actionlint would look for ShellCheck only on PATH, and skip the scripts if
    // it is not there.
    actionlint
        .arg("-shellcheck")
        .arg(tools::require(tools::SHELLCHECK)?);
    cargo::run(actionlint.args(workflows()?).current_dir(repository()))
}

/// actionlint finds these by itself only in a Git checkout.
fn workflows() -> Result<Vec<PathBuf>> {
    let folder = repository().join(".github/workflows");
    let entries =
        fs::read_dir(&folder).with_context(|| format!("cannot read {}", folder.display()))?;
    entries.map(|entry| Ok(entry?.path())).collect()
}

fn cargo_deny() -> Result<()> {
    run_cargo_deny(&["bans", "licenses", "sources"])
}

fn run_cargo_deny(checks: &[&str]) -> Result<()> {
    let mut deny = Command::new(tools::require(tools::CARGO_DENY)?);
    deny.args(["--locked", "--workspace", "check"]).args(checks);
    cargo::run(deny.current_dir(repository()))
}

fn function_dependencies() -> Result<()> {
    let mut tree = cargo::command();
    tree.args([
        "tree",
        "--locked",
        "--package",
        FUNCTION,
        "--edges",
        "normal",
        "--prefix",
        "none",
    ]);
    let output = tree
        .stderr(Stdio::inherit())
        .output()
        .context("cannot start cargo")?;
    ensure!(
        output.status.success(),
        "cargo tree ended with {}",
        output.status
    );

    let tree = String::from_utf8(output.stdout)?;
    let crates: Vec<&str> = tree
        .lines()
        .filter_map(|line| line.split(' ').next())
        .collect();
    for name in FORBIDDEN_IN_FUNCTION {
        ensure!(
            !crates.contains(&name),
            "{FUNCTION} must not depend on {name}; `cargo tree --package {FUNCTION} --invert {name}` shows why it does"
        );
    }
    Ok(())
}

fn clippy() -> Result<()> {
    let mut clippy = cargo::command();
    clippy.args([
        "clippy",
        "--locked",
        "--workspace",
        "--all-targets",
        "--keep-going",
    ]);
    cargo::run(clippy.args(["--", "--deny", "warnings"]))
}

fn rustdoc() -> Result<()> {
    let mut doc = cargo::command();
    doc.args([
        "doc",
        "--locked",
        "--workspace",
        "--no-deps",
        "--document-private-items",
        "--keep-going",
    ]);
    cargo::run(doc.env("RUSTDOCFLAGS", "--deny warnings"))
}
