//! Follows the last write to a cluster, and decides when one that has failed is tried again.
//!
//! All of this is kept in the status. If it is lost, the cluster's own state still shows what is
//! due, and only the cause of a failure is missing until the next attempt.

use jiff::Timestamp;
use secrecy::ExposeSecret;
use slipway_api::Reason;
use slipway_api::provider::{AroOperation, AroOperationKind};

use super::{Cx, principal};
use crate::cloud::azure::{Cluster, Outcome, ResourceManager, State};
use crate::kinds::cluster::{Problem, look_again_soon, remember};

/// The wait after a failure starts at one poll interval, and doubles this many times.
const MAX_DOUBLINGS: u32 = 3;

/// A write that is due.
pub(super) struct Attempt {
    pub kind: AroOperationKind,
    /// A digest of what it asks for.
    pub request: String,
    /// The digest of the login that the cluster has if it succeeds.
    pub principal: Option<String>,
}

impl Attempt {
    pub fn deletion() -> Self {
        Self {
            kind: AroOperationKind::Delete,
            request: String::new(),
            principal: None,
        }
    }
}

/// Stores the operation at once, because only its URL leads to the cause of a failure.
pub(super) async fn started(
    cx: &mut Cx,
    attempt: Attempt,
    url: Option<String>,
) -> Result<(), Problem> {
    let Attempt {
        kind,
        request,
        principal,
    } = attempt;
    let earlier = cx.at_provider.operation.take();
    let failures = earlier
        .as_ref()
        .filter(|it| it.request == request)
        .map_or(0, |it| it.failures);
    let error = earlier.and_then(|it| it.error);
    cx.at_provider.operation = Some(AroOperation {
        kind,
        url,
        request,
        principal,
        failures,
        error,
        failed_at: None,
    });
    Ok(cx.checkpoint().await?)
}

/// Asks how the operation that was under way has ended.
pub(super) async fn follow(cx: &mut Cx, azure: &ResourceManager) -> Result<(), Problem> {
    let Some(mut operation) = cx.at_provider.operation.clone() else {
        return Ok(());
    };
    let Some(url) = operation.url.take() else {
        return Ok(());
    };
    let sent = principal(cx).await.ok().flatten();
    let secret = sent
        .as_ref()
        .map_or("", |it| it.client_secret.expose_secret());
    match azure.outcome(&url, &[secret]).await? {
        Outcome::Running => {
            look_again_soon(cx);
            return Ok(());
        }
        Outcome::Forgotten => {
            cx.at_provider.operation = None;
            return Ok(());
        }
        Outcome::Failed(error) => fail(&mut operation, error),
        // After the deletion of a failed install, that install's error is still the one to show.
        Outcome::Succeeded if operation.kind == AroOperationKind::Delete => {}
        Outcome::Succeeded => {
            operation.error = None;
            if let Some(digest) = operation.principal.take() {
                remember(cx, |known| known.cloud.principal = Some(digest)).await?;
            }
        }
    }
    cx.at_provider.operation = Some(operation);
    Ok(())
}

pub(super) fn fail(operation: &mut AroOperation, error: String) {
    operation.error = Some(error);
    operation.failures = operation.failures.saturating_add(1);
    operation.failed_at = Some(Timestamp::now().to_string());
}

/// Whether Azure would take a write now.
pub(super) fn is_idle(cx: &Cx, cluster: &Cluster) -> bool {
    let is_running = cx
        .at_provider
        .operation
        .as_ref()
        .is_some_and(|it| it.url.is_some());
    !is_running && matches!(cluster.state, State::Succeeded | State::Failed)
}

/// The failure to report, if this very attempt has failed too recently to be repeated.
pub(super) fn too_early(cx: &mut Cx, attempt: &Attempt) -> Option<Problem> {
    let last = cx
        .at_provider
        .operation
        .clone()
        .filter(|last| last.request == attempt.request)?;
    let failed_at: Timestamp = last.failed_at.as_ref()?.parse().ok()?;
    let wait = cx.poll_interval * 2u32.pow(last.failures.saturating_sub(1).min(MAX_DOUBLINGS));
    let due = failed_at
        .checked_add(wait)
        .ok()
        .filter(|due| *due > Timestamp::now())?;
    cx.wake_at(due);
    Some(failure(last.kind, last.error.as_deref()))
}

pub(super) fn failure(kind: AroOperationKind, error: Option<&str>) -> Problem {
    let (reason, action) = match kind {
        AroOperationKind::Create => (Reason::CreateFailed, "install"),
        AroOperationKind::Update => (Reason::UpdateFailed, "update"),
        AroOperationKind::Delete => (Reason::DeletionFailed, "delete"),
    };
    let error = error.unwrap_or("its activity log has the cause");
    Problem::failed(
        reason,
        format!("Azure failed to {action} the cluster: {error}"),
    )
}
