//! Finds the cluster that a `ClusterAccess` names.
//!
//! Nothing that a tenant can write is believed. The composite's `claimRef` says whose cluster it is, and its
//! VaultPublication says where the credentials are, whatever the settings have become since.

use serde_json::{Value, json};
use slipway_api::access::{ClusterKind, ClusterRef};
use slipway_api::claim::{API_VERSION, CLAIM_NAMESPACE_LABEL};
use slipway_api::input::{self, Readiness};
use slipway_wire::{Node, Object};

use crate::observed::Observed;
use crate::pass::Stop;
use crate::required::Required;

/// Where a grant points.
pub struct Cluster {
    /// As `Rosa/checkout`.
    pub claim: String,
    /// Its name in the cloud and on the hub.
    pub name: String,
    pub provider_config: String,
    /// The AccessGrant's `cluster`.
    pub target: Value,
}

/// The cluster, or what it is waited for.
pub fn find(
    required: &mut Required<'_>,
    namespace: &str,
    wanted: &ClusterRef,
) -> Result<Result<Cluster, String>, Stop> {
    let (api, name) = (wanted.kind.api(), wanted.name.as_str());
    // The label only narrows the search.
    let mut composites = required.labelled(API_VERSION, api.composite_kind, &[(CLAIM_NAMESPACE_LABEL, namespace)]);
    composites.retain(|composite| {
        let claim = |field| text(composite.object, &["spec", "claimRef", field]);
        claim("namespace") == Some(namespace) && claim("name") == Some(name)
    });
    // A claim that was replaced can have a second, empty composite.
    let published = composites.iter().filter(|composite| !composite.is_terminating).find_map(|composite| {
        let place = |field| text(composite.object, &["status", "connection", "vault", field]);
        Some((composite, place("mount")?, place("path")?))
    });
    let owner_ending = format!("/{namespace}/{}/{name}", api.slug);
    let found = published.and_then(|(composite, mount, path)| {
        let publications: Vec<Observed<'_>> = references(composite, "VaultPublication")
            .filter_map(|(api_version, name)| required.named(api_version, "VaultPublication", None, name))
            .collect();
        publications.iter().filter(|publication| publication.is_ready(Readiness::Ready)).find_map(|publication| {
            let field = |field| text(publication.object, &["spec", "forProvider", field]);
            let owner = field("owner").filter(|owner| owner.ends_with(&owner_ending))?;
            field("mount").zip(field("path")).filter(|place| *place == (mount, path))?;
            let mut target = json!({"credentials": {"mount": mount, "path": path}, "owner": owner});
            let cluster = publication.cluster?;
            let builds_it = |(_, name): &(&str, &str)| name.strip_prefix(cluster) == Some("-workspace");
            if let Some((api_version, name)) = references(composite, "Workspace").find(builds_it) {
                target["workspaceRef"] = json!({"apiVersion": api_version, "name": name});
            }
            Some(Cluster {
                claim: format!("{}/{name}", api.kind),
                name: cluster.to_owned(),
                provider_config: text(publication.object, &["spec", "providerConfigRef", "name"])?.to_owned(),
                target,
            })
        })
    });
    if !required.is_complete() {
        return Err(Stop::Fetch);
    }
    let what = format!("the {} {name}", api.kind);
    Ok(found.ok_or_else(|| match composites.iter().find(|composite| !composite.is_terminating) {
        Some(_) => format!("Waiting for {what} to be built and to have its credentials in Vault."),
        None if composites.is_empty() => format!("Waiting for {what} to be claimed in this namespace."),
        None => format!("Waiting, because {what} is being deleted."),
    }))
}

/// What the Composition for this kind of cluster says about grants, as a layer of settings. `None` if there is none.
pub fn settings(required: &mut Required<'_>, kind: ClusterKind) -> Option<Value> {
    let name = format!("slipway-{}", kind.api().slug);
    let composition = required.named("apiextensions.crossplane.io/v1", "Composition", None, &name)?;
    let mut steps = composition.object.at(&["spec", "pipeline"]).into_iter().flat_map(Node::objects);
    let ours = steps.find(|step| text(*step, &["input", "apiVersion"]) == Some(input::API_VERSION));
    let setting = |name| Some((name, ours?.at(&["input", "settings", name])?.to_json()));
    Some(["access", "requireProfile"].into_iter().filter_map(setting).collect())
}

pub fn text<'a>(object: Object<'a>, path: &[&str]) -> Option<&'a str> {
    object.at(path)?.as_str()
}

/// The API version and name of each object of this kind that the composite has composed.
fn references<'a>(composite: &Observed<'a>, kind: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
    let all = composite.object.at(&["spec", "resourceRefs"]).into_iter().flat_map(Node::objects);
    all.filter(move |reference| reference.str("kind") == Some(kind))
        .filter_map(|reference| reference.str("apiVersion").zip(reference.str("name")))
}
