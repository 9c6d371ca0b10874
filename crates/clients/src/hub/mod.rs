//! Reads a hub, for the commands that must not change one. It has no way to store an object.

mod error;
mod fields;

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures::{StreamExt, stream};
use http::header::{ACCEPT, CONTENT_TYPE};
use secrecy::SecretString;
use serde_json::value::RawValue;
use serde_json::{Value, json};

pub use self::error::{Error, cause_of};
pub use self::fields::{Fields, printable};
use crate::lenient;

/// An API version and a kind.
pub type Kind<'a> = (&'a str, &'a str);

pub const SECRET: Kind = ("v1", "Secret");

const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
const PAGE_SIZE: usize = 250;
const CONCURRENCY: usize = 16;
const JSON: &str = "application/json";
const DISCOVERY: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json";
const METADATA: &str = "application/json;g=meta.k8s.io;v=v1;as=PartialObjectMetadata";
/// The shortest life that an API server gives a token.
const TOKEN_SECONDS: u32 = 600;

/// A kind that the hub serves.
pub struct Resource {
    pub api_version: String,
    pub kind: String,
    pub group: String,
    pub plural: String,
    /// Whether `kubectl get managed` lists it.
    pub is_managed: bool,
    is_namespaced: bool,
}

/// Something that a subject may or may not do, as RBAC names it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Access {
    pub verb: String,
    pub group: String,
    /// A plural, with its subresource after a slash.
    pub resource: String,
    /// Empty for all namespaces.
    pub namespace: String,
    /// Empty for all objects.
    pub name: String,
}

/// Whose rights are asked about.
pub struct Subject {
    pub user: String,
    pub groups: Vec<String>,
}

/// A kind that the hub does not serve reads as one of which there are no objects.
pub struct Lookup {
    client: kube::Client,
    /// Within a group, the preferred version first.
    resources: Vec<Resource>,
}

impl Subject {
    pub fn service_account(namespace: &str, name: &str) -> Self {
        let groups = ["system:authenticated", "system:serviceaccounts", &format!("system:serviceaccounts:{namespace}")];
        Self { user: format!("system:serviceaccount:{namespace}:{name}"), groups: groups.map(Into::into).into() }
    }
}

impl Resource {
    fn collection(&self, namespace: Option<&str>) -> String {
        let root = if self.group.is_empty() { "api" } else { "apis" };
        let scope = namespace.filter(|_| self.is_namespaced).map(|name| format!("/namespaces/{}", encoded(name)));
        format!("/{root}/{}{}/{}", self.api_version, scope.unwrap_or_default(), self.plural)
    }
}

impl Lookup {
    /// Asks the hub which kinds it serves.
    pub async fn open(client: kube::Client) -> Result<Self, Error> {
        const ACTION: &str = "ask the hub for its APIs";
        let mut lookup = Self { client, resources: Vec::new() };
        for root in ["/api", "/apis"] {
            let groups = lookup.send(http::Request::get(root).header(ACCEPT, DISCOVERY), None, ACTION).await?;
            if groups["kind"] != "APIGroupDiscoveryList" {
                return Err(Error::new(ACTION, "it does not answer as Kubernetes 1.30 and newer do"));
            }
            lookup.resources.extend(groups["items"].items().iter().flat_map(resources_of));
        }
        Ok(lookup)
    }

    pub fn resources(&self) -> &[Resource] {
        &self.resources
    }

    pub fn resource(&self, (api_version, kind): Kind) -> Option<&Resource> {
        self.resources.iter().find(|served| served.api_version == api_version && served.kind == kind)
    }

    pub fn serves(&self, kind: Kind) -> bool {
        self.resource(kind).is_some()
    }

    pub async fn get(&self, kind: Kind<'_>, namespace: Option<&str>, name: &str) -> Result<Option<Value>, Error> {
        self.get_as(JSON, kind, namespace, name).await
    }

    /// The object with nothing but its metadata, for when a Secret's values are not needed.
    pub async fn metadata(&self, kind: Kind<'_>, namespace: Option<&str>, name: &str) -> Result<Option<Value>, Error> {
        self.get_as(METADATA, kind, namespace, name).await
    }

    /// One value of a Secret. An empty one counts as absent.
    pub async fn secret_value(&self, namespace: &str, name: &str, key: &str) -> Result<Option<Vec<u8>>, Error> {
        let secret = self.get(SECRET, Some(namespace), name).await?.unwrap_or_default();
        Ok(BASE64_STANDARD.decode(secret["data"][key].text()).ok().filter(|value| !value.is_empty()))
    }

