//! The variables by which a cluster's module recovers from a failed or interrupted run.
//!
//! They are added here and not by the blueprint, so that a platform's own blueprint has them too.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};
use slipway_api::merge;
use slipway_engine::layout::Context;
use slipway_wire as wire;

use crate::terraform::Module;

/// The first revision of the built-in modules that recovers by itself.
pub(crate) const SELF_HEALING_REVISION: u32 = 3;
const TAKEN: &str = "taken";

#[derive(Default)]
pub struct Recovery {
    /// Whether the cluster has never been built, so that what an earlier attempt left may be
    /// imported or removed.
    pub is_first_build: bool,
    /// The addresses whose names the last run of a first build found taken.
    pub taken: BTreeSet<String>,
    /// The keys of the tags that the cluster has been given, and is to have no longer.
    pub dropped_tags: Vec<String>,
}

impl Recovery {
    /// The variables that differ from their defaults, for a layout's `extra_variables`.
    pub fn into_variables(self) -> Map<String, Value> {
        let Self {
            is_first_build,
            taken,
            dropped_tags,
        } = self;
        let variables = [
            is_first_build.then_some(("first_build", json!(true))),
            (!taken.is_empty()).then(|| (TAKEN, json!(taken))),
            (!dropped_tags.is_empty()).then(|| ("dropped_tags", json!(dropped_tags))),
        ];
        variables
            .into_iter()
            .flatten()
            .map(|(name, value)| (name.to_owned(), value))
            .collect()
    }
}

/// Whether the cluster's module is one that takes these variables.
pub fn heals_itself(context: &Context<'_>) -> bool {
    context.module_revision >= SELF_HEALING_REVISION
}

pub fn is_first_build(context: &Context<'_>) -> bool {
    heals_itself(context) && context.is_being_built
}

/// The `desired` Workspace, with those of the `variables` that its module declares.
pub(crate) fn with_variables(desired: Vec<u8>, variables: &Map<String, Value>) -> Vec<u8> {
    if variables.is_empty() {
        return desired;
    }
    let Ok(mut workspace) = wire::decode(&desired) else {
        return desired;
    };
    let Some(arguments) = workspace.pointer_mut("/spec/forProvider") else {
        return desired;
    };
    let Some(module) = arguments["module"]
        .as_str()
        .and_then(|text| Module::read(text).ok())
    else {
        return desired;
    };
    for (name, value) in variables.iter().filter(|(name, _)| module.declares(name)) {
        merge(arguments, json!({"varmap": {name: value}}));
        // A destroy reads every data source first, and would stop at one for something that has
        // gone already.
        if name == TAKEN {
            add_destroy_argument(arguments, "-var=taken=[]");
        }
    }
    wire::encode(&workspace)
}

fn add_destroy_argument(arguments: &mut Value, argument: &str) {
    let earlier = arguments["destroyArgs"].as_array().into_iter().flatten();
    arguments["destroyArgs"] = earlier
        .filter(|it| *it != argument)
        .cloned()
        .chain([argument.into()])
        .collect();
}
