//! Changes to a running ROSA cluster.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use testkit::kube::text;
use testkit::wait::until;

use super::cluster::Cluster;
use super::hub::{Hub, same};
use super::rosa::names;

const CONTROL_PLANE: &str = "control_plane/upgrade_policies";

pub fn pool(size: &str) -> Value {
    json!({"size": size, "disk": 300, "replicas": 2})
}

pub fn sign_on(cluster: &Cluster<'_>, name: &str) -> Value {
    json!({"signOn": {
        "name": name, "issuer": "https://login.invalid", "clientID": "openshift",
        "clientSecretRef": cluster.key("secret"), "claims": {"email": ["email"]},
    }})
}

/// The three parts share a cluster, because each new one costs some eighty calls to IAM.
pub async fn pools_and_settings_follow_the_spec(hub: &Hub) -> Result<()> {
    let cluster = Cluster::rosa(hub).await?;
    cluster
        .create(json!({"machinePools": {"apps": pool("m5.xlarge")}}))
        .await?;
    pools(&cluster).await?;
    proxy(&cluster).await?;
    identity_providers(&cluster).await?;
    cluster.is_silent().await?;
    cluster.destroy().await
}

async fn pools(cluster: &Cluster<'_>) -> Result<()> {
    let (ocm, name) = (&cluster.hub.ocm, &cluster.name);
    let ids = || {
        ocm.list(name, "node_pools")
            .iter()
            .map(|it| it["id"].clone())
            .collect()
    };
    let edit = |pools: Value| cluster.edit(json!({"machinePools": pools}));
    cluster.reaches(ids, json!(["apps", "workers"])).await?;

    let taints = json!([{"key": "only", "value": "apps", "effect": "NoSchedule"}]);
    edit(json!({"apps": {"replicas": null, "min": 1, "max": 4, "labels": {"tier": "web"}, "taints": taints}})).await?;
    let apps = || {
        let pool = ocm.get(name, "node_pools/apps");
        json!([
            pool["replicas"],
            pool["autoscaling"]["max_replica"],
            pool["labels"],
            pool["taints"]
        ])
    };
    cluster
        .reaches(apps, json!([null, 4, {"tier": "web"}, taints]))
        .await?;
    let batch = json!({"size": "m5.xlarge", "disk": 300, "spot": true, "min": 0, "max": 2});
    edit(json!({"batch": batch})).await?;
    let spot = || {
        let pool = ocm.get(name, "node_pools/batch");
        let is_spot = pool["aws_node_pool"]["spot_market_options"].is_object();
        json!([
            is_spot,
            pool["replicas"],
            pool["autoscaling"]["max_replica"]
        ])
    };
    cluster.reaches(spot, json!([true, null, 2])).await?;
    // This is how a pool falls asleep.
    edit(json!({"batch": {"replicas": 0, "min": null, "max": null}})).await?;
    cluster.reaches(spot, json!([true, 0, null])).await?;
    edit(json!({"batch": null})).await?;
    cluster.reaches(ids, json!(["apps", "workers"])).await?;
    edit(json!({"apps": {"size": "m6i.xlarge"}})).await?;
    cluster.fails("PoolRefused", "which cannot change").await?;

    // The pool that was to make way stays, for as long as its successor is refused.
    ocm.refuse_machine_type(name, Some("p5.48xlarge"));
    edit(json!({"apps": null, "gpu": pool("p5.48xlarge")})).await?;
    let seen = cluster.fails("PoolRefused", "p5.48xlarge").await?;
    same(&seen["failure"]["pools"], json!(["gpu"]))?;
    same(ids(), json!(["apps", "workers"]))?;
    ensure!(
        cluster.is_ready().await?,
        "a refused pool has made it unready"
    );

    // Somebody makes by hand the pool that was refused. It is theirs, also once the spec drops it.
    let machines = json!({"instance_type": "g5.xlarge"});
    let theirs =
        json!({"id": "gpu", "subnet": "subnet-0a", "replicas": 1, "aws_node_pool": machines});
    cluster
        .while_paused(async || ocm.add(name, "node_pools", theirs))
        .await?;
    cluster.fails("NotOurs", "made by somebody else").await?;
    same(ids(), json!(["apps", "gpu", "workers"]))?;
    ocm.refuse_pool_deletes(name, Some("The pool is being upgraded"));
    edit(json!({"gpu": null})).await?;
    cluster.fails("PoolNotDeleted", "being upgraded").await?;
    ocm.lift_faults(name);
    cluster
        .reaches(ids, json!(["gpu", "workers"]))
        .await
        .map(drop)
}

async fn proxy(cluster: &Cluster<'_>) -> Result<()> {
    let (ocm, name) = (&cluster.hub.ocm, &cluster.name);
    let proxy = || {
        let found = cluster.in_cloud();
        json!([
            found["proxy"]["https_proxy"],
            found["additional_trust_bundle"]
        ])
    };
    ocm.refuse_updates(name, Some("The proxy cannot be reached"));
    cluster
        .edit(json!({"proxy": {"httpsProxy": "http://proxy.invalid", "trustBundle": "first"}}))
        .await?;
    cluster.fails("ProxyRefused", "cannot be reached").await?;
    ocm.refuse_updates(name, None);
    cluster
        .reaches(proxy, json!(["http://proxy.invalid", "REDACTED"]))
        .await?;
    cluster
        .change(json!({"proxy": {"trustBundle": "second"}}))
        .await?;
    let last = cluster.hub.writes(name).pop().map(|call| call.body);
    same(
        last,
        json!({"kind": "Cluster", "additional_trust_bundle": "second"}),
    )?;
    cluster
        .edit(json!({"proxy": {"httpsProxy": "", "trustBundle": ""}}))
        .await?;
    cluster.reaches(proxy, json!(["", ""])).await.map(drop)
}

