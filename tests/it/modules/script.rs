//! What the runner's script passes on to OpenTofu.

use std::os::unix::fs::symlink;
use std::process::Command;

use anyhow::{Context, Result};
use testkit::process::Scratch;
use testkit::repo;

/// OpenTofu 1.10's Azure backend waits 30, 60, 120 and 240 seconds before it reports a refused login.
#[test]
fn azures_backend_has_the_time_to_report_a_refused_login() -> Result<()> {
    // The script runs the next program of its own name, so this stand-in for OpenTofu prints a variable.
    let files = Scratch::new()?;
    let script = files.path().join("printenv");
    symlink(repo::path("package/install/runtime/tofu.sh"), &script)?;
    let mut command = Command::new(script);
    command.arg("ARM_TIMEOUT_SECONDS").env_clear().env("XP_TF_DIR", files.path());
    let output = command.env("PATH", format!("{}:/usr/bin:/bin", files.path().display())).output()?;
    let limit: u32 = String::from_utf8(output.stdout)?.trim().parse().context("no limit is set")?;
    assert!(limit > 450, "{limit}");
    Ok(())
}
