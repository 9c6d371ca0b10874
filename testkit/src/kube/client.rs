//! A client for objects of any kind. Every write treats unknown fields as errors.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use reqwest::Method;
use serde_json::{Value, json};

use super::{Ref, condition, is_true, items, text};
use crate::{pki, wait};

const STRICT: &str = "fieldValidation=Strict";
const JSON: &str = "application/json";
const APPLY: &str = "application/apply-patch+yaml";
const MERGE: &str = "application/merge-patch+json";

/// A refusal by the API server.
#[derive(Debug)]
pub struct ApiError {
    pub code: u16,
    pub message: String,
}

impl ApiError {
    /// The HTTP status behind an error from [`Kube`], if the server answered.
    pub fn code_of(error: &anyhow::Error) -> Option<u16> {
        error.downcast_ref::<Self>().map(|error| error.code)
    }
}

impl std::fmt::Display for ApiError {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} ({})", self.message, self.code)
    }
}

impl std::error::Error for ApiError {}

/// Cheap to clone. Its connections belong to one runtime, so each test makes its own.
#[derive(Clone)]
pub struct Kube {
    http: reqwest::Client,
    url: String,
    token: String,
    /// Discovery's entries, by API version and kind.
    resources: Arc<Mutex<HashMap<(String, String), Value>>>,
    writes: Arc<AtomicUsize>,
}

impl Kube {
    pub fn new(url: &str, ca_pem: &str, token: &str) -> Result<Self> {
        Ok(Self {
            http: pki::http_client(ca_pem)?,
            url: url.into(),
            token: token.into(),
            resources: Arc::default(),
            writes: Arc::default(),
        })
    }

    /// How many writes this client and its clones have attempted.
    pub(super) fn writes(&self) -> usize {
        self.writes.load(Ordering::Relaxed)
    }

    /// Any request; `body` is a content type and a document.
    pub async fn request(
        &self,
        method: Method,
        path: &str,
        body: Option<(&str, &Value)>,
    ) -> Result<Value> {
        if method != Method::GET {
            self.writes.fetch_add(1, Ordering::Relaxed);
        }
        let mut request = self
            .http
            .request(method, format!("{}{path}", self.url))
            .bearer_auth(&self.token);
        if let Some((content_type, body)) = body {
            request = request
                .header("Content-Type", content_type)
                .body(body.to_string());
        }
        let response = request.send().await?;
        let code = response.status().as_u16();
        let body = response.text().await?;
        let answer: Value = serde_json::from_str(&body).unwrap_or_default();
        if code >= 300 {
            return Err(ApiError {
                code,
                message: answer["message"].as_str().unwrap_or(&body).into(),
            }
            .into());
        }
        Ok(answer)
    }

    /// A GET whose answer goes on, such as a watch.
    pub(super) async fn stream(&self, path: &str) -> Result<reqwest::Response> {
        let request = self
            .http
            .get(format!("{}{path}", self.url))
            .bearer_auth(&self.token);
        Ok(request
            .timeout(std::time::Duration::from_secs(86_400))
            .send()
            .await?
            .error_for_status()?)
    }

    /// The URL path of a kind's collection, in one namespace or in all.
    pub async fn collection(
        &self,
        api_version: &str,
        kind: &str,
        namespace: Option<&str>,
    ) -> Result<String> {
        let root = format!(
            "/{}/{api_version}",
            if api_version.contains('/') {
                "apis"
            } else {
                "api"
            }
        );
        let key = (api_version.to_owned(), kind.to_owned());
        let known = self
            .resources
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .get(&key)
            .cloned();
        let resource = match known {
            Some(resource) => resource,
            None => {
                // Not an `ApiError`: callers would read its 404 as "no such object".
                let unknown = format!("the server does not serve {kind} in {api_version}");
                let served = self.request(Method::GET, &root, None).await;
                let served = served.map_err(|error| anyhow::anyhow!("{unknown}: {error:#}"))?;
                let is_it = |resource: &&Value| {
                    resource["kind"] == kind && !text(&resource["name"]).contains('/')
                };
                let resource = items(&served["resources"])
                    .iter()
                    .find(is_it)
                    .context(unknown)?;
                self.resources
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .insert(key, resource.clone());
                resource.clone()
            }
        };
        let plural = text(&resource["name"]);
        Ok(match namespace.filter(|_| resource["namespaced"] == true) {
            Some(namespace) => format!("{root}/namespaces/{namespace}/{plural}"),
            None => format!("{root}/{plural}"),
        })
    }

