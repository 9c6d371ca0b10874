//! One cluster, as a tree of its stages.

use k8s_openapi::jiff::Timestamp;
use slipway_clients::hub::{Fields, one_line};

use super::{age, colour_of};
use crate::cli::colour::{Colour, Palette};
use crate::status::{Cause, Cluster, Object, Stage, State};

/// More objects than this that are in one state, and have nothing to say, are only counted.
const MOST_LISTED: usize = 3;

pub fn draw(cluster: &Cluster, now: Timestamp, palette: Palette) -> String {
    let state = |state: State| palette.paint(&format!("{state:?}"), colour_of(state));
    let age = age(cluster, now).map(|age| format!("{age} old"));
    let sleep = cluster.day_two.sleep.filter(|sleep| sleep.asleep);
    let sleep = sleep.and_then(|sleep| Some(format!("asleep until {}", sleep.until?)));
    let end = cluster.day_two.ends_at.map(|end| format!("end date {end}"));
    let facts: Vec<String> = [cluster.region.clone(), cluster.versions(), age, sleep, end]
        .into_iter()
        .flatten()
        .collect();
    let facts = if facts.is_empty() {
        String::new()
    } else {
        format!(" ({})", facts.join(", "))
    };
    let Cluster {
        kind,
        namespace,
        name,
        stages,
        ..
    } = cluster;
    let mut lines = vec![format!(
        "{kind} {namespace}/{name}{facts}: {}",
        state(cluster.state)
    )];

    let trunk = if stages.is_empty() { "   " } else { "│  " };
    lines.extend(
        cluster
            .causes
            .iter()
            .flat_map(|cause| words(cause, trunk, "", palette)),
    );
    lines.extend(
        cluster
            .warnings
            .iter()
            .flat_map(|cause| words(cause, trunk, "Warning: ", palette)),
    );
    let width = stages
        .iter()
        .map(|stage| stage.name.chars().count())
        .max()
        .unwrap_or(0);
    for (stage, branch, trunk) in branches(stages) {
        lines.push(format!(
            "{branch}{:width$}  {}",
            stage.name,
            state(stage.state)
        ));
        let objects = objects_of(stage);
        let indent = format!("{trunk}{}", if objects.is_empty() { "  " } else { "│ " });
        lines.extend(
            stage
                .causes
                .iter()
                .flat_map(|cause| words(cause, &indent, "", palette)),
        );
        lines.extend(
            branches(&objects)
                .map(|((what, its), branch, _)| format!("{trunk}{branch}{what}  {}", state(*its))),
        );
    }
    lines.extend(details(cluster));
    lines.join("\n") + "\n"
}

/// Each item, with the prefix of its first line and the prefix of its other lines.
fn branches<T>(items: &[T]) -> impl Iterator<Item = (&T, &'static str, &'static str)> {
    let ends = |index: usize| {
        if index + 1 == items.len() {
            ("└─ ", "   ")
        } else {
            ("├─ ", "│  ")
        }
    };
    items
        .iter()
        .enumerate()
        .map(move |(index, item)| (item, ends(index).0, ends(index).1))
}

fn words(
    cause: &Cause,
    indent: &str,
    lead: &str,
    palette: Palette,
) -> impl Iterator<Item = String> {
    let remedy = cause
        .who
        .actor()
        .zip(cause.remedy.as_ref())
        .map(|(actor, remedy)| {
            format!(
                "{indent}{}: {remedy}.",
                palette.paint(&actor.to_string(), Some(Colour::Bold))
            )
        });
    std::iter::once(format!("{indent}{lead}{}", cause.message)).chain(remedy)
}

fn objects_of(stage: &Stage) -> Vec<(String, State)> {
    let mut lines: Vec<(String, State)> = Vec::new();
    for object in &stage.objects {
        let is_alike = |other: &&Object| other.state == object.state && other.cause.is_none();
        let alike = stage.objects.iter().filter(is_alike).count();
        let what = match object.cause {
            None if alike > MOST_LISTED => format!("{alike} objects"),
            _ => format!("{} {}", object.kind, object.name),
        };
        let line = (what, object.state);
        if !lines.contains(&line) {
            lines.push(line);
        }
    }
    lines
}

/// What the cloud says of the cluster, its range, and how to reach it.
fn details(cluster: &Cluster) -> Vec<String> {
    let (connection, vault) = (&cluster.connection, &cluster.connection["vault"]);
    let entry = vault["mount"]
        .as_str()
        .zip(vault["path"].as_str())
        .map(|(mount, path)| format!("{mount}/{path}"));
    let places = [
        ("API:", connection["apiURL"].text()),
        ("Console:", connection["consoleURL"].text()),
        ("Vault:", entry.as_deref().unwrap_or_default()),
    ];
    let cloud = cluster.cloud.as_ref();
    let upgrades = cloud.map_or_else(String::new, |it| it.available_upgrades.join(", "));
    let ranges = cluster.address_ranges.join(", ");
    let mut lines = vec![("Cloud:", cloud.map_or("", |it| &it.state))];
    // The rest is out of date once a teardown has begun.
    if cluster.state != State::Deleting {
        lines.push(("Upgrades:", &upgrades));
        lines.push(("Range:", &ranges));
        lines.extend(places);
    }
    lines.retain(|(_, value)| !value.is_empty());
    let names = lines.iter().map(|(name, _)| name.len());
    let width = names.fold("Console:".len(), usize::max);
    lines
        .iter()
        .map(|(name, value)| format!("{name:width$} {}", one_line(value)))
        .collect()
}
