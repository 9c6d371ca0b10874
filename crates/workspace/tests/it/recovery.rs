//! What the function does when a build fails: which edits it takes, and what it asks of the runner.

use rig::errors::packed;
use rig::{Cloud, Rig, desired, edit};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use slipway_api::merge;

const POLL_INTERVAL: &str = "crossplane.io/poll-interval";

fn building(cloud: Cloud) -> Rig {
    let mut rig = Rig::new(cloud);
    rig.until_exists("workspace");
    rig.reconcile();
    rig
}

fn fail(rig: &mut Rig, error: &str) {
    rig.set_condition(
        "workspace",
        "Synced",
        "False",
        "ReconcileError",
        &packed(&format!("\nError: {error}\n")),
    );
    rig.reconcile();
}

fn set_outputs(rig: &mut Rig, outputs: Value) {
    merge(
        rig.get_mut("workspace"),
        json!({"status": {"atProvider": {"outputs": outputs}}}),
    );
    rig.reconcile();
}

fn is_refused(rig: &Rig, patch: Value) -> bool {
    let mut rig = rig.clone();
    rig.edit_spec(patch);
    !rig.refusal().is_empty()
}

fn workers(rig: &Rig) -> Value {
    rig.varmap()[if rig.cloud == Cloud::Aro {
        "worker_count"
    } else {
        "replicas"
    }]
    .clone()
}

/// Whether the API server would refuse an edit of this field.
fn is_fixed(rig: &Rig, field: &str) -> bool {
    rig.hub.composite["status"]["fixed"].get(field).is_some()
}

#[test]
fn a_value_is_open_from_the_clouds_refusal_until_the_cluster_is_built() {
    const DISK: &str = "workers.diskSizeGiB";
    for (cloud, region) in [(Cloud::Aro, "location"), (Cloud::Rosa, "region")] {
        let mut rig = building(cloud);
        let larger_disks = || json!({"workers": {"diskSizeGiB": 400}});
        assert!(is_fixed(&rig, DISK) && is_refused(&rig, larger_disks()));

        fail(&mut rig, "the quota is used up");
        assert!(!is_fixed(&rig, DISK) && !is_fixed(&rig, "domain"));
        // The network is there already.
        assert!(is_fixed(&rig, region) && is_refused(&rig, json!({region: "eu-west-1"})));
        let keys = rig.keys();
        edit(&mut rig, larger_disks());
        edit(&mut rig, json!({"workers": {"count": 6}}));
        assert_eq!((workers(&rig), rig.keys()), (json!(6), keys));

        let mut rig = rig.built();
        assert_eq!(rig.hub.composite["status"]["fixed"][DISK], "400");
        fail(&mut rig, "the quota is used up");
        assert!(is_fixed(&rig, DISK) && is_refused(&rig, json!({"workers": {"diskSizeGiB": 500}})));
        // ARO's workers are scaled without the Workspace.
        let more_workers = json!({"workers": {"count": 9}});
        if cloud == Cloud::Aro {
            edit(&mut rig, more_workers);
            assert_eq!(workers(&rig), 6);
        } else {
            assert!(is_fixed(&rig, "workers.count") && is_refused(&rig, more_workers));
        }
    }
}

#[test]
fn a_made_up_domain_stays_when_the_object_id_that_salted_it_is_corrected() {
    let mut rig = building(Cloud::Aro);
    let made_up = rig.varmap()["domain"].clone();
    fail(&mut rig, "InvalidResourceProviderPermissions");
    rig.edit_settings(
        json!({"azure": {"resourceProviderObjectId": "0b1ec71d-0000-4000-8000-000000000002"}}),
    );
    edit(&mut rig, json!({}));
    assert_eq!(rig.varmap()["domain"], made_up);

    edit(&mut rig, json!({"domain": "chosen"}));
    assert_eq!(rig.varmap()["domain"], "chosen");
    edit(&mut rig, json!({"domain": null}));
    assert_ne!(rig.varmap()["domain"], "chosen");
}

