//! The kinds of cluster that are served, and what is worked out from them once: schemas and
//! compiled blueprints.

use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use serde_json::Value;
use slipway_api::claim::ClaimApi;
use slipway_api::input::{API_VERSION, Input, KIND};
use slipway_api::settings::{BuilderName, Settings};
use slipway_api::shape::Shape;
use slipway_api::{Diagnostic, Reason, access, quoted};
use slipway_blueprint::Blueprint;

use crate::compile::compile_blueprint;
use crate::kind::ClusterKind;

/// A hub has a few Compositions, each with a few revisions in use.
const CAPACITY: usize = 32;

static INPUT: LazyLock<Shape> = LazyLock::new(Shape::of::<Input>);

/// A kind's slug and its builder.
type Variant = (&'static str, BuilderName);
type Compiled = Result<Arc<Blueprint>, Vec<Diagnostic>>;

/// Answers requests for some kinds of cluster. It keeps nothing between calls but the compiled
/// blueprints.
pub struct Engine {
    kinds: &'static [&'static dyn ClusterKind],
    settings_shape: Shape,
    access_shape: Shape,
    /// By kind and Input, with the most recently used last. The Input's bytes cannot be the key,
    /// because Crossplane encodes the same Input in another order each time.
    compiled: Mutex<Vec<(Variant, Input, Compiled)>>,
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
        let variant = (kind.api().slug, kind.builder().name());
        let lock = || self.compiled.lock().unwrap_or_else(PoisonError::into_inner);
        {
            let mut compiled = lock();
            if let Some(index) = compiled
                .iter()
                .position(|(its, known, _)| *its == variant && *known == input)
            {
                let result = compiled[index].2.clone();
                compiled[index..].rotate_left(1);
                return result;
            }
        }
        let result = compile_blueprint(kind, &input, &self.settings_shape).map(Arc::new);
        let mut compiled = lock();
        if compiled.len() >= CAPACITY {
            drop(compiled.remove(0));
        }
        compiled.push((variant, input, result.clone()));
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
