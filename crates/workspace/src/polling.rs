//! Asks for the cluster's Workspace to be checked often while something is under way in the cloud.
//!
//! The runner checks a Workspace only twice a day. The annotation is added here and not by the
//! blueprint, so that a platform's own blueprint has it too. A settled Workspace does not have it.

use serde_json::json;
use slipway_api::merge;
use slipway_api::provider::POLL_INTERVAL;
use slipway_engine::Observed;
use slipway_engine::layout::Polling;
use slipway_wire as wire;

/// `desired`, with the annotation if it is needed. `asked` is what the claim's kind has found to be
/// under way.
pub fn annotated(desired: Vec<u8>, workspace: &Observed<'_>, asked: Option<Polling>) -> Vec<u8> {
    let status_of = |kind: &str| workspace.condition(kind).map(|it| it.status);
    // The runner retries a failure by itself.
    if status_of("Synced") != Some("True") {
        return desired;
    }
    // The runner loses its first report on a Workspace that was restored without its finalizer.
    let Some(polling) = asked.or(status_of("Ready").is_none().then_some(Polling::Slow)) else {
        return desired;
    };
    let Ok(mut object) = wire::decode(&desired) else {
        return desired;
    };
    let interval = match polling {
        Polling::Fast => "5m",
        Polling::Slow => "30m",
    };
    merge(
        &mut object,
        json!({"metadata": {"annotations": {POLL_INTERVAL: interval}}}),
    );
    wire::encode(&object)
}
