//! The layout: all that is worked out for one cluster, such as its names, zones, subnets and sizes.
//!
//! A [`ClusterKind`](crate::ClusterKind) turns a [`Context`] into a [`Layout`], which blueprints
//! read as `layout`. This module has the parts of that work which are the same in every cloud.

mod fixed_values;
pub(crate) mod fleet_labels;
mod footprint;
pub(crate) mod limits;
pub mod sign_on;
pub mod tags;

use std::collections::{BTreeMap, BTreeSet};

use ipnet::Ipv4Net;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use slipway_api::claim::{ClaimApi, Progress};
use slipway_api::settings::{BuilderName, SecretKeyRef, Settings};
use slipway_api::{DesiredValue, Diagnostic, Reason};

pub use self::fixed_values::{BuilderFailure, FixedValues};
pub use self::footprint::{Footprint, NodeGroup, Used};
use crate::record::Identity;
use crate::secret::SecretValue;

/// What a layout may look at.
pub struct Context<'a> {
    /// The claim's spec, without the parts that do not fit its shape.
    pub spec: &'a Value,
    pub settings: &'a Settings,
    pub identity: &'a Identity,
    pub progress: Progress,
    pub builder_failure: Option<BuilderFailure>,
    /// False once the cluster is built, and when an offline command looks ahead to that.
    pub is_being_built: bool,
    pub tenant_secret: &'a SecretValue,
    /// The `resourceVersion` of that Secret.
    pub tenant_secret_version: Option<&'a str>,
    pub platform_secret: &'a SecretValue,
    pub further_secrets: &'a [(SecretKeyRef, SecretValue)],
    /// The revision of the module that the builder has, or will get.
    pub module_revision: u32,
    /// The spec that the cluster was last accepted with, once there is anything that a new rule could disturb.
    pub accepted: Option<&'a Value>,
    pub observed: &'a dyn Observations,
    /// A field that the claim leaves out, and the range that the address pool gives it.
    pub assigned_range: Option<(&'static str, Ipv4Net)>,
    /// Whether the pools are to be as small as the cloud allows.
    pub is_asleep: bool,
    pub(crate) version: Option<&'a str>,
    pub(crate) rotation_request: Option<&'a str>,
}

/// What a layout may ask about the objects that exist.
pub trait Observations {
    /// One of the builder's outputs that are not secret, as last observed.
    fn output(&self, name: &str) -> Option<String>;
    /// The addresses at which the builder's last run failed for this reason.
    fn failed_at(&self, reason: Reason) -> BTreeSet<String>;
    /// `None` if an operator has confirmed this loss. Otherwise the command that confirms it.
    fn unconfirmed(&self, loss: &str) -> Option<String>;
    /// Whether a composed Secret holds this value.
    fn is_copied(&self, value: &str) -> bool;
    /// Whether a resource that was made for the `forEach` item with this key is ready.
    fn is_item_ready(&self, item: &str) -> bool;
}

impl Context<'_> {
    pub fn is_native(&self) -> bool {
        self.settings.builder == BuilderName::Native
    }

    /// The exact version that the cluster may be built with or upgraded to now. It is behind the
    /// claim's while an upgrade waits.
    pub fn version(&self) -> Option<&str> {
        self.version
    }

    pub fn acknowledged_upgrade(&self) -> Option<&str> {
        self.spec["acknowledgeUpgradeTo"].as_str()
    }

    /// The spec as the kind's own type. A required field may have been dropped from it as faulty.
    pub fn read_spec<T: DeserializeOwned + Default>(&self, api: &ClaimApi) -> T {
        T::deserialize(self.spec).unwrap_or_else(|_| {
            let mut spec = self.spec.as_object().cloned().unwrap_or_default();
            spec.entry(api.region_field).or_insert_with(|| "".into());
            T::deserialize(Value::Object(spec)).unwrap_or_default()
        })
    }

    /// One of the kind's `further_secrets`.
    pub fn secret(&self, namespace: &str, name: &str, key: &str) -> &SecretValue {
        let is_it =
            |at: &SecretKeyRef| at.namespace == namespace && at.name == name && at.key == key;
        self.further_secrets
            .iter()
            .find(|(at, _)| is_it(at))
            .map_or(&SecretValue::NotAskedFor, |(_, value)| value)
    }
}