#[test]
fn a_correction_that_came_too_late_can_be_taken_back() {
    for cloud in Cloud::BOTH {
        let mut rig = building(cloud);
        let first = workers(&rig);
        fail(&mut rig, "the quota is used up");
        edit(&mut rig, json!({"workers": {"count": 6}}));
        let mut rig = rig.built();
        fail(
            &mut rig,
            &format!("worker_count is fixed once the cluster exists: it was {first} and is now 6."),
        );
        edit(&mut rig, json!({"workers": {"count": first}}));
        assert_eq!(workers(&rig), first);
    }
}

#[test]
fn a_pool_that_rosa_refuses_can_be_corrected_and_nothing_else() {
    let mut rig = Rig::new(Cloud::Rosa);
    rig.edit_spec(json!({"machinePools": {"gpu": {"machineSize": "g4dn.xlarge"}, "apps": {}}}));
    let mut rig = rig.built();
    let other_size = || json!({"machinePools": {"gpu": {"machineSize": "g5.xlarge"}}});
    assert!(is_refused(&rig, other_size()));
    fail(
        &mut rig,
        "Cannot create machine pool\n\n  with rhcs_hcp_machine_pool.this[\"gpu-1\"],\n\nIt is not offered",
    );
    assert!(is_refused(&rig, json!({"workers": {"count": 6}})));
    assert!(is_refused(
        &rig,
        json!({"machinePools": {"apps": {"machineSize": "g5.xlarge"}}})
    ));
    // The pool may exist in its other zones, and this would replace it there.
    assert!(is_refused(
        &rig,
        json!({"machinePools": {"gpu": {"zone": "use2-az2"}}})
    ));
    assert!(is_refused(
        &rig,
        json!({"machinePools": {"gpu": null, "cuda": {"zone": "use2-az2"}}})
    ));
    let mut moved = rig.clone();
    edit(&mut moved, json!({"machinePools": {"gpu": null}}));
    edit(
        &mut moved,
        json!({"machinePools": {"gpu": {"zone": "use2-az2"}}}),
    );
    edit(&mut rig, other_size());
    assert!(
        rig.varmap()["machine_pools"]
            .to_string()
            .contains("g5.xlarge")
    );
}

#[test]
fn a_default_pool_that_was_deleted_by_hand_is_left_out_once_an_operator_confirms_it() {
    let mut rig = Rig::new(Cloud::Rosa);
    rig.edit_spec(json!({"version": "4.19.20"}));
    let mut rig = rig.built();
    let pools = |rig: &Rig| rig.varmap()["default_pools"].clone();
    // Terraform would delete a pool that exists, so a confirmation counts only for one that is
    // reported missing.
    rig.confirm("1:default-pool.workers-1");
    rig.settle();
    fail(
        &mut rig,
        "Can't create machine pool\n\n  with rhcs_hcp_machine_pool.default[\"workers-1\"],\n\n\
         Can't create machine pool for cluster 'c': the default machine pool 'workers-1' was deleted",
    );
    assert_eq!(pools(&rig), json!(["workers-0", "workers-1", "workers-2"]));
    let warning = rig.condition("Accepted").2;
    assert!(
        warning.contains("slipway.crossplane.io/confirm=2:default-pool.workers-1`"),
        "{warning}"
    );

    rig.confirm("2:default-pool.workers-1");
    rig.reconcile();
    assert_eq!(pools(&rig.built()), json!(["workers-0", "workers-2"]));
}

#[test]
fn a_cluster_that_is_usable_goes_on_to_vault_while_its_workspace_fails() {
    let mut rig = building(Cloud::Rosa);
    rig.providers(|key| key == "workspace");
    rig.set_condition("workspace", "Ready", "False", "Creating", "");
    let mut unusable = rig.clone();
    for (rig, is_usable) in [(&mut rig, true), (&mut unusable, false)] {
        set_outputs(rig, json!({"usable": is_usable}));
        fail(
            rig,
            "Cannot create machine pool: the instance type is not offered",
        );
        assert_eq!(rig.has("publication"), is_usable);
    }
}

