//! The versions that a cluster reports, and whether what upgrades it has failed.

use slipway_api::Reason;
use slipway_api::provider::PROGRESSING;
use slipway_api::version::Version;

use crate::explain::failure_reasons;
use crate::kind::ClusterKind;
use crate::outputs::{VERSION, WORKER_VERSION};
use crate::reconcile::existing::Existing;

/// The provider's kind that upgrades a cluster whose builder cannot.
const CLUSTER_UPGRADE: &str = "ClusterUpgrade";

/// The failures which show that an upgrade has not begun.
const REFUSALS: [Reason; 5] = [
    Reason::IdentitiesNotPrepared,
    Reason::UpgradeBlocked,
    Reason::UpgradeNotAcknowledged,
    Reason::UpgradeNotOffered,
    Reason::VersionNotOffered,
];

pub struct Reported {
    pub control_plane: Option<Version>,
    pub workers: Option<Version>,
    pub has_failed: bool,
    pub is_refused: bool,
    /// Whether the cluster says that it is being upgraded. A builder does not tell.
    pub is_progressing: bool,
}

impl Reported {
    pub fn of(kind: &dyn ClusterKind, existing: &Existing<'_>) -> Self {
        let mut objects = existing.inventory.values();
        let upgrader = objects.find(|it| it.is_own() && it.kind == CLUSTER_UPGRADE);
        let of_builder = |name: &str| {
            let text = (existing.clusters.iter()).find_map(|it| it.outputs()?.str(name));
            Version::reported(text?)
        };
        let of_upgrader = |path: &[&str]| Version::reported(upgrader?.text_at(path)?);
        let mut reasons = (existing.clusters.iter()).flat_map(|it| failure_reasons(kind, it));
        let mut reported = Self {
            control_plane: of_builder(VERSION),
            workers: of_builder(WORKER_VERSION),
            has_failed: (existing.clusters.iter().chain(upgrader)).any(|it| it.reports_failure),
            is_refused: reasons.any(|reason| REFUSALS.contains(&reason)),
            is_progressing: upgrader
                .and_then(|it| it.condition(PROGRESSING))
                .is_some_and(|it| it.status == "True"),
        };
        let Some(upgrader) = upgrader else {
            return reported;
        };
        let [control_plane, workers] =
            [VERSION, WORKER_VERSION].map(|name| of_upgrader(&["status", "atProvider", name]));
        if control_plane.is_some() {
            let reason = upgrader.text_at(&["status", "atProvider", "failure", "reason"]);
            let reason = reason.and_then(Reason::parse);
            reported.is_refused |= reason.is_some_and(|it| REFUSALS.contains(&it));
            reported.is_progressing |= reason == Some(Reason::UpgradeFailed);
            (reported.control_plane, reported.workers) = (control_plane, workers);
        } else if reported.control_plane < of_upgrader(&["spec", "forProvider", VERSION]) {
            // It has never reached the cluster, so nothing has begun.
            reported.is_refused |= upgrader.reports_failure;
        } else if !upgrader.reports_failure {
            // The builder shows the target as soon as an upgrade starts, so it cannot tell the end.
            reported.control_plane = None;
        }
        reported
    }

    /// The version that every part of the cluster has reached.
    pub fn oldest(&self) -> Option<Version> {
        let control_plane = self.control_plane?;
        Some(self.workers.unwrap_or(control_plane).min(control_plane))
    }
}
