//! What a claim's status says of a running cluster: its upgrade, its size, its sleep and its end.

use k8s_openapi::jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use slipway_api::common::ENDS_AT;
use slipway_api::status::{Inventory, SleepStatus, UpgradeState, UpgradeStatus};
use slipway_clients::hub::one_line;

use super::time_of;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DayTwo {
    pub upgrade: Option<UpgradeStatus>,
    pub inventory: Option<Inventory>,
    pub sleep: Option<SleepStatus>,
    pub ends_at: Option<Timestamp>,
}

impl DayTwo {
    pub(super) fn of(claim: &Value) -> Self {
        let status = &claim["status"];
        let inventory = Inventory::deserialize(&status["inventory"]).ok();
        Self {
            upgrade: UpgradeStatus::deserialize(&status["upgrade"]).ok(),
            inventory: inventory.map(|it| Inventory {
                account: one_line(&it.account),
                ..it
            }),
            sleep: SleepStatus::deserialize(&status["sleep"]).ok(),
            ends_at: time_of(&status[ENDS_AT]).or(time_of(&claim["spec"][ENDS_AT])),
        }
    }

    pub fn is_asleep(&self) -> bool {
        self.sleep.is_some_and(|sleep| sleep.asleep)
    }

    pub(super) fn has_troubled_upgrade(&self) -> bool {
        let state = self.upgrade.as_ref().map(|upgrade| upgrade.state);
        matches!(state, Some(UpgradeState::Failed | UpgradeState::Stalled))
    }
}
