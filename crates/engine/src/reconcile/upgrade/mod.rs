//! Decides which version the builder is given, and when it is given the next.
//!
//! `wanted` reads the version that the claim asks for, and `reported` the one that the cluster
//! reports. If an upgrade is due, `gate` says whether it may start, and `steps` moves the stored
//! [`State`] on. `report` puts the outcome into words.

mod gate;
mod report;
mod reported;
mod steps;
mod wanted;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use slipway_api::Diagnostics;
use slipway_api::claim::Progress;
use slipway_api::rollout::{Labels, Request, Standing, Upgrade};
use slipway_api::version::Version;

use self::gate::{Gate, Wait};
use self::reported::Reported;
use self::steps::Steps;
use super::claim::ClusterClaim;
use super::existing::Existing;
use super::resolve::Mode;
use crate::layout::BuilderFailure;
use crate::record::Record;

const RECORD_KEY: &str = "rollout";

/// What the record keeps. A cluster that nothing can hold back has it only during an upgrade.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct State {
    /// The version that the builder may have.
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<Version>,
    /// The upgrade that is under way, or else the last one.
    #[serde(skip_serializing_if = "Option::is_none")]
    upgrade: Option<Upgrade>,
    /// Set once the cloud has refused that upgrade and its turn is over. Left with the builder, it
    /// would start whenever the cloud relents. It may ask again from this time on.
    #[serde(skip_serializing_if = "Option::is_none")]
    taken_back_until: Option<Timestamp>,
    /// Whether that upgrade is one that was refused before. The cloud takes a while to refuse it again,
    /// so it stops those behind it until the control plane has the new version.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_retry: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    due_since: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    asked_at: Option<Timestamp>,
}

/// What one reconcile has decided.
#[derive(Default)]
pub struct Upgrading {
    /// The version that the builder gets.
    pub version: Option<String>,
    /// What the provider is told, if the cluster can be part of a rollout.
    pub standing: Option<Standing>,
    /// When this outcome changes by the clock alone.
    pub changes_at: Option<Timestamp>,
    state: Option<State>,
    wanted: Option<Version>,
    running: Option<Version>,
    wave: Option<usize>,
    outcome: Outcome,
}

#[derive(Default)]
enum Outcome {
    #[default]
    UpToDate,
    Waiting(Wait),
    Running(Upgrade),
    Failed(Upgrade),
    Stalled(Upgrade),
}

pub fn decide(
    claim: &ClusterClaim<'_>,
    existing: &Existing<'_>,
    builder_failure: Option<BuilderFailure>,
    mode: Mode<'_>,
    now: Timestamp,
    diagnostics: &mut Diagnostics,
) -> Upgrading {
    let window = claim.period("maintenanceWindow", diagnostics);
    let before = State::of(&existing.record, diagnostics);
    let reported = Reported::of(claim.kind, existing);
    let accepted = mode.accepted_spec(claim, existing);
    let Some(wanted) = wanted::read(claim, accepted, before.version, diagnostics) else {
        return Upgrading::default();
    };
    if existing.progress >= Progress::Built
        && claim.spec["version"] != existing.record.spec["version"]
    {
        wanted.check_step(&reported, before.version, diagnostics);
    }

    let rollout = claim.settings.rollout.as_ref();
    let is_member = wanted.follows || rollout.is_some();
    let is_live = matches!(mode, Mode::Live);
    let gate = Gate {
        window: window.as_ref(),
        rollout,
        claim: &existing.record.identity.claim_path(),
        holder: existing.inventory.get(Record::KEY),
        now,
    };
    let is_gated = is_member || window.is_some();
    let mut steps = Steps {
        state: before,
        wanted,
        reported: &reported,
        gate: &gate,
        is_edited: is_edited(claim, &existing.record),
        policy: &rollout.cloned().unwrap_or_default(),
    };
    // The first build takes the wanted version. An adopted cluster has had its first build.
    let is_unbuilt = claim.spec["adopt"].is_null()
        && (existing.progress < Progress::Workspace
            || builder_failure == Some(BuilderFailure::FirstBuild));
    let outcome = match existing.progress {
        _ if is_unbuilt => steps.build(),
        _ if !is_live => steps.look_ahead(),
        progress if !is_gated => steps.follow_claim(progress >= Progress::Built),
        Progress::Published => steps.advance(),
        _ => steps.wait_for_cluster(),
    };
    let state = steps.state;

    // The record notes a start first. If only the builder's write arrived, the upgrade would be
    // under way and nobody would count it.
    let awaits_record = is_gated && is_live && !is_unbuilt && state.version > before.version;
    let version = if awaits_record { before } else { state }.version;
    let labels = fleet_labels(claim, existing);
    Upgrading {
        version: version.map(|version| version.to_string()),
        changes_at: steps.changes_at(&outcome),
        wave: rollout.map(|rollout| rollout.wave_of(&labels)),
        standing: (is_member && existing.progress >= Progress::Published).then(|| Standing {
            labels,
            running: reported.oldest(),
            wanted: wanted.version,
            follows: wanted.follows.then(|| claim.versions_layer.clone()),
            upgrade: state.upgrade,
            has_failed: matches!(outcome, Outcome::Failed(_)) || state.is_retry,
            is_taken_back: state.taken_back_until.is_some(),
            due_since: state.due_since,
            request: (state.asked_at.zip(rollout.cloned()))
                .map(|(at, rollout)| Request { at, rollout }),
        }),
        state: (is_gated || state.upgrade.is_some()).then_some(state),
        wanted: Some(wanted.version),
        running: reported.oldest(),
        outcome,
    }
}

impl State {
    fn of(record: &Record, diagnostics: &mut Diagnostics) -> Self {
        let Some(stored) = record.fixed.get(RECORD_KEY) else {
            return Self {
                version: record.spec["version"].as_str().and_then(Version::read),
                ..Self::default()
            };
        };
        Self::deserialize(stored).unwrap_or_else(|_| {
            let why = format!("fixed.{RECORD_KEY} has the wrong form");
            diagnostics.errors.push(Record::unreadable(&why));
            Self::default()
        })
    }
}

impl Upgrading {
    pub fn store(&self, fixed: &mut Map<String, Value>) {
        match self.state.and_then(|it| serde_json::to_value(it).ok()) {
            Some(state) => fixed.insert(RECORD_KEY.to_owned(), state),
            None => fixed.remove(RECORD_KEY),
        };
    }
}

/// The record does not keep the fields that are ignored.
fn is_edited(claim: &ClusterClaim<'_>, record: &Record) -> bool {
    let fields = [&claim.spec, &record.spec]
        .into_iter()
        .filter_map(Value::as_object);
    let mut fields = fields.flat_map(Map::keys);
    let ignored = claim.kind.api().ignored_fields;
    fields.any(|it| !ignored.contains(&it.as_str()) && claim.spec[it] != record.spec[it])
}

/// The registration has the labels that a blueprint adds, such as `cloud`.
fn fleet_labels(claim: &ClusterClaim<'_>, existing: &Existing<'_>) -> Labels {
    let mut objects = existing.inventory.values();
    let registered = objects
        .find(|object| object.is_own() && object.kind == "FleetRegistration")
        .and_then(|object| object.object.at(&["spec", "forProvider", "labels"]));
    match registered {
        Some(labels) => Labels::deserialize(labels.to_json()).unwrap_or_default(),
        None => {
            let mut labels = Labels::deserialize(&claim.spec["fleetLabels"]).unwrap_or_default();
            labels.extend(claim.settings.fleet.labels.clone());
            labels
        }
    }
}