    /// The URL path of an object.
    pub async fn path(&self, object: &Ref) -> Result<String> {
        ensure!(!object.name.is_empty(), "a {} has no name", object.kind);
        let collection = self
            .collection(
                &object.api_version,
                &object.kind,
                object.namespace.as_deref(),
            )
            .await?;
        Ok(format!("{collection}/{}", object.name))
    }

    async fn send(
        &self,
        method: Method,
        object: &Ref,
        suffix: &str,
        content_type: &str,
        body: &Value,
    ) -> Result<Value> {
        self.request(
            method,
            &format!("{}{suffix}", self.path(object).await?),
            Some((content_type, body)),
        )
        .await
    }

    pub async fn get(&self, object: &Ref) -> Result<Option<Value>> {
        unless_missing(
            self.request(Method::GET, &self.path(object).await?, None)
                .await,
        )
    }

    /// Every object of a kind, in all namespaces.
    pub async fn list(&self, api_version: &str, kind: &str) -> Result<Vec<Value>> {
        self.select(api_version, kind, None, "").await
    }

    /// The objects of a kind that match a label selector.
    pub async fn select(
        &self,
        api_version: &str,
        kind: &str,
        namespace: Option<&str>,
        labels: &str,
    ) -> Result<Vec<Value>> {
        let query = url::form_urlencoded::Serializer::new(String::new())
            .append_pair("labelSelector", labels)
            .finish();
        let path = format!(
            "{}?{query}",
            self.collection(api_version, kind, namespace).await?
        );
        let mut objects: Vec<Value> =
            serde_json::from_value(self.request(Method::GET, &path, None).await?["items"].take())?;
        for object in &mut objects {
            // Lists of built-in kinds leave these out of their items.
            object["apiVersion"] = api_version.into();
            object["kind"] = kind.into();
        }
        Ok(objects)
    }

    pub async fn create(&self, object: &Value) -> Result<Value> {
        let at = Ref::of(object);
        let collection = self
            .collection(&at.api_version, &at.kind, at.namespace.as_deref())
            .await?;
        self.request(
            Method::POST,
            &format!("{collection}?{STRICT}"),
            Some((JSON, object)),
        )
        .await
    }

    /// Replaces the object; with a `resourceVersion` in it, only if it has not changed since.
    pub async fn replace(&self, object: &Value) -> Result<Value> {
        self.send(
            Method::PUT,
            &Ref::of(object),
            &format!("?{STRICT}"),
            JSON,
            object,
        )
        .await
    }

    /// Server-side apply, with force.
    pub async fn apply(&self, object: &Value) -> Result<Value> {
        self.apply_as("testkit", object).await
    }

    pub async fn apply_all(&self, objects: &[Value]) -> Result<()> {
        for object in objects {
            self.apply(object)
                .await
                .with_context(|| format!("cannot apply {}", Ref::of(object)))?;
        }
        Ok(())
    }

    /// Server-side apply, with force, as this field manager.
    pub async fn apply_as(&self, manager: &str, object: &Value) -> Result<Value> {
        let query = format!("?{STRICT}&force=true&fieldManager={manager}");
        self.send(Method::PATCH, &Ref::of(object), &query, APPLY, object)
            .await
    }

    /// Server-side apply of the status, with force, as this field manager.
    pub async fn apply_status_as(&self, manager: &str, object: &Value) -> Result<Value> {
        let query = format!("/status?{STRICT}&force=true&fieldManager={manager}");
        self.send(Method::PATCH, &Ref::of(object), &query, APPLY, object)
            .await
    }

