//! A provider's error gets its innermost cause, the right person, and a remedy that fits the cluster's state.

mod wrappings;

use serde_json::{Value, json};
use slipway::api::{Actor, merge};
use slipway::compose::{Explanation, diagnosis_codes, failure_of};
use slipway::layout::Diagnosis;

use self::wrappings::*;
use super::messages::packed;
use super::{Cloud, Rig};

const OWNER: &str = "The claim's owner must act";
const PLATFORM: &str = "The platform team must act";
const NOBODY: &str = "Nobody needs to act.";
const WORKSPACE: &str = "resources.workspace";

fn claim(cloud: Cloud, spec: Value) -> Rig {
    let mut rig = Rig::new(cloud);
    let any = json!(["*"]);
    rig.edit_settings(json!({"limits": {"existingNetworks": any, "encryptionKeys": any, "billingAccounts": any}}));
    rig.edit_spec(spec);
    rig
}

fn unbuilt(cloud: Cloud, spec: Value) -> Rig {
    let mut rig = claim(cloud, spec);
    rig.until_exists("workspace");
    rig.pass();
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
    merge(rig.get_mut("workspace"), json!({"status": {"atProvider": {"outputs": outputs}}}));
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
        rig.pass();
        let (_, reason, message) = rig.condition(condition);
        Self { reason: reason.to_owned(), message: message.to_owned() }
    }

    #[track_caller]
    fn blames(&self, reason: &str, field: &str) -> &Self {
        let who = if field.starts_with("spec.") { OWNER } else { PLATFORM };
        assert!(self.reason == reason && self.message.starts_with(&format!("{field}: ")), "{self:?}");
        self.says(who)
    }

    #[track_caller]
    fn passes(&self) -> &Self {
        assert!(self.reason == "Retrying" && self.message.ends_with(NOBODY), "{self:?}");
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
    cloud.profile().diagnoses.iter().copied().flatten()
}

/// An error for each sign of a diagnosis.
fn errors_of(diagnosis: &Diagnosis) -> impl Iterator<Item = String> {
    let further = diagnosis.further_signs.first().copied().unwrap_or_default();
    diagnosis.signs.iter().map(move |sign| format!("Error: it says {sign} and {further}"))
}

