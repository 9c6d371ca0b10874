//! Compiles the blueprint that a Composition's Input describes for one kind of cluster.

use serde_json::Value;
use slipway_api::input::Input;
use slipway_api::shape::Shape;
use slipway_api::{Diagnostic, Reason, quoted};
use slipway_blueprint::{Blueprint, Vocabulary, compile};
use slipway_manifest as manifest;

use crate::kind::ClusterKind;
use crate::overlay;
use crate::record::Record;

pub fn compile_blueprint(
    kind: &dyn ClusterKind,
    input: &Input,
    settings: &Shape,
) -> Result<Blueprint, Vec<Diagnostic>> {
    let base = base(kind, input)?;
    let input = &overlay::adapt(kind, input, &base).map_err(|error| vec![error])?;
    let published = published_keys(&base, input);
    // A platform's own blueprint may use the first builder's name for any entry.
    let has_entry = |name: &str| {
        base["resources"]
            .as_array()
            .into_iter()
            .flatten()
            .any(|entry| entry["name"] == name)
    };
    let alias = overlay::alias(kind).filter(|(alias, _)| !has_entry(alias));
    let blueprint = compile(
        base,
        input,
        &Vocabulary {
            alias,
            ..vocabulary(kind, settings)
        },
    )?;
    let published: Vec<&str> = published
        .iter()
        .filter_map(Value::as_str)
        .filter(|key| !key.contains("{{"))
        .collect();
    let errors = kind.builder().check_blueprint(&blueprint, &published);
    if errors.is_empty() {
        Ok(blueprint)
    } else {
        Err(errors)
    }
}

/// The keys of the builder's Secret that the entry `publication` waits for.
fn published_keys(base: &Value, input: &Input) -> Vec<Value> {
    const ENTRY: &str = "publication";
    let entries = base["resources"].as_array().into_iter().flatten();
    let written = entries
        .filter(|entry| entry["name"] == ENTRY)
        .chain(input.patches.get(ENTRY));
    let keys = written
        .filter_map(|entry| entry.pointer("/template/spec/forProvider/keys"))
        .next_back();
    keys.and_then(Value::as_array).cloned().unwrap_or_default()
}

fn base(kind: &dyn ClusterKind, input: &Input) -> Result<Value, Vec<Diagnostic>> {
    let diagnostic = |message: String| {
        vec![Diagnostic::new(
            "input.blueprint",
            Reason::InvalidBlueprint,
            message,
            format!("write {}, or a whole blueprint", kind.api().slug),
        )]
    };
    match &input.blueprint {
        Some(Value::String(name)) if name != kind.api().slug => Err(diagnostic(format!(
            "{} is not the built-in blueprint for {} claims",
            quoted(name),
            kind.api().kind
        ))),
        None | Some(Value::String(_)) => {
            let mut blueprint = manifest::parse_one(kind.blueprint())
                .map_err(|error| diagnostic(error.to_string()))?;
            overlay::apply(kind, &mut blueprint);
            Ok(blueprint)
        }
        Some(own) => Ok(own.clone()),
    }
}

fn vocabulary(kind: &dyn ClusterKind, settings: &Shape) -> Vocabulary {
    let text = || Shape::Text(Vec::new());
    let mut spec = kind.api().spec_shape.clone();
    if let Shape::Object { fields, .. } = &mut spec {
        fields.retain(|name, _| !kind.api().ignored_fields.contains(&name.as_str()));
    }
    Vocabulary {
        claim: Shape::object([
            ("kind", text()),
            ("name", text()),
            ("namespace", text()),
            ("spec", spec),
        ]),
        settings: settings.clone(),
        layout: Shape::from_schema(&kind.layout_schema()),
        identity: Shape::object([("name", text()), ("owner", text())]),
        inputs: kind.inputs(),
        reserved: &[Record::KEY],
        alias: None,
    }
}
