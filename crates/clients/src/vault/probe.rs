//! Tries a login, to learn what it may do. Nothing is stored in Vault.
//!
//! Unlike a [`Session`], a probe logs in exactly once, so that it can revoke its token afterwards.

use std::time::Duration;

use serde_json::{Value, json};
use slipway_api::record_copy::VaultPlace;
use vaultrs::api::token::requests::{LookupTokenSelfRequest, RevokeTokenSelfRequest};

use super::requests::Post;
use super::transport::{Reply, Transport};
use super::{Error, Index, KvVersion, Login, Server, Session, path};

/// One login, from [`Probe::log_in`] to [`Probe::log_out`].
pub struct Probe {
    session: Session,
    /// False if the token existed before, and so must not be revoked.
    has_logged_in: bool,
}

impl Probe {
    pub async fn log_in(server: &Server, login: Login) -> Result<Self, Error> {
        if matches!(login, Login::Token(_)) {
            return Ok(Self {
                session: Session::new(server, login)?,
                has_logged_in: false,
            });
        }
        login.check()?;
        let token = login.log_in(&Transport::new(server)?).await?;
        Ok(Self {
            session: Session::new(server, Login::Token(token.value))?,
            has_logged_in: true,
        })
    }

    /// The index of an installation's clusters, if this place has one.
    pub async fn index(
        &self,
        place: &VaultPlace,
        installation: &str,
    ) -> Result<Option<Index>, Error> {
        let entry = place.index_entry(installation);
        Ok(self.session.read_document(&entry).await?.value)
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
        let request = || Post {
            path: "sys/capabilities-self".into(),
            body: json!({"paths": [path]}),
        };
        let mut reply = self.session.call(request).await?.success()?;
        let listed = reply
            .body
            .pointer_mut("/data/capabilities")
            .map(Value::take)
            .unwrap_or_default();
        serde_json::from_value(listed).map_err(|_| reply.error())
    }

    /// How long a configured token has left. Returns `None` if renewals can keep it alive for ever.
    pub async fn time_left(&self) -> Result<Option<Duration>, Error> {
        if self.has_logged_in {
            return Ok(None);
        }
        let reply = self
            .session
            .call(|| LookupTokenSelfRequest {})
            .await?
            .success()?;
        let details = &reply.body["data"];
        let seconds = |field: &str| details[field].as_u64().filter(|seconds| *seconds > 0);
        // Only a periodic token can be renewed past the mount's longest lease.
        let is_lasting = details["renewable"] == true
            && seconds("period").is_some()
            && seconds("explicit_max_ttl").is_none();
        Ok(seconds("ttl")
            .filter(|_| !is_lasting)
            .map(Duration::from_secs))
    }

    /// Revokes the token that the login created. If Vault refuses, the token expires by itself.
    pub async fn log_out(self) {
        if self.has_logged_in {
            let _: Result<Reply, Error> = self.session.call(|| RevokeTokenSelfRequest {}).await;
        }
    }
}
