//! Taking a resource away on purpose.

use rig::{CANARY, Cloud, OBJECT_ID, Rig, desired, key_of};
use serde_json::json;

/// The keys that each reconcile drops, while every deletion takes two reconciles to finish.
fn drops(rig: &mut Rig) -> Vec<Vec<String>> {
    let mut steps = Vec::new();
    for reconcile in 0..30 {
        let (before, objects) = (rig.keys(), rig.hub.objects.clone());
        rig.reconcile();
        let dropped: Vec<String> = before.into_iter().filter(|key| !rig.has(key)).collect();
        for key in &dropped {
            for usage in objects.values() {
                let Some((by, of)) = key_of(usage).split_once("-uses-") else {
                    continue;
                };
                assert_ne!(of, key, "{key} was dropped while a Usage guarded it");
                assert!(
                    (by != key && key_of(usage) != key) || usage["spec"]["replayDeletion"] == false,
                    "{key} could set off a replay"
                );
            }
        }
        steps.extend((!dropped.is_empty()).then_some(dropped));
        rig.providers(|_| reconcile % 3 == 2);
    }
    assert_eq!(
        (rig.record()["removals"].clone(), rig.phase()),
        (json!({}), "Ready")
    );
    steps
}

#[test]
fn a_resource_that_is_no_longer_asked_for_stops_the_reconcile() {
    let mut rig = Rig::settled(Cloud::Aro);
    rig.edit_settings(json!({"gitops": null}));
    let diagnostics = rig.refusal();
    assert_eq!(
        (
            diagnostics.len(),
            diagnostics[0].field.as_str(),
            diagnostics[0].reason.as_str()
        ),
        (1, "resources.seed", "WouldBeDeleted")
    );
    assert_eq!(
        drops(&mut rig.with_input("remove: [seed]")),
        [["seed"], ["seed-uses-registration"]]
    );
}

#[test]
fn the_input_alone_cannot_remove_a_cluster_or_its_credentials() {
    for key in ["workspace", "publication", "network"] {
        let diagnostics = Rig::settled(Cloud::Aro)
            .with_input(&format!("remove: [{key}]"))
            .refusal();
        assert!(
            diagnostics.len() == 1
                && diagnostics[0]
                    .remedy
                    .ends_with(&format!("confirm=1:{key}`")),
            "{diagnostics:?}"
        );
    }
}

#[test]
fn users_go_before_their_usages_and_those_before_what_they_guarded() {
    let mut rig = Rig::settled(Cloud::Aro).with_input("remove: [registration, seed]");
    assert_eq!(
        drops(&mut rig),
        [
            ["seed"],
            ["seed-uses-registration"],
            ["registration"],
            ["registration-uses-workspace"]
        ]
    );
}

#[test]
fn removing_from_the_middle_gives_the_outer_holder_the_inner_ones_usage() {
    let mut rig = Rig::settled(Cloud::Aro).with_input("remove: [registration]");
    assert_eq!(
        drops(&mut rig),
        [
            ["seed-uses-registration"],
            ["registration"],
            ["registration-uses-workspace"]
        ]
    );
    assert!(rig.has("seed-uses-workspace"));
}

#[test]
fn a_resource_on_its_way_out_is_held_with_only_our_fields() {
    let mut rig = Rig::settled(Cloud::Rosa);
    let key = "s3-association.use2-az2";
    let mut expected = desired(&rig.reconcile().answer.response)[key].clone();
    expected["metadata"]["annotations"] = json!({"crossplane.io/composition-resource-name": key});
    let mut rig = rig.with_input(&format!("remove: [{key}]"));
    assert_eq!(desired(&rig.reconcile().answer.response)[key], expected);
    assert_eq!(
        rig.condition("Accepted").2,
        format!("Removing {key}, as the blueprint asks.")
    );
    assert_eq!(
        drops(&mut rig),
        [[format!("workspace-uses-{key}")], [key.to_owned()]]
    );
}

#[test]
fn removing_what_another_resource_reads_blanks_nothing() {
    let rig = Rig::settled(Cloud::Rosa);
    let route = rig.get("private-route.use2-az1")["spec"].clone();
    let mut rig = rig.with_input("remove: [nat-gateway]");
    rig.confirm("1:nat-gateway");
    drops(&mut rig);
    assert_eq!(
        (
            rig.has("nat-gateway.use2-az1"),
            &rig.get("private-route.use2-az1")["spec"]
        ),
        (false, &route)
    );
}

#[test]
fn a_removal_that_is_called_off_in_time_leaves_all_as_it_was() {
    let mut rig = Rig::settled(Cloud::Aro);
    let expected = desired(&rig.reconcile().answer.response);
    let mut rig = rig.with_input("remove: [seed]");
    rig.reconcile();
    assert_eq!(
        desired(&rig.with_input("{}").reconcile().answer.response),
        expected
    );
}

#[test]
fn omit_prevents_creation_and_deletes_nothing() {
    let input = "omit: [s3-endpoint, s3-association]";
    assert!(
        !Rig::new(Cloud::Rosa)
            .with_input(input)
            .built()
            .keys()
            .iter()
            .any(|key| key.contains("s3-"))
    );
    let mut rig = Rig::settled(Cloud::Rosa);
    let expected = desired(&rig.reconcile().answer.response);
    assert_eq!(
        desired(&rig.with_input(input).reconcile().answer.response),
        expected
    );
}

fn principals(rig: &Rig) -> Vec<String> {
    let roles = rig
        .keys()
        .into_iter()
        .filter(|key| key.starts_with("network-role.cluster-"));
    let mut ids: Vec<String> = roles
        .map(|key| {
            rig.get(&key)["spec"]["forProvider"]["principalId"]
                .as_str()
                .unwrap()
                .to_owned()
        })
        .collect();
    ids.sort();
    ids
}

#[test]
fn a_mistyped_principal_loses_its_role_and_one_that_may_be_in_use_keeps_it() {
    let [typo, second] = [
        "eeeeeeee-0000-0000-0000-00000000000e",
        "ffffffff-0000-0000-0000-00000000000f",
    ];
    let name = |rig: &mut Rig, object_id: &str, is_known: bool| {
        let mut secret = Cloud::Aro.tenant_json(CANARY);
        secret["spObjectId"] = object_id.into();
        rig.set_tenant_secret(&secret.to_string());
        for _ in 0..14 {
            rig.reconcile();
            let unknown = rig.keys().into_iter().find(|key| {
                !is_known && rig.get(key)["spec"]["forProvider"]["principalId"] == object_id
            });
            rig.providers(|key| Some(key) != unknown.as_deref());
        }
    };
    let mut rig = Rig::new(Cloud::Aro);
    name(&mut rig, typo, false);
    assert!(!rig.has("workspace"));
    name(&mut rig, OBJECT_ID, true);
    assert_eq!(
        (principals(&rig), rig.phase()),
        (vec![OBJECT_ID.to_owned()], "Ready")
    );
    name(&mut rig, typo, false);
    assert_eq!(principals(&rig), [OBJECT_ID, typo]);
    name(&mut rig, second, true);
    assert_eq!(
        (principals(&rig), rig.phase()),
        (vec![OBJECT_ID.to_owned(), second.to_owned()], "Ready")
    );
    name(&mut rig, OBJECT_ID, true);
    assert_eq!(principals(&rig), [OBJECT_ID, second]);
}
