//! One request to Vault and its reply.

use std::time::Duration;

use http_body_util::{BodyExt, LengthLimitError, Limited};
use rustify::Endpoint;
use serde_json::Value;
use url::{Host, Url};
use vaultrs::api::EndpointMiddleware;

use super::quoting::SentSecrets;
use super::requests::{Get, MOUNTS};
use super::{Error, path};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(20);
const MAX_CAUSE_CHARS: usize = 300;
const ABSENT_NAMESPACE: &str = "slipway-absent";
/// An entry holds at most a Secret, which is 1 MiB before JSON escapes it.
const MAX_REPLY_BYTES: usize = 4 << 20;

/// Where Vault is, and how to trust it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Server {
    /// Scheme, host and port.
    pub address: String,
    /// Allows `http` to a host that is not loopback.
    pub allow_plain_http: bool,
    /// The Vault namespace.
    pub namespace: Option<String>,
    /// PEM certificates to trust in place of the system's.
    pub ca_bundle: Option<Vec<u8>>,
}

pub(super) struct Transport {
    http: reqwest::Client,
    address: String,
    namespace: Option<String>,
}

/// An answer from a Vault that is up. It has no `Debug`, because the body may hold secrets.
pub(super) struct Reply {
    request: String,
    pub status: u16,
    pub body: Value,
    /// Whether the token has expired or was revoked, as opposed to lacking a right.
    pub is_token_invalid: bool,
    quotes_request: bool,
}

impl Transport {
    pub fn new(server: &Server) -> Result<Self, Error> {
        let url = checked_address(server)?;
        let mut http = reqwest::Client::builder()
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(REQUEST_TIMEOUT)
            // A redirect would carry the token, and the body, to whichever host it names.
            .redirect(reqwest::redirect::Policy::none());
        if url.scheme() == "http" {
            // A proxy would see the token. Plain HTTP needs no root certificates, so none have to
            // be installed.
            http = http.no_proxy().tls_certs_only([]);
        } else if let Some(pem) = &server.ca_bundle {
            let roots = reqwest::Certificate::from_pem_bundle(pem)
                .ok()
                .filter(|roots| !roots.is_empty());
            http = http.tls_certs_only(
                roots.ok_or_else(|| settings("Vault's CA bundle holds no PEM certificate"))?,
            );
        }
        let http = http
            .build()
            .map_err(|error| settings(format!("cannot set up TLS: {}", root_cause(&error))))?;
        Ok(Self {
            http,
            address: url.origin().ascii_serialization(),
            namespace: server
                .namespace
                .as_deref()
                .map(path::checked)
                .transpose()?
                .map(str::to_owned),
        })
    }

    /// `token` is empty for a login, and must otherwise have passed [`checked_token`].
    pub async fn send(&self, token: &str, endpoint: impl Endpoint) -> Result<Reply, Error> {
        let probe = || self.exchange(token, self.namespace.clone(), Get(MOUNTS.into()));
        let mut reply = self
            .exchange(token, self.namespace.clone(), endpoint)
            .await?;
        if reply.status == 403 && !token.is_empty() {
            // OpenBao says only "permission denied". To tell the cases apart, send a request that
            // every valid token may make.
            reply.is_token_invalid = reply.says("invalid token")
                || probe().await.is_ok_and(|answer| answer.status == 403);
        }
        Ok(reply)
    }

    /// Fails if the server ignores namespaces, as Vault's community edition does. Only such a
    /// server answers a request for a namespace that does not exist.
    pub async fn check_namespace(&self) -> Result<(), Error> {
        let Some(namespace) = &self.namespace else {
            return Ok(());
        };
        let probe = self
            .exchange(
                "",
                Some(format!("{namespace}/{ABSENT_NAMESPACE}")),
                Get(MOUNTS.into()),
            )
            .await?;
        match probe.status {
            200 => Err(settings(format!(
                "this Vault has no namespaces, so entries for {namespace:?} would go to its root; remove vault.namespace, \
                 or name a Vault that has that namespace"
            ))),
            _ if probe.is_conclusive() => Ok(()),
            _ => Err(probe.error()),
        }
    }

    async fn exchange(
        &self,
        token: &str,
        namespace: Option<String>,
        endpoint: impl Endpoint,
    ) -> Result<Reply, Error> {
        let request = format!(
            "{:?} {}",
            endpoint.method(),
            endpoint.path().trim_start_matches('/')
        );
        let unreachable = |error: &(dyn std::error::Error + 'static)| Error::Unreachable {
            address: self.address.clone(),
            cause: root_cause(error),
        };
        let headers = EndpointMiddleware {
            token: token.to_owned(),
            version: "v1".into(),
            wrap: None,
            namespace,
        };
        let message = endpoint
            .with_middleware(&headers)
            .request(&self.address)
            .map_err(|error| unreachable(&error))?;
        let sent = SentSecrets::new(token, message.body());
        let message = reqwest::Request::try_from(message).map_err(|error| unreachable(&error))?;
        let response = self
            .http
            .execute(message)
            .await
            .map_err(|error| unreachable(&error))?;
        let status = response.status().as_u16();
        let body = match Limited::new(reqwest::Body::from(response), MAX_REPLY_BYTES)
            .collect()
            .await
        {
            Ok(body) => serde_json::from_slice(&body.to_bytes()).unwrap_or_default(),
            Err(error) if error.is::<LengthLimitError>() => {
                let cause = format!("the reply is longer than {} MiB", MAX_REPLY_BYTES >> 20);
                return Err(Error::Unexpected {
                    request,
                    status,
                    cause,
                });
            }
            Err(error) => return Err(unreachable(&*error)),
        };
        let mut reply = Reply {
            request,
            status,
            body,
            is_token_invalid: false,
            quotes_request: false,
        };
        reply.quotes_request = reply.errors().next().is_some() && sent.is_quoted_in(&reply.cause());
        match status {
            300..400 => Err(Error::Redirected),
            503 if reply.says("Vault is sealed") => Err(Error::Sealed),
            412 | 429 | 472 | 473 | 501..=504 => Err(Error::Busy(status)),
            _ => Ok(reply),
        }
    }
}

