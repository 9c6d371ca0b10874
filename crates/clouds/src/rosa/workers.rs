//! A ROSA cluster's workers: those that it starts with, and then the claim's machine pools.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use slipway_api::Diagnostics;
use slipway_engine::layout::{Context, FixedValues, Footprint, NodeGroup, Used};

use super::claim::RosaSpec;
use super::pools::Pool;
use super::site::{DEFAULT_DISK_GIB, DEFAULT_SIZE, Site, check_spread};
use super::{catalog, sleep};
use crate::adoption;

pub const COUNT_KEY: &str = "workerCount";

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Values {
    /// How many first workers the cluster is to have.
    worker_count: u32,
    /// Their instance type.
    worker_size: String,
    /// Their disk. Absent for ROSA's default of 300.
    #[serde(rename = "workerDiskGiB", skip_serializing_if = "Option::is_none")]
    worker_disk_gib: Option<u32>,
    /// The claim's pools, by their names in ROSA. A hosted pool has one zone, so the claim's `gpu` is `gpu-0`, `gpu-1`
    /// and `gpu-2`. Absent if there are none.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    machine_pools: BTreeMap<String, Pool>,
}

/// The first workers of an adopted cluster are not Slipway's.
pub fn can_be_scaled(spec: &RosaSpec, context: &Context<'_>) -> bool {
    context.is_native() && spec.common.adopt.is_none()
}

pub fn resolve(
    site: &Site<'_>,
    spec: &RosaSpec,
    context: &Context<'_>,
    fixed_values: &mut FixedValues<'_>,
    footprint: &mut Footprint,
    diagnostics: &mut Diagnostics,
) -> Option<Values> {
    let workers = spec.workers.clone().unwrap_or_default();
    let zones = site
        .network
        .places
        .as_ref()
        .map(|places| places.len() as u32);
    let is_adopted = spec.common.adopt.is_some();
    // Until the subnets of an adopted cluster are known, it is laid out without its pools.
    let zones = zones.or(is_adopted.then_some(1));
    let wanted = workers.count.or(zones.map(|zones| {
        if is_adopted {
            2
        } else {
            sleep::fewest_workers(zones)
        }
    }));
    let count = match can_be_scaled(spec, context) {
        true => wanted,
        false => fixed_values.keep(COUNT_KEY, diagnostics, |_| wanted),
    };
    let size = fixed_values.keep_value("workerSize", diagnostics, || {
        workers.machine_size.unwrap_or_else(|| DEFAULT_SIZE.into())
    });
    let disk = fixed_values.keep_unless("workerDiskGiB", None, diagnostics, |_| {
        Some(
            workers
                .disk_size_gib
                .filter(|disk| *disk != DEFAULT_DISK_GIB),
        )
    });
    site.check_disk("spec.workers", disk.flatten(), diagnostics);
    if let Some(size) = &size {
        catalog::warn_of_unknown_size(
            "spec.workers.machineSize",
            size,
            site.is_classic,
            diagnostics,
        );
        footprint
            .machine_sizes
            .push(Used::new("spec.workers.machineSize", size.clone()));
    }
    let (count, zones) = count.zip(zones)?;
    let counted = adoption::workers_outside_pools(count, context);
    footprint
        .nodes
        .push(Used::new("spec.workers.count", counted));
    footprint.node_groups.push(NodeGroup {
        count: [count; 2],
        vcpus: size.as_deref().and_then(catalog::vcpus),
    });
    if !is_adopted {
        check_spread("spec.workers.count", count, zones, diagnostics);
    }
    let load = vec![count / zones; zones as usize];
    site.check_room("spec.workers.count", &load, diagnostics);

    let machine_pools =
        site.machine_pools(spec, context, fixed_values, load, footprint, diagnostics);
    Some(Values {
        worker_count: sleep::first_workers(count, zones, spec, context, diagnostics),
        worker_size: size?,
        worker_disk_gib: disk?,
        machine_pools,
    })
}
