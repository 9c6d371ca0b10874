//! Reports a failing revocation in the status of a terminating `ClusterAccess` claim.
//!
//! Crossplane runs no function for a terminating claim, so its status would still say that all is
//! well. The claim's owner cannot read the AccessGrant to learn more.

use k8s_openapi::jiff::Timestamp;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, Patch, PatchParams};
use kube::{Api, ResourceExt};
use serde_json::json;
use slipway_api::Reason;
use slipway_api::access::{GRANTED, KIND, PLURAL, Phase, REVOKING};
use slipway_api::claim::{GROUP, VERSION};
use slipway_api::composite::{CLAIM_NAME_LABEL, CLAIM_NAMESPACE_LABEL};
use slipway_api::provider::{Operation, OperationState};
use slipway_clients::hub::{Fields, contains};

use super::Cx;
use crate::Error;
use crate::runtime::with_timeout;

/// Crossplane puts these labels on every object that a claim composes.
const LABELS: [&str; 2] = [CLAIM_NAMESPACE_LABEL, CLAIM_NAME_LABEL];

/// A failure to report is only logged, because the revocation does not depend on it.
pub(super) async fn report_failure(cx: &Cx) {
    let [Some(namespace), Some(name)] = LABELS.map(|label| cx.resource.labels().get(label)) else {
        return;
    };
    let Some(
        failed @ Operation {
            state: OperationState::Failed,
            ..
        },
    ) = &cx.at_provider.last_operation
    else {
        return;
    };
    let write = async {
        let written = write(cx, namespace, name, failed).await;
        written.map_err(|error| {
            Error::kube(
                format_args!("report to the {KIND} {namespace}/{name}"),
                &error,
            )
        })
    };
    if let Err(error) = with_timeout(cx.timeout / 3, write).await {
        tracing::warn!("{error}");
    }
}

async fn write(
    cx: &Cx,
    namespace: &str,
    name: &str,
    failed: &Operation,
) -> Result<(), kube::Error> {
    let kind =
        ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(GROUP, VERSION, KIND), PLURAL);
    let api = Api::<DynamicObject>::namespaced_with(cx.kube.clone(), namespace, &kind);
    let Some(claim) = api.get_opt(name).await? else {
        return Ok(());
    };
    let status = &claim.data["status"];
    // The function reports on a claim that is not terminating.
    if claim.metadata.deletion_timestamp.is_none() || status["grantName"] != cx.resource.name_any()
    {
        return Ok(());
    }
    let cause = failed
        .message
        .as_deref()
        .unwrap_or("the provider has failed")
        .trim_end_matches('.');
    let message = format!("{REVOKING} {cause}.");
    let mut granted = json!({"type": GRANTED, "status": "False", "reason": Reason::RevocationFailed, "message": message});
    let mut conditions = status["conditions"].items().to_vec();
    let ending = Phase::Ending.to_string();
    if status["phase"] == ending
        && conditions
            .iter()
            .any(|condition| contains(condition, &granted))
    {
        return Ok(());
    }
    granted["lastTransitionTime"] = format!("{:.0}", Timestamp::now()).into();
    conditions.retain(|condition| condition["type"] != GRANTED);
    conditions.push(granted);
    // A merge patch replaces a whole list, so it must fail if Crossplane has changed the conditions
    // meanwhile.
    let patch = json!({
        "metadata": {"resourceVersion": claim.resource_version()},
        "status": {"phase": ending, "lastOperation": failed, "conditions": conditions},
    });
    api.patch_status(name, &PatchParams::default(), &Patch::Merge(patch))
        .await
        .map(drop)
}