#[test]
fn a_failing_build_takes_the_newest_module_and_a_running_cluster_does_not() {
    for cloud in Cloud::BOTH {
        for (mut rig, is_replaced) in [(building(cloud), true), (Rig::settled(cloud), false)] {
            let module = |rig: &Rig| rig.get("workspace")["spec"]["forProvider"]["module"].clone();
            rig.edit_record(json!({"moduleRevision": 2}));
            rig.get_mut("workspace")["spec"]["forProvider"]["module"] = "# revision 2".into();
            rig.reconcile();
            assert_eq!(module(&rig), "# revision 2");
            fail(&mut rig, "the install failed");
            rig.reconcile();
            assert_eq!(
                module(&rig),
                if is_replaced {
                    cloud.workspace().module
                } else {
                    "# revision 2"
                }
            );
        }
    }
}

#[test]
fn a_workspace_is_checked_often_only_while_the_cloud_is_at_work() {
    let interval =
        |rig: &Rig| rig.get("workspace")["metadata"]["annotations"][POLL_INTERVAL].clone();
    let mut rosa = Rig::new(Cloud::Rosa);
    rosa.edit_spec(json!({"version": "4.19.20"}));
    let mut rosa = rosa.built();
    assert!(interval(&rosa).is_null());
    edit(&mut rosa, json!({"version": "4.19.21"}));
    assert_eq!(interval(&rosa), "5m");
    set_outputs(
        &mut rosa,
        json!({"version": "4.19.21", "workerVersion": "4.19.20"}),
    );
    assert_eq!(interval(&rosa), "5m");
    set_outputs(&mut rosa, json!({"workerVersion": "4.19.21"}));
    assert!(
        interval(&rosa).is_null(),
        "{}",
        rosa.get("workspace")["status"]
    );
    set_outputs(&mut rosa, json!({"consoleURL": ""}));
    assert_eq!(interval(&rosa), "5m");

    let mut aro = Rig::settled(Cloud::Aro);
    assert!(interval(&aro).is_null());
    set_outputs(&mut aro, json!({"provisioningState": "Failed"}));
    assert_eq!(interval(&aro), "30m");
    assert_eq!(aro.condition("ClusterReady").1, "ClusterFailed");
}

#[test]
fn a_rotation_is_pending_until_the_module_reports_the_new_secret() {
    let mut rig = Rig::settled(Cloud::Aro);
    let report = |rig: &mut Rig, doubt: &str| {
        let digest = Sha256::digest(format!(
            "{} {}",
            rig.input("clientId"),
            rig.input("clientSecret")
        ));
        let digest: String = digest
            .iter()
            .take(8)
            .map(|byte| format!("{byte:02x}"))
            .collect();
        set_outputs(rig, json!({"principalDigest": format!("{doubt}{digest}")}));
    };
    let rotation = |rig: &Rig| rig.hub.composite["status"]["servicePrincipal"]["rotation"].clone();
    report(&mut rig, "unconfirmed ");
    assert_eq!(
        rig.hub.composite["status"]["servicePrincipal"],
        json!({"rotation": "Unknown"})
    );

    rig.set_tenant_secret(&Cloud::Aro.tenant_json("the-second-secret").to_string());
    rig.reconcile();
    assert_eq!(
        (rotation(&rig), rig.input("clientSecret")),
        (json!("Pending"), "the-second-secret".into())
    );
    assert!(rig.condition("Accepted").2.contains("keep the old secret"));
    report(&mut rig, "");
    assert_eq!(rotation(&rig), "Done");
}

#[test]
fn azure_checks_each_new_object_id_and_a_role_assignment_keeps_its_type() {
    let types = |rig: &Rig| -> Vec<Value> {
        let assignments = rig
            .hub
            .objects
            .values()
            .filter(|object| object["kind"] == "RoleAssignment");
        assignments
            .map(|object| object["spec"]["forProvider"]["principalType"].clone())
            .collect()
    };
    for (is_asserted, expected) in [(false, Value::Null), (true, json!("ServicePrincipal"))] {
        let mut rig = Rig::new(Cloud::Aro);
        rig.edit_settings(json!({"azure": {"assertPrincipalType": is_asserted}}));
        let mut rig = rig.built();
        assert_eq!(types(&rig), [expected.clone(), expected.clone()]);
        rig.edit_settings(json!({"azure": {"assertPrincipalType": !is_asserted}}));
        rig.settle();
        assert_eq!(types(&rig), [expected.clone(), expected]);
    }
}

