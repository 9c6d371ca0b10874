//! What a `ClusterAccess` says of itself, and the three kinds of response for it.

use serde::Deserialize;
use serde_json::Value;
use slipway_api::access::{ClusterAccessStatus, GRANTED, LastOperation, REVOKING, VaultPlace};
use slipway_api::input::Readiness;
use slipway_api::{Diagnostic, Reason, shortened};
use slipway_wire::proto::Severity;
use slipway_wire::{self as wire, Node};

use super::Outcome;
use super::grant::KEY;
use crate::assemble::Desired;
use crate::explain::one_line;
use crate::observed::{Inventory, Observed, conditions};
use crate::pass::Pass;
use crate::redact::Redactor;
use crate::report::{ACCEPTED, Line, sentences};
use crate::response::{
    MOVING_SECONDS, SETTLED_SECONDS, WAITING_SECONDS, add_desired, condition, hold_with, on_hold, refused_with,
    repeated, result, start, will_call_again,
};
use crate::{Answer, Verdict};

const MAX_CAUSE_CHARS: usize = 600;
const NEW_CLAIM: &str = "To get access again, delete this claim and make a new one.";

pub enum Standing<'a> {
    /// There is no grant yet, for this reason.
    Waiting(String),
    Creating,
    Live(Observed<'a>),
    /// Someone has deleted the grant, and the provider is revoking it.
    Leaving(Observed<'a>),
    Removed,
}

/// The phase, the `Granted` condition, and the seconds until the next pass.
type Summary = (&'static str, Line, i64);

pub fn composed(pass: &Pass<'_>, outcome: Outcome<'_>) -> Answer {
    let mut status = status(pass, &outcome);
    let Outcome { grant, standing, refused, warnings } = outcome;
    let is_revoked = grant.as_ref().is_some_and(|grant| grant.terms.is_revoked());
    let (phase, granted, seconds) = summarise(pass, &standing, &status, is_revoked);
    status.phase = Some(phase.to_owned());

    let is_unwatched = pass.composite.is_throttled(pass.now) || !refused.is_empty();
    let mut response = start(pass, if is_unwatched { seconds.min(WAITING_SECONDS) } else { seconds });
    let mut desired = Desired::default();
    if let Some(grant) = grant {
        desired.add(KEY, wire::encode(&grant.to_object()), granted.is_true);
    }
    add_desired(&mut response, pass, desired, serde_json::to_value(status).unwrap_or_default(), granted.is_true);

    let said = sentences(refused.iter().chain(&warnings));
    let accepted = match (refused.first(), warnings.first()) {
        (Some(first), _) => {
            Line::new(ACCEPTED, false, first.reason, &format!("{said}\nThe grant keeps its earlier terms."))
        }
        (None, first) => Line::new(ACCEPTED, true, first.map_or(Reason::Accepted, |first| first.reason), &said),
    };
    // A result is an event each time, so they are only sent when they change.
    if pass.composite.condition(ACCEPTED).is_none_or(|seen| seen.message != accepted.message) {
        let all = refused.iter().chain(&warnings);
        response
            .results
            .extend(all.map(|diagnostic| result(Severity::Warning, diagnostic.reason, diagnostic.to_string())));
    }
    response.conditions = [accepted, granted].map(condition).into();
    Answer { response, verdict: Verdict::Composed { warnings, obstacles: refused } }
}

/// A caller that does not say it will call again may take this as final, and must find in it everything as it was.
pub fn fetch(pass: &Pass<'_>) -> Answer {
    let mut response = start(pass, MOVING_SECONDS);
    if !will_call_again(pass) {
        hold_with(&mut response, pass, serde_json::to_value(last_status(pass)).unwrap_or_default());
        let seen = [ACCEPTED, GRANTED].into_iter().filter_map(|kind| pass.composite.condition(kind));
        response.conditions = seen.map(|seen| condition(repeated(seen))).collect();
    }
    Answer { response, verdict: Verdict::Fetch }
}

pub fn refused(pass: &Pass<'_>, errors: Vec<Diagnostic>) -> Answer {
    refused_with(pass, errors, vec![on_hold(GRANTED)])
}

fn last_status(pass: &Pass<'_>) -> ClusterAccessStatus {
    let status = pass.composite.status.map(|status| Node::Object(status).to_json());
    status.and_then(|status| ClusterAccessStatus::deserialize(status).ok()).unwrap_or_default()
}

/// All but the phase.
fn status(pass: &Pass<'_>, outcome: &Outcome<'_>) -> ClusterAccessStatus {
    let mut status = ClusterAccessStatus::default();
    if let Standing::Live(object) | Standing::Leaving(object) = &outcome.standing {
        let seen = object.status.and_then(|status| status.get("atProvider")).map(Node::to_json).unwrap_or_default();
        let text = |value: &Value| value.as_str().map(str::to_owned);
        status.last_operation = LastOperation::deserialize(&seen["lastOperation"])
            .ok()
            .map(|last| LastOperation { message: last.message.as_deref().map(cleaned), ..last });
        status.expires_at = text(&seen["expiresAt"]);
        status.username = text(&seen["username"]);
        // The provider notes a place before it writes there.
        if object.is_ready(Readiness::Ready) {
            status.secret_name = text(&seen["deliveredTo"]["secretRef"]["name"]);
            status.vault = VaultPlace::deserialize(&seen["deliveredTo"]["vault"]).ok();
        }
    }
    match (&outcome.grant, &outcome.standing) {
        // Only once it has been seen: the name is what keeps a second one from being made.
        (Some(grant), Standing::Live(_)) => {
            status.grant_name = Some(grant.name.clone());
            status.cluster = Some(grant.cluster.claim.clone());
            status.ends_at = grant.terms.ends_at.filter(|_| !grant.terms.is_revoked()).map(|end| end.to_string());
        }
        _ => ClusterAccessStatus { grant_name: status.grant_name, cluster: status.cluster, .. } = last_status(pass),
    }
    status
}

fn summarise(pass: &Pass<'_>, standing: &Standing<'_>, status: &ClusterAccessStatus, is_revoked: bool) -> Summary {
    let not = |phase, reason: &str, message: &str, seconds| {
        (phase, Line::new(GRANTED, false, Reason::Accepted, message).with_foreign_reason(reason), seconds)
    };
    let object = match standing {
        // What is waited for is not watched.
        Standing::Waiting(why) => return not("Waiting", "WaitingForCluster", why, WAITING_SECONDS),
        Standing::Creating if pass.composite.rejected_keys().contains(&KEY) => {
            let message = "The hub's API server refused the AccessGrant. The composite's events say why.";
            return not("Binding", "Rejected", message, WAITING_SECONDS);
        }
        Standing::Creating => return not("Binding", "InProgress", "Creating the grant.", MOVING_SECONDS),
        Standing::Removed => {
            return not("Ended", "GrantRemoved", &format!("The AccessGrant is gone. {NEW_CLAIM}"), SETTLED_SECONDS);
        }
        Standing::Live(object) | Standing::Leaving(object) => object,
    };
    let ready = conditions(object.status).find(|condition| condition.kind == "Ready");
    let failure = conditions(object.status).find(|condition| condition.is_failure());
    let reason = ready.map_or("", |ready| ready.reason);
    let cause = failure.into_iter().chain(ready).map(|condition| condition.message).find(|words| !words.is_empty());
    let cause = cause.map(|words| format!("{}.", cleaned(words).trim_end_matches('.')));
    let is_unbinding =
        status.last_operation.as_ref().is_some_and(|last| last.kind == "Unbind" && last.state != "Succeeded");
    let cause_or = |otherwise: &str| cause.clone().unwrap_or_else(|| otherwise.to_owned());
    match reason {
        _ if object.is_terminating
            || is_unbinding
            || reason == "Revoking"
            || (is_revoked && !ENDINGS.contains(&reason)) =>
        {
            let message = format!("{REVOKING} {}", cause_or(""));
            not(
                "Ending",
                if failure.is_some() { "RevocationFailed" } else { "InProgress" },
                message.trim_end(),
                WAITING_SECONDS,
            )
        }
        "Ended" if is_revoked => {
            let message = format!("The team's profile no longer allowed this role, so it was revoked. {NEW_CLAIM}");
            not("Ended", "Revoked", &message, SETTLED_SECONDS)
        }
        "Ended" => not("Ended", reason, &format!("The end date has passed. {NEW_CLAIM}"), SETTLED_SECONDS),
        "ClusterGone" | "ClusterReplaced" => {
            let message = format!("The cluster that this grant was made for is gone. {NEW_CLAIM}");
            not("Ended", reason, &message, SETTLED_SECONDS)
        }
        _ if object.is_ready(Readiness::Ready) => match failure {
            None => ("Active", Line::new(GRANTED, true, Reason::Available, ""), SETTLED_SECONDS),
            Some(failure) => {
                ("Active", Line::new(GRANTED, true, Reason::NotSynced, &cause_or(failure.reason)), WAITING_SECONDS)
            }
        },
        "WaitingForCluster" => not("Waiting", reason, &cause_or("Waiting for the cluster."), WAITING_SECONDS),
        "" | "Creating" | "WaitingForLogin" if failure.is_none() => {
            not("Binding", "InProgress", &cause_or("Waiting for the provider."), MOVING_SECONDS)
        }
        "" | "Creating" => not("Binding", "ProviderError", &cause_or("The provider has failed."), WAITING_SECONDS),
        _ => not("Binding", reason, &cause_or(reason), WAITING_SECONDS),
    }
}

/// The provider's reasons for a grant that gives no access and never will.
const ENDINGS: [&str; 3] = ["Ended", "ClusterGone", "ClusterReplaced"];

/// The provider quotes no secret of its own, but it relays a cluster's words.
fn cleaned(words: &str) -> String {
    shortened(&Redactor::of_secrets([]).clean(&one_line(words), &Inventory::new()), MAX_CAUSE_CHARS)
}
