//! An `Aro` claim's upgrades, pools and count of workers, under both builders.

use rig::fields::adopted_id;
use rig::platform::{places, warnings};
use rig::{Cloud, Rig, edit};
use serde::Deserialize;
use serde_json::{Value, json};
use slipway_api::merge;
use slipway_api::provider::{AroMachinePoolsSpec, ClusterUpgradeSpec};

const UPGRADE: &str = "cluster-upgrade";
const POOLS: &str = "machine-pools";

/// A new claim under each builder, with the key of the builder's object.
fn claims(spec: Value) -> [(Rig, &'static str); 2] {
    [("Workspace", "workspace"), ("Native", "cluster")].map(|(builder, key)| {
        let mut rig = Rig::new(Cloud::Aro);
        rig.edit_settings(json!({"builder": builder}));
        rig.edit_spec(spec.clone());
        (rig, key)
    })
}

fn built(spec: Value) -> [(Rig, &'static str); 2] {
    claims(spec).map(|(rig, key)| (rig.built(), key))
}

fn adopting(spec: Value) -> Rig {
    let (mut rig, id) = (Rig::new(Cloud::Aro), adopted_id(Cloud::Aro));
    rig.edit_spec(json!({"adopt": {"id": id}, "servicePrincipalSecret": null}));
    rig.edit_spec(spec);
    rig.edit_settings(json!({"limits": {"adoptable": [id]}}));
    rig
}

fn arguments<'a>(rig: &'a Rig, key: &str) -> &'a Value {
    &rig.get(key)["spec"]["forProvider"]
}

#[track_caller]
fn change(rig: &mut Rig, patch: Value) {
    edit(rig, patch);
    rig.settle();
}

#[track_caller]
fn refused(rig: &Rig, patch: Value) -> String {
    let mut rig = rig.clone();
    rig.edit_spec(patch);
    let errors = rig.refusal();
    let each = places(&errors)
        .into_iter()
        .map(|(field, reason)| format!("{field} {reason}"));
    Vec::from_iter(each).join(", ")
}

#[test]
fn a_claim_that_asks_for_nothing_new_gets_no_object_whatever_its_cluster_runs() {
    for spec in [
        json!({}),
        json!({"version": "4.19.20", "workers": {"count": 5}}),
    ] {
        for (mut rig, key) in built(spec) {
            rig.edit_settings(json!({"azure": {"version": "4.20.15"}}));
            let builder = arguments(&rig, key).clone();
            for running in ["4.19.1", "4.20.3"] {
                rig.get_mut(key)["status"]["atProvider"]["outputs"]["version"] = running.into();
                edit(&mut rig, json!({}));
                assert_eq!(*arguments(&rig, key), builder);
                assert_eq!(rig.hub.composite["status"]["version"], running);
                assert!(!rig.has(UPGRADE) && !rig.has(POOLS));
            }
        }
    }
}

#[test]
fn a_raised_version_goes_to_a_cluster_upgrade_and_the_builder_keeps_its_own() {
    for (mut rig, key) in built(json!({})) {
        let builder = arguments(&rig, key).clone();
        change(&mut rig, json!({"version": "4.19.20"}));
        assert!(!rig.has(UPGRADE));

        edit(
            &mut rig,
            json!({"version": "4.20.3", "acknowledgeUpgradeTo": "4.20"}),
        );
        rig.reconcile();
        assert_eq!(rig.phase(), "Ready");
        let spec = ClusterUpgradeSpec::deserialize(&rig.get(UPGRADE)["spec"])
            .unwrap()
            .for_provider;
        assert_eq!(spec.version.as_deref(), Some("4.20.3"));
        assert_eq!(spec.acknowledge_upgrade_to.as_deref(), Some("4.20"));
        assert_eq!(*arguments(&rig, key), builder);

        // Azure shows the target at once, and the claim must not.
        rig.get_mut(key)["status"]["atProvider"]["outputs"]["version"] = "4.20.3".into();
        for [version, workers] in [["4.19.20"; 2], ["4.20.3", "4.19.20"], ["4.20.3"; 2]] {
            let seen =
                json!({"status": {"atProvider": {"version": version, "workerVersion": workers}}});
            merge(rig.get_mut(UPGRADE), seen);
            rig.reconcile();
            let status = &rig.hub.composite["status"];
            assert_eq!(
                [&status["version"], &status["workerVersion"]],
                [version, workers]
            );
        }
    }
}

