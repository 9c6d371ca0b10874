//! The errors of ARO and Azure.

use super::*;

#[test]
fn a_size_is_laid_at_the_field_whose_value_the_error_names() {
    let rig = unbuilt(
        Cloud::Aro,
        json!({"controlPlane": {"machineSize": "Standard_D16s_v5"}}),
    );
    let restricted = "The selected SKU 'Standard_D4s_v5' is restricted in region 'eastus' for selected subscription";
    told(&rig, &invalid(restricted))
        .blames("SizeNotOffered", "spec.workers.machineSize")
        .has_cause(&format!("InvalidParameter: {restricted}"))
        .says("the claim uses the default, so set this field")
        .says("this message stays until an attempt ends");
    told(
        &rig,
        &invalid("The selected SKU 'Standard_D16s_v5' is unavailable in region 'eastus'"),
    )
    .blames("SizeNotOffered", "spec.controlPlane.machineSize")
    .says("change it to");

    let same = unbuilt(
        Cloud::Aro,
        json!({"controlPlane": {"machineSize": "Standard_D4s_v5"}}),
    );
    told(
        &same,
        &invalid("The provided VM size 'Standard_D4s_v5' is invalid for the 'master' role."),
    )
    .blames("SizeNotOffered", "spec.controlPlane.machineSize")
    .omits("spec.workers");
    told(
        &same,
        &invalid("The provided VM size 'Standard_D4s_v5' is invalid for the 'worker' role."),
    )
    .blames("SizeNotOffered", "spec.workers.machineSize");
    told(&same, &invalid(restricted)).says("Do the same for spec.workers.machineSize");
}

