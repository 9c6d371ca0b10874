//! The Terraform modules. No provider is ever configured: they are validated, or tested behind
//! mocks.

mod deadline;
mod guard;
mod interface;
mod providers;
mod rhcs_schema;
mod rosa_runs;
mod script;
mod source;
mod structure;
mod teardown;
pub mod varmaps;
mod workdir;
