//! The `ClusterAccess` claim: one consumer's own way into a cluster of the same namespace.

mod time;
mod xrd;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub(crate) use time::{LIFETIME_PATTERN, TIMESTAMP_PATTERN};
pub use time::{Lifetime, Timestamp, read_timestamp};
pub use xrd::{definition, spec_schema};

use super::names::is_dns_subdomain;
use super::provider::{LONGEST_TOKEN_SECONDS, ROLE_NAME, SHORTEST_TOKEN_SECONDS};
use super::roles::{
    MAX_NAMESPACES, MAX_ROLE_LENGTH, NAMESPACE_PATTERN, OutOfPolicy, RoleLimits, check_rights,
};
use super::{Diagnostics, quoted};
use crate::Reason;

pub const KIND: &str = "ClusterAccess";
pub const COMPOSITE_KIND: &str = "xClusterAccess";
pub const PLURAL: &str = "clusteraccesses";
/// The kind as it stands in names and paths, beside `aro` and `rosa`.
pub const SLUG: &str = "access";
/// The condition that says whether the kubeconfig works, and why not.
pub const GRANTED: &str = "Granted";
/// How that condition's message starts in the phase `Ending`.
pub const REVOKING: &str = "Access is being revoked, and may still work.";
/// Why a claim may not choose its Composition's revision: while that revision is missing, the claim is not reconciled.
pub const FOLLOWS_THE_PLATFORM: &str = "would put the grant out of reach of the platform's limits";

