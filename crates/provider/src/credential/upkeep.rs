//! Making, checking and renewing the provider's credential.
//!
//! Any object that works on a cluster does this after a pass, if it is due. When it is due is kept in memory only,
//! so a restart costs one check of each cluster, and no write.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use prometheus_client::registry::Registry;
use slipway_api::Reason;
use slipway_api::provider::{Managed, VaultEntryRef};
use slipway_clients::spoke::{Account, Session};
use tokio::sync::Semaphore;

use super::{Keeper, Logins, account, stored};
use crate::metrics::register_gauges;
use crate::pace::jitter;
use crate::pass::within;
use crate::shared::locked;
use crate::{Context, Error};

/// The condition that says whether the admin user can be done without.
pub(crate) const KEPT: &str = "CredentialKept";
const LIFETIME: SignedDuration = SignedDuration::from_hours(30 * 24);
/// A token of that lifetime outlasts an outage of 25 days. With less than this, the cluster has capped it.
const SAFE_MARGIN: SignedDuration = SignedDuration::from_hours(24 * 24);
const CHECK_INTERVAL: Duration = Duration::from_secs(60 * 60);
const FIRST_RETRY: Duration = Duration::from_secs(2);
const LAST_RETRY: Duration = Duration::from_secs(10 * 60);
/// Bounds the connections, and so the memory, when a whole fleet is due at once. The rest wait for their next pass.
const AT_ONCE: usize = 8;

/// A ProviderConfig's name, and an admin entry.
type Key = (String, String);

/// What was last found out about each cluster's credential.
pub(crate) struct Schedule {
    checks: Arc<Mutex<HashMap<Key, Check>>>,
    places: Semaphore,
}

#[derive(Clone)]
struct Check {
    due: Instant,
    failures: u32,
    failure: Option<Error>,
    /// Of the credential in Vault, whether or not it still works.
    times: Option<Times>,
}

#[derive(Clone, Copy)]
struct Times {
    renews_at: Timestamp,
    expires_at: Timestamp,
}

impl Default for Schedule {
    fn default() -> Self {
        Self { checks: Arc::default(), places: Semaphore::new(AT_ONCE) }
    }
}

impl Schedule {
    pub fn register_metric(&self, registry: &mut Registry) {
        let mut register = |name, help, time: fn(Times) -> Timestamp| {
            let checks = self.checks.clone();
            register_gauges(registry, name, help, move || {
                let mut checks = locked(&checks);
                forget_unused(&mut checks);
                let series = |((_, entry), check): (&Key, &Check)| {
                    Some((vec![("entry", entry.clone())], time(check.times?).as_second()))
                };
                checks.iter().filter_map(series).collect::<BTreeMap<_, _>>()
            });
        };
        let help = "When the provider's own credential for a cluster lapses unless it is renewed.";
        register("credential_expiry_timestamp_seconds", help, |times| times.expires_at);
        let help = "When the provider's own credential for a cluster is due to be renewed.";
        register("credential_renewal_timestamp_seconds", help, |times| times.renews_at);
    }

    /// The credential was thought to work and did not, so look at it now, while the admin login does.
    pub(super) fn doubt<R: Managed>(&self, cx: &Context<R>, entry: &VaultEntryRef) {
        if let Some(check) = locked(&self.checks).get_mut(&key(cx, entry)).filter(|check| check.failure.is_none()) {
            check.due = Instant::now();
        }
    }

    pub(super) fn forget(&self, entry: &VaultEntryRef) {
        let entry = entry.to_string();
        locked(&self.checks).retain(|(_, checked), _| *checked != entry);
    }

    fn last(&self, key: &Key) -> Option<Check> {
        locked(&self.checks).get(key).cloned()
    }

    fn is_due(&self, key: &Key) -> bool {
        self.last(key).is_none_or(|check| check.due <= Instant::now())
    }

    /// `outcome` is the time of the next renewal.
    fn record(&self, key: &Key, outcome: Result<Timestamp, Error>, times: Option<Times>) {
        let failures = self.last(key).map_or(0, |check| check.failures);
        let (wait, failures) = match &outcome {
            Ok(renewal) => {
                let until = Duration::try_from(renewal.duration_since(Timestamp::now())).unwrap_or_default();
                (until.clamp(FIRST_RETRY, jitter(CHECK_INTERVAL)), 0)
            }
            Err(_) => (jitter((FIRST_RETRY * 2u32.pow(failures.min(16))).min(LAST_RETRY)), failures.saturating_add(1)),
        };
        let mut checks = locked(&self.checks);
        forget_unused(&mut checks);
        checks.insert(key.clone(), Check { due: Instant::now() + wait, failures, failure: outcome.err(), times });
    }
}

