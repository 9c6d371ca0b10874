//! A provider's error gets its innermost cause, the right person, and a remedy that fits the
//! cluster's state.

mod aro;
mod rosa;
mod wrappings;

use rig::errors::packed;
use rig::{Cloud, Rig};
use serde_json::{Value, json};
use slipway_api::{Actor, Reason, merge};
use slipway_engine::diagnosis::Diagnosis;
use slipway_engine::{Explanation, failure_of, known_errors};

use self::wrappings::*;

const OWNER: &str = "The claim's owner must act";
const PLATFORM: &str = "The platform team must act";
const NOBODY: &str = "Nobody needs to act.";
const WORKSPACE: &str = "resources.workspace";

fn claim(cloud: Cloud, spec: Value) -> Rig {
    let mut rig = Rig::new(cloud);
    let any = json!(["*"]);
    rig.edit_settings(
        json!({"limits": {"existingNetworks": any, "encryptionKeys": any, "billingAccounts": any}}),
    );
    rig.edit_spec(spec);
    rig
}

fn unbuilt(cloud: Cloud, spec: Value) -> Rig {
    let mut rig = claim(cloud, spec);
    rig.until_exists("workspace");
    rig.reconcile();
    rig
}

fn running(cloud: Cloud, spec: Value) -> Rig {
    claim(cloud, spec).built()
}

/// A ROSA cluster that exists, and whose install has not finished.
fn never_ran() -> Rig {
    let mut rig = unbuilt(Cloud::Rosa, json!({}));
    set_outputs(&mut rig, json!({"clusterID": "9xyz"}));
    rig
}

fn set_outputs(rig: &mut Rig, outputs: Value) {
    merge(
        rig.get_mut("workspace"),
        json!({"status": {"atProvider": {"outputs": outputs}}}),
    );
}

fn with_revision_2(mut rig: Rig) -> Rig {
    rig.edit_settings(json!({"moduleRevision": 2}));
    rig.edit_record(json!({"moduleRevision": 2}));
    rig
}

fn aro_network() -> Value {
    let id = "/subscriptions/11111111-2222-4333-8444-555555555555/resourceGroups/hub/providers/Microsoft.Network/virtualNetworks/spoke";
    json!({"existingNetwork": {"id": id, "controlPlaneSubnet": "masters", "workerSubnet": "nodes"}})
}

fn rosa_network() -> Value {
    json!({"apiServerVisibility": "Private", "existingNetwork": {"privateSubnetIds": ["subnet-0123456789abcdef0"]}, "machineCidr": "10.0.0.0/16"})
}

/// What a stage's condition says.
#[derive(Debug, PartialEq)]
struct Told {
    reason: String,
    message: String,
}

impl Told {
    fn of(rig: &mut Rig, condition: &str) -> Self {
        rig.reconcile();
        let (_, reason, message) = rig.condition(condition);
        Self {
            reason: reason.to_owned(),
            message: message.to_owned(),
        }
    }

    #[track_caller]
    fn blames(&self, reason: &str, field: &str) -> &Self {
        let who = if field.starts_with("spec.") {
            OWNER
        } else {
            PLATFORM
        };
        assert!(
            self.reason == reason && self.message.starts_with(&format!("{field}: ")),
            "{self:?}"
        );
        self.says(who)
    }

    #[track_caller]
    fn is_transient(&self) -> &Self {
        assert!(
            self.reason == "Retrying" && self.message.ends_with(NOBODY),
            "{self:?}"
        );
        self.omits("must act")
    }

    #[track_caller]
    fn says(&self, words: &str) -> &Self {
        assert!(self.message.contains(words), "{words:?} is not in {self:?}");
        self
    }

    #[track_caller]
    fn omits(&self, words: &str) -> &Self {
        assert!(!self.message.contains(words), "{words:?} is in {self:?}");
        self
    }

    /// That the cause is exactly this, with nothing around it.
    #[track_caller]
    fn has_cause(&self, cause: &str) -> &Self {
        self.says(&format!("-workspace: {cause}. "))
    }
}

/// The Workspace is made unready, so that the condition's reason is the diagnosis.
fn told_raw(rig: &Rig, message: &str) -> Told {
    let mut rig = rig.clone();
    rig.set_condition("workspace", "Ready", "False", "Creating", "");
    rig.set_condition("workspace", "Synced", "False", "ReconcileError", message);
    if rig.get("workspace")["status"]["atProvider"]["outputs"]["usable"] == true {
        set_outputs(&mut rig, json!({"usable": null}));
    }
    Told::of(&mut rig, "ClusterReady")
}

