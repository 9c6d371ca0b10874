//! Logging in, and what can be done once logged in.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Identity, RequestBuilder, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use url::Url;

use super::credentials::{Login, Method, Proof};
use super::network::{Link, endpoint};
use super::{Credentials, Error, Network, oauth};
use crate::manifest;

/// Logs in to clusters. It keeps OAuth tokens, because every login mints one that then lives for a day.
#[derive(Default)]
pub struct Connector {
    tokens: Mutex<HashMap<[u8; 32], CachedToken>>,
}

struct CachedToken {
    value: SecretString,
    /// Half way to expiry, so that whoever is handed the token has time to use it.
    stale_at: Instant,
}

/// A login that the cluster has just accepted as cluster-admin.
pub struct Session {
    server: Url,
    proof: Proof,
    link: Link,
}

impl Connector {
    pub async fn connect(&self, network: &Network, credentials: &Credentials) -> Result<Session, Error> {
        match (self.log_in(network, &credentials.first).await, &credentials.fallback) {
            (Err(refusal @ (Error::Login { .. } | Error::Credentials(_))), Some(fallback)) => {
                self.log_in(network, fallback).await.map_err(|_| refusal)
            }
            (outcome, _) => outcome,
        }
    }

    /// Makes the next [`connect`](Self::connect) with these credentials mint a new token.
    pub fn forget(&self, credentials: &Credentials) {
        for login in std::iter::once(&credentials.first).chain(&credentials.fallback) {
            if let Method::Password { username, password } = &login.method {
                self.tokens().remove(&cache_key(&login.server, username, password));
            }
        }
    }

    async fn log_in(&self, network: &Network, login: &Login) -> Result<Session, Error> {
        let (username, password) = match &login.method {
            Method::Direct(proof) => return Session::open(network, login, proof.clone()).await.map_err(Into::into),
            Method::Password { username, password } => (username, password),
        };
        let key = cache_key(&login.server, username, password);
        let cached = self.tokens().get(&key).map(|token| token.value.clone());
        if let Some(token) = cached {
            match Session::open(network, login, Proof::Token(token)).await {
                Err(Rejection::Unauthenticated(_)) => drop(self.tokens().remove(&key)),
                outcome => return outcome.map_err(Into::into),
            }
        }
        let token = oauth::log_in(network, &login.server, login.ca.as_deref(), username, password).await?;
        let stale_at = Instant::now() + token.lifetime / 2;
        self.tokens().insert(key, CachedToken { value: token.value.clone(), stale_at });
        Session::open(network, login, Proof::Token(token.value)).await.map_err(Into::into)
    }

    fn tokens(&self) -> MutexGuard<'_, HashMap<[u8; 32], CachedToken>> {
        let mut tokens = self.tokens.lock().unwrap_or_else(PoisonError::into_inner);
        let now = Instant::now();
        tokens.retain(|_, token| token.stale_at > now);
        tokens
    }
}

/// The password is part of the key, so that knowing a cluster's address and user name earns nobody its token.
fn cache_key(server: &Url, username: &str, password: &SecretString) -> [u8; 32] {
    let mut hash = Sha256::new();
    for part in [server.as_str(), username, password.expose_secret()] {
        hash.update(part.len().to_le_bytes());
        hash.update(part);
    }
    hash.finalize().into()
}

/// Tells a dead token, which a new login cures, from failures that it would not.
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

impl Proof {
    fn identity(&self) -> Result<Option<Identity>, Error> {
        match self {
            Self::Token(token) if token.expose_secret().bytes().all(|byte| byte.is_ascii_graphic()) => Ok(None),
            Self::Token(_) => Err(Error::Credentials("the token holds spaces or control characters".into())),
            Self::Certificate { certificate, key } => {
                let pem = SecretString::from(format!("{certificate}\n{}", key.expose_secret()));
                let identity = Identity::from_pem(pem.expose_secret().as_bytes());
                identity.map(Some).map_err(|_| Error::Credentials("the client certificate or key is not PEM".into()))
            }
        }
    }

