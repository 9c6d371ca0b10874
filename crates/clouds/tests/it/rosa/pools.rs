use proptest::prelude::*;
use rig::rosa::{PRIVATE, claim};
use serde_json::{Value, json};
use testkit::properties::seeded;

use super::{edit, refused};

fn pools() -> Value {
    json!({
        "batch": {"autoscaling": {"min": 3, "max": 12}, "labels": {}, "taints": []},
        "gpu": {
            "count": 2, "zone": "use2-az2", "machineSize": "g5.2xlarge", "diskSizeGiB": 500,
            "labels": {"example.com/gpu": "true"}, "taints": [{"key": "gpu", "effect": "NoSchedule"}],
        },
    })
}

fn gpu() -> Value {
    json!({
        "size": "g5.2xlarge", "disk": 500, "subnet": 1, "replicas": 2,
        "labels": {"example.com/gpu": "true"}, "taints": [{"key": "gpu", "value": "", "effect": "NoSchedule"}],
    })
}

#[test]
fn a_hosted_pool_is_one_for_each_of_its_zones() {
    let rig = claim(json!({"machinePools": pools()})).built();
    let batch =
        |subnet| json!({"size": "m5.xlarge", "disk": 300, "subnet": subnet, "min": 1, "max": 4});
    assert_eq!(
        rig.varmap()["machine_pools"],
        json!({"batch-0": batch(0), "batch-1": batch(1), "batch-2": batch(2), "gpu-1": gpu()})
    );
}

#[test]
fn a_classic_pool_spans_its_zones_by_itself() {
    let rig = claim(
        json!({"controlPlaneType": "Classic", "version": "4.19.20", "machinePools": pools()}),
    )
    .built();
    let batch = json!({"size": "m5.xlarge", "disk": 300, "min": 3, "max": 12});
    assert_eq!(
        rig.varmap()["machine_pools"],
        json!({"batch": batch, "gpu": gpu()})
    );
}

#[test]
fn in_an_existing_network_a_pool_chooses_its_subnet() {
    let spec = json!({
        "apiServerVisibility": "Private", "machineCidr": "10.8.0.0/20", "existingNetwork": {"privateSubnetIds": PRIVATE},
        "machinePools": {"db": {"subnetId": PRIVATE[2]}},
    });
    let rig = claim(spec).built();
    assert_eq!(
        rig.varmap()["machine_pools"],
        json!({"db-2": {"size": "m5.xlarge", "disk": 300, "subnet": 2, "replicas": 1}})
    );
    assert_eq!(
        refused(&rig, json!({"machinePools": {"new": {"zone": "use2-az1"}}})),
        ["spec.machinePools.new.zone PoolElsewhere"]
    );
    assert_eq!(
        refused(
            &rig,
            json!({"machinePools": {"db": {"subnetId": PRIVATE[0]}}})
        ),
        ["spec.machinePools.db.subnetId FixedField"]
    );
}

#[test]
fn a_pool_changes_in_size_labels_and_taints_but_keeps_its_machines_until_it_is_removed() {
    let mut rig = claim(json!({"machinePools": pools()})).built();
    for (part, value) in [
        ("machineSize", json!(null)),
        ("diskSizeGiB", json!(600)),
        ("zone", json!("use2-az1")),
    ] {
        let diagnostics = refused(&rig, json!({"machinePools": {"gpu": {part: value}}}));
        assert_eq!(
            diagnostics,
            [format!("spec.machinePools.gpu.{part} FixedField")]
        );
    }
    let scaling =
        json!({"count": null, "autoscaling": {"min": 1, "max": 5}, "labels": null, "taints": null});
    edit(
        &mut rig,
        json!({"machinePools": {"gpu": scaling, "batch": {"machineSize": "m5.xlarge"}}}),
    );
    assert_eq!(
        rig.varmap()["machine_pools"]["gpu-1"],
        json!({"size": "g5.2xlarge", "disk": 500, "subnet": 1, "min": 1, "max": 5})
    );

    edit(&mut rig, json!({"machinePools": null}));
    assert_eq!(
        (
            rig.varmap().get("machine_pools"),
            rig.record()["fixed"].get("machinePools")
        ),
        (None, None)
    );
    edit(
        &mut rig,
        json!({"machinePools": {"gpu": {"machineSize": "g5.4xlarge"}}}),
    );
}

