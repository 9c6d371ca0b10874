//! What a claim says when its AroCluster or RosaCluster reports a failure.

use rig::{CANARY, Cloud, Rig, edit};
use serde_json::{Value, json};
use slipway_api::merge;

use super::{arguments, native};

/// Has the provider report this `status.atProvider.failure`, and reconciles.
pub fn fail(rig: &mut Rig, failure: Value) {
    fail_at(rig, "cluster", failure);
}

pub fn fail_at(rig: &mut Rig, key: &str, failure: Value) {
    let (reason, cause) = (
        failure["reason"].as_str().unwrap(),
        failure["cause"].as_str().unwrap(),
    );
    if rig.get(key)["status"].is_null() {
        rig.set_condition(key, "Ready", "False", reason, cause);
    }
    rig.set_condition(key, "Synced", "False", "ReconcileError", cause);
    merge(
        rig.get_mut(key),
        json!({"status": {"atProvider": {"failure": failure}}}),
    );
    rig.reconcile();
}

fn unbuilt(cloud: Cloud) -> Rig {
    let mut rig = native(Rig::new(cloud));
    rig.until_exists("cluster");
    rig
}

#[test]
fn each_failure_names_its_cause_and_who_must_act() {
    let sku = "Azure refused to create the cluster (the status is 400): InvalidParameter: The selected SKU 'Standard_D4s_v5' is restricted in region 'eastus'";
    let taken = "OpenShift Cluster Manager refused to create the cluster (the status is 400): Duplicate cluster name";
    let with_remedy = |reason: &str, field: &str| json!({"reason": reason, "cause": "it is so", "remedy": "do this", "field": field});
    let cases = [
        (
            Cloud::Aro,
            json!({"reason": "CloudRefused", "cause": sku}),
            "SizeNotOffered",
            "spec.workers.machineSize: ",
        ),
        (
            Cloud::Aro,
            with_remedy("VersionNotOffered", "version"),
            "VersionNotOffered",
            "settings.azure.version: ",
        ),
        (
            Cloud::Aro,
            with_remedy("PrincipalRefused", "servicePrincipal"),
            "PrincipalRefused",
            "spec.servicePrincipalSecret: ",
        ),
        (
            Cloud::Aro,
            json!({"reason": "CreateFailed", "cause": "Azure failed: InternalServerError"}),
            "Retrying",
            "Nobody needs to act.",
        ),
        (
            Cloud::Rosa,
            json!({"reason": "Throttled", "cause": "too many"}),
            "Retrying",
            "Nobody needs to act.",
        ),
        (
            Cloud::Rosa,
            with_remedy("SubnetsUnfit", "network"),
            "SubnetsUnfit",
            "The platform team must act: do this",
        ),
        (
            Cloud::Rosa,
            json!({"reason": "CloudRefused", "cause": taken}),
            "AlreadyExists",
            "Find out whose it is",
        ),
        (
            Cloud::Rosa,
            json!({"reason": "InvalidProviderConfig", "cause": "no spec.aws"}),
            "InvalidProviderConfig",
            "The platform team",
        ),
    ];
    for (cloud, failure, wanted_reason, words) in cases {
        let mut rig = unbuilt(cloud);
        fail(&mut rig, failure);
        let (status, reason, message) = rig.condition("ClusterReady");
        assert_eq!((status, reason), ("False", wanted_reason), "{message}");
        assert!(message.contains(words), "{message}");
        assert!(
            !["Workspace", "state", "module"]
                .iter()
                .any(|word| message.contains(word)),
            "{message}"
        );
    }
}

#[test]
fn a_secret_that_the_cloud_quotes_does_not_reach_the_claim() {
    let mut rig = unbuilt(Cloud::Aro);
    fail(
        &mut rig,
        json!({"reason": "CloudRefused", "cause": format!("the value {CANARY} is odd")}),
    );
    let message = rig.condition("ClusterReady").2;
    assert!(
        message.contains("is odd") && !message.contains(CANARY),
        "{message}"
    );
}

#[test]
fn a_refused_pool_is_named_and_can_be_corrected() {
    let mut rig = native(Rig::new(Cloud::Rosa));
    rig.edit_spec(json!({"machinePools": {"gpu": {"machineSize": "g5.xlarge"}}}));
    let mut rig = rig.built();
    let failure = json!({"reason": "PoolRefused", "cause": "no such type", "remedy": "correct it", "field": "machinePools", "pools": ["gpu-0"]});
    fail(&mut rig, failure);
    assert_eq!(rig.phase(), "Ready");
    assert!(
        rig.condition("ClusterReady")
            .2
            .starts_with("spec.machinePools.gpu: no such type")
    );
    edit(
        &mut rig,
        json!({"machinePools": {"gpu": {"machineSize": "g5.2xlarge"}}}),
    );
    assert_eq!(
        arguments(&rig)["machinePools"]["gpu-0"]["size"],
        "g5.2xlarge"
    );
}

#[test]
fn a_correction_that_came_too_late_can_be_taken_back() {
    let mut rig = unbuilt(Cloud::Aro);
    fail(
        &mut rig,
        json!({"reason": "ConnectionLost", "cause": "no answer"}),
    );
    edit(
        &mut rig,
        json!({"workers": {"machineSize": "Standard_D8s_v5"}}),
    );
    let mut rig = rig.built();
    fail(
        &mut rig,
        json!({"reason": "FixedValueChanged", "cause": "differs", "remedy": "put it back", "field": "workers.machineSize"}),
    );
    edit(&mut rig, json!({"workers": null}));
    assert_eq!(arguments(&rig)["workers"]["machineSize"], "Standard_D4s_v5");
}
