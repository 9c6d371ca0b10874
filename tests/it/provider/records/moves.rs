//! Moving a cluster's entries to another place in Vault.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use slipway_api::claim::Progress;
use slipway_api::provider::{CREDENTIAL_PREFIX, VaultEntryRef};
use slipway_api::record_copy::VaultPlace;
use slipway_clients::vault::RotationRecord;
use testkit::kube::{Ref, condition, is_true, secret, text};
use testkit::wait;

use super::{Cluster, place, read, request_at, usual_place};
use crate::provider::publication::OWNER;
use crate::provider::rig::{CANARY, Rig, vault_policy};

const ROTATIONS: &str = r#"{"request": "1"}"#;

/// A published cluster, with a credential of the provider's and a record of rotations.
async fn published(rig: &Rig, name: &str, at: &VaultPlace) -> Result<Cluster> {
    let cluster = Cluster::new(rig, name);
    let source = secret(
        &rig.namespace,
        &cluster.identity.name,
        &[("password", CANARY)],
    );
    rig.kube.apply(&source).await?;
    cluster
        .write(rig, Progress::Published, at, &request_at(at))
        .await?;
    let publication = cluster.publish(rig, at).await?;
    rig.kube.wait_until_true(&publication, "Ready").await?;
    let credential = credential(&cluster, at);
    let values = json!({"token": CANARY, OWNER: "provider-slipway"});
    rig.vault
        .kv_put(&credential.mount, &credential.path, values)
        .await?;
    let rotations = RotationRecord::below(&at.entry(&cluster.owner()));
    let values = json!({"format": "1", "json": ROTATIONS, OWNER: RotationRecord::OWNER});
    rig.vault
        .kv_put(&rotations.mount, &rotations.path, values)
        .await?;
    cluster.wait_until_copied(rig).await?;
    Ok(cluster)
}

fn credential(cluster: &Cluster, place: &VaultPlace) -> VaultEntryRef {
    let login = place.entry(&cluster.owner());
    VaultEntryRef {
        path: format!("{CREDENTIAL_PREFIX}/{}", login.path),
        ..login
    }
}

/// The password, the provider's token, and whether the record has a copy.
async fn entries(rig: &Rig, cluster: &Cluster, place: &VaultPlace) -> Result<(Value, Value, bool)> {
    Ok((
        read(rig, &place.entry(&cluster.owner())).await?["password"].take(),
        read(rig, &credential(cluster, place)).await?["token"].take(),
        cluster.copy(rig, place).await?.is_object(),
    ))
}

fn all() -> (Value, Value, bool) {
    (CANARY.into(), CANARY.into(), true)
}

/// What the function does: once the provider names the new place, the objects follow. Returns
/// whether the move is over.
async fn follow(rig: &Rig, cluster: &Cluster, to: &VaultPlace) -> Result<bool> {
    let reply = cluster.reply(rig).await?;
    if reply.place.as_ref() != Some(to) {
        return Ok(false);
    }
    cluster
        .write(rig, Progress::Published, to, &request_at(to))
        .await?;
    let publication = rig
        .kube
        .get(&cluster.publish(rig, to).await?)
        .await?
        .unwrap_or_default();
    ensure!(
        condition(&publication, "Ready")["status"] != "False",
        wait::Hopeless(format!("{:#}", publication["status"]))
    );
    let has_read_back =
        publication["status"]["observedGeneration"] == publication["metadata"]["generation"];
    Ok(reply.other_place.is_none() && has_read_back && is_true(&publication, "Synced"))
}

async fn finish(rig: &Rig, cluster: &Cluster, to: &VaultPlace) -> Result<()> {
    wait::until("the move to end", || async {
        ensure!(
            follow(rig, cluster, to).await?,
            "{:#?}",
            cluster.reply(rig).await?
        );
        Ok(())
    })
    .await
}

