//! Judges the edits of a claim and of the settings whose effect the composed objects do not show.

use jiff::Timestamp;
use serde_json::Value;
use slipway_api::claim_leaves_cluster;
use slipway_api::effect::Edit;
use slipway_api::version::Minor;
use slipway_clouds::KINDS;
use slipway_engine::ClusterKind;

use super::Change;
use super::Consequence::{Destroys, Disruptive, InPlace, NoEffect};
use super::diff::Difference;
use super::schedule::{self, PlannedUpgrade};

/// Whether a setting can matter to a cluster of this kind.
pub fn concerns(kind: &'static dyn ClusterKind, path: &[&str]) -> bool {
    let others = || {
        KINDS
            .iter()
            .filter(|other| other.api().settings.name != kind.api().settings.name)
    };
    match path {
        ["access", ..] => false,
        ["defaults" | "ownModuleRevision", slug, ..] => {
            others().all(|other| other.api().slug != *slug)
        }
        _ => others().all(|other| path.first() != Some(&other.api().settings.name)),
    }
}

/// What is known of the whole edit of one claim.
pub struct Judge<'a> {
    pub kind: &'static dyn ClusterKind,
    /// The old spec and the new spec.
    pub specs: &'a [Value; 2],
    /// The new settings.
    pub settings: &'a Value,
    pub input: Option<&'a Value>,
    /// Whether any object changes.
    pub is_touched: bool,
    pub upgrade: Option<&'a PlannedUpgrade>,
}

impl Judge<'_> {
    pub fn field(&self, change: &mut Change, edit: &Difference<'_>) {
        let [before, after] = self.specs;
        let hidden = self.kind.hidden_effect(Edit {
            path: &edit.path,
            before,
            after,
        });
        let of_time = || schedule::effect_of_field(&edit.path, self.specs, Timestamp::now());
        // The platform's patch level may be one that the cluster has already.
        let follows = edit.path == ["version"] && edit.new.as_str().and_then(Minor::read).is_some();
        if follows && self.upgrade.is_none() && !self.is_touched {
            return change.judge(NoEffect, "");
        }
        if let Some(effect) = hidden.or_else(of_time) {
            change.pool = effect.pool;
            change.judge(effect.consequence, effect.why);
            return;
        }
        let unknown = "What it does depends on the platform's settings and Composition, which were not given.";
        match edit.path[..] {
            ["adopt", "destroyWithClaim"] if *edit.new == true => change.judge(
                InPlace,
                "From now on, the cluster is destroyed with its claim.",
            ),
            ["deletionProtection"] if *edit.new == false && !claim_leaves_cluster(after) => {
                change.judge(
                    InPlace,
                    "From now on, deleting the claim destroys the cluster.",
                );
            }
            ["deletionProtection" | "compositionUpdatePolicy" | "compositeDeletePolicy"] => {}
            ["signOn", ..] if self.settings["signOn"].is_null() => {
                change.judge(change.consequence, unknown)
            }
            ["parameters", ..] if self.input.is_none() => change.judge(InPlace, unknown),
            _ if !self.is_touched => change.judge(NoEffect, ""),
            _ => {}
        }
    }

    pub fn setting(&self, change: &mut Change, edit: &Difference<'_>) {
        let [was, is] = [edit.old, edit.new].map(|revision| revision.as_u64().unwrap_or_default());
        let own = self.input.map_or(&Value::Null, |input| &input["module"]);
        let admits_own = own["revision"]
            .as_u64()
            .is_some_and(|revision| was < revision && revision <= is);
        let admitted = "A Workspace that still has an older module gets this one, and applies it.";
        match edit.path[..] {
            ["installation"] => change.judge(
                NoEffect,
                "The cluster keeps the value that it was built with. A rebuilt hub takes it up only under that value.",
            ),
            _ if self
                .kind
                .api()
                .pinned_settings()
                .any(|(pinned, _)| pinned.split('.').eq(edit.path.iter().copied())) =>
            {
                change.judge(
                    NoEffect,
                    "The cluster keeps the value that it was built with.",
                );
            }
            ["defaults", ..] => change.judge(
                NoEffect,
                "The cluster keeps the defaults that it was built with.",
            ),
            ["versions"] => match self.upgrade.filter(|_| self.specs[0]["version"] == self.specs[1]["version"]) {
                Some(upgrade) => {
                    let effect = upgrade.effect();
                    change.judge(effect.consequence, effect.why);
                }
                None => change.judge(NoEffect, ""),
            },
            ["rollout", "paused" | "skip" | "ignoreWindowsFor"] | ["rollout"] => {
                change.judge(InPlace, "An upgrade that is due may start, or be held.")
            }
            ["vault", "rotateAfter"] if edit.old.is_null() && self.is_touched => change.judge(
                Disruptive,
                "The admin password is replaced once it is this old, and on ROSA so is the admin's user name.",
            ),
            ["rollout", ..] => change.judge(NoEffect, "It decides only when upgrades start."),
            ["addressPool", ..] => change.judge(NoEffect, "The cluster keeps its range."),
            ["routingDomain"] => change.judge(
                NoEffect,
                "It decides only which new clusters may overlap this one.",
            ),
            ["limits" | "requireProfile", ..] => change.judge(NoEffect, ""),
            // Until the platform's first revision is admitted, every older cluster has the built-in
            // module.
            ["ownModuleRevision", _]
                if admits_own
                    && was == 0
                    && let Some(loss) = self
                        .kind
                        .builder()
                        .loss_from_own_module(own["text"].as_str().unwrap_or_default()) =>
            {
                change.judge(
                    Destroys,
                    format!("A Workspace that still has the built-in module gets this one. {loss}"),
                );
            }
            ["ownModuleRevision", _] if admits_own => change.judge(Disruptive, admitted),
            ["moduleRevision"] if own.is_object() => {
                change.judge(NoEffect, "The platform has a module of its own.")
            }
            ["moduleRevision"] if was < is => change.judge(Disruptive, admitted),
            _ if !self.is_touched => change.judge(NoEffect, ""),
            _ => {}
        }
    }
}
