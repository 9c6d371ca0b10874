//! Has helm render a chart, with the arguments that Argo CD would give it.

use std::cell::LazyCell;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use serde_json::{Map, Value};
use slipway_api::Reason;
use slipway_api::claim::API_VERSION;

use super::inventory::all_below;
use super::tool::{self, Failure};
use super::tree::{Tree, real};
use super::{Contents, file, git};
use crate::simulator::{FileDiagnostic, Located};

const CHART: &str = "Chart.yaml";
const OWN_VALUES: &str = "values.yaml";
/// What a chart has besides values files.
const OTHER_ENTRIES: [&str; 8] = [
    CHART,
    "requirements.yaml",
    "templates",
    "charts",
    "crds",
    "files",
    "ci",
    "tests",
];
const SOURCE: &str = "# Source: ";

/// One use of a chart.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release {
    pub name: Option<String>,
    pub namespace: Option<String>,
    pub values_files: Vec<PathBuf>,
    /// YAML, which wins over the files.
    pub values: Option<String>,
    /// Such as `--set`, each with its value.
    pub flags: Vec<String>,
}

pub fn is_chart(folder: &Path) -> bool {
    folder.join(CHART).is_file()
}

fn is_yaml(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension == "yaml" || extension == "yml")
}

/// Whether `path` is the description, a template or the values of a chart in `folder`.
pub fn is_part(folder: &Path, path: &Path) -> bool {
    let first = path
        .strip_prefix(folder)
        .ok()
        .and_then(|rest| rest.iter().next())
        .and_then(OsStr::to_str);
    first.is_some_and(|first| [CHART, "templates"].contains(&first) || first.starts_with("values"))
        && is_chart(folder)
}

pub fn is_values_file(path: &Path) -> bool {
    let is_values =
        |folder: &Path| is_part(folder, path) && !path.starts_with(folder.join("templates"));
    path.is_file() && !path.ends_with(CHART) && path.ancestors().skip(1).any(is_values)
}

/// The files at any depth, and the links to folders.
fn files_in(folder: &Path) -> Vec<PathBuf> {
    all_below(folder)
        .into_iter()
        .filter(|path| !path.is_dir() || path.is_symlink())
        .collect()
}

/// Whether a document that is no Kubernetes object has only keys that the chart's own values have.
pub fn could_be_values(folder: &Path, document: &Value) -> bool {
    let own = LazyCell::new(|| file::value_of(&folder.join(OWN_VALUES)).unwrap_or_default());
    let fits = |fields: &Map<String, Value>| {
        !fields.is_empty() && fields.keys().all(|key| own.get(key).is_some())
    };
    document["kind"].is_null() && document.as_object().is_some_and(fits)
}

/// helm renders the archive of a local dependency, and Argo CD would make a new one unless Git has
/// it.
fn stale_archive(folder: &Path) -> Option<PathBuf> {
    let modified = |path: &PathBuf| path.metadata().and_then(|it| it.modified()).ok();
    let newest = local_dependencies(folder)
        .iter()
        .flat_map(|it| files_in(it))
        .filter_map(|it| modified(&it))
        .max()?;
    let mut archives = files_in(&folder.join("charts"))
        .into_iter()
        .filter(|it| it.extension().is_some_and(|it| it == "tgz"));
    archives.find(|archive| modified(archive) < Some(newest) && !git::is_tracked(archive))
}

/// The files besides `values.yaml` that the chart may be meant to be rendered with.
pub fn other_values_files(tree: &Tree<'_>, folder: &Path) -> Vec<PathBuf> {
    let is_other = |file: &PathBuf| {
        OTHER_ENTRIES
            .iter()
            .chain(&[OWN_VALUES])
            .all(|it| !file.starts_with(folder.join(it)))
    };
    files_in(folder)
        .into_iter()
        .filter(|file| is_yaml(file) && is_other(file) && !tree.is_excluded(file))
        .collect()
}

fn dependencies(folder: &Path) -> Vec<Value> {
    let lists = [CHART, "requirements.yaml"]
        .map(|name| file::value_of(&folder.join(name)).unwrap_or_default());
    lists
        .iter()
        .filter_map(|it| it["dependencies"].as_array())
        .flatten()
        .cloned()
        .collect()
}

