//! Taking over clusters that somebody else has built.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use testkit::azure::Login;
use testkit::kube::text;

use super::cluster::{Cluster, FIRST_SECRET, GROUP};
use super::hub::{FLEET, Hub, same};
use super::rosa::names;
use super::rosa_updates::{pool, sign_on};

const ADD_ADMIN: [&str; 2] = [
    "POST clusters/*/groups/*/users",
    "POST clusters/*/identity_providers",
];

/// Has somebody else build the cluster with `patch`, and gives the fields that adopt it.
pub fn plant(cluster: &Cluster<'_>, patch: Value) -> Value {
    let (hub, name) = (cluster.hub, &cluster.name);
    let mut fields = json!({"apiServerVisibility": "Public", "ingressVisibility": "Public"});
    if cluster.is_aro() {
        hub.azure.plant(GROUP, name, patch);
        for unset in ["resourceGroupName", "network", "servicePrincipal"] {
            fields[unset] = Value::Null;
        }
    } else {
        hub.ocm.plant(name, patch);
    }
    fields["adopt"] = json!({"id": cluster.in_cloud()["id"]});
    fields
}

fn with(fields: &Value, changes: Value) -> Value {
    let mut fields = fields.clone();
    for (key, value) in changes.as_object().into_iter().flatten() {
        fields[key] = value.clone();
    }
    fields
}

async fn register(hub: &Hub, name: &str, labels: Value, api_url: &str) -> Result<()> {
    let metadata = json!({"name": name, "labels": labels});
    let spec = json!({"managedClusterClientConfigs": [{"url": api_url}]});
    let registered =
        json!({"apiVersion": FLEET, "kind": "ManagedCluster", "metadata": metadata, "spec": spec});
    hub.kube.apply(&registered).await.map(drop)
}

/// Makes two objects for one cluster at once, and checks that exactly one gets it.
async fn race<'a>(objects: [&'a Cluster<'a>; 2], fields: &Value) -> Result<[&'a Cluster<'a>; 2]> {
    let [one, other] = objects;
    tokio::try_join!(one.create(fields.clone()), other.create(fields.clone()))?;
    let is_decided = |it: &Value| {
        let seen = &it["status"]["atProvider"];
        seen["outputs"]["usable"] == true || seen["failure"]["reason"] == "AlreadyManaged"
    };
    let has_won = one.wait_for("a decision", is_decided).await?["failure"].is_null();
    let [winner, loser] = if has_won { [one, other] } else { [other, one] };
    winner.settled().await?;
    loser
        .fails("AlreadyManaged", "another claim or object")
        .await?;
    Ok([winner, loser])
}

pub async fn of_aro(hub: &Hub) -> Result<()> {
    let cluster = Cluster::aro(hub).await?;
    let (name, login) = (&cluster.name, Login::fake(&cluster.name));
    let principal = json!({"clientId": cluster.client_id(), "clientSecret": FIRST_SECRET});
    let mut fields = plant(
        &cluster,
        json!({"tags": {"theirs": "kept"}, "properties": {"servicePrincipalProfile": principal}}),
    );
    fields["servicePrincipal"] =
        json!({"clientIDRef": cluster.key("id"), "clientSecretRef": cluster.key("secret")});
    register(hub, "known-by-its-address", json!({}), &login.api_url).await?;

    cluster
        .create(with(
            &fields,
            json!({"adopt": {"id": format!("{}-typo", text(&fields["adopt"]["id"]))}}),
        ))
        .await?;
    cluster.fails("NotFound", "correct the id").await?;
    cluster
        .edit(with(
            &fields,
            json!({"fips": true, "version": "4.20.3", "tags": {"team": "a"}}),
        ))
        .await?;
    for difference in [
        "fips is true, and the cluster has false",
        "version is 4.20.3",
        "tags has team=a",
    ] {
        cluster.fails("ClusterDiffers", difference).await?;
    }
    ensure!(
        cluster.connection().await.is_err(),
        "its credentials were published"
    );
    let seen = cluster
        .change(json!({"fips": false, "version": null, "tags": null}))
        .await?;
    same(&seen["outputs"]["hubName"], json!("known-by-its-address"))?;
    same(
        &cluster.connection().await?["password"],
        json!(login.password),
    )?;
    cluster.is_silent().await?;
    same(cluster.writes(), json!([]))?;

    let sets = json!([{"name": "worker", "count": 3}, {"name": "later", "count": 4}]);
    hub.azure
        .edit(name, json!({"properties": {"workerProfilesStatus": sets}}))?;
    let counts_all = |it: &Value| it["status"]["atProvider"]["outputs"]["unmanagedWorkers"] == "7";
    cluster.wait_for("the later MachineSet", counts_all).await?;

    cluster.edit(json!({"tags": {"team": "a"}})).await?;
    cluster
        .reaches(
            || cluster.in_cloud()["tags"].take(),
            json!({"theirs": "kept", "team": "a"}),
        )
        .await?;
    cluster.delete().await?;
    same(hub.azure.writes(name), json!([format!("PATCH {name}")]))
}

