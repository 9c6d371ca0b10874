//! Calls the runner's script as the runner does, and checks what it passes on to OpenTofu.

use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Output};

use anyhow::{Context, Result};
use testkit::process::Scratch;
use testkit::{repo, tools, wait};

pub const SHIPPED_FLAGS: &[&str] = &["--timeout=150m"];

/// Puts a program of these shell commands on the script's `PATH`.
pub fn install(files: &Scratch, program: &str, body: &str) -> Result<()> {
    let path = files.write(&format!("bin/{program}"), format!("#!/bin/sh\n{body}\n"))?;
    Ok(std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755))?)
}

pub fn install_real_tofu(files: &Scratch) -> Result<()> {
    install(files, "tofu", &format!(r#"exec {:?} "$@""#, tools::command("tofu")?.get_program()))
}

/// Runs the script in `files`, as the child of a process that has these flags.
pub fn call_script(files: &Scratch, flags: &[&str], arguments: &str) -> Result<Output> {
    files.write("tofu", std::fs::read(repo::path("package/install/runtime/tofu.sh"))?)?;
    let folder = files.path();
    // A stand-in that the script fails to end would otherwise run for ever.
    let mut command = Command::new("/usr/bin/timeout");
    command.args(["--signal=KILL", &format!("{}s", wait::DEADLINE.as_secs())]).current_dir(folder);
    command.args(["/bin/sh", "-c", &format!("/bin/sh tofu {arguments}; exit"), "runner"]).args(flags);
    command.env_clear().env("PATH", format!("{0}:{0}/bin:/usr/bin:/bin", folder.display()));
    Ok(command.env("XP_TF_DIR", folder).env("CHECKPOINT_DISABLE", "1").output()?)
}

/// OpenTofu 1.10's Azure backend waits 30, 60, 120 and 240 seconds before it reports a refused login.
#[test]
fn azures_backend_has_the_time_to_report_a_refused_login() -> Result<()> {
    let files = Scratch::new()?;
    install(&files, "tofu", "echo $ARM_TIMEOUT_SECONDS")?;
    let output = call_script(&files, SHIPPED_FLAGS, "plan")?;
    let limit: u32 = String::from_utf8(output.stdout)?.trim().parse().context("no limit is set")?;
    assert!(limit > 450, "{limit}");
    Ok(())
}
