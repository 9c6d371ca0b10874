//! The files under `examples/`.

mod claims;
mod compositions;
