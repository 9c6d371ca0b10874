//! One token per session, replaced in time and never in a storm.
//!
//! Every login leaves a lease in Vault, and five refused AppRole logins lock the role out. So logins happen one at a
//! time, a failure is remembered for a while, and a 403 earns a new login ever more rarely unless that cures it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustify::Endpoint;
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::Mutex;
use vaultrs::api::auth::approle::requests::LoginWithApproleRequest;
use vaultrs::api::auth::kubernetes::requests::LoginWithKubernetesRequest;
use vaultrs::api::token::requests::{LookupTokenSelfRequest, RenewTokenSelfRequest};

use super::transport::{Reply, Transport, checked_token};
use super::{Error, path};

const SECOND: Duration = Duration::from_secs(1);
const MINUTE: Duration = Duration::from_secs(60);
/// Vault's default lease, and the longest that a token is used before it is looked at again.
const LONGEST_LEASE: Duration = Duration::from_secs(32 * 24 * 3600);

/// A way to get a token.
#[derive(Clone, Debug)]
pub enum Login {
    /// A ready-made token.
    Token(SecretString),
    /// A service account's token, read from its file at each login because the kubelet rotates it.
    Kubernetes { mount: String, role: String, token_file: PathBuf },
    /// An AppRole.
    AppRole { mount: String, role_id: String, secret_id: SecretString },
}

pub(super) struct Tokens {
    login: Login,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    token: Option<Arc<Token>>,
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

impl Pause {
    fn is_over(&self) -> bool {
        self.until.is_none_or(|until| until <= Instant::now())
    }

    fn start(&mut self, length: impl Fn(u32) -> Duration) {
        self.until = Some(Instant::now() + length(self.count));
        self.count = self.count.saturating_add(1);
    }
}

impl State {
    fn pause_after(&mut self, refusal: &Reply) -> &mut Pause {
        if refusal.is_token_dead { &mut self.after_invalid_token } else { &mut self.after_denial }
    }
}

impl Tokens {
    pub fn new(login: Login) -> Result<Self, Error> {
        match &login {
            Login::Token(token) => checked_token(token.expose_secret())?,
            Login::Kubernetes { mount, .. } | Login::AppRole { mount, .. } => path::checked(mount)?,
        };
        Ok(Self { login, state: Mutex::default() })
    }

    /// Sends a request with the session's token, and once more if a 403 earns a new token.
    pub async fn call<E: Endpoint>(&self, vault: &Transport, request: impl Fn() -> E) -> Result<Reply, Error> {
        let token = self.current(vault).await?;
        let first = vault.send(token.value.expose_secret(), request()).await?;
        if first.status != 403 {
            return Ok(first);
        }
        let Some(token) = self.replace(vault, &token, &first).await? else { return Ok(first) };
        let second = vault.send(token.value.expose_secret(), request()).await?;
        if second.status != 403 {
            *self.state.lock().await.pause_after(&first) = Pause::default();
        }
        Ok(second)
    }

    pub async fn keep_alive(&self, vault: &Transport) -> Result<Option<Duration>, Error> {
        let token = self.current(vault).await?;
        Ok(token.refresh_at.map(|at| at.saturating_duration_since(Instant::now())))
    }

    async fn current(&self, vault: &Transport) -> Result<Arc<Token>, Error> {
        let mut state = self.state.lock().await;
        let ahead = |at: Option<Instant>| at.is_none_or(|at| Instant::now() < at);
        if let Some(token) = state.token.as_ref().filter(|token| ahead(token.refresh_at)) {
            return Ok(token.clone());
        }
        let refreshed = self.refresh(vault, &mut state).await;
        // A token is refreshed early so that it can outlast a failure here.
        refreshed.or_else(|error| state.token.clone().filter(|token| ahead(token.expires_at)).ok_or(error))
    }

    /// A token to try in place of `refused`, if there can be a better one.
    async fn replace(&self, vault: &Transport, refused: &Arc<Token>, why: &Reply) -> Result<Option<Arc<Token>>, Error> {
        if matches!(self.login, Login::Token(_)) {
            return Ok(None);
        }
        let mut state = self.state.lock().await;
        if let Some(newer) = state.token.as_ref().filter(|token| !Arc::ptr_eq(token, refused)) {
            return Ok(Some(newer.clone()));
        }
        if state.token.is_some() && !state.pause_after(why).is_over() {
            return Ok(None);
        }
        if why.is_token_dead {
            state.token = None;
        }
        let token = self.refresh(vault, &mut state).await?;
        state.pause_after(why).start(|count| doubled(MINUTE, count, 60 * MINUTE));
        Ok(Some(token))
    }