fn told(rig: &Rig, stderr: &str) -> Told {
    told_raw(rig, &packed(stderr))
}

fn diagnoses(cloud: Cloud) -> impl Iterator<Item = &'static Diagnosis> {
    cloud.kind().diagnoses().all()
}

/// An error for each sign of a diagnosis.
fn errors_of(diagnosis: &Diagnosis) -> impl Iterator<Item = String> {
    let further = diagnosis.further_signs.first().copied().unwrap_or_default();
    diagnosis
        .signs
        .iter()
        .map(move |sign| format!("Error: it says {sign} and {further}"))
}

#[test]
fn every_sign_selects_its_own_diagnosis_and_none_fits_in_a_claims_name() {
    for cloud in Cloud::BOTH {
        for diagnosis in diagnoses(cloud) {
            for error in errors_of(diagnosis) {
                let codes = Vec::from_iter(
                    known_errors(cloud.kind(), &packed(&error))
                        .iter()
                        .map(|it| it.reason),
                );
                assert_eq!(codes, [diagnosis.reason], "{error}");
            }
            for sign in diagnosis.signs {
                assert!(
                    sign.contains(|c: char| !matches!(c, 'a'..='z' | '0'..='9' | '-')),
                    "{sign}"
                );
            }
        }
    }
}

#[test]
fn promise_9_no_diagnosis_advises_deleting_a_cluster_that_has_run() {
    let mut restored = Rig::settled(Cloud::Rosa);
    restored.edit_record(json!({"progress": "Built"}));
    restored.get_mut("workspace")["status"].take();
    for rig in [
        Rig::settled(Cloud::Aro),
        with_revision_2(running(Cloud::Aro, aro_network())),
        running(Cloud::Rosa, rosa_network()),
        restored,
    ] {
        for diagnosis in diagnoses(rig.cloud) {
            let told = told(&rig, &errors_of(diagnosis).next().unwrap());
            let advice = told
                .message
                .split_once("it says")
                .map_or(&*told.message, |(_, rest)| rest)
                .to_lowercase();
            for words in [
                "delete the claim",
                "delete it",
                "delete cluster",
                "aro delete",
                "make it again",
                "no cluster yet",
            ] {
                assert!(!advice.contains(words), "{}: {told:?}", diagnosis.reason);
            }
            told.omits("uses the default").omits("this message stays");
        }
    }
}

#[test]
fn a_claim_without_a_cluster_is_corrected_and_not_made_again() {
    for cloud in Cloud::BOTH {
        let rig = unbuilt(cloud, json!({}));
        for diagnosis in diagnoses(cloud) {
            let told = told(&rig, &errors_of(diagnosis).next().unwrap());
            let has_no_other_way = matches!(
                diagnosis.reason,
                Reason::InstallFailed | Reason::RegionNotOffered | Reason::ZoneNotOffered
            );
            assert_eq!(
                told.message.contains("delete the claim"),
                has_no_other_way,
                "{told:?}"
            );
        }
    }
}

#[test]
fn every_reason_that_asks_a_person_to_act_is_documented() {
    let pages = [
        include_str!("../../../../../docs/operating/troubleshooting.md"),
        include_str!("../../../../../docs/guides/rosa.md"),
    ]
    .concat();
    for cloud in Cloud::BOTH {
        for rig in [unbuilt(cloud, json!({})), Rig::settled(cloud)] {
            for diagnosis in diagnoses(cloud) {
                let Told { reason, .. } = told(&rig, &errors_of(diagnosis).next().unwrap());
                assert!(
                    pages.contains(&format!("`{reason}`")),
                    "{reason} is not documented"
                );
            }
        }
    }
}

#[test]
fn an_error_from_before_a_correction_is_work_under_way_until_the_cluster_is_built() {
    let error = packed(&invalid("The provided worker count '51' is invalid."));
    let outdated = |mut rig: Rig, generation: u32| {
        let synced =
            json!({"type": "Synced", "status": "False", "message": error, "observedGeneration": 1});
        merge(
            rig.get_mut("workspace"),
            json!({"metadata": {"generation": generation}, "status": {"conditions": [synced]}}),
        );
        Told::of(&mut rig, "ClusterReady")
    };
    let rig = unbuilt(Cloud::Aro, json!({}));
    let corrected = outdated(rig.clone(), 2);
    corrected
        .says("Trying again with the changed values")
        .says("worker count '51' is invalid")
        .says(NOBODY);
    assert_eq!(corrected.reason, "InProgress");
    assert_eq!(outdated(rig, 1).reason, "ValueRefused");
    outdated(Rig::settled(Cloud::Aro), 2).says("must act");
}

