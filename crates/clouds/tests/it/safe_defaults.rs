//! What a new claim is spared when it says nothing, and what a running cluster keeps all the same.

use rig::{Cloud, Rig};
use serde_json::{Value, json};

fn give_another_team_a_profile(rig: &mut Rig) {
    rig.edit_config(
        "biling",
        json!({"slipway.crossplane.io/namespace": "biling"}),
        json!({"limits": {"maxWorkers": 9}}),
    );
}

#[test]
fn once_a_hub_has_profiles_a_namespace_without_one_gets_no_new_cluster() {
    for cloud in Cloud::BOTH {
        let (mut new, mut running) = (Rig::new(cloud), Rig::settled(cloud));
        [&mut new, &mut running]
            .into_iter()
            .for_each(give_another_team_a_profile);
        assert_eq!(
            (new.refusal_codes(), new.keys()),
            (vec!["ProfileRequired"], Vec::new())
        );
        let asked = running
            .settle()
            .answer
            .response
            .requirements
            .unwrap()
            .resources;
        assert_eq!(running.condition("Accepted").1, "Accepted");
        assert!(
            asked.keys().all(|key| !key.ends_with("/EnvironmentConfig")),
            "every reconcile fetches every profile"
        );

        let mut allowed = new.clone();
        allowed.edit_settings(json!({"requireProfile": false}));
        new.edit_profile(json!({"limits": {"maxWorkers": 9}}));
        assert_eq!([allowed.built().phase(), new.built().phase()], ["Ready"; 2]);
    }
}

#[test]
fn an_aro_cluster_that_would_be_private_by_default_needs_a_route_from_the_hub() {
    let undeclare =
        |rig: &mut Rig| rig.edit_settings(json!({"azure": {"routesToPrivateClusters": null}}));
    let (mut new, mut running) = (Rig::new(Cloud::Aro), Rig::settled(Cloud::Aro));
    [&mut new, &mut running].into_iter().for_each(undeclare);
    assert_eq!(
        (new.refusal_codes(), new.keys()),
        (vec!["NoRouteFromHub"], Vec::new())
    );
    running.settle();
    assert_eq!(running.condition("Accepted").1, "Accepted");

    for visibility in ["Public", "Private"] {
        let mut rig = new.clone();
        rig.edit_spec(json!({"apiServerVisibility": visibility}));
        assert_eq!(rig.built().phase(), "Ready");
    }
    let peered = |when: &str| {
        let template = json!({"apiVersion": "network.azure.upbound.io/v1beta1", "kind": "VirtualNetworkPeering"});
        let mut rig = new.clone();
        rig.hub.input = json!({"resources": [{"name": "peering", "stage": "Network", "when": when, "template": template}]});
        rig
    };
    assert_eq!(peered("layout.ownsNetwork").built().phase(), "Ready");
    assert_eq!(
        peered("layout.ownsRouteTable").refusal_codes(),
        ["NoRouteFromHub"]
    );
}

#[test]
fn a_new_rosa_cluster_requires_imds_v2_unless_its_claim_says_otherwise() {
    assert_eq!(Rig::settled(Cloud::Rosa).varmap()["require_imds_v2"], true);
    let mut lax = Rig::new(Cloud::Rosa);
    lax.edit_spec(json!({"requireImdsV2": false}));
    assert_eq!(lax.built().varmap()["require_imds_v2"], Value::Null);
}

#[test]
fn a_new_claim_cannot_choose_a_composition_revision_and_a_running_one_is_warned() {
    for choice in [
        json!({"compositionUpdatePolicy": "Manual"}),
        json!({"compositionRevisionSelector": {"matchLabels": {}}}),
    ] {
        let (mut new, mut running) = (Rig::new(Cloud::Rosa), Rig::settled(Cloud::Rosa));
        [&mut new, &mut running]
            .into_iter()
            .for_each(|rig| rig.edit_spec(choice.clone()));
        assert_eq!(new.refusal_codes(), ["InvalidValue"]);
        running.settle();
        assert_eq!(running.condition("Accepted").1, "OutOfPolicy");
    }
}

#[test]
fn a_stored_login_that_the_cluster_refuses_is_a_warning_on_a_ready_claim() {
    let mut rig = Rig::settled(Cloud::Rosa);
    rig.set_condition(
        "publication",
        "LoginWorks",
        "False",
        "LoginRefused",
        "the cluster refuses the password",
    );
    rig.reconcile();
    let (status, reason, message) = rig.condition("Accepted");
    assert_eq!(
        (status, reason, rig.phase()),
        ("True", "AcceptedWithWarnings", "Ready")
    );
    assert!(
        message.contains("refuses the password. The platform team must act: store a login"),
        "{message}"
    );
}

#[test]
fn the_settings_for_an_agent_and_a_private_git_server_reach_their_objects() {
    let host = "git.example.com ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl";
    let repository = json!({"url": "ssh://git@git.example.com/fleet.git", "knownHosts": host});
    for cloud in Cloud::BOTH {
        let mut rig = Rig::new(cloud);
        rig.edit_settings(
            json!({"fleet": {"klusterletConfig": "proxy"}, "gitops": {"repository": repository}}),
        );
        let rig = rig.built();
        assert_eq!(
            rig.get("registration")["spec"]["forProvider"]["klusterletConfig"],
            "proxy"
        );
        assert_eq!(
            rig.get("seed")["spec"]["forProvider"]["repository"]["knownHosts"],
            host
        );

        let mut rig = Rig::new(cloud);
        rig.edit_settings(json!({"gitops": {"repository": {"caBundle": rig::rosa::PEM}}}));
        assert_eq!(
            rig.built().get("seed")["spec"]["forProvider"]["repository"]["caBundle"],
            rig::rosa::PEM
        );
    }
}

#[test]
fn a_version_with_a_leading_zero_is_no_setting() {
    let mut rig = Rig::new(Cloud::Aro);
    rig.edit_settings(json!({"azure": {"version": "4.018.01"}}));
    assert_eq!(rig.refusal_codes(), ["InvalidSetting"]);
}

#[test]
fn a_client_secret_that_an_editor_saved_reads_as_a_clean_one() {
    assert_eq!(
        slipway_api::sign_on::client_secret_in("\u{feff}secret\r\n".as_bytes()).as_deref(),
        Some("secret")
    );
}
