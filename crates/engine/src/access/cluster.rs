//! Finds the cluster that a `ClusterAccess` names.
//!
//! Nothing that a tenant can write is trusted. The composite says whose cluster it is, and its
//! VaultPublication says where the credentials are, whatever the settings have become since.

use serde_json::Value;
use slipway_api::claim::API_VERSION;
use slipway_api::composite::{CLAIM_NAMESPACE_LABEL, ClaimRef};
use slipway_api::input::{self, Readiness};
use slipway_api::provider::{ClusterRef, NativeKind, TargetCluster, VaultEntryRef, WorkspaceRef};
use slipway_wire::Node;

use crate::kind::ClusterKind;
use crate::observed::Observed;
use crate::request::{Composite, Request, Required, Stop};

/// Where a grant points.
pub struct Cluster {
    /// As `Rosa/checkout`.
    pub claim: String,
    /// Its name in the cloud and on the hub.
    pub name: String,
    pub provider_config: String,
    pub target: TargetCluster,
}

pub enum Search {
    Found(Cluster),
    /// A sentence that says what is waited for.
    Waiting(String),
}

pub fn find(
    request: &mut Request<'_>,
    kind: &dyn ClusterKind,
    claim: ClaimRef<'_>,
) -> Result<Search, Stop> {
    let api = kind.api();
    // The label only narrows the search.
    let label = [(CLAIM_NAMESPACE_LABEL, claim.namespace)];
    let mut composites = request
        .required
        .labelled(API_VERSION, api.composite_kind, &label);
    composites.retain(|composite| Composite::of(composite.object).claim_ref() == Some(claim));
    let mut live = composites
        .iter()
        .filter(|composite| !composite.is_terminating)
        .peekable();
    let is_claimed = live.peek().is_some();
    // A claim that was replaced can have a second, empty composite.
    let published = live
        .find_map(|composite| Some((Composite::of(composite.object), vault_entry_of(composite)?)));
    let found = published.and_then(|(composite, entry)| {
        verified(&mut request.required, kind, claim, &composite, entry)
    });
    request.ensure_fetched()?;

    let what = format!("the {} {}", api.kind, claim.name);
    Ok(match found {
        Some(cluster) => Search::Found(cluster),
        None if is_claimed => Search::Waiting(format!(
            "Waiting for {what} to be built and to have its credentials in Vault."
        )),
        None if composites.is_empty() => Search::Waiting(format!(
            "Waiting for {what} to be claimed in this namespace."
        )),
        None => Search::Waiting(format!("Waiting, because {what} is being deleted.")),
    })
}

fn vault_entry_of(composite: &Observed<'_>) -> Option<VaultEntryRef> {
    let text = |field| {
        composite
            .text_at(&["status", "connection", "vault", field])
            .map(str::to_owned)
    };
    Some(VaultEntryRef {
        mount: text("mount")?,
        path: text("path")?,
    })
}

/// The cluster, if one of the composite's publications is ready and keeps this very entry for this
/// very claim.
fn verified(
    required: &mut Required<'_>,
    kind: &dyn ClusterKind,
    claim: ClaimRef<'_>,
    composite: &Composite<'_>,
    entry: VaultEntryRef,
) -> Option<Cluster> {
    let owner_ending = format!("/{}/{}/{}", claim.namespace, kind.api().slug, claim.name);
    let publications: Vec<Observed<'_>> = composite
        .references()
        .filter(|reference| reference.kind == "VaultPublication")
        .filter_map(|reference| {
            required.named(reference.api_version?, reference.kind, None, reference.name)
        })
        .collect();
    publications
        .iter()
        .filter(|publication| publication.is_ready(Readiness::Ready))
        .find_map(|publication| {
            let field = |field| publication.text_at(&["spec", "forProvider", field]);
            let owner = field("owner")?;
            if !owner.ends_with(&owner_ending)
                || field("mount")? != entry.mount
                || field("path")? != entry.path
            {
                return None;
            }
            let name = publication.cluster?;
            let cluster_ref = native_cluster_of(composite);
            let workspace_ref = builder_of(composite, kind, name).filter(|_| cluster_ref.is_none());
            Some(Cluster {
                claim: format!("{}/{}", kind.api().kind, claim.name),
                name: name.to_owned(),
                provider_config: publication
                    .text_at(&["spec", "providerConfigRef", "name"])?
                    .to_owned(),
                target: TargetCluster {
                    credentials: entry.clone(),
                    owner: Some(owner.to_owned()),
                    workspace_ref,
                    cluster_ref,
                },
            })
        })
}

fn native_cluster_of(composite: &Composite<'_>) -> Option<ClusterRef> {
    composite.references().find_map(|it| {
        Some(ClusterRef {
            kind: NativeKind::named(it.kind)?,
            name: it.name.to_owned(),
        })
    })
}

fn builder_of(
    composite: &Composite<'_>,
    kind: &dyn ClusterKind,
    cluster: &str,
) -> Option<WorkspaceRef> {
    let builder = kind.builder();
    let name = format!("{cluster}-{}", builder.entry_name());
    let reference = composite
        .references()
        .find(|it| it.kind == builder.object_kind() && it.name == name)?;
    Some(WorkspaceRef {
        api_version: reference.api_version?.to_owned(),
        name,
    })
}

/// What the Composition for this kind of cluster says about grants, as a layer of settings. `None`
/// if there is none.
pub fn settings(required: &mut Required<'_>, kind: &dyn ClusterKind) -> Option<Value> {
    let name = format!("slipway-{}", kind.api().slug);
    let composition =
        required.named("apiextensions.crossplane.io/v1", "Composition", None, &name)?;
    let mut steps = composition
        .object
        .at(&["spec", "pipeline"])
        .into_iter()
        .flat_map(Node::objects);
    // A step without Slipway's Input has no settings, whatever its function is called.
    let ours = steps.find(|step| {
        step.at(&["input", "apiVersion"]).and_then(Node::as_str) == Some(input::API_VERSION)
    });
    let setting = |name| Some((name, ours?.at(&["input", "settings", name])?.to_json()));
    Some(
        ["access", "requireProfile"]
            .into_iter()
            .filter_map(setting)
            .collect(),
    )
}
