//! What happened before what. The hub's etcd numbers every change, so none of this depends on
//! timing.

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use slipway_engine::Identity;
use testkit::cloud::is_cloud_resource;
use testkit::kube::{Change, Mirror, Ref, is_deleting, is_true, text};
use testkit::world::Builder;

/// Whether the object is the claim's composite, or was composed by it.
pub fn belongs_to(object: &Value, claim: &Ref) -> bool {
    let labels = &object["metadata"]["labels"];
    // Crossplane takes its labels off an object that the function has dropped.
    if let Some(cluster) = labels[slipway_api::labels::CLUSTER_LABEL].as_str()
        && labels["crossplane.io/claim-name"].is_null()
    {
        let namespace = claim.namespace.as_deref().unwrap_or_default();
        return cluster
            == Identity::new(
                "test-hub",
                namespace,
                &claim.kind.to_lowercase(),
                &claim.name,
            )
            .name;
    }
    labels["crossplane.io/claim-name"] == claim.name
        && labels["crossplane.io/claim-namespace"].as_str() == claim.namespace.as_deref()
}

/// Whether this is a native claim's VersionCheck or a Usage of it. These alone are removed by
/// themselves, once the cluster's own object exists.
pub fn is_version_check(object: &Value) -> bool {
    let name = text(&object["metadata"]["name"]);
    match text(&object["kind"]) {
        "VersionCheck" => true,
        "ClusterUsage" => name.ends_with("-cluster-uses-version-check"),
        "Usage" => name.ends_with("-version-check-uses-record"),
        _ => false,
    }
}

/// The name that Slipway has given the claim's cluster.
pub fn cluster_name(mirror: &Mirror, claim: &Ref) -> Result<String> {
    let objects = mirror.objects();
    let cluster = objects
        .iter()
        .find(|object| Builder::is_cluster(object) && belongs_to(object, claim));
    let labels = &cluster.context("the claim has no cluster")?["metadata"]["labels"];
    Ok(text(&labels[slipway_api::labels::CLUSTER_LABEL]).into())
}

pub fn nothing_is_registered(mirror: &Mirror) -> Result<()> {
    for Change { object, .. } in mirror.history() {
        let too_early =
            ["FleetRegistration", "ManagedCluster", "GitOpsSeed"].contains(&text(&object["kind"]));
        ensure!(
            !too_early,
            "{} appeared while Vault was sealed",
            Ref::of(&object)
        );
    }
    Ok(())
}

pub fn vault_came_first(
    mirror: &Mirror,
    claim: &Ref,
    entry_metadata: &Value,
    managed_cluster: &Value,
) -> Result<()> {
    let history = mirror.history();
    let is_published = |object: &Value| {
        object["kind"] == "VaultPublication"
            && belongs_to(object, claim)
            && is_true(object, "Ready")
    };
    let published = history
        .iter()
        .position(|change| is_published(&change.object))
        .context("never published")?;
    let registered = history
        .iter()
        .position(|change| Ref::of(&change.object) == Ref::of(managed_cluster));
    ensure!(
        published < registered.context("never registered")?,
        "{claim} was registered before it was published"
    );

    // Vault's own word on it. Both times are RFC 3339 in UTC, and Kubernetes keeps whole seconds.
    let (stored, created) = (
        text(&entry_metadata["created_time"]),
        text(&managed_cluster["metadata"]["creationTimestamp"]),
    );
    ensure!(
        stored.get(..19).is_some_and(|stored| stored <= created),
        "stored at {stored}, registered at {created}"
    );
    Ok(())
}

/// Seed, registration, cluster, and only then the network, the input Secrets, the Vault entry and
/// the record.
pub fn teardown_was_ordered(mirror: &Mirror, claim: &Ref, managed_cluster: &Value) -> Result<()> {
    let history = mirror.history();
    let own = |wanted: &dyn Fn(&Value) -> bool| -> Vec<&Change> {
        history
            .iter()
            .filter(|change| belongs_to(&change.object, claim) && wanted(&change.object))
            .collect()
    };
    let of_kind = |kind: &str| own(&|object| object["kind"] == kind);
    let hub_entry: Vec<_> = history
        .iter()
        .filter(|change| Ref::of(&change.object) == Ref::of(managed_cluster))
        .collect();
    let cluster = own(&Builder::is_cluster);

    gone_before(&of_kind("GitOpsSeed"), &of_kind("FleetRegistration"))
        .context("the seed, then the registration")?;
    gone_before(&of_kind("FleetRegistration"), &cluster)
        .context("the registration, then the cluster")?;
    gone_before(&hub_entry, &cluster).context("the ManagedCluster, then the cluster")?;
    gone_before(&cluster, &own(&is_cloud_resource)).context("the cluster, then the network")?;
    gone_before(&cluster, &of_kind("VaultPublication"))
        .context("the cluster, then the Vault entry")?;
    gone_before(&cluster, &of_kind("ConfigMap")).context("the cluster, then the record")?;
    // A Rosa claim that names no Secret has no copy of one.
    match of_kind("Secret").as_slice() {
        [] if claim.kind == "Rosa" => Ok(()),
        inputs => gone_before(&cluster, inputs).context("the cluster, then its input Secrets"),
    }
}

/// `first` had vanished before the deletion of any of `then` so much as began.
pub fn gone_before(first: &[&Change], then: &[&Change]) -> Result<()> {
    let gone = first
        .last()
        .filter(|change| change.deleted)
        .context("the first was never deleted")?;
    let begun = then
        .iter()
        .find(|change| change.deleted || is_deleting(&change.object))
        .context("the second was never deleted")?;
    ensure!(
        gone.revision < begun.revision,
        "{} was deleted while {} existed",
        Ref::of(&begun.object),
        Ref::of(&gone.object)
    );
    Ok(())
}
