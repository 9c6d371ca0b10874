//! What a team's profile allows a ClusterAccess, and what tightening it does to a live grant.

use proptest::prelude::*;
use rig::Access;
use serde_json::{Value, json};
use slipway_clouds::KINDS;

const REVOKED: &str = "1970-01-01T00:00:00Z";

#[test]
fn a_new_grant_must_be_within_the_limits() {
    let (none, month) = (json!({}), json!({"maxDuration": "30d"}));
    let cases = [
        (
            &none,
            json!({"role": "view", "namespaces": null, "tokenLifetime": "8h"}),
            None,
        ),
        (
            &none,
            json!({"role": "view", "namespaces": ["kube-system"]}),
            None,
        ),
        (
            &none,
            json!({"role": "admin", "namespaces": ["kubernetes-dashboard", "defaults"]}),
            None,
        ),
        (&none, json!({"namespaces": null}), Some("role")),
        (&none, json!({"role": "cluster-admin"}), Some("role")),
        (
            &none,
            json!({"namespaces": ["shop", "kube-system"]}),
            Some("namespaces[1]"),
        ),
        (
            &none,
            json!({"namespaces": ["openshift-gitops"]}),
            Some("namespaces[0]"),
        ),
        (
            &none,
            json!({"namespaces": ["open-cluster-management-agent"]}),
            Some("namespaces[0]"),
        ),
        (
            &none,
            json!({"namespaces": ["default"]}),
            Some("namespaces[0]"),
        ),
        (
            &none,
            json!({"namespaces": ["dedicated-admin"]}),
            Some("namespaces[0]"),
        ),
        (
            &none,
            json!({"tokenLifetime": "8h1s"}),
            Some("tokenLifetime"),
        ),
        (
            &json!({"roles": {"clusterWide": ["edit"]}}),
            json!({"namespaces": ["kube-system"]}),
            None,
        ),
        (
            &json!({"roles": {"clusterWide": [], "inNamespaces": []}}),
            json!({"role": "view"}),
            Some("role"),
        ),
        (&month, json!({"endsAt": "2030-01-31T00:00:00Z"}), None),
        (
            &month,
            json!({"endsAt": "2030-01-31T00:00:01Z"}),
            Some("endsAt"),
        ),
        (&month, json!({}), Some("endsAt")),
    ];
    for (limits, patch, field) in cases {
        let mut access = Access::new(patch.clone()).with_limits(limits.clone());
        if let Some(field) = field {
            assert_eq!(
                access.refusal(),
                [(format!("spec.{field}"), "OutsideLimits")],
                "{patch}"
            );
            assert_eq!(access.says("Accepted"), "False OutsideLimits");
        }
        access.reconcile();
        assert_eq!(
            access.grant_id().is_some(),
            field.is_none(),
            "{patch}: {:#}",
            access.status()
        );
    }
    let access = Access::new(json!({}))
        .with_limits(json!({"maxTokenLifetime": "15m"}))
        .active();
    assert_eq!(
        access.terms()["tokenLifetimeSeconds"],
        900,
        "the default gives way to the limit"
    );
}

#[test]
fn faulty_settings_give_no_grant() {
    for (profile, field) in [
        (
            json!({"access": {"maxDuration": "a month"}}),
            "settings.access.maxDuration",
        ),
        (
            json!({"access": {"maxTokenLifetime": "2d"}}),
            "settings.access.maxTokenLifetime",
        ),
        (
            json!({"access": {"roles": {"clusterWide": ["*"]}}}),
            "settings.access.roles.clusterWide",
        ),
        (json!({"acess": {}}), "settings.acess"),
    ] {
        let mut access = Access::new(json!({}));
        access.set_profile(profile);
        assert_eq!(access.refusal()[0].0, field);
    }
    let mut access = Access::new(json!({}));
    access.hub.input = json!({"settings": {"requireProfile": true}});
    assert_eq!(
        access.refusal(),
        [("settings.requireProfile".to_owned(), "ProfileRequired")]
    );
    access.hub.input = json!({"blueprint": "rosa"});
    assert_eq!(access.refusal(), [("input".to_owned(), "UnusedField")]);
}

