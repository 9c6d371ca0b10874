//! A client for Vault's key-value store, versions 1 and 2.
//!
//! A [`Session`] is one server, one way to log in and one cached token. vaultrs describes the requests. The HTTP
//! client and the reading of replies are ours, because vaultrs takes settings from the environment, follows
//! redirects with the token, and puts reply bodies in its errors.

mod error;
mod kv;
mod login;
mod path;
mod quoting;
mod requests;
mod transport;
mod visit;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

pub use error::Error;
pub use kv::{Data, Entry, HISTORY, KvVersion, Slot};
pub use login::Login;
pub use path::Location;
pub use transport::Server;
pub use visit::{Credential, Visit};

/// A connection to one Vault. Clones share the token.
#[derive(Clone)]
pub struct Session(Arc<Shared>);

struct Shared {
    transport: transport::Transport,
    tokens: login::Tokens,
    mounts: Mutex<HashMap<String, KvVersion>>,
}

impl Session {
    /// Checks the settings. Vault is first contacted when the session is used.
    pub fn new(server: &Server, login: Login) -> Result<Self, Error> {
        let (transport, tokens) = (transport::Transport::new(server)?, login::Tokens::new(login)?);
        Ok(Self(Arc::new(Shared { transport, tokens, mounts: Mutex::default() })))
    }

    /// Renews the token if that is due, and says how soon it next will be.
    pub async fn keep_alive(&self) -> Result<Option<std::time::Duration>, Error> {
        self.0.tokens.keep_alive(&self.0.transport).await
    }

    async fn call<E: rustify::Endpoint>(&self, request: impl Fn() -> E) -> Result<transport::Reply, Error> {
        self.0.tokens.call(&self.0.transport, request).await
    }
}
