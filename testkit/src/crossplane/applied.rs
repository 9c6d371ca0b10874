//! Server-side apply that leaves out a request which can have no effect. Crossplane would send it.

use std::collections::HashMap;

use anyhow::Result;
use serde_json::Value;

use crate::kube::{Kube, Ref, text};

/// What a reconcile of a composite applies. Each part has a field manager of its own.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Part {
    References,
    Composed,
    Status,
}

pub(super) struct Applied {
    kube: Kube,
    /// What was last applied to each object, and the version that resulted.
    last: HashMap<(Ref, Part), (Value, String)>,
}

impl Applied {
    pub fn new(kube: &Kube) -> Self {
        Self {
            kube: kube.clone(),
            last: HashMap::new(),
        }
    }

    /// Takes the object's version as last seen, or an empty one, and returns its version afterwards.
    pub async fn apply(&mut self, part: Part, object: &Value, version: &str) -> Result<String> {
        let key = (Ref::of(object), part);
        if self
            .last
            .get(&key)
            .is_some_and(|(last, result)| result == version && last == object)
        {
            return Ok(version.into());
        }
        let kube = &self.kube;
        let result = match part {
            Part::References => {
                kube.apply_as("apiextensions.crossplane.io/composite-references", object)
                    .await
            }
            Part::Composed => {
                kube.apply_as("apiextensions.crossplane.io/composed", object)
                    .await
            }
            Part::Status => {
                kube.apply_status_as("apiextensions.crossplane.io/composite", object)
                    .await
            }
        };
        let version = version_of(&result?).to_owned();
        self.last.insert(key, (object.clone(), version.clone()));
        Ok(version)
    }
}

pub(super) fn version_of(object: &Value) -> &str {
    text(&object["metadata"]["resourceVersion"])
}
