//! Only the hub knows which range a pool gave a cluster, so a preview works with an example. This
//! keeps the example out of a plan's verdicts and warnings.

use slipway_api::{Diagnostic, Reason};
use slipway_engine::Preview;

use super::Sides;
use super::cluster::{built, with_spec};
use crate::simulator::Claim;

/// The cluster against which to judge an edit that names a range. It has the range in the old
/// claim's status. If there is none, it is taken to have the named one, with a warning.
pub fn with_named_range(
    sides: &Sides<'_>,
    old: &Claim,
    new: &Claim,
    example: Preview,
) -> (Preview, Option<Diagnostic>) {
    let ranges = old.kind.network_ranges();
    let Some(ranges) = ranges.filter(|_| example.footprint.is_range_from_pool) else {
        return (example, None);
    };
    let field = ranges.network.field;
    let wanted = new.source.spec();
    if wanted[field].is_null() {
        return (example, None);
    }
    let assigned = &old.source.document.value["status"]["addressRanges"][0];
    let mut spec = old.source.spec();
    spec[field] = if assigned.is_string() {
        assigned
    } else {
        &wanted[field]
    }
    .clone();
    let doubt = assigned.is_null().then(|| {
        Diagnostic::new(
            format!("spec.{field}"),
            Reason::FixedField,
            "is refused unless it is the range that the address pool gave the cluster",
            "compare it with what `slipway status` shows, or leave it out",
        )
    });
    match built(sides, &with_spec(old, spec), new) {
        Some((cluster, false)) => (cluster, doubt),
        _ => (example, None),
    }
}

/// Rewords a warning that quotes the example.
pub fn without_example_range(mut warning: Diagnostic, cluster: &Preview) -> Diagnostic {
    let footprint = &cluster.footprint;
    let examples = footprint.ranges.iter();
    for example in examples.filter(|it| footprint.is_range_from_pool && it.field == warning.field) {
        let range = example.value.to_string();
        warning.message = warning
            .message
            .replace(&range, "the range from the earlier pool");
    }
    warning
}