#[test]
fn the_platforms_refused_login_keeps_its_code() {
    let (aro, rosa) = (Rig::settled(Cloud::Aro), Rig::settled(Cloud::Rosa));
    for (rig, error, code) in [
        (
            &rosa,
            not_found("can't get access token: invalid_grant: Offline user session not found"),
            "token: invalid_grant: Offline",
        ),
        (
            &rosa,
            format!(
                "Error: {}",
                aws(
                    "reading account",
                    403,
                    "InvalidClientTokenId: The security token is invalid",
                    1
                )
            ),
            "reading account: InvalidClientTokenId",
        ),
        (
            &aro,
            entra("AADSTS7000222", 1),
            "invalid_client: AADSTS7000222: The provided",
        ),
    ] {
        told(rig, &error)
            .blames("CredentialsRefused", WORKSPACE)
            .says(code)
            .omits("[removed]");
    }
}

#[test]
fn a_retry_gives_the_same_message() {
    let errors = |attempt: u8| {
        [
            not_found(&ocm(503, "Service unavailable", attempt)),
            not_found(&format!(
                "Get \"https://api.example\": read tcp 10.1.2.3:4000{attempt}->192.0.2.{attempt}:443: read: connection reset by peer"
            )),
            entra("AADSTS7000222", attempt),
            format!(
                "Error: {}",
                aws(
                    "creating IAM Role",
                    403,
                    &format!(
                        "AccessDenied: User: assumed-role/hub/aws-go-sdk-17{attempt} may not. Encoded authorization failure message: ab{attempt}"
                    ),
                    attempt
                )
            ),
            create_failed(
                "InvalidTemplateDeployment",
                &format!(
                    "It is not valid. The tracking id is '5eed000{attempt}-1111'. See inner errors."
                ),
            ),
            refused(
                "Update",
                "TooManyRequests",
                &format!(
                    "Please try again after '1{attempt}' seconds. x-ms-request-id: 5eed000{attempt}"
                ),
            ),
            azurerm(&format!(
                "polling: Get \"https://azure.example/operationsstatus/5eed000{attempt}?t={attempt}\": dial tcp 192.0.2.{attempt}:443: i/o timeout"
            )),
        ]
    };
    let rig = Rig::settled(Cloud::Aro);
    for (first, second) in errors(1).iter().zip(errors(2)) {
        let first = told(&rig, first);
        assert_eq!(first.omits("5eed"), &told(&rig, &second));
    }
}

#[test]
fn a_passing_error_blames_nobody_and_leaves_a_ready_cluster_ready() {
    let aro = unbuilt(Cloud::Aro, json!({}));
    for error in [
        guard("Azure is still installing the cluster."),
        guard("Azure is still deleting the cluster."),
        azurerm(
            "retrieving it: unexpected status 503 (503 Service Unavailable) with response: <html>",
        ),
        azurerm("creating it: polling after CreateOrUpdate: context deadline exceeded"),
        format!(
            "Error: Error acquiring the state lock\n\n{}",
            aws("locking", 503, "SlowDown: Reduce your rate", 1)
        ),
    ] {
        told(&aro, &error).is_transient();
    }
    told_raw(
        &aro,
        "cannot determine creation result - remove the annotation if it is safe to proceed",
    )
    .is_transient()
    .says("slipway doctor")
    .omits("remove the annotation");
    told_raw(
        &aro,
        "create failed: shutdown while running tofu command: context canceled",
    )
    .is_transient();

    let mut rig = Rig::settled(Cloud::Rosa);
    rig.set_condition(
        "workspace",
        "Synced",
        "False",
        "ReconcileError",
        &packed(&not_found(&ocm(503, "Down", 1))),
    );
    Told::of(&mut rig, "ClusterReady").is_transient();
    assert_eq!(
        (rig.condition("ClusterReady").0, rig.phase()),
        ("True", "Ready")
    );
}

#[test]
fn the_error_that_lasts_is_chosen_over_warnings_outages_and_the_plugin_cache() {
    let rig = Rig::settled(Cloud::Rosa);
    let (outage, refusal) = (
        pool("Failed to update machine pool", 503, "Down"),
        pool("Cannot create machine pool", 400, "No"),
    );
    let warning = "\nWarning: Deprecated\n\nIts quota exceeded something.\n";
    told(
        &rig,
        &format!("{CACHE_COMPLAINT}{warning}{outage}{refusal}"),
    )
    .blames("PoolRefused", "spec.machinePools")
    .omits("cache");
    told(&rig, &format!("{outage}\nError: something new\n"))
        .blames("ProviderError", WORKSPACE)
        .says("something new");
    told(&rig, &format!("{outage}{warning}")).is_transient();
    told(
        &rig,
        &format!(
            "{CACHE_COMPLAINT}Failed to load state: decryption failed for all provided methods\n"
        ),
    )
    .blames("StateUndecryptable", WORKSPACE)
    .omits("cache");
    told(&rig, CACHE_COMPLAINT)
        .says("gave no reason")
        .omits("cache");
}

