//! Argo CD's Applications and ApplicationSets among the documents: which folder each deploys, and
//! how.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use slipway_api::{Diagnostic, Reason};

use super::generated::Generated;
use super::helm::Release;
use super::source::LocalSource;
use super::tree::{Tree, real};
use super::{file, git, inventory};
use crate::simulator::{FileDiagnostic, Link, Located, recreates};

/// With the value "false", it says of an Application or an ApplicationSet that it deploys no claim.
const HOLDS_CLAIMS: &str = "slipway.crossplane.io/holds-claims";

/// What is to be read, and how.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Job {
    File {
        path: PathBuf,
        is_named: bool,
    },
    /// The overrides are JSON.
    Kustomize {
        folder: PathBuf,
        overrides: String,
    },
    Helm {
        folder: PathBuf,
        release: Release,
    },
}

impl Job {
    pub fn path(&self) -> &Path {
        let (Self::File { path, .. }
        | Self::Kustomize { folder: path, .. }
        | Self::Helm { folder: path, .. }) = self;
        path
    }
}

/// An Application or an ApplicationSet.
#[derive(Clone, PartialEq)]
pub struct Deployer {
    pub link: Link,
    /// The job that produced its document.
    pub found_in: Job,
    /// A diagnostic that has its place and no message yet.
    pub place: FileDiagnostic,
    pub holds_no_claims: bool,
    pub recreates_objects: bool,
    pub namespace: Option<String>,
    /// The jobs for its sources that are folders of this tree.
    pub jobs: Vec<Job>,
    /// The errors of the sources in this tree that have no job.
    pub errors: Vec<FileDiagnostic>,
    /// What decides the sources that cannot be read here. If one of these changes or goes, anything
    /// may go with it.
    pub unread: Vec<Value>,
    /// An Application's sources that are folders of this tree.
    pub local_sources: Vec<Value>,
    /// An ApplicationSet's sources.
    pub generated: Vec<Generated>,
}

pub fn sources(spec: &Value) -> Vec<&Value> {
    let several = Vec::from_iter(items(&spec["sources"]));
    if several.is_empty() {
        spec.get("source").into_iter().collect()
    } else {
        several
    }
}

pub fn text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// Argo CD treats a block with only empty values as absent.
pub fn is_set(block: &Value) -> bool {
    let says_something = |field: &Value| {
        ![Value::Null, json!(false), json!(""), json!([]), json!({})].contains(field)
    };
    block
        .as_object()
        .is_some_and(|fields| fields.values().any(says_something))
}

fn link(title: String, metadata: &Value, spec: &Value) -> Link {
    // The version of a chart from elsewhere is among what is `unread`.
    let of_git = || {
        sources(spec)
            .into_iter()
            .filter(|source| source["chart"].is_null())
    };
    let all = |values: BTreeSet<String>| Vec::from_iter(values).join(" ");
    let facts = vec![
        ("namespace", metadata["namespace"].to_string()),
        (
            "destination cluster",
            json!([spec["destination"]["server"], spec["destination"]["name"]]).to_string(),
        ),
        (
            "repoURL",
            all(of_git()
                .map(|it| git::address_in(text(&it["repoURL"]).unwrap_or_default()))
                .collect()),
        ),
        (
            "targetRevision",
            all(of_git()
                .map(|it| text(&it["targetRevision"]).unwrap_or("HEAD").to_owned())
                .collect()),
        ),
    ];
    Link { title, facts }
}

