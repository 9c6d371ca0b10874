//! Runs the function's own passes with no cluster: against a pretended Crossplane and a pretended cloud.

pub mod cloud;
mod hub;
mod render;
mod sources;

pub use hub::{Hub, ObjectId, Reconciled};
pub use render::{Composed, Rendering, render};
pub use sources::{Claim, Diagnostic, Located, Severity, Sources};
