//! A value that all of an account's reconciles share until it expires, such as a token.

use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::Instant;

use super::{CloudError, ErrorKind};

/// A refused login is not tried again for this long, however many clusters the account has. A
/// changed Secret gives the account a new client, so a corrected one does not wait.
const REFUSAL_KEPT: Duration = Duration::from_secs(30);
/// Any other failure is kept only for those who have waited for the same attempt.
const FAILURE_KEPT: Duration = Duration::from_secs(1);

type Entry<T> = (Result<T, CloudError>, Instant);

pub(super) struct Cached<T>(Mutex<Option<Entry<T>>>);

impl<T> Default for Cached<T> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<T: Clone> Cached<T> {
    /// `fetch` gives the value, and how long it may be used.
    pub async fn get(
        &self,
        fetch: impl Future<Output = Result<(T, Duration), CloudError>>,
    ) -> Result<T, CloudError> {
        let mut entry = self.0.lock().await;
        if let Some((result, until)) = &*entry
            && Instant::now() < *until
        {
            return result.clone();
        }
        // A login's future is large, and is seldom run.
        let (result, kept) = match Box::pin(fetch).await {
            Ok((value, kept)) => (Ok(value), kept),
            Err(error) if matches!(error.kind, ErrorKind::Login | ErrorKind::Denied) => {
                (Err(error), REFUSAL_KEPT)
            }
            Err(error) => (Err(error), FAILURE_KEPT),
        };
        *entry = Some((result.clone(), Instant::now() + kept));
        result
    }

    /// Drops a value that the cloud has refused before its time.
    pub async fn forget(&self) {
        self.0.lock().await.take_if(|(result, _)| result.is_ok());
    }
}

/// How long to use a credential that is valid for `lifetime`, so that it cannot expire in a request.
pub(super) fn safe_part(lifetime: Duration) -> Duration {
    let lifetime = lifetime.min(Duration::from_secs(12 * 3600));
    lifetime - (lifetime / 2).min(Duration::from_secs(300))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_refused_login_is_not_repeated_at_once() {
        let cached = Cached::default();
        let refused = async { Err(CloudError::new(ErrorKind::Login, "no")) };
        let works = || async { Ok((1, Duration::from_secs(60))) };
        assert!(cached.get(refused).await.is_err());
        cached.forget().await;
        assert!(cached.get(works()).await.is_err());
        tokio::time::advance(REFUSAL_KEPT).await;
        assert_eq!(cached.get(works()).await.ok(), Some(1));
    }
}
