//! YAML as `serde_json::Value`, read independently of Slipway's own reader.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::repo;

/// Every document in a YAML stream.
pub fn parse_all(text: &str) -> Result<Vec<Value>> {
    // Some upstream CRDs are deeper and larger than the default budget allows.
    let mut options = serde_saphyr::Options::default();
    options.budget = None;
    Ok(serde_saphyr::from_str_multiple_with_options(text, options)?)
}

/// Every document in a file, or in the `.yaml` files directly in a folder, less its kustomization.
/// A relative path starts at the repository's root.
pub fn read(path: impl AsRef<Path>) -> Result<Vec<Value>> {
    let path = repo::path(path);
    if !path.is_dir() {
        let text = std::fs::read_to_string(&path)
            .with_context(|| format!("cannot read {}", path.display()))?;
        return parse_all(&text).with_context(|| format!("cannot parse {}", path.display()));
    }
    let mut documents = Vec::new();
    for file in repo::entries(&path)? {
        if file
            .extension()
            .is_some_and(|extension| extension == "yaml")
            && !file.ends_with("kustomization.yaml")
        {
            documents.extend(read(file)?);
        }
    }
    Ok(documents)
}

/// What `kubectl kustomize` builds from a folder.
pub fn kustomize(folder: impl AsRef<Path>) -> Result<Vec<Value>> {
    let output = crate::tools::command("kubectl")?
        .arg("kustomize")
        .arg(repo::path(&folder))
        .output()?;
    // A deprecated field is only a warning, but the next kustomize drops it.
    let complaints = String::from_utf8_lossy(&output.stderr);
    anyhow::ensure!(
        output.status.success() && complaints.is_empty(),
        "{}: {complaints}",
        folder.as_ref().display()
    );
    parse_all(&String::from_utf8(output.stdout)?)
}

/// One document, for a person to read.
pub fn write(document: &Value) -> Result<String> {
    Ok(serde_saphyr::to_string(document)?)
}
