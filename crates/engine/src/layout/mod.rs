//! The pure decisions of each claim kind: names, zones, subnets and sizes, and the record that keeps them.

pub mod access;
mod aro;
mod capacity;
mod diagnosis;
mod footprint;
mod identity;
pub mod limits;
pub mod modules;
mod pins;
mod record;
mod rosa;
mod routes;
mod secret;
pub mod sign_on;
pub mod tags;

use std::collections::{BTreeMap, BTreeSet};

pub use diagnosis::{Action, Advice, ClaimState, Diagnosis, FailedObject, Failure, Life, Tool};
pub use footprint::{Footprint, NodeGroup, Used};
pub use identity::Identity;
pub use pins::{Pins, Refusal};
pub use record::{ModuleMark, ObjectRef, Record};
pub use routes::{FieldRoutes, Route};
use schemars::JsonSchema;
pub use secret::{SecretValue, strings_in};
use serde::Serialize;
use serde_json::{Value, json};
use slipway_api::claim::{ClaimApi, Progress};
use slipway_api::settings::{SecretKeyRef, Settings, WorkspaceProvider};
use slipway_api::shape::Shape;
use slipway_api::{Diagnostic, Diagnostics, InputValue, Reason};
pub use tags::TagKeeper;

pub static KINDS: [&dyn ClaimKind; 2] = [&aro::Aro, &rosa::Rosa];

/// All that differs between claim kinds.
pub trait ClaimKind: Sync {
    fn profile(&self) -> &'static KindProfile;

    /// A Secret of the platform's that the layout needs.
    fn platform_secret<'a>(&self, _settings: &'a Settings, _progress: Progress) -> Option<&'a SecretKeyRef> {
        None
    }

    /// More Secrets that the layout needs. A tenant's must be in `namespace`, which is the claim's.
    fn further_secrets(&self, _spec: &Value, _namespace: &str, _settings: &Settings) -> Vec<SecretKeyRef> {
        Vec::new()
    }

    /// Refuses tags that the cloud does not take.
    fn check_tags(&self, _tags: &BTreeMap<String, String>, _findings: &mut Diagnostics) {}

    /// The starts of the tag keys that the cloud's own service uses.
    fn reserved_tag_prefixes(&self) -> &'static [&'static str] {
        &[]
    }

    /// What the cloud would refuse, of all that the XRD and the layout let through. A running cluster may be older than
    /// one of these rules, so they hold only for values that are new.
    fn cloud_refusals(&self, case: &Case<'_>) -> Vec<Diagnostic>;

    /// The paths of the platform's `defaults` that cannot go with what a claim has `written`, and so give way.
    fn displaced_defaults(&self, _written: &Value, _defaults: &Value) -> Vec<String> {
        Vec::new()
    }

    /// What cannot be retagged.
    fn tag_keepers(&self) -> &'static [TagKeeper] {
        &[]
    }

    /// A composed object's failure, in other words if the claim's own choices explain it.
    fn rephrase(&self, advice: Advice, _failure: &Failure<'_>) -> Advice {
        advice
    }

    /// Whether the identity provider reaches the cluster through the module.
    fn module_keeps_sign_on(&self) -> bool {
        false
    }

    /// Checks the claim and decides. It reports every fault that it can find before it gives up.
    fn lay_out(&self, case: &Case<'_>, pins: &mut Pins<'_>, diagnostics: &mut Diagnostics) -> Option<Layout>;
}

pub struct KindProfile {
    pub api: &'static ClaimApi,
    /// Its section of the settings.
    pub cloud: &'static str,
    /// The field of the spec that names the tenant's Secret.
    pub secret_field: &'static str,
    /// What that Secret may hold, as a stand-in for when there is none to read.
    pub placeholder_secret: &'static str,
    /// Fields that are accepted and never kept, since they may hold a secret.
    pub ignored_fields: &'static [&'static str],
    /// The names under `inputs`.
    pub inputs: &'static [&'static str],
    pub blueprint: &'static str,
    pub module: &'static str,
    /// The end of `module`, which Terraform 1.5 cannot read.
    module_imports: &'static str,
    /// Rises with every change of the module.
    pub module_revision: u32,
    pub routes: &'static [FieldRoutes],
    pub copied_fields: &'static [CopiedField],
    pub spec_shape: Shape,
    /// The JSON Schema of what blueprints read as `layout`.
    pub layout_schema: fn() -> Value,
    /// In groups, some of which both clouds share. The first that fits counts.
    pub diagnoses: &'static [&'static [Diagnosis]],
}

/// A field of `forProvider` that the cloud's provider fills in, and with which the resource cannot be made again.
pub struct CopiedField {
    pub api_version: &'static str,
    pub kind: &'static str,
    pub field: &'static str,
}

impl KindProfile {
    pub fn module_for(&self, runner: WorkspaceProvider) -> &'static str {
        match runner {
            WorkspaceProvider::OpenTofu => self.module,
            WorkspaceProvider::Terraform => self.module.strip_suffix(self.module_imports).unwrap_or(self.module),
        }
    }

    /// A claim's spec with no more than it needs, and a Secret of this name.
    pub fn smallest_spec(&self, secret: &str) -> Value {
        let mut spec = match self.cloud {
            "aws" => json!({self.api.region_field: "eu-west-1"}),
            _ => json!({self.api.region_field: "westeurope", "apiServerVisibility": "Private"}),
        };
        spec[self.secret_field] = json!({"secretName": secret, "key": secret});
        spec
    }

    /// The known cause that a provider's error points to.
    pub fn diagnose(&self, error: &str) -> Option<&'static Diagnosis> {
        diagnosis::first_that_fits(self.diagnoses.iter().copied().flatten(), error)
    }

    /// The same, among the causes that this object can have.
    pub fn diagnose_for(&self, object: &FailedObject<'_>, error: &str) -> Option<&'static Diagnosis> {
        let known = self.diagnoses.iter().copied().flatten();
        diagnosis::first_that_fits(known.filter(|known| known.applies_to(object)), error)
    }

    /// The same, among the errors that must not be shown.
    pub fn withheld(&self, error: &str) -> Option<&'static Diagnosis> {
        diagnosis::first_that_fits(
            self.diagnoses.iter().copied().flatten().filter(|known| known.in_place.is_some()),
            error,
        )
    }
}

