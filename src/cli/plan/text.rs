//! A plan for a terminal.

use std::fmt::Write;

use super::waves::waves;
use super::words::{
    capacity, flag, groups, label, subject, summary, title, total_capacity, value, warnings,
};
use crate::cli::colour::{Colour, Palette};
use crate::cli::output::printable;
use crate::simulator::plan::Planned;

/// `forbidden` lists the losses that `--allow-destroy` does not name.
pub fn plan(planned: &[Planned], forbidden: &[String], palette: Palette) -> String {
    let mut text = String::new();
    let row = |text: &mut String, (label, colour): (&str, Option<Colour>), words: &str| {
        for (index, line) in words.lines().enumerate() {
            let label = palette.paint(
                &format!("{:10}", if index == 0 { label } else { "" }),
                colour,
            );
            let _ = writeln!(text, "  {label}  {}", printable(line));
        }
    };
    for group in groups(planned) {
        group
            .iter()
            .for_each(|claim| text += &(palette.paint(&title(claim), Some(Colour::Bold)) + "\n"));
        for change in &group[0].changes {
            let mut first = subject(change);
            if !change.field.is_empty() {
                first += &format!(": {} → {}", value(&change.old), value(&change.new));
            }
            let words = format!("{first}\n{}", change.why.as_deref().unwrap_or_default());
            row(
                &mut text,
                label(change.consequence),
                words.trim_start_matches('\n'),
            );
        }
        warnings(group[0])
            .iter()
            .for_each(|words| row(&mut text, ("warning", Some(Colour::Yellow)), words));
        capacity(group[0])
            .iter()
            .for_each(|words| row(&mut text, ("size", None), words));
        text.push('\n');
    }
    for (heading, lines) in waves(planned) {
        text += &(palette.paint(&heading, Some(Colour::Bold)) + "\n");
        text.extend(lines.iter().map(|line| format!("  {line}\n")));
        text.push('\n');
    }
    let flag = flag(forbidden)
        .map(|flag| format!("If that is meant, add {flag}\n"))
        .unwrap_or_default();
    format!(
        "{text}{}{}\n{flag}",
        total_capacity(planned).unwrap_or_default(),
        summary(planned)
    )
}
