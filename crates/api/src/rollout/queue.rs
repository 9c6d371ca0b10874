//! Decides which of the clusters that ask may start their upgrades.

use jiff::{SignedDuration, Timestamp};

use super::{Answer, Rollout, Standing, Upgrade, WaitingFor};
use crate::version::Version;

/// Longer than Crossplane goes without calling the function.
const TURN_LENGTH: SignedDuration = SignedDuration::from_mins(15);
/// A turn is counted for this much longer, in case it was used at its last moment or two clocks differ.
const TURN_MARGIN: SignedDuration = SignedDuration::from_mins(2);

#[derive(Debug, Clone)]
pub struct Member {
    /// As `<namespace>/<aro or rosa>/<name>`.
    pub claim: String,
    pub standing: Standing,
    /// The stored answer to its present request.
    pub answer: Option<Answer>,
    /// Whether its request is so new that others from the same edit may still be on their way.
    pub is_new: bool,
}

/// The answers that must be stored, each with its member's place in `members`. The longest wait
/// goes first within a wave.
pub fn answers(members: &[Member], now: Timestamp) -> Vec<(usize, Answer)> {
    let mut holds_turn: Vec<bool> = members.iter().map(|it| it.holds_turn(now)).collect();
    let mut asking: Vec<(usize, &Member, &Rollout)> = (members.iter().enumerate())
        // A claim that is refused or paused cannot use a turn, and would get one after another.
        .filter(|(_, it)| !matches!(it.answer, Some(Answer::Start { .. })))
        .filter_map(|(index, it)| Some((index, it, &it.standing.request.as_ref()?.rollout)))
        .collect();
    asking.sort_by_cached_key(|(_, member, rollout)| {
        let standing = &member.standing;
        let wave = rollout.wave_of(&standing.labels);
        (
            wave,
            standing.due_since.unwrap_or(Timestamp::MAX),
            member.claim.clone(),
        )
    });
    let mut answers = Vec::new();
    for (index, member, rollout) in asking {
        let wave = rollout.wave_of(&member.standing.labels);
        let others = (members.iter().zip(&holds_turn))
            .filter(|(other, _)| other.claim != member.claim && !rollout.skips(&other.claim));
        let busy = others.clone().filter(|(other, holds_turn)| {
            // A later wave that needs a newer version waits for this one, which must not wait for it.
            let awaits_rescue = rollout.wave_of(&other.standing.labels) > wave
                && other.is_in_trouble(rollout, now)
                && other
                    .standing
                    .upgrade
                    .is_some_and(|it| it.to < other.standing.wanted);
            **holds_turn || (other.is_under_way() && !awaits_rescue)
        });
        let busy = Vec::from_iter(busy.map(|(other, _)| other));
        let place = Place {
            standing: &member.standing,
            rollout,
            wave,
            others: others
                .map(|(other, _)| (rollout.wave_of(&other.standing.labels), other))
                .filter(|(its_wave, _)| *its_wave <= wave)
                .collect(),
            now,
        };
        let wait = (place.failure())
            .or_else(|| place.earlier_wave())
            .or_else(|| place.soak())
            .or_else(|| place.capacity(&busy));
        let answer = match wait {
            Some((waiting_for, why)) => Answer::Wait { waiting_for, why },
            None if member.is_new => continue,
            None => {
                holds_turn[index] = true;
                let until = now.checked_add(TURN_LENGTH).unwrap_or(now);
                Answer::Start { until }
            }
        };
        if member.answer.as_ref() != Some(&answer) {
            answers.push((index, answer));
        }
    }
    answers
}

impl Member {
    fn is_in_trouble(&self, rollout: &Rollout, now: Timestamp) -> bool {
        let has_stalled = |upgrade: Upgrade| rollout.stalls_at(upgrade.started_at) <= now;
        self.standing.has_failed || self.standing.unfinished().is_some_and(has_stalled)
    }

    fn is_under_way(&self) -> bool {
        self.standing.unfinished().is_some() && !self.standing.is_taken_back
    }

    fn holds_turn(&self, now: Timestamp) -> bool {
        matches!(self.answer, Some(Answer::Start { until }) if now.duration_since(until) < TURN_MARGIN)
    }
}

/// A reason to wait. Its words leave out the counts and names that change as the rollout goes on,
/// or each finished upgrade would cause a write for every cluster that waits.
type Wait = (WaitingFor, String);

