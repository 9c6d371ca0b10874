//! Reading, editing and deleting objects of any kind, with errors that name the object.

use std::collections::HashMap;
use std::fmt;

use kube::api::{
    ApiResource, DeleteParams, DynamicObject, ListParams, Patch, PatchParams, Preconditions, PropagationPolicy,
};
use kube::core::GroupVersionKind;
use kube::{Api, Client};
use serde_json::Value;
use slipway_clients::lenient::Lenient;

use super::Error;

/// Names one object.
#[derive(Clone, Debug)]
pub struct Address {
    pub api_version: String,
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
}

impl Address {
    /// From a reference such as `spec.resourceRef`, unless it is absent or has no name yet.
    pub fn from_reference(reference: &Value) -> Option<Self> {
        let field = |name: &str| reference[name].as_str().filter(|text| !text.is_empty()).map(str::to_owned);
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

pub struct Objects {
    client: Client,
    /// Each kind's resource, and whether it is namespaced.
    kinds: HashMap<GroupVersionKind, (ApiResource, bool)>,
}

impl Objects {
    pub fn new(client: Client) -> Self {
        Self { client, kinds: HashMap::new() }
    }

    async fn resource(&mut self, at: &Address) -> Result<(ApiResource, bool), Error> {
        let (group, version) = at.api_version.split_once('/').unwrap_or(("", &at.api_version));
        let kind = GroupVersionKind::gvk(group, version, &at.kind);
        Ok(match self.kinds.get(&kind) {
            Some(known) => known.clone(),
            None => {
                let found = kube::discovery::pinned_kind(&self.client, &kind).await;
                let (resource, abilities) = found.map_err(|error| failed("look up the kind of", at, error))?;
                let known = (resource, abilities.scope == kube::discovery::Scope::Namespaced);
                self.kinds.insert(kind, known.clone());
                known
            }
        })
    }

    async fn api(&mut self, at: &Address) -> Result<Api<DynamicObject>, Error> {
        let (resource, is_namespaced) = self.resource(at).await?;
        Ok(match at.namespace.as_deref().filter(|_| is_namespaced) {
            Some(namespace) => Api::namespaced_with(self.client.clone(), namespace, &resource),
            None => Api::all_with(self.client.clone(), &resource),
        })
    }

    pub async fn get(&mut self, at: &Address) -> Result<Option<DynamicObject>, Error> {
        self.api(at).await?.get_opt(&at.name).await.map_err(|error| failed("read", at, error))
    }

    /// The objects of the kind of `like`, in all namespaces, that match a label selector.
    pub async fn select(&mut self, like: &Address, labels: &str) -> Result<Vec<DynamicObject>, Error> {
        let (resource, _) = self.resource(like).await?;
        let api = Api::<Lenient<DynamicObject>>::all_with(self.client.clone(), &resource);
        let found = api.list(&ListParams::default().labels(labels)).await;
        Ok(found.map_err(|error| failed("look for", like, error))?.into_iter().filter_map(|item| item.object).collect())
    }

    /// Merges `patch` into the object, unless that has changed since it was `seen`.
    pub async fn edit(&mut self, at: &Address, seen: &DynamicObject, mut patch: Value) -> Result<(), Error> {
        patch["metadata"]["resourceVersion"] = seen.metadata.resource_version.clone().into();
        let patch = Patch::Merge(patch);
        let options = PatchParams { field_manager: Some("slipway".into()), ..PatchParams::default() };
        let answer = self.api(at).await?.patch(&at.name, &options, &patch).await;
        answer.map(drop).map_err(|error| failed("edit", at, error))
    }

    /// Deletes the object, unless it has changed since it was `seen`.
    pub async fn delete(&mut self, at: &Address, seen: &DynamicObject, how: PropagationPolicy) -> Result<(), Error> {
        let (uid, resource_version) = (seen.metadata.uid.clone(), seen.metadata.resource_version.clone());
        let options = DeleteParams {
            propagation_policy: Some(how),
            preconditions: Some(Preconditions { uid, resource_version }),
            ..DeleteParams::default()
        };
        let answer = self.api(at).await?.delete(&at.name, &options).await;
        answer.map(drop).map_err(|error| failed("delete", at, error))
    }
}

fn failed(action: &'static str, at: &Address, error: kube::Error) -> Error {
    let object = at.to_string();
    match error {
        // Policies read composites from a cache, which can be a moment behind.
        kube::Error::Api(status) if status.is_conflict() || status.message.contains("slipway-protect-claim") => {
            Error::Stale { action, object, cause: status.message }
        }
        other => Error::Request { action, object, cause: slipway_clients::hub::cause_of(&other) },
    }
}
