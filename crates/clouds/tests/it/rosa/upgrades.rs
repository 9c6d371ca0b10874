//! The rig's Workspace reports 4.19.20 until a test says otherwise.

use rig::rosa::claim;
use rig::{Cloud, Rig};
use serde_json::{Value, json};

use super::{edit, further_variables, refused, report};

/// Wanted, running, and on the oldest pool.
fn versions(rig: &Rig) -> Value {
    json!(
        ["wantedVersion", "version", "workerVersion"]
            .map(|field| &rig.hub.composite["status"][field])
    )
}

#[test]
fn status_shows_an_upgrade_reach_the_control_plane_and_then_the_pools() {
    let mut rig = claim(json!({"version": "4.19.20"})).built();
    report(&mut rig, json!({"workerVersion": "4.19.20"}));
    edit(
        &mut rig,
        json!({"version": "4.20.3", "acknowledgeUpgradeTo": "4.20"}),
    );
    assert_eq!(
        further_variables(&rig),
        json!({"wanted_version": "4.20.3", "acknowledged_upgrade": "4.20", "default_pools": ["workers-0", "workers-1", "workers-2"]})
    );
    assert_eq!(versions(&rig), json!(["4.20.3", "4.19.20", "4.19.20"]));
    let upgrading =
        |what: &str| format!("Upgrading {what} from 4.19.20 to 4.20.3. Nobody needs to act.");
    assert_eq!(
        rig.condition("ClusterReady"),
        ("True", "Upgrading", upgrading("the cluster").as_str())
    );
    let next = json!({"version": "4.21.0"});
    assert_eq!(refused(&rig, next.clone()), ["spec.version MinorSkipped"]);

    report(&mut rig, json!({"version": "4.20.3"}));
    assert_eq!(versions(&rig), json!(["4.20.3", "4.20.3", "4.19.20"]));
    assert_eq!(
        rig.condition("ClusterReady").2,
        upgrading("the machine pools")
    );
    let mut unreported = rig.clone();
    unreported.get_mut("workspace")["status"].take();
    unreported.reconcile();
    assert_eq!(versions(&unreported), versions(&rig));
    assert_eq!(refused(&rig, next.clone()), ["spec.version MinorSkipped"]);

    report(&mut rig, json!({"workerVersion": "4.20.3"}));
    assert_eq!(rig.condition("ClusterReady").1, "Available");
    edit(&mut rig, next);
}

#[test]
fn a_downgrade_or_a_skipped_minor_is_refused_also_when_the_claim_had_no_version() {
    for rig in [
        Rig::settled(Cloud::Rosa),
        claim(json!({"version": "4.19.20"})).built(),
    ] {
        for (version, code) in [
            ("4.19.9", "Downgrade"),
            ("4.18.99", "Downgrade"),
            ("4.21.0", "MinorSkipped"),
            ("5.1.0", "MinorSkipped"),
        ] {
            assert_eq!(
                refused(&rig, json!({"version": version})),
                [format!("spec.version {code}")]
            );
        }
        for version in ["4.19.20", "4.19.100", "4.20.0"] {
            edit(&mut rig.clone(), json!({"version": version}));
        }
    }
}

#[test]
fn the_running_version_decides_and_the_last_wanted_one_stands_in_for_it() {
    let mut rig = claim(json!({"version": "4.19.20"})).built();
    // An upgrade that has not begun can be called off.
    edit(&mut rig, json!({"version": "4.19.22"}));
    edit(&mut rig, json!({"version": "4.19.20"}));
    // One that was made from elsewhere does not make the claim wrong.
    report(&mut rig, json!({"version": "4.20.1-rc.2"}));
    assert_eq!(rig.condition("Accepted").0, "True");
    assert_eq!(
        refused(&rig, json!({"version": "4.19.22"})),
        ["spec.version Downgrade"]
    );

    rig.restore(true, true);
    assert_eq!(
        refused(&rig, json!({"version": "4.19.1"})),
        ["spec.version Downgrade"]
    );
}

#[test]
fn a_cluster_that_is_not_built_yet_takes_any_version() {
    let mut rig = claim(json!({"version": "4.30.0"}));
    rig.until_exists("workspace");
    edit(
        &mut rig,
        json!({"version": "4.18.1", "channel": "eus-4.18"}),
    );
    assert_eq!(
        (
            &rig.varmap()["wanted_version"],
            rig.varmap().get("channel_pending")
        ),
        (&json!("4.18.1"), None)
    );
}

#[test]
fn a_new_channel_goes_before_the_new_version() {
    let mut rig = claim(json!({"version": "4.19.20", "channel": "stable-4.19"})).built();
    report(&mut rig, json!({"channel": "stable-4.19"}));
    assert_eq!(
        refused(&rig, json!({"version": "4.20.3"})),
        ["spec.channel VersionNotInChannel"]
    );
    edit(
        &mut rig,
        json!({"version": "4.20.3", "channel": "stable-4.20"}),
    );
    assert_eq!(rig.varmap()["channel_pending"], true);

    report(&mut rig, json!({"channel": "stable-4.20"}));
    assert_eq!(rig.varmap().get("channel_pending"), None);
    rig.restore(true, true);
    rig.reconcile();
    assert_eq!(
        rig.varmap().get("channel_pending"),
        None,
        "a lost status is no new channel"
    );
}

/// Terraform would delete the first workers if it let go of their pools.
#[test]
fn the_default_pools_stay_in_the_module_once_they_have_been_there() {
    let mut rig = claim(json!({"version": "4.19.20", "zones": ["use2-az1"]})).built();
    edit(&mut rig, json!({"version": null}));
    assert_eq!(
        further_variables(&rig),
        json!({"default_pools": ["workers"]})
    );
    assert_eq!(
        rig.get("workspace")["spec"]["forProvider"]["destroyArgs"],
        json!(["-var=default_pools=[]"])
    );

    report(&mut rig, json!({"workerVersion": "4.19.20"}));
    rig.edit_record(json!({"fixed": {"release": null}}));
    rig.reconcile();
    assert_eq!(
        further_variables(&rig),
        json!({"default_pools": ["workers"]})
    );
}
