//! A read-only view of the hub. It has no method that stores an object.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures::{StreamExt, stream};
use secrecy::SecretString;
use serde_json::{Value, json};

use super::{ApiKind, Client, ClientOptions, Collection, Error, Fields, Resource, SECRET};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
const CONCURRENCY: usize = 16;
const DISCOVERY: &str =
    "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json";
/// The shortest lifetime that an API server gives a token.
const TOKEN_SECONDS: u32 = 600;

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

/// The user whose rights are reviewed.
pub struct Subject {
    pub user: String,
    pub groups: Vec<String>,
}

impl Subject {
    pub fn service_account(namespace: &str, name: &str) -> Self {
        let groups = [
            "system:authenticated",
            "system:serviceaccounts",
            &format!("system:serviceaccounts:{namespace}"),
        ];
        Self {
            user: format!("system:serviceaccount:{namespace}:{name}"),
            groups: groups.map(Into::into).into(),
        }
    }
}

/// Reads the hub. A kind that the hub does not serve reads as a kind with no objects.
pub struct Lookup {
    client: Client,
    /// Within a group, the preferred version comes first.
    resources: Vec<Resource>,
}

impl Lookup {
    /// Asks the hub which kinds it serves.
    pub async fn open(kube: kube::Client) -> Result<Self, Error> {
        const ACTION: &str = "ask the hub for its APIs";
        let options = ClientOptions {
            timeout: Some(REQUEST_TIMEOUT),
            prune_deep_fields: true,
            ..ClientOptions::default()
        };
        let client = Client::new(kube, options);
        let mut resources = Vec::new();
        for root in ["/api", "/apis"] {
            let groups = client.read(root, DISCOVERY).await.map_err(failed(ACTION))?;
            if groups["kind"] != "APIGroupDiscoveryList" {
                return Err(Error::new(
                    ACTION,
                    "it does not answer as Kubernetes 1.30 and newer do",
                ));
            }
            resources.extend(groups["items"].items().iter().flat_map(resources_of));
        }
        Ok(Self { client, resources })
    }

    pub fn resources(&self) -> &[Resource] {
        &self.resources
    }

    pub fn resource(&self, (api_version, kind): ApiKind) -> Option<&Resource> {
        self.resources
            .iter()
            .find(|served| served.api_version == api_version && served.kind == kind)
    }

    pub fn serves(&self, kind: ApiKind) -> bool {
        self.resource(kind).is_some()
    }

    pub async fn get(
        &self,
        kind: ApiKind<'_>,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Option<Value>, Error> {
        let Some(resource) = self.resource(kind) else {
            return Ok(None);
        };
        let collection = resource.collection(namespace);
        read_result(
            self.client.get_opt(collection, name).await,
            kind,
            collection,
            name,
        )
    }

    /// Reads only an object's metadata, so that a Secret's values are not fetched needlessly.
    pub async fn metadata(
        &self,
        kind: ApiKind<'_>,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Option<Value>, Error> {
        let Some(resource) = self.resource(kind) else {
            return Ok(None);
        };
        let collection = resource.collection(namespace);
        read_result(
            self.client.get_metadata(collection, name).await,
            kind,
            collection,
            name,
        )
    }

    /// One value of a Secret. An empty value counts as absent.
    pub async fn secret_value(
        &self,
        namespace: &str,
        name: &str,
        key: &str,
    ) -> Result<Option<Vec<u8>>, Error> {
        let secret = self
            .get(SECRET, Some(namespace), name)
            .await?
            .unwrap_or_default();
        Ok(BASE64_STANDARD
            .decode(secret["data"][key].text())
            .ok()
            .filter(|value| !value.is_empty()))
    }

    /// The objects that match a label selector, in one namespace or in all.
    pub async fn list(
        &self,
        kind: ApiKind<'_>,
        namespace: Option<&str>,
        labels: &str,
    ) -> Result<Vec<Value>, Error> {
        let Some(resource) = self.resource(kind) else {
            return Ok(Vec::new());
        };
        let listed = self
            .client
            .list(resource.collection(namespace), labels)
            .await;
        let objects = listed.map_err(failed(&format!("list {}", resource.plural)))?;
        Ok(objects
            .into_iter()
            .filter_map(|object| with_type(object, kind))
            .collect())
    }

    /// Asks the API server's authorizer whether the subject has the access. Nothing is stored.
    pub async fn may(&self, subject: &Subject, access: &Access) -> Result<bool, Error> {
        let Access {
            verb,
            group,
            resource,
            namespace,
            name,
        } = access;
        let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
        let review = json!({"spec": {
            "user": subject.user,
            "groups": subject.groups,
            "resourceAttributes": {
                "verb": verb,
                "group": group,
                "resource": resource,
                "subresource": subresource,
                "namespace": namespace,
                "name": name,
            },
        }});
        let reply = self
            .client
            .post(
                "/apis/authorization.k8s.io/v1/subjectaccessreviews",
                &review,
            )
            .await;
        Ok(reply.map_err(failed("review rights"))?["status"]["allowed"] == true)
    }

    /// Requests a service account token that expires in ten minutes. Nothing is stored.
    pub async fn token_for(&self, namespace: &str, account: &str) -> Result<SecretString, Error> {
        let accounts = Collection {
            api_version: "v1",
            plural: "serviceaccounts",
            namespace: Some(namespace),
        };
        let path = format!("{}/token", accounts.object_path(account));
        let request = json!({"spec": {"expirationSeconds": TOKEN_SECONDS}});
        let reply = self.client.post(&path, &request).await;
        let reply = reply.map_err(failed(&format!("get a token for {account}")))?;
        Ok(reply["status"]["token"].text().into())
    }
}

/// Runs the requests a few at a time, and returns their results in order.
pub async fn together<T>(requests: impl IntoIterator<Item = impl Future<Output = T>>) -> Vec<T> {
    stream::iter(requests).buffered(CONCURRENCY).collect().await
}

fn failed(action: &str) -> impl FnOnce(kube::Error) -> Error {
    move |error| Error::from_kube(action, &error)
}

/// Adds the type to an object that was read, or the object's name to the error.
fn read_result(
    reply: kube::Result<Option<Value>>,
    kind: ApiKind,
    collection: Collection,
    name: &str,
) -> Result<Option<Value>, Error> {
    let action = match collection.namespace {
        Some(namespace) => format!("read {} {namespace}/{name}", kind.1),
        None => format!("read {} {name}", kind.1),
    };
    Ok(reply
        .map_err(failed(&action))?
        .and_then(|object| with_type(object, kind)))
}

fn resources_of(group: &Value) -> impl Iterator<Item = Resource> {
    let name = group.name();
    group["versions"].items().iter().flat_map(move |version| {
        version["resources"]
            .items()
            .iter()
            .map(move |resource| Resource {
                api_version: format!("{name}/{}", version["version"].text())
                    .trim_start_matches('/')
                    .to_owned(),
                kind: resource["responseKind"]["kind"].text().to_owned(),
                group: name.to_owned(),
                plural: resource["resource"].text().to_owned(),
                is_managed: resource["categories"]
                    .items()
                    .iter()
                    .any(|category| category == "managed"),
                is_namespaced: resource["scope"] == "Namespaced",
            })
    })
}

/// Sets `apiVersion` and `kind`. The items in a list of a built-in kind lack both, and a reply with
/// only metadata names another kind.
fn with_type(mut object: Value, (api_version, kind): ApiKind) -> Option<Value> {
    object.as_object_mut()?.extend([
        ("apiVersion".into(), api_version.into()),
        ("kind".into(), kind.into()),
    ]);
    Some(object)
}
