//! The record: what it fixes, whose it is, and what happens when it or its cluster goes missing.

use rig::fields::other_values;
use rig::{Cloud, PLATFORM, Rig, desired, id};
use serde_json::{Value, json};
use slipway::simulator::{ObjectId, cloud};
use slipway_api::{merge, nested};
use slipway_engine::CONFIRM_ANNOTATION;
use slipway_wire::proto::{Severity, Target};

#[test]
fn every_fixed_field_is_refused_on_a_live_cluster_and_can_be_put_back() {
    for cloud in Cloud::BOTH {
        let edits = other_values(cloud);
        assert_eq!(
            edits.len(),
            cloud
                .kind()
                .api()
                .fixed()
                .filter(|fixed| fixed.field.is_some())
                .count()
        );
        for (field, value) in edits {
            let mut rig = Rig::settled(cloud);
            let spec = rig.hub.composite["spec"].clone();
            rig.edit_spec(nested(field, value));
            // This cluster was built, so it is the whole of `adopt` that is new.
            let field = field.replace("adopt.id", "adopt");
            let diagnostics = rig.refusal();
            assert_eq!(
                diagnostics
                    .iter()
                    .map(|diagnostic| (diagnostic.field.clone(), diagnostic.reason.as_str()))
                    .collect::<Vec<_>>(),
                [(format!("spec.{field}"), "FixedField")]
            );
            rig.hub.composite["spec"] = spec;
            rig.reconcile();
            assert_eq!(rig.condition("Accepted"), ("True", "Accepted", ""));
        }
    }
}

