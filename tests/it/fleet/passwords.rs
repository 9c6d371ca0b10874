//! An admin password that a person changes on the cluster and stores in Vault. `rotating` has the
//! provider change it.

mod rotating;
mod subject;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use testkit::kube::{Ref, condition};
use testkit::wait;

use super::rig::{Fleet, is_settled};
use super::site::Site;
use crate::provider::publication::Publication;
use crate::provider::rig::{API, CANARY};

const USER: &str = "cluster-admin";
const NO_GRACE: &str = "--login-grace=1ms";

/// A cluster in the fleet, whose entry a publication keeps.
async fn published(fleet: &Fleet) -> Result<(Site, Ref)> {
    let site = Site::new(fleet, "prod").await?;
    let publication = site.publish(fleet).await?;
    fleet.register(&site.member, json!({})).await?;
    fleet.ready(&site.member.registration).await?;
    Ok((site, publication))
}

fn with_password(site: &Site, password: &str) -> Value {
    let mut entry = site.entry();
    entry["password"] = password.into();
    entry
}

async fn set_in_secret(fleet: &Fleet, site: &Site, key: &str, value: &str) -> Result<()> {
    let secret = Ref::secret(&fleet.rig.namespace, &site.member.name);
    fleet
        .kube
        .patch(
            &secret,
            &json!({"data": {key: BASE64_STANDARD.encode(value)}}),
        )
        .await
        .map(drop)
}