pub async fn of_aro_that_goes_with_its_object(hub: &Hub) -> Result<()> {
    let (cluster, rival) = (Cluster::aro(hub).await?, Cluster::aro(hub).await?);
    let mut fields = plant(&cluster, json!({}));
    fields["adopt"]["destroyWithObject"] = true.into();
    let [winner, loser] = race([&cluster, &rival], &fields).await?;
    loser.delete().await?;
    same(cluster.writes(), json!([]))?;
    winner.delete().await?;
    same(cluster.in_cloud(), Value::Null)
}

pub async fn of_rosa(hub: &Hub) -> Result<()> {
    let (cluster, rival) = (Cluster::rosa(hub).await?, Cluster::rosa(hub).await?);
    let (ocm, name) = (&hub.ocm, &cluster.name);
    let fields = plant(&cluster, json!({}));
    ocm.add(name, "identity_providers", json!({"name": "theirs"}))?;
    let labels = json!({"clusterID": cluster.in_cloud()["external_id"]});
    register(hub, "known-by-its-id", labels, "https://elsewhere.invalid").await?;

    let differing =
        json!({"apiServerVisibility": "Private", "machinePools": {"apps": pool("m5.xlarge")}});
    cluster.create(with(&fields, differing)).await?;
    for difference in [
        "apiServerVisibility is Private, and the cluster has Public",
        "would create the pool apps",
    ] {
        cluster.fails("ClusterDiffers", difference).await?;
    }
    same(cluster.writes(), json!([]))?;
    let seen = cluster
        .change(with(&fields, json!({"machinePools": null})))
        .await?;
    same(&seen["outputs"]["hubName"], json!("known-by-its-id"))?;
    let admin = cluster.working_admin().await?;
    rival.create(fields).await?;
    rival
        .fails("AlreadyManaged", "another claim or object")
        .await?;
    rival.delete().await?;
    cluster.is_silent().await?;
    same(cluster.writes(), json!(ADD_ADMIN))?;

    cluster.store_secret("canary-client").await?;
    cluster
        .edit(with(
            &sign_on(&cluster, "company"),
            json!({"machinePools": {"apps": pool("m5.xlarge")}}),
        ))
        .await?;
    let providers = || names(ocm.list(name, "identity_providers"));
    cluster
        .reaches(providers, json!(["theirs", admin, "company"]))
        .await?;
    cluster.finds_its_cluster_again().await?;
    // This is what a rotation of the password adds.
    let rotated = format!("{admin}-0123abcd");
    let users = json!({"users": {"items": [{"username": rotated}]}});
    let provider = json!({"name": rotated, "type": "HTPasswdIdentityProvider", "htpasswd": users});
    ocm.add(name, "identity_providers", provider)?;
    ocm.add(name, "groups/cluster-admins/users", json!({"id": rotated}))?;
    cluster.delete().await?;
    same(providers(), json!(["theirs"]))?;
    same(ocm.list(name, "groups/cluster-admins/users"), json!([]))?;
    same(ocm.list(name, "node_pools").len(), json!(2))?;
    same(&cluster.in_cloud()["state"], json!("ready"))
}

