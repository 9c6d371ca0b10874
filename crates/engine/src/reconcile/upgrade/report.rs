//! An upgrade in the claim's status and in its `Upgraded` condition.

use serde_json::{Value, json};
use slipway_api::rollout::Upgrade;
use slipway_api::status::{UPGRADED, UpgradeState, UpgradeStatus};
use slipway_api::{Diagnostic, Reason};

use super::{Outcome, Upgrading};
use crate::condition::{Condition, message_of};
use crate::request::Composite;

impl Upgrading {
    pub fn write_status(&self, status: &mut Value) {
        if let Some(wanted) = self.wanted {
            status["wantedVersion"] = wanted.to_string().into();
        }
        if let Some(upgrade) = self.status() {
            status["upgrade"] = json!(upgrade);
        }
    }

    fn status(&self) -> Option<UpgradeStatus> {
        let (state, since, waiting_for) = match &self.outcome {
            Outcome::UpToDate => return None,
            Outcome::Waiting(wait) => (
                UpgradeState::Waiting,
                self.state?.due_since?,
                Some(wait.waiting_for),
            ),
            Outcome::Running(upgrade) => (UpgradeState::Running, upgrade.started_at, None),
            Outcome::Failed(upgrade) => (UpgradeState::Failed, upgrade.started_at, None),
            Outcome::Stalled(upgrade) => (UpgradeState::Stalled, upgrade.started_at, None),
        };
        Some(UpgradeStatus {
            state,
            waiting_for,
            since,
            wave: self.wave.and_then(|wave| (wave + 1).try_into().ok()),
        })
    }

    /// While an upgrade is under way, a sentence that says from what to what.
    pub fn under_way(&self) -> Option<String> {
        match &self.outcome {
            Outcome::Running(Upgrade { from, to, .. }) => {
                Some(format!("Upgrading the cluster from {from} to {to}."))
            }
            _ => None,
        }
    }

    /// A claim gets the condition once it has a use for it. Crossplane never removes one.
    pub fn condition(
        &self,
        composite: &Composite<'_>,
        obstacles: &[Diagnostic],
    ) -> Option<Condition> {
        let seen = composite.condition(UPGRADED);
        let (reason, message) = match &self.outcome {
            Outcome::UpToDate => {
                let condition = Condition::new(UPGRADED, true, Reason::UpToDate, "");
                return (seen.is_some() || self.state.is_some()).then_some(condition);
            }
            Outcome::Waiting(wait) => (
                Reason::UpgradeWaiting,
                match self.running {
                    Some(from) => format!(
                        "The upgrade from {from} to {} waits {}.",
                        self.wanted?, wait.why
                    ),
                    None => format!("The upgrade to {} waits {}.", self.wanted?, wait.why),
                },
            ),
            Outcome::Running(_) => (Reason::Upgrading, self.under_way()?),
            Outcome::Stalled(Upgrade {
                from,
                to,
                started_at,
                ..
            }) => (
                Reason::UpgradeStalled,
                message_of([&Diagnostic::new(
                    "spec.version",
                    Reason::UpgradeStalled,
                    format!(
                        "the upgrade from {from} to {to} started at {started_at}, and has stalled"
                    ),
                    "run `oc adm upgrade` on the cluster, and look for nodes that cannot be drained",
                )]),
            ),
            Outcome::Failed(Upgrade { from, to, .. }) if self.state?.taken_back_until.is_some() => {
                // Once the builder has its old version back, it stops reporting the cause.
                let cause = seen.and_then(|seen| Some(seen.message.split_once('\n')?.1));
                let cause = cause.map_or_else(|| message_of(obstacles), str::to_owned);
                (
                    Reason::UpgradeFailed,
                    format!(
                        "The upgrade from {from} to {to} was refused, and is tried again when it may next start.\n{cause}"
                    ),
                )
            }
            Outcome::Failed(Upgrade { from, to, .. }) => (
                Reason::UpgradeFailed,
                format!(
                    "The upgrade from {from} to {to} has failed, and is being tried again.\n{}",
                    message_of(obstacles)
                ),
            ),
        };
        Some(Condition::new(UPGRADED, false, reason, message.trim_end()))
    }
}
