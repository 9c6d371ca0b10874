//! Keeps one token for a session, and replaces it before it expires.
//!
//! Every login leaves a lease in Vault, and five refused AppRole logins lock the role. So logins
//! happen one at a time, and a failure is remembered for a while. A 403 causes a new login, but
//! less and less often for as long as new logins do not help.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rustify::Endpoint;
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::Mutex;
use vaultrs::api::token::requests::{LookupTokenSelfRequest, RenewTokenSelfRequest};

use super::login::{LeasedToken, lease};
use super::transport::{Reply, Transport};
use super::{Error, Login};
use crate::Backoff;

const SECOND: Duration = Duration::from_secs(1);
const MINUTE: Duration = Duration::from_mins(1);

/// Between logins that were caused by a 403.
const AFTER_FORBIDDEN: Backoff = Backoff::new(MINUTE, Duration::from_mins(60));
const AFTER_REFUSED_LOGIN: Backoff = Backoff::new(Duration::from_secs(2), MINUTE);
/// Vault forgets failed logins after 15 minutes without one, so the fourth attempt waits longer.
const AFTER_REFUSED_APP_ROLE: Backoff =
    Backoff::new(MINUTE, Duration::from_mins(16)).with_factor(4.0);

pub(super) struct TokenCache {
    login: Login,
    state: Mutex<CacheState>,
}

#[derive(Default)]
struct CacheState {
    token: Option<Arc<Token>>,
    /// Why the last login failed. Callers get this error until `after_failure` is over.
    failure: Option<Error>,
    after_failure: Pause,
    after_denial: Pause,
    after_invalid_token: Pause,
}

struct Token {
    value: SecretString,
    refresh_at: Option<Instant>,
    expires_at: Option<Instant>,
}

/// A wait that grows each time it is started.
#[derive(Default)]
struct Pause {
    count: u32,
    until: Option<Instant>,
}

impl Token {
    fn is_fresh(&self) -> bool {
        self.refresh_at.is_none_or(|time| Instant::now() < time)
    }

    fn is_valid(&self) -> bool {
        self.expires_at.is_none_or(|time| Instant::now() < time)
    }
}

impl Pause {
    fn is_over(&self) -> bool {
        self.until.is_none_or(|until| until <= Instant::now())
    }

    fn start(&mut self, backoff: Backoff) {
        self.until = Some(Instant::now() + backoff.delay(self.count));
        self.count = self.count.saturating_add(1);
    }
}

impl CacheState {
    fn pause_after(&mut self, forbidden: &Reply) -> &mut Pause {
        if forbidden.is_token_invalid {
            &mut self.after_invalid_token
        } else {
            &mut self.after_denial
        }
    }
}

impl TokenCache {
    pub fn new(login: Login) -> Result<Self, Error> {
        login.check()?;
        Ok(Self {
            login,
            state: Mutex::default(),
        })
    }

    /// Sends a request with the cached token. After a 403, it tries once more with a new token, if
    /// a new login is allowed.
    pub async fn call<E: Endpoint>(
        &self,
        vault: &Transport,
        request: impl Fn() -> E,
    ) -> Result<Reply, Error> {
        let token = self.current(vault).await?;
        let first = vault.send(token.value.expose_secret(), request()).await?;
        if first.status != 403 {
            return Ok(first);
        }
        let Some(token) = self.replace(vault, &token, &first).await? else {
            return Ok(first);
        };
        let second = vault.send(token.value.expose_secret(), request()).await?;
        if second.status != 403 {
            *self.state.lock().await.pause_after(&first) = Pause::default();
        }
        Ok(second)
    }

    /// Refreshes the token if that is due. Returns the time until the next refresh.
    pub async fn keep_alive(&self, vault: &Transport) -> Result<Option<Duration>, Error> {
        let token = self.current(vault).await?;
        Ok(token
            .refresh_at
            .map(|at| at.saturating_duration_since(Instant::now())))
    }

    async fn current(&self, vault: &Transport) -> Result<Arc<Token>, Error> {
        let mut state = self.state.lock().await;
        if let Some(token) = &state.token
            && token.is_fresh()
        {
            return Ok(token.clone());
        }
        let refreshed = self.refresh(vault, &mut state).await;
        match (refreshed, &state.token) {
            // Tokens are refreshed early, so the old token may still work after a failed refresh.
            (Err(_), Some(old)) if old.is_valid() => Ok(old.clone()),
            (refreshed, _) => refreshed,
        }
    }

