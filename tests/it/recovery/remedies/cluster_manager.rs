//! What ROSA's cluster manager refuses.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use slipway_api::merge;
use testkit::world::World;

use super::Remedy::{Edit, InCloud, Secret};
use crate::recovery::claim::{Claim, is_current};
use crate::recovery::workspace::while_paused;

pub async fn rosa_builds_and_upgrades_after_each_refusal_of_the_cluster_manager(
    hub: &World,
) -> Result<()> {
    let key = "arn:aws:kms:eu-west-1:123456789012:key/0a1b2c3d-0000-4000-8000-00000000000";
    let spec = json!({
        "version": "4.19.1", "channel": "fast-4.19", "encryption": {"kmsKeyArn": format!("{key}1")},
        "proxy": {"httpsProxy": "http://proxy.example.com:3128", "noProxy": ["wrong.example.com"]},
    });
    let claim = Claim::new(hub, "Rosa", "ocm", spec)?;
    let (ocm, prefix) = (&claim.clouds.ocm, &claim.prefix);
    claim
        .set_profile(json!({"limits": {"encryptionKeys": [format!("{key}*")], "billingAccounts": ["111122223333"]}}))
        .await?;
    ocm.refuse_creates(prefix, Some("Not yet"));
    claim
        .create_with(json!({"admin_password": "Refused-Password-1"}))
        .await?;
    claim
        .follow(
            "VersionNotOffered",
            "fast-4.19",
            Edit(json!({"channel": "stable-4.19"})),
        )
        .await?;
    claim
        .follow(
            "VersionNotOffered",
            "4.19.1",
            Edit(json!({"version": "4.19.20"})),
        )
        .await?;
    ocm.refuse_creates(prefix, Some("The admin_credentials are not allowed"));
    claim
        .follow(
            "AdminRefused",
            "a password that ROSA accepts",
            Secret(json!({})),
        )
        .await?;
    for (reason, message, remedy) in [
        (
            "TermsNotAccepted",
            "You must accept the terms and conditions",
            InCloud,
        ),
        (
            "OcmRoleMissing",
            "The organization has no linked OCM role",
            InCloud,
        ),
        (
            "BillingAccountRefused",
            "billing account 123456789012 not linked to organization",
            Edit(json!({"billingAccount": "111122223333"})),
        ),
        ("Retrying", "The installer role cannot be assumed", InCloud),
        (
            "KeyUnusable",
            "The KMS key is not tagged",
            Edit(json!({"encryption": {"kmsKeyArn": format!("{key}2")}})),
        ),
        (
            "ValueRefused",
            "A hosted cluster requires at least 2 replicas",
            Edit(json!({"workers": {"count": 4}})),
        ),
        (
            "ValueRefused",
            "Invalid root disk size",
            Edit(json!({"workers": {"diskSizeGiB": 200}})),
        ),
        (
            "ValueRefused",
            "Invalid Network Host Prefix",
            Edit(json!({"hostPrefix": 24})),
        ),
        (
            "RangesOverlap",
            "Machine CIDR 'a' and pod CIDR 'b' overlap",
            Edit(json!({"podCidr": "10.132.0.0/14"})),
        ),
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
    // This cluster was not made from the claim's state, so the module leaves it for the platform
    // team to delete.
    let name = claim.name().await?;
    ocm.plant(&name, json!({}));
    let strangers = ocm.cluster(&name).context("no cluster")?;
    let group = claim.tag_a_security_group(&strangers, "eu-west-1").await?;
    ocm.refuse_creates(prefix, None);
    claim
        .follow("AlreadyExists", "rosa delete cluster", InCloud)
        .await?;
    let has_looked =
        |it: Value| !it["spec"]["forProvider"]["varmap"]["taken"].is_null() && is_current(&it);
    claim
        .cloud("a run that has looked at that cluster", || {
            claim.workspace().is_ok_and(has_looked)
        })
        .await?;
    claim
        .follow("AlreadyExists", "rosa delete cluster", InCloud)
        .await?;
    ocm.remove(&name, "");
    claim
        .clouds
        .aws
        .ec2("eu-west-1", "DeleteSecurityGroup", &[("GroupId", &group)])
        .await?;
    claim.settled().await?;
    let cluster = ocm.cluster(&name).context("no cluster")?;
    let given = json!([
        cluster["aws"]["billing_account_id"],
        cluster["aws"]["kms_key_arn"],
        cluster["proxy"]["no_proxy"]
    ]);
    ensure!(
        given == json!(["111122223333", format!("{key}2"), "right.example.com"]),
        "{given}"
    );
    let (nodes, network) = (&cluster["nodes"], &cluster["network"]);
    let given = json!([
        nodes["compute"],
        nodes["compute_root_volume"]["aws"]["size"],
        network["host_prefix"],
        network["pod_cidr"]
    ]);
    ensure!(given == json!([4, 200, 24, "10.132.0.0/14"]), "{given}");

    claim.edit(json!({"version": "4.19.99"})).await?;
    claim.says("rosa list upgrades").await?;
    claim
        .edit(json!({"version": "4.20.3", "channel": "stable-4.20"}))
        .await?;
    claim.says("spec.acknowledgeUpgradeTo").await?;
    claim.edit(json!({"acknowledgeUpgradeTo": "4.20"})).await?;
    claim
        .cloud("the upgrade", || {
            !ocm.list(&name, "control_plane/upgrade_policies").is_empty()
        })
        .await?;
    claim.settled().await?;
    claim.tear_down().await
}

pub async fn rosa_takes_an_edit_after_each_refusal_of_a_running_cluster(hub: &World) -> Result<()> {
    let proxy =
        |host: &str| json!({"proxy": {"httpsProxy": format!("http://{host}.example.com:3128")}});
    let claim = Claim::new(hub, "Rosa", "edits", proxy("old"))?;
    let (ocm, prefix) = (&claim.clouds.ocm, &claim.prefix);
    claim.create().await?;
    claim.settled().await?;
    let name = claim.name().await?;

    ocm.edit(&name, "", json!({"state": "error"}))?;
    claim.edit(proxy("new")).await?;
    ensure!(
        !claim
            .says("open a support case with Red Hat")
            .await?
            .contains("delete")
    );
    ocm.edit(&name, "", json!({"state": "hibernating"}))?;
    claim.says("rosa resume cluster").await?;
    for (refusal, remedy) in [
        (
            "The installer role cannot be assumed",
            "no permissions boundary",
        ),
        (
            "The organisation has a rule against this",
            "find what it objects to",
        ),
    ] {
        ocm.refuse_updates(prefix, Some(refusal));
        ocm.edit(&name, "", json!({"state": "ready"}))?;
        claim.retry_now().await;
        ensure!(!claim.says(remedy).await?.contains("delete"));
    }
    ocm.refuse_updates(prefix, None);
    claim.settled().await?;
    ensure!(
        ocm.cluster(&name)
            .is_some_and(|it| it["proxy"]["https_proxy"] == proxy("new")["proxy"]["httpsProxy"])
    );
    claim.tear_down().await
}

/// The function keeps both refusals away, unless the cluster was changed elsewhere since the last
/// run.
pub async fn rosa_takes_a_version_after_changes_that_were_made_elsewhere(
    hub: &World,
) -> Result<()> {
    let claim = Claim::new(
        hub,
        "Rosa",
        "elsewhere",
        json!({"version": "4.19.20", "channel": "stable-4.19"}),
    )?;
    let ocm = &claim.clouds.ocm;
    claim.create().await?;
    claim.settled().await?;
    let (name, at) = (claim.name().await?, claim.tenant.cluster(hub)?);
    let wants = |version: &str| {
        claim
            .workspace()
            .is_ok_and(|it| it["spec"]["forProvider"]["varmap"]["wanted_version"] == version)
    };
    // No run may see the change before it has the edit too.
    let edit_after = async |change: Value| {
        while_paused(hub, &at, async {
            ocm.edit(&name, "", change)?;
            claim.edit(json!({"version": "4.19.21"})).await?;
            claim.cloud("the edit", || wants("4.19.21")).await
        })
        .await
    };

    edit_after(json!({"channel": "stable-4.20"})).await?;
    claim.says("take spec.version out").await?;
    claim.edit(json!({"version": null})).await?;
    claim
        .cloud("the channel", || {
            ocm.get(&name, "")["channel"] == "stable-4.19"
        })
        .await?;
    claim.edit(json!({"version": "4.19.20"})).await?;
    claim.cloud("the version", || wants("4.19.20")).await?;
    claim.settled().await?;

    edit_after(json!({"version": {"id": "openshift-v4.20.3", "raw_id": "4.20.3"}})).await?;
    claim.says("the version in status.version").await?;
    let shown =
        hub.mirror.get(&claim.tenant.claim).context("no claim")?["status"]["version"].clone();
    claim.edit(json!({"version": shown})).await?;
    claim.settled().await?;
    claim.tear_down().await
}

/// The network fixes both, so the remedy is another claim.
pub async fn rosa_builds_for_a_new_claim_in_another_region_or_zone(hub: &World) -> Result<()> {
    let mut claim = Claim::new(
        hub,
        "Rosa",
        "moved",
        json!({"region": "us-east-2", "zones": ["use2-az1"]}),
    )?;
    let (ocm, prefix) = (&claim.clouds.ocm, claim.prefix.clone());
    for (reason, refusal, spec) in [
        (
            "RegionNotOffered",
            "Invalid AWS Region: us-east-2",
            json!({"region": "eu-west-1", "zones": ["euw1-az1"]}),
        ),
        (
            "ZoneNotOffered",
            "Invalid availability zone: [eu-west-1c]",
            json!({"zones": ["euw1-az2"]}),
        ),
    ] {
        ocm.refuse_creates(&prefix, Some(refusal));
        claim.create().await?;
        claim.follow(reason, "delete the claim", InCloud).await?;
        claim.tear_down().await?;
        merge(&mut claim.tenant.manifest["spec"], spec);
    }
    ocm.refuse_creates(&prefix, None);
    claim.create().await?;
    claim.settled().await?;
    claim.tear_down().await
}
