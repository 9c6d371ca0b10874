//! The hub's API server.
//!
//! [`Client`] sends every request for an object whose kind has no Rust type, and [`Fields`] reads
//! the JSON that comes back. [`Lookup`] is a read-only view of the client, for the commands that
//! must not change the hub.

mod client;
mod error;
mod fields;
mod lookup;

pub(crate) use self::client::status_code;
pub use self::client::{Client, ClientOptions, Collection};
pub use self::error::{Error, cause_of};
pub use self::fields::{Fields, PAUSED, contains, one_line};
pub use self::lookup::{Access, Lookup, Subject, together};

/// An API version and a kind.
pub type ApiKind<'a> = (&'a str, &'a str);

pub const SECRET: ApiKind = ("v1", "Secret");

/// A kind that the hub serves, as discovery describes it.
pub struct Resource {
    pub api_version: String,
    pub kind: String,
    pub group: String,
    pub plural: String,
    /// Whether `kubectl get managed` lists the kind. Only [`Lookup`] asks for this.
    pub is_managed: bool,
    is_namespaced: bool,
}

impl Resource {
    /// The objects of this kind. The namespace is ignored if the kind is cluster-scoped.
    pub fn collection<'a>(&'a self, namespace: Option<&'a str>) -> Collection<'a> {
        let namespace = if self.is_namespaced { namespace } else { None };
        Collection {
            api_version: &self.api_version,
            plural: &self.plural,
            namespace,
        }
    }
}
