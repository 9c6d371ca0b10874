//! What a change of the settings that name a place in Vault does to the entries that exist.

use serde::Deserialize;
use serde_json::Value;
use slipway_api::effect::Edit;
use slipway_api::provider::API_VERSION;
use slipway_api::record_copy::VaultPlace;
use slipway_api::settings::MoveFrom;

use super::Change;
use super::Consequence::{InPlace, NoEffect};
use super::diff::Difference;
use crate::vault_places::confirmation;

/// The places of one cluster's entries, as the old and the new settings have them.
pub struct Places {
    old: VaultPlace,
    new: VaultPlace,
    /// The place that the entries leave, if this change sets a move off.
    left: Option<VaultPlace>,
    has_move_from: bool,
}

/// Whether the setting at this path names the place, or confirms a move.
pub fn is_about_place(path: &[&str]) -> bool {
    matches!(
        path,
        ["providerConfig"] | ["vault", "mount" | "prefix" | "moveFrom", ..]
    )
}

impl Places {
    pub fn between(settings: &[Value; 2]) -> Self {
        let [old, new] = settings.each_ref().map(VaultPlace::in_settings);
        let [was_from, from] = [(&settings[0], &old), (&settings[1], &new)].map(|(it, place)| {
            let from = Option::<MoveFrom>::deserialize(&it["vault"]["moveFrom"]).ok()??;
            Some(from.place(place))
        });
        // The settings may have changed earlier, and are only confirmed now.
        let is_due = |from: &VaultPlace| {
            *from != new && (*from == old || (old == new && was_from.as_ref() != Some(from)))
        };
        Self {
            has_move_from: from.is_some(),
            left: from.filter(is_due),
            old,
            new,
        }
    }

    pub fn is_move(&self) -> bool {
        self.left.is_some()
    }

    /// Whether the edit only points one of the provider's objects at the new place.
    pub fn is_followed_by(&self, edit: &Edit<'_>, difference: &Difference<'_>) -> bool {
        let (old, new) = (&self.old, &self.new);
        let Some((was, is)) = difference.old.as_str().zip(difference.new.as_str()) else {
            return false;
        };
        self.is_move()
            && edit.before["apiVersion"] == API_VERSION
            && match edit.path {
                ["spec", "providerConfigRef", "name"] => {
                    old.provider_config == was && new.provider_config == is
                }
                ["spec", "forProvider", .., "mount"] => old.mount == was && new.mount == is,
                ["spec", "forProvider", .., "path"] => was
                    .strip_prefix(&old.prefix)
                    .is_some_and(|rest| is.strip_prefix(&new.prefix) == Some(rest)),
                _ => false,
            }
    }

    /// Judges the changes of the settings that [`is_about_place`] selects, for a cluster.
    pub fn judge_for_cluster<'a>(&self, changes: impl Iterator<Item = &'a mut Change>) {
        let why = match &self.left {
            Some(left) => format!(
                "The cluster's entries {}.\nEach is copied and read back before the old one goes, and the cluster \
                 keeps running.",
                self.journey(left)
            ),
            None if self.old != self.new && self.has_move_from => format!(
                "The cluster keeps the value that it was built with, because vault.moveFrom names another place than \
                 its own.\nTo move its entries in Vault, set {}, in its profile if only that has this place.",
                confirmation(&self.old, &self.new, true)
            ),
            None if self.old != self.new => format!(
                "The cluster keeps the value that it was built with.\nTo move its entries in Vault, also set {}.",
                confirmation(&self.old, &self.new, false)
            ),
            None => "It moves no entry.".to_owned(),
        };
        self.judge(changes, why);
    }

    /// The same for a grant, which only a move concerns.
    pub fn judge_for_grant<'a>(&self, changes: impl Iterator<Item = &'a mut Change>) {
        let Some(left) = &self.left else { return };
        let why = format!(
            "The grant stays valid, and follows its cluster's entries, which {}.\nWhoever reads its kubeconfig from \
             Vault must then read it there.",
            self.journey(left)
        );
        self.judge(changes, why);
    }

    fn journey(&self, left: &VaultPlace) -> String {
        let new = &self.new;
        let [from, to] = [left, new].map(|place| {
            if left.provider_config == new.provider_config {
                format!("{}/{}", place.mount, place.prefix)
            } else {
                place.to_string()
            }
        });
        let doubt = if *left == self.old {
            ""
        } else {
            ", if they are still at the first"
        };
        format!("move from {from} to {to}{doubt}")
    }

    /// One move takes several settings, so only the last of them explains it.
    fn judge<'a>(&self, changes: impl Iterator<Item = &'a mut Change>, why: String) {
        let consequence = if self.is_move() { InPlace } else { NoEffect };
        let last = changes.fold(None, |_, change| {
            change.judge(consequence, "");
            Some(change)
        });
        if let Some(change) = last {
            change.judge(consequence, why);
        }
    }
}
