//! `slipway plan --against`, in a real repository.

use std::os::unix::fs::symlink;

use anyhow::Result;

use super::{Folder, Run, command, rosa};

#[test]
#[ignore = "needs git"]
fn the_old_files_come_from_a_commit_by_the_rules_of_a_folder() -> Result<()> {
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
    folder.write(".gitattributes", "claims/shop-old export-ignore\n");
    folder.commit();
    folder.tool("git", "tag v1");
    assert_eq!(
        folder.run("plan --against v1").stdout,
        "No claim changes.\n"
    );

    folder.write("claims/shop/wéb claim.yaml", rosa("web", "tags: {a: b}"));
    folder.write("shared/linked.yaml", rosa("linked", "tags: {a: b}"));
    folder.write("claims/new/fresh.yaml", rosa("fresh", "zones: [euw1-az1]"));
    std::fs::remove_dir_all(root.join("claims/shop-old"))?;
    let before = folder.tool("git", "status --short");
    let whole = root.join("claims").display().to_string();
    for (within, paths, expected) in [
        (
            ".",
            &["claims"][..],
            "4 claims: 1 destroyed, 1 new, 2 in place.",
        ),
        (".", &[&whole], "4 claims: 1 destroyed, 1 new, 2 in place."),
        ("claims", &[], "4 claims: 1 destroyed, 1 new, 2 in place."),
        ("shared", &["../claims/shop-old"], "1 claim: 1 destroyed."),
        (
            ".",
            &["claims/new", "claims/link/linked.yaml"],
            "2 claims: 1 new, 1 in place.",
        ),
    ] {
        let run = Run::of(
            command(&root.join(within))
                .args(["plan", "--against", "HEAD"])
                .args(paths),
            "",
        );
        assert!(
            run.stdout.contains(expected) && run.stderr.is_empty(),
            "{paths:?}: {}{}",
            run.stdout,
            run.stderr
        );
    }
    assert_eq!(folder.tool("git", "status --short"), before);

    for (line, words) in [
        ("--against v2", "cannot read \"v2\" from Git"),
        ("--against=--help", "cannot read \"--help\" from Git"),
        ("--against v1 claimz", "claimz: error: cannot be read"),
        ("--against v1 ..", "is outside the repository"),
    ] {
        let run = folder.run(&format!("plan {line}"));
        assert!(
            run.errors().contains(words) && run.stderr.contains("remedy: "),
            "{line}: {}",
            run.stderr
        );
    }
    Ok(())
}

#[test]
#[ignore = "needs git"]
fn what_a_commit_only_points_to_is_not_taken_for_unchanged() -> Result<()> {
    let (elsewhere, folder) = (
        Folder::with(&[("web.yaml", &rosa("web", ""))]),
        Folder::with(&[]),
    );
    symlink(elsewhere.0.path(), folder.0.path().join("linked"))?;
    folder.write("own.yaml", rosa("own", ""));
    folder.write("vendored/db.yaml", rosa("db", ""));
    for line in [
        "init -q",
        "add .",
        "-c user.name=t -c user.email=t@example.com commit -qm first",
    ] {
        folder.tool("git", &format!("-C vendored {line}"));
    }
    folder.commit();
    let run = folder.run("plan --against HEAD");
    assert!(
        run.errors().contains("is a submodule") && run.stderr.contains("a link leads to it"),
        "{}",
        run.stderr
    );
    assert_eq!(
        folder.verdicts("--exclude linked --exclude vendored/"),
        [""; 0]
    );
    Ok(())
}
