//! A claim that adopts a cluster.

use rig::fields::{adopted_id, adoption};
use rig::platform::{places, undisturbed};
use rig::{Cloud, Rig, edit};
use serde_json::json;
use slipway_api::merge;

use super::{arguments, assert_provider_reads_all};

fn claim(cloud: Cloud) -> Rig {
    let mut rig = Rig::new(cloud);
    rig.edit_spec(json!({"adopt": {"id": adopted_id(cloud)}, "adminSecret": null, "servicePrincipalSecret": null}));
    rig.edit_settings(json!({"limits": {"adoptable": [adopted_id(cloud)]}}));
    rig
}

fn report(rig: &mut Rig, outputs: serde_json::Value) {
    merge(
        rig.get_mut("cluster"),
        json!({"status": {"atProvider": {"outputs": outputs}}}),
    );
}

#[test]
fn it_composes_no_network_and_gives_the_cluster_none_of_the_platforms_defaults() {
    for cloud in Cloud::BOTH {
        let mut rig = claim(cloud);
        let defaults = json!({"aro": {"fips": true}, "rosa": {"machinePools": {"infra": {}}}});
        rig.edit_settings(json!({"tags": {"cost": "platform"}, "defaults": defaults}));
        let rig = rig.built();
        let mut keys = rig.keys();
        keys.retain(|key| !key.contains("-uses-"));
        assert_eq!(
            keys,
            [
                "cluster",
                "inputs",
                "publication",
                "record",
                "registration",
                "seed"
            ]
        );
        assert_eq!(arguments(&rig)["adopt"], json!({"id": adopted_id(cloud)}));
        for field in [
            "tags",
            "fips",
            "machinePools",
            "version",
            "podCidr",
            "clusterName",
        ] {
            assert_eq!(arguments(&rig).get(field), None, "{field}");
        }
        assert_provider_reads_all(&rig);
    }
}

#[test]
fn only_a_listed_cluster_can_be_adopted_and_an_adopted_one_stays_when_the_list_shrinks() {
    for cloud in Cloud::BOTH {
        let unlisted = json!({"limits": {"adoptable": null}});
        let mut waiting = claim(cloud);
        waiting.until_exists("cluster");
        for mut rig in [claim(cloud), waiting] {
            rig.edit_settings(unlisted.clone());
            assert_eq!(places(&rig.refusal()), [("spec.adopt.id", "OutsideLimits")]);
        }
        let mut adopted = claim(cloud).built();
        adopted.edit_settings(unlisted);
        undisturbed(&mut adopted);
    }
}

#[test]
fn a_cluster_cannot_change_between_adopted_and_built() {
    for cloud in Cloud::BOTH {
        let mut adopted = claim(cloud).built();
        adopted.edit_spec(json!({"adopt": null}));
        assert!(places(&adopted.refusal()).contains(&("spec.adopt", "FixedField")));
        let mut built = Rig::settled(cloud);
        built.edit_spec(json!({"adopt": {"id": adopted_id(cloud)}}));
        assert!(built.refusal_codes().contains(&"FixedField"));
    }
}

#[test]
fn a_claim_that_differs_can_be_corrected() {
    let mut rig = claim(Cloud::Aro);
    rig.until_exists("cluster");
    let failure = json!({"reason": "ClusterDiffers", "cause": "fips is false, and the cluster has true", "remedy": "correct it", "field": "adopt"});
    super::failures::fail(&mut rig, failure);
    let (_, reason, message) = rig.condition("ClusterReady");
    assert_eq!(reason, "ClusterDiffers");
    assert!(
        message.contains("the cluster has true. The claim's owner must act"),
        "{message}"
    );
    edit(&mut rig, json!({"fips": true, "location": "westus"}));
    assert_eq!(
        (&arguments(&rig)["fips"], &arguments(&rig)["location"]),
        (&json!(true), &json!("westus"))
    );
}

#[test]
fn a_cluster_that_the_hub_has_already_keeps_its_name_there_through_a_restore() {
    let mut rig = claim(Cloud::Aro);
    rig.until_exists("cluster");
    report(
        &mut rig,
        json!({"hubName": "legacy-prod", "hubOwner": "old/mark"}),
    );
    let mut rig = rig.built();
    for _ in 0..2 {
        let registration = &rig.get("registration")["spec"]["forProvider"];
        let names = ["clusterName", "adopt", "adoptFrom"].map(|field| registration[field].clone());
        assert_eq!(
            names,
            [json!("legacy-prod"), json!(true), json!("old/mark")]
        );
        assert_eq!(
            rig.get("seed")["spec"]["forProvider"]["clusterName"],
            "legacy-prod"
        );
        rig.restore(true, true);
        rig.settle();
    }
}

