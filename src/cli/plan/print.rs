//! A plan as text and as Markdown. Claims whose changes are the same are shown together.

use std::collections::HashMap;
use std::fmt::Write;

use serde_json::Value;

use crate::api::shortened;
use crate::cli::colour::{Colour, Palette};
use crate::cli::output::{counted, printable};
use crate::offline::plan::{Change, Consequence, Planned};

const MAX_VALUE_CHARS: usize = 120;
/// GitHub takes 65,536 characters in a comment.
const MAX_MARKDOWN_BYTES: usize = 60_000;
/// Of the claims of one group in Markdown, and of the destructions that need a flag.
const MAX_NAMES: usize = 50;

fn label(consequence: Consequence) -> (&'static str, Option<Colour>) {
    match consequence {
        Consequence::NoEffect => ("no effect", None),
        Consequence::InPlace => ("in place", Some(Colour::Green)),
        Consequence::Creates => ("creates", Some(Colour::Green)),
        Consequence::Disruptive => ("disruptive", Some(Colour::Yellow)),
        Consequence::Refused => ("refused", Some(Colour::Red)),
        Consequence::Destroys => ("DESTROYS", Some(Colour::Red)),
    }
}

fn groups(planned: &[Planned]) -> Vec<Vec<&Planned>> {
    let (mut groups, mut places) = (Vec::<Vec<&Planned>>::new(), HashMap::new());
    for claim in planned {
        let place = *places.entry((&claim.changes, warnings(claim))).or_insert(groups.len());
        groups.resize_with(groups.len().max(place + 1), Vec::new);
        groups[place].push(claim);
    }
    groups
}

fn title(claim: &Planned) -> String {
    printable(&format!("{} {}/{}", claim.kind, claim.namespace, claim.name))
}

fn warnings(claim: &Planned) -> Vec<String> {
    claim.warnings.iter().map(|it| format!("{}: {}.\nRemedy: {}.", it.field, it.message, it.remedy)).collect()
}

fn value(value: &Value) -> String {
    let text = match value {
        Value::Null => "(unset)".to_owned(),
        Value::String(text) if !text.is_empty() && text.trim() == text => text.clone(),
        other => other.to_string(),
    };
    printable(&shortened(&text, MAX_VALUE_CHARS))
}

/// The field, and the objects that it is in.
fn subject(Change { field, objects, .. }: &Change) -> String {
    let objects = match objects.as_slice() {
        [first, rest @ ..] if rest.len() > 2 => format!("{first} and {} more", rest.len()),
        few => few.join(", "),
    };
    printable(&Vec::from_iter([objects, field.clone()].into_iter().filter(|part| !part.is_empty())).join(": "))
}

fn summary(planned: &[Planned]) -> String {
    if planned.is_empty() {
        return "No claim changes.".to_owned();
    }
    let by_consequence = planned.chunk_by(|a, b| a.consequence == b.consequence).map(|alike| {
        let words = match alike[0].consequence {
            Consequence::NoEffect => "without effect",
            Consequence::Creates => "new",
            Consequence::Destroys => "destroyed",
            other => label(other).0,
        };
        format!("{} {words}", alike.len())
    });
    format!("{}: {}.", counted(planned.len(), "claim"), Vec::from_iter(by_consequence).join(", "))
}

fn flag(forbidden: &[String]) -> Option<String> {
    let more = if forbidden.len() > MAX_NAMES { ",…" } else { "" };
    let names = printable(&forbidden[..forbidden.len().min(MAX_NAMES)].join(","));
    (!forbidden.is_empty()).then(|| format!("--allow-destroy {names}{more}"))
}

/// `forbidden` are the clusters that would be destroyed without leave.
pub fn text(planned: &[Planned], forbidden: &[String], palette: Palette) -> String {
    let mut text = String::new();
    let row = |text: &mut String, (label, colour): (&str, Option<Colour>), words: &str| {
        for (index, line) in words.lines().enumerate() {
            let label = palette.paint(&format!("{:10}", if index == 0 { label } else { "" }), colour);
            let _ = writeln!(text, "  {label}  {}", printable(line));
        }
    };
    for group in groups(planned) {
        group.iter().for_each(|claim| text += &(palette.paint(&title(claim), Some(Colour::Bold)) + "\n"));
        for change in &group[0].changes {
            let mut first = subject(change);
            if !change.field.is_empty() {
                first += &format!(": {} → {}", value(&change.old), value(&change.new));
            }
            let words = format!("{first}\n{}", change.why.as_deref().unwrap_or_default());
            row(&mut text, label(change.consequence), words.trim_start_matches('\n'));
        }
        warnings(group[0]).iter().for_each(|words| row(&mut text, ("warning", Some(Colour::Yellow)), words));
        text.push('\n');
    }
    let flag = flag(forbidden).map(|flag| format!("If that is meant, add {flag}\n")).unwrap_or_default();
    format!("{text}{}\n{flag}", summary(planned))
}

/// No text of a claim's can end a cell, make a link or call on a user.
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
    if text.is_empty() { String::new() } else { format!("<code>{}</code>", escaped(text)) }
}

pub fn markdown(planned: &[Planned], forbidden: &[String]) -> String {
    let mut text = format!("## Slipway plan\n\n{}\n", summary(planned));
    text.extend(
        flag(forbidden)
            .map(|flag| format!("\n**A cluster would be destroyed.** If that is meant, add {}.\n", code(&flag))),
    );
    let mut left = planned.len();
    for group in groups(planned) {
        let section = section(&group);
        if text.len() + section.len() > MAX_MARKDOWN_BYTES {
            let _ = writeln!(text, "\n{} more did not fit. The text output has them all.", counted(left, "claim"));
            break;
        }
        text += &section;
        left -= group.len();
    }
    text
}

fn section(group: &[&Planned]) -> String {
    let names: Vec<String> = group.iter().take(MAX_NAMES).map(|claim| escaped(&title(claim))).collect();
    let mut text = match group.len() {
        1 => format!("\n### {}\n", names[0]),
        count => {
            format!("\n### {count} claims\n\n{}{}\n", names.join(", "), if count > MAX_NAMES { ", …" } else { "" })
        }
    };
    text += "\n| Consequence | Field | Old | New | Why |\n|---|---|---|---|---|\n";
    for change in &group[0].changes {
        let (label, _) = label(change.consequence);
        let label = if change.consequence >= Consequence::Disruptive { format!("**{label}**") } else { label.into() };
        let [old, new] =
            [&change.old, &change.new].map(|it| if it.is_null() { String::new() } else { code(&value(it)) });
        let why = escaped(change.why.as_deref().unwrap_or_default());
        let _ = writeln!(text, "| {label} | {} | {old} | {new} | {why} |", code(&subject(change)));
    }
    text.extend(warnings(group[0]).iter().map(|words| format!("| warning | | | | {} |\n", escaped(words))));
    text
}
