//! The versions that a cluster reports, and whether what upgrades it has failed.

use slipway_api::Reason;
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

pub struct Running {
    pub control_plane: Option<Version>,
    pub workers: Option<Version>,
    pub has_failed: bool,
    pub is_refused: bool,
}

impl Running {
    pub fn of(kind: &dyn ClusterKind, existing: &Existing<'_>) -> Self {
        let mut objects = existing.inventory.values();
        let upgrader = objects.find(|it| it.is_own() && it.kind == CLUSTER_UPGRADE);
        let version = |name: &str| {
            let text = match upgrader {
                Some(upgrader) => upgrader.text_at(&["status", "atProvider", name]),
                None => (existing.clusters.iter()).find_map(|it| it.outputs()?.str(name)),
            };
            Version::reported(text?)
        };
        let of_builders = (existing.clusters.iter()).flat_map(|it| failure_reasons(kind, it));
        let of_upgrader =
            upgrader.and_then(|it| it.text_at(&["status", "atProvider", "failure", "reason"]));
        let mut reasons = of_builders.chain(of_upgrader.and_then(Reason::parse));
        Self {
            control_plane: version(VERSION),
            workers: version(WORKER_VERSION),
            has_failed: (existing.clusters.iter().chain(upgrader)).any(|it| it.reports_failure),
            is_refused: reasons.any(|reason| REFUSALS.contains(&reason)),
        }
    }

    /// The version that every part of the cluster has reached.
    pub fn oldest(&self) -> Option<Version> {
        let control_plane = self.control_plane?;
        Some(self.workers.unwrap_or(control_plane).min(control_plane))
    }
}
