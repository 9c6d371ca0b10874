//! Slipway.

pub mod cli;
pub mod doctor;
mod kinds;
pub mod offline;
pub mod orphan;
pub mod repository;
pub mod status;

/// The engine that every subcommand shares, so that each blueprint is compiled once.
pub fn engine() -> &'static slipway_engine::Engine {
    static ENGINE: std::sync::LazyLock<slipway_engine::Engine> = std::sync::LazyLock::new(slipway_clouds::engine);
    &ENGINE
}
