//! Unties a claim from a Composition revision that does not exist.
//!
//! Crossplane runs no function for such a claim, so its groups would keep the roles that the platform has revoked.
//! The XRDs refuse a new tie. This is for the claims that had one before they did.

use kube::api::{ApiResource, DynamicObject, GroupVersionKind, Patch, PatchParams};
use kube::{Api, ResourceExt};
use serde_json::{Value, json};
use slipway_api::Reason;
use slipway_api::claim::{API_VERSION, GROUP, VERSION};

use super::Cx;
use crate::Error;
use crate::pass::within;

/// How Crossplane's message on the composite begins and ends when the revision that is named, or any that is selected,
/// does not exist. Any other failure to fetch one may pass.
const NO_REVISION: [(&str, &str); 2] = [
    ("cannot fetch Composition: cannot get CompositionRevision", "not found"),
    ("cannot fetch Composition", "no compatible CompositionRevisions found"),
];

/// A failure is only logged: the login itself is in order, and the next pass tries again.
pub(super) async fn untie_claim(cx: &mut Cx) {
    if cx.resource.spec.for_provider.groups.is_empty() {
        return;
    }
    let untie = async { untie(cx).await.map_err(|error| Error::kube("untie the claim from its revision", &error)) };
    match within(cx.timeout / 3, untie).await {
        Ok(Some(claim)) => cx.warn(
            Reason::ClaimUntied,
            format!("{claim} named a Composition revision that is gone, and now follows the newest"),
        ),
        Ok(None) => {}
        Err(error) => tracing::warn!("{error}"),
    }
}

/// The claim's name, if it was tied.
async fn untie(cx: &Cx) -> Result<Option<String>, kube::Error> {
    let mut owners = cx.resource.owner_references().iter();
    let Some(owner) = owners.find(|owner| owner.api_version == API_VERSION) else { return Ok(None) };
    let composites = Api::<DynamicObject>::all_with(cx.kube.clone(), &resource(&owner.kind));
    let Some(composite) = composites.get_opt(&owner.name).await?.filter(|it| is_stranded(&it.data)) else {
        return Ok(None);
    };
    let claim = ["kind", "namespace", "name"].map(|field| composite.data["spec"]["claimRef"][field].as_str());
    let [Some(kind), Some(namespace), Some(name)] = claim else { return Ok(None) };
    let claims = Api::<DynamicObject>::namespaced_with(cx.kube.clone(), namespace, &resource(kind));
    let untied = json!({"spec": {"compositionUpdatePolicy": "Automatic", "compositionRevisionSelector": null}});
    claims.patch(name, &PatchParams::default(), &Patch::Merge(untied)).await?;
    Ok(Some(format!("{kind} {namespace}/{name}")))
}

fn resource(kind: &str) -> ApiResource {
    let plural = format!("{}s", kind.to_lowercase());
    ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(GROUP, VERSION, kind), &plural)
}

fn is_stranded(composite: &Value) -> bool {
    let spec = &composite["spec"];
    let is_tied = spec["compositionUpdatePolicy"] == "Manual" || spec["compositionRevisionSelector"].is_object();
    let mut conditions = composite["status"]["conditions"].as_array().into_iter().flatten();
    let lacks_revision = |it: &Value| {
        let message = it["message"].as_str().unwrap_or_default();
        NO_REVISION.iter().any(|(start, end)| message.starts_with(start) && message.ends_with(end))
    };
    is_tied && conditions.any(|it| it["type"] == "Synced" && lacks_revision(it))
}
