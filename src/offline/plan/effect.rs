//! What it does to a running cluster when a composed object changes.

use serde_json::Value;
use slipway_api::shortened;
use slipway_engine::layout::KindProfile;
use slipway_workspace::Module;

use super::Change;
use super::Consequence::{self, Destroys, Disruptive, InPlace, Refused, RemovesPool};
use super::diff::Difference;

const EXTERNAL_NAME: &str = "crossplane.io/external-name";
/// What ROSA calls the pools that a cluster starts with.
const FIRST_WORKERS: &str = "workers";
const OTHER_USERS: &str = "Those who have logged in become other users, or are locked out.";

type Effect = (Consequence, &'static str);

/// An object before and after.
pub struct Edited<'a> {
    pub profile: &'a KindProfile,
    pub is_clusters_workspace: bool,
    pub old: &'a Value,
    pub new: &'a Value,
}

impl Edited<'_> {
    /// The difference, with its consequence.
    pub fn change_of(&self, difference: &Difference<'_>) -> Change {
        let (mut change, (consequence, why)) = (difference.to_change(None), self.effect_of(difference));
        change.judge(consequence, why);
        let [old_module, module] = self.modules();
        match difference.path.strip_prefix(&["spec", "forProvider"]).filter(|_| self.is_workspace()) {
            Some(["module"])
                if self.is_inline()
                    && let Some(loss) = loss_between(old_module, module) =>
            {
                change.judge(Destroys, loss)
            }
            Some(["varmap", "default_pools"]) if consequence == RemovesPool => {
                change.pool = Some(FIRST_WORKERS.to_owned())
            }
            Some(["varmap", "machine_pools", pool]) if consequence == RemovesPool => {
                // A hosted pool is one for each zone, with its number at the end.
                let in_claim = pool.rsplit_once('-').filter(|_| !self.is_classic()).map_or(*pool, |(name, _)| name);
                change.pool = Some(in_claim.to_owned());
            }
            Some(["varmap", "machine_pools", ..]) if consequence == RemovesPool => change.judge(Destroys, why),
            _ => {}
        }
        change
    }

    fn is_workspace(&self) -> bool {
        self.old["kind"] == "Workspace"
    }

    /// Otherwise its `module` is an address.
    fn is_inline(&self) -> bool {
        self.old["spec"]["forProvider"]["source"] == "Inline"
    }

    fn modules(&self) -> [&str; 2] {
        [self.old, self.new].map(|it| it["spec"]["forProvider"]["module"].as_str().unwrap_or_default())
    }

    pub fn is_classic(&self) -> bool {
        self.old["spec"]["forProvider"]["varmap"]["classic"] == true
    }

    fn effect_of(&self, difference: &Difference<'_>) -> Effect {
        let api_version = self.old["apiVersion"].as_str().unwrap_or_default();
        let is_ours = api_version.starts_with("slipway.crossplane.io/");
        match difference.path.as_slice() {
            ["metadata", "annotations", EXTERNAL_NAME] | ["spec", "providerConfigRef", ..] if !is_ours => {
                if self.is_clusters_workspace {
                    (Destroys, "The Workspace would lose the cluster's state, and build a second cluster in its place.")
                } else if self.is_workspace() || difference.path[0] == "spec" {
                    (Destroys, "The object would lose what it has made, and make it again, perhaps in another account.")
                } else {
                    (Disruptive, "The object would stand for another resource, and leave its own behind.")
                }
            }
            ["spec", "forProvider", path @ ..] if self.is_clusters_workspace => self.on_workspace(path, difference),
            ["spec", "forProvider", path @ ..] if is_ours => on_provider_kind(path, difference),
            ["spec", "forProvider", "tags", ..] | ["spec", "forProvider", "varmap", "tags", ..] => (InPlace, ""),
            ["spec", "forProvider", ..] => (
                Disruptive,
                "It changes a cloud resource that is in use, or fails if the cloud cannot do that in place.",
            ),
            ["spec", "writeConnectionSecretToRef", ..] if self.is_clusters_workspace => {
                (Disruptive, "The credentials move to another Secret, which the publication must name too.")
            }
            _ => (InPlace, ""),
        }
    }

    fn on_workspace(&self, path: &[&str], difference: &Difference<'_>) -> Effect {
        let [_, module] = self.modules();
        let unknown = "A Workspace applies any plan, and only Terraform can tell what this one is.";
        match path {
            ["varmap", "tags", ..] => (InPlace, ""),
            ["destroyArgs"] if difference.old.is_null() => (InPlace, ""),
            ["env"] if without_sign_on(difference.old).eq(without_sign_on(difference.new)) => (InPlace, ""),
            ["varmap", "default_pools"] if has_lost_an_item(difference) => {
                (RemovesPool, "Deletes the first workers' pools, and the pods on them.")
            }
            ["varmap", "sign_on", "name" | "issuer"] if !difference.old.is_null() => (Disruptive, OTHER_USERS),
            ["varmap", variable, ..] if Module::read(module).is_ok_and(|module| module.holds_fixed(variable)) => {
                (Refused, "The module refuses to change this, so every run of the Workspace would fail.")
            }
            ["varmap", "wanted_version"] if !difference.new.is_null() => {
                (Disruptive, "Upgrades the control plane, then replaces or restarts every node. It cannot be undone.")
            }
            ["varmap", "proxy", ..] => (Disruptive, "The nodes take up a proxy or a trust bundle by being replaced."),
            ["varmap", "machine_pools", pool, part @ ..] => {
                let [old, new] =
                    [self.old, self.new].map(|it| &it["spec"]["forProvider"]["varmap"]["machine_pools"][pool]);
                on_pool(old, new, part, self.is_classic())
            }
            ["varmap", ..] if module == self.profile.module => (InPlace, ""),
            _ => (Disruptive, unknown),
        }
    }
}

