//! All integration tests, in one binary.

mod crossplane;
mod fleet;
mod harness;
mod journey;
mod modules;
mod provider;
mod xrds;
