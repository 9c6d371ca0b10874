//! Whether the workers have followed the control plane, by their MachineConfigPools.

use serde_json::Value;
use slipway_api::Reason;
use slipway_api::version::Version;
use slipway_clients::hub::Fields;
use slipway_clients::spoke::Session;

use super::cluster_version::ClusterVersion;
use crate::kinds::cluster::Problem;
use crate::kinds::day_two::words;

const POOLS: &str = "/apis/machineconfiguration.openshift.io/v1/machineconfigpools";

pub(super) struct Workers {
    pub version: Version,
    /// What keeps them from the control plane's version.
    pub obstacle: Option<Problem>,
}

/// `seen` is their version at the last look. A pool also updates for other reasons than an upgrade,
/// so it is not asked again once it has reached a version.
pub(super) async fn observe(
    session: &Session,
    cluster: &ClusterVersion,
    seen: Option<Version>,
) -> Result<Workers, Problem> {
    let older = seen.or(cluster.previous());
    let mut workers = Workers {
        version: cluster.completed,
        obstacle: None,
    };
    if let Some(older) = older.filter(|it| *it < cluster.completed) {
        let mut pools = session.list(POOLS, "").await?;
        pools.retain(|pool| !is_updated(pool));
        if !pools.is_empty() {
            workers.version = older;
            workers.obstacle = pools.iter().find_map(|it| obstacle(it, cluster.completed));
        }
    }
    Ok(workers)
}

/// `Updated` is still true for a moment after a pool has been given a new configuration.
fn is_updated(pool: &Value) -> bool {
    pool.holds("Updated")
        && pool["status"]["configuration"]["name"] == pool["spec"]["configuration"]["name"]
}

fn obstacle(pool: &Value, target: Version) -> Option<Problem> {
    let name = words(&pool["metadata"]["name"]);
    if pool["spec"]["paused"] == true {
        let cause =
            format!("the MachineConfigPool {name} is paused, so its nodes cannot go to {target}");
        let remedy = "set its spec.paused to false when its nodes may restart";
        return Some(Problem::failed(Reason::UpgradeBlocked, cause).remedy(remedy));
    }
    let mut conditions = ["NodeDegraded", "RenderDegraded", "Degraded"].into_iter();
    let degraded = pool.condition(conditions.find(|it| pool.holds(it))?);
    let cause = format!(
        "the MachineConfigPool {name} cannot finish the upgrade to {target}: {}",
        words(&degraded["message"])
    );
    let remedy = "remove the cause on the cluster, such as a disruption budget that stops a drain. The upgrade then goes on";
    Some(Problem::failed(Reason::UpgradeFailed, cause).remedy(remedy))
}
