//! What an `Aro` can ask for beyond the defaults.

use rig::errors::{leaks, packed};
use rig::fields::{self, ENCRYPTION_SET_ID, NETWORK_ID, existing_network, own_pull_secret};
use rig::{CANARY, CLIENT_ID, Cloud, PULL_SECRET, Rig, desired, id};
use serde_json::{Value, json};
use slipway::simulator::cloud::secret;
use slipway_api::{Reason, merge, nested};
use slipway_engine::Verdict;

fn claim(patch: Value) -> Rig {
    fields::rig(Cloud::Aro, &patch)
}

fn own_pull() -> Value {
    json!({"pullSecretRef": {"secretName": "own-pull", "key": "json"}})
}

fn of_kind<'a>(rig: &'a Rig, kind: &str) -> Vec<&'a Value> {
    rig.hub
        .observed()
        .into_values()
        .filter(|object| object["kind"] == kind)
        .collect()
}

fn another_principal(object_id: Value) -> String {
    json!({"spClientId": "eeeeeeee-0000-0000-0000-000000000001", "spClientSecret": "next", "spObjectId": object_id})
        .to_string()
}

#[test]
fn every_field_reaches_the_module() {
    let expected = [
        json!({
            "openshift_version": "4.20.1", "domain": "chosen", "outbound_type": "UserDefinedRouting", "fips": true,
            "pod_cidr": "10.160.0.0/14", "service_cidr": "172.29.0.0/16", "encryption_at_host": true,
            "control_plane_vm_size": "Standard_D32s_v5", "worker_vm_size": "Standard_E8s_v5", "worker_count": 4,
            "worker_disk_size_gb": 200, "preconfigured_nsg": null, "disk_encryption_set_id": null,
        }),
        json!({
            "openshift_version": "4.19.20", "domain": "prod.example.com", "outbound_type": null, "fips": null,
            "control_plane_subnet_id": format!("{NETWORK_ID}/subnets/first"), "worker_subnet_id": format!("{NETWORK_ID}/subnets/second"),
            "preconfigured_nsg": true, "disk_encryption_set_id": ENCRYPTION_SET_ID, "encryption_at_host": null,
        }),
    ];
    for (start, expected) in fields::starts(Cloud::Aro).into_iter().skip(1).zip(expected) {
        let rig = claim(start).built();
        for (variable, value) in expected.as_object().unwrap() {
            assert_eq!(&rig.varmap()[variable], value, "{variable}");
        }
    }
}

#[test]
fn spelling_out_the_defaults_changes_no_object_of_a_live_cluster() {
    let mut rig = Rig::settled(Cloud::Aro);
    let (mut expected, decisions) = (
        desired(&rig.reconcile().answer.response),
        rig.record()["fixed"].clone(),
    );
    let domain = rig.varmap()["domain"].clone();
    rig.edit_spec(json!({"version": "4.19.20", "domain": domain, "egress": "LoadBalancer", "fips": false, "encryption": {"atHost": false}}));
    let mut now = desired(&rig.reconcile().answer.response);
    assert!(
        expected.remove("record") != now.remove("record"),
        "the edit was not accepted"
    );
    assert_eq!((now, &rig.record()["fixed"]), (expected, &decisions));
}

#[test]
fn a_module_based_on_revision_1_serves_plain_claims_and_drops_no_option() {
    let text = Cloud::Aro.module_of_revision(1);
    let with_old_module = |start: Value| {
        let mut rig = claim(start);
        merge(
            &mut rig.hub.input,
            json!({"module": {"revision": 1, "basedOn": 1, "text": text}}),
        );
        rig
    };
    with_old_module(own_pull()).built();
    let diagnostics = fields::starts(Cloud::Aro)
        .into_iter()
        .skip(1)
        .take(2)
        .flat_map(|start| with_old_module(start).refusal());
    let refused: Vec<String> = diagnostics
        .filter(|diagnostic| diagnostic.reason == Reason::NotOffered)
        .map(|diagnostic| diagnostic.field)
        .collect();
    let options = [
        "egress",
        "fips",
        "encryption.atHost",
        "existingNetwork.preconfiguredNSG",
        "encryption.diskEncryptionSetId",
    ];
    assert_eq!(refused, options.map(|field| format!("spec.{field}")));
}

