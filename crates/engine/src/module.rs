//! Chooses a Workspace's module. A live Workspace keeps the one that it has until the platform admits another.

use std::sync::Arc;

use slipway_api::settings::Settings;
use slipway_api::{Diagnostics, InputValue, Reason};
use slipway_blueprint::OwnModule;
use slipway_workspace::Module;

use crate::layout::{KindProfile, ModuleMark, Record, Refusal};

pub struct Choice {
    pub text: InputValue,
    /// The revision of the built-in module, or of the one that the platform's own is based on.
    pub revision: u32,
    pub own: Option<ModuleMark>,
}

impl Choice {
    pub fn is_kept(&self) -> bool {
        matches!(self.text, InputValue::Keep(_))
    }

    /// What the Workspace runs, unless that is this release's module or cannot be read. `observed` is the text that it has.
    pub fn outline(&self, observed: Option<&str>) -> Option<Arc<Module>> {
        let text = match &self.text {
            InputValue::New(text) => Some(text.as_str()).filter(|_| self.own.is_some()),
            InputValue::Keep(_) => observed,
        };
        Module::read(text?).ok()
    }
}

pub fn choose(
    profile: &KindProfile,
    own: Option<&OwnModule>,
    prior: &Record,
    settings: &Settings,
    has_workspace: bool,
    refusal: Option<Refusal>,
    diagnostics: &mut Diagnostics,
) -> Choice {
    let kept =
        || Choice { text: InputValue::Keep(None), revision: prior.module_revision, own: prior.own_module.clone() };
    let Some(own) = own else {
        let (ours, its) = (profile.module_revision, prior.module_revision);
        // A build that is failing has no cluster to disturb, and may need the newer module in order to recover.
        let is_wanted = ours <= settings.module_revision || refusal == Some(Refusal::Build);
        let is_admitted = its == ours || (its < ours && is_wanted);
        // The built-in module would destroy whatever the platform's own has added.
        if has_workspace && !(is_admitted && prior.own_module.is_none()) {
            return kept();
        }
        let text = profile.module_for(settings.workspace.provider).to_owned();
        return Choice { text: InputValue::New(text), revision: ours, own: None };
    };
    let mark = ModuleMark { revision: own.revision, digest: own.digest.clone() };
    let admitted = settings.own_module_revision.of(profile.api.slug);
    if has_workspace && !is_admitted(own, &mark, prior, admitted, diagnostics) {
        return kept();
    }
    // A cluster that runs this very text has shown that Terraform can read it, whatever our parser says.
    if !(has_workspace && prior.own_module.as_ref() == Some(&mark))
        && let Err(error) = Module::read(&own.text)
    {
        diagnostics.error(
            "input.module.text",
            Reason::InvalidModule,
            error.to_string(),
            "correct it; `tofu fmt` on a copy says more",
        );
    }
    Choice { text: InputValue::New(own.text.clone()), revision: own.based_on, own: Some(mark) }
}

fn is_admitted(
    own: &OwnModule,
    mark: &ModuleMark,
    prior: &Record,
    admitted: u32,
    diagnostics: &mut Diagnostics,
) -> bool {
    let its = prior.own_module.as_ref().map_or(0, |its| its.revision);
    let is_same = prior.own_module.as_ref() == Some(mark) && own.based_on == prior.module_revision;
    if own.revision == its && !is_same {
        let message = format!("is still {its}, though the module has changed, so this cluster keeps the module it has");
        diagnostics.warn(
            "input.module.revision",
            Reason::ModuleKept,
            message,
            "raise it, then admit it with ownModuleRevision",
        );
    }
    let is_newer = its < own.revision && own.revision <= admitted;
    if is_newer && own.based_on < prior.module_revision {
        let message = format!(
            "is {}, and this cluster has revision {}, so it keeps the module it has",
            own.based_on, prior.module_revision
        );
        diagnostics.warn(
            "input.module.basedOn",
            Reason::ModuleKept,
            message,
            "base your module on that revision or a newer one",
        );
        return false;
    }
    is_same || is_newer
}
