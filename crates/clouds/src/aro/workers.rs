//! An ARO cluster's workers: those that it is built with, and what an AroMachinePools makes of them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use slipway_api::claim::Progress;
use slipway_api::provider::{
    ARO_FEWEST_WORKERS, ARO_MOST_WORKERS, ARO_WORKERS_PER_ADDRESS, AroPool,
};
use slipway_api::{Diagnostics, Reason};
use slipway_engine::layout::{BuilderFailure, Context, FixedValues, Footprint, NodeGroup, Used};

use super::claim::{AroSpec, Egress};
use super::latch::ever;
use super::{catalog, pools};
use crate::adoption;

pub const DEFAULT_COUNT: u32 = 3;
pub const DEFAULT_SIZE: &str = "Standard_D4s_v5";
pub const DEFAULT_DISK_GIB: u32 = 128;
/// Microsoft asks for at most 120 nodes, with the control plane, before a cluster is deleted.
const MOST_AT_DELETION: u32 = 117;
const COUNT_FIELD: &str = "spec.workers.count";
/// The number that the cluster is built with.
const COUNT_KEY: &str = "workerCount";
/// Slipway sets the number of the first workers.
const SCALED_KEY: &str = "scalesWorkers";
/// The cluster has an AroMachinePools.
const MANAGED_KEY: &str = "managesWorkers";

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Values {
    /// How many workers the cluster starts with.
    worker_count: u32,
    /// Their size.
    pub worker_size: String,
    /// Their disk.
    #[serde(rename = "workerDiskGiB")]
    worker_disk_gib: u32,
    /// Whether the cluster has an AroMachinePools, as it does from its first pool or change of the count on.
    manages_workers: bool,
    /// How many first workers it is to have now. Absent while Slipway has never had to change their number.
    #[serde(skip_serializing_if = "Option::is_none")]
    scaled_worker_count: Option<u32>,
    /// The most workers in all. Absent unless the cluster can have more than one outbound address carries.
    #[serde(skip_serializing_if = "Option::is_none")]
    max_workers: Option<u32>,
    /// The claim's pools as they are to be now, so without nodes while the cluster sleeps. Absent if there are none.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    machine_pools: BTreeMap<String, AroPool>,
}

pub struct Workers {
    pub values: Values,
    /// The most that the claim can have while it is awake.
    pub most: u32,
}

/// Adds the workers to `footprint`, at the size that they have while the cluster is awake.
pub fn resolve(
    spec: &AroSpec,
    context: &Context<'_>,
    fixed_values: &mut FixedValues<'_>,
    footprint: &mut Footprint,
    diagnostics: &mut Diagnostics,
) -> Option<Workers> {
    let written = spec.workers.clone().unwrap_or_default();
    let (wanted, is_adopted) = (
        written.count.unwrap_or(DEFAULT_COUNT),
        spec.common.adopt.is_some(),
    );
    let built = built_count(wanted, context, fixed_values, diagnostics);
    let disk = fixed_values.keep_value("workerDiskGiB", diagnostics, || {
        written.disk_size_gib.unwrap_or(DEFAULT_DISK_GIB)
    });
    let size = fixed_values.keep_value("workerSize", diagnostics, || {
        written.machine_size.unwrap_or_else(|| DEFAULT_SIZE.into())
    });
    if is_adopted && wanted != built {
        let message = format!(
            "was {built} when the cluster was adopted and is now {wanted}, and an adopted cluster's first workers \
             are left alone"
        );
        let remedy = "put the old value back; to get more workers, add a pool to spec.machinePools";
        diagnostics.error(COUNT_FIELD, Reason::FixedField, message, remedy);
    }

    let first = adoption::workers_outside_pools(wanted, context);
    footprint.nodes.push(Used::new(COUNT_FIELD, first));
    footprint.node_groups.push(NodeGroup {
        count: [wanted; 2],
        vcpus: size.as_deref().and_then(catalog::vcpus),
    });
    let used = size
        .clone()
        .map(|size| Used::new("spec.workers.machineSize", size));
    footprint.machine_sizes.extend(used);
    let mut machine_pools = pools::resolve(spec, context, fixed_values, footprint, diagnostics);
    let most = machine_pools
        .values()
        .map(pools::most)
        .fold(wanted, u32::saturating_add);
    let max_workers = (spec.egress == Some(Egress::UserDefinedRouting)).then_some(ARO_MOST_WORKERS);
    check_total(most, max_workers, diagnostics);

    let mut target = wanted;
    if context.is_asleep {
        target = ARO_FEWEST_WORKERS;
        for pool in machine_pools.values_mut() {
            (pool.count, pool.autoscaling) = (Some(0), None);
        }
    }
    // Until the claim needs another number, what somebody has scaled from inside is left alone.
    let is_scaled = !is_adopted && (wanted != built || target != built);
    let is_scaled = ever(SCALED_KEY, is_scaled, fixed_values, diagnostics);
    // The object stays, because deleting it would leave the last pool's machines behind.
    let is_managed = is_scaled || !machine_pools.is_empty();
    let values = Values {
        manages_workers: ever(MANAGED_KEY, is_managed, fixed_values, diagnostics),
        worker_count: built,
        worker_size: size?,
        worker_disk_gib: disk?,
        scaled_worker_count: is_scaled.then_some(target),
        max_workers,
        machine_pools,
    };
    Some(Workers { values, most })
}

/// The builder keeps the count that it has, unless it has failed in a way that another could mend.
fn built_count(
    wanted: u32,
    context: &Context<'_>,
    fixed_values: &mut FixedValues<'_>,
    diagnostics: &mut Diagnostics,
) -> u32 {
    let count = |spec: &serde_json::Value| spec["workers"]["count"].as_u64();
    let is_open = match context.builder_failure {
        Some(BuilderFailure::FirstBuild) => true,
        Some(BuilderFailure::FixedValueChanged) => context
            .accepted
            .is_some_and(|it| count(it) != count(context.spec)),
        None => context.progress < Progress::Workspace,
    };
    let recorded = (!is_open).then(|| fixed_values.recorded(COUNT_KEY, diagnostics));
    let built = recorded.flatten().unwrap_or(wanted);
    fixed_values.remember(COUNT_KEY, &built);
    built
}

fn check_total(most: u32, max_workers: Option<u32>, diagnostics: &mut Diagnostics) {
    let (limit, why) = match max_workers {
        Some(limit) => (limit, "Microsoft supports"),
        None => (ARO_WORKERS_PER_ADDRESS, "its one outbound address carries"),
    };
    if most > limit && !diagnostics.has_error_at(COUNT_FIELD) {
        let message = format!("could grow the cluster to {most} workers, and {why} {limit}");
        let remedy = "ask for fewer nodes, of a larger size if need be";
        diagnostics.error("spec.machinePools", Reason::NoRoom, message, remedy);
    } else if most > MOST_AT_DELETION && max_workers.is_some() {
        let message = format!(
            "could grow the cluster to {most} workers, and ARO may fail to delete one with over {MOST_AT_DELETION}"
        );
        let remedy = "shrink the pools before the claim is deleted or ends";
        diagnostics.warn("spec.machinePools", Reason::OutOfBounds, message, remedy);
    }
}