async fn holds(fleet: &Fleet, site: &Site, expected: &Value) -> Result<()> {
    wait::until("the entry", || async {
        let entry = fleet
            .rig
            .vault
            .kv_get("secret", &site.path)
            .await?
            .context("there is none")?;
        ensure!(entry == *expected, "it is {entry}");
        Ok(())
    })
    .await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_changed_password_stays_in_vault_through_an_outage_a_restart_and_an_edit_of_the_secret()
-> Result<()> {
    let mut fleet = Fleet::start().await?;
    let ((site, publication), changed) = (published(&fleet).await?, format!("{CANARY}-changed"));
    let mut entry = with_password(&site, &changed);
    site.member.oauth.change_login(USER, &changed);
    fleet.publish(&site.member, entry.clone()).await?;
    fleet
        .says_that(
            &publication,
            "FollowsSource",
            "LoginKept",
            "keeps its own password",
        )
        .await?;
    fleet.rig.wait_for_reconciles(&publication, 2).await?;
    let (attempts, writes) = (site.member.oauth.attempts(), fleet.outside_writes());
    fleet.rig.wait_for_reconciles(&publication, 3).await?;
    assert_eq!(
        (site.member.oauth.attempts(), fleet.outside_writes()),
        (attempts, writes),
        "it does not settle"
    );
    assert!(is_settled(&fleet.get(&publication).await?));

    site.set_up(false);
    fleet.rig.restart(&[NO_GRACE]).await?;
    set_in_secret(&fleet, &site, "consoleURL", "https://console.example.com").await?;
    entry["consoleURL"] = "https://console.example.com".into();
    holds(&fleet, &site, &entry).await?;
    fleet.rig.wait_for_reconciles(&publication, 3).await?;
    holds(&fleet, &site, &entry).await?;

    // The Secret takes over again once it has the password that works.
    site.set_up(true);
    let newest = format!("{CANARY}-newest");
    site.member.oauth.change_login(USER, &newest);
    set_in_secret(&fleet, &site, "password", &newest).await?;
    entry["password"] = newest.into();
    holds(&fleet, &site, &entry).await?;
    fleet
        .kube
        .wait_for(&publication, "its end", |it| {
            condition(it, "FollowsSource").is_null()
        })
        .await?;
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_wrong_password_replaces_the_right_one_from_neither_side() -> Result<()> {
    let mut fleet = Fleet::start().await?;
    let ((site, publication), wrong) = (published(&fleet).await?, format!("{CANARY}-wrong"));
    fleet.rig.restart(&[NO_GRACE]).await?;
    fleet
        .publish(&site.member, with_password(&site, &wrong))
        .await?;
    fleet
        .rig
        .wait_for_event(&publication, "Warning Repaired")
        .await?;
    holds(&fleet, &site, &site.entry()).await?;

    set_in_secret(&fleet, &site, "password", &wrong).await?;
    fleet
        .says_that(&publication, "FollowsSource", "LoginKept", "")
        .await?;
    holds(&fleet, &site, &site.entry()).await?;
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_stored_login_that_has_stopped_working_is_reported_until_the_new_one_is_stored()
-> Result<()> {
    let mut fleet = Fleet::start().await?;
    let ((site, publication), changed) = (published(&fleet).await?, format!("{CANARY}-changed"));
    site.member.oauth.change_login(USER, &changed);
    // A new provider checks at once, and not within the hour.
    fleet.rig.restart(&[]).await?;
    fleet
        .says_that(
            &publication,
            "LoginWorks",
            "LoginRefused",
            "refuses the password",
        )
        .await?;
    assert!(is_settled(&fleet.get(&publication).await?));

    fleet
        .publish(&site.member, with_password(&site, &changed))
        .await?;
    fleet
        .kube
        .wait_for(&publication, "its end", |it| {
            condition(it, "LoginWorks").is_null()
        })
        .await?;
    holds(&fleet, &site, &with_password(&site, &changed)).await?;
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_password_that_is_stored_alone_and_before_the_cluster_takes_it_stays() -> Result<()> {
    let fleet = Fleet::start().await?;
    let ((site, publication), changed) = (published(&fleet).await?, format!("{CANARY}-changed"));
    fleet
        .publish(&site.member, json!({"password": changed}))
        .await?;
    fleet
        .says_that(&publication, "FollowsSource", "LoginKept", "")
        .await?;
    fleet.rig.wait_for_reconciles(&publication, 3).await?;
    holds(&fleet, &site, &with_password(&site, &changed)).await?;
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_login_that_was_brought_back_stays_for_its_own_cluster_and_gives_way_to_a_successors()
-> Result<()> {
    let fleet = Fleet::start().await?;
    let dead = Site::new(&fleet, "prod").await?;
    let (publication, changed) = (dead.publish(&fleet).await?, format!("{CANARY}-changed"));
    dead.member.oauth.change_login(USER, &changed);
    fleet
        .publish(&dead.member, with_password(&dead, &changed))
        .await?;
    let bring_back = async || {
        fleet.remove(&publication).await?;
        fleet
            .rig
            .vault
            .write(
                &format!("secret/undelete/{}", dead.path),
                json!({"versions": [2]}),
            )
            .await?;
        holds(&fleet, &dead, &with_password(&dead, &changed)).await
    };

    // While the cluster runs, its password stays, and the entry is no longer free for the taking.
    bring_back().await?;
    dead.publish(&fleet).await?;
    fleet
        .says_that(&publication, "FollowsSource", "LoginKept", "")
        .await?;
    fleet.rig.wait_for_reconciles(&publication, 2).await?;
    let metadata = fleet
        .rig
        .vault
        .kv_metadata("secret", &dead.path)
        .await?
        .unwrap_or_default();
    assert_eq!(
        metadata["custom_metadata"].get("slipway.crossplane.io/withdrawn"),
        None
    );

    bring_back().await?;
    dead.set_up(false);

    let successor = Site::new(&fleet, "prod").await?;
    successor.publish(&fleet).await?;
    holds(&fleet, &successor, &successor.entry()).await?;
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn an_adoption_does_not_replace_the_login_of_another_cluster_that_is_down() -> Result<()> {
    let fleet = Fleet::start().await?;
    let (theirs, ours) = (
        Site::built(&fleet, "prod").await?,
        Site::new(&fleet, "prod").await?,
    );
    theirs.set_up(false);
    let publication = Publication {
        path: ours.path.clone(),
        ..Publication::new(&fleet.rig, "prod")
    };
    publication.set_source(&fleet.rig, &ours.entry()).await?;
    publication
        .apply(&fleet.rig, json!({"forProvider": {"adopt": true}}))
        .await?;
    assert!(
        fleet
            .says(&publication.object, "LoginWouldBeLost")
            .await?
            .contains("delete the entry")
    );
    holds(&fleet, &theirs, &theirs.entry()).await?;

    fleet
        .rig
        .vault
        .delete(&format!("secret/data/{}", theirs.path))
        .await?;
    holds(&fleet, &ours, &ours.entry()).await?;
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn an_adoption_does_not_drop_a_login_that_works_or_cannot_be_tried() -> Result<()> {
    let mut fleet = Fleet::start().await?;
    let site = Site::built(&fleet, "prod").await?;
    let (namespace, name) = (fleet.rig.namespace.clone(), &site.member.name);
    fleet
        .kube
        .apply(&testkit::kube::secret(
            &namespace,
            name,
            &[("consoleURL", "https://console.example.com")],
        ))
        .await?;
    let source = json!({"namespace": namespace, "name": name});
    let fields = json!({"sourceSecretRef": source, "mount": "secret", "path": site.path, "keys": ["consoleURL"], "adopt": true});
    let object = json!({"apiVersion": API, "kind": "VaultPublication", "metadata": {"name": name}, "spec": {"forProvider": fields}});
    for is_up in [true, false] {
        site.set_up(is_up);
        fleet.rig.restart(&[]).await?;
        let publication = Ref::of(&fleet.kube.apply(&object).await?);
        fleet.says(&publication, "LoginWouldBeLost").await?;
        fleet.remove(&publication).await?;
        holds(&fleet, &site, &site.entry()).await?;
    }
    fleet.finish().await
}
