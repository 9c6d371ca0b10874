//! What the cloud has made for a first build, and the state has not saved.
//!
//! A kill at the wrong moment and a reply that is lost leave the same state, and only the second
//! can be timed.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use testkit::kube::{Ref, is_true, text};
use testkit::world::{ADMIN_PASSWORD, ADMIN_USERNAME, World, provider_config};

use super::claim::{Claim, eventually};
use super::workspace::{admin_of, while_paused};

pub async fn a_rosa_cluster_is_taken_up_with_a_generated_password(hub: &World) -> Result<()> {
    let claim = Claim::new(
        hub,
        "Rosa",
        "unsaved-g",
        json!({"adminSecret": null, "machinePools": {"apps": {}}}),
    )?;
    taken_up(&claim).await?;
    claim.tear_down().await
}

pub async fn a_rosa_cluster_is_taken_up_and_keeps_its_tenants_password(hub: &World) -> Result<()> {
    let claim = Claim::new(hub, "Rosa", "unsaved-t", json!({"version": "4.19.20"}))?;
    taken_up(&claim).await?;
    claim.settled().await?;

    // With the tenant's Secret and its copy both gone, the module gets an empty admin. State must
    // have the real one.
    let copy = claim
        .tenant
        .composed(hub)
        .into_iter()
        .find(|it| it["kind"] == "Secret")
        .context("no copy")?;
    hub.kube.delete(&Ref::of(&claim.tenant.secret)).await?;
    let is_empty = || {
        hub.mirror
            .get(&Ref::of(&copy))
            .is_some_and(|it| it["data"]["password"] == "")
    };
    // A pass that has seen the tenant's Secret may still be under way.
    eventually(hub, "the copy to stay empty", async || {
        hub.kube
            .patch(
                &Ref::of(&copy),
                &json!({"data": {"username": "", "password": ""}}),
            )
            .await?;
        tokio::time::sleep(Duration::from_secs(10)).await;
        is_empty().then_some(()).context("it is back")
    })
    .await?;
    claim.edit(json!({"machinePools": {"apps": {}}})).await?;
    let name = claim.name().await?;
    claim
        .cloud("the new pool", || {
            !claim.clouds.ocm.get(&name, "node_pools/apps-0").is_null()
        })
        .await?;
    claim.settled().await?;
    ensure!(is_empty(), "the copy is back");
    ensure!(admin_of(hub, &claim.workspace()?).await? == [ADMIN_USERNAME, ADMIN_PASSWORD]);
    claim.tear_down().await
}

async fn taken_up(claim: &Claim<'_>) -> Result<()> {
    let (ocm, prefix) = (&claim.clouds.ocm, &claim.prefix);
    let cluster = lose_the_cluster(claim).await?;
    claim.says("Slipway tries to take it up").await?;
    claim
        .tag_a_security_group(&cluster, text(&cluster["region"]["id"]))
        .await?;
    claim.says("only supported while cluster is ready").await?;
    ocm.hold(prefix, false);

    // The cluster that all claims share has the tenants' password, so a generated one gets no
    // further than Vault.
    let published = claim
        .until("VaultReady", |claim| is_true(claim, "VaultReady"))
        .await?;
    let entry = &published["status"]["connection"]["vault"];
    let login = claim
        .hub
        .vault
        .kv_get(text(&entry["mount"]), text(&entry["path"]))
        .await?
        .context("no entry")?;
    let admin = &cluster["htpasswd"]["users"]["items"][0];
    ensure!(login["username"] == admin["username"], "{admin}");
    ensure!(
        bcrypt::verify(text(&login["password"]), text(&admin["hashed_password"]))?,
        "Vault has another password"
    );
    ensure!(published["status"]["connection"]["clusterID"] == cluster["id"]);
    claim.built_once()
}

/// Gives the cluster, whose install is held.
async fn lose_the_cluster(claim: &Claim<'_>) -> Result<Value> {
    let (ocm, prefix) = (&claim.clouds.ocm, &claim.prefix);
    ocm.lose_create_replies(prefix, true);
    ocm.hold(prefix, true);
    claim.create().await?;
    claim.stuck("AlreadyExists").await?;
    ocm.cluster(&claim.name().await?).context("no cluster")
}

