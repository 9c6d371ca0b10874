//! Slipway.

pub mod cli;
pub mod doctor;
pub mod offline;
pub mod orphan;
pub mod repository;
pub mod status;