#[test]
fn the_module_is_told_which_tags_were_ours() {
    let mut rig = Rig::new(Cloud::Aro);
    rig.edit_spec(json!({"tags": {"team": "a", "cost": "b"}}));
    let mut rig = rig.built();
    assert!(rig.varmap()["dropped_tags"].is_null());
    edit(&mut rig, json!({"tags": {"team": null}}));
    assert_eq!(rig.varmap()["dropped_tags"], json!(["team"]));
    edit(&mut rig, json!({"tags": {"team": "c"}}));
    assert!(rig.varmap()["dropped_tags"].is_null());
}

/// Fails the Workspace, and checks that the claim advises this.
#[track_caller]
fn advised(rig: &mut Rig, error: &str, remedy: &str) {
    fail(rig, error);
    assert!(
        rig.condition("ClusterReady").2.contains(remedy),
        "{:?}",
        rig.condition("ClusterReady")
    );
}

#[test]
fn an_admin_that_rosa_refuses_is_corrected_in_the_secret() {
    let mut rig = building(Cloud::Rosa);
    advised(
        &mut rig,
        "Attribute admin_credentials.password is invalid",
        "a password that ROSA accepts in the Secret",
    );
    rig.set_tenant_secret(&Cloud::Rosa.tenant_json("Another-Password-2").to_string());
    rig.reconcile();
    let rig = rig.built();
    assert_eq!(
        (rig.input("password").as_str(), rig.condition("Accepted").2),
        ("Another-Password-2", "")
    );
}

#[test]
fn a_zone_that_rosa_refuses_is_corrected_with_other_subnets() {
    let network = |subnet: &str| json!({"existingNetwork": {"privateSubnetIds": [subnet]}});
    let mut rig = Rig::new(Cloud::Rosa);
    rig.edit_settings(json!({"limits": {"existingNetworks": ["*"]}}));
    rig.edit_spec(json!({"apiServerVisibility": "Private", "machineCidr": "10.0.0.0/16"}));
    rig.edit_spec(network("subnet-0000000a"));
    rig.until_exists("workspace");
    rig.reconcile();
    advised(
        &mut rig,
        "Invalid AZ 'us-east-2z'",
        "subnets in zones that ROSA supports",
    );
    edit(&mut rig, network("subnet-0000000b"));
    assert_eq!(
        rig.built().varmap()["private_subnet_ids"],
        json!(["subnet-0000000b"])
    );
}

#[test]
fn a_version_that_rhcs_refuses_is_put_right_as_advised() {
    let mut rig = Rig::new(Cloud::Rosa);
    rig.edit_spec(json!({"version": "4.19.20"}));
    let mut rig = rig.built();
    edit(&mut rig, json!({"version": "4.19.21"}));
    advised(
        &mut rig,
        "cluster version is already above the requested version",
        "the version in status.version",
    );
    set_outputs(&mut rig, json!({"version": "4.19.22"}));
    edit(&mut rig, json!({"version": "4.19.22"}));
    let mut rig = rig.built();
    assert_eq!(rig.varmap()["wanted_version"], "4.19.22");

    edit(
        &mut rig,
        json!({"version": "4.20.3", "channel": "stable-4.20"}),
    );
    advised(
        &mut rig,
        "Cannot change channel and version simultaneously",
        "take spec.version out",
    );
    edit(&mut rig, json!({"version": null}));
    assert!(rig.varmap()["wanted_version"].is_null() && rig.varmap()["channel"] == "stable-4.20");
    rig.settle();
    edit(&mut rig, json!({"version": "4.20.3"}));
    assert_eq!(rig.built().varmap()["wanted_version"], "4.20.3");
}