#[test]
fn every_sign_selects_its_own_diagnosis_and_none_fits_in_a_claims_name() {
    for cloud in Cloud::BOTH {
        for diagnosis in diagnoses(cloud) {
            for error in errors_of(diagnosis) {
                assert_eq!(diagnosis_codes(cloud.profile(), &packed(&error)), [diagnosis.code], "{error}");
            }
            for sign in diagnosis.signs {
                assert!(sign.contains(|c: char| !matches!(c, 'a'..='z' | '0'..='9' | '-')), "{sign}");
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
        // Azure has deleted part of such a cluster already, and nothing can bring it back.
        for diagnosis in diagnoses(rig.cloud).filter(|diagnosis| diagnosis.code != "ClusterHalfDeleted") {
            let told = told(&rig, &errors_of(diagnosis).next().unwrap());
            let advice = told.message.split_once("it says").map_or(&*told.message, |(_, rest)| rest).to_lowercase();
            for words in
                ["delete the claim", "delete it", "delete cluster", "aro delete", "make it again", "no cluster yet"]
            {
                assert!(!advice.contains(words), "{}: {told:?}", diagnosis.code);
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
                diagnosis.code,
                "InstallFailed" | "ClusterHalfDeleted" | "RegionNotOffered" | "ZoneNotOffered"
            );
            assert_eq!(told.message.contains("delete the claim"), has_no_other_way, "{told:?}");
        }
    }
}

#[test]
fn every_reason_that_asks_a_person_to_act_is_documented() {
    let pages = [include_str!("../../../docs/troubleshooting.md"), include_str!("../../../docs/rosa.md")].concat();
    for cloud in Cloud::BOTH {
        for rig in [unbuilt(cloud, json!({})), Rig::settled(cloud)] {
            for diagnosis in diagnoses(cloud) {
                let Told { reason, .. } = told(&rig, &errors_of(diagnosis).next().unwrap());
                assert!(pages.contains(&format!("`{reason}`")), "{reason} is not documented");
            }
        }
    }
}

#[test]
fn a_size_is_laid_at_the_field_whose_value_the_error_names() {
    let rig = unbuilt(Cloud::Aro, json!({"controlPlane": {"machineSize": "Standard_D16s_v5"}}));
    let restricted = "The selected SKU 'Standard_D4s_v5' is restricted in region 'eastus' for selected subscription";
    told(&rig, &invalid(restricted))
        .blames("SizeNotOffered", "spec.workers.machineSize")
        .has_cause(&format!("InvalidParameter: {restricted}"))
        .says("the claim uses the default, so set this field")
        .says("this message stays until an attempt ends");
    told(&rig, &invalid("The selected SKU 'Standard_D16s_v5' is unavailable in region 'eastus'"))
        .blames("SizeNotOffered", "spec.controlPlane.machineSize")
        .says("change it to");

    let same = unbuilt(Cloud::Aro, json!({"controlPlane": {"machineSize": "Standard_D4s_v5"}}));
    told(&same, &invalid("The provided VM size 'Standard_D4s_v5' is invalid for the 'master' role."))
        .blames("SizeNotOffered", "spec.controlPlane.machineSize")
        .omits("spec.workers");
    told(&same, &invalid("The provided VM size 'Standard_D4s_v5' is invalid for the 'worker' role."))
        .blames("SizeNotOffered", "spec.workers.machineSize");
    told(&same, &invalid(restricted)).says("Do the same for spec.workers.machineSize");
}

#[test]
fn what_aro_refuses_of_a_new_cluster_goes_to_whoever_can_correct_it() {
    let rig = unbuilt(Cloud::Aro, json!({}));
    let no_role =
        "The cluster service principal (Application ID: a99) does not have required permissions on vnet 'spoke'.";
    for (error, reason, field) in [
        (create_failed("InvalidServicePrincipalPermissions", no_role), "ObjectIdWrong", "spec.servicePrincipalSecret"),
        (
            create_failed("InvalidResourceProviderPermissions", "No role."),
            "ProviderUnauthorized",
            "settings.azure.resourceProviderObjectId",
        ),
        (
            create_failed("InvalidServicePrincipalCredentials", "AADSTS7000215: Invalid client secret provided."),
            "PrincipalRefused",
            "spec.servicePrincipalSecret",
        ),
        (
            create_failed("DuplicateDomain", "The provided domain 'x' is already in use by a cluster."),
            "DomainTaken",
            "spec.domain",
        ),
        (
            create_failed(
                "InvalidLinkedVNet",
                "The provided CIDRs must not overlap: '10.0.0.0/20 overlaps with 172.30.0.0/16'.",
            ),
            "RangesOverlap",
            "spec.serviceCidr",
        ),
        (
            create_failed(
                "InvalidLinkedVNet",
                "The provided subnet 'x' is invalid: must not have a network security group attached.",
            ),
            "NetworkUnfit",
            WORKSPACE,
        ),
        (create_failed("RequestDisallowedByPolicy", "Resource x was disallowed by policy."), "PolicyDenied", WORKSPACE),
        (
            create_failed(
                "QuotaExceeded",
                "Worker VM quota or capacity error detected on machine m. Please retry with a different VM size, and if the issue persists, raise an Azure support ticket.",
            ),
            "QuotaExceeded",
            WORKSPACE,
        ),
        (invalid("The requested OpenShift version '4.1.1' is invalid."), "VersionNotOffered", "settings.azure.version"),
        (invalid("The provided pull secret is invalid."), "PullSecretRefused", "settings.azure.pullSecretRef"),
        (invalid("The provided worker count '51' is invalid."), "ValueRefused", "spec.workers.count"),
        (
            invalid("Microsoft.Compute/EncryptionAtHost feature is not registered on subscription 7e57."),
            "FeatureUnregistered",
            WORKSPACE,
        ),
        (
            refused(
                "CreateOrUpdate",
                "InvalidSubscriptionState",
                "Request is not allowed in subscription in state 'Warned'.",
            ),
            "SubscriptionUnusable",
            WORKSPACE,
        ),
        (invalid("Something that nobody has seen."), "ProviderError", WORKSPACE),
    ] {
        told(&rig, &error).blames(reason, field).omits("Subscription:").omits("within minutes");
    }

    let existing = unbuilt(Cloud::Aro, aro_network());
    told(&existing, &create_failed("InvalidServicePrincipalPermissions", no_role))
        .blames("RoleMissing", "spec.existingNetwork")
        .has_cause(&format!("InvalidServicePrincipalPermissions: {}", no_role.trim_end_matches('.')));
    let timed_out = create_failed("DeploymentFailed", "Deployment failed due to OSProvisioningTimedOut.");
    told(&existing, &timed_out).blames("NodesNotReady", "spec.existingNetwork");
    told(&rig, &timed_out).passes();
}

#[test]
fn the_innermost_detail_of_a_deployment_is_shown() {
    let rig = unbuilt(Cloud::Aro, json!({}));
    let deployment =
        |detail: Value| json!({"code": "DeploymentFailed", "message": "Deployment failed.", "details": [detail]});
    let full = "Allocation failed. We do not have sufficient capacity for the requested VM size in this zone";
    told(&rig, &failed("CreateOrUpdate", deployment(arm("ZonalAllocationFailed", full))))
        .passes()
        .has_cause(&format!("ZonalAllocationFailed: {full}"))
        .says("other machine sizes");

    let as_text =
        json!({"message": deployment(arm("PublicIPCountLimitReached", "Cannot create more than 10.")).to_string()});
    told(&rig, &failed("CreateOrUpdate", deployment(as_text)))
        .blames("QuotaExceeded", WORKSPACE)
        .has_cause("PublicIPCountLimitReached: Cannot create more than 10");

    let whole = create_failed("DuplicateDomain", "It is in use.");
    let cut_off = &whole[..whole.find("\"error\"").unwrap()];
    told(&rig, cut_off).has_cause("DuplicateDomain: It is in use");
}

#[test]
fn a_running_aro_cluster_is_repaired_where_it_is() {
    let rig = running(Cloud::Aro, aro_network());
    let detached = arm(
        "InvalidLinkedVNet",
        "The provided subnet 'nodes' is invalid: must have network security group 'aro' attached.",
    );
    for error in [failed("Update", detached.clone()), azapi("200 OK", detached)] {
        told(&rig, &error)
            .blames("NetworkUnfit", "spec.existingNetwork")
            .says("attach that security group")
            .omits("correct the");
    }
    let wrong_secret = arm("InvalidServicePrincipalCredentials", "Authorization using provided credentials failed.");
    told(&rig, &azapi("200 OK", wrong_secret.clone()))
        .blames("PrincipalRefused", "spec.servicePrincipalSecret")
        .has_cause("InvalidServicePrincipalCredentials: Authorization using provided credentials failed")
        .says("until status.servicePrincipal.rotation is Done");

    let busy = "Request is not allowed in provisioningState 'AdminUpdating'.";
    told(&rig, &azapi("400 Bad Request", arm("RequestNotAllowed", busy))).passes().says(busy);
    told(&rig, &refused("Update", "RequestNotAllowed", busy)).passes().omits("keep the old");

    let old = with_revision_2(rig);
    told(&old, &failed("Update", wrong_secret)).says("moduleRevision").omits("rotation");
    told(&old, &refused("Update", "RequestNotAllowed", busy)).passes().says("keep the old one valid");
}

#[test]
fn a_cluster_that_is_left_in_azure_has_a_way_out_under_each_module_and_runner() {
    let exists = azurerm(&format!(
        "a resource with the ID \"{CLUSTER_ID}\" already exists - to be managed via Terraform this resource needs to be imported into the State."
    ));
    let rig = unbuilt(Cloud::Aro, json!({}));
    told(&rig, &exists).blames("AlreadyExists", WORKSPACE).says("does not have this claim's owner tag");
    told(&Rig::settled(Cloud::Aro), &exists).says("Restore the state");

    let mut terraform = Rig::new(Cloud::Aro);
    terraform.edit_settings(json!({"workspace": {"provider": "Terraform"}}));
    terraform.until_exists("workspace");
    told(&terraform, &exists)
        .says("`terraform import -lock-timeout=5m -var-file=crossplane-provider-terraform-0.tfvars.json");
    told(&terraform, &exists)
        .says(&format!("-var=client_secret=unknown azurerm_redhat_openshift_cluster.this {CLUSTER_ID}`"));

    let (no_role, no_cause) = (
        create_failed("InvalidServicePrincipalPermissions", "No role."),
        create_failed("InternalServerError", "Internal server error."),
    );
    told(&rig, &no_role).omits("moduleRevision");
    told(&rig, &no_cause).passes();
    // A failing build takes the newest built-in module by itself, so only a platform's own can be too old.
    let mut old = with_revision_2(rig);
    old.edit_record(json!({"ownModule": {"revision": 1, "digest": "5eed"}}));
    told(&old, &exists).blames("AlreadyExists", WORKSPACE).says("ownModuleRevision");
    told(&old, &no_role).blames("ObjectIdWrong", "spec.servicePrincipalSecret").says("ownModuleRevision");
    told(&old, &no_cause).blames("CreateFailed", WORKSPACE).says("ownModuleRevision");
    told(&old, &invalid("The provided worker count '51' is invalid.")).omits("ownModuleRevision");
}

#[test]
fn a_cluster_that_azure_calls_failed_is_reported_though_its_workspace_is_ready() {
    let mut rig = Rig::settled(Cloud::Aro);
    set_outputs(&mut rig, json!({"provisioningState": "Failed"}));
    let told_now = Told::of(&mut rig, "ClusterReady");
    told_now.says("Slipway sends it an update").says(NOBODY);
    assert_eq!((told_now.reason.as_str(), rig.phase()), ("ClusterFailed", "Ready"));

    told(&rig, &azapi("200 OK", arm("InvalidServicePrincipalCredentials", "Expired.")))
        .blames("PrincipalRefused", "spec.servicePrincipalSecret")
        .says("Azure reports the cluster as Failed");
    told(&rig, &azapi("200 OK", arm("InternalServerError", "Internal server error.")))
        .blames("ClusterFailed", WORKSPACE)
        .says("support case");

    set_outputs(&mut rig, json!({"provisioningState": "Succeeded"}));
    assert_eq!(Told::of(&mut rig, "ClusterReady").reason, "Available");
}

#[test]
fn an_error_from_before_a_correction_is_work_under_way_until_the_cluster_is_built() {
    let error = packed(&invalid("The provided worker count '51' is invalid."));
    let outdated = |mut rig: Rig, generation: u32| {
        let synced = json!({"type": "Synced", "status": "False", "message": error, "observedGeneration": 1});
        merge(
            rig.get_mut("workspace"),
            json!({"metadata": {"generation": generation}, "status": {"conditions": [synced]}}),
        );
        Told::of(&mut rig, "ClusterReady")
    };
    let rig = unbuilt(Cloud::Aro, json!({}));
    let corrected = outdated(rig.clone(), 2);
    corrected.says("Trying again with the changed values").says("worker count '51' is invalid").says(NOBODY);
    assert_eq!(corrected.reason, "InProgress");
    assert_eq!(outdated(rig, 1).reason, "ValueRefused");
    outdated(Rig::settled(Cloud::Aro), 2).says("must act");
}

#[test]
fn what_rosa_refuses_of_a_new_cluster_goes_to_whoever_can_correct_it() {
    let plain = unbuilt(Cloud::Rosa, json!({}));
    let mut spec = json!({"billingAccount": "111122223333", "proxy": {"httpProxy": "http://proxy.example:3128"}});
    merge(&mut spec, rosa_network());
    merge(
        &mut spec,
        json!({"encryption": {"kmsKeyArn": "arn:aws:kms:us-east-2:111122223333:key/5eed0001-1111-4222-8333-444444444444"}}),
    );
    let chosen = unbuilt(Cloud::Rosa, spec);
    for (refusal, reason, if_left_out, if_set) in [
        (
            "Duplicate cluster name: There is already a cluster with the name 'books'",
            "AlreadyExists",
            WORKSPACE,
            WORKSPACE,
        ),
        ("Duplicate cluster domain prefix 'books'", "DomainTaken", "spec.domain", "spec.domain"),
        (
            "Machine type 'z9.large' is not supported",
            "SizeNotOffered",
            "spec.workers.machineSize",
            "spec.workers.machineSize",
        ),
        ("A hosted cluster requires at least 2 replicas", "ValueRefused", "spec.workers.count", "spec.workers.count"),
        (
            "The VPC needs to contain a private subnet with the tag 'kubernetes.io/role/internal-elb'",
            "SubnetsUnfit",
            WORKSPACE,
            "spec.existingNetwork",
        ),
        ("The subnet ID 'subnet-1' does not exist", "SubnetsUnfit", WORKSPACE, "spec.existingNetwork"),
        ("Invalid availability zone: [us-east-2z]", "ZoneNotOffered", "spec.zones", "spec.existingNetwork"),
        ("expected a valid user no-proxy value: '*' should match", "ProxyRefused", WORKSPACE, "spec.proxy"),
        (
            "billing account 111122223333 not linked to organization",
            "BillingAccountRefused",
            WORKSPACE,
            "spec.billingAccount",
        ),
        (
            "Create a new one in the correct region, replace the ARN, and try again",
            "KeyUnusable",
            WORKSPACE,
            "spec.encryption",
        ),
    ] {
        told(&plain, &not_created(refusal))
            .blames(reason, if_left_out)
            .has_cause(&format!("Can't create cluster with name 'books': CLUSTERS-MGMT-400: {refusal}"));
        told(&chosen, &not_created(refusal)).blames(reason, if_set);
    }
    told(&plain, &not_created("Duplicate cluster name: books")).says("`rosa delete cluster`");
    told(&plain, &not_created("Role 'installer' cannot be assumed: AccessDenied")).passes();
}

#[test]
fn only_an_install_that_has_failed_asks_for_a_new_claim() {
    let error = waited("Cluster '9xyz' is in state 'error' and will not become ready");
    for rig in [unbuilt(Cloud::Rosa, json!({})), never_ran()] {
        told(&rig, &error)
            .blames("InstallFailed", WORKSPACE)
            .has_cause("Cluster '9xyz' is in state 'error' and will not become ready")
            .says("`rosa logs install -c 9xyz`")
            .says("delete the claim");
        told(&rig, &waited("cluster '9xyz' is in state 'installing'")).passes();
    }
    told(&Rig::settled(Cloud::Rosa), &error).blames("ClusterFailed", WORKSPACE).says("support case");
}

#[test]
fn a_pool_is_blamed_only_when_rosa_objects_to_it() {
    let rig = running(Cloud::Rosa, json!({"machinePools": {"web": {"count": 3}}}));
    told(&rig, &pool("Failed to update machine pool", 503, "Service unavailable")).passes();
    told(&rig, &pool("Cannot delete machine pool", 429, "Slow down")).passes();
    told(&rig, &pool("Cannot create machine pool", 401, "Expired")).blames("CredentialsRefused", WORKSPACE);
    told(&rig, &pool("Cannot create machine pool", 400, "Instance type 'z9.large' is not supported"))
        .blames("PoolRefused", "spec.machinePools.web")
        .says("correct the pool");
    told(&rig, &pool("Cannot delete machine pool", 400, "It is the last one"))
        .blames("PoolNotDeleted", "spec.machinePools");

    let ingress =
        |status| format!("Error: Failed getting default ingress for cluster '9xyz': {}", ocm(status, "No", 1));
    told(&rig, &ingress(404)).blames("ClusterMissing", WORKSPACE).omits("state rm");
    told(&rig, &ingress(502)).passes();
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
            format!("Error: {}", aws("reading account", 403, "InvalidClientTokenId: The security token is invalid", 1)),
            "reading account: InvalidClientTokenId",
        ),
        (&aro, entra("AADSTS7000222", 1), "invalid_client: AADSTS7000222: The provided"),
    ] {
        told(rig, &error).blames("CredentialsRefused", WORKSPACE).says(code).omits("[removed]");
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
                &format!("It is not valid. The tracking id is '5eed000{attempt}-1111'. See inner errors."),
            ),
            refused(
                "Update",
                "TooManyRequests",
                &format!("Please try again after '1{attempt}' seconds. x-ms-request-id: 5eed000{attempt}"),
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
        azurerm("retrieving it: unexpected status 503 (503 Service Unavailable) with response: <html>"),
        azurerm("creating it: polling after CreateOrUpdate: context deadline exceeded"),
        format!("Error: Error acquiring the state lock\n\n{}", aws("locking", 503, "SlowDown: Reduce your rate", 1)),
    ] {
        told(&aro, &error).passes();
    }
    told_raw(&aro, "cannot determine creation result - remove the annotation if it is safe to proceed")
        .passes()
        .says("slipway doctor")
        .omits("remove the annotation");
    told_raw(&aro, "create failed: shutdown while running tofu command: context canceled").passes();

    let mut rig = Rig::settled(Cloud::Rosa);
    rig.set_condition("workspace", "Synced", "False", "ReconcileError", &packed(&not_found(&ocm(503, "Down", 1))));
    Told::of(&mut rig, "ClusterReady").passes();
    assert_eq!((rig.condition("ClusterReady").0, rig.phase()), ("True", "Ready"));
}

