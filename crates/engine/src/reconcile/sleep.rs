//! Decides whether a cluster is asleep: outside its active hours, and not woken by its tenant.

use jiff::Timestamp;
use slipway_api::access::read_timestamp;
use slipway_api::claim::Progress;
use slipway_api::labels::AWAKE_UNTIL_ANNOTATION;
use slipway_api::period::Occurrence;
use slipway_api::status::SleepStatus;
use slipway_api::{Diagnostics, Reason, quoted};

use super::claim::ClusterClaim;
use super::resolve::Mode;
use crate::request::Composite;

/// `None` for a cluster that never sleeps. A preview shows a cluster awake.
pub fn decide(
    claim: &ClusterClaim<'_>,
    composite: &Composite<'_>,
    progress: Progress,
    mode: Mode<'_>,
    now: Timestamp,
    diagnostics: &mut Diagnostics,
) -> Option<SleepStatus> {
    let hours = claim.period("activeHours", diagnostics)?;
    let woken_until = woken_until(composite, diagnostics).filter(|until| now < *until);
    // A cloud may not allow its smallest size at the first build.
    if progress < Progress::Published || matches!(mode, Mode::Preview(_)) {
        return Some(awake_until(None));
    }
    let from = woken_until.unwrap_or(now);
    Some(match hours.current_or_next(from) {
        None => awake_until(None),
        Some(Occurrence { start, end }) if start <= from => awake_until(end),
        Some(_) if woken_until.is_some() => awake_until(woken_until),
        Some(Occurrence { start, .. }) => SleepStatus {
            asleep: true,
            until: Some(start),
        },
    })
}

fn awake_until(until: Option<Timestamp>) -> SleepStatus {
    SleepStatus {
        asleep: false,
        until,
    }
}

/// A wrong annotation is only a warning, because a refusal would stop the cluster from waking at all.
fn woken_until(composite: &Composite<'_>, diagnostics: &mut Diagnostics) -> Option<Timestamp> {
    let text = composite.annotation(AWAKE_UNTIL_ANNOTATION)?;
    let until = read_timestamp(text);
    if until.is_none() {
        diagnostics.warn(
            "metadata.annotations",
            Reason::InvalidValue,
            format!(
                "{AWAKE_UNTIL_ANNOTATION} is {}, which is not a time and has no effect",
                quoted(text)
            ),
            "write a date, a time and a zone, such as 2027-01-31T18:00:00Z",
        );
    }
    until
}
