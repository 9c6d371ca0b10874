//! Spaces out the requests of one account to one service.

use std::sync::Mutex;
use std::time::Duration;

use tokio::time::Instant;

use crate::shared::locked;

/// A longer wait would use up a reconcile's time, so the request fails without being sent.
const LONGEST_WAIT: Duration = Duration::from_secs(20);
/// A service that asks for more than this is asked again after this.
const LONGEST_PAUSE: Duration = Duration::from_secs(600);

#[derive(Debug)]
pub(super) struct Pacer {
    interval: Duration,
    turns: Mutex<Turns>,
}

#[derive(Debug)]
struct Turns {
    next: Instant,
    paused_until: Instant,
}

/// The service has asked for a pause that has long to go.
#[derive(Debug, PartialEq)]
pub(super) struct Paused;

impl Pacer {
    pub fn new(per_second: u32) -> Self {
        let now = Instant::now();
        Self {
            interval: Duration::from_secs(1) / per_second.max(1),
            turns: Mutex::new(Turns {
                next: now,
                paused_until: now,
            }),
        }
    }

    /// Waits until a request may be sent.
    pub async fn turn(&self) -> Result<(), Paused> {
        loop {
            let now = Instant::now();
            let turn = {
                let mut turns = locked(&self.turns);
                if turns.paused_until > now + LONGEST_WAIT {
                    return Err(Paused);
                }
                let turn = turns.next.max(turns.paused_until).max(now);
                turns.next = turn + self.interval;
                turn
            };
            if turn > now {
                tokio::time::sleep_until(turn).await;
            }
            // A pause that began meanwhile also holds for those who were waiting.
            if locked(&self.turns).paused_until <= turn {
                return Ok(());
            }
        }
    }

    /// Sends nothing for this long.
    pub fn pause(&self, length: Duration) {
        let mut turns = locked(&self.turns);
        turns.paused_until = turns
            .paused_until
            .max(Instant::now() + length.min(LONGEST_PAUSE));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn requests_keep_to_the_rate() {
        let (pacer, start) = (Pacer::new(10), Instant::now());
        futures::future::join_all((0..21).map(|_| pacer.turn())).await;
        assert_eq!(start.elapsed(), Duration::from_secs(2));
    }

    #[tokio::test(start_paused = true)]
    async fn a_pause_holds_back_a_request_that_was_waiting_already() {
        let (pacer, start) = (Pacer::new(1), Instant::now());
        pacer.turn().await.unwrap();
        let (turn, ()) = tokio::join!(pacer.turn(), async { pacer.pause(Duration::from_secs(5)) });
        assert_eq!((turn, start.elapsed()), (Ok(()), Duration::from_secs(5)));
    }

    #[tokio::test(start_paused = true)]
    async fn a_long_pause_fails_requests_until_its_end_is_near() {
        let pacer = Pacer::new(10);
        pacer.pause(Duration::MAX);
        assert_eq!(pacer.turn().await, Err(Paused));
        tokio::time::advance(LONGEST_PAUSE).await;
        assert_eq!(pacer.turn().await, Ok(()));
    }
}