#[test]
fn one_check_gives_every_fault_of_the_settings() {
    let fields = |settings: Value, kinds| {
        Vec::from_iter(
            rig::ENGINE
                .check_settings(&settings, kinds)
                .into_iter()
                .map(|it| it.field),
        )
    };
    let limits_only = json!({"installation": "hub", "signOn": {"issuer": "https://id.example", "outOfPolicy": "Revoke"}});
    assert_eq!(fields(limits_only, &[]), [""; 0]);
    let faulty = json!({
        "flet": {},
        "access": {"maxDuration": "a month"},
        "signOn": {"issuer": "http://id.example", "clientId": "fleet"},
        "azure": {"version": "4.19.20"},
        "defaults": {"rosa": {"region": "eu-west-1"}},
    });
    let expected = [
        "flet",
        "installation",
        "access.maxDuration",
        "signOn.issuer",
        "signOn.clientSecretRef",
        "azure.resourceProviderObjectId",
        "defaults.rosa.region",
    ];
    assert_eq!(
        fields(faulty, &KINDS),
        expected.map(|field| format!("settings.{field}"))
    );
}

#[test]
fn the_limits_in_a_clusters_composition_hold_for_its_grants() {
    let composition = |slug: &str, settings: Value| {
        let step = json!({"input": {"apiVersion": "slipway.fn.crossplane.io/v1alpha1", "settings": settings}});
        let pipeline = json!([{}, {"functionRef": {"name": "acme-function-slipway"}}, step]);
        json!({"kind": "Composition", "metadata": {"name": format!("slipway-{slug}")}, "spec": {"pipeline": pipeline}})
    };
    let strict = json!({"access": {"roles": {"inNamespaces": []}, "outOfPolicy": "Revoke"}});
    let mut access = Access::new(json!({}));
    access
        .hub
        .put(composition("rosa", json!({"requireProfile": true})));
    assert_eq!(
        access.refusal(),
        [("settings.requireProfile".to_owned(), "ProfileRequired")]
    );
    access.hub.put(composition("rosa", strict.clone()));
    assert_eq!(
        access.refusal(),
        [("spec.role".to_owned(), "OutsideLimits")]
    );
    access
        .clone()
        .with_limits(json!({"roles": {"inNamespaces": ["edit"]}}))
        .active();

    access.hub.put(composition("rosa", json!({})));
    access.hub.put(composition("aro", strict.clone()));
    let mut access = access.active();
    let mut orphaned = access.clone();
    orphaned
        .hub
        .objects
        .retain(|id, _| id.kind != "Composition");
    orphaned.reconcile();
    assert_eq!(orphaned.says("Accepted"), "False SettingsMissing");
    // It is the grant's cluster that counts, whatever the claim has come to say.
    access.hub.put(composition("rosa", strict));
    access.hub.put(composition("aro", json!({})));
    access.edit_spec(json!({"clusterRef": {"kind": "Aro"}}));
    assert_eq!(access.reconcile().calls, 2);
    assert_eq!(access.terms()["endsAt"], REVOKED);
}

#[test]
fn tightening_is_reported_and_the_grant_can_only_shrink() {
    let spec = json!({"namespaces": ["a", "b"], "endsAt": "2030-06-01T00:00:00Z"});
    let mut access = Access::new(spec)
        .active()
        .with_limits(json!({"roles": {"inNamespaces": ["view"]}}));
    let before = access.terms().clone();
    assert_eq!(access.reconcile().answer.response.results.len(), 1);
    assert_eq!(
        (access.terms(), access.says("Accepted").as_str()),
        (&before, "True OutOfPolicy")
    );
    assert!(
        access.reconcile().answer.response.results.is_empty(),
        "one event is enough"
    );

    for wider in [
        json!({"namespaces": ["a", "c"]}),
        json!({"role": "admin"}),
        json!({"endsAt": null}),
    ] {
        let mut access = access.clone();
        access.edit_spec(wider);
        access.reconcile();
        assert_eq!(*access.terms(), before);
        assert_eq!(
            [access.says("Accepted"), access.says("Granted")],
            ["False OutsideLimits", "True Available"]
        );
    }
    access.edit_spec(json!({"namespaces": ["a"]}));
    access.reconcile();
    assert_eq!(access.terms()["namespaces"], json!(["a"]));
    access.edit_spec(json!({"role": "view", "endsAt": null}));
    access.reconcile();
    assert_eq!(
        (&access.terms()["role"], access.says("Accepted").as_str()),
        (&json!("view"), "True Accepted")
    );
}

