//! The claim's machine pools, as ROSA is given them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use slipway_api::claim::Progress;
use slipway_api::{Diagnostics, Reason, quoted, shortened};
use slipway_engine::layout::{BuilderFailure, Context, FixedValues, Footprint, NodeGroup, Used};

use super::claim::{MachinePool, RESERVED_POOL_NAMES, RosaSpec, Taint};
use super::site::{DEFAULT_DISK_GIB, DEFAULT_SIZE, Site, check_spread};
use super::{catalog, sleep};
use crate::pool_rules::{check_autoscaling, check_none_is_replaced, check_taints};

const RECORD_KEY: &str = "machinePools";
/// The first revision of the module that knows a pool's `spot`.
const SPOT_REVISION: u32 = 3;

/// What ROSA cannot change of a pool.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
struct Machines {
    /// The instance type.
    size: String,
    /// Each node's disk in GiB.
    disk: u32,
    /// A place in the list of private subnets. Without one, the pool spans them all.
    #[serde(skip_serializing_if = "Option::is_none")]
    subnet: Option<usize>,
    /// Whether the nodes are Spot Instances. Absent if they are not.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    spot: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Pool {
    #[serde(flatten)]
    machines: Machines,
    #[serde(flatten)]
    scale: Scale,
    /// The nodes' labels, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    labels: Option<BTreeMap<String, String>>,
    /// The nodes' taints, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    taints: Option<Vec<Taint>>,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
struct Scale {
    /// How many nodes. Absent if the pool autoscales.
    #[serde(skip_serializing_if = "Option::is_none")]
    replicas: Option<u32>,
    /// The fewest nodes, if it autoscales.
    #[serde(skip_serializing_if = "Option::is_none")]
    min: Option<u32>,
    /// The most nodes, if it autoscales.
    #[serde(skip_serializing_if = "Option::is_none")]
    max: Option<u32>,
}

impl Site<'_> {
    /// The pools by their names in ROSA. `load` is the number of first workers in each zone.
    pub fn machine_pools(
        &self,
        spec: &RosaSpec,
        context: &Context<'_>,
        fixed_values: &mut FixedValues<'_>,
        mut load: Vec<u32>,
        footprint: &mut Footprint,
        diagnostics: &mut Diagnostics,
    ) -> BTreeMap<String, Pool> {
        let are_made = context.progress >= Progress::Workspace
            && context.builder_failure != Some(BuilderFailure::FirstBuild);
        let rejected = context.observed.failed_at(Reason::PoolRefused);
        let made: BTreeMap<String, Machines> = are_made
            .then(|| fixed_values.recorded(RECORD_KEY, diagnostics))
            .flatten()
            .unwrap_or_default();
        let is_rejected = |name: &str| {
            rejected.iter().any(|address| match context.is_native() {
                // The provider gives the pool's name in ROSA, which ends in the number of its zone.
                true => address.rsplit_once('-').is_some_and(|(its, _)| its == name),
                false => named_in(address, self.is_classic) == Some(name),
            })
        };
        if context.spec["deletionProtection"] != false
            && let Some(wanted) = &spec.machine_pools
        {
            check_none_is_replaced(wanted, &made, diagnostics);
        }
        let is_asleep = sleep::empties_pools(spec, context, diagnostics);
        let (mut kept, mut machine_pools) = (BTreeMap::new(), BTreeMap::new());
        for (name, pool) in spec.machine_pools.iter().flatten() {
            let field = format!("spec.machinePools.{}", shortened(name, 80).escape_debug());
            check_pool(&field, name, pool, diagnostics);
            if pool.spot == Some(true) {
                self.check_spot(&field, context, diagnostics);
            }
            let Some(machines) =
                self.machines(&field, pool, made.get(name), is_rejected(name), diagnostics)
            else {
                continue;
            };
            let subnets = machines
                .subnet
                .map_or(0..load.len(), |subnet| subnet..subnet + 1);
            let spread = subnets.len() as u32;
            let scale = self.scale(&field, pool, spread, diagnostics);
            let most = scale.max.or(scale.replicas).unwrap_or_default();
            load[subnets.clone()]
                .iter_mut()
                .for_each(|nodes| *nodes = nodes.saturating_add(most / spread));

            let ceiling = if scale.max.is_some() {
                "autoscaling.max"
            } else {
                "count"
            };
            footprint
                .nodes
                .push(Used::new(format!("{field}.{ceiling}"), most));
            footprint.machine_sizes.push(Used::new(
                format!("{field}.machineSize"),
                machines.size.clone(),
            ));
            let count = [scale.min.unwrap_or(most), most];
            footprint.node_groups.push(NodeGroup {
                count,
                vcpus: catalog::vcpus(&machines.size),
            });
            let scale = if is_asleep { Scale::NONE } else { scale };
            // rhcs rejects an empty map or list.
            let in_rosa = |subnet, scale| Pool {
                machines: Machines {
                    subnet,
                    ..machines.clone()
                },
                scale,
                labels: pool.labels.clone().filter(|labels| !labels.is_empty()),
                taints: pool.taints.clone().filter(|taints| !taints.is_empty()),
            };
            if self.is_classic {
                machine_pools.insert(name.clone(), in_rosa(machines.subnet, scale));
            } else {
                let share = scale.share(spread);
                machine_pools.extend(
                    subnets
                        .map(|subnet| (format!("{name}-{subnet}"), in_rosa(Some(subnet), share))),
                );
            }
            kept.insert(name, machines);
        }
        if kept.is_empty() {
            fixed_values.forget(RECORD_KEY);
        } else {
            fixed_values.remember(RECORD_KEY, &kept);
            self.check_room("spec.machinePools", &load, diagnostics);
        }
        machine_pools
    }

