//! Writes a claim's rules in CEL, for the API server.

use serde_json::{Value, json};

use crate::claim::FOLLOWS_THE_COMPOSITION;
use crate::fixed::Fixed;
use crate::rules::{Range, Relation, Syntax};

/// No function runs for a claim that is tied to a Composition revision which does not exist, so its
/// groups would keep the roles that the platform has revoked. Crossplane adds these fields. A claim
/// that has them already keeps them.
pub fn revision_rules() -> [Value; 2] {
    let rule = |field: &str, is_absent: &str, was_there: &str| {
        json!({
            "rule": format!("{is_absent} || (oldSelf.hasValue() && {was_there})"),
            "optionalOldSelf": true,
            "fieldPath": format!(".{field}"),
            "reason": "FieldValueForbidden",
            "message": format!("{FOLLOWS_THE_COMPOSITION}: remove it"),
        })
    };
    let (policy, selector) = ("compositionUpdatePolicy", "compositionRevisionSelector");
    let is_manual = |spec: &str| format!("has({spec}.{policy}) && {spec}.{policy} == 'Manual'");
    let keeps = |field: &str, part: &str| {
        let (new, old) = (format!("self.{field}"), format!("oldSelf.value().{field}"));
        format!("(!has({new}) || has({old}) && {new}.{part} == {old}.{part})")
    };
    let was_manual = format!(
        "{} && {}",
        is_manual("oldSelf.value()"),
        keeps("compositionRevisionRef", "name")
    );
    [
        rule(policy, &format!("!({})", is_manual("self")), &was_manual),
        rule(
            selector,
            &format!("!has(self.{selector})"),
            &keeps(selector, "matchLabels"),
        ),
    ]
}

/// A CRD's schema cannot describe a map's keys. The map needs `Bounds` too, or the API server
/// estimates an unlimited cost for the rule.
pub fn key_rule(syntax: &Syntax) -> Value {
    json!({
        "rule": format!("self.all(key, size(key) <= {} && key.matches(r'{}'))", syntax.max_length, syntax.pattern),
        "message": format!("has a key that is not allowed: write {}", syntax.form),
    })
}

fn overlaps(a: &str, b: &str) -> String {
    format!("(cidr({a}).containsCIDR(cidr({b})) || cidr({b}).containsCIDR(cidr({a})))")
}

pub fn range_rules(range: &Range) -> Vec<Value> {
    let (shortest, longest) = range.prefixes;
    let mut rules = vec![
        json!({
            "rule": "isCIDR(self) && cidr(self).ip().family() == 4 && cidr(self) == cidr(self).masked()",
            "message": "must be the first address of an IPv4 range and its prefix length, such as 10.1.0.0/16",
        }),
        json!({
            "rule": format!("!isCIDR(self) || (cidr(self).prefixLength() >= {shortest} && cidr(self).prefixLength() <= {longest})"),
            "message": format!("must have a prefix length from {shortest} to {longest}"),
        }),
    ];
    rules.extend(range.reserved.iter().map(|reserved| {
        json!({
            "rule": format!("!isCIDR(self) || !{}", overlaps("self", &format!("'{reserved}'"))),
            "message": format!("overlaps {reserved}, which OpenShift keeps for itself: choose another range"),
        })
    }));
    rules
}

pub fn relation_rule(relation: &Relation, spec: &Value) -> Value {
    let (Relation::Apart(first, second)
    | Relation::Within {
        inner: first,
        outer: second,
    }) = relation;
    // A carved range is empty here, and so left to the function.
    let [a, b] = [first, second].map(|range| {
        format!(
            "(has(self.{0}) ? self.{0} : '{1}')",
            range.field,
            range.default.unwrap_or("")
        )
    });
    let (holds, verb, remedy) = match relation {
        Relation::Apart(..) => (
            format!("!{}", overlaps(&a, &b)),
            "overlaps",
            "move one of the two ranges",
        ),
        Relation::Within { .. } => (
            format!("cidr({b}).containsCIDR(cidr({a}))"),
            "is not within",
            "move it into that range",
        ),
    };
    let mut rule = across_fields(
        &[first.field, second.field],
        &format!("!isCIDR({a}) || !isCIDR({b}) || {holds}"),
        spec,
    );
    rule["messageExpression"] = format!(
        "{a} + ' {verb} spec.{} (' + {b} + '): {remedy}'",
        second.field
    )
    .into();
    rule
}