fn without_sign_on(variables: &Value) -> impl Iterator<Item = &Value> {
    variables.as_array().into_iter().flatten().filter(|it| it["name"] != "TF_VAR_sign_on_client_secret")
}

fn has_lost_an_item(Difference { old, new, .. }: &Difference<'_>) -> bool {
    old.as_array().into_iter().flatten().any(|item| !new.as_array().is_some_and(|new| new.contains(item)))
}

/// A sentence on what is lost if the `new` module takes the place of the `old` one.
pub fn loss_between(old: &str, new: &str) -> Option<String> {
    let (old, new) = match [old, new].map(Module::read) {
        [Ok(old), Ok(new)] => (old, new),
        [Err(error), _] => return Some(format!("The old module {error}, so it cannot be told what is lost.")),
        [_, Err(error)] => return Some(format!("The new module {error}, so it cannot be told what is lost.")),
    };
    let lost = old.lost_in(&new);
    let addresses = shortened(&lost.join(", "), 400);
    (!lost.is_empty()).then(|| format!("The new module no longer has {addresses}, and no moved block says where to. Terraform would delete or forget that."))
}

fn on_pool(old: &Value, new: &Value, part: &[&str], is_classic: bool) -> Effect {
    let most = |pool: &Value| pool["max"].as_u64().or(pool["replicas"].as_u64());
    let evicting = |pool: &Value| -> Vec<Value> {
        pool["taints"].as_array().into_iter().flatten().filter(|it| it["effect"] == "NoExecute").cloned().collect()
    };
    match part {
        _ if new.is_null() => (RemovesPool, "Deletes the pool's nodes, and the pods on them."),
        ["labels" | "taints", ..] if !is_classic => (InPlace, "Reaches only the nodes that are made from now on."),
        ["replicas" | "max"] if most(new) < most(old) => (Disruptive, "Removes nodes, and evicts the pods on them."),
        ["taints"] if evicting(new).iter().any(|taint| !evicting(old).contains(taint)) => {
            (Disruptive, "Evicts the pods that do not tolerate the new taint.")
        }
        _ => (InPlace, ""),
    }
}

fn on_provider_kind(path: &[&str], difference: &Difference<'_>) -> Effect {
    match path {
        ["owner" | "clusterName" | "mount" | "path"] => {
            (Refused, "The provider refuses to change this, and stops keeping the object up to date.")
        }
        ["groups"] if has_lost_an_item(difference) => {
            (Disruptive, "A group loses a role that it has, or has it elsewhere.")
        }
        ["identityProvider", "name"] | ["identityProvider", "openID", "issuer"] => (Disruptive, OTHER_USERS),
        ["repository", "url" | "path"] => (Disruptive, "Argo CD takes the cluster's applications from another place."),
        _ => (InPlace, ""),
    }
}