#[test]
fn a_state_lock_names_its_holder_and_where_to_release_it() {
    let mut rig = Rig::settled(Cloud::Rosa);
    rig.get_mut("workspace")["metadata"]["uid"] = "u-1".into();
    let lock = format!(
        "Error: Error acquiring the state lock\n\nError message: {}\nLock Info:\n  ID:        10c4-77\n  Path:      \
         bucket/state\n  Operation: OperationTypeApply\n  Who:       kim@laptop\n  Version:   1.11.5\n\nOpenTofu \
         acquires a state lock to protect the state.\n",
        aws("locking", 412, "PreconditionFailed: It exists", 1)
    );
    told(&rig, &lock)
        .blames("StateLocked", WORKSPACE)
        .has_cause("the state is locked by kim@laptop, with the lock ID 10c4-77")
        .says("`tofu force-unlock 10c4-77` in the runner pod's folder /tofu/u-1");
}

#[test]
fn a_lease_without_a_holder_is_broken_in_azure() {
    let lease = "Error: Error acquiring the state lock\n\nError message: 2 errors occurred:\n\t* state blob is already \
                 locked\n\t* blob metadata \"terraformlockid\" was empty\n\nOpenTofu acquires a state lock.\n";
    told(&Rig::settled(Cloud::Aro), lease)
        .blames("StateLocked", WORKSPACE)
        .says("`az storage blob lease break`")
        .omits("force-unlock");
}

#[test]
fn a_lease_that_azure_refuses_is_not_called_a_lock() {
    let refusal = "Error: Error acquiring the state lock\n\nError message: 2 errors occurred:\n\t* blobs.Client#AcquireLease: \
                   Status=409 Code=\"BlobArchived\" Message=\"This operation is not permitted on an archived blob.\"\n\t* blob \
                   metadata \"terraformlockid\" was empty\n";
    told(&Rig::settled(Cloud::Aro), refusal)
        .blames("ProviderError", WORKSPACE)
        .says("archived blob")
        .omits("lease break")
        .omits("force-unlock");
}

#[test]
fn a_refusal_of_the_states_container_is_shown_alone() {
    let rig = unbuilt(Cloud::Aro, json!({}));
    for (status, code, sentence, reason) in [
        (
            403,
            "AuthorizationPermissionMismatch",
            "This request is not authorized",
            "PermissionDenied",
        ),
        (
            404,
            "ContainerNotFound",
            "The specified container does not exist",
            "StateUnreachable",
        ),
    ] {
        for error in blob_storage(status, code, sentence) {
            told(&rig, &error)
                .blames(reason, WORKSPACE)
                .has_cause(&format!("{code}: {sentence}"))
                .omits("5eed");
        }
    }
}

#[test]
fn a_changed_fixed_value_goes_to_its_field_if_it_has_one() {
    let changed = |variable| {
        guard(&format!(
            "{variable} is fixed once the cluster exists: it was 1 and is now 2. Change it back."
        ))
    };
    let aro = running(Cloud::Aro, json!({"workers": {"count": 4}}));
    told(&aro, &changed("worker_count"))
        .blames("FixedValueChanged", "spec.workers.count")
        .says("put back");
    told(&aro, &changed("pod_cidr"))
        .blames("FixedValueChanged", "spec.podCidr")
        .says("set this field");
    told(&aro, &changed("worker_subnet_id")).blames("FixedValueChanged", WORKSPACE);
    let rosa = running(Cloud::Rosa, rosa_network());
    told(&rosa, &changed("private_subnet_ids")).blames("FixedValueChanged", "spec.existingNetwork");
    told(&rosa, &changed("aws_account_id")).blames("FixedValueChanged", WORKSPACE);

    let missing = guard(
        "The cluster is missing, and will not be built again. If it is gone for good, delete the claim.",
    );
    told(&rosa, &missing)
        .blames("ClusterMissing", WORKSPACE)
        .omits("delete the claim");
}

