//! Crossplane's managed-resource conventions, which the loop gives to every kind.

use anyhow::Result;
use serde_json::json;
use testkit::kube::{Ref, condition, secret};

use super::publication::{Publication, conditions, values, vault_writes};
use super::rig::{API, CANARY, Rig};

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn a_paused_object_is_left_alone_even_when_deleted() -> Result<()> {
    let rig = Rig::start().await?;
    let (annotated, emptied) = (
        Publication::published(&rig, "a").await?,
        Publication::published(&rig, "b").await?,
    );
    let clock = Publication::published(&rig, "clock").await?;
    annotated
        .annotate(&rig, "crossplane.io/paused", Some("true"))
        .await?;
    emptied
        .apply(&rig, json!({"managementPolicies": []}))
        .await?;
    let writes = vault_writes(&rig);
    for it in [&annotated, &emptied] {
        let paused = rig
            .kube
            .wait_for_reason(&it.object, "Synced", "ReconcilePaused")
            .await?;
        assert_eq!(
            conditions(&paused),
            ["True Available", "False ReconcilePaused"]
        );
        it.set_source(&rig, &values(2)).await?;
    }
    rig.kube.delete(&annotated.object).await?;
    rig.wait_for_reconciles(&clock.object, 3).await?;
    assert_eq!(vault_writes(&rig), writes);

    annotated
        .annotate(&rig, "crossplane.io/paused", None)
        .await?;
    rig.kube.wait_until_gone(&annotated.object).await?;
    assert_eq!(annotated.entry(&rig).await?, None);
    emptied.apply(&rig, json!({})).await?;
    emptied.wait_for_entry(&rig, &values(2)).await?;
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn policies_decide_what_is_created_updated_and_deleted() -> Result<()> {
    let rig = Rig::start().await?;
    let it = Publication::new(&rig, "prod");
    it.set_source(&rig, &values(1)).await?;
    it.apply(&rig, json!({"managementPolicies": ["Create"]}))
        .await?;
    it.wait_for_error(&rig, "includes Observe").await?;
    it.apply(&rig, json!({"managementPolicies": ["Observe", "Update"]}))
        .await?;
    assert_eq!(
        conditions(&it.wait_for_error(&rig, "does not allow Create").await?)[0],
        "False NotFound"
    );
    assert_eq!(vault_writes(&rig), 0);

    it.publish(&rig, json!({"managementPolicies": ["Observe", "Create"]}))
        .await?;
    it.set_source(&rig, &values(2)).await?;
    rig.wait_for_reconciles(&it.object, 2).await?;
    it.delete(&rig).await?;
    assert_eq!(it.entry(&rig).await?, Some(values(1)));

    it.publish(&rig, json!({"deletionPolicy": "Orphan"}))
        .await?;
    // Orphaning needs no Vault.
    rig.vault.seal().await?;
    it.delete(&rig).await?;
    rig.vault.unseal().await?;
    assert_eq!(it.entry(&rig).await?, Some(values(1)));

    it.publish(
        &rig,
        json!({"deletionPolicy": "Orphan", "managementPolicies": ["Observe", "Delete"]}),
    )
    .await?;
    it.delete(&rig).await?;
    assert_eq!(it.entry(&rig).await?, None);
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn observe_only_describes_anyones_entry_and_needs_no_source() -> Result<()> {
    let rig = Rig::start().await?;
    let it = Publication::new(&rig, "prod");
    it.apply(&rig, json!({"managementPolicies": ["Observe"]}))
        .await?;
    it.wait_for_error(&rig, "does not exist").await?;
    rig.vault.kv_put("secret", &it.path, values(7)).await?;
    let status =
        json!({"mount": "secret", "path": it.path, "version": 1, "keys": ["password", "username"]});
    assert_eq!(
        it.wait_until_settled(&rig).await?["status"]["atProvider"],
        status
    );
    it.delete(&rig).await?;
    assert_eq!(vault_writes(&rig), 0);
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn deletion_waits_for_other_finalizers_and_keeps_them() -> Result<()> {
    let rig = Rig::start().await?;
    let it = Publication::new(&rig, "prod");
    it.apply(&rig, json!({})).await?;
    rig.kube
        .patch(
            &it.object,
            &json!({"metadata": {"finalizers": ["example.com/hold"]}}),
        )
        .await?;
    let ours = "finalizer.managedresource.crossplane.io";
    assert_eq!(
        it.publish(&rig, json!({})).await?["metadata"]["finalizers"],
        json!(["example.com/hold", ours])
    );

    rig.kube.delete(&it.object).await?;
    let waiting = rig
        .kube
        .wait_for_reason(&it.object, "Ready", "Deleting")
        .await?;
    assert_eq!(
        condition(&waiting, "Ready")["message"],
        "waiting for the finalizer example.com/hold to be removed"
    );
    assert_eq!(it.entry(&rig).await?, Some(values(1)));
    rig.kube
        .patch(&it.object, &json!({"metadata": {"finalizers": [ours]}}))
        .await?;
    rig.kube.wait_until_gone(&it.object).await?;
    assert_eq!(it.entry(&rig).await?, None);
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn annotations_ask_for_a_reconcile_now_or_for_more_frequent_ones() -> Result<()> {
    let mut rig = Rig::new().await?;
    rig.restart(&["--poll-interval=1h"]).await?;
    let it = Publication::published(&rig, "prod").await?;
    rig.vault.kv_put("secret", &it.path, values(9)).await?;
    it.annotate(&rig, "crossplane.io/reconcile-requested-at", Some("now"))
        .await?;
    rig.kube
        .wait_for(&it.object, "the echo", |object| {
            object["status"]["lastHandledReconcileAt"] == "now"
        })
        .await?;
    assert_eq!(it.entry(&rig).await?, Some(values(1)));

    it.annotate(&rig, "crossplane.io/poll-interval", Some("1s"))
        .await?;
    rig.wait_for_reconciles(&it.object, 2).await?;
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn a_provider_config_outlives_its_users() -> Result<()> {
    let rig = Rig::start().await?;
    let config = Ref::cluster(API, "ProviderConfig", "default");
    let (first, last) = (
        Publication::published(&rig, "a").await?,
        Publication::published(&rig, "b").await?,
    );
    let used = rig
        .kube
        .wait_for(&config, "two users", |config| {
            config["status"]["users"] == 2
        })
        .await?;
    assert_eq!(
        used["metadata"]["finalizers"],
        json!(["in-use.crossplane.io"])
    );

    rig.kube.delete(&config).await?;
    rig.kube
        .wait_for_reason(&config, "Terminating", "InUse")
        .await?;
    first.delete(&rig).await?;
    rig.kube
        .wait_for(&config, "one user", |config| config["status"]["users"] == 1)
        .await?;
    last.delete(&rig).await?;
    assert_eq!(last.entry(&rig).await?, None);
    rig.kube.wait_until_gone(&config).await?;

    // An object that never wrote anything does not need its ProviderConfig in order to go.
    first.apply(&rig, json!({})).await?;
    rig.kube
        .wait_for_reason(&first.object, "Ready", "ProviderConfigNotFound")
        .await?;
    first.delete(&rig).await?;
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn a_hundred_reconciles_and_a_restart_write_nothing() -> Result<()> {
    let mut rig = Rig::start().await?;
    let it = Publication::published(&rig, "prod").await?;
    rig.kube
        .wait_for(
            &Ref::cluster(API, "ProviderConfig", "default"),
            "a user",
            |it| it["status"]["users"] == 1,
        )
        .await?;
    rig.wait_for_reconciles(&it.object, 1).await?;
    let writes = rig.taps.writes();
    rig.restart(&["--poll-interval=5ms"]).await?;
    rig.wait_for_reconciles(&it.object, 100).await?;
    assert_eq!(rig.taps.writes(), writes);
    assert_eq!(it.metadata(&rig).await?["current_version"], 1);
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn only_the_secrets_that_are_named_are_ever_read() -> Result<()> {
    let rig = Rig::start().await?;
    rig.kube
        .create(&secret(&rig.namespace, "unrelated", &[("key", CANARY)]))
        .await?;
    let it = Publication::published(&rig, "prod").await?;
    rig.wait_for_reconciles(&it.object, 3).await?;

    let (listings, reads): (Vec<_>, Vec<_>) = rig
        .taps
        .calls(|call| call.path.contains("/secrets"))
        .into_iter()
        .partition(|call| call.path.ends_with("/secrets"));
    assert!(listings.len() >= 2, "a list and a watch");
    for listing in listings {
        assert!(
            listing.headers["Accept"]
                .to_str()?
                .contains("as=PartialObjectMetadata")
        );
    }
    let names: Vec<_> = reads
        .iter()
        .filter_map(|call| call.path.rsplit('/').next())
        .filter(|name| *name != "prod")
        .collect();
    assert_eq!(names, ["vault-token"], "the token is read once");
    rig.finish().await
}
