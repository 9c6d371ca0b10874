//! An `Aro` claim without a service principal.

use rig::fields::{NETWORK_ID, existing_network};
use rig::platform::places;
use rig::{Cloud, Rig};
use serde_json::{Value, json};

use super::{arguments, assert_provider_reads_all, native};

fn without_principal() -> Rig {
    let mut rig = native(Rig::new(Cloud::Aro));
    rig.edit_spec(json!({"servicePrincipalSecret": null}));
    rig.delete_tenant_secret();
    rig
}

fn of_kind(rig: &Rig, kind: &str) -> Vec<String> {
    rig.keys()
        .into_iter()
        .filter(|key| rig.get(key)["kind"] == kind)
        .collect()
}

#[test]
fn it_gets_nine_identities_and_twenty_roles_that_all_outlive_the_cluster() {
    let rig = without_principal().built();
    let (identities, roles) = (
        of_kind(&rig, "UserAssignedIdentity"),
        of_kind(&rig, "RoleAssignment"),
    );
    assert_eq!((identities.len(), roles.len()), (9, 20));
    for key in identities.iter().chain(&roles) {
        assert!(rig.has(&format!("cluster-uses-{key}")), "{key}");
    }
    let given = &arguments(&rig)["managedIdentities"];
    let id_of = |key: &str| &rig.get(key)["status"]["atProvider"]["id"];
    assert_eq!(&given["cluster"], id_of("cluster-identity"));
    let operators = given["operators"].as_object().unwrap();
    assert_eq!(operators.len(), 8);
    operators
        .iter()
        .for_each(|(name, id)| assert_eq!(id, id_of(&format!("operator-identity.{name}"))));
    assert_eq!(arguments(&rig)["servicePrincipal"], Value::Null);
    assert_provider_reads_all(&rig);
}

#[test]
fn a_claim_with_a_principal_gets_no_identity_and_a_workspace_still_needs_one() {
    assert!(
        of_kind(
            &native(Rig::new(Cloud::Aro)).built(),
            "UserAssignedIdentity"
        )
        .is_empty()
    );
    let mut rig = without_principal();
    rig.edit_settings(json!({"builder": "Workspace"}));
    assert_eq!(
        places(&rig.refusal()),
        [("spec.servicePrincipalSecret", "Required")]
    );
}

#[test]
fn a_cluster_cannot_change_between_a_principal_and_identities() {
    let principal = Cloud::Aro.spec()["servicePrincipalSecret"].clone();
    for (rig, edit) in [
        (without_principal(), principal),
        (native(Rig::new(Cloud::Aro)), Value::Null),
    ] {
        let mut rig = rig.built();
        rig.edit_spec(json!({"servicePrincipalSecret": edit}));
        assert_eq!(
            places(&rig.refusal()),
            [("spec.servicePrincipalSecret", "FixedField")]
        );
    }
}

#[test]
fn roles_on_a_whole_existing_network_need_the_platform_to_allow_the_whole_network() {
    let mut rig = without_principal();
    rig.edit_spec(json!({"existingNetwork": existing_network()}));
    rig.edit_settings(json!({"limits": {"existingNetworks": [format!("{NETWORK_ID}/subnets/*")]}}));
    assert_eq!(
        places(&rig.refusal()),
        [("spec.existingNetwork.id", "OutsideLimits")]
    );
    rig.edit_settings(json!({"limits": {"existingNetworks": [NETWORK_ID]}}));
    let rig = rig.built();
    assert_eq!(
        rig.get("operator-network-role.image-registry")["spec"]["forProvider"]["scope"],
        NETWORK_ID
    );
}

#[test]
fn an_identity_that_exists_already_is_to_be_taken_up_and_never_removed() {
    let mut rig = without_principal();
    rig.until_exists("cluster-identity");
    let error = "create failed: A resource with the ID \"/subscriptions/s/userAssignedIdentities/i\" already exists";
    rig.set_condition(
        "cluster-identity",
        "Synced",
        "False",
        "ReconcileError",
        error,
    );
    rig.reconcile();
    let (_, reason, message) = rig.condition("NetworkReady");
    assert_eq!(reason, "AlreadyExists");
    assert!(message.contains("do not remove it"), "{message}");
}
