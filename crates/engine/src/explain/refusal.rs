//! Tells from the builder's object what the cloud has refused.

use std::collections::BTreeSet;

use slipway_api::Reason;
use slipway_api::claim::Progress;

use crate::kind::ClusterKind;
use crate::layout::CloudRefusal;
use crate::observed::{Observed, ObservedCondition, conditions};

/// An error of the builder that a diagnosis fits.
pub struct KnownError {
    pub reason: Reason,
    /// The address of the resource that failed, or nothing.
    pub address: String,
}

/// The known errors in a builder's message, in their order.
pub fn known_errors(kind: &dyn ClusterKind, message: &str) -> Vec<KnownError> {
    let report = kind.builder().read_errors(message);
    let known = report.errors.iter().filter_map(|error| {
        let diagnosis = kind.diagnoses().find(&report.text_of(error))?;
        Some(KnownError {
            reason: diagnosis.reason,
            address: error.address.clone(),
        })
    });
    known.collect()
}

/// A value that was refused may be corrected by the tenant.
pub fn of(
    kind: &dyn ClusterKind,
    cluster: &Observed<'_>,
    progress: Progress,
) -> Option<CloudRefusal> {
    // This error shows that there is a cluster, even if the builder has never reported it.
    if errors_of(kind, cluster)
        .iter()
        .any(|error| error.reason == Reason::FixedValueChanged)
    {
        return Some(CloudRefusal::FixedValue);
    }
    // Any failure counts. If the attempt that is under way succeeds after all, the builder refuses
    // the edit.
    (cluster.reports_failure && progress < Progress::Built).then_some(CloudRefusal::Build)
}

/// The addresses at which the last run failed for this reason.
pub fn addresses(
    kind: &dyn ClusterKind,
    cluster: &Observed<'_>,
    reason: Reason,
) -> BTreeSet<String> {
    let errors = errors_of(kind, cluster).into_iter();
    errors
        .filter(|error| error.reason == reason && !error.address.is_empty())
        .map(|error| error.address)
        .collect()
}

fn errors_of(kind: &dyn ClusterKind, cluster: &Observed<'_>) -> Vec<KnownError> {
    if !cluster.reports_failure {
        return Vec::new();
    }
    let failure = conditions(cluster.status).find(ObservedCondition::is_failure);
    failure
        .map(|failure| known_errors(kind, failure.message))
        .unwrap_or_default()
}
