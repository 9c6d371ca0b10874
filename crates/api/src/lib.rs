//! Types and their rules. No clients.

pub mod access;
pub mod aro;
pub mod claim;
pub mod common;
pub mod contract;
mod diagnostic;
mod digest;
pub mod editor;
pub mod input;
mod input_value;
mod merge;
pub mod names;
mod orphaning;
pub mod pem;
pub mod provider;
mod reason;
pub mod roles;
pub mod rosa;
pub mod rules;
pub mod settings;
pub mod shape;
pub mod sign_on;
pub mod text;
pub mod xrd;

pub use diagnostic::{Actor, Diagnostic, Diagnostics, NOBODY, quoted, shortened, suggestion};
pub use digest::short_digest;
pub use input_value::InputValue;
pub use merge::{merge, nested};
pub use orphaning::orphans;
pub use reason::Reason;
