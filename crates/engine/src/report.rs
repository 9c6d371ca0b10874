//! What the claim says of itself: a phase, and a condition for acceptance and for each stage.

use slipway_api::provider::LOGIN_WORKS;
use slipway_api::{Fault, NOBODY, OUT_OF_POLICY, shortened};
use slipway_blueprint::{Blueprint, Entry, Stage};

use super::assemble::Slot;
use super::explain::{Explainer, Explanation, Passing};
use super::observed::{Observed, conditions};
use super::usage::is_usage;

/// True unless the claim is refused. Its message carries the warnings.
pub const ACCEPTED: &str = "Accepted";
/// The reason of `Accepted` when its message lists warnings.
pub const WITH_WARNINGS: &str = "AcceptedWithWarnings";
/// The reason of a stage whose objects work, but which a change or a repair is not reaching.
pub const NOT_SYNCED: &str = "NotSynced";
/// The reason of a stage whose cluster works, and has yet to reach the version that the claim asks for.
pub const UPGRADING: &str = "Upgrading";
const AVAILABLE: &str = "Available";
const READY_PHASE: &str = "Ready";
/// Far below the 32 KiB that Kubernetes allows a condition, and still room for dozens of faults.
const MAX_MESSAGE_CHARS: usize = 8000;

/// Where an instance stands in this pass.
pub enum State<'a> {
    Unwanted,
    Blocked(&'a [Fault]),
    /// It waits for this entry to be ready.
    Gated(&'a Entry),
    Recording,
    /// The value of this field is not known yet.
    Pending(String),
    /// It waits for its Usages to take effect.
    Guarding,
    Creating,
    Exists {
        observed: &'a Observed<'a>,
        is_ready: bool,
    },
}

pub struct Line {
    pub kind: String,
    pub is_true: bool,
    pub reason: String,
    pub message: String,
}

/// How soon the next pass can have anything to do.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pace {
    Moving,
    /// On a person, or on the long run of a Workspace.
    Waiting,
    Settled,
}

pub struct Report {
    pub phase: String,
    pub is_ready: bool,
    pub pace: Pace,
    pub accepted: Line,
    pub stages: Vec<Line>,
    pub warnings: Vec<Fault>,
    /// What keeps a stage from finishing.
    pub obstacles: Vec<Fault>,
}

impl Line {
    pub fn new(kind: impl Into<String>, is_true: bool, reason: &str, message: &str) -> Self {
        Self { kind: kind.into(), is_true, reason: reason.to_owned(), message: shortened(message, MAX_MESSAGE_CHARS) }
    }
}

pub fn condition_of(stage: &str) -> String {
    format!("{stage}Ready")
}

pub fn sentences<'a>(faults: impl IntoIterator<Item = &'a Fault>) -> String {
    faults.into_iter().map(Fault::to_string).collect::<Vec<_>>().join("\n")
}

pub fn of_pass(
    blueprint: &Blueprint,
    states: &[(&Slot<'_>, State<'_>)],
    explainer: &Explainer<'_>,
    prerequisites: &[Fault],
    mut warnings: Vec<Fault>,
    leaving: &[String],
    is_moving: bool,
) -> Report {
    let mut obstacles = Vec::new();
    let mut pace = if is_moving || !leaving.is_empty() { Pace::Moving } else { Pace::Settled };
    let mut stages = Vec::new();
    for (index, stage) in blueprint.stages.iter().enumerate() {
        let members = states
            .iter()
            .filter(|(slot, state)| slot.instance.entry.stage == index && !matches!(state, State::Unwanted));
        let summary = Summary::of(members, blueprint, index, explainer);
        pace = pace.min(summary.pace);
        let builds_cluster = |(slot, _): &(&Slot<'_>, _)| {
            slot.instance.entry.stage == index && blueprint.is_clusters_workspace(&slot.instance.key)
        };
        let line = summary.line(stage);
        stages.push(match explainer.upgrade {
            Some(upgrade) if line.reason == AVAILABLE && states.iter().any(builds_cluster) => {
                Line::new(line.kind, true, UPGRADING, &format!("{upgrade} {NOBODY}"))
            }
            _ => line,
        });
        obstacles.extend(summary.faults);
    }
    // What a new cluster would have to wait for is still worth knowing of one that exists.
    warnings.extend(prerequisites.iter().filter(|fault| !obstacles.contains(fault)).cloned());

    warnings.extend(states.iter().filter_map(|(slot, _)| refused_login(slot)));

    let removing: Vec<&str> = leaving.iter().map(String::as_str).filter(|key| !is_usage(key)).collect();
    let removing = (!removing.is_empty()).then(|| format!("Removing {}, as the blueprint asks.", removing.join(", ")));
    let message: Vec<String> = warnings.iter().map(Fault::to_string).chain(removing).collect();
    let reason = match warnings.as_slice() {
        [] => "Accepted",
        some if some.iter().any(|warning| warning.code == OUT_OF_POLICY) => OUT_OF_POLICY,
        _ => WITH_WARNINGS,
    };
    let accepted = Line::new(ACCEPTED, true, reason, &message.join("\n"));
    let unfinished = stages.iter().position(|line| !line.is_true);
    let phase = unfinished.map_or(READY_PHASE, |index| &blueprint.stages[index].name).to_owned();
    Report { phase, is_ready: unfinished.is_none(), pace, accepted, stages, warnings, obstacles }
}

