//! Asking Vault, keeping the copy, and stopping for another hub.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use slipway_api::addresses::AddressPool;
use slipway_api::claim::Progress;
use slipway_api::provider::EXTERNAL_NAME;
use slipway_api::record_copy::{
    ComposedObject, CopyRequest, FENCED, Leaves, NetworkRequest, RECORD_KEY, REPLY_KEY, REQUEST_KEY,
};
use testkit::kube::{Ref, Scope, secret, text};
use testkit::wait;

use super::{Cluster, read, request_at, usual_place};
use crate::provider::publication::OWNER;
use crate::provider::rig::{CANARY, Rig, force_delete};

const EC2: &str = "ec2.aws.upbound.io/v1beta1";
const PROTECTION: &str = "protection.crossplane.io/v1beta1";
const PAUSED: &str = "/metadata/annotations/crossplane.io~1paused";

/// Asks for one of two ranges.
fn from_pool() -> CopyRequest {
    let pool = AddressPool {
        ranges: vec!["10.64.0.0/19".into()],
        prefix_length: 20,
    };
    CopyRequest {
        network: NetworkRequest {
            field: Some("spec.machineCidr".into()),
            pool: Some(pool),
            assign_clear_of: Some(Vec::new()),
            ..NetworkRequest::default()
        },
        ..request_at(&usual_place())
    }
}

async fn claim(rig: &Rig, name: &str) -> Result<Cluster> {
    let cluster = Cluster::new(rig, name);
    cluster
        .write(rig, Progress::Recorded, &usual_place(), &from_pool())
        .await?;
    Ok(cluster)
}

async fn range_of(rig: &Rig, cluster: &Cluster) -> Result<String> {
    let range = cluster.wait_until_copied(rig).await?.range;
    Ok(range.context("no range")?.to_string())
}

/// A VPC with an id, and the Usage that names it.
async fn plant_vpc(rig: &Rig, cluster: &Cluster) -> Result<Ref> {
    let kinds = [
        (EC2, "VPC", Scope::Cluster),
        (PROTECTION, "ClusterUsage", Scope::Cluster),
    ];
    rig.kube.install_upstream(&kinds).await?;
    let name = format!("{}-vpc", cluster.identity.name);
    let mut metadata = cluster.metadata(&name, None);
    let end = json!({"apiVersion": EC2, "kind": "VPC", "resourceRef": {"name": name}});
    let usage = json!({"apiVersion": PROTECTION, "kind": "ClusterUsage", "metadata": metadata, "spec": {"of": end, "by": end}});
    rig.kube.apply(&usage).await?;
    metadata["annotations"] =
        json!({EXTERNAL_NAME: "vpc-1", "crossplane.io/composition-resource-name": "vpc"});
    let spec = json!({"forProvider": {"region": "eu-west-1"}});
    let vpc = json!({"apiVersion": EC2, "kind": "VPC", "metadata": metadata, "spec": spec});
    Ok(Ref::of(&rig.kube.apply(&vpc).await?))
}

