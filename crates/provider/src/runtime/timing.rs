//! Timeouts and waits.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use slipway_api::Reason;

use crate::Error;

/// Fails if `work` takes longer than `limit`. The kube client retries for minutes by itself, and a
/// cluster may accept a connection and never answer.
pub(crate) async fn with_timeout<T>(
    limit: Duration,
    work: impl Future<Output = Result<T, Error>>,
) -> Result<T, Error> {
    match tokio::time::timeout(limit, work).await {
        Ok(result) => result,
        Err(_) => Err(Error::failed(
            Reason::DeadlineExceeded,
            format!("no answer within {limit:?}; trying again"),
        )),
    }
}

/// Changes a wait by up to 20% either way, so that objects which started together spread out.
/// backon's own jitter is not used, because it can double a wait.
pub(crate) fn jitter(wait: Duration) -> Duration {
    wait.mul_f64(0.8 + 0.4 * fastrand::f64())
}

/// The time from now until `time`, or zero if `time` has passed.
pub(crate) fn time_until(time: Timestamp) -> Duration {
    Duration::try_from(time.duration_since(Timestamp::now())).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_waits_are_spread_over_a_fifth_to_either_side() {
        fastrand::seed(1);
        let seconds = (0..1000).map(|_| jitter(Duration::from_secs(100)).as_secs());
        let distinct: std::collections::BTreeSet<u64> = seconds.collect();
        assert_eq!(distinct, (80..120).collect());
    }
}
