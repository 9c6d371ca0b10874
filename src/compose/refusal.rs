//! Tells from the cluster's Workspace whether the cloud has refused a value, which the tenant may then correct.

use super::explain::diagnosis_codes;
use super::observed::{Condition, Observed, conditions};
use crate::api::claim::Progress;
use crate::layout::{KindProfile, Refusal};

pub fn of(profile: &KindProfile, workspace: &Observed<'_>, progress: Progress) -> Option<Refusal> {
    if !workspace.reports_failure {
        return None;
    }
    // Any failure will do. Should the attempt that is under way succeed, the module refuses the edit.
    if progress < Progress::Built {
        return Some(Refusal::Build);
    }
    let failure = conditions(workspace.status).find(Condition::is_failure)?;
    diagnosis_codes(profile, failure.message).into_iter().find_map(|code| match code {
        "FixedValueChanged" => Some(Refusal::FixedValue),
        "PoolRefused" => Some(Refusal::Pool),
        _ => None,
    })
}
