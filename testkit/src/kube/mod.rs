//! A real Kubernetes API server on loopback, and a small client for it that speaks
//! `serde_json::Value`.
//!
//! ```text
//! let kube = ApiServer::shared().await?.admin()?;
//! kube.install_upstream(&[("cluster.open-cluster-management.io/v1", "ManagedCluster", Scope::Cluster)]).await?;
//! kube.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "mine"}})).await?;
//! ```

mod changes;
mod client;
mod crds;
mod mirror;
mod object;
mod server;
mod uncached;
pub mod xrd;

pub(crate) use changes::Changes;
pub use client::{ApiError, Kube};
pub use crds::{Scope, schemaless, upstream_crd};
pub use mirror::{Change, Mirror};
pub use object::{Ref, condition, is_deleting, is_true, items, secret, secret_data, text};
pub use server::{ApiServer, Options, Request};
