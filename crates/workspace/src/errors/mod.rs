//! Reads the errors that the runner and the cloud providers put in an object's conditions.

pub mod cause;
pub mod output;
