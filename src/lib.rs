//! Slipway.

pub mod api;
pub mod layout;
pub mod provider;
pub mod telemetry;
pub mod vault;
