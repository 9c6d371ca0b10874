//! What exists is written whole, whatever its sources do.

use jiff::Timestamp;
use rig::{CANARY, Cloud, ENGINE, PLATFORM, PULL_SECRET, Rig, desired, id};
use serde_json::json;
use slipway_engine::Verdict;
use slipway_wire as wire;

#[test]
fn no_object_turning_unready_or_losing_its_status_changes_the_output() {
    for cloud in Cloud::BOTH {
        let mut settled = Rig::settled(cloud);
        let expected = desired(&settled.reconcile().answer.response);
        for key in settled
            .keys()
            .iter()
            .filter(|key| !key.contains("-uses-") && !["record", "inputs"].contains(&key.as_str()))
        {
            let mut rig = settled.clone();
            rig.get_mut(key)["status"].take();
            assert_eq!(desired(&rig.reconcile().answer.response), expected, "{key}");
            assert_ne!(rig.phase(), "Ready", "{key}");
            assert_eq!(
                rig.hub.composite["status"]["connection"],
                settled.hub.composite["status"]["connection"],
                "{key}"
            );
        }
    }
}

#[test]
fn a_replaceable_object_that_vanishes_is_made_again() {
    let mut rig = Rig::settled(Cloud::Rosa);
    let expected = desired(&rig.reconcile().answer.response);
    rig.take("private-route.use2-az2");
    // The copy in Vault forgets the object until it is back.
    rig.reconcile();
    assert_eq!(desired(&rig.reconcile().answer.response), expected);
    rig.built();
}

#[test]
fn an_empty_id_is_held_like_a_missing_one_and_a_list_whole() {
    let mut rig = Rig::settled(Cloud::Rosa);
    let varmap = rig.varmap().clone();
    rig.get_mut("private-subnet.use2-az1")["status"]["atProvider"] =
        json!({"id": "", "availabilityZone": null});
    rig.get_mut("private-subnet.use2-az2")["status"]["atProvider"]["id"] =
        "half-of-a-change".into();
    rig.reconcile();
    assert_eq!(*rig.varmap(), varmap);
}

#[test]
fn only_what_was_written_is_held() {
    let mut rig = Rig::settled(Cloud::Aro);
    rig.get_mut("network")["status"]["atProvider"]["tags"] = json!({"from": "network"});
    let tags = r#"tags: "{{resources.network.status.atProvider.tags}}""#;
    let mut rig = rig.with_input(&format!(
        "patches: {{worker-subnet: {{template: {{spec: {{forProvider: {{{tags}}}}}}}}}}}"
    ));
    rig.reconcile();
    assert_eq!(
        rig.get("worker-subnet")["spec"]["forProvider"]["tags"]
            .as_object()
            .unwrap()
            .len(),
        2
    );

    // A field that the provider filled in and we never wrote, and a map that we both wrote to.
    rig.hub.input["patches"]["worker-subnet"]["template"]["spec"]["forProvider"]["lateInitialised"] =
        "{{resources.network.status.never}}".into();
    rig.get_mut("network")["status"].take();
    let held = &desired(&rig.reconcile().answer.response)["worker-subnet"]["spec"]["forProvider"];
    assert_eq!(
        (&held["tags"], held.get("lateInitialised")),
        (&json!({"from": "network"}), None)
    );
}

#[test]
fn a_caller_that_may_not_fetch_requirements_gets_everything_as_it_was() {
    let mut rig = Rig::settled(Cloud::Rosa);
    let settled = rig.reconcile().answer.response;
    let mut request = rig.hub.request();
    let quick = ENGINE.run(&request, Timestamp::UNIX_EPOCH).unwrap();
    assert!(matches!(quick.verdict, Verdict::Fetch) && quick.response.desired.is_none());
    assert_eq!(quick.response.requirements, settled.requirements);

    request.meta.as_mut().unwrap().capabilities.clear();
    let careful = ENGINE
        .run(&request, Timestamp::UNIX_EPOCH)
        .unwrap()
        .response;
    let mut held = desired(&careful);
    for object in held.values_mut() {
        // Crossplane adds this one under the same manager.
        let annotations = object["metadata"]["annotations"].as_object_mut().unwrap();
        annotations.remove("crossplane.io/composition-resource-name");
        if annotations.is_empty() {
            object["metadata"]
                .as_object_mut()
                .unwrap()
                .remove("annotations");
        }
    }
    assert_eq!(held, desired(&settled));
    let composite =
        |response: &wire::proto::RunFunctionResponse| response.desired.clone().unwrap().composite;
    assert_eq!(
        (
            composite(&careful),
            careful.conditions.len(),
            careful.results.len()
        ),
        (composite(&settled), settled.conditions.len(), 0)
    );
}

