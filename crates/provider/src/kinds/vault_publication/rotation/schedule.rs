//! When a password is old enough to be replaced.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use sha2::{Digest, Sha256};
use slipway_clients::vault::{RotationPeriod, RotationRecord};

use super::super::Cx;
use super::impossible;
use crate::Error;

/// A new period can find a whole fleet overdue. Those rotations are spread over a tenth of the
/// period, and at most over this many seconds.
const LONGEST_SPREAD: u64 = 24 * 3600;

/// What the record must say about the spec's period. It stays the same for as long as the period does.
pub(super) fn period(cx: &Cx, record: &RotationRecord) -> Result<Option<RotationPeriod>, Error> {
    let wanted = cx.resource.spec.for_provider.rotation.as_ref();
    let Some(after) = wanted.and_then(|wanted| wanted.after.as_deref()) else {
        return Ok(None);
    };
    let seconds = slipway_api::duration::parse(after).map_or(0, |after| after.as_secs());
    if seconds == 0 {
        return Err(impossible(
            "spec.forProvider.rotation.after is no length of time; write one such as 90d",
        ));
    }
    let now = Timestamp::now();
    let created_at = cx.resource.creation_timestamp().map_or(now, |time| time.0);
    Ok(Some(match record.period {
        Some(noted) if noted.seconds == seconds => noted,
        noted => RotationPeriod {
            seconds,
            noted_at: now,
            first_published_at: noted.map_or(created_at, |noted| noted.first_published_at),
        },
    }))
}

pub(super) fn due_at(record: &RotationRecord, owner: &str) -> Option<Timestamp> {
    let period = record.period?;
    let later = |time: Timestamp, seconds| time.checked_add(Duration::from_secs(seconds)).ok();
    let set_at = record.rotated_at.unwrap_or(period.first_published_at);
    let [a, b, c, d, ..] = <[u8; 32]>::from(Sha256::digest(owner));
    let spread = (period.seconds / 10).clamp(1, LONGEST_SPREAD);
    let turn = u64::from(u32::from_le_bytes([a, b, c, d])) % spread;
    Some(later(set_at, period.seconds)?.max(later(period.noted_at, turn)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    const DAY: i64 = 24 * 3600;

    fn day(number: i64) -> Timestamp {
        Timestamp::from_second(number * DAY).unwrap()
    }

    fn record(published: i64, noted: i64, rotated: Option<i64>) -> RotationRecord {
        RotationRecord {
            period: Some(RotationPeriod {
                seconds: 90 * DAY.unsigned_abs(),
                noted_at: day(noted),
                first_published_at: day(published),
            }),
            rotated_at: rotated.map(day),
            ..RotationRecord::default()
        }
    }

    #[test]
    fn a_password_is_due_one_period_after_it_was_set() {
        assert_eq!(due_at(&record(10, 20, None), "a"), Some(day(100)));
        assert_eq!(due_at(&record(10, 20, Some(50)), "a"), Some(day(140)));
        assert_eq!(due_at(&RotationRecord::default(), "a"), None);
    }

    #[test]
    fn an_overdue_fleet_is_spread_over_a_day() {
        let mut by_hour = [0; 24];
        for cluster in 0..1000 {
            let due_at = due_at(&record(0, 400, None), &format!("hub/team/rosa/c{cluster}"));
            let hour = due_at.unwrap().duration_since(day(400)).as_hours();
            by_hour[usize::try_from(hour).unwrap()] += 1;
        }
        assert!(
            by_hour.iter().all(|count| (20..70).contains(count)),
            "{by_hour:?}"
        );
    }

    #[test]
    fn a_period_beyond_the_calendar_is_never_due() {
        let mut record = record(0, 0, None);
        record.period.as_mut().unwrap().seconds = u64::MAX;
        assert_eq!(due_at(&record, "a"), None);
    }
}
