//! Advanced Cluster Management, or the multicluster engine alone.

use std::collections::BTreeSet;

use slipway_clients::hub::{ApiKind, Error, Fields};

use super::finding::{Code, Report};
use super::inventory::Inventory;

const ENGINE: ApiKind = ("multicluster.openshift.io/v1", "MultiClusterEngine");
const ACM: ApiKind = ("operator.open-cluster-management.io/v1", "MultiClusterHub");
const MANAGED_CLUSTER: ApiKind = ("cluster.open-cluster-management.io/v1", "ManagedCluster");
const CLUSTER_SET: ApiKind = (
    "cluster.open-cluster-management.io/v1beta2",
    "ManagedClusterSet",
);

/// MCE 2.6 is the engine of ACM 2.11. An older ACM refuses our KlusterletAddonConfig, and has no
/// read-only works.
const OLDEST_ENGINE: [u32; 2] = [2, 6];

pub async fn check(inventory: &Inventory<'_>, report: &mut Report) -> Result<(), Error> {
    let sets = inventory
        .composing("FleetRegistration")
        .map(|it| it.settings.fleet.cluster_set.as_str());
    let (hub, sets) = (inventory.hub, BTreeSet::from_iter(sets));
    if sets.is_empty() && !inventory.uses.is_empty() {
        report.has_nothing_to_check("no Composition registers a cluster");
        return Ok(());
    }
    if !hub.serves(ENGINE) && !hub.serves(ACM) {
        let message = match hub.serves(MANAGED_CLUSTER) {
            true => {
                "the hub runs plain Open Cluster Management, which cannot import a cluster from a Secret"
            }
            false => "the hub has neither ACM nor MCE, so a cluster would be built and never join",
        };
        report.add(
            Code::FleetHubMissing,
            message,
            "install one of them; examples/hub/fleet subscribes to ACM",
        );
        return Ok(());
    }
    // ACM makes an engine of its own, and it is the engine that imports.
    let (engines, acm) = (
        hub.list(ENGINE, None, "").await?,
        hub.list(ACM, None, "").await?,
    );
    if engines.is_empty() && acm.is_empty() {
        let message =
            "the operator is installed, but there is no MultiClusterHub or MultiClusterEngine";
        report.add(
            Code::FleetHubNotReady,
            message,
            "create one, as examples/hub/fleet/acm.yaml does",
        );
    }
    let all = engines
        .iter()
        .map(|it| (it, "Available"))
        .chain(acm.iter().map(|it| (it, "Running")));
    for (object, wanted) in all.filter(|(object, wanted)| object["status"]["phase"] != *wanted) {
        let (kind, phase) = (
            object["kind"].text(),
            object["status"]["phase"].as_str().unwrap_or("not started"),
        );
        let fix = format!(
            "if it is not just being installed, see `kubectl describe {} -A`",
            kind.to_lowercase()
        );
        report.add(
            Code::FleetHubNotReady,
            format!("the {kind} {} is {phase}, not {wanted}", object.name()),
            fix,
        );
    }
    for version in engines
        .iter()
        .map(|engine| engine["status"]["currentVersion"].text())
        .filter(|it| is_too_old(it))
    {
        let message = format!(
            "the multicluster engine is at {version}, and Slipway needs 2.6, which is part of ACM 2.11"
        );
        report.add(Code::FleetHubTooOld, message, "upgrade ACM or the engine");
    }
    for name in sets.into_iter().filter(|_| hub.serves(CLUSTER_SET)) {
        if hub.metadata(CLUSTER_SET, None, name).await?.is_none() {
            let message = format!(
                "there is no ManagedClusterSet {name}, so no placement would select its clusters"
            );
            report.add(
                Code::ClusterSetMissing,
                message,
                "create it, or correct the setting fleet.clusterSet",
            );
        }
    }
    Ok(())
}

fn is_too_old(version: &str) -> bool {
    let numbers: Vec<u32> = version
        .split('.')
        .take(2)
        .map_while(|part| part.parse().ok())
        .collect();
    numbers.len() == 2 && numbers[..] < OLDEST_ENGINE[..]
}
