//! Keeps `status.atProvider.lastOperation`. Retrying a failed operation changes nothing here, so it
//! causes no status write.

use k8s_openapi::jiff::Timestamp;
use slipway_api::provider::OperationState::{Failed, InProgress, Succeeded};
use slipway_api::provider::OperationType::{Bind, Renew, Unbind};
use slipway_api::provider::{Operation, OperationState, OperationType};

use super::Cx;
use super::term::has_passed;
use crate::{Error, Severity};

fn last(cx: &Cx) -> Option<(OperationType, OperationState)> {
    cx.at_provider
        .last_operation
        .as_ref()
        .map(|last| (last.type_, last.state))
}

fn set(cx: &mut Cx, type_: OperationType, state: OperationState, cause: Option<&Error>) {
    let unchanged = cx
        .at_provider
        .last_operation
        .take()
        .filter(|last| (last.type_, last.state) == (type_, state));
    cx.at_provider.last_operation = Some(Operation {
        type_,
        state,
        reason: cause.map(|cause| cause.reason.to_string()),
        message: cause
            .map(|cause| cause.message.clone())
            .filter(|message| !message.is_empty()),
        since: unchanged.map_or_else(|| format!("{:.0}", Timestamp::now()), |last| last.since),
    });
}

/// Records that an operation is in progress. Returns whether this is its first attempt.
pub(super) fn begin(cx: &mut Cx, type_: OperationType) -> bool {
    let is_new = last(cx)
        .is_none_or(|(last_type, last_state)| last_type != type_ || last_state == Succeeded);
    if is_new {
        set(cx, type_, InProgress, None);
    }
    is_new
}

/// Records that the access is complete and delivered.
pub(super) fn record_bound(cx: &mut Cx) {
    set(
        cx,
        if matches!(last(cx), Some((Renew, _))) {
            Renew
        } else {
            Bind
        },
        Succeeded,
        None,
    );
}

/// Records that nothing is left to remove. If the cluster could not confirm that, `cause` says why.
pub(super) fn record_unbound(cx: &mut Cx, cause: Option<&Error>) {
    set(cx, Unbind, Succeeded, cause);
}

pub(super) fn is_renewing(cx: &Cx) -> bool {
    matches!(last(cx), Some((Renew, InProgress | Failed)))
}

/// Whether the cluster has confirmed that everything is gone, and nothing was created since.
pub(super) fn is_unbound(cx: &Cx) -> bool {
    last(cx) == Some((Unbind, Succeeded)) && !has_cause(cx)
}

/// Whether an unbind has failed or had to wait.
pub(super) fn is_unbind_delayed(cx: &Cx) -> bool {
    matches!(last(cx), Some((Unbind, _))) && has_cause(cx)
}

fn has_cause(cx: &Cx) -> bool {
    cx.at_provider
        .last_operation
        .as_ref()
        .is_some_and(|last| last.reason.is_some())
}

/// Records the error on the operation that it blocks, if there is one.
pub(super) fn record_error(cx: &mut Cx, mut error: Error) -> Error {
    let has_ended =
        cx.is_terminating() || has_passed(cx.resource.spec.for_provider.ends_at.as_deref());
    if let Some(type_) = blocked_operation(cx, has_ended, error.severity) {
        let state = if error.severity == Severity::Waiting {
            InProgress
        } else {
            Failed
        };
        set(cx, type_, state, Some(&error));
    }
    // During an outage, a grant stays Ready only until its token expires.
    if error.severity == Severity::Failed
        && (has_ended || has_passed(cx.at_provider.expires_at.as_deref()))
    {
        error.severity = Severity::Refused;
    }
    error
}

fn blocked_operation(cx: &Cx, has_ended: bool, severity: Severity) -> Option<OperationType> {
    if has_ended {
        return if is_unbound(cx) { None } else { Some(Unbind) };
    }
    match last(cx) {
        Some((Unbind, Succeeded)) => None,
        Some((type_, InProgress | Failed)) => Some(type_),
        _ if has_passed(cx.at_provider.renews_at.as_deref()) => Some(Renew),
        // An outage blocks no operation while nothing is due.
        Some(_) if severity == Severity::Failed && !cx.has_new_spec() => None,
        _ => Some(Bind),
    }
}