/// The cluster works without its admin login, so this is a warning. But that login is the way in when all else fails.
fn refused_login(slot: &Slot<'_>) -> Option<Fault> {
    let publication = slot.observed.filter(|object| object.kind == "VaultPublication")?;
    let refused = conditions(publication.status).find(|it| it.kind == LOGIN_WORKS && it.status == "False")?;
    let remedy = "store a login that works in that entry, which Slipway then keeps";
    Some(Fault::new(
        format!("resources.{}", slot.instance.key),
        "LoginRefused",
        shortened(refused.message, 1000),
        remedy,
    ))
}

/// One stage's members, summed up.
struct Summary {
    members: usize,
    is_ready: bool,
    pace: Pace,
    faults: Vec<Fault>,
    /// The errors that nobody needs to act on.
    passing: Vec<Passing>,
    /// What is under way in this stage, without repeats.
    work: Vec<String>,
    /// Another stage that it waits for.
    waits_for: Option<String>,
}

impl Summary {
    fn of<'a>(
        members: impl Iterator<Item = &'a (&'a Slot<'a>, State<'a>)>,
        blueprint: &Blueprint,
        stage: usize,
        explainer: &Explainer<'_>,
    ) -> Self {
        let mut summary = Self {
            members: 0,
            is_ready: true,
            pace: Pace::Settled,
            faults: Vec::new(),
            passing: Vec::new(),
            work: Vec::new(),
            waits_for: None,
        };
        for (slot, state) in members {
            let (entry, key) = (slot.instance.entry, &slot.instance.key);
            summary.members += 1;
            summary.is_ready &= matches!(state, State::Exists { is_ready: true, .. });
            if let Some(fault) = explainer.rejection(key) {
                summary.fault(fault);
            }
            match state {
                State::Unwanted => {}
                State::Blocked(faults) => faults.iter().for_each(|fault| summary.fault(fault.clone())),
                State::Gated(gate) if gate.stage != stage => {
                    summary.waits_for = Some(blueprint.stages[gate.stage].name.clone())
                }
                State::Gated(_) => {}
                State::Recording => summary.work(Pace::Moving, "Recording the cluster's layout.".to_owned()),
                State::Pending(field) => {
                    summary.work(Pace::Moving, format!("{} waits for the value of {field}.", entry.name))
                }
                State::Guarding => {
                    summary.work(Pace::Moving, format!("Protecting what {} needs from deletion.", entry.name))
                }
                State::Creating => summary.work(Pace::Moving, format!("Creating {}.", entry.name)),
                State::Exists { observed, is_ready } => match explainer.explain(key, observed, *is_ready) {
                    Some(Explanation::Stuck(fault)) => summary.provider_fault(fault),
                    Some(Explanation::Passing(passing)) => summary.passing(passing),
                    Some(Explanation::Corrected(words)) => summary.work(Pace::Waiting, words),
                    Some(Explanation::UnderWay(words)) => summary.work(Pace::Moving, words),
                    None if *is_ready => {}
                    None if explainer.is_built() && observed.status.is_none() => summary
                        .work(Pace::Moving, format!("Waiting for the provider of {} to report on it.", entry.name)),
                    None if !explainer.is_built() && blueprint.is_clusters_workspace(key) => {
                        summary.work(Pace::Waiting, "Building the cluster, which takes up to an hour.".to_owned())
                    }
                    None => summary.work(Pace::Moving, format!("Waiting for {} to be ready.", entry.name)),
                },
            }
        }
        summary
    }

    fn fault(&mut self, fault: Fault) {
        self.pace = self.pace.min(Pace::Waiting);
        // Three zones fail for one reason; it is enough to say so once.
        if !self.faults.iter().any(|known| {
            known.code == fault.code && known.remedy == fault.remedy && fault.field.starts_with("resources.")
        }) {
            self.faults.push(fault);
        }
    }

    /// Two role assignments fail for one wrong id, which is a field of the claim or of the settings.
    fn provider_fault(&mut self, fault: Fault) {
        if !self.faults.iter().any(|known| known.field == fault.field && known.remedy == fault.remedy) {
            self.fault(fault);
        }
    }

    fn passing(&mut self, passing: Passing) {
        self.pace = self.pace.min(Pace::Waiting);
        // One outage reaches every object of a stage.
        if !self.passing.iter().any(|known| known.outlook == passing.outlook) {
            self.passing.push(passing);
        }
    }

    fn work(&mut self, pace: Pace, words: String) {
        self.pace = self.pace.min(pace);
        if !self.work.contains(&words) {
            self.work.push(words);
        }
    }

    fn line(&self, stage: &Stage) -> Line {
        let (reason, message) = match (self.faults.first(), &self.waits_for) {
            _ if self.members == 0 => {
                ("Skipped", stage.when_empty.clone().unwrap_or_else(|| "Skipped: it has no resources.".to_owned()))
            }
            (Some(_), _) if self.is_ready => (NOT_SYNCED, sentences(&self.faults)),
            (Some(first), _) => (first.code, sentences(&self.faults)),
            (None, _) if let Some(first) = self.passing.first() => {
                let errors: Vec<String> = self.passing.iter().map(Passing::to_string).collect();
                (first.reason, format!("{} {NOBODY}", errors.join(" ")))
            }
            (None, _) if self.is_ready => (AVAILABLE, String::new()),
            (None, Some(earlier)) if self.work.is_empty() => ("Waiting", format!("Waits for the {earlier} stage.")),
            (None, _) => ("InProgress", format!("{} {NOBODY}", self.work.join(" "))),
        };
        Line::new(condition_of(&stage.name), self.is_ready, reason, &message)
    }
}
