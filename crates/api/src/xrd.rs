//! Generates a claim kind's CompositeResourceDefinition, CEL rules included.

use serde_json::{Value, json};

use super::claim::{ClaimApi, ClaimStatus, FOLLOWS_THE_COMPOSITION, GROUP, VERSION};
use super::field::Field;
use super::fixed::Fixed;
use super::rules::{EACH, KEYS, Range, Relation, Syntax};
use super::shape::schema_of;

/// The longest IPv4 range, `255.255.255.255/32`. The API server prices CEL by such limits.
const RANGE_LENGTH: usize = 18;
/// Room for an object of several cloud resource ids.
const FIXED_VALUE_LENGTH: usize = 4096;
/// Status fields freeze while a claim is refused; this condition does not.
pub(super) const ACCEPTED_COLUMN: (&str, &str) = (
    "ACCEPTED",
    ".status.conditions[?(@.type=='Accepted')].status",
);

pub fn definition(api: &ClaimApi) -> Value {
    let spec = spec_schema(api);
    let rules = api
        .fixed()
        .filter_map(|fixed| fixed_rule(fixed, &spec))
        .collect();
    let (plural, region) = (
        format!("{}s", api.slug),
        format!(".spec.{}", api.region_field),
    );
    let names = Names {
        kind: api.kind,
        composite_kind: api.composite_kind,
        plural: &plural,
        slug: api.slug,
    };
    let columns = [
        ("PHASE", ".status.phase"),
        ACCEPTED_COLUMN,
        ("REGION", &region),
        ("VERSION", ".status.version"),
        ("WANTED", ".status.wantedVersion"),
        ("API-URL", ".status.connection.apiURL"),
    ];
    of_claim(
        &names,
        api.description,
        &columns,
        [spec, status_schema()],
        rules,
    )
}

pub(super) struct Names<'a> {
    pub kind: &'a str,
    pub composite_kind: &'a str,
    pub plural: &'a str,
    pub slug: &'a str,
}

/// What the XRDs of all claims share. Each column is a heading and a path.
pub(super) fn of_claim(
    Names {
        kind,
        composite_kind,
        plural,
        slug,
    }: &Names<'_>,
    description: &str,
    columns: &[(&str, &str)],
    [spec, status]: [Value; 2],
    rules: Vec<Value>,
) -> Value {
    let columns = columns
        .iter()
        .map(|(name, path)| json!({"name": name, "type": "string", "jsonPath": path}));
    json!({
        "apiVersion": "apiextensions.crossplane.io/v1",
        "kind": "CompositeResourceDefinition",
        "metadata": {"name": format!("x{plural}.{GROUP}")},
        "spec": {
            "group": GROUP,
            "names": {"kind": composite_kind, "plural": format!("x{plural}")},
            "claimNames": {"kind": kind, "plural": plural},
            "enforcedCompositionRef": {"name": format!("slipway-{slug}")},
            // The claim stays until its cluster is gone or its access revoked, so its name cannot
            // be reused before then.
            "defaultCompositeDeletePolicy": "Foreground",
            "versions": [{
                "name": VERSION,
                "served": true,
                "referenceable": true,
                "additionalPrinterColumns": Vec::from_iter(columns),
                "schema": {"openAPIV3Schema": {
                    "type": "object",
                    "description": description,
                    "required": ["spec"],
                    "properties": {"spec": spec, "status": status},
                    "x-kubernetes-validations": rules,
                }},
            }],
        },
    })
}

fn status_schema() -> Value {
    let mut status = schema_of::<ClaimStatus>();
    status["properties"]["fixed"]["additionalProperties"]["maxLength"] = FIXED_VALUE_LENGTH.into();
    if let Some(custom) = status["properties"]["custom"].as_object_mut() {
        custom.remove("additionalProperties");
    }
    status
}

fn spec_schema(api: &ClaimApi) -> Value {
    let mut spec = (api.spec_schema)();
    for field in api.fields {
        add_field_rules(&mut spec, field);
    }
    let relations = api
        .relations
        .iter()
        .map(|relation| relation_rule(relation, &spec));
    let others = api.cross_field_rules.iter().map(|other| {
        let mut rule = across_fields(other.fields, other.rule, &spec);
        rule["message"] = other.message.into();
        rule
    });
    let rules: Vec<Value> = relations.chain(others).chain(revision_rules()).collect();
    add_rules(&mut spec, rules);
    spec
}

fn add_field_rules(spec: &mut Value, field: &Field) {
    if let Some(syntax) = field.syntax {
        if let Some(map) = field.path.strip_suffix(KEYS) {
            add_rules(property(spec, map), [key_rule(syntax)]);
        } else {
            let schema = property(spec, field.path);
            let text = if schema["type"] == "array" {
                &mut schema["items"]
            } else {
                schema
            };
            text["maxLength"] = syntax.max_length.into();
            text["pattern"] = syntax.pattern.into();
        }
    }
    if let Some(bounds) = field.bounds {
        let schema = property(spec, field.path);
        let [least, most] = match schema["type"].as_str() {
            Some("array") => ["minItems", "maxItems"],
            Some("object") => ["minProperties", "maxProperties"],
            _ => ["minimum", "maximum"],
        };
        schema[least] = bounds.least.into();
        schema[most] = bounds.most.into();
    }
    if let Some(range) = &field.range {
        let schema = property(spec, field.path);
        schema["maxLength"] = RANGE_LENGTH.into();
        add_rules(schema, range_rules(range));
    }
}

/// No function runs for a claim that is tied to a Composition revision which does not exist, so its
/// groups would keep the roles that the platform has revoked. Crossplane adds these fields. A claim
/// that has them already keeps them.
fn revision_rules() -> [Value; 2] {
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

fn property<'a>(schema: &'a mut Value, path: &str) -> &'a mut Value {
    path.split('.').fold(schema, |schema, name| match name {
        EACH if schema["type"] == "array" => &mut schema["items"],
        EACH => &mut schema["additionalProperties"],
        _ => &mut schema["properties"][name],
    })
}

/// A type may bring rules of its own.
fn add_rules(schema: &mut Value, rules: impl IntoIterator<Item = Value>) {
    let own = schema["x-kubernetes-validations"]
        .as_array()
        .cloned()
        .unwrap_or_default();
    schema["x-kubernetes-validations"] = own.into_iter().chain(rules).collect();
}

/// A CRD's schema cannot describe a map's keys. The map needs `Bounds` too, or the rule is priced
/// as endless.
fn key_rule(syntax: &Syntax) -> Value {
    json!({
        "rule": format!("self.all(key, size(key) <= {} && key.matches(r'{}'))", syntax.max_length, syntax.pattern),
        "message": format!("has a key that is not allowed: write {}", syntax.form),
    })
}

fn overlaps(a: &str, b: &str) -> String {
    format!("(cidr({a}).containsCIDR(cidr({b})) || cidr({b}).containsCIDR(cidr({a})))")
}

fn range_rules(range: &Range) -> Vec<Value> {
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

fn relation_rule(relation: &Relation, spec: &Value) -> Value {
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

/// A rule on the spec that stays silent while its fields are unchanged. Otherwise a stored claim
/// that breaks it could not be written at all, not even by Crossplane.
fn across_fields(fields: &[&str], rule: &str, spec: &Value) -> Value {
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
/// still correct it. An edit that slipped through before the status arrived can always be undone.
fn fixed_rule(fixed: &Fixed, spec: &Value) -> Option<Value> {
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
        // The API server cannot tell how long a number is as a string, and prices it as endless.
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
