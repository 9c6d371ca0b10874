//! Keeps the RBAC bindings of one object on a cluster equal to those that it wants.
//!
//! A binding's role cannot be edited, so its name holds a hash of role and subject, and one that is no
//! longer right is deleted before any is created: at no moment do the old rights and the new add up.
//!
//! Kubernetes honours a binding for as long as another controller's finalizer holds it. Such a one is left without
//! subjects, and then counts as gone.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use slipway_api::provider::{GRANT_NAMESPACE, RESERVED_NAMESPACES};
use slipway_api::{Reason, short_digest};
use slipway_clients::spoke::{self, Session};

use super::marks::Marks;
use crate::Error;

pub const RBAC: &str = "rbac.authorization.k8s.io";

/// A role for a subject, in some namespaces or in all.
pub struct Right<'a> {
    pub subject: Value,
    pub role: &'a str,
    pub namespaces: Option<&'a [String]>,
}

/// The writes that are due.
#[derive(Default)]
pub struct Bindings {
    /// How many of ours are on the cluster.
    pub present: usize,
    /// Why some cannot be made yet.
    pub obstacle: Option<Error>,
    stale: Vec<Value>,
    missing: Vec<Value>,
}

pub fn check_namespaces(field: &str, namespaces: Option<&[String]>) -> Result<(), Error> {
    let is_reserved = |name: &&String| RESERVED_NAMESPACES.contains(&name.as_str());
    namespaces.unwrap_or_default().iter().find(is_reserved).map_or(Ok(()), |name| {
        let message = format!("spec.forProvider.{field} names {name}, which holds Slipway's own accounts; remove it");
        Err(Error::refused(Reason::InvalidSpec, message))
    })
}

/// Whether an object has been deleted, and only a finalizer keeps it.
pub fn is_going(object: &Value) -> bool {
    object["metadata"]["deletionTimestamp"].is_string()
}

/// For an object that cannot be made until its predecessor has gone.
pub fn held(what: &str) -> Error {
    let message = format!("{what} is being deleted on the cluster, and is made anew once its finalizers are removed");
    Error::waiting(Reason::FinalizerPending, message)
}

