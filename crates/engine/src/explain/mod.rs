//! Turns what a provider says of an object into a short cause that a tenant may read, and says who
//! must act on it.
//!
//! The builder splits a message into errors and unwraps each one, and the claim's kind has the
//! diagnoses.

mod known_errors;
mod redact;
mod stored;
mod subject;

use slipway_api::claim::Progress;
use slipway_api::{Diagnostic, Reason};
use slipway_blueprint::{Blueprint, Scope};

pub use self::known_errors::{
    KnownError, builder_failure, failed_addresses, failure_reasons, known_errors,
};
pub use self::redact::Redactor;
pub use self::stored::failure_of;
pub use self::subject::{Explanation, TransientError};
use self::subject::{Subject, failed_state, lifecycle_of};
use crate::diagnosis::ClaimFacts;
use crate::kind::ClusterKind;
use crate::observed::{Inventory, Observed};
use crate::record::Record;

/// Explains the objects of one reconcile.
pub struct Explainer<'a> {
    pub kind: &'a dyn ClusterKind,
    pub scope: &'a Scope<'a>,
    pub blueprint: &'a Blueprint,
    pub redactor: &'a Redactor<'a>,
    pub inventory: &'a Inventory<'a>,
    pub rejected: Vec<&'a str>,
    pub record: &'a Record,
}

impl Explainer<'_> {
    pub fn is_built(&self) -> bool {
        self.record.progress >= Progress::Built
    }

    pub fn builds_cluster(&self, key: &str) -> bool {
        let builder = self.kind.builder();
        self.blueprint
            .entry(key)
            .is_some_and(|entry| builder.builds_cluster(self.blueprint, key, &entry.kind))
    }

    /// Crossplane reports an object that the API server rejects only on the composite.
    pub fn rejection(&self, key: &str) -> Option<Diagnostic> {
        let remedy = "the composite's events have the API server's reason; correct the Composition or the settings";
        self.rejected.contains(&key).then(|| {
            Diagnostic::new(
                format!("resources.{key}"),
                Reason::Rejected,
                "was refused by the hub's API server",
                remedy,
            )
        })
    }

    /// `None` if the object has nothing to say.
    pub fn explain(&self, key: &str, object: &Observed<'_>, is_ready: bool) -> Option<Explanation> {
        if is_ready && !object.reports_failure && failed_state(self.kind, object).is_none() {
            return None;
        }
        if object.is_terminating {
            let message = format!("{} {} is being deleted", object.kind, object.name);
            let remedy = "let the deletion finish; Slipway then makes it again";
            return Some(Explanation::Stuck(Diagnostic::new(
                format!("resources.{key}"),
                Reason::BeingDeleted,
                message,
                remedy,
            )));
        }
        let claim = ClaimFacts {
            spec: &self.scope.claim["spec"],
            layout: self.scope.layout,
            lifecycle: lifecycle_of(self.record.progress, object),
            module_revision: self.record.module_revision,
            has_own_module: self.record.own_module.is_some(),
        };
        let Self {
            kind,
            redactor,
            inventory,
            ..
        } = *self;
        let builds_cluster = self.builds_cluster(key);
        Subject {
            kind,
            redactor,
            inventory,
            claim,
            key,
            object,
            builds_cluster,
        }
        .explain()
    }
}