impl Reply {
    fn errors(&self) -> impl Iterator<Item = &str> {
        self.body["errors"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
    }

    /// Whether one of Vault's errors contains `text`. Several failures differ only in their text.
    pub fn says(&self, text: &str) -> bool {
        self.errors().any(|error| error.contains(text))
    }

    /// Vault's errors on one line.
    pub fn cause(&self) -> String {
        if self.quotes_request {
            return "its message quotes the request, and is withheld; Vault's audit log has it"
                .into();
        }
        let words: Vec<_> = self.errors().flat_map(str::split_whitespace).collect();
        if words.is_empty() {
            return "the reply is not one that Vault's API gives".into();
        }
        words.join(" ").chars().take(MAX_CAUSE_CHARS).collect()
    }

    /// Whether Vault says that the path is empty. The 404 of a missing mount, or of another web
    /// server, has another body.
    pub fn is_absent(&self) -> bool {
        self.status == 404 && self.body["errors"].as_array().is_some_and(Vec::is_empty)
    }

    /// Whether Vault itself has accepted or refused the request. It answers 500 while it elects an
    /// active node, and a router in front of it has its own error pages.
    pub fn is_conclusive(&self) -> bool {
        self.status < 500 && self.body.is_object()
    }

    /// The reply, if it reports success.
    pub fn success(self) -> Result<Self, Error> {
        if (200..300).contains(&self.status) {
            Ok(self)
        } else {
            Err(self.error())
        }
    }

    fn is_version_conflict(&self) -> bool {
        self.says("check-and-set parameter did not match")
            || self.says("check-and-set parameter does not match")
    }

    /// The reply as a failure.
    pub fn error(&self) -> Error {
        match self.status {
            403 if self.is_token_invalid => Error::InvalidToken,
            403 => Error::Denied(self.request.clone()),
            400 if self.is_version_conflict() => Error::Conflict,
            status => Error::Unexpected {
                request: self.request.clone(),
                status,
                cause: self.cause(),
            },
        }
    }
}

/// Trims the newline that `echo` leaves, and checks the rest. vaultrs panics on a token that is not
/// a valid header value.
pub(super) fn checked_token(token: &str) -> Result<&str, Error> {
    let token = token.trim();
    if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(settings(
            "the Vault token is empty, or holds spaces or characters outside ASCII",
        ));
    }
    Ok(token)
}

fn checked_address(server: &Server) -> Result<Url, Error> {
    // The address is not quoted back, as a malformed one may hold a password.
    let malformed = || {
        settings(
            "Vault's address must be a scheme, a host and a port: https://vault.example.com:8200",
        )
    };
    let url = Url::parse(&server.address).map_err(|_| malformed())?;
    let bare = url.as_str().strip_suffix('/') == Some(&url.origin().ascii_serialization());
    let loopback = match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(ip)) => ip.is_loopback(),
        Some(Host::Ipv6(ip)) => ip.is_loopback(),
        None => false,
    };
    match url.scheme() {
        "https" if bare => Ok(url),
        "http" if bare && (loopback || server.allow_plain_http) => Ok(url),
        "http" if bare => Err(Error::PlainHttp),
        _ => Err(malformed()),
    }
}

fn settings(message: impl Into<String>) -> Error {
    Error::Settings(message.into())
}

fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let root = std::iter::successors(Some(error), |error| error.source())
        .last()
        .unwrap_or(error)
        .to_string();
    // For an expired or future certificate, rustls adds the current time, which would change the
    // status on every attempt.
    root.split(": verification time")
        .next()
        .unwrap_or_default()
        .to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn accepts(address: &str, allow_plain_http: bool) -> bool {
        checked_address(&Server {
            address: address.into(),
            allow_plain_http,
            ..Server::default()
        })
        .is_ok()
    }

    #[test]
    fn plain_http_needs_loopback_or_consent() {
        for address in [
            "http://127.0.0.1:8200",
            "http://[::1]:8200/",
            "http://localhost",
            "https://vault.example",
        ] {
            assert!(accepts(address, false), "{address}");
        }
        for address in [
            "http://vault.example:8200",
            "http://localhost.example",
            "http://192.0.2.1",
        ] {
            assert!(
                !accepts(address, false) && accepts(address, true),
                "{address}"
            );
        }
    }

    #[test]
    fn an_address_is_only_a_scheme_a_host_and_a_port() {
        for address in [
            "",
            "v:8200",
            "ftp://v",
            "https://v/prefix",
            "https://u:p@v",
            "https://v?x",
            "https://v#x",
        ] {
            assert!(!accepts(address, true), "{address}");
        }
    }

    #[test]
    fn a_token_is_trimmed_and_must_fit_in_a_header() {
        assert_eq!(checked_token(" hvs.abc\n"), Ok("hvs.abc"));
        for bad in ["", "\n", "a\nb", "a b", "é"] {
            assert!(checked_token(bad).is_err(), "{bad:?}");
        }
    }
}