#[test]
fn a_protected_clusters_pool_is_not_replaced_by_a_changed_key() {
    let rig = claim(json!({"machinePools": {"apps": {}}})).built();
    let renamed = || json!({"machinePools": {"apps": null, "app": {}}});
    assert_eq!(
        refused(&rig, renamed()),
        ["spec.machinePools.apps PoolReplaced"]
    );

    let [mut in_two_edits, mut unprotected] = [rig.clone(), rig];
    edit(&mut in_two_edits, json!({"machinePools": {"app": {}}}));
    edit(&mut unprotected, json!({"deletionProtection": false}));
    for rig in [&mut in_two_edits, &mut unprotected] {
        edit(rig, renamed());
        assert_eq!(
            Vec::from_iter(rig.varmap()["machine_pools"].as_object().unwrap().keys()),
            ["app-0", "app-1", "app-2"]
        );
    }
}

proptest! {
    #![proptest_config(seeded(12))]

    /// The names are chosen to be each other's beginnings, and to end as the zones' numbers do.
    #[test]
    fn removing_a_pool_touches_no_other(
        zones in proptest::collection::btree_map("a(-[012]){0,2}", proptest::option::of(1..=3u8), 1..7),
        victim: prop::sample::Index,
    ) {
        let pool = |zone: &Option<u8>| zone.map_or(json!({}), |zone| json!({"zone": format!("use2-az{zone}")}));
        let size = |zone: &Option<u8>| if zone.is_some() { 1 } else { 3 };
        let mut rig = rig::Rig::settled(rig::Cloud::Rosa);
        edit(&mut rig, json!({"machinePools": zones.iter().map(|(name, zone)| (name, pool(zone))).collect::<Value>()}));
        let mut expected = rig.get("workspace")["spec"].clone();
        let in_rosa = expected["forProvider"]["varmap"]["machine_pools"].as_object_mut().unwrap();
        prop_assert_eq!(in_rosa.len(), zones.values().map(size).sum::<usize>(), "two pools share a name");

        let name = zones.keys().nth(victim.index(zones.len())).unwrap();
        in_rosa.retain(|its, _| its.rsplit_once('-').unwrap().0 != name);
        if in_rosa.is_empty() {
            expected["forProvider"]["varmap"].as_object_mut().unwrap().remove("machine_pools");
        }
        edit(&mut rig, json!({"machinePools": {name: null}}));
        prop_assert_eq!(&rig.get("workspace")["spec"], &expected);
    }
}

#[test]
fn a_hosted_pool_may_scale_to_nothing() {
    let rig =
        claim(json!({"machinePools": {"batch": {"autoscaling": {"min": 0, "max": 3}}}})).built();
    let pools = rig.varmap()["machine_pools"].as_object().unwrap();
    assert!(
        pools.len() == 3
            && pools
                .values()
                .all(|pool| pool["min"] == 0 && pool["max"] == 1),
        "{pools:?}"
    );
}

#[test]
fn a_spot_pool_is_made_where_the_builder_can_and_never_changes() {
    let pools = json!({"machinePools": {"batch": {"spot": true}}});
    let error = |reason: &str| [format!("spec.machinePools.batch.spot {reason}")];
    assert_eq!(
        refused(&claim(json!({})), pools.clone()),
        error("NotOffered")
    );

    let mut native = claim(pools.clone());
    native.edit_settings(json!({"builder": "Native"}));
    let native = native.built();
    assert_eq!(
        native.get("cluster")["spec"]["forProvider"]["machinePools"]["batch-0"]["spot"],
        true
    );
    let on_demand = json!({"machinePools": {"batch": {"spot": false}}});
    assert_eq!(refused(&native, on_demand), error("FixedField"));

    let mut classic = claim(json!({"controlPlaneType": "Classic", "version": "4.19.20"})).built();
    let older = classic.clone().with_module_of_revision(2);
    assert_eq!(refused(&older, pools.clone()), error("ModuleTooOld"));
    edit(&mut classic, pools);
    assert_eq!(classic.varmap()["machine_pools"]["batch"]["spot"], true);
}
