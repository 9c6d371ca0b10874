//! Single sign-on, from the claim and the settings to the ClusterLogin and ROSA's Workspace.

use rig::{Cloud, Rig};
use serde_json::{Value, json};
use slipway::simulator::{ObjectId, cloud};
use slipway_api::Reason;
use slipway_api::provider::ClusterLogin;
use slipway_wire::proto::Severity;
use testkit::kube::items;

const LOGIN: &str = "cluster-login";
const PLATFORM: &str = "crossplane-system";
const COPY: &str = "signOnClientSecret";
/// Short and plain, so that only knowing its value can remove it from a message.
const SECRET: &str = "Sso-canary";

fn offered(mut rig: Rig) -> Rig {
    let secret = json!({"namespace": PLATFORM, "name": "sso", "key": "secret"});
    rig.edit_settings(
        json!({"signOn": {"issuer": "https://id.example/realm", "clientId": "fleet", "clientSecretRef": secret}}),
    );
    set_secret(&mut rig, &format!("{SECRET}\n"));
    rig
}

fn set_secret(rig: &mut Rig, value: &str) {
    rig.hub.put(cloud::secret(PLATFORM, "sso", "secret", value));
}

fn delete_secret(rig: &mut Rig) {
    rig.hub
        .objects
        .remove(&ObjectId::of(&cloud::secret(PLATFORM, "sso", "secret", "")));
}

fn groups() -> Value {
    json!([{"name": "developers", "role": "edit", "namespaces": ["shop"]}, {"name": "support", "role": "view"}])
}

fn set_groups(rig: &mut Rig, groups: Value) {
    rig.edit_spec(json!({"signOn": {"groups": groups}}));
}

/// A cluster that was running before it got sign-on.
fn signed_on(cloud: Cloud) -> Rig {
    let mut rig = offered(Rig::settled(cloud));
    set_groups(&mut rig, groups());
    rig.built()
}

fn login(rig: &Rig) -> &Value {
    &rig.get(LOGIN)["spec"]["forProvider"]
}

/// All that is composed but the record, which follows the spec.
fn composed(rig: &Rig) -> Vec<(String, Value, Value)> {
    let keys = rig.keys().into_iter().filter(|key| key != "record");
    keys.map(|key| {
        (
            key.clone(),
            rig.get(&key)["spec"].clone(),
            rig.get(&key)["data"].clone(),
        )
    })
    .collect()
}

#[test]
fn on_aro_the_login_keeps_the_entry_and_the_function_never_sees_the_secret() {
    let mut rig = signed_on(Cloud::Aro);
    let workspace = rig.get("workspace");
    let expected = json!({
        "owner": "hub/team-a/aro/prod",
        "cluster": {
            "credentials": {"mount": "secret", "path": "clusters/team-a/aro/prod"},
            "owner": "hub/team-a/aro/prod",
            "workspaceRef": {"apiVersion": workspace["apiVersion"], "name": workspace["metadata"]["name"]},
        },
        "identityProvider": {"name": "sso", "openID": {
            "issuer": "https://id.example/realm",
            "clientID": "fleet",
            "clientSecretRef": {"namespace": PLATFORM, "name": "sso", "key": "secret"},
            "extraScopes": ["email", "profile"],
            "claims": {"preferredUsername": ["preferred_username"], "name": ["name"], "email": ["email"], "groups": ["groups"]},
        }},
        "groups": groups(),
    });
    assert_eq!(*login(&rig), expected);
    let typed: ClusterLogin =
        serde_json::from_value(json!({"metadata": {}, "spec": rig.get(LOGIN)["spec"]})).unwrap();
    assert_eq!(
        serde_json::to_value(typed.spec.for_provider).unwrap(),
        expected,
        "as the provider reads it"
    );
    assert!(
        !rig.reconcile()
            .request
            .required_resources
            .keys()
            .any(|key| key.ends_with("/sso"))
    );
}

#[test]
fn a_cluster_keeps_its_providers_name_until_sign_on_is_turned_off() {
    for cloud in Cloud::BOTH {
        let mut rig = signed_on(cloud);
        let before = composed(&rig);
        rig.edit_settings(json!({"signOn": {"name": "staff"}}));
        rig.settle();
        assert_eq!(composed(&rig), before);

        rig.edit_spec(json!({"signOn": null}));
        rig.settle();
        set_groups(&mut rig, groups());
        assert_eq!(login(&rig.built())["identityProvider"]["name"], "staff");
    }
}

