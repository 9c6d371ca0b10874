//! The provider's kinds, in `slipway.crossplane.io/v1alpha1`. All are cluster-scoped.
//!
//! The specs and observations are plain types. The Kubernetes resources that wrap them, their
//! conditions and `ProviderConfig` need the feature `crds`, which brings in a Kubernetes client
//! that the function must not have.

mod access_grant;
#[cfg(feature = "crds")]
mod accounts;
mod aro_cluster;
mod aro_machine_pools;
mod cluster;
mod cluster_login;
mod cluster_upgrade;
mod fleet_registration;
mod gitops_seed;
mod managed;
#[cfg(feature = "crds")]
mod provider_config;
mod rosa_cluster;
#[cfg(feature = "crds")]
mod status;
mod target;
mod vault_publication;
mod version_check;

pub use access_grant::*;
#[cfg(feature = "crds")]
pub use accounts::*;
pub use aro_cluster::*;
pub use aro_machine_pools::*;
pub use cluster::*;
pub use cluster_login::*;
pub use cluster_upgrade::*;
pub use fleet_registration::*;
pub use gitops_seed::*;
#[cfg(feature = "crds")]
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
pub use managed::*;
#[cfg(feature = "crds")]
pub use provider_config::*;
pub use rosa_cluster::*;
#[cfg(feature = "crds")]
pub use status::*;
pub use target::*;
pub use vault_publication::*;
pub use version_check::*;

/// The definitions that the provider's package installs.
#[cfg(feature = "crds")]
pub fn crds() -> Vec<CustomResourceDefinition> {
    use kube::CustomResourceExt;

    vec![
        ProviderConfig::crd(),
        VaultPublication::crd(),
        FleetRegistration::crd(),
        GitOpsSeed::crd(),
        AccessGrant::crd(),
        ClusterLogin::crd(),
        AroCluster::crd(),
        RosaCluster::crd(),
        VersionCheck::crd(),
        ClusterUpgrade::crd(),
        AroMachinePools::crd(),
    ]
}

/// The annotation that names the resource which a managed resource stands for.
pub const EXTERNAL_NAME: &str = "crossplane.io/external-name";

/// The annotation that says how often one object is checked, as a duration such as `5m`.
pub const POLL_INTERVAL: &str = "crossplane.io/poll-interval";

/// The annotation on an object that has adopted its external resource. Deleting the object leaves
/// the resource in place.
pub const ADOPTED: &str = "slipway.crossplane.io/adopted";

/// The condition of a VaultPublication that is false while the cluster refuses a login in its entry.
pub const LOGIN_WORKS: &str = "LoginWorks";

/// The condition that a ClusterUpgrade or an AroMachinePools has while it waits for its cluster.
pub const PROGRESSING: &str = "Progressing";

/// A Terraform module contains this line if it is safe to run again without the state of an
/// interrupted run.
pub const RESUMABLE: &str = "\n# slipway: resume\n";
