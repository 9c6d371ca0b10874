//! Building and pushing the Crossplane packages, which the crate `xpkg` does.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use crate::{cargo, repository, search, tools};

pub fn build() -> Result<()> {
    cargo::run(xpkg().arg("package"))
}

/// Builds these binaries as those in the images are built.
pub fn compile(binaries: &[&str]) -> Result<()> {
    cargo::run(xpkg().arg("compile").args(binaries))
}

pub fn push(registry: &str, version: &str) -> Result<()> {
    cargo::run(xpkg().arg("push").arg(crane()?).args([registry, version]))
}

/// With `SLIPWAY_REGISTRY`, the tests install the packages, which must then be those of this checkout.
pub fn prepare_for_tests() -> Result<()> {
    if env::var_os("SLIPWAY_REGISTRY").is_none_or(|binary| binary.is_empty()) {
        return Ok(());
    }
    crane()?;
    build()
}

fn crane() -> Result<PathBuf> {
    let wanted = [tools::CRANE];
    let missing = tools::provide(&wanted)?;
    search::find(repository(), "crane").with_context(|| tools::advice(&missing))
}

fn xpkg() -> Command {
    let mut cargo = cargo::command();
    cargo.args(["run", "--quiet", "--locked", "--package", "xpkg", "--"]);
    cargo
}
