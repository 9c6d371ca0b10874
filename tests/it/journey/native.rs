//! What the clouds themselves show of the clusters that the provider builds.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use testkit::azure::OPERATORS;
use testkit::kube::{Ref, is_deleting, text};
use testkit::wait;
use testkit::world::World;

use super::arrival::Arrival;
use super::order::belongs_to;

/// The cluster was asked for once, and all that it logs in to its cloud with exists.
pub async fn has_its_identities(world: &World, arrival: &Arrival) -> Result<()> {
    let (clouds, name) = (&world.clusters.native, &arrival.name);
    let cluster = clouds.cluster(name).context("no cloud has the cluster")?;
    let creates = [format!("PUT {name}"), format!("POST {name}")];
    let mut writes = clouds.writes(name);
    writes.retain(|write| creates.contains(write));
    ensure!(writes.len() == 1, "{writes:?}");
    match text(&arrival.claim["kind"]) {
        "Aro" => has_managed_identities(world, &Ref::of(&arrival.claim), &cluster),
        _ => has_roles(world, &cluster).await,
    }
}

/// The cloud must be holding the deletion. Until that ends, the cluster needs its identities, and
/// a person may need its password.
pub async fn keeps_all_during_the_deletion(world: &World, arrival: &Arrival) -> Result<()> {
    wait::within(2 * wait::DEADLINE, "the cloud to delete", || async {
        let cluster = world.clusters.native.cluster(&arrival.name);
        let cluster = cluster.context(wait::Hopeless("the cluster is gone".into()))?;
        ensure!(
            cluster["state"] == "uninstalling"
                || cluster["properties"]["provisioningState"] == "Deleting"
        );
        Ok(())
    })
    .await?;
    has_its_identities(world, arrival).await?;
    let (mount, path) = arrival.vault_entry();
    let entry = world.vault.kv_get(mount, path).await?;
    entry.map(drop).context("the password has left Vault")
}

/// No cloud has anything but these clusters, which Slipway did not build.
pub async fn clouds_have_only(world: &World, clusters: &[&str]) -> Result<()> {
    let clouds = &world.clusters.native;
    let (aws, _) = clouds.aws().context("the hub has no AWS")?;
    let left = [clouds.names("").await?, aws.oidc_providers().await?].concat();
    ensure!(left == clusters, "left in the clouds: {left:?}");
    ensure!(clouds.ocm.oidc_configs() == 0, "an OIDC config is left");
    Ok(())
}

fn has_managed_identities(world: &World, claim: &Ref, cluster: &Value) -> Result<()> {
    let mut objects = world.mirror.objects();
    objects.retain(|object| belongs_to(object, claim) && !is_deleting(object));
    let of_kind = |kind: &'static str| {
        let found = objects.iter().filter(move |object| object["kind"] == kind);
        found.map(|object| &object["status"]["atProvider"])
    };
    let profile = &cluster["properties"]["platformWorkloadIdentityProfile"];
    let operators = &profile["platformWorkloadIdentities"];
    let own = cluster["identity"]["userAssignedIdentities"].as_object();
    let used: BTreeSet<&str> = OPERATORS
        .map(|operator| text(&operators[operator]["resourceId"]))
        .into_iter()
        .chain(own.context("no identity")?.keys().map(String::as_str))
        .collect();
    let composed = of_kind("UserAssignedIdentity").map(|identity| text(&identity["id"]));
    ensure!(
        used.len() == OPERATORS.len() + 1 && used == composed.collect(),
        "the cluster's identities are not the composed ones: {used:#?}"
    );
    ensure!(cluster["properties"]["servicePrincipalProfile"].is_null());
    for identity in of_kind("UserAssignedIdentity") {
        // An operator without a role of its own still has ARO federate its identity.
        let concerns_it = |role: &Value| {
            role["scope"] == identity["id"] || role["principalId"] == identity["principalId"]
        };
        ensure!(
            of_kind("RoleAssignment").any(concerns_it),
            "{} has no role assignment",
            identity["id"]
        );
    }
    Ok(())
}

async fn has_roles(world: &World, cluster: &Value) -> Result<()> {
    let (aws, _) = world.clusters.native.aws().context("the hub has no AWS")?;
    let (roles, sts) = (aws.role_names().await?, &cluster["aws"]["sts"]);
    for arn in [
        &sts["role_arn"],
        &sts["support_role_arn"],
        &sts["instance_iam_roles"]["worker_role_arn"],
    ] {
        let name = text(arn).rsplit('/').next().unwrap_or_default();
        ensure!(roles.iter().any(|role| role == name), "no role {arn}");
    }
    ensure!(!aws.oidc_providers().await?.is_empty(), "no OIDC provider");
    Ok(())
}
