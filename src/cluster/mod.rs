//! A new cluster's own API.
//!
//! [`Credentials`] are what a Vault entry says about a cluster. A [`Connector`] turns them into a [`Session`]: a login
//! that has just been proved to be cluster-admin, over verified TLS. Only a session can produce a kubeconfig, so
//! nothing unproved is ever handed to the hub. No option turns verification off.

mod credentials;
mod error;
mod network;
mod oauth;
mod session;

pub use credentials::Credentials;
pub use error::Error;
pub use network::Network;
pub use session::{Connector, Session};
