//! Limits that change under a running cluster, judged against a model that knows only the claim.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use proptest::prelude::*;
use proptest::sample::select;
use rig::platform::{claim, undisturbed, warnings, yaml};
use rig::{Cloud, Rig};
use serde_json::{Value, json};
use slipway_api::merge;
use testkit::properties::seeded;

const SIZES: [&str; 2] = ["m5.xlarge", "r5.xlarge"];
const OPEN: &str = "limits: {fleetLabels: {tier: ['*']}}";

#[derive(Debug, Clone)]
enum Step {
    /// A merge patch on the limits.
    Limit(Value),
    /// A merge patch on the spec.
    Edit(Value),
}

fn step(cloud: Cloud) -> impl Strategy<Value = Step> {
    let limits = [
        "regions: [westus, us-west-2]",
        "regions: null",
        "addressRanges: [10.200.0.0/16]",
        "privateOnly: true",
        "machineSizes: [m5.xlarge]",
        "machineSizes: []",
        "machineSizes: null",
        "maxWorkers: 2",
        "maxWorkers: 7",
        "maxWorkers: null",
        "fleetLabels: {tier: [tin]}",
        "fleetLabels: {tier: []}",
        "fleetLabels: {tier: [tin, gold]}",
        "requiredTags: [app]",
        "requiredTags: []",
    ];
    let edits = [
        "fleetLabels: {tier: gold}",
        "fleetLabels: {tier: tin}",
        "fleetLabels: {tier: null}",
        "tags: {app: a}",
        "tags: {app: null}",
        "deletionProtection: false",
    ];
    // A pool's size is fixed, so each size has a pool of its own.
    let pool = (0..SIZES.len(), 0..5u64).prop_map(|(index, count)| {
        let pool = (count > 0).then(|| json!({"machineSize": SIZES[index], "count": count}));
        Step::Edit(json!({"machinePools": {format!("pool{index}"): pool}}))
    });
    prop_oneof![
        4 => select(limits.to_vec()).prop_map(|limit| Step::Limit(yaml(limit))),
        3 => select(edits.to_vec()).prop_map(|edit| Step::Edit(yaml(edit))),
        if cloud == Cloud::Rosa { 4 } else { 0 } => pool,
    ]
}

/// Each way in which a claim is outside the limits, and how far.
fn outside(cloud: Cloud, spec: &Value, limits: &Value) -> BTreeMap<String, u64> {
    let lacks =
        |list: &Value, value: &Value| list.as_array().is_some_and(|list| !list.contains(value));
    let (size, count) = if cloud == Cloud::Rosa {
        (SIZES[0], 2)
    } else {
        ("Standard_D4s_v5", 3)
    };
    let mut pools = json!({"first": {"machineSize": size, "count": count}});
    merge(
        &mut pools,
        spec.get("machinePools").cloned().unwrap_or(json!({})),
    );

    let (mut found, mut total) = (BTreeMap::new(), 0);
    for (name, pool) in pools.as_object().unwrap() {
        let count = pool["count"].as_u64().unwrap();
        total += count;
        found.extend(
            lacks(&limits["machineSizes"], &pool["machineSize"])
                .then(|| (format!("size of {name}"), count)),
        );
    }
    let tier = &spec["fleetLabels"]["tier"];
    let tiers = &limits["fleetLabels"]["tier"];
    let others = [
        (
            "workers".to_owned(),
            limits["maxWorkers"]
                .as_u64()
                .is_some_and(|most| total > most),
            total,
        ),
        ("region".to_owned(), limits["regions"].is_array(), 0),
        ("range".to_owned(), limits["addressRanges"].is_array(), 0),
        (
            "public".to_owned(),
            limits["privateOnly"] == true && cloud == Cloud::Rosa,
            0,
        ),
        (
            format!("label {tier}"),
            tier.is_string() && lacks(tiers, tier) && lacks(tiers, &json!("*")),
            0,
        ),
        (
            "tag".to_owned(),
            limits["requiredTags"] == json!(["app"]) && spec["tags"]["app"].is_null(),
            0,
        ),
    ];
    found.extend(
        others
            .into_iter()
            .filter(|(_, is_outside, _)| *is_outside)
            .map(|(name, _, extent)| (name, extent)),
    );
    found
}

fn start(cloud: Cloud) -> Rig {
    static BUILT: [OnceLock<Rig>; 2] = [OnceLock::new(), OnceLock::new()];
    let spec = match cloud {
        Cloud::Aro => "fleetLabels: {tier: gold}",
        Cloud::Rosa => {
            "{zones: [use2-az1], machinePools: {pool1: {machineSize: r5.xlarge, count: 2}}}"
        }
    };
    BUILT[cloud as usize]
        .get_or_init(|| claim(cloud, spec, OPEN).built())
        .clone()
}

fn walk(cloud: Cloud, steps: &[Step]) {
    let (mut rig, mut limits) = (start(cloud), yaml(OPEN)["limits"].take());
    for step in steps {
        let accepted = rig.hub.composite["spec"].clone();
        match step {
            Step::Limit(patch) => {
                merge(&mut limits, patch.clone());
                rig.edit_profile(json!({"limits": patch}));
                undisturbed(&mut rig);
            }
            Step::Edit(patch) => {
                rig.edit_spec(patch.clone());
                let before = outside(cloud, &accepted, &limits);
                let after = outside(cloud, &rig.hub.composite["spec"], &limits);
                if after
                    .iter()
                    .any(|(way, extent)| before.get(way).is_none_or(|earlier| extent > earlier))
                {
                    assert!(
                        rig.refusal_codes()
                            .iter()
                            .all(|code| *code == "OutsideLimits")
                    );
                    rig.hub.composite["spec"] = accepted;
                    undisturbed(&mut rig);
                } else {
                    warnings(&mut rig);
                }
            }
        }
        let is_outside = !outside(cloud, &rig.hub.composite["spec"], &limits).is_empty();
        assert_eq!(
            (rig.phase(), rig.condition("Accepted").1 == "OutOfPolicy"),
            ("Ready", is_outside),
            "{step:?}"
        );
    }
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn on_aro_a_limit_changes_no_object_and_just_the_edits_that_move_further_out_are_refused(
        steps in prop::collection::vec(step(Cloud::Aro), 10..25),
    ) {
        walk(Cloud::Aro, &steps);
    }

    #[test]
    fn on_rosa_a_limit_changes_no_object_and_just_the_edits_that_move_further_out_are_refused(
        steps in prop::collection::vec(step(Cloud::Rosa), 15..30),
    ) {
        walk(Cloud::Rosa, &steps);
    }
}
