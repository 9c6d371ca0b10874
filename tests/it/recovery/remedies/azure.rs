//! What Azure refuses or fails.

use anyhow::{Context, Result, ensure};
use serde_json::json;
use testkit::azure::{Error, SUBSCRIPTION_ID};
use testkit::crossplane::NAMESPACE;
use testkit::kube::secret;
use testkit::world::{PULL_SECRET, World};

use super::Remedy::{Edit, InCloud, Secret, Settings};
use crate::recovery::claim::Claim;

pub async fn aro_builds_after_each_refusal_of_azure(hub: &World) -> Result<()> {
    let group = format!("/subscriptions/{SUBSCRIPTION_ID}/resourceGroups/shared/providers");
    let (network, keys) = (
        format!("{group}/Microsoft.Network/virtualNetworks/spoke"),
        format!("{group}/Microsoft.Compute/diskEncryptionSets"),
    );
    let spec = json!({
        "existingNetwork": {"id": network, "controlPlaneSubnet": "main", "workerSubnet": "wrong"},
        "encryption": {"diskEncryptionSetId": format!("{keys}/wrong")},
    });
    let claim = Claim::new(hub, "Aro", "azure", spec)?;
    let (azure, prefix) = (&claim.clouds.azure, &claim.prefix);
    let limits = json!({"existingNetworks": [network], "encryptionKeys": [format!("{keys}/*")]});
    claim.set_profile(json!({"limits": limits})).await?;
    hub.kube
        .apply(&secret(
            NAMESPACE,
            "second-pull-secret",
            &[("json", &PULL_SECRET.replace("registry", "second"))],
        ))
        .await?;
    let pull_secret = json!({"pullSecretRef": {"namespace": NAMESPACE, "name": "second-pull-secret", "key": "json"}});
    let own_client_id = "0c11e27d-1111-4111-8111-111111111111";

    let at_once = [
        (
            "ProviderUnregistered",
            "ResourceProviderNotRegistered",
            "The resource provider 'Microsoft.Compute' is not registered.",
            InCloud,
        ),
        (
            "SubscriptionUnusable",
            "InvalidSubscriptionState",
            "Request is not allowed in subscription in state 'Suspended'.",
            InCloud,
        ),
        (
            "PermissionDenied",
            "AuthorizationFailed",
            "The client does not have authorization to perform this action.",
            InCloud,
        ),
        (
            "ResourceLocked",
            "ScopeLocked",
            "The scope cannot perform a write operation because it is locked.",
            InCloud,
        ),
        (
            "QuotaExceeded",
            "ResourceQuotaExceeded",
            "Resource quota of cores exceeded.",
            InCloud,
        ),
        (
            "FeatureUnregistered",
            "InvalidParameter",
            "Microsoft.Compute/EncryptionAtHost feature is not enabled.",
            InCloud,
        ),
        (
            "PrincipalInUse",
            "DuplicateClientID",
            "The provided client ID is already in use by a cluster.",
            Secret(json!({"spClientId": own_client_id})),
        ),
        (
            "PullSecretRefused",
            "InvalidParameter",
            "The provided pull secret is invalid.",
            Settings(json!({"limits": limits, "azure": pull_secret})),
        ),
        (
            "VersionNotOffered",
            "InvalidParameter",
            "The requested OpenShift version '4.19.20' is not supported.",
            Edit(json!({"version": "4.20.15"})),
        ),
        (
            "ValueRefused",
            "InvalidParameter",
            "The provided worker disk size '128' is invalid.",
            Edit(json!({"workers": {"diskSizeGiB": 256}})),
        ),
    ];
    let after_acceptance = [
        (
            "RoleMissing",
            "InvalidServicePrincipalPermissions",
            "The cluster service principal does not have required permissions on vnet 'spoke'.",
            InCloud,
        ),
        (
            "NetworkUnfit",
            "InvalidLinkedVNet",
            "The provided subnet 'wrong' could not be found.",
            Edit(json!({"existingNetwork": {"workerSubnet": "work"}})),
        ),
        (
            "RangesOverlap",
            "InvalidLinkedVNet",
            "The provided CIDRs must not overlap: '10.128.0.0/14'.",
            Edit(json!({"podCidr": "10.132.0.0/14"})),
        ),
        (
            "EncryptionSetUnfit",
            "InvalidLinkedDiskEncryptionSet",
            "The disk encryption set 'wrong' could not be found.",
            Edit(json!({"encryption": {"diskEncryptionSetId": format!("{keys}/right")}})),
        ),
        (
            "AlreadyExists",
            "ClusterResourceGroupAlreadyExists",
            "The resource group must not already exist.",
            InCloud,
        ),
        (
            "PolicyDenied",
            "RequestDisallowedByPolicy",
            "The resource was disallowed by policy.",
            InCloud,
        ),
        (
            "NodesNotReady",
            "OSProvisioningTimedOut",
            "OS provisioning did not finish in the allotted time.",
            InCloud,
        ),
    ];

    azure.refuse_creates(prefix, Some(Error::quota()));
    claim.create().await?;
    for (reason, code, message, remedy) in at_once {
        azure.refuse_creates(prefix, Some(Error::new(code, message)));
        claim.retry_now().await;
        claim.follow(reason, message, remedy).await?;
    }
    for (reason, code, message, remedy) in after_acceptance {
        azure.fail_creates(prefix, Some(Error::new(code, message)));
        azure.refuse_creates(prefix, None);
        claim.retry_now().await;
        claim.follow(reason, message, remedy).await?;
    }
    azure.lift_faults(prefix);
    claim.settled().await?;

    let cluster = azure.cluster(&claim.name().await?).context("no cluster")?["properties"].take();
    for (pointer, value) in [
        ("/servicePrincipalProfile/clientId", json!(own_client_id)),
        ("/clusterProfile/version", json!("4.20.15")),
        ("/workerProfiles/0/diskSizeGB", json!(256)),
        (
            "/workerProfiles/0/subnetId",
            json!(format!("{network}/subnets/work")),
        ),
        ("/networkProfile/podCidr", json!("10.132.0.0/14")),
        (
            "/masterProfile/diskEncryptionSetId",
            json!(format!("{keys}/right")),
        ),
    ] {
        ensure!(
            cluster.pointer(pointer) == Some(&value),
            "{pointer} is not {value} in {cluster}"
        );
    }
    claim.tear_down().await
}

