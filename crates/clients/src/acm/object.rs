//! Reading an object of any kind.

use std::fmt;

use k8s_openapi::jiff::Timestamp;
use serde_json::Value;
use slipway_api::provider::OWNER_MARK;

use super::Kind;

/// The hub's messages are relayed to tenants, and some quote whole manifests.
const MAX_MESSAGE_CHARS: usize = 600;

/// An object as it is on the hub, or as it should be. It may be a Secret, so it has no `Debug`.
#[derive(Clone)]
pub struct Object {
    pub(super) kind: Kind,
    json: Value,
}

impl Object {
    /// `json` need not name its kind.
    pub fn new(kind: Kind, mut json: Value) -> Self {
        if let Some(fields) = json.as_object_mut() {
            fields.insert("apiVersion".into(), kind.api_version().into());
            fields.insert("kind".into(), kind.name.into());
        }
        Self { kind, json }
    }

    pub fn json(&self) -> &Value {
        &self.json
    }

    pub fn name(&self) -> &str {
        text(&self.json["metadata"]["name"])
    }

    pub fn namespace(&self) -> Option<&str> {
        self.json["metadata"]["namespace"].as_str()
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.json["metadata"]["labels"][key].as_str()
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.json["metadata"]["annotations"][key].as_str()
    }

    pub fn owner(&self) -> Option<&str> {
        self.annotation(OWNER_MARK)
    }

    pub fn is_deleting(&self) -> bool {
        self.json["metadata"]["deletionTimestamp"].is_string()
    }

    pub fn created_at(&self) -> Option<Timestamp> {
        text(&self.json["metadata"]["creationTimestamp"]).parse().ok()
    }

    pub fn finalizers(&self) -> Vec<&str> {
        items(&self.json["metadata"]["finalizers"]).iter().map(text).collect()
    }

    pub fn condition(&self, type_: &str) -> Condition<'_> {
        Condition::find(&self.json["status"], type_)
    }

    pub(super) fn path(&self) -> String {
        self.kind.path(self.namespace(), self.name())
    }
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace() {
            Some(namespace) => write!(f, "{} {namespace}/{}", self.kind.name, self.name()),
            None => write!(f, "{} {}", self.kind.name, self.name()),
        }
    }
}

/// A status condition. One that is absent is neither true nor false.
#[derive(Clone, Copy)]
pub struct Condition<'a>(&'a Value);

impl<'a> Condition<'a> {
    pub(super) fn find(status: &'a Value, type_: &str) -> Self {
        Self(items(&status["conditions"]).iter().find(|condition| condition["type"] == type_).unwrap_or(&Value::Null))
    }

    pub fn is_true(self) -> bool {
        self.0["status"] == "True"
    }

    pub fn is_false(self) -> bool {
        self.0["status"] == "False"
    }

    pub fn reason(self) -> &'a str {
        text(&self.0["reason"])
    }

    pub fn message(self) -> &'a str {
        shortened(text(&self.0["message"]))
    }

    /// When its status last changed.
    pub fn since(self) -> Option<Timestamp> {
        text(&self.0["lastTransitionTime"]).parse().ok()
    }

    pub(super) fn observed_generation(self) -> &'a Value {
        &self.0["observedGeneration"]
    }
}

/// Whether merging `wanted` into `found` would change nothing, allowing for defaults that were added to list items.
pub fn contains(found: &Value, wanted: &Value) -> bool {
    match (found, wanted) {
        (_, Value::Object(fields)) => fields.iter().all(|(key, wanted)| contains(&found[key], wanted)),
        (Value::Array(found), Value::Array(wanted)) => {
            found.len() == wanted.len() && found.iter().zip(wanted).all(|(found, wanted)| contains(found, wanted))
        }
        _ => found == wanted,
    }
}

pub(super) fn shortened(message: &str) -> &str {
    message.char_indices().nth(MAX_MESSAGE_CHARS).map_or(message, |(end, _)| &message[..end])
}

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map(Vec::as_slice).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_others_added_is_no_difference_and_what_they_changed_is() {
        let found = json!({"list": [{"a": 1, "defaulted": true}], "theirs": 1});
        assert!(contains(&found, &json!({"list": [{"a": 1}], "removed": null})));
        for wanted in [json!({"list": [{"a": 2}]}), json!({"list": []}), json!({"theirs": null}), json!({"new": 1})] {
            assert!(!contains(&found, &wanted), "{wanted}");
        }
    }

    #[test]
    fn a_long_message_is_cut_between_characters() {
        assert_eq!(shortened(&"é".repeat(1000)), "é".repeat(MAX_MESSAGE_CHARS));
    }
}
