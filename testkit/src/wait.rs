//! Polling with a deadline. A probe says "not yet" by returning an error, and the last one is what
//! a failure shows:
//!
//! ```text
//! let entry = wait::until("the Vault entry", || async {
//!     vault.kv_get("secret", "clusters/prod").await?.context("not there")
//! }).await?;
//! ```

use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::tools;

/// Generous, because it only costs time when a test fails. In a whole run several hubs share the
/// machine, and on two cores each gets a fraction of one.
pub const DEADLINE: Duration = Duration::from_secs(600);

/// Polls until the probe succeeds, for at most [`DEADLINE`].
pub async fn until<T, F: Future<Output = Result<T>>>(
    what: &str,
    probe: impl FnMut() -> F,
) -> Result<T> {
    within(DEADLINE, what, probe).await
}

/// Polls until the probe succeeds, for at most `deadline`.
pub async fn within<T, F: Future<Output = Result<T>>>(
    deadline: Duration,
    what: &str,
    mut probe: impl FnMut() -> F,
) -> Result<T> {
    let start = Instant::now();
    let mut pause = Duration::from_millis(20);
    loop {
        let attempt = tokio::time::timeout(deadline, probe())
            .await
            .context("the probe hung")
            .flatten();
        match attempt {
            Ok(value) => {
                // Such a wait may fail on a slower machine, so it should be noticed before that.
                if start.elapsed() > deadline / 2 {
                    let (took, limit) = (start.elapsed().as_secs(), deadline.as_secs());
                    tools::note(&format!("slow: waited {took} of {limit} s for {what}"));
                }
                return Ok(value);
            }
            Err(last) if last.is::<Hopeless>() => {
                return Err(last.context(format!("stopped waiting for {what}")));
            }
            Err(last) if start.elapsed() >= deadline => {
                return Err(last.context(format!("waited {} s for {what}", deadline.as_secs())));
            }
            Err(_) => tokio::time::sleep(pause).await,
        }
        // A long wait loses little by looking less often.
        let longest =
            (start.elapsed() / 20).clamp(Duration::from_millis(300), Duration::from_secs(1));
        pause = (pause * 2).min(longest);
    }
}

/// An error that ends a wait at once, such as the exit of the server being waited for.
#[derive(Debug)]
pub struct Hopeless(pub String);

impl std::fmt::Display for Hopeless {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Hopeless {}
