//! One request to a cloud's service, within the account's rate.

use std::time::Duration;

use reqwest::header::{HeaderMap, RETRY_AFTER};
use reqwest::{Method, RequestBuilder};
use serde_json::Value;
use url::{Host, Url};

use super::pacer::Pacer;
use super::{CloudError, ErrorKind};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// ARO may spend ten seconds on a GET, and more on the checks of a PUT.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(40);
const MAX_REPLY_BYTES: usize = 8 << 20;
/// The pause after a 429 that does not say how long to wait.
const USUAL_PAUSE: Duration = Duration::from_secs(5);
const DEFAULT_REQUESTS_PER_SECOND: u32 = 10;

/// How to connect to an account's services.
pub(super) struct Connection {
    pub requests_per_second: Option<u32>,
    pub ca_bundle: Option<Vec<u8>>,
}

#[derive(Debug)]
pub(super) struct Http {
    /// The service's name, for messages.
    pub service: &'static str,
    client: reqwest::Client,
    pacer: Pacer,
}

/// It has no `Debug`, because the body may hold secrets.
pub(super) struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Reply {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// Null unless the body is JSON.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}

/// Reads an address from a ProviderConfig. The error completes "`field` ...".
pub(super) fn address(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text).map_err(|_| "is not a URL")?;
    let is_loopback = match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(ip)) => ip.is_loopback(),
        Some(Host::Ipv6(ip)) => ip.is_loopback(),
        None => false,
    };
    match url.scheme() {
        "https" => Ok(url),
        "http" if is_loopback => Ok(url),
        _ => Err("must start with https://, because credentials are sent to it"),
    }
}

/// The URL of a path below `base`. Each segment is escaped, so that none can change the path's structure.
pub(super) fn below<'a>(base: &Url, segments: impl IntoIterator<Item = &'a str>) -> Url {
    let mut url = base.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        // The library drops these, which would name the parent of what is meant.
        let is_plain = |segment: &str| !matches!(segment, "" | "." | "..");
        path.pop_if_empty().extend(
            segments
                .into_iter()
                .map(|it| if is_plain(it) { it } else { "-" }),
        );
    }
    url
}

impl Http {
    /// `is_plain` says that all of the service's addresses are `http`, and so on loopback.
    pub fn new(
        service: &'static str,
        connection: &Connection,
        is_plain: bool,
    ) -> Result<Self, String> {
        let mut client = reqwest::Client::builder()
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(REQUEST_TIMEOUT)
            .user_agent(concat!("provider-slipway/", env!("CARGO_PKG_VERSION")))
            // A redirect would carry the body, and its secrets, to whichever host it names.
            .redirect(reqwest::redirect::Policy::none());
        if is_plain {
            // A proxy would see the credentials.
            client = client.no_proxy().tls_certs_only([]);
        } else if let Some(pem) = &connection.ca_bundle {
            let roots = reqwest::Certificate::from_pem_bundle(pem)
                .ok()
                .filter(|roots| !roots.is_empty());
            client = client.tls_certs_only(roots.ok_or("the CA bundle holds no PEM certificate")?);
        }
        Ok(Self {
            service,
            client: client
                .build()
                .map_err(|error| format!("cannot set up TLS: {}", root_cause(&error)))?,
            pacer: Pacer::new(
                connection
                    .requests_per_second
                    .unwrap_or(DEFAULT_REQUESTS_PER_SECOND),
            ),
        })
    }

    /// For a request in a tenant's name, whose throttling must not pause the whole account.
    pub fn apart(&self) -> Self {
        Self {
            service: self.service,
            client: self.client.clone(),
            pacer: Pacer::new(DEFAULT_REQUESTS_PER_SECOND),
        }
    }

    pub fn request(&self, method: Method, url: Url) -> RequestBuilder {
        self.client.request(method, url)
    }

    /// Gives any answer, whatever its status. `action` completes "cannot ...".
    pub async fn send(&self, request: RequestBuilder, action: &str) -> Result<Reply, CloudError> {
        let service = self.service;
        self.pacer.turn().await.map_err(|_| {
            let message = format!(
                "{service} has had too many requests from this account, and has asked for a pause"
            );
            CloudError::new(ErrorKind::Throttled, message)
        })?;
        let no_answer = |error: reqwest::Error| {
            let message = format!(
                "cannot {action}: no answer from {service}: {}",
                root_cause(&error.without_url())
            );
            CloudError::new(ErrorKind::Unreachable, message)
        };
        let mut response = request.send().await.map_err(no_answer)?;
        let (status, headers) = (
            response.status().as_u16(),
            std::mem::take(response.headers_mut()),
        );
        let asked = headers
            .get(RETRY_AFTER)
            .and_then(|value| value.to_str().ok()?.parse().ok());
        match (status, asked.map(Duration::from_secs)) {
            (429, asked) => self.pacer.pause(asked.unwrap_or(USUAL_PAUSE)),
            (503, Some(asked)) => self.pacer.pause(asked),
            _ => {}
        }
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(no_answer)? {
            if body.len() + chunk.len() > MAX_REPLY_BYTES {
                return Err(CloudError::unreadable(service, action));
            }
            body.extend_from_slice(&chunk);
        }
        Ok(Reply {
            status,
            headers,
            body,
        })
    }

    /// For a service that reports throttling in another way than by a 429.
    pub fn pause(&self) {
        self.pacer.pause(USUAL_PAUSE);
    }
}

fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_segment_can_change_the_structure_of_a_url() {
        let base = Url::parse("https://cloud.invalid/api/").unwrap();
        let url = below(&base, ["clusters", "a/b?c#d", "..", ""]);
        assert_eq!(
            url.as_str(),
            "https://cloud.invalid/api/clusters/a%2Fb%3Fc%23d/-/-"
        );
    }

    #[tokio::test(start_paused = true)]
    async fn a_pause_for_a_tenants_request_does_not_hold_up_the_account() {
        let connection = Connection {
            requests_per_second: None,
            ca_bundle: None,
        };
        let account = Http::new("Azure", &connection, true).unwrap();
        let tenant = account.apart();
        tenant.pacer.pause(Duration::MAX);
        assert!(tenant.pacer.turn().await.is_err());
        assert!(account.pacer.turn().await.is_ok());
    }

    #[test]
    fn credentials_cross_no_network_unencrypted() {
        assert!(address("http://cloud.invalid").is_err());
        assert!(address("http://127.0.0.1:8080").is_ok());
        assert!(address("https://cloud.invalid").is_ok());
    }
}