/// What a layout may look at.
pub struct Case<'a> {
    /// The claim's spec, without the parts that do not fit its shape.
    pub spec: &'a Value,
    pub settings: &'a Settings,
    pub identity: &'a Identity,
    pub progress: Progress,
    pub refusal: Option<Refusal>,
    /// False once the cluster is built, and when an offline command looks ahead to that.
    pub is_being_built: bool,
    pub tenant_secret: &'a SecretValue,
    /// The `resourceVersion` of that Secret.
    pub tenant_secret_version: Option<&'a str>,
    pub platform_secret: &'a SecretValue,
    pub further_secrets: &'a [(SecretKeyRef, SecretValue)],
    /// The revision of the module that the Workspace has, or will get.
    pub module_revision: u32,
    /// The spec that the cluster was last accepted with, once there is anything that a new rule could disturb.
    pub accepted: Option<&'a Value>,
    /// One of the Workspace's outputs that are not secret, as last observed.
    pub output: &'a dyn Fn(&str) -> Option<String>,
    /// The addresses in the module at which the Workspace's last run met the diagnosis with this code.
    pub failed: &'a dyn Fn(Reason) -> BTreeSet<String>,
    /// `None` if an operator has confirmed this loss. Otherwise the command that confirms it.
    pub unconfirmed: &'a dyn Fn(&str) -> Option<String>,
    /// Whether a composed Secret holds this value.
    pub is_copied: &'a dyn Fn(&str) -> bool,
    /// Whether a resource that was made for the `forEach` item with this key is ready.
    pub is_item_ready: &'a dyn Fn(&str) -> bool,
}

impl Case<'_> {
    fn heals_itself(&self) -> bool {
        self.module_revision >= modules::SELF_HEALING_REVISION
    }

    fn is_first_build(&self) -> bool {
        self.heals_itself() && self.is_being_built
    }

    /// One of the kind's `further_secrets`.
    pub fn secret(&self, namespace: &str, name: &str, key: &str) -> &SecretValue {
        let is_it = |at: &SecretKeyRef| at.namespace == namespace && at.name == name && at.key == key;
        self.further_secrets.iter().find(|(at, _)| is_it(at)).map_or(&SecretValue::NotAskedFor, |(_, value)| value)
    }
}

pub struct Layout {
    /// What blueprints read as `layout`.
    pub values: Value,
    /// What blueprints read as `inputs`: the secrets that the Workspace needs.
    pub inputs: BTreeMap<&'static str, InputValue>,
    /// What the cluster still lacks. The Workspace waits for these; the claim is not refused.
    pub prerequisites: Vec<Diagnostic>,
    /// Why a new cluster is refused, unless the blueprint connects its network to the hub's.
    pub unrouted: Option<Diagnostic>,
    /// While an upgrade is due or under way, a sentence that says from what to what.
    pub upgrade: Option<String>,
    pub footprint: Footprint,
    /// Set while the cloud is doing something whose end only a new run of the Workspace can see.
    pub polling: Option<Polling>,
    pub recovery: Recovery,
}

/// What a module needs to know in order to recover by itself. It reaches the Workspace under any blueprint.
#[derive(Default)]
pub struct Recovery {
    /// Whether the cluster has never been built, so that what an earlier attempt left may be taken up or removed.
    pub is_first_build: bool,
    /// The addresses whose names the last run of a first build found taken.
    pub taken: BTreeSet<String>,
    /// The keys of the tags that the cluster has been given, and is to have no longer.
    pub dropped_tags: Vec<String>,
}

/// How often a Workspace is woken. Waking one in the middle of a run loses that run's report.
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
struct Common {
    /// The claim's tags, the platform's and the owner mark.
    tags: BTreeMap<String, String>,
    /// The Workspace's API version, which follows the setting workspace.provider.
    workspace_api_version: &'static str,
    /// The path of the cluster's entry in Vault, below the mount.
    vault_path: String,
    /// The cluster's folder in the GitOps repository.
    gitops_path: String,
    /// The identity provider and the groups, with every default filled in. Absent unless the claim has signOn.
    #[serde(skip_serializing_if = "Option::is_none")]
    sign_on: Option<sign_on::SignOn>,
}

impl Common {
    fn new(case: &Case<'_>) -> Self {
        let Case { settings, identity, .. } = case;
        Self {
            tags: tags::in_force(case),
            workspace_api_version: settings.workspace.provider.api_version(),
            vault_path: identity.path_under(&settings.vault.prefix),
            gitops_path: identity.path_under(&settings.gitops.repository.path),
            sign_on: None,
        }
    }
}

/// Reads a spec that has been conformed to its shape, where a required field may have been dropped as faulty.
fn read_spec<T: for<'de> serde::Deserialize<'de> + Default>(case: &Case<'_>, api: &ClaimApi) -> T {
    T::deserialize(case.spec).unwrap_or_else(|_| {
        let mut spec = case.spec.as_object().cloned().unwrap_or_default();
        spec.entry(api.region_field).or_insert_with(|| "".into());
        T::deserialize(Value::Object(spec)).unwrap_or_default()
    })
}