#[test]
fn the_error_that_lasts_is_chosen_over_warnings_outages_and_the_plugin_cache() {
    let rig = Rig::settled(Cloud::Rosa);
    let (outage, refusal) =
        (pool("Failed to update machine pool", 503, "Down"), pool("Cannot create machine pool", 400, "No"));
    let warning = "\nWarning: Deprecated\n\nIts quota exceeded something.\n";
    told(&rig, &format!("{CACHE_COMPLAINT}{warning}{outage}{refusal}"))
        .blames("PoolRefused", "spec.machinePools")
        .omits("cache");
    told(&rig, &format!("{outage}\nError: something new\n")).blames("ProviderError", WORKSPACE).says("something new");
    told(&rig, &format!("{outage}{warning}")).passes();
    told(&rig, &format!("{CACHE_COMPLAINT}Failed to load state: decryption failed for all provided methods\n"))
        .blames("StateUndecryptable", WORKSPACE)
        .omits("cache");
    told(&rig, CACHE_COMPLAINT).says("gave no reason").omits("cache");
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
fn a_changed_fixed_value_goes_to_its_field_if_it_has_one() {
    let changed = |variable| {
        guard(&format!("{variable} is fixed once the cluster exists: it was 1 and is now 2. Change it back."))
    };
    let aro = running(Cloud::Aro, json!({"workers": {"count": 4}}));
    told(&aro, &changed("worker_count")).blames("FixedValueChanged", "spec.workers.count").says("put back");
    told(&aro, &changed("pod_cidr")).blames("FixedValueChanged", "spec.podCidr").says("set this field");
    told(&aro, &changed("worker_subnet_id")).blames("FixedValueChanged", WORKSPACE);
    let rosa = running(Cloud::Rosa, rosa_network());
    told(&rosa, &changed("private_subnet_ids")).blames("FixedValueChanged", "spec.existingNetwork");
    told(&rosa, &changed("aws_account_id")).blames("FixedValueChanged", WORKSPACE);

    let missing =
        guard("The cluster is missing, and will not be built again. If it is gone for good, delete the claim.");
    told(&rosa, &missing).blames("ClusterMissing", WORKSPACE).omits("delete the claim");
}

#[test]
fn the_network_providers_errors_are_diagnosed_too() {
    let told = |role: &str, error: &str| {
        let mut rig = Rig::settled(Cloud::Aro);
        for key in rig.keys().iter().filter(|key| key.starts_with(role)) {
            rig.set_condition(key, "Ready", "False", "Creating", "");
            rig.set_condition(key, "Synced", "False", "ReconcileError", &upjet("create", error));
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
    told("network-role.provider-", unknown).blames("ObjectIdWrong", "settings.azure.resourceProviderObjectId");

    let denied = "unexpected status 403 (403 Forbidden) with error: AuthorizationFailed: The client does not have \
                  authorization to perform action 'Microsoft.Authorization/roleAssignments/write'.";
    let denied = told("network-role.", denied);
    denied.says(PLATFORM).says("Contributor cannot assign roles").omits("[]}]");
    assert_eq!((denied.reason.as_str(), denied.message.lines().count()), ("PermissionDenied", 1));
    told("network-role.", "unexpected status 429 (429 Too Many Requests) with error: Later").passes();
    // Only the cluster's own Workspace has machines.
    told("worker-subnet", "The provided VM size 'x' is invalid").omits("spec.workers");
}

#[test]
fn advice_during_a_teardown_fits_a_teardown() {
    let during_teardown = |cloud: Cloud, message: &str| {
        let mut rig = Rig::settled(cloud);
        rig.set_condition("workspace", "Synced", "False", "ReconcileError", message);
        match failure_of(cloud.profile(), rig.get("workspace"), None, true, &[]).unwrap() {
            Explanation::Stuck(fault) => Some(fault),
            _ => None,
        }
    };
    for cloud in Cloud::BOTH {
        for diagnosis in diagnoses(cloud) {
            let error = packed(&errors_of(diagnosis).next().unwrap()).replace("create failed", "delete failed");
            let Some(fault) = during_teardown(cloud, &error) else { continue };
            let is_about_building = ["build", "the claim", "spec."].iter().any(|words| fault.remedy.contains(words));
            assert!(fault.actor() == Actor::Platform && !is_about_building, "{fault}");
            assert!(fault.remedy.ends_with("The teardown then goes on by itself"), "{fault}");
        }
    }
    let in_use = upjet("delete", &aws("deleting EC2 Subnet", 400, "DependencyViolation: It has dependencies", 1));
    assert_eq!(during_teardown(Cloud::Rosa, &in_use).unwrap().code, "StillInUse");
    // The error of the last build stays on the Workspace while the destroy runs.
    assert_eq!(during_teardown(Cloud::Aro, &packed(&invalid("The selected SKU 'x' is unavailable"))), None);
}
