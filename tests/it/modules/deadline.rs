//! The runner's script ends a run before the runner's own timeout, at which the runner can hang.

use std::fs::File;
use std::process::Output;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use rig::Cloud;
use rig::errors::packed;
use slipway_engine::known_errors;
use testkit::process::Scratch;
use testkit::tools::Tofu;

use super::script::{SHIPPED_FLAGS, call_script, install, install_real_tofu};
use super::workdir::Workdir;

/// A stand-in for `sleep`, so that no test waits for the clock. It notes its seconds, and ends at a
/// file `alarm`.
const SLEEP: &str = r#"echo "$1" >>slept; until rm alarm 2>/dev/null; do /bin/sleep 0.02; done"#;
const UNTIL_WATCHED: &str = "until [ -s slept ]; do /bin/sleep 0.02; done";
const MINUTE: u64 = 60;

/// A Workspace's folder with a stand-in for OpenTofu, in which the runner began this many seconds
/// ago.
fn begun(seconds_ago: u64, tofu: &str) -> Result<Scratch> {
    let files = Scratch::new()?;
    install(&files, "sleep", SLEEP)?;
    install(&files, "tofu", tofu)?;
    let configuration = File::create(files.path().join("crossplane-provider-config.tf"))?;
    configuration.set_modified(SystemTime::now() - Duration::from_secs(seconds_ago))?;
    Ok(files)
}

fn read(files: &Scratch, name: &str) -> String {
    std::fs::read_to_string(files.path().join(name)).unwrap_or_default()
}

fn slept(files: &Scratch) -> Vec<u64> {
    read(files, "slept")
        .lines()
        .map(|seconds| seconds.parse().expect("whole seconds"))
        .collect()
}

#[track_caller]
fn assert_timed_out(output: &Output) {
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success(), "{errors}");
    for cloud in [Cloud::Aro, Cloud::Rosa] {
        let known = known_errors(cloud.kind(), &packed(&errors));
        assert_eq!(
            known.first().map(|error| error.reason.as_str()),
            Some("RunTimedOut"),
            "{errors}"
        );
    }
}

#[test]
#[ignore = "needs tofu"]
fn a_run_that_takes_too_long_saves_its_state_and_the_next_goes_on() -> Result<()> {
    let module = r#"
resource "terraform_data" "role" {}
resource "terraform_data" "cluster" {
  depends_on = [terraform_data.role]
  provisioner "local-exec" {
    command = "test -f healed || { : >alarm; exec /bin/sleep 600; }"
  }
}"#;
    let workdir = Workdir::new(Tofu::with_providers(&[])?, module)?;
    install(&workdir.files, "sleep", SLEEP)?;
    install_real_tofu(&workdir.files)?;
    let apply = || {
        call_script(
            &workdir.files,
            SHIPPED_FLAGS,
            "apply -no-color -auto-approve -input=false",
        )
    };
    assert_timed_out(&apply()?);
    assert!(
        workdir
            .succeed(&["state", "list"])?
            .contains("terraform_data.role")
    );

    workdir.files.write("healed", "")?;
    let output = apply()?;
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{output:?}"
    );
    Ok(())
}

#[test]
fn the_deadline_follows_the_runners_flag_and_counts_its_earlier_commands() -> Result<()> {
    let cases: [(&[&str], u64, u64); 8] = [
        (SHIPPED_FLAGS, 10, 140),
        (
            &["--poll=12h", "--timeout", "2h30m", "--poll-jitter=2h"],
            10,
            140,
        ),
        (&["--timeout=2.5h"], 0, 150),
        (&["--timeout=9000s"], 100, 50),
        (&["--timeout=1d2h"], 0, 26 * 60),
        (&["--timeout=1w1h"], 0, 169 * 60),
        (&["--timeout=149m60000ms"], 0, 150),
        // The runner starts no command after its timeout, so an older file is not from this run.
        (SHIPPED_FLAGS, 600, 150),
    ];
    for (flags, minutes_used, minutes_left) in cases {
        let files = begun(
            minutes_used * MINUTE,
            &format!("{UNTIL_WATCHED}; echo changes; exit 2"),
        )?;
        let output = call_script(&files, flags, "plan")?;
        assert_eq!(
            (output.status.code(), &*output.stdout, &*output.stderr),
            (Some(2), &b"changes\n"[..], &b""[..])
        );
        let latest = minutes_left * MINUTE - 90;
        assert!(
            (latest - MINUTE..=latest).contains(&slept(&files)[0]),
            "{flags:?}: {:?}",
            slept(&files)
        );
    }
    Ok(())
}

