//! AroMachinePools: an ARO cluster's machine pools, and the number of its first workers.
//!
//! A pool is one MachineSet for each zone, with this object's mark. Of any other MachineSet only
//! `replicas` is ever written, and only of those that the installer made for workers.

mod health;
mod limits;
mod machine_set;
mod plan;
mod spread;
mod template;
mod write;

use slipway_api::Reason;
use slipway_api::provider::{ARO_WORKERS_PER_ADDRESS, AroMachinePools, VaultEntryRef};

use self::machine_set::MachineSet;
use self::write::Write;
use super::cluster::Problem;
use super::day_two::{self, Due};
use crate::Error;
use crate::runtime::{Context, ExternalClient, Observation};
use crate::spoke::Marks;
use crate::spoke::credential::{self, UsesEntry};

type Cx = Context<AroMachinePools>;

pub(super) struct AroPools;

impl ExternalClient for AroPools {
    type Resource = AroMachinePools;
    type Plan = Option<Due<Write>>;

    fn external_name(pools: &AroMachinePools) -> String {
        let entry = &pools.spec.for_provider.cluster.credentials;
        format!("{entry}#{}", marks(pools).stem)
    }

    async fn observe(&self, cx: &mut Cx) -> Result<Observation<Self::Plan>, Error> {
        if cx.is_terminating() {
            cx.event(
                Reason::LeftInPlace,
                "left the cluster's machines as they are",
            );
            return Ok(Observation::absent(None));
        }
        cx.at_provider.failure = None;
        let due = find_due(cx).await;
        due.map(Due::into_observation)
            .map_err(|problem| problem.record(&mut cx.at_provider.failure))
    }

    async fn update(&self, cx: &mut Cx, plan: Self::Plan) -> Result<(), Error> {
        let Some(due) = plan else { return Ok(()) };
        let done = carry_out(due).await;
        done.map_err(|problem| problem.record(&mut cx.at_provider.failure))
    }

    async fn delete(&self, _: &mut Cx, _: Self::Plan) -> Result<(), Error> {
        Ok(())
    }

    async fn maintain(&self, cx: &mut Cx) {
        credential::maintain(cx, &cluster_entry(cx)).await;
    }

    async fn on_deleted(&self, cx: &mut Cx) {
        credential::remove_if_last_user(cx, &cluster_entry(cx)).await;
    }
}

impl UsesEntry for AroMachinePools {
    fn uses_entry(&self, entry: &VaultEntryRef) -> bool {
        self.spec.for_provider.cluster.credentials == *entry
    }
}

fn cluster_entry(cx: &Cx) -> VaultEntryRef {
    cx.resource.spec.for_provider.cluster.credentials.clone()
}

fn marks(pools: &AroMachinePools) -> Marks {
    Marks::of(pools, pools.spec.for_provider.owner.as_deref())
}

async fn find_due(cx: &mut Cx) -> Result<Due<Write>, Problem> {
    let (spec, marks) = (cx.resource.spec.for_provider.clone(), marks(&cx.resource));
    plan::check(&spec)?;
    let session = day_two::connect(cx, &spec.cluster).await?;
    let sets = MachineSet::list(&session, &marks).await?;
    let total = |of: fn(&MachineSet) -> u32| sets.iter().map(of).reduce(u32::saturating_add);
    cx.at_provider.workers = total(MachineSet::replicas);
    cx.at_provider.ready_workers = total(MachineSet::ready);

    let mut plan = plan::Plan::new(&spec, &sets);
    let (mut writes, mut is_holding) = (Vec::new(), false);
    match limits::check_fewest(&sets, &plan) {
        Ok(()) => {
            is_holding = limits::keep_working_machines(&sets, &mut plan);
            let limit = spec.max_workers.unwrap_or(ARO_WORKERS_PER_ADDRESS);
            limits::fit_into(limit, &sets, &mut plan);
            writes = write::due(&session, &marks, &mut plan).await?;
        }
        Err(problem) => plan.problems.insert(0, problem),
    }
    let health = health::observe(&session, &plan).await?;
    let holding = is_holding
        .then(|| "keeping machines that are to go, until three other workers are ready".into());
    let progress = holding.or(health.progress);
    day_two::show_progress(cx, progress.map(|it| (Reason::Scaling, it)));
    Ok(Due {
        session,
        writes,
        problem: plan.problems.into_iter().next().or(health.problem),
    })
}

async fn carry_out(due: Due<Write>) -> Result<(), Problem> {
    let send_all = async {
        for write in due.writes {
            write.send(&due.session).await?;
        }
        Ok(())
    };
    day_two::unless_raced(send_all.await)?;
    due.problem.map_or(Ok(()), Err)
}
