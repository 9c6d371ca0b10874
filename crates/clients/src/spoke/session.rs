//! Logs in to a cluster, and writes kubeconfigs for a login that has worked.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use reqwest::{Identity, RequestBuilder, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use url::Url;

use super::credentials::{ApiCredential, Login, Method};
use super::kubeconfig::Kubeconfig;
use super::network::{HostClient, endpoint};
use super::{Credentials, Error, Network, oauth};

/// Logs in to clusters. It caches OAuth tokens, because each password login creates a token that
/// lives for a day.
#[derive(Default)]
pub struct Connector {
    tokens: Mutex<HashMap<[u8; 32], CachedToken>>,
}

struct CachedToken {
    value: SecretString,
    /// Half way to the expiry, so that whoever receives the token has time to use it.
    stale_at: Instant,
}

/// A login that the cluster has just accepted as cluster-admin.
pub struct Session {
    pub(super) server: Url,
    pub(super) ca: Option<String>,
    pub(super) credential: ApiCredential,
    pub(super) client: HostClient,
}

impl Connector {
    pub async fn connect(
        &self,
        network: &Network,
        credentials: &Credentials,
    ) -> Result<Session, Error> {
        match (
            self.log_in(network, &credentials.first).await,
            &credentials.fallback,
        ) {
            (Err(refusal @ (Error::Login { .. } | Error::Credentials(_))), Some(fallback)) => {
                self.log_in(network, fallback).await.map_err(|_| refusal)
            }
            (result, _) => result,
        }
    }

    /// Makes the next [`connect`](Self::connect) with these credentials request a new token.
    pub fn forget(&self, credentials: &Credentials) {
        for login in std::iter::once(&credentials.first).chain(&credentials.fallback) {
            if let Method::Password { username, password } = &login.method {
                self.tokens()
                    .remove(&cache_key(&login.server, username, password));
            }
        }
    }

    async fn log_in(&self, network: &Network, login: &Login) -> Result<Session, Error> {
        let (username, password) = match &login.method {
            Method::Direct(credential) => {
                return Session::open(network, login, credential.clone())
                    .await
                    .map_err(Into::into);
            }
            Method::Password { username, password } => (username, password),
        };
        let key = cache_key(&login.server, username, password);
        let cached = self.tokens().get(&key).map(|token| token.value.clone());
        if let Some(token) = cached {
            match Session::open(network, login, ApiCredential::Token(token)).await {
                Err(Rejection::Unauthenticated(_)) => drop(self.tokens().remove(&key)),
                result => return result.map_err(Into::into),
            }
        }
        let token = oauth::log_in(
            network,
            &login.server,
            login.ca.as_deref(),
            username,
            password,
        )
        .await?;
        let stale_at = Instant::now() + token.lifetime / 2;
        self.tokens().insert(
            key,
            CachedToken {
                value: token.value.clone(),
                stale_at,
            },
        );
        Session::open(network, login, ApiCredential::Token(token.value))
            .await
            .map_err(Into::into)
    }

    fn tokens(&self) -> MutexGuard<'_, HashMap<[u8; 32], CachedToken>> {
        let mut tokens = self.tokens.lock().unwrap_or_else(PoisonError::into_inner);
        let now = Instant::now();
        tokens.retain(|_, token| token.stale_at > now);
        tokens
    }
}

/// The password is part of the key, so that a cluster's address and user name are not enough to get
/// its cached token.
fn cache_key(server: &Url, username: &str, password: &SecretString) -> [u8; 32] {
    let mut hash = Sha256::new();
    for part in [server.as_str(), username, password.expose_secret()] {
        hash.update(part.len().to_le_bytes());
        hash.update(part);
    }
    hash.finalize().into()
}

/// Separates an invalid token, which a new login replaces, from all other failures.
enum Rejection {
    Unauthenticated(Error),
    Other(Error),
}

