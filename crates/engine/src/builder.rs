//! The builder: the one composed object that stands for the cluster.
//!
//! The stages before and after it do not know which builder it is. Every builder reports the same
//! outputs under `status.atProvider.outputs`, such as `clusterID` and `apiURL`, and writes the same
//! connection Secret.

use serde_json::Value;
use slipway_api::claim::{ClaimApi, Progress};
use slipway_api::effect::{Consequence, Edit, Effect};
use slipway_api::settings::Settings;
use slipway_api::{Diagnostic, Diagnostics, InputValue};
use slipway_blueprint::{Blueprint, OwnModule, Scope};

use crate::diagnosis::{ErrorReport, one_line};
use crate::layout::{CloudRefusal, Layout};
use crate::observed::Observed;
use crate::record::{ModuleMark, Record};

pub trait Builder: Sync {
    /// The Kubernetes kind of the builder's object.
    fn object_kind(&self) -> &'static str;

    /// The name of its entry in the built-in blueprint.
    fn entry_name(&self) -> &'static str;

    /// Whether the object with this key has the builder's kind, and builds something other than the
    /// cluster.
    fn is_auxiliary(&self, _blueprint: &Blueprint, _key: &str) -> bool {
        false
    }

    /// The same question, for when the blueprint is not at hand.
    fn looks_auxiliary(&self, _object: &Observed<'_>) -> bool {
        false
    }

    /// What is wrong with a blueprint, and would otherwise show only after a build. `published` are
    /// the outputs that go to Vault.
    fn check_blueprint(&self, _blueprint: &Blueprint, _published: &[&str]) -> Vec<Diagnostic> {
        Vec::new()
    }

    /// The revision of the built-in module.
    fn newest_module_revision(&self) -> u32 {
        1
    }

    /// Chooses what blueprints read as `module`. A builder that runs no module has nothing to
    /// choose.
    fn choose_module(
        &self,
        offer: &ModuleOffer<'_>,
        _diagnostics: &mut Diagnostics,
    ) -> ModuleChoice {
        ModuleChoice::kept(offer.prior)
    }

    /// Refuses each field of the claim that would not reach the cluster.
    fn check_field_support(&self, _support: &FieldSupport<'_>, _diagnostics: &mut Diagnostics) {}

    /// Adds to a rendered object of the builder's kind what it needs under any blueprint. An
    /// auxiliary object is given no layout.
    fn complete(
        &self,
        rendered: Vec<u8>,
        _observed: Option<&Observed<'_>>,
        _layout: Option<&Layout>,
    ) -> Vec<u8> {
        rendered
    }

    /// Splits the message of a composed object's condition into the errors that it holds.
    fn read_errors(&self, message: &str) -> ErrorReport {
        ErrorReport::plain(message)
    }

    /// The part of an error that a tenant may read. It must pass through `redact` before any part
    /// is cut out of it.
    fn cause_of(&self, error: &str, redact: &dyn Fn(&str) -> String) -> String {
        redact(&one_line(error))
    }

    /// What an edit under `spec.forProvider` of an object of the builder's kind does. The edit's
    /// document is the value of `forProvider`. `None` means that the object is judged as any cloud
    /// resource is.
    fn effect_of(&self, api: &ClaimApi, edit: Edit<'_>, builds_cluster: bool) -> Option<Effect> {
        let unknown = || Effect::new(Consequence::Disruptive, "It changes the cluster.");
        builds_cluster.then(|| api.effect_of(edit).unwrap_or_else(unknown))
    }

    /// A sentence on what is lost if a platform's own `module` takes the place of the built-in one.
    fn loss_from_own_module(&self, _module: &str) -> Option<String> {
        None
    }

    /// The part of an edit of `spec.forProvider` that is an edit of the builder's variables, which
    /// the claim's fields go to.
    fn variables_in<'a>(&self, edit: Edit<'a>) -> Option<Edit<'a>> {
        Some(edit)
    }
}

impl dyn Builder {
    /// Whether the blueprint's entry for this key is the one that builds the cluster.
    pub fn builds_cluster(&self, blueprint: &Blueprint, key: &str) -> bool {
        let has_own_kind = blueprint
            .entry(key)
            .is_some_and(|entry| entry.kind == self.object_kind());
        has_own_kind && !self.is_auxiliary(blueprint, key)
    }

    /// Whether this object is the one that stands for the cluster, even if the blueprint no longer
    /// has its entry.
    pub(crate) fn is_cluster(
        &self,
        blueprint: &Blueprint,
        key: &str,
        object: &Observed<'_>,
    ) -> bool {
        object.kind == self.object_kind() && !self.is_auxiliary(blueprint, key)
    }

    /// How far a cluster must have come for this object to be as it is.
    pub(crate) fn progress_shown_by(
        &self,
        blueprint: &Blueprint,
        key: &str,
        object: &Observed<'_>,
    ) -> Progress {
        if self.is_cluster(blueprint, key, object) {
            let is_built = object.says_ready() || object.reports_cluster();
            return if is_built {
                Progress::Built
            } else {
                Progress::Workspace
            };
        }
        match object.kind {
            "ConfigMap" | "Secret" | "Usage" | "ClusterUsage" => Progress::Recorded,
            "VaultPublication" if object.says_ready() => Progress::Published,
            "FleetRegistration" => Progress::Published,
            _ => Progress::Network,
        }
    }
}

/// All that the choice of a module depends on.
pub struct ModuleOffer<'a> {
    pub api: &'a ClaimApi,
    /// The module that the Composition brings, if it brings one.
    pub own: Option<&'a OwnModule>,
    pub prior: &'a Record,
    pub settings: &'a Settings,
    /// Whether the builder's object exists.
    pub exists: bool,
    pub refusal: Option<CloudRefusal>,
}

pub struct ModuleChoice {
    pub text: InputValue,
    /// The revision of the built-in module, or of the one that the platform's own is based on.
    pub revision: u32,
    pub own: Option<ModuleMark>,
}

impl ModuleChoice {
    /// The module that the cluster has already.
    pub fn kept(prior: &Record) -> Self {
        Self {
            text: InputValue::Keep(None),
            revision: prior.module_revision,
            own: prior.own_module.clone(),
        }
    }

    pub fn is_kept(&self) -> bool {
        matches!(self.text, InputValue::Keep(_))
    }
}

/// A claim, with the blueprint and the module that its cluster is built with.
pub struct FieldSupport<'a> {
    pub api: &'a ClaimApi,
    pub scope: &'a Scope<'a>,
    /// The spec that an existing cluster was last accepted with.
    pub accepted: Option<&'a Value>,
    pub blueprint: &'a Blueprint,
    pub built_in: &'a Blueprint,
    pub module: &'a ModuleChoice,
    /// The builder's object, if it exists.
    pub observed: Option<&'a Observed<'a>>,
}
