//! Types and their rules. No clients.

pub mod access;
pub mod aro;
pub mod claim;
pub mod common;
pub mod contract;
mod digest;
pub mod editor;
mod fault;
pub mod input;
mod merge;
pub mod names;
mod orphaning;
pub mod pem;
pub mod provider;
pub mod roles;
pub mod rosa;
pub mod rules;
pub mod settings;
pub mod shape;
pub mod sign_on;
mod supply;
pub mod text;
pub mod xrd;

pub use digest::short_digest;
pub use fault::{Actor, Fault, Findings, NOBODY, OUT_OF_POLICY, quoted, shortened, suggestion};
pub use merge::{merge, nested};
pub use orphaning::orphans;
pub use supply::Supply;
