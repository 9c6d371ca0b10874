//! Every shell script of the repository, under ShellCheck.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use testkit::{repo, tools};

use super::run;

/// These folders hold other people's files.
const NOT_OURS: [&str; 3] = [".git", ".tools", "target"];

#[test]
#[ignore = "needs shellcheck"]
fn every_shell_script_passes_shellcheck() -> Result<()> {
    let mut scripts = Vec::new();
    find_scripts(&repo::path(""), &mut scripts)?;
    for known in [
        ".ci/run",
        "package/install/runtime/tofu.sh",
        "package/vault/setup.sh",
    ] {
        ensure!(
            scripts.contains(&repo::path(known)),
            "{known} was not found"
        );
    }
    run(tools::command("shellcheck")?.arg("--norc").args(&scripts)).map(drop)
}

/// Walks the folders and does not ask Git, so that it works in an unpacked archive too.
fn find_scripts(folder: &Path, found: &mut Vec<PathBuf>) -> Result<()> {
    for path in repo::entries(folder)? {
        if path.is_symlink() || NOT_OURS.iter().any(|name| path.ends_with(name)) {
            continue;
        }
        if path.is_dir() {
            find_scripts(&path, found)?;
        } else if path.is_file() && is_script(&path)? {
            found.push(path);
        }
    }
    Ok(())
}

fn is_script(file: &Path) -> Result<bool> {
    let mut start = Vec::new();
    File::open(file)?.take(80).read_to_end(&mut start)?;
    let start = String::from_utf8_lossy(&start);
    let interpreter = start
        .lines()
        .next()
        .and_then(|line| line.strip_prefix("#!"))
        .unwrap_or_default();
    let names_a_shell = interpreter
        .split([' ', '/'])
        .any(|word| matches!(word, "sh" | "bash" | "dash" | "ksh"));
    Ok(names_a_shell || file.extension().is_some_and(|extension| extension == "sh"))
}
