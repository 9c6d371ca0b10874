//! `provider-slipway`, a Crossplane provider that builds clusters natively, and runs the stages that
//! follow a build.
//!
//! Each of its kinds is a *managed resource*: a Kubernetes object that stands for an *external
//! resource*, such as a Vault entry or a cluster's registration with the hub. One generic loop
//! reconciles all kinds by Crossplane's conventions. A kind supplies only the calls that observe,
//! update and delete its external resource. The provider can stop between any two writes, so each
//! reconcile works out what is due from what it observes.
//!
//! - `server` starts and stops the process, and `leader` makes sure that only one replica works.
//! - `runtime` is the generic loop. It owns finalizers, policies, conditions, events and retries.
//! - `kinds` has a folder for each kind.
//! - `records` copies each cluster's record to Vault, gives out address ranges, and fences off a hub
//!   that has been taken over.
//! - `cloud` has the clients of Azure, AWS and OpenShift Cluster Manager.
//! - `spoke` has what the kinds share for working on a managed cluster, such as logging in to it.
//! - `workspaces` tells the Terraform runner when a Workspace needs to run.

mod cloud;
mod error;
mod keyed_lock;
mod kinds;
mod leader;
mod options;
mod records;
mod runtime;
mod server;
mod shared;
mod spoke;
mod workspaces;

use error::{Error, Severity};
pub use options::Options;
pub use server::run;
