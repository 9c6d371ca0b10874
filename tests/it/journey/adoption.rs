//! A claim takes over a cluster that somebody else has built, and leaves it running when it goes.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use testkit::kube::{Ref, condition, is_true, secret, text};
use testkit::world::{Builder, World, profile};
use testkit::{cloud, hub, wait};

use super::arrival::{self, Arrival};
use super::{departure, order};

/// The name under which the hub already has the ARO cluster.
const OLD_HUB_NAME: &str = "registered-by-hand";

pub struct Adoption<'a> {
    world: &'a World,
    namespace: String,
    /// The cluster's name in its cloud.
    name: String,
    id: Value,
    /// A claim that describes the cluster as it is.
    manifest: Value,
    claim: Ref,
}

/// Plants a cluster in each cloud, and claims it with a mistake.
pub async fn begin(world: &World) -> Result<(Adoption<'_>, Adoption<'_>)> {
    let public = json!({"location": "eastus", "apiServerVisibility": "Public", "ingressVisibility": "Public"});
    let aro = Adoption::plant(world, "Aro", json!({}), public).await?;
    let network = json!({"aws": {"subnet_ids": ["subnet-0a1b2c3d4e5f60001"]}});
    let rosa = Adoption::plant(world, "Rosa", network, json!({"region": "us-east-2"})).await?;
    tokio::try_join!(
        aro.is_refused("workers.count", json!({"workers": {"count": 5}})),
        rosa.is_refused("requireImdsV2", json!({"requireImdsV2": true}))
    )?;
    Ok((aro, rosa))
}

/// The cluster is in the fleet already, and keeps its entry there.
pub async fn of_an_aro_cluster(adoption: Adoption<'_>) -> Result<Arrival> {
    let (world, registered) = (adoption.world, adoption.register_by_hand().await?);
    let arrival = adoption.take_over().await?;
    ensure!(
        arrival.managed_cluster["metadata"]["uid"] == registered["metadata"]["uid"],
        "the cluster is now {}",
        Ref::of(&arrival.managed_cluster)
    );
    let imports = world.hub.knobs(OLD_HUB_NAME, |knobs| knobs.imports.len());
    ensure!(imports == 1, "the cluster was imported {imports} times");

    adoption.refuses_a_second_claim().await?;
    adoption.leave(&arrival).await?;
    let writes = world.clusters.native.writes(&adoption.name);
    ensure!(writes.is_empty(), "Azure got {writes:?}");
    Ok(arrival)
}

/// The cluster gets an admin for as long as the claim lives, and a pool that stays.
pub async fn of_a_rosa_cluster(adoption: Adoption<'_>) -> Result<Arrival> {
    let world = adoption.world;
    let (ocm, name) = (&world.clusters.native.ocm, &adoption.name);
    let arrival = adoption.take_over().await?;
    let is_for_admin = |write: &String| {
        write.contains("/identity_providers") || write.contains("/groups/cluster-admins/")
    };
    let writes = ocm.writes(name);
    ensure!(writes.iter().all(is_for_admin), "{writes:?}");

    let first_pools = ocm.list(name, "node_pools");
    let pool = json!({"spec": {"machinePools": {"apps": {"count": 2}}}});
    world.kube.patch(&adoption.claim, &pool).await?;
    let has_pool = || async {
        let pool = ocm.get(name, "node_pools/apps-0");
        ensure!(pool["replicas"] == 2, "{pool}");
        Ok(())
    };
    wait::until("the claim's pool", has_pool).await?;

    adoption.refuses_a_second_claim().await?;
    adoption.leave(&arrival).await?;
    has_pool().await?;
    let pools = ocm.list(name, "node_pools");
    ensure!(
        !first_pools.is_empty() && first_pools.iter().all(|pool| pools.contains(pool)),
        "the cluster's own pools have changed: {pools:#?}"
    );
    let logins = ocm.list(name, "identity_providers");
    ensure!(logins.is_empty(), "the admin is still there: {logins:?}");
    Ok(arrival)
}

impl<'a> Adoption<'a> {
    async fn plant(world: &'a World, kind: &str, cluster: Value, mut spec: Value) -> Result<Self> {
        let slug = kind.to_lowercase();
        let (namespace, name) = (format!("heirs-{slug}"), format!("legacy-{slug}"));
        let id = world.clusters.native.plant(kind, &name, cluster).await?["id"].take();
        spec["adopt"] = json!({"id": id});
        let manifest = json!({
            "apiVersion": "crossplane.redhat-cop.com/v1alpha1",
            "kind": kind,
            "metadata": {"namespace": namespace, "name": "legacy"},
            "spec": spec,
        });
        world.kube.create_namespace(&namespace).await?;
        Ok(Self {
            world,
            namespace,
            name,
            id,
            claim: Ref::of(&manifest),
            manifest,
        })
    }