/// A check that is long overdue has no object left to make it.
fn forget_unused(checks: &mut HashMap<Key, Check>) {
    let now = Instant::now();
    checks.retain(|_, check| now < check.due + CHECK_INTERVAL);
}

fn key<R: Managed>(cx: &Context<R>, entry: &VaultEntryRef) -> Key {
    (cx.resource.managed().provider_config_ref.name.clone(), entry.to_string())
}

/// Sees to the cluster's credential if that is due, and reports on it. A failure costs the object nothing else.
pub(crate) async fn maintain<R: Managed>(cx: &mut Context<R>, entry: &VaultEntryRef) {
    let (shared, key) = (cx.shared.clone(), key(cx, entry));
    let Keeper { schedule, turns, .. } = &shared.keeper;
    if schedule.is_due(&key)
        && let Ok(_place) = schedule.places.try_acquire()
        && let Some(_turn) = turns.try_take(entry.to_string())
        && schedule.is_due(&key)
    {
        let mut times = schedule.last(&key).and_then(|check| check.times);
        let outcome = within(cx.timeout, Box::pin(keep(cx, &shared.keeper, entry, &mut times))).await;
        schedule.record(&key, outcome, times);
    }
    let Some(Check { failure, times, .. }) = schedule.last(&key) else { return };
    match (failure, times.map(|times| times.expires_at.duration_since(times.renews_at))) {
        (None, Some(margin)) if margin < SAFE_MARGIN => {
            let message = format!(
                "the cluster caps the lifetime of tokens, so an outage of {margin:#} would end the provider's own \
                 credential; keep the admin user, or lift the cap"
            );
            cx.set_condition(KEPT, false, Reason::TokenLifetimeCapped, message);
        }
        (None, _) => cx.set_condition(KEPT, true, Reason::Available, ""),
        (Some(Error { reason, message, .. }), _) => {
            cx.set_condition(KEPT, false, reason, format!("cannot keep the provider's own credential: {message}"));
        }
    }
}

/// Returns when the credential is next to be renewed.
async fn keep<R: Managed>(
    cx: &mut Context<R>,
    keeper: &Keeper,
    entry: &VaultEntryRef,
    times: &mut Option<Times>,
) -> Result<Timestamp, Error> {
    let logins = Logins::require(cx, entry).await?;
    logins.stored.usable()?;
    *times =
        logins.stored.credential().and_then(|it| Some(Times { renews_at: it.renews_at?, expires_at: it.expires_at? }));
    let not_due_until = times.map(|times| times.renews_at).filter(|renews_at| Timestamp::now() < *renews_at);
    let own = account::of(entry);
    let ((proved, new_times), reason, verb) = match (logins.as_provider(keeper).await?, logins.former_account()) {
        (Some(session), Some(former)) => {
            let moved = match account::enrol(&session, entry, Some(&former)).await {
                Ok(()) => store_token(cx, &logins, &session, &own).await,
                Err(error) => Err(error.into()),
            };
            // A cluster's own policy may refuse the move for months, and the former account may be the only way in.
            if moved.is_err() && not_due_until.is_none() {
                *times = Some(store_token(cx, &logins, &session, &former).await?.1);
            }
            (moved?, Reason::CredentialMoved, "made a new account for")
        }
        (Some(session), None) => {
            if let Some(renews_at) = not_due_until {
                account::remove_former(&session, entry).await?;
                return Ok(renews_at);
            }
            (store_token(cx, &logins, &session, &own).await?, Reason::CredentialRenewed, "renewed")
        }
        (None, _) => {
            let session = logins.as_admin(keeper).await?;
            account::enrol(&session, entry, None).await?;
            (store_token(cx, &logins, &session, &own).await?, Reason::CredentialCreated, "used the admin login to make")
        }
    };
    cx.event(reason, format!("{verb} the provider's own credential, {}", logins.stored.location));
    *times = Some(new_times);
    account::remove_former(&proved, entry).await?;
    Ok(new_times.renews_at)
}

/// Only a token that has worked replaces the one in Vault. Returns a session of the new token.
async fn store_token<R: Managed>(
    cx: &Context<R>,
    logins: &Logins,
    issuer: &Session,
    account: &Account,
) -> Result<(Session, Times), Error> {
    let token = issuer.issue_token(account, LIFETIME).await?;
    let proved = logins.prove(&cx.shared.keeper, issuer, &token).await?;
    logins.stored.write(&cx.vault().await?, issuer, &token, logins.owner.as_deref()).await?;
    Ok((proved, Times { renews_at: stored::renews_at(&token), expires_at: token.expires_at }))
}