    /// The objects that match a label selector, in one namespace or in all.
    pub async fn list(&self, kind: Kind<'_>, namespace: Option<&str>, labels: &str) -> Result<Vec<Value>, Error> {
        let Some(resource) = self.resource(kind) else { return Ok(Vec::new()) };
        let (path, action) = (resource.collection(namespace), format!("list {}", resource.plural));
        let (mut objects, mut next) = (Vec::new(), String::new());
        loop {
            let page =
                format!("{path}?limit={PAGE_SIZE}&labelSelector={}&continue={}", encoded(labels), encoded(&next));
            let mut page = self.send(http::Request::get(page), None, &action).await?;
            let items = page.get_mut("items").and_then(Value::as_array_mut).map(std::mem::take).unwrap_or_default();
            objects.extend(items.into_iter().filter_map(|object| typed(object, kind)));
            next = page["metadata"]["continue"].text().to_owned();
            if next.is_empty() {
                return Ok(objects);
            }
        }
    }

    /// Has the API server's authorizer judge. A review is not stored.
    pub async fn may(&self, subject: &Subject, access: &Access) -> Result<bool, Error> {
        let Access { verb, group, resource, namespace, name } = access;
        let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
        let attributes = json!({
            "verb": verb, "group": group, "resource": resource, "subresource": subresource, "namespace": namespace, "name": name,
        });
        let review =
            json!({"spec": {"user": subject.user, "groups": subject.groups, "resourceAttributes": attributes}});
        let request = http::Request::post("/apis/authorization.k8s.io/v1/subjectaccessreviews");
        Ok(self.send(request, Some(review), "review rights").await?["status"]["allowed"] == true)
    }

    /// A token for a service account that lapses in ten minutes. It is not stored either.
    pub async fn token_for(&self, namespace: &str, account: &str) -> Result<SecretString, Error> {
        let path = format!("/api/v1/namespaces/{}/serviceaccounts/{}/token", encoded(namespace), encoded(account));
        let (body, action) =
            (json!({"spec": {"expirationSeconds": TOKEN_SECONDS}}), format!("get a token for {account}"));
        Ok(self.send(http::Request::post(path), Some(body), &action).await?["status"]["token"].text().into())
    }

    async fn get_as(
        &self,
        form: &str,
        kind: Kind<'_>,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Option<Value>, Error> {
        // No name, or one of dots, would make this the path of something else.
        let Some(resource) = self.resource(kind).filter(|_| name.bytes().any(|byte| byte != b'.')) else {
            return Ok(None);
        };
        let place = namespace.filter(|_| resource.is_namespaced).map(|name| format!("{name}/")).unwrap_or_default();
        let request = http::Request::get(format!("{}/{}", resource.collection(namespace), encoded(name)));
        match self.send(request.header(ACCEPT, form), None, &format!("read {} {place}{name}", kind.1)).await {
            Ok(object) => Ok(typed(object, kind)),
            Err(error) if error.is_not_found() => Ok(None),
            Err(error) => Err(error),
        }
    }

    async fn send(&self, request: http::request::Builder, body: Option<Value>, action: &str) -> Result<Value, Error> {
        let body = body.map(|body| body.to_string().into_bytes()).unwrap_or_default();
        let request = request.header(CONTENT_TYPE, JSON).body(body).map_err(|error| Error::new(action, error))?;
        // The client retries some failures by itself, for minutes.
        match tokio::time::timeout(REQUEST_TIMEOUT, self.client.request::<Box<RawValue>>(request)).await {
            Ok(Ok(answer)) => Ok(lenient::to_value(&answer)),
            Ok(Err(error)) => Err(Error::from_kube(action, &error)),
            Err(_) => Err(Error::new(action, format_args!("no answer in {} s", REQUEST_TIMEOUT.as_secs()))),
        }
    }
}

/// Awaits them all, a few at a time, and gives their results in order.
pub async fn together<T>(requests: impl IntoIterator<Item = impl Future<Output = T>>) -> Vec<T> {
    stream::iter(requests).buffered(CONCURRENCY).collect().await
}

fn resources_of(group: &Value) -> impl Iterator<Item = Resource> {
    let name = group.name();
    group["versions"].items().iter().flat_map(move |version| {
        version["resources"].items().iter().map(move |resource| Resource {
            api_version: format!("{name}/{}", version["version"].text()).trim_start_matches('/').to_owned(),
            kind: resource["responseKind"]["kind"].text().to_owned(),
            group: name.to_owned(),
            plural: resource["resource"].text().to_owned(),
            is_managed: resource["categories"].items().iter().any(|category| category == "managed"),
            is_namespaced: resource["scope"] == "Namespaced",
        })
    })
}

/// Lists of built-in kinds leave the type out of their items, and metadata comes as a type of its own.
fn typed(mut object: Value, (api_version, kind): Kind) -> Option<Value> {
    object.as_object_mut()?.extend([("apiVersion".into(), api_version.into()), ("kind".into(), kind.into())]);
    Some(object)
}

fn encoded(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect()
}
