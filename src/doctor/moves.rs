//! The clusters whose entries are not where the settings would put them.

use std::collections::BTreeMap;

use slipway_api::record_copy::VaultPlace;

use super::finding::{Code, Report};
use super::inventory::Inventory;
use super::records::{Recorded, named};
use crate::vault_places::confirmation;

/// The clusters that are at one place, and whose settings name one other.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Move<'a> {
    from: &'a VaultPlace,
    to: VaultPlace,
    /// The place that `vault.moveFrom` names.
    confirmed: Option<VaultPlace>,
}

pub fn check(inventory: &Inventory<'_>, report: &mut Report) {
    at_another_place(inventory, report);
    not_cleared_yet(inventory, report);
}

/// A cluster uses its new place before the provider empties the old one.
fn not_cleared_yet(inventory: &Inventory<'_>, report: &mut Report) {
    let mut by_place: BTreeMap<&VaultPlace, Vec<&Recorded>> = BTreeMap::new();
    for record in &inventory.records {
        let in_settings = inventory
            .use_for(record)
            .map(|it| VaultPlace::in_settings(&it.merged));
        // A cluster that is still pinned to the old place is reported by `at_another_place`.
        if let Some(old) = &record.reply.other_place
            && (record.pinned.is_none() || record.pinned == in_settings)
        {
            by_place.entry(old).or_default().push(record);
        }
    }
    for (place, records) in by_place {
        let message = format!("{place} may still have entries of {}", named(&records));
        let fix = "keep that place, its policy and vault.moveFrom until the move has ended. If this lasts, see \
                   `slipway status`";
        report.add(Code::VaultMoveUnfinished, message, fix);
    }
}

fn at_another_place(inventory: &Inventory<'_>, report: &mut Report) {
    let mut moves: BTreeMap<Move<'_>, Vec<&Recorded>> = BTreeMap::new();
    for record in &inventory.records {
        let Some((from, it)) = record.pinned.as_ref().zip(inventory.use_for(record)) else {
            continue;
        };
        // The merged settings still name the place if the function cannot read the rest of them.
        let to = VaultPlace::in_settings(&it.merged);
        let confirmed = it.settings.vault.move_from.as_ref().map(|it| it.place(&to));
        if *from != to {
            moves
                .entry(Move {
                    from,
                    to,
                    confirmed,
                })
                .or_default()
                .push(record);
        }
    }
    for (
        Move {
            from,
            to,
            confirmed,
        },
        records,
    ) in moves
    {
        if confirmed.as_ref() != Some(from) {
            let message = format!(
                "the entries of {} stay at {from}, though the settings name {to}",
                named(&records)
            );
            let fix = format!(
                "to move them, set `{}` beside the setting that has changed. Until then, keep the old place and \
                 the policy for it",
                confirmation(from, &to, confirmed.is_some())
            );
            report.add(Code::VaultMoveUnconfirmed, message, fix);
        }
        let (released, claimed): (Vec<_>, Vec<_>) =
            records.into_iter().partition(|it| it.is_released);
        if !released.is_empty() {
            let message = format!(
                "the entries of {} cannot leave {from}, because a released cluster does not move",
                named(&released)
            );
            let fix = "create each one's claim again, and keep the old place and vault.moveFrom until it has moved";
            report.add(Code::VaultMoveUnfinished, message, fix);
        }
        if confirmed.as_ref() == Some(from) && !claimed.is_empty() {
            let message = format!(
                "the entries of {} have yet to move from {from} to {to}",
                named(&claimed)
            );
            let fix = "keep the old place and vault.moveFrom until they have. If this lasts, see `slipway status`";
            report.add(Code::VaultMoveUnfinished, message, fix);
        }
    }
}