#[test]
fn on_rosa_the_entry_goes_to_the_workspace_with_a_copy_of_the_secret() {
    let mut rig = signed_on(Cloud::Rosa);
    let claims = json!({"preferred_username": ["preferred_username"], "name": ["name"], "email": ["email"], "groups": ["groups"]});
    let entry = json!({"name": "sso", "issuer": "https://id.example/realm", "client_id": "fleet", "extra_scopes": ["email", "profile"], "claims": claims});
    assert_eq!(rig.varmap()["sign_on"], entry);
    assert_eq!(
        (&login(&rig)["identityProvider"], &login(&rig)["groups"]),
        (&json!({"name": "sso"}), &groups())
    );
    let source =
        json!({"namespace": PLATFORM, "name": rig.get("inputs")["metadata"]["name"], "key": COPY});
    let variable = json!({"name": "TF_VAR_sign_on_client_secret", "secretKeyRef": source});
    assert!(items(&rig.get("workspace")["spec"]["forProvider"]["env"]).contains(&variable));
    assert_eq!(rig.input(COPY), SECRET);

    rig.set_condition(
        "workspace",
        "Synced",
        "False",
        "ReconcileError",
        &format!("rhcs was given {SECRET} in vain"),
    );
    rig.reconcile();
    assert!(rig.condition("ClusterReady").2.contains("in vain"));
    for object in rig.hub.objects.values().chain([&rig.hub.composite]) {
        assert!(
            object["kind"] == "Workspace" || !object.to_string().contains(SECRET),
            "{object}"
        );
    }

    set_secret(&mut rig, "rotated");
    rig.settle();
    let before = composed(&rig);
    assert_eq!(rig.input(COPY), "rotated");
    for spoil in [delete_secret, |rig: &mut Rig| set_secret(rig, " \n")] {
        spoil(&mut rig);
        rig.settle();
        assert_eq!((composed(&rig), rig.phase()), (before.clone(), "Ready"));
        assert!(
            rig.condition("Accepted")
                .2
                .starts_with("settings.signOn.clientSecretRef")
        );
    }
}

#[test]
fn rosas_workspace_never_names_a_key_that_the_copy_lacks() {
    for (start, accepted) in [
        (Rig::new(Cloud::Rosa), "True"),
        (Rig::settled(Cloud::Rosa), "False"),
    ] {
        let mut rig = offered(start);
        delete_secret(&mut rig);
        set_groups(&mut rig, groups());
        rig.settle();
        assert_eq!(rig.condition("Accepted").0, accepted);
        assert!(
            rig.hub.composite["status"]
                .to_string()
                .contains("Secret crossplane-system/sso does not exist")
        );
        assert!(
            !rig.has("workspace")
                || !rig.get("workspace")["spec"]["forProvider"]["env"]
                    .to_string()
                    .contains(COPY)
        );
        assert!(!rig.has("workspace") || rig.varmap()["sign_on"].is_null());
        set_secret(&mut rig, SECRET);
        assert_eq!(rig.built().varmap()["sign_on"]["name"], "sso");
    }
}

#[test]
fn a_workspace_whose_module_cannot_take_the_entry_is_not_given_it() {
    let mut rig = offered(Rig::settled(Cloud::Rosa)).with_module_of_revision(1);
    set_groups(&mut rig, groups());
    assert!(
        rig.refusal()
            .iter()
            .any(|diagnostic| diagnostic.reason == Reason::ModuleTooOld
                && diagnostic.remedy.contains("moduleRevision"))
    );
    rig.edit_settings(json!({"moduleRevision": 3}));
    assert_eq!(rig.built().varmap()["sign_on"]["name"], "sso");
}

