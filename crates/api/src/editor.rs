//! JSON Schema for editors, made from the XRDs and the settings' types.

use serde_json::{Value, json};

use super::claim::{API_VERSION, ClaimApi};
use super::composite::CROSSPLANE_FIELDS;
use super::settings::{
    ENVIRONMENT_API_VERSION, ENVIRONMENT_KIND, INSTALLATION_CONFIG, PROFILE_LABEL, Settings,
};
use super::{access, merge, xrd};

const SETTINGS: &str = "settings";

/// The names of the documents that have a schema.
pub fn documents(kinds: &[&ClaimApi]) -> Vec<&'static str> {
    kinds
        .iter()
        .map(|api| api.slug)
        .chain([access::SLUG, SETTINGS])
        .collect()
}

/// The schema of one of the [`documents`], or else of any manifest.
pub fn schema(kinds: &[&ClaimApi], document: Option<&str>) -> Value {
    let mut all: Vec<Case> = kinds
        .iter()
        .map(|api| claim(xrd::definition(api)))
        .collect();
    all.push(claim(access::definition(kinds.iter().copied())));
    all.push(settings(kinds));
    let mut schema = match documents(kinds)
        .iter()
        .position(|known| Some(*known) == document)
    {
        Some(index) => all.swap_remove(index).1,
        None => {
            let cases: Value = all
                .into_iter()
                .map(|(test, schema)| json!({"if": test, "then": schema}))
                .collect();
            json!({"title": "Slipway's claims, settings and profiles", "allOf": cases})
        }
    };
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema
}

/// The fields that identify such a document, and its schema.
type Case = (Value, Value);

fn claim(mut definition: Value) -> Case {
    let kind = definition["spec"]["claimNames"]["kind"].take();
    let mut schema = definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"].take();
    let spec = &mut schema["properties"]["spec"];
    for field in CROSSPLANE_FIELDS {
        spec["properties"][field] =
            json!({"description": "Crossplane's own.", "doNotSuggest": true});
    }
    schema["properties"]["status"] = json!({"doNotSuggest": true});
    schema["required"] = json!(["apiVersion", "kind", "metadata", "spec"]);
    (is_of_kind(&kind), document(schema, API_VERSION, &kind))
}

fn settings(kinds: &[&ClaimApi]) -> Case {
    let mut data = Settings::schema(kinds.iter().copied());
    // No setting is required here, because another layer may supply it.
    each_schema(&mut data, &|schema| drop(schema.remove("required")));
    let schema = json!({"type": "object", "required": ["apiVersion", "kind", "metadata"], "properties": {"data": data}});
    let is_installations =
        json!({"required": ["name"], "properties": {"name": {"const": INSTALLATION_CONFIG}}});
    let is_profile =
        json!({"required": ["labels"], "properties": {"labels": {"required": [PROFILE_LABEL]}}});
    let mut test = is_of_kind(&ENVIRONMENT_KIND.into());
    test["properties"]["metadata"] = json!({"anyOf": [is_installations, is_profile]});
    (
        test,
        document(schema, ENVIRONMENT_API_VERSION, &ENVIRONMENT_KIND.into()),
    )
}

fn is_of_kind(kind: &Value) -> Value {
    json!({"type": "object", "required": ["kind"], "properties": {"kind": {"const": kind}}})
}

fn document(mut schema: Value, api_version: &str, kind: &Value) -> Value {
    each_schema(&mut schema, &|schema| {
        schema.retain(|keyword, _| !keyword.starts_with("x-kubernetes-"));
        // The API server drops a misspelt field; an editor should point at it.
        if schema.contains_key("properties") {
            schema.insert("additionalProperties".to_owned(), false.into());
        }
    });
    let text = json!({"type": "string"});
    let metadata = json!({"type": "object", "required": ["name"], "properties": {"name": text, "namespace": text}});
    let envelope = json!({"apiVersion": {"const": api_version}, "kind": {"const": kind}, "metadata": metadata});
    merge(&mut schema, json!({"title": kind, "properties": envelope}));
    schema
}

fn each_schema(schema: &mut Value, edit: &dyn Fn(&mut serde_json::Map<String, Value>)) {
    let Some(schema) = schema.as_object_mut() else {
        return;
    };
    edit(schema);
    for (keyword, inner) in schema {
        match (keyword.as_str(), inner) {
            ("properties", Value::Object(fields)) => fields
                .values_mut()
                .for_each(|field| each_schema(field, edit)),
            ("items" | "additionalProperties", inner) => each_schema(inner, edit),
            _ => {}
        }
    }
}