#[test]
fn a_refusal_reaches_the_claim_with_both_values_and_every_condition() {
    let mut rig = Rig::settled(Cloud::Aro);
    rig.edit_spec(json!({"workers": {"diskSizeGiB": 256}}));
    let response = rig.reconcile().answer.response;
    let results: Vec<_> = response
        .results
        .iter()
        .map(|result| (result.severity(), result.target()))
        .collect();
    assert_eq!(
        results,
        [
            (Severity::Warning, Target::CompositeAndClaim),
            (Severity::Fatal, Target::CompositeAndClaim)
        ]
    );
    let conditions: Vec<_> = response
        .conditions
        .iter()
        .map(|condition| condition.r#type.as_str())
        .collect();
    assert_eq!(
        conditions,
        [
            "Accepted",
            "NetworkReady",
            "ClusterReady",
            "VaultReady",
            "FleetReady",
            "GitOpsReady",
            "Deletable"
        ]
    );
    assert!(
        response
            .conditions
            .iter()
            .all(|condition| condition.target() == Target::CompositeAndClaim)
    );
    assert_eq!(
        rig.condition("Accepted").2,
        "spec.workers.diskSizeGiB: was left out (128 by default) when the cluster was made and is now \"256\", which cannot be applied in place. \
         The claim's owner must act: take the field out again; to get the change, add a pool to spec.machinePools.\n\
         Nothing is changed until this is put right."
    );
    assert_eq!(rig.condition("ClusterReady").0, "True");
}

#[test]
fn a_fixed_field_can_be_corrected_while_nothing_uses_it() {
    let mut rig = Rig::new(Cloud::Rosa);
    rig.reconcile();
    rig.edit_spec(json!({"region": "us-west-2"}));
    rig.until_exists("vpc");
    assert_eq!(rig.get("vpc")["spec"]["forProvider"]["region"], "us-west-2");

    rig.edit_spec(json!({"podCidr": "10.192.0.0/14"}));
    rig.reconcile();
    assert_eq!(
        rig.hub.composite["status"]["fixed"],
        json!({"egress": "", "existingNetwork": "", "region": "us-west-2", "zones": "", "machineCidr": ""})
    );
    assert_eq!(rig.built().varmap()["pod_cidr"], "10.192.0.0/14");
}

#[test]
fn nothing_is_created_from_a_decision_that_is_not_stored_yet() {
    let mut rig = Rig::new(Cloud::Rosa);
    rig.until_exists("workspace-uses-vpc");
    rig.providers(|_| true);
    rig.edit_spec(json!({"hostPrefix": 24}));
    rig.reconcile();
    assert!(!rig.has("workspace"));
    rig.reconcile();
    assert!(
        !rig.has("workspace"),
        "Vault does not have the decision yet"
    );
    rig.providers(|_| false);
    rig.reconcile();
    assert_eq!(rig.varmap()["host_prefix"], 24);
}

#[test]
fn the_record_wins_over_a_newer_default() {
    let mut rig = Rig::settled(Cloud::Rosa);
    // As a release with other defaults would have left it.
    let zone =
        json!({"key": "use2-az1", "privateCidr": "10.9.0.0/17", "publicCidr": "10.9.128.0/17"});
    rig.edit_record(
        json!({"fixed": {"machineCidr": "10.9.0.0/16", "workerSize": "m5.2xlarge", "fromALaterRelease": 1}}),
    );
    let mut zones = rig.record()["fixed"]["zones"].clone();
    zones[0] = zone;
    rig.edit_record(json!({"fixed": {"zones": zones}}));
    rig.reconcile();
    assert_eq!(
        (
            &rig.varmap()["machine_cidr"],
            &rig.varmap()["compute_machine_type"]
        ),
        (&json!("10.9.0.0/16"), &json!("m5.2xlarge"))
    );
    assert_eq!(
        rig.get("private-subnet.use2-az1")["spec"]["forProvider"]["cidrBlock"],
        "10.9.0.0/17"
    );
    assert_eq!(rig.record()["fixed"]["fromALaterRelease"], 1);

    // Writing out the value in force is no edit; writing out today's default is.
    rig.edit_spec(json!({"machineCidr": "10.9.0.0/16"}));
    rig.reconcile();
    assert_eq!(rig.condition("Accepted").0, "True");
    rig.edit_spec(json!({"machineCidr": null}));
    assert_eq!(rig.refusal_codes(), ["FixedField"]);
}

#[test]
fn pinned_settings_stay_and_live_ones_follow() {
    for cloud in Cloud::BOTH {
        let mut rig = Rig::settled(cloud);
        let expected = desired(&rig.reconcile().answer.response);
        let accounts = json!({"providerConfig": "other", "workspaceProviderConfig": "other"});
        rig.edit_settings(json!({
            "installation": "renamed", "namespace": "elsewhere", "providerConfig": "other", "workspace": {"provider": "Terraform"},
            "vault": {"mount": "other", "prefix": "other"}, "aws": accounts, "azure": accounts,
        }));
        rig.edit_settings(json!({"aws": {"zones": {"us-east-2": ["use2-az1"]}}, "azure": {"resourceProviderObjectId": "dddddddd-0000-0000-0000-000000000001"}}));
        let mut now = desired(&rig.reconcile().answer.response);
        // Only the provider is told of the new place, so that it puts an index there.
        assert_eq!(rig.request().place_in_settings.unwrap().mount, "other");
        now.get_mut("record").unwrap()["data"]["request.json"] =
            expected["record"]["data"]["request.json"].clone();
        assert_eq!(now, expected);

        rig.edit_profile(
            json!({"fleet": {"clusterSet": "gold"}, "gitops": {"repository": {"revision": "v2"}}}),
        );
        rig.reconcile();
        assert_eq!(
            rig.get("registration")["spec"]["forProvider"]["clusterSet"],
            "gold"
        );
        assert_eq!(
            rig.get("seed")["spec"]["forProvider"]["repository"]["revision"],
            "v2"
        );
    }
}

#[test]
fn settings_or_a_profile_that_come_back_empty_stop_the_reconcile() {
    let mut with_profile = Rig::settled(Cloud::Rosa);
    with_profile.edit_profile(json!({"fleet": {"clusterSet": "gold"}}));
    with_profile.reconcile();
    for name in ["slipway", "profile"] {
        let config = id("EnvironmentConfig", "", name);
        let (mut gone, mut emptied) = (with_profile.clone(), with_profile.clone());
        gone.hub.objects.remove(&config);
        emptied.hub.objects.get_mut(&config).unwrap()["data"] = json!({});
        assert_eq!(
            [gone.refusal_codes(), emptied.refusal_codes()],
            [["SettingsMissing"]; 2]
        );
    }

    with_profile
        .hub
        .objects
        .remove(&id("EnvironmentConfig", "", "profile"));
    with_profile.confirm("1:settings.profile");
    // It covers what it names, and not what goes missing afterwards.
    let mut also_without_vpc = with_profile.clone();
    also_without_vpc.take("vpc");
    assert_eq!(also_without_vpc.refusal_codes(), ["ResourceVanished"]);
    with_profile.reconcile();
    assert_eq!(
        with_profile.get("registration")["spec"]["forProvider"]["clusterSet"],
        "default"
    );
}

#[test]
fn a_vanished_irreplaceable_resource_stops_the_reconcile_until_it_returns_or_its_loss_is_confirmed()
{
    for (cloud, key, stage) in [
        (Cloud::Aro, "workspace", "ClusterReady"),
        (Cloud::Aro, "network", "NetworkReady"),
        (Cloud::Rosa, "private-subnet.use2-az1", "NetworkReady"),
    ] {
        let mut rig = Rig::settled(cloud);
        let object = rig.take(key);
        let diagnostics = rig.refusal();
        assert_eq!(
            (
                diagnostics.len(),
                diagnostics[0].reason.as_str(),
                rig.condition(stage).0
            ),
            (1, "ResourceVanished", "False")
        );
        assert!(
            diagnostics[0]
                .remedy
                .ends_with(&format!("-record {CONFIRM_ANNOTATION}=1:{key}`")),
            "{}",
            diagnostics[0].remedy
        );

        let mut returned = rig.clone();
        returned.hub.put(object);
        returned.built();

        rig.confirm(&format!("1:{key}"));
        let mut rig = rig.built();
        // The annotation is still there, and must not confirm the next loss too.
        rig.take(key);
        assert_eq!(rig.refusal_codes(), ["ResourceVanished"]);
    }
}

#[test]
fn a_workspace_that_is_being_deleted_is_not_applied_again() {
    let mut rig = Rig::settled(Cloud::Aro);
    rig.get_mut("workspace")["metadata"]["deletionTimestamp"] = "2000-01-01T00:00:00Z".into();
    assert_eq!(rig.refusal_codes(), ["BeingDeleted"]);
}

#[test]
fn a_record_that_is_missing_unreadable_newer_or_anothers_stops_the_reconcile() {
    let refusal = |change: &dyn Fn(&mut Rig)| {
        let mut rig = Rig::settled(Cloud::Aro);
        change(&mut rig);
        rig.refusal_codes()
    };
    assert_eq!(refusal(&|rig| drop(rig.take("record"))), ["RecordMissing"]);
    assert_eq!(
        refusal(&|rig| rig.get_mut("record")["data"] = json!({"record.json": "{"})),
        ["RecordUnreadable"]
    );
    assert_eq!(
        refusal(&|rig| rig.get_mut("record")["data"] = json!({})),
        ["RecordUnreadable"]
    );
    assert_eq!(
        refusal(&|rig| rig.edit_record(json!({"fixed": {"workerCount": "three"}}))),
        ["RecordUnreadable"]
    );
    assert_eq!(
        refusal(&|rig| rig.edit_record(json!({"format": 2, "more": true}))),
        ["RecordNewer"]
    );
    assert_eq!(
        refusal(&|rig| rig.edit_spec(json!({"claimRef": {"name": "another"}}))),
        ["AnotherClaim"]
    );
    assert_eq!(
        refusal(&|rig| rig.edit_spec(json!({"claimRef": null}))),
        ["NoClaim"]
    );
    // The composite is restored before any of its objects.
    assert_eq!(
        refusal(&|rig| rig.keys().iter().for_each(|key| drop(rig.take(key)))),
        ["RecordMissing"]
    );
}

#[test]
fn a_record_that_could_not_be_created_is_tried_again() {
    let mut rig = Rig::new(Cloud::Aro);
    rig.edit_settings(json!({"namespace": "no-such-namespace"}));
    rig.reconcile();
    rig.take("record");
    rig.edit_settings(json!({"namespace": null, "installation": "corrected"}));
    rig.built();
}

#[test]
fn a_restored_hub_gets_the_same_objects_without_waiting_for_any_status() {
    for cloud in Cloud::BOTH {
        for (keep_references, keep_managed_fields) in
            [(true, true), (true, false), (false, true), (false, false)]
        {
            let mut rig = Rig::settled(cloud);
            let expected = desired(&rig.reconcile().answer.response);
            rig.restore(keep_references, keep_managed_fields);
            rig.delete_tenant_secret();
            assert_eq!(
                desired(&rig.reconcile().answer.response),
                expected,
                "{cloud:?} {keep_references} {keep_managed_fields}"
            );
            rig.built();
        }
    }
}

#[test]
fn a_new_claim_that_adopts_a_cluster_cannot_move_it() {
    let mut rig = Rig::settled(Cloud::Rosa);
    rig.restore(false, true);
    rig.edit_spec(json!({"region": "us-west-2"}));
    assert_eq!(rig.refusal_codes(), ["FixedField"]);
}

#[test]
fn a_partly_restored_cluster_is_not_built_a_second_time() {
    let settled = Rig::settled(Cloud::Rosa);
    // AWS knows a route or an association by what it joins, so it cannot make a second one.
    let has_own_id = |key: &String| {
        let object = settled.get(key);
        object["apiVersion"].as_str().unwrap().starts_with("ec2.")
            && object["kind"] != "Route"
            && !key.contains("association")
    };
    for key in settled
        .keys()
        .into_iter()
        .filter(has_own_id)
        .filter(|key| !key.ends_with(['2', '3']))
    {
        let mut rig = settled.clone();
        rig.take(&key);
        rig.restore(false, true);
        assert_eq!(rig.refusal_codes(), ["ResourceVanished"], "{key}");
    }
}

#[test]
fn a_new_claim_that_cannot_find_its_clusters_record_decides_nothing_anew() {
    for cloud in Cloud::BOTH {
        let mut without_record = Rig::settled(cloud);
        without_record.take("record");
        without_record.restore(false, true);
        assert_eq!(without_record.refusal_codes(), ["RecordMissing"]);

        for (setting, original) in [("installation", "hub"), ("namespace", PLATFORM)] {
            let mut rig = Rig::settled(cloud);
            let keys = rig.keys();
            rig.edit_settings(json!({setting: "renamed"}));
            rig.restore(false, true);
            assert_eq!(rig.refusal_codes(), ["RecordMissing"]);
            rig.edit_profile(json!({setting: original}));
            assert_eq!(rig.built().keys(), keys);
        }
    }
}

#[test]
fn a_claim_of_the_other_kind_or_a_tenants_lookalike_record_is_no_earlier_cluster() {
    let (aro, mut rosa) = (Rig::settled(Cloud::Aro), Rig::new(Cloud::Rosa));
    rosa.hub.put(aro.get("workspace").clone());
    let mut lookalike = Rig::settled(Cloud::Rosa).get("record").clone();
    lookalike["metadata"]["namespace"] = "team-b".into();
    rosa.hub.put(lookalike);
    rosa.reconcile();
    assert_eq!(rosa.record()["progress"], "Recorded");
}

#[test]
fn the_longest_adoption_settles_within_crossplanes_six_calls() {
    let mut rig = Rig::settled(Cloud::Rosa).with_input("omit: [s3-association]");
    let keys = rig.keys();
    rig.restore(false, true);
    assert!(rig.reconcile().calls <= 6);
    assert_eq!(rig.keys(), keys);
}

#[test]
fn settings_that_prove_wrong_only_when_they_are_used_can_still_be_corrected() {
    let mut rig = Rig::new(Cloud::Aro);
    rig.until_exists("workspace");
    let corrected = "dddddddd-0000-0000-0000-000000000001";
    rig.edit_settings(json!({"azure": {"resourceProviderObjectId": corrected}}));
    rig.reconcile();
    rig.until_exists("publication");
    let roles = rig
        .keys()
        .into_iter()
        .filter(|key| key.starts_with("network-role.provider-"));
    let ids: Vec<Value> = roles
        .map(|key| rig.get(&key)["spec"]["forProvider"]["principalId"].clone())
        .collect();
    assert!(ids.len() == 2 && ids.contains(&corrected.into()), "{ids:?}");

    rig.edit_settings(json!({"vault": {"mount": "kv"}}));
    rig.reconcile();
    assert_eq!(
        rig.built().get("registration")["spec"]["forProvider"]["credentials"]["mount"],
        "kv"
    );
}

#[test]
fn a_twin_waits_and_names_the_owner() {
    let mut twin = Rig::settled(Cloud::Aro);
    merge(
        &mut twin.hub.composite,
        json!({"metadata": {"name": "prod-twin", "uid": "twin"}, "spec": {"resourceRefs": null}, "status": null}),
    );
    let diagnostics = twin.refusal();
    assert_eq!(
        (
            diagnostics[0].reason.as_str(),
            twin.condition("Deletable").1
        ),
        ("OwnedElsewhere", "NoCluster")
    );
    assert!(
        diagnostics[0].message.contains("prod-xxxxx"),
        "{}",
        diagnostics[0]
    );

    // Its predecessor is torn down, the record before the last of the network.
    twin.hub.objects.retain(|id, _| {
        id.namespace == "team-a"
            || id.name == "pull"
            || ["EnvironmentConfig", "ResourceGroup"].contains(&id.kind.as_str())
    });
    assert_eq!(twin.refusal_codes(), ["OwnedElsewhere"]);
    twin.hub.objects.retain(|id, _| id.kind != "ResourceGroup");
    twin.built();
}

#[test]
fn a_secret_that_has_the_copys_name_is_not_overwritten() {
    let mut rig = Rig::new(Cloud::Rosa);
    let name = Rig::settled(Cloud::Rosa).get("inputs")["metadata"]["name"]
        .as_str()
        .unwrap()
        .to_owned();
    let theirs = cloud::secret(PLATFORM, &name, "password", "someone else's");
    rig.hub.put(theirs.clone());
    rig.settle();
    assert_eq!(
        (
            rig.condition("ClusterReady").1,
            &rig.hub.objects[&ObjectId::of(&theirs)]
        ),
        ("NameTaken", &theirs)
    );
}

#[test]
fn the_claim_of_a_released_cluster_that_something_else_composed_builds_no_second_one() {
    for (cloud, kind) in [(Cloud::Aro, "ResourceGroup"), (Cloud::Rosa, "VPC")] {
        let beside = |metadata: Value| {
            let labels = json!({"crossplane.io/claim-namespace": "team-a", "crossplane.io/claim-name": "prod"});
            let mut object =
                json!({"kind": kind, "metadata": {"name": "prod-x1", "labels": labels}});
            slipway_api::merge(&mut object["metadata"], metadata);
            let mut rig = Rig::new(cloud);
            rig.hub.put(object);
            rig
        };
        assert_eq!(beside(json!({})).refusal_codes(), ["BuiltElsewhere"]);
        for unrelated in [
            json!({"labels": {"crossplane.io/claim-name": null}}),
            json!({"labels": {"crossplane.io/claim-namespace": "team-b"}}),
            json!({"ownerReferences": [{"controller": true, "name": "a-network", "uid": "1"}]}),
        ] {
            assert_eq!(beside(unrelated).built().phase(), "Ready");
        }
    }
}

#[test]
fn a_composite_that_something_else_composed_is_refused_and_stays_protected() {
    let mut rig = Rig::new(Cloud::Rosa);
    rig.hub.put(json!({"kind": "Workspace", "metadata": {"name": "prod-x1", "annotations": {"crossplane.io/composition-resource-name": "workspace"}}}));
    rig.edit_spec(json!({"resourceRefs": [{"kind": "Workspace", "name": "prod-x1"}]}));
    assert_eq!(
        (rig.refusal_codes(), rig.condition("Deletable").1),
        (vec!["ComposedElsewhere"], "Protected")
    );
    // Also with a ConfigMap that is named like a record.
    for name in ["dns-record", "dns-abcdefghij-record"] {
        let mut rig = rig.clone();
        let annotations = json!({"crossplane.io/composition-resource-name": "dns"});
        rig.hub.put(
            json!({"kind": "ConfigMap", "metadata": {"name": name, "annotations": annotations}}),
        );
        rig.hub.composite["spec"]["resourceRefs"]
            .as_array_mut()
            .unwrap()
            .push(json!({"kind": "ConfigMap", "name": name}));
        assert_eq!(rig.refusal_codes(), ["ComposedElsewhere"]);
    }
    // Also while its objects cannot be seen, and whatever else is wrong.
    rig.take("workspace");
    assert_eq!(rig.refusal_codes(), ["ComposedElsewhere"]);
    rig.hub.objects.clear();
    rig.refusal();
}

#[test]
fn a_key_cannot_change_its_kind_or_namespace() {
    for patch in [
        "vpc: {template: {kind: DefaultVPC}}",
        "vpc: {template: {apiVersion: ec2.aws.m.upbound.io/v1beta1}}",
        "inputs: {template: {metadata: {namespace: other}}}",
    ] {
        assert_eq!(
            Rig::settled(Cloud::Rosa)
                .with_input(&format!("patches: {{{patch}}}"))
                .refusal_codes(),
            ["KeyChanged"],
            "{patch}"
        );
    }
    Rig::settled(Cloud::Rosa)
        .with_input("patches: {vpc: {template: {apiVersion: ec2.aws.upbound.io/v1}}}")
        .built();
}
