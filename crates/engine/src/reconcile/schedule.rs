//! All that is decided by the time: the version that the builder gets, whether the cluster
//! sleeps, and whether it ends.

use jiff::Timestamp;
use serde_json::{Map, Value, json};
use slipway_api::Diagnostics;
use slipway_api::common::ENDS_AT;
use slipway_api::status::SleepStatus;

use super::claim::ClusterClaim;
use super::existing::Existing;
use super::expiry::{self, Expiry};
use super::resolve::Mode;
use super::sleep;
use super::upgrade::{self, Upgrading};
use crate::layout::BuilderFailure;
use crate::request::Request;

pub struct Schedule {
    pub upgrading: Upgrading,
    pub expiry: Expiry,
    sleep: Option<SleepStatus>,
}

impl Schedule {
    pub fn decide(
        request: &mut Request<'_>,
        claim: &ClusterClaim<'_>,
        existing: &Existing<'_>,
        builder_failure: Option<BuilderFailure>,
        mode: Mode<'_>,
        diagnostics: &mut Diagnostics,
    ) -> Self {
        let Request { composite, now, .. } = *request;
        // Times are stored and shown, and a second is exact enough for both.
        let now = Timestamp::from_second(now.as_second()).unwrap_or(now);
        Self {
            upgrading: upgrade::decide(claim, existing, builder_failure, mode, now, diagnostics),
            expiry: expiry::decide(request, claim, existing, mode, now, diagnostics),
            sleep: sleep::decide(claim, composite, existing.progress, mode, now, diagnostics),
        }
    }

    pub fn is_asleep(&self) -> bool {
        self.sleep.is_some_and(|sleep| sleep.asleep)
    }

    /// When the function must be called again, even if nothing else has changed.
    pub fn changes_at(&self) -> Option<Timestamp> {
        let times = [
            self.upgrading.changes_at,
            self.expiry.changes_at,
            self.sleep.and_then(|it| it.until),
        ];
        times.into_iter().flatten().min()
    }

    /// Adds what the next record must keep to its decisions.
    pub fn store(&self, fixed: &mut Map<String, Value>) {
        self.upgrading.store(fixed);
        self.expiry.store(fixed);
    }

    pub fn write_status(&self, status: &mut Value) {
        self.upgrading.write_status(status);
        if let Some(end) = self.expiry.end {
            status[ENDS_AT] = json!(end);
        }
        if let Some(sleep) = self.sleep {
            status["sleep"] = json!(sleep);
        }
    }
}