#[test]
fn pools_go_into_the_subnets_that_the_provider_reports_and_stay_there() {
    let mut rig = claim(Cloud::Rosa);
    rig.until_exists("cluster");
    report(
        &mut rig,
        json!({"workerSubnetIDs": "subnet-0000000a,subnet-0000000b"}),
    );
    let mut rig = rig.built();
    report(&mut rig, json!({"workerSubnetIDs": "subnet-0000000b"}));
    edit(&mut rig, json!({"machinePools": {"gpu": {"count": 2}}}));
    assert_eq!(
        arguments(&rig)["network"]["privateSubnetIds"],
        json!(["subnet-0000000a", "subnet-0000000b"])
    );
    assert_eq!(
        Vec::from_iter(arguments(&rig)["machinePools"].as_object().unwrap().keys()),
        ["gpu-0", "gpu-1"]
    );
    rig.edit_spec(json!({"workers": {"count": 6}}));
    assert_eq!(rig.refusal_codes(), ["FixedField"]);
}

#[test]
fn a_classic_cluster_is_adopted_without_pools_and_upgrades() {
    let mut rig = claim(Cloud::Rosa);
    rig.edit_spec(json!({"controlPlaneType": "Classic"}));
    let mut rig = rig.built();
    assert_eq!(arguments(&rig)["controlPlaneType"], "Classic");
    rig.edit_spec(json!({"version": "4.19.21", "machinePools": {"gpu": {}}}));
    assert_eq!(
        places(&rig.refusal()),
        [
            ("spec.machinePools", "NotOffered"),
            ("spec.version", "NotOffered")
        ]
    );
}

#[test]
fn the_claim_is_not_deletable_until_the_wish_to_keep_the_cluster_has_reached_its_object() {
    for cloud in Cloud::BOTH {
        let mut rig = claim(cloud);
        rig.edit_spec(adoption(cloud));
        rig.edit_spec(json!({"deletionProtection": false}));
        let mut rig = rig.built();
        assert_eq!(arguments(&rig)["adopt"]["destroyWithObject"], true);
        assert_eq!(
            rig.condition("Deletable").2,
            "Deleting the claim destroys the cluster."
        );

        rig.edit_spec(json!({"adopt": {"destroyWithClaim": false}, "podCidr": "nonsense"}));
        rig.refusal();
        assert_eq!(rig.condition("Deletable").1, "OrphanPending");
        rig.edit_spec(json!({"podCidr": null}));
        rig.reconcile();
        assert_eq!(rig.condition("Deletable").1, "OrphanPending");
        rig.reconcile();
        assert_eq!(rig.condition("Deletable").1, "LeavesCluster");
    }
}

#[test]
fn only_the_very_id_allows_an_adoption() {
    for cloud in Cloud::BOTH {
        let id = adopted_id(cloud);
        let group = id
            .rsplit_once("/providers/")
            .map_or(&id[..8], |(group, _)| group);
        let mut rig = claim(cloud);
        rig.edit_settings(json!({"limits": {"adoptable": ["*", format!("{}*", &id[..8]), group]}}));
        assert_eq!(places(&rig.refusal()), [("spec.adopt.id", "OutsideLimits")]);
        rig.edit_settings(json!({"limits": {"adoptable": [id.to_uppercase()]}}));
        rig.until_exists("cluster");
    }
}

#[test]
fn a_cluster_that_the_hub_has_already_stays_in_its_cluster_set() {
    for cloud in Cloud::BOTH {
        let mut rig = claim(cloud);
        rig.edit_settings(
            json!({"fleet": {"clusterSet": "new", "addons": {"searchCollector": false}}}),
        );
        let mut rig = rig.built();
        let values = |rig: &Rig| {
            ["clusterSet", "addons"]
                .map(|field| rig.get("registration")["spec"]["forProvider"][field].clone())
        };
        assert_eq!(values(&rig)[0], "new");
        report(&mut rig, json!({"hubName": "known"}));
        rig.reconcile();
        assert_eq!(json!(values(&rig)), json!([null, null]));
    }
}

#[test]
fn the_limits_count_the_workers_that_the_claim_does_not_describe() {
    for cloud in Cloud::BOTH {
        let mut rig = claim(cloud);
        rig.edit_settings(json!({"limits": {"maxWorkers": 10}}));
        rig.until_exists("cluster");
        report(&mut rig, json!({"workerSubnetIDs": "subnet-0000000a"}));
        let mut rig = rig.built();
        report(&mut rig, json!({"unmanagedWorkers": "9"}));
        if cloud == Cloud::Rosa {
            rig.edit_spec(json!({"machinePools": {"gpu": {"count": 2}}}));
            assert_eq!(
                places(&rig.refusal()),
                [("spec.machinePools.gpu.count", "OutsideLimits")]
            );
            edit(&mut rig, json!({"machinePools": {"gpu": {"count": 1}}}));
        }
        report(&mut rig, json!({"unmanagedWorkers": "11"}));
        rig.reconcile();
        assert_eq!(rig.condition("Accepted").1, "OutOfPolicy");
    }
}
