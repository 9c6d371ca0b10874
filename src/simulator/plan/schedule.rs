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
}

impl PlannedUpgrade {
    /// `claim` is the name by which a rollout skips the cluster.
    pub fn between(
        built: &Preview,
        edited: &Preview,
        claim: &str,
        settings: &Value,
    ) -> Option<Self> {
        let to = edited.version.filter(|to| built.version < Some(*to))?;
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
    Some(match *path.first()? {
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
    })
}

pub fn end_in(spec: &Value) -> Option<Timestamp> {
    read_timestamp(spec[ENDS_AT].as_str()?)
}

fn of_end_date(was: Option<Timestamp>, is: Option<Timestamp>, now: Timestamp) -> Effect {
    match is {
        Some(is) if was.is_none_or(|was| is < was) => Effect::new(
            Destroys,
            format!("At {is}, the cluster is destroyed with its network and its credentials."),
        ),
        _ if was.is_some_and(|was| was <= now) && was != is => Effect::new(
            Creates,
            "The old date has passed, so this builds a new, empty cluster.",
        ),
        Some(is) => Effect::new(InPlace, format!("The cluster runs until {is}.")),
        None => Effect::new(InPlace, "The cluster no longer ends by itself."),
    }
}
