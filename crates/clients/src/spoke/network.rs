//! How clusters are reached: the proxy, the trusted CAs and name resolution.

use std::sync::Arc;
use std::time::Duration;

use reqwest::dns::Resolve;
use reqwest::{Certificate, Identity, RequestBuilder, Response};
use serde_json::Value;
use slipway_api::shortened;
use url::Url;

use super::Error;
use crate::hub::one_line;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(20);
/// A tenant controls the cluster, so a reply must not be able to exhaust the provider's memory.
const MAX_REPLY_BYTES: usize = 1 << 20;
const MAX_CAUSE_CHARS: usize = 400;
const BAD_PROXY: Error = Error::Settings("the proxy is not an http or https URL");

/// The platform's settings for reaching clusters. The default is a direct connection under the
/// public roots.
#[derive(Clone, Default)]
pub struct Network {
    /// An HTTP proxy's URL. The environment's proxy variables are not read.
    pub proxy: Option<String>,
    /// PEM certificates of CAs that are trusted besides the public roots.
    pub extra_cas: Option<String>,
    /// The limit for one request, of which connecting may take half. The default is 20 seconds.
    pub timeout: Option<Duration>,
    /// Replaces the system's resolver.
    pub resolver: Option<Arc<dyn Resolve>>,
}

/// An HTTPS client for one host. It trusts the CAs that verified the host's certificate.
pub(super) struct HostClient {
    http: reqwest::Client,
    host: String,
    pub proxy: Option<Url>,
    /// The only CAs trusted, in PEM, or `None` for the public roots.
    pub cas: Option<String>,
}

impl Network {
    /// Sends the first request to a host. It tries the private CAs first, and then the public
    /// roots.
    ///
    /// They are tried separately because a kubeconfig that names any CA excludes the public roots.
    /// The hub must be given the extra CAs only for a cluster that needs them.
    pub(super) async fn open(
        &self,
        url: &Url,
        cluster_ca: Option<&str>,
        identity: Option<&Identity>,
        request: impl Fn(&reqwest::Client) -> RequestBuilder,
    ) -> Result<(HostClient, Response), Error> {
        if self
            .extra_cas
            .as_deref()
            .is_some_and(|pem| certificates(pem).is_none())
        {
            return Err(Error::Settings("the extra CAs are not PEM certificates"));
        }
        let private: Vec<&str> = cluster_ca
            .into_iter()
            .chain(self.extra_cas.as_deref())
            .map(str::trim)
            .collect();
        if !private.is_empty() {
            let client = self.client(url, Some(private.join("\n") + "\n"), identity)?;
            match client.send(&request).await {
                Err(Error::UntrustedCa { .. }) => {}
                result => return result.map(|response| (client, response)),
            }
        }
        let client = self.client(url, None, identity)?;
        let response = client.send(&request).await?;
        Ok((client, response))
    }

    fn client(
        &self,
        url: &Url,
        cas: Option<String>,
        identity: Option<&Identity>,
    ) -> Result<HostClient, Error> {
        let host = host_of(url);
        let proxy = self.proxy()?;
        let timeout = self.timeout.unwrap_or(REQUEST_TIMEOUT);
        let mut builder = reqwest::Client::builder()
            .user_agent(concat!("provider-slipway/", env!("CARGO_PKG_VERSION")))
            .https_only(true)
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(timeout / 2)
            .timeout(timeout)
            .no_proxy();
        if let Some(proxy) = &proxy {
            builder = builder.proxy(reqwest::Proxy::all(proxy.clone()).map_err(|_| BAD_PROXY)?);
        }
        if let Some(pem) = &cas {
            builder = builder.tls_certs_only(certificates(pem).unwrap_or_default());
        }
        if let Some(identity) = identity {
            builder = builder.identity(identity.clone());
        }
        if let Some(resolver) = &self.resolver {
            builder = builder.dns_resolver(Arc::clone(resolver));
        }
        let http = builder.build().map_err(|_| Error::Tls {
            host: host.clone(),
            cause: "a CA or the client certificate is malformed, or the image has no public roots",
        })?;
        Ok(HostClient {
            http,
            host,
            proxy,
            cas,
        })
    }

