//! What an edit of a Workspace does to the cluster that it has built.

use serde_json::Value;
use slipway_api::claim::ClaimApi;
use slipway_api::effect::Consequence::{Destroys, Disruptive, Refused};
use slipway_api::effect::{Edit, Effect};
use slipway_api::shortened;

use crate::Workspace;
use crate::terraform::Module;

const SIGN_ON_SECRET: &str = "TF_VAR_sign_on_client_secret";

/// The edit's document is the Workspace's `spec.forProvider`.
pub fn of_edit(
    workspace: &Workspace,
    api: &ClaimApi,
    edit: Edit<'_>,
    builds_cluster: bool,
) -> Option<Effect> {
    let [old_module, module] =
        [edit.before, edit.after].map(|it| it["module"].as_str().unwrap_or_default());
    // Unless the source is inline, `module` is an address.
    if edit.path == ["module"]
        && edit.before["source"] == "Inline"
        && let Some(loss) = loss_between(old_module, module)
    {
        return Some(Effect::new(Destroys, loss));
    }
    let unknown = || {
        Effect::new(
            Disruptive,
            "A Workspace applies any plan, and only Terraform can tell what this one is.",
        )
    };
    Some(match edit.path {
        ["varmap", "tags", ..] => Effect::IN_PLACE,
        _ if !builds_cluster => return None,
        ["destroyArgs"] if edit.old_value().is_null() => Effect::IN_PLACE,
        ["env"] if without_sign_on(edit.old_value()).eq(without_sign_on(edit.new_value())) => {
            Effect::IN_PLACE
        }
        ["varmap", variable, ..]
            if Module::read(module).is_ok_and(|module| module.holds_fixed(variable)) =>
        {
            Effect::new(
                Refused,
                "The module refuses to change this, so every run of the Workspace would fail.",
            )
        }
        ["varmap", ..] => match api.effect_of(edit.within(&["varmap"])?) {
            Some(effect) => effect,
            None if module == workspace.module => Effect::IN_PLACE,
            None => unknown(),
        },
        _ => unknown(),
    })
}

fn without_sign_on(environment: &Value) -> impl Iterator<Item = &Value> {
    environment
        .as_array()
        .into_iter()
        .flatten()
        .filter(|variable| variable["name"] != SIGN_ON_SECRET)
}

/// A sentence on what is lost if the `new` module takes the place of the `old` one.
pub fn loss_between(old: &str, new: &str) -> Option<String> {
    let (old, new) = match [old, new].map(Module::read) {
        [Ok(old), Ok(new)] => (old, new),
        [Err(error), _] => {
            return Some(format!(
                "The old module {error}, so it cannot be told what is lost."
            ));
        }
        [_, Err(error)] => {
            return Some(format!(
                "The new module {error}, so it cannot be told what is lost."
            ));
        }
    };
    let lost = old.lost_in(&new);
    if lost.is_empty() {
        return None;
    }
    let addresses = shortened(&lost.join(", "), 400);
    Some(format!(
        "The new module no longer has {addresses}, and no moved block says where to. Terraform would delete or \
         forget that."
    ))
}
