//! Each remedy that asks a person to act, done as the claim says it, until the claim recovers.
//!
//! One claim meets the refusals of a table in turn. A remedy in the cloud is done by lifting the stand-in's refusal.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use slipway::compose::{Explanation, failure_of};
use testkit::azure::{Error, SUBSCRIPTION_ID};
use testkit::crossplane::NAMESPACE;
use testkit::kube::{condition, secret, text};
use testkit::runner::Stop;
use testkit::world::{PULL_SECRET, World, provider_config};

use self::Remedy::{Edit, InCloud, Principal, Settings};
use super::claim::Claim;
use crate::compose::Cloud;

enum Remedy {
    InCloud,
    /// A patch of the claim's spec.
    Edit(Value),
    /// Other members in the claim's Secret.
    Principal(Value),
    Settings(Value),
}

impl Claim<'_> {
    /// Waits until the claim gives this reason with these words, and follows the remedy.
    async fn follow(&self, reason: &str, words: &str, remedy: Remedy) -> Result<()> {
        self.until(reason, |claim| {
            let cluster = condition(claim, "ClusterReady");
            cluster["reason"] == reason && text(&cluster["message"]).contains(words.trim_end_matches('.'))
        })
        .await?;
        match remedy {
            InCloud => Ok(()),
            Edit(spec) => self.edit(spec).await,
            Principal(members) => self.edit_secret(members).await.map(drop),
            Settings(settings) => self.set_profile(settings).await,
        }
    }

    /// Spares the wait for the runner's next retry.
    async fn retry_now(&self) {
        // The first refusal comes before there is a Workspace.
        drop(self.poll().await);
    }
}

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
        .apply(&secret(NAMESPACE, "second-pull-secret", &[("json", &PULL_SECRET.replace("registry", "second"))]))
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
        ("ResourceLocked", "ScopeLocked", "The scope cannot perform a write operation because it is locked.", InCloud),
        ("QuotaExceeded", "ResourceQuotaExceeded", "Resource quota of cores exceeded.", InCloud),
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
            Principal(json!({"spClientId": own_client_id})),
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
        ("AlreadyExists", "ClusterResourceGroupAlreadyExists", "The resource group must not already exist.", InCloud),
        ("PolicyDenied", "RequestDisallowedByPolicy", "The resource was disallowed by policy.", InCloud),
        ("NodesNotReady", "OSProvisioningTimedOut", "OS provisioning did not finish in the allotted time.", InCloud),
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
        ("/workerProfiles/0/subnetId", json!(format!("{network}/subnets/work"))),
        ("/networkProfile/podCidr", json!("10.132.0.0/14")),
        ("/masterProfile/diskEncryptionSetId", json!(format!("{keys}/right"))),
    ] {
        ensure!(cluster.pointer(pointer) == Some(&value), "{pointer} is not {value} in {cluster}");
    }
    claim.tear_down().await
}

