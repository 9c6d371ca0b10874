//! Accessors for a Kubernetes object that is held as JSON.

use serde_json::Value;

/// The annotation that tells a Crossplane controller not to reconcile an object.
pub const PAUSED: &str = "crossplane.io/paused";

/// Reads JSON of any shape. A field that is absent, or has another type, reads as empty.
pub trait Fields {
    /// The value as a string.
    fn text(&self) -> &str;
    /// The value as a list.
    fn items(&self) -> &[Value];
    fn name(&self) -> &str;
    fn namespace(&self) -> Option<&str>;
    fn label(&self, key: &str) -> Option<&str>;
    fn annotation(&self, key: &str) -> Option<&str>;
    fn finalizers(&self) -> Vec<&str>;
    /// The status condition of this type, or null.
    fn condition(&self, type_: &str) -> &Value;
    /// Whether the status condition of this type is `True`.
    fn holds(&self, type_: &str) -> bool;
    /// Whether the object has been deleted, and waits for its finalizers.
    fn is_terminating(&self) -> bool;
    /// Whether the annotation [`PAUSED`] is set.
    fn is_paused(&self) -> bool;
}

impl Fields for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn items(&self) -> &[Value] {
        self.as_array().map(Vec::as_slice).unwrap_or_default()
    }

    fn name(&self) -> &str {
        self["metadata"]["name"].text()
    }

    fn namespace(&self) -> Option<&str> {
        self["metadata"]["namespace"].as_str()
    }

    fn label(&self, key: &str) -> Option<&str> {
        self["metadata"]["labels"][key].as_str()
    }

    fn annotation(&self, key: &str) -> Option<&str> {
        self["metadata"]["annotations"][key].as_str()
    }

    fn finalizers(&self) -> Vec<&str> {
        self["metadata"]["finalizers"]
            .items()
            .iter()
            .map(Fields::text)
            .collect()
    }

    fn condition(&self, type_: &str) -> &Value {
        self["status"]["conditions"]
            .items()
            .iter()
            .find(|condition| condition["type"] == type_)
            .unwrap_or(&Value::Null)
    }

    fn holds(&self, type_: &str) -> bool {
        self.condition(type_)["status"] == "True"
    }

    fn is_terminating(&self) -> bool {
        self["metadata"]["deletionTimestamp"].is_string()
    }

    fn is_paused(&self) -> bool {
        self.annotation(PAUSED) == Some("true")
    }
}

/// Whether a merge patch of `wanted` would leave `found` unchanged. List items in `found` may have
/// extra fields, because the API server adds defaults to them.
pub fn contains(found: &Value, wanted: &Value) -> bool {
    match (found, wanted) {
        (_, Value::Object(fields)) => fields
            .iter()
            .all(|(key, wanted)| contains(&found[key], wanted)),
        (Value::Array(found), Value::Array(wanted)) => {
            found.len() == wanted.len()
                && found
                    .iter()
                    .zip(wanted)
                    .all(|(found, wanted)| contains(found, wanted))
        }
        _ => found == wanted,
    }
}

/// Puts a server's text on one line. Each run of whitespace and control characters becomes one
/// space, so the text cannot send commands to a terminal.
pub fn one_line(text: &str) -> String {
    let words = text
        .split(|c: char| c.is_whitespace() || c.is_control())
        .filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_others_added_is_no_difference_and_what_they_changed_is() {
        let found = json!({"list": [{"a": 1, "defaulted": true}], "theirs": 1});
        assert!(contains(
            &found,
            &json!({"list": [{"a": 1}], "removed": null})
        ));
        for wanted in [
            json!({"list": [{"a": 2}]}),
            json!({"list": []}),
            json!({"theirs": null}),
            json!({"new": 1}),
        ] {
            assert!(!contains(&found, &wanted), "{wanted}");
        }
    }
}
