//! How small a ROSA cluster becomes outside its active hours.

use slipway_api::claim::Progress;
use slipway_api::{Diagnostics, Reason};
use slipway_engine::layout::Context;

use super::claim::RosaSpec;
use super::workers::can_be_scaled;
use crate::adoption;

/// ROSA needs this many nodes without taints, for its own operators.
const FEWEST_WORKERS: u32 = 2;
const FIELD: &str = "spec.activeHours";

/// The fewest first workers that can be spread over the zones.
pub fn fewest_workers(zones: u32) -> u32 {
    zones.max(FEWEST_WORKERS)
}

/// Whether the claim's pools are to have no nodes now.
pub fn empties_pools(
    spec: &RosaSpec,
    context: &Context<'_>,
    diagnostics: &mut Diagnostics,
) -> bool {
    let needs_pools = spec.common.active_hours.is_some()
        && adoption::workers_outside_pools(FEWEST_WORKERS, context) < FEWEST_WORKERS;
    if needs_pools {
        diagnostics.warn(
            FIELD,
            Reason::TooFewWorkers,
            format!("shrinks no pool, because ROSA needs {FEWEST_WORKERS} workers and the cluster has fewer outside the claim's pools"),
            "add a pool with `rosa create machinepool`",
        );
    }
    context.is_asleep && !needs_pools
}

/// How many of the `count` first workers the builder is asked for now.
pub fn first_workers(
    count: u32,
    zones: u32,
    spec: &RosaSpec,
    context: &Context<'_>,
    diagnostics: &mut Diagnostics,
) -> u32 {
    let fewest = fewest_workers(zones);
    if spec.common.active_hours.is_none() || spec.common.adopt.is_some() || count <= fewest {
        return count;
    }
    if !can_be_scaled(spec, context) {
        let message =
            format!("would not shrink the {count} first workers, which a Workspace cannot scale");
        // Once a Workspace has them, the pools can still sleep.
        if context.progress < Progress::Workspace {
            let remedy = format!(
                "set spec.workers.count to {fewest}, and put the other nodes in spec.machinePools"
            );
            diagnostics.error(FIELD, Reason::NotOffered, message, remedy);
        } else {
            let remedy = format!(
                "scale them to {fewest} with `rosa edit machinepool`, and put the other nodes in spec.machinePools"
            );
            diagnostics.warn(FIELD, Reason::NotOffered, message, remedy);
        }
        return count;
    }
    if context.is_asleep { fewest } else { count }
}