pub async fn aro_builds_and_leaves_after_each_mistake_of_the_platform(hub: &World) -> Result<()> {
    let claim = Claim::new(hub, "Aro", "hub", json!({"location": "eastus"}))?;
    let (azure, prefix) = (&claim.clouds.azure, &claim.prefix);
    let settings =
        |object_id: &str| json!({"azure": {"workspaceProviderConfig": "own", "resourceProviderObjectId": object_id}});
    claim.set_profile(settings("0b1ec71d-0000-4000-8000-000000000001")).await?;
    azure.refuse_creates(
        prefix,
        Some(Error::new("LocationNotAvailableForResourceType", "The location is not available.")),
    );
    claim.create().await?;

    claim.follow("CredentialsMissing", "", InCloud).await?;
    let mut config = provider_config("aro")?;
    config["metadata"]["name"] = "own".into();
    // azurerm would wait 90 minutes for a deletion that has failed.
    let impatient = "resource \"azurerm_redhat_openshift_cluster\" \"this\" {\n  timeouts { delete = \"40s\" }\n}\n";
    hub.kube.apply(&secret(NAMESPACE, "impatient", &[("tf", impatient)])).await?;
    let source = json!({"namespace": NAMESPACE, "name": "impatient", "key": "tf"});
    let file = json!({"filename": "override.tf", "source": "Secret", "secretRef": source});
    config["spec"]["credentials"].as_array_mut().context("no credentials")?.push(file);
    let mut without_plugins = config.clone();
    let tofurc = format!(
        "provider_installation {{\n  filesystem_mirror {{\n    path = {:?}\n  }}\n}}\n",
        claim.clouds.runner.pod.mirror().join("registry.opentofu.org/hashicorp")
    );
    hub.kube.apply(&secret(NAMESPACE, "empty-mirror", &[("tofurc", &tofurc)])).await?;
    without_plugins["spec"]["credentials"][2]["secretRef"]["name"] = "empty-mirror".into();
    hub.kube.apply(&without_plugins).await?;
    claim.follow("PluginsUnavailable", "", InCloud).await?;

    // The hub's own API server stands for a proxy whose certificate the runner does not trust.
    let (mut untrusted, host) = (config.clone(), hub.server.url().trim_start_matches("https://"));
    let redirected = text(&config["spec"]["configuration"])
        .replace("features {}", &format!("features {{}}\nmetadata_host = {host:?}"));
    untrusted["spec"]["configuration"] = redirected.into();
    hub.kube.apply(&untrusted).await?;
    claim.follow("CloudUnreachable", "x509", InCloud).await?;

    let module = claim.clouds.runner.pod.volume().join(text(&claim.workspace()?["metadata"]["uid"])).join("main.tf");
    std::os::unix::fs::symlink("/dev/full", module.with_extension("full"))?;
    std::fs::rename(module.with_extension("full"), &module)?;
    hub.kube.apply(&config).await?;
    claim.follow("RunnerDiskFull", "", InCloud).await?;
    std::fs::remove_file(module)?;

    claim.follow("RegionNotOffered", "", InCloud).await?;
    claim.tear_down().await?;
    let mut elsewhere = claim.tenant.manifest.clone();
    elsewhere["spec"]["location"] = "westeurope".into();
    let cause = "The resource provider service principal does not have required permissions on vnet 'own'.";
    azure.fail_creates(prefix, Some(Error::new("InvalidResourceProviderPermissions", cause)));
    azure.refuse_creates(prefix, None);
    hub.kube.create(&elsewhere).await?;
    let right_id = "0b1ec71d-0000-4000-8000-000000000002";
    claim.follow("ProviderUnauthorized", cause, Settings(settings(right_id))).await?;
    let has_role = || claim.tenant.composed(hub).iter().any(|it| it["spec"]["forProvider"]["principalId"] == right_id);
    claim.cloud("the role for the right id", has_role).await?;
    azure.lift_faults(prefix);
    claim.settled().await?;

    let (workspace, address) = (claim.workspace()?, "azurerm_redhat_openshift_cluster.this");
    claim.clouds.runner.exec(&workspace, &["taint", address]).await?;
    claim.poll().await?;
    claim.says("untaint").await?;
    claim.clouds.runner.exec(&workspace, &["untaint", address]).await?;
    claim.settled().await?;

    // Somebody has deleted the cluster in Azure, and something there still holds on to it.
    let writes = claim.azure_writes();
    azure.edit(&claim.name().await?, json!({"properties": {"provisioningState": "Failed"}}))?;
    claim.poll().await?;
    claim.says("delete the claim").await?;
    ensure!(claim.azure_writes() == writes, "a cluster that had worked was touched: {:?}", claim.azure_writes());
    azure.fail_deletes(prefix, Some(Error::new("InUseSubnetCannotBeDeleted", "The subnet is in use.")));
    claim.delete().await?;
    // No pass runs during a teardown, so this is what `slipway status` says.
    let told = || failure_of(Cloud::Aro.profile(), &claim.workspace().ok()?, None, true, &[]);
    claim.cloud("the advice", || matches!(told(), Some(Explanation::Stuck(it)) if it.code == "DeletionFailed")).await?;
    azure.lift_faults(prefix);
    claim.left_nothing().await
}

