//! The life of a ClusterAccess.

use jiff::Timestamp;
use rig::{Access, Cloud, Rig};
use serde_json::{Value, json};
use slipway_api::merge;
use slipway_api::provider::AccessGrant;
use slipway_wire as wire;
use testkit::kube::text;

fn composes_nothing(access: &mut Access) -> bool {
    let desired = access.reconcile().answer.response.desired.unwrap();
    desired.resources.is_empty()
}

#[test]
fn it_waits_for_its_cluster_and_then_composes_one_grant() {
    for cloud in Cloud::BOTH {
        let (kind, slug) = (cloud.kind().api().kind, cloud.kind().api().slug);
        let mut access = Access::alone(json!({
            "clusterRef": {"kind": kind},
            "tokenLifetime": "1h30m",
            "endsAt": "2030-01-31T19:00:00.5+01:00",
            "deliverTo": {"secretName": "mine", "vault": true},
        }));
        let mut waits = |cluster: Option<&Rig>, words: &str| {
            cluster
                .into_iter()
                .for_each(|cluster| access.beside(cluster));
            let ttl = access
                .reconcile()
                .answer
                .response
                .meta
                .unwrap()
                .ttl
                .unwrap()
                .seconds;
            assert_eq!(
                (access.grant_id(), &access.status()["phase"], ttl),
                (None, &json!("Waiting"), 20)
            );
            assert_eq!(
                [access.says("Accepted"), access.says("Ready")],
                ["True Accepted", "False "]
            );
            assert!(
                access.message("Granted").contains(words),
                "{}",
                access.message("Granted")
            );
        };
        waits(None, "to be claimed");
        let mut cluster = Rig::new(cloud);
        cluster.until_exists("publication");
        waits(Some(&cluster), "credentials in Vault");
        cluster.settle();
        let mut leaving = cluster.clone();
        leaving.hub.composite["metadata"]["deletionTimestamp"] = "2030-01-01T00:00:00Z".into();
        waits(Some(&leaving), "is being deleted");

        access.beside(&cluster);
        access.reconcile();
        let workspace = cluster.get("workspace");
        let expected = json!({
            "owner": "hub/team-a/access/ci",
            "cluster": {
                "credentials": {"mount": "secret", "path": format!("clusters/team-a/{slug}/prod")},
                "owner": format!("hub/team-a/{slug}/prod"),
                "workspaceRef": {"apiVersion": workspace["apiVersion"], "name": workspace["metadata"]["name"]},
            },
            "role": "edit",
            "namespaces": ["shop"],
            "tokenLifetimeSeconds": 5400,
            "endsAt": "2030-01-31T18:00:00Z",
            "deliverTo": {
                "secretRef": {"namespace": "team-a", "name": "mine"},
                "vault": {"mount": "secret", "path": "clusters/team-a/access/ci"},
            },
        });
        assert_eq!(*access.terms(), expected);
        let typed: AccessGrant =
            serde_json::from_value(json!({"metadata": {}, "spec": access.grant()["spec"]}))
                .unwrap();
        assert_eq!(
            serde_json::to_value(typed.spec.for_provider).unwrap(),
            expected,
            "as the provider reads it"
        );
        // No Usage, so nothing that a teardown could wait for.
        assert_eq!(Vec::from_iter(access.hub.observed().into_keys()), ["grant"]);
    }
}

#[test]
fn it_follows_what_the_cluster_has_pinned_and_not_todays_settings() {
    let mut cluster = Rig::new(Cloud::Rosa);
    cluster.edit_settings(
        json!({"vault": {"mount": "kv", "prefix": "old/place"}, "providerConfig": "old"}),
    );
    let mut cluster = cluster.built();
    cluster
        .edit_settings(json!({"vault": null, "providerConfig": null, "installation": "renamed"}));
    let mut access = Access::alone(json!({"deliverTo": {"vault": true}}));
    access.beside(&cluster);
    access.reconcile();
    assert_eq!(
        access.terms()["deliverTo"],
        json!({"vault": {"mount": "kv", "path": "old/place/team-a/access/ci"}})
    );
    assert_eq!(access.terms()["owner"], "hub/team-a/access/ci");
    assert_eq!(access.grant()["spec"]["providerConfigRef"]["name"], "old");
}