#[derive(Default)]
pub struct Layout {
    /// What blueprints read as `layout`.
    pub values: Value,
    /// What blueprints read as `inputs`: the secrets that the builder needs.
    pub inputs: BTreeMap<&'static str, DesiredValue>,
    /// What the cluster still lacks. The builder waits for these, and the claim is not refused.
    pub prerequisites: Vec<Diagnostic>,
    pub unrouted: Option<Unrouted>,
    /// While an upgrade is due or under way, a sentence that says from what to what.
    pub upgrade: Option<String>,
    pub footprint: Footprint,
    /// Set while the cloud is doing something whose end the builder sees only when it looks again.
    pub polling: Option<Polling>,
    /// Variables that reach the builder under any blueprint, even a platform's own.
    pub extra_variables: Map<String, Value>,
    /// The keys of the decisions that are fixed for other clusters of the kind, and that this one can change.
    pub changeable: &'static [&'static str],
}

/// A new cluster that the hub would have no route to.
pub struct Unrouted {
    /// The error that refuses the claim, unless the blueprint composes one of `connecting_kinds`.
    pub error: Diagnostic,
    /// The kinds of object that connect the cluster's network to another.
    pub connecting_kinds: &'static [&'static str],
}

/// How often the builder looks at the cluster. Waking a Workspace in the middle of a run loses that run's report.
#[derive(Clone, Copy)]
pub enum Polling {
    /// For runs that take seconds.
    Fast,
    /// For runs that may wait for the cloud.
    Slow,
}

/// The part of `layout` that is the same for every kind.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Common {
    /// The claim's tags, the platform's and the owner mark.
    pub tags: BTreeMap<String, String>,
    /// The Workspace's API version, which follows the setting workspace.provider.
    workspace_api_version: &'static str,
    /// The path of the cluster's entry in Vault, below the mount.
    vault_path: String,
    /// The cluster's folder in the GitOps repository.
    gitops_path: String,
    /// The identity provider and the groups, with every default filled in. Absent unless the claim has signOn.
    #[serde(skip_serializing_if = "Option::is_none")]
    sign_on: Option<sign_on::SignOn>,
    /// When the admin password is replaced. Absent unless the platform or the claim asks for that.
    #[serde(skip_serializing_if = "Option::is_none")]
    rotation: Option<Rotation>,
}

#[derive(Serialize, JsonSchema)]
struct Rotation {
    /// The setting vault.rotateAfter. Absent for an adopted cluster that is to outlive its claim.
    #[serde(skip_serializing_if = "Option::is_none")]
    after: Option<String>,
    /// Stands for the claim's latest request, if it has made one.
    #[serde(skip_serializing_if = "Option::is_none")]
    request: Option<String>,
}

impl Rotation {
    fn of(context: &Context<'_>) -> Option<Self> {
        // Such a cluster's entry in Vault goes with the claim, and its owner would be locked out.
        let is_borrowed = slipway_api::claim_leaves_cluster(context.spec);
        let after = context.settings.vault.rotate_after.clone();
        let after = after.filter(|_| !is_borrowed);
        let request = context.rotation_request.map(str::to_owned);
        (after.is_some() || request.is_some()).then_some(Self { after, request })
    }
}

impl Common {
    pub fn new(context: &Context<'_>) -> Self {
        let Context {
            settings, identity, ..
        } = context;
        Self {
            tags: tags::in_force(context),
            workspace_api_version: settings.workspace.provider.api_version(),
            vault_path: identity.path_under(&settings.vault.prefix),
            gitops_path: identity.path_under(&settings.gitops.repository.path),
            sign_on: None,
            rotation: Rotation::of(context),
        }
    }
}