/// A rule on the spec that does not apply while its fields are unchanged. Otherwise a stored claim
/// that breaks it could not be written at all, not even by Crossplane.
pub fn across_fields(fields: &[&str], rule: &str, spec: &Value) -> Value {
    let unchanged: Vec<String> = (fields.iter())
        .map(|field| match schema_at(spec, field)["type"].as_str() {
            Some("object" | "array") => {
                let [is, was] = ["self", "oldSelf.value()"].map(|root| is_set(root, field));
                format!("({is} ? {was} && self.{field} == oldSelf.value().{field} : !({was}))")
            }
            _ => format!(
                "{} == {}",
                text("self", field, spec, false),
                text("oldSelf.value()", field, spec, false)
            ),
        })
        .collect();
    json!({
        "rule": format!("(oldSelf.hasValue() && {}) || {rule}", unchanged.join(" && ")),
        "optionalOldSelf": true,
        "fieldPath": format!(".{}", fields.first().unwrap_or(&"")),
    })
}

/// Refuses an edit of a field that `status.fixed` lists. Until the function lists it, a tenant can
/// still correct it. An edit that was admitted before the status arrived can always be undone.
pub fn fixed_rule(fixed: &Fixed, spec: &Value) -> Option<Value> {
    let field = fixed.field?;
    let [new, old] =
        ["self.spec", "oldSelf.spec"].map(|root| text(root, field, spec, fixed.presence_only));
    let is_fixed = format!(
        "has(oldSelf.status) && has(oldSelf.status.fixed) && '{field}' in oldSelf.status.fixed"
    );
    let accepted = format!("oldSelf.status.fixed['{field}']");
    let accepted = match schema_at(spec, field)["type"].as_str() {
        _ if fixed.presence_only => accepted,
        Some("integer") => format!("({accepted} == '' ? -1 : int({accepted}))"),
        Some("object") => format!("({accepted} == '' ? '' : {accepted} + ' ')"),
        _ => accepted,
    };
    Some(json!({
        "rule": format!("!({is_fixed}) || {new} == {old} || {new} == {accepted}"),
        "fieldPath": format!(".spec.{field}"),
        "reason": "FieldValueForbidden",
        "message": format!(
            "cannot be changed, added or removed, because the cloud cannot apply that in place: keep the value in status.fixed, and {}",
            fixed.instead.unwrap_or("claim a new cluster"),
        ),
    }))
}

/// CEL for a field as `Fixed::text` writes it, but a number as a number, and an object with a space
/// at its end.
fn text(root: &str, field: &str, spec: &Value, presence_only: bool) -> String {
    let (path, schema) = (format!("{root}.{field}"), schema_at(spec, field));
    let (value, unset) = match schema["type"].as_str() {
        _ if presence_only => ("'set'".to_owned(), "''"),
        // The API server cannot tell how long a number is as a string, and so estimates an
        // unlimited cost.
        Some("integer") => (path, "-1"),
        _ => (value_text(&path, "", schema), "''"),
    };
    format!("({} ? {value} : {unset})", is_set(root, field))
}

/// `prefix` is the path of `value` within the fixed object, if it is a part of one.
fn value_text(value: &str, prefix: &str, schema: &Value) -> String {
    match schema["type"].as_str() {
        Some("array") => format!("{value}.join(',')"),
        Some("boolean") => format!("({value} ? 'true' : 'false')"),
        Some("object") => {
            let parts =
                schema["properties"]
                    .as_object()
                    .into_iter()
                    .flatten()
                    .map(|(name, schema)| {
                        let text = value_text(
                            &format!("{value}.{name}"),
                            &format!("{prefix}{name}."),
                            schema,
                        );
                        let text = if schema["type"] == "object" {
                            text
                        } else {
                            format!("'{prefix}{name}=' + {text} + ' '")
                        };
                        format!("(has({value}.{name}) ? {text} : '')")
                    });
            parts.collect::<Vec<_>>().join(" + ")
        }
        _ => value.to_owned(),
    }
}

fn is_set(root: &str, field: &str) -> String {
    let ends = field
        .match_indices('.')
        .map(|(end, _)| end)
        .chain([field.len()]);
    ends.map(|end| format!("has({root}.{})", &field[..end]))
        .collect::<Vec<_>>()
        .join(" && ")
}

fn schema_at<'a>(spec: &'a Value, field: &str) -> &'a Value {
    field
        .split('.')
        .fold(spec, |schema, name| &schema["properties"][name])
}
