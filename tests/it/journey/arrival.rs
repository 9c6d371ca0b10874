//! A claim that is Ready, and the check of each thing that its status says.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use testkit::kube::{Ref, is_true, text};
use testkit::runner::has_plugin;
use testkit::world::{Builder, Outputs, World};
use testkit::{hub, wait};

use super::{STAGES, order};

/// A claim as it was when Ready, and what it had made.
pub struct Arrival {
    pub claim: Value,
    pub builder: Builder,
    /// The cluster's name in its cloud.
    pub name: String,
    pub vault_keys: Vec<String>,
    pub managed_cluster: Value,
}

impl Arrival {
    /// The entry's mount and path.
    pub fn vault_entry(&self) -> (&str, &str) {
        let entry = &self.claim["status"]["connection"]["vault"];
        (text(&entry["mount"]), text(&entry["path"]))
    }
}

/// Ready means usable: each thing that the status claims is checked at its source.
///
/// `adopted` is the name that an adopted cluster has in its cloud.
pub async fn arrives(world: &World, at: &Ref, adopted: Option<&str>) -> Result<Arrival> {
    let claim = world
        .wait_for(at, "Ready", |claim| is_true(claim, "Ready"))
        .await?;
    let (status, connection) = (&claim["status"], &claim["status"]["connection"]);
    ensure!(
        status["phase"] == "Ready" && STAGES.iter().all(|stage| is_true(&claim, stage)),
        "{status:#}"
    );

    let cluster = world.clusters.of(&at.kind);
    let name = adopted.unwrap_or(text(&connection["hubName"]));
    let (builder, outputs) = match world.clusters.native.outputs(name) {
        Some(outputs) => (Builder::Native, outputs),
        None => (
            Builder::Workspace,
            cluster.outputs().context("no cluster was built")?.clone(),
        ),
    };
    for field in ["apiURL", "consoleURL"] {
        ensure!(
            connection[field] == outputs[field],
            "{field} is not the cluster's in {connection:#}"
        );
    }
    let id = match &world.clouds {
        _ if builder == Builder::Native => world
            .clusters
            .native
            .cluster(name)
            .map(|it| it["id"].clone()),
        None => Some(outputs["clusterID"].as_str().into()),
        Some(clouds) => clouds
            .azure
            .cluster(name)
            .or_else(|| clouds.ocm.cluster(name))
            .map(|it| it["id"].clone()),
    };
    // Without rhcs, no cloud has the ROSA cluster.
    let is_made_up =
        at.kind == "Rosa" && builder == Builder::Workspace && id.is_none() && !has_plugin("rhcs");
    ensure!(
        is_made_up || id.as_ref() == Some(&connection["clusterID"]),
        "the id is not {id:?} in {connection:#}"
    );

    let path = format!(
        "clusters/{}/{}/{}",
        at.namespace.as_deref().unwrap_or_default(),
        at.kind.to_lowercase(),
        at.name
    );
    ensure!(
        connection["vault"] == json!({"mount": "secret", "path": path, "version": 1}),
        "{connection:#}"
    );
    let entry = world
        .vault
        .kv_get("secret", &path)
        .await?
        .context("Vault has no entry")?;
    ensure!(
        is_login_of(world, name, &outputs, &entry),
        "the entry is not the cluster's login"
    );

    let managed_cluster = hub::managed_cluster(text(&connection["hubName"]));
    let managed_cluster = world
        .kube
        .get(&managed_cluster)
        .await?
        .context("the hub has no such cluster")?;
    ensure!(
        is_true(&managed_cluster, "ManagedClusterJoined"),
        "{:#}",
        managed_cluster["status"]
    );
    let stored = world
        .vault
        .kv_metadata("secret", &path)
        .await?
        .context("the entry has no metadata")?;
    // A cluster that the hub has under another name was registered before it was claimed.
    if text(&connection["hubName"]) == order::cluster_name(&world.mirror, at)? {
        order::vault_came_first(&world.mirror, at, &stored, &managed_cluster)?;
    }

    // The clusters that one API server plays overwrite each other's seed.
    let admin = cluster.admin()?;
    wait::until("the cluster's seed", || async {
        let seeds = admin.list("argoproj.io/v1alpha1", "ApplicationSet").await?;
        let is_its = |seed: &Value| seed["spec"].to_string().contains(&path);
        ensure!(seeds.iter().any(is_its), "it has {seeds:?}");
        Ok(())
    })
    .await?;

    let vault_keys = entry
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, _)| key.clone())
        .collect();
    Ok(Arrival {
        builder,
        name: name.to_owned(),
        claim,
        vault_keys,
        managed_cluster,
    })
}

/// The login in a native ROSA cluster's entry is right if the cluster manager has been given it.
fn is_login_of(world: &World, name: &str, outputs: &Outputs, entry: &Value) -> bool {
    let published = outputs
        .iter()
        .filter(|(key, _)| !["clusterID", "version"].contains(&key.as_str()));
    let mut expected = Value::from_iter(published.map(|(key, value)| (key, value.as_str())));
    if !outputs.contains_key("password") {
        let (username, password) = (text(&entry["username"]), text(&entry["password"]));
        if world
            .clusters
            .native
            .ocm
            .accepts_admin(name, username, password)
        {
            slipway_api::merge(
                &mut expected,
                json!({"username": username, "password": password}),
            );
        } else {
            return false;
        }
    }
    *entry == expected
}
