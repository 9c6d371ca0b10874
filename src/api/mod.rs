//! Types and their rules. No clients.

pub mod aro;
pub mod claim;
mod fault;
pub mod input;
mod merge;
pub mod names;
mod orphaning;
pub mod provider;
pub mod rosa;
pub mod rules;
pub mod settings;
pub mod shape;
mod supply;
pub mod xrd;

pub use fault::{Actor, Fault, Findings, quoted, shortened, suggestion};
pub use merge::{merge, nested};
pub use orphaning::orphans;
pub use supply::Supply;
