//! The real `provider-slipway` binary against a real API server and a real Vault.

mod api;
mod conventions;
mod logins;
mod neighbours;
mod outages;
mod ownership;
mod process;
pub mod publication;
mod publishing;
mod records;
mod replies;
pub mod rig;
mod workspaces;
