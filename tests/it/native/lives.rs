//! Whole lives of clusters, which between them make every kind of write. Each step waits for its
//! effect in the cloud and not for a status, so a life can be interrupted anywhere.

use anyhow::Result;
use serde_json::{Value, json};
use testkit::kube::text;
use testkit::wait::until;

use super::adoption::plant;
use super::cluster::{Cluster, FIRST_SECRET};
use super::hub::{Hub, same};
use super::rosa_updates::{pool, sign_on};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Life {
    Aro,
    Rosa,
    AdoptedRosa,
}

const BOUNDARY: &str = "arn:aws:iam::aws:policy/PowerUserAccess";

impl Life {
    pub const ALL: [Self; 3] = [Self::Aro, Self::Rosa, Self::AdoptedRosa];

    pub async fn prepare(self, hub: &Hub) -> Result<Cluster<'_>> {
        match self {
            Self::Aro => Cluster::aro(hub).await,
            Self::Rosa | Self::AdoptedRosa => Cluster::rosa(hub).await,
        }
    }

    /// Makes the object, changes it in every way, and deletes it. Gives what the clouds had before
    /// the deletion, without names and ids. `lost` is the number of OIDC configurations that stay.
    pub async fn live(self, cluster: &Cluster<'_>, lost: usize) -> Result<Value> {
        let end = match self {
            Self::Aro => aro(cluster).await?,
            Self::Rosa => rosa(cluster).await?,
            Self::AdoptedRosa => return adopted_rosa(cluster).await,
        };
        cluster.destroy_leaving(lost).await?;
        Ok(serde_json::from_str(
            &end.to_string().replace(&cluster.name, "NAME"),
        )?)
    }
}

async fn aro(cluster: &Cluster<'_>) -> Result<Value> {
    const SECOND: &str = "canary-second";
    let (azure, name) = (&cluster.hub.azure, &cluster.name);
    cluster
        .create(json!({"version": "4.20.3", "pullSecretRef": cluster.key("id")}))
        .await?;
    let first = cluster.settled().await?["outputs"]["principalDigest"].take();
    cluster.edit(json!({"tags": {"team": "a"}})).await?;
    cluster
        .reaches(|| cluster.in_cloud()["tags"]["team"].take(), json!("a"))
        .await?;
    azure.set_principal(&cluster.client_id(), &[FIRST_SECRET, SECOND]);
    cluster.store_secret(SECOND).await?;
    cluster
        .reaches(|| json!(azure.client_secret(name)), json!(SECOND))
        .await?;
    until("Azure to confirm the secret", || async {
        let outputs = &cluster.settled().await?["outputs"];
        same(
            [
                outputs["principalDigest"] == "pending" || outputs["principalDigest"] == first,
                outputs["provisioningState"] == "Succeeded",
            ],
            json!([false, true]),
        )
    })
    .await?;
    azure.age(name, 300)?;
    let connection = until("the renewed kubeconfig", || async {
        let connection = cluster.connection().await?;
        same(connection["kubeconfig"].contains("renewal 1"), json!(true)).map(|()| connection)
    })
    .await?;
    cluster.settled().await?;
    same(cluster.count("PUT"), json!(1))?;
    let found = cluster.in_cloud();
    Ok(json!([found["tags"], found["properties"], connection]))
}

async fn rosa(cluster: &Cluster<'_>) -> Result<Value> {
    let (hub, name) = (cluster.hub, &cluster.name);
    let ocm = &hub.ocm;
    let each = |list: &str, pointer: &str| -> Value {
        ocm.list(name, list)
            .iter()
            .map(|it| json!(it.pointer(pointer)))
            .collect()
    };
    cluster.store_secret("canary-first").await?;
    let mut fields = sign_on(cluster, "company");
    slipway_api::merge(
        &mut fields,
        json!({
            "version": "4.19.20", "workers": {"count": 2}, "tags": {"old": "x"},
            "machinePools": {"apps": pool("m5.xlarge"), "old": pool("m5.xlarge")},
        }),
    );
    cluster.create(fields).await?;
    cluster
        .reaches(
            || each("node_pools", "/id"),
            json!(["apps", "old", "workers"]),
        )
        .await?;
    same(cluster.working_admin().await?, json!("cluster-admin"))?;

    let ingress = format!("ingresses/{}", text(&each("ingresses", "/id")[0]));
    ocm.edit(name, &ingress, json!({"listening": "external"}))?;
    cluster.store_secret("canary-second").await?;
    hub.kube.delete(&cluster.connection_secret()).await?;
    let admin = cluster.working_admin().await?;
    cluster.edit(json!({
        "version": "4.19.21", "channel": "stable-4.20", "billingAccount": "210987654321", "workers": {"count": 3},
        "proxy": {"httpsProxy": "http://proxy.invalid", "trustBundle": "certificates"},
        "machinePools": {"apps": {"replicas": null, "min": 1, "max": 3, "labels": {"tier": "web"}}, "old": null},
        "tags": {"old": null, "team": "a"}, "permissionsBoundary": BOUNDARY,
    }))
    .await?;
    let upgrades = |of: &str| each(&format!("{of}/upgrade_policies"), "/version");
    cluster
        .reaches(|| upgrades("control_plane"), json!(["4.19.21"]))
        .await?;
    cluster
        .edit(json!({"version": "4.20.3", "acknowledgeUpgradeTo": "4.20"}))
        .await?;
    cluster
        .reaches(|| upgrades("control_plane"), json!(["4.20.3"]))
        .await?;
    ocm.finish_upgrades(name);
    let of_pools = || json!([upgrades("node_pools/apps"), upgrades("node_pools/workers")]);
    cluster
        .reaches(of_pools, json!([["4.20.3"], ["4.20.3"]]))
        .await?;
    ocm.finish_upgrades(name);

    same(cluster.count("POST clusters"), json!(1))?;
    same(cluster.working_admin().await?, json!(admin))?;
    let mut found = cluster.in_cloud();
    let issuer = text(&found["aws"]["sts"]["oidc_config"]["id"]).to_owned();
    let own = json!({"id": null, "external_id": null, "creation_timestamp": null, "htpasswd": null, "properties": {"slipway_admin": null}});
    slipway_api::merge(&mut found, own);
    let mut roles = Vec::new();
    for role in cluster.role_names().await? {
        roles.push(hub.moto.role(&role).await?);
    }
    let mut providers = ocm.list(name, "identity_providers");
    providers.sort_by_key(|it| text(&it["name"]).to_owned());
    let providers = Vec::from_iter(providers.iter().map(|it| [&it["name"], &it["open_id"]]));
    let end = json!({
        "cluster": found, "roles": roles, "pools": ocm.list(name, "node_pools"), "providers": providers,
        "ingresses": each("ingresses", "/listening"), "gates": each("gate_agreements", "/version_gate"),
    });
    Ok(serde_json::from_str(
        &end.to_string()
            .replace(&issuer, "ISSUER")
            .replace(&admin, "ADMIN"),
    )?)
}

async fn adopted_rosa(cluster: &Cluster<'_>) -> Result<Value> {
    let (ocm, name) = (&cluster.hub.ocm, &cluster.name);
    let logins = || {
        ["identity_providers", "groups/cluster-admins/users"].map(|list| ocm.list(name, list).len())
    };
    let fields = plant(cluster, json!({}));
    let before = cluster.in_cloud();
    cluster.create(fields).await?;
    cluster.settled().await?;
    cluster.working_admin().await?;
    let end = json!(logins());
    cluster.delete().await?;
    same(logins(), json!([0, 0]))?;
    same(cluster.in_cloud(), before)?;
    Ok(end)
}
