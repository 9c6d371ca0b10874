//! Blueprints as a platform team writes them, on a simulated hub.

mod language;
mod parameters;
