//! The status and conditions of a `ClusterAccess`, and the three kinds of response for it.

use serde::Deserialize;
use serde_json::Value;
use slipway_api::access::{
    ClusterAccessStatus, GRANTED, LastOperation, Phase, REVOKING, VaultPlace,
};
use slipway_api::input::Readiness;
use slipway_api::{Diagnostic, Reason, shortened};
use slipway_wire::{self as wire, Node};

use super::grant::{self, Grant, KEY};
use crate::condition::{ACCEPTED, Condition, message_of};
use crate::diagnosis::one_line;
use crate::explain::Redactor;
use crate::observed::{Inventory, Observed, conditions};
use crate::request::Request;
use crate::response::{self, Activity, Answer, Desired, Verdict};

const MAX_CAUSE_CHARS: usize = 600;
const NEW_CLAIM: &str = "To get access again, delete this claim and make a new one.";

/// The result of a reconcile.
pub struct Outcome<'a> {
    pub grant: Option<Grant>,
    pub state: GrantState<'a>,
    /// Why the claim, as it is now, has not been applied to its grant.
    pub errors: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
}

pub enum GrantState<'a> {
    /// There is no grant yet, for this reason.
    Waiting(String),
    Creating,
    Live(Observed<'a>),
    /// Someone has deleted the grant, and the provider is revoking it.
    Terminating(Observed<'a>),
    Removed,
}

struct Summary {
    phase: Phase,
    granted: Condition,
    activity: Activity,
}

impl<'a> Outcome<'a> {
    pub fn without_grant(state: GrantState<'a>) -> Self {
        Self {
            grant: None,
            state,
            errors: Vec::new(),
            warnings: Vec::new(),
        }
    }
}

pub fn composed(request: &Request<'_>, outcome: Outcome<'_>) -> Answer {
    let Summary {
        phase,
        granted,
        activity,
    } = summarise(request, &outcome);
    let status = ClusterAccessStatus {
        phase: Some(phase.to_string()),
        ..status_without_phase(request, &outcome)
    };
    let Outcome {
        grant,
        errors,
        warnings,
        ..
    } = outcome;

    // The cause of an error may be in the settings, which are not watched.
    let mut response = response::start(
        request,
        if errors.is_empty() {
            activity
        } else {
            activity.min(Activity::Waiting)
        },
    );
    let mut desired = Desired::default();
    if let Some(grant) = grant {
        desired.add(KEY, wire::encode(&grant.to_object()), granted.is_true);
    }
    response::add_desired(
        &mut response,
        request,
        desired,
        serde_json::to_value(status).unwrap_or_default(),
        granted.is_true,
    );

    let message = message_of(errors.iter().chain(&warnings));
    let accepted = match errors.first() {
        Some(first) => Condition::new(
            ACCEPTED,
            false,
            first.reason,
            &format!("{message}\nThe grant keeps its earlier terms."),
        ),
        None => Condition::new(
            ACCEPTED,
            true,
            warnings
                .first()
                .map_or(Reason::Accepted, |first| first.reason),
            &message,
        ),
    };
    response::set_conditions(
        &mut response,
        request,
        accepted,
        [granted],
        errors.iter().chain(&warnings),
    );
    Answer {
        response,
        verdict: Verdict::Composed {
            warnings,
            obstacles: errors,
        },
    }
}

/// A caller that does not say it will call again may take this as final, and must find everything
/// in it as it was.
pub fn postponed(request: &Request<'_>) -> Answer {
    let mut response = response::start(request, Activity::Moving);
    if !response::will_call_again(request) {
        response::hold(
            &mut response,
            request,
            serde_json::to_value(last_status(request)).unwrap_or_default(),
        );
        response::hold_conditions(&mut response, request, [ACCEPTED, GRANTED]);
    }
    Answer {
        response,
        verdict: Verdict::Fetch,
    }
}

pub fn refused(request: &Request<'_>, errors: Vec<Diagnostic>) -> Answer {
    response::refused(request, errors, vec![Condition::on_hold(GRANTED)])
}

fn last_status(request: &Request<'_>) -> ClusterAccessStatus {
    let status = request
        .composite
        .status
        .map(|status| Node::Object(status).to_json());
    status
        .and_then(|status| ClusterAccessStatus::deserialize(status).ok())
        .unwrap_or_default()
}

fn status_without_phase(request: &Request<'_>, outcome: &Outcome<'_>) -> ClusterAccessStatus {
    let mut status = ClusterAccessStatus::default();
    if let GrantState::Live(object) | GrantState::Terminating(object) = &outcome.state {
        let seen = object
            .status
            .and_then(|status| status.get("atProvider"))
            .map(Node::to_json)
            .unwrap_or_default();
        let text = |value: &Value| value.as_str().map(str::to_owned);
        status.last_operation =
            LastOperation::deserialize(&seen["lastOperation"])
                .ok()
                .map(|last| LastOperation {
                    message: last.message.as_deref().map(cleaned),
                    ..last
                });
        status.expires_at = text(&seen["expiresAt"]);
        status.username = text(&seen["username"]);
        // The provider notes a place before it writes there.
        if object.is_ready(Readiness::Ready) {
            status.secret_name = text(&seen["deliveredTo"]["secretRef"]["name"]);
            status.vault = VaultPlace::deserialize(&seen["deliveredTo"]["vault"]).ok();
        }
    }
    // The name keeps a second grant from being made, so it is set only once the first has been
    // seen.
    if let (Some(grant), GrantState::Live(_)) = (&outcome.grant, &outcome.state) {
        status.grant_name = Some(grant.name.clone());
        status.cluster = Some(grant.cluster.claim.clone());
        status.ends_at = grant
            .terms
            .ends_at
            .filter(|_| !grant.terms.is_revoked())
            .map(|end| end.to_string());
    } else {
        let last = last_status(request);
        status.grant_name = last.grant_name;
        status.cluster = last.cluster;
    }
    status
}

fn summarise(request: &Request<'_>, outcome: &Outcome<'_>) -> Summary {
    match &outcome.state {
        GrantState::Waiting(why) => {
            Summary::waiting(Phase::Waiting, Reason::WaitingForCluster, why)
        }
        GrantState::Creating if request.composite.rejected_keys().contains(&KEY) => {
            let message =
                "The hub's API server refused the AccessGrant. The composite's events say why.";
            Summary::waiting(Phase::Binding, Reason::Rejected, message)
        }
        GrantState::Creating => Summary::binding("Creating the grant."),
        GrantState::Removed => Summary::ended(Reason::GrantRemoved, "The AccessGrant is gone."),
        GrantState::Live(object) | GrantState::Terminating(object) => summarise_grant(
            object,
            outcome
                .grant
                .as_ref()
                .is_some_and(|grant| grant.terms.is_revoked()),
        ),
    }
}

fn summarise_grant(object: &Observed<'_>, is_revoked: bool) -> Summary {
    let (ready, reason) = (object.condition("Ready"), grant::ready_reason(object));
    let failure = conditions(object.status).find(|condition| condition.is_failure());
    let cause = failure
        .into_iter()
        .chain(ready)
        .map(|condition| condition.message)
        .find(|words| !words.is_empty());
    let cause = cause.map(|words| format!("{}.", cleaned(words).trim_end_matches('.')));
    let cause_or = |otherwise: &str| cause.clone().unwrap_or_else(|| otherwise.to_owned());

    let has_ended = matches!(
        reason,
        Some(Reason::Ended | Reason::ClusterGone | Reason::ClusterReplaced)
    );
    if object.is_terminating
        || grant::is_unbinding(object)
        || reason == Some(Reason::Revoking)
        || (is_revoked && !has_ended)
    {
        let reason = if failure.is_some() {
            Reason::RevocationFailed
        } else {
            Reason::InProgress
        };
        return Summary::waiting(
            Phase::Ending,
            reason,
            format!("{REVOKING} {}", cause_or("")).trim_end(),
        );
    }
    let written_reason = ready.map_or("", |ready| ready.reason);
    // A grant that the provider has not looked at yet has no reason.
    match if written_reason.is_empty() {
        Some(Reason::Creating)
    } else {
        reason
    } {
        Some(Reason::Ended) if is_revoked => Summary::ended(
            Reason::Revoked,
            "The team's profile no longer allowed this role, so it was revoked.",
        ),
        Some(Reason::Ended) => Summary::ended(Reason::Ended, "The end date has passed."),
        Some(reason @ (Reason::ClusterGone | Reason::ClusterReplaced)) => {
            Summary::ended(reason, "The cluster that this grant was made for is gone.")
        }
        _ if object.is_ready(Readiness::Ready) => match failure {
            None => Summary::active(Reason::Available, "", Activity::Settled),
            Some(failure) => Summary::active(
                Reason::NotSynced,
                &cause_or(failure.reason),
                Activity::Waiting,
            ),
        },
        Some(Reason::WaitingForCluster) => Summary::waiting(
            Phase::Waiting,
            Reason::WaitingForCluster,
            &cause_or("Waiting for the cluster."),
        ),
        Some(Reason::Creating | Reason::WaitingForLogin) if failure.is_none() => {
            Summary::binding(&cause_or("Waiting for the provider."))
        }
        Some(Reason::Creating) => Summary::waiting(
            Phase::Binding,
            Reason::ProviderError,
            &cause_or("The provider has failed."),
        ),
        _ => Summary {
            phase: Phase::Binding,
            granted: Condition::relayed(GRANTED, false, written_reason, &cause_or(written_reason)),
            activity: Activity::Waiting,
        },
    }
}

impl Summary {
    fn waiting(phase: Phase, reason: Reason, message: &str) -> Self {
        Self {
            phase,
            granted: Condition::new(GRANTED, false, reason, message),
            activity: Activity::Waiting,
        }
    }

    fn binding(message: &str) -> Self {
        Self {
            activity: Activity::Moving,
            ..Self::waiting(Phase::Binding, Reason::InProgress, message)
        }
    }

    fn active(reason: Reason, message: &str, activity: Activity) -> Self {
        Self {
            phase: Phase::Active,
            granted: Condition::new(GRANTED, true, reason, message),
            activity,
        }
    }

    fn ended(reason: Reason, why: &str) -> Self {
        Self {
            activity: Activity::Settled,
            ..Self::waiting(Phase::Ended, reason, &format!("{why} {NEW_CLAIM}"))
        }
    }
}

/// The provider quotes no secret of its own, but it relays a cluster's words.
fn cleaned(words: &str) -> String {
    shortened(
        &Redactor::of_secrets([]).clean(&one_line(words), &Inventory::new()),
        MAX_CAUSE_CHARS,
    )
}