fn with_vpc(vpc: &Ref, range: &str) -> Result<CopyRequest> {
    let mut request = request_at(&usual_place());
    request.network.network.ranges = vec![range.parse()?];
    let object = ComposedObject {
        api_version: EC2.into(),
        kind: "VPC".into(),
        name: vpc.name.clone(),
        external_name: Some("vpc-1".into()),
        ..ComposedObject::default()
    };
    request.objects.insert("vpc".into(), object);
    Ok(request)
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn a_new_claim_waits_for_vault_and_is_refused_if_only_its_credentials_are_there() -> Result<()>
{
    let rig = Rig::start().await?;
    let cluster = Cluster::new(&rig, "lost");
    let entry = usual_place().entry(&cluster.owner());
    rig.vault
        .kv_put("secret", &entry.path, json!({"password": CANARY}))
        .await?;
    let marks = json!({"custom_metadata": {OWNER: cluster.owner()}});
    rig.vault
        .write(&format!("secret/metadata/{}", entry.path), marks)
        .await?;

    rig.vault.seal().await?;
    claim(&rig, "lost").await?;
    let waiting = cluster.wait_for_problem(&rig, "VaultSealed").await?;
    ensure!(
        waiting.contains("unseal") && cluster.reply(&rig).await?.awaits_vault,
        "{waiting}"
    );
    rig.vault.unseal().await?;
    let refusal = cluster.wait_for_problem(&rig, "ClusterExists").await?;
    ensure!(
        refusal.contains(&format!("vault kv delete -mount=secret {}", entry.path)),
        "{refusal}"
    );
    ensure!(cluster.reply(&rig).await?.copied.is_none());

    rig.kube.delete(&cluster.map).await?;
    rig.kube.wait_until_gone(&cluster.map).await?;
    ensure!(read(&rig, &entry).await?["password"] == CANARY);

    // The remedy for a cluster that is gone.
    claim(&rig, "lost").await?;
    cluster.wait_for_problem(&rig, "ClusterExists").await?;
    rig.vault
        .delete(&format!("secret/data/{}", entry.path))
        .await?;
    ensure!(cluster.wait_until_copied(&rig).await?.copied.is_some());
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn a_range_is_held_across_restarts_until_its_network_is_gone() -> Result<()> {
    let (mut rig, place) = (Rig::new().await?, usual_place());
    // A released cluster of an earlier release, which has neither a request nor a copy.
    let old = Cluster::new(&rig, "old");
    let vpc = plant_vpc(&rig, &old).await?;
    let fixed = json!({"machineCidr": "10.64.0.0/20"});
    rig.kube
        .apply(&old.manifest(Progress::Published, &place, fixed))
        .await?;
    let first = claim(&rig, "first").await?;
    rig.restart(&[]).await?;
    assert_eq!(range_of(&rig, &first).await?, "10.64.16.0/20");
    old.wait_until_copied(&rig).await?;
    assert_eq!(
        old.copy(&rig, &place).await?["request"]["objects"]["vpc"]["externalName"],
        "vpc-1"
    );

    rig.restart(&[]).await?;
    let second = claim(&rig, "second").await?;
    second
        .wait_for_problem(&rig, "AddressPoolExhausted")
        .await?;
    let free = r#"slipway_address_pool_free_ranges{pool="10.64.0.0/19",prefix_length="20"} 0"#;
    rig.provider().wait_for_metric(free).await?;
    let writes = rig.taps.writes();
    rig.wait_for_reconciles(&old.map, 2).await?;
    assert_eq!(rig.taps.writes(), writes, "settled records cause no writes");

    old.write(
        &rig,
        Progress::Published,
        &place,
        &with_vpc(&vpc, "10.64.0.0/20")?,
    )
    .await?;
    rig.kube.delete(&old.map).await?;
    rig.wait_for_reconciles(&old.map, 2).await?;
    ensure!(old.copy(&rig, &place).await?.is_object() && second.reply(&rig).await?.range.is_none());
    rig.kube.delete(&vpc).await?;
    assert_eq!(range_of(&rig, &second).await?, "10.64.0.0/20");
    rig.kube.wait_until_gone(&old.map).await?;
    let copy = place.copy_entry(&old.owner());
    ensure!(rig.vault.kv_metadata("secret", &copy.path).await?.is_none());

    // An adopted cluster outlives its claim, and holds its range until an operator says otherwise.
    let mut adopted = with_vpc(&vpc, "10.64.0.0/20")?;
    adopted.leaves = Leaves::Network;
    second
        .write(&rig, Progress::Published, &place, &adopted)
        .await?;
    rig.kube.delete(&second.map).await?;
    rig.kube.wait_until_gone(&second.map).await?;
    claim(&rig, "second").await?;
    second.wait_for_problem(&rig, "NameTaken").await?;
    rig.kube.delete(&second.map).await?;
    rig.kube.wait_until_gone(&second.map).await?;
    let third = claim(&rig, "third").await?;
    third.wait_for_problem(&rig, "AddressPoolExhausted").await?;
    let left = place.copy_entry(&second.owner());
    rig.vault
        .delete(&format!("secret/metadata/{}", left.path))
        .await?;
    assert_eq!(range_of(&rig, &third).await?, "10.64.0.0/20");
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn a_record_that_is_newer_than_its_copy_but_not_its_heir_is_replaced_by_it() -> Result<()> {
    let (mut rig, place) = (Rig::start().await?, usual_place());
    let cluster = Cluster::new(&rig, "prod");
    let request = with_vpc(&plant_vpc(&rig, &cluster).await?, "10.64.0.0/20")?;
    let inputs = secret(
        &rig.namespace,
        &format!("{}-inputs", cluster.identity.name),
        &[("password", CANARY)],
    );
    rig.kube.apply(&inputs).await?;
    cluster
        .write(&rig, Progress::Published, &place, &request)
        .await?;
    cluster.wait_until_copied(&rig).await?;
    let record = cluster.copy(&rig, &place).await?["record"].take();

    rig.kill();
    force_delete(&rig.kube, &cluster.map).await?;
    rig.kube.delete(&Ref::of(&inputs)).await?;
    rig.restart(&[]).await?;
    // The second time, a pass of the function that was under way writes over the restored record.
    for _ in 0..2 {
        claim(&rig, "prod").await?;
        wait::until("the record to come back", || async {
            let map = rig.kube.get(&cluster.map).await?.context("no record")?;
            let request: CopyRequest = serde_json::from_str(text(&map["data"][REQUEST_KEY]))?;
            ensure!(map["data"][RECORD_KEY] == record && request.awaited().count() == 1);
            ensure!(
                cluster.copy(&rig, &place).await?["request"]["restoration"]
                    == json!(request.restoration)
            );
            Ok(())
        })
        .await?;
        assert_eq!(cluster.copy(&rig, &place).await?["record"], record);
    }
    ensure!(rig.kube.get(&Ref::of(&inputs)).await?.is_some());

    // Only now does a backup bring an object that the earlier hub had paused.
    let vpc = Ref::cluster(EC2, "VPC", &request.objects["vpc"].name);
    rig.wait_for_reconciles(&cluster.map, 2).await?;
    let fence =
        json!({"metadata": {"annotations": {"crossplane.io/paused": "true", FENCED: "true"}}});
    rig.kube.patch(&vpc, &fence).await?;
    let is_running = |object: &Value| object.pointer(PAUSED).is_none();
    rig.kube.wait_for(&vpc, "no pause", is_running).await?;

    // A claim that is deleted before it has taken everything up leaves the copy.
    rig.kube.delete(&vpc).await?;
    rig.kube.delete(&cluster.map).await?;
    rig.kube.wait_until_gone(&cluster.map).await?;
    assert_eq!(cluster.copy(&rig, &place).await?["record"], record);
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn a_hub_pauses_its_resources_while_another_may_manage_them() -> Result<()> {
    let (rig, place) = (Rig::start().await?, usual_place());
    let cluster = Cluster::new(&rig, "prod");
    let vpc = plant_vpc(&rig, &cluster).await?;
    cluster
        .write(
            &rig,
            Progress::Published,
            &place,
            &with_vpc(&vpc, "10.64.0.0/20")?,
        )
        .await?;
    cluster.wait_until_copied(&rig).await?;
    let is_paused = |object: &Value| object.pointer(PAUSED).is_some();

    // The new hub has taken the login over, so this one cannot even read the index.
    let token = rig
        .kube
        .get(&Ref::secret(&rig.namespace, "vault-token"))
        .await?;
    rig.use_token("revoked").await?;
    let doubt = cluster.wait_for_problem(&rig, "VaultLoginFailed").await?;
    ensure!(doubt.contains("Its resources are paused"), "{doubt}");
    rig.kube.wait_for(&vpc, "a pause", is_paused).await?;
    let token = testkit::kube::secret_data(&token.context("no token")?);
    rig.use_token(&token["value"]).await?;
    rig.kube
        .wait_for(&vpc, "no pause", |it| !is_paused(it))
        .await?;

    let entry = place.index_entry(&rig.namespace);
    let take_over = async |since: jiff::Timestamp| {
        let mut index: Value = serde_json::from_str(text(&read(&rig, &entry).await?["json"]))?;
        (index["hub"], index["since"]) = (json!("another"), json!(since.to_string()));
        let data = json!({"format": "1", "json": index.to_string()});
        rig.vault.kv_put("secret", &entry.path, data).await
    };
    take_over(jiff::Timestamp::UNIX_EPOCH).await?;
    let refusal = cluster.wait_for_problem(&rig, "OtherHub").await?;
    rig.kube.wait_for(&vpc, "a pause", is_paused).await?;
    let publication = cluster.publish(&rig, &place).await?;
    rig.kube
        .wait_for_reason(&publication, "Ready", "OtherHub")
        .await?;

    let hub = refusal
        .rsplit_once("hub=")
        .context("no command")?
        .1
        .trim_end_matches(['`', '.']);
    let metadata = json!({"namespace": rig.namespace, "name": "slipway-takeover"});
    let confirmation = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"hub": hub}});
    // The other hub has torn the cluster down meanwhile.
    let copy = place.copy_entry(&cluster.owner());
    rig.vault
        .delete(&format!("secret/metadata/{}", copy.path))
        .await?;
    rig.kube.create(&confirmation).await?;
    let gone = cluster.wait_for_problem(&rig, "ClusterMissing").await?;
    ensure!(
        gone.contains("still-exists=true")
            && is_paused(&rig.kube.get(&vpc).await?.unwrap_or_default())
    );
    let exists =
        json!({"metadata": {"annotations": {"slipway.crossplane.io/still-exists": "true"}}});
    rig.kube.patch(&cluster.map, &exists).await?;
    rig.kube
        .wait_for(&vpc, "no pause", |it| !is_paused(it))
        .await?;

    // That confirmation does not count against a later takeover.
    take_over(jiff::Timestamp::now()).await?;
    let refusal = cluster.wait_for_problem(&rig, "OtherHub").await?;
    ensure!(
        refusal.contains("delete the earlier ConfigMap"),
        "{refusal}"
    );
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn a_tenants_imitation_of_a_record_gets_no_range_and_no_copy() -> Result<()> {
    let rig = Rig::start().await?;
    let (forged, tenant) = (
        Cluster::new(&rig, "forged"),
        format!("{}-tenant", rig.namespace),
    );
    rig.kube.create_namespace(&tenant).await?;
    let mut map = forged.manifest(
        Progress::Published,
        &usual_place(),
        json!({"machineCidr": "10.64.0.0/16"}),
    );
    map["metadata"]["namespace"] = tenant.into();
    map["data"][REQUEST_KEY] = from_pool().to_text().into();
    let at = Ref::of(&rig.kube.create(&map).await?);
    let path = rig.kube.path(&at).await?;
    wait::until("the provider to read it", || async {
        ensure!(
            rig.taps
                .count(|call| call.path == path && call.status == 200)
                > 0
        );
        Ok(())
    })
    .await?;

    let real = claim(&rig, "real").await?;
    assert_eq!(range_of(&rig, &real).await?, "10.64.0.0/20");
    ensure!(rig.kube.get(&at).await?.unwrap_or_default()["data"][REPLY_KEY].is_null());
    ensure!(forged.copy(&rig, &usual_place()).await?.is_null());
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn a_new_hub_finds_a_cluster_whose_move_has_not_begun() -> Result<()> {
    let mut rig = Rig::start().await?;
    let (cluster, old) = (Cluster::new(&rig, "prod"), usual_place());
    cluster
        .write(&rig, Progress::Network, &old, &request_at(&old))
        .await?;
    cluster.wait_until_copied(&rig).await?;
    // Without a composite, the record goes and its copy stays.
    let released = json!({"metadata": {"ownerReferences": null}});
    rig.kube.patch(&cluster.map, &released).await?;
    rig.kube.delete(&cluster.map).await?;
    rig.kube.wait_until_gone(&cluster.map).await?;
    rig.restart(&[]).await?;

    let new = super::place("default", "secret", "clusters/moved");
    let request = CopyRequest {
        move_from: Some(old),
        ..request_at(&new)
    };
    cluster
        .write(&rig, Progress::default(), &new, &request)
        .await?;
    let is_restored = |map: &Value| text(&map["data"][REQUEST_KEY]).contains("restoration");
    rig.kube
        .wait_for(&cluster.map, "the record from Vault", is_restored)
        .await?;
    assert_eq!(cluster.copy(&rig, &new).await?, Value::Null);
    rig.finish().await
}
