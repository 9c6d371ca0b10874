//! An admin password that the provider replaces.

use anyhow::{Context, Result, ensure};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use testkit::kube::{Ref, condition, text};
use testkit::ocm::Ocm;
use testkit::openshift::Quirk;
use testkit::process::Scratch;
use testkit::tap::Fault;
use testkit::wait;

use super::subject::{KV1, KV2, Subject, admins, cluster_manager, has_fulfilled, rotation};
use super::{NO_GRACE, holds, set_in_secret};
use crate::fleet::rig::Fleet;
use crate::operating::command::{User, is_admins};
use crate::provider::rig::{CANARY, force_delete, vault_policy};

const FAILED: &str = "PasswordRotationFailed";
const IMPOSSIBLE: &str = "PasswordNotRotatable";

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_rotation_is_one_version_and_the_builders_first_password_never_comes_back() -> Result<()>
{
    let mut fleet = Fleet::start().await?;
    let aro = Subject::aro(&fleet, "prod", KV2).await?;
    let kubeconfig = fleet.cluster.admin_kubeconfig()?;
    set_in_secret(&fleet, &aro.site, "kubeconfig", &kubeconfig).await?;
    let mut first = aro.first.clone();
    first["kubeconfig"] = kubeconfig.as_str().into();
    holds(&fleet, &aro.site, &first).await?;
    assert!(rotation(&fleet.get(&aro.publication).await?).is_null());

    let mut entry = aro.rotate(&fleet, "1").await?;
    assert!(!aro.accepts(&aro.first).await?);
    assert_eq!(entry["kubeconfig"], kubeconfig);
    assert_eq!(aro.version(&fleet).await?, 3);
    aro.is_silent(&fleet).await?;
    let found = fleet.get(&aro.publication).await?;
    assert_eq!(found["status"]["atProvider"]["version"], 3);
    assert!(condition(&found, "FollowsSource").is_null());

    // A new hub, which no longer asks for rotation, and cannot ask the cluster which password works.
    fleet.rig.kill();
    force_delete(&fleet.kube, &aro.publication).await?;
    aro.site.set_up(false);
    aro.ask(&fleet, Value::Null).await?;
    fleet.rig.restart(&[NO_GRACE]).await?;
    set_in_secret(
        &fleet,
        &aro.site,
        "consoleURL",
        "https://console.example.com",
    )
    .await?;
    entry["consoleURL"] = "https://console.example.com".into();
    holds(&fleet, &aro.site, &entry).await?;
    let metadata = format!("{KV2}/metadata/{}", aro.site.path);
    fleet.rig.vault.delete(&metadata).await?;
    holds(&fleet, &aro.site, &entry).await?;

    // A request is fulfilled once, on whichever hub.
    aro.site.set_up(true);
    assert_eq!(aro.rotate(&fleet, "1").await?, entry);
    assert_ne!(
        aro.rotate(&fleet, "2").await?["password"],
        entry["password"]
    );
    assert!(!aro.accepts(&entry).await?);
    aro.remove(&fleet).await?;
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn on_rosa_the_former_user_stays_until_the_new_one_has_reached_the_cluster() -> Result<()> {
    let fleet = Fleet::start().await?;
    let ocm = cluster_manager(&fleet).await?;
    let rosa = Subject::rosa(&fleet, &ocm, "prod", KV2).await?;
    let name = &rosa.site.member.name;
    let provider = ocm.list(name, "identity_providers").remove(0);
    let users = format!(
        "identity_providers/{}/htpasswd_users",
        text(&provider["id"])
    );
    let colleague = json!({"username": "colleague", "password": "their own"});
    let hash = bcrypt::hash("their own", 4)?;
    ocm.add(
        name,
        &users,
        json!({"username": "colleague", "hashed_password": hash}),
    )?;
    ocm.add(
        name,
        "groups/cluster-admins/users",
        json!({"id": "colleague"}),
    )?;

    ocm.refuse_identity_providers(name, Some("Too many identity providers"));
    rosa.ask(&fleet, json!({"request": "1"})).await?;
    rosa.says(&fleet, FAILED, "Too many identity providers")
        .await?;
    let failing = format!("slipway_password_rotation_failing{{name=\"{name}\"}}");
    let provider = fleet.rig.provider();
    provider.wait_for_metric(&format!("{failing} 1")).await?;

    ocm.hold_admins(name, true);
    ocm.refuse_identity_providers(name, None);
    rosa.says(&fleet, "PasswordRotating", "waiting for the cluster")
        .await?;
    let writes = ocm.writes(name);
    fleet.rig.wait_for_reconciles(&rosa.publication, 3).await?;
    assert_eq!(ocm.writes(name), writes, "each write starts the wait again");
    assert_eq!(rosa.entry(&fleet).await?, rosa.first);

    // The removal of the former user fails at first.
    let refusal = Fault::Answer(503, "{}");
    (fleet.rig.taps).inject(move |call| (call.method == "DELETE").then(|| refusal.clone()));
    ocm.hold_admins(name, false);
    rosa.says(&fleet, FAILED, "the former one may still work")
        .await?;
    assert!(rosa.accepts(&rosa.entry(&fleet).await?).await?);
    fleet.rig.taps.heal();
    let second = rosa.fulfils(&fleet, "1").await?;
    provider.wait_for_metric(&format!("{failing} 0")).await?;
    assert!(!rosa.accepts(&rosa.first).await?);
    assert_eq!(ocm.list(name, &users).len(), 1);

    let third = rosa.rotate(&fleet, "2").await?;
    assert!(!rosa.accepts(&second).await? && rosa.accepts(&colleague).await?);
    let added = &third["username"];
    assert_eq!(
        json!(admins(&ocm, &rosa)),
        json!([["cluster-admin", added], ["colleague", added]])
    );
    assert_eq!(rosa.version(&fleet).await?, 3);
    let requests = ocm.traffic().calls(name).len();
    rosa.is_silent(&fleet).await?;
    assert_eq!(ocm.traffic().calls(name).len(), requests);
    fleet.finish().await
}

/// Kills the provider after the first write of a cluster's first rotation, then after the second
/// write of another's, and so on. Gives the writes that it was killed at.
async fn kill_at_each_write(
    fleet: &mut Fleet,
    ocm: Option<&Ocm>,
    mount: &'static str,
) -> Result<Vec<String>> {
    let earlier = fleet.rig.taps.cuts().len();
    for write in 1.. {
        let name = format!("{mount}-{write}");
        let subject = match ocm {
            Some(ocm) => Subject::rosa(fleet, ocm, &name, mount).await?,
            None => Subject::aro(fleet, &name, mount).await?,
        };
        fleet
            .rig
            .wait_for_reconciles(&subject.publication, 1)
            .await?;
        fleet.rig.taps.cut_at_write(write);
        subject.ask(fleet, json!({"request": "now"})).await?;
        wait::until("the cut or the end", || async {
            let found = fleet.get(&subject.publication).await?;
            ensure!(
                fleet.rig.taps.is_cut() || has_fulfilled(&found, "now"),
                "{:#}",
                found["status"]
            );
            Ok(())
        })
        .await?;
        let is_cut = fleet.rig.taps.is_cut();
        fleet.rig.kill();

        let pending = subject.record(fleet).await?["pending"]["login"].take();
        // Only ARO has a moment at which the working password is not yet in the entry itself.
        let has_login = subject.accepts(&subject.entry(fleet).await?).await?
            || (ocm.is_none() && subject.accepts(&pending).await?);
        ensure!(has_login, "no login in Vault works after write {write}");

        fleet.rig.restart(&[]).await?;
        let entry = subject.fulfils(fleet, "now").await?;
        ensure!(
            !subject.accepts(&subject.first).await?,
            "after write {write}"
        );
        ensure!(
            pending.is_null() || pending["password"] == entry["password"],
            "a stored password was dropped after write {write}"
        );
        if mount == KV2 {
            assert_eq!(subject.version(fleet).await?, 2, "after write {write}");
        }
        if let Some(ocm) = ocm {
            let only = vec![entry["username"].clone()];
            assert_eq!(
                admins(ocm, &subject),
                [only.clone(), only],
                "after write {write}"
            );
        }
        subject.remove(fleet).await?;
        if !is_cut {
            break;
        }
    }
    Ok(fleet.rig.taps.cuts().split_off(earlier))
}

fn count(cuts: &[String], words: &str) -> usize {
    cuts.iter().filter(|cut| cut.contains(words)).count()
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_rotation_on_aro_survives_a_kill_at_each_write() -> Result<()> {
    let mut fleet = Fleet::start().await?;
    // The record twice, and the entry. On KV version 2, the marks of each are a further write.
    for (mount, to_vault) in [(KV2, 5), (KV1, 3)] {
        let cuts = kill_at_each_write(&mut fleet, None, mount).await?;
        let counts = [&format!("/v1/{mount}/"), "/secrets/kubeadmin"].map(|it| count(&cuts, it));
        assert_eq!(counts, [to_vault, 1], "{cuts:#?}");
    }
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_rotation_on_rosa_survives_a_kill_at_each_write() -> Result<()> {
    let mut fleet = Fleet::start().await?;
    let ocm = cluster_manager(&fleet).await?;
    // The record is written once more than on ARO. Each of two users is in a group and a provider.
    for (mount, to_vault) in [(KV2, 6), (KV1, 4)] {
        let cuts = kill_at_each_write(&mut fleet, Some(&ocm), mount).await?;
        let counts = [&format!("/v1/{mount}/"), "/clusters_mgmt/"].map(|it| count(&cuts, it));
        assert_eq!(counts, [to_vault, 4], "{cuts:#?}");
    }
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_password_that_is_set_and_not_published_is_found_by_a_person_and_by_a_new_hub()
-> Result<()> {
    let mut fleet = Fleet::start().await?;
    let aro = Subject::aro(&fleet, "prod", KV2).await?;
    let (path, refusal) = (format!("/data/{}", aro.site.path), Fault::Answer(500, "{}"));
    (fleet.rig.taps).inject(move |call| {
        (call.is_write() && call.path.ends_with(&path)).then(|| refusal.clone())
    });
    aro.ask(&fleet, json!({"request": "1"})).await?;
    aro.says(&fleet, FAILED, &aro.record_path()).await?;
    fleet.rig.kill();
    assert!(!aro.accepts(&aro.entry(&fleet).await?).await?);

    let (vault, files) = (fleet.rig.vault, Scratch::new()?);
    let policy = vault_policy("break-glass")?;
    let token = vault.token_with_policy("break-glass", &policy).await?;
    let line = format!(
        "kubeconfig --admin prod --vault-path {} --certificate-authority {}",
        aro.site.path,
        files.write("ca.crt", fleet.cluster.ca_pem())?.display()
    );
    let user = User::default().with("VAULT_ADDR", vault.address());
    let kubeconfig = user.with("VAULT_TOKEN", &token).text(&line).await?;
    assert!(is_admins(&kubeconfig).await?);

    // The request was not in Git, so the new hub knows of the rotation only through Vault.
    force_delete(&fleet.kube, &aro.publication).await?;
    aro.ask(&fleet, Value::Null).await?;
    fleet.rig.restart(&[]).await?;
    aro.says(&fleet, "PasswordRotated", "").await?;
    assert!(aro.accepts(&aro.entry(&fleet).await?).await?);
    assert_eq!(aro.version(&fleet).await?, 2);
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_password_is_replaced_at_its_age_and_not_before() -> Result<()> {
    let mut fleet = Fleet::start().await?;
    let aro = Subject::aro(&fleet, "prod", KV2).await?;
    let due_in = async |fleet: &Fleet| {
        let has_time = |found: &Value| rotation(found)["dueAt"].is_string();
        let found = fleet
            .kube
            .wait_for(&aro.publication, "dueAt", has_time)
            .await?;
        let due_at: Timestamp = text(&rotation(&found)["dueAt"]).parse()?;
        anyhow::Ok(due_at.duration_since(Timestamp::now()))
    };
    aro.ask(&fleet, json!({"after": "90d"})).await?;
    assert_eq!(due_in(&fleet).await?.as_hours(), 90 * 24 - 1);
    let metric = "slipway_password_rotation_due_timestamp_seconds{";
    fleet.rig.provider().wait_for_metric(metric).await?;
    aro.is_silent(&fleet).await?;
    assert_eq!(aro.entry(&fleet).await?, aro.first);

    // The age is in Vault, so it holds for a hub on which the publication is new.
    fleet.rig.kill();
    force_delete(&fleet.kube, &aro.publication).await?;
    let mut record = aro.record(&fleet).await?;
    let long_ago = json!(Timestamp::now() - SignedDuration::from_hours(91 * 24));
    record["period"]["firstPublishedAt"] = long_ago.clone();
    record["period"]["notedAt"] = long_ago;
    aro.replace_record(&fleet, &record).await?;
    aro.ask(&fleet, json!({"after": "90d"})).await?;

    // A password that could not be proved is not set.
    aro.site.member.oauth.set_quirk(Some(Quirk::NotReady));
    let kubeconfig = fleet.cluster.admin_kubeconfig()?;
    set_in_secret(&fleet, &aro.site, "kubeconfig", &kubeconfig).await?;
    fleet.rig.restart(&[]).await?;
    aro.says(&fleet, IMPOSSIBLE, "refuses the password").await?;
    assert!(aro.accepts(&aro.first).await?);

    aro.site.member.oauth.set_quirk(None);
    aro.says(&fleet, "PasswordRotated", "").await?;
    assert!(aro.accepts(&aro.entry(&fleet).await?).await? && !aro.accepts(&aro.first).await?);
    assert_eq!(due_in(&fleet).await?.as_hours(), 90 * 24 - 1);
    aro.is_silent(&fleet).await?;
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_password_that_was_changed_by_hand_is_kept_and_then_rotated() -> Result<()> {
    let fleet = Fleet::start().await?;
    let aro = Subject::aro(&fleet, "prod", KV2).await?;
    let mut entry = aro.rotate(&fleet, "1").await?;
    let changed = format!("{CANARY}-which-a-person-has-chosen");
    aro.site.member.oauth.install_kubeadmin(&changed).await?;
    entry["password"] = changed.into();
    fleet.publish(&aro.site.member, entry.clone()).await?;
    let at = &aro.publication;
    fleet
        .says_that(at, "FollowsSource", "LoginKept", "")
        .await?;
    assert_eq!(aro.entry(&fleet).await?, entry);

    assert_ne!(aro.rotate(&fleet, "2").await?, entry);
    let follows = |found: &Value| condition(found, "FollowsSource").is_null();
    fleet
        .kube
        .wait_for(at, "the end of LoginKept", follows)
        .await?;
    aro.is_silent(&fleet).await?;
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_rotation_that_cannot_be_done_says_why_and_changes_nothing() -> Result<()> {
    let fleet = Fleet::start().await?;
    let ocm = cluster_manager(&fleet).await?;
    let rosa = Subject::rosa(&fleet, &ocm, "rosa", KV2).await?;
    let aro = Subject::aro(&fleet, "aro", KV2).await?;
    let kubeconfig = fleet.cluster.admin_kubeconfig()?;
    set_in_secret(&fleet, &aro.site, "kubeconfig", &kubeconfig).await?;
    wait::until("the kubeconfig", || async {
        aro.entry(&fleet)
            .await?
            .get("kubeconfig")
            .map(drop)
            .context("not yet")
    })
    .await?;
    let kubeadmin = Ref::secret("kube-system", "kubeadmin");
    fleet.remote.delete(&kubeadmin).await?;
    ocm.plant("other", json!({}));
    let other = ocm.get("other", "")["id"].take();
    fleet.rig.wait_for_reconciles(&aro.publication, 1).await?;

    let writes = fleet.outside_writes();
    for (subject, mut fields, words) in [
        (&aro, json!({}), "kubeadmin has been removed"),
        (&aro, json!({"after": "soon"}), "no length of time"),
        (
            &rosa,
            json!({"cloud": "Aro"}),
            "another user than kubeadmin",
        ),
        (
            &rosa,
            json!({"clusterManagerConfig": null}),
            "aws.nativeProviderConfig",
        ),
        (
            &rosa,
            json!({"clusterManagerConfig": "absent"}),
            "absent does not exist",
        ),
        (
            &rosa,
            json!({"clusterManagerConfig": "default"}),
            "has no spec.aws",
        ),
        (&rosa, json!({"clusterID": null}), "id is not known"),
        (&rosa, json!({"clusterID": other}), "sees no cluster"),
    ] {
        fields["request"] = "1".into();
        subject.ask(&fleet, fields).await?;
        subject.says(&fleet, IMPOSSIBLE, words).await?;
    }
    assert_eq!(fleet.outside_writes(), writes);
    assert!(fleet.remote.get(&kubeadmin).await?.is_none());

    aro.ask(&fleet, Value::Null).await?;
    let is_clear = |it: &Value| rotation(it).is_null() && condition(it, "RotationWorks").is_null();
    fleet
        .kube
        .wait_for(&aro.publication, "no warning", is_clear)
        .await?;

    // A request gives a cluster whose admin was removed a new one.
    ocm.remove(
        &rosa.site.member.name,
        "groups/cluster-admins/users/cluster-admin",
    );
    rosa.ask(&fleet, json!({"after": "1s"})).await?;
    rosa.says(&fleet, IMPOSSIBLE, "run `slipway rotate`")
        .await?;
    rosa.rotate(&fleet, "1").await?;
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_user_who_never_reaches_the_cluster_is_reported_given_up_and_removed_later() -> Result<()>
{
    let fleet = Fleet::start().await?;
    let ocm = cluster_manager(&fleet).await?;
    let rosa = Subject::rosa(&fleet, &ocm, "prod", KV2).await?;
    let name = &rosa.site.member.name;
    ocm.hold_admins(name, true);
    rosa.ask(&fleet, json!({"request": "1"})).await?;
    rosa.says(&fleet, "PasswordRotating", "").await?;
    let mut record = rosa.record(&fleet).await?;
    record["pending"]["startedAt"] = json!(Timestamp::now() - SignedDuration::from_mins(31));
    rosa.replace_record(&fleet, &record).await?;
    rosa.says(&fleet, FAILED, "does not accept the new password")
        .await?;

    rosa.ask(&fleet, Value::Null).await?;
    let is_clear = |found: &Value| rotation(found).is_null();
    fleet
        .kube
        .wait_for(&rosa.publication, "its end", is_clear)
        .await?;
    assert!(rosa.record(&fleet).await?.is_null());
    assert_eq!(rosa.entry(&fleet).await?, rosa.first);

    ocm.hold_admins(name, false);
    assert!(rosa.accepts(&record["pending"]["login"]).await?);
    let only = vec![rosa.rotate(&fleet, "2").await?["username"].take()];
    assert_eq!(admins(&ocm, &rosa), [only.clone(), only]);
    fleet.finish().await
}

/// Leaves a rotation that is turned off and overdue, on a cluster whose kubeadmin was removed after
/// it had got the new password.
async fn lose_kubeadmin_midway(fleet: &Fleet, name: &str) -> Result<Subject> {
    let aro = Subject::aro(fleet, name, KV2).await?;
    let kubeconfig = fleet.cluster.admin_kubeconfig()?;
    set_in_secret(fleet, &aro.site, "kubeconfig", &kubeconfig).await?;
    let mut first = aro.first.clone();
    first["kubeconfig"] = kubeconfig.as_str().into();
    holds(fleet, &aro.site, &first).await?;
    let (path, refusal) = (format!("/data/{}", aro.site.path), Fault::Answer(500, "{}"));
    (fleet.rig.taps).inject(move |call| {
        (call.is_write() && call.path.ends_with(&path)).then(|| refusal.clone())
    });
    aro.ask(fleet, json!({"request": "1"})).await?;
    aro.says(fleet, FAILED, &aro.record_path()).await?;
    let kubeadmin = Ref::secret("kube-system", "kubeadmin");
    fleet.remote.delete(&kubeadmin).await?;
    aro.says(fleet, IMPOSSIBLE, "turn rotation off").await?;
    fleet.rig.taps.heal();

    let mut record = aro.record(fleet).await?;
    record["pending"]["startedAt"] = json!(Timestamp::now() - SignedDuration::from_mins(31));
    aro.replace_record(fleet, &record).await?;
    aro.ask(fleet, Value::Null).await?;
    let deletion = format!("delete {KV2}/{}", aro.record_path());
    for remedy in ["store a login that works", &deletion] {
        aro.says(fleet, IMPOSSIBLE, remedy).await?;
    }
    assert_eq!(aro.record(fleet).await?, record, "the password is kept");
    Ok(aro)
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn either_remedy_ends_an_unwanted_rotation_whose_logins_are_both_refused() -> Result<()> {
    let fleet = Fleet::start().await?;
    let ends = async |aro: &Subject, entry: &Value| {
        let is_clear =
            |it: &Value| rotation(it).is_null() && condition(it, "RotationWorks").is_null();
        let at = &aro.publication;
        fleet.kube.wait_for(at, "no warning", is_clear).await?;
        assert!(aro.record(&fleet).await?.is_null());
        assert_eq!(aro.entry(&fleet).await?, *entry);
        anyhow::Ok(())
    };

    let aro = lose_kubeadmin_midway(&fleet, "deleted").await?;
    let entry = aro.entry(&fleet).await?;
    let record = format!("{KV2}/data/{}", aro.record_path());
    fleet.rig.vault.delete(&record).await?;
    ends(&aro, &entry).await?;

    // The stand-in knows only kubeadmin, who here plays another admin.
    let aro = lose_kubeadmin_midway(&fleet, "stored").await?;
    let mut entry = aro.entry(&fleet).await?;
    let password = format!("{CANARY}-of-another-administrator");
    aro.site.member.oauth.install_kubeadmin(&password).await?;
    entry["password"] = password.into();
    fleet.publish(&aro.site.member, entry.clone()).await?;
    ends(&aro, &entry).await?;
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_former_user_whom_a_lost_hub_has_left_is_removed_by_a_new_request() -> Result<()> {
    let mut fleet = Fleet::start().await?;
    let ocm = cluster_manager(&fleet).await?;
    let rosa = Subject::rosa(&fleet, &ocm, "prod", KV2).await?;
    let refusal = Fault::Answer(503, "{}");
    (fleet.rig.taps).inject(move |call| (call.method == "DELETE").then(|| refusal.clone()));
    rosa.ask(&fleet, json!({"request": "1"})).await?;
    rosa.says(&fleet, FAILED, "the former one may still work")
        .await?;

    // The request was not in Git, and the cluster has no schedule.
    fleet.rig.kill();
    fleet.rig.taps.heal();
    force_delete(&fleet.kube, &rosa.publication).await?;
    rosa.ask(&fleet, Value::Null).await?;
    fleet.rig.restart(&[]).await?;
    for words in ["lost with a hub", "run `slipway rotate` again"] {
        rosa.says(&fleet, IMPOSSIBLE, words).await?;
    }
    assert!(rosa.accepts(&rosa.entry(&fleet).await?).await? && rosa.accepts(&rosa.first).await?);

    let only = vec![rosa.rotate(&fleet, "2").await?["username"].take()];
    assert_eq!(admins(&ocm, &rosa), [only.clone(), only]);
    assert!(!rosa.accepts(&rosa.first).await?);
    fleet.finish().await
}
