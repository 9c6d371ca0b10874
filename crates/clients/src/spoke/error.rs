//! Why a cluster could not be used, in words that may be shown to its tenant.
//!
//! No variant keeps its source. URLs, headers and reply bodies can hold a token. TLS errors hold
//! the current time, which would change the status on every attempt.

use std::error::Error as StdError;
use std::io;

use rustls::CertificateError::{
    BadSignature, Expired, ExpiredContext, NotValidForName, NotValidForNameContext, NotValidYet,
    NotValidYetContext, UnknownIssuer,
};
use slipway_api::Reason;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the Vault entry holds no usable login: {0}")]
    Credentials(String),
    #[error("the ProviderConfig's settings for reaching clusters are unusable: {0}")]
    Settings(&'static str),
    #[error(
        "cannot resolve {host}: the hub needs DNS for this name, which for a private cluster means its private zone"
    )]
    Dns { host: String },
    #[error(
        "cannot reach {host}: {cause}; the hub needs a route to it, or a proxy in the ProviderConfig"
    )]
    Route { host: String, cause: &'static str },
    #[error("cannot reach {host} through the proxy {proxy}: {cause}")]
    Proxy {
        host: String,
        proxy: String,
        cause: &'static str,
    },
    #[error("cannot verify {host}: {cause}")]
    Tls { host: String, cause: &'static str },
    #[error(
        "cannot verify {host}: its certificate is not from a trusted CA; add that CA to the ProviderConfig, or \
         install a trusted certificate"
    )]
    UntrustedCa { host: String },
    #[error("cannot log in to {host}: {cause}")]
    Login { host: String, cause: String },
    /// A password was refused. This is normal while a new cluster's identity provider is starting.
    #[error(
        "cannot log in to {host}: {cause}; unless the cluster is still starting, correct its credentials"
    )]
    NotAdmitted { host: String, cause: &'static str },
    #[error("{host} answered HTTP {status} when asked to {action}{}", cause.as_ref().map_or_else(String::new, |cause| format!(": {cause}")))]
    Refused {
        host: String,
        action: String,
        status: u16,
        cause: Option<String>,
    },
    #[error("{host} gave an answer that is malformed or too long when asked to {action}")]
    Unreadable { host: String, action: &'static str },
}

impl Error {
    /// The reason of a condition or an event.
    pub fn reason(&self) -> Reason {
        match self {
            Self::Credentials(_) => Reason::CredentialsUnusable,
            Self::Settings(_) => Reason::InvalidProviderConfig,
            Self::Dns { .. } => Reason::ClusterDNSFailed,
            Self::Route { .. } | Self::Proxy { .. } => Reason::ClusterUnreachable,
            Self::Tls { .. } | Self::UntrustedCa { .. } => Reason::ClusterTLSFailed,
            Self::Login { .. } | Self::NotAdmitted { .. } => Reason::ClusterLoginFailed,
            Self::Refused { .. } | Self::Unreadable { .. } => Reason::ClusterRefused,
        }
    }

    /// Whether the login itself is the problem, so that another login might work.
    pub fn is_refused_login(&self) -> bool {
        matches!(
            self,
            Self::Credentials(_) | Self::Login { .. } | Self::NotAdmitted { .. }
        )
    }

    /// Classifies a request that got no answer. `proxy` is the proxy's host, if the request went
    /// through one.
    pub(super) fn unanswered(error: &reqwest::Error, host: String, proxy: Option<String>) -> Self {
        if let Some(tls) = causes(error).find_map(|cause| cause.downcast_ref::<rustls::Error>()) {
            return match tls {
                rustls::Error::InvalidCertificate(UnknownIssuer | BadSignature) => {
                    Self::UntrustedCa { host }
                }
                _ => Self::Tls {
                    host,
                    cause: describe_tls(tls),
                },
            };
        }
        if error.is_dns() {
            // Behind a proxy, the proxy's name is the only one that we resolve.
            return Self::Dns {
                host: proxy.unwrap_or(host),
            };
        }
        let io_kind = causes(error)
            .find_map(|cause| cause.downcast_ref::<io::Error>())
            .map(io::Error::kind);
        let cause = match io_kind {
            _ if error.is_timeout() => "it did not answer in time",
            Some(io::ErrorKind::ConnectionRefused) => "the connection was refused",
            Some(io::ErrorKind::HostUnreachable | io::ErrorKind::NetworkUnreachable) => {
                "there is no route"
            }
            None if proxy.is_some() && error.is_connect() => "the proxy would not open a tunnel",
            _ => "the connection was dropped",
        };
        match proxy {
            Some(proxy) => Self::Proxy { host, proxy, cause },
            None => Self::Route { host, cause },
        }
    }
}

/// The chain of causes. It includes the error inside each `io::Error`, which `source` would skip.
fn causes<'a>(
    error: &'a (dyn StdError + 'static),
) -> impl Iterator<Item = &'a (dyn StdError + 'static)> {
    std::iter::successors(Some(error), |&error| {
        match error.downcast_ref::<io::Error>() {
            Some(io) => io.get_ref().map(|inner| inner as &(dyn StdError + 'static)),
            None => error.source(),
        }
    })
}

fn describe_tls(error: &rustls::Error) -> &'static str {
    let rustls::Error::InvalidCertificate(error) = error else {
        return "the TLS handshake failed";
    };
    match error {
        Expired | ExpiredContext { .. } => "its certificate has expired",
        NotValidYet | NotValidYetContext { .. } => "its certificate is not valid yet",
        NotValidForName | NotValidForNameContext { .. } => "its certificate is for another name",
        _ => "its certificate is not acceptable",
    }
}
