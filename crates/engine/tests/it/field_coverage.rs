//! The tables of the property tests leave no field of a claim out.

use std::collections::BTreeSet;

use rig::Cloud;
use rig::fields::{adoption, changeable, other_values, starts, step};
use serde_json::{Value, json};

/// The paths to the leaves of `schema`, less those that `value` sets.
fn unset(schema: &Value, value: &Value, path: &str) -> BTreeSet<String> {
    if let Some(properties) = schema["properties"].as_object() {
        let inner = properties
            .iter()
            .map(|(name, inner)| unset(inner, &value[name], &format!("{path}.{name}")));
        return inner.flatten().collect();
    }
    let members: Vec<&Value> = match value {
        Value::Array(items) => items.iter().collect(),
        Value::Object(entries) => entries.values().collect(),
        _ => Vec::new(),
    };
    match step(schema, "*") {
        (_, inner) if inner["type"].is_string() => {
            unset_in_all(inner, members, &format!("{path}.*"))
        }
        _ => value
            .is_null()
            .then(|| path.to_owned())
            .into_iter()
            .collect(),
    }
}

fn unset_in_all<'a>(
    schema: &Value,
    values: impl IntoIterator<Item = &'a Value>,
    path: &str,
) -> BTreeSet<String> {
    values
        .into_iter()
        .fold(unset(schema, &Value::Null, path), |left, value| {
            &left & &unset(schema, value, path)
        })
}

#[test]
fn the_property_tests_range_over_every_field_of_both_claims() {
    for cloud in Cloud::BOTH {
        let mut schema = (cloud.kind().api().spec_schema)();
        let fields = schema["properties"].as_object_mut().unwrap();
        fields.retain(|name, _| !cloud.kind().api().ignored_fields.contains(&name.as_str()));

        let edits = [other_values(cloud), changeable(cloud)].concat();
        let is_edited = |name: &String| {
            edits
                .iter()
                .any(|(field, _)| field.split('.').next() == Some(name))
        };
        let unedited: Vec<&String> = fields.keys().filter(|name| !is_edited(name)).collect();
        assert!(
            unedited.is_empty(),
            "{cloud:?}: add {unedited:?} to `other_values` or `changeable`"
        );

        let specs = [starts(cloud), vec![cloud.spec(), adoption(cloud)]].concat();
        let missing = unset_in_all(&schema, &specs, "spec");
        assert!(
            missing.is_empty(),
            "{cloud:?}: set {missing:?} in one of the `starts`"
        );
    }
}

#[test]
fn a_field_that_no_start_sets_is_noticed_at_any_depth() {
    let text = json!({"type": "string"});
    let pool = json!({"type": "object", "properties": {"size": text, "zones": {"type": "array", "items": text}}});
    let schema = json!({"properties": {"name": text, "pools": {"type": "object", "additionalProperties": pool}}});
    let specs = [
        json!({"name": "a"}),
        json!({"pools": {"a": {"zones": []}, "b": {"size": "s"}}}),
    ];
    assert_eq!(
        Vec::from_iter(unset_in_all(&schema, &specs, "spec")),
        ["spec.pools.*.zones.*"]
    );
}