#[test]
fn the_network_providers_errors_are_diagnosed_too() {
    let told = |role: &str, error: &str| {
        let mut rig = Rig::settled(Cloud::Aro);
        for key in rig.keys().iter().filter(|key| key.starts_with(role)) {
            rig.set_condition(key, "Ready", "False", "Creating", "");
            rig.set_condition(
                key,
                "Synced",
                "False",
                "ReconcileError",
                &upjet("create", error),
            );
        }
        Told::of(&mut rig, "NetworkReady")
    };
    let unknown = "authorization.RoleAssignmentsClient#Create: Failure responding to request: StatusCode=400 -- Original \
                   Error: autorest/azure: Service returned an error. Status=400 Code=\"PrincipalNotFound\" \
                   Message=\"Principal b0b does not exist in the directory.\"";
    told("network-role.cluster-", unknown)
        .blames("ObjectIdWrong", "spec.servicePrincipalSecret")
        .says(": PrincipalNotFound: Principal b0b does not exist in the directory. The claim's")
        .omits("autorest");
    told("network-role.provider-", unknown)
        .blames("ObjectIdWrong", "settings.azure.resourceProviderObjectId");

    let denied = "unexpected status 403 (403 Forbidden) with error: AuthorizationFailed: The client does not have \
                  authorization to perform action 'Microsoft.Authorization/roleAssignments/write'.";
    let denied = told("network-role.", denied);
    denied
        .says(PLATFORM)
        .says("Contributor cannot assign roles")
        .omits("[]}]");
    assert_eq!(
        (denied.reason.as_str(), denied.message.lines().count()),
        ("PermissionDenied", 1)
    );
    told(
        "network-role.",
        "unexpected status 429 (429 Too Many Requests) with error: Later",
    )
    .is_transient();
    // Only the cluster's own Workspace has machines.
    told("worker-subnet", "The provided VM size 'x' is invalid").omits("spec.workers");
}

#[test]
fn advice_during_a_teardown_fits_a_teardown() {
    let during_teardown = |cloud: Cloud, message: &str| {
        let mut rig = Rig::settled(cloud);
        rig.set_condition("workspace", "Synced", "False", "ReconcileError", message);
        match failure_of(cloud.kind(), rig.get("workspace"), None, true, &[]).unwrap() {
            Explanation::Stuck(diagnostic) => Some(diagnostic),
            _ => None,
        }
    };
    for cloud in Cloud::BOTH {
        for diagnosis in diagnoses(cloud) {
            let error = packed(&errors_of(diagnosis).next().unwrap())
                .replace("create failed", "delete failed");
            let Some(diagnostic) = during_teardown(cloud, &error) else {
                continue;
            };
            let is_about_building = ["build", "the claim", "spec."]
                .iter()
                .any(|words| diagnostic.remedy.contains(words));
            assert!(
                diagnostic.actor() == Actor::Platform && !is_about_building,
                "{diagnostic}"
            );
            assert!(
                diagnostic
                    .remedy
                    .ends_with("The teardown then goes on by itself"),
                "{diagnostic}"
            );
        }
    }
    let in_use = upjet(
        "delete",
        &aws(
            "deleting EC2 Subnet",
            400,
            "DependencyViolation: It has dependencies",
            1,
        ),
    );
    assert_eq!(
        during_teardown(Cloud::Rosa, &in_use).unwrap().reason,
        Reason::StillInUse
    );
    // The error of the last build stays on the Workspace while the destroy runs.
    assert_eq!(
        during_teardown(
            Cloud::Aro,
            &packed(&invalid("The selected SKU 'x' is unavailable"))
        ),
        None
    );
}

#[test]
fn the_remedy_for_a_cluster_that_is_left_fits_what_the_teardown_can_do() {
    let remedy = |mut rig: Rig| {
        let error = packed("Error: there are clusters using OIDC config")
            .replace("create failed", "delete failed");
        rig.set_condition("workspace", "Synced", "False", "ReconcileError", &error);
        let record = serde_json::from_value(rig.record()).unwrap();
        match failure_of(
            Cloud::Rosa.kind(),
            rig.get("workspace"),
            Some(&record),
            true,
            &[],
        ) {
            Some(Explanation::Stuck(diagnostic)) if diagnostic.reason == Reason::ClusterLeft => {
                diagnostic.remedy
            }
            _ => panic!("{error} is not recognised"),
        }
    };
    let hosted = || unbuilt(Cloud::Rosa, json!({}));
    let classic = unbuilt(
        Cloud::Rosa,
        json!({"controlPlaneType": "Classic", "version": "4.19.20"}),
    );
    assert!(remedy(hosted()).contains("Slipway tries to find and delete it"));
    for rig in [classic, with_revision_2(hosted())] {
        assert!(
            remedy(rig).contains("made it. Remove it, and no other, with `rosa delete cluster`.")
        );
    }
}
