//! Whether ROSA would install a version.

use std::cmp::Reverse;

use slipway_api::{Reason, version};

use crate::cloud::cluster_manager::{ClusterManager, channel_group};
use crate::kinds::cluster::Problem;

const MAX_VERSIONS_SHOWN: usize = 10;

pub(crate) async fn check_version(
    manager: &impl ClusterManager,
    channel: Option<&str>,
    wanted: &str,
) -> Result<(), Problem> {
    let group = channel_group(channel);
    let mut offered = manager.versions(group).await?;
    if offered.is_empty() || offered.iter().any(|it| it == wanted) {
        return Ok(());
    }
    offered.sort_by_key(|text| Reverse(version::numbers::<3>(text)));
    offered.truncate(MAX_VERSIONS_SHOWN);
    let cause = format!("ROSA does not offer the version {wanted} in the channel group {group}");
    let remedy = format!(
        "use one that `rosa list versions --hosted-cp` lists, such as {}",
        offered.join(", ")
    );
    Err(Problem::failed(Reason::VersionNotOffered, cause)
        .remedy(remedy)
        .at("version"))
}