pub async fn a_rosa_cluster_whose_claim_goes_first_is_found_and_deleted(hub: &World) -> Result<()> {
    let claim = Claim::new(hub, "Rosa", "unsaved-d", json!({}))?;
    let cluster = lose_the_cluster(&claim).await?;
    let roles = delete_too_early(&claim).await?;

    claim
        .tag_a_security_group(&cluster, text(&cluster["region"]["id"]))
        .await?;
    claim.in_ocm("uninstalling").await?;
    // A destroy that took no account of the imported cluster would have removed the roles by now.
    tokio::time::sleep(Duration::from_secs(30)).await;
    ensure!(
        roles_of(&claim).await? == roles,
        "the uninstall has lost its roles"
    );
    claim.clouds.ocm.hold(&claim.prefix, false);
    claim.left_nothing().await
}

/// Nothing in AWS tells its id, so this one needs a person.
pub async fn a_classic_rosa_cluster_whose_claim_goes_first_keeps_its_roles(
    hub: &World,
) -> Result<()> {
    let claim = Claim::new(
        hub,
        "Rosa",
        "unsaved-c",
        json!({"controlPlaneType": "Classic", "version": "4.19.20"}),
    )?;
    let cluster = lose_the_cluster(&claim).await?;
    delete_too_early(&claim).await?;
    claim.clouds.ocm.remove(text(&cluster["name"]), "");
    claim.left_nothing().await
}

/// Deletes the claim, sees the teardown wait for the cluster, and gives the roles that it has kept.
async fn delete_too_early(claim: &Claim<'_>) -> Result<Vec<String>> {
    let (roles, workspace) = (roles_of(claim).await?, claim.tenant.cluster(claim.hub)?);
    claim.delete().await?;
    ensure!(
        claim
            .stuck_leaving(&workspace, "ClusterLeft")
            .await?
            .contains("`rosa delete cluster`")
    );
    ensure!(
        !roles.is_empty() && roles_of(claim).await? == roles,
        "the cluster has lost its roles"
    );
    Ok(roles)
}

async fn roles_of(claim: &Claim<'_>) -> Result<Vec<String>> {
    let names = claim.clouds.aws.role_names().await?;
    Ok(names
        .into_iter()
        .filter(|name| name.starts_with(&claim.prefix))
        .collect())
}

/// The state is edited to what a kill and a drain leave, while a stranger's role keeps the build
/// from ending.
pub async fn what_is_in_iam_is_taken_up(hub: &World) -> Result<()> {
    let claim = Claim::new(
        hub,
        "Rosa",
        "unsaved-i",
        json!({"controlPlaneType": "Classic", "version": "4.19.20"}),
    )?;
    let (aws, runner) = (&claim.clouds.aws, &claim.clouds.runner);
    // The Workspace waits for its ProviderConfig, which leaves time to put that role in its way.
    claim
        .set_profile(json!({"aws": {"workspaceProviderConfig": "late"}}))
        .await?;
    claim.create().await?;
    claim.stuck("CredentialsMissing").await?;
    let role_prefix =
        text(&claim.workspace()?["spec"]["forProvider"]["varmap"]["role_prefix"]).to_owned();
    let strangers = format!("{role_prefix}-Worker-Role");
    aws.iam(
        "CreateRole",
        &[("RoleName", &strangers), ("AssumeRolePolicyDocument", "{}")],
    )
    .await?;
    let mut config = provider_config("rosa")?;
    config["metadata"]["name"] = "late".into();
    hub.kube.apply(&config).await?;
    claim.says("remove it there").await?;

    let in_iam = async || {
        let mut names = [aws.role_names().await?, aws.policy_names().await?].concat();
        names.retain(|name| name.starts_with(&role_prefix));
        anyhow::Ok(names)
    };
    let before = in_iam().await?;
    let workspace = claim.workspace()?;
    while_paused(hub, &Ref::of(&workspace), async {
        let policies = ["aws_iam_policy.account", "aws_iam_policy.operator"];
        runner
            .exec(
                &workspace,
                &[
                    "state",
                    "rm",
                    policies[0],
                    policies[1],
                    "aws_iam_openid_connect_provider.this",
                ],
            )
            .await?;
        runner
            .exec(
                &workspace,
                &["taint", r#"aws_iam_role.account["installer"]"#],
            )
            .await?;
        aws.delete_role(&strangers).await
    })
    .await?;

    claim.settled().await?;
    ensure!(in_iam().await? == before, "IAM had {before:?}");
    claim.tear_down().await
}