#[test]
fn a_refusal_says_when_the_change_is_made_from_inside_the_cluster() {
    let inside = ["pullSecretRef", "ingressVisibility"];
    for (field, value) in fields::other_values(Cloud::Aro) {
        let mut rig = Rig::settled(Cloud::Aro);
        rig.edit_spec(nested(field, value));
        let ending = match field {
            // Resizing it oneself voids Microsoft's support.
            "controlPlane.machineSize" => "open a support case with Microsoft",
            "adopt.id" => "make another claim",
            "workers.machineSize" | "workers.diskSizeGiB" => "add a pool to spec.machinePools",
            _ if inside.contains(&field) => "inside the cluster",
            _ => "claim a new cluster",
        };
        let remedy = &rig.refusal()[0].remedy;
        assert!(remedy.ends_with(ending), "{field}: {remedy}");
    }
}

#[test]
fn a_version_that_aro_refuses_can_be_corrected_and_an_upgrade_changes_only_the_status() {
    let mut rig = claim(json!({"version": "4.99.0"}));
    rig.until_exists("workspace");
    let error =
        packed("Error: InvalidParameter: The requested OpenShift version '4.99.0' is invalid.");
    rig.set_condition("workspace", "Synced", "False", "ReconcileError", &error);
    rig.reconcile();
    let (_, reason, message) = rig.condition("ClusterReady");
    assert!(
        reason == "VersionNotOffered" && message.starts_with("spec.version: "),
        "{message}"
    );

    rig.edit_spec(json!({"version": "4.20.1"}));
    rig.reconcile();
    rig.providers(|key| key == "workspace");
    rig.get_mut("workspace")["status"]["atProvider"]["outputs"]["version"] = "4.21.3".into();
    rig.reconcile();
    assert_eq!(
        [
            &rig.varmap()["openshift_version"],
            &rig.hub.composite["status"]["version"]
        ],
        ["4.20.1", "4.21.3"]
    );
}

#[test]
fn on_an_existing_network_nothing_of_it_is_composed_and_no_role_is_given() {
    let mut rig = claim(json!({
        "existingNetwork": existing_network(), "egress": "UserDefinedRouting", "encryption": {"diskEncryptionSetId": ENCRYPTION_SET_ID},
    }));
    rig.set_tenant_secret(&json!({"spClientId": CLIENT_ID, "spClientSecret": CANARY}).to_string());
    let mut rig = rig.built();
    assert_eq!(rig.condition("Accepted"), ("True", "Accepted", ""));
    let in_azure = |rig: &Rig| -> Vec<String> {
        rig.keys()
            .into_iter()
            .filter(|key| {
                rig.get(key)["apiVersion"]
                    .as_str()
                    .unwrap()
                    .contains("azure")
            })
            .collect()
    };
    assert_eq!(in_azure(&rig), ["resource-group"]);

    rig.set_tenant_secret(&Cloud::Aro.tenant_json("rotated").to_string());
    rig.reconcile();
    assert_eq!(rig.input("clientSecret"), "rotated");
    rig.set_tenant_secret(&another_principal(Value::Null));
    rig.reconcile();
    assert_eq!(
        (rig.input("clientSecret").as_str(), in_azure(&rig).len()),
        ("next", 1)
    );

    for edit in [
        Value::Null,
        json!({"workerSubnet": "other"}),
        json!({"preconfiguredNSG": true}),
    ] {
        let mut rig = rig.clone();
        rig.edit_spec(json!({"existingNetwork": edit}));
        assert_eq!(rig.refusal_codes(), ["FixedField"]);
    }
}

#[test]
fn an_existing_network_can_be_corrected_until_the_workspace_but_not_swapped_for_slipways_own() {
    for (start, swap) in [
        (existing_network(), Value::Null),
        (Value::Null, existing_network()),
    ] {
        let mut rig = claim(json!({"existingNetwork": start}));
        rig.until_exists("resource-group");
        rig.edit_spec(json!({"existingNetwork": swap}));
        assert_eq!(rig.refusal_codes(), ["FixedField"]);
    }
    let mut rig = claim(json!({"existingNetwork": existing_network()}));
    rig.until_exists("resource-group");
    rig.edit_spec(json!({"existingNetwork": {"workerSubnet": "corrected"}}));
    assert_eq!(
        rig.built().varmap()["worker_subnet_id"],
        format!("{NETWORK_ID}/subnets/corrected")
    );
}

#[test]
fn a_network_or_key_that_the_platform_does_not_list_is_refused_and_so_is_a_domain_outside_its_list()
{
    let mut rig = Rig::new(Cloud::Aro);
    rig.edit_spec(fields::starts(Cloud::Aro).remove(2));
    rig.edit_profile(json!({"limits": {"domains": ["*.team-a.example.com"]}}));
    let mut refused: Vec<String> = rig
        .refusal()
        .into_iter()
        .map(|diagnostic| diagnostic.field)
        .collect();
    refused.sort();
    let subnets = [
        "spec.existingNetwork.controlPlaneSubnet",
        "spec.existingNetwork.workerSubnet",
    ];
    assert_eq!(
        refused,
        [
            ["spec.domain", "spec.encryption.diskEncryptionSetId"],
            subnets
        ]
        .concat()
    );
}

