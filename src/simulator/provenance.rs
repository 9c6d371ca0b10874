//! Finds where a field of an object was written, when kustomize or helm has built that object.

use serde_json::Value;
use slipway_api::fixed::plain_text;

use super::Located;

/// The document that gave `built` its `field`, and the path there. In `written`, overriding
/// documents come first.
pub fn find<'a>(
    built: &Located,
    written: &'a [Located],
    field: &str,
) -> Option<(&'a Located, String)> {
    let (object, value) = (&built.document.value, built.document.get(field));
    let name = object["metadata"]["name"].as_str().unwrap_or_default();
    // An overlay may have put a prefix or a suffix to the name.
    let named = |fits: fn(&str, &str) -> bool| {
        let is_it = |it: &Value| {
            it["kind"] == object["kind"]
                && it["metadata"]["name"]
                    .as_str()
                    .is_some_and(|its| fits(name, its))
        };
        Vec::from_iter(written.iter().filter(|it| is_it(&it.document.value)))
    };
    let mut versions = named(|name, its| name == its);
    if versions.is_empty() {
        versions = named(|name, its| name.contains(its));
    }
    let same = versions
        .iter()
        .find(|it| value.is_some() && it.document.get(field) == value);
    let at_field = |it: &&'a Located| (*it, field.to_owned());
    let in_patch_or_values = || {
        let (key, value) = (field.rsplit('.').next()?, value?);
        let others = written
            .iter()
            .filter(|it| it.document.value["metadata"]["name"].is_null());
        let found = Vec::from_iter(others.flat_map(|it| {
            paths_to(&it.document.value, "", key, value)
                .into_iter()
                .map(move |path| (it, path))
        }));
        found
            .iter()
            .find(|(_, path)| path.contains(name))
            .or(found.first())
            .cloned()
    };
    same.map(at_field)
        .or_else(in_patch_or_values)
        .or_else(|| versions.last().map(at_field))
}

/// The places below `parent` that give `key` this value: in values, in a JSON patch, or in the text
/// of a patch.
fn paths_to(tree: &Value, parent: &str, key: &str, value: &Value) -> Vec<String> {
    let gives = |name: &str, inner: &Value| match (name, inner) {
        ("patch", Value::String(text)) => text.contains(key) && text.contains(&plain_text(value)),
        ("value", _)
            if tree["path"]
                .as_str()
                .is_some_and(|path| path.ends_with(key)) =>
        {
            inner == value
        }
        _ => name == key && (inner == value || plain_text(inner) == plain_text(value)),
    };
    match tree {
        Value::Array(items) => items
            .iter()
            .enumerate()
            .flat_map(|(index, it)| paths_to(it, &format!("{parent}[{index}]"), key, value))
            .collect(),
        Value::Object(fields) => (fields.iter())
            .flat_map(|(name, inner)| {
                let path = if parent.is_empty() {
                    name.clone()
                } else {
                    format!("{parent}.{name}")
                };
                if gives(name, inner) {
                    vec![path]
                } else {
                    paths_to(inner, &path, key, value)
                }
            })
            .collect(),
        _ => Vec::new(),
    }
}
