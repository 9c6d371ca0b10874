//! Runs the engine with no hub, against a simulated Crossplane and a simulated cloud.
//!
//! [`Sources`] holds the documents that were read from files. `render` reconciles one claim in a
//! [`Simulator`] until it is ready. `validate` and `plan` must be fast for thousands of claims, so
//! they use the engine's preview through a [`Batch`].

pub mod access;
mod batch;
mod claim;
pub mod cloud;
mod conflicts;
mod crossplane;
mod diagnostic;
mod envelope;
mod fakes;
mod networks;
mod origin;
pub(crate) mod plan;
mod provenance;
mod render;
mod sources;
mod validate;

pub use batch::{Age, Batch, Secrets};
pub use claim::Claim;
pub(crate) use claim::{Access, Subject, recreates};
pub use crossplane::{ObjectId, Reconciled, Simulator};
pub use diagnostic::Located;
pub(crate) use diagnostic::{FileDiagnostic, Link, Severity};
pub use render::{Rendering, render};
pub use sources::Sources;
pub(crate) use validate::validate;