pub async fn a_changed_backend_is_taken_up_by_the_shipped_runtime(hub: &World) -> Result<()> {
    let claim = Claim::new(hub, "Aro", "backend", json!({}))?;
    claim.create().await?;
    claim.settled().await?;
    // The backend's block holds the platform's secret.
    claim.clouds.runner.pod.use_script(false)?;
    claim.clouds.azure.rotate_platform_secret();
    claim.clouds.store_credentials(&hub.kube).await?;
    let named = claim.says("whose script takes up a changed backend").await;
    claim.clouds.runner.pod.use_script(true)?;
    named?;
    claim.settled().await?;
    claim.tear_down().await
}

/// Only the state's backend and IAM are needed for this.
pub async fn a_missing_bucket_and_a_role_in_the_way_are_named(hub: &World) -> Result<()> {
    let claim = Claim::new(hub, "Rosa", "bucket", json!({}))?;
    let mut config = provider_config("rosa")?;
    config["metadata"]["name"] = "mistyped".into();
    let mut mistyped = config.clone();
    mistyped["spec"]["configuration"] =
        text(&config["spec"]["configuration"]).replace("example-slipway", "absent").into();
    hub.kube.apply(&mistyped).await?;
    claim.set_profile(json!({"aws": {"workspaceProviderConfig": "mistyped"}})).await?;
    claim.create().await?;
    claim.follow("StateUnreachable", "", InCloud).await?;

    // Without the claim's owner tag, the module does not take this role up.
    let (aws, workspace) = (&claim.clouds.aws, claim.workspace()?);
    let role = format!("{}-HCP-ROSA-Worker-Role", text(&workspace["spec"]["forProvider"]["varmap"]["role_prefix"]));
    aws.iam("CreateRole", &[("RoleName", &role), ("AssumeRolePolicyDocument", "{}")]).await?;
    hub.kube.apply(&config).await?;
    claim.follow("AlreadyExists", "remove it there", InCloud).await?;
    aws.delete_role(&role).await?;
    claim.settled().await?;
    claim.tear_down().await
}

