//! The built-in Terraform modules, as a Workspace receives them.
//!
//! An inline Workspace holds a single file, so each module's files are joined here.

/// Builds an Azure Red Hat OpenShift cluster.
pub const ARO: &str = concat!(include_str!("../../compositions/aro/module/variables.tf"));

/// Builds a ROSA cluster with a hosted control plane, and the IAM roles that it needs.
pub const ROSA: &str = concat!(include_str!("../../compositions/rosa/module/variables.tf"));