#[test]
fn a_minor_version_follows_the_platforms_patch_level() {
    for (mut rig, key) in claims(json!({"version": "4.19"})) {
        rig.edit_settings(json!({"versions": ["4.19.20"]}));
        let mut rig = rig.built();
        let builder = arguments(&rig, key).clone();
        let installed = builder
            .get("version")
            .unwrap_or(&builder["varmap"]["openshift_version"]);
        assert_eq!(installed, "4.19.20");
        assert!(!rig.has(UPGRADE));
        rig.edit_settings(json!({"versions": ["4.19.22"]}));
        rig.settle();
        assert_eq!(arguments(&rig, UPGRADE)["version"], "4.19.22");
        assert_eq!(*arguments(&rig, key), builder);
    }
}

#[test]
fn a_version_that_was_raised_too_late_for_the_install_is_reached_by_an_upgrade() {
    for (mut rig, key) in claims(json!({"version": "4.19.20"})) {
        rig.until_exists(key);
        change(&mut rig, json!({"version": "4.19.22"}));
        assert_eq!(arguments(&rig, UPGRADE)["version"], "4.19.22");
    }
}

#[test]
fn only_managed_identities_are_prepared_for_an_upgrade() {
    for (principal, expected) in [(json!({}), Value::Null), (Value::Null, json!("4.20.3"))] {
        let [_, (rig, key)] = claims(json!({"servicePrincipalSecret": principal}));
        let mut rig = rig.built();
        change(&mut rig, json!({"version": "4.20.3"}));
        assert_eq!(arguments(&rig, key)["upgradeableTo"], expected);
        let waits_for = &arguments(&rig, UPGRADE)["cluster"]["clusterRef"]["name"];
        assert_eq!(*waits_for, rig.get(key)["metadata"]["name"]);
    }
}

#[test]
fn the_count_is_kept_from_its_first_change_on_and_the_builder_keeps_its_own() {
    for (mut rig, key) in built(json!({"machinePools": {"db": {}}})) {
        let builder = arguments(&rig, key).clone();
        assert_eq!(arguments(&rig, POOLS).get("workerCount"), None);
        for (count, expected) in [(json!(6), 6), (Value::Null, 3)] {
            change(&mut rig, json!({"workers": {"count": count}}));
            assert_eq!(arguments(&rig, POOLS)["workerCount"], expected);
            assert_eq!(*arguments(&rig, key), builder);
        }
    }
}

#[test]
fn pools_get_their_defaults_and_the_tags_and_keep_their_machines() {
    let batch = json!({"autoscaling": {"min": 0, "max": 9}, "spot": true, "zone": "2", "labels": {"a": "b"}});
    for (mut rig, _) in
        built(json!({"tags": {"team": "a"}, "machinePools": {"batch": batch, "db": {}}}))
    {
        let defaults = json!({"machineSize": "Standard_D4s_v5", "diskSizeGiB": 128});
        let mut expected = json!({"batch": batch, "db": {"count": 3}});
        merge(&mut expected, json!({"batch": defaults, "db": defaults}));
        let read = AroMachinePoolsSpec::deserialize(&rig.get(POOLS)["spec"])
            .unwrap()
            .for_provider;
        assert_eq!(json!(read.machine_pools), expected);
        assert_eq!(read.tags["team"], "a");

        let taint = json!({"key": "a", "effect": "NoSchedule"});
        for (pools, expected) in [
            (json!({"db": {"spot": true}}), "db.spot FixedField"),
            (
                json!({"db": {"diskSizeGiB": 200}}),
                "db.diskSizeGiB FixedField",
            ),
            (
                json!({"db": {"machineSize": "Standard_D8s_v5"}}),
                "db.machineSize FixedField",
            ),
            (json!({"batch": {"zone": null}}), "batch.zone FixedField"),
            (json!({"batch": {"count": 1}}), "batch FieldsConflict"),
            (
                json!({"batch": {"autoscaling": {"min": 10}}}),
                "batch.autoscaling OutOfBounds",
            ),
            (
                json!({"db": {"taints": [taint, taint]}}),
                "db.taints[1] TaintRepeated",
            ),
            (json!({"db": null, "other": {}}), "db PoolReplaced"),
        ] {
            let expected = format!("spec.machinePools.{expected}");
            assert_eq!(refused(&rig, json!({"machinePools": pools})), expected);
        }

        // Only the object can take the last pool's machines away, so it stays.
        change(&mut rig, json!({"machinePools": null}));
        assert_eq!(arguments(&rig, POOLS).get("machinePools"), None);
    }
}