pub async fn rosa_builds_and_upgrades_after_each_refusal_of_the_cluster_manager(hub: &World) -> Result<()> {
    let key = "arn:aws:kms:eu-west-1:123456789012:key/0a1b2c3d-0000-4000-8000-00000000000";
    let spec = json!({
        "version": "4.19.1", "encryption": {"kmsKeyArn": format!("{key}1")},
        "proxy": {"httpsProxy": "http://proxy.example.com:3128", "noProxy": ["wrong.example.com"]},
    });
    let claim = Claim::new(hub, "Rosa", "ocm", spec)?;
    let (ocm, prefix) = (&claim.clouds.ocm, &claim.prefix);
    claim
        .set_profile(json!({"limits": {"encryptionKeys": [format!("{key}*")], "billingAccounts": ["111122223333"]}}))
        .await?;
    ocm.refuse_creates(prefix, Some("Not yet"));
    claim.create().await?;
    claim.follow("VersionNotOffered", "4.19.1", Edit(json!({"version": "4.19.20"}))).await?;
    for (reason, message, remedy) in [
        ("TermsNotAccepted", "You must accept the terms and conditions", InCloud),
        ("OcmRoleMissing", "The organization has no linked OCM role", InCloud),
        (
            "BillingAccountRefused",
            "billing account 123456789012 not linked to organization",
            Edit(json!({"billingAccount": "111122223333"})),
        ),
        ("Retrying", "The installer role cannot be assumed", InCloud),
        ("KeyUnusable", "The KMS key is not tagged", Edit(json!({"encryption": {"kmsKeyArn": format!("{key}2")}}))),
        (
            "ProxyRefused",
            "expected a valid user no-proxy value",
            Edit(json!({"proxy": {"noProxy": ["right.example.com"]}})),
        ),
    ] {
        ocm.refuse_creates(prefix, Some(message));
        claim.retry_now().await;
        claim.follow(reason, message, remedy).await?;
    }
    // A run that was killed before ROSA's answer has left a cluster, which the platform team deletes.
    let name = claim.name().await?;
    ocm.plant(&name, json!({}));
    ocm.refuse_creates(prefix, None);
    claim.follow("AlreadyExists", "rosa delete cluster", InCloud).await?;
    ocm.remove(&name, "");
    claim.settled().await?;
    let cluster = ocm.cluster(&name).context("no cluster")?;
    let given =
        json!([cluster["aws"]["billing_account_id"], cluster["aws"]["kms_key_arn"], cluster["proxy"]["no_proxy"]]);
    ensure!(given == json!(["111122223333", format!("{key}2"), "right.example.com"]), "{given}");

    claim.edit(json!({"version": "4.19.99"})).await?;
    claim.says("rosa list upgrades").await?;
    claim.edit(json!({"version": "4.20.3", "channel": "stable-4.20"})).await?;
    claim.says("spec.acknowledgeUpgradeTo").await?;
    claim.edit(json!({"acknowledgeUpgradeTo": "4.20"})).await?;
    claim.cloud("the upgrade", || !ocm.list(&name, "control_plane/upgrade_policies").is_empty()).await?;
    claim.settled().await?;
    claim.tear_down().await
}

pub async fn rosa_takes_an_edit_after_each_refusal_of_a_running_cluster(hub: &World) -> Result<()> {
    let proxy = |host: &str| json!({"proxy": {"httpsProxy": format!("http://{host}.example.com:3128")}});
    let claim = Claim::new(hub, "Rosa", "edits", proxy("old"))?;
    let (ocm, prefix) = (&claim.clouds.ocm, &claim.prefix);
    claim.create().await?;
    claim.settled().await?;
    let name = claim.name().await?;

    ocm.edit(&name, "", json!({"state": "hibernating"}))?;
    claim.edit(proxy("new")).await?;
    claim.says("rosa resume cluster").await?;
    for (refusal, remedy) in [
        ("The installer role cannot be assumed", "no permissions boundary"),
        ("The organisation has a rule against this", "find what it objects to"),
    ] {
        ocm.refuse_updates(prefix, Some(refusal));
        ocm.edit(&name, "", json!({"state": "ready"}))?;
        claim.retry_now().await;
        ensure!(!claim.says(remedy).await?.contains("delete"));
    }
    ocm.refuse_updates(prefix, None);
    claim.settled().await?;
    ensure!(ocm.cluster(&name).is_some_and(|it| it["proxy"]["https_proxy"] == proxy("new")["proxy"]["httpsProxy"]));
    claim.tear_down().await
}

pub async fn the_real_runner_builds_once_its_timeout_is_raised(hub: &World) -> Result<()> {
    let claim = Claim::new(hub, "Aro", "slow", json!({}))?;
    let runner = &claim.clouds.runner;
    let restart_with = async |flag| {
        runner.stop(Stop::Drain).await?;
        runner.pod.override_flag(flag)?;
        runner.resume()
    };
    restart_with(Some("--timeout=70s")).await?;
    claim.clouds.azure.hold(&claim.prefix, true);
    claim.create().await?;
    let timed_out = claim.follow("RunTimedOut", "--timeout", InCloud).await;
    restart_with(None).await?;
    timed_out?;
    claim.clouds.azure.hold(&claim.prefix, false);
    claim.settled().await?;
    ensure!(claim.azure_writes().iter().filter(|write| *write == "PUT").count() == 1, "{:?}", claim.azure_writes());
    claim.tear_down().await
}
