//! Takes over an existing cluster, once the spec matches it and nothing else on the hub manages it.
//!
//! Adopting writes nothing to the cloud, so the cluster has no owner mark that could keep a second
//! object away. The hub's own objects do that.

use kube::ResourceExt;
use serde_json::Value;
use slipway_api::Reason;
use slipway_api::labels::CLUSTER_LABEL;
use slipway_api::names::is_label_value;
use slipway_api::provider::{API_VERSION, KNOWN_CLUSTER, OWNER_MARK};
use slipway_api::settings::WorkspaceProvider;
use slipway_clients::hub::{Client, ClientOptions, Collection, Fields, PAUSED};
use tokio::sync::Mutex;

use super::{ClusterObject, Known, Problem, owner, remember};
use crate::Error;
use crate::runtime::Context;

/// Lets one object at a time check that a cluster is free, and take it.
#[derive(Default)]
pub(crate) struct Adoptions(Mutex<()>);

pub(crate) struct Candidate<'a> {
    pub id: &'a str,
    pub name: &'a str,
    pub api_url: Option<&'a str>,
    /// The id that OpenShift itself has for the cluster, which the fleet hub puts in a label.
    pub openshift_id: Option<&'a str>,
}

pub(crate) fn not_found(id: &str) -> Problem {
    Problem::refused(
        Reason::NotFound,
        format!("there is no cluster {id} that the ProviderConfig's credentials can see"),
    )
    .remedy("correct the id, or have the platform team use the cluster's own account")
    .at("adopt.id")
}

pub(crate) fn refuse_differences(differences: &[String]) -> Result<(), Problem> {
    if differences.is_empty() {
        return Ok(());
    }
    let cause = format!(
        "the cluster is not adopted, and nothing has been changed: {}",
        differences.join("; ")
    );
    let remedy =
        "give each of these fields the cluster's value, and make any change once it is adopted";
    Err(Problem::refused(Reason::ClusterDiffers, cause)
        .remedy(remedy)
        .at("adopt"))
}

impl Adoptions {
    /// `note` adds what the kind needs to know of the cluster.
    pub async fn take<R: ClusterObject>(
        &self,
        cx: &mut Context<R>,
        cluster: &Candidate<'_>,
        note: impl FnOnce(&mut Known<R::Known>) + Send,
    ) -> Result<(), Problem> {
        let _one_at_a_time = self.0.lock().await;
        let hub = Client::new(cx.kube.clone(), ClientOptions::default());
        let registered = registration_of(&hub, cluster).await?;
        if registered
            .as_ref()
            .is_some_and(|it| it.label("local-cluster") == Some("true"))
        {
            return Err(Problem::refused(
                Reason::AlreadyManaged,
                "this cluster is the hub itself, which no claim can manage",
            )
            .remedy("adopt another cluster")
            .at("adopt.id"));
        }
        let hub_name = registered.as_ref().map(|it| it.name().to_owned());
        if is_managed(cx, &hub, cluster, hub_name.as_deref()).await? {
            // The other object is not named, because it may be another tenant's.
            let cause = format!(
                "another claim or object on this hub manages the cluster {}",
                cluster.id
            );
            let remedy = "adopt another cluster, or ask the platform team what manages this one. A released cluster keeps \
                          its objects, and only the same claim can take it up again";
            return Err(Problem::refused(Reason::AlreadyManaged, cause)
                .remedy(remedy)
                .at("adopt.id"));
        }
        refuse_older_workspace(&hub, cluster).await?;
        remember(cx, |known| {
            note(known);
            known.id = Some(cluster.id.to_owned());
            known.hub_name = hub_name;
            known.hub_owner =
                registered.and_then(|it| it.annotation(OWNER_MARK).map(str::to_owned));
        })
        .await?;
        cx.event(
            Reason::Adopted,
            format!("took over the cluster {}", cluster.id),
        );
        Ok(())
    }
}

