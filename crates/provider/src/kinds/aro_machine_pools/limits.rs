//! Keeps a cluster within the numbers of workers that Microsoft supports.
//!
//! A cluster that somebody else has taken outside them may still be changed for the better.

use slipway_api::Reason;
use slipway_api::provider::ARO_FEWEST_WORKERS;
use slipway_clients::hub::Fields;

use super::machine_set::MachineSet;
use super::plan::{Plan, Target};
use crate::kinds::cluster::Problem;

/// Refuses a plan that asks for too few regular workers.
pub(super) fn check_fewest(sets: &[MachineSet], plan: &Plan<'_>) -> Result<(), Problem> {
    let untouched = regular(sets).filter(|set| plan.leaves(set));
    let planned = plan.targets.iter().filter(|it| it.is_regular());
    let fewest = sum(untouched
        .map(MachineSet::replicas)
        .chain(planned.map(|it| it.range[0])));
    if fewest < ARO_FEWEST_WORKERS && fewest < sum(regular(sets).map(MachineSet::replicas)) {
        let cause = format!(
            "the cluster could be left with {fewest} workers that are not spot machines, and Microsoft supports no \
             fewer than {ARO_FEWEST_WORKERS}, so no machine is changed"
        );
        return Err(Problem::failed(Reason::TooFewWorkers, cause)
            .remedy("scale the first workers up again, or keep a pool with that many"));
    }
    Ok(())
}

/// A machine that is asked for may never come. So working ones stay until enough others work.
/// Returns whether the plan had to leave a set out.
pub(super) fn keep_working_machines(sets: &[MachineSet], plan: &mut Plan<'_>) -> bool {
    let ready_after = |set: &MachineSet| match plan.target_of(set) {
        // An autoscaler may go down to its floor at once.
        Some(target) => set.ready().min(target.range[0]),
        None if plan.removes(set.name()) => 0,
        None => set.ready(),
    };
    if sum(regular(sets).map(ready_after)) >= ARO_FEWEST_WORKERS {
        return false;
    }
    let losing = regular(sets).filter(|set| ready_after(set) < set.ready());
    let kept = Vec::from_iter(losing.map(MachineSet::name));
    plan.targets.retain(|it| !kept.contains(&it.name.as_str()));
    plan.surplus.retain(|set| !kept.contains(&set.name()));
    !kept.is_empty()
}

/// Lets the sets grow only into the room that there is, a machine at a time and in turn. So a
/// cluster whose other sets have grown while it slept still wakes as far as it can.
pub(super) fn fit_into(limit: u32, sets: &[MachineSet], plan: &mut Plan<'_>) {
    // How far somebody else's autoscaler may go is theirs to answer for.
    let others = sum(live(sets)
        .filter(|set| plan.leaves(set))
        .map(MachineSet::replicas));
    let has = |target: &Target<'_>| {
        target
            .existing
            .map_or(0, MachineSet::ceiling)
            .min(target.range[1])
    };
    let mut granted = Vec::from_iter(plan.targets.iter().map(has));
    let mut room = limit
        .saturating_sub(others)
        .saturating_sub(sum(granted.iter().copied()));
    let wanted = sum(plan.targets.iter().map(|it| it.range[1]));
    let mut lacking = wanted.saturating_sub(sum(granted.iter().copied()));
    if lacking <= room {
        return;
    }
    while room > 0 {
        for (most, target) in granted.iter_mut().zip(&plan.targets) {
            if room > 0 && *most < target.range[1] {
                (*most, room, lacking) = (*most + 1, room - 1, lacking - 1);
            }
        }
    }
    for (most, target) in granted.into_iter().zip(&mut plan.targets) {
        target.range = [target.range[0].min(most), most];
    }
    let cause = format!(
        "the cluster can carry {limit} workers and other MachineSets have {others}, so it gets {lacking} fewer than \
         are asked for"
    );
    let remedy = "ask for fewer, or shrink the MachineSets that were made inside the cluster";
    plan.problems
        .push(Problem::failed(Reason::NoRoom, cause).remedy(remedy));
}

fn live(sets: &[MachineSet]) -> impl Iterator<Item = &MachineSet> {
    sets.iter().filter(|set| !set.object.is_terminating())
}

fn regular(sets: &[MachineSet]) -> impl Iterator<Item = &MachineSet> {
    live(sets).filter(|set| set.is_regular())
}

fn sum(numbers: impl Iterator<Item = u32>) -> u32 {
    numbers.fold(0, u32::saturating_add)
}
