//! What a teardown leaves in Vault when the cluster's publication has not come back to a new hub.

use anyhow::Result;
use serde_json::{Value, json};
use slipway_api::claim::Progress;
use slipway_api::provider::VaultEntryRef;
use slipway_api::record_copy::{ComposedObject, Leaves, Presence};
use slipway_clients::vault::RotationRecord;

use super::{Cluster, read, request_at, usual_place};
use crate::provider::publication::OWNER;
use crate::provider::rig::{API, CANARY, Rig};

async fn plant(rig: &Rig, entry: &VaultEntryRef, owner: &str, values: Value) -> Result<()> {
    rig.vault.kv_put(&entry.mount, &entry.path, values).await?;
    let metadata = format!("{}/metadata/{}", entry.mount, entry.path);
    let marks = json!({"custom_metadata": {OWNER: owner}});
    rig.vault.write(&metadata, marks).await.map(drop)
}

/// Deletes the claim of an adopted cluster that has this record of rotations. Gives where that was.
async fn tear_down(rig: &Rig, claim: &str, rotations: &str) -> Result<VaultEntryRef> {
    let (cluster, place) = (Cluster::new(rig, claim), usual_place());
    let mut request = request_at(&place);
    cluster
        .write(rig, Progress::Published, &place, &request)
        .await?;
    cluster.wait_until_copied(rig).await?;
    let login = place.entry(&cluster.owner());
    plant(rig, &login, &cluster.owner(), json!({"password": CANARY})).await?;
    let record = RotationRecord::below(&login);
    let document = json!({"format": "1", "json": rotations});
    plant(rig, &record, RotationRecord::OWNER, document).await?;

    let publication = ComposedObject {
        api_version: API.into(),
        kind: "VaultPublication".into(),
        name: cluster.identity.name.clone(),
        presence: Presence::Awaited,
        ..ComposedObject::default()
    };
    request.objects.insert("publication".into(), publication);
    request.leaves = Leaves::Network;
    cluster
        .write(rig, Progress::Published, &place, &request)
        .await?;
    rig.kube.delete(&cluster.map).await?;
    rig.kube.wait_until_gone(&cluster.map).await?;
    for entry in [&login, &record] {
        assert!(read(rig, entry).await?.is_null(), "{entry} is left");
    }
    Ok(record)
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn a_record_that_may_hold_the_only_password_can_be_undeleted() -> Result<()> {
    let rig = Rig::start().await?;
    let unpublished = json!({"pending": {
        "login": {"username": "kubeadmin", "password": format!("{CANARY}-new")},
        "hash": "",
        "formerUsername": "kubeadmin",
        "startedAt": "2027-01-01T00:00:00Z",
    }});
    let unpublished = unpublished.to_string();
    for (claim, rotations) in [("pending", unpublished.as_str()), ("damaged", "{")] {
        let record = tear_down(&rig, claim, rotations).await?;
        let undelete = format!("{}/undelete/{}", record.mount, record.path);
        rig.vault.write(&undelete, json!({"versions": [1]})).await?;
        assert_eq!(read(&rig, &record).await?["json"], rotations, "{claim}");
    }

    let record = tear_down(&rig, "finished", r#"{"request": "1"}"#).await?;
    let metadata = rig.vault.kv_metadata(&record.mount, &record.path).await?;
    assert!(metadata.is_none());
    rig.finish().await
}
