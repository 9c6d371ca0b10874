//! Works out what each MachineSet that this object manages is to be.

use std::collections::BTreeMap;

use slipway_api::provider::{ARO_POOL_NAME_LENGTH, AroMachinePoolsParameters, AroPool};
use slipway_api::{Reason, quoted};
use slipway_clients::hub::Fields;

use super::machine_set::MachineSet;
use super::spread;
use super::template::Template;
use crate::kinds::cluster::Problem;

const POOLS: &str = "machinePools";
const COUNT: &str = "workerCount";

#[derive(Default)]
pub(super) struct Plan<'a> {
    pub targets: Vec<Target<'a>>,
    /// Our sets that no pool needs any more.
    pub surplus: Vec<&'a MachineSet>,
    /// A pool with a problem is left as it is, and does not hold up the others.
    pub problems: Vec<Problem>,
}

pub(super) struct Target<'a> {
    pub name: String,
    pub existing: Option<&'a MachineSet>,
    /// `None` for a set of the installer's.
    pub template: Option<Template<'a>>,
    /// The fewest and the most machines. An autoscaler chooses if they differ.
    pub range: [u32; 2],
}

impl Target<'_> {
    pub fn autoscales(&self) -> bool {
        self.range[0] < self.range[1]
    }

    /// The autoscaler does not itself bring a set back into its range.
    pub fn replicas(&self) -> u32 {
        let present = self.existing.map_or(0, MachineSet::replicas);
        present.max(self.range[0]).min(self.range[1])
    }

    pub fn is_regular(&self) -> bool {
        self.template
            .as_ref()
            .is_none_or(|it| it.pool.spot != Some(true))
    }
}

/// Checks what the CRD's schema does not.
pub(super) fn check(spec: &AroMachinePoolsParameters) -> Result<(), Problem> {
    for (name, pool) in &spec.machine_pools {
        let is_plain = |c: char| matches!(c, 'a'..='z' | '0'..='9' | '-');
        let is_name = (1..=ARO_POOL_NAME_LENGTH).contains(&name.len())
            && name.chars().all(is_plain)
            && name.trim_matches('-') == name;
        let remedy = if !is_name {
            format!(
                "name it with up to {ARO_POOL_NAME_LENGTH} lower-case letters, digits and inner hyphens"
            )
        } else if pool.count.is_some() == pool.autoscaling.is_some() {
            "give it either count or autoscaling".into()
        } else if pool.autoscaling.is_some_and(|it| it.min > it.max) {
            "lower its autoscaling.min, or raise its autoscaling.max".into()
        } else {
            continue;
        };
        let what = format!("has an invalid pool, {}", quoted(name));
        return Err(Problem::invalid(POOLS, &what, remedy));
    }
    Ok(())
}

impl<'a> Plan<'a> {
    pub fn new(spec: &'a AroMachinePoolsParameters, sets: &'a [MachineSet]) -> Self {
        let mut plan = Self::default();
        if let Some(count) = spec.worker_count {
            plan.add(first_workers(count, sets));
        }
        let mut planned = Vec::new();
        for (name, pool) in &spec.machine_pools {
            let targets = of_pool(name, pool, spec, sets);
            planned.extend(targets.is_ok().then_some(name.as_str()));
            plan.add(targets);
        }
        let is_surplus = |set: &&MachineSet| {
            let is_decided =
                |pool: &str| planned.contains(&pool) || !spec.machine_pools.contains_key(pool);
            set.pool().is_some_and(is_decided) && plan.target_of(set).is_none()
        };
        plan.surplus = sets.iter().filter(is_surplus).collect();
        plan
    }

    fn add(&mut self, targets: Result<Vec<Target<'a>>, Problem>) {
        match targets {
            Ok(targets) => self.targets.extend(targets),
            Err(problem) => self.problems.push(problem),
        }
    }

    pub fn target_of(&self, set: &MachineSet) -> Option<&Target<'a>> {
        self.targets.iter().find(|it| it.name == set.name())
    }

    /// Whether the set stays as it is.
    pub fn leaves(&self, set: &MachineSet) -> bool {
        self.target_of(set).is_none() && !self.removes(set.name())
    }

    pub fn removes(&self, name: &str) -> bool {
        self.surplus.iter().any(|set| set.name() == name)
    }
}

