//! Finds the known errors of the builder's object, on which some decisions depend.

use std::collections::BTreeSet;

use slipway_api::Reason;
use slipway_api::claim::Progress;

use crate::kind::ClusterKind;
use crate::layout::BuilderFailure;
use crate::observed::{Observed, ObservedCondition, conditions};

/// An error of the builder that a diagnosis fits.
pub struct KnownError {
    pub reason: Reason,
    /// The address of the resource that failed, or nothing.
    pub address: String,
}

/// The known errors in a builder's message, in their order.
pub fn known_errors(kind: &dyn ClusterKind, message: &str) -> Vec<KnownError> {
    let parsed = kind.builder().parse_message(message);
    let known = parsed.errors.iter().filter_map(|error| {
        let diagnosis = kind.diagnoses().find(&parsed.text_of(error))?;
        Some(KnownError {
            reason: diagnosis.reason,
            address: error.address.clone(),
        })
    });
    known.collect()
}

/// The failure of the builder, if it lets the tenant correct a fixed value.
pub fn builder_failure(
    kind: &dyn ClusterKind,
    cluster: &Observed<'_>,
    progress: Progress,
) -> Option<BuilderFailure> {
    // This error shows that there is a cluster, even if the builder has never reported it.
    if errors_of(kind, cluster)
        .iter()
        .any(|error| error.reason == Reason::FixedValueChanged)
    {
        return Some(BuilderFailure::FixedValueChanged);
    }
    // Any failure counts. If the attempt that is under way succeeds after all, the builder rejects
    // the edit.
    (cluster.reports_failure && progress < Progress::Built).then_some(BuilderFailure::FirstBuild)
}

/// The addresses at which the last run failed for this reason.
pub fn failed_addresses(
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

/// The reasons for which the builder's last run failed.
pub fn failure_reasons(kind: &dyn ClusterKind, cluster: &Observed<'_>) -> Vec<Reason> {
    let errors = errors_of(kind, cluster);
    errors.iter().map(|error| error.reason).collect()
}

fn errors_of(kind: &dyn ClusterKind, cluster: &Observed<'_>) -> Vec<KnownError> {
    if !cluster.reports_failure {
        return Vec::new();
    }
    if let Some(reported) = kind.builder().reported_failure(cluster) {
        let known = |reason, address| KnownError { reason, address };
        let of_cluster = Reason::parse(&reported.reason).map(|reason| known(reason, String::new()));
        return reported
            .pools
            .into_iter()
            .map(|pool| known(Reason::PoolRefused, pool))
            .chain(of_cluster)
            .collect();
    }
    let failure = conditions(cluster.status).find(ObservedCondition::is_failure);
    failure
        .map(|failure| known_errors(kind, failure.message))
        .unwrap_or_default()
}
