//! What all claim kinds share: how a kind is described, and the status that a tenant reads.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Diagnostics;
use super::rules::{Bounds, Range, Relation, Syntax, field_of};

pub const GROUP: &str = "crossplane.redhat-cop.com";
pub const VERSION: &str = "v1alpha1";
pub const API_VERSION: &str = "crossplane.redhat-cop.com/v1alpha1";

/// Fields that Crossplane adds to the spec of a claim or of its composite.
pub const MACHINERY: [&str; 11] = [
    "claimRef",
    "compositeDeletePolicy",
    "compositionRef",
    "compositionRevisionRef",
    "compositionRevisionSelector",
    "compositionSelector",
    "compositionUpdatePolicy",
    "publishConnectionDetailsTo",
    "resourceRef",
    "resourceRefs",
    "writeConnectionSecretToRef",
];

/// Crossplane puts these two on a composite and on all that it composes.
pub const CLAIM_NAMESPACE_LABEL: &str = "crossplane.io/claim-namespace";
pub const CLAIM_NAME_LABEL: &str = "crossplane.io/claim-name";

/// Why a claim may not choose a revision of its Composition.
pub const FOLLOWS_THE_COMPOSITION: &str =
    "would keep the platform's changes, such as a revoked role, from reaching the cluster";

/// A claim kind's names and rules. The XRD is generated from this.
pub struct ClaimApi {
    pub kind: &'static str,
    pub composite_kind: &'static str,
    /// The kind in lower case, as it stands in names and paths.
    pub slug: &'static str,
    pub description: &'static str,
    pub region_field: &'static str,
    pub spec_schema: fn() -> Value,
    pub syntax: &'static [Syntax],
    pub bounds: &'static [Bounds],
    pub ranges: &'static [Range],
    pub relations: &'static [Relation],
    /// Rules that no table covers. Each has a twin in the kind's layout.
    pub other_cel: &'static [CelRule],
    pub fixed: &'static [Fixed],
}

impl ClaimApi {
    /// Runs the rules on single fields. Ranges are read by the layout, which also carves them.
    pub fn check_fields(&self, spec: &Value, diagnostics: &mut Diagnostics) {
        self.syntax.iter().for_each(|syntax| syntax.check(spec, diagnostics));
        self.bounds.iter().for_each(|bounds| bounds.check(spec, diagnostics));
    }
}

pub struct CelRule {
    /// The fields that it reads, the one to blame first.
    pub fields: &'static [&'static str],
    pub rule: &'static str,
    pub message: &'static str,
}

/// How far a cluster has come. Each value that cannot change is fixed from one of these points on.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Progress {
    /// At most the record exists.
    #[default]
    Recorded,
    /// Something exists in the cloud, or is about to.
    Network,
    /// The Workspace exists.
    Workspace,
    /// The Workspace has built the cluster.
    Built,
    /// Its credentials have reached Vault.
    Published,
}

/// A decision that cannot change once something uses it.
#[derive(Debug, Clone, Copy)]
pub struct Fixed {
    /// Its name in the record.
    pub key: &'static str,
    /// The path under `spec` by which a tenant chooses it, if there is one. It may name an object of
    /// strings, booleans and lists of strings; a number inside an object needs an entry of its own.
    pub field: Option<&'static str>,
    pub from: Progress,
    /// Only whether the field is set counts, not its value.
    pub presence_only: bool,
    /// Another way to get the effect, besides a new cluster.
    pub instead: Option<&'static str>,
    /// While the claim has this field, only the Workspace uses the decision, whatever `from` says.
    pub workspace_only_with: Option<&'static str>,
    /// Whether it stays fixed even after the cloud has refused to build the cluster.
    pub is_final: bool,
}

impl Fixed {
    pub const fn field(key: &'static str, field: &'static str, from: Progress) -> Self {
        Self { field: Some(field), ..Self::derived(key, from) }
    }

    pub const fn derived(key: &'static str, from: Progress) -> Self {
        Self { key, field: None, from, presence_only: false, instead: None, workspace_only_with: None, is_final: false }
    }

    pub const fn instead(self, instead: &'static str) -> Self {
        Self { instead: Some(instead), ..self }
    }

    pub const fn workspace_only_with(self, field: &'static str) -> Self {
        Self { workspace_only_with: Some(field), ..self }
    }

    /// Whether a tenant may change it after the cloud has refused to build the cluster, as nothing then uses it.
    pub fn is_correctable(&self, spec: &Value) -> bool {
        let is_workspaces = self.from == Progress::Workspace
            || self.workspace_only_with.is_some_and(|field| field_of(spec, field).is_some());
        is_workspaces && self.field.is_some() && !self.presence_only && !self.is_final
    }

