//! Finds the real programs that tests run: in `SLIPWAY_TOOLS` (a conda prefix), on `PATH`, then in
//! `.tools/`.

mod search;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use self::search::PLUGIN;
use crate::process::Scratch;
use crate::repo;

/// Prints a line that the test harness does not capture.
pub fn note(line: &str) {
    let _ = std::io::stderr().write_all(format!("{line}\n").as_bytes());
}

/// The path of a program or provider plugin.
pub fn find(tool: &str) -> Option<PathBuf> {
    search::find(&repo::path(""), tool)
}

/// A command that runs the program.
pub fn command(tool: &str) -> Result<Command> {
    find(tool)
        .map(Command::new)
        .with_context(|| not_installed(tool))
}

fn not_installed(tool: &str) -> String {
    format!("{tool} is not installed; `cargo xtask test` installs it")
}

/// The plugins that conda-forge lacks, each with its namespace and the version that the modules
/// pin.
const SUPPLIED: [(&str, &str, &str); 2] = [
    ("azapi", "azure", "2.12.0"),
    ("rhcs", "terraform-redhat", "1.7.7"),
];

/// The binary of one of those, if `SLIPWAY_AZAPI` or `SLIPWAY_RHCS` names it.
pub fn supplied_plugin(provider: &str) -> Option<PathBuf> {
    repo::path_from_env(&format!("SLIPWAY_{}", provider.to_uppercase()))
}

/// A plugin's binary, and its path below a registry's folder.
fn place_in_mirror(provider: &str) -> Result<(PathBuf, PathBuf)> {
    let tool = format!("{PLUGIN}{provider}");
    if let Some((_, namespace, version)) = SUPPLIED.iter().find(|(name, ..)| *name == provider) {
        let plugin = supplied_plugin(provider).filter(|plugin| plugin.is_file());
        let plugin =
            plugin.with_context(|| format!("SLIPWAY_{} names no file", provider.to_uppercase()))?;
        let processor = if cfg!(target_arch = "aarch64") {
            "arm64"
        } else {
            "amd64"
        };
        let system = if cfg!(target_os = "macos") {
            "darwin"
        } else {
            "linux"
        };
        return Ok((
            plugin,
            format!("{namespace}/{provider}/{version}/{system}_{processor}/{tool}").into(),
        ));
    }
    // conda lays plugins out for Terraform's registry, but OpenTofu resolves short sources to its
    // own.
    let plugin = find(&tool).with_context(|| not_installed(&tool))?;
    let place = plugin
        .components()
        .skip(plugin.components().count() - 5)
        .collect();
    Ok((plugin, place))
}

/// OpenTofu, configured to take providers from a local mirror and never from a registry.
pub struct Tofu {
    scratch: Scratch,
    config: PathBuf,
}

impl Tofu {
    /// Mirrors the named providers, such as `["azurerm", "aws"]`. `azapi` and `rhcs` must have been
    /// supplied.
    pub fn with_providers(providers: &[&str]) -> Result<Self> {
        let scratch = Scratch::new()?;
        let mirror = scratch.path().join("mirror");
        std::fs::create_dir(&mirror)?;
        for provider in providers {
            let (plugin, place) = place_in_mirror(provider)?;
            let link = mirror.join("registry.opentofu.org").join(place);
            std::fs::create_dir_all(link.parent().unwrap_or(&mirror))?;
            std::os::unix::fs::symlink(&plugin, link)?;
        }
        let config = format!(
            "disable_checkpoint = true\nprovider_installation {{\n  filesystem_mirror {{\n    path = {mirror:?}\n  }}\n}}\n"
        );
        let config = scratch.write("tofurc", config)?;
        Ok(Self { scratch, config })
    }

    /// The mirror's root, laid out as `<registry>/<namespace>/<provider>/<version>/<platform>/`.
    pub fn mirror(&self) -> PathBuf {
        self.scratch.path().join("mirror")
    }

    /// The text of the CLI configuration.
    pub fn configuration(&self) -> Result<String> {
        Ok(std::fs::read_to_string(&self.config)?)
    }

    /// `tofu`, to be run in `folder`.
    pub fn command(&self, folder: &Path) -> Result<Command> {
        let mut tofu = command("tofu")?;
        tofu.current_dir(folder)
            .env("TF_CLI_CONFIG_FILE", &self.config)
            .env_remove("TF_PLUGIN_CACHE_DIR");
        tofu.envs([
            ("CHECKPOINT_DISABLE", "1"),
            ("TF_IN_AUTOMATION", "1"),
            ("TF_INPUT", "0"),
        ]);
        Ok(tofu)
    }
}
