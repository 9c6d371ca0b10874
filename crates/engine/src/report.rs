//! What the claim says of itself: a phase, and a condition for acceptance and for each stage.

use slipway_api::provider::LOGIN_WORKS;
use slipway_api::{Diagnostic, NOBODY, Reason, shortened};
use slipway_blueprint::{Blueprint, Entry, Stage};

use super::assemble::Slot;
use super::explain::{Explainer, Explanation, Passing};
use super::observed::{Observed, conditions};
use super::usage::is_usage;

/// True unless the claim is refused. Its message carries the warnings.
pub const ACCEPTED: &str = "Accepted";
const READY_PHASE: &str = "Ready";
/// Far below the 32 KiB that Kubernetes allows a condition, and still room for dozens of faults.
const MAX_MESSAGE_CHARS: usize = 8000;

/// Where an instance stands in this pass.
pub enum State<'a> {
    Unwanted,
    Blocked(&'a [Diagnostic]),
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
    pub warnings: Vec<Diagnostic>,
    /// What keeps a stage from finishing.
    pub obstacles: Vec<Diagnostic>,
}

impl Line {
    pub fn new(kind: impl Into<String>, is_true: bool, reason: Reason, message: &str) -> Self {
        Self { kind: kind.into(), is_true, reason: reason.to_string(), message: shortened(message, MAX_MESSAGE_CHARS) }
    }

    pub fn with_foreign_reason(self, reason: &str) -> Self {
        Self { reason: reason.to_owned(), ..self }
    }
}

pub fn condition_of(stage: &str) -> String {
    format!("{stage}Ready")
}

pub fn sentences<'a>(errors: impl IntoIterator<Item = &'a Diagnostic>) -> String {
    errors.into_iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n")
}

pub fn of_pass(
    blueprint: &Blueprint,
    states: &[(&Slot<'_>, State<'_>)],
    explainer: &Explainer<'_>,
    prerequisites: &[Diagnostic],
    mut warnings: Vec<Diagnostic>,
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
            Some(upgrade) if line.reason == Reason::Available.as_str() && states.iter().any(builds_cluster) => {
                Line::new(line.kind, true, Reason::Upgrading, &format!("{upgrade} {NOBODY}"))
            }
            _ => line,
        });
        obstacles.extend(summary.errors);
    }
    // What a new cluster would have to wait for is still worth knowing of one that exists.
    warnings.extend(prerequisites.iter().filter(|diagnostic| !obstacles.contains(diagnostic)).cloned());

    warnings.extend(states.iter().filter_map(|(slot, _)| refused_login(slot)));

    let removing: Vec<&str> = leaving.iter().map(String::as_str).filter(|key| !is_usage(key)).collect();
    let removing = (!removing.is_empty()).then(|| format!("Removing {}, as the blueprint asks.", removing.join(", ")));
    let message: Vec<String> = warnings.iter().map(Diagnostic::to_string).chain(removing).collect();
    let reason = match warnings.as_slice() {
        [] => Reason::Accepted,
        some if some.iter().any(|warning| warning.reason == Reason::OutOfPolicy) => Reason::OutOfPolicy,
        _ => Reason::AcceptedWithWarnings,
    };
    let accepted = Line::new(ACCEPTED, true, reason, &message.join("\n"));
    let unfinished = stages.iter().position(|line| !line.is_true);
    let phase = unfinished.map_or(READY_PHASE, |index| &blueprint.stages[index].name).to_owned();
    Report { phase, is_ready: unfinished.is_none(), pace, accepted, stages, warnings, obstacles }
}

/// The cluster works without its admin login, so this is a warning. But that login is the way in when all else fails.
fn refused_login(slot: &Slot<'_>) -> Option<Diagnostic> {
    let publication = slot.observed.filter(|object| object.kind == "VaultPublication")?;
    let refused = conditions(publication.status).find(|it| it.kind == LOGIN_WORKS && it.status == "False")?;
    let remedy = "store a login that works in that entry, which Slipway then keeps";
    Some(Diagnostic::new(
        format!("resources.{}", slot.instance.key),
        Reason::LoginRefused,
        shortened(refused.message, 1000),
        remedy,
    ))
}

/// One stage's members, summed up.
struct Summary {
    members: usize,
    is_ready: bool,
    pace: Pace,
    errors: Vec<Diagnostic>,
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
            errors: Vec::new(),
            passing: Vec::new(),
            work: Vec::new(),
            waits_for: None,
        };
        for (slot, state) in members {
            let (entry, key) = (slot.instance.entry, &slot.instance.key);
            summary.members += 1;
            summary.is_ready &= matches!(state, State::Exists { is_ready: true, .. });
            if let Some(diagnostic) = explainer.rejection(key) {
                summary.diagnostic(diagnostic);
            }
            match state {
                State::Unwanted => {}
                State::Blocked(errors) => errors.iter().for_each(|diagnostic| summary.diagnostic(diagnostic.clone())),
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
                    Some(Explanation::Stuck(diagnostic)) => summary.provider_fault(diagnostic),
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

    fn diagnostic(&mut self, diagnostic: Diagnostic) {
        self.pace = self.pace.min(Pace::Waiting);
        // Three zones fail for one reason; it is enough to say so once.
        if !self.errors.iter().any(|known| {
            known.reason == diagnostic.reason
                && known.remedy == diagnostic.remedy
                && diagnostic.field.starts_with("resources.")
        }) {
            self.errors.push(diagnostic);
        }
    }

    /// Two role assignments fail for one wrong id, which is a field of the claim or of the settings.
    fn provider_fault(&mut self, diagnostic: Diagnostic) {
        if !self.errors.iter().any(|known| known.field == diagnostic.field && known.remedy == diagnostic.remedy) {
            self.diagnostic(diagnostic);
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
        let (reason, message) = match (self.errors.first(), &self.waits_for) {
            _ if self.members == 0 => (
                Reason::Skipped,
                stage.when_empty.clone().unwrap_or_else(|| "Skipped: it has no resources.".to_owned()),
            ),
            (Some(_), _) if self.is_ready => (Reason::NotSynced, sentences(&self.errors)),
            (Some(first), _) => (first.reason, sentences(&self.errors)),
            (None, _) if let Some(first) = self.passing.first() => {
                let errors: Vec<String> = self.passing.iter().map(Passing::to_string).collect();
                (first.reason, format!("{} {NOBODY}", errors.join(" ")))
            }
            (None, _) if self.is_ready => (Reason::Available, String::new()),
            (None, Some(earlier)) if self.work.is_empty() => {
                (Reason::Waiting, format!("Waits for the {earlier} stage."))
            }
            (None, _) => (Reason::InProgress, format!("{} {NOBODY}", self.work.join(" "))),
        };
        Line::new(condition_of(&stage.name), self.is_ready, reason, &message)
    }
}
