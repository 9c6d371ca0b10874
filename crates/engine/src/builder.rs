//! The builder: the one composed object that stands for the cluster.

use serde_json::Value;
use slipway_api::claim::{ClaimApi, Progress};
use slipway_api::effect::{Consequence, Edit, Effect};
use slipway_api::field::Route;
use slipway_api::provider::{ClusterFailure, VERSION_CHECK};
use slipway_api::rules::field_of;
use slipway_api::settings::{BuilderName, Settings};
use slipway_api::{DesiredValue, Diagnostic, Diagnostics};
use slipway_blueprint::{Blueprint, OwnModule, Scope};

use crate::diagnosis::{Advice, Failure, ParsedMessage, one_line};
use crate::layout::{BuilderFailure, Layout};
use crate::observed::Observed;
use crate::record::{ModuleMark, Record};

/// Describes a kind of composed object that builds a cluster.
///
/// The stages before and after the builder do not know which builder it is. They rely on the
/// following contract, which the object's provider must keep.
///
/// # Outputs
///
/// The object reports the values in [`outputs`](crate::outputs) under `status.atProvider.outputs`.
/// That map is shown to tenants, and the engine does not remove its values from error messages, so
/// it must hold no secret. A cloud's layout reads more outputs, which that cloud's module `outputs`
/// lists.
///
/// # Connection Secret
///
/// The object writes the Secret that its `spec.writeConnectionSecretToRef` names. The blueprint's
/// entry `publication` waits for the following keys, and copies them to Vault as a
/// [`ClusterEntry`](slipway_api::contract::ClusterEntry). All later stages log in with that entry.
///
/// | Key | Value |
/// |---|---|
/// | `apiURL`, `consoleURL` | The same as the outputs of these names |
/// | `username`, `password` | The admin's login |
/// | `kubeconfig` | An admin kubeconfig, if the cloud returns one |
///
/// # Conditions
///
/// - `Ready` is true once the cluster works. The output [`outputs::USABLE`](crate::outputs::USABLE)
///   has the same effect.
/// - `Synced` or `LastAsyncOperation` is false after a failure, with the error as its message. A
///   failure before the cluster is built lets the tenant correct some fixed fields.
/// - `Synced` has an `observedGeneration`, which shows whether the error is from before the last
///   edit.
///
/// The kind's diagnoses do not apply to the message of an object of provider-slipway, because that
/// provider writes the remedy into it. Such an object gives its cloud's words through
/// [`Builder::reported_failure`].
pub trait Builder: Sync {
    /// The value of the setting `builder` that chooses it.
    fn name(&self) -> BuilderName {
        BuilderName::default()
    }

    /// The Kubernetes kind of the builder's object.
    fn object_kind(&self) -> &'static str;

    /// The name of its entry in the built-in blueprint.
    fn entry_name(&self) -> &'static str;

    /// Whether the object of this `kind` under this `key` is the one that builds the cluster. A
    /// platform may add other objects of the builder's kind, such as a Workspace for DNS records.
    /// The key may belong to an entry that the blueprint no longer has.
    fn builds_cluster(&self, _blueprint: &Blueprint, _key: &str, kind: &str) -> bool {
        kind == self.object_kind()
    }

    /// [`Self::builds_cluster`] for `slipway status`, which has the object and no blueprint.
    fn builds_cluster_by_spec(&self, object: &Observed<'_>) -> bool {
        object.kind == self.object_kind()
    }

    /// Finds the errors of a blueprint that would otherwise show only after a build. `published`
    /// are the outputs that go to Vault.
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

    /// The text of the module that the builder's object runs.
    fn module_in<'a>(&self, _object: &Observed<'a>) -> Option<&'a str> {
        None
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
    fn parse_message(&self, message: &str) -> ParsedMessage {
        ParsedMessage::plain(message)
    }

    /// The part of an error that a tenant may read. Call `redact` before removing ids or times from
    /// the text, because a secret with a part missing is no longer recognised.
    fn cause_of(&self, error: &str, redact: &dyn Fn(&str) -> String) -> String {
        redact(&one_line(error))
    }

    /// The present failure of the builder's object, or of one that prepares for it, if that
    /// reports it in parts.
    fn reported_failure(&self, _object: &Observed<'_>) -> Option<ClusterFailure> {
        None
    }

    /// The advice on such a failure. `None` leaves its cause to the kind's diagnoses.
    fn advice_on(&self, _reported: &ClusterFailure, _failure: &Failure<'_>) -> Option<Advice> {
        None
    }

    /// The claim's `status.cloud`, if the builder's object knows it.
    fn cloud_status(&self, _object: &Observed<'_>) -> Option<Value> {
        None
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
    /// How far a cluster must have come for this object to be as it is.
    pub(crate) fn progress_shown_by(
        &self,
        blueprint: &Blueprint,
        key: &str,
        object: &Observed<'_>,
    ) -> Progress {
        if self.builds_cluster(blueprint, key, object.kind) {
            let is_built = object.says_ready() || object.reports_cluster();
            return if is_built {
                Progress::Built
            } else {
                Progress::Workspace
            };
        }
        match object.kind {
            "ConfigMap" | "Secret" | "Usage" | "ClusterUsage" | VERSION_CHECK => Progress::Recorded,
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
    /// Whether the builder's object exists, or is to be made again with the module that it had.
    pub exists: bool,
    pub builder_failure: Option<BuilderFailure>,
}

pub struct ModuleChoice {
    pub text: DesiredValue,
    /// The revision of the built-in module, or of the one that the platform's own is based on.
    pub revision: u32,
    pub own: Option<ModuleMark>,
}

impl ModuleChoice {
    /// The module that the cluster has already.
    pub fn kept(prior: &Record) -> Self {
        Self {
            text: DesiredValue::Keep(None),
            revision: prior.module_revision,
            own: prior.own_module.clone(),
        }
    }

    pub fn is_kept(&self) -> bool {
        matches!(self.text, DesiredValue::Keep(_))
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

impl FieldSupport<'_> {
    /// Whether the blueprint may keep a field from the cluster. Omitting an entry can, without
    /// changing any template.
    pub fn is_in_doubt(&self) -> bool {
        let mut routes = self.api.fields.iter().flat_map(|field| field.routes);
        self.blueprint.is_customised
            || routes.any(|route| matches!(route, Route::ReadIfSet(path) if self.ignores(path)))
    }

    /// Whether the layout has a value at this path, such as `layout.upgradeTo`, that reaches no object.
    pub fn ignores(&self, path: &str) -> bool {
        let inside = path.strip_prefix("layout.");
        let value = inside.and_then(|inside| field_of(self.scope.layout, inside));
        value.is_some() && !self.blueprint.passes_on(path)
    }
}