    /// The pool's machines. Those of a pool that exists must be the ones that it was `made` with.
    fn machines(
        &self,
        field: &str,
        pool: &MachinePool,
        made: Option<&Machines>,
        is_rejected: bool,
        diagnostics: &mut Diagnostics,
    ) -> Option<Machines> {
        let wanted = Machines {
            size: pool
                .machine_size
                .clone()
                .unwrap_or_else(|| DEFAULT_SIZE.into()),
            disk: pool.disk_size_gib.unwrap_or(DEFAULT_DISK_GIB),
            subnet: self.subnet(field, pool, diagnostics)?,
            spot: pool.spot.unwrap_or_default(),
        };
        self.check_disk(field, Some(wanted.disk), diagnostics);
        catalog::warn_of_unknown_size(
            &format!("{field}.machineSize"),
            &wanted.size,
            self.is_classic,
            diagnostics,
        );
        let Some(made) = made else {
            return Some(wanted);
        };
        let places = self.network.places.as_ref()?;
        let place = |machines: &Machines| {
            machines
                .subnet
                .and_then(|subnet| places.get(subnet))
                .map_or("left out", String::as_str)
                .to_owned()
        };
        let parts = [
            ("machineSize", quoted(&made.size), quoted(&wanted.size)),
            (
                "diskSizeGiB",
                made.disk.to_string(),
                wanted.disk.to_string(),
            ),
            ("spot", made.spot.to_string(), wanted.spot.to_string()),
            (self.place_field(), place(made), place(&wanted)),
        ];
        // rhcs rejects another size or disk for a pool that exists. In another subnet it would be
        // replaced.
        let is_fixed = |part: &str| !is_rejected || part == self.place_field();
        for (part, was, is) in parts
            .into_iter()
            .filter(|(part, was, is)| was != is && is_fixed(part))
        {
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
        Some(wanted)
    }

    fn check_spot(&self, field: &str, context: &Context<'_>, diagnostics: &mut Diagnostics) {
        let field = format!("{field}.spot");
        if !self.is_classic && !context.is_native() {
            let message = "is true, and Terraform's provider cannot make a Hosted cluster's pool of Spot Instances";
            let remedy = "take it out, or claim a cluster that the native builder makes";
            diagnostics.error(field, Reason::NotOffered, message, remedy);
        } else if self.is_classic && context.module_revision < SPOT_REVISION {
            let message = "is true, and this cluster's Terraform module would ignore it";
            let remedy = format!(
                "take it out, or ask the platform team to raise settings.moduleRevision to {SPOT_REVISION}"
            );
            diagnostics.error(field, Reason::ModuleTooOld, message, remedy);
        }
    }

    fn place_field(&self) -> &'static str {
        if self.network.existing.is_some() {
            "subnetId"
        } else {
            "zone"
        }
    }

