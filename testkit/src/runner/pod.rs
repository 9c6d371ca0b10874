//! The runner's pod: its flags, variables and volumes from the shipped manifest, in folders of this
//! machine.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use k8s_openapi::jiff::SignedDuration;

use super::substitutes::Substitutes;
use crate::kube::{items, text};
use crate::process::Scratch;
use crate::tools::{self, Tofu};
use crate::{repo, yaml};

const SCRIPT_MOUNT: &str = "/slipway";
const SCRIPT: &str = "slipway/tofu";

pub struct Pod {
    args: Vec<String>,
    pub grace_period: Duration,
    pub(super) substitutes: Substitutes,
    env: Vec<(String, String)>,
    plugins: Tofu,
    files: Scratch,
}

/// Whether a plugin that is on no registry here has been supplied: `azapi` or `rhcs`.
pub fn has_plugin(name: &str) -> bool {
    tools::supplied_plugin(name).is_some()
}

impl Pod {
    /// `env` points the plugins at the stand-ins for the clouds.
    pub fn new(mut env: Vec<(String, String)>, substitutes: Substitutes) -> Result<Self> {
        let manifests = yaml::read("package/install/runtime/workspace.yaml")?;
        let config = manifests
            .iter()
            .find(|it| it["kind"] == "DeploymentRuntimeConfig")
            .context("no runtime config")?;
        let spec = &config["spec"]["deploymentTemplate"]["spec"]["template"]["spec"];
        let container = &spec["containers"][0];

        let files = Scratch::new()?;
        files.write(
            SCRIPT,
            std::fs::read(repo::path("package/install/runtime/tofu.sh"))?,
        )?;
        let (root, programs) = (files.path().display(), files.path().join("bin"));
        std::fs::create_dir(&programs)?;
        for program in ["tofu", "curl"] {
            std::os::unix::fs::symlink(
                tools::command(program)?.get_program(),
                programs.join(program),
            )?;
        }
        std::fs::create_dir(files.path().join("tmp"))?;
        for variable in items(&container["env"]) {
            let value = match (text(&variable["name"]), text(&variable["value"])) {
                ("PATH", path) => {
                    path.replacen(SCRIPT_MOUNT, &format!("{root}{SCRIPT_MOUNT}:{root}/bin"), 1)
                }
                ("HOME", folder) => format!("{root}{folder}"),
                (_, value) => value.to_owned(),
            };
            env.push((text(&variable["name"]).into(), value));
        }
        // The image sets these. The volume hides its plugin cache.
        let volume = format!("{root}/tofu");
        env.push((
            "TF_PLUGIN_CACHE_DIR".into(),
            format!("{volume}/plugin-cache"),
        ));
        env.extend([
            ("XP_TF_DIR".into(), volume),
            ("TF_IN_AUTOMATION".into(), "1".into()),
        ]);

        // `cargo xtask test` sets these to save CPU.
        for name in ["GOGC", "GOMAXPROCS"] {
            env.extend(std::env::var(name).ok().map(|value| (name.into(), value)));
        }

        let supplied = ["azapi", "rhcs"]
            .into_iter()
            .filter(|name| has_plugin(name));
        let pod = Self {
            args: items(&container["args"])
                .iter()
                .map(|flag| text(flag).into())
                .collect(),
            grace_period: Duration::from_secs(
                spec["terminationGracePeriodSeconds"].as_u64().unwrap_or(30),
            ),
            plugins: Tofu::with_providers(&Vec::from_iter(
                ["azurerm", "aws"].into_iter().chain(supplied),
            ))?,
            substitutes,
            env,
            files,
        };
        pod.empty_volume()?;
        pod.use_script(true)?;
        pod.override_flag(None)?;
        Ok(pod)
    }

    /// Gives the real runner this flag, such as `--timeout=1m`, from its next start on. `None`
    /// restores the shipped ones.
    pub fn override_flag(&self, flag: Option<&str>) -> Result<()> {
        let name = |flag: &str| flag.split('=').next().map(str::to_owned);
        let shipped = self
            .args
            .iter()
            .map(String::as_str)
            .filter(|shipped| name(shipped) != flag.and_then(name));
        Ok(std::fs::write(
            self.flags_file(),
            Vec::from_iter(shipped.chain(flag)).join(" "),
        )?)
    }

    /// How often the shipped runner checks a settled Workspace.
    pub fn poll_interval(&self) -> Result<Duration> {
        let interval = self
            .args
            .iter()
            .find_map(|flag| flag.strip_prefix("--poll="))
            .context("no --poll")?;
        Ok(interval.parse::<SignedDuration>()?.try_into()?)
    }

    pub(super) fn timeout_flag(&self) -> Result<&str> {
        self.args
            .iter()
            .map(String::as_str)
            .find(|flag| flag.starts_with("--timeout="))
            .context("no --timeout")
    }

    pub(super) fn flags_file(&self) -> PathBuf {
        self.files.path().join("flags")
    }

    /// Takes the shipped script off the runner's `PATH`, as in a runtime of the platform's own, or
    /// puts it back.
    pub fn use_script(&self, is_used: bool) -> Result<()> {
        let mode = if is_used { 0o755 } else { 0o644 };
        Ok(std::fs::set_permissions(
            self.files.path().join(SCRIPT),
            std::fs::Permissions::from_mode(mode),
        )?)
    }

    /// What stands for `/tofu`.
    pub fn volume(&self) -> PathBuf {
        self.files.path().join("tofu")
    }

    pub(super) fn empty_volume(&self) -> Result<()> {
        if self.volume().exists() {
            std::fs::remove_dir_all(self.volume())?;
        }
        Ok(std::fs::create_dir(self.volume())?)
    }

    /// The folder from which plugins are installed.
    pub fn mirror(&self) -> PathBuf {
        self.plugins.mirror()
    }

    /// What the install option `mirror` takes.
    pub fn tofurc(&self) -> Result<String> {
        self.plugins.configuration()
    }

    /// A command with the pod's environment and no other.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env_clear().envs(self.env.iter().cloned());
        command
    }
}
