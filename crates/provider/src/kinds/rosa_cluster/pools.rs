//! The pools of a hosted cluster: those of the spec, and the first workers. All others are left alone.

use std::collections::BTreeSet;

use slipway_api::Reason;
use slipway_api::provider::{ControlPlaneType, RosaClusterParameters, RosaPool};

use super::KnownRosa;
use super::steps::{Step, Steps};
use crate::cloud::CloudError;
use crate::cloud::cluster_manager::{Cluster, ClusterManager, Pool, Scale};
use crate::kinds::cluster::Problem;

const FIELD: &str = "machinePools";

/// ROSA names them `workers`, or `workers-0` and so on if there are several zones.
fn is_first(name: &str) -> bool {
    let zone = name.strip_prefix("workers");
    zone.is_some_and(|zone| {
        zone.is_empty()
            || zone
                .strip_prefix('-')
                .is_some_and(|it| it.parse::<u8>().is_ok())
    })
}

/// A Classic cluster's pools are of another kind, and are not read.
pub(super) async fn read(
    manager: &impl ClusterManager,
    cluster: &Cluster,
) -> Result<Vec<Pool>, CloudError> {
    match cluster.control_plane_type {
        ControlPlaneType::Hosted => manager.pools(&cluster.id).await,
        ControlPlaneType::Classic => Ok(Vec::new()),
    }
}

/// The most workers that the pools which this object does not manage can grow to.
pub(super) fn other_workers(
    cluster: &Cluster,
    existing: &[Pool],
    known: &KnownRosa,
) -> Option<u32> {
    if cluster.control_plane_type == ControlPlaneType::Classic {
        return cluster.workers.count;
    }
    let others = existing
        .iter()
        .filter(|pool| !known.pools.contains(&pool.name));
    let most = others.map(|pool| match pool.scale {
        Scale::Fixed(max) | Scale::Between { max, .. } => max,
    });
    Some(most.fold(0, u32::saturating_add))
}

/// The pools that this object upgrades.
pub(super) fn managed<'a>(
    spec: &RosaClusterParameters,
    existing: &'a [Pool],
    known: &KnownRosa,
) -> Vec<&'a Pool> {
    let is_ours = |pool: &&Pool| {
        known.pools.contains(&pool.name) || (spec.adopt.is_none() && is_first(&pool.name))
    };
    existing.iter().filter(is_ours).collect()
}

/// The pools of the spec that exist.
pub(super) fn named_in(spec: &RosaClusterParameters, existing: &[Pool]) -> BTreeSet<String> {
    let names = existing.iter().map(|pool| pool.name.clone());
    names
        .filter(|name| spec.machine_pools.contains_key(name) && !is_first(name))
        .collect()
}

pub(super) fn forget_deleted(
    spec: &RosaClusterParameters,
    existing: &[Pool],
    known: &mut KnownRosa,
) {
    known.pools.retain(|name| {
        spec.machine_pools.contains_key(name) || existing.iter().any(|pool| pool.name == *name)
    });
}

/// Capacity is added before any is taken away.
pub(super) fn plan(
    spec: &RosaClusterParameters,
    cluster: &Cluster,
    existing: &[Pool],
    known: &KnownRosa,
    steps: &mut Steps,
) {
    if cluster.control_plane_type == ControlPlaneType::Classic {
        let refusal = Problem::invalid(
            FIELD,
            "is set, and a Classic cluster's pools are not managed",
            "take it out",
        );
        return steps.report((!spec.machine_pools.is_empty()).then_some(refusal));
    }
    for (name, wanted) in &spec.machine_pools {
        let found = existing.iter().find(|pool| pool.name == *name);
        match step_for(spec, name, wanted, found, known) {
            Ok(step) => step.into_iter().for_each(|step| steps.push(step)),
            Err(problem) => steps.report(problem.of_pools(vec![name.clone()])),
        }
    }
    plan_first_workers(spec, existing, known, steps);
    let is_dropped = |pool: &&Pool| {
        known.pools.contains(&pool.name) && !spec.machine_pools.contains_key(&pool.name)
    };
    existing
        .iter()
        .filter(is_dropped)
        .for_each(|pool| steps.push(Step::DeletePool(pool.name.clone())));
}

