//! The kind VersionCheck.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use testkit::azure::OPERATORS;
use testkit::kube::Ref;

use super::cluster::Cluster;
use super::hub::{Hub, same};
use crate::provider::rig::API;

/// Makes a VersionCheck in place of a cluster's own object, with the same ProviderConfig.
async fn check<'a>(cluster: &Cluster<'a>, mut fields: Value) -> Result<Cluster<'a>> {
    let (hub, name) = (cluster.hub, cluster.name.clone());
    fields["clusterKind"] = json!(cluster.at.kind);
    let spec = json!({"forProvider": fields, "providerConfigRef": {"name": name}});
    let object = json!({"apiVersion": API, "kind": "VersionCheck", "metadata": {"name": name}, "spec": spec});
    let at = Ref::of(&hub.kube.create(&object).await?);
    Ok(Cluster { hub, name, at })
}

pub async fn are_checked_with_azure(hub: &Hub) -> Result<()> {
    let check = check(&Cluster::aro(hub).await?, json!({"version": "4.19.99"})).await?;
    check.fails("InvalidSpec", "location is not set").await?;
    check.edit(json!({"location": "eastus"})).await?;
    check.fails("VersionNotOffered", "use one of").await?;
    check.change(json!({"version": "4.19.20"})).await?;

    check.edit(json!({"operators": ["ingress"]})).await?;
    check
        .fails("VersionNotOffered", "exactly these operators")
        .await?;
    ensure!(!check.is_ready().await?, "it has stayed ready");
    check.change(json!({"operators": OPERATORS})).await?;
    check.delete().await?;
    same(check.writes(), json!([]))
}

pub async fn are_checked_with_the_cluster_manager(hub: &Hub) -> Result<()> {
    let check = check(&Cluster::rosa(hub).await?, json!({"version": "4.20.16"})).await?;
    check
        .fails("VersionNotOffered", "in the channel group stable")
        .await?;
    check.change(json!({"channel": "fast-4.20"})).await?;
    check.delete().await?;
    same(check.writes(), json!([]))
}
