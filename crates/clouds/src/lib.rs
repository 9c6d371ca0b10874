//! The kinds of cluster that Slipway ships: ARO on Azure, and ROSA on AWS.
//!
//! All that belongs to one cloud is in its folder, behind the trait [`ClusterKind`]. In each
//! folder, `claim` has the claim's types, `fields` their rules, `layout` what is worked out from
//! them, and `diagnoses` the cloud's errors. The blueprint and the Terraform module are in
//! `compositions/`, and are compiled in.

mod adoption;
pub mod aro;
mod capacity;
mod existing;
mod native;
mod pool_rules;
pub mod rosa;

use slipway_api::settings::BuilderName;
use slipway_engine::{ClusterKind, Engine};
use slipway_workspace::ErrorFormat;

pub use self::existing::ExistingCluster;

/// Each has the default builder, and leads to its other variants.
pub static KINDS: [&dyn ClusterKind; 2] = [
    &aro::Aro(BuilderName::Workspace),
    &rosa::Rosa(BuilderName::Workspace),
];

/// Every Workspace gets the formats of all clouds, because its state backend, and the objects that
/// a platform adds to the blueprint, need not be in the cluster's cloud.
static ERROR_FORMATS: [&ErrorFormat; 2] = [&aro::ERROR_FORMAT, &rosa::ERROR_FORMAT];

/// An engine that serves every kind.
pub fn engine() -> Engine {
    Engine::new(&KINDS)
}

/// Joins files of a cloud's Terraform module into one text.
macro_rules! module_files {
    ($cloud:literal: $($file:literal),+) => {
        concat!($(include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../../compositions/", $cloud, "/module/", $file, ".tf"))),+)
    };
}
use module_files;
