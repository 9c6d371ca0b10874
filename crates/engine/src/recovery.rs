//! Gives the cluster's module the variables by which it recovers from a failed or interrupted run.
//!
//! They are added here and not by the blueprint, so that a platform's own blueprint has them too.

use serde_json::{Value, json};
use slipway_api::merge;
use slipway_wire as wire;
use slipway_workspace::Module;

use crate::layout::Recovery;

/// The `desired` Workspace, with those variables that are due and that its module declares.
pub fn with_variables(desired: Vec<u8>, recovery: &Recovery) -> Vec<u8> {
    let Recovery { is_first_build, taken, dropped_tags } = recovery;
    let due = [
        is_first_build.then(|| ("first_build", json!(true))),
        (!taken.is_empty()).then(|| ("taken", json!(taken))),
        (!dropped_tags.is_empty()).then(|| ("dropped_tags", json!(dropped_tags))),
    ];
    if due.iter().all(Option::is_none) {
        return desired;
    }
    let Ok(mut workspace) = wire::decode(&desired) else { return desired };
    let Some(arguments) = workspace.pointer_mut("/spec/forProvider") else { return desired };
    let Some(module) = arguments["module"].as_str().and_then(|text| Module::read(text).ok()) else { return desired };
    for (name, value) in due.into_iter().flatten().filter(|(name, _)| module.declares(name)) {
        merge(arguments, json!({"varmap": {name: value}}));
        if name == "taken" {
            add_destroy_argument(arguments, "-var=taken=[]");
        }
    }
    wire::encode(&workspace)
}

/// A destroy reads every data source first, and would stop at one for something that has gone already.
fn add_destroy_argument(arguments: &mut Value, argument: &str) {
    let earlier = arguments["destroyArgs"].as_array().into_iter().flatten();
    arguments["destroyArgs"] = earlier.filter(|it| *it != argument).cloned().chain([argument.into()]).collect();
}
