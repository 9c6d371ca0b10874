//! The clients that the provider and the `slipway` command share.

pub mod acm;
pub mod cluster;
pub mod hub;
pub mod lenient;
pub mod vault;