#[test]
fn user_defined_routing_gets_a_route_table_and_both_roles_on_it_before_the_build() {
    let mut rig = claim(json!({"egress": "UserDefinedRouting"}));
    rig.until_exists("egress-table");
    for _ in 0..6 {
        rig.providers(|key| !key.starts_with("egress-role"));
        rig.reconcile();
    }
    assert!(!rig.has("workspace"));
    let mut rig = rig.built();
    let table = rig.get("egress-table")["status"]["atProvider"]["id"].clone();
    let on_table = |kind, field| {
        of_kind(&rig, kind)
            .into_iter()
            .filter(|object| object["spec"]["forProvider"][field] == table)
            .count()
    };
    assert_eq!(
        [
            on_table("RoleAssignment", "scope"),
            on_table("SubnetRouteTableAssociation", "routeTableId")
        ],
        [2, 2]
    );

    // Another principal is used only once it has both of its roles.
    rig.set_tenant_secret(&another_principal(
        "ffffffff-0000-0000-0000-000000000001".into(),
    ));
    for _ in 0..6 {
        rig.providers(|key| !key.starts_with("egress-role"));
        rig.reconcile();
    }
    assert_eq!(rig.input("clientId"), CLIENT_ID);
    let rig = rig.built();
    assert_eq!(
        (
            rig.input("clientSecret").as_str(),
            of_kind(&rig, "RoleAssignment").len()
        ),
        ("next", 6)
    );
}

#[test]
fn a_tenants_pull_secret_is_waited_for_and_the_platforms_never_takes_its_place() {
    let mut rig = claim(own_pull());
    let own = rig
        .hub
        .objects
        .remove(&id("Secret", "team-a", "own-pull"))
        .unwrap();
    rig.settle();
    let (_, reason, message) = rig.condition("ClusterReady");
    assert!(
        reason == "SecretMissing" && message.starts_with("spec.pullSecretRef: "),
        "{message}"
    );
    assert!(!rig.has("workspace") && rig.input("pullSecret") != PULL_SECRET);

    rig.hub.put(secret(
        "team-a",
        "own-pull",
        "json",
        &json!({"password": CANARY}).to_string(),
    ));
    assert_eq!(rig.refusal_codes(), ["InvalidSecret"]);
    assert!(!leaks(rig.condition("Accepted").2, CANARY));

    rig.hub.put(own);
    rig.edit_settings(json!({"azure": {"pullSecretRef": null}}));
    assert_eq!(rig.built().input("pullSecret"), own_pull_secret());
}

#[test]
fn a_pull_secret_that_is_named_after_the_workspace_is_refused_until_it_can_be_used() {
    let mut rig = claim(json!({}));
    rig.until_exists("workspace");
    let own = rig
        .hub
        .objects
        .remove(&id("Secret", "team-a", "own-pull"))
        .unwrap();
    rig.edit_spec(own_pull());
    assert_eq!(rig.refusal_codes(), ["SecretMissing"]);
    rig.hub.put(secret("team-a", "own-pull", "json", "{}"));
    assert_eq!(rig.refusal_codes(), ["InvalidSecret"]);
    rig.hub.put(own);
    rig.reconcile();
    assert_eq!(rig.input("pullSecret"), own_pull_secret());
}

#[test]
fn a_built_cluster_keeps_its_pull_secret_and_says_so_only_while_the_tenants_differs() {
    let mut rig = claim(own_pull()).built();
    let expected = desired(&rig.reconcile().answer.response);
    assert_eq!(rig.condition("Accepted").1, "Accepted");

    rig.hub.put(secret(
        "team-a",
        "own-pull",
        "json",
        r#"{"auths": {"new.example": {"auth": "Other-canary"}}}"#,
    ));
    rig.set_condition(
        "workspace",
        "Synced",
        "False",
        "ReconcileError",
        &packed("Error: refused Other-canary"),
    );
    assert_eq!(desired(&rig.reconcile().answer.response), expected);
    assert!(
        rig.condition("Accepted")
            .2
            .contains("openshift-config/pull-secret inside the cluster")
    );
    assert!(
        rig.condition("ClusterReady")
            .2
            .contains("refused [removed]")
    );

    rig.hub.objects.remove(&id("Secret", "team-a", "own-pull"));
    assert_eq!(desired(&rig.reconcile().answer.response), expected);
    assert_eq!(rig.condition("Accepted").1, "Accepted");
}

