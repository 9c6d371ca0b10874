//! A claim's tags and fleet labels.

use rig::Cloud::{Aro, Rosa};
use rig::platform::{claim, places, undisturbed, warnings, yaml};
use rig::{Cloud, Rig};
use serde_json::{Value, json};

#[test]
fn the_platforms_tags_and_labels_win_and_the_claim_is_told() {
    let spec = "
        tags: {app: ledger, Cost-Centre: '1', team: a}
        fleetLabels: {tier: gold, zone: mine, cloud: Mine}";
    let profile = "
        tags: {cost-centre: '4711', team: a}
        fleet: {labels: {zone: eu}}
        limits: {fleetLabels: {tier: [gold], zone: ['*'], cloud: ['*']}, requiredTags: [app, team]}";
    for (cloud, network, name) in [(Aro, "network", "Azure"), (Rosa, "vpc", "Amazon")] {
        let mut rig = claim(cloud, spec, profile).built();
        let owner = format!("hub/team-a/{}/prod", cloud.kind().api().slug);
        assert_eq!(
            rig.varmap()["tags"],
            json!({"app": "ledger", "cost-centre": "4711", "team": "a", "slipway-owner": owner})
        );
        assert_eq!(
            rig.get(network)["spec"]["forProvider"]["tags"]["app"],
            "ledger"
        );
        assert_eq!(
            rig.get("registration")["spec"]["forProvider"]["labels"],
            json!({"tier": "gold", "zone": "eu", "cloud": name, "vendor": "OpenShift"})
        );
        let overridden = [
            "spec.tags.Cost-Centre",
            "spec.fleetLabels.cloud",
            "spec.fleetLabels.zone",
        ];
        assert_eq!(
            places(&undisturbed(&mut rig)),
            overridden.map(|field| (field, "Overridden"))
        );
    }
}

#[test]
fn what_the_cloud_or_the_hub_would_not_take_is_refused() {
    for (cloud, spec, field, code) in [
        (
            Aro,
            "tags: {Slipway-Owner: theirs}",
            "spec.tags.Slipway-Owner",
            "InvalidTag",
        ),
        (
            Aro,
            "tags: {crossplane-name: x}",
            "spec.tags.crossplane-name",
            "InvalidTag",
        ),
        (Aro, "tags: {a/b: x}", "spec.tags.a/b", "InvalidTag"),
        (Aro, "tags: {App: x, app: z}", "spec.tags.app", "InvalidTag"),
        (Aro, r#"tags: {a: "x\ny"}"#, "spec.tags.a", "InvalidTag"),
        (
            Rosa,
            "tags: {kubernetes.io/role/elb: '1'}",
            "spec.tags.kubernetes.io/role/elb",
            "InvalidTag",
        ),
        (Rosa, "tags: {Name: x}", "spec.tags.Name", "InvalidTag"),
        (Rosa, "tags: {a: '${x}'}", "spec.tags.a", "InvalidTag"),
        (Rosa, "tags: {a: 1}", "spec.tags.a", "WrongType"),
        (
            Rosa,
            "fleetLabels: {tier: not valid}",
            "spec.fleetLabels.tier",
            "InvalidName",
        ),
        (
            Rosa,
            "fleetLabels: {local-cluster: 'true'}",
            "spec.fleetLabels.local-cluster",
            "OutsideLimits",
        ),
    ] {
        assert_eq!(
            places(&claim(cloud, spec, "limits: {fleetLabels: {tier: ['*']}}").refusal()),
            [(field, code)]
        );
    }
    let with = |count: usize| {
        let tags: Value = (0..count)
            .map(|number| (format!("t{number}"), "x"))
            .collect();
        claim(Aro, &json!({"tags": tags}).to_string(), "tags: {team: a}")
    };
    assert_eq!(warnings(&mut with(39)), []);
    assert_eq!(with(40).refusal_codes(), ["TooManyTags"]);
}

#[test]
fn rosa_says_which_tags_have_not_reached_everything_for_as_long_as_that_is_so() {
    let mut rig = claim(
        Rosa,
        "{zones: [use2-az1], tags: {kept: a, changed: a, dropped: a}}",
        "custom: {a: b}",
    )
    .built();
    assert_eq!(
        (
            undisturbed(&mut rig),
            rig.record()["fixed"].get("firstTags")
        ),
        (vec![], None)
    );

    rig.edit_spec(yaml("tags: {changed: b, dropped: null, added: b}"));
    let told = warnings(&mut rig);
    assert_eq!(places(&told), [("spec.tags", "NotRetagged")]);
    assert_eq!(
        told[0].message,
        "the cluster's machines and the subnets keep the tags that they were created with, so the change of added, \
         changed, dropped does not reach them"
    );
    assert_eq!(
        rig.get("vpc")["spec"]["forProvider"]["tags"]["changed"],
        "b"
    );
    rig.restore(false, true);
    rig.settle();
    assert_eq!((undisturbed(&mut rig), rig.phase()), (told, "Ready"));

    rig.edit_spec(yaml("tags: {changed: a, dropped: a, added: null}"));
    rig.settle();
    assert_eq!(undisturbed(&mut rig), []);
}

#[test]
fn an_edit_before_the_install_misses_only_the_subnets() {
    let mut rig = claim(Rosa, "zones: [use2-az1]", "custom: {a: b}");
    rig.until_exists("private-subnet.use2-az1");
    rig.edit_spec(yaml("tags: {late: a}"));
    let told = undisturbed(&mut rig.built());
    assert!(told[0].message.starts_with("the subnets keep"), "{told:?}");
}

#[test]
fn the_platforms_tag_edit_is_reported_on_rosa_and_reaches_all_that_has_tags_on_aro() {
    for (cloud, expected) in Cloud::BOTH
        .into_iter()
        .zip([&[][..], &[("settings.tags", "NotRetagged")]])
    {
        let mut rig = Rig::settled(cloud);
        rig.edit_settings(yaml("tags: {team: a}"));
        assert_eq!(places(&warnings(&mut rig)), expected);
        assert_eq!(rig.varmap()["tags"]["team"], "a");
    }
}

#[test]
fn more_tags_of_the_platforms_do_not_refuse_a_running_cluster() {
    let tags: Value = (0..39).map(|number| (format!("t{number}"), "x")).collect();
    let mut rig = claim(Aro, &json!({"tags": tags}).to_string(), "tags: {team: a}").built();
    rig.edit_profile(yaml("tags: {more: a}"));
    assert_eq!(places(&warnings(&mut rig)), [("spec.tags", "OutOfPolicy")]);
    rig.edit_spec(yaml("tags: {another: a}"));
    assert_eq!(rig.refusal_codes(), ["TooManyTags"]);
}
