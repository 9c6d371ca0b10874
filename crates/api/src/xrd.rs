//! Generates a claim kind's CompositeResourceDefinition.

mod cel;

use serde_json::{Value, json};

use self::cel::{across_fields, fixed_rule, key_rule, range_rules, relation_rule, revision_rules};
use super::claim::{ClaimApi, ClaimStatus, GROUP, VERSION};
use super::field::Field;
use super::rules::{EACH, KEYS};
use super::shape::schema_of;

/// The longest IPv4 range, `255.255.255.255/32`. The API server estimates the cost of a CEL rule
/// from such limits.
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
