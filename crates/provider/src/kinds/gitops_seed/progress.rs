//! How far a seed has come, as its works report it.

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use slipway_api::Reason;
use slipway_clients::acm::{ManagedCluster, ManifestWork};
use slipway_clients::hub::Fields;

use super::manifests::{
    ERROR_OCCURRED, INSTALL_PLAN_FAILED, INSTALLED_CSV, MESSAGE, PHASE, RESOLUTION_FAILED,
    UNPACK_FAILED,
};
use crate::runtime::Readiness;

/// A new work fails until the cluster has aggregated Slipway's ClusterRole, and serves the
/// operator's kinds.
const SETTLING_TIME: SignedDuration = SignedDuration::from_mins(5);
/// Parts of the agent's messages for those two failures.
const SETTLING_SIGNS: [&str; 2] = [
    "cannot patch resource",
    "the server doesn't have a resource type",
];

/// A Subscription's condition, the seed's reason for it, what went wrong, and the remedy.
const OLM_FAILURES: [(&str, Reason, &str, &str); 3] = [
    (
        RESOLUTION_FAILED,
        Reason::OperatorNotFound,
        "OLM cannot find OpenShift GitOps",
        "check the channel and the catalog source; ARO has no catalog without a pull secret",
    ),
    (
        UNPACK_FAILED,
        Reason::OperatorNotPulled,
        "OLM cannot fetch the bundle of OpenShift GitOps",
        "give the cluster a way to the registry, or a mirror of it; OLM tries again by itself",
    ),
    (
        INSTALL_PLAN_FAILED,
        Reason::OperatorInstallFailed,
        "OLM could not install OpenShift GitOps",
        "remove the cause, then delete the failed InstallPlan in the namespace openshift-gitops-operator",
    ),
];

/// `Available` once OLM has installed the operator. An applied work means only that OLM was asked
/// to.
pub(super) fn operator(
    work: Option<&ManifestWork>,
    cluster: &ManagedCluster,
    preinstalled: bool,
) -> Readiness {
    applied(work, cluster, Reason::InstallingOperator, |work| {
        if preinstalled || work.feedback("Subscription", INSTALLED_CSV).is_some() {
            return Readiness::Available;
        }
        for (condition, reason, what, remedy) in OLM_FAILURES {
            if let Some((true, why)) = work.reported_condition("Subscription", condition) {
                return Readiness::waiting(reason, format!("{what} ({why}); {remedy}"));
            }
        }
        let message = "waiting for OLM to install OpenShift GitOps; it will not if its namespace has a second OperatorGroup";
        Readiness::waiting(Reason::InstallingOperator, message)
    })
}

/// `Available` once the operator has created its default Argo CD.
pub(super) fn instance(work: Option<&ManifestWork>, cluster: &ManagedCluster) -> Readiness {
    applied(work, cluster, Reason::WaitingForArgoCD, |work| {
        if work.presence("ArgoCD").is_true() {
            return Readiness::Available;
        }
        let reported = |name| work.feedback("ClusterServiceVersion", name);
        if reported(PHASE) == Some("Failed") {
            let why = reported(MESSAGE).unwrap_or_default();
            let remedy = "look at its pods in the namespace openshift-gitops-operator";
            return Readiness::waiting(
                Reason::OperatorFailed,
                format!("OpenShift GitOps does not start ({why}); {remedy}"),
            );
        }
        let message = "waiting for the operator to create its default Argo CD, openshift-gitops, which must not be disabled";
        Readiness::waiting(Reason::WaitingForArgoCD, message)
    })
}

/// `Available` once Argo CD has read the repository. The seed does not check the health of what
/// Argo CD deploys.
pub(super) fn bootstrap(work: Option<&ManifestWork>, cluster: &ManagedCluster) -> Readiness {
    applied(work, cluster, Reason::Seeding, |work| {
        if work.presence("ApplicationSet").is_false() {
            let message = "the ApplicationSet slipway was deleted on the cluster; its agent puts it back within minutes";
            return Readiness::waiting(Reason::ApplicationSetMissing, message);
        }
        match work.reported_condition("ApplicationSet", ERROR_OCCURRED) {
            Some((false, _)) => Readiness::Available,
            Some((true, why)) => {
                let remedy = "check its address, revision and credential, and give a private server's caBundle or knownHosts";
                Readiness::waiting(
                    Reason::RepositoryUnreadable,
                    format!("Argo CD cannot use the repository ({why}); {remedy}"),
                )
            }
            None => Readiness::waiting(
                Reason::Seeding,
                "waiting for Argo CD to read the repository",
            ),
        }
    })
}

/// Calls `then` once the work is applied. Until then, it says what the stage waits for.
fn applied(
    work: Option<&ManifestWork>,
    cluster: &ManagedCluster,
    reason: Reason,
    then: impl FnOnce(&ManifestWork) -> Readiness,
) -> Readiness {
    let Some(work) = work else {
        return Readiness::waiting(reason, "the next ManifestWork has yet to be created");
    };
    if work.is_terminating() {
        return Readiness::waiting(
            reason,
            format!("{work} was deleted, and is created anew once it is gone"),
        );
    }
    if work.is_applied() {
        return then(work);
    }
    match work.failure() {
        Some(failure) if !is_settling(work, &failure) => Readiness::waiting(
            Reason::ApplyFailed,
            format!("the cluster did not accept {failure}"),
        ),
        _ if cluster.is_available() => {
            Readiness::waiting(reason, format!("waiting for the cluster to apply {work}"))
        }
        _ => Readiness::waiting(
            Reason::ClusterUnavailable,
            format!("the hub cannot reach the cluster to apply {work}"),
        ),
    }
}

/// Whether the failure is one that a new work has for a short time.
fn is_settling(work: &ManifestWork, failure: &str) -> bool {
    let is_new = work
        .created_at()
        .is_some_and(|created| Timestamp::now().duration_since(created) < SETTLING_TIME);
    is_new && SETTLING_SIGNS.iter().any(|sign| failure.contains(sign))
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use slipway_clients::acm::{MANAGED_CLUSTER, MANIFEST_WORK, Object};

    use super::*;

    fn reason(age: SignedDuration, failure: &str) -> Reason {
        let refused = json!([{"type": "Applied", "status": "False", "observedGeneration": 1, "message": failure}]);
        let work = json!({
            "metadata": {"name": "seed", "generation": 1, "creationTimestamp": Timestamp::now() - age},
            "status": {"conditions": refused, "resourceStatus": {"manifests": [{"conditions": refused}]}},
        });
        let up = ["ManagedClusterJoined", "ManagedClusterConditionAvailable"]
            .map(|it| json!({"type": it, "status": "True"}));
        let cluster = ManagedCluster(Object::new(
            MANAGED_CLUSTER,
            json!({"status": {"conditions": up}}),
        ));
        match operator(
            Some(&ManifestWork(Object::new(MANIFEST_WORK, work))),
            &cluster,
            false,
        ) {
            Readiness::Waiting { reason, .. } => reason,
            Readiness::Available => Reason::Available,
        }
    }

    #[test]
    fn a_new_work_has_time_to_get_its_rights_before_it_counts_as_failed() {
        let no_rights = r#"User "klusterlet-work-sa" cannot patch resource "subscriptions""#;
        assert_eq!(
            reason(SignedDuration::from_secs(10), no_rights),
            Reason::InstallingOperator
        );
        assert_eq!(reason(SETTLING_TIME, no_rights), Reason::ApplyFailed);
        assert_eq!(
            reason(
                SignedDuration::from_secs(10),
                "admission webhook denied the request"
            ),
            Reason::ApplyFailed
        );
    }
}
