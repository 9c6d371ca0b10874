//! What a change does over time: the upgrades that it starts, and when a cluster sleeps or ends.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use slipway_api::access::read_timestamp;
use slipway_api::common::ENDS_AT;
use slipway_api::effect::Consequence::{Creates, Destroys, Disruptive, InPlace};
use slipway_api::effect::Effect;
use slipway_api::rollout::{Labels, Rollout};
use slipway_api::version::Version;
use slipway_engine::Preview;

use super::Change;
use super::objects::decoded;

/// An upgrade that a change makes due.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PlannedUpgrade {
    /// `None` if the old claim names no version.
    pub from: Option<Version>,
    pub to: Version,
    /// `None` if the settings have no rollout.
    pub wave: Option<Wave>,
    /// Whether it waits for the claim's maintenance window.
    pub has_window: bool,
    /// Whether the rollout is paused, or skips the cluster.
    pub is_held: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Wave {
    /// From 1.
    pub number: usize,
    pub name: String,
    /// The names of the waves before it.
    #[serde(skip)]
    pub earlier: Vec<String>,
}

impl PlannedUpgrade {
    /// `claim` is the name by which a rollout skips the cluster.
    pub fn between(
        built: &Preview,
        edited: &Preview,
        claim: &str,
        settings: &Value,
    ) -> Option<Self> {
        let to = edited
            .version
            .filter(|to| built.version < Some(*to) && !has_ended(&edited.spec))?;
        let rollout = Rollout::deserialize(&settings["rollout"]).ok();
        let rollout = rollout.as_ref();
        Some(Self {
            from: built.version,
            to,
            wave: rollout.map(|rollout| {
                let wave = rollout.wave_of(&fleet_labels(edited));
                Wave {
                    number: wave + 1,
                    name: rollout.wave_name(wave),
                    earlier: (0..wave).map(|it| rollout.wave_name(it)).collect(),
                }
            }),
            has_window: edited.spec["maintenanceWindow"].is_object()
                && !rollout.is_some_and(|it| it.is_urgent(to)),
            is_held: rollout.is_some_and(|it| it.paused || it.skips(claim)),
        })
    }

    pub fn effect(&self) -> Effect {
        let from = self.from.map(|from| format!(" from {from}"));
        let (from, to) = (from.unwrap_or_default(), self.to);
        let why = format!(
            "Upgrades the cluster{from} to {to}, and restarts or replaces its nodes. It cannot be undone."
        );
        Effect::new(Disruptive, why)
    }
}

fn fleet_labels(preview: &Preview) -> Labels {
    let mut objects = preview.desired.values().map(|it| decoded(Some(it)));
    let registration = objects.find(|object| object["kind"] == "FleetRegistration");
    let labels = &registration.unwrap_or_default()["spec"]["forProvider"]["labels"];
    Labels::deserialize(labels).unwrap_or_default()
}

/// The effect of an edit at `path` of the spec, if that field is about time. No object shows these.
pub fn effect_of_field(
    path: &[&str],
    [before, after]: &[Value; 2],
    now: Timestamp,
) -> Option<Effect> {
    // A period that is added or removed is explained once, at its last part.
    let is_whole = |field: &str| before[field].is_null() || after[field].is_null();
    let effect = match *path.first()? {
        ENDS_AT => of_end_date(end_in(before), end_in(after), now),
        "activeHours" if after["activeHours"].is_null() => {
            Effect::new(InPlace, "The cluster no longer sleeps.")
        }
        "activeHours" => Effect::new(
            Disruptive,
            "Outside these hours the pools shrink to the least that the cloud supports, which evicts the pods on them.",
        ),
        "maintenanceWindow" if after["maintenanceWindow"].is_null() => Effect::new(
            InPlace,
            "An upgrade can start at any time, also one that waits now.",
        ),
        "maintenanceWindow" => Effect::new(InPlace, "Upgrades start only inside this window."),
        _ => return None,
    };
    Some(match path {
        [field, part] if is_whole(field) && *part != "timeZone" => {
            Effect::new(effect.consequence, "")
        }
        _ => effect,
    })
}

/// An old claim that is refused has not put its date into force, so its correction does.
pub fn end_of_corrected(spec: &Value) -> Option<Change> {
    let end = end_in(spec).filter(|_| !has_ended(spec))?;
    let why = format!("If the cluster exists, it is destroyed at {end}.");
    Some(Change::of_claim(Destroys, why))
}

pub fn has_ended(spec: &Value) -> bool {
    end_in(spec).is_some_and(|end| end <= Timestamp::now())
}

pub fn end_in(spec: &Value) -> Option<Timestamp> {
    read_timestamp(spec[ENDS_AT].as_str()?)
}

fn of_end_date(was: Option<Timestamp>, is: Option<Timestamp>, now: Timestamp) -> Effect {
    let has_passed = was.is_some_and(|was| was <= now);
    match is {
        Some(is) if was.is_none_or(|was| is < was) => Effect::new(
            Destroys,
            format!("At {is}, the cluster is destroyed with its network and its credentials."),
        ),
        // The hub may have refused the old date, so the cluster may still run.
        Some(is) if has_passed && was != Some(is) => Effect::new(
            Destroys,
            format!(
                "If the cluster has ended, this builds a new one. Whichever runs is destroyed at {is}."
            ),
        ),
        None if has_passed => {
            Effect::new(Creates, "If the cluster has ended, this builds a new one.")
        }
        Some(is) => Effect::new(InPlace, format!("The cluster runs until {is}.")),
        None => Effect::new(InPlace, "The cluster no longer ends by itself."),
    }
}
