//! End dates, and the teardown that follows one.

use rig::errors::{leaks, packed};
use rig::{CANARY, Cloud};
use serde_json::{Value, json};
use slipway::simulator::ObjectId;

use slipway_api::composite::KEY_ANNOTATION;

use super::{Site, VARIANTS, time, ttl};

const ROSA: (Cloud, &str) = (Cloud::Rosa, "Workspace");
const END: &str = "2027-01-20T18:00:00Z";

fn ending(at: &str) -> Value {
    json!({"endsAt": at, "deletionProtection": false})
}

#[test]
fn at_its_end_a_cluster_goes_in_order_and_stays_gone() {
    for variant in VARIANTS {
        let mut site = Site::built(variant, ending(END), json!({}));
        assert_eq!(site.rig.condition("Accepted").1, "Accepted");
        assert_eq!(ttl(&site.settle_at("2027-01-20T17:59:00Z")), 61);
        assert!(
            site.rig
                .condition("Accepted")
                .2
                .contains("when the cluster is destroyed")
        );

        site.rig.hub.now = time(END);
        let (builder, mut left, mut gone) = (site.builder_key(), site.rig.keys(), Vec::new());
        let network = if variant.0 == Cloud::Aro {
            "resource-group"
        } else {
            "vpc"
        };
        for step in 0..100 {
            site.step();
            let keys = site.rig.keys();
            assert!(keys.iter().all(|key| left.contains(key)), "{keys:?}");
            gone.extend(
                left.into_iter()
                    .filter(|key| !keys.contains(key))
                    .map(|key| (key, step)),
            );
            left = keys;
        }
        let step_of = |key: &str| gone.iter().find(|(its, _)| its == key).unwrap().1;
        for order in [
            ["seed", "registration", builder, network, "record"].as_slice(),
            &[builder, "publication", "record"],
        ] {
            let steps = Vec::from_iter(order.iter().map(|key| step_of(key)));
            assert!(steps.is_sorted_by(|a, b| a < b), "{variant:?}: {gone:?}");
        }

        assert_eq!(ttl(&site.settle()), 600);
        assert_eq!((site.rig.phase(), site.rig.keys()), ("Ended", vec![]));
        assert_eq!(site.rig.condition("Deletable").0, "True");
    }
}

#[test]
fn a_hub_that_is_rebuilt_from_git_does_not_build_an_ended_cluster() {
    let mut site = Site::claimed(ROSA, "prod", ending("2026-12-01T00:00:00Z"), json!({}));
    site.settle();
    assert_eq!((site.rig.phase(), site.rig.keys()), ("Ended", vec![]));
    site.rig.edit_spec(ending(END));
    site.settle();
    assert_eq!(site.rig.phase(), "Ready");
}

#[test]
fn nothing_goes_until_vault_has_heard_of_the_end_and_a_later_date_saves_the_cluster() {
    let mut site = Site::built(ROSA, ending(END), json!({}));
    let keys = site.rig.keys();
    site.rig.hub.now = time(END);
    for _ in 0..10 {
        site.rig.reconcile();
    }
    assert_eq!(
        (site.rig.keys(), &site.rig.record()["ending"]),
        (keys.clone(), &json!("Due"))
    );
    site.rig.edit_spec(ending("2027-02-01T00:00:00Z"));
    site.settle();
    assert_eq!(
        (site.rig.keys(), &site.rig.record()["ending"]),
        (keys, &Value::Null)
    );
}

#[test]
fn a_teardown_that_has_begun_finishes_whatever_is_edited() {
    let mut site = Site::built(ROSA, ending(END), json!({}));
    site.rig.hub.now = time(END);
    while site.rig.has("seed") {
        site.step();
    }
    site.rig
        .edit_spec(json!({"region": "nowhere", "endsAt": "2027-01-19T00:00:00Z"}));
    site.settle();
    assert_eq!((site.rig.phase(), site.rig.keys()), ("Ended", vec![]));
}

#[test]
fn a_teardown_that_is_stuck_says_why_without_a_secret_and_keeps_the_rest() {
    let mut site = Site::built(ROSA, ending(END), json!({}));
    site.rig.hub.now = time(END);
    let workspace = ObjectId::of(site.rig.get("workspace"));
    while site.rig.has("workspace") {
        site.step();
    }
    let error = packed(&format!(
        "Error: the cloud refuses Output-{CANARY} and {CANARY}"
    ))
    .replace("create failed", "delete failed");
    let failed = json!([{"type": "Synced", "status": "False", "reason": "ReconcileError", "message": error}]);
    site.rig.hub.objects.get_mut(&workspace).unwrap()["status"]["conditions"] = failed;
    for _ in 0..10 {
        site.rig.providers(|key| key != "workspace");
        site.rig.reconcile();
    }
    let message = site.rig.condition("Accepted").2;
    let says_why = message.contains("the cloud refuses") && message.contains("must act");
    assert!(says_why && !leaks(message, CANARY), "{message}");
    assert!(
        ["vpc", "inputs", "publication"]
            .iter()
            .all(|key| site.rig.has(key))
    );
    site.settle();
    assert_eq!(site.rig.phase(), "Ended");
}

