//! What a cluster waits for from provider-slipway and Vault, once no function reports it.

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use slipway_api::Reason;
use slipway_api::record_copy::{
    ASK_VAULT, COPY_FINALIZER, CopyProblem, CopyReply, CopyRequest, REPLY_KEY, REQUEST_KEY,
};
use slipway_api::settings::Settings;
use slipway_clients::hub::Fields;

use super::objects::record_in;
use super::{Cause, Sighting, Who, time_of};

/// The provider answers within seconds, and tries again at least once a minute.
const PATIENCE: SignedDuration = SignedDuration::from_mins(5);
/// These words of the guard's refusal reach the claim, where a tenant can read them.
const GUARD_SAYS: &str = "provider-slipway has heard from Vault";
const CHECK_PROVIDER: &str = "run `slipway doctor`, and check that provider-slipway is running";

pub fn request_in(map: &Value) -> Option<CopyRequest> {
    serde_json::from_str(map["data"][REQUEST_KEY].as_str()?).ok()
}

/// A reply that a backup has brought from another hub says nothing here.
pub fn reply_in(map: &Value) -> Option<CopyReply> {
    let reply: CopyReply = serde_json::from_str(map["data"][REPLY_KEY].as_str()?).ok()?;
    (map["metadata"]["uid"] == reply.uid).then_some(reply)
}

/// Whether the ConfigMap is where a tenant cannot have made it. The settings are not read, so only
/// the usual namespace is known to be the platform's.
pub fn is_the_platforms(map: &Value) -> bool {
    map.namespace() == Some(&Settings::default().namespace)
}

/// Whether the record is deleted, and stays until the provider has removed its copy.
pub fn is_held(map: &Value) -> bool {
    map.is_terminating() && map.finalizers().contains(&COPY_FINALIZER)
}

/// The record, if the composite or its namespace vouches for it.
pub fn record_of(seen: &Sighting) -> Option<&Value> {
    let mut objects = seen.objects.iter().flat_map(|objects| &objects.all);
    objects.find(|map| {
        record_in(map).is_some() && (!seen.composite.is_null() || is_the_platforms(map))
    })
}

fn problem_of(seen: &Sighting) -> Option<CopyProblem> {
    reply_in(record_of(seen)?)?.problem
}

/// `wait` is a sentence that says what the problem holds up.
fn cause_of(problem: &CopyProblem, wait: &str, more_remedy: &str) -> Cause {
    let CopyProblem {
        field,
        message,
        remedy,
        ..
    } = problem;
    let message = format!("{wait} {field}: {message}.");
    Cause {
        who: Who::Platform,
        remedy: Some(slipway_clients::hub::one_line(&format!(
            "{remedy}{more_remedy}"
        ))),
        ..Cause::reported(&problem.reason, message.trim_start())
    }
}

/// What the provider reports on the record.
pub fn problem(seen: &Sighting) -> Option<Cause> {
    Some(cause_of(&problem_of(seen)?, "", ""))
}

/// Whether Crossplane's error on the claim is the refusal of the guard that waits for Vault.
pub fn is_refused_by_guard(claim: &Value) -> bool {
    let synced = claim.condition("Synced");
    synced["status"] == "False" && synced["message"].text().contains(GUARD_SAYS)
}

/// Why a teardown cannot start or end, if the provider or Vault is the reason.
pub fn teardown(seen: &Sighting, now: Timestamp) -> Option<Cause> {
    let is_late = |object: &Value| {
        let since = time_of(&object["metadata"]["deletionTimestamp"]);
        since.is_some_and(|since| now.duration_since(since) > PATIENCE)
    };
    let is_guarded = if seen.composite.is_null() {
        is_refused_by_guard(&seen.claim)
    } else {
        !seen.composite.is_terminating() && seen.composite.annotation(ASK_VAULT).is_some()
    };
    if is_guarded {
        return Some(before_start(seen, is_late(&seen.claim)));
    }
    let record = record_of(seen)?;
    let objects = seen.objects.iter().flat_map(|objects| &objects.all);
    if !is_held(record) || objects.count() > 1 {
        return problem(seen);
    }
    let wait = "Only the record is left. It goes once provider-slipway has brought Vault up to date, which frees \
                the range of a network that is gone.";
    // The record may have been deleted long before the other objects went, so its age says nothing.
    Some(match problem_of(seen) {
        Some(problem) => cause_of(&problem, wait, ""),
        None => Cause::note(
            Reason::AskingVault,
            &format!("{wait} If this lasts, {CHECK_PROVIDER}."),
        ),
    })
}

fn before_start(seen: &Sighting, is_late: bool) -> Cause {
    let wait = "Nothing is deleted until provider-slipway has heard from Vault that no other hub manages the cluster.";
    let composite = slipway_api::composite::name_in(&seen.claim).unwrap_or_default();
    let by_hand = match seen.composite.is_null() {
        true => ". With an operator's rights, this command says more".to_owned(),
        false => format!(
            ". If you are sure that no other hub manages the cluster, you can instead run `kubectl annotate {}/{composite} {ASK_VAULT}-`",
            seen.kind.api().composite_kind.to_lowercase()
        ),
    };
    let request = record_of(seen).and_then(request_in).unwrap_or_default();
    match (problem_of(seen), request.missing_part()) {
        // Vault has answered, so removing the annotation would destroy the other hub's cluster.
        (Some(problem), _) if problem.is(Reason::OtherHub) => cause_of(
            &problem,
            wait,
            ", and the teardown then destroys the cluster. To remove only the claim from this hub, run `slipway release`",
        ),
        (Some(problem), _) => cause_of(&problem, wait, &by_hand),
        (None, Some(key)) => Cause::new(
            Reason::TakingUp,
            &format!(
                "The cluster is being taken up from Vault, and {key} is not back yet. Nothing is deleted until it is."
            ),
            Who::Platform,
            &format!(
                "if this lasts, see what the conditions of the composite {composite} wait for"
            ),
        ),
        (None, None) if is_late => Cause::new(
            Reason::AskingVault,
            wait,
            Who::Platform,
            &format!("{CHECK_PROVIDER}{by_hand}"),
        ),
        (None, None) => Cause::note(Reason::AskingVault, wait),
    }
}