#[test]
fn it_changes_nothing_until_a_claim_asks_and_leaves_nothing_when_turned_off() {
    for cloud in Cloud::BOTH {
        let plain = Rig::settled(cloud);
        let untouched = offered(plain.clone()).built();
        assert_eq!(
            (untouched.hub.observed(), &untouched.hub.composite),
            (plain.hub.observed(), &plain.hub.composite)
        );

        let mut rig = signed_on(cloud);
        // No Usage: with a cluster that cannot be reached, one would block the teardown.
        assert_eq!(
            Vec::from_iter(rig.keys().iter().filter(|key| !plain.has(key))),
            [LOGIN]
        );
        let url = "https://oauth.example:443/oauth2callback/sso";
        rig.get_mut(LOGIN)["status"]["atProvider"]["redirectURL"] = url.into();
        set_groups(&mut rig, json!([groups()[1]]));
        rig.reconcile();
        assert_eq!(
            login(&rig)["groups"],
            json!([{"name": "support", "role": "view"}])
        );
        assert_eq!(
            rig.hub.composite["status"]["signOn"],
            json!({"redirectURL": url})
        );

        rig.edit_spec(json!({"signOn": null}));
        let rig = rig.built();
        assert_eq!(
            (composed(&rig), &rig.hub.composite["status"]),
            (composed(&plain), &plain.hub.composite["status"])
        );
    }
}

#[test]
fn faults_name_their_place_and_change_nothing() {
    let start = signed_on(Cloud::Aro);
    let group = |name: &str, role: &str| json!({"name": name, "role": role});
    for (groups, field) in [
        (json!([group("system:authenticated", "view")]), "[0].name"),
        (json!([group("/staff/shop", "view")]), "[0].name"),
        (json!([group("a", "view"), group("a", "view")]), "[1]"),
        (json!([group("a", "edit")]), "[0].role"),
        (
            json!([{"name": "a", "role": "view", "namespaces": []}]),
            "[0].namespaces",
        ),
        (
            json!([{"name": "a", "role": "admin", "namespaces": ["openshift-config"]}]),
            "[0].namespaces[0]",
        ),
    ] {
        let mut rig = start.clone();
        set_groups(&mut rig, groups);
        assert_eq!(
            Vec::from_iter(rig.refusal().into_iter().map(|diagnostic| diagnostic.field)),
            [format!("spec.signOn.groups{field}")]
        );
    }
    for (patch, field) in [
        (Value::Null, ""),
        (json!({"issuer": "http://id.example"}), ".issuer"),
        (
            json!({"issuer": format!("https://me:{SECRET}@id.example")}),
            ".issuer",
        ),
        (json!({"clientId": null}), ".clientId"),
        (
            json!({"clientSecretRef": {"key": null}}),
            ".clientSecretRef",
        ),
        (json!({"clientSecret": SECRET}), ".clientSecret"),
        (json!({"name": "cluster-admin"}), ".name"),
        (
            json!({"caBundle": format!("-----BEGIN PRIVATE KEY-----\n{SECRET}")}),
            ".caBundle",
        ),
        (json!({"extraScopes": ["email profile"]}), ".extraScopes"),
    ] {
        let mut rig = start.clone();
        rig.edit_settings(json!({"signOn": patch}));
        let diagnostics = rig.refusal();
        assert!(
            diagnostics[0]
                .field
                .starts_with(&format!("settings.signOn{field}")),
            "{diagnostics:?}"
        );
        assert!(!format!("{diagnostics:?}").contains(SECRET));
    }
}

#[test]
fn tightening_keeps_a_binding_unless_the_platform_says_revoke() {
    let mut rig = signed_on(Cloud::Aro);
    rig.edit_profile(json!({"signOn": {"roles": {"inNamespaces": []}}}));
    rig.settle();
    assert_eq!(
        (&login(&rig)["groups"], rig.condition("Accepted").0),
        (&groups(), "True")
    );
    assert!(
        rig.condition("Accepted")
            .2
            .contains("is older, and is kept")
    );

    for wider in [
        json!({"name": "others", "namespaces": ["shop"]}),
        json!({"name": "developers", "namespaces": ["shop", "more"]}),
    ] {
        let mut rig = rig.clone();
        set_groups(
            &mut rig,
            json!([{"name": wider["name"], "role": "edit", "namespaces": wider["namespaces"]}]),
        );
        assert_eq!(rig.refusal_codes(), ["OutsideLimits"]);
    }

    let own = json!([{"name": "on-call", "role": "cluster-admin"}, {"name": "support", "role": "view", "namespaces": ["a"]}]);
    rig.edit_profile(json!({"signOn": {"outOfPolicy": "Revoke", "groups": own}}));
    rig.settle();
    assert_eq!(login(&rig)["groups"], json!([own[0], groups()[1]]));

    rig.edit_profile(json!({"signOn": {"outOfPolicy": "Report"}}));
    rig.settle();
    assert_eq!(
        login(&rig)["groups"],
        json!([own[0], groups()[1]]),
        "what was revoked stays so"
    );
    assert!(rig.condition("Accepted").2.contains("does not have it"));
}

