//! What it does to a running cluster when a composed object changes.

use slipway_api::effect::Consequence::{Destroys, Disruptive, Refused};
use slipway_api::effect::{Edit, Effect};
use slipway_api::provider::EXTERNAL_NAME;
use slipway_engine::ClusterKind;

pub const FOR_PROVIDER: [&str; 2] = ["spec", "forProvider"];

/// The effect of an edit of one composed object. `builds_cluster` says whether the object stands
/// for the cluster.
pub fn of_edit(kind: &dyn ClusterKind, edit: Edit<'_>, builds_cluster: bool) -> Effect {
    let builder = edit.before["kind"]
        .as_str()
        .and_then(|object| kind.builder_of_kind(object));
    let is_ours = edit.before["apiVersion"]
        .as_str()
        .is_some_and(|it| it.starts_with("slipway.crossplane.io/"));
    if let Some(arguments) = edit.within(&FOR_PROVIDER) {
        if let Some(effect) =
            builder.and_then(|it| it.effect_of(kind.api(), arguments, builds_cluster))
        {
            return effect;
        }
        return if is_ours {
            on_provider_kind(arguments)
        } else {
            on_cloud_resource(arguments)
        };
    }
    match edit.path {
        ["metadata", "annotations", EXTERNAL_NAME] | ["spec", "providerConfigRef", ..]
            if !is_ours =>
        {
            if builds_cluster {
                Effect::new(
                    Destroys,
                    "The Workspace would lose the cluster's state, and build a second cluster in its place.",
                )
            } else if builder.is_some() || edit.path[0] == "spec" {
                Effect::new(
                    Destroys,
                    "The object would lose what it has made, and make it again, perhaps in another account.",
                )
            } else {
                Effect::new(
                    Disruptive,
                    "The object would stand for another resource, and leave its own behind.",
                )
            }
        }
        ["spec", "providerConfigRef", ..] if builds_cluster => Effect::new(
            Disruptive,
            "If the other credentials do not see the cluster, it is no longer managed.",
        ),
        ["spec", "writeConnectionSecretToRef", ..] if builds_cluster => Effect::new(
            Disruptive,
            "The credentials move to another Secret, which the publication must name too.",
        ),
        _ => Effect::IN_PLACE,
    }
}

fn on_cloud_resource(arguments: Edit<'_>) -> Effect {
    match arguments.path {
        ["tags", ..] => Effect::IN_PLACE,
        _ => Effect::new(
            Disruptive,
            "It changes a cloud resource that is in use, or fails if the cloud cannot do that in place.",
        ),
    }
}

fn on_provider_kind(arguments: Edit<'_>) -> Effect {
    match arguments.path {
        ["owner" | "clusterName" | "mount" | "path"] => Effect::new(
            Refused,
            "The provider refuses to change this, and stops keeping the object up to date.",
        ),
        ["groups"] if arguments.removes_an_item() => Effect::new(
            Disruptive,
            "A group loses a role that it has, or has it elsewhere.",
        ),
        ["identityProvider", "name"] | ["identityProvider", "openID", "issuer"] => {
            Effect::of_other_identity_provider()
        }
        ["repository", "url" | "path"] => Effect::new(
            Disruptive,
            "Argo CD takes the cluster's applications from another place.",
        ),
        _ => Effect::IN_PLACE,
    }
}
