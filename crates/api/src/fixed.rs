//! Values that cannot change once the cloud uses them.

use serde_json::Value;

use crate::claim::Progress;
use crate::rules::field_of;

/// A decision that cannot change once something uses it.
#[derive(Debug, Clone, Copy)]
pub struct Fixed {
    /// Its name in the record.
    pub key: &'static str,
    /// The path under `spec` by which a tenant chooses it, if there is one. It may name an object
    /// of strings, booleans and lists of strings; a number inside an object needs an entry of its
    /// own.
    pub field: Option<&'static str>,
    pub from: Progress,
    /// Only whether the field is set counts, not its value.
    pub presence_only: bool,
    /// Another way to get the effect, besides a new cluster.
    pub instead: Option<&'static str>,
    /// While the claim has this field, only the Workspace uses the decision, whatever `from` says.
    pub workspace_only_with: Option<&'static str>,
    /// Whether it stays fixed even after the cloud has failed to build the cluster.
    pub is_final: bool,
}

impl Fixed {
    /// `key` names the decision in the record, so it can never change.
    pub const fn since(from: Progress, key: &'static str) -> Self {
        Self {
            key,
            field: None,
            from,
            presence_only: false,
            instead: None,
            workspace_only_with: None,
            is_final: false,
        }
    }

    pub const fn by_presence(self) -> Self {
        Self {
            presence_only: true,
            ..self
        }
    }

    pub const fn for_good(self) -> Self {
        Self {
            is_final: true,
            ..self
        }
    }

    pub const fn instead(self, instead: &'static str) -> Self {
        Self {
            instead: Some(instead),
            ..self
        }
    }

    pub const fn workspace_only_with(self, field: &'static str) -> Self {
        Self {
            workspace_only_with: Some(field),
            ..self
        }
    }

    /// Whether a tenant may change it after the cloud has failed to build the cluster, because
    /// nothing uses the value then.
    pub fn is_correctable(&self, spec: &Value) -> bool {
        // Nothing is made for a cluster that is adopted, so no network uses a value.
        let is_workspaces = self.from == Progress::Workspace
            || (self.from == Progress::Network && spec["adopt"].is_object())
            || self
                .workspace_only_with
                .is_some_and(|field| field_of(spec, field).is_some());
        is_workspaces && self.field.is_some() && !self.presence_only && !self.is_final
    }

    /// The field's value in `spec`, as `status.fixed` shows it and the XRD's CEL compares it. Empty
    /// if unset.
    pub fn text(&self, spec: &Value) -> String {
        match self.field.and_then(|field| field_of(spec, field)) {
            None => String::new(),
            Some(_) if self.presence_only => "set".to_owned(),
            Some(object @ Value::Object(_)) => assignments("", object).join(" "),
            Some(value) => plain_text(value),
        }
    }
}

/// Each value in an object as `path=value`, in order of name: a form that CEL can write too.
fn assignments(path: &str, value: &Value) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::Object(fields) => {
            let dot = if path.is_empty() { "" } else { "." };
            fields
                .iter()
                .flat_map(|(name, inner)| assignments(&format!("{path}{dot}{name}"), inner))
                .collect()
        }
        _ => vec![format!("{path}={}", plain_text(value))],
    }
}

/// A string as it is, a list joined by commas, anything else as JSON.
pub fn plain_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(plain_text).collect::<Vec<_>>().join(","),
        other => other.to_string(),
    }
}