#[test]
fn a_refused_claim_keeps_no_binding_that_the_platform_has_revoked() {
    let revoke = json!({"signOn": {"roles": {"inNamespaces": []}, "outOfPolicy": "Revoke"}});
    for cloud in Cloud::BOTH {
        let mut start = signed_on(cloud);
        start.edit_profile(
            json!({"signOn": {"groups": [{"name": "on-call", "role": "cluster-admin"}]}}),
        );
        start.settle();
        set_groups(
            &mut start,
            json!([groups()[0], {"name": "system:typo", "role": "view"}]),
        );
        assert_eq!(start.refusal_codes(), ["InvalidName"]);

        let mut rig = start.clone();
        rig.edit_profile(revoke.clone());
        rig.edit_profile(json!({"signOn": {"groups": [{"name": "newcomers", "role": "view"}]}}));
        let mut expected = rig.clone();
        expected.get_mut(LOGIN)["spec"]["forProvider"]["groups"] = json!([groups()[1]]);
        let results = rig.reconcile().answer.response.results;
        assert!(
            results
                .iter()
                .all(|result| result.severity() != Severity::Fatal),
            "Crossplane would apply nothing"
        );
        assert_eq!(
            (composed(&rig), rig.record()),
            (composed(&expected), expected.record()),
            "nothing else changes"
        );
        assert_eq!(
            (rig.condition("Accepted").1, rig.phase()),
            ("InvalidName", "Ready")
        );
        assert_eq!(rig.refusal_codes(), ["InvalidName"]);

        // In doubt, nothing is revoked.
        let doubts: [fn(&mut Rig); 3] = [
            |rig| rig.edit_profile(json!({"signOn": {"role": {}}})),
            |rig| rig.hub.objects.retain(|id, _| id.name != "slipway"),
            |rig| drop(rig.take("workspace")),
        ];
        for doubt in doubts {
            let mut rig = start.clone();
            rig.edit_profile(revoke.clone());
            doubt(&mut rig);
            assert!(!rig.refusal().is_empty());
        }
    }
}

#[test]
fn a_claim_that_cannot_even_be_read_loses_a_revoked_role_and_no_field_of_its_status() {
    let deep =
        |levels| json!({"parameters": (0..levels).fold(json!(1), |inner, _| json!({"a": inner}))});
    for spoiler in [
        deep(33),
        deep(65),
        json!({"tags": {"k".repeat(1 << 20): "v"}}),
    ] {
        let mut rig = signed_on(Cloud::Rosa);
        rig.edit_spec(json!({"version": "4.19.20"}));
        rig.settle();
        rig.edit_spec(spoiler);
        rig.edit_profile(
            json!({"signOn": {"roles": {"inNamespaces": []}, "outOfPolicy": "Revoke"}}),
        );
        let response = rig.reconcile().answer.response;
        assert_eq!(login(&rig)["groups"], json!([groups()[1]]));
        let composite =
            slipway_wire::decode(response.desired.unwrap().composite.unwrap().bytes()).unwrap();
        assert_eq!(composite["status"]["wantedVersion"], "4.19.20");
    }
}

#[test]
fn a_refusal_takes_away_no_group_of_the_compositions_own() {
    let own = json!([{"name": "platform", "role": "admin"}]);
    let mut rig = signed_on(Cloud::Aro);
    rig.hub.input =
        json!({"patches": {LOGIN: {"template": {"spec": {"forProvider": {"groups": own}}}}}});
    rig.settle();
    set_groups(&mut rig, json!([{"name": "system:typo", "role": "view"}]));
    assert_eq!(
        (rig.refusal_codes(), &login(&rig)["groups"]),
        (vec!["InvalidName"], &own)
    );
}