    /// Returns a token to try instead of `refused`, or `None` if no new login is allowed now.
    async fn replace(
        &self,
        vault: &Transport,
        refused: &Arc<Token>,
        forbidden: &Reply,
    ) -> Result<Option<Arc<Token>>, Error> {
        if matches!(self.login, Login::Token(_)) {
            return Ok(None);
        }
        let mut state = self.state.lock().await;
        if let Some(cached) = &state.token
            && !Arc::ptr_eq(cached, refused)
        {
            return Ok(Some(cached.clone()));
        }
        if state.token.is_some() && !state.pause_after(forbidden).is_over() {
            return Ok(None);
        }
        if forbidden.is_token_invalid {
            state.token = None;
        }
        let token = self.refresh(vault, &mut state).await?;
        state.pause_after(forbidden).start(AFTER_FORBIDDEN);
        Ok(Some(token))
    }

    async fn refresh(
        &self,
        vault: &Transport,
        state: &mut CacheState,
    ) -> Result<Arc<Token>, Error> {
        if let Some(failure) = &state.failure
            && !state.after_failure.is_over()
        {
            return Err(failure.clone());
        }
        match self.obtain(vault, state.token.is_some()).await {
            Ok(token) => {
                state.failure = None;
                state.after_failure = Pause::default();
                Ok(state.token.insert(Arc::new(token)).clone())
            }
            Err(error) => {
                match error {
                    Error::Login { .. } => state.after_failure.start(self.backoff_after_refusal()),
                    // An outage says nothing about the credentials, so it does not lengthen the
                    // wait.
                    _ => state.after_failure.until = Some(Instant::now() + SECOND),
                }
                Err(state.failure.insert(error).clone())
            }
        }
    }

    fn backoff_after_refusal(&self) -> Backoff {
        match self.login {
            Login::AppRole { .. } => AFTER_REFUSED_APP_ROLE,
            _ => AFTER_REFUSED_LOGIN,
        }
    }

    async fn obtain(&self, vault: &Transport, is_renewal: bool) -> Result<Token, Error> {
        let LeasedToken { value, lease } = self.login.log_in(vault).await?;
        if matches!(self.login, Login::Token(_)) {
            return look_up_or_renew(vault, value, is_renewal).await;
        }
        let now = Instant::now();
        Ok(Token {
            value,
            refresh_at: lease.map(|lease| now + lease * 2 / 3),
            expires_at: lease.map(|lease| now + lease),
        })
    }
}

/// Learns how long a configured token has left, or renews it. The next renewal is due when half of
/// that time has passed.
async fn look_up_or_renew(
    vault: &Transport,
    value: SecretString,
    is_renewal: bool,
) -> Result<Token, Error> {
    let token = value.expose_secret();
    let (reply, section, field) = if is_renewal {
        (
            vault
                .send(token, RenewTokenSelfRequest { increment: None })
                .await?,
            "auth",
            "lease_duration",
        )
    } else {
        (
            vault.send(token, LookupTokenSelfRequest {}).await?,
            "data",
            "ttl",
        )
    };
    if !reply.is_conclusive() {
        return Err(reply.error());
    }
    // A refusal is no error. Vault refuses these requests for root tokens, batch tokens and tokens
    // without the default policy, and such tokens still work.
    let details = &reply.body[section];
    let time_left = if details["renewable"] == true {
        lease(&details[field])
    } else {
        None
    };
    let refresh_at = time_left.map(|left| Instant::now() + (left / 2).max(SECOND));
    Ok(Token {
        value,
        refresh_at,
        expires_at: None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refused_app_role_logins_pause_before_vault_would_lock_the_role() {
        let login = Login::AppRole {
            mount: "approle".into(),
            role_id: "r".into(),
            secret_id: "s".into(),
        };
        let backoff = TokenCache::new(login).unwrap().backoff_after_refusal();
        let delays = [0, 1, 2, 3, u32::MAX].map(|count| backoff.delay(count));
        assert_eq!(delays, [1, 4, 16, 16, 16].map(Duration::from_mins));
    }
}
