//! The claim's machine pools, with every default filled in.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use slipway_api::claim::Progress;
use slipway_api::provider::{AroPool, NodeRange};
use slipway_api::{Diagnostics, Reason, quoted, shortened};
use slipway_engine::layout::{Context, FixedValues, Footprint, NodeGroup, Used};

use super::catalog;
use super::claim::{AroSpec, MachinePool};
use super::workers::{DEFAULT_COUNT, DEFAULT_DISK_GIB, DEFAULT_SIZE};
use crate::pool_rules;

const RECORD_KEY: &str = "machinePools";

/// What a pool keeps. A MachineSet would give another value only to its new machines.
#[derive(Serialize, Deserialize)]
struct Machines {
    size: String,
    disk: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    zone: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    spot: bool,
}

impl Machines {
    fn of(pool: &AroPool) -> Self {
        Self {
            size: pool.machine_size.clone(),
            disk: pool.disk_size_gib,
            zone: pool.zone.clone(),
            spot: pool.spot == Some(true),
        }
    }

    /// Each field of the claim, with its value as a message shows it.
    fn parts(&self) -> [(&'static str, String); 4] {
        [
            ("machineSize", quoted(&self.size)),
            ("diskSizeGiB", self.disk.to_string()),
            (
                "zone",
                self.zone.as_deref().map_or("left out".into(), quoted),
            ),
            ("spot", self.spot.to_string()),
        ]
    }
}

/// The most nodes that a pool can have.
pub fn most(pool: &AroPool) -> u32 {
    pool.autoscaling
        .map(|it| it.max)
        .or(pool.count)
        .unwrap_or_default()
}

pub fn resolve(
    spec: &AroSpec,
    context: &Context<'_>,
    fixed_values: &mut FixedValues<'_>,
    footprint: &mut Footprint,
    diagnostics: &mut Diagnostics,
) -> BTreeMap<String, AroPool> {
    let made: BTreeMap<String, Machines> = (context.progress >= Progress::Built)
        .then(|| fixed_values.recorded(RECORD_KEY, diagnostics))
        .flatten()
        .unwrap_or_default();
    let mut pools = BTreeMap::new();
    for (name, written) in spec.machine_pools.iter().flatten() {
        let field = format!("spec.machinePools.{}", shortened(name, 80).escape_debug());
        check(&field, written, diagnostics);
        let pool = with_defaults(written);
        if let Some(made) = made.get(name) {
            check_kept(&field, made, &Machines::of(&pool), diagnostics);
        }
        let size_field = format!("{field}.machineSize");
        catalog::warn_of_unknown_pool_size(&size_field, &pool.machine_size, diagnostics);
        let (ceiling, fewest) = match pool.autoscaling {
            Some(range) => ("autoscaling.max", range.min),
            None => ("count", most(&pool)),
        };
        footprint
            .nodes
            .push(Used::new(format!("{field}.{ceiling}"), most(&pool)));
        footprint
            .machine_sizes
            .push(Used::new(size_field, pool.machine_size.clone()));
        footprint.node_groups.push(NodeGroup {
            count: [fewest, most(&pool)],
            vcpus: catalog::vcpus(&pool.machine_size),
        });
        pools.insert(name.clone(), pool);
    }
    if context.spec["deletionProtection"] != false {
        pool_rules::check_none_is_replaced(&pools, &made, diagnostics);
    }
    if pools.is_empty() {
        fixed_values.forget(RECORD_KEY);
    } else {
        let kept = pools.iter().map(|(name, pool)| (name, Machines::of(pool)));
        fixed_values.remember(RECORD_KEY, &BTreeMap::from_iter(kept));
    }
    pools
}

fn with_defaults(pool: &MachinePool) -> AroPool {
    AroPool {
        count: pool
            .autoscaling
            .is_none()
            .then(|| pool.count.unwrap_or(DEFAULT_COUNT)),
        autoscaling: pool.autoscaling.map(|it| NodeRange {
            min: it.min,
            max: it.max,
        }),
        machine_size: pool
            .machine_size
            .clone()
            .unwrap_or_else(|| DEFAULT_SIZE.into()),
        disk_size_gib: pool.disk_size_gib.unwrap_or(DEFAULT_DISK_GIB),
        zone: pool.zone.clone(),
        spot: pool.spot.filter(|it| *it),
        labels: pool.labels.clone().unwrap_or_default(),
        taints: pool.taints.clone().unwrap_or_default(),
    }
}

fn check(field: &str, pool: &MachinePool, diagnostics: &mut Diagnostics) {
    if let Some(range) = pool.autoscaling {
        pool_rules::check_autoscaling(field, pool.count, range.min..=range.max, diagnostics);
    }
    pool_rules::check_taints(
        field,
        pool.taints.as_deref().unwrap_or_default(),
        diagnostics,
    );
}

fn check_kept(field: &str, made: &Machines, wanted: &Machines, diagnostics: &mut Diagnostics) {
    for ((part, was), (_, is)) in made.parts().into_iter().zip(wanted.parts()) {
        if was != is {
            let message = format!(
                "was {was} when the pool was made and is now {is}, which cannot be applied in place"
            );
            let remedy = "put the old value back; to get the change, add a pool of another name, and then remove this one";
            diagnostics.error(
                format!("{field}.{part}"),
                Reason::FixedField,
                message,
                remedy,
            );
        }
    }
}
