//! Whether an upgrade that is due may start now.

use jiff::{SignedDuration, Timestamp};
use slipway_api::period::{Occurrence, Period};
use slipway_api::rollout::{Answer, Rollout, TURN_KEY, Turn, WaitingFor};
use slipway_api::version::Version;

use crate::observed::Observed;

/// ROSA starts an upgrade up to ten minutes after it is asked to, which must still be in the window.
const LEAD: SignedDuration = SignedDuration::from_mins(15);

pub struct Gate<'a> {
    pub window: Option<&'a Period>,
    pub rollout: Option<&'a Rollout>,
    /// As `rollout.skip` names it.
    pub claim: &'a str,
    /// The record's ConfigMap.
    pub holder: Option<&'a Observed<'a>>,
    pub now: Timestamp,
}

pub struct Wait {
    pub waiting_for: WaitingFor,
    /// Completes "The upgrade waits …".
    pub why: String,
}

impl Wait {
    pub fn new(waiting_for: WaitingFor, why: impl Into<String>) -> Self {
        let why = why.into();
        Self { waiting_for, why }
    }
}

impl Gate<'_> {
    /// What holds the upgrade back, of all that the function can see for itself.
    pub fn hold(&self, to: Version) -> Option<Wait> {
        if self.rollout.is_some_and(|it| it.skips(self.claim)) {
            let why = "because the platform skips this cluster (settings.rollout.skip)";
            return Some(Wait::new(WaitingFor::Skip, why));
        }
        if self.rollout.is_some_and(|it| it.paused) {
            let why = "because the platform has paused the rollout (settings.rollout.paused)";
            return Some(Wait::new(WaitingFor::Pause, why));
        }
        let opens = self.window_for(to)?.start;
        (self.now < opens).then(|| {
            let why = format!("for the maintenance window, which opens at {opens}");
            Wait::new(WaitingFor::Window, why)
        })
    }

    /// The time of the cluster's request, and what the provider has answered to it. The upgrade may
    /// start if there is no `Wait`. A request gets only one turn, so one whose turn has lapsed is made anew.
    pub fn queue(&self, to: Version, asked_at: Option<Timestamp>) -> (Timestamp, Option<Wait>) {
        let asked_at = asked_at.unwrap_or(self.now);
        let answer = self.holder.and_then(|holder| {
            let uid = holder.text_at(&["metadata", "uid"]).unwrap_or_default();
            let turn: Turn = serde_json::from_str(holder.text_at(&["data", TURN_KEY])?).ok()?;
            turn.answer_to(uid, asked_at, to).cloned()
        });
        let unanswered = Wait::new(
            WaitingFor::Turn,
            "for provider-slipway to give it its turn in the rollout",
        );
        match answer {
            _ if self.rollout.is_none() => (asked_at, None),
            Some(Answer::Start { until }) if self.now < until => (asked_at, None),
            Some(Answer::Start { .. }) => (self.now, Some(unanswered)),
            Some(Answer::Wait { waiting_for, why }) => (asked_at, Some(Wait { waiting_for, why })),
            None => (asked_at, Some(unanswered)),
        }
    }

    /// When the window next opens or closes.
    pub fn changes_at(&self, to: Version) -> Option<Timestamp> {
        match self.window_for(to)? {
            Occurrence { start, .. } if self.now < start => Some(start),
            Occurrence { end, .. } => end?.checked_sub(LEAD).ok(),
        }
    }

    /// The first window that has enough time left.
    fn window_for(&self, to: Version) -> Option<Occurrence> {
        let is_urgent = self.rollout.is_some_and(|it| it.is_urgent(to));
        let window = self.window.filter(|_| !is_urgent)?;
        window.current_or_next(self.now.checked_add(LEAD).ok()?)
    }
}
