//! The AccessGrant of a claim, as it is written and as it is read back.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use slipway_api::access::{Lifetime, SLUG, read_timestamp};
use slipway_api::composite::ClaimRef;
use slipway_api::labels::GRANT_LABEL;
use slipway_api::provider::{
    AccessGrantParameters, Delivery, OperationState, OperationType, SecretRef, VaultEntryRef,
};
use slipway_api::record_copy::{MOVED_TO, VaultPlace};
use slipway_api::settings::Vault;
use slipway_api::{Diagnostic, Reason};

use super::cluster::Cluster;
use super::terms::Terms;
use crate::observed::Observed;
use crate::record::Identity;
use crate::request::Required;

pub const KEY: &str = "grant";
const API_VERSION: &str = "slipway.crossplane.io/v1alpha1";
const KIND: &str = "AccessGrant";
const CLUSTER_ANNOTATION: &str = "slipway.crossplane.io/cluster-claim";
/// The layers of settings that the terms were last judged by.
const LAYERS_ANNOTATION: &str = "slipway.crossplane.io/settings-layers";

pub struct Grant {
    pub name: String,
    /// The claim's namespace.
    namespace: String,
    owner: String,
    /// Where the kubeconfig goes if it is delivered to Vault.
    vault_path: String,
    pub cluster: Cluster,
    pub terms: Terms,
    pub layers: BTreeSet<String>,
}

/// A grant that exists.
pub struct Live<'a> {
    pub object: Observed<'a>,
    pub grant: Grant,
}

/// The name leaves the installation out, so that a grant can be found before its cluster is.
fn name(claim: ClaimRef<'_>) -> String {
    format!(
        "{}-{KEY}",
        Identity::new("", claim.namespace, SLUG, claim.name).name
    )
}

pub fn find<'a>(required: &mut Required<'a>, claim: ClaimRef<'_>) -> Option<Observed<'a>> {
    required.named(API_VERSION, KIND, None, &name(claim))
}

/// The kind of cluster that a grant was made for.
pub fn cluster_kind<'a>(grant: &Observed<'a>) -> Option<&'a str> {
    Some(grant.annotation(CLUSTER_ANNOTATION)?.split_once('/')?.0)
}

/// The reason of a grant's `Ready` condition.
pub fn ready_reason(grant: &Observed<'_>) -> Option<Reason> {
    Reason::parse(grant.condition("Ready")?.reason)
}

/// Whether the provider has begun to take the access away, and has not finished.
pub fn is_unbinding(grant: &Observed<'_>) -> bool {
    last_operation(grant, "type") == Some(OperationType::Unbind)
        && last_operation(grant, "state") != Some(OperationState::Succeeded)
}

fn last_operation<T: DeserializeOwned>(grant: &Observed<'_>, field: &str) -> Option<T> {
    T::deserialize(
        grant
            .status?
            .at(&["atProvider", "lastOperation", field])?
            .to_json(),
    )
    .ok()
}

impl Grant {
    pub fn new(
        claim: ClaimRef<'_>,
        cluster: Cluster,
        terms: Terms,
        layers: BTreeSet<String>,
    ) -> Self {
        // The installation and the prefix are those that the cluster has pinned.
        let ending = format!("/{}/{}", claim.namespace, cluster.claim.to_lowercase());
        let installation = cluster
            .target
            .owner
            .as_deref()
            .and_then(|owner| owner.strip_suffix(&ending));
        let prefix = cluster.target.credentials.path.strip_suffix(&ending);
        let identity = Identity::new(
            installation.unwrap_or_default(),
            claim.namespace,
            SLUG,
            claim.name,
        );
        Self {
            name: name(claim),
            namespace: claim.namespace.to_owned(),
            owner: identity.owner(),
            vault_path: identity.path_under(prefix.unwrap_or(&Vault::default().prefix)),
            cluster,
            terms,
            layers,
        }
    }

    pub fn to_object(&self) -> Value {
        let layers: Vec<&str> = self.layers.iter().map(String::as_str).collect();
        json!({
            "apiVersion": API_VERSION,
            "kind": KIND,
            "metadata": {
                "name": self.name,
                "labels": {GRANT_LABEL: self.cluster.name},
                "annotations": {CLUSTER_ANNOTATION: self.cluster.claim, LAYERS_ANNOTATION: layers.join(",")},
            },
            "spec": {"providerConfigRef": {"name": self.cluster.provider_config}, "forProvider": self.parameters()},
        })
    }

