//! Running `tofu` in one Workspace's folder, and reporting a failure as provider-opentofu does.

use std::io::Write;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;

use super::Pod;
use crate::process::{Process, Scratch};
use crate::stand_in::lock;

/// Stays the parent of `tofu`, and passes SIGTERM on.
const AS_ITS_PARENT: &str =
    r#"output="$1"; shift; tofu "$@" >"$output" & trap 'kill $!; wait $!' TERM; wait $!"#;

/// The commands that have been started, so that the end of the pod can reach them.
pub(super) type Running = Mutex<Vec<Arc<Process>>>;

pub(super) struct Tofu<'a> {
    pub pod: &'a Pod,
    /// What the script finds on its parent's command line. It takes its deadline from a `--timeout`
    /// there.
    pub caller: &'a str,
    pub folder: PathBuf,
    pub env: Vec<(String, String)>,
    pub running: &'a Running,
}

impl Tofu<'_> {
    /// Its standard output.
    pub async fn succeed(&self, arguments: &[&str]) -> Result<String> {
        self.run(arguments, &[0]).await.map(|(_, output)| output)
    }

    /// Its exit code, if that is one of `expected`, and its standard output.
    pub async fn run(&self, arguments: &[&str], expected: &[i32]) -> Result<(i32, String)> {
        let files = Scratch::new()?;
        let output = files.path().join("output");
        let mut command = self.pod.command("sh");
        command
            .args(["-c", AS_ITS_PARENT, self.caller])
            .arg(&output)
            .args(arguments)
            .current_dir(&self.folder);
        if arguments.first() == Some(&"init") {
            command
                .env_remove("TF_PLUGIN_CACHE_DIR")
                .env("TF_CLI_CONFIG_FILE", "./.tofurc");
        }
        command.envs(self.env.iter().cloned());
        let process = Arc::new(Process::group("tofu", command)?);
        lock(self.running).push(process.clone());
        let status = loop {
            match process.exit_status() {
                Some(status) => break status,
                None => tokio::time::sleep(Duration::from_millis(50)).await,
            }
        };
        lock(self.running).retain(|other| !Arc::ptr_eq(other, &process));
        match status.code().filter(|code| expected.contains(code)) {
            Some(code) => Ok((code, std::fs::read_to_string(output)?)),
            None => bail!(packed(&process.logs())?),
        }
    }
}

fn packed(errors: &str) -> Result<String> {
    let summary = errors
        .lines()
        .find_map(|line| line.split_once("Error: "))
        .map_or("", |(_, summary)| summary);
    let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
    gzip.write_all(errors.as_bytes())?;
    let whole = BASE64_STANDARD.encode(gzip.finish()?);
    Ok(format!(
        "OpenTofu encountered an error. Summary: {summary}. To see the full error run: echo \"{whole}\" | base64 -d | gunzip"
    ))
}