    fn proxy(&self) -> Result<Option<Url>, Error> {
        let parse = |proxy| {
            Url::parse(proxy)
                .ok()
                .filter(|url| matches!(url.scheme(), "http" | "https"))
        };
        self.proxy
            .as_deref()
            .map(|proxy| parse(proxy).ok_or(BAD_PROXY))
            .transpose()
    }
}

impl HostClient {
    pub async fn send(
        &self,
        request: impl Fn(&reqwest::Client) -> RequestBuilder,
    ) -> Result<Response, Error> {
        request(&self.http)
            .send()
            .await
            .map_err(|error| self.unanswered(&error))
    }

    /// The body of a reply. A body that is not JSON, or is too long, reads as null.
    pub async fn json(&self, mut response: Response) -> Result<Value, Error> {
        let mut body = Vec::new();
        while let Some(chunk) = response
            .chunk()
            .await
            .map_err(|error| self.unanswered(&error))?
        {
            if body.len() + chunk.len() > MAX_REPLY_BYTES {
                return Ok(Value::Null);
            }
            body.extend_from_slice(&chunk);
        }
        Ok(serde_json::from_slice(&body).unwrap_or_default())
    }

    /// Describes a refusal without the server's message, for a request or a reply that may hold a
    /// secret.
    pub fn refused(&self, action: &str, response: &Response) -> Error {
        Error::Refused {
            host: self.host.clone(),
            action: action.into(),
            status: response.status().as_u16(),
            cause: None,
        }
    }

    /// Describes a refusal, with the message of the API server's Status.
    pub async fn refused_because(&self, action: &str, response: Response) -> Error {
        let status = response.status().as_u16();
        let reply = self.json(response).await.unwrap_or_default();
        let message = reply["message"]
            .as_str()
            .filter(|_| reply["kind"] == "Status");
        let cause = message.map(|text| shortened(&one_line(text), MAX_CAUSE_CHARS));
        Error::Refused {
            host: self.host.clone(),
            action: action.into(),
            status,
            cause,
        }
    }

    pub fn unreadable(&self, action: &'static str) -> Error {
        Error::Unreadable {
            host: self.host.clone(),
            action,
        }
    }

    pub fn login_failed(&self, cause: impl Into<String>) -> Error {
        Error::Login {
            host: self.host.clone(),
            cause: cause.into(),
        }
    }

    pub fn not_admitted(&self, cause: &'static str) -> Error {
        Error::NotAdmitted {
            host: self.host.clone(),
            cause,
        }
    }

    fn unanswered(&self, error: &reqwest::Error) -> Error {
        Error::unanswered(error, self.host.clone(), self.proxy.as_ref().map(host_of))
    }
}

/// The certificates of a PEM bundle, if it is well formed and holds any.
pub(super) fn certificates(pem: &str) -> Option<Vec<Certificate>> {
    Certificate::from_pem_bundle(pem.as_bytes())
        .ok()
        .filter(|certificates| !certificates.is_empty())
}

/// Parses an https URL that has no user name, password or fragment.
pub(super) fn https_url(text: &str) -> Option<Url> {
    let url = Url::parse(text.trim()).ok()?;
    let plain = url.username().is_empty() && url.password().is_none() && url.fragment().is_none();
    (url.scheme() == "https" && plain).then_some(url)
}

/// Appends `path` to a server's URL, which may have a path of its own.
pub(super) fn endpoint(server: &Url, path: &str) -> String {
    format!("{}{path}", server.as_str().trim_end_matches('/'))
}

fn host_of(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default();
    url.port()
        .map_or_else(|| host.to_owned(), |port| format!("{host}:{port}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_proxy_that_cannot_be_used_is_never_silently_skipped() {
        for proxy in ["proxy.example.com:3128", "socks5://proxy.example.com", ""] {
            let network = Network {
                proxy: Some(proxy.into()),
                ..Network::default()
            };
            assert_eq!(network.proxy(), Err(BAD_PROXY));
        }
    }
}
