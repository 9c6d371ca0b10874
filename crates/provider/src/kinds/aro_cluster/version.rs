//! Whether ARO would install a version.

use std::collections::BTreeSet;

use slipway_api::Reason;

use crate::cloud::azure::ResourceManager;
use crate::kinds::cluster::Problem;

/// `operators` are those that get a managed identity. A cluster with a service principal has none.
pub(crate) async fn check_version(
    azure: &ResourceManager,
    location: &str,
    version: &str,
    operators: &BTreeSet<String>,
) -> Result<(), Problem> {
    let offered = azure.versions(location).await?;
    if !offered.is_empty() && !offered.iter().any(|it| it == version) {
        let cause = format!("ARO does not offer the version {version} in {location}");
        return Err(Problem::failed(Reason::VersionNotOffered, cause)
            .remedy(format!("use one of {}", offered.join(", ")))
            .at("version"));
    }
    match version.rsplit_once('.') {
        Some((minor, _)) if !operators.is_empty() => {
            check_operators(azure, location, minor, operators).await
        }
        _ => Ok(()),
    }
}

/// ARO wants an identity for exactly the operators of the cluster's minor version.
async fn check_operators(
    azure: &ResourceManager,
    location: &str,
    minor: &str,
    operators: &BTreeSet<String>,
) -> Result<(), Problem> {
    let needed = BTreeSet::from_iter(azure.operators(location, minor).await?);
    if needed.is_empty() || needed == *operators {
        return Ok(());
    }
    let cause = format!(
        "OpenShift {minor} needs an identity for exactly these operators: {}",
        Vec::from_iter(needed).join(", ")
    );
    Err(Problem::failed(Reason::VersionNotOffered, cause)
        .remedy("use a version whose operators are those that have identities, or give the cluster a service principal")
        .at("version"))
}