#[test]
fn a_platforms_old_module_is_replaced_as_advised_after_a_failed_install() {
    let text = Cloud::Aro.workspace().module;
    let mut rig = Rig::new(Cloud::Aro);
    rig.hub.input =
        json!({"module": {"revision": 1, "basedOn": 2, "text": format!("{text}# The first.\n")}});
    rig.until_exists("workspace");
    rig.reconcile();
    advised(
        &mut rig,
        "Request is not allowed on cluster whose creation failed.",
        "ownModuleRevision",
    );
    rig.hub.input = json!({"module": {"revision": 2, "basedOn": 3, "text": text}});
    rig.edit_settings(json!({"ownModuleRevision": {"aro": 2}}));
    assert_eq!(
        rig.built().get("workspace")["spec"]["forProvider"]["module"],
        text
    );
}

#[test]
fn the_workspaces_inputs_are_made_again_from_the_tenants_secret() {
    for (cloud, key) in [(Cloud::Aro, "clientSecret"), (Cloud::Rosa, "password")] {
        let mut rig = Rig::settled(cloud);
        let lost = rig.take("inputs");
        fail(&mut rig, "cannot resolve variables: Secret not found");
        assert_eq!(rig.built().get("inputs")["data"][key], lost["data"][key]);
    }
}

#[test]
fn the_id_that_a_person_gives_a_network_object_is_kept() {
    const ID: &str = "crossplane.io/external-name";
    for error in [
        "cannot determine creation result",
        "create failed: the resource already exists",
    ] {
        let mut rig = Rig::new(Cloud::Rosa);
        rig.until_exists("vpc");
        rig.set_condition("vpc", "Synced", "False", "ReconcileError", error);
        rig.reconcile();
        assert!(
            rig.condition("NetworkReady").2.contains(ID),
            "{:?}",
            rig.condition("NetworkReady")
        );
        rig.get_mut("vpc")["metadata"]["annotations"][ID] = "vpc-found".into();
        rig.reconcile();
        assert_eq!(rig.get("vpc")["metadata"]["annotations"][ID], "vpc-found");
        assert_eq!(rig.built().phase(), "Ready");
    }
}

