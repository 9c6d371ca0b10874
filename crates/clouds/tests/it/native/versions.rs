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
