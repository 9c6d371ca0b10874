//! Tells from the cluster's Workspace what the cloud has refused.

use std::collections::BTreeSet;

use slipway_api::Reason;
use slipway_api::claim::Progress;

use super::explain::{KnownError, known_errors};
use super::observed::{Condition, Observed, conditions};
use crate::layout::{KindProfile, Refusal};

/// A value that was refused may be corrected by the tenant.
pub fn of(profile: &KindProfile, workspace: &Observed<'_>, progress: Progress) -> Option<Refusal> {
    // This shows that there is a cluster, even if its run never came to report it.
    if errors_of(profile, workspace).iter().any(|error| error.reason == Reason::FixedValueChanged) {
        return Some(Refusal::FixedValue);
    }
    // Any failure will do. Should the attempt that is under way succeed, the module refuses the edit.
    (workspace.reports_failure && progress < Progress::Built).then_some(Refusal::Build)
}

/// The addresses in the module at which the last run met the diagnosis with this code.
pub fn addresses(profile: &KindProfile, workspace: &Observed<'_>, reason: Reason) -> BTreeSet<String> {
    let errors = errors_of(profile, workspace).into_iter();
    errors.filter(|error| error.reason == reason && !error.address.is_empty()).map(|error| error.address).collect()
}

fn errors_of(profile: &KindProfile, workspace: &Observed<'_>) -> Vec<KnownError> {
    let failure = workspace.reports_failure.then(|| conditions(workspace.status).find(Condition::is_failure)).flatten();
    failure.map(|failure| known_errors(profile, failure.message)).unwrap_or_default()
}