#[test]
fn it_reaches_no_cluster_of_another_namespace() {
    let mut theirs = Rig::named(Cloud::Rosa, "team-b", "prod").built();
    let mut access = Access::alone(json!({}));
    // A tenant's labels are copied to the composite, so they must count for nothing.
    theirs.namespace = "team-a".into();
    access.beside(&theirs);
    access.reconcile();
    assert_eq!(
        (access.grant_id(), access.says("Granted").as_str()),
        (None, "False WaitingForCluster")
    );

    // Nor does a composite of its own that has been pointed at their entry.
    theirs.hub.composite["spec"]["claimRef"]["namespace"] = "team-a".into();
    access.beside(&theirs);
    access.reconcile();
    assert_eq!(access.grant_id(), None);

    for (patch, field) in [
        (
            json!({"clusterRef": {"namespace": "team-b"}}),
            "spec.clusterRef.namespace",
        ),
        (
            json!({"clusterRef": {"name": "../../team-b/rosa/prod"}}),
            "spec.clusterRef.name",
        ),
        (
            json!({"deliverTo": {"secretName": "team-b/theirs"}}),
            "spec.deliverTo.secretName",
        ),
    ] {
        assert_eq!(Access::new(patch).refusal()[0].0, field);
    }
}

#[test]
fn the_status_follows_the_provider() {
    let mut access = Access::new(json!({})).active();
    let mut status = access.status().clone();
    merge(&mut status, json!({"conditions": null}));
    let expected = json!({
        "phase": "Active",
        "cluster": "Rosa/prod",
        "grantName": access.grant()["metadata"]["name"],
        "lastOperation": {"type": "Bind", "state": "Succeeded", "since": "2030-01-01T00:00:00Z"},
        "expiresAt": "2030-01-01T01:00:00Z",
        "secretName": "ci-kubeconfig",
    });
    assert_eq!(status, expected);

    let last = |kind: &str, state: &str| json!({"lastOperation": {"type": kind, "state": state, "message": "why"}});
    let down = Some("no route to the cluster");
    for (reason, failure, seen, phase, granted) in [
        (
            "Creating",
            None,
            last("Bind", "InProgress"),
            "Binding",
            "False InProgress",
        ),
        (
            "RoleNotFound",
            Some("no such role"),
            last("Bind", "Failed"),
            "Binding",
            "False RoleNotFound",
        ),
        (
            "WaitingForCluster",
            None,
            json!({}),
            "Waiting",
            "False WaitingForCluster",
        ),
        (
            "Available",
            down,
            last("Renew", "Failed"),
            "Active",
            "True NotSynced",
        ),
        (
            "ClusterUnreachable",
            down,
            last("Unbind", "Failed"),
            "Ending",
            "False RevocationFailed",
        ),
        ("ClusterGone", None, json!({}), "Ended", "False ClusterGone"),
        (
            "Ended",
            None,
            last("Unbind", "Succeeded"),
            "Ended",
            "False Ended",
        ),
    ] {
        access.provider_says(reason, failure, seen.clone());
        assert_eq!(
            (
                text(&access.status()["phase"]),
                access.says("Granted").as_str()
            ),
            (phase, granted)
        );
        assert_eq!(access.status()["lastOperation"], seen["lastOperation"]);
        assert_eq!(access.says("Ready").starts_with("True"), phase == "Active");
        assert!(
            access.message("Granted").contains(failure.unwrap_or("")),
            "{}",
            access.message("Granted")
        );
    }
}

#[test]
fn a_token_in_a_clusters_answer_does_not_reach_the_claim() {
    let mut access = Access::new(json!({})).active();
    let words = "the cluster refused eyJhbGciOiJSUzI1NiJ9.Y2FuYXJ5.c2ln";
    let seen = json!({"lastOperation": {"type": "Renew", "state": "Failed", "message": words}});
    access.provider_says("Available", Some(words), seen);
    let status = access.status().to_string();
    assert!(
        status.matches("the cluster refused").count() == 2 && !status.contains("Y2FuYXJ5"),
        "{status}"
    );
}

#[test]
fn a_settled_claim_costs_two_calls_and_changes_nothing() {
    let mut access = Access::new(json!({})).active();
    let before = access.hub.clone();
    let reconciled = access.reconcile();
    assert_eq!(
        (&access.hub.objects, &access.hub.composite),
        (&before.objects, &before.composite)
    );
    let response = reconciled.answer.response;
    assert_eq!(
        (
            reconciled.calls,
            response.results.len(),
            response.meta.unwrap().ttl.unwrap().seconds
        ),
        (2, 0, 600)
    );

    // A caller that fetches nothing must not lose the grant either.
    let mut request = access.hub.request();
    request.meta = None;
    let desired = slipway_clouds::engine()
        .run(&request, Timestamp::UNIX_EPOCH)
        .unwrap()
        .response
        .desired
        .unwrap();
    assert_eq!(
        wire::decode(desired.resources["grant"].bytes()).unwrap()["spec"],
        access.grant()["spec"]
    );
    assert_eq!(
        wire::decode(desired.composite.unwrap().bytes()).unwrap()["status"]["grantName"],
        access.status()["grantName"]
    );
}