#[test]
fn a_first_build_of_rosa_is_told_which_names_its_last_run_found_taken() {
    let error = |address: &str, words: &str| {
        format!("{words}\n\n  with {address},\n  on main.tf line 1:\n")
    };
    let errors = [
        error(
            r#"aws_iam_policy.account["support"]"#,
            "creating IAM Policy: EntityAlreadyExists",
        ),
        error(
            "aws_iam_role.account[\"installer\"]",
            "creating IAM Role: AccessDenied",
        ),
        error(
            "aws_iam_openid_connect_provider.this",
            "creating IAM OIDC Provider: EntityAlreadyExists",
        ),
    ];
    let (mut unbuilt, mut running) = (building(Cloud::Rosa), Rig::settled(Cloud::Rosa));
    let text = Cloud::Rosa
        .workspace()
        .module
        .replace(r#"variable "taken""#, r#"variable "other""#);
    let mut own = Rig::new(Cloud::Rosa);
    own.hub.input = json!({"module": {"revision": 1, "basedOn": 3, "text": text}});
    own.until_exists("workspace");
    for rig in [&mut unbuilt, &mut running, &mut own] {
        fail(rig, &errors.join("\nError: "));
    }
    let taken = json!([
        "aws_iam_openid_connect_provider.this",
        r#"aws_iam_policy.account["support"]"#
    ]);
    assert_eq!(
        [&unbuilt, &running, &own].map(|rig| &rig.varmap()["taken"]),
        [&taken, &Value::Null, &Value::Null]
    );
    let destroy_args =
        |rig: &Rig| rig.get("workspace")["spec"]["forProvider"]["destroyArgs"].clone();
    assert_eq!(destroy_args(&unbuilt), json!(["-var=taken=[]"]));

    fail(
        &mut unbuilt,
        "replicas is fixed once the cluster exists: it was 3 and is now 6.",
    );
    assert_eq!(
        unbuilt.varmap()["taken"],
        json!(["rhcs_cluster_rosa_hcp.this[0]"])
    );

    // The module fails to read a policy that has been removed since, and must then stop looking for
    // it.
    fail(&mut unbuilt, "no matching IAM Policy found");
    assert_eq!(
        (&unbuilt.varmap()["taken"], destroy_args(&unbuilt)),
        (&Value::Null, Value::Null)
    );
}

#[test]
fn what_the_aws_provider_has_copied_is_emptied_only_while_its_object_fails() {
    for (key, field) in [
        ("private-subnet.use2-az1", "availabilityZone"),
        ("nat-address.use2-az1", "networkInterface"),
    ] {
        let mut rig = Rig::settled(Cloud::Rosa);
        let asked = |rig: &mut Rig| {
            desired(&rig.reconcile().answer.response)[key]["spec"]["forProvider"][field].clone()
        };
        rig.get_mut(key)["spec"]["forProvider"][field] = "copied".into();
        assert_eq!(asked(&mut rig), Value::Null);
        rig.get_mut(key)["spec"]["forProvider"][field] = "copied".into();
        rig.set_condition(key, "Synced", "False", "ReconcileError", "create failed");
        assert_eq!([asked(&mut rig), asked(&mut rig)], ["", ""]);
        rig.set_condition(key, "Synced", "True", "ReconcileSuccess", "");
        assert_eq!(asked(&mut rig), Value::Null);
    }
}

#[test]
fn a_platforms_own_blueprint_need_not_know_of_recovery() {
    for cloud in Cloud::BOTH {
        let blueprint: Value = testkit::yaml::parse_all(cloud.kind().blueprint())
            .unwrap()
            .remove(0);
        assert!(!blueprint.to_string().contains("first_build"));
        let mut rig = Rig::new(cloud);
        rig.hub.input = json!({"blueprint": blueprint});
        rig.until_exists("workspace");
        assert_eq!(rig.varmap()["first_build"], true);
        assert_eq!(rig.built().varmap()["first_build"], Value::Null);
    }
}

#[test]
fn a_cluster_that_its_run_never_reported_is_not_called_unbuilt() {
    let mut rig = building(Cloud::Aro);
    fail(
        &mut rig,
        "worker_count is fixed once the cluster exists: it was 3 and is now 6.",
    );
    assert!(
        !rig.condition("ClusterReady")
            .2
            .contains("build is tried again"),
        "{:?}",
        rig.condition("ClusterReady")
    );
    rig.edit_spec(json!({"location": "eastus2"}));
    let diagnostics = rig.refusal();
    assert!(
        diagnostics[0].to_string().contains("claim a new cluster"),
        "{diagnostics:?}"
    );
}

#[test]
fn a_refusal_does_not_open_the_type_of_rosas_control_plane() {
    let mut rig = building(Cloud::Rosa);
    fail(&mut rig, "the quota is used up");
    assert!(is_fixed(&rig, "controlPlaneType"));
    assert!(is_refused(
        &rig,
        json!({"controlPlaneType": "Classic", "version": "4.19.20"})
    ));
}

#[test]
fn only_a_module_that_does_not_resume_needs_a_person_after_a_restart() {
    for (line, reason) in [
        ("# slipway: resume", "Retrying"),
        ("#", "CreationResultUnknown"),
    ] {
        let text = Cloud::Rosa
            .workspace()
            .module
            .replace("# slipway: resume", line);
        let mut rig = Rig::new(Cloud::Rosa);
        rig.hub.input = json!({"module": {"revision": 1, "basedOn": 3, "text": text}});
        rig.until_exists("workspace");
        rig.set_condition(
            "workspace",
            "Synced",
            "False",
            "ReconcileError",
            "cannot determine creation result",
        );
        rig.reconcile();
        let (_, its_reason, message) = rig.condition("ClusterReady");
        assert!(
            its_reason == reason && message.contains("can take an hour"),
            "{its_reason}: {message}"
        );
    }
}
