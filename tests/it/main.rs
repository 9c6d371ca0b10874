//! All integration tests, in one binary.

mod crossplane;
mod harness;
mod modules;
mod provider;
