//! A plan for a comment on a pull request.

use std::cmp::Reverse;
use std::fmt::Write;

use slipway_api::shortened;

use super::waves::waves;
use super::words::{
    MAX_NAMES, capacity, flag, groups, label, subject, summary, title, total_capacity, value,
    warnings,
};
use crate::cli::output::counted;
use crate::simulator::FileDiagnostic;
use crate::simulator::plan::{Change, Consequence, Planned};

const HEADING: &str = "## Slipway plan";
/// GitHub takes 65,536 characters in a comment.
const MAX_BYTES: usize = 60_000;
const MAX_WAVE_BYTES: usize = 10_000;
const TABLE_HEAD: &str = "\n| Consequence | Field | Old | New | Why |\n|---|---|---|---|---|\n";
/// Room for the row that counts what is left out of a table.
const COUNT_BYTES: usize = 64;

/// Escapes text from a claim, so that it cannot end a cell, make a link or mention a user.
fn escaped(text: &str) -> String {
    let escape = |c: char| match c {
        '\n' => "<br>".to_owned(),
        '@' => "@&#8203;".to_owned(),
        _ if "<>&|`*_[]\\~!#$".contains(c) || c.is_control() => format!("&#{};", u32::from(c)),
        _ => c.to_string(),
    };
    text.chars().map(escape).collect()
}

fn code(text: &str) -> String {
    if text.is_empty() {
        String::new()
    } else {
        format!("<code>{}</code>", escaped(text))
    }
}

/// The comment for a plan that failed. It names only places, because an error of kustomize or helm
/// may quote a secret.
pub fn failure(errors: &[FileDiagnostic]) -> String {
    let mut text = format!(
        "{HEADING}\n\n**No plan could be made, so this change may destroy a cluster.** The job's log has the causes.\n\n"
    );
    for error in errors.iter().take(MAX_NAMES) {
        let _ = writeln!(
            text,
            "- {}: {}",
            code(&shortened(&error.place(), 200)),
            error.diagnostic.reason
        );
    }
    if errors.len() > MAX_NAMES {
        let _ = writeln!(text, "- and {} more", errors.len() - MAX_NAMES);
    }
    text
}

/// A group of claims that have the same changes.
struct Section {
    claims: usize,
    head: String,
    rows: Vec<Row>,
}

struct Row {
    /// Decides which rows are kept if not all fit.
    weight: Consequence,
    text: String,
    fits: bool,
}

/// Only the headings are given if the lists would crowd out the changes.
fn upgrades(planned: &[Planned]) -> String {
    let waves = waves(planned);
    let whole = waves.iter().map(|(heading, lines)| {
        let items: String = lines
            .iter()
            .map(|line| format!("- {}\n", escaped(line)))
            .collect();
        format!("\n**{}**\n\n{items}", escaped(heading))
    });
    let whole: String = whole.collect();
    if whole.len() <= MAX_WAVE_BYTES {
        return whole;
    }
    let heading =
        |(heading, _): &(String, _)| format!("\n**{}**\n", escaped(&shortened(heading, 80)));
    waves.iter().take(MAX_NAMES).map(heading).collect()
}

pub fn plan(planned: &[Planned], forbidden: &[String]) -> String {
    let mut text = format!("{HEADING}\n\n{}\n", summary(planned));
    text.extend(total_capacity(planned).map(|line| format!("\n{line}")));
    text.extend(flag(forbidden).map(|flag| {
        format!(
            "\n**A cluster or a pool would be lost.** If that is meant, add {}.\n",
            code(&flag)
        )
    }));
    text += &upgrades(planned);
    let mut sections: Vec<Section> = groups(planned)
        .iter()
        .map(|group| Section::of(group))
        .collect();
    choose_rows(&mut sections, MAX_BYTES.saturating_sub(text.len()));
    let mut left_out = 0;
    for Section { claims, head, rows } in &sections {
        let kept: Vec<&str> = rows
            .iter()
            .filter(|row| row.fits)
            .map(|row| row.text.as_str())
            .collect();
        if kept.is_empty() {
            left_out += claims;
            continue;
        }
        text.extend([head.as_str()].into_iter().chain(kept.iter().copied()));
        if kept.len() < rows.len() {
            let _ = writeln!(
                text,
                "| | | | | {} more did not fit. |",
                rows.len() - kept.len()
            );
        }
    }
    if left_out > 0 {
        let _ = writeln!(
            text,
            "\n{} more did not fit. The text output has them all.",
            counted(left_out, "claim")
        );
    }
    text
}

/// Keeps the worst rows that fit. Among equal rows, every section gets its first before any gets
/// its second.
fn choose_rows(sections: &mut [Section], mut room: usize) {
    let mut order = Vec::new();
    for (index, section) in sections.iter().enumerate() {
        order.extend(
            section
                .rows
                .iter()
                .enumerate()
                .map(|(place, row)| (Reverse(row.weight), place, index)),
        );
    }
    order.sort_unstable();
    let mut is_begun = vec![false; sections.len()];
    for (_, place, index) in order {
        let Section { head, rows, .. } = &mut sections[index];
        let cost = rows[place].text.len()
            + if is_begun[index] {
                0
            } else {
                head.len() + COUNT_BYTES
            };
        if let Some(left) = room.checked_sub(cost) {
            (room, is_begun[index], rows[place].fits) = (left, true, true);
        }
    }
}

impl Section {
    fn of(group: &[&Planned]) -> Self {
        let names: Vec<String> = group
            .iter()
            .take(MAX_NAMES)
            .map(|claim| escaped(&title(claim)))
            .collect();
        let head = match group.len() {
            1 => format!("\n### {}\n{TABLE_HEAD}", names[0]),
            count => format!(
                "\n### {count} claims\n\n{}{}\n{TABLE_HEAD}",
                names.join(", "),
                if count > MAX_NAMES { ", …" } else { "" }
            ),
        };
        let remark = |label: &str, words: &String| Row {
            weight: Consequence::InPlace.min(group[0].consequence),
            text: format!("| {label} | | | | {} |\n", escaped(words)),
            fits: false,
        };
        let mut rows: Vec<Row> = group[0].changes.iter().map(Row::of).collect();
        rows.extend(
            warnings(group[0])
                .iter()
                .map(|words| remark("warning", words)),
        );
        rows.extend(capacity(group[0]).iter().map(|words| remark("size", words)));
        Self {
            claims: group.len(),
            head,
            rows,
        }
    }
}

impl Row {
    fn of(change: &Change) -> Self {
        let (label, _) = label(change.consequence);
        let label = if change.consequence >= Consequence::Disruptive {
            format!("**{label}**")
        } else {
            label.into()
        };
        let [old, new] = [&change.old, &change.new].map(|it| {
            if it.is_null() {
                String::new()
            } else {
                code(&value(it))
            }
        });
        let (subject, why) = (
            code(&subject(change)),
            escaped(change.why.as_deref().unwrap_or_default()),
        );
        Self {
            weight: change.consequence,
            text: format!("| {label} | {subject} | {old} | {new} | {why} |\n"),
            fits: false,
        }
    }
}
