//! Spaces out attempts whose outcome someone else reports later.
//!
//! The loop backs off after errors. Handing credentials over is no error, however often it turns out to be in vain,
//! and each time costs a login. This is kept in memory only: a restart costs one early attempt.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::shared::locked;

const FIRST_PAUSE: Duration = Duration::from_secs(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(10 * 60);

/// By cluster: when the last attempt was, and the pause that follows it.
#[derive(Default)]
pub struct Pacing(Mutex<HashMap<String, (Instant, Duration)>>);

impl Pacing {
    pub fn is_due(&self, cluster: &str, now: Instant) -> bool {
        self.pause_left(cluster, now).is_none()
    }

    /// How long until the next attempt is due, unless it is.
    pub fn pause_left(&self, cluster: &str, now: Instant) -> Option<Duration> {
        let &(last, pause) = locked(&self.0).get(cluster)?;
        (last + pause).checked_duration_since(now).filter(|left| !left.is_zero())
    }

    pub fn attempted(&self, cluster: &str, now: Instant) {
        let mut attempts = locked(&self.0);
        attempts.retain(|_, (last, _)| now < *last + LONGEST_PAUSE * 2);
        let pause = attempts.get(cluster).map_or(FIRST_PAUSE, |&(_, pause)| LONGEST_PAUSE.min(pause * 2));
        attempts.insert(cluster.into(), (now, pause));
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
        let (pacing, mut now) = (Pacing::default(), Instant::now());
        for seconds in [10, 20, 40, 80, 160, 320, 600, 600] {
            pacing.attempted("a", now);
            now += Duration::from_secs(seconds);
            assert!(!pacing.is_due("a", now - Duration::from_secs(1)));
            assert!(pacing.is_due("a", now));
        }
        pacing.attempted("a", now);
        assert!(pacing.is_due("b", now));
        pacing.reset("a");
        assert!(pacing.is_due("a", now));
    }
}
