//! Slipway.

pub mod cli;
pub mod doctor;
pub mod offline;
pub mod release;
pub mod repository;
pub mod status;
