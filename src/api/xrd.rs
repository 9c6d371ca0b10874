//! Generates a claim kind's CompositeResourceDefinition, CEL rules included.

use serde_json::{Value, json};

use super::claim::{ClaimApi, ClaimStatus, Fixed, GROUP, VERSION};
use super::rules::{Range, Relation};
use super::shape::schema_of;

/// The longest IPv4 range, `255.255.255.255/32`. The API server prices CEL by such limits.
const RANGE_LENGTH: usize = 18;
const FIXED_VALUE_LENGTH: usize = 256;

pub fn definition(api: &ClaimApi) -> Value {
    let (slug, spec) = (api.slug, spec_schema(api));
    let fixed_rules: Vec<Value> = api.fixed.iter().filter_map(|fixed| fixed_rule(fixed, &spec)).collect();
    let column = |name: &str, path: &str| json!({"name": name, "type": "string", "jsonPath": path});
    json!({
        "apiVersion": "apiextensions.crossplane.io/v1",
        "kind": "CompositeResourceDefinition",
        "metadata": {"name": format!("x{slug}s.{GROUP}")},
        "spec": {
            "group": GROUP,
            "names": {"kind": api.composite_kind, "plural": format!("x{slug}s")},
            "claimNames": {"kind": api.kind, "plural": format!("{slug}s")},
            "enforcedCompositionRef": {"name": format!("slipway-{slug}")},
            // The claim stays until its cluster is gone, so that its name cannot be reused in mid-teardown.
            "defaultCompositeDeletePolicy": "Foreground",
            "versions": [{
                "name": VERSION,
                "served": true,
                "referenceable": true,
                "additionalPrinterColumns": [
                    column("PHASE", ".status.phase"),
                    // Status fields freeze while a claim is refused; this condition does not.
                    column("ACCEPTED", ".status.conditions[?(@.type=='Accepted')].status"),
                    column("REGION", &format!(".spec.{}", api.region_field)),
                    column("VERSION", ".status.version"),
                    column("API-URL", ".status.connection.apiURL"),
                ],
                "schema": {"openAPIV3Schema": {
                    "type": "object",
                    "description": api.description,
                    "required": ["spec"],
                    "properties": {"spec": spec, "status": status_schema()},
                    "x-kubernetes-validations": fixed_rules,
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
    for syntax in api.syntax {
        let field = property(&mut spec, syntax.field);
        let text = if field["type"] == "array" { &mut field["items"] } else { field };
        text["maxLength"] = syntax.max_length.into();
        text["pattern"] = syntax.pattern.into();
    }
    for bounds in api.bounds {
        let field = property(&mut spec, bounds.field);
        field["minimum"] = bounds.least.into();
        field["maximum"] = bounds.most.into();
    }
    for range in api.ranges {
        let field = property(&mut spec, range.field);
        field["maxLength"] = RANGE_LENGTH.into();
        field["x-kubernetes-validations"] = range_rules(range).into();
    }
    let relations = api.relations.iter().map(|relation| relation_rule(relation, &spec));
    let others = api.other_cel.iter().map(|other| {
        let mut rule = across_fields(other.fields, other.rule, &spec);
        rule["message"] = other.message.into();
        rule
    });
    spec["x-kubernetes-validations"] = relations.chain(others).collect();
    spec
}

fn property<'a>(schema: &'a mut Value, path: &str) -> &'a mut Value {
    path.split('.').fold(schema, |schema, name| &mut schema["properties"][name])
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
    let (Relation::Apart(first, second) | Relation::Within { inner: first, outer: second }) = relation;
    // A carved range is empty here, and so left to the function.
    let [a, b] = [first, second]
        .map(|range| format!("(has(self.{0}) ? self.{0} : '{1}')", range.field, range.default.unwrap_or("")));
    let (holds, verb, remedy) = match relation {
        Relation::Apart(..) => (format!("!{}", overlaps(&a, &b)), "overlaps", "move one of the two ranges"),
        Relation::Within { .. } => {
            (format!("cidr({b}).containsCIDR(cidr({a}))"), "is not within", "move it into that range")
        }
    };
    let mut rule =
        across_fields(&[first.field, second.field], &format!("!isCIDR({a}) || !isCIDR({b}) || {holds}"), spec);
    rule["messageExpression"] = format!("{a} + ' {verb} spec.{} (' + {b} + '): {remedy}'", second.field).into();
    rule
}

/// A rule on the spec that stays silent while its fields are unchanged. Otherwise a stored claim
/// that breaks it could not be written at all, not even by Crossplane.
fn across_fields(fields: &[&str], rule: &str, spec: &Value) -> Value {
    let unchanged: Vec<String> = (fields.iter())
        .map(|field| format!("{} == {}", text("self", field, spec, false), text("oldSelf.value()", field, spec, false)))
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
    let [new, old] = ["self.spec", "oldSelf.spec"].map(|root| text(root, field, spec, fixed.presence_only));
    let is_fixed = format!("has(oldSelf.status) && has(oldSelf.status.fixed) && '{field}' in oldSelf.status.fixed");
    let accepted = format!("oldSelf.status.fixed['{field}']");
    let accepted =
        if type_of(spec, field) == "integer" { format!("({accepted} == '' ? -1 : int({accepted}))") } else { accepted };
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

/// CEL for a field as `Fixed::text` writes it, but a number as a number.
fn text(root: &str, field: &str, spec: &Value, presence_only: bool) -> String {
    let ends = field.match_indices('.').map(|(end, _)| end).chain([field.len()]);
    let is_set = ends.map(|end| format!("has({root}.{})", &field[..end])).collect::<Vec<_>>().join(" && ");
    let (value, unset) = match type_of(spec, field) {
        _ if presence_only => ("'set'".to_owned(), "''"),
        "array" => (format!("{root}.{field}.join(',')"), "''"),
        // The API server cannot tell how long a number is as a string, and prices it as endless.
        "integer" => (format!("{root}.{field}"), "-1"),
        _ => (format!("{root}.{field}"), "''"),
    };
    format!("({is_set} ? {value} : {unset})")
}

fn type_of<'a>(spec: &'a Value, field: &str) -> &'a str {
    field.split('.').fold(spec, |schema, name| &schema["properties"][name])["type"].as_str().unwrap_or_default()
}
