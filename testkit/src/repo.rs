//! Places in the repository, and folders named by the environment.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// An absolute path for one given from the repository's root.
pub fn path(from_root: impl AsRef<Path>) -> PathBuf {
    let testkit = Path::new(env!("CARGO_MANIFEST_DIR"));
    testkit.parent().unwrap_or(testkit).join(from_root)
}

/// The path in an environment variable. An empty value counts as unset; a relative one starts at
/// the root.
pub fn path_from_env(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable)
        .filter(|value| !value.is_empty())
        .map(path)
}

/// The entries of a folder, sorted.
pub fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let listing =
        std::fs::read_dir(folder).with_context(|| format!("cannot list {}", folder.display()))?;
    let mut paths = listing
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

/// One of the workspace's servers, which `cargo xtask test` builds into the folder above the test
/// binaries.
pub fn program(name: &str) -> &'static str {
    let test = std::env::current_exe().expect("a test has a path");
    let program = test
        .ancestors()
        .nth(2)
        .expect("a test is in target/debug/deps")
        .join(name);
    program.display().to_string().leak()
}