#[test]
fn a_custom_domain_tells_its_owner_what_to_do_until_the_import_works() {
    let mut rig = claim(json!({"domain": "prod.example.com"}));
    let Verdict::Composed { warnings, .. } = rig.reconcile().answer.verdict else {
        panic!("refused")
    };
    assert_eq!(
        warnings
            .iter()
            .map(|warning| warning.reason.as_str())
            .collect::<Vec<_>>(),
        ["CustomDomain"]
    );

    rig.until_exists("registration");
    let records = json!({
        "api": {"name": "api.prod.example.com", "address": "10.0.0.4"},
        "ingress": {"name": "*.apps.prod.example.com", "address": "10.0.1.254"},
    });
    assert_eq!(rig.hub.composite["status"]["customDomain"], records);
    for (reason, code, words) in [
        (
            "ClusterDNSFailed",
            "CustomDomainUnresolved",
            "owner must act: in DNS that the hub uses, point api.prod.example.com at 10.0.0.4 and *.apps.prod.example.com at 10.0.1.254",
        ),
        (
            "ClusterTLSFailed",
            "CustomDomainUntrusted",
            "owner must act: log in with the credentials in Vault, and give the API server a certificate for api.prod.example.com",
        ),
        (
            "ClusterUnreachable",
            "ProviderError",
            "The platform team must act",
        ),
    ] {
        // As provider-slipway reports a failure.
        rig.set_condition("registration", "Ready", "False", reason, "cannot connect");
        rig.set_condition(
            "registration",
            "Synced",
            "False",
            "ReconcileError",
            "cannot connect",
        );
        rig.reconcile();
        let (_, reason, message) = rig.condition("FleetReady");
        assert!(
            reason == code && message.contains(words),
            "{reason}: {message}"
        );
    }
    assert_eq!(rig.built().condition("Accepted"), ("True", "Accepted", ""));
}

#[test]
fn a_domain_of_aros_asks_nothing_of_its_owner() {
    for domain in [Value::Null, "shop".into(), "shop.eastus.aroapp.io".into()] {
        let mut rig = claim(json!({"domain": domain}));
        rig.reconcile();
        assert_eq!(
            (
                rig.condition("Accepted").1,
                &rig.hub.composite["status"]["customDomain"]
            ),
            ("Accepted", &Value::Null)
        );
    }
    let mut rig = Rig::settled(Cloud::Aro);
    rig.set_condition(
        "registration",
        "Ready",
        "False",
        "ClusterDNSFailed",
        "cannot resolve",
    );
    rig.reconcile();
    assert!(
        rig.condition("FleetReady")
            .2
            .contains("The platform team must act")
    );
}

/// The errors are worded as ARO's resource provider words them.
#[test]
fn what_aro_refuses_is_laid_at_the_field_that_chose_it() {
    let mut patch = json!({"existingNetwork": existing_network(), "domain": "shop"});
    merge(
        &mut patch,
        json!({"encryption": {"atHost": true, "diskEncryptionSetId": ENCRYPTION_SET_ID}}),
    );
    let mut rig = claim(patch);
    rig.until_exists("workspace");
    for (error, code, field) in [
        (
            "InvalidServicePrincipalPermissions: The cluster service principal does not have Network Contributor role on vnet 'x'.",
            "RoleMissing",
            "existingNetwork",
        ),
        (
            "InvalidResourceProviderPermissions: The resource provider service principal does not have Reader permission on disk encryption set 'x'.",
            "RoleMissing",
            "encryption.diskEncryptionSetId",
        ),
        (
            "InvalidLinkedVNet: The provided subnet 'x' is invalid: must be /27 or larger.",
            "NetworkUnfit",
            "existingNetwork",
        ),
        (
            "InvalidLinkedDiskEncryptionSet: The disk encryption set 'x' could not be found.",
            "EncryptionSetUnfit",
            "encryption.diskEncryptionSetId",
        ),
        (
            "InvalidParameter: The selected SKU 'x' does not support encryption at host.",
            "SizeNotOffered",
            "workers.machineSize",
        ),
        (
            "DuplicateDomain: The provided domain 'shop' is already in use by a cluster.",
            "DomainTaken",
            "domain",
        ),
    ] {
        rig.set_condition(
            "workspace",
            "Synced",
            "False",
            "ReconcileError",
            &packed(&format!("Error: {error}")),
        );
        rig.reconcile();
        let (_, reason, message) = rig.condition("ClusterReady");
        assert!(
            reason == code && message.starts_with(&format!("spec.{field}: ")),
            "{reason}: {message}"
        );
    }
}
