//! The function's passes, against the simulated Crossplane of `slipway::simulator`.

mod aro;
mod blueprints;
mod build;
mod custody;
mod diagnoses;
mod examples;
pub mod fields;
mod histories;
mod holding;
mod hostile;
mod limits;
pub mod messages;
mod pipeline;
mod recovery;
mod removal;
mod rig;
mod safe_defaults;
mod tenants;

pub use custody::other_values;
pub use rig::{Cloud, ENGINE, Rig};
