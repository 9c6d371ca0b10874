//! The commands that talk to a hub: `doctor`, `status` and `kubeconfig`, as the real binary against real servers.
//!
//! No controller runs here, so that any state can be staged. `lifecycle::status` follows clusters that really move.

pub mod command;
mod doctor;
mod hub;
mod kubeconfig;
mod plants;
mod status;
mod usage;

use anyhow::{Result, ensure};

use self::hub::Hub;

/// `doctor` needs a hub to itself, which the others then use too.
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn on_a_hub_that_was_installed_from_the_shipped_manifests() -> Result<()> {
    testkit::require!("etcd", "kube-apiserver", "kubectl", "vault");
    let hub = &Hub::install().await?;
    let mut failed = Vec::new();
    macro_rules! in_turn {
        ($($scenario:path),* $(,)?) => {$(
            let (name, outcome) = (stringify!($scenario), $scenario(hub).await);
            eprintln!("{name}: {}", outcome.as_ref().map_or_else(|error| format!("{error:#}"), |()| "ok".into()));
            failed.extend(outcome.err().map(|_| name));
        )*};
    }
    in_turn![
        doctor::finds_nothing,
        doctor::finds_each_planted_fault_and_no_other,
        doctor::fails_on_what_it_may_not_check_and_on_warnings_only_if_strict,
        doctor::has_changed_nothing,
        status::tells_each_state_and_who_must_act,
        status::shows_a_tenant_only_its_own,
        status::shows_an_operator_what_has_no_claim,
        status::shows_the_rest_when_something_cannot_be_read_or_believed,
        status::watches_for_changes_until_the_pipe_closes,
        status::reads_a_fleet_of_more_than_one_page,
        kubeconfig::builds_the_admins_under_the_callers_own_token,
        kubeconfig::prints_a_grants_only_while_it_holds,
    ];
    ensure!(failed.is_empty(), "failed: {failed:#?}");
    Ok(())
}
