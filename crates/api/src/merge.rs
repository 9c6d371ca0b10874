//! How layers of settings, patches and the `merge` helper combine.

use serde_json::{Map, Value};

/// A JSON merge patch (RFC 7386): maps merge, anything else replaces, and null deletes.
pub fn merge(base: &mut Value, patch: Value) {
    json_patch::merge(base, &patch);
}

/// `value`, wrapped in a map for each segment of a dotted path.
pub fn nested(path: &str, value: Value) -> Value {
    path.rsplit('.').fold(value, |inner, key| {
        Value::Object(Map::from_iter([(key.to_owned(), inner)]))
    })
}
