//! What it does to a running cluster when a composed object changes.

use serde_json::Value;

use super::Consequence::{self, Destroys, Disruptive, InPlace, Refused};
use super::diff::Difference;
use crate::layout::KindProfile;

const EXTERNAL_NAME: &str = "crossplane.io/external-name";
/// In the names of the Terraform resource types that are a cluster.
const CLUSTER_TYPES: [&str; 2] = ["rhcs_cluster_rosa", "redhat_openshift_cluster"];

const OTHER_USERS: &str = "Those who have logged in become other users, or are locked out.";

pub type Effect = (Consequence, &'static str);

/// An object before and after.
pub struct Edited<'a> {
    pub profile: &'a KindProfile,
    pub is_clusters_workspace: bool,
    pub old: &'a Value,
    pub new: &'a Value,
}

impl Edited<'_> {
    pub fn effect_of(&self, difference: &Difference<'_>) -> Effect {
        let api_version = self.old["apiVersion"].as_str().unwrap_or_default();
        let is_ours = api_version.starts_with("slipway.crossplane.io/");
        match difference.path.as_slice() {
            ["metadata", "annotations", EXTERNAL_NAME] | ["spec", "providerConfigRef", ..] if !is_ours => {
                if self.is_clusters_workspace {
                    (Destroys, "The Workspace would lose the cluster's state, and build a second cluster in its place.")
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
        let [old_module, module] =
            [self.old, self.new].map(|it| it["spec"]["forProvider"]["module"].as_str().unwrap_or_default());
        let unknown = "A Workspace applies any plan, and only Terraform can tell what this one is.";
        match path {
            ["varmap", "tags", ..] => (InPlace, ""),
            ["destroyArgs"] if difference.old.is_null() => (InPlace, ""),
            ["env"] if without_sign_on(difference.old).eq(without_sign_on(difference.new)) => (InPlace, ""),
            ["varmap", "default_pools"] if has_lost_an_item(difference) => {
                (Disruptive, "Deletes the first workers' pools, and the pods on them.")
            }
            ["varmap", "sign_on", "name" | "issuer"] if !difference.old.is_null() => (Disruptive, OTHER_USERS),
            ["module"] if loses_cluster(old_module, module) => {
                (Destroys, "The new module lacks the resource that is the cluster, so Terraform would delete it.")
            }
            ["varmap", variable, ..] if guards(module, variable) => {
                (Refused, "The module refuses to change this, so every run of the Workspace would fail.")
            }
            ["varmap", "wanted_version"] if !difference.new.is_null() => {
                (Disruptive, "Upgrades the control plane, then replaces or restarts every node. It cannot be undone.")
            }
            ["varmap", "proxy", ..] => (Disruptive, "The nodes take up a proxy or a trust bundle by being replaced."),
            ["varmap", "machine_pools", pool, part @ ..] => {
                let [old, new] =
                    [self.old, self.new].map(|it| &it["spec"]["forProvider"]["varmap"]["machine_pools"][pool]);
                on_pool(old, new, part)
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

/// Whether the new module lacks a cluster of the old one, or a module that may hold one, and does not say where it went.
pub fn loses_cluster(old: &str, new: &str) -> bool {
    let words: Vec<&str> = new.split_whitespace().collect();
    let is_moved = |address: &str| words.windows(3).any(|it| it[..2] == ["from", "="] && it[2].starts_with(address));
    clusters_in(old).any(|address| clusters_in(new).all(|kept| kept != address) && !is_moved(&address))
}

/// Their addresses, without parsing HCL.
fn clusters_in(module: &str) -> impl Iterator<Item = String> {
    module.lines().filter_map(|line| match Vec::from_iter(line.split('"').take(4).map(str::trim))[..] {
        ["resource", kind, _, name] if CLUSTER_TYPES.iter().any(|it| kind.contains(it)) => {
            Some(format!("{kind}.{name}"))
        }
        ["module", name, ..] => Some(format!("module.{name}")),
        _ => None,
    })
}

/// Whether the variable is among those that the module's guard holds fixed.
fn guards(module: &str, variable: &str) -> bool {
    let block = module.split_once("\n  fixed = {").and_then(|(_, rest)| rest.split('}').next()).unwrap_or_default();
    block.split_whitespace().any(|word| word.strip_prefix("var.") == Some(variable))
}

fn on_pool(old: &Value, new: &Value, part: &[&str]) -> Effect {
    let most = |pool: &Value| pool["max"].as_u64().or(pool["replicas"].as_u64());
    let evicting = |pool: &Value| -> Vec<Value> {
        pool["taints"].as_array().into_iter().flatten().filter(|it| it["effect"] == "NoExecute").cloned().collect()
    };
    match part {
        _ if new.is_null() => (Disruptive, "Deletes the pool's nodes, and the pods on them."),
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