#[test]
fn the_copy_outlives_a_missing_or_broken_tenant_secret() {
    for (cloud, key) in [(Cloud::Aro, "clientSecret"), (Cloud::Rosa, "password")] {
        let mut rig = Rig::settled(cloud);
        let expected = desired(&rig.reconcile().answer.response);
        for broken in [
            None,
            Some(""),
            Some("not json"),
            Some("{}"),
            Some(r#"{"spClientSecret": "", "admin_password": "short"}"#),
        ] {
            match broken {
                Some(value) => rig.set_tenant_secret(value),
                None => rig.delete_tenant_secret(),
            }
            assert_eq!(
                desired(&rig.reconcile().answer.response),
                expected,
                "{broken:?}"
            );
            assert_eq!((rig.input(key).as_str(), rig.phase()), (CANARY, "Ready"));
            assert_eq!(
                rig.condition("Accepted").1 == "AcceptedWithWarnings",
                cloud == Cloud::Aro
            );
        }
    }
}

#[test]
fn aro_follows_a_rotated_secret_and_rosa_says_that_it_cannot() {
    let rotated = "Rotated-passw0rd";
    let [mut aro, mut rosa] = Cloud::BOTH.map(Rig::settled);
    for rig in [&mut aro, &mut rosa] {
        rig.set_tenant_secret(&rig.cloud.tenant_json(rotated).to_string());
        rig.reconcile();
    }
    assert_eq!(
        (
            aro.input("clientSecret").as_str(),
            rosa.input("password").as_str()
        ),
        (rotated, CANARY)
    );
    assert!(
        rosa.condition("Accepted")
            .2
            .contains("ROSA keeps the admin that it was built with")
    );

    let mut early = Rig::new(Cloud::Rosa);
    early.until_exists("inputs");
    early.set_tenant_secret(&Cloud::Rosa.tenant_json(rotated).to_string());
    early.reconcile();
    assert_eq!(early.input("password"), rotated);
}

#[test]
fn a_rotated_pull_secret_or_a_new_default_version_never_reaches_a_built_cluster() {
    let mut rig = Rig::settled(Cloud::Aro);
    let expected = desired(&rig.reconcile().answer.response);
    rig.hub.put(slipway::simulator::cloud::secret(
        PLATFORM,
        "pull",
        "json",
        r#"{"auths":{}}"#,
    ));
    rig.edit_settings(json!({"azure": {"version": "4.20.1"}}));
    rig.get_mut("workspace")["status"]["atProvider"]["outputs"]["version"] = "4.20.1".into();
    assert_eq!(desired(&rig.reconcile().answer.response), expected);
    rig.hub.objects.remove(&id("Secret", PLATFORM, "pull"));
    rig.reconcile();
    assert_eq!(
        (
            rig.input("pullSecret").as_str(),
            rig.hub.composite["status"]["version"].as_str()
        ),
        (PULL_SECRET, Some("4.20.1"))
    );
}

#[test]
fn a_version_that_is_no_longer_offered_can_be_replaced_until_the_cluster_is_built() {
    let mut rig = Rig::new(Cloud::Aro);
    rig.until_exists("workspace");
    rig.edit_settings(json!({"azure": {"version": "4.20.1"}}));
    rig.reconcile();
    assert_eq!(rig.varmap()["openshift_version"], "4.20.1");
}

#[test]
fn aro_goes_over_to_a_new_principal_only_once_that_has_its_role() {
    let (client, object) = (
        "abababab-0000-0000-0000-000000000002",
        "bcbcbcbc-0000-0000-0000-000000000002",
    );
    let mut rig = Rig::settled(Cloud::Aro);
    rig.set_tenant_secret(&json!({"spClientId": client, "spClientSecret": "new"}).to_string());
    rig.settle();
    assert!(
        rig.input("clientSecret") == CANARY
            && rig.condition("Accepted").2.contains("has no spObjectId")
    );

    rig.set_tenant_secret(
        &json!({"spClientId": client, "spClientSecret": "new", "spObjectId": object}).to_string(),
    );
    (0..3).for_each(|_| drop(rig.reconcile()));
    assert_eq!(rig.input("clientSecret"), CANARY);
    let rig = rig.built();
    assert_eq!(
        [rig.input("clientId"), rig.input("clientSecret")],
        [client, "new"]
    );
}

#[test]
fn a_refused_delete_is_never_replayed() {
    let mut rig = Rig::settled(Cloud::Aro);
    rig.get_mut("workspace")["metadata"]["annotations"]["usage.crossplane.io/deletion-attempt-with-policy"] =
        "Background".into();
    rig.reconcile();
    assert_eq!(
        rig.get("registration-uses-workspace")["spec"]["replayDeletion"],
        false
    );
    assert_eq!(
        rig.get("workspace-uses-network")["spec"]["replayDeletion"],
        true
    );
    assert!(
        rig.condition("Accepted")
            .2
            .contains("someone tried to delete Workspace")
    );

    rig.get_mut("inputs")["metadata"]["annotations"]["usage.crossplane.io/deletion-attempt-with-policy"] =
        "Background".into();
    rig.reconcile();
    let warning = rig.condition("Accepted").2;
    assert_eq!(warning.matches("someone tried").count(), 1, "{warning}");
    assert!(
        warning.contains("`kubectl annotate secret,workspace.opentofu.upbound.io -A -l "),
        "{warning}"
    );
}