async fn identity_providers(cluster: &Cluster<'_>) -> Result<()> {
    let (ocm, name) = (&cluster.hub.ocm, &cluster.name);
    let providers = || ocm.list(name, "identity_providers");
    let secret = || providers().pop().unwrap_or_default()["open_id"]["client_secret"].take();
    cluster.store_secret("canary-first").await?;
    ocm.refuse_identity_providers(name, Some("The issuer does not take canary-first"));
    cluster.edit(sign_on(cluster, "theirs")).await?;
    cluster
        .fails("CloudRefused", "does not take [hidden]")
        .await?;
    cluster
        .while_paused(async || ocm.add(name, "identity_providers", json!({"name": "theirs"})))
        .await?;
    cluster.fails("NotOurs", "somebody else has added").await?;

    ocm.refuse_identity_providers(name, None);
    cluster.edit(sign_on(cluster, "company")).await?;
    cluster.reaches(secret, json!("canary-first")).await?;
    cluster.store_secret("canary-second").await?;
    cluster.reaches(secret, json!("canary-second")).await?;
    same(
        names(providers()),
        json!(["cluster-admin", "theirs", "company"]),
    )?;
    cluster.edit(json!({"signOn": null})).await?;
    cluster
        .reaches(|| names(providers()), json!(["cluster-admin", "theirs"]))
        .await
        .map(drop)
}

pub async fn upgrades_pass_their_gates(hub: &Hub) -> Result<()> {
    let cluster = Cluster::rosa(hub).await?;
    let (ocm, name) = (&hub.ocm, &cluster.name);
    let scheduled = |list: &str| -> Value {
        ocm.list(name, list)
            .iter()
            .map(|it| it["version"].clone())
            .collect()
    };
    let of_pools = || {
        json!(
            ["apps", "theirs", "workers"]
                .map(|id| scheduled(&format!("node_pools/{id}/upgrade_policies")))
        )
    };
    cluster
        .create(json!({"version": "4.19.20", "machinePools": {"apps": pool("m5.xlarge")}}))
        .await?;
    cluster.settled().await?;
    ocm.add(
        name,
        "node_pools",
        json!({"id": "theirs", "subnet": "subnet-0a", "replicas": 1}),
    )?;

    cluster.edit(json!({"version": "4.19.99"})).await?;
    cluster
        .fails("UpgradeNotOffered", "On offer: 4.19.21, 4.20.3")
        .await?;
    cluster.edit(json!({"version": "4.19.21"})).await?;
    cluster
        .reaches(|| scheduled(CONTROL_PLANE), json!(["4.19.21"]))
        .await?;
    cluster.edit(json!({"version": "4.19.20"})).await?;
    cluster
        .reaches(|| scheduled(CONTROL_PLANE), json!([]))
        .await?;

    cluster
        .edit(json!({"version": "4.20.3", "channel": "stable-4.20"}))
        .await?;
    cluster
        .fails("UpgradeNotAcknowledged", "Some APIs have been removed")
        .await?;
    same(ocm.list(name, "gate_agreements"), json!([]))?;
    cluster
        .edit(json!({"acknowledgeUpgradeTo": "4.20"}))
        .await?;
    cluster
        .reaches(|| scheduled(CONTROL_PLANE), json!(["4.20.3"]))
        .await?;

    // One that Red Hat cancels is scheduled again, and one that fails waits for a person.
    let states = || {
        ocm.list(name, CONTROL_PLANE)
            .iter()
            .map(|it| it["state"]["value"].clone())
            .collect()
    };
    ocm.set_upgrade_state(name, "cancelled", "");
    cluster.reaches(states, json!(["scheduled"])).await?;
    ocm.set_upgrade_state(name, "failed", "An operator is degraded");
    cluster
        .fails("UpgradeFailed", "An operator is degraded")
        .await?;
    let failed = ocm.list(name, CONTROL_PLANE).remove(0);
    ocm.remove(name, &format!("{CONTROL_PLANE}/{}", text(&failed["id"])));
    cluster.reaches(states, json!(["scheduled"])).await?;
    ocm.set_upgrade_state(name, "started", "");
    cluster.polled().await?;
    same([states(), of_pools()], json!([["started"], [[], [], []]]))?;

    ocm.finish_upgrades(name);
    cluster
        .reaches(of_pools, json!([["4.20.3"], [], ["4.20.3"]]))
        .await?;
    ocm.finish_upgrades(name);
    until("the new versions", || async {
        let outputs = &cluster.settled().await?["outputs"];
        same(
            [
                &outputs["version"],
                &outputs["workerVersion"],
                &outputs["channel"],
            ],
            json!(["4.20.3", "4.20.3", "stable-4.20"]),
        )
    })
    .await?;
    cluster.finds_its_cluster_again().await?;
    cluster.destroy().await
}
