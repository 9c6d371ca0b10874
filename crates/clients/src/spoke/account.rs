//! Service accounts on a cluster, and their tokens.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};

use super::{Error, Session};

/// Names a service account.
#[derive(Clone, Debug)]
pub struct Account {
    pub namespace: &'static str,
    pub name: String,
}

impl Account {
    /// The API path of the service accounts in this account's namespace.
    pub fn collection(&self) -> String {
        format!("/api/v1/namespaces/{}/serviceaccounts", self.namespace)
    }

    pub fn path(&self) -> String {
        format!("{}/{}", self.collection(), self.name)
    }

    /// The account's name in the audit log.
    pub fn username(&self) -> String {
        format!("system:serviceaccount:{}:{}", self.namespace, self.name)
    }

    /// Whether the token names this account as its subject. The signature is not checked.
    pub fn is_named_by(&self, token: &SecretString) -> bool {
        claims(token.expose_secret()).is_some_and(|claims| claims["sub"] == self.username())
    }

    /// The name of the account that a token is for. The signature is not checked.
    pub fn name_in(token: &SecretString) -> Option<String> {
        let claims = claims(token.expose_secret())?;
        Some(claims["sub"].as_str()?.rsplit_once(':')?.1.to_owned())
    }

    /// The account as the subject of a binding.
    pub fn subject(&self) -> Value {
        json!({"kind": "ServiceAccount", "namespace": self.namespace, "name": self.name})
    }

    /// The object to create. The account is used from outside the cluster, so its token is not
    /// mounted in pods.
    pub fn manifest(&self, mut metadata: Value) -> Value {
        metadata["namespace"] = self.namespace.into();
        metadata["name"] = self.name.as_str().into();
        json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata, "automountServiceAccountToken": false})
    }
}

/// A service account's token, with the times that it states. Only the cluster can tell whether it
/// is genuine.
#[derive(Clone, Debug)]
pub struct AccountToken {
    pub value: SecretString,
    pub issued_at: Timestamp,
    pub expires_at: Timestamp,
}

impl AccountToken {
    /// Returns `None` unless the text is a JSON web token with an expiry.
    pub fn parse(text: &str) -> Option<Self> {
        let claims = claims(text)?;
        let time = |claim: &str| Timestamp::from_second(claims[claim].as_i64()?).ok();
        let (issued_at, expires_at) = (time("iat")?, time("exp")?);
        (issued_at < expires_at).then(|| Self {
            value: text.into(),
            issued_at,
            expires_at,
        })
    }

    /// The lifetime can be shorter than was requested, because a cluster may have a limit.
    pub fn lifetime(&self) -> SignedDuration {
        self.expires_at.duration_since(self.issued_at)
    }

    /// When the token reaches `age`, in whole seconds, or when it expires if that is sooner.
    pub fn at_age(&self, age: SignedDuration) -> Timestamp {
        let age = SignedDuration::from_secs(age.min(self.lifetime()).as_secs());
        self.issued_at.checked_add(age).unwrap_or(self.expires_at)
    }
}

fn claims(token: &str) -> Option<Value> {
    serde_json::from_slice(&URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?).ok()
}

impl Session {
    /// Requests a new token. The cluster does not store tokens, and refuses them all once the
    /// account is deleted.
    pub async fn issue_token(
        &self,
        account: &Account,
        lifetime: SignedDuration,
    ) -> Result<AccountToken, Error> {
        const ACTION: &str = "issue a service account's token";
        let spec = json!({"expirationSeconds": lifetime.as_secs()});
        let request =
            json!({"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest", "spec": spec});
        let status = self
            .ask(ACTION, &format!("{}/token", account.path()), &request)
            .await?;
        status["token"]
            .as_str()
            .and_then(AccountToken::parse)
            .ok_or_else(|| self.client.unreadable(ACTION))
    }

    /// Whether the cluster authenticates the token as the account with this UID.
    pub async fn accepts(&self, token: &AccountToken, account_uid: &Value) -> Result<bool, Error> {
        let spec = json!({"token": token.value.expose_secret()});
        let review =
            json!({"apiVersion": "authentication.k8s.io/v1", "kind": "TokenReview", "spec": spec});
        let status = self
            .ask(
                "review a token",
                "/apis/authentication.k8s.io/v1/tokenreviews",
                &review,
            )
            .await?;
        // The API server caches a success for ten seconds, during which the account may have been
        // recreated.
        Ok(status["authenticated"] == true && status["user"]["uid"] == *account_uid)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn token(claims: Value) -> Option<AccountToken> {
        AccountToken::parse(&format!(
            "head.{}.CANARY",
            URL_SAFE_NO_PAD.encode(claims.to_string())
        ))
    }

    #[test]
    fn only_a_token_that_expires_after_it_was_issued_is_read() {
        let good = token(json!({"iat": 100, "exp": 701})).unwrap();
        assert_eq!(good.at_age(good.lifetime() / 2).as_second(), 400);
        assert_eq!(good.at_age(SignedDuration::MAX), good.expires_at);
        assert!(!format!("{good:?}").contains("CANARY"));
        for claims in [
            json!({"iat": 100}),
            json!({"iat": 9, "exp": 9}),
            json!({"iat": 1, "exp": i64::MAX}),
            json!([]),
        ] {
            assert!(token(claims).is_none());
        }
        assert!(AccountToken::parse("sha256~opaque").is_none());
    }
}