async fn confirm(rig: &Rig, cluster: &Cluster, from: &VaultPlace, to: &VaultPlace) -> Result<()> {
    cluster
        .write(rig, Progress::Published, from, &request_at(to))
        .await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn a_move_survives_a_kill_at_each_write() -> Result<()> {
    let mut rig = Rig::start().await?;
    let (two, one) = (usual_place(), place("default", "kv", "clusters"));
    let cluster = published(&rig, "prod", &two).await?;
    let mut kills = 0;
    for write in 1.. {
        let kills_before = kills;
        for (from, to) in [(&two, &one), (&one, &two)] {
            rig.taps.cut_at_write(write);
            confirm(&rig, &cluster, from, to).await?;
            wait::until("the cut or the end", || async {
                ensure!(rig.taps.is_cut() || follow(&rig, &cluster, to).await?);
                Ok(())
            })
            .await?;
            if rig.taps.is_cut() {
                kills += 1;
                rig.kill();
                let in_use = cluster.reply(&rig).await?.place.context("no place")?;
                assert_eq!(
                    entries(&rig, &cluster, &in_use).await?,
                    all(),
                    "at write {write}"
                );
                rig.restart(&[]).await?;
                finish(&rig, &cluster, to).await?;
            }
            rig.taps.heal();
            assert_eq!(
                entries(&rig, &cluster, to).await?,
                all(),
                "after write {write}"
            );
            let left = entries(&rig, &cluster, from).await?;
            assert_eq!(
                left,
                (Value::Null, Value::Null, false),
                "after write {write}"
            );
            for (place, expected) in [(to, json!(ROTATIONS)), (from, Value::Null)] {
                let rotations = RotationRecord::below(&place.entry(&cluster.owner()));
                let found = read(&rig, &rotations).await?["json"].take();
                assert_eq!(found, expected, "after write {write}");
            }
        }
        if kills == kills_before {
            break;
        }
    }
    ensure!(kills >= 20, "only {kills} kills");
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn a_move_loses_no_login_to_an_alias_a_late_edit_or_a_foreign_entry() -> Result<()> {
    let (rig, usual) = (Rig::start().await?, usual_place());
    let cluster = published(&rig, "prod", &usual).await?;
    let config = rig
        .kube
        .get(&Ref::cluster(super::API, "ProviderConfig", "default"))
        .await?;
    let mut spec = config.unwrap_or_default()["spec"].take();
    spec["vault"]["address"] = rig.vault.address().into();
    rig.configure("alias", spec).await?;
    let alias = place("alias", "secret", "clusters");
    confirm(&rig, &cluster, &usual, &alias).await?;
    finish(&rig, &cluster, &alias).await?;
    assert_eq!(entries(&rig, &cluster, &usual).await?, all());

    let other = place("default", "secret", "clusters/other");
    let taken = other.entry(&cluster.owner()).path;
    rig.vault
        .kv_put("secret", &taken, json!({"password": "another's"}))
        .await?;
    confirm(&rig, &cluster, &alias, &other).await?;
    let blocked = cluster.wait_for_problem(&rig, "MoveBlocked").await?;
    ensure!(blocked.contains(&taken), "{blocked}");
    rig.vault
        .delete(&format!("secret/metadata/{taken}"))
        .await?;
    cluster
        .wait_for_reply(&rig, "the copies", |it| it.place.as_ref() == Some(&other))
        .await?;

    // Someone stores a password at the old place, just as the objects turn to the new one.
    let late = json!({"password": format!("{CANARY}-late")});
    let source = secret(
        &rig.namespace,
        &cluster.identity.name,
        &[("password", &format!("{CANARY}-late"))],
    );
    let publication = Ref::cluster(super::API, "VaultPublication", &cluster.identity.name);
    let pause =
        |value: Value| json!({"metadata": {"annotations": {"crossplane.io/paused": value}}});
    rig.kube.patch(&publication, &pause("true".into())).await?;
    rig.kube
        .wait_for_reason(&publication, "Synced", "ReconcilePaused")
        .await?;
    rig.vault
        .kv_put("secret", &usual.entry(&cluster.owner()).path, late.clone())
        .await?;
    cluster
        .write(&rig, Progress::Published, &other, &request_at(&other))
        .await?;
    rig.kube.delete(&Ref::of(&source)).await?;
    cluster.publish(&rig, &other).await?;
    rig.kube.patch(&publication, &pause(Value::Null)).await?;
    cluster
        .wait_for_reply(&rig, "the end", |it| it.other_place.is_none())
        .await?;
    assert_eq!(read(&rig, &other.entry(&cluster.owner())).await?, late);
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn a_mount_that_vault_itself_has_moved_is_followed() -> Result<()> {
    let rig = Rig::start().await?;
    let [old, new] =
        ["old", "new"].map(|it| place("default", &format!("{}-{it}", rig.namespace), "clusters"));
    rig.vault.mount_kv(&old.mount, 2).await?;
    let shipped = vault_policy("provider")?;
    let policy = [&old, &new].map(|it| shipped.replace("\"secret/", &format!("\"{}/", it.mount)));
    rig.use_token(
        &rig.vault
            .token_with_policy(&rig.namespace, &policy.concat())
            .await?,
    )
    .await?;
    let cluster = published(&rig, "prod", &old).await?;

    rig.vault
        .write("sys/remount", json!({"from": old.mount, "to": new.mount}))
        .await?;
    let problem = cluster.wait_for_problem(&rig, "VaultMountNotFound").await?;
    ensure!(problem.contains("vault.moveFrom"), "{problem}");
    confirm(&rig, &cluster, &old, &new).await?;
    finish(&rig, &cluster, &new).await?;
    assert_eq!(entries(&rig, &cluster, &new).await?, all());
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn no_rotation_starts_while_the_entries_are_in_two_places() -> Result<()> {
    let rig = Rig::start().await?;
    let (from, to) = (usual_place(), place("default", "kv", "clusters"));
    let cluster = published(&rig, "prod", &from).await?;
    let publication = cluster.publish(&rig, &from).await?;
    confirm(&rig, &cluster, &from, &to).await?;
    wait::until("the entries to be copied", || async {
        ensure!(cluster.reply(&rig).await?.place.as_ref() == Some(&to));
        Ok(())
    })
    .await?;
    let rotation = json!({"spec": {"forProvider": {"rotation": {"cloud": "Aro", "request": "2"}}}});
    rig.kube.patch(&publication, &rotation).await?;
    let says = async |words: &str| {
        let has_words =
            |it: &Value| text(&condition(it, "RotationWorks")["message"]).contains(words);
        rig.kube.wait_for(&publication, words, has_words).await
    };
    says("waiting for the move").await?;
    finish(&rig, &cluster, &to).await?;
    // This entry has only a password, which the rotation finds as soon as it starts.
    says("lacks apiURL").await?;
    rig.finish().await
}