fn step_for(
    spec: &RosaClusterParameters,
    name: &str,
    wanted: &RosaPool,
    found: Option<&Pool>,
    known: &KnownRosa,
) -> Result<Option<Step>, Problem> {
    let refusal = |what: &str, remedy: &str| {
        Problem::failed(Reason::PoolRefused, format!("the pool {name} {what}"))
            .remedy(remedy)
            .at(FIELD)
    };
    let subnet = spec.network.private_subnet_ids.get(wanted.subnet as usize);
    let subnet = subnet.ok_or_else(|| {
        refusal(
            "names a subnet that the cluster does not have",
            "correct its subnet",
        )
    })?;
    let scale = match (wanted.replicas, wanted.min, wanted.max) {
        (Some(replicas), None, None) => Scale::Fixed(replicas),
        (None, Some(min), Some(max)) => Scale::Between { min, max },
        _ => {
            return Err(refusal(
                "needs either replicas, or min and max",
                "set one or the other",
            ));
        }
    };
    let mut taints = wanted.taints.clone();
    taints.sort();
    let new = Pool {
        name: name.to_owned(),
        subnet: subnet.clone(),
        size: wanted.size.clone(),
        disk: Some(wanted.disk),
        is_spot: wanted.spot,
        scale,
        labels: wanted.labels.clone(),
        taints,
        version: None,
    };
    match found {
        _ if is_first(name) => Err(refusal(
            "has a name that ROSA keeps for the first workers",
            "give it another name",
        )),
        None => Ok(Some(Step::CreatePool(new))),
        Some(_) if !known.pools.contains(name) => Err(refusal(
            "exists, and was made by somebody else",
            "give yours another name",
        )
        .because(Reason::NotOurs)),
        Some(old)
            if (&old.subnet, &old.size, old.disk.or(new.disk), old.is_spot)
                != (&new.subnet, &new.size, new.disk, new.is_spot) =>
        {
            let machines = format!(
                "has {} {}machines with {} GiB in {}, which cannot change",
                old.size,
                if old.is_spot { "spot " } else { "" },
                old.disk.unwrap_or(wanted.disk),
                old.subnet
            );
            Err(refusal(
                &machines,
                "put those values back; for other machines, add a pool of another name",
            ))
        }
        Some(old)
            if (old.scale, &old.labels, &old.taints) == (new.scale, &new.labels, &new.taints) =>
        {
            Ok(None)
        }
        Some(old) => Ok(Some(Step::UpdatePool(Box::new([old.clone(), new])))),
    }
}

/// Only a new count is applied, so that what somebody has scaled by hand is not undone unasked.
fn plan_first_workers(
    spec: &RosaClusterParameters,
    existing: &[Pool],
    known: &KnownRosa,
    steps: &mut Steps,
) {
    let Some(count) = spec
        .workers
        .count
        .filter(|count| spec.adopt.is_none() && Some(*count) != known.worker_count)
    else {
        return;
    };
    let first: Vec<&Pool> = existing
        .iter()
        .filter(|pool| is_first(&pool.name))
        .collect();
    let pools = first.len() as u32;
    if pools == 0 || !count.is_multiple_of(pools) {
        let what = format!("cannot be spread evenly over the first workers' {pools} pools");
        return steps.report(Problem::invalid(
            "workers.count",
            &what,
            "use a multiple of that, or add a machine pool",
        ));
    }
    let scale = Scale::Fixed(count / pools);
    let changes = first
        .into_iter()
        .filter(|pool| pool.scale != scale)
        .map(|pool| {
            [
                pool.clone(),
                Pool {
                    scale,
                    ..pool.clone()
                },
            ]
        });
    steps.push(Step::ScaleFirstWorkers(count, changes.collect()));
}

pub(super) fn refused(name: &str, error: CloudError) -> Problem {
    Problem::if_rejected(error, |problem| {
        let remedy =
            "correct the pool, or take it out. The cluster and its other pools are unharmed";
        problem
            .because(Reason::PoolRefused)
            .remedy(remedy)
            .at(FIELD)
            .of_pools(vec![name.to_owned()])
    })
}

pub(super) fn not_deleted(error: CloudError) -> Problem {
    Problem::if_rejected(error, |problem| {
        let remedy = "remove what ROSA objects to, or put the pool back. It runs, and is billed, until it is deleted";
        problem
            .because(Reason::PoolNotDeleted)
            .remedy(remedy)
            .at(FIELD)
    })
}
