//! The default builder: a Workspace of provider-opentofu or provider-terraform, which runs a
//! Terraform module.
//!
//! Each cloud has a [`Workspace`] value with its module, and the engine sees only the trait
//! [`Builder`]. This crate knows what is true of any module: when a live Workspace may get a new
//! revision, which claim fields a module would ignore, how the runner reports errors, and what an
//! edit of a Workspace does.

mod blueprint_check;
pub mod diagnoses;
mod effect;
mod errors;
mod failure;
mod field_support;
mod polling;
pub mod recovery;
mod revision;
pub mod terraform;

use slipway_api::claim::ClaimApi;
use slipway_api::effect::{Edit, Effect};
use slipway_api::settings::WorkspaceProvider;
use slipway_api::{Diagnostic, Diagnostics};
use slipway_blueprint::{Blueprint, entry_of};
use slipway_engine::builder::{FieldSupport, ModuleChoice, ModuleOffer};
use slipway_engine::diagnosis::ParsedMessage;
use slipway_engine::layout::Layout;
use slipway_engine::outputs::CLUSTER_ID;
use slipway_engine::{Builder, Observed};

pub use self::effect::loss_between;
pub use self::errors::cause::{Detail, ErrorFormat, FindBody, Rewrites};
pub use self::failure::WorkspaceFailure;
use self::terraform::Module;

pub const KIND: &str = "Workspace";
/// The field of `spec.forProvider` that holds the module's variables.
pub const VARIABLES: &str = "varmap";
const ENTRY: &str = "workspace";

/// The Workspace of one cloud.
pub struct Workspace {
    /// The built-in module as one file, which is all that an inline Workspace can hold.
    pub module: &'static str,
    /// The end of `module`, which only OpenTofu gets, because Terraform 1.5 cannot import on a
    /// condition.
    pub imports: &'static str,
    /// It rises with every change of the module.
    pub revision: u32,
    /// The formats of the errors that the Workspace can meet.
    pub error_formats: &'static [&'static ErrorFormat],
}

impl Workspace {
    pub fn module_for(&self, runner: WorkspaceProvider) -> &'static str {
        match runner {
            WorkspaceProvider::OpenTofu => self.module,
            WorkspaceProvider::Terraform => self
                .module
                .strip_suffix(self.imports)
                .unwrap_or(self.module),
        }
    }
}

impl Builder for Workspace {
    fn object_kind(&self) -> &'static str {
        KIND
    }

    fn entry_name(&self) -> &'static str {
        ENTRY
    }

    fn builds_cluster(&self, blueprint: &Blueprint, key: &str, kind: &str) -> bool {
        builds_cluster(blueprint, key, kind)
    }

    fn builds_cluster_by_spec(&self, object: &Observed<'_>) -> bool {
        let reports_cluster =
            |text| Module::read(text).is_ok_and(|module| module.has_output(CLUSTER_ID));
        object.kind == KIND && module_of(object).is_none_or(reports_cluster)
    }

    fn check_blueprint(&self, blueprint: &Blueprint, published: &[&str]) -> Vec<Diagnostic> {
        blueprint_check::check(self, blueprint, published)
    }

    fn newest_module_revision(&self) -> u32 {
        self.revision
    }

    fn module_in<'a>(&self, workspace: &Observed<'a>) -> Option<&'a str> {
        module_of(workspace)
    }

    fn choose_module(
        &self,
        offer: &ModuleOffer<'_>,
        diagnostics: &mut Diagnostics,
    ) -> ModuleChoice {
        revision::choose(self, offer, diagnostics)
    }

    fn check_field_support(&self, support: &FieldSupport<'_>, diagnostics: &mut Diagnostics) {
        field_support::check(support, diagnostics);
    }

    fn complete(
        &self,
        mut rendered: Vec<u8>,
        observed: Option<&Observed<'_>>,
        layout: Option<&Layout>,
    ) -> Vec<u8> {
        if let Some(layout) = layout {
            rendered = recovery::with_variables(rendered, &layout.extra_variables);
        }
        match observed {
            Some(observed) => {
                polling::annotated(rendered, observed, layout.and_then(|layout| layout.polling))
            }
            None => rendered,
        }
    }

    fn parse_message(&self, message: &str) -> ParsedMessage {
        errors::output::read(message)
    }

    fn cause_of(&self, error: &str, redact: &dyn Fn(&str) -> String) -> String {
        let cause = errors::cause::innermost(error, self.error_formats);
        errors::cause::without_changing_parts(&redact(&cause), self.error_formats)
    }

    fn effect_of(&self, api: &ClaimApi, edit: Edit<'_>, builds_cluster: bool) -> Option<Effect> {
        effect::of_edit(self, api, edit, builds_cluster)
    }

    fn loss_from_own_module(&self, module: &str) -> Option<String> {
        loss_between(self.module, module)
    }

    fn variables_in<'a>(&self, edit: Edit<'a>) -> Option<Edit<'a>> {
        edit.within(&[VARIABLES])
    }
}

/// The cluster's Workspace is named `workspace` or reads the module. In a blueprint that has no
/// such entry, any Workspace may be the cluster's.
fn builds_cluster(blueprint: &Blueprint, key: &str, kind: &str) -> bool {
    if kind != KIND {
        return false;
    }
    let name = entry_of(key);
    let mut candidates = blueprint
        .entries
        .iter()
        .filter(|entry| entry.kind == KIND && (entry.name == ENTRY || entry.reads_module()))
        .peekable();
    name == ENTRY || candidates.peek().is_none() || candidates.any(|entry| entry.name == name)
}

fn module_of<'a>(workspace: &Observed<'a>) -> Option<&'a str> {
    workspace.text_at(&["spec", "forProvider", "module"])
}