#[test]
fn a_shorter_token_lifetime_applies_at_once() {
    let mut access = Access::new(json!({"tokenLifetime": "8h"}))
        .active()
        .with_limits(json!({"maxTokenLifetime": "2h"}));
    access.reconcile();
    assert_eq!(
        (
            &access.terms()["tokenLifetimeSeconds"],
            access.says("Accepted").as_str()
        ),
        (&json!(7200), "True OutOfPolicy")
    );
}

#[test]
fn with_revoke_a_grant_ends_for_good_even_while_its_claim_is_faulty() {
    let strict = json!({"roles": {"inNamespaces": ["view"]}, "outOfPolicy": "Revoke"});
    let mut access = Access::new(json!({})).active().with_limits(strict);
    access.edit_spec(json!({"tokenLifetime": "1s"}));
    access.reconcile();
    assert_eq!(
        (&access.terms()["endsAt"], &access.status()["phase"]),
        (&json!(REVOKED), &json!("Ending"))
    );

    let mut access = access.with_limits(json!({}));
    access.edit_spec(json!({"tokenLifetime": null}));
    access.provider_says("Ended", None, json!({}));
    assert_eq!(
        (&access.terms()["endsAt"], access.says("Granted").as_str()),
        (&json!(REVOKED), "False Revoked")
    );

    let mut access = Access::new(json!({}))
        .active()
        .with_limits(json!({"maxDuration": "7d", "outOfPolicy": "Revoke"}));
    for _ in 0..2 {
        access.reconcile();
        assert_eq!(
            [&access.terms()["endsAt"], &access.status()["endsAt"]],
            ["2030-01-08T00:00:00Z"; 2]
        );
    }
}

#[test]
fn a_profile_that_is_lost_or_mistyped_neither_revokes_nor_allows() {
    let mut start = Access::new(json!({"role": "cluster-admin"}))
        .with_limits(json!({"roles": {"clusterWide": ["cluster-admin"]}}));
    start.hub.input = json!({"settings": {"access": {"outOfPolicy": "Revoke"}}});
    let start = start.active();
    for (profile, reason) in [
        (json!({}), "False SettingsMissing"),
        (json!({"access": {"role": {}}}), "False UnknownField"),
    ] {
        let mut access = start.clone();
        access.set_profile(profile);
        access.edit_spec(json!({"namespaces": ["other"]}));
        for _ in 0..2 {
            access.reconcile();
            assert_eq!(
                (access.terms(), access.says("Accepted").as_str()),
                (start.terms(), reason)
            );
        }
    }
}

proptest! {
    #![proptest_config(testkit::properties::seeded(48))]

    /// Whatever is edited, the grant stays, points where it did, and gains nothing that the limits
    /// of the moment forbid.
    #[test]
    fn no_history_widens_a_grant_beyond_the_limits(steps in prop::collection::vec((0..10_usize, 0..5_usize), 1..12)) {
        let edits = [
            json!({"role": "view"}), json!({"role": "edit"}), json!({"role": "cluster-admin"}), json!({"role": "no good"}),
            json!({"namespaces": null}), json!({"namespaces": ["shop"]}), json!({"namespaces": ["shop", "kube-system"]}),
            json!({"namespaces": []}), json!({"clusterRef": {"name": "other"}}), json!({"clusterRef": {"name": "prod"}}),
        ];
        let roles: [(&[&str], &[&str]); 5] =
            [(&[], &[]), (&["view"], &[]), (&["view"], &["edit"]), (&["edit"], &["view"]), (&["cluster-admin"], &[])];
        let mut access = Access::new(json!({})).active();
        for (edit, limits) in steps {
            let (before, (everywhere, in_some)) = (access.terms().clone(), roles[limits]);
            access = access.with_limits(json!({"roles": {"clusterWide": everywhere, "inNamespaces": in_some}}));
            access.edit_spec(edits[edit].clone());
            access.reconcile();
            let (now, shop) = (access.terms(), json!(["shop"]));
            let role = now["role"].as_str().unwrap();
            let is_allowed = everywhere.contains(&role) || (in_some.contains(&role) && now["namespaces"] == shop);
            let reach = |terms: &Value| terms["namespaces"].as_array().map_or(usize::MAX, Vec::len);
            prop_assert!(is_allowed || (before["role"] == role && reach(now) <= reach(&before)), "{before} became {now}");
            prop_assert_eq!(&now["cluster"], &before["cluster"]);
        }
    }
}
