//! Real servers and stand-ins for the tests and the demo.
//!
//! This crate does not depend on `slipway`: it is handed the paths of the binaries, and so checks
//! them from outside.

pub mod accounts;
pub mod azure;
pub mod cloud;
pub mod controller;
pub mod crossplane;
pub mod generated;
pub mod hub;
pub mod kube;
pub mod link;
pub mod meter;
pub mod moto;
pub mod ocm;
pub mod openshift;
pub mod pki;
pub mod ports;
pub mod process;
pub mod properties;
pub mod registry;
pub mod repo;
pub mod runner;
mod stand_in;
pub mod tap;
pub mod tools;
pub mod traffic;
pub mod vault;
pub mod wait;
pub mod workspace;
pub mod world;
pub mod yaml;
