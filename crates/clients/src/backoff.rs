//! Exponential backoff for callers that count their own attempts.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};

/// Every backoff has reached its longest delay after this many attempts.
const MAX_COUNTED_ATTEMPTS: u32 = 32;

/// A delay that grows with each attempt, up to a limit. It has no jitter.
#[derive(Clone, Copy)]
pub struct Backoff {
    delays: ExponentialBuilder,
    longest: Duration,
}

impl Backoff {
    /// Starts at `first`, and doubles until it reaches `longest`.
    pub const fn new(first: Duration, longest: Duration) -> Self {
        let delays = ExponentialBuilder::new()
            .with_min_delay(first)
            .with_max_delay(longest)
            .without_max_times();
        Self { delays, longest }
    }

    pub(crate) const fn with_factor(self, factor: f32) -> Self {
        Self {
            delays: self.delays.with_factor(factor),
            ..self
        }
    }

    /// The delay after an attempt. `earlier_attempts` is 0 for the first attempt.
    pub fn delay(self, earlier_attempts: u32) -> Duration {
        let index = earlier_attempts.min(MAX_COUNTED_ATTEMPTS) as usize;
        self.delays.build().nth(index).unwrap_or(self.longest)
    }
}
