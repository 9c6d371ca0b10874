//! Keeps a cluster within the numbers of workers that Microsoft supports.
//!
//! A cluster that somebody else has taken outside them may still be changed for the better.

use slipway_api::Reason;
use slipway_api::provider::{
    ARO_FEWEST_WORKERS, ARO_WORKERS_PER_ADDRESS, AroMachinePoolsParameters,
};

use super::machine_set::MachineSet;
use super::plan::Plan;
use crate::kinds::cluster::Problem;

pub(super) fn check(
    spec: &AroMachinePoolsParameters,
    sets: &[MachineSet],
    plan: &Plan<'_>,
) -> Result<(), Problem> {
    let untouched = || {
        let is_untouched =
            |set: &&MachineSet| plan.target_of(set).is_none() && !plan.removes(set.name());
        sets.iter().filter(is_untouched)
    };
    let regular = |set: &MachineSet| if set.is_regular() { set.replicas() } else { 0 };
    let planned = plan.targets.iter().filter(|it| it.is_regular());
    let fewest = sum(untouched()
        .map(regular)
        .chain(planned.map(|it| it.range[0])));
    if fewest < ARO_FEWEST_WORKERS && fewest < sum(sets.iter().map(regular)) {
        let cause = format!(
            "the cluster could be left with {fewest} workers that are not spot machines, and Microsoft supports no \
             fewer than {ARO_FEWEST_WORKERS}, so no machine is changed"
        );
        return Err(Problem::failed(Reason::TooFewWorkers, cause)
            .remedy("scale the first workers up again, or keep a pool with that many"));
    }

    let ceiling = |set: &MachineSet| set.replicas().max(set.autoscaled_to().unwrap_or_default());
    let planned = plan.targets.iter().map(|it| it.range[1]);
    let most = sum(untouched().map(ceiling).chain(planned));
    let limit = spec.max_workers.unwrap_or(ARO_WORKERS_PER_ADDRESS);
    if most > limit && most > sum(sets.iter().map(ceiling)) {
        let cause = format!(
            "with all its MachineSets the cluster could grow to {most} workers, and it can carry {limit}, so no \
             machine is changed"
        );
        return Err(Problem::failed(Reason::NoRoom, cause)
            .remedy("ask for fewer, or shrink the MachineSets that were made inside the cluster"));
    }
    Ok(())
}

fn sum(numbers: impl Iterator<Item = u32>) -> u32 {
    numbers.fold(0, u32::saturating_add)
}