/// Azure calls the cluster Failed, and each update that Slipway sends for it fails in another way.
pub async fn a_running_cluster_is_healed_after_each_failed_update(hub: &World) -> Result<()> {
    let claim = Claim::new(hub, "Aro", "support", json!({}))?;
    let (azure, prefix) = (&claim.clouds.azure, &claim.prefix);
    claim.create().await?;
    claim.settled().await?;
    let name = claim.name().await?;
    azure.age(&name, 2)?;
    let updated = k8s_openapi::jiff::Timestamp::now().to_string();
    let failed = json!({"properties": {"provisioningState": "Failed"}, "systemData": {"lastModifiedAt": updated}});

    for (error, remedy) in [
        (
            Error::internal(),
            "open a support case with Microsoft or Red Hat",
        ),
        (
            Error::new(
                "InvalidParameter",
                "The selected SKU 'Standard_D8s_v5' is restricted in region 'westeurope'",
            ),
            "cannot change now that the cluster exists, so open a support case",
        ),
        (
            Error::new("OSProvisioningTimedOut", "OS provisioning did not finish."),
            "nodes and operators are healthy",
        ),
        (
            Error::new(
                "InvalidResourceProviderPermissions",
                "It does not have required permissions on nat gateway 'n'.",
            ),
            "Detach it, or give Network Contributor",
        ),
    ] {
        azure.fail_updates(prefix, Some(error));
        azure.edit(&name, failed.clone())?;
        claim.poll().await?;
        ensure!(!claim.says(remedy).await?.contains("delete"));
        azure.fail_updates(prefix, None);
        claim.in_azure("Succeeded").await?;
        claim.settled().await?;
    }
    ensure!(!claim.azure_writes().contains(&"DELETE".into()));
    claim.tear_down().await
}
