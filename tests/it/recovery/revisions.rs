//! A cluster that was built by the module of the last release, and is then given today's.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use slipway_api::merge;
use slipway_clouds::aro;
use testkit::azure::Error;
use testkit::kube::{Ref, text};
use testkit::world::World;

use super::claim::{clouds_of, nothing_is_left, touch};
use super::workspace::{admin_of, destroy, fails_with, run, while_paused};
use crate::lifecycle::fixtures::{LAST_RELEASE, Recorded};

pub async fn aro_takes_the_newest_module_without_a_write(hub: &World) -> Result<()> {
    let azure = &clouds_of(hub)?.azure;
    upgrade(hub, "aro", json!({}), |name| {
        json!([azure.cluster(name), azure.writes(name)])
    })
    .await
}

/// rhcs sends a PATCH for a change of any argument, also for one that only rhcs itself reads.
pub async fn rosa_takes_the_newest_module_without_a_change(hub: &World) -> Result<()> {
    let ocm = &clouds_of(hub)?.ocm;
    let pools = json!({"machine_pools": {"apps-0": {"size": "m5.xlarge", "disk": 300, "subnet": 0, "replicas": 1}}});
    upgrade(hub, "rosa", pools, |name| {
        let mut writes = ocm.writes(name);
        writes.retain(|write| !write.starts_with("PATCH"));
        json!([ocm.cluster(name), ocm.list(name, "node_pools"), writes])
    })
    .await
}

/// `variables` are added under both modules. `in_cloud` describes the cluster of a name.
async fn upgrade(
    hub: &World,
    cloud: &str,
    variables: Value,
    in_cloud: impl Fn(&str) -> Value,
) -> Result<()> {
    let recorded = Recorded::read(LAST_RELEASE, cloud)?;
    let (mut old, mut new) = (
        recorded.desired["workspace"].clone(),
        recorded.admitting_the_newest_module()?,
    );
    ensure!(
        old["spec"]["forProvider"]["module"] != new["spec"]["forProvider"]["module"],
        "nothing was admitted"
    );
    for workspace in [&mut old, &mut new] {
        merge(
            &mut workspace["spec"]["forProvider"]["varmap"],
            variables.clone(),
        );
    }
    let name = text(&old["spec"]["forProvider"]["varmap"]["cluster_name"]);
    // On ROSA each module then generates a password in its own way.
    let mut inputs = recorded.desired["inputs"].clone();
    merge(
        &mut inputs,
        json!({"data": {"username": "", "password": ""}}),
    );
    hub.kube.apply(&inputs).await?;
    let (old_outputs, before, admin) = (
        run(hub, &old).await?,
        in_cloud(name),
        admin_of(hub, &old).await?,
    );
    let new_outputs = run(hub, &new).await?;
    ensure!(
        new_outputs["usable"] == true && new_outputs["clusterID"] == old_outputs["clusterID"],
        "{new_outputs}"
    );
    ensure!(
        !admin[1].is_empty() && admin_of(hub, &new).await? == admin,
        "the admin has changed"
    );
    // The old module may have lost a rotation.
    ensure!(
        cloud != "aro" || text(&new_outputs["principalDigest"]).starts_with("unconfirmed "),
        "{new_outputs}"
    );
    ensure!(
        in_cloud(name) == before,
        "it was {before}\nand is {}",
        in_cloud(name)
    );

    destroy(hub, &new).await?;
    nothing_is_left(clouds_of(hub)?, name).await
}

/// With the text that provider-terraform gets, and a state that does not have the cluster.
pub async fn aro_is_imported_by_hand_where_the_module_cannot_do_it(hub: &World) -> Result<()> {
    let (clouds, recorded) = (clouds_of(hub)?, Recorded::read(LAST_RELEASE, "aro")?);
    hub.kube.apply(&recorded.desired["inputs"]).await?;
    let builder = recorded.admitting_the_newest_module()?;
    let id = run(hub, &builder).await?["clusterID"].take();
    let mut stranded = builder.clone();
    let metadata =
        json!({"name": "stranded", "annotations": {"crossplane.io/external-name": "stranded"}});
    let module = json!({"module": aro::WORKSPACE.module.strip_suffix(aro::WORKSPACE.imports)});
    let spec = json!({"forProvider": module, "writeConnectionSecretToRef": {"name": "stranded"}});
    merge(&mut stranded, json!({"metadata": metadata, "spec": spec}));
    let at = Ref::of(&hub.kube.apply(&stranded).await?);
    let failing = fails_with(hub, &at, "already exists").await?;

    let variables = "-var-file=crossplane-provider-opentofu-0.tfvars.json";
    let secrets = [
        "-var=client_id=00000000-0000-0000-0000-000000000000",
        "-var=client_secret=unknown",
    ];
    let command = [
        "import",
        "-lock-timeout=5m",
        variables,
        "-var=importing=true",
        secrets[0],
        secrets[1],
        "azurerm_redhat_openshift_cluster.this",
        text(&id),
    ];
    clouds.runner.exec(&failing, &command).await?;
    ensure!(run(hub, &stranded).await?["clusterID"] == id);

    // The other way out of a lost state.
    let blob = "aro.tfstateenv:stranded";
    let backup = clouds.azure.blob(blob).context("no state")?.contents;
    clouds.azure.remove_blob(blob);
    touch(hub, &at).await?;
    fails_with(hub, &at, "already exists").await?;
    while_paused(hub, &at, async {
        clouds.azure.edit_blob(blob, |lost| lost.contents = backup)
    })
    .await?;
    ensure!(run(hub, &stranded).await?["clusterID"] == id);
    destroy(hub, &stranded).await?;
    destroy(hub, &builder).await?;
    nothing_is_left(
        clouds,
        text(&builder["spec"]["forProvider"]["varmap"]["cluster_name"]),
    )
    .await
}

/// A platform's own module gets the newer revision only when a person admits it.
pub async fn aro_builds_once_a_failed_install_gets_a_newer_module(hub: &World) -> Result<()> {
    let (clouds, recorded) = (clouds_of(hub)?, Recorded::read(LAST_RELEASE, "aro")?);
    let (mut old, mut new) = (
        recorded.desired["workspace"].clone(),
        recorded.admitting_the_newest_module()?,
    );
    let name = "old-module";
    for workspace in [&mut old, &mut new] {
        let metadata = json!({"name": name, "annotations": {"crossplane.io/external-name": name}});
        let variables =
            json!({"cluster_name": name, "domain": name, "managed_resource_group_name": name});
        let spec = json!({"forProvider": {"varmap": variables}, "writeConnectionSecretToRef": {"name": name}});
        merge(workspace, json!({"metadata": metadata, "spec": spec}));
    }
    new["spec"]["forProvider"]["varmap"]["first_build"] = true.into();
    hub.kube.apply(&recorded.desired["inputs"]).await?;
    clouds.azure.fail_creates(name, Some(Error::internal()));
    let at = Ref::of(&hub.kube.apply(&old).await?);
    fails_with(hub, &at, "already exists").await?;

    clouds.azure.lift_faults(name);
    ensure!(run(hub, &new).await?["usable"] == true);
    let writes = clouds.azure.writes(name);
    ensure!(
        writes
            .iter()
            .map(|write| write.split(' ').next())
            .eq(["PUT", "DELETE", "PUT"].map(Some)),
        "{writes:?}"
    );
    destroy(hub, &new).await?;
    nothing_is_left(clouds, name).await
}
