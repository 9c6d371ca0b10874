//! A client for Vault's key-value store, versions 1 and 2.
//!
//! A [`Session`] is one server, one way to log in and one cached token. vaultrs describes the
//! requests. The HTTP client and the reading of replies are ours, because vaultrs takes settings
//! from the environment, follows redirects with the token, and puts reply bodies in its errors.

mod documents;
mod error;
mod kv;
mod login;
mod path;
mod probe;
mod quoting;
mod requests;
mod rotation;
mod slot;
mod token_cache;
mod transport;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

pub use documents::{Document, Index, Listing, RecordCopy};
pub use error::Error;
pub use login::{Jwt, Login};
pub use path::Location;
pub use probe::Probe;
pub use rotation::{AdminLogin, PendingLogin, RotationPeriod, RotationRecord};
pub use slot::{Data, Entry, HISTORY, KvVersion, Slot};
pub use transport::Server;

/// A connection to one Vault. Clones share the token.
#[derive(Clone)]
pub struct Session(Arc<Shared>);

struct Shared {
    transport: transport::Transport,
    tokens: token_cache::TokenCache,
    /// The KV version of each mount, as it was last detected.
    mounts: Mutex<HashMap<String, KvVersion>>,
}

impl Session {
    /// Checks the settings. Vault is first contacted when the session is used.
    pub fn new(server: &Server, login: Login) -> Result<Self, Error> {
        let transport = transport::Transport::new(server)?;
        let tokens = token_cache::TokenCache::new(login)?;
        Ok(Self(Arc::new(Shared {
            transport,
            tokens,
            mounts: Mutex::default(),
        })))
    }

    /// Renews the token if that is due. Returns the time until the next renewal.
    pub async fn keep_alive(&self) -> Result<Option<std::time::Duration>, Error> {
        self.0.tokens.keep_alive(&self.0.transport).await
    }

    async fn call<E: rustify::Endpoint>(
        &self,
        request: impl Fn() -> E,
    ) -> Result<transport::Reply, Error> {
        self.0.tokens.call(&self.0.transport, request).await
    }
}
