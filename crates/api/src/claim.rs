//! What all claim kinds share: how a kind is described, and the status that a tenant reads.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Diagnostics;
use crate::field::Field;
use crate::fixed::Fixed;
use crate::rules::Relation;
use crate::settings::Section;
use crate::shape::Shape;
use crate::status::{Inventory, SleepStatus, UpgradeStatus};

pub const GROUP: &str = "crossplane.redhat-cop.com";
pub const VERSION: &str = "v1alpha1";
pub const API_VERSION: &str = "crossplane.redhat-cop.com/v1alpha1";

/// The fields of [`ClaimStatus`] that a blueprint writes. The engine writes the others.
pub const BLUEPRINT_STATUS_FIELDS: [&str; 8] = [
    "connection",
    "custom",
    "customDomain",
    "servicePrincipal",
    "signOn",
    "version",
    "wantedVersion",
    "workerVersion",
];

/// The phase of a claim whose end date has passed, while its cluster is torn down.
pub const ENDING_PHASE: &str = "Ending";
/// Its phase afterwards.
pub const ENDED_PHASE: &str = "Ended";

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
    /// The field that names the tenant's Secret.
    pub secret_field: &'static str,
    /// Fields that are accepted and never kept, since they may hold a secret.
    pub ignored_fields: &'static [&'static str],
    pub spec_schema: fn() -> Value,
    pub spec_shape: LazyLock<Shape>,
    /// The order of the fixed fields is that of their rules in the XRD.
    pub fields: &'static [Field],
    /// The fixed decisions that no single field chooses.
    pub derived: &'static [Fixed],
    pub relations: &'static [Relation],
    /// Rules across fields, for the API server. The kind checks each of them again, with a fuller message.
    pub cross_field_rules: &'static [CelRule],
    pub settings: Section,
}

impl ClaimApi {
    /// Runs the rules on single fields.
    pub fn check_fields(&self, spec: &Value, diagnostics: &mut Diagnostics) {
        for field in self.fields {
            field.check(spec, diagnostics);
        }
    }

    /// What an edit of the builder's variables does to a running cluster, if one of the fields says.
    pub fn effect_of(&self, variables: crate::effect::Edit<'_>) -> Option<crate::effect::Effect> {
        self.fields
            .iter()
            .find_map(|field| field.effect?(variables))
    }

    /// The paths of the settings that a cluster of this kind keeps, each from the point at which something uses it.
    pub fn pinned_settings(&self) -> impl Iterator<Item = (&'static str, Progress)> + use<> {
        crate::settings::PINNED
            .iter()
            .chain(self.settings.pinned)
            .copied()
    }

    /// Every decision that cannot change once something uses it.
    pub fn fixed(&self) -> impl Iterator<Item = &'static Fixed> + use<> {
        self.fields
            .iter()
            .filter_map(|field| field.fixed.as_ref())
            .chain(self.derived)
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
    /// The builder's object exists.
    Workspace,
    /// The builder has built the cluster, or adopted it.
    Built,
    /// Its credentials have reached Vault.
    Published,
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
    /// The first stage that is not finished (Network, Cluster, Vault, Fleet, GitOps), or Ready. After endsAt it is Ending, then Ended.
    /// While the Accepted condition is False this keeps its last value.
    pub phase: Option<String>,
    /// The OpenShift version that the cluster last reported. An Aro that Slipway has never upgraded shows the target of an
    /// upgrade from inside as soon as that starts.
    pub version: Option<String>,
    /// The exact version that the claim asks for. While it is above version, an upgrade is due or under way.
    pub wanted_version: Option<String>,
    /// The oldest version that any machine pool runs, where the cluster reports it. Pools follow the control plane.
    pub worker_version: Option<String>,
    /// Present while an upgrade is due or under way. The Upgraded condition says the same in words.
    pub upgrade: Option<UpgradeStatus>,
    /// The end date that was last accepted.
    pub ends_at: Option<String>,
    /// Present if the claim has activeHours.
    pub sleep: Option<SleepStatus>,
    /// The cluster's account, and its size while it is awake. It counts the nodes whose size the claim chooses.
    pub inventory: Option<Inventory>,
    /// The address ranges of the cluster's network, once they are settled. Absent for an Aro on an existing network
    /// that it has not adopted.
    pub address_ranges: Option<Vec<String>>,
    /// Only under the native builder: what the cloud itself says of the cluster.
    pub cloud: Option<CloudStatus>,
    /// How to reach the cluster. The same for both clouds; each field appears once it is known.
    pub connection: Option<Connection>,
    /// Only for an Aro with a custom domain: the DNS A records that its owner must create.
    pub custom_domain: Option<CustomDomain>,
    /// Only for an Aro: whether the cluster has the service principal that its Secret holds.
    pub service_principal: Option<ServicePrincipalStatus>,
    /// The rotation of the admin password. Absent until the claim or the platform asks for one.
    pub password_rotation: Option<crate::provider::RotationStatus>,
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
pub struct CloudStatus {
    /// The cloud's own word for the cluster's state, such as Creating on ARO or installing on ROSA.
    pub state: Option<String>,
    /// ROSA: the versions that the cluster can be upgraded to.
    pub available_upgrades: Option<Vec<String>>,
    /// ROSA: why Red Hat has limited its support for the cluster.
    pub limited_support: Option<Vec<String>>,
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