impl Bindings {
    pub async fn compare(session: &Session, marks: &Marks, rights: &[Right<'_>]) -> Result<Self, Error> {
        let mut wanted = BTreeMap::new();
        for right in rights {
            let scopes = right.namespaces.map_or(vec![None], |names| names.iter().map(|name| Some(&**name)).collect());
            let manifests = scopes.into_iter().map(|namespace| manifest(marks, right, namespace));
            wanted.extend(manifests.map(|binding| (path(&binding), binding)));
        }
        let mut plan = Self::default();
        for plural in ["clusterrolebindings", "rolebindings"] {
            let listed = session.list(&format!("/apis/{RBAC}/v1/{plural}"), &marks.selector()).await?;
            for found in listed.iter().filter(|found| is_ours(marks, found)) {
                let path = path(found);
                let is_right = |wanted: &Value| ["roleRef", "subjects"].iter().all(|part| wanted[part] == found[part]);
                if is_going(found) && found["subjects"].as_array().is_none_or(Vec::is_empty) {
                    plan.obstacle = wanted.remove(&path).map(|_| held(&path)).or(plan.obstacle);
                    continue;
                }
                plan.present += 1;
                if wanted.get(&path).is_some_and(is_right) {
                    wanted.remove(&path);
                } else {
                    plan.stale.push(found.clone());
                }
            }
        }
        plan.admit(session, wanted.into_values().collect()).await?;
        Ok(plan)
    }

    pub fn are_current(&self) -> bool {
        self.stale.is_empty() && self.missing.is_empty()
    }

    /// Takes away the rights that are not wanted. Tries every binding, and returns the first failure.
    pub async fn remove_stale(&self, session: &Session) -> Result<(), Error> {
        let mut outcome = Ok(());
        for binding in &self.stale {
            if binding["metadata"]["finalizers"].is_array() {
                outcome = outcome.and(session.patch(&path(binding), binding, json!({"subjects": null})).await);
            }
            match session.delete(&path(binding)).await {
                // Each further request would take as long to fail.
                Err(error) if !matches!(error, spoke::Error::Refused { .. }) => return Err(error.into()),
                deleted => outcome = outcome.and(deleted),
            }
        }
        Ok(outcome?)
    }

    pub async fn add_missing(&self, session: &Session) -> Result<(), Error> {
        for binding in &self.missing {
            if session.create(&collection(binding), binding).await?.is_none() {
                let message = format!("{} is on the cluster without this object's marks; delete it", path(binding));
                return Err(Error::refused(Reason::NotOurs, message));
            }
        }
        Ok(())
    }

    /// Keeps the bindings that can be made. Kubernetes would take one to an unknown role, which hides a misspelling.
    async fn admit(&mut self, session: &Session, mut wanted: Vec<Value>) -> Result<(), Error> {
        let roles = format!("/apis/{RBAC}/v1/clusterroles");
        for (field, collection, noun, reason) in [
            ("/roleRef/name", roles.as_str(), "ClusterRole", Reason::RoleNotFound),
            ("/metadata/namespace", "/api/v1/namespaces", "namespace", Reason::NamespaceNotFound),
        ] {
            let needs = |binding: &Value| binding.pointer(field).and_then(Value::as_str).map(str::to_owned);
            let mut absent = Vec::new();
            for name in wanted.iter().filter_map(needs).collect::<BTreeSet<_>>() {
                let found = session.get(&format!("{collection}/{name}")).await?;
                if found.as_ref().is_none_or(is_going) {
                    absent.push(name);
                }
            }
            wanted.retain(|binding| needs(binding).is_none_or(|name| !absent.contains(&name)));
            if !absent.is_empty() && self.obstacle.is_none() {
                absent.truncate(10);
                let message =
                    format!("the cluster has no {noun} {}; create it, or correct the name", absent.join(", "));
                self.obstacle = Some(Error::waiting(reason, message));
            }
        }
        self.missing = wanted;
        Ok(())
    }
}

fn manifest(marks: &Marks, right: &Right<'_>, namespace: Option<&str>) -> Value {
    let mut what = vec![right.role.into(), right.subject["kind"].clone(), right.subject["name"].clone()];
    // A grant's account in the former namespace has the same name, and keeps its bindings for a while.
    if right.subject["namespace"] == GRANT_NAMESPACE {
        what.push(GRANT_NAMESPACE.into());
    }
    let what = Value::Array(what);
    let mut metadata = marks.metadata(&format!("{}-{}", marks.stem, short_digest(&what.to_string())));
    if let Some(namespace) = namespace {
        metadata["namespace"] = namespace.into();
    }
    json!({
        "apiVersion": format!("{RBAC}/v1"),
        "kind": if namespace.is_some() { "RoleBinding" } else { "ClusterRoleBinding" },
        "metadata": metadata,
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": right.role},
        "subjects": [right.subject],
    })
}

/// A copy that someone made under another name is theirs, and its name may hold what a URL would take for syntax.
fn is_ours(marks: &Marks, binding: &Value) -> bool {
    let is_plain = |text: &str| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    let [name, namespace] = ["name", "namespace"].map(|key| binding["metadata"][key].as_str().unwrap_or_default());
    name.starts_with(&marks.stem) && is_plain(name) && is_plain(namespace)
}

fn collection(binding: &Value) -> String {
    match binding["metadata"]["namespace"].as_str() {
        Some(namespace) => format!("/apis/{RBAC}/v1/namespaces/{namespace}/rolebindings"),
        None => format!("/apis/{RBAC}/v1/clusterrolebindings"),
    }
}

fn path(binding: &Value) -> String {
    format!("{}/{}", collection(binding), binding["metadata"]["name"].as_str().unwrap_or_default())
}
