//! Vault's failures. The messages are safe to show, and stay the same from one attempt to the next.

use slipway_api::Reason;

/// Why Vault did not do what was asked. No variant holds a token or a stored value.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Settings(String),
    #[error("Vault's address is plain http: use https, or set allowPlainHTTP")]
    PlainHttp,
    #[error(
        "{0:?} is not a usable Vault path: use segments of letters, digits, '.', '_' and '-', none only dots"
    )]
    Path(String),
    #[error("cannot reach Vault at {address}: {cause}")]
    Unreachable { address: String, cause: String },
    #[error("Vault is sealed; its operators must unseal it")]
    Sealed,
    #[error("Vault is not serving requests just now (HTTP {0})")]
    Busy(u16),
    #[error(
        "Vault answered with a redirect, which is not followed; use the address of the active node"
    )]
    Redirected,
    #[error(
        "Vault refused the login at auth/{mount} ({cause}); check the ProviderConfig and the Vault role"
    )]
    Login { mount: String, cause: String },
    #[error("Vault does not accept the token, which has expired or was revoked; supply a new one")]
    InvalidToken,
    #[error("Vault denied {0}; check the policy of the provider's token")]
    Denied(String),
    #[error("Vault has no KV engine mounted at {0:?} that the provider's policy lets it use")]
    NoMount(String),
    #[error("the Vault entry changed while it was being written")]
    Conflict,
    #[error(
        "the Vault entry {0} is damaged; put an earlier version back, or delete it to have the hub that manages the clusters write it again"
    )]
    Damaged(String),
    #[error(
        "the Vault entry {entry} has format {format}, which is newer than this release; go back to the newer provider"
    )]
    NewerFormat { entry: String, format: u32 },
    #[error("Vault answered {request} with HTTP {status}: {cause}")]
    Unexpected {
        request: String,
        status: u16,
        cause: String,
    },
}

impl Error {
    /// The reason for a condition, an event or a metric's label.
    pub fn reason(&self) -> Reason {
        match self {
            Self::Settings(_) | Self::PlainHttp => Reason::InvalidProviderConfig,
            Self::Path(_) => Reason::InvalidVaultPath,
            Self::Unreachable { .. } | Self::Redirected => Reason::VaultUnreachable,
            Self::Sealed => Reason::VaultSealed,
            Self::Busy(_) => Reason::VaultBusy,
            Self::Login { .. } | Self::InvalidToken => Reason::VaultLoginFailed,
            Self::Denied(_) => Reason::VaultDenied,
            Self::NoMount(_) => Reason::VaultMountNotFound,
            Self::Conflict => Reason::VaultConflict,
            Self::Damaged(_) | Self::NewerFormat { .. } => Reason::CopyUnreadable,
            Self::Unexpected { .. } => Reason::VaultError,
        }
    }
}
