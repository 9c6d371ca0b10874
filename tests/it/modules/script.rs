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
    Ok(std::fs::set_permissions(
        path,
        std::fs::Permissions::from_mode(0o755),
    )?)
}

pub fn install_real_tofu(files: &Scratch) -> Result<()> {
    install(
        files,
        "tofu",
        &format!(r#"exec {:?} "$@""#, tools::command("tofu")?.get_program()),
    )
}

/// Runs the script in `files`, as the child of a process that has these flags.
pub fn call_script(files: &Scratch, flags: &[&str], arguments: &str) -> Result<Output> {
    files.write(
        "tofu",
        std::fs::read(repo::path("package/install/runtime/tofu.sh"))?,
    )?;
    let folder = files.path();
    // A stand-in that the script fails to end would otherwise run for ever.
    let mut command = Command::new("/usr/bin/timeout");
    command
        .args(["--signal=KILL", &format!("{}s", wait::DEADLINE.as_secs())])
        .current_dir(folder);
    command
        .args([
            "/bin/sh",
            "-c",
            &format!("/bin/sh tofu {arguments}; exit"),
            "runner",
        ])
        .args(flags);
    command.env_clear().env(
        "PATH",
        format!("{0}:{0}/bin:/usr/bin:/bin", folder.display()),
    );
    Ok(command
        .env("XP_TF_DIR", folder)
        .env("CHECKPOINT_DISABLE", "1")
        .output()?)
}

/// OpenTofu 1.10's Azure backend waits 30, 60, 120 and 240 seconds before it reports a refused
/// login.
#[test]
fn azures_backend_has_the_time_to_report_a_refused_login() -> Result<()> {
    let files = Scratch::new()?;
    install(&files, "tofu", "echo $ARM_TIMEOUT_SECONDS")?;
    let output = call_script(&files, SHIPPED_FLAGS, "plan")?;
    let limit: u32 = String::from_utf8(output.stdout)?
        .trim()
        .parse()
        .context("no limit is set")?;
    assert!(limit > 450, "{limit}");
    Ok(())
}

/// Gives the commands that a stand-in for OpenTofu got, which fails one of them, and what the
/// runner gets as errors.
fn with_a_failure(command: &str, failing: &str, error: &str) -> Result<(String, String)> {
    let files = Scratch::new()?;
    files.write(
        "main.tf",
        "# slipway: untaint a.role\n# slipway: probe a.issuer\n# slipway: cluster a.cluster\n",
    )?;
    let tofu = format!(
        r##"echo "$1" >>commands
case "$*" in
  {failing}) echo '{error}' >&2; exit 1 ;;
  show*) echo '# a.role: (tainted)' ;;
esac"##
    );
    install(&files, "tofu", &tofu)?;
    let output = call_script(&files, SHIPPED_FLAGS, command)?;
    assert_eq!(
        output.status.success(),
        output.stderr.is_empty(),
        "{output:?}"
    );
    let commands = std::fs::read_to_string(files.path().join("commands"))?;
    Ok((
        commands.trim().replace('\n', " "),
        String::from_utf8(output.stderr)?,
    ))
}

/// A destroy would take the roles of a cluster that state lacks, and an apply would replace what is
/// only tainted.
#[test]
fn nothing_is_changed_after_a_precaution_has_failed() -> Result<()> {
    for (command, failing, commands) in [
        ("destroy", "'state list'", "untaint state"),
        ("apply", "show*", "untaint show"),
        ("apply", "untaint*a.role", "untaint show untaint"),
    ] {
        assert_eq!(
            with_a_failure(command, failing, "Error: down")?,
            (commands.into(), "Error: down\n".into())
        );
    }
    Ok(())
}

#[test]
fn a_state_from_another_version_of_a_plugin_is_applied() -> Result<()> {
    let error = "Failed to marshal state to json: schema version 0 for a.role in state does not match version 1";
    assert_eq!(
        with_a_failure("apply", "show*", error)?,
        ("untaint show apply".into(), String::new())
    );
    Ok(())
}
