//! Puts a blueprint's source together from the Input: the base, its patches, and added entries.

use std::sync::LazyLock;

use serde_json::{Value, json};
use slipway_api::input::{BlueprintSource, EntrySource, Input, StageSource};
use slipway_api::shape::Shape;
use slipway_api::{Diagnostic, Reason, merge, quoted, shortened, suggestion};

use super::MAX_ENTRIES;

const MAX_STAGES: usize = 16;

static BLUEPRINT: LazyLock<Shape> = LazyLock::new(Shape::of::<BlueprintSource>);
static STAGE: LazyLock<Shape> = LazyLock::new(Shape::of::<StageSource>);
static ENTRY: LazyLock<Shape> = LazyLock::new(Shape::of::<EntrySource>);

pub struct Source {
    pub stages: Vec<StageSource>,
    pub status: Value,
    pub status_origin: &'static str,
    /// Each with the place where it was written.
    pub entries: Vec<(String, EntrySource)>,
}

pub fn assemble(base: Value, input: &Input, errors: &mut Vec<Diagnostic>) -> Option<Source> {
    let base: BlueprintSource = BLUEPRINT.read(base, "input.blueprint", errors)?;
    if base.resources.len() + input.resources.len() > MAX_ENTRIES || base.stages.len() > MAX_STAGES
    {
        let message = format!("has more than {MAX_ENTRIES} entries or {MAX_STAGES} stages");
        errors.push(Diagnostic::new(
            "input.blueprint",
            Reason::BlueprintTooLarge,
            message,
            "use forEach for entries that are alike",
        ));
        return None;
    }
    let placed =
        |list: &'static str| move |(index, entry)| (format!("input.{list}[{index}]"), entry);
    let mut entries: Vec<(String, Value)> = base
        .resources
        .into_iter()
        .enumerate()
        .map(placed("blueprint.resources"))
        .collect();
    entries.extend(
        input
            .resources
            .iter()
            .cloned()
            .enumerate()
            .map(placed("resources")),
    );

    for (name, patch) in &input.patches {
        let place = format!("input.patches.{}", shortened(name, 80));
        match entries
            .iter_mut()
            .find(|(_, entry)| entry["name"] == **name)
        {
            Some(_) if patch.get("name").is_some() => {
                errors.push(Diagnostic::new(
                    place,
                    Reason::InvalidBlueprint,
                    "a patch cannot rename an entry",
                    "leave out `name`",
                ));
            }
            Some((origin, entry)) => {
                merge(entry, patch.clone());
                *origin = place;
            }
            None => {
                let remedy = suggestion(
                    name,
                    entries
                        .iter()
                        .filter_map(|(_, entry)| entry["name"].as_str()),
                );
                errors.push(Diagnostic::new(
                    place,
                    Reason::InvalidBlueprint,
                    format!("there is no entry {}", quoted(name)),
                    remedy,
                ));
            }
        }
    }

    let stages = base
        .stages
        .into_iter()
        .enumerate()
        .filter_map(|(index, stage)| {
            let stage = if stage.is_string() {
                json!({"name": stage})
            } else {
                stage
            };
            STAGE.read(stage, &format!("input.blueprint.stages[{index}]"), errors)
        });
    let stages = stages.collect();
    let entries = entries.into_iter().filter_map(|(origin, entry)| {
        ENTRY
            .read(entry, &origin, errors)
            .map(|entry| (origin, entry))
    });
    let (mut status, mut status_origin) = (
        base.status.unwrap_or_else(|| json!({})),
        "input.blueprint.status",
    );
    if let Some(patch) = &input.status {
        merge(&mut status, patch.clone());
        status_origin = "input.status";
    }
    Some(Source {
        stages,
        status,
        status_origin,
        entries: entries.collect(),
    })
}
