//! `slipway plan --against`, in a real repository.

use std::os::unix::fs::symlink;
use std::process::Command;

use anyhow::{Result, ensure};

use super::{Folder, Run, command, rosa};

fn git(folder: &Folder, line: &str) -> Result<String> {
    let mut git = Command::new("git");
    git.current_dir(folder.0.path()).env("GIT_CONFIG_GLOBAL", "/dev/null");
    let output = git.args(["-c", "user.name=t", "-c", "user.email=t@example.com"]).args(line.split(' ')).output()?;
    ensure!(output.status.success(), "git {line}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

#[test]
fn the_old_files_come_from_a_commit_by_the_rules_of_a_folder() -> Result<()> {
    testkit::require!("git");
    let folder = Folder::with(&[
        ("claims/shop/wéb claim.yaml", &rosa("web", "")),
        ("claims/shop-old/trial.yml", &rosa("trial", "")),
        ("claims/.hidden/broken.yaml", "["),
        ("claims/notes.md", "["),
        ("shared/linked.yaml", &rosa("linked", "")),
    ]);
    let root = folder.0.path();
    symlink("../shared", root.join("claims/link"))?;
    symlink("..", root.join("claims/shop/loop"))?;
    for line in ["init -q", "add .", "commit -qm first", "tag v1"] {
        git(&folder, line)?;
    }
    assert_eq!(folder.run("plan --against v1").stdout, "No claim changes.\n");

    folder.write("claims/shop/wéb claim.yaml", rosa("web", "tags: {a: b}"));
    folder.write("shared/linked.yaml", rosa("linked", "tags: {a: b}"));
    folder.write("claims/new/fresh.yaml", rosa("fresh", "zones: [euw1-az1]"));
    std::fs::remove_dir_all(root.join("claims/shop-old"))?;
    let before = git(&folder, "status --short")?;
    let whole = root.join("claims").display().to_string();
    for (within, paths, expected) in [
        (".", &["claims"][..], "4 claims: 1 destroyed, 1 new, 2 in place."),
        (".", &[&whole], "4 claims: 1 destroyed, 1 new, 2 in place."),
        ("claims", &[], "4 claims: 1 destroyed, 1 new, 2 in place."),
        ("shared", &["../claims/shop-old"], "1 claim: 1 destroyed."),
        (".", &["claims/new", "claims/link/linked.yaml"], "2 claims: 1 new, 1 in place."),
    ] {
        let run = Run::of(command(&root.join(within)).args(["plan", "--against", "HEAD"]).args(paths), "");
        assert!(run.stdout.contains(expected) && run.stderr.is_empty(), "{paths:?}: {}{}", run.stdout, run.stderr);
    }
    assert_eq!(git(&folder, "status --short")?, before);

    for (line, words) in [
        ("--against v2", "cannot read \"v2\" from Git"),
        ("--against=--help", "cannot read \"--help\" from Git"),
        ("--against v1 claimz", "claimz: error: cannot be read"),
        ("--against v1 ..", "is outside the repository"),
    ] {
        let run = folder.run(&format!("plan {line}"));
        assert!(run.errors().contains(words) && run.stderr.contains("remedy: "), "{line}: {}", run.stderr);
    }
    Ok(())
}
