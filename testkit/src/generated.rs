//! Committed files that are generated from the Rust types.

use std::path::Path;

use crate::repo;

/// Panics unless the file holds `contents`. With `SLIPWAY_GENERATE=1` it writes the file instead.
///
/// `cargo xtask generate` reruns the tests whose name contains `generated`, so name the calling
/// test that way.
#[track_caller]
pub fn check(path_from_repo_root: impl AsRef<Path>, contents: impl AsRef<str>) {
    let (name, contents) = (path_from_repo_root.as_ref().display(), contents.as_ref());
    let path = repo::path(&path_from_repo_root);
    let committed = std::fs::read_to_string(&path).ok();
    if committed.as_deref() == Some(contents) {
        return;
    }
    if std::env::var("SLIPWAY_GENERATE").is_ok_and(|value| value == "1") {
        let written = path
            .parent()
            .map_or(Ok(()), std::fs::create_dir_all)
            .and_then(|()| std::fs::write(&path, contents));
        return written.unwrap_or_else(|error| panic!("cannot write {name}: {error}"));
    }
    let Some(committed) = committed else {
        panic!("{name} is missing: run `cargo xtask generate`")
    };
    let same = committed
        .lines()
        .zip(contents.lines())
        .take_while(|(old, new)| old == new)
        .count();
    panic!(
        "{name} is out of date from line {}: run `cargo xtask generate`\n  committed: {}\n  generated: {}",
        same + 1,
        committed.lines().nth(same).unwrap_or("(end of file)"),
        contents.lines().nth(same).unwrap_or("(end of file)"),
    );
}
