//! Writes the claim for a cluster that exists, from what its cloud's own command prints about it.

use serde_json::{Value, json};
use slipway_api::claim::ClaimApi;
use slipway_api::rules::Range;
use slipway_api::{Diagnostic, Diagnostics, merge, nested};

use crate::{aro, rosa};

/// Each gives `None` for a description that is not its cloud's.
static READERS: [fn(&Value) -> Option<ExistingCluster>; 2] =
    [aro::existing::read, rosa::existing::read];

pub struct ExistingCluster {
    pub api: &'static ClaimApi,
    /// The cluster's name in its cloud.
    pub name: String,
    pub spec: Value,
    /// What the claim's reader should know, as sentences.
    pub notes: Vec<&'static str>,
    /// The fields that are left out, because their rules refuse the cluster's value.
    pub left_out: Vec<&'static str>,
    /// Why no claim can adopt the cluster.
    pub(crate) obstacle: Option<Diagnostic>,
}

impl ExistingCluster {
    pub fn read(description: &Value) -> Option<Self> {
        READERS.iter().find_map(|read| read(description))
    }

    pub(crate) fn new(api: &'static ClaimApi, name: &str, id: &str) -> Self {
        Self {
            api,
            name: name.to_owned(),
            spec: json!({"adopt": {"id": id}}),
            notes: Vec::new(),
            left_out: Vec::new(),
            obstacle: None,
        }
    }

    /// Notes that the claim will wait, unless the cloud's `state` for the cluster is `healthy` or
    /// unknown.
    pub(crate) fn note_health(&mut self, state: &Value, healthy: &str) {
        if state.as_str().is_some_and(|state| state != healthy) {
            self.notes
                .push("The cluster is not healthy now, and is adopted only once it is.");
        }
    }

    /// Sets the field at a dotted path, unless the value is null or empty.
    pub(crate) fn set(&mut self, path: &str, value: impl Into<Value>) {
        let value = value.into();
        if !value.is_null() && value != "" {
            merge(&mut self.spec, nested(path, value));
        }
    }

    /// Sets a field that is compared only if the claim has it, unless its rules refuse the value.
    /// An older cluster can have a value that Slipway would not build with.
    pub(crate) fn set_if_allowed(&mut self, path: &'static str, value: &Value) {
        let mut diagnostics = Diagnostics::default();
        self.api
            .check_fields(&nested(path, value.clone()), &mut diagnostics);
        self.set_or_leave_out(path, value, diagnostics.errors.is_empty());
    }

    /// The same, for an address range.
    pub(crate) fn set_range(&mut self, range: &Range, value: &Value) {
        let read = |text| range.read(Some(text), &mut Diagnostics::default());
        self.set_or_leave_out(range.field, value, value.as_str().and_then(read).is_some());
    }

    fn set_or_leave_out(&mut self, path: &'static str, value: &Value, is_allowed: bool) {
        if is_allowed {
            self.set(path, value.clone());
        } else if !value.is_null() {
            self.left_out.push(path);
        }
    }

    /// The values that a claim cannot hold, or that the description lacks.
    pub fn errors(&self) -> Vec<Diagnostic> {
        let (mut spec, mut diagnostics) = (self.spec.clone(), Diagnostics::default());
        self.api
            .spec_shape
            .conform(&mut spec, "spec", &mut diagnostics.errors);
        self.api.check_fields(&spec, &mut diagnostics);
        diagnostics.errors.extend(self.obstacle.clone());
        diagnostics.errors
    }
}