/// The place in the queue of one cluster that asks.
struct Place<'a> {
    standing: &'a Standing,
    rollout: &'a Rollout,
    wave: usize,
    /// The other members of its wave and of earlier ones, each with its wave.
    others: Vec<(usize, &'a Member)>,
    now: Timestamp,
}

impl Place<'_> {
    /// The platform's patches all belong to one rollout. A version that a tenant has chosen holds up
    /// only the clusters that go to the same one.
    fn is_same_rollout(&self, other: &Standing, from: Option<Version>, to: Version) -> bool {
        let is_patch = other.follows.is_some() && from.is_none_or(|from| from.minor == to.minor);
        is_patch || to == self.standing.wanted
    }

    fn upgrade_of(&self, other: &Standing) -> Option<Upgrade> {
        let upgrade = other.upgrade?;
        self.is_same_rollout(other, Some(upgrade.from), upgrade.to)
            .then_some(upgrade)
    }

    fn in_earlier_waves(&self) -> impl Iterator<Item = (usize, &Standing)> {
        let earlier = self.others.iter().filter(|(wave, _)| *wave < self.wave);
        earlier.map(|(wave, other)| (*wave, &other.standing))
    }

    /// Says that the member's upgrade has failed or stalled, if it has.
    fn trouble_of(&self, other: &Member) -> Option<String> {
        let upgrade = other.standing.unfinished();
        let upgrade = upgrade.filter(|_| other.is_in_trouble(self.rollout, self.now))?;
        let trouble = if other.standing.has_failed {
            "failed"
        } else {
            "stalled"
        };
        Some(format!(
            "the upgrade of {} to {} has {trouble}",
            other.claim, upgrade.to
        ))
    }

    fn failure(&self) -> Option<Wait> {
        // Two clusters of one wave that try again must not wait for each other.
        let tries_again = self.standing.unfinished().is_some();
        let ahead = self.others.iter().filter(|(wave, other)| {
            (*wave < self.wave || !tries_again) && self.upgrade_of(&other.standing).is_some()
        });
        let troubles = ahead.filter_map(|(wave, other)| Some((wave, self.trouble_of(other)?)));
        let (_, trouble) = troubles.min()?;
        Some((WaitingFor::Failure, format!("because {trouble}")))
    }

    fn capacity(&self, busy: &[&Member]) -> Option<Wait> {
        let most = self.rollout.max_concurrent;
        (busy.len() >= most as usize).then(|| {
            let mut why =
                format!("for another to finish, as at most {most} may be under way at once");
            let troubles = busy.iter().filter_map(|other| self.trouble_of(other));
            why.extend(troubles.min().map(|trouble| format!(", and {trouble}")));
            (WaitingFor::Capacity, why)
        })
    }

    fn earlier_wave(&self) -> Option<Wait> {
        let unfinished = self.in_earlier_waves().filter(|(_, it)| self.has_work(it));
        let wave = unfinished.map(|(wave, _)| wave).min()?;
        let why = format!("for {} to finish", self.rollout.wave_name(wave));
        Some((WaitingFor::Wave, why))
    }

    fn has_work(&self, other: &Standing) -> bool {
        let wanted = self.standing.wanted;
        let is_due =
            other.due_since.is_some() && self.is_same_rollout(other, other.running, other.wanted);
        let is_under_way = (self.upgrade_of(other)).is_some_and(|it| it.finished_at.is_none());
        // Clusters learn of new settings minutes apart, and one whose claim is refused does not at all.
        let has_yet_to_learn = other.follows.is_some()
            && other.follows == self.standing.follows
            && other.wanted.minor == wanted.minor
            && other.wanted.max(other.running.unwrap_or(other.wanted)) < wanted;
        is_due || is_under_way || has_yet_to_learn
    }

    fn soak(&self) -> Option<Wait> {
        let finishes = self
            .in_earlier_waves()
            .filter_map(|(wave, other)| Some((self.upgrade_of(other)?.finished_at?, wave)));
        let (finished_at, wave) = finishes.max()?;
        let until = self.rollout.soaked_at(finished_at);
        (self.now < until).then(|| {
            let wave = self.rollout.wave_name(wave);
            (
                WaitingFor::Soak,
                format!("until {until}, while {wave} soaks"),
            )
        })
    }
}
