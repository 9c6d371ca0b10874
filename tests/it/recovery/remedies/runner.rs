//! Mistakes in what the platform gives the runner.

use anyhow::{Context, Result, ensure};
use serde_json::json;
use testkit::azure::Error;
use testkit::crossplane::NAMESPACE;
use testkit::kube::{Ref, secret, text};
use testkit::runner::Stop;
use testkit::world::{World, provider_config};

use super::Remedy::{InCloud, Settings};
use crate::recovery::claim::Claim;

pub async fn aro_builds_and_leaves_after_each_mistake_of_the_platform(hub: &World) -> Result<()> {
    let claim = Claim::new(hub, "Aro", "hub", json!({"location": "eastus"}))?;
    let (azure, prefix) = (&claim.clouds.azure, &claim.prefix);
    let settings = |object_id: &str| json!({"azure": {"workspaceProviderConfig": "own", "resourceProviderObjectId": object_id}});
    claim
        .set_profile(settings("0b1ec71d-0000-4000-8000-000000000001"))
        .await?;
    azure.refuse_creates(
        prefix,
        Some(Error::new(
            "LocationNotAvailableForResourceType",
            "The location is not available.",
        )),
    );
    claim.create().await?;

    claim.follow("CredentialsMissing", "", InCloud).await?;
    let mut config = provider_config("aro")?;
    config["metadata"]["name"] = "own".into();
    // azurerm would wait 90 minutes for a deletion that has failed.
    let impatient = "resource \"azurerm_redhat_openshift_cluster\" \"this\" {\n  timeouts { delete = \"40s\" }\n}\n";
    hub.kube
        .apply(&secret(NAMESPACE, "impatient", &[("tf", impatient)]))
        .await?;
    let source = json!({"namespace": NAMESPACE, "name": "impatient", "key": "tf"});
    let file = json!({"filename": "override.tf", "source": "Secret", "secretRef": source});
    config["spec"]["credentials"]
        .as_array_mut()
        .context("no credentials")?
        .push(file);
    let mut without_plugins = config.clone();
    let tofurc = format!(
        "provider_installation {{\n  filesystem_mirror {{\n    path = {:?}\n  }}\n}}\n",
        claim
            .clouds
            .runner
            .pod
            .mirror()
            .join("registry.opentofu.org/hashicorp")
    );
    hub.kube
        .apply(&secret(NAMESPACE, "empty-mirror", &[("tofurc", &tofurc)]))
        .await?;
    without_plugins["spec"]["credentials"][2]["secretRef"]["name"] = "empty-mirror".into();
    hub.kube.apply(&without_plugins).await?;
    claim.follow("PluginsUnavailable", "", InCloud).await?;

    // The hub's own API server stands for a proxy whose certificate the runner does not trust.
    let (mut untrusted, host) = (
        config.clone(),
        hub.server.url().trim_start_matches("https://"),
    );
    let redirected = text(&config["spec"]["configuration"]).replace(
        "features {}",
        &format!("features {{}}\nmetadata_host = {host:?}"),
    );
    untrusted["spec"]["configuration"] = redirected.into();
    hub.kube.apply(&untrusted).await?;
    claim.follow("CloudUnreachable", "x509", InCloud).await?;

    let mut other = config.clone();
    other["spec"]["configuration"] = text(&config["spec"]["configuration"])
        .replace(
            "local.azure_login.subscriptionId",
            r#""0714e400-0000-4000-8000-000000000000""#,
        )
        .into();
    hub.kube.apply(&other).await?;
    claim
        .follow(
            "SubscriptionUnusable",
            "the subscription of the subnets",
            InCloud,
        )
        .await?;

    let module = claim
        .clouds
        .runner
        .pod
        .volume()
        .join(text(&claim.workspace()?["metadata"]["uid"]))
        .join("main.tf");
    std::os::unix::fs::symlink("/dev/full", module.with_extension("full"))?;
    std::fs::rename(module.with_extension("full"), &module)?;
    hub.kube.apply(&config).await?;
    claim.follow("RunnerDiskFull", "", InCloud).await?;
    std::fs::remove_file(module)?;

    claim.follow("RegionNotOffered", "", InCloud).await?;
    claim.tear_down().await?;
    let mut elsewhere = claim.tenant.manifest.clone();
    elsewhere["spec"]["location"] = "westeurope".into();
    let cause =
        "The resource provider service principal does not have required permissions on vnet 'own'.";
    azure.fail_creates(
        prefix,
        Some(Error::new("InvalidResourceProviderPermissions", cause)),
    );
    azure.refuse_creates(prefix, None);
    hub.kube.create(&elsewhere).await?;
    let right_id = "0b1ec71d-0000-4000-8000-000000000002";
    claim
        .follow("ProviderUnauthorized", cause, Settings(settings(right_id)))
        .await?;
    let has_role = || {
        claim
            .tenant
            .composed(hub)
            .iter()
            .any(|it| it["spec"]["forProvider"]["principalId"] == right_id)
    };
    claim.cloud("the role for the right id", has_role).await?;
    azure.lift_faults(prefix);
    claim.settled().await?;

    let (workspace, address) = (claim.workspace()?, "azurerm_redhat_openshift_cluster.this");
    claim
        .clouds
        .runner
        .exec(&workspace, &["taint", address])
        .await?;
    claim.poll().await?;
    claim.says("untaint").await?;
    claim
        .clouds
        .runner
        .exec(&workspace, &["untaint", address])
        .await?;
    claim.settled().await?;

    // Somebody has deleted the cluster in Azure, and something there still holds on to it.
    let writes = claim.azure_writes();
    azure.edit(
        &claim.name().await?,
        json!({"properties": {"provisioningState": "Failed"}}),
    )?;
    claim.poll().await?;
    claim.says("#a-cluster-is-gone").await?;
    ensure!(
        claim.azure_writes() == writes,
        "a cluster that had worked was touched: {:?}",
        claim.azure_writes()
    );
    azure.fail_deletes(
        prefix,
        Some(Error::new(
            "InUseSubnetCannotBeDeleted",
            "The subnet is in use.",
        )),
    );
    claim.delete().await?;
    claim
        .stuck_leaving(&Ref::of(&workspace), "DeletionFailed")
        .await?;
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
    claim.poll().await?;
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
    mistyped["spec"]["configuration"] = text(&config["spec"]["configuration"])
        .replace("example-slipway", "absent")
        .into();
    hub.kube.apply(&mistyped).await?;
    claim
        .set_profile(json!({"aws": {"workspaceProviderConfig": "mistyped"}}))
        .await?;
    claim.create().await?;
    claim.follow("StateUnreachable", "", InCloud).await?;

    // Without the claim's owner tag, the module does not take this role up.
    let (aws, workspace) = (&claim.clouds.aws, claim.workspace()?);
    let role = format!(
        "{}-HCP-ROSA-Worker-Role",
        text(&workspace["spec"]["forProvider"]["varmap"]["role_prefix"])
    );
    aws.iam(
        "CreateRole",
        &[("RoleName", &role), ("AssumeRolePolicyDocument", "{}")],
    )
    .await?;
    hub.kube.apply(&config).await?;
    claim
        .follow("AlreadyExists", "remove it there", InCloud)
        .await?;
    aws.delete_role(&role).await?;
    claim.settled().await?;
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
    // The script keeps 90 seconds in hand. The rest is less than the module's pause before an
    // install.
    restart_with(Some("--timeout=110s")).await?;
    claim.clouds.azure.hold(&claim.prefix, true);
    claim.create().await?;
    let timed_out = async {
        claim
            .follow("RunTimedOut", "has used up the runner's --timeout", InCloud)
            .await?;
        // Now one run times out during the install, and those after it wait for Azure.
        restart_with(Some("--timeout=180s")).await?;
        claim.says("Azure is still installing the cluster").await
    }
    .await;
    restart_with(None).await?;
    timed_out?;
    claim.clouds.azure.hold(&claim.prefix, false);
    claim.settled().await?;
    ensure!(
        claim
            .azure_writes()
            .iter()
            .filter(|write| *write == "PUT")
            .count()
            == 1,
        "{:?}",
        claim.azure_writes()
    );
    claim.tear_down().await
}
