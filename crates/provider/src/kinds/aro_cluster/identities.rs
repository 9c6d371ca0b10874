//! Prepares a cluster's managed identities for the next minor version. This upgrades nothing.

use slipway_api::Reason;
use slipway_api::version::{Minor, Version};

use super::Site;
use crate::cloud::azure::Cluster;
use crate::kinds::cluster::Problem;

fn minor(text: Option<&str>) -> Option<Minor> {
    Some(Version::reported(text?)?.minor)
}

/// The version to prepare for, unless the cluster has no managed identities or is prepared already.
pub(super) fn due<'a>(wanted: Option<&'a str>, cluster: &Cluster) -> Option<&'a str> {
    let reached = [&cluster.version, &cluster.upgradeable_to].map(|it| minor(it.as_deref()));
    let is_behind = reached.into_iter().all(|reached| reached < minor(wanted));
    wanted.filter(|_| is_behind && !cluster.operators.is_empty())
}

/// A new version may have an operator for which the cluster has no identity, and ARO would refuse.
pub(super) async fn check(site: &Site, cluster: &Cluster, wanted: &str) -> Result<(), Problem> {
    let (minor, _) = wanted.rsplit_once('.').unwrap_or_default();
    let location = cluster.location.as_deref().unwrap_or_default();
    let mut missing = site.azure.operators(location, minor).await?;
    missing.retain(|operator| !cluster.operators.contains(operator));
    if missing.is_empty() {
        return Ok(());
    }
    let cause = format!(
        "OpenShift {minor} needs a managed identity for {}, and the cluster has none",
        missing.join(", ")
    );
    Err(Problem::failed(Reason::IdentitiesNotPrepared, cause).remedy(
        "make each identity with its roles, and add it with `az aro update --assign-platform-workload-identity`",
    ))
}
