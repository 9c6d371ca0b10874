//! The clients that the provider and the `slipway` command share.
//!
//! Slipway talks to three kinds of server:
//!
//! - The *hub* is the cluster on which Crossplane runs. [`hub`] reads and writes its objects as
//!   JSON, and [`acm`] adds the kinds of Red Hat ACM on top of that.
//! - A *spoke* is a cluster that the hub manages. [`spoke`] logs in to its API server. A spoke
//!   belongs to a tenant, so its replies are limited in size and are never trusted.
//! - Vault holds each spoke's credentials. [`vault`] reads and writes its key-value store.
//!
//! Errors from Vault and from a spoke end up in statuses that tenants read. They hold no secret,
//! and their text stays the same from one attempt to the next.

pub mod acm;
mod backoff;
pub mod hub;
pub mod lenient;
pub mod spoke;
pub mod vault;

pub use backoff::Backoff;