pub async fn of_classic_rosa_that_goes_with_its_object(hub: &Hub) -> Result<()> {
    let cluster = Cluster::rosa(hub).await?;
    let mut fields = plant(&cluster, json!({"hypershift": {"enabled": false}}));
    fields["adopt"]["destroyWithObject"] = true.into();
    cluster.create(fields).await?;
    cluster
        .fails(
            "ClusterDiffers",
            "controlPlaneType is Hosted, and the cluster has Classic",
        )
        .await?;
    cluster
        .change(json!({"controlPlaneType": "Classic"}))
        .await?;
    cluster.working_admin().await?;
    let writes = cluster.writes();
    for (edit, undo, cause) in [
        (
            json!({"version": "4.19.21"}),
            json!({"version": null}),
            "upgrades are not managed",
        ),
        (
            json!({"machinePools": {"apps": pool("m5.xlarge")}}),
            json!({"machinePools": null}),
            "pools are not managed",
        ),
    ] {
        cluster.edit(edit).await?;
        cluster.fails("InvalidSpec", cause).await?;
        cluster.change(undo).await?;
    }
    same(cluster.writes(), json!(writes))?;
    cluster.destroy().await
}

pub async fn waits_for_an_update_that_aro_needs(hub: &Hub) -> Result<()> {
    let cluster = Cluster::aro(hub).await?;
    let fields = plant(&cluster, json!({}));
    hub.azure.age(&cluster.name, 300)?;
    cluster.create(fields).await?;
    cluster.fails("ClusterDiffers", "az aro update").await?;
    // This leaves the cluster as an update would, with no request that counts as a write.
    hub.azure.age(&cluster.name, -300)?;
    cluster.settled().await?;
    cluster.delete().await?;
    same(cluster.writes(), json!([]))
}

pub async fn of_the_hub_itself_is_refused(hub: &Hub) -> Result<()> {
    let cluster = Cluster::rosa(hub).await?;
    let fields = plant(&cluster, json!({}));
    let labels = json!({"clusterID": cluster.in_cloud()["external_id"], "local-cluster": "true"});
    register(hub, "the-hub", labels, "https://hub.invalid").await?;
    cluster.create(fields).await?;
    cluster.fails("AlreadyManaged", "the hub itself").await?;
    cluster.delete().await?;
    same(cluster.writes(), json!([]))
}

pub async fn of_rosa_with_external_authentication_is_refused(hub: &Hub) -> Result<()> {
    let cluster = Cluster::rosa(hub).await?;
    let fields = plant(&cluster, json!({"external_auth_config": {"enabled": true}}));
    cluster.create(fields).await?;
    cluster
        .fails("NotOffered", "external authentication")
        .await?;
    cluster.delete().await?;
    same(cluster.writes(), json!([]))
}

pub async fn of_a_pool_waits_until_it_needs_no_upgrade(hub: &Hub) -> Result<()> {
    let cluster = Cluster::rosa(hub).await?;
    let version = |number: &str| json!({"id": format!("openshift-v{number}"), "raw_id": number});
    let fields = plant(&cluster, json!({"version": version("4.19.21")}));
    let machines = json!({"instance_type": "m5.xlarge", "root_volume": {"size": 300}});
    for mut pool in [
        json!({"id": "apps", "replicas": 2, "version": version("4.19.20")}),
        json!({"id": "theirs", "autoscaling": {"min_replica": 1, "max_replica": 7}}),
    ] {
        (pool["subnet"], pool["aws_node_pool"]) = ("subnet-0a".into(), machines.clone());
        hub.ocm.add(&cluster.name, "node_pools", pool)?;
    }
    let described = json!({"version": "4.19.21", "machinePools": {"apps": pool("m5.xlarge")}});
    cluster.create(with(&fields, described)).await?;
    cluster
        .fails("ClusterDiffers", "would upgrade the pool apps")
        .await?;
    hub.ocm.edit(
        &cluster.name,
        "node_pools/apps",
        json!({"version": version("4.19.21")}),
    )?;
    let seen = cluster.settled().await?;
    // These are the two first workers, and as many as the other pool can grow to.
    same(&seen["outputs"]["unmanagedWorkers"], json!("9"))?;
    same(cluster.writes(), json!(ADD_ADMIN))?;
    cluster.delete().await
}
