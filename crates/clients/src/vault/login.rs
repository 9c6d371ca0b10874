//! The ways to log in to Vault.

use std::path::PathBuf;
use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use vaultrs::api::auth::approle::requests::LoginWithApproleRequest;
use vaultrs::api::auth::kubernetes::requests::LoginWithKubernetesRequest;

use super::transport::{Transport, checked_token};
use super::{Error, path};

/// Vault's default lease. No token is used for longer without being refreshed.
const LONGEST_LEASE: Duration = Duration::from_secs(32 * 24 * 3600);

/// A way to get a token.
#[derive(Clone, Debug)]
pub enum Login {
    /// A token that already exists.
    Token(SecretString),
    /// Vault's Kubernetes auth method.
    Kubernetes {
        mount: String,
        role: String,
        jwt: Jwt,
    },
    /// Vault's AppRole auth method.
    AppRole {
        mount: String,
        role_id: String,
        secret_id: SecretString,
    },
}

/// The service account token for a Kubernetes login.
#[derive(Clone, Debug)]
pub enum Jwt {
    /// The file is read at each login, because the kubelet rotates the token.
    File(PathBuf),
    Value(SecretString),
}

/// The result of a login.
pub(super) struct LeasedToken {
    pub value: SecretString,
    /// `None` if the token does not expire, or if Vault was not asked.
    pub lease: Option<Duration>,
}

impl Login {
    /// Refuses a token or a mount that cannot be put in a request.
    pub(super) fn check(&self) -> Result<(), Error> {
        match self {
            Self::Token(token) => checked_token(token.expose_secret())?,
            Self::Kubernetes { mount, .. } | Self::AppRole { mount, .. } => path::checked(mount)?,
        };
        Ok(())
    }

    /// Logs in once. A token that already exists is returned without a request.
    pub(super) async fn log_in(&self, vault: &Transport) -> Result<LeasedToken, Error> {
        let (mount, reply) = match self {
            Self::Token(token) => {
                return Ok(LeasedToken {
                    value: checked_token(token.expose_secret())?.into(),
                    lease: None,
                });
            }
            Self::Kubernetes { mount, role, jwt } => {
                let jwt = jwt.read().await?;
                let request = LoginWithKubernetesRequest {
                    mount: mount.clone(),
                    role: role.clone(),
                    jwt,
                };
                (mount, vault.send("", request).await?)
            }
            Self::AppRole {
                mount,
                role_id,
                secret_id,
            } => {
                let secret_id = secret_id.expose_secret().trim().into();
                let request = LoginWithApproleRequest {
                    mount: mount.clone(),
                    role_id: role_id.clone(),
                    secret_id,
                };
                (mount, vault.send("", request).await?)
            }
        };
        // An outage must not look like a refusal, which delays the next login for much longer.
        if !reply.is_conclusive() {
            return Err(reply.error());
        }
        let auth = &reply.body["auth"];
        let Some(token) = auth["client_token"].as_str() else {
            return Err(Error::Login {
                mount: mount.clone(),
                cause: reply.cause(),
            });
        };
        tracing::info!(mount, "logged in to Vault");
        Ok(LeasedToken {
            value: checked_token(token)?.into(),
            lease: lease(&auth["lease_duration"]),
        })
    }
}

impl Jwt {
    async fn read(&self) -> Result<String, Error> {
        let text = match self {
            Self::Value(jwt) => jwt.expose_secret().to_owned(),
            Self::File(file) => tokio::fs::read_to_string(file).await.map_err(|error| {
                Error::Settings(format!(
                    "cannot read the service account token {}: {error}",
                    file.display()
                ))
            })?,
        };
        Ok(text.trim().to_owned())
    }
}

/// Reads a lease in seconds. Vault writes 0 for a token that does not expire.
pub(super) fn lease(seconds: &Value) -> Option<Duration> {
    match seconds.as_u64()? {
        0 => None,
        seconds => Some(Duration::from_secs(seconds).min(LONGEST_LEASE)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn debug_output_hides_credentials() {
        let logins = [
            Login::Token("canary".into()),
            Login::AppRole {
                mount: "approle".into(),
                role_id: "r".into(),
                secret_id: "canary".into(),
            },
            Login::Kubernetes {
                mount: "kubernetes".into(),
                role: "r".into(),
                jwt: Jwt::Value("canary".into()),
            },
        ];
        assert!(!format!("{logins:?}").contains("canary"));
    }
}
