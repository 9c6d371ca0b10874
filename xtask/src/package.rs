//! Building the Crossplane packages and the command's archive, and pushing the packages. The crate
//! `xpkg` does this.

use std::process::Command;

use anyhow::Result;

use crate::{cargo, supplied, tools};

pub fn build() -> Result<()> {
    cargo::run(xpkg().arg("package"))
}

pub fn dist() -> Result<()> {
    cargo::run(xpkg().arg("dist"))
}

/// Builds these binaries as those in the images are built.
pub fn compile(binaries: &[&str]) -> Result<()> {
    cargo::run(xpkg().arg("compile").args(binaries))
}

pub fn push(registry: &str, version: &str) -> Result<()> {
    let crane = tools::require(tools::CRANE)?;
    cargo::run(xpkg().arg("push").arg(crane).args([registry, version]))
}

/// With `SLIPWAY_REGISTRY`, the tests install the packages, which must then be those of this
/// checkout.
pub fn prepare_for_tests() -> Result<()> {
    if !supplied::is_set("SLIPWAY_REGISTRY") {
        return Ok(());
    }
    tools::require(tools::CRANE)?;
    build()
}

fn xpkg() -> Command {
    let mut cargo = cargo::command();
    cargo.args(["run", "--quiet", "--locked", "--package", "xpkg", "--"]);
    cargo
}
