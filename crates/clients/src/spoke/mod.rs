//! The API server of a spoke, which is a cluster that the hub manages.
//!
//! [`Credentials`] are what a Vault entry says about a cluster. A [`Connector`] turns them into a
//! [`Session`], which is a login that the cluster has just accepted as cluster-admin, over verified
//! TLS. Only a session can produce an admin's kubeconfig, so the hub is never given an untested
//! login. No option turns verification off.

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
