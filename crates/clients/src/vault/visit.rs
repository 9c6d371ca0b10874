//! A short stay in Vault with someone else's login, to learn what it may do. It stores nothing.
//!
//! Unlike a [`Session`], it logs in exactly once, so that it can revoke what it was given, and never renews.

use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use vaultrs::api::token::requests::{LookupTokenSelfRequest, RevokeTokenSelfRequest};

use super::requests::Post;
use super::transport::{Reply, Transport, checked_token};
use super::{Error, KvVersion, Login, Server, Session, path};

/// What is shown to Vault.
pub enum Credential {
    Token(SecretString),
    Kubernetes { mount: String, role: String, jwt: SecretString },
    AppRole { mount: String, role_id: String, secret_id: SecretString },
}

pub struct Visit {
    session: Session,
    has_logged_in: bool,
}

impl Visit {
    pub async fn begin(server: &Server, credential: Credential) -> Result<Self, Error> {
        let (mount, body) = match credential {
            Credential::Token(token) => {
                return Ok(Self { session: Session::new(server, Login::Token(token))?, has_logged_in: false });
            }
            Credential::Kubernetes { mount, role, jwt } => (mount, json!({"role": role, "jwt": jwt.expose_secret()})),
            Credential::AppRole { mount, role_id, secret_id } => {
                (mount, json!({"role_id": role_id, "secret_id": secret_id.expose_secret().trim()}))
            }
        };
        let login = Post { path: format!("auth/{}/login", path::checked(&mount)?), body };
        let reply = Transport::new(server)?.send("", login).await?;
        match reply.body["auth"]["client_token"].as_str() {
            Some(token) => {
                let login = Login::Token(checked_token(token)?.into());
                Ok(Self { session: Session::new(server, login)?, has_logged_in: true })
            }
            None if reply.is_verdict() => Err(Error::Login { mount, cause: reply.cause() }),
            None => Err(reply.error()),
        }
    }

    pub async fn kv_version(&self, mount: &str) -> Result<KvVersion, Error> {
        self.session.detect(path::checked(mount)?).await
    }

    /// Fails if a namespace is set that the server would ignore.
    pub async fn check_namespace(&self) -> Result<(), Error> {
        self.session.0.transport.check_namespace().await
    }

    /// What the token may do at a path, such as `read`, or `root` for everything.
    pub async fn capabilities(&self, path: &str) -> Result<Vec<String>, Error> {
        let request = || Post { path: "sys/capabilities-self".into(), body: json!({"paths": [path]}) };
        let mut reply = self.session.call(request).await?.success()?;
        let listed = reply.body.pointer_mut("/data/capabilities").map(Value::take).unwrap_or_default();
        serde_json::from_value(listed).map_err(|_| reply.error())
    }

    /// How long a ready-made token has left, if it lapses however often it is renewed.
    pub async fn time_left(&self) -> Result<Option<Duration>, Error> {
        if self.has_logged_in {
            return Ok(None);
        }
        let reply = self.session.call(|| LookupTokenSelfRequest {}).await?.success()?;
        let about = &reply.body["data"];
        let seconds = |field: &str| about[field].as_u64().filter(|seconds| *seconds > 0);
        // Only a periodic token can be renewed past the mount's longest lease.
        let is_lasting =
            about["renewable"] == true && seconds("period").is_some() && seconds("explicit_max_ttl").is_none();
        Ok(seconds("ttl").filter(|_| !is_lasting).map(Duration::from_secs))
    }

    /// Revokes the token that the login gave. One that Vault will not revoke lapses by itself.
    pub async fn end(self) {
        if self.has_logged_in {
            let _: Result<Reply, Error> = self.session.call(|| RevokeTokenSelfRequest {}).await;
        }
    }
}