    /// Imports the cluster as a hub's administrator does, and gives its ManagedCluster.
    async fn register_by_hand(&self) -> Result<Value> {
        let (world, at) = (self.world, hub::managed_cluster(OLD_HUB_NAME));
        let outputs = world.clusters.native.outputs(&self.name);
        let address = json!({"url": outputs.context("not planted")?["apiURL"]});
        world
            .kube
            .create(&json!({
                "apiVersion": at.api_version,
                "kind": at.kind,
                "metadata": {"name": at.name},
                "spec": {"hubAcceptsClient": true, "managedClusterClientConfigs": [address]},
            }))
            .await?;
        let kubeconfig = world.clusters.of(&self.claim.kind).kubeconfig()?;
        let login = [("kubeconfig", kubeconfig.as_str())];
        let login = secret(OLD_HUB_NAME, "auto-import-secret", &login);
        wait::until("the cluster's namespace", || world.kube.create(&login)).await?;
        let has_joined = |cluster: &Value| is_true(cluster, "ManagedClusterJoined");
        world.wait_for(&at, "it to join", has_joined).await
    }

    /// The claim is not allowed at first. Once it is, it stops at the `mistake` in `field`.
    async fn is_refused(&self, field: &str, mistake: Value) -> Result<()> {
        let (world, kube) = (self.world, &self.world.kube);
        let mut mistaken = self.manifest.clone();
        slipway_api::merge(&mut mistaken["spec"], mistake);
        kube.apply(&mistaken).await?;
        self.stops(&self.claim, "Accepted", "OutsideLimits", "limits.adoptable")
            .await?;
        let has_looked =
            |object: &Value| Builder::is_cluster(object) && order::belongs_to(object, &self.claim);
        let history = world.mirror.history();
        ensure!(!history.iter().any(|change| has_looked(&change.object)));

        let limits = json!({"limits": {"adoptable": [self.id]}});
        kube.apply(&profile(&self.namespace, limits)).await?;
        // Crossplane does not watch settings, and an edit saves waiting for its next look.
        let look = json!({"metadata": {"annotations": {"example.com/look": "again"}}});
        kube.patch(&self.claim, &look).await?;
        self.stops(&self.claim, "ClusterReady", "ClusterDiffers", field)
            .await?;
        let writes = world.clusters.native.writes(&self.name);
        ensure!(writes.is_empty(), "a cluster that differs got {writes:?}");

        Ok(())
    }

    /// Corrects the mistake.
    async fn take_over(&self) -> Result<Arrival> {
        let world = self.world;
        world.kube.apply(&self.manifest).await?;
        let arrival = arrival::arrives(world, &self.claim, Some(&self.name)).await?;
        let mut objects = world.mirror.objects();
        objects.retain(|it| cloud::is_cloud_resource(it) && order::belongs_to(it, &self.claim));
        ensure!(objects.is_empty(), "a network was composed: {objects:#?}");
        Ok(arrival)
    }

    async fn refuses_a_second_claim(&self) -> Result<()> {
        let world = self.world;
        let writes = world.clusters.native.writes(&self.name);
        let mut second = self.manifest.clone();
        second["metadata"]["name"] = "second".into();
        let second = Ref::of(&world.kube.create(&second).await?);
        self.stops(&second, "ClusterReady", "AlreadyManaged", "another claim")
            .await?;
        world.kube.delete(&second).await?;
        departure::all_gone(world, &second).await?;
        let first = world.kube.get(&self.claim).await?.unwrap_or_default();
        ensure!(is_true(&first, "Ready"), "{:#}", first["status"]);
        ensure!(
            world.clusters.native.writes(&self.name) == writes,
            "the second claim wrote to the cluster"
        );
        Ok(())
    }

    async fn leave(&self, arrival: &Arrival) -> Result<()> {
        let world = self.world;
        world.kube.delete(&self.claim).await?;
        departure::all_gone(world, &self.claim).await?;
        let (mount, path) = arrival.vault_entry();
        let entry = world.vault.kv_get(mount, path).await?;
        ensure!(entry.is_none(), "the Vault entry is still there");
        let cluster = world.clusters.native.cluster(&self.name);
        let cluster = cluster.context("the cluster was destroyed")?;
        ensure!(
            cluster["state"] == "ready"
                || cluster["properties"]["provisioningState"] == "Succeeded",
            "{cluster:#}"
        );
        Ok(())
    }

    async fn stops(&self, claim: &Ref, stage: &str, reason: &str, naming: &str) -> Result<()> {
        let has_stopped = |claim: &Value| condition(claim, stage)["reason"] == reason;
        let stopped = self.world.wait_for(claim, reason, has_stopped).await?;
        let message = text(&condition(&stopped, stage)["message"]);
        ensure!(
            message.contains(naming) && !is_true(&stopped, "Ready"),
            "{reason} does not name {naming}: {message}"
        );
        Ok(())
    }
}
