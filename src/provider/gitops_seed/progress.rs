//! How far a seed has come, as its works report it.

use super::manifests::{INSTALLED_CSV, RESOLUTION_FAILED, RESOLUTION_MESSAGE};
use crate::hub::{ManagedCluster, Work};
use crate::provider::Readiness;

/// `Available` once OLM has installed the operator. That the work is applied means only that OLM was asked.
pub(super) fn operator(work: Option<&Work>, cluster: &ManagedCluster, preinstalled: bool) -> Readiness {
    applied(work, cluster, "InstallingOperator", |work| {
        let reported = |name| work.feedback("Subscription", name);
        if preinstalled || reported(INSTALLED_CSV).is_some() {
            return Readiness::Available;
        }
        if reported(RESOLUTION_FAILED) == Some("True") {
            let why = reported(RESOLUTION_MESSAGE).unwrap_or_default();
            let remedy = "check the channel and the catalog source; ARO has no catalog without a pull secret";
            return Readiness::waiting(
                "OperatorNotFound",
                format!("OLM cannot find OpenShift GitOps ({why}); {remedy}"),
            );
        }
        let message =
            "waiting for OLM to install OpenShift GitOps; it will not if its namespace has a second OperatorGroup";
        Readiness::waiting("InstallingOperator", message)
    })
}

/// `Available` once the operator has created its default Argo CD.
pub(super) fn instance(work: Option<&Work>, cluster: &ManagedCluster) -> Readiness {
    applied(work, cluster, "WaitingForArgoCD", |work| {
        if work.presence("ArgoCD").is_true() {
            return Readiness::Available;
        }
        let message =
            "waiting for the operator to create its default Argo CD, openshift-gitops, which must not be disabled";
        Readiness::waiting("WaitingForArgoCD", message)
    })
}

/// `Available` once the ApplicationSet is applied. The health of what it deploys is not the seed's concern.
pub(super) fn bootstrap(work: Option<&Work>, cluster: &ManagedCluster) -> Readiness {
    applied(work, cluster, "Seeding", |_| Readiness::Available)
}

fn applied(
    work: Option<&Work>,
    cluster: &ManagedCluster,
    reason: &'static str,
    then: impl FnOnce(&Work) -> Readiness,
) -> Readiness {
    let Some(work) = work else { return Readiness::waiting(reason, "the next ManifestWork has yet to be created") };
    if work.0.is_deleting() {
        return Readiness::waiting(reason, format!("{} was deleted, and is created anew once it is gone", work.0));
    }
    if work.is_applied() {
        return then(work);
    }
    match work.failure() {
        Some(failure) => Readiness::waiting("ApplyFailed", format!("the cluster did not accept {failure}")),
        None if cluster.is_available() => {
            Readiness::waiting(reason, format!("waiting for the cluster to apply {}", work.0))
        }
        None => {
            Readiness::waiting("ClusterUnavailable", format!("the hub cannot reach the cluster to apply {}", work.0))
        }
    }
}
