//! One pass of the function: a request in, a response out. Knows no kind of cluster.
//!
//! Crossplane deletes whatever a response leaves out, and changes nothing after a Fatal result. So a
//! pass has three ends and no other: it composes everything, it asks for more to be fetched, or it
//! refuses. `pass` gathers and checks, `assemble` gates and writes, and `response` says which it was.
//! A `ClusterAccess` has a short pass of its own, in `access`.

mod access;
mod assemble;
mod catalog;
mod composite;
mod confirmation;
mod copied;
mod custody;
mod decide;
mod defaults;
mod deletion;
mod explain;
mod failures;
mod field_support;
mod foresee;
pub mod layout;
mod module;
mod observed;
mod pass;
mod polling;
mod recovery;
mod redact;
mod refusal;
mod removal;
mod report;
mod required;
mod response;
mod retagging;
mod routes;
mod settings;
mod size;
mod usage;

pub use catalog::Catalog;
pub use confirmation::CONFIRM_ANNOTATION;
pub use decide::Leniency;
pub use deletion::DELETABLE;
pub use explain::{Explanation, known_errors};
pub use failures::failure_of;
pub use foresee::{Foreseen, NewObject, Premises};
use jiff::Timestamp;
pub use observed::IN_USE_LABEL;
pub use report::ACCEPTED;
pub use required::Surroundings;
pub use response::MAX_RESPONSE_BYTES;
pub use settings::{SETTINGS, check_settings};
use slipway_api::{Diagnostic, Reason};
use slipway_wire::proto::{RunFunctionRequest, RunFunctionResponse};
use slipway_wire::{Reader, WireError};

use self::composite::Composite;
use self::pass::{Pass, Stop};

/// Holds the compiled blueprints, and nothing else between calls.
#[derive(Default)]
pub struct Composer {
    pub catalog: Catalog,
}

/// A response, and what it says in words as data, for the command line.
pub struct Answer {
    pub response: RunFunctionResponse,
    pub verdict: Verdict,
}

#[derive(Debug)]
pub enum Verdict {
    /// The requirements must be fetched first.
    Fetch,
    Refused(Vec<Diagnostic>),
    Composed {
        warnings: Vec<Diagnostic>,
        obstacles: Vec<Diagnostic>,
    },
}

impl Composer {
    /// Fails only if the request holds bytes that are not protobuf.
    pub fn run(&self, request: &RunFunctionRequest) -> Result<Answer, WireError> {
        self.answer(request, None)
    }

    /// The same answer, but the TTL is long once Crossplane's circuit breaker has cooled down.
    pub fn run_at(&self, request: &RunFunctionRequest, now: Timestamp) -> Result<Answer, WireError> {
        self.answer(request, Some(now))
    }

    fn answer(&self, request: &RunFunctionRequest, now: Option<Timestamp>) -> Result<Answer, WireError> {
        let reader = Reader::default();
        let composite = Composite::read(request, &reader);
        let mut pass = Pass { now, ..Pass::new(request, &reader, &composite, &self.catalog) };
        let answer = if access::is_for(&pass) { access::answer(&mut pass) } else { answer_for_cluster(&mut pass) };
        // What could not be read has looked absent, so nothing that was decided can be trusted.
        match reader.finish() {
            Ok(()) => Ok(answer),
            Err(error @ WireError::Malformed) => Err(error),
            Err(error @ WireError::TooDeep) => {
                let diagnostic = Diagnostic::new(
                    "composite",
                    Reason::TooDeep,
                    error.to_string(),
                    "flatten the Input or the settings",
                );
                let refused = if access::is_for(&pass) { access::refused } else { response::refused };
                Ok(refused(&pass, vec![diagnostic]))
            }
        }
    }
}

fn answer_for_cluster(pass: &mut Pass<'_>) -> Answer {
    match pass.run() {
        Ok(composed) => {
            response::composed(pass, composed).unwrap_or_else(|diagnostic| response::refused(pass, vec![diagnostic]))
        }
        Err(Stop::Fetch) => response::fetch(pass),
        Err(Stop::Refuse(errors)) => access::sign_on::refused(pass, errors),
    }
}
