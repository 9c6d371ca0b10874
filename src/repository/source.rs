//! Turns one source of an Application into the files to read, or the build to run, as Argo CD does.

use std::path::{Path, PathBuf};

use globset::Glob;
use serde_json::Value;
use slipway_api::merge;

use super::application::{Job, is_set, items, text};
use super::file;
use super::helm::Release;
use super::inventory::{self, Kind};
use super::tree::{Tree, real};

/// One source of an Application, whose folder is here.
pub struct LocalSource<'a> {
    pub tree: &'a Tree<'a>,
    pub top: &'a Path,
    pub folder: &'a Path,
    /// The names by which the Application's other sources refer to this repository.
    pub refs: &'a [&'a str],
    pub name: &'a str,
    pub namespace: &'a Option<String>,
}

impl LocalSource<'_> {
    /// The error completes "the Application …".
    pub fn jobs(&self, source: &Value) -> Result<Vec<Job>, String> {
        let mut source = source.clone();
        for name in [
            ".argocd-source.yaml".to_owned(),
            format!(".argocd-source-{}.yaml", self.name),
        ] {
            if self.folder.join(&name).exists() {
                merge(
                    &mut source,
                    file::value_of(&self.folder.join(&name))
                        .ok_or_else(|| format!("has a {name} that cannot be read"))?,
                );
            }
        }
        let folder = self.folder.to_owned();
        let kind = match ["plugin", "directory", "helm", "kustomize"]
            .into_iter()
            .find(|it| is_set(&source[it]) || (*it == "plugin" && source[it].is_object()))
        {
            Some("plugin") => return Err("is built by a plugin".to_owned()),
            Some("directory") => None,
            Some("helm") => Some(Kind::Chart),
            Some(_) => Some(Kind::Kustomization),
            None => inventory::kind_of(&folder),
        };
        Ok(match kind {
            Some(Kind::Chart) => vec![Job::Helm {
                folder,
                release: self.release(&source["helm"])?,
            }],
            Some(_) => vec![Job::Kustomize {
                folder,
                overrides: source["kustomize"].to_string(),
            }],
            None => self.files(&folder, &source["directory"])?,
        })
    }

    fn files(&self, folder: &Path, directory: &Value) -> Result<Vec<Job>, String> {
        let glob = |field: &str| {
            text(&directory[field]).map(|pattern| Glob::new(pattern).map(|it| it.compile_matcher()))
        };
        let [include, exclude] = ["include", "exclude"].map(|field| {
            glob(field)
                .transpose()
                .map_err(|_| format!("has an {field} that is no pattern"))
        });
        let (include, exclude, mut jobs) = (include?, exclude?, Vec::new());
        let entries = inventory::entries(folder)
            .map_err(|error| format!("has a folder that cannot be read: {error}"))?;
        for entry in entries
            .into_iter()
            .filter(|it| !it.ends_with(".git") && !self.tree.is_excluded(it))
        {
            let within = entry.strip_prefix(self.folder).unwrap_or(&entry);
            let is_chosen = include.as_ref().is_none_or(|it| it.is_match(within))
                && !exclude.as_ref().is_some_and(|it| it.is_match(within));
            match (real(&entry), entry.extension().and_then(|it| it.to_str())) {
                (Some(real), _)
                    if real.is_dir() && directory["recurse"] == true && !entry.is_symlink() =>
                {
                    jobs.extend(self.files(&real, directory)?);
                }
                (Some(path), Some("yaml" | "yml" | "json")) if is_chosen && path.is_file() => jobs
                    .push(Job::File {
                        path,
                        is_named: false,
                    }),
                (Some(_), Some("jsonnet")) if is_chosen => {
                    return Err("is built from Jsonnet".to_owned());
                }
                _ => {}
            }
        }
        Ok(jobs)
    }

    fn release(&self, helm: &Value) -> Result<Release, String> {
        let mut values_files = Vec::new();
        for written in items(&helm["valueFiles"]).filter_map(text) {
            let path = self.path_of(written)?;
            values_files.extend(
                real(&path).or_else(|| (helm["ignoreMissingValueFiles"] != true).then_some(path)),
            );
        }
        let mut flags = Vec::new();
        for parameter in items(&helm["parameters"]) {
            let flag = if parameter["forceString"] == true {
                "--set-string"
            } else {
                "--set"
            };
            let value = self.expanded(text(&parameter["value"]).unwrap_or_default())?;
            let is_list = value.starts_with('{') && value.ends_with('}');
            let value = if is_list {
                value
            } else {
                value.replace("\\,", ",").replace(',', "\\,")
            };
            flags.push(format!(
                "{flag}={}={value}",
                text(&parameter["name"]).unwrap_or_default()
            ));
        }
        for parameter in items(&helm["fileParameters"]) {
            let path = self.path_of(text(&parameter["path"]).unwrap_or_default())?;
            flags.push(format!(
                "--set-file={}={}",
                text(&parameter["name"]).unwrap_or_default(),
                path.display()
            ));
        }
        flags.extend(text(&helm["kubeVersion"]).map(|version| format!("--kube-version={version}")));
        flags.extend(
            items(&helm["apiVersions"])
                .filter_map(text)
                .map(|version| format!("--api-versions={version}")),
        );
        flags.extend(
            (helm["skipSchemaValidation"] == true).then(|| "--skip-schema-validation".to_owned()),
        );
        Ok(Release {
            name: Some(text(&helm["releaseName"]).unwrap_or(self.name).to_owned()),
            namespace: text(&helm["namespace"])
                .map(str::to_owned)
                .or_else(|| self.namespace.clone()),
            values_files,
            values: helm
                .get("valuesObject")
                .filter(|it| it.is_object())
                .map(Value::to_string)
                .or_else(|| text(&helm["values"]).map(str::to_owned)),
            flags,
        })
    }

    fn path_of(&self, written: &str) -> Result<PathBuf, String> {
        let by_ref = written
            .strip_prefix('$')
            .and_then(|it| it.split_once('/'))
            .filter(|(name, _)| self.refs.contains(name));
        let from_top = by_ref
            .map(|(_, path)| path)
            .or_else(|| written.strip_prefix('/'));
        let path = self.expanded(from_top.unwrap_or(written))?;
        if path.contains("://") || path.contains(['*', '?', '[']) {
            return Err("takes values from an address or a pattern".to_owned());
        }
        Ok(if from_top.is_some() {
            self.top
        } else {
            self.folder
        }
        .join(path))
    }

    /// Fills in the variables that Argo CD would fill in, if their values are known here.
    fn expanded(&self, written: &str) -> Result<String, String> {
        let known = [
            (
                "ARGOCD_APP_NAMESPACE",
                self.namespace.as_deref().unwrap_or_default(),
            ),
            ("ARGOCD_APP_NAME", self.name),
        ];
        let fill = |part: &str| {
            known.iter().fold(part.to_owned(), |text, (name, value)| {
                text.replace(&format!("${{{name}}}"), value)
                    .replace(&format!("${name}"), value)
            })
        };
        let parts: Vec<String> = written.split("$$").map(fill).collect();
        if parts.iter().any(|part| part.contains('$')) {
            return Err(
                "takes values from another repository, or from a variable that only Argo CD knows"
                    .to_owned(),
            );
        }
        Ok(parts.join("$"))
    }
}
