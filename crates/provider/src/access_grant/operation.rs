//! `status.atProvider.lastOperation`. A retry of what has failed changes nothing here, so it causes no write.

use k8s_openapi::jiff::Timestamp;
use slipway_api::provider::OperationState::{Failed, InProgress, Succeeded};
use slipway_api::provider::OperationType::{Bind, Renew, Unbind};
use slipway_api::provider::{Operation, OperationState, OperationType};

use super::Cx;
use super::term::has_come;
use crate::{Error, Severity};

fn last(cx: &Cx) -> Option<(OperationType, OperationState)> {
    cx.at_provider.last_operation.as_ref().map(|last| (last.type_, last.state))
}

fn set(cx: &mut Cx, type_: OperationType, state: OperationState, cause: Option<&Error>) {
    let unchanged = cx.at_provider.last_operation.take().filter(|last| (last.type_, last.state) == (type_, state));
    cx.at_provider.last_operation = Some(Operation {
        type_,
        state,
        reason: cause.map(|cause| cause.reason.to_string()),
        message: cause.map(|cause| cause.message.clone()).filter(|message| !message.is_empty()),
        since: unchanged.map_or_else(|| format!("{:.0}", Timestamp::now()), |last| last.since),
    });
}

/// Returns whether this is the first attempt.
pub(super) fn begin(cx: &mut Cx, type_: OperationType) -> bool {
    let is_new = last(cx).is_none_or(|last| last.0 != type_ || last.1 == Succeeded);
    if is_new {
        set(cx, type_, InProgress, None);
    }
    is_new
}

/// All has been seen to be in place.
pub(super) fn bound(cx: &mut Cx) {
    set(cx, if matches!(last(cx), Some((Renew, _))) { Renew } else { Bind }, Succeeded, None);
}

/// Nothing is left to remove. A cause says why that is so although the cluster was not asked.
pub(super) fn unbound(cx: &mut Cx, cause: Option<&Error>) {
    set(cx, Unbind, Succeeded, cause);
}

pub(super) fn is_renewing(cx: &Cx) -> bool {
    matches!(last(cx), Some((Renew, InProgress | Failed)))
}

/// Whether nothing has been made since the cluster last showed that all is gone.
pub(super) fn is_unbound(cx: &Cx) -> bool {
    last(cx) == Some((Unbind, Succeeded)) && !has_cause(cx)
}

/// Whether an unbind has failed or had to wait.
pub(super) fn is_unbind_held_up(cx: &Cx) -> bool {
    matches!(last(cx), Some((Unbind, _))) && has_cause(cx)
}

fn has_cause(cx: &Cx) -> bool {
    cx.at_provider.last_operation.as_ref().is_some_and(|last| last.reason.is_some())
}

/// Lays an error at the door of the operation that it holds up, if any.
pub(super) fn stopped(cx: &mut Cx, mut error: Error) -> Error {
    let is_over = cx.is_deleting() || has_come(cx.resource.spec.for_provider.ends_at.as_deref());
    let was_edited = cx.stored.observed_generation != cx.resource.metadata.generation;
    let held_up = match last(cx) {
        _ if is_over => (!is_unbound(cx)).then_some(Unbind),
        Some((Unbind, Succeeded)) => None,
        Some((type_, InProgress | Failed)) => Some(type_),
        _ if has_come(cx.at_provider.renews_at.as_deref()) => Some(Renew),
        // An outage while nothing is due fails no operation.
        Some(_) if error.severity == Severity::Failed && !was_edited => None,
        _ => Some(Bind),
    };
    if let Some(type_) = held_up {
        set(cx, type_, if error.severity == Severity::Waiting { InProgress } else { Failed }, Some(&error));
    }
    // An outage leaves a grant Ready only for as long as its token lasts.
    if error.severity == Severity::Failed && (is_over || has_come(cx.at_provider.expires_at.as_deref())) {
        error.severity = Severity::Refused;
    }
    error
}