#[test]
fn a_claim_that_is_paused_or_ahead_of_its_composite_does_not_end() {
    for (paused, end, phase) in [
        ("true", END, "Ready"),
        ("false", "2027-03-01T00:00:00Z", "Ready"),
        ("false", END, "Ended"),
    ] {
        let mut site = Site::built(ROSA, ending(END), json!({}));
        let metadata = json!({"namespace": "team-a", "name": "prod", "annotations": {"crossplane.io/paused": paused}});
        site.rig
            .hub
            .put(json!({"kind": "Rosa", "metadata": metadata, "spec": ending(end)}));
        site.settle_at(END);
        assert_eq!(site.rig.phase(), phase, "{paused} {end}");
    }
}

#[test]
fn a_refused_claim_does_not_end() {
    let mut site = Site::built(ROSA, ending(END), json!({}));
    site.rig.edit_spec(ending("2027-02-30T00:00:00Z"));
    site.rig.hub.now = time("2027-03-01T00:00:00Z");
    assert_eq!(site.errors(), ["spec.endsAt InvalidValue"]);
    assert_eq!(site.status()["endsAt"], END);
}

#[test]
fn a_date_in_the_past_or_on_a_protected_cluster_is_refused() {
    for start in [json!({}), ending(END)] {
        let built = Site::built(ROSA, start, json!({}));
        for (edit, error) in [
            (ending("2026-01-20T18:00:00Z"), "spec.endsAt EndInPast"),
            (ending(super::START), "spec.endsAt EndInPast"),
            (
                json!({"endsAt": END, "deletionProtection": null}),
                "spec.endsAt FieldsConflict",
            ),
        ] {
            let mut site = built.clone();
            site.rig.edit_spec(edit);
            assert_eq!(site.errors(), [error]);
        }
    }
}

#[test]
fn a_lifetime_binds_new_claims_and_extensions() {
    let limit = json!({"limits": {"maxLifetime": "30d"}});
    let too_late = ending("2027-02-03T12:00:01Z");
    for spec in [json!({}), too_late.clone()] {
        let mut site = Site::claimed(ROSA, "prod", spec, limit.clone());
        let errors = site.rig.refusal();
        assert!(
            errors[0]
                .remedy
                .starts_with("set it to 2027-02-03T12:00:00Z or earlier"),
            "{errors:?}"
        );
    }
    let mut site = Site::built(ROSA, ending(END), limit);
    site.settle_at("2027-01-19T00:00:00Z");
    site.rig.edit_spec(ending("2027-02-03T12:00:00Z"));
    site.settle();
    assert_eq!(site.rig.condition("Accepted").1, "Accepted");
    for edit in [too_late, json!({"endsAt": null})] {
        site.rig.edit_spec(edit);
        assert_eq!(site.errors(), ["spec.endsAt OutsideLimits"]);
    }
}

#[test]
fn a_new_limit_or_default_ends_no_cluster() {
    for start in [
        json!({"deletionProtection": false}),
        ending("2029-01-01T00:00:00Z"),
    ] {
        let mut site = Site::built(ROSA, start, json!({}));
        let keys = site.rig.keys();
        let defaults = json!({"rosa": {"endsAt": END}});
        site.rig
            .edit_settings(json!({"limits": {"maxLifetime": "1h"}, "defaults": defaults}));
        site.settle_at("2028-01-01T00:00:00Z");
        assert_eq!(
            (site.rig.keys(), site.rig.condition("Accepted").1),
            (keys, "OutOfPolicy")
        );
    }
    let defaults = json!({"defaults": {"rosa": {"endsAt": END}}});
    let mut site = Site::claimed(ROSA, "prod", json!({}), defaults);
    assert_eq!(
        site.errors(),
        ["settings.defaults.rosa.endsAt InvalidSetting"]
    );
}

#[test]
fn a_teardown_from_a_backup_waits_for_vault() {
    let mut site = Site::built(ROSA, ending(END), json!({}));
    site.rig.hub.now = time(END);
    while site.rig.record()["ending"] != "Begun" {
        site.step();
    }
    site.rig.get_mut("record")["metadata"]["uid"] = "restored".into();
    assert_eq!(site.errors(), ["record AskingVault"]);
}

#[test]
fn another_steps_object_does_not_keep_an_ended_claim_from_a_new_cluster() {
    let mut site = Site::built(ROSA, ending(END), json!({}));
    site.settle_at(END);
    assert_eq!(site.rig.phase(), "Ended");
    let metadata = json!({"name": "dns", "annotations": {KEY_ANNOTATION: "dns"}});
    site.rig
        .hub
        .put(json!({"apiVersion": "v1", "kind": "Record", "metadata": metadata}));
    site.rig.edit_spec(
        json!({"resourceRefs": [{"apiVersion": "v1", "kind": "Record", "name": "dns"}]}),
    );
    for (end, phase) in [(END, "Ended"), ("2027-03-01T00:00:00Z", "Network")] {
        let mut site = site.clone();
        site.rig.edit_spec(ending(end));
        site.rig.reconcile();
        assert_eq!(
            (site.rig.condition("Accepted").0, site.rig.phase()),
            ("True", phase)
        );
    }
}
