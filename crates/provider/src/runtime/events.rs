//! Records events in the core API group. kube's recorder writes to `events.k8s.io`, for which
//! Crossplane gives providers no rights.

use k8s_openapi::api::core::v1 as core;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time};
use k8s_openapi::jiff::Timestamp;
use kube::Api;
use kube::api::PostParams;
use slipway_api::Reason;

use crate::Error;

/// Where Kubernetes keeps the events of cluster-scoped objects.
const NAMESPACE: &str = "default";

pub(super) struct Event {
    pub warning: bool,
    pub reason: Reason,
    pub message: String,
}

/// Logs the event and records it. A failure to record it is only logged, because nothing depends on
/// events.
pub(super) async fn record(kube: &kube::Client, about: core::ObjectReference, event: Event) {
    let Event {
        warning,
        reason,
        message,
    } = event;
    if warning {
        tracing::warn!(reason = reason.as_str(), "{message}");
    } else {
        tracing::info!(reason = reason.as_str(), "{message}");
    }
    let now = Time(Timestamp::now());
    // The prefix must be a valid name, apart from its final dash. The API server shortens it as
    // needed.
    let prefix = about
        .name
        .as_deref()
        .and_then(|name| name.split('.').next())
        .unwrap_or_default();
    let event = core::Event {
        metadata: ObjectMeta {
            generate_name: Some(format!("{prefix:.57}-")),
            ..ObjectMeta::default()
        },
        involved_object: about,
        type_: Some(if warning { "Warning" } else { "Normal" }.into()),
        reason: Some(reason.to_string()),
        message: Some(message),
        source: Some(core::EventSource {
            component: Some("provider-slipway".into()),
            host: None,
        }),
        count: Some(1),
        first_timestamp: Some(now.clone()),
        last_timestamp: Some(now),
        ..core::Event::default()
    };
    if let Err(error) = Api::namespaced(kube.clone(), NAMESPACE)
        .create(&PostParams::default(), &event)
        .await
    {
        tracing::warn!("{}", Error::kube("record an event", &error));
    }
}
