//! Finds the real programs that tests run: in `SLIPWAY_TOOLS` (a conda prefix), on `PATH`, then in `.tools/`.

mod search;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use self::search::PLUGIN;
use crate::process::Scratch;
use crate::repo;

/// Returns from the test, with a visible line, unless every named tool is installed. With `CI=true` it fails instead.
///
/// `require!("etcd", "kube-apiserver", "vault")`, or `require!("tofu", "terraform-provider-azurerm")`.
/// The test may return `()` or a `Result`.
#[macro_export]
macro_rules! require {
    ($($tool:expr),+ $(,)?) => {
        if !$crate::tools::present(&[$($tool),+]) {
            return $crate::tools::Skipped::skipped();
        }
    };
}

/// What a skipped test returns.
pub trait Skipped {
    fn skipped() -> Self;
}

impl Skipped for () {
    fn skipped() {}
}

impl<E> Skipped for Result<(), E> {
    fn skipped() -> Self {
        Ok(())
    }
}

/// The check behind [`require!`].
#[track_caller]
pub fn present(tools: &[&str]) -> bool {
    let missing: Vec<_> = tools.iter().copied().filter(|tool| find(tool).is_none()).collect();
    if missing.is_empty() {
        return true;
    }
    let missing = missing.join(", ");
    let in_ci = std::env::var("CI").is_ok_and(|value| value == "true");
    assert!(!in_ci, "not installed: {missing}. With CI=true no test is skipped; `cargo xtask test` installs the tools");
    note(&format!("skipped {}: needs {missing}", std::thread::current().name().unwrap_or("a test")));
    false
}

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
    find(tool).map(Command::new).with_context(|| not_installed(tool))
}

fn not_installed(tool: &str) -> String {
    format!("{tool} is not installed; `cargo xtask test` installs it")
}

/// OpenTofu, configured to take providers from a local mirror and never from a registry.
pub struct Tofu {
    scratch: Scratch,
    config: PathBuf,
}

impl Tofu {
    /// Mirrors the named `hashicorp` providers, such as `["azurerm", "aws"]`.
    pub fn with_providers(providers: &[&str]) -> Result<Self> {
        let scratch = Scratch::new()?;
        let mirror = scratch.path().join("mirror");
        std::fs::create_dir(&mirror)?;
        for provider in providers {
            let tool = format!("{PLUGIN}{provider}");
            let plugin = find(&tool).with_context(|| not_installed(&tool))?;
            // conda lays plugins out for Terraform's registry, but OpenTofu resolves short sources to its own.
            let from_provider = plugin.components().skip(plugin.components().count() - 4).collect::<PathBuf>();
            let link = mirror.join("registry.opentofu.org/hashicorp").join(from_provider);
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

    /// `tofu`, to be run in `folder`.
    pub fn command(&self, folder: &Path) -> Result<Command> {
        let mut tofu = command("tofu")?;
        tofu.current_dir(folder).env("TF_CLI_CONFIG_FILE", &self.config).env_remove("TF_PLUGIN_CACHE_DIR");
        tofu.envs([("CHECKPOINT_DISABLE", "1"), ("TF_IN_AUTOMATION", "1"), ("TF_INPUT", "0")]);
        Ok(tofu)
    }
}