const OBJECT_PATTERN: &str = r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$";
const DEFAULT_MAX_TOKEN_LIFETIME: Lifetime = Lifetime(8 * 3600);

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClusterAccessSpec {
    /// The cluster's claim, in this namespace. It need not exist yet. Fixed once there is a grant.
    pub cluster_ref: ClusterRef,
    /// A ClusterRole on the cluster, such as view, edit or admin. The team's profile says which are allowed.
    #[schemars(length(max = MAX_ROLE_LENGTH), regex(pattern = ROLE_NAME))]
    pub role: String,
    /// The cluster's namespaces in which the role holds. Without them it holds on the whole cluster.
    #[schemars(length(min = 1, max = MAX_NAMESPACES), inner(length(max = 63), regex(pattern = NAMESPACE_PATTERN)))]
    pub namespaces: Option<Vec<String>>,
    /// How long each token lasts, from 10m to 24h. It is replaced when half of that has passed. Default: 1h.
    #[schemars(length(min = 2, max = 32), regex(pattern = time::LIFETIME_PATTERN))]
    pub token_lifetime: Option<String>,
    /// When access ends for good, such as 2030-01-31T18:00:00Z. Without it, access lasts until the claim is deleted.
    #[schemars(length(max = 35), regex(pattern = time::TIMESTAMP_PATTERN))]
    pub ends_at: Option<String>,
    /// Where the kubeconfig goes. Default: a Secret with this claim's name and the ending -kubeconfig.
    pub deliver_to: Option<DeliverTo>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct ClusterRef {
    /// The kind of the cluster's claim.
    pub kind: String,
    /// The name of the cluster's claim.
    #[schemars(length(max = 63), regex(pattern = OBJECT_PATTERN))]
    pub name: String,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct DeliverTo {
    /// A Secret in this namespace. One that exists and was not made for this claim is left alone.
    #[schemars(length(max = 253), regex(pattern = OBJECT_PATTERN))]
    pub secret_name: Option<String>,
    /// Write a Vault entry, at the path that status.vault gives.
    pub vault: bool,
}

/// The values of `status.phase`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString)]
pub enum Phase {
    Waiting,
    Binding,
    Active,
    Ending,
    Ended,
}

/// Where the grant stands.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct ClusterAccessStatus {
    /// Waiting for the cluster, Binding, Active, Ending or Ended. The Granted condition has the cause.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phase: Option<String>,
    /// The cluster that the grant was made for, as kind/name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<String>,
    /// The name of the AccessGrant, for the platform team.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grant_name: Option<String>,
    /// What the provider last did, or is doing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_operation: Option<LastOperation>,
    /// When the delivered token lapses. It is replaced before then.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<String>,
    /// The end date in force.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ends_at: Option<String>,
    /// The user that the cluster's audit log shows for this grant.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub username: Option<String>,
    /// The Secret in this namespace that holds the kubeconfig, once it does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret_name: Option<String>,
    /// The Vault entry that holds the kubeconfig, once it does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vault: Option<VaultPlace>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct LastOperation {
    /// Bind, Renew or Unbind.
    #[serde(rename = "type")]
    pub kind: String,
    /// InProgress, Succeeded or Failed. What has failed is tried again.
    pub state: String,
    /// The cause in one word, unless it has succeeded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The cause in full.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// When it came into this state.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct VaultPlace {
    /// The mount of the KV engine.
    pub mount: String,
    /// The entry's path within the mount.
    pub path: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct AccessSettings {
    pub roles: RoleLimits,
    /// The longest that a grant's token may last, from 10m to 24h. Default: 8h.
    pub max_token_lifetime: Option<String>,
    /// If set, such as to 90d, each ClusterAccess needs an end date that is at most this long after its creation.
    pub max_duration: Option<String>,
    /// What becomes of a live grant that `roles` or `maxDuration` no longer allows. Default: Report, which keeps it.
    pub out_of_policy: Option<OutOfPolicy>,
}

impl ClusterAccessSpec {
    /// The Secret that the claim of this name is delivered to, if any.
    pub fn secret_name(&self, claim: &str) -> Option<String> {
        match &self.deliver_to {
            None => Some(format!("{claim}-kubeconfig")),
            Some(places) => places.secret_name.clone(),
        }
    }

    pub fn check(&self, diagnostics: &mut Diagnostics) {
        let mut check =
            |field: &str, text: Option<&str>, accepts: fn(&str) -> bool, remedy: &str| {
                if let Some(text) = text.filter(|text| !accepts(text)) {
                    let message = format!("{} is not allowed here", quoted(text));
                    diagnostics.error(
                        format!("spec.{field}"),
                        Reason::InvalidValue,
                        message,
                        remedy,
                    );
                }
            };
        let is_claim = |name: &str| name.len() <= 63 && is_dns_subdomain(name);
        check(
            "clusterRef.name",
            Some(&self.cluster_ref.name),
            is_claim,
            "write the name of a claim in this namespace",
        );
        check(
            "tokenLifetime",
            self.token_lifetime.as_deref(),
            is_token_lifetime,
            TOKEN_LIFETIME_FORM,
        );
        let remedy = "write a date, a time and a zone, such as 2030-01-31T18:00:00Z";
        check(
            "endsAt",
            self.ends_at.as_deref(),
            |text| read_timestamp(text).is_some(),
            remedy,
        );
        let secret = self
            .deliver_to
            .as_ref()
            .and_then(|places| places.secret_name.as_deref());
        check(
            "deliverTo.secretName",
            secret,
            is_dns_subdomain,
            "write the name of a Secret in this namespace",
        );
        if self
            .deliver_to
            .as_ref()
            .is_some_and(|places| places.secret_name.is_none() && !places.vault)
        {
            diagnostics.error(
                "spec.deliverTo",
                Reason::Required,
                "names no place",
                "set secretName, vault: true, or both",
            );
        }
        check_rights("spec", &self.role, self.namespaces.as_deref(), diagnostics);
    }
}

const TOKEN_LIFETIME_FORM: &str = "write a length of time from 10m to 24h, such as 1h or 1h30m";

fn is_token_lifetime(text: &str) -> bool {
    Lifetime::read(text).is_some_and(|Lifetime(seconds)| {
        (SHORTEST_TOKEN_SECONDS..=LONGEST_TOKEN_SECONDS).contains(&seconds)
    })
}

impl AccessSettings {
    pub fn longest_token(&self) -> Lifetime {
        self.max_token_lifetime
            .as_deref()
            .and_then(Lifetime::read)
            .unwrap_or(DEFAULT_MAX_TOKEN_LIFETIME)
    }

    pub fn longest_grant(&self) -> Option<Lifetime> {
        self.max_duration.as_deref().and_then(Lifetime::read)
    }

    pub fn check(&self, diagnostics: &mut Diagnostics) {
        let mut check =
            |path: &str, text: &Option<String>, accepts: fn(&str) -> bool, remedy: &str| {
                if let Some(text) = text.as_deref().filter(|text| !accepts(text)) {
                    let message = format!("{} is not allowed here", quoted(text));
                    diagnostics.error(
                        format!("settings.access.{path}"),
                        Reason::InvalidSetting,
                        message,
                        remedy,
                    );
                }
            };
        check(
            "maxTokenLifetime",
            &self.max_token_lifetime,
            is_token_lifetime,
            TOKEN_LIFETIME_FORM,
        );
        let remedy = "write a length of time, such as 12h or 90d";
        check(
            "maxDuration",
            &self.max_duration,
            |text| Lifetime::read(text).is_some(),
            remedy,
        );
        self.roles.check("access.roles", diagnostics);
    }
}