    /// `Some(None)` for a pool that spans all zones, as any does in a cluster of one.
    fn subnet(
        &self,
        field: &str,
        pool: &MachinePool,
        diagnostics: &mut Diagnostics,
    ) -> Option<Option<usize>> {
        if self.network.has_assumed_place {
            return Some(None);
        }
        let (places, right) = (self.network.places.as_ref()?, self.place_field());
        let mut chosen = None;
        for (part, place) in [("zone", &pool.zone), ("subnetId", &pool.subnet_id)] {
            let Some(place) = place else { continue };
            chosen = places
                .iter()
                .position(|its| its == place)
                .filter(|_| part == right);
            if chosen.is_none() {
                let field = format!("{field}.{part}");
                if !diagnostics.has_error_at(&field) {
                    let message = format!(
                        "{} is not known to be a part of this cluster",
                        quoted(place)
                    );
                    diagnostics.error(
                        field,
                        Reason::PoolElsewhere,
                        message,
                        format!("set {right} to one of {}", places.join(", ")),
                    );
                }
                return None;
            }
        }
        Some(chosen.filter(|_| places.len() > 1))
    }

    fn scale(
        &self,
        field: &str,
        pool: &MachinePool,
        zones: u32,
        diagnostics: &mut Diagnostics,
    ) -> Scale {
        let Some(range) = pool.autoscaling else {
            let count = pool.count.unwrap_or(zones);
            check_spread(&format!("{field}.count"), count, zones, diagnostics);
            return Scale {
                replicas: Some(count),
                min: None,
                max: None,
            };
        };
        check_autoscaling(field, pool.count, range.min..=range.max, diagnostics);
        let field = format!("{field}.autoscaling");
        check_spread(&format!("{field}.min"), range.min, zones, diagnostics);
        check_spread(&format!("{field}.max"), range.max, zones, diagnostics);
        Scale {
            replicas: None,
            min: Some(range.min),
            max: Some(range.max),
        }
    }
}

impl Scale {
    const NONE: Self = Self {
        replicas: Some(0),
        min: None,
        max: None,
    };

    /// One zone's part.
    fn share(self, zones: u32) -> Self {
        let [replicas, min, max] =
            [self.replicas, self.min, self.max].map(|nodes| nodes.map(|nodes| nodes / zones));
        Self { replicas, min, max }
    }
}

fn check_pool(field: &str, name: &str, pool: &MachinePool, diagnostics: &mut Diagnostics) {
    if RESERVED_POOL_NAMES.contains(&name) {
        let message = format!("has a pool named {name}, as ROSA names the first workers");
        diagnostics.error(
            "spec.machinePools",
            Reason::InvalidName,
            message,
            "give the pool another name",
        );
    }
    check_taints(
        field,
        pool.taints.as_deref().unwrap_or_default(),
        diagnostics,
    );
}

/// The claim's name of the pool whose address in the module stands in `text`.
pub fn named_in(text: &str, is_classic: bool) -> Option<&str> {
    let key = text
        .split_once("machine_pool.this[\"")?
        .1
        .split('"')
        .next()?;
    // On a hosted cluster, a pool of the claim becomes one pool for each subnet, with its number at
    // the end.
    Some(if is_classic {
        key
    } else {
        key.rsplit_once('-').map_or(key, |(name, _)| name)
    })
}
