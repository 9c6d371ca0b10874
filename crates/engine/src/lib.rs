//! One reconcile of one claim: a request from Crossplane goes in, and a response comes out. Nothing
//! here does I/O.
//!
//! Crossplane deletes whatever a response leaves out, and changes nothing after a Fatal result. So
//! a reconcile ends in one of three ways: it composes everything, it asks Crossplane to fetch more,
//! or it refuses the claim. The module `reconcile` has the steps for a cluster's claim, and
//! `access` has those for a `ClusterAccess`.
//!
//! The engine knows no cloud and no way of building a cluster. An [`Engine`] is given a list of
//! [`ClusterKind`]s, and each kind names its [`Builder`].

mod access;
pub mod builder;
mod compile;
mod condition;
pub mod diagnosis;
mod engine;
mod explain;
pub mod kind;
pub mod layout;
mod observed;
pub mod outputs;
mod overlay;
mod reconcile;
mod record;
mod request;
mod response;
pub mod secret;
mod settings;

use jiff::Timestamp;
use slipway_wire::proto::RunFunctionRequest;
use slipway_wire::{Reader, WireError};

pub use self::builder::Builder;
pub use self::condition::ACCEPTED;
pub use self::engine::Engine;
pub use self::explain::{Explanation, KnownError, failure_of, known_errors};
pub use self::kind::ClusterKind;
pub use self::observed::{IN_USE_LABEL, Observed};
pub use self::reconcile::{CONFIRM_ANNOTATION, Leniency, NewObject, Preview, PreviewOptions};
pub use self::record::{Identity, ModuleMark, Record};
pub use self::request::KnownObjects;
use self::request::{Composite, Request, too_deep};
pub use self::response::{Answer, MAX_RESPONSE_BYTES, Verdict};

impl Engine {
    /// Answers one request. It fails only if the request holds bytes that are not protobuf.
    ///
    /// `now` is the only clock that the engine has.
    pub fn run(&self, message: &RunFunctionRequest, now: Timestamp) -> Result<Answer, WireError> {
        let reader = Reader::default();
        let composite = Composite::read(message, &reader);
        let mut request = Request::new(self, message, &reader, &composite, now);
        let is_access = access::is_for(&request);
        let answer = if is_access {
            access::answer(&mut request)
        } else {
            reconcile::answer(&mut request)
        };
        // What could not be read has looked absent, so nothing that was decided can be trusted.
        match reader.finish() {
            Ok(()) => Ok(answer),
            Err(WireError::Malformed) => Err(WireError::Malformed),
            Err(WireError::TooDeep) if is_access => {
                Ok(access::refused(&request, vec![too_deep("composite")]))
            }
            Err(WireError::TooDeep) => {
                Ok(reconcile::refused(&request, vec![too_deep("composite")]))
            }
        }
    }
}
