//! Slipway.

pub mod layout;