    /// What [`Self::apply`] would store, after defaults, validation and admission.
    pub async fn dry_run(&self, object: &Value) -> Result<Value> {
        let query = format!("?{STRICT}&force=true&fieldManager=testkit&dryRun=All");
        self.send(Method::PATCH, &Ref::of(object), &query, APPLY, object)
            .await
    }

    /// A JSON merge patch.
    pub async fn patch(&self, object: &Ref, patch: &Value) -> Result<Value> {
        self.send(Method::PATCH, object, &format!("?{STRICT}"), MERGE, patch)
            .await
    }

    /// Merges `status` (the value of that field, not a whole object) into the object's.
    pub async fn patch_status(&self, object: &Ref, status: &Value) -> Result<Value> {
        self.send(
            Method::PATCH,
            object,
            &format!("/status?{STRICT}"),
            MERGE,
            &json!({"status": status}),
        )
        .await
    }

    /// Asks for deletion in the background. An object that is already gone is no error.
    pub async fn delete(&self, object: &Ref) -> Result<()> {
        self.delete_with(object, "Background").await
    }

    /// Asks for deletion with a propagation policy: `Background`, `Foreground` or `Orphan`.
    pub async fn delete_with(&self, object: &Ref, propagation: &str) -> Result<()> {
        let options = json!({"propagationPolicy": propagation});
        unless_missing(self.send(Method::DELETE, object, "", JSON, &options).await).map(drop)
    }

    pub async fn create_namespace(&self, name: &str) -> Result<()> {
        self.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}))
            .await
            .map(drop)
    }

    /// A token for a ServiceAccount, which is created if need be.
    pub async fn service_account_token(&self, namespace: &str, name: &str) -> Result<String> {
        let account = Ref::namespaced("v1", "ServiceAccount", namespace, name);
        if self.get(&account).await?.is_none() {
            let metadata = json!({"namespace": namespace, "name": name});
            self.apply(
                &json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}),
            )
            .await?;
        }
        let request = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest", "spec": {"expirationSeconds": 86_400}});
        Ok(text(
            &self
                .send(Method::POST, &account, "/token", JSON, &request)
                .await?["status"]["token"],
        )
        .into())
    }

    /// Waits until the object exists and passes the check, and returns it.
    pub async fn wait_for(
        &self,
        object: &Ref,
        what: &str,
        check: impl Fn(&Value) -> bool,
    ) -> Result<Value> {
        wait::until(&format!("{object}: {what}"), || async {
            let found = self.get(object).await?.context("it does not exist")?;
            ensure!(check(&found), "its status is {:#}", found["status"]);
            Ok(found)
        })
        .await
    }

    /// Waits until the condition of this type is `True`, and returns the object.
    pub async fn wait_until_true(&self, object: &Ref, kind: &str) -> Result<Value> {
        self.wait_for(object, kind, |found| is_true(found, kind))
            .await
    }

    /// Waits until the condition of this type has this reason, and returns the object.
    pub async fn wait_for_reason(&self, object: &Ref, kind: &str, reason: &str) -> Result<Value> {
        self.wait_for(object, &format!("{kind} because of {reason}"), |found| {
            condition(found, kind)["reason"] == reason
        })
        .await
    }

    pub async fn wait_until_gone(&self, object: &Ref) -> Result<()> {
        wait::until(&format!("{object} to go"), || async {
            let Some(found) = self.get(object).await? else {
                return Ok(());
            };
            anyhow::bail!(
                "it has finalizers {} and status {:#}",
                found["metadata"]["finalizers"],
                found["status"]
            )
        })
        .await
    }
}

fn unless_missing(answer: Result<Value>) -> Result<Option<Value>> {
    match answer {
        Err(error) if ApiError::code_of(&error) == Some(404) => Ok(None),
        other => other.map(Some),
    }
}
