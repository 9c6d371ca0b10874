//! Installing CRDs: our own, and those of the projects whose kinds we emit.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{Kube, Ref, items, text};
use crate::{repo, tools, wait, yaml};

const UPSTREAM: &str = "SLIPWAY_UPSTREAM";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Cluster,
    Namespaced,
}

impl Kube {
    /// Applies the CRDs among these objects, and waits until each is in discovery and can be listed.
    pub async fn install_crds(&self, objects: &[Value]) -> Result<()> {
        let crds: Vec<_> = objects
            .iter()
            .filter(|object| object["kind"] == "CustomResourceDefinition")
            .collect();
        for &crd in &crds {
            let mut crd = crd.clone();
            // Generators leave an empty status and a null timestamp behind, which apply refuses.
            crd.as_object_mut()
                .and_then(|fields| fields.remove("status"));
            crd["metadata"]
                .as_object_mut()
                .and_then(|fields| fields.remove("creationTimestamp"));
            if crd["spec"]["conversion"]["strategy"] == "Webhook" {
                crd["spec"]["conversion"] = json!({"strategy": "None"});
            }
            self.apply(&crd)
                .await
                .with_context(|| format!("cannot apply {}", Ref::of(&crd)))?;
        }
        for crd in crds {
            let (group, kind) = (
                text(&crd["spec"]["group"]),
                text(&crd["spec"]["names"]["kind"]),
            );
            for version in items(&crd["spec"]["versions"])
                .iter()
                .filter(|version| version["served"] == true)
            {
                let api_version = format!("{group}/{}", text(&version["name"]));
                wait::until(&format!("{kind} to be served"), || {
                    self.list(&api_version, kind)
                })
                .await?;
            }
        }
        Ok(())
    }

    /// As [`Self::install_upstream`], for a test that shows nothing without the real schemas.
    pub async fn install_real(&self, kinds: &[(&str, &str, Scope)]) -> Result<()> {
        repo::path_from_env(UPSTREAM).with_context(|| format!("{UPSTREAM} is not set"))?;
        self.install_upstream(kinds).await
    }

    /// Installs other projects' kinds, each given as API version, kind and scope.
    ///
    /// Their real CRDs come from the folder in `SLIPWAY_UPSTREAM`. Without it, kinds that accept anything stand in.
    pub async fn install_upstream(&self, kinds: &[(&str, &str, Scope)]) -> Result<()> {
        if repo::path_from_env(UPSTREAM).is_none() {
            let names: Vec<_> = kinds.iter().map(|(_, kind, _)| *kind).collect();
            let (thread, names) = (std::thread::current(), names.join(", "));
            let test = thread.name().unwrap_or("a test");
            tools::note(&format!(
                "{test}: {UPSTREAM} is not set, so these kinds have no schema: {names}"
            ));
        }
        let crds = kinds
            .iter()
            .map(|&(api_version, kind, scope)| upstream_crd(api_version, kind, scope));
        self.install_crds(&crds.collect::<Result<Vec<_>>>()?).await
    }
}

/// The CRD that [`Kube::install_upstream`] would install.
pub fn upstream_crd(api_version: &str, kind: &str, scope: Scope) -> Result<Value> {
    match repo::path_from_env(UPSTREAM) {
        Some(folder) => upstream(&folder, api_version, kind),
        None => Ok(schemaless(api_version, kind, scope)),
    }
}

/// Finds a CRD in `<folder>/<project>/*.yaml`, going by file names first because the files are large.
fn upstream(folder: &Path, api_version: &str, kind: &str) -> Result<Value> {
    let (group, _) = api_version.split_once('/').unwrap_or_default();
    let plural = plural(kind);
    for project in repo::entries(folder)?.iter().filter(|path| path.is_dir()) {
        for file in repo::entries(project)? {
            if file
                .file_name()
                .is_some_and(|name| name.to_string_lossy().contains(&plural))
            {
                let name = format!("{plural}.{group}");
                if std::fs::read_to_string(&file)?.contains(&name)
                    && let Some(crd) = yaml::read(&file)?
                        .into_iter()
                        .find(|crd| crd["metadata"]["name"] == name)
                {
                    return Ok(crd);
                }
            }
        }
    }
    anyhow::bail!("{} has no CRD for {kind} in {group}", folder.display())
}

fn plural(kind: &str) -> String {
    let singular = kind.to_lowercase();
    match singular.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'o']) => format!("{stem}ies"),
        _ if singular.ends_with('s') => format!("{singular}es"),
        _ => format!("{singular}s"),
    }
}

/// Crossplane's providers put their managed resources in this category. `slipway status` goes by it to find the
/// objects of a claim that is gone.
fn categories(group: &str, kind: &str) -> &'static [&'static str] {
    if group.ends_with(".upbound.io") && !kind.contains("ProviderConfig") {
        &["managed"]
    } else {
        &[]
    }
}

/// A kind that accepts any field.
pub fn schemaless(api_version: &str, kind: &str, scope: Scope) -> Value {
    let (group, version) = api_version.split_once('/').unwrap_or_default();
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{}.{group}", plural(kind))},
        "spec": {
            "group": group,
            "names": {"kind": kind, "plural": plural(kind), "categories": categories(group, kind)},
            "scope": format!("{scope:?}"),
            "versions": [{
                "name": version,
                "served": true,
                "storage": true,
                "subresources": {"status": {}},
                "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
            }],
        },
    })
}