pub fn local_dependencies(folder: &Path) -> Vec<PathBuf> {
    let local = |dependency: &Value| {
        real(&folder.join(dependency["repository"].as_str()?.strip_prefix("file://")?))
    };
    dependencies(folder).iter().filter_map(local).collect()
}

pub fn mentions_claims(folder: &Path) -> bool {
    let all = [folder.to_owned()]
        .into_iter()
        .chain(local_dependencies(folder))
        .flat_map(|chart| files_in(&chart));
    all.filter(|path| path.is_file() && path.extension().is_none_or(|it| it != "md"))
        .any(|path| file::has(&path, file::mentions_claims))
}

fn might_matter(folder: &Path, release: &Release) -> bool {
    let mut files = files_in(folder)
        .into_iter()
        .chain(release.values_files.iter().cloned());
    !dependencies(folder).is_empty()
        || release
            .values
            .iter()
            .chain(&release.flags)
            .any(|text| file::might_matter(text))
        || files.any(|path| {
            path.is_dir()
                || path.extension().is_some_and(|it| it == "tgz")
                || (path.is_file() && file::has(&path, file::might_matter))
        })
}

pub fn render(tree: &Tree<'_>, folder: &Path, release: &Release) -> Contents {
    if !might_matter(folder, release) {
        return Contents::default();
    }
    let name = tree.show(&folder.join(CHART));
    if let Some(archive) = stale_archive(folder).filter(|_| tree.export.is_none()) {
        let message = "is older than a chart that this one depends on";
        return FileDiagnostic::of_file(
            tree.show(&archive),
            Reason::Unclear,
            message,
            "run `helm dependency build` again",
        )
        .into();
    }
    let rendered = match run(folder, release) {
        // Argo CD also builds the dependencies. Only an export may be changed, never the user's
        // working tree.
        Err(Failure::Failed(said))
            if said.contains("missing in charts") && tree.export.is_some() =>
        {
            tool::run(
                Command::new("helm")
                    .args(["dependency", "build"])
                    .arg(folder),
            )
            .and_then(|_| run(folder, release))
        }
        rendered => rendered,
    };
    let text = match rendered {
        Ok(text) => text,
        Err(failure) => return failure.into_diagnostic(tree, &name, "helm").into(),
    };
    let mut contents = file::parse_output(&name, &text);
    let own = folder.join(OWN_VALUES);
    let values = release
        .values_files
        .iter()
        .rev()
        .chain([&own])
        .flat_map(|it| file::read(it, &tree.show(it), false).documents);
    let values: Arc<[Located]> = values.collect();
    // helm names each document's template above it, from the chart's name on.
    let templates = text.lines().enumerate().filter_map(|(index, line)| {
        Some((index + 1, line.strip_prefix(SOURCE)?.split_once('/')?.1))
    });
    let templates: Vec<(usize, &str)> = templates.collect();
    for document in &mut contents.documents {
        let above =
            templates.partition_point(|(line, _)| *line < document.document.position("kind").line);
        if let Some((_, template)) = templates[..above].last() {
            document.file = tree.show(&folder.join(template));
        }
        document.built_from = Some(Arc::clone(&values));
    }
    contents
}

fn run(folder: &Path, release: &Release) -> Result<String, Failure> {
    let mut helm = Command::new("helm");
    helm.arg("template").arg(folder).args([
        "--include-crds",
        "--skip-tests",
        "--api-versions",
        API_VERSION,
    ]);
    helm.args(
        crate::kinds::claim_kinds().map(|kind| format!("--api-versions={API_VERSION}/{kind}")),
    );
    helm.args(
        release
            .name
            .iter()
            .map(|name| format!("--name-template={name}")),
    );
    // Without one, helm would take the namespace of the user's own kubeconfig.
    helm.arg(format!(
        "--namespace={}",
        release.namespace.as_deref().unwrap_or("default")
    ))
    .args(&release.flags);
    let failed = |error: std::io::Error| Failure::Failed(error.to_string());
    let inline = tempfile::NamedTempFile::new().map_err(failed)?;
    std::fs::write(inline.path(), release.values.as_deref().unwrap_or_default()).map_err(failed)?;
    for file in release
        .values_files
        .iter()
        .map(PathBuf::as_path)
        .chain([inline.path()])
    {
        helm.arg("--values").arg(file);
    }
    tool::run(&mut helm)
}
