//! Compiled blueprints, by the Input that describes them.

use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use serde_json::Value;
use slipway_api::input::{API_VERSION, Input, KIND};
use slipway_api::shape::Shape;
use slipway_api::{Diagnostic, Reason, quoted};
use slipway_blueprint::{Blueprint, Vocabulary, compile};
use slipway_manifest as manifest;

use super::settings::SETTINGS;
use crate::layout::{KindProfile, Record};

/// A hub has a few Compositions, each with a few revisions in use.
const CAPACITY: usize = 32;
pub const MAX_INPUT_BYTES: usize = 1 << 20;

static INPUT: LazyLock<Shape> = LazyLock::new(Shape::of::<Input>);

type Compiled = Result<Arc<Blueprint>, Vec<Diagnostic>>;

/// Keyed by the Input's meaning: Crossplane encodes the same Input in another order each time.
#[derive(Default)]
pub struct Catalog {
    /// The most recently used last.
    compiled: Mutex<Vec<(&'static str, Input, Compiled)>>,
}

pub fn read_input(input: Value, errors: &mut Vec<Diagnostic>) -> Input {
    let input: Input = INPUT.read(input, "input", errors).unwrap_or_default();
    for (field, found, wanted) in [("apiVersion", &input.api_version, API_VERSION), ("kind", &input.kind, KIND)] {
        if let Some(found) = found.as_ref().filter(|found| *found != wanted) {
            errors.push(Diagnostic::new(
                format!("input.{field}"),
                Reason::UnknownValue,
                format!("is {}", quoted(found)),
                format!("write {wanted}"),
            ));
        }
    }
    input
}

impl Catalog {
    /// `input` should be without its settings, which have no part in the blueprint.
    pub fn blueprint(&self, kind: &'static KindProfile, input: Input) -> Compiled {
        let lock = || self.compiled.lock().unwrap_or_else(PoisonError::into_inner);
        {
            let mut compiled = lock();
            if let Some(index) = compiled.iter().position(|(slug, known, _)| *slug == kind.api.slug && *known == input)
            {
                let result = compiled[index].2.clone();
                compiled[index..].rotate_left(1);
                return result;
            }
        }
        let result = build(kind, &input).map(Arc::new);
        let mut compiled = lock();
        if compiled.len() >= CAPACITY {
            drop(compiled.remove(0));
        }
        compiled.push((kind.api.slug, input, result.clone()));
        result
    }

    /// The blueprint of a whole Input, as a Composition holds it.
    pub fn blueprint_of(&self, kind: &'static KindProfile, input: Value) -> Compiled {
        self.blueprint(kind, Input { settings: None, ..read_input(input, &mut Vec::new()) })
    }
}

fn build(kind: &KindProfile, input: &Input) -> Result<Blueprint, Vec<Diagnostic>> {
    let base = base(kind, input)?;
    let published = published_keys(&base, input);
    let blueprint = compile(base, input, &vocabulary(kind))?;
    let published: Vec<&str> = published.iter().filter_map(Value::as_str).filter(|key| !key.contains("{{")).collect();
    let errors = blueprint.check_module(&published, kind.module, kind.module_revision);
    if errors.is_empty() { Ok(blueprint) } else { Err(errors) }
}

/// The keys of the Workspace's Secret that the entry `publication` waits for.
fn published_keys(base: &Value, input: &Input) -> Vec<Value> {
    const ENTRY: &str = "publication";
    let entries = base["resources"].as_array().into_iter().flatten();
    let written = entries.filter(|entry| entry["name"] == ENTRY).chain(input.patches.get(ENTRY));
    let keys = written.filter_map(|entry| entry.pointer("/template/spec/forProvider/keys")).next_back();
    keys.and_then(Value::as_array).cloned().unwrap_or_default()
}

fn base(kind: &KindProfile, input: &Input) -> Result<Value, Vec<Diagnostic>> {
    let diagnostic = |message: String| {
        vec![Diagnostic::new(
            "input.blueprint",
            Reason::InvalidBlueprint,
            message,
            format!("write {}, or a whole blueprint", kind.api.slug),
        )]
    };
    match &input.blueprint {
        Some(Value::String(name)) if name != kind.api.slug => {
            Err(diagnostic(format!("{} is not the built-in blueprint for {} claims", quoted(name), kind.api.kind)))
        }
        None | Some(Value::String(_)) => {
            manifest::parse_one(kind.blueprint).map_err(|error| diagnostic(error.to_string()))
        }
        Some(own) => Ok(own.clone()),
    }
}

fn vocabulary(kind: &KindProfile) -> Vocabulary {
    let text = || Shape::Text(Vec::new());
    let mut spec = kind.spec_shape.clone();
    if let Shape::Object { fields, .. } = &mut spec {
        fields.retain(|name, _| !kind.ignored_fields.contains(&name.as_str()));
    }
    Vocabulary {
        claim: Shape::object([("kind", text()), ("name", text()), ("namespace", text()), ("spec", spec)]),
        settings: SETTINGS.clone(),
        layout: Shape::from_schema(&(kind.layout_schema)()),
        identity: Shape::object([("name", text()), ("owner", text())]),
        inputs: kind.inputs,
        reserved: &[Record::KEY],
    }
}
