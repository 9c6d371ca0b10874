//! The connection contract.
//!
//! `v1.json` is what consumers of version 1 were written against: for each schema, the fullest
//! document first and the sparest last. Never edit one; a field that is added gets a document of
//! its own between them.

use anyhow::{Context, Result, ensure};
use rig::{Cloud, Rig};
use serde_json::{Value, json};
use slipway_api::contract::{VERSION, schemas};
use slipway_api::provider::GRANT_KEYS;
use testkit::kube::{items, text};
use testkit::repo;

fn frozen(name: &str) -> Vec<Value> {
    let all: Value = serde_json::from_str(include_str!("v1.json")).unwrap();
    items(&all[name]).to_vec()
}

/// The published file, as consumers get it.
fn published(name: &str) -> Value {
    let file = repo::path(format!("contract/{VERSION}/{name}.schema.json"));
    serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap()
}

/// The JSON pointer of each value in a document.
fn leaves(document: &Value) -> Vec<String> {
    let Some(fields) = document.as_object() else {
        return vec![String::new()];
    };
    fields
        .iter()
        .flat_map(|(key, inner)| {
            leaves(inner)
                .into_iter()
                .map(move |rest| format!("/{key}{rest}"))
        })
        .collect()
}

/// Whether the document fits the schema, and has no field that the schema is silent on.
fn fits(name: &str, document: &Value) -> Result<()> {
    fn check(schema: &Value, value: &Value) -> Result<()> {
        let is_of_type = match text(&schema["type"]) {
            "object" => value.is_object(),
            "integer" => value.is_u64(),
            other => other == "string" && value.is_string(),
        };
        ensure!(
            is_of_type,
            "the contract has no such field, or gives it another type"
        );
        ensure!(
            schema["enum"]
                .as_array()
                .is_none_or(|choices| choices.contains(value)),
            "it is not among the choices"
        );
        for key in items(&schema["required"]) {
            ensure!(value.get(text(key)).is_some(), "{key} is missing");
        }
        let mut fields = value.as_object().into_iter().flatten();
        fields.try_for_each(|(key, inner)| {
            check(&schema["properties"][key], inner).with_context(|| key.clone())
        })
    }
    check(&published(name), document).with_context(|| name.to_owned())
}

/// Whether what was written for a finished cluster fits, and still has all that the fullest frozen
/// document has.
pub fn is_kept(name: &str, written: &Value) -> Result<()> {
    fits(name, written)?;
    for leaf in leaves(&frozen(name)[0]) {
        ensure!(
            written.pointer(&leaf).is_some(),
            "{name}: {leaf} is no longer written"
        );
    }
    Ok(())
}

#[test]
fn the_schemas_are_generated_from_the_types() {
    for (name, schema) in schemas() {
        testkit::generated::check(
            format!("contract/{VERSION}/{name}.schema.json"),
            format!("{schema:#}\n"),
        );
    }
}

#[test]
fn the_schemas_still_promise_what_version_1_did() -> Result<()> {
    for (name, _) in schemas() {
        let documents = frozen(name);
        documents
            .iter()
            .try_for_each(|document| fits(name, document))?;
        let sparest = documents.last().unwrap();
        for key in sparest.as_object().unwrap().keys() {
            for wrong in [Value::Null, json!(7)] {
                let mut broken = sparest.clone();
                slipway_api::merge(&mut broken, json!({key: wrong}));
                ensure!(
                    fits(name, &broken).is_err(),
                    "{name} no longer promises {key}"
                );
            }
        }
    }
    Ok(())
}

/// What the provider writes is checked on a whole hub, in `lifecycle::access`.
#[test]
fn the_function_writes_and_publishes_what_the_contract_says() -> Result<()> {
    let keys = |keys: Vec<&str>| Value::from_iter(keys.into_iter().map(|key| (key, "value")));
    for cloud in Cloud::BOTH {
        let mut rig = Rig::new(cloud);
        for _ in 0..30 {
            rig.providers(|_| true);
            rig.reconcile();
            fits("connection", &rig.hub.composite["status"]["connection"])?;
        }
        is_kept("connection", &rig.hub.composite["status"]["connection"])?;
        let entry = keys(
            items(&rig.get("publication")["spec"]["forProvider"]["keys"])
                .iter()
                .map(text)
                .collect(),
        );
        if cloud == Cloud::Aro {
            is_kept("cluster-entry", &entry)
        } else {
            fits("cluster-entry", &entry)
        }?;
    }
    is_kept("delivery", &keys(GRANT_KEYS.to_vec()))
}
