//! Links between the pages.

use std::path::{Path, PathBuf};

use anyhow::Result;
use testkit::repo;

/// The Markdown files at the repository's root, and at any depth of `docs/`.
fn pages() -> Result<Vec<PathBuf>> {
    let mut paths = repo::entries(&repo::path(""))?;
    let mut folders = vec![repo::path("docs")];
    while let Some(folder) = folders.pop() {
        for path in repo::entries(&folder)? {
            if path.is_dir() {
                folders.push(path)
            } else {
                paths.push(path)
            }
        }
    }
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "md"));
    Ok(paths)
}

/// The file and the anchor of each link that stays within the repository.
fn links(page: &Path) -> Result<Vec<(PathBuf, String)>> {
    let text = std::fs::read_to_string(page)?;
    let targets = text
        .split("](")
        .skip(1)
        .filter_map(|rest| rest.split(')').next());
    let links = targets
        .filter(|target| !target.contains("://"))
        .map(|target| {
            let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
            let file = if file.is_empty() {
                page.to_owned()
            } else {
                page.with_file_name(file)
            };
            (file, anchor.to_owned())
        });
    Ok(links.collect())
}

/// The anchor that GitHub gives to a heading.
fn anchor_of(heading: &str) -> String {
    let words = heading.trim_start_matches(['#', ' ']).to_lowercase();
    words
        .replace(' ', "-")
        .replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
}

fn has_anchor(page: &Path, anchor: &str) -> bool {
    let text = std::fs::read_to_string(page).unwrap_or_default();
    text.lines()
        .any(|line| line.starts_with('#') && anchor_of(line) == anchor)
}

#[test]
fn every_link_leads_somewhere() -> Result<()> {
    let mut broken = Vec::new();
    for page in pages()? {
        for (file, anchor) in links(&page)? {
            if !file.exists() || !(anchor.is_empty() || has_anchor(&file, &anchor)) {
                broken.push(format!("{}: {}#{anchor}", page.display(), file.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
    Ok(())
}

#[test]
fn the_manuals_index_links_to_every_page() -> Result<()> {
    let index = repo::path("docs/README.md");
    let linked: Vec<_> = links(&index)?.into_iter().map(|(file, _)| file).collect();
    let mut unlisted = pages()?;
    unlisted.retain(|page| {
        page.starts_with(repo::path("docs")) && *page != index && !linked.contains(page)
    });
    assert!(unlisted.is_empty(), "{unlisted:#?}");
    Ok(())
}
