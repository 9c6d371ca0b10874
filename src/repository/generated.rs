//! What is known about an ApplicationSet without running its generators.

use std::path::{Path, PathBuf};

use globset::{Glob, GlobBuilder};
use serde_json::{Value, json};

use super::application::{Deployer, is_set, items, sources, text};
use super::file;
use super::inventory::{self, Kind};
use super::tree::{Tree, real};
use crate::simulator::Link;

/// One source of an ApplicationSet's template.
#[derive(Clone, PartialEq)]
pub struct Generated {
    /// The start of the paths that it may deploy.
    start: String,
    /// If its path is the one that a Git generator gives: the patterns of the folders, and of those
    /// that are excluded.
    folders: Option<[Vec<String>; 2]>,
    /// Whether it chooses files by their names.
    has_file_patterns: bool,
    /// Set if it gives values or overrides to units of this kind.
    pub changes: Option<Kind>,
}

impl Generated {
    pub fn of(generators: &Value, source: &Value) -> Option<Self> {
        let path = text(&source["path"])?.trim_start_matches("./");
        let start = path.split("{{").next()?.trim_end_matches('/');
        let first_expression = path
            .strip_prefix("{{")
            .and_then(|rest| rest.split("}}").next())
            .map(str::trim);
        let (excluded, included): (Vec<_>, Vec<_>) = git_entries(generators, "directories")
            .into_iter()
            .partition(|it| it["exclude"] == true);
        let mut folders = [included, excluded].map(patterns_of);
        let files = patterns_of(git_entries(generators, "files"));
        folders[0].extend(
            files
                .iter()
                .filter_map(|file| Some(file.rsplit_once('/')?.0.to_owned())),
        );
        let is_generators_path =
            matches!(first_expression, Some("path" | ".path.path")) && !folders[0].is_empty();
        let blocks = [("helm", Kind::Chart), ("kustomize", Kind::Kustomization)];
        Some(Self {
            start: if start == "." { "" } else { start }.to_owned(),
            folders: is_generators_path.then_some(folders),
            has_file_patterns: ["include", "exclude"]
                .iter()
                .any(|field| text(&source["directory"][field]).is_some()),
            changes: blocks
                .into_iter()
                .find(|(block, _)| is_set(&source[block]))
                .map(|(_, kind)| kind),
        })
    }

    pub fn may_deploy(&self, tree: &Tree<'_>, path: &Path) -> bool {
        let is_under = |path: &Path, patterns: &[String]| {
            let is_match = |pattern: &String| {
                let glob = GlobBuilder::new(pattern)
                    .literal_separator(true)
                    .build()
                    .map(|it| it.compile_matcher());
                glob.is_ok_and(|glob| path.ancestors().any(|folder| glob.is_match(folder)))
            };
            patterns.iter().any(is_match)
        };
        tree.tops
            .iter()
            .filter_map(|top| path.strip_prefix(top).ok())
            .any(|path| match &self.folders {
                Some([included, excluded]) => is_under(path, included) && !is_under(path, excluded),
                None => path.to_string_lossy().starts_with(&self.start),
            })
    }

    /// The Application that the set generates for a unit is unknown, so the link holds every input
    /// that could change it.
    pub fn link(&self, tree: &Tree<'_>, set: &Deployer, unit: &Path) -> Link {
        let folder = unit.parent().filter(|_| unit.is_file()).unwrap_or(unit);
        let place = if self.has_file_patterns { unit } else { folder };
        let is_override = |it: &PathBuf| {
            it.file_name()
                .is_some_and(|name| name.as_encoded_bytes().starts_with(b".argocd-source"))
        };
        let overrides = inventory::entries(folder)
            .unwrap_or_default()
            .into_iter()
            .filter(is_override);
        let overrides: Value = overrides
            .map(|it| file::value_of(&it).unwrap_or_default())
            .collect();
        let own = [
            (Link::PLACE, tree.key(place).display().to_string()),
            (".argocd-source.yaml for it", overrides.to_string()),
        ];
        Link {
            title: set.link.title.clone(),
            facts: [&set.link.facts[..], &own].concat(),
        }
    }
}

/// All that decides what a set with this spec deploys, besides the folders that are read anyway:
/// its generators and template, and each file of this repository that they read.
pub fn inputs(tree: &Tree<'_>, spec: &Value) -> Vec<Value> {
    let template = &spec["template"];
    let mut inputs = vec![json!([
        spec["generators"],
        template["metadata"]["name"],
        sources(&template["spec"]),
        template["spec"]["destination"],
        spec["templatePatch"]
    ])];
    let mut patterns = patterns_of(git_entries(&spec["generators"], "files"));
    // A folder that is deployed itself shows its own claims. One that only stands for an
    // Application does not.
    if sources(&template["spec"])
        .iter()
        .all(|source| !source["path"].to_string().contains("{{"))
    {
        patterns.extend(patterns_of(git_entries(&spec["generators"], "directories")));
    }
    for source in sources(&template["spec"]) {
        patterns.extend(
            items(&source["helm"]["valueFiles"])
                .filter_map(text)
                .map(values_pattern),
        );
    }
    let Some(top) = tree.tops.first().filter(|_| !patterns.is_empty()) else {
        return inputs;
    };
    let matchers: Vec<_> = patterns
        .iter()
        .filter_map(|it| Some(Glob::new(it).ok()?.compile_matcher()))
        .collect();
    for path in inventory::all_below(top) {
        let within = path.strip_prefix(top).unwrap_or(&path);
        let is_planned = tree
            .values
            .iter()
            .any(|values| real(values).as_ref() == Some(&path));
        // A claim's own file is planned as a claim.
        let is_claim = || path.is_file() && file::has(&path, file::mentions_claims);
        if matchers.iter().any(|it| it.is_match(within)) && !tree.is_excluded(&path) && !is_claim()
        {
            inputs.push(json!([
                within.to_string_lossy(),
                (path.is_file() && !is_planned).then(|| file::value_of(&path))
            ]));
        }
    }
    inputs
}

/// The entries of this list in each Git generator, which may stand inside another generator.
fn git_entries<'a>(generators: &'a Value, list: &str) -> Vec<&'a Value> {
    let of_one = |generator: &'a Value| {
        let inner = ["matrix", "merge"]
            .into_iter()
            .flat_map(|outer| git_entries(&generator[outer]["generators"], list));
        Vec::from_iter(items(&generator["git"][list]).chain(inner))
    };
    items(generators).flat_map(of_one).collect()
}

fn patterns_of(entries: Vec<&Value>) -> Vec<String> {
    entries
        .into_iter()
        .filter_map(|entry| text(&entry["path"]))
        .map(wildcarded)
        .collect()
}

/// Replaces each template expression with `*`.
fn wildcarded(path: &str) -> String {
    let mut parts = path.split("{{");
    let first = parts.next().unwrap_or_default().to_owned();
    let joined = parts.fold(first, |pattern, part| {
        format!(
            "{pattern}*{}",
            part.split_once("}}").map_or("", |(_, rest)| rest)
        )
    });
    joined.trim_start_matches("./").to_owned()
}

/// A values file's path may start at the chart, at the top or at a `ref`, so only its end is
/// matched.
fn values_pattern(written: &str) -> String {
    let path = wildcarded(written);
    let steps = path
        .split('/')
        .filter(|step| !["", ".", ".."].contains(step) && !step.starts_with('$'));
    format!("**/{}", Vec::from_iter(steps).join("/"))
}
