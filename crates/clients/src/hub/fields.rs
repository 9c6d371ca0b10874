//! Reading an object that may have any shape: what is absent, or of another type, reads as empty.

use serde_json::Value;

pub trait Fields {
    fn text(&self) -> &str;
    fn items(&self) -> &[Value];
    fn name(&self) -> &str;
    fn namespace(&self) -> Option<&str>;
    fn label(&self, key: &str) -> Option<&str>;
    /// The status condition of this type, or null.
    fn condition(&self, kind: &str) -> &Value;
    /// Whether the status condition of this type is `True`.
    fn holds(&self, kind: &str) -> bool;
    fn is_terminating(&self) -> bool;
    /// Whether Crossplane's annotation tells its controller to leave it alone.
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

    fn condition(&self, kind: &str) -> &Value {
        self["status"]["conditions"].items().iter().find(|condition| condition["type"] == kind).unwrap_or(&Value::Null)
    }

    fn holds(&self, kind: &str) -> bool {
        self.condition(kind)["status"] == "True"
    }

    fn is_terminating(&self) -> bool {
        self["metadata"]["deletionTimestamp"].is_string()
    }

    fn is_paused(&self) -> bool {
        self["metadata"]["annotations"]["crossplane.io/paused"] == "true"
    }
}

/// Text from the hub on one line, without the control characters by which it could steer a terminal.
pub fn printable(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}
