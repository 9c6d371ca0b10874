//! What the function does with the provider's replies: waiting for Vault, taking a cluster up on
//! another hub, and following a move.

use rig::{Cloud, Rig, desired, id};
use serde_json::{Value, json};
use slipway_api::provider::EXTERNAL_NAME;
use slipway_api::record_copy::{
    CopyProblem, CopyReply, Leaves, Presence, RECORD_KEY, REPLY_KEY, REQUEST_KEY,
};
use slipway_api::{Diagnostic, Reason};

fn reply_with(rig: &mut Rig, change: impl FnOnce(&mut CopyReply)) {
    let stored = &mut rig.get_mut("record")["data"][REPLY_KEY];
    let mut reply = serde_json::from_str(stored.as_str().unwrap_or("{}")).unwrap();
    change(&mut reply);
    *stored = reply.to_text().into();
}

fn problem(reason: Reason, is_refusal: bool) -> Option<CopyProblem> {
    let diagnostic = Diagnostic::new("record", reason, "the cause", "the remedy");
    Some(CopyProblem::new(diagnostic, is_refusal))
}

/// A settled cluster whose resources have the ids that their providers would give them.
fn with_ids(mut rig: Rig) -> Rig {
    for key in rig.request().objects.into_keys() {
        let object = rig.get_mut(&key);
        if object["apiVersion"]
            .as_str()
            .unwrap()
            .contains("upbound.io")
        {
            let name = &mut object["metadata"]["annotations"][EXTERNAL_NAME];
            *name = name
                .as_str()
                .map_or(format!("id-of-{key}"), str::to_owned)
                .into();
        }
    }
    rig.built()
}

/// A hub with the same settings and claim, to which the provider has brought the copy back. The
/// tenant's Secret is not there.
fn rebuilt(old: &Rig) -> Rig {
    let mut request = old.request();
    request
        .objects
        .values_mut()
        .for_each(|object| object.presence = Presence::Awaited);
    let mut new = old.clone();
    new.restore(false, false);
    new.delete_tenant_secret();
    let kept = ["record", "inputs"].map(|key| old.get(key)["metadata"]["name"].clone());
    new.hub.objects.retain(|_, object| {
        rig::key_of(object).is_empty() || kept.contains(&object["metadata"]["name"])
    });
    let record =
        new.hub
            .objects
            .get_mut(&id("ConfigMap", rig::PLATFORM, kept[0].as_str().unwrap()));
    record.unwrap()["data"] =
        json!({RECORD_KEY: old.get("record")["data"][RECORD_KEY], REQUEST_KEY: request.to_text()});
    new
}

fn native(cloud: Cloud) -> Rig {
    let mut rig = Rig::new(cloud);
    rig.edit_settings(json!({"builder": "Native"}));
    rig.built()
}

#[test]
fn nothing_is_made_until_vault_has_answered() {
    let mut rig = Rig::new(Cloud::Rosa);
    for _ in 0..3 {
        rig.reconcile();
    }
    assert_eq!(rig.keys(), ["record"]);
    assert!(rig.condition("NetworkReady").2.contains("against Vault"));

    reply_with(&mut rig, |reply| {
        reply.problem = problem(Reason::VaultSealed, false)
    });
    rig.reconcile();
    assert_eq!(rig.keys(), ["record"]);
    assert_eq!(rig.condition("NetworkReady").1, "VaultSealed");

    reply_with(&mut rig, |reply| {
        reply.problem = problem(Reason::ClusterExists, true)
    });
    assert_eq!(rig.refusal_codes(), ["ClusterExists"]);
    assert_eq!(rig.condition("Deletable").1, "NoCluster");
    rig.built();
}

#[test]
fn a_reply_from_another_hub_counts_for_nothing() {
    let mut rig = Rig::new(Cloud::Aro);
    rig.reconcile();
    rig.providers(|_| false);
    rig.get_mut("record")["metadata"]["uid"] = "another".into();
    rig.reconcile();
    assert_eq!(rig.keys(), ["record"]);
}

#[test]
fn the_builder_waits_until_vault_has_every_id() {
    let mut rig = Rig::new(Cloud::Rosa);
    rig.until_exists("workspace-uses-vpc");
    rig.providers(|_| false);
    rig.get_mut("vpc")["metadata"]["annotations"][EXTERNAL_NAME] = "vpc-late".into();
    rig.reconcile();
    rig.reconcile();
    assert!(!rig.has("workspace"));
    rig.providers(|_| false);
    rig.reconcile();
    assert!(rig.has("workspace"));
}

