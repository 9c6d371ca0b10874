//! Remembers the last check of each cluster's credential, and when the next check is due.
//!
//! The schedule is kept only in memory. A restart costs one check of each cluster, and no write.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use k8s_openapi::jiff::Timestamp;
use prometheus_client::registry::Registry;
use slipway_api::provider::{Managed, VaultEntryRef};
use slipway_clients::Backoff;
use tokio::sync::Semaphore;

use crate::Error;
use crate::runtime::{Context, jitter, register_gauges, time_until};
use crate::shared::locked;

const CHECK_INTERVAL: Duration = Duration::from_hours(1);
const SHORTEST_WAIT: Duration = Duration::from_secs(2);
const RETRIES: Backoff = Backoff::new(SHORTEST_WAIT, Duration::from_mins(10));
/// Limits the connections, and so the memory, when many clusters are due at once. The others wait
/// for their next reconcile.
const MAX_CONCURRENT_CHECKS: usize = 8;

pub(crate) struct Schedule {
    checks: Arc<Mutex<HashMap<Key, Check>>>,
    pub(super) permits: Semaphore,
}

/// Identifies a credential.
#[derive(Clone, Eq, Hash, PartialEq)]
pub(super) struct Key {
    provider_config: String,
    entry: String,
}

#[derive(Clone)]
pub(super) struct Check {
    next_due: Instant,
    failures_in_a_row: u32,
    pub failure: Option<Error>,
    /// The times of the credential in Vault, whether or not it still works.
    pub times: Option<TokenTimes>,
}

#[derive(Clone, Copy)]
pub(super) struct TokenTimes {
    pub renews_at: Timestamp,
    pub expires_at: Timestamp,
}

impl Key {
    pub fn new<R: Managed>(cx: &Context<R>, entry: &VaultEntryRef) -> Self {
        Self {
            provider_config: cx.resource.managed().provider_config_ref.name.clone(),
            entry: entry.to_string(),
        }
    }
}

impl Default for Schedule {
    fn default() -> Self {
        Self {
            checks: Arc::default(),
            permits: Semaphore::new(MAX_CONCURRENT_CHECKS),
        }
    }
}

impl Schedule {
    pub fn register_metrics(&self, registry: &mut Registry) {
        let mut register = |name, help, time: fn(TokenTimes) -> Timestamp| {
            let checks = self.checks.clone();
            register_gauges(registry, name, help, move || {
                let mut checks = locked(&checks);
                forget_unused(&mut checks);
                let series = |(key, check): (&Key, &Check)| {
                    Some((
                        vec![("entry", key.entry.clone())],
                        time(check.times?).as_second(),
                    ))
                };
                checks.iter().filter_map(series).collect()
            });
        };
        let help = "When the provider's own credential for a cluster lapses unless it is renewed.";
        register("credential_expiry_timestamp_seconds", help, |times| {
            times.expires_at
        });
        let help = "When the provider's own credential for a cluster is due to be renewed.";
        register("credential_renewal_timestamp_seconds", help, |times| {
            times.renews_at
        });
    }

    /// Makes the check due now, because the credential has just failed while the admin login works.
    /// A check that is already failing keeps its backoff.
    pub(super) fn check_now<R: Managed>(&self, cx: &Context<R>, entry: &VaultEntryRef) {
        if let Some(check) = locked(&self.checks).get_mut(&Key::new(cx, entry))
            && check.failure.is_none()
        {
            check.next_due = Instant::now();
        }
    }

    pub(super) fn forget(&self, entry: &VaultEntryRef) {
        let entry = entry.to_string();
        locked(&self.checks).retain(|key, _| key.entry != entry);
    }

    pub(super) fn last(&self, key: &Key) -> Option<Check> {
        locked(&self.checks).get(key).cloned()
    }

    pub(super) fn is_due(&self, key: &Key) -> bool {
        self.last(key)
            .is_none_or(|check| check.next_due <= Instant::now())
    }

    /// Records a check. On success, `result` is the time of the next renewal.
    pub(super) fn record(
        &self,
        key: &Key,
        result: Result<Timestamp, Error>,
        times: Option<TokenTimes>,
    ) {
        let earlier_failures = self.last(key).map_or(0, |check| check.failures_in_a_row);
        let (wait, failures_in_a_row) = match &result {
            Ok(renewal) => (
                time_until(*renewal).clamp(SHORTEST_WAIT, jitter(CHECK_INTERVAL)),
                0,
            ),
            Err(_) => (
                jitter(RETRIES.delay(earlier_failures)),
                earlier_failures.saturating_add(1),
            ),
        };
        let check = Check {
            next_due: Instant::now() + wait,
            failures_in_a_row,
            failure: result.err(),
            times,
        };
        let mut checks = locked(&self.checks);
        forget_unused(&mut checks);
        checks.insert(key.clone(), check);
    }
}

/// If a check is long overdue, no object works on that cluster any more.
fn forget_unused(checks: &mut HashMap<Key, Check>) {
    let now = Instant::now();
    checks.retain(|_, check| now < check.next_due + CHECK_INTERVAL);
}
