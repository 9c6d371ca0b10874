//! Whether the machines that have been asked for have come.

use slipway_api::{Reason, quoted};
use slipway_clients::hub::Fields;
use slipway_clients::spoke::Session;

use super::machine_set::{MachineSet, SET_LABEL};
use super::plan::Plan;
use crate::kinds::cluster::Problem;
use crate::kinds::day_two::words;

const MACHINES: &str =
    "/apis/machine.openshift.io/v1beta1/namespaces/openshift-machine-api/machines";

#[derive(Default)]
pub(super) struct Health {
    /// What is under way.
    pub progress: Option<String>,
    pub problem: Option<Problem>,
}

pub(super) async fn observe(session: &Session, plan: &Plan<'_>) -> Result<Health, Problem> {
    let sets = || plan.targets.iter().filter_map(|target| target.existing);
    let mut health = Health::default();
    for set in sets().filter(|set| set.ready() < set.replicas()) {
        health.progress = Some("waiting for new machines to become nodes".into());
        health.problem = failure_in(session, set).await?;
        if health.problem.is_some() {
            break;
        }
    }
    Ok(health)
}

async fn failure_in(session: &Session, set: &MachineSet) -> Result<Option<Problem>, Problem> {
    let selector = format!("{SET_LABEL}={}", set.name());
    let machines = session.list(MACHINES, &selector).await?;
    let failed = machines
        .iter()
        .find(|it| it["status"]["phase"] == "Failed" && !it.is_terminating());
    Ok(failed.map(|machine| {
        let cause = format!(
            "the machine {} has failed: {}",
            quoted(machine.name()),
            words(&machine["status"]["errorMessage"])
        );
        let remedy = "remove the cause, such as a lack of quota, and delete the failed Machines in \
                      openshift-machine-api, which are then made again; or remove the pool";
        Problem::failed(Reason::MachinesFailed, cause).remedy(remedy)
    }))
}
