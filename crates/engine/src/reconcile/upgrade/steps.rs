//! Moves a cluster's upgrade on: from due, to under way, to finished.

use jiff::{SignedDuration, Timestamp};
use slipway_api::rollout::{Rollout, Upgrade, WaitingFor};
use slipway_api::version::Version;

use super::gate::{Gate, Wait};
use super::reported::Reported;
use super::wanted::Wanted;
use super::{Outcome, State};

/// How long a refused upgrade keeps its turn, and how long it then leaves the turns to others.
const REFUSED_TURN: SignedDuration = SignedDuration::from_mins(15);
const RETRY_PAUSE: SignedDuration = SignedDuration::from_hours(1);

pub struct Steps<'a> {
    pub state: State,
    pub wanted: Wanted,
    pub reported: &'a Reported,
    pub gate: &'a Gate<'a>,
    /// Whether the claim's spec has changed since the last reconcile.
    pub is_edited: bool,
    /// The platform's rollout, or the default one.
    pub policy: &'a Rollout,
}

impl Steps<'_> {
    pub fn build(&mut self) -> Outcome {
        self.state = State {
            version: Some(self.wanted.version),
            ..State::default()
        };
        Outcome::UpToDate
    }

    /// For a preview, which shows the cluster after all waiting is over.
    pub fn look_ahead(&mut self) -> Outcome {
        let passed = self.state.version.filter(|_| self.wanted.follows);
        self.build();
        self.state.version = self.state.version.max(passed);
        Outcome::UpToDate
    }

    /// With no window and no rollout, the builder always has the claim's version, and the upgrade is
    /// only watched.
    pub fn follow_claim(&mut self, is_built: bool) -> Outcome {
        let to = self.wanted.version;
        let known = self.under_way().filter(|upgrade| upgrade.to == to);
        self.build();
        self.state.upgrade = match self.reported.oldest() {
            Some(from) if is_built && from < to => known.or(Some(self.upgrade_from(from))),
            Some(_) => None,
            None => known,
        };
        self.under_way()
            .map_or(Outcome::UpToDate, |it| self.judge(it))
    }

    pub fn wait_for_cluster(&mut self) -> Outcome {
        self.state.asked_at = None;
        if self.state.version >= Some(self.wanted.version) {
            self.state.due_since = None;
            return Outcome::UpToDate;
        }
        self.state.due_since.get_or_insert(self.gate.now);
        let why = "for the cluster to be ready and to report its version";
        Outcome::Waiting(Wait::new(WaitingFor::Cluster, why))
    }

    pub fn advance(&mut self) -> Outcome {
        let Some((control_plane, oldest)) = self.reported.control_plane.zip(self.reported.oldest())
        else {
            return match self.under_way() {
                Some(upgrade) => self.judge(upgrade),
                None => self.wait_for_cluster(),
            };
        };
        if let Some(upgrade) = self.under_way() {
            self.carry_on(upgrade, control_plane, oldest);
        }
        match self.under_way() {
            Some(upgrade) => self.judge(upgrade),
            None => self.start_if_due(control_plane, oldest),
        }
    }

    fn carry_on(&mut self, upgrade: Upgrade, control_plane: Version, oldest: Version) {
        let (wanted, now) = (self.wanted.version, self.gate.now);
        // A platform that takes a patch level back cannot know which upgrades have begun.
        let is_called_off = wanted < upgrade.to
            && (!self.wanted.follows || wanted.minor < upgrade.to.minor || self.has_failed());
        if control_plane >= upgrade.to {
            (self.state.taken_back_until, self.state.is_retry) = (None, false);
            self.state.version = Some(upgrade.to);
        } else if is_called_off {
            self.state = State {
                version: Some(control_plane),
                // A cluster that has begun cannot stop.
                upgrade: Some(upgrade).filter(|_| self.reported.is_progressing),
                ..State::default()
            };
            return;
        } else if self.reported.is_refused && self.state.taken_back_until.is_none() {
            self.take_back_after_turn(upgrade, control_plane);
        }
        if oldest >= upgrade.to {
            self.state.asked_at = None;
            self.state.upgrade = Some(Upgrade {
                finished_at: Some(now),
                ..upgrade
            });
            return;
        }

        // An edit may be the remedy, such as an acknowledgement.
        if self.is_edited
            && let Some(until) = &mut self.state.taken_back_until
        {
            *until = now.min(*until);
        }
        let may_retry = self
            .state
            .taken_back_until
            .is_some_and(|until| until <= now);
        let is_troubled = !matches!(self.judge(upgrade), Outcome::Running(_));
        let has_newer_target = is_troubled && wanted > upgrade.to;
        if !may_retry && !has_newer_target {
            self.state.asked_at = None;
        } else if self.ask().is_none() {
            self.start(oldest);
            self.state.is_retry = wanted == upgrade.to;
        }
    }

    /// In a rollout, a refused upgrade must not keep others from their turns.
    fn take_back_after_turn(&mut self, upgrade: Upgrade, control_plane: Version) {
        let now = self.gate.now;
        let pause = if self.gate.hold(upgrade.to).is_some() {
            SignedDuration::ZERO
        } else if self.gate.rollout.is_some()
            && now.duration_since(upgrade.started_at) >= REFUSED_TURN
        {
            RETRY_PAUSE
        } else {
            return;
        };
        self.state.taken_back_until = now.checked_add(pause).ok();
        self.state.version = Some(control_plane);
    }

    /// Asks for a turn, unless something else holds the upgrade. `None` lets it start.
    fn ask(&mut self) -> Option<Wait> {
        let wanted = self.wanted.version;
        if let Some(hold) = self.gate.hold(wanted) {
            self.state.asked_at = None;
            return Some(hold);
        }
        let (asked_at, wait) = self.gate.queue(wanted, self.state.asked_at);
        self.state.asked_at = Some(asked_at);
        wait
    }

    fn start_if_due(&mut self, control_plane: Version, oldest: Version) -> Outcome {
        let (wanted, now) = (self.wanted.version, self.gate.now);
        if oldest >= wanted || control_plane > wanted {
            // Terraform's provider would take a version that the cluster has passed for a downgrade.
            if control_plane == wanted {
                self.state.version = Some(wanted);
            }
            (self.state.due_since, self.state.asked_at) = (None, None);
            return Outcome::UpToDate;
        }
        // The builder may have had the version since before there was a window or a rollout.
        if self.state.version != Some(wanted)
            && let Some(wait) = self.ask()
        {
            self.state.due_since.get_or_insert(now);
            return Outcome::Waiting(wait);
        }
        Outcome::Running(self.start(oldest))
    }

    fn start(&mut self, from: Version) -> Upgrade {
        let upgrade = self.upgrade_from(from);
        self.state = State {
            version: Some(upgrade.to),
            upgrade: Some(upgrade),
            ..State::default()
        };
        upgrade
    }

    fn upgrade_from(&self, from: Version) -> Upgrade {
        Upgrade {
            from,
            to: self.wanted.version,
            started_at: self.gate.now,
            finished_at: None,
        }
    }

    fn under_way(&self) -> Option<Upgrade> {
        self.state.upgrade.filter(|it| it.finished_at.is_none())
    }

    fn has_failed(&self) -> bool {
        self.reported.has_failed || self.state.taken_back_until.is_some()
    }

    fn judge(&self, upgrade: Upgrade) -> Outcome {
        if self.has_failed() {
            Outcome::Failed(upgrade)
        } else if self.policy.stalls_at(upgrade.started_at) <= self.gate.now {
            Outcome::Stalled(upgrade)
        } else {
            Outcome::Running(upgrade)
        }
    }

    pub fn changes_at(&self, outcome: &Outcome) -> Option<Timestamp> {
        match outcome {
            Outcome::UpToDate => None,
            Outcome::Running(upgrade) => Some(self.policy.stalls_at(upgrade.started_at)),
            _ => self.gate.changes_at(self.wanted.version),
        }
    }
}
