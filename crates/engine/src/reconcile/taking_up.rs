//! Makes the objects of a cluster again from the copy in Vault, each with the id of its resource.

use serde_json::json;
use slipway_api::provider::{API_VERSION, EXTERNAL_NAME};
use slipway_api::record_copy::{ComposedObject, CopyRequest, Presence};
use slipway_api::{Diagnostic, Reason, merge};
use slipway_blueprint::Blueprint;
use slipway_wire as wire;

use super::confirmation::Confirmation;
use super::slot::Slot;

/// Whether a new object would find the resource that the lost one stood for.
pub fn can_be_found(object: &ComposedObject) -> bool {
    object.external_name.is_some() || object.api_version == API_VERSION
}

pub fn id_unknown(
    key: &str,
    object: &ComposedObject,
    confirmation: &Confirmation<'_>,
) -> Diagnostic {
    Diagnostic::new(
        format!("resources.{key}"),
        Reason::IdUnknown,
        format!(
            "{} {} was being created when the hub was lost, and the cloud may have it",
            object.kind, object.name
        ),
        format!(
            "look for a resource with the tag crossplane-name={}, delete it if there is one, and then run {}",
            object.name,
            confirmation.command(key)
        ),
    )
}

/// A rendered object, with the id from the copy. The function has then written that annotation, so
/// it must repeat it for good, or Crossplane would remove it.
pub fn with_external_name(rendered: Vec<u8>, object: Option<&ComposedObject>) -> Vec<u8> {
    let name = object
        .filter(|object| object.presence != Presence::Original)
        .and_then(|object| object.external_name.as_deref());
    let Some(name) = name else {
        return rendered;
    };
    let Ok(mut decoded) = wire::decode(&rendered) else {
        return rendered;
    };
    merge(
        &mut decoded,
        json!({"metadata": {"annotations": {EXTERNAL_NAME: name}}}),
    );
    wire::encode(&decoded)
}

/// Forgets the awaited objects that the blueprint may drop, and refuses the loss of any other.
/// Without its template an object cannot be made again, so nothing would delete its resource.
pub fn forget_unwanted(
    request: &mut CopyRequest,
    slots: &[Slot<'_>],
    blueprint: &Blueprint,
    warnings: &mut Vec<Diagnostic>,
) -> Vec<Diagnostic> {
    let mut errors = Vec::new();
    request.objects.retain(|key, object| {
        let is_wanted = |slot: &Slot<'_>| slot.is_wanted() && slot.instance.key == *key;
        if object.presence != Presence::Awaited || slots.iter().any(is_wanted) {
            return true;
        }
        let id = object.external_name.as_ref().unwrap_or(&object.name);
        let unwanted = |remedy: String| {
            let message = format!(
                "the cluster had the {} {id} on its earlier hub, and the blueprint no longer asks for it",
                object.kind
            );
            Diagnostic::new(format!("resources.{key}"), Reason::WouldBeDeleted, message, remedy)
        };
        if blueprint.removes(key) || blueprint.entry(key).is_some_and(|entry| entry.removable) {
            warnings.push(unwanted("delete it by hand if it still exists".into()));
        } else {
            errors.push(unwanted(format!(
                "put the settings and the Composition back as they were or, to leave it behind, list {key} under `remove` in the Input"
            )));
        }
        false
    });
    errors
}