#[test]
fn pools_stay_within_what_the_cluster_carries_and_the_platform_allows() {
    let up_to = |max: u32| json!({"machinePools": {"a": {"autoscaling": {"min": 0, "max": max}}}});
    for (mut rig, _) in built(up_to(56)) {
        assert_eq!(refused(&rig, up_to(57)), "spec.machinePools NoRoom");
        change(&mut rig, up_to(2));
        rig.edit_settings(json!({"limits": {"maxWorkers": 6, "machineSizes": ["Standard_D*"]}}));
        assert_eq!(
            refused(&rig, up_to(4)),
            "spec.machinePools.a.autoscaling.max OutsideLimits"
        );
        let large = json!({"machinePools": {"b": {"count": 1, "machineSize": "Standard_E8s_v5"}}});
        assert_eq!(
            refused(&rig, large),
            "spec.machinePools.b.machineSize OutsideLimits"
        );
    }
    for (mut rig, _) in built(json!({"egress": "UserDefinedRouting"})) {
        change(&mut rig, up_to(100));
        assert_eq!(arguments(&rig, POOLS)["maxWorkers"], 250);
        assert_eq!(warnings(&mut rig), []);
        rig.edit_spec(up_to(115));
        assert_eq!(
            places(&warnings(&mut rig)),
            [("spec.machinePools", "OutOfBounds")]
        );
    }
}

#[test]
fn a_sleeping_cluster_has_three_workers_and_gets_the_rest_back() {
    let hours = json!({"days": ["Mon"], "start": "08:00", "duration": "8h", "timeZone": "UTC"});
    let at = |rig: &mut Rig, time: &str| {
        rig.hub.now = format!("2027-01-04T{time}:00Z").parse().unwrap();
        rig.settle();
    };
    let pools = json!({"a": {"autoscaling": {"min": 1, "max": 4}}});
    for (mut rig, key) in built(json!({"workers": {"count": 5}, "machinePools": pools})) {
        let (builder, mut awake) = (arguments(&rig, key).clone(), arguments(&rig, POOLS).clone());
        rig.edit_spec(json!({"activeHours": hours}));
        at(&mut rig, "07:00");
        let asleep = arguments(&rig, POOLS);
        let pool = &asleep["machinePools"]["a"];
        assert_eq!(
            json!([asleep["workerCount"], pool["count"], pool["autoscaling"]]),
            json!([3, 0, null])
        );
        at(&mut rig, "09:00");
        awake["workerCount"] = 5.into();
        assert_eq!(
            [arguments(&rig, POOLS), arguments(&rig, key)],
            [&awake, &builder]
        );
    }
    for (mut rig, _) in built(json!({})) {
        rig.edit_spec(json!({"activeHours": hours}));
        at(&mut rig, "07:00");
        assert!(!rig.has(POOLS));
    }
}

#[test]
fn an_adopted_cluster_is_upgraded_and_given_pools_only_when_its_claim_asks() {
    let mut rig = adopting(json!({"version": "4.19"}));
    rig.edit_settings(json!({"versions": ["4.19.22"]}));
    assert_eq!(places(&rig.refusal()), [("spec.version", "FieldsConflict")]);

    // A correction before the adoption describes the cluster, and asks for nothing.
    let mut rig = adopting(json!({"version": "4.19.19"}));
    rig.until_exists("cluster");
    edit(&mut rig, json!({"version": "4.19.20"}));
    assert_eq!(arguments(&rig, "cluster")["version"], "4.19.20");
    rig.settle();
    assert!(!rig.has(UPGRADE) && !rig.has(POOLS));

    assert_eq!(
        refused(&rig, json!({"workers": {"count": 4}})),
        "spec.workers.count FixedField"
    );
    change(
        &mut rig,
        json!({"version": "4.19.22", "machinePools": {"db": {}}}),
    );
    assert_eq!(arguments(&rig, UPGRADE)["version"], "4.19.22");
    assert_eq!(arguments(&rig, POOLS).get("workerCount"), None);
}

#[test]
fn a_blueprint_without_the_entries_refuses_what_they_would_do() {
    for (rig, _) in claims(json!({"version": "4.19.20", "workers": {"count": 4}})) {
        let rig = rig
            .with_input("omit: [cluster-upgrade, machine-pools]")
            .built();
        for (patch, field) in [
            (json!({"version": "4.19.22"}), "version"),
            (json!({"workers": {"count": 5}}), "workers.count"),
            (json!({"machinePools": {"db": {}}}), "machinePools"),
        ] {
            assert_eq!(refused(&rig, patch), format!("spec.{field} NotOffered"));
        }
    }
}
