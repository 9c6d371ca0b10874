//! When an object gets its next pass, and how many passes run at once.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Mutex;
use std::time::Duration;

use slipway_api::Reason;
use tokio::sync::Semaphore;

use super::shared::locked;

const FIRST_RETRY: Duration = Duration::from_secs(1);
const LAST_RETRY: Duration = Duration::from_secs(30);
/// A pass that takes longer is waiting on something far away, and gives its place to the next.
const SLOW: Duration = Duration::from_secs(1);
/// How many passes that are known to be slow may run at once, for each place of the others.
const SLOW_PLACES_FACTOR: usize = 8;

/// The pace of one kind.
pub(super) struct Pace {
    places: Semaphore,
    slow_places: Semaphore,
    histories: Mutex<HashMap<String, History>>,
}

#[derive(Default)]
struct History {
    was_slow: bool,
    reason: Option<Reason>,
    repeats: u32,
}

impl Pace {
    pub fn new(concurrency: u16) -> Self {
        let places = usize::from(concurrency);
        Self {
            places: Semaphore::new(places),
            slow_places: Semaphore::new(places * SLOW_PLACES_FACTOR),
            histories: Mutex::default(),
        }
    }

    /// Runs a pass in its turn, or not at all once [`Self::stop`] was called.
    ///
    /// A plain limit would let a few dead clusters take every place, and no limit would open a connection per object
    /// at start-up. So a pass holds its place only until it proves slow. If the last one did, it queues with the other
    /// slow ones instead, so that a struggling Vault is not sent the whole fleet at once.
    pub async fn in_turn<T>(&self, name: &str, pass: impl Future<Output = T>) -> Option<T> {
        let was_slow = locked(&self.histories).get(name).is_some_and(|history| history.was_slow);
        let (place, _slow_place) = if was_slow {
            (None, Some(self.slow_places.acquire().await.ok()?))
        } else {
            (Some(self.places.acquire().await.ok()?), None)
        };
        let mut pass = pin!(pass);
        let quick = tokio::time::timeout(SLOW, &mut pass).await;
        drop(place);
        locked(&self.histories).entry(name.into()).or_default().was_slow = quick.is_err();
        Some(match quick {
            Ok(output) => output,
            Err(_) => pass.await,
        })
    }

    /// The wait after a pass that left nothing to do.
    pub fn settled(&self, name: &str, poll: Duration) -> Duration {
        locked(&self.histories).entry(name.into()).or_default().repeats = 0;
        jitter(poll)
    }

    /// The wait after any other pass. It doubles for as long as the reason stays the same.
    pub fn unsettled(&self, name: &str, reason: Reason, poll: Duration) -> Duration {
        let mut histories = locked(&self.histories);
        let history = histories.entry(name.into()).or_default();
        let repeats = if history.reason == Some(reason) { history.repeats } else { 0 };
        (history.reason, history.repeats) = (Some(reason), repeats.saturating_add(1));
        jitter(FIRST_RETRY.saturating_mul(2u32.saturating_pow(repeats)).min(LAST_RETRY).min(poll))
    }

    /// Why the last pass was not settled, if it was not.
    pub fn last_reason(&self, name: &str) -> Option<Reason> {
        locked(&self.histories).get(name).filter(|history| history.repeats > 0).and_then(|history| history.reason)
    }

    pub fn forget(&self, name: &str) {
        locked(&self.histories).remove(name);
    }

    /// Turns away the passes that have not begun.
    pub fn stop(&self) {
        self.places.close();
        self.slow_places.close();
    }
}

/// Within a fifth either way, so that objects which started together drift apart.
pub(super) fn jitter(wait: Duration) -> Duration {
    wait.mul_f64(0.8 + 0.4 * fastrand::f64())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retries_double_to_a_limit_and_start_over_on_progress() {
        let (pace, poll) = (Pace::new(1), Duration::from_secs(60));
        let near = |wait: Duration, seconds: f64| (0.79..1.21).contains(&(wait.as_secs_f64() / seconds));
        for seconds in [1.0, 2.0, 4.0, 8.0, 16.0].into_iter().chain([30.0; 40]) {
            assert!(near(pace.unsettled("a", Reason::Sealed, poll), seconds));
        }
        assert!(near(pace.unsettled("b", Reason::Sealed, poll), 1.0));
        assert!(near(pace.unsettled("a", Reason::Joining, poll), 1.0));
        assert!(near(pace.settled("a", poll), 60.0));
        assert!(near(pace.unsettled("a", Reason::Joining, poll), 1.0));
    }

    #[test]
    fn equal_waits_are_spread_out() {
        fastrand::seed(1);
        assert_ne!(jitter(LAST_RETRY), jitter(LAST_RETRY));
    }

    #[tokio::test]
    async fn slow_passes_have_a_limit_of_their_own_that_holds_up_no_other() {
        let (pace, running) = (&Pace::new(1), &std::cell::Cell::new(0));
        let slow = (0..3 * SLOW_PLACES_FACTOR).map(|n| async move {
            locked(&pace.histories).entry(n.to_string()).or_default().was_slow = true;
            let endless = async {
                running.set(running.get() + 1);
                std::future::pending::<()>().await;
            };
            pace.in_turn(&n.to_string(), endless).await
        });
        tokio::select! {
            biased;
            _ = futures::future::join_all(slow) => unreachable!(),
            beside = pace.in_turn("quick", async { running.get() }) => assert_eq!(beside, Some(SLOW_PLACES_FACTOR)),
        }
    }

    #[tokio::test]
    async fn a_pass_that_never_ends_gives_up_its_place() {
        let pace = Pace::new(1);
        tokio::select! {
            biased;
            _ = pace.in_turn("dead", std::future::pending::<()>()) => unreachable!(),
            done = pace.in_turn("alive", async { "done" }) => assert_eq!(done, Some("done")),
        }
    }
}
