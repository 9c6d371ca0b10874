//! Making, checking and renewing the provider's credential.
//!
//! Any object that works on a cluster does this after a pass, if it is due. When it is due is kept in memory only,
//! so a restart costs one check of each cluster, and no write.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use prometheus_client::registry::Registry;
use serde_json::json;
use tokio::sync::Semaphore;

use super::{Keeper, Logins, stored};
use crate::api::provider::{Managed, VaultEntryRef};
use crate::cluster::{Account, AccountToken, Credentials, Session};
use crate::provider::metrics::register_gauges;
use crate::provider::pace::jitter;
use crate::provider::pass::within;
use crate::provider::shared::locked;
use crate::provider::{Context, Error};

/// The condition that says whether the admin user can be done without.
pub(in crate::provider) const KEPT: &str = "CredentialKept";
const LIFETIME: SignedDuration = SignedDuration::from_hours(30 * 24);
const CHECK_INTERVAL: Duration = Duration::from_secs(60 * 60);
const FIRST_RETRY: Duration = Duration::from_secs(2);
const LAST_RETRY: Duration = Duration::from_secs(10 * 60);
/// Bounds the connections, and so the memory, when a whole fleet is due at once. The rest wait for their next pass.
const AT_ONCE: usize = 8;

/// A ProviderConfig's name, and an admin entry.
type Key = (String, String);

/// What was last found out about each cluster's credential.
pub(in crate::provider) struct Schedule {
    checks: Arc<Mutex<HashMap<Key, Check>>>,
    places: Semaphore,
}

#[derive(Clone)]
struct Check {
    due: Instant,
    failures: u32,
    failure: Option<Error>,
    /// Of the credential in Vault, whether or not it still works.
    expires_at: Option<Timestamp>,
}

impl Default for Schedule {
    fn default() -> Self {
        Self { checks: Arc::default(), places: Semaphore::new(AT_ONCE) }
    }
}

impl Schedule {
    pub fn register_metric(&self, registry: &mut Registry) {
        let checks = self.checks.clone();
        let help = "When the provider's own credential for a cluster lapses unless it is renewed.";
        register_gauges(registry, "credential_expiry_timestamp_seconds", help, move || {
            let mut checks = locked(&checks);
            forget_unused(&mut checks);
            let series = |((_, entry), check): (&Key, &Check)| {
                Some((vec![("entry", entry.clone())], check.expires_at?.as_second()))
            };
            checks.iter().filter_map(series).collect::<BTreeMap<_, _>>()
        });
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
    fn record(&self, key: &Key, outcome: Result<Timestamp, Error>, expires_at: Option<Timestamp>) {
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
        checks.insert(key.clone(), Check { due: Instant::now() + wait, failures, failure: outcome.err(), expires_at });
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
pub(in crate::provider) async fn maintain<R: Managed>(cx: &mut Context<R>, entry: &VaultEntryRef) {
    let (shared, key) = (cx.shared.clone(), key(cx, entry));
    let Keeper { schedule, turns, .. } = &shared.keeper;
    if schedule.is_due(&key)
        && let Ok(_place) = schedule.places.try_acquire()
        && let Some(_turn) = turns.try_take(entry.to_string())
        && schedule.is_due(&key)
    {
        let mut expires_at = schedule.last(&key).and_then(|check| check.expires_at);
        let outcome = within(cx.timeout, Box::pin(keep(cx, &shared.keeper, entry, &mut expires_at))).await;
        schedule.record(&key, outcome, expires_at);
    }
    match schedule.last(&key).map(|check| check.failure) {
        Some(None) => cx.set_condition(KEPT, true, "Available", ""),
        Some(Some(Error { reason, message, .. })) => {
            cx.set_condition(KEPT, false, reason, format!("cannot keep the provider's own credential: {message}"));
        }
        None => {}
    }
}

/// Returns when the credential is next to be renewed.
async fn keep<R: Managed>(
    cx: &mut Context<R>,
    keeper: &Keeper,
    entry: &VaultEntryRef,
    expires_at: &mut Option<Timestamp>,
) -> Result<Timestamp, Error> {
    let logins = Logins::require(cx, entry).await?;
    // No account is made whose token could not be stored.
    logins.stored.usable()?;
    let (account, credential) = (stored::account(entry), logins.stored.credential());
    *expires_at = credential.as_ref().and_then(|credential| credential.expires_at);
    let (session, reason, verb) = match logins.as_provider(keeper).await? {
        Some(session) => match credential.and_then(|credential| credential.renews_at) {
            Some(renewal) if Timestamp::now() < renewal => return Ok(renewal),
            _ => (session, "CredentialRenewed", "renewed"),
        },
        None => {
            let session = logins.as_admin(keeper).await?;
            enrol(&session, &account).await?;
            (session, "CredentialCreated", "used the admin login to make")
        }
    };
    let token = session.issue_token(&account, LIFETIME).await?;
    prove(keeper, &logins, &session, &token).await?;
    logins.stored.write(&cx.vault().await?, &session, &token, logins.owner.as_deref()).await?;
    cx.event(reason, format!("{verb} the provider's own credential, {}", logins.stored.location));
    *expires_at = Some(token.expires_at);
    Ok(stored::renews_at(&token))
}

/// Makes the account. It must be cluster-admin, as the hub's importer demands that, and a grant may name any role.
async fn enrol(session: &Session, account: &Account) -> Result<(), Error> {
    const RBAC: &str = "rbac.authorization.k8s.io";
    let labels = json!({"app.kubernetes.io/managed-by": "slipway"});
    let binding = json!({
        "apiVersion": format!("{RBAC}/v1"),
        "kind": "ClusterRoleBinding",
        "metadata": {"name": account.name, "labels": labels},
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [account.subject()],
    });
    let path = stored::binding_path(account);
    session.ensure_namespace(account.namespace).await?;
    session.apply(&path, &binding).await?;
    // The account can delete only one of itself and its binding, so the binding takes the account with it.
    let uid = &session.get(&path).await?.unwrap_or_default()["metadata"]["uid"];
    let owner = json!({"apiVersion": binding["apiVersion"], "kind": binding["kind"], "name": account.name, "uid": uid});
    Ok(session.apply(&account.path(), &account.manifest(json!({"labels": labels, "ownerReferences": [owner]}))).await?)
}

/// Only a token that has worked replaces the one in Vault. A new binding takes a moment to count.
async fn prove(keeper: &Keeper, logins: &Logins, session: &Session, token: &AccountToken) -> Result<(), Error> {
    let credentials = Credentials::like(session, &token.value);
    let mut pauses = [50, 250, 1000].map(Duration::from_millis).into_iter();
    loop {
        match (keeper.connector.connect(&logins.network, &credentials).await, pauses.next()) {
            (Err(error), Some(pause)) if error.is_refused_login() => tokio::time::sleep(pause).await,
            (outcome, _) => return Ok(outcome.map(drop)?),
        }
    }
}
