//! A claim's labels for its ManagedCluster. Where the platform sets the same key, the platform
//! wins.

use slipway_api::names::is_label_value;
use slipway_api::{Diagnostics, Reason, quoted};

use super::Context;
use super::tags::{entries, place};

/// The built-in blueprints set these.
const OWN_LABELS: [&str; 2] = ["cloud", "vendor"];

pub fn check(context: &Context<'_>, diagnostics: &mut Diagnostics) {
    for (key, value) in entries(&context.spec["fleetLabels"]) {
        let field = place("fleetLabels", key);
        let is_overridden = OWN_LABELS.contains(&key)
            || context
                .settings
                .fleet
                .labels
                .get(key)
                .is_some_and(|its| its != value);
        if !is_label_value(value) {
            let remedy = "use at most 63 letters, digits, and inner '-', '_' and '.'";
            diagnostics.error(
                field,
                Reason::InvalidName,
                format!("{} cannot be a label's value", quoted(value)),
                remedy,
            );
        } else if is_overridden {
            diagnostics.warn(
                field,
                Reason::Overridden,
                "has no effect, because the platform sets this label",
                "remove it",
            );
        }
    }
}