    /// What `spec` says of it, as `status.fixed` shows it and the XRD's CEL compares it. Empty if unset.
    pub fn text(&self, spec: &Value) -> String {
        match self.field.and_then(|field| field_of(spec, field)) {
            None => String::new(),
            Some(_) if self.presence_only => "set".to_owned(),
            Some(object @ Value::Object(_)) => assignments("", object).join(" "),
            Some(value) => plain_text(value),
        }
    }
}

/// Each value in an object as `path=value`, in order of name: a form that CEL can write too.
fn assignments(path: &str, value: &Value) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::Object(fields) => {
            let dot = if path.is_empty() { "" } else { "." };
            fields.iter().flat_map(|(name, inner)| assignments(&format!("{path}{dot}{name}"), inner)).collect()
        }
        _ => vec![format!("{path}={}", plain_text(value))],
    }
}

/// A string as it is, a list joined by commas, anything else as JSON.
pub fn plain_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(plain_text).collect::<Vec<_>>().join(","),
        other => other.to_string(),
    }
}

/// One key of a Secret in the claim's namespace.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TenantSecretRef {
    /// The Secret's name.
    pub secret_name: String,
    /// The key that holds the JSON.
    pub key: String,
}

/// Where the cluster stands.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct ClaimStatus {
    /// The first stage that is not finished (Network, Cluster, Vault, Fleet, GitOps), or Ready.
    /// While the Accepted condition is False this keeps its last value.
    pub phase: Option<String>,
    /// The OpenShift version that the cluster last reported. ARO reports the target of an upgrade as soon as the
    /// upgrade starts, so there it does not show that the upgrade has finished.
    pub version: Option<String>,
    /// ROSA: the version that the claim asks for. While it is above version, an upgrade is due or under way.
    pub wanted_version: Option<String>,
    /// ROSA with a hosted control plane: the oldest version that any machine pool runs. Pools follow the control plane.
    pub worker_version: Option<String>,
    /// How to reach the cluster. The same for both clouds; each field appears once it is known.
    pub connection: Option<Connection>,
    /// Only for an Aro with a custom domain: the DNS A records that its owner must create.
    pub custom_domain: Option<CustomDomain>,
    /// Only for an Aro: whether the cluster has the service principal that its Secret holds.
    pub service_principal: Option<ServicePrincipalStatus>,
    /// Present if the claim has signOn.
    pub sign_on: Option<super::sign_on::SignOnStatus>,
    /// The fields of the spec that can no longer change, each with its accepted value.
    /// An empty value stands for a field that was left out.
    pub fixed: Option<BTreeMap<String, String>>,
    /// Whatever else the platform's blueprint reports.
    #[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
    pub custom: Option<BTreeMap<String, Value>>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct Connection {
    /// The version of this contract. Within one version fields are only ever added.
    pub contract: Option<String>,
    /// The URL of the cluster's API server.
    #[schemars(rename = "apiURL")]
    pub api_url: Option<String>,
    /// The URL of the cluster's web console.
    #[schemars(rename = "consoleURL")]
    pub console_url: Option<String>,
    /// The cluster's id: the Azure resource id on ARO, the OpenShift Cluster Manager id on ROSA.
    #[schemars(rename = "clusterID")]
    pub cluster_id: Option<String>,
    /// The name of the cluster's ManagedCluster on the hub.
    pub hub_name: Option<String>,
    /// The Vault entry that holds the admin credentials.
    pub vault: Option<VaultEntry>,
}

#[derive(JsonSchema)]
pub struct VaultEntry {
    /// The mount of the KV engine.
    pub mount: Option<String>,
    /// The entry's path within the mount.
    pub path: Option<String>,
    /// The entry's current version. Absent on KV version 1.
    pub version: Option<u32>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct ServicePrincipalStatus {
    /// Pending while Azure has not finished giving the cluster a new secret. Keep the old one valid until it is Done.
    /// Unknown until the first rotation, on a cluster that an earlier module built.
    pub rotation: Option<Rotation>,
    /// The resourceVersion of the Secret whose contents the cluster has. Once this is the present one, any other
    /// secret of the principal can be removed.
    pub applied_secret_version: Option<String>,
}

#[derive(Debug, Clone, Copy, Serialize, JsonSchema)]
pub enum Rotation {
    Pending,
    Done,
    Unknown,
}

#[derive(JsonSchema)]
pub struct CustomDomain {
    /// The API server's record. The hub must resolve it before the cluster can join the fleet.
    pub api: Option<DnsRecord>,
    /// The record of all routes, the console and the login page among them.
    pub ingress: Option<DnsRecord>,
}

#[derive(JsonSchema)]
pub struct DnsRecord {
    /// The record's name.
    pub name: Option<String>,
    /// Its IPv4 address, once the cluster is built.
    pub address: Option<String>,
}