    fn sign(&self, request: RequestBuilder) -> RequestBuilder {
        match self {
            Self::Token(token) => request.bearer_auth(token.expose_secret()),
            Self::Certificate { .. } => request,
        }
    }
}

impl Session {
    async fn open(network: &Network, login: &Login, proof: Proof) -> Result<Self, Rejection> {
        let url = endpoint(&login.server, "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews");
        let may_do_anything = json!({
            "apiVersion": "authorization.k8s.io/v1",
            "kind": "SelfSubjectAccessReview",
            "spec": {"resourceAttributes": {"group": "*", "resource": "*", "verb": "*"}},
        });
        let ask = |http: &reqwest::Client| proof.sign(http.post(&url).json(&may_do_anything));
        let (link, response) =
            network.open(&login.server, login.ca.as_deref(), proof.identity()?.as_ref(), ask).await?;
        let allowed = match response.status() {
            StatusCode::UNAUTHORIZED => {
                let cause = "the token or client certificate was refused; it may have expired";
                return Err(Rejection::Unauthenticated(link.login_failed(cause)));
            }
            StatusCode::FORBIDDEN => false,
            status if status.is_success() => link.json(response).await?["status"]["allowed"] == true,
            _ => return Err(link.refused("review the login's rights", &response).into()),
        };
        if !allowed {
            let cause = "the user is not cluster-admin";
            // A password's user is put in its group a moment after it can log in.
            let by_password = matches!(login.method, Method::Password { .. });
            return Err(if by_password { link.not_admitted(cause) } else { link.login_failed(cause) }.into());
        }
        Ok(Self { server: login.server.clone(), proof, link })
    }

    /// A kubeconfig that repeats this session: the same server, trust, proxy and proof, and nothing else.
    pub fn kubeconfig(&self) -> SecretString {
        let mut cluster = json!({"server": endpoint(&self.server, "")});
        if let Some(cas) = &self.link.cas {
            cluster["certificate-authority-data"] = BASE64.encode(cas).into();
        }
        if let Some(proxy) = &self.link.proxy {
            cluster["proxy-url"] = proxy.as_str().into();
        }
        let user = match &self.proof {
            Proof::Token(token) => json!({"token": token.expose_secret()}),
            Proof::Certificate { certificate, key } => json!({
                "client-certificate-data": BASE64.encode(certificate),
                "client-key-data": BASE64.encode(key.expose_secret()),
            }),
        };
        manifest::to_yaml(&json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "cluster", "cluster": cluster}],
            "users": [{"name": "admin", "user": user}],
            "contexts": [{"name": "admin", "context": {"cluster": "cluster", "user": "admin"}}],
            "current-context": "admin",
        }))
        .into()
    }

    /// Applies an object on the server side, at an API path such as `/api/v1/namespaces/a/secrets/b`.
    pub async fn apply(&self, path: &str, object: &Value) -> Result<(), Error> {
        let url = endpoint(&self.server, &format!("{path}?fieldManager=slipway&force=true&fieldValidation=Strict"));
        let patch = |http: &reqwest::Client| {
            self.proof.sign(http.patch(&url).header(CONTENT_TYPE, "application/apply-patch+yaml").json(object))
        };
        let response = self.link.send(patch).await?;
        if response.status().is_success() { Ok(()) } else { Err(self.link.refused("store an object", &response)) }
    }

    /// Deletes the object at an API path, if there is one.
    pub async fn delete(&self, path: &str) -> Result<(), Error> {
        let url = endpoint(&self.server, path);
        let response = self.link.send(|http| self.proof.sign(http.delete(&url))).await?;
        let gone = response.status().is_success() || response.status() == StatusCode::NOT_FOUND;
        if gone { Ok(()) } else { Err(self.link.refused("delete an object", &response)) }
    }
}