#[test]
fn without_a_configuration_a_command_is_timed_alone() -> Result<()> {
    let files = begun(0, UNTIL_WATCHED)?;
    std::fs::remove_file(files.path().join("crossplane-provider-config.tf"))?;
    assert!(call_script(&files, SHIPPED_FLAGS, "plan")?.status.success());
    assert!(
        (147 * MINUTE..149 * MINUTE).contains(&slept(&files)[0]),
        "{:?}",
        slept(&files)
    );
    Ok(())
}

#[test]
fn a_teardown_whose_probe_takes_too_long_destroys_nothing_else() -> Result<()> {
    let tofu = r#"
case "$*" in
  "state list") echo a.issuer ;;
  destroy*) echo "$*" >>destroyed; trap 'echo "Error: no answer" >&2; exit 1' TERM; : >alarm; while :; do /bin/sleep 0.02; done ;;
esac"#;
    let files = begun(0, tofu)?;
    files.write(
        "main.tf",
        "# slipway: probe a.issuer\n# slipway: cluster a.cluster\n",
    )?;
    let output = call_script(&files, SHIPPED_FLAGS, "destroy")?;
    assert_timed_out(&output);
    assert!(String::from_utf8(output.stderr)?.contains("no answer"));
    assert_eq!(
        read(&files, "destroyed"),
        "destroy -target=a.issuer_alone\n"
    );
    Ok(())
}

#[test]
fn a_command_that_ignores_signals_is_killed_in_time() -> Result<()> {
    let stubborn =
        "trap 'echo TERM >>signals; : >alarm' TERM; : >alarm; while :; do /bin/sleep 0.02; done";
    let files = begun(0, stubborn)?;
    assert_timed_out(&call_script(&files, SHIPPED_FLAGS, "plan")?);
    assert_eq!(read(&files, "signals"), "TERM\nTERM\n");
    assert!(
        slept(&files)[..3].iter().sum::<u64>() <= 150 * MINUTE - 30,
        "{:?}",
        slept(&files)
    );
    Ok(())
}

#[test]
fn no_command_starts_after_the_deadline() -> Result<()> {
    for command in [
        "init",
        "workspace new books",
        "plan",
        "apply",
        "destroy",
        "output -json",
    ] {
        let files = begun(150 * MINUTE - 89, r#"echo "$1" >>started"#)?;
        files.write("main.tf", "# slipway: forget a.b\n# slipway: untaint a.b\n")?;
        assert_timed_out(&call_script(&files, SHIPPED_FLAGS, command)?);
        assert_eq!(read(&files, "started"), "", "{command}");
    }
    Ok(())
}

#[test]
fn a_runner_that_is_stopped_lets_the_command_save_its_state() -> Result<()> {
    let saves = "trap '/bin/sleep 0.2; echo saved; exit 1' TERM";
    let files = begun(
        0,
        &format!("{saves}; {UNTIL_WATCHED}; kill $PPID; while :; do /bin/sleep 0.02; done"),
    )?;
    let output = call_script(&files, SHIPPED_FLAGS, "plan")?;
    assert_eq!(
        (output.status.code(), &*output.stdout, &*output.stderr),
        (Some(1), &b"saved\n"[..], &b""[..])
    );
    Ok(())
}

#[test]
fn a_runner_that_is_stopped_lets_a_precaution_finish_and_starts_nothing_more() -> Result<()> {
    // The script captures this command's output, so it is the parent's parent.
    let script = "$(cut -d ' ' -f 4 /proc/$PPID/stat)";
    let files = begun(
        0,
        &format!(r#"kill {script}; /bin/sleep 0.2; echo unlocking; echo "$1" >>finished"#),
    )?;
    assert_eq!(
        call_script(&files, SHIPPED_FLAGS, "apply")?.status.code(),
        Some(1)
    );
    assert_eq!(read(&files, "finished"), "untaint\n");
    Ok(())
}

#[test]
fn a_persons_command_has_no_deadline_and_can_ask_questions() -> Result<()> {
    let files = begun(150 * MINUTE - 89, "cat")?;
    files.write("answer", "yes")?;
    let output = call_script(&files, &[], "force-unlock 10c4-77 <answer")?;
    assert_eq!(
        (output.status.code(), &*output.stdout),
        (Some(0), &b"yes"[..])
    );
    Ok(())
}
