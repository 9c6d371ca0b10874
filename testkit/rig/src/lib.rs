//! A claim on a simulated hub, for the tests that need no server.
//!
//! A [`Rig`] holds one `Aro` or `Rosa` claim, and an [`Access`] holds one `ClusterAccess`. Both run
//! the real engine in the command's simulator. A test edits the claim, the settings or a composed
//! object, reconciles, and looks at the result.
//!
//! This is not a part of `testkit`, which must not depend on the code that it tests.

mod access;
mod claim;
mod clouds;
pub mod errors;
pub mod fields;
pub mod platform;
mod providers;
pub mod rosa;

pub use access::{Access, CREATED};
pub use claim::{ENGINE, Rig, desired, edit, id, key_of};
pub use clouds::{CANARY, CLIENT_ID, Cloud, OBJECT_ID, PLATFORM, PULL_SECRET, settings};
