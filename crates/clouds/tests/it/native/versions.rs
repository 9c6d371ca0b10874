//! The question about the version that comes before a native cluster's network.

use rig::{Cloud, Rig, edit};
use serde_json::json;

use super::failures::fail_at;
use super::native;

const CHECK: &str = "version-check";

fn stopped_at_a_wrong_version(cloud: Cloud) -> Rig {
    let mut rig = native(Rig::new(cloud));
    rig.edit_spec(json!({"version": "4.19.99"}));
    rig.until_exists(CHECK);
    let failure = json!({"reason": "VersionNotOffered", "cause": "it is not offered", "remedy": "use 4.19.20", "field": "version"});
    fail_at(&mut rig, CHECK, failure);
    rig
}

#[test]
fn a_wrong_version_stops_a_claim_before_anything_is_made_and_can_be_corrected() {
    for (cloud, region) in [
        (Cloud::Aro, json!({"location": "westus"})),
        (Cloud::Rosa, json!({"region": "eu-west-1"})),
    ] {
        let mut rig = stopped_at_a_wrong_version(cloud);
        rig.reconcile();
        let (_, reason, message) = rig.condition("NetworkReady");
        assert_eq!(reason, "VersionNotOffered");
        assert!(
            message.starts_with("spec.version: it is not offered. The claim's owner must act"),
            "{message}"
        );
        let mut keys = rig.keys();
        keys.retain(|key| !key.contains("-uses-"));
        assert_eq!(keys, ["inputs", "record", CHECK]);

        edit(&mut rig, region);
        edit(&mut rig, json!({"version": "4.19.20"}));
        let rig = rig.built();
        assert!(rig.keys().iter().all(|key| !key.contains(CHECK)));
    }
}

#[test]
fn it_holds_up_a_cluster_on_an_existing_network_too() {
    let subnets = ["subnet-0000000a"];
    let mut rig = native(Rig::new(Cloud::Rosa));
    rig.edit_settings(json!({"limits": {"existingNetworks": subnets}}));
    rig.edit_spec(json!({
        "version": "4.19.20", "apiServerVisibility": "Private", "machineCidr": "10.0.0.0/16",
        "existingNetwork": {"privateSubnetIds": subnets},
    }));
    rig.until_exists(CHECK);
    (0..5).for_each(|_| drop(rig.reconcile()));
    assert!(!rig.has("cluster"));
    assert!(!rig.built().has(CHECK));
}

#[test]
fn a_claim_that_goes_over_to_a_workspace_takes_its_check_away() {
    let mut rig = stopped_at_a_wrong_version(Cloud::Rosa);
    rig.edit_spec(json!({"controlPlaneType": "Classic"}));
    let rig = rig.built();
    assert!(rig.has("workspace") && !rig.has(CHECK));
}

#[test]
fn it_names_the_operators_that_will_get_identities() {
    let mut rig = native(Rig::new(Cloud::Aro));
    rig.edit_spec(json!({"servicePrincipalSecret": null}));
    rig.until_exists(CHECK);
    let asked = rig.get(CHECK)["spec"]["forProvider"]["operators"].clone();
    let rig = rig.built();
    let given = super::arguments(&rig)["managedIdentities"]["operators"].as_object();
    assert_eq!(asked, json!(Vec::from_iter(given.unwrap().keys())));
}

#[test]
fn a_new_composite_removes_the_check_that_an_earlier_one_has_left_at_any_step() {
    let leaves_no_check = |mut rig: Rig| {
        rig.restore(false, true);
        let rig = rig.built();
        let names = rig
            .hub
            .objects
            .values()
            .map(|it| it["metadata"]["name"].to_string());
        assert_eq!(
            Vec::from_iter(names.filter(|name| name.contains(CHECK))),
            [""; 0]
        );
        assert_eq!(rig.condition("Accepted").2, "");
    };
    let mut rig = stopped_at_a_wrong_version(Cloud::Rosa);
    rig.edit_spec(json!({"version": null}));
    leaves_no_check(rig);

    let mut rig = native(Rig::new(Cloud::Aro));
    rig.until_exists("cluster");
    for _ in 0..6 {
        leaves_no_check(rig.clone());
        rig.reconcile();
    }
}

#[test]
fn a_platforms_own_object_does_not_open_the_gate_and_its_input_can_remove_the_check() {
    let early = "resources: [{name: early, stage: Network, template: {apiVersion: example.com/v1, kind: Early}}]";
    let mut rig = stopped_at_a_wrong_version(Cloud::Aro).with_input(early);
    (0..6).for_each(|_| drop(rig.reconcile()));
    assert!(rig.has("early") && !rig.has("resource-group"));
    let mut rig = rig.with_input(&format!("{early}\nremove: [{CHECK}]"));
    (0..8).for_each(|_| drop(rig.reconcile()));
    assert!(rig.has("resource-group") && !rig.has(CHECK));
}