/// The ManagedCluster that stands for this cluster, whatever its name.
async fn registration_of(hub: &Client, cluster: &Candidate<'_>) -> Result<Option<Value>, Error> {
    let origin = |url: &str| url::Url::parse(url).ok().map(|url| url.origin());
    let api = cluster.api_url.and_then(origin);
    let all = list(
        hub,
        "cluster.open-cluster-management.io/v1",
        "managedclusters",
        "",
    )
    .await?;
    Ok(all.into_iter().find(|registered| {
        let mut addresses = registered["spec"]["managedClusterClientConfigs"]
            .items()
            .iter();
        (api.is_some() && addresses.any(|config| origin(config["url"].text()) == api))
            || (cluster.openshift_id.is_some()
                && registered.label("clusterID") == cluster.openshift_id)
    }))
}

/// The lists are read from the API server, because a cache could lack the adoption before this one.
async fn is_managed<R: ClusterObject>(
    cx: &Context<R>,
    hub: &Client,
    cluster: &Candidate<'_>,
    hub_name: Option<&str>,
) -> Result<bool, Error> {
    let has_cluster = |other: &Value| {
        let known: Value =
            serde_json::from_str(other.annotation(KNOWN_CLUSTER).unwrap_or_default())
                .unwrap_or_default();
        // An ARO cluster is only `requested` until its object has seen the install end.
        let ids = [known["id"].text(), known["requested"].text()];
        other.name() != cx.resource.name_any()
            && ids.iter().any(|id| id.eq_ignore_ascii_case(cluster.id))
    };
    if list(hub, API_VERSION, &R::plural(&()), "")
        .await?
        .iter()
        .any(has_cluster)
    {
        return Ok(true);
    }
    // A cluster that a claim has built has the name that is in the label of the claim's objects.
    for runner in [WorkspaceProvider::OpenTofu, WorkspaceProvider::Terraform] {
        let selector = format!("{CLUSTER_LABEL}={}", cluster.name.to_lowercase());
        if is_label_value(cluster.name)
            && !list(hub, runner.api_version(), "workspaces", &selector)
                .await?
                .is_empty()
        {
            return Ok(true);
        }
    }
    let Some(hub_name) = hub_name else {
        return Ok(false);
    };
    let is_anothers = |registration: &Value| {
        let wanted = &registration["spec"]["forProvider"];
        wanted["clusterName"] == hub_name && wanted["owner"] != owner(cx)
    };
    Ok(list(hub, API_VERSION, "fleetregistrations", "")
        .await?
        .iter()
        .any(is_anothers))
}

/// The 2023 Compositions named a cluster after its composite. Their Workspace would undo a claim's
/// edits, and would build the cluster again once it is destroyed.
async fn refuse_older_workspace(hub: &Client, cluster: &Candidate<'_>) -> Result<(), Problem> {
    if !is_label_value(cluster.name) {
        return Ok(());
    }
    let selector = format!("crossplane.io/composite={},!{CLUSTER_LABEL}", cluster.name);
    let api_version = WorkspaceProvider::Terraform.api_version();
    let workspaces = list(hub, api_version, "workspaces", &selector).await?;
    if workspaces
        .iter()
        .all(|it| it.annotation(PAUSED) == Some("true"))
    {
        return Ok(());
    }
    let cause = format!(
        "a Workspace of an older Composition still manages the cluster {}",
        cluster.name
    );
    let remedy = format!(
        "pause it with `kubectl annotate workspaces.tf.upbound.io {PAUSED}=true -l crossplane.io/composite={}`",
        cluster.name
    );
    Err(Problem::refused(Reason::AlreadyManaged, cause).remedy(remedy))
}

/// A kind that the hub does not serve has no objects.
async fn list(
    hub: &Client,
    api_version: &str,
    plural: &str,
    selector: &str,
) -> Result<Vec<Value>, Error> {
    match hub
        .list(
            Collection {
                api_version,
                plural,
                namespace: None,
            },
            selector,
        )
        .await
    {
        Err(kube::Error::Api(status)) if status.code == 404 => Ok(Vec::new()),
        listed => listed.map_err(|error| Error::kube(format_args!("list {plural}"), &error)),
    }
}
