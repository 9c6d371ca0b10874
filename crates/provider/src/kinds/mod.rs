//! The managed resource kinds. Each implements [`ExternalClient`](crate::runtime::ExternalClient).

mod access_grant;
mod aro_cluster;
mod aro_machine_pools;
mod cluster;
mod cluster_login;
mod cluster_upgrade;
mod day_two;
mod fleet_registration;
mod gitops_seed;
mod rosa_cluster;
mod vault_publication;
mod version_check;

use crate::Options;
use crate::runtime::Controllers;

/// Adds a controller for each kind.
pub(crate) fn add_all(controllers: &mut Controllers, options: &Options) {
    let shared = controllers.shared();
    let credentials = &shared.credentials;
    credentials
        .schedule
        .register_metrics(&mut controllers.registry);

    let publications = controllers.add(vault_publication::VaultPublications::new(
        options.login_grace,
    ));
    let registrations = controllers.add(fleet_registration::FleetRegistrations::default());
    controllers.add(gitops_seed::GitOpsSeeds::default());
    let grants = controllers.add(access_grant::AccessGrants);
    let logins = controllers.add(cluster_login::ClusterLogins);
    controllers.add(aro_cluster::AroClusters::default());
    let rosa_clusters = controllers.add(rosa_cluster::RosaClusters::default());
    rosa_cluster::register_metric(&mut controllers.registry, rosa_clusters);
    controllers.add(version_check::VersionChecks);
    let upgrades = controllers.add(cluster_upgrade::ClusterUpgrades);
    let pools = controllers.add(aro_machine_pools::AroPools);

    // The provider keeps its own credential for a cluster while an object of these kinds needs it.
    credentials.users.track(publications);
    credentials.users.track(registrations);
    credentials.users.track(grants);
    credentials.users.track(logins);
    credentials.users.track(upgrades);
    credentials.users.track(pools);
}
