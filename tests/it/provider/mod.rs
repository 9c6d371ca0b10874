//! The real `provider-slipway` binary against a real API server and a real Vault.

mod api;
mod conventions;
mod logins;
mod outages;
mod ownership;
mod process;
mod publication;
mod publishing;
pub mod rig;
pub mod tap;
mod workspaces;
