//! Slipway's public types and their rules: claims, settings, the Composition's Input, and the
//! provider's kinds.
//!
//! Nothing here talks to a server, and nothing here is a cloud. A cloud describes its claim with a
//! [`claim::ClaimApi`], which lists each [`field::Field`] once. The XRD is generated from that
//! list, and the function checks claims against it. Whatever is wrong is reported as a
//! [`Diagnostic`], which has a place, a [`Reason`] and a remedy.

pub mod access;
pub mod addresses;
pub mod claim;
pub mod common;
pub mod composite;
pub mod contract;
mod desired_value;
mod diagnostic;
mod digest;
pub mod duration;
pub mod editor;
pub mod effect;
pub mod field;
pub mod fixed;
pub mod input;
pub mod labels;
mod merge;
pub mod names;
mod orphaning;
pub mod pem;
pub mod period;
pub mod provider;
mod reason;
pub mod record_copy;
pub mod roles;
pub mod rollout;
pub mod rules;
pub mod settings;
pub mod shape;
pub mod sign_on;
pub mod status;
pub mod text;
pub mod version;
pub mod xrd;

pub use desired_value::DesiredValue;
pub use diagnostic::{
    Actor, Diagnostic, Diagnostics, MessageLine, NOBODY, SettingsLayer, quoted, shortened,
    suggestion,
};
pub use digest::{short_digest, short_hash};
pub use merge::{merge, nested};
pub use orphaning::{claim_leaves_cluster, object_leaves_cluster, orphans};
pub use reason::Reason;
