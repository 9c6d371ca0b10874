//! Chooses a Workspace's module. A live Workspace keeps the one that it has until the platform
//! admits another.

use slipway_api::{DesiredValue, Diagnostics, Reason};
use slipway_blueprint::OwnModule;
use slipway_engine::ModuleMark;
use slipway_engine::builder::{ModuleChoice, ModuleOffer};
use slipway_engine::layout::BuilderFailure;

use crate::Workspace;
use crate::terraform::Module;

pub fn choose(
    workspace: &Workspace,
    offer: &ModuleOffer<'_>,
    diagnostics: &mut Diagnostics,
) -> ModuleChoice {
    match offer.own {
        Some(own) => choose_own(own, offer, diagnostics),
        None => choose_built_in(workspace, offer),
    }
}

fn choose_built_in(workspace: &Workspace, offer: &ModuleOffer<'_>) -> ModuleChoice {
    let (newest, current) = (workspace.revision, offer.prior.module_revision);
    // A build that is failing has no cluster to disturb, and may need the newer module in order to
    // recover.
    let is_wanted = newest <= offer.settings.module_revision
        || offer.builder_failure == Some(BuilderFailure::FirstBuild);
    let is_admitted = current == newest || (current < newest && is_wanted);
    // The built-in module would destroy whatever the platform's own has added.
    let has_own = offer.prior.own_module.is_some();
    if offer.exists && (has_own || !is_admitted) {
        return ModuleChoice::kept(offer.prior);
    }
    let text = workspace
        .module_for(offer.settings.workspace.provider)
        .to_owned();
    ModuleChoice {
        text: DesiredValue::New(text),
        revision: newest,
        own: None,
    }
}

fn choose_own(
    own: &OwnModule,
    offer: &ModuleOffer<'_>,
    diagnostics: &mut Diagnostics,
) -> ModuleChoice {
    let mark = ModuleMark {
        revision: own.revision,
        digest: own.digest.clone(),
    };
    if offer.exists && !is_admitted(own, &mark, offer, diagnostics) {
        return ModuleChoice::kept(offer.prior);
    }
    // A cluster that runs this very text has shown that Terraform can read it, whatever our parser
    // says.
    let is_running = offer.exists && offer.prior.own_module.as_ref() == Some(&mark);
    if !is_running && let Err(error) = Module::read(&own.text) {
        let remedy = "correct it; `tofu fmt` on a copy says more";
        diagnostics.error(
            "input.module.text",
            Reason::InvalidModule,
            error.to_string(),
            remedy,
        );
    }
    ModuleChoice {
        text: DesiredValue::New(own.text.clone()),
        revision: own.based_on,
        own: Some(mark),
    }
}

fn is_admitted(
    own: &OwnModule,
    mark: &ModuleMark,
    offer: &ModuleOffer<'_>,
    diagnostics: &mut Diagnostics,
) -> bool {
    let prior = offer.prior;
    let current = prior.own_module.as_ref().map_or(0, |its| its.revision);
    let is_same = prior.own_module.as_ref() == Some(mark) && own.based_on == prior.module_revision;
    if own.revision == current && !is_same {
        let message = format!(
            "is still {current}, though the module has changed, so this cluster keeps the module it has"
        );
        let remedy = "raise it, then admit it with ownModuleRevision";
        diagnostics.warn("input.module.revision", Reason::ModuleKept, message, remedy);
    }
    let admitted = offer
        .settings
        .own_module_revision
        .get(offer.api.slug)
        .copied()
        .unwrap_or_default();
    let is_newer = current < own.revision && own.revision <= admitted;
    if is_newer && own.based_on < prior.module_revision {
        let message = format!(
            "is {}, and this cluster has revision {}, so it keeps the module it has",
            own.based_on, prior.module_revision
        );
        let remedy = "base your module on that revision or a newer one";
        diagnostics.warn("input.module.basedOn", Reason::ModuleKept, message, remedy);
        return false;
    }
    is_same || is_newer
}
