//! Spaces out attempts whose result another controller reports later.
//!
//! The loop backs off only after errors. Handing over credentials is no error, even if the hub then
//! cannot use them, but each attempt costs a login. The schedule is kept only in memory, so a
//! restart costs one early attempt.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use slipway_clients::Backoff;

use crate::shared::locked;

const LONGEST_PAUSE: Duration = Duration::from_mins(10);
const PAUSES: Backoff = Backoff::new(Duration::from_secs(10), LONGEST_PAUSE);

/// The last attempt for each cluster, by name.
#[derive(Default)]
pub struct RetrySchedule(Mutex<HashMap<String, Attempt>>);

#[derive(Clone, Copy)]
struct Attempt {
    time: Instant,
    earlier_attempts: u32,
}

impl RetrySchedule {
    pub fn is_due(&self, cluster: &str, now: Instant) -> bool {
        self.pause_left(cluster, now).is_none()
    }

    /// The time until the next attempt is due. Returns `None` if it is due now.
    pub fn pause_left(&self, cluster: &str, now: Instant) -> Option<Duration> {
        let last = *locked(&self.0).get(cluster)?;
        let due = last.time + PAUSES.delay(last.earlier_attempts);
        (now < due).then(|| due - now)
    }

    pub fn attempted(&self, cluster: &str, now: Instant) {
        let mut attempts = locked(&self.0);
        attempts.retain(|_, last| now < last.time + LONGEST_PAUSE * 2);
        let earlier_attempts = attempts
            .get(cluster)
            .map_or(0, |last| last.earlier_attempts.saturating_add(1));
        attempts.insert(
            cluster.into(),
            Attempt {
                time: now,
                earlier_attempts,
            },
        );
    }

    pub fn reset(&self, cluster: &str) {
        locked(&self.0).remove(cluster);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_double_up_to_ten_minutes_for_each_cluster_alone() {
        let (retries, mut now) = (RetrySchedule::default(), Instant::now());
        for seconds in [10, 20, 40, 80, 160, 320, 600, 600] {
            retries.attempted("a", now);
            now += Duration::from_secs(seconds);
            assert!(!retries.is_due("a", now - Duration::from_secs(1)));
            assert!(retries.is_due("a", now));
        }
        retries.attempted("a", now);
        assert!(retries.is_due("b", now));
        retries.reset("a");
        assert!(retries.is_due("a", now));
    }
}
