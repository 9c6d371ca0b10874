//! A new cluster's own API.
//!
//! [`Credentials`] are what a Vault entry says about a cluster. A [`Connector`] turns them into a [`Session`]: a login
//! that has just been proved to be cluster-admin, over verified TLS. Only a session can produce an admin's
//! kubeconfig, so nothing unproved is ever handed to the hub. No option turns verification off.

mod account;
mod credentials;
mod error;
mod kubeconfig;
mod network;
mod oauth;
mod objects;
mod session;

pub use account::{Account, AccountToken};
pub use credentials::{Credentials, LoginKind};
pub use error::Error;
pub use kubeconfig::rebuild_delivered;
pub use network::Network;
pub use session::{Connector, Session};