#[test]
fn it_does_not_carry_over_to_a_new_cluster_of_the_same_name() {
    let mut access = Access::new(json!({})).active();
    let pin = "/metadata/annotations/slipway.crossplane.io~1cluster-uid";
    merge(
        access.grant_mut(),
        json!({"metadata": {"annotations": {"slipway.crossplane.io/cluster-uid": "first"}}}),
    );
    let terms = access.terms().clone();

    access
        .hub
        .objects
        .retain(|id, _| ["AccessGrant", "EnvironmentConfig"].contains(&id.kind.as_str()));
    access.provider_says("ClusterGone", None, json!({}));
    let mut second = Rig::new(Cloud::Rosa);
    second.edit_settings(json!({"vault": {"prefix": "new"}}));
    access.beside(&second.built());
    access.provider_says("ClusterReplaced", None, json!({}));
    assert_eq!(
        (access.terms(), access.grant().pointer(pin)),
        (&terms, Some(&json!("first")))
    );
    assert!(access.message("Granted").contains("make a new one"));

    // Nor does losing the grant, and the provider's pin with it, give the claim another.
    access.grant_mut()["metadata"]["deletionTimestamp"] = "2030-01-02T00:00:00Z".into();
    for _ in 0..2 {
        assert!(composes_nothing(&mut access));
        assert_eq!(access.status()["phase"], "Ending");
    }
    access.hub.objects.remove(&access.grant_id().unwrap());
    for _ in 0..2 {
        access.reconcile();
        assert_eq!(
            (access.grant_id(), access.says("Granted").as_str()),
            (None, "False GrantRemoved")
        );
    }
}

#[test]
fn it_cannot_be_pointed_at_another_cluster() {
    let mut access = Access::new(json!({})).active();
    let terms = access.terms().clone();
    access.beside(&Rig::settled(Cloud::Aro));
    access.edit_spec(json!({"clusterRef": {"kind": "Aro"}, "role": "admin"}));
    access.reconcile();
    assert_eq!(
        (access.terms(), access.says("Accepted").as_str()),
        (&terms, "False FixedField")
    );
}

#[test]
fn an_end_can_be_moved_until_it_has_come() {
    let mut access = Access::new(json!({"endsAt": "2030-02-01T00:00:00Z"})).active();
    access.edit_spec(json!({"endsAt": "2030-03-01T00:00:00Z"}));
    access.reconcile();
    let mut unreached = access.clone();
    unreached.edit_spec(json!({"endsAt": null}));
    let last = json!({"lastOperation": {"type": "Unbind", "state": "Failed"}});
    unreached.provider_says("ClusterUnreachable", Some("no route"), last);
    assert_eq!(unreached.terms()["endsAt"], "2030-03-01T00:00:00Z");

    access.provider_says("Ended", None, json!({}));
    assert_eq!(
        [access.says("Accepted"), access.says("Granted")],
        ["True Accepted", "False Ended"]
    );
    for end in [json!("2030-04-01T00:00:00Z"), Value::Null] {
        access.edit_spec(json!({"endsAt": end}));
        access.reconcile();
        assert_eq!(access.terms()["endsAt"], "2030-03-01T00:00:00Z");
        assert_eq!(access.says("Accepted"), "False GrantEnded");
    }
}

#[test]
fn a_restored_grant_is_taken_up_and_anothers_is_waited_for() {
    let mut access = Access::new(json!({})).active();
    let terms = access.terms().clone();
    merge(
        &mut access.hub.composite,
        json!({"metadata": {"uid": "new"}, "spec": {"resourceRefs": null}, "status": null}),
    );
    access
        .hub
        .objects
        .retain(|id, _| id.kind == "AccessGrant" || id.kind == "EnvironmentConfig");
    assert!(composes_nothing(&mut access));
    assert!(
        access.message("Granted").contains("An earlier claim")
            && access.status()["grantName"].is_null()
    );

    merge(
        access.grant_mut(),
        json!({"metadata": {"ownerReferences": null, "managedFields": null}, "status": null}),
    );
    let mut foreign = access.clone();
    access.reconcile();
    assert_eq!((access.terms(), access.hub.observed().len()), (&terms, 1));

    foreign.grant_mut()["spec"]["forProvider"]["owner"] = "someone/else".into();
    assert_eq!(
        foreign.refusal(),
        [("resources.grant".to_owned(), "NameTaken")]
    );
}