impl From<Error> for Rejection {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl From<Rejection> for Error {
    fn from((Rejection::Unauthenticated(error) | Rejection::Other(error)): Rejection) -> Self {
        error
    }
}

impl ApiCredential {
    fn identity(&self) -> Result<Option<Identity>, Error> {
        match self {
            Self::Token(token)
                if token
                    .expose_secret()
                    .bytes()
                    .all(|byte| byte.is_ascii_graphic()) =>
            {
                Ok(None)
            }
            Self::Token(_) => Err(Error::Credentials(
                "the token holds spaces or control characters".into(),
            )),
            Self::Certificate { certificate, key } => {
                let pem = SecretString::from(format!("{certificate}\n{}", key.expose_secret()));
                let identity = Identity::from_pem(pem.expose_secret().as_bytes());
                identity.map(Some).map_err(|_| {
                    Error::Credentials("the client certificate or key is not PEM".into())
                })
            }
        }
    }

    pub(super) fn sign(&self, request: RequestBuilder) -> RequestBuilder {
        match self {
            Self::Token(token) => request.bearer_auth(token.expose_secret()),
            Self::Certificate { .. } => request,
        }
    }
}

impl Session {
    async fn open(
        network: &Network,
        login: &Login,
        credential: ApiCredential,
    ) -> Result<Self, Rejection> {
        let url = endpoint(
            &login.server,
            "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
        );
        let may_do_anything = json!({
            "apiVersion": "authorization.k8s.io/v1",
            "kind": "SelfSubjectAccessReview",
            "spec": {"resourceAttributes": {"group": "*", "resource": "*", "verb": "*"}},
        });
        let ask = |http: &reqwest::Client| credential.sign(http.post(&url).json(&may_do_anything));
        let (client, response) = network
            .open(
                &login.server,
                login.ca.as_deref(),
                credential.identity()?.as_ref(),
                ask,
            )
            .await?;
        let allowed = match response.status() {
            StatusCode::UNAUTHORIZED => {
                let cause = "the token or client certificate was refused; it may have expired";
                return Err(Rejection::Unauthenticated(client.login_failed(cause)));
            }
            StatusCode::FORBIDDEN => false,
            status if status.is_success() => {
                client.json(response).await?["status"]["allowed"] == true
            }
            _ => {
                return Err(client
                    .refused("review the login's rights", &response)
                    .into());
            }
        };
        if !allowed {
            let cause = "the user is not cluster-admin";
            // The user of a password joins the admin group a moment after the login starts to work.
            let by_password = matches!(login.method, Method::Password { .. });
            return Err(if by_password {
                client.not_admitted(cause)
            } else {
                client.login_failed(cause)
            }
            .into());
        }
        Ok(Self {
            server: login.server.clone(),
            ca: login.ca.clone(),
            credential,
            client,
        })
    }

    /// The API's URL.
    pub fn server(&self) -> String {
        endpoint(&self.server, "")
    }

    /// The CA that came with the credentials, in PEM.
    pub fn ca(&self) -> Option<&str> {
        self.ca.as_deref()
    }

    /// A kubeconfig with this session's server, CAs, proxy and credential, and nothing else.
    pub fn kubeconfig(&self) -> SecretString {
        let user = match &self.credential {
            ApiCredential::Token(token) => json!({"token": token.expose_secret()}),
            ApiCredential::Certificate { certificate, key } => json!({
                "client-certificate-data": BASE64.encode(certificate),
                "client-key-data": BASE64.encode(key.expose_secret()),
            }),
        };
        self.admin_kubeconfig(user).write()
    }

    /// Like [`Self::kubeconfig`], with another token as the credential.
    pub fn kubeconfig_with(&self, token: &SecretString) -> SecretString {
        let user = json!({"token": token.expose_secret()});
        self.admin_kubeconfig(user).write()
    }

    /// A kubeconfig for someone else's token. It names no proxy, because the proxy is only for the
    /// hub. Its cluster, user and context are all called `name`, so that it can be merged with
    /// other kubeconfigs.
    pub fn kubeconfig_for(
        &self,
        name: &str,
        token: &SecretString,
        namespace: Option<&str>,
    ) -> SecretString {
        let admin = self.admin_kubeconfig(json!({"token": token.expose_secret()}));
        Kubeconfig {
            cluster_name: name,
            user_name: name,
            proxy: None,
            namespace,
            ..admin
        }
        .write()
    }

    fn admin_kubeconfig(&self, user: Value) -> Kubeconfig<'_> {
        Kubeconfig {
            cluster_name: "cluster",
            user_name: "admin",
            server: &self.server,
            cas: self.client.cas.as_deref(),
            proxy: self.client.proxy.as_ref(),
            user,
            namespace: None,
        }
    }
}
