//! Addresses the hub's objects by reference, and names the object in every error.

use std::collections::HashMap;
use std::fmt;

use kube::api::{DeleteParams, Preconditions, PropagationPolicy};
use serde_json::Value;
use slipway_clients::hub::{Client, ClientOptions, Collection, Resource, cause_of};

use super::Error;

/// The start of the names of the admission policies that protect a claim from deletion. The API
/// server reports the policy that refused a request only in its message.
const CLAIM_POLICY: &str = "slipway-protect-claim";

/// Names one object.
#[derive(Clone, Debug)]
pub struct Address {
    pub api_version: String,
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
}

impl Address {
    /// Reads a reference such as `spec.resourceRef`. Returns `None` if it is absent or has no name
    /// yet.
    pub fn from_reference(reference: &Value) -> Option<Self> {
        let field = |name: &str| {
            reference[name]
                .as_str()
                .filter(|text| !text.is_empty())
                .map(str::to_owned)
        };
        Some(Self {
            api_version: field("apiVersion")?,
            kind: field("kind")?,
            namespace: field("namespace"),
            name: field("name")?,
        })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(f, "{} {namespace}/{}", self.kind, self.name),
            None => write!(f, "{} {}", self.kind, self.name),
        }
    }
}

/// The hub's objects, of any kind.
pub struct Objects {
    client: Client,
    /// The kinds that were discovered so far, by API version and kind.
    resources: HashMap<(String, String), Resource>,
}

impl Objects {
    pub fn new(kube: kube::Client) -> Self {
        let options = ClientOptions {
            field_manager: Some("slipway"),
            ..ClientOptions::default()
        };
        Self {
            client: Client::new(kube, options),
            resources: HashMap::new(),
        }
    }

    pub async fn get(&mut self, at: &Address) -> Result<Option<Value>, Error> {
        let (client, collection) = self.locate(at).await?;
        client
            .get_opt(collection, &at.name)
            .await
            .map_err(|error| failed("read", at, error))
    }

    /// Lists the objects that match a label selector. `sought` gives their kind and namespace, and
    /// the name for an error.
    pub async fn list(&mut self, sought: &Address, selector: &str) -> Result<Vec<Value>, Error> {
        let (client, collection) = self.locate(sought).await?;
        client
            .list(collection, selector)
            .await
            .map_err(|error| failed("look for", sought, error))
    }

    /// Applies a merge patch, unless the object has changed since it was `read`.
    pub async fn patch(&mut self, at: &Address, read: &Value, patch: Value) -> Result<(), Error> {
        let (client, collection) = self.locate(at).await?;
        let patched = client.patch(collection, read, patch).await;
        patched
            .map(drop)
            .map_err(|error| write_failed("edit", at, error))
    }

    /// Deletes the object, unless it has changed since it was `read`.
    pub async fn delete(
        &mut self,
        at: &Address,
        read: &Value,
        policy: PropagationPolicy,
    ) -> Result<(), Error> {
        let metadata = |field: &str| read["metadata"][field].as_str().map(str::to_owned);
        let unchanged = Preconditions {
            uid: metadata("uid"),
            resource_version: metadata("resourceVersion"),
        };
        let params = DeleteParams {
            propagation_policy: Some(policy),
            preconditions: Some(unchanged),
            ..DeleteParams::default()
        };
        let (client, collection) = self.locate(at).await?;
        client
            .delete(collection, &at.name, &params)
            .await
            .map_err(|error| write_failed("delete", at, error))
    }

    /// Finds the collection that holds an object. Discovery is asked once for each kind.
    async fn locate<'a>(
        &'a mut self,
        at: &'a Address,
    ) -> Result<(&'a Client, Collection<'a>), Error> {
        let key = (at.api_version.clone(), at.kind.clone());
        if !self.resources.contains_key(&key) {
            let resource = self.client.discover((&at.api_version, &at.kind)).await;
            let resource = resource.map_err(|error| failed("look up the kind of", at, error))?;
            self.resources.insert(key.clone(), resource);
        }
        Ok((
            &self.client,
            self.resources[&key].collection(at.namespace.as_deref()),
        ))
    }
}

fn failed(action: &'static str, at: &Address, error: kube::Error) -> Error {
    Error::Request {
        action,
        object: at.to_string(),
        cause: cause_of(&error),
    }
}

/// What was read a moment ago can have changed or gone by the time of the write. And the policies
/// read composites from a cache, so they can refuse for a moment after a change.
fn write_failed(action: &'static str, at: &Address, error: kube::Error) -> Error {
    match error {
        kube::Error::Api(status)
            if status.is_conflict()
                || status.is_not_found()
                || status.message.contains(CLAIM_POLICY) =>
        {
            Error::Stale {
                action,
                object: at.to_string(),
                cause: status.message,
            }
        }
        other => failed(action, at, other),
    }
}
