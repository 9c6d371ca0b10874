//! The function's passes, against the pretended Crossplane of `slipway::offline`.

mod blueprints;
mod build;
mod custody;
mod histories;
mod holding;
mod limits;
mod messages;
mod pipeline;
mod removal;
mod rig;
mod tenants;

pub use custody::other_values;
pub use rig::{Cloud, Rig};
