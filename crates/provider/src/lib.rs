//! `provider-slipway`: one managed-resource loop, and the kinds that it runs.
//!
//! `server` starts and stops the process. For each [`Kind`], `controller` turns watches and timers into passes, and
//! `pass` takes one object through Crossplane's conventions, calling the kind for all that lies outside.

mod access_grant;
mod cluster_login;
mod config;
mod context;
mod controller;
mod credential;
mod dependencies;
mod error;
mod events;
mod fleet;
mod fleet_registration;
mod gitops_seed;
mod health;
mod kind;
mod leader;
mod metrics;
mod options;
mod pace;
mod pass;
mod policy;
mod server;
mod shared;
mod status;
mod turns;
mod vault_publication;
mod watch;
mod workspaces;

pub use context::Context;
pub use error::{Error, Severity};
pub use kind::{Kind, Observation, Readiness, State};
pub use options::Options;
pub use server::run;

fn add_kinds(controllers: &mut controller::Controllers) {
    controllers.add(vault_publication::Publisher::new(controllers.options.login_grace));
    controllers.add(fleet_registration::FleetRegistrations::default());
    controllers.add(gitops_seed::GitOpsSeeds::default());
    controllers.add(access_grant::AccessGrants);
    controllers.add(cluster_login::ClusterLogins);
}
