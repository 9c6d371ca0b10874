//! Tells a deleted `ClusterAccess` why it is still there.
//!
//! No function runs for a claim that is being deleted, so its status would go on saying that all is well, and its
//! owner cannot read the AccessGrant.

use k8s_openapi::jiff::Timestamp;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, Patch, PatchParams};
use kube::{Api, ResourceExt};
use serde_json::json;
use slipway_api::access::{GRANTED, KIND, PLURAL, REVOKING};
use slipway_api::claim::{CLAIM_NAME_LABEL, CLAIM_NAMESPACE_LABEL, GROUP, VERSION};
use slipway_api::provider::{Operation, OperationState};
use slipway_clients::hub::contains;

use super::Cx;
use crate::Error;
use crate::pass::within;

/// Crossplane puts these on what a claim composes.
const LABELS: [&str; 2] = [CLAIM_NAMESPACE_LABEL, CLAIM_NAME_LABEL];

/// A failure to report is only logged: the revocation does not depend on it.
pub(super) async fn report_failure(cx: &Cx) {
    let [Some(namespace), Some(name)] = LABELS.map(|label| cx.resource.labels().get(label)) else { return };
    let failed = cx.at_provider.last_operation.as_ref().filter(|last| last.state == OperationState::Failed);
    let Some(failed) = failed else { return };
    let write = async {
        let written = write(cx, namespace, name, failed).await;
        written.map_err(|error| Error::kube(format_args!("report to the {KIND} {namespace}/{name}"), &error))
    };
    if let Err(error) = within(cx.timeout / 3, write).await {
        tracing::warn!("{error}");
    }
}

async fn write(cx: &Cx, namespace: &str, name: &str, failed: &Operation) -> Result<(), kube::Error> {
    let kind = ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(GROUP, VERSION, KIND), PLURAL);
    let api = Api::<DynamicObject>::namespaced_with(cx.kube.clone(), namespace, &kind);
    let Some(claim) = api.get_opt(name).await? else { return Ok(()) };
    let status = &claim.data["status"];
    // A claim that lives is the function's to report on.
    if claim.metadata.deletion_timestamp.is_none() || status["grantName"] != cx.resource.name_any() {
        return Ok(());
    }
    let cause = failed.message.as_deref().unwrap_or("the provider has failed").trim_end_matches('.');
    let message = format!("{REVOKING} {cause}.");
    let mut granted = json!({"type": GRANTED, "status": "False", "reason": "RevocationFailed", "message": message});
    let mut conditions = status["conditions"].as_array().cloned().unwrap_or_default();
    if status["phase"] == "Ending" && conditions.iter().any(|condition| contains(condition, &granted)) {
        return Ok(());
    }
    granted["lastTransitionTime"] = format!("{:.0}", Timestamp::now()).into();
    conditions.retain(|condition| condition["type"] != GRANTED);
    conditions.push(granted);
    // A merge patch replaces a list whole, so it must fail if Crossplane has changed the conditions meanwhile.
    let patch = json!({
        "metadata": {"resourceVersion": claim.resource_version()},
        "status": {"phase": "Ending", "lastOperation": failed, "conditions": conditions},
    });
    api.patch_status(name, &PatchParams::default(), &Patch::Merge(patch)).await.map(drop)
}
