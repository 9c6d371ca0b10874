//! The AccessGrant of a claim, as it is written and as it is read back.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use slipway_api::access::{ClusterKind, Lifetime, SLUG, read_timestamp};
use slipway_api::settings::Vault;
use slipway_api::{Diagnostic, Reason, merge};
use slipway_wire::Node;

use super::cluster::{Cluster, text};
use crate::composite::ClaimRef;
use crate::layout::Identity;
use crate::layout::access::Terms;
use crate::observed::{Observed, conditions};
use crate::required::Required;

pub const KEY: &str = "grant";
const API_VERSION: &str = "slipway.crossplane.io/v1alpha1";
const KIND: &str = "AccessGrant";
/// Not the label of the cluster's own objects, by which a release would take it for one of them.
const CLUSTER_LABEL: &str = "slipway.crossplane.io/grant-on";
const CLUSTER_ANNOTATION: &str = "slipway.crossplane.io/cluster-claim";
/// The layers of settings that the terms were last judged by.
const LAYERS_ANNOTATION: &str = "slipway.crossplane.io/settings-layers";

pub struct Grant {
    pub name: String,
    /// The claim's.
    namespace: String,
    owner: String,
    /// Where it goes if it is delivered to Vault.
    vault_path: String,
    pub cluster: Cluster,
    pub terms: Terms,
    pub layers: BTreeSet<String>,
}

pub struct Live<'a> {
    pub object: Observed<'a>,
    pub grant: Grant,
}

/// Without the installation, so that a grant can be found before its cluster is.
fn name(claim: ClaimRef<'_>) -> String {
    format!("{}-{KEY}", Identity::new("", claim.namespace, SLUG, claim.name).name)
}

pub fn find<'a>(required: &mut Required<'a>, claim: ClaimRef<'_>) -> Option<Observed<'a>> {
    required.named(API_VERSION, KIND, None, &name(claim))
}

/// The kind of cluster that a grant was made for.
pub fn cluster_kind(grant: &Observed<'_>) -> Option<ClusterKind> {
    let (kind, _) = grant.annotation(CLUSTER_ANNOTATION)?.split_once('/')?;
    serde_json::from_value(kind.into()).ok()
}

impl Grant {
    pub fn new(claim: ClaimRef<'_>, cluster: Cluster, terms: Terms, layers: BTreeSet<String>) -> Self {
        // The installation and the prefix are those that the cluster has pinned.
        let ending = format!("/{}/{}", claim.namespace, cluster.claim.to_lowercase());
        let start = |value: &Value| Some(value.as_str()?.strip_suffix(&ending)?.to_owned());
        let installation = start(&cluster.target["owner"]).unwrap_or_default();
        let prefix = start(&cluster.target["credentials"]["path"]).unwrap_or_else(|| Vault::default().prefix);
        let identity = Identity::new(&installation, claim.namespace, SLUG, claim.name);
        Self {
            name: name(claim),
            namespace: claim.namespace.to_owned(),
            owner: identity.owner(),
            vault_path: identity.path_under(&prefix),
            cluster,
            terms,
            layers,
        }
    }

    pub fn to_object(&self) -> Value {
        let Terms { role, namespaces, token_lifetime, ends_at, secret_name, to_vault } = &self.terms;
        let mount = &self.cluster.target["credentials"]["mount"];
        let layers: Vec<&str> = self.layers.iter().map(String::as_str).collect();
        let mut object = Value::Null;
        // Merging leaves out what is null.
        merge(
            &mut object,
            json!({
                "apiVersion": API_VERSION,
                "kind": KIND,
                "metadata": {
                    "name": self.name,
                    "labels": {CLUSTER_LABEL: self.cluster.name},
                    "annotations": {CLUSTER_ANNOTATION: self.cluster.claim, LAYERS_ANNOTATION: layers.join(",")},
                },
                "spec": {
                    "providerConfigRef": {"name": self.cluster.provider_config},
                    "forProvider": {
                        "owner": self.owner,
                        "cluster": self.cluster.target,
                        "role": role,
                        "namespaces": (!namespaces.is_empty()).then_some(namespaces),
                        "tokenLifetimeSeconds": token_lifetime.0,
                        "endsAt": ends_at.map(|end| end.to_string()),
                        "deliverTo": {
                            "secretRef": secret_name.as_ref().map(|name| json!({"namespace": self.namespace, "name": name})),
                            "vault": to_vault.then(|| json!({"mount": mount, "path": self.vault_path})),
                        },
                    },
                },
            }),
        );
        object
    }
}

impl<'a> Live<'a> {
    /// Fails if the object is not this very claim's.
    pub fn read(object: Observed<'a>, claim: ClaimRef<'_>) -> Result<Self, Diagnostic> {
        let read = || {
            let wanted = object.object.at(&["spec", "forProvider"]).map(Node::to_json)?;
            let owned = |text: Option<&str>| text.map(str::to_owned);
            let cluster = Cluster {
                claim: owned(object.annotation(CLUSTER_ANNOTATION))?,
                name: owned(text(object.object, &["metadata", "labels", CLUSTER_LABEL]))?,
                provider_config: owned(text(object.object, &["spec", "providerConfigRef", "name"]))?,
                target: wanted.get("cluster")?.clone(),
            };
            let namespaces = wanted["namespaces"].as_array().into_iter().flatten();
            let terms = Terms {
                role: owned(wanted["role"].as_str())?,
                namespaces: namespaces.map(|namespace| owned(namespace.as_str())).collect::<Option<_>>()?,
                token_lifetime: Lifetime(wanted["tokenLifetimeSeconds"].as_u64()?.try_into().ok()?),
                ends_at: wanted["endsAt"].as_str().map_or(Some(None), |end| read_timestamp(end).map(Some))?,
                secret_name: owned(wanted["deliverTo"]["secretRef"]["name"].as_str()),
                to_vault: wanted["deliverTo"]["vault"].is_object(),
            };
            let layers = object.annotation(LAYERS_ANNOTATION).unwrap_or_default().split_terminator(',');
            let grant = Grant::new(claim, cluster, terms, layers.map(str::to_owned).collect());
            (object.kind == KIND && object.name == grant.name && wanted["owner"] == grant.owner).then_some(grant)
        };
        let grant = read().ok_or_else(|| {
            let message = format!("{} {} was not made for this claim, so it is left alone", object.kind, object.name);
            Diagnostic::new(
                format!("resources.{KEY}"),
                Reason::NameTaken,
                message,
                "delete it, or restore it as it was made",
            )
        })?;
        Ok(Self { object, grant })
    }

    /// Whether its end has come, even if the cluster has not heard of that yet.
    pub fn has_ended(&self) -> bool {
        let reason =
            conditions(self.object.status).find(|condition| condition.kind == "Ready").map(|ready| ready.reason);
        let last = text(self.object.object, &["status", "atProvider", "lastOperation", "type"]);
        let is_ending = self.grant.terms.ends_at.is_some()
            && last == Some("Unbind")
            && !matches!(reason, Some("ClusterGone" | "ClusterReplaced"));
        self.grant.terms.is_revoked() || reason == Some("Ended") || is_ending
    }
}
