//! A claim as it is written in a file, and the checks of its document that need no other document.

use serde_json::Value;
use slipway_api::composite::CROSSPLANE_FIELDS;
use slipway_api::shape::Shape;
use slipway_api::version::{Minor, Version};
use slipway_api::{Diagnostic, Reason, access, quoted, suggestion};
use slipway_engine::ClusterKind;

use super::Located;

/// Argo CD does not keep a hook: it skips it, or deletes it and makes it again at each sync.
const HOOKS: [&str; 2] = ["argocd.argoproj.io/hook", "helm.sh/hook"];
const SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";

/// A cluster's claim.
pub struct Claim {
    pub kind: &'static dyn ClusterKind,
    pub namespace: String,
    pub name: String,
    pub source: Located,
}

impl Claim {
    /// A placeholder for the platform's patch level, if the claim names only a minor version.
    pub(super) fn first_patch(&self) -> Option<Version> {
        let minor = Minor::read(self.source.document.value["spec"]["version"].as_str()?)?;
        Some(Version { minor, patch: 0 })
    }
}

/// A `ClusterAccess`.
pub struct Access {
    pub namespace: String,
    pub name: String,
    pub source: Located,
}

/// A claim of any kind.
pub trait Subject {
    fn composite_kind(&self) -> &'static str;
    fn namespace(&self) -> &str;
    fn source(&self) -> &Located;
}

impl Subject for Claim {
    fn composite_kind(&self) -> &'static str {
        self.kind.api().composite_kind
    }

    fn namespace(&self) -> &str {
        &self.namespace
    }

    fn source(&self) -> &Located {
        &self.source
    }
}

impl Subject for Access {
    fn composite_kind(&self) -> &'static str {
        access::COMPOSITE_KIND
    }

    fn namespace(&self) -> &str {
        &self.namespace
    }

    fn source(&self) -> &Located {
        &self.source
    }
}

impl Located {
    /// What a tenant wrote. A claim that was read back from a hub also has Crossplane's fields.
    pub(super) fn spec(&self) -> Value {
        let fields = self.document.value["spec"]
            .as_object()
            .into_iter()
            .flatten();
        fields
            .filter(|(key, _)| !CROSSPLANE_FIELDS.contains(&key.as_str()))
            .map(|(key, value)| (key, value.clone()))
            .collect()
    }
}

/// Checks the top-level fields, and the annotations that would make Argo CD delete the claim.
pub(super) fn check_document(object: &Value, diagnostics: &mut Vec<Diagnostic>) {
    let known = ["apiVersion", "kind", "metadata", "spec", "status"];
    let keys = object.as_object().into_iter().flatten().map(|(key, _)| key);
    for key in keys.filter(|key| !known.contains(&key.as_str())) {
        let field = key.escape_debug().to_string();
        diagnostics.push(Diagnostic::new(
            field,
            Reason::UnknownField,
            "is not a known field",
            suggestion(key, known),
        ));
    }
    if !object["spec"].is_null() && !object["spec"].is_object() {
        Shape::Map(Box::new(Shape::Any)).conform(&mut object["spec"].clone(), "spec", diagnostics);
    }
    for hook in HOOKS
        .into_iter()
        .filter(|hook| !object["metadata"]["annotations"][hook].is_null())
    {
        let message =
            "makes the claim a hook, which Argo CD skips, or deletes and makes again at each sync";
        diagnostics.push(Diagnostic::new(
            format!("metadata.annotations.{hook}"),
            Reason::ClaimIsHook,
            message,
            "remove it",
        ));
    }
    if recreates(&sync_options(object)) {
        let message = "has Argo CD delete the claim and make it again at each sync";
        diagnostics.push(Diagnostic::new(
            format!("metadata.annotations.{SYNC_OPTIONS}"),
            Reason::ClaimRecreated,
            message,
            "take Force and Replace out",
        ));
    }
}

pub(super) fn sync_options(object: &Value) -> Vec<&str> {
    object["metadata"]["annotations"][SYNC_OPTIONS]
        .as_str()
        .unwrap_or_default()
        .split(',')
        .map(str::trim)
        .collect()
}

/// Whether Argo CD deletes an object and creates it again under these sync options.
pub fn recreates(options: &[&str]) -> bool {
    ["Force=true", "Replace=true"]
        .iter()
        .all(|option| options.contains(option))
}

/// A claim's name and namespace.
pub(super) fn read_names(
    claim: &Value,
    asked_for: Option<&str>,
    diagnostics: &mut Vec<Diagnostic>,
) -> (String, String) {
    let mut text = |key: &str| {
        let value = claim["metadata"]
            .get(key)
            .filter(|value| !value.is_null())?;
        let read = Shape::Text(Vec::new()).read::<String>(
            value.clone(),
            &format!("metadata.{key}"),
            diagnostics,
        );
        Some(read.unwrap_or_default())
    };
    let (name, written) = (text("name"), text("namespace"));
    if name.is_none() {
        diagnostics.push(Diagnostic::new(
            "metadata.name",
            Reason::Required,
            "is missing",
            "give the claim a name",
        ));
    }
    if let Some((written, asked_for)) = written
        .as_deref()
        .zip(asked_for)
        .filter(|(written, asked)| written != asked)
    {
        let message = format!(
            "is {}, but -n asks for {}",
            quoted(written),
            quoted(asked_for)
        );
        let remedy = "leave out -n, which is for claims that name no namespace";
        diagnostics.push(Diagnostic::new(
            "metadata.namespace",
            Reason::NamespaceMismatch,
            message,
            remedy,
        ));
    }
    (
        name.unwrap_or_default(),
        written.unwrap_or_else(|| asked_for.unwrap_or("default").to_owned()),
    )
}