    async fn refresh(&self, vault: &Transport, state: &mut State) -> Result<Arc<Token>, Error> {
        if let Some(failure) = state.failure.as_ref().filter(|_| !state.after_failure.is_over()) {
            return Err(failure.clone());
        }
        match self.obtain(vault, state.token.is_some()).await {
            Ok(token) => {
                (state.failure, state.after_failure) = (None, Pause::default());
                Ok(state.token.insert(Arc::new(token)).clone())
            }
            Err(error) => {
                match error {
                    Error::Login { .. } => state.after_failure.start(|count| self.wait_after_refusal(count)),
                    // An outage says nothing about the credentials, so it does not count towards longer waits.
                    _ => state.after_failure.until = Some(Instant::now() + SECOND),
                }
                Err(state.failure.insert(error).clone())
            }
        }
    }

    fn wait_after_refusal(&self, earlier_refusals: u32) -> Duration {
        match self.login {
            // Vault forgets failures after 15 quiet minutes, so the fourth attempt waits longer than that.
            Login::AppRole { .. } => doubled(MINUTE, earlier_refusals.saturating_mul(2), 16 * MINUTE),
            _ => doubled(2 * SECOND, earlier_refusals, MINUTE),
        }
    }

    async fn obtain(&self, vault: &Transport, again: bool) -> Result<Token, Error> {
        let (mount, reply) = match &self.login {
            Login::Token(token) => return extend(vault, checked_token(token.expose_secret())?, again).await,
            Login::Kubernetes { mount, role, token_file } => {
                let jwt = tokio::fs::read_to_string(token_file).await.map_err(|error| {
                    Error::Settings(format!("cannot read the service account token {}: {error}", token_file.display()))
                })?;
                let request =
                    LoginWithKubernetesRequest { mount: mount.clone(), role: role.clone(), jwt: jwt.trim().into() };
                (mount, vault.send("", request).await?)
            }
            Login::AppRole { mount, role_id, secret_id } => {
                let secret_id = secret_id.expose_secret().trim().into();
                let request = LoginWithApproleRequest { mount: mount.clone(), role_id: role_id.clone(), secret_id };
                (mount, vault.send("", request).await?)
            }
        };
        // An outage must not earn a refusal's pause.
        if !reply.is_verdict() {
            return Err(reply.error());
        }
        let auth = &reply.body["auth"];
        let Some(token) = auth["client_token"].as_str() else {
            return Err(Error::Login { mount: mount.clone(), cause: reply.cause() });
        };
        tracing::info!(mount, "logged in to Vault");
        let lease = lease(&auth["lease_duration"]);
        Ok(Token {
            value: checked_token(token)?.into(),
            refresh_at: lease.map(|lease| Instant::now() + lease * 2 / 3),
            expires_at: lease.map(|lease| Instant::now() + lease),
        })
    }
}

/// Learns how long a ready-made token has left or, when that is half used, renews it.
async fn extend(vault: &Transport, token: &str, renew: bool) -> Result<Token, Error> {
    let (reply, part, field) = if renew {
        (vault.send(token, RenewTokenSelfRequest { increment: None }).await?, "auth", "lease_duration")
    } else {
        (vault.send(token, LookupTokenSelfRequest {}).await?, "data", "ttl")
    };
    if !reply.is_verdict() {
        return Err(reply.error());
    }
    // Root and batch tokens, and those without the default policy, are refused here and work all the same.
    let about = &reply.body[part];
    let left = lease(&about[field]).filter(|_| about["renewable"] == true);
    Ok(Token {
        value: token.into(),
        refresh_at: left.map(|left| Instant::now() + (left / 2).max(SECOND)),
        expires_at: None,
    })
}

fn lease(seconds: &serde_json::Value) -> Option<Duration> {
    seconds.as_u64().filter(|&seconds| seconds > 0).map(|seconds| Duration::from_secs(seconds).min(LONGEST_LEASE))
}

fn doubled(first: Duration, times: u32, limit: Duration) -> Duration {
    first.saturating_mul(2u32.saturating_pow(times)).min(limit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refused_app_role_logins_pause_before_vault_would_lock_the_role() {
        let login = Login::AppRole { mount: "approle".into(), role_id: "r".into(), secret_id: "s".into() };
        let tokens = Tokens::new(login).unwrap();
        let minutes = [0, 1, 2, 3, u32::MAX].map(|count| tokens.wait_after_refusal(count).as_secs() / 60);
        assert_eq!(minutes, [1, 4, 16, 16, 16]);
    }

    #[test]
    fn debug_output_hides_credentials() {
        let app_role = Login::AppRole { mount: "approle".into(), role_id: "r".into(), secret_id: "canary".into() };
        assert!(!format!("{app_role:?} {:?}", Login::Token("canary".into())).contains("canary"));
    }
}
