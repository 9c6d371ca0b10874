//! Decides how long an object waits for its next reconcile.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use slipway_api::Reason;
use slipway_clients::Backoff;

use super::jitter;
use crate::shared::locked;

const FIRST_RETRY: Duration = Duration::from_secs(1);
pub(super) const USUAL_LONGEST_RETRY: Duration = Duration::from_secs(30);

/// The objects of one kind whose last reconcile left work to do, by name.
#[derive(Default)]
pub(crate) struct Requeue(Mutex<HashMap<String, Retries>>);

/// A run of reconciles that ended in the same way.
struct Retries {
    /// `None` if the reconciles succeeded, but another write was due.
    reason: Option<Reason>,
    count: u32,
}

impl Requeue {
    /// The wait after a reconcile that left nothing to do.
    pub fn settled(&self, name: &str, poll: Duration) -> Duration {
        self.forget(name);
        jitter(poll)
    }

    /// The wait after any other reconcile. It doubles for as long as the reason stays the same.
    pub fn unsettled(&self, name: &str, reason: Option<Reason>, longest: Duration) -> Duration {
        let mut objects = locked(&self.0);
        let earlier = match objects.get(name) {
            Some(retries) if retries.reason == reason => retries.count,
            _ => 0,
        };
        objects.insert(
            name.into(),
            Retries {
                reason,
                count: earlier.saturating_add(1),
            },
        );
        jitter(
            Backoff::new(FIRST_RETRY, longest)
                .delay(earlier)
                .min(longest),
        )
    }

    /// The reason of the error that ended the object's last reconcile, if there was one.
    pub fn last_reason(&self, name: &str) -> Option<Reason> {
        locked(&self.0).get(name)?.reason
    }

    pub fn forget(&self, name: &str) {
        locked(&self.0).remove(name);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retries_double_to_a_limit_and_start_over_on_progress() {
        let requeue = Requeue::default();
        let (poll, longest) = (Duration::from_secs(60), USUAL_LONGEST_RETRY);
        let near =
            |wait: Duration, seconds: f64| (0.79..1.21).contains(&(wait.as_secs_f64() / seconds));
        for seconds in [1.0, 2.0, 4.0, 8.0, 16.0].into_iter().chain([30.0; 40]) {
            assert!(near(
                requeue.unsettled("a", Some(Reason::VaultSealed), longest),
                seconds
            ));
        }
        assert!(near(
            requeue.unsettled("b", Some(Reason::VaultSealed), longest),
            1.0
        ));
        assert!(near(
            requeue.unsettled("a", Some(Reason::Joining), longest),
            1.0
        ));
        assert!(near(requeue.settled("a", poll), 60.0));
        assert!(near(
            requeue.unsettled("a", Some(Reason::Joining), longest),
            1.0
        ));
    }
}
