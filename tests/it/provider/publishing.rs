//! What a VaultPublication writes, and what it refuses to.

use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use testkit::kube::{condition, text};
use testkit::pki::Ca;
use testkit::wait;

use super::publication::{OWNER, Publication, conditions, values, vault_writes};
use super::rig::{CANARY, Rig, force_delete, vault_policy};

/// Waits until a KV version 1 entry holds `values(n)`, both marks and nothing else, and returns all
/// of it.
async fn wait_for_version_1_entry(rig: &Rig, it: &Publication, n: u32) -> Result<Value> {
    const HISTORY: &str = "slipway.crossplane.io/history";
    wait::until("the Vault entry", || async {
        let entry = rig
            .vault
            .read(&format!("{}/{}", it.mount, it.path))
            .await?
            .context("no entry")?["data"]
            .take();
        let mut expected = values(n);
        expected[OWNER] = "VaultPublication/prod".into();
        expected[HISTORY] = text(&entry[HISTORY]).into();
        ensure!(entry == expected, "it is {entry}");
        Ok(entry)
    })
    .await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn a_secret_is_followed_by_watch_with_one_version_per_change() -> Result<()> {
    let mut rig = Rig::new().await?;
    rig.restart(&["--poll-interval=1h"]).await?;
    let it = Publication::new(&rig, "prod");
    let object = it
        .publish(
            &rig,
            json!({"forProvider": {"owner": "hub/team-a/rosa/prod"}}),
        )
        .await?;
    let uid = rig.kube.get(&it.source).await?.context("no source")?["metadata"]["uid"].take();
    let status = json!({"mount": "secret", "path": it.path, "version": 1, "keys": ["password", "username"], "sourceUID": uid});
    assert_eq!(object["status"]["atProvider"], status);
    assert_eq!(
        object["metadata"]["annotations"]["crossplane.io/external-name"],
        format!("secret/{}", it.path)
    );
    assert_eq!(it.entry(&rig).await?, Some(values(1)));
    assert_eq!(
        it.metadata(&rig).await?["custom_metadata"][OWNER],
        "hub/team-a/rosa/prod"
    );

    rig.kube
        .patch(
            &it.source,
            &json!({"metadata": {"labels": {"no": "change"}}}),
        )
        .await?;
    // Going back to earlier values is a change like any other.
    for (version, password) in [(2, 2), (3, 1)] {
        it.set_source(&rig, &values(password)).await?;
        it.wait_for_version(&rig, version).await?;
        assert_eq!(it.entry(&rig).await?, Some(values(password)));
    }
    assert_eq!(it.metadata(&rig).await?["current_version"], 3);
    let updated = rig.wait_for_event(&it.object, "Normal Updated").await?;
    assert!(
        updated.ends_with("these keys differed: password"),
        "{updated}"
    );

    it.delete(&rig).await?;
    assert!(
        testkit::vault::is_deleted_whole(&it.metadata(&rig).await?),
        "old versions would stay readable"
    );
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn kv_version_1_is_detected_and_a_change_of_engine_is_followed() -> Result<()> {
    let rig = Rig::start().await?;
    let it = Publication {
        mount: "kv",
        ..Publication::new(&rig, "prod")
    };
    let object = it.publish(&rig, json!({})).await?;
    assert_eq!(object["status"]["atProvider"].get("version"), None);
    it.set_source(&rig, &values(2)).await?;
    wait_for_version_1_entry(&rig, &it, 2).await?;
    rig.wait_for_reconciles(&it.object, 2).await?;
    assert_eq!(vault_writes(&rig), 2);
    it.delete(&rig).await?;
    assert_eq!(it.entry(&rig).await?, None);

    rig.vault.mount_kv("team/upgraded", 1).await?;
    let policy = vault_policy("provider")?.replace("secret/", "team/upgraded/")
        + &vault_policy("provider-kv1")?.replace("kv/", "team/upgraded/");
    rig.use_token(&rig.vault.token_with_policy("upgraded", &policy).await?)
        .await?;
    let it = Publication {
        mount: "team/upgraded",
        ..it
    };
    it.publish(&rig, json!({})).await?;
    rig.vault
        .write(
            "sys/mounts/team/upgraded/tune",
            json!({"options": {"version": "2"}}),
        )
        .await?;
    it.wait_for_version(&rig, 1).await?;
    it.set_source(&rig, &values(2)).await?;
    it.wait_for_entry(&rig, &values(2)).await?;
    assert_eq!(
        it.metadata(&rig).await?["custom_metadata"][OWNER],
        "VaultPublication/prod"
    );

    // A version 2 write to a version 1 engine would succeed, below data/.
    it.annotate(&rig, "crossplane.io/paused", Some("true"))
        .await?;
    rig.kube
        .wait_for_reason(&it.object, "Synced", "ReconcilePaused")
        .await?;
    rig.vault.delete("sys/mounts/team/upgraded").await?;
    rig.vault.mount_kv("team/upgraded", 1).await?;
    it.annotate(&rig, "crossplane.io/paused", None).await?;
    it.wait_until_settled(&rig).await?;
    wait_for_version_1_entry(&rig, &it, 2).await?;
    assert_eq!(
        rig.vault
            .read(&format!("team/upgraded/data/{}", it.path))
            .await?,
        None
    );
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn nothing_is_published_until_the_source_is_whole() -> Result<()> {
    let rig = Rig::start().await?;
    let it = Publication::new(&rig, "prod");
    it.apply(
        &rig,
        json!({"forProvider": {"keys": ["username", "password"]}}),
    )
    .await?;
    let waiting = rig
        .kube
        .wait_for_reason(&it.object, "Ready", "SourceMissing")
        .await?;
    assert_eq!(
        conditions(&waiting),
        ["False SourceMissing", "True ReconcileSuccess"]
    );
    it.set_source(&rig, &json!({"username": "admin", "password": ""}))
        .await?;
    let waiting = rig
        .kube
        .wait_for_reason(&it.object, "Ready", "SourceIncomplete")
        .await?;
    assert!(text(&condition(&waiting, "Ready")["message"]).ends_with("has no value for password"));
    assert_eq!(vault_writes(&rig), 0);

    let mut more = values(1);
    more["unlisted"] = CANARY.into();
    it.set_source(&rig, &more).await?;
    it.wait_until_settled(&rig).await?;
    assert_eq!(it.entry(&rig).await?, Some(values(1)));
    rig.finish().await
}

/// ROSA names its console only once the first workers run, and a refresh of the Workspace then
/// brings it.
#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn a_late_console_only_delays_the_entry_and_its_loss_changes_nothing() -> Result<()> {
    let mut rig = Rig::new().await?;
    rig.restart(&["--poll-interval=1h"]).await?;
    let it = Publication::new(&rig, "prod");
    let outputs = |console: &str| json!({"consoleURL": console, "password": CANARY});
    it.set_source(&rig, &outputs("")).await?;
    it.apply(
        &rig,
        json!({"forProvider": {"keys": ["consoleURL", "password"]}}),
    )
    .await?;
    let waiting = rig
        .kube
        .wait_for_reason(&it.object, "Ready", "SourceIncomplete")
        .await?;
    assert_eq!(
        (conditions(&waiting)[1].as_str(), vault_writes(&rig)),
        ("True ReconcileSuccess", 0)
    );

    let whole = outputs("https://console.example.com");
    it.set_source(&rig, &whole).await?;
    assert_eq!(
        it.wait_until_settled(&rig).await?["status"]["atProvider"]["version"],
        1
    );
    it.set_source(&rig, &outputs("")).await?;
    assert_eq!(
        conditions(&it.wait_for_error(&rig, "no value for consoleURL").await?)[0],
        "True Available"
    );
    assert_eq!(it.entry(&rig).await?, Some(whole));
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn an_empty_partial_or_missing_source_leaves_good_data_ready() -> Result<()> {
    let rig = Rig::start().await?;
    let it = Publication::published(&rig, "prod").await?;
    let writes = vault_writes(&rig);
    for (source, words) in [
        (json!({}), "has no values"),
        (json!({"username": "other"}), "has no value for password"),
    ] {
        it.set_source(&rig, &source).await?;
        assert_eq!(
            conditions(&it.wait_for_error(&rig, words).await?),
            ["True Available", "False ReconcileError"]
        );
    }
    rig.kube
        .patch(&it.source, &json!({"data": {"password": "/w=="}}))
        .await?;
    it.wait_for_error(&rig, "key password of Secret").await?;
    rig.kube.delete(&it.source).await?;
    assert_eq!(
        conditions(&it.wait_for_error(&rig, "does not exist").await?)[0],
        "True Available"
    );
    assert_eq!(
        (vault_writes(&rig), it.entry(&rig).await?),
        (writes, Some(values(1)))
    );

    // Deletion needs no source.
    it.delete(&rig).await?;
    assert_eq!(it.entry(&rig).await?, None);
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn a_deleted_entry_is_not_repaired_from_a_partial_source() -> Result<()> {
    let rig = Rig::start().await?;
    let it = Publication::published(&rig, "prod").await?;
    it.set_source(&rig, &json!({"username": "admin"})).await?;
    it.wait_for_error(&rig, "has no value for password").await?;
    rig.vault
        .delete(&format!("secret/data/{}", it.path))
        .await?;
    rig.wait_for_reconciles(&it.object, 2).await?;
    assert_eq!(it.entry(&rig).await?, None);
    rig.kube
        .wait_for_reason(&it.object, "Ready", "SourceIncomplete")
        .await?;

    rig.vault
        .write(
            &format!("secret/undelete/{}", it.path),
            json!({"versions": [1]}),
        )
        .await?;
    rig.kube.wait_until_true(&it.object, "Ready").await?;
    assert_eq!(it.entry(&rig).await?, Some(values(1)));
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn a_restored_hub_does_not_put_an_old_password_back() -> Result<()> {
    let mut rig = Rig::start().await?;
    let it = Publication::new(&rig, "prod");
    let backup = it.publish(&rig, json!({})).await?;
    it.set_source(&rig, &values(2)).await?;
    it.wait_for_version(&rig, 2).await?;

    // From a snapshot of etcd the old status returns, and the UIDs are the same. From an export,
    // both are lost.
    for snapshot in [true, false] {
        rig.kill();
        if snapshot {
            rig.kube.patch_status(&it.object, &backup["status"]).await?;
        } else {
            force_delete(&rig.kube, &it.object).await?;
            rig.kube.delete(&it.source).await?;
            it.apply(&rig, json!({})).await?;
        }
        it.set_source(&rig, &values(1)).await?;
        rig.restart(&[]).await?;
        let held = it.wait_for_error(&rig, "superseded version 1").await?;
        assert_eq!(
            (
                conditions(&held)[0].as_str(),
                &held["status"]["atProvider"]["version"]
            ),
            ("True Available", &json!(2))
        );
        rig.wait_for_reconciles(&it.object, 3).await?;
        assert_eq!(it.entry(&rig).await?, Some(values(2)));
    }

    // Deleting the newest version does not make the old password current.
    rig.vault
        .delete(&format!("secret/data/{}", it.path))
        .await?;
    rig.kube
        .wait_for_reason(&it.object, "Ready", "SourceStale")
        .await?;
    assert_eq!(it.entry(&rig).await?, None);
    rig.vault
        .write(
            &format!("secret/undelete/{}", it.path),
            json!({"versions": [2]}),
        )
        .await?;
    rig.kube.wait_until_true(&it.object, "Ready").await?;

    it.set_source(&rig, &values(2)).await?;
    assert_eq!(
        it.wait_until_settled(&rig).await?["status"]["atProvider"]["version"],
        2
    );
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn an_old_password_does_not_replace_the_only_copy_of_the_new_one_on_kv_version_1()
-> Result<()> {
    let rig = Rig::start().await?;
    let it = Publication {
        mount: "kv",
        ..Publication::new(&rig, "prod")
    };
    it.publish(&rig, json!({})).await?;
    it.set_source(&rig, &values(2)).await?;
    let mut entry = wait_for_version_1_entry(&rig, &it, 2).await?;
    let mut put = async |n| {
        entry["password"] = values(n)["password"].take();
        rig.vault
            .write(&format!("kv/{}", it.path), entry.clone())
            .await
    };

    // Values that were only ever put in by hand are repaired, and are not held against the source.
    put(3).await?;
    let event = rig.wait_for_event(&it.object, "Warning Repaired").await?;
    assert!(event.ends_with("these keys differed: password"), "{event}");
    it.set_source(&rig, &values(3)).await?;
    wait_for_version_1_entry(&rig, &it, 3).await?;

    it.set_source(&rig, &values(1)).await?;
    assert_eq!(
        conditions(&it.wait_for_error(&rig, "holds superseded values").await?)[0],
        "True Available"
    );
    rig.wait_for_reconciles(&it.object, 2).await?;
    wait_for_version_1_entry(&rig, &it, 3).await?;

    put(1).await?;
    it.wait_until_settled(&rig).await?;
    wait_for_version_1_entry(&rig, &it, 1).await?;
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn an_altered_deleted_or_destroyed_entry_is_repaired() -> Result<()> {
    let rig = Rig::start().await?;
    let it = Publication::published(&rig, "prod").await?;
    let at = |part: &str| format!("secret/{part}/{}", it.path);
    let mut metadata = it.metadata(&rig).await?["custom_metadata"].take();
    metadata["cost-centre"] = "42".into();
    // A live version then has a deletion time, in the future.
    rig.vault
        .write(
            &at("metadata"),
            json!({"custom_metadata": metadata, "delete_version_after": "24h"}),
        )
        .await?;

    let altered =
        json!({"username": "admin", "password": format!("{CANARY}-by-hand"), "note": {"a": 1}});
    rig.vault.kv_put("secret", &it.path, altered).await?;
    it.wait_for_version(&rig, 3).await?;
    let event = rig.wait_for_event(&it.object, "Warning Repaired").await?;
    assert!(
        event.ends_with("had been altered in Vault; these keys differed: note, password"),
        "{event}"
    );

    rig.vault.delete(&at("data")).await?;
    it.wait_for_version(&rig, 4).await?;
    rig.wait_for_event(
        &it.object,
        &format!("Warning Repaired: secret/{} had been deleted", it.path),
    )
    .await?;
    rig.vault
        .write(&at("destroy"), json!({"versions": [4]}))
        .await?;
    it.wait_for_version(&rig, 5).await?;
    rig.wait_for_reconciles(&it.object, 2).await?;
    let metadata = it.metadata(&rig).await?;
    assert_eq!(
        (
            &metadata["current_version"],
            &metadata["custom_metadata"]["cost-centre"]
        ),
        (&json!(5), &json!("42"))
    );

    rig.vault
        .write(
            &at("metadata"),
            json!({"custom_metadata": {"only": "this"}}),
        )
        .await?;
    wait::until("the mark to return", || async {
        it.metadata(&rig).await?["custom_metadata"]
            .get(OWNER)
            .cloned()
            .context("not yet")
    })
    .await?;
    rig.vault.delete(&at("metadata")).await?;
    it.wait_for_version(&rig, 1).await?;
    assert_eq!(it.entry(&rig).await?, Some(values(1)));
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn a_name_can_be_used_again_on_a_mount_that_requires_check_and_set() -> Result<()> {
    let rig = Rig::start().await?;
    rig.vault.mount_kv("strict", 2).await?;
    rig.vault
        .write("strict/config", json!({"cas_required": true}))
        .await?;
    let policy = vault_policy("provider")?.replace("secret/", "strict/");
    rig.use_token(&rig.vault.token_with_policy("strict", &policy).await?)
        .await?;
    let it = Publication {
        mount: "strict",
        ..Publication::new(&rig, "prod")
    };
    for (owner, first) in [("first", 1), ("second", 3)] {
        assert_eq!(
            it.publish(&rig, json!({"forProvider": {"owner": owner}}))
                .await?["status"]["atProvider"]["version"],
            first
        );
        it.set_source(&rig, &values(2)).await?;
        it.wait_for_version(&rig, first + 1).await?;
        it.delete(&rig).await?;
    }
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn a_deleted_publications_versions_are_unreadable_until_someone_brings_them_back()
-> Result<()> {
    let rig = Rig::start().await?;
    let it = Publication {
        path: format!("clusters/{}/rosa/prod", rig.namespace),
        ..Publication::new(&rig, "prod")
    };
    it.publish(&rig, json!({})).await?;
    it.set_source(&rig, &values(2)).await?;
    it.wait_for_version(&rig, 2).await?;

    // A policy from before this right destroys nothing in its place.
    let shipped = vault_policy("provider")?;
    rig.use_token(
        &rig.vault
            .token_with_policy("earlier", &shipped.replace("/delete/", "/other/"))
            .await?,
    )
    .await?;
    rig.kube.delete(&it.object).await?;
    it.wait_for_error(&rig, "Vault denied POST secret/delete/")
        .await?;
    assert_eq!(it.entry(&rig).await?, Some(values(2)));
    rig.use_token(&rig.vault.token_with_policy("earlier", &shipped).await?)
        .await?;
    rig.kube.wait_until_gone(&it.object).await?;
    assert!(testkit::vault::is_deleted_whole(&it.metadata(&rig).await?));

    let on_call = rig
        .vault
        .token_with_policy("on-call", &vault_policy("break-glass")?)
        .await?;
    let (undelete, newest) = (
        format!("secret/undelete/{}", it.path),
        json!({"versions": [2]}),
    );
    assert_eq!(
        rig.vault
            .request_as(&on_call, http::Method::POST, &undelete, Some(newest))
            .await?
            .0,
        204
    );
    assert_eq!(it.entry(&rig).await?, Some(values(2)));

    // It is its owner's again, and no other's.
    it.apply(&rig, json!({"forProvider": {"owner": "another"}}))
        .await?;
    it.wait_for_error(&rig, "belongs to VaultPublication/prod")
        .await?;
    it.apply(&rig, json!({})).await?;
    assert_eq!(
        it.wait_until_settled(&rig).await?["status"]["atProvider"]["version"],
        2
    );
    assert_eq!(
        it.metadata(&rig).await?["custom_metadata"].get("slipway.crossplane.io/withdrawn"),
        None
    );
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn a_kubeconfig_with_long_nested_keys_exhausts_neither_memory_nor_the_stack() -> Result<()> {
    let rig = Rig::start().await?;
    let it = Publication::published(&rig, "prod").await?;
    let meter = testkit::meter::Meter(rig.provider().process.id());
    let before = meter.peak_mebibytes()?;
    for (depth, version) in [(15, 2), (60, 3)] {
        let nested = (0..depth).fold(
            json!(vec![0; 20_000]),
            |inner, _| json!({"k".repeat(1000): inner}),
        );
        let mut source = values(1);
        source["kubeconfig"] = nested.to_string().into();
        it.set_source(&rig, &source).await?;
        it.wait_for_version(&rig, version).await?;
    }
    rig.kube
        .wait_for_reason(&it.object, "CertificateFresh", "CertificateUnreadable")
        .await?;
    let growth = meter.peak_mebibytes()? - before;
    assert!(growth < 64.0, "it took {growth} MiB");
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn a_kubeconfigs_certificate_is_reported_and_warned_of_thirty_days_ahead() -> Result<()> {
    let rig = Rig::start().await?;
    let (it, ca) = (Publication::new(&rig, "prod"), Ca::new("cluster")?);
    it.apply(&rig, json!({})).await?;
    for (days, reason) in [
        (31, "CertificateValid"),
        (29, "CertificateExpiring"),
        (-1, "CertificateExpired"),
    ] {
        let expiry = Timestamp::from_second(Timestamp::now().as_second())?
            + SignedDuration::from_hours(24 * days);
        let chain = ca
            .client_until(
                "admin",
                UNIX_EPOCH + Duration::from_secs(expiry.as_second().try_into()?),
            )?
            .cert
            + ca.pem();
        let user = json!({"client-certificate-data": BASE64_STANDARD.encode(chain), "client-key-data": CANARY});
        it.set_source(
            &rig,
            &json!({"kubeconfig": rig.server.kubeconfig(user).to_string()}),
        )
        .await?;
        let object = rig
            .kube
            .wait_for_reason(&it.object, "CertificateFresh", reason)
            .await?;
        assert_eq!(
            object["status"]["atProvider"]["certificateExpiresAt"],
            expiry.to_string()
        );
        assert_eq!(conditions(&object)[0], "True Available");
        let series = format!(
            "slipway_certificate_expiry_timestamp_seconds{{name=\"prod\"}} {}",
            expiry.as_second()
        );
        rig.provider().wait_for_metric(&series).await?;
    }
    rig.wait_for_reconciles(&it.object, 3).await?;
    let warnings = rig
        .events(&it.object)
        .await?
        .into_iter()
        .filter(|event| event.starts_with("Warning Certificate"));
    assert_eq!(warnings.count(), 2);
    rig.finish().await
}