#[test]
fn a_rebuilt_hub_makes_the_same_objects_with_the_same_ids() {
    for cloud in Cloud::BOTH {
        let earlier_module = Rig::settled(cloud).with_module_of_revision(2).built();
        for old in [Rig::settled(cloud), earlier_module, native(cloud)] {
            let old = with_ids(old);
            let mut new = rebuilt(&old);
            new.until_exists("inputs");
            assert_eq!(new.condition("Deletable").1, "TakingUp");
            let mut new = new.built();
            assert_eq!(new.condition("Deletable").1, "Protected");
            assert_eq!(new.record(), old.record());
            // The second reconcile would drop an id that the function had written only once.
            new.reconcile();
            assert_eq!(new.keys(), old.keys());
            for key in old.keys().iter().filter(|key| *key != "record") {
                let parts = |rig: &Rig| {
                    let object = rig.get(key);
                    [
                        &object["spec"],
                        &object["data"],
                        &object["metadata"]["annotations"],
                    ]
                    .map(Value::clone)
                };
                assert_eq!(parts(&new), parts(&old), "{key}");
            }
        }
    }
}

#[test]
fn a_resource_whose_id_never_reached_vault_is_made_again_only_when_confirmed() {
    let mut old = Rig::new(Cloud::Rosa);
    old.until_exists("vpc");
    old.reconcile();
    let mut new = rebuilt(&old);
    new.set_tenant_secret(&Cloud::Rosa.tenant_json(rig::CANARY).to_string());
    let refusal = new.refusal();
    assert_eq!(refusal[0].reason, Reason::IdUnknown);
    assert!(refusal[0].remedy.ends_with("confirm=1:vpc`"), "{refusal:?}");

    let record = new
        .hub
        .objects
        .values_mut()
        .find(|it| it["kind"] == "ConfigMap");
    record.unwrap()["metadata"]["annotations"][slipway_engine::CONFIRM_ANNOTATION] = "1:vpc".into();
    new.built();
}

#[test]
fn a_cluster_that_never_comes_back_whole_can_still_be_deleted() {
    let mut old = with_ids(Rig::settled(Cloud::Aro));
    old.edit_spec(json!({"deletionProtection": false}));
    let old = old.built();
    let mut broken = rebuilt(&old);
    broken.until_exists("workspace");
    broken.reconcile();
    assert_eq!(broken.condition("Deletable").1, "Unprotected");

    // Here the builder waits for good, for a role that Azure refuses.
    let mut stuck = rebuilt(&old);
    for _ in 0..12 {
        stuck.providers(|key| !key.starts_with("network-role"));
        stuck.reconcile();
    }
    assert!(
        stuck
            .condition("Deletable")
            .2
            .ends_with("confirm=1:workspace`.")
    );
    stuck.confirm("1:workspace");
    stuck.reconcile();
    assert_eq!(stuck.condition("Deletable").1, "Unprotected");
}

#[test]
fn a_blueprint_that_has_lost_an_entry_does_not_forget_its_resource() {
    let mut new = rebuilt(&with_ids(Rig::settled(Cloud::Rosa)));
    new.hub.input = json!({"patches": {"s3-association": {"when": "layout.existingNetwork"}}});
    assert_eq!(new.refusal_codes(), ["WouldBeDeleted"; 3]);
}

#[test]
fn a_hub_that_was_taken_over_changes_nothing_and_cannot_delete() {
    let mut rig = Rig::settled(Cloud::Aro);
    reply_with(&mut rig, |reply| {
        reply.problem = problem(Reason::OtherHub, true)
    });
    rig.edit_spec(json!({"deletionProtection": false, "tags": {"new": "tag"}}));
    assert_eq!(rig.refusal_codes(), ["OtherHub"]);
    assert_eq!(rig.condition("Deletable").0, "False");
}

#[test]
fn objects_follow_a_confirmed_move_only_once_the_entries_are_there() {
    let mut rig = Rig::settled(Cloud::Rosa);
    let mount = |rig: &Rig| rig.get("publication")["spec"]["forProvider"]["mount"].clone();
    rig.edit_settings(json!({"vault": {"mount": "ocp", "moveFrom": {"mount": "another"}}}));
    rig.settle();
    assert_eq!(mount(&rig), "secret");

    rig.edit_settings(json!({"vault": {"moveFrom": {"mount": "secret"}}}));
    rig.reconcile();
    rig.reconcile();
    assert_eq!(
        (mount(&rig), rig.request().place.unwrap().mount),
        (json!("secret"), "ocp".into())
    );
    rig.settle();
    assert_eq!(mount(&rig), "ocp");

    rig.edit_settings(json!({"vault": {"mount": "third", "moveFrom": null}}));
    let objects = desired(&rig.settle().answer.response);
    assert_eq!(
        objects["registration"]["spec"]["forProvider"]["credentials"]["mount"],
        "ocp"
    );
}

#[test]
fn the_provider_is_told_what_a_teardown_leaves() {
    for (entry, leaves) in [
        ("seed", Leaves::Nothing),
        ("vpc", Leaves::Network),
        ("workspace", Leaves::Cluster),
    ] {
        let patch =
            format!("patches: {{{entry}: {{template: {{spec: {{deletionPolicy: Orphan}}}}}}}}");
        let rig = Rig::settled(Cloud::Rosa).with_input(&patch).built();
        assert_eq!(rig.request().leaves, leaves);
    }
}
