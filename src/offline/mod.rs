//! Runs the function's own passes with no cluster: against a pretended Crossplane and a pretended cloud.

pub mod access;
mod clashes;
pub mod cloud;
mod diagnostic;
mod envelope;
mod fakes;
mod hub;
mod origin;
mod outlook;
pub mod plan;
mod provenance;
mod render;
mod sources;
mod validate;

pub use diagnostic::{FileDiagnostic, Link, Located, Severity};
pub use hub::{Hub, ObjectId, Reconciled};
pub use origin::Subject;
pub use outlook::{Age, Outlook, Secrets, for_each};
pub use render::{Composed, Rendering, render};
pub use sources::{Access, Claim, Sources, recreates};
pub use validate::validate;
