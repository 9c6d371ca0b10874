//! The upgrades that a plan starts, in the order of their waves.

use std::collections::BTreeMap;

use super::words::{MAX_NAMES, title};
use crate::cli::output::{counted, printable};
use crate::simulator::plan::{Planned, PlannedUpgrade};

/// A heading for each wave, with a line for each of its clusters.
pub fn waves(planned: &[Planned]) -> Vec<(String, Vec<String>)> {
    let mut by_wave = BTreeMap::<Option<(usize, &str)>, Vec<String>>::new();
    for claim in planned {
        if let Some(upgrade) = &claim.upgrade {
            let line = format!("{}: {}", title(claim), words(upgrade));
            let wave = upgrade.wave.as_ref();
            by_wave
                .entry(wave.map(|it| (it.number, it.name.as_str())))
                .or_default()
                .push(line);
            // An empty wave is shown too, as its labels may be misspelt.
            for (number, name) in (1..).zip(wave.iter().flat_map(|it| &it.earlier)) {
                by_wave.entry(Some((number, name))).or_default();
            }
        }
    }
    let waves = by_wave.into_iter().map(|(wave, mut lines)| {
        let place = wave.map(|(_, name)| format!(" in {name}"));
        let heading = printable(&(counted(lines.len(), "upgrade") + &place.unwrap_or_default()));
        lines.sort();
        if lines.len() > MAX_NAMES {
            let rest = lines.split_off(MAX_NAMES);
            lines.push(format!("and {} more", rest.len()));
        }
        (heading, lines)
    });
    waves.collect()
}

fn words(upgrade: &PlannedUpgrade) -> String {
    let from = upgrade
        .from
        .map_or("(unset)".to_owned(), |it| it.to_string());
    let when = match upgrade {
        PlannedUpgrade { is_held: true, .. } => ", held by rollout.paused or rollout.skip",
        PlannedUpgrade {
            has_window: true, ..
        } => ", in its maintenance window",
        _ => "",
    };
    format!("{from} → {}{when}", upgrade.to)
}
