//! One pass of the function: a request in, a response out. Knows no claim kind.
//!
//! Crossplane deletes whatever a response leaves out, and changes nothing after a Fatal result. So a
//! pass has three ends and no other: it composes everything, it asks for more to be fetched, or it
//! refuses. `pass` gathers and checks, `assemble` gates and writes, and `response` says which it was.

mod assemble;
mod catalog;
mod composite;
mod confirmation;
mod custody;
mod deletion;
mod explain;
mod observed;
mod pass;
mod redact;
mod removal;
mod report;
mod required;
mod response;
mod settings;
mod usage;

pub use catalog::Catalog;
pub use confirmation::CONFIRM_ANNOTATION;
pub use deletion::DELETABLE;
pub use observed::IN_USE_LABEL;
pub use report::ACCEPTED;
pub use response::MAX_RESPONSE_BYTES;

use self::composite::Composite;
use self::pass::{Pass, Stop};
use crate::api::Fault;
use crate::wire::proto::{RunFunctionRequest, RunFunctionResponse};
use crate::wire::{Reader, WireError};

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
    Refused(Vec<Fault>),
    Composed {
        warnings: Vec<Fault>,
        obstacles: Vec<Fault>,
    },
}

impl Composer {
    /// Fails only if the request holds bytes that are not protobuf.
    pub fn run(&self, request: &RunFunctionRequest) -> Result<Answer, WireError> {
        let reader = Reader::default();
        let composite = Composite::read(request, &reader);
        let mut pass = Pass::new(request, &reader, &composite, &self.catalog);
        let answer = match pass.run() {
            Ok(composed) => {
                response::composed(&pass, composed).unwrap_or_else(|fault| response::refused(&pass, vec![fault]))
            }
            Err(Stop::Fetch) => response::fetch(&pass),
            Err(Stop::Refuse(faults)) => response::refused(&pass, faults),
        };
        // What could not be read has looked absent, so nothing that was decided can be trusted.
        match reader.finish() {
            Ok(()) => Ok(answer),
            Err(error @ WireError::Malformed) => Err(error),
            Err(error @ WireError::TooDeep) => {
                let fault = Fault::new("composite", "TooDeep", error.to_string(), "flatten the Input or the settings");
                Ok(response::refused(&pass, vec![fault]))
            }
        }
    }
}