impl Deployer {
    pub fn of(tree: &Tree<'_>, found_in: &Job, located: &Located) -> Option<Self> {
        let object = &located.document.value;
        let kind = text(&object["kind"])
            .filter(|kind| ["Application", "ApplicationSet"].contains(kind))?;
        if !text(&object["apiVersion"])?.starts_with("argoproj.io/") {
            return None;
        }
        let name = text(&object["metadata"]["name"]).unwrap_or_default();
        let spec = if kind == "Application" {
            &object["spec"]
        } else {
            &object["spec"]["template"]["spec"]
        };
        let mut deployer = Self {
            link: link(
                format!("{kind} {}", name.escape_debug()),
                &object["metadata"],
                spec,
            ),
            found_in: found_in.clone(),
            place: located.error(Diagnostic::new("spec", Reason::Unclear, "", "")),
            holds_no_claims: object["metadata"]["annotations"][HOLDS_CLAIMS] == "false",
            recreates_objects: recreates(&Vec::from_iter(
                items(&spec["syncPolicy"]["syncOptions"]).filter_map(text),
            )),
            namespace: text(&spec["destination"]["namespace"]).map(str::to_owned),
            jobs: Vec::new(),
            errors: Vec::new(),
            unread: Vec::new(),
            local_sources: Vec::new(),
            generated: Vec::new(),
        };
        if kind == "Application" {
            deployer.add_sources(tree, name, spec);
        } else if !deployer.holds_no_claims {
            deployer.unread = super::generated::inputs(tree, &object["spec"]);
            deployer.generated = sources(spec)
                .into_iter()
                .filter_map(|it| Generated::of(&object["spec"]["generators"], it))
                .collect();
        }
        Some(deployer)
    }

    fn add_sources(&mut self, tree: &Tree<'_>, name: &str, spec: &Value) {
        let is_here = |source: &Value| {
            let name = git::name_in(text(&source["repoURL"]).unwrap_or_default());
            source["chart"].is_null() && (tree.remotes.is_empty() || tree.remotes.contains(&name))
        };
        let refs: Vec<&str> = sources(spec)
            .into_iter()
            .filter(|it| is_here(it))
            .filter_map(|it| text(&it["ref"]))
            .collect();
        for source in sources(spec)
            .into_iter()
            .filter(|it| text(&it["path"]).or(text(&it["chart"])).is_some())
        {
            let below = |top: &PathBuf| {
                Some((
                    top.clone(),
                    real(&top.join(text(&source["path"])?.trim_start_matches('/')))?,
                ))
            };
            let found = tree
                .tops
                .iter()
                .filter_map(below)
                .find(|(top, folder)| folder.is_dir() && folder.starts_with(top));
            match found.filter(|_| is_here(source)) {
                Some((_, folder)) if tree.is_excluded(&folder) => {}
                Some((top, folder)) => {
                    self.local_sources.push(source.clone());
                    self.errors.extend(inventory::beyond_export(tree, &folder));
                    let local = LocalSource {
                        tree,
                        top: &top,
                        folder: &folder,
                        refs: &refs,
                        name,
                        namespace: &self.namespace,
                    };
                    match local.jobs(source) {
                        Ok(jobs) => self.jobs.extend(jobs),
                        Err(why) => self.errors.push(
                            self.doubt(&why, "render it yourself, and give Slipway the output"),
                        ),
                    }
                }
                None => {
                    let here = |file: &Value| {
                        Some(
                            tree.tops
                                .first()?
                                .join(text(file)?.strip_prefix('$')?.split_once('/')?.1),
                        )
                    };
                    let values = items(&source["helm"]["valueFiles"])
                        .map(|file| here(file).and_then(|it| file::value_of(&it)));
                    self.unread
                        .push(json!([source, spec["destination"], Vec::from_iter(values)]));
                }
            }
        }
    }

    /// An error that completes "the Application …".
    pub fn error(&self, message: &str, remedy: &str) -> FileDiagnostic {
        FileDiagnostic {
            diagnostic: Diagnostic::new(
                "",
                Reason::Unclear,
                format!("the {} {message}", self.link.title),
                remedy,
            ),
            ..self.place.clone()
        }
    }

    /// An error for a deployer that may deploy no claim at all.
    pub fn doubt(&self, message: &str, remedy: &str) -> FileDiagnostic {
        self.error(
            message,
            &format!(
                "{remedy}; if it deploys no claim, give it the annotation {HOLDS_CLAIMS}: \"false\""
            ),
        )
    }
}
