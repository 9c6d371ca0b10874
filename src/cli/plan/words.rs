//! What the text and the Markdown of a plan share. Claims whose changes are the same are shown
//! together.

use std::collections::HashMap;

use serde_json::Value;
use slipway_api::shortened;

use crate::cli::colour::Colour;
use crate::cli::output::{counted, printable};
use crate::simulator::plan::{Capacity, Change, Consequence, PROVIDER_CONFIG, Planned, Size};

/// The longest Azure resource id fits, because two ids often differ only at their ends.
const MAX_VALUE_CHARS: usize = 300;
/// The most names that are listed, for one group of claims in Markdown and for the losses that need
/// a flag.
pub const MAX_NAMES: usize = 50;

pub fn label(consequence: Consequence) -> (&'static str, Option<Colour>) {
    match consequence {
        Consequence::NoEffect => ("no effect", None),
        Consequence::InPlace => ("in place", Some(Colour::Green)),
        Consequence::Creates => ("creates", Some(Colour::Green)),
        Consequence::Releases => ("releases", Some(Colour::Yellow)),
        Consequence::Disruptive => ("disruptive", Some(Colour::Yellow)),
        Consequence::RemovesPool => ("REMOVES", Some(Colour::Red)),
        Consequence::Refused => ("refused", Some(Colour::Red)),
        Consequence::Destroys => ("DESTROYS", Some(Colour::Red)),
    }
}

pub fn groups(planned: &[Planned]) -> Vec<Vec<&Planned>> {
    let (mut groups, mut places) = (Vec::<Vec<&Planned>>::new(), HashMap::new());
    for claim in planned {
        let place = *places
            .entry((&claim.changes, warnings(claim), capacity(claim)))
            .or_insert(groups.len());
        groups.resize_with(groups.len().max(place + 1), Vec::new);
        groups[place].push(claim);
    }
    groups
}

pub fn title(claim: &Planned) -> String {
    printable(&format!(
        "{} {}/{}",
        claim.kind, claim.namespace, claim.name
    ))
}

pub fn warnings(claim: &Planned) -> Vec<String> {
    claim
        .warnings
        .iter()
        .map(|it| format!("{}: {}.\nRemedy: {}.", it.field, it.message, it.remedy))
        .collect()
}

pub fn value(value: &Value) -> String {
    let text = match value {
        Value::Null => "(unset)".to_owned(),
        Value::String(text) if !text.is_empty() && text.trim() == text => text.clone(),
        other => other.to_string(),
    };
    printable(&shortened(&text, MAX_VALUE_CHARS))
}

/// The field, and the objects that it is in.
pub fn subject(Change { field, objects, .. }: &Change) -> String {
    let objects = match objects.as_slice() {
        [first, rest @ ..] if rest.len() > 2 => format!("{first} and {} more", rest.len()),
        few => few.join(", "),
    };
    printable(
        &Vec::from_iter(
            [objects, field.clone()]
                .into_iter()
                .filter(|part| !part.is_empty()),
        )
        .join(": "),
    )
}

/// A claim's nodes and vCPUs before and after, if they change.
pub fn capacity(claim: &Planned) -> Option<String> {
    let range = |[least, most]: [u64; 2]| {
        if least == most {
            least.to_string()
        } else {
            format!("{least} to {most}")
        }
    };
    let Capacity { old, new } = &claim.capacity;
    let [nodes, vcpus] =
        [[old.nodes, new.nodes], [old.vcpus, new.vcpus]].map(|sides| sides.map(range).join(" → "));
    (old != new).then(|| format!("nodes: {nodes}; vCPUs: {vcpus}{}", uncounted(old, new)))
}

fn uncounted(old: &Size, new: &Size) -> &'static str {
    if old.nodes_of_unknown_size == new.nodes_of_unknown_size {
        ""
    } else {
        ", besides those of a size that Slipway does not know"
    }
}

/// The change in nodes and vCPUs of all claims together, as a line.
pub fn total_capacity(planned: &[Planned]) -> Option<String> {
    let Capacity { old, new } = Capacity::total(planned.iter().map(|it| it.capacity));
    let change = |old: [u64; 2], new: [u64; 2]| match [0, 1]
        .map(|end| i128::from(new[end]) - i128::from(old[end]))
    {
        [least, most] if least == most => format!("{most:+}"),
        [least, most] => format!("{least:+} at the least scale, {most:+} at the most"),
    };
    let line = format!(
        "Nodes: {}. vCPUs: {}{}.\n",
        change(old.nodes, new.nodes),
        change(old.vcpus, new.vcpus),
        uncounted(&old, &new)
    );
    planned
        .iter()
        .any(|it| !it.capacity.is_unchanged())
        .then_some(line)
}

pub fn summary(planned: &[Planned]) -> String {
    if planned.is_empty() {
        return "No claim changes.".to_owned();
    }
    let by_consequence = planned
        .chunk_by(|a, b| a.consequence == b.consequence)
        .map(|alike| {
            let words = match alike[0].consequence {
                Consequence::NoEffect => "without effect",
                Consequence::Creates => "new",
                Consequence::Releases => "released",
                Consequence::RemovesPool => "losing a pool",
                Consequence::Destroys => "destroyed",
                other => label(other).0,
            };
            format!("{} {words}", alike.len())
        });
    let configs = planned
        .iter()
        .filter(|it| it.kind == PROVIDER_CONFIG)
        .count();
    let subjects = [
        (planned.len() - configs, "claim"),
        (configs, PROVIDER_CONFIG),
    ]
    .into_iter()
    .filter(|(count, _)| *count > 0);
    let subjects = Vec::from_iter(subjects.map(|(count, noun)| counted(count, noun))).join(" and ");
    format!("{subjects}: {}.", Vec::from_iter(by_consequence).join(", "))
}

/// The flag that would allow what is `forbidden`.
pub fn flag(forbidden: &[String]) -> Option<String> {
    let more = if forbidden.len() > MAX_NAMES {
        ",…"
    } else {
        ""
    };
    let names = printable(&forbidden[..forbidden.len().min(MAX_NAMES)].join(","));
    (!forbidden.is_empty()).then(|| format!("--allow-destroy {names}{more}"))
}
