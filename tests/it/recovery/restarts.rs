//! The runner's pod ends in the middle of its runs. Nobody removes an annotation or a lock.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use slipway_clouds::aro;
use testkit::kube::{Ref, is_true, text};
use testkit::runner::{Stop, has_plugin};
use testkit::world::World;

use super::claim::{Claim, clouds_of, eventually, nothing_is_left, touch};
use super::workspace::{destroy, fails_with, run};
use crate::lifecycle::fixtures::{LAST_RELEASE, Recorded};

pub async fn installs_and_teardowns_go_on(hub: &World, how: Stop) -> Result<()> {
    let clouds = clouds_of(hub)?;
    let round = format!("{how:?}").to_lowercase();
    let claim =
        |kind: &str, name: &str| Claim::new(hub, kind, &format!("{round}-{name}"), json!({}));
    let (installed, abandoned, destroyed) =
        (claim("Aro", "a")?, claim("Aro", "b")?, claim("Aro", "c")?);
    let (rosa_installed, rosa_destroyed, roles) = (
        claim("Rosa", "d")?,
        claim("Rosa", "e")?,
        claim("Rosa", "f")?,
    );
    let hold = |claim: &Claim<'_>, is_held: bool| {
        clouds.azure.hold(&claim.prefix, is_held);
        clouds.ocm.hold(&claim.prefix, is_held);
    };
    let start_install = async |claim: &Claim<'_>| {
        hold(claim, true);
        claim.create().await
    };
    let start_teardown = async |claim: &Claim<'_>| {
        claim.create().await?;
        claim.settled().await?;
        hold(claim, true);
        claim.delete().await
    };

    tokio::try_join!(
        start_install(&installed),
        start_install(&abandoned),
        start_teardown(&destroyed),
        async {
            if has_plugin("rhcs") {
                tokio::try_join!(
                    start_install(&rosa_installed),
                    start_teardown(&rosa_destroyed)
                )?;
                tokio::try_join!(
                    rosa_installed.in_ocm("installing"),
                    rosa_destroyed.in_ocm("uninstalling")
                )?;
            }
            Ok(())
        }
    )?;
    tokio::try_join!(
        installed.in_azure("Creating"),
        abandoned.in_azure("Creating"),
        destroyed.in_azure("Deleting")
    )?;
    // These roles are seconds old, and in no state yet.
    roles.create().await?;
    eventually(hub, "the first roles", async || {
        ensure!(
            clouds
                .aws
                .role_names()
                .await?
                .iter()
                .any(|role| role.starts_with(&roles.prefix))
        );
        Ok(())
    })
    .await?;

    clouds.runner.stop(how).await?;
    abandoned.delete().await?;
    clouds.runner.resume()?;
    ensure!(
        installed
            .says("still installing")
            .await?
            .contains("Nobody needs to act")
    );
    for claim in [
        &installed,
        &abandoned,
        &destroyed,
        &rosa_installed,
        &rosa_destroyed,
    ] {
        hold(claim, false);
    }

    tokio::try_join!(
        installed.settled(),
        roles.settled(),
        abandoned.left_nothing(),
        destroyed.left_nothing()
    )?;
    let count = |claim: &Claim<'_>, method: &str| {
        claim
            .azure_writes()
            .iter()
            .filter(|it| *it == method)
            .count()
    };
    ensure!(
        [&installed, &abandoned, &destroyed]
            .iter()
            .all(|claim| count(claim, "PUT") == 1),
        "a second install"
    );
    ensure!(
        count(&installed, "DELETE") == 0,
        "the install was thrown away"
    );
    if has_plugin("rhcs") {
        tokio::try_join!(rosa_installed.settled(), rosa_destroyed.left_nothing())?;
        rosa_installed.built_once()?;
        rosa_installed.tear_down().await?;
    }
    tokio::try_join!(installed.tear_down(), roles.tear_down()).map(drop)
}

/// State holds the only copy of the cluster's id and of a generated password.
pub async fn rosa_keeps_a_cluster_that_was_just_accepted(hub: &World) -> Result<()> {
    let claim = Claim::new(hub, "Rosa", "accepted", json!({"adminSecret": null}))?;
    claim.clouds.ocm.hold(&claim.prefix, true);
    claim.create().await?;
    claim.in_ocm("installing").await?;
    tokio::time::sleep(Duration::from_secs(5)).await;
    claim.clouds.runner.stop(Stop::Crash).await?;
    claim.clouds.ocm.hold(&claim.prefix, false);
    claim.clouds.runner.resume()?;

    // The cluster that all claims share has another password, so this one stops after Vault.
    let published = claim
        .until("VaultReady", |claim| is_true(claim, "VaultReady"))
        .await?;
    let entry = &published["status"]["connection"]["vault"];
    let login = hub
        .vault
        .kv_get(text(&entry["mount"]), text(&entry["path"]))
        .await?
        .context("no entry")?;
    ensure!(login["username"] == "cluster-admin" && text(&login["password"]).len() >= 14);
    claim.built_once()?;
    claim.tear_down().await
}

/// Slipway cannot know whether such a module may run twice, so it leaves the runner's annotation to
/// a person.
pub async fn a_platforms_own_module_goes_on_once_a_person_has_looked(hub: &World) -> Result<()> {
    let (clouds, recorded) = (clouds_of(hub)?, Recorded::read(LAST_RELEASE, "aro")?);
    let mut own = recorded.admitting_the_newest_module()?;
    own["spec"]["forProvider"]["module"] = aro::WORKSPACE
        .module
        .replace("# slipway: resume", "#")
        .into();
    let name = text(&own["spec"]["forProvider"]["varmap"]["cluster_name"]);
    clouds.azure.hold(name, true);
    hub.kube.apply(&recorded.desired["inputs"]).await?;
    let writes_before = clouds.azure.writes(name).len();
    let at = Ref::of(&hub.kube.apply(&own).await?);
    eventually(hub, "the install", async || {
        clouds.azure.cluster(name).context("no cluster")
    })
    .await?;
    clouds.runner.stop(Stop::Crash).await?;
    clouds.azure.hold(name, false);
    clouds.runner.resume()?;
    fails_with(hub, &at, "cannot determine creation result").await?;

    hub.kube
        .patch(
            &at,
            &json!({"metadata": {"annotations": {"crossplane.io/external-create-pending": null}}}),
        )
        .await?;
    touch(hub, &at).await?;
    ensure!(run(hub, &own).await?["usable"] == true);
    let writes = clouds.azure.writes(name).split_off(writes_before);
    ensure!(
        writes
            .iter()
            .filter(|write| write.starts_with("PUT"))
            .count()
            == 1,
        "{writes:?}"
    );
    destroy(hub, &own).await?;
    nothing_is_left(clouds, name).await
}
