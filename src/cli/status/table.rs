//! The fleet, one row a cluster.

use std::collections::HashMap;

use k8s_openapi::jiff::Timestamp;
use slipway_api::{NOBODY, Reason, shortened};

use super::teams::span;
use super::{age, colour_of};
use crate::cli::colour::{Colour, Palette};
use crate::status::{Cluster, DayTwo, Who};

const HEADINGS: [&str; 15] = [
    "NAMESPACE",
    "NAME",
    "REGION",
    "RANGE",
    "ACCOUNT",
    "NODES",
    "VCPUS",
    "ASLEEP",
    "ENDS",
    "VERSION",
    "AGE",
    "STATE",
    "STAGE",
    "WHO",
    "CAUSE",
];
const NAMESPACE: usize = 0;
const WIDE: std::ops::Range<usize> = 3..9;
const AGE: usize = 10;
const STATE: usize = 11;
const CAUSE: usize = 14;
const MAX_CAUSE_CHARS: usize = 160;

type Row = [String; HEADINGS.len()];

/// Keeps what it has printed, so that a watch adds only rows that say something new, in columns
/// that never narrow.
pub struct Table {
    is_shown: [bool; HEADINGS.len()],
    palette: Palette,
    widths: [usize; HEADINGS.len()],
    /// The printed rows without their ages, by namespace and name.
    printed: HashMap<(String, String), Row>,
}

impl Table {
    pub fn new(shows_namespaces: bool, is_wide: bool, palette: Palette) -> Self {
        let mut is_shown = [true; HEADINGS.len()];
        is_shown[NAMESPACE] = shows_namespaces;
        is_shown[WIDE].fill(is_wide);
        Self {
            is_shown,
            palette,
            widths: HEADINGS.map(str::len),
            printed: HashMap::new(),
        }
    }

    pub fn rows(&mut self, clusters: &[Cluster], now: Timestamp) -> String {
        let needs_headings = self.printed.is_empty() && !clusters.is_empty();
        let mut rows = Vec::from_iter(needs_headings.then(|| (HEADINGS.map(str::to_owned), None)));
        for cluster in clusters {
            let mut row = row_of(cluster);
            if !self.is_shown[WIDE.start] {
                row[WIDE].fill(String::new());
            }
            if self
                .printed
                .insert((cluster.namespace.clone(), cluster.target()), row.clone())
                .as_ref()
                != Some(&row)
            {
                row[AGE] = age(cluster, now).unwrap_or_else(|| "-".into());
                rows.push((row, colour_of(cluster.state)));
            }
        }
        for (column, cell) in rows.iter().flat_map(|(row, _)| row.iter().enumerate()) {
            self.widths[column] = self.widths[column].max(cell.chars().count());
        }
        rows.iter()
            .map(|(row, colour)| self.line(row, *colour))
            .collect()
    }

    fn line(&self, row: &Row, colour: Option<Colour>) -> String {
        let cells = row
            .iter()
            .zip(self.widths)
            .enumerate()
            .filter(|(column, _)| self.is_shown[*column])
            .map(|(column, (cell, width))| {
                self.palette.paint(
                    &format!("{cell:width$}"),
                    colour.filter(|_| column == STATE),
                )
            });
        format!("{}\n", cells.collect::<Vec<_>>().join("  ").trim_end())
    }
}

/// No cell is empty, and none but the last holds a space, so that `awk` finds the columns.
fn row_of(cluster: &Cluster) -> Row {
    let who = match cluster.who {
        Who::Nobody => None,
        Who::Owner => Some("owner"),
        Who::Platform => Some("platform"),
    };
    let cause = cluster
        .first_cause()
        .or(cluster.passing_cause())
        .or(cluster.warnings.first());
    let (target, state) = (cluster.target(), format!("{:?}", cluster.state));
    let (versions, ranges) = (cluster.versions(), cluster.address_ranges.join(","));
    let (region, version, stage) = (
        cluster.region.as_deref(),
        versions.as_deref(),
        cluster.stage.as_deref(),
    );
    let reason = cause.map(|cause| cause.reason.as_str());
    let DayTwo {
        inventory,
        sleep,
        ends_at,
        ..
    } = &cluster.day_two;
    let inventory = inventory.as_ref();
    let nodes = inventory.map(|it| span([it.min_nodes, it.max_nodes]));
    let vcpus = inventory.and_then(|it| Some(span([it.min_vcpus?, it.max_vcpus?])));
    let ends_at = ends_at.map(|end| end.to_string());
    let mut row = [
        Some(cluster.namespace.as_str()),
        Some(&target),
        region,
        Some(&ranges),
        inventory.map(|it| it.account.as_str()),
        nodes.as_deref(),
        vcpus.as_deref(),
        sleep.map(|it| if it.asleep { "yes" } else { "no" }),
        ends_at.as_deref(),
        version,
        None,
        Some(&state),
        stage,
        who,
        reason,
    ]
    .map(|cell| {
        cell.filter(|cell| !cell.is_empty())
            .unwrap_or("-")
            .replace(' ', "_")
    });
    // These reasons say only that there is a cause.
    if let Some(cause) = cause.filter(|cause| {
        matches!(
            Reason::parse(&cause.reason),
            Some(
                Reason::NotSynced
                    | Reason::AcceptedWithWarnings
                    | Reason::Upgrading
                    | Reason::UpgradeWaiting
            )
        )
    }) {
        row[CAUSE] = shortened(
            cause.message.trim_end_matches(NOBODY).trim_end(),
            MAX_CAUSE_CHARS,
        );
    }
    row
}
