//! The platform's defaults for a claim's fields.

use rig::Cloud::{Aro, Rosa};
use rig::fields::existing_network;
use rig::platform::{claim, places, undisturbed, warnings, yaml};
use rig::{Cloud, Rig};
use serde_json::json;

const DEFAULTS: &str = "
    defaults:
      aro: {subnet: 10.7.0.0/20, workers: {count: 5, diskSizeGiB: 256}, tags: {a: default, b: default}}
      rosa: {hostPrefix: 24}";

#[test]
fn defaults_fill_what_a_claim_leaves_out_and_then_stay_as_they_were() {
    let mut rig = claim(Aro, "{workers: {count: 4}, tags: {b: own}}", DEFAULTS).built();
    let varmap = rig.varmap();
    assert_eq!(
        json!([
            varmap["worker_count"],
            varmap["worker_disk_size_gb"],
            varmap["tags"]["a"],
            varmap["tags"]["b"]
        ]),
        json!([4, 256, "default", "own"])
    );
    assert_eq!(
        rig.hub.composite["status"]["fixed"]["subnet"],
        "10.7.0.0/20"
    );

    for change in [
        "defaults: {aro: {subnet: 10.8.0.0/20, tags: {a: new, c: new}, apiServerVisibility: Public}}",
        "defaults: {aro: {mistyped: 1, workers: many}}",
        "{defaults: null, custom: {still: here}}",
    ] {
        rig.edit_profile(yaml(change));
        assert_eq!(undisturbed(&mut rig), [], "{change}");
    }
    rig.restore(false, false);
    rig.settle();
    assert_eq!(
        (rig.phase(), &rig.varmap()["tags"]["a"]),
        ("Ready", &json!("default"))
    );

    rig.edit_spec(yaml("subnet: 10.7.0.0/20"));
    assert_eq!(
        warnings(&mut rig),
        [],
        "spelling out the value in force is no edit"
    );
    rig.edit_spec(yaml("subnet: 10.8.0.0/20"));
    assert_eq!(places(&rig.refusal()), [("spec.subnet", "FixedField")]);
}

#[test]
fn a_first_default_reaches_no_cluster_that_exists_or_is_being_built() {
    for cloud in Cloud::BOTH {
        let mut rig = Rig::settled(cloud);
        rig.edit_settings(yaml(DEFAULTS));
        assert_eq!(undisturbed(&mut rig), []);
    }
    let mut begun = Rig::new(Aro);
    begun.until_exists("resource-group");
    begun.edit_settings(yaml(DEFAULTS));
    assert_eq!(begun.built().varmap(), Rig::settled(Aro).varmap());
}

#[test]
fn a_default_can_be_corrected_while_nothing_uses_it() {
    let mut rig = claim(Aro, "{}", DEFAULTS);
    rig.until_exists("record");
    rig.edit_profile(yaml("defaults: {aro: {workers: {count: 6}}}"));
    assert_eq!(rig.built().varmap()["worker_count"], 6);
}

#[test]
fn a_mistaken_default_is_reported_once_and_where_it_was_written() {
    for (defaults, field, code) in [
        ("{hostPrefx: 24}", "hostPrefx", "UnknownField"),
        ("{hostPrefix: wide}", "hostPrefix", "WrongType"),
        (
            "{workers: {machineSize: Large}}",
            "workers.machineSize",
            "InvalidName",
        ),
        ("{region: us-west-2}", "region", "InvalidSetting"),
        (
            "{deletionProtection: false}",
            "deletionProtection",
            "InvalidSetting",
        ),
        (
            "{adminSecret: {secretName: a, key: b}}",
            "adminSecret",
            "InvalidSetting",
        ),
    ] {
        let diagnostics = claim(Rosa, "{}", &format!("defaults: {{rosa: {defaults}}}")).refusal();
        assert_eq!(
            places(&diagnostics),
            [(&*format!("settings.defaults.rosa.{field}"), code)]
        );
    }
}

#[test]
fn a_default_is_held_to_the_limits_and_the_fault_says_where_it_came_from() {
    let diagnostics = claim(
        Rosa,
        "{}",
        "{defaults: {rosa: {workers: {count: 9}}}, limits: {maxWorkers: 6}}",
    )
    .refusal();
    assert_eq!(
        places(&diagnostics),
        [("spec.workers.count", "OutsideLimits")]
    );
    assert!(
        diagnostics[0]
            .message
            .ends_with("so it comes from settings.defaults.rosa)"),
        "{}",
        diagnostics[0]
    );
}

#[test]
fn a_default_gives_way_to_a_field_that_it_cannot_go_with() {
    let existing = json!({"existingNetwork": existing_network()});
    let mut on_existing = claim(Aro, &existing.to_string(), DEFAULTS);
    on_existing.edit_profile(yaml("limits: {existingNetworks: ['*']}"));
    let on_existing = on_existing.built();
    assert_eq!(
        (
            on_existing.has("network"),
            &on_existing.varmap()["worker_count"]
        ),
        (false, &json!(5))
    );

    let on_own = claim(
        Aro,
        "subnet: 10.9.0.0/20",
        &json!({"defaults": {"aro": existing}}).to_string(),
    )
    .built();
    assert_eq!(
        on_own.get("network")["spec"]["forProvider"]["addressSpace"],
        json!(["10.9.0.0/20"])
    );
}

#[test]
fn rosas_defaults_give_way_too_and_never_upgrade_a_cluster_or_take_a_pool() {
    let profile = "
        limits: {existingNetworks: ['*']}
        defaults:
          rosa:
            zones: [use2-az1]
            egress: SingleNat
            machineCidr: 10.7.0.0/20
            version: 4.19.20
            machinePools: {infra: {count: 2}}";
    let existing = "{apiServerVisibility: Private, existingNetwork: {privateSubnetIds: [subnet-0000000000000000a]}}";
    let mut on_existing = claim(Rosa, existing, profile);
    assert_eq!(
        places(&on_existing.refusal()),
        [("spec.machineCidr", "FieldNeeded")]
    );
    on_existing.edit_spec(yaml("machineCidr: 10.9.0.0/20"));
    assert_eq!(warnings(&mut on_existing), []);

    let mut rig = claim(
        Rosa,
        "machinePools: {infra: {autoscaling: {min: 1, max: 3}}}",
        profile,
    )
    .built();
    assert_eq!(rig.varmap()["machine_pools"]["infra-0"]["max"], 3);
    rig.edit_spec(yaml("machinePools: null"));
    rig.settle();
    rig.edit_profile(yaml(
        "defaults: {rosa: {version: 4.20.1, machinePools: null}}",
    ));
    assert_eq!(undisturbed(&mut rig), []);
    assert_eq!(rig.varmap()["machine_pools"]["infra-0"]["replicas"], 2);
}