fn first_workers(count: u32, sets: &[MachineSet]) -> Result<Vec<Target<'_>>, Problem> {
    let sets = Vec::from_iter(sets.iter().filter(|set| set.is_installers()));
    if sets.is_empty() {
        let cause = "the cluster no longer has the MachineSets of its first workers, so their number cannot be set";
        return Err(Problem::failed(Reason::NoWorkerTemplate, cause)
            .remedy("make one again, named <infrastructure id>-worker-<region><zone>")
            .at(COUNT));
    }
    if let Some(set) = sets.iter().find(|set| set.autoscaled_to().is_some()) {
        let cause = format!(
            "somebody's MachineAutoscaler scales the MachineSet {}, so the number of the first workers is left to it",
            quoted(set.name())
        );
        return Err(Problem::failed(Reason::MachineSetNotOurs, cause)
            .remedy("delete that MachineAutoscaler, and use a pool with autoscaling instead")
            .at(COUNT));
    }
    let counts = spread::towards(count, sets.iter().map(|set| set.replicas()).collect());
    let targets = sets.into_iter().zip(counts).map(|(set, count)| Target {
        name: set.name().into(),
        existing: Some(set),
        template: None,
        range: [count; 2],
    });
    Ok(targets.collect())
}

fn of_pool<'a>(
    pool_name: &'a str,
    pool: &'a AroPool,
    spec: &'a AroMachinePoolsParameters,
    sets: &'a [MachineSet],
) -> Result<Vec<Target<'a>>, Problem> {
    let mut targets = Vec::new();
    for source in sources(pool_name, pool, sets)? {
        let template = Template {
            pool_name,
            pool,
            tags: &spec.tags,
            source,
        };
        let name = template.name();
        let existing = sets.iter().find(|set| set.name() == name);
        if existing.is_some_and(|set| !set.is_ours) {
            let cause = format!(
                "the pool {pool_name} needs the MachineSet {}, which exists and has another owner mark or none",
                quoted(&name)
            );
            return Err(Problem::failed(Reason::MachineSetNotOurs, cause)
                .remedy("give the pool another name, or delete that MachineSet")
                .at(POOLS));
        }
        targets.push(Target {
            name,
            existing,
            template: Some(template),
            range: [0; 2],
        });
    }
    let [fewest, most] = match pool.autoscaling {
        Some(range) => [range.min, range.max].map(|it| spread::evenly(it, targets.len())),
        None => {
            let present = targets
                .iter()
                .map(|it| it.existing.map_or(0, MachineSet::replicas));
            let counts = spread::towards(pool.count.unwrap_or_default(), present.collect());
            [counts.clone(), counts]
        }
    };
    for ((target, fewest), most) in targets.iter_mut().zip(fewest).zip(most) {
        target.range = [fewest, most];
    }
    Ok(targets)
}

/// For each zone of the pool, the set to copy from. The installer's comes first, because anybody
/// else's may be special. The pool's own comes last, so that it keeps a zone that has no other.
fn sources<'a>(
    pool_name: &str,
    pool: &AroPool,
    sets: &'a [MachineSet],
) -> Result<Vec<&'a MachineSet>, Problem> {
    let is_usable = |set: &&MachineSet| {
        let is_plain = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        (set.pool() == Some(pool_name) || (!set.is_ours && set.is_regular()))
            && !set.object.is_terminating()
            // Both become part of a name, and so of a URL.
            && !set.infrastructure().is_empty()
            && is_plain(set.infrastructure())
            && is_plain(set.zone())
    };
    let mut usable = Vec::from_iter(sets.iter().filter(is_usable));
    usable.sort_by_key(|set| (!set.is_installers(), set.is_ours));
    let mut by_zone = BTreeMap::new();
    for set in usable {
        by_zone.entry(set.zone()).or_insert(set);
    }
    if by_zone.is_empty() {
        let cause = format!(
            "the cluster has no MachineSet of regular workers to copy for the pool {pool_name}"
        );
        return Err(Problem::failed(Reason::NoWorkerTemplate, cause)
            .remedy("make one on the cluster, as Microsoft's guide to MachineSets shows")
            .at(POOLS));
    }
    let Some(zone) = &pool.zone else {
        return Ok(by_zone.into_values().collect());
    };
    by_zone
        .get(zone.as_str())
        .map(|set| vec![*set])
        .ok_or_else(|| {
            let cause = format!(
                "the pool {pool_name} asks for the zone {zone}, where the cluster has no workers"
            );
            Problem::failed(Reason::PoolElsewhere, cause)
                .remedy("remove the pool, and add one without a zone or in a zone of the cluster's")
                .at(POOLS)
        })
}
