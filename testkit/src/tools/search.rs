//! Where tools are looked for. xtask compiles this file too, so that it installs just what the
//! tests would miss.

use std::env;
use std::path::{Path, PathBuf};

/// Prefix of the tool names that stand for OpenTofu provider plugins, as in
/// `terraform-provider-aws`.
pub const PLUGIN: &str = "terraform-provider-";

/// The conda prefix, in the repository, that `cargo xtask test` installs into.
pub const OWN_PREFIX: &str = ".tools";

/// The path of a program or provider plugin.
pub fn find(repository: &Path, tool: &str) -> Option<PathBuf> {
    let given = env::var_os("SLIPWAY_TOOLS").filter(|prefix| !prefix.is_empty());
    let mut folders = Vec::from_iter(given.map(|prefix| repository.join(prefix).join("bin")));
    folders.extend(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
    folders.push(repository.join(OWN_PREFIX).join("bin"));
    match tool.strip_prefix(PLUGIN) {
        // Plugins lie beside `bin/` in a conda prefix, so an activated environment is found through
        // `PATH`.
        Some(provider) => folders
            .iter()
            .find_map(|folder| plugin_in(folder.parent()?, provider)),
        None => folders
            .iter()
            .map(|folder| folder.join(tool))
            .find(|path| path.is_file()),
    }
}

/// `<prefix>/plugins/registry.terraform.io/hashicorp/<provider>/<version>/<platform>/<binary>`
fn plugin_in(prefix: &Path, provider: &str) -> Option<PathBuf> {
    let start = prefix
        .join("plugins/registry.terraform.io/hashicorp")
        .join(provider);
    (0..3).try_fold(start, |folder, _| {
        folder
            .read_dir()
            .ok()?
            .flatten()
            .map(|entry| entry.path())
            .max()
    })
}