    fn parameters(&self) -> AccessGrantParameters {
        let Terms {
            role,
            namespaces,
            token_lifetime,
            ends_at,
            secret_name,
            to_vault,
        } = self.terms.clone();
        let mount = self.cluster.target.credentials.mount.clone();
        AccessGrantParameters {
            cluster: self.cluster.target.clone(),
            owner: Some(self.owner.clone()),
            role,
            namespaces: (!namespaces.is_empty()).then_some(namespaces),
            token_lifetime_seconds: Some(token_lifetime.0.into()),
            renew_after_seconds: None,
            ends_at: ends_at.map(|end| end.to_string()),
            deliver_to: Delivery {
                secret_ref: secret_name.map(|name| SecretRef {
                    namespace: self.namespace.clone(),
                    name,
                }),
                vault: to_vault.then(|| VaultEntryRef {
                    mount,
                    path: self.vault_path.clone(),
                }),
            },
        }
    }

    /// `None` unless the object is as this very claim would have made it.
    fn read(object: &Observed<'_>, claim: ClaimRef<'_>) -> Option<Self> {
        let wanted = AccessGrantParameters::deserialize(
            object.object.at(&["spec", "forProvider"])?.to_json(),
        )
        .ok()?;
        let mut cluster = Cluster {
            claim: object.annotation(CLUSTER_ANNOTATION)?.to_owned(),
            name: object
                .text_at(&["metadata", "labels", GRANT_LABEL])?
                .to_owned(),
            provider_config: object
                .text_at(&["spec", "providerConfigRef", "name"])?
                .to_owned(),
            target: wanted.cluster,
        };
        let moved_to = object.annotation(MOVED_TO);
        if let Some(place) = moved_to.and_then(|text| serde_json::from_str::<VaultPlace>(text).ok())
            && let Some(owner) = &cluster.target.owner
        {
            cluster.target.credentials = place.entry(owner);
            cluster.provider_config = place.provider_config;
        }
        let terms = Terms {
            role: wanted.role,
            namespaces: wanted.namespaces.unwrap_or_default(),
            token_lifetime: Lifetime(wanted.token_lifetime_seconds?.try_into().ok()?),
            ends_at: match &wanted.ends_at {
                Some(end) => Some(read_timestamp(end)?),
                None => None,
            },
            secret_name: wanted.deliver_to.secret_ref.map(|secret| secret.name),
            to_vault: wanted.deliver_to.vault.is_some(),
        };
        let layers = object
            .annotation(LAYERS_ANNOTATION)
            .unwrap_or_default()
            .split_terminator(',');
        let grant = Self::new(claim, cluster, terms, layers.map(str::to_owned).collect());
        (object.kind == KIND && object.name == grant.name && wanted.owner? == grant.owner)
            .then_some(grant)
    }
}

impl<'a> Live<'a> {
    /// Fails if the object is not this very claim's.
    pub fn read(object: Observed<'a>, claim: ClaimRef<'_>) -> Result<Self, Diagnostic> {
        let grant = Grant::read(&object, claim).ok_or_else(|| {
            let message = format!(
                "{} {} was not made for this claim, so it is left alone",
                object.kind, object.name
            );
            let remedy = "delete it, or restore it as it was made";
            Diagnostic::new(
                format!("resources.{KEY}"),
                Reason::NameTaken,
                message,
                remedy,
            )
        })?;
        Ok(Self { object, grant })
    }

    /// Whether its end has come, even if the access has not been removed from the cluster yet.
    pub fn has_ended(&self) -> bool {
        let reason = ready_reason(&self.object);
        let is_ending = self.grant.terms.ends_at.is_some()
            && last_operation(&self.object, "type") == Some(OperationType::Unbind)
            && !matches!(reason, Some(Reason::ClusterGone | Reason::ClusterReplaced));
        self.grant.terms.is_revoked() || reason == Some(Reason::Ended) || is_ending
    }
}