#[test]
fn what_aro_refuses_of_a_new_cluster_goes_to_whoever_can_correct_it() {
    let rig = unbuilt(Cloud::Aro, json!({}));
    let no_role = "The cluster service principal (Application ID: a99) does not have required permissions on vnet 'spoke'.";
    for (error, reason, field) in [
        (
            create_failed("InvalidServicePrincipalPermissions", no_role),
            "ObjectIdWrong",
            "spec.servicePrincipalSecret",
        ),
        (
            create_failed("InvalidResourceProviderPermissions", "No role."),
            "ProviderUnauthorized",
            "settings.azure.resourceProviderObjectId",
        ),
        (
            create_failed(
                "InvalidServicePrincipalCredentials",
                "AADSTS7000215: Invalid client secret provided.",
            ),
            "PrincipalRefused",
            "spec.servicePrincipalSecret",
        ),
        (
            create_failed(
                "DuplicateDomain",
                "The provided domain 'x' is already in use by a cluster.",
            ),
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
        (
            create_failed(
                "RequestDisallowedByPolicy",
                "Resource x was disallowed by policy.",
            ),
            "PolicyDenied",
            WORKSPACE,
        ),
        (
            create_failed(
                "QuotaExceeded",
                "Worker VM quota or capacity error detected on machine m. Please retry with a different VM size, and if the issue persists, raise an Azure support ticket.",
            ),
            "QuotaExceeded",
            WORKSPACE,
        ),
        (
            invalid("The requested OpenShift version '4.1.1' is invalid."),
            "VersionNotOffered",
            "settings.azure.version",
        ),
        (
            invalid("The provided pull secret is invalid."),
            "PullSecretRefused",
            "settings.azure.pullSecretRef",
        ),
        (
            invalid("The provided worker count '51' is invalid."),
            "ValueRefused",
            "spec.workers.count",
        ),
        (
            invalid(
                "Microsoft.Compute/EncryptionAtHost feature is not registered on subscription 7e57.",
            ),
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
        (
            invalid("Something that nobody has seen."),
            "ProviderError",
            WORKSPACE,
        ),
    ] {
        told(&rig, &error)
            .blames(reason, field)
            .omits("Subscription:")
            .omits("within minutes");
    }

    let existing = unbuilt(Cloud::Aro, aro_network());
    told(
        &existing,
        &create_failed("InvalidServicePrincipalPermissions", no_role),
    )
    .blames("RoleMissing", "spec.existingNetwork")
    .has_cause(&format!(
        "InvalidServicePrincipalPermissions: {}",
        no_role.trim_end_matches('.')
    ));
    let timed_out = create_failed(
        "DeploymentFailed",
        "Deployment failed due to OSProvisioningTimedOut.",
    );
    told(&existing, &timed_out).blames("NodesNotReady", "spec.existingNetwork");
    told(&rig, &timed_out).is_transient();
}

#[test]
fn the_innermost_detail_of_a_deployment_is_shown() {
    let rig = unbuilt(Cloud::Aro, json!({}));
    let deployment = |detail: Value| json!({"code": "DeploymentFailed", "message": "Deployment failed.", "details": [detail]});
    let full = "Allocation failed. We do not have sufficient capacity for the requested VM size in this zone";
    told(
        &rig,
        &failed(
            "CreateOrUpdate",
            deployment(arm("ZonalAllocationFailed", full)),
        ),
    )
    .is_transient()
    .has_cause(&format!("ZonalAllocationFailed: {full}"))
    .says("other machine sizes");

    let as_text = json!({"message": deployment(arm("PublicIPCountLimitReached", "Cannot create more than 10.")).to_string()});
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
    for error in [
        failed("Update", detached.clone()),
        azapi("200 OK", detached),
    ] {
        told(&rig, &error)
            .blames("NetworkUnfit", "spec.existingNetwork")
            .says("attach that security group")
            .omits("correct the");
    }
    let wrong_secret = arm(
        "InvalidServicePrincipalCredentials",
        "Authorization using provided credentials failed.",
    );
    told(&rig, &azapi("200 OK", wrong_secret.clone()))
        .blames("PrincipalRefused", "spec.servicePrincipalSecret")
        .has_cause(
            "InvalidServicePrincipalCredentials: Authorization using provided credentials failed",
        )
        .says("until status.servicePrincipal.rotation is Done");

    let busy = "Request is not allowed in provisioningState 'AdminUpdating'.";
    told(
        &rig,
        &azapi("400 Bad Request", arm("RequestNotAllowed", busy)),
    )
    .is_transient()
    .says(busy);
    told(&rig, &refused("Update", "RequestNotAllowed", busy))
        .is_transient()
        .omits("keep the old");

    let old = with_revision_2(rig);
    told(&old, &failed("Update", wrong_secret))
        .says("moduleRevision")
        .omits("rotation");
    told(&old, &refused("Update", "RequestNotAllowed", busy))
        .is_transient()
        .says("keep the old one valid");
}

#[test]
fn a_cluster_that_is_left_in_azure_has_a_way_out_under_each_module_and_runner() {
    let exists = azurerm(&format!(
        "a resource with the ID \"{CLUSTER_ID}\" already exists - to be managed via Terraform this resource needs to be imported into the State."
    ));
    let rig = unbuilt(Cloud::Aro, json!({}));
    told(&rig, &exists)
        .blames("AlreadyExists", WORKSPACE)
        .says("does not have this claim's owner tag");
    told(&Rig::settled(Cloud::Aro), &exists).says("restore the state from a backup");

    let mut terraform = Rig::new(Cloud::Aro);
    terraform.edit_settings(json!({"workspace": {"provider": "Terraform"}}));
    terraform.until_exists("workspace");
    told(&terraform, &exists).says(
        "`terraform import -lock-timeout=5m -var-file=crossplane-provider-terraform-0.tfvars.json -var=importing=true",
    );
    told(&terraform, &exists).says(&format!(
        "-var=client_secret=unknown azurerm_redhat_openshift_cluster.this {CLUSTER_ID}`"
    ));

    let (no_role, no_cause) = (
        create_failed("InvalidServicePrincipalPermissions", "No role."),
        create_failed("InternalServerError", "Internal server error."),
    );
    told(&rig, &no_role).omits("moduleRevision");
    told(&rig, &no_cause).is_transient();
    // A failing build takes the newest built-in module by itself, so only a platform's own can be
    // too old.
    let mut old = with_revision_2(rig);
    old.edit_record(json!({"ownModule": {"revision": 1, "digest": "5eed"}}));
    told(&old, &exists)
        .blames("AlreadyExists", WORKSPACE)
        .says("ownModuleRevision");
    told(&old, &no_role)
        .blames("ObjectIdWrong", "spec.servicePrincipalSecret")
        .says("ownModuleRevision");
    told(&old, &no_cause)
        .blames("CreateFailed", WORKSPACE)
        .says("ownModuleRevision");
    told(&old, &invalid("The provided worker count '51' is invalid.")).omits("ownModuleRevision");
}

#[test]
fn a_cluster_that_azure_calls_failed_is_reported_though_its_workspace_is_ready() {
    let mut rig = Rig::settled(Cloud::Aro);
    set_outputs(&mut rig, json!({"provisioningState": "Failed"}));
    let told_now = Told::of(&mut rig, "ClusterReady");
    told_now.says("Slipway sends it an update").says(NOBODY);
    assert_eq!(
        (told_now.reason.as_str(), rig.phase()),
        ("ClusterFailed", "Ready")
    );

    told(
        &rig,
        &azapi(
            "200 OK",
            arm("InvalidServicePrincipalCredentials", "Expired."),
        ),
    )
    .blames("PrincipalRefused", "spec.servicePrincipalSecret")
    .says("Azure reports the cluster as Failed");
    told(
        &rig,
        &azapi(
            "200 OK",
            arm("InternalServerError", "Internal server error."),
        ),
    )
    .blames("ClusterFailed", WORKSPACE)
    .says("support case");

    set_outputs(&mut rig, json!({"provisioningState": "Succeeded"}));
    assert_eq!(Told::of(&mut rig, "ClusterReady").reason, "Available");
}
