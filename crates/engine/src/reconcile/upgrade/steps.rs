//! Moves a cluster's upgrade on: from due, to under way, to finished.

use jiff::Timestamp;
use slipway_api::rollout::{Rollout, Upgrade, WaitingFor};
use slipway_api::version::Version;

use super::gate::{Gate, Wait};
use super::running::Running;
use super::wanted::Wanted;
use super::{Stand, State};

pub struct Steps<'a> {
    pub state: State,
    pub wanted: Wanted,
    pub running: &'a Running,
    pub gate: &'a Gate<'a>,
    /// The platform's rollout, or the default one.
    pub stalls_by: &'a Rollout,
}

impl Steps<'_> {
    pub fn build(&mut self) -> Stand {
        self.state = State {
            version: Some(self.wanted.version),
            ..State::default()
        };
        Stand::UpToDate
    }

    /// For a preview, which shows the cluster after all waiting is over.
    pub fn look_ahead(&mut self) -> Stand {
        let passed = self.state.version.filter(|_| self.wanted.follows);
        self.build();
        self.state.version = self.state.version.max(passed);
        Stand::UpToDate
    }

    /// With no window and no rollout, the builder always has the claim's version, and the upgrade is
    /// only watched.
    pub fn follow_claim(&mut self, is_built: bool) -> Stand {
        let to = self.wanted.version;
        let known = self.under_way().filter(|upgrade| upgrade.to == to);
        self.build();
        self.state.upgrade = match self.running.oldest() {
            Some(from) if is_built && from < to => known.or(Some(self.upgrade_from(from))),
            Some(_) => None,
            None => known,
        };
        self.under_way()
            .map_or(Stand::UpToDate, |it| self.judge(it))
    }

    pub fn wait_for_cluster(&mut self) -> Stand {
        self.state.asked_at = None;
        if self.state.version >= Some(self.wanted.version) {
            self.state.due_since = None;
            return Stand::UpToDate;
        }
        self.state.due_since.get_or_insert(self.gate.now);
        let why = "for the cluster to be ready and to report its version";
        Stand::Waiting(Wait::new(WaitingFor::Cluster, why))
    }

    pub fn advance(&mut self) -> Stand {
        let Some((control_plane, oldest)) = self.running.control_plane.zip(self.running.oldest())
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
        let wanted = self.wanted.version;
        let is_troubled = !matches!(self.judge(upgrade), Stand::Running(_));
        let may_start = self.gate.hold(wanted.max(upgrade.to)).is_none();
        // A platform that takes a patch level back cannot know which upgrades have begun.
        let is_called_off = wanted < upgrade.to
            && (!self.wanted.follows || wanted.minor < upgrade.to.minor || self.has_failed());
        if oldest >= upgrade.to {
            self.state.is_taken_back = false;
            self.state.upgrade = Some(Upgrade {
                finished_at: Some(self.gate.now),
                ..upgrade
            });
        } else if is_called_off && control_plane < upgrade.to {
            self.state = State {
                version: Some(control_plane),
                ..State::default()
            };
        } else if may_start && (self.state.is_taken_back || (is_troubled && wanted > upgrade.to)) {
            // It still has its turn. Those behind it wait for it, so it cannot queue again.
            self.start(oldest);
        } else if !may_start && self.running.is_refused && control_plane < upgrade.to {
            self.state.is_taken_back = true;
            self.state.version = Some(control_plane);
        }
    }

    fn start_if_due(&mut self, control_plane: Version, oldest: Version) -> Stand {
        let (wanted, now) = (self.wanted.version, self.gate.now);
        if oldest >= wanted || control_plane > wanted {
            // Terraform's provider would take a version that the cluster has passed for a downgrade.
            if control_plane == wanted {
                self.state.version = Some(wanted);
            }
            (self.state.due_since, self.state.asked_at) = (None, None);
            return Stand::UpToDate;
        }
        // The builder may have had the version since before there was a window or a rollout.
        if self.state.version != Some(wanted) {
            let hold = self.gate.hold(wanted);
            let asked_at = self.state.asked_at.unwrap_or(now);
            self.state.asked_at = Some(asked_at).filter(|_| hold.is_none());
            if let Some(wait) = hold.or_else(|| self.gate.queue(wanted, asked_at)) {
                self.state.due_since.get_or_insert(now);
                return Stand::Waiting(wait);
            }
        }
        Stand::Running(self.start(oldest))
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
        self.running.has_failed || self.state.is_taken_back
    }

    fn judge(&self, upgrade: Upgrade) -> Stand {
        if self.has_failed() {
            Stand::Failed(upgrade)
        } else if self.stalls_by.stalls_at(upgrade.started_at) <= self.gate.now {
            Stand::Stalled(upgrade)
        } else {
            Stand::Running(upgrade)
        }
    }

    pub fn changes_at(&self, stand: &Stand) -> Option<Timestamp> {
        match stand {
            Stand::UpToDate => None,
            Stand::Running(upgrade) => Some(self.stalls_by.stalls_at(upgrade.started_at)),
            _ => self.gate.changes_at(self.wanted.version),
        }
    }
}
