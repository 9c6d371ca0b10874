//! The kinds of cluster that are served, and what is worked out from them once: schemas and
//! compiled blueprints.

use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use serde_json::Value;
use slipway_api::claim::ClaimApi;
use slipway_api::input::{API_VERSION, Input, KIND};
use slipway_api::settings::Settings;
use slipway_api::shape::Shape;
use slipway_api::{Diagnostic, Reason, access, quoted};
use slipway_blueprint::{Blueprint, Vocabulary, compile};
use slipway_manifest as manifest;

use crate::kind::ClusterKind;
use crate::record::Record;

/// A hub has a few Compositions, each with a few revisions in use.
const CAPACITY: usize = 32;

static INPUT: LazyLock<Shape> = LazyLock::new(Shape::of::<Input>);

type Compiled = Result<Arc<Blueprint>, Vec<Diagnostic>>;

/// Answers requests for some kinds of cluster. It keeps nothing between calls but the compiled
/// blueprints.
pub struct Engine {
    kinds: &'static [&'static dyn ClusterKind],
    settings_shape: Shape,
    access_shape: Shape,
    /// By kind and Input, with the most recently used last. The Input's bytes cannot be the key,
    /// because Crossplane encodes the same Input in another order each time.
    compiled: Mutex<Vec<(&'static str, Input, Compiled)>>,
}

pub fn read_input(input: Value, errors: &mut Vec<Diagnostic>) -> Input {
    let input: Input = INPUT.read(input, "input", errors).unwrap_or_default();
    for (field, found, wanted) in [
        ("apiVersion", &input.api_version, API_VERSION),
        ("kind", &input.kind, KIND),
    ] {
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

impl Engine {
    pub fn new(kinds: &'static [&'static dyn ClusterKind]) -> Self {
        let apis = || kinds.iter().map(|kind| kind.api());
        Self {
            kinds,
            settings_shape: Shape::from_schema(&Settings::schema(apis())),
            access_shape: Shape::from_schema(&access::spec_schema(apis())),
            compiled: Mutex::default(),
        }
    }

    pub fn kinds(&self) -> impl Iterator<Item = &'static dyn ClusterKind> + use<> {
        self.kinds.iter().copied()
    }

    pub fn apis(&self) -> impl Iterator<Item = &'static ClaimApi> + use<> {
        self.kinds().map(|kind| kind.api())
    }

    /// The kind whose claims have this `kind`, such as `Rosa`.
    pub fn kind_named(&self, name: &str) -> Option<&'static dyn ClusterKind> {
        self.kinds().find(|kind| kind.api().kind == name)
    }

    pub fn settings_shape(&self) -> &Shape {
        &self.settings_shape
    }

    pub(crate) fn access_shape(&self) -> &Shape {
        &self.access_shape
    }

    /// `input` should be without its settings, which have no part in the blueprint.
    pub fn blueprint(&self, kind: &dyn ClusterKind, input: Input) -> Compiled {
        let lock = || self.compiled.lock().unwrap_or_else(PoisonError::into_inner);
        {
            let mut compiled = lock();
            if let Some(index) = compiled
                .iter()
                .position(|(slug, known, _)| *slug == kind.api().slug && *known == input)
            {
                let result = compiled[index].2.clone();
                compiled[index..].rotate_left(1);
                return result;
            }
        }
        let result = build(kind, &input, &self.settings_shape).map(Arc::new);
        let mut compiled = lock();
        if compiled.len() >= CAPACITY {
            drop(compiled.remove(0));
        }
        compiled.push((kind.api().slug, input, result.clone()));
        result
    }

    /// The blueprint of a whole Input, as a Composition holds it.
    pub fn blueprint_of(&self, kind: &dyn ClusterKind, input: Value) -> Compiled {
        self.blueprint(
            kind,
            Input {
                settings: None,
                ..read_input(input, &mut Vec::new())
            },
        )
    }
}

fn build(
    kind: &dyn ClusterKind,
    input: &Input,
    settings: &Shape,
) -> Result<Blueprint, Vec<Diagnostic>> {
    let base = base(kind, input)?;
    let published = published_keys(&base, input);
    let blueprint = compile(base, input, &vocabulary(kind, settings))?;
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
            manifest::parse_one(kind.blueprint()).map_err(|error| diagnostic(error.to_string()))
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
    }
}
