//! Keeps one object's RBAC bindings on a cluster equal to those that its spec asks for.
//!
//! A binding's role cannot be edited, so its name holds a digest of the role and the subject. Stale
//! bindings are deleted before new ones are created, so a subject never has the old and the new
//! rights together.
//!
//! Kubernetes still honours a deleted binding while another controller's finalizer keeps it. So the
//! subjects of such a binding are removed, and it then counts as gone.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use slipway_api::provider::{GRANT_NAMESPACE, RESERVED_NAMESPACES};
use slipway_api::{Reason, short_digest};
use slipway_clients::hub::Fields;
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

/// The difference between the wanted bindings and those on the cluster.
#[derive(Default)]
pub struct Bindings {
    /// How many of the object's bindings are on the cluster.
    pub present: usize,
    /// Why some bindings cannot be created yet.
    pub obstacle: Option<Error>,
    stale: Vec<Value>,
    missing: Vec<Value>,
}

/// Refuses a namespace in which a role would give access to Slipway's own service accounts.
pub fn check_namespaces(field: &str, namespaces: Option<&[String]>) -> Result<(), Error> {
    for name in namespaces.unwrap_or_default() {
        if RESERVED_NAMESPACES.contains(&name.as_str()) {
            let message = format!(
                "spec.forProvider.{field} names {name}, which holds Slipway's own accounts; remove it"
            );
            return Err(Error::refused(Reason::InvalidSpec, message));
        }
    }
    Ok(())
}

/// The error for an object that cannot be created until a terminating object of the same name is
/// gone.
pub fn finalizer_pending(what: &str) -> Error {
    let message = format!(
        "{what} is being deleted on the cluster, and is made anew once its finalizers are removed"
    );
    Error::waiting(Reason::FinalizerPending, message)
}

impl Bindings {
    pub async fn compare(
        session: &Session,
        marks: &Marks,
        rights: &[Right<'_>],
    ) -> Result<Self, Error> {
        let mut wanted = wanted_by_path(marks, rights);
        let mut plan = Self::default();
        for plural in ["clusterrolebindings", "rolebindings"] {
            let listed = session
                .list(&format!("/apis/{RBAC}/v1/{plural}"), &marks.selector())
                .await?;
            for found in listed.iter().filter(|found| is_ours(marks, found)) {
                let path = path(found);
                if found.is_terminating() && found["subjects"].items().is_empty() {
                    if wanted.remove(&path).is_some() {
                        plan.obstacle = Some(finalizer_pending(&path));
                    }
                    continue;
                }
                plan.present += 1;
                if wanted
                    .get(&path)
                    .is_some_and(|wanted| gives_same_right(wanted, found))
                {
                    wanted.remove(&path);
                } else {
                    plan.stale.push(found.clone());
                }
            }
        }
        plan.missing = wanted.into_values().collect();
        plan.postpone_unresolved(session).await?;
        Ok(plan)
    }

    pub fn are_current(&self) -> bool {
        self.stale.is_empty() && self.missing.is_empty()
    }

    /// Deletes the bindings that are not wanted. It tries them all, and returns the first failure.
    pub async fn remove_stale(&self, session: &Session) -> Result<(), Error> {
        let mut result = Ok(());
        for binding in &self.stale {
            if binding["metadata"]["finalizers"].is_array() {
                result = result.and(
                    session
                        .patch(&path(binding), binding, json!({"subjects": null}))
                        .await,
                );
            }
            match session.delete(&path(binding)).await {
                // The cluster is unreachable, so each further request would take just as long to
                // fail.
                Err(error) if !matches!(error, spoke::Error::Refused { .. }) => {
                    return Err(error.into());
                }
                deleted => result = result.and(deleted),
            }
        }
        Ok(result?)
    }

    pub async fn add_missing(&self, session: &Session) -> Result<(), Error> {
        for binding in &self.missing {
            if session
                .create(&collection(binding), binding)
                .await?
                .is_none()
            {
                let message = format!(
                    "{} is on the cluster without this object's marks; delete it",
                    path(binding)
                );
                return Err(Error::refused(Reason::NotOurs, message));
            }
        }
        Ok(())
    }

    /// Leaves out the missing bindings whose role or namespace does not exist. Kubernetes would
    /// accept a binding to an unknown role, which would hide a spelling mistake.
    async fn postpone_unresolved(&mut self, session: &Session) -> Result<(), Error> {
        let roles = format!("/apis/{RBAC}/v1/clusterroles");
        for (field, collection, noun, reason) in [
            (
                "/roleRef/name",
                roles.as_str(),
                "ClusterRole",
                Reason::RoleNotFound,
            ),
            (
                "/metadata/namespace",
                "/api/v1/namespaces",
                "namespace",
                Reason::NamespaceNotFound,
            ),
        ] {
            let needs = |binding: &Value| {
                binding
                    .pointer(field)
                    .and_then(Value::as_str)
                    .map(str::to_owned)
            };
            let needed = self.missing.iter().filter_map(needs).collect();
            let mut absent = absent_among(session, collection, needed).await?;
            self.missing
                .retain(|binding| needs(binding).is_none_or(|name| !absent.contains(&name)));
            if !absent.is_empty() && self.obstacle.is_none() {
                absent.truncate(10);
                let message = format!(
                    "the cluster has no {noun} {}; create it, or correct the name",
                    absent.join(", ")
                );
                self.obstacle = Some(Error::waiting(reason, message));
            }
        }
        Ok(())
    }
}

/// The names for which the collection has no object, or only a terminating one.
async fn absent_among(
    session: &Session,
    collection: &str,
    names: BTreeSet<String>,
) -> Result<Vec<String>, Error> {
    let mut absent = Vec::new();
    for name in names {
        let found = session.get(&format!("{collection}/{name}")).await?;
        if found.is_none_or(|found| found.is_terminating()) {
            absent.push(name);
        }
    }
    Ok(absent)
}

fn wanted_by_path(marks: &Marks, rights: &[Right<'_>]) -> BTreeMap<String, Value> {
    let mut bindings = Vec::new();
    for right in rights {
        match right.namespaces {
            Some(namespaces) => bindings.extend(
                namespaces
                    .iter()
                    .map(|name| manifest(marks, right, Some(name))),
            ),
            None => bindings.push(manifest(marks, right, None)),
        }
    }
    bindings
        .into_iter()
        .map(|binding| (path(&binding), binding))
        .collect()
}

fn gives_same_right(one: &Value, other: &Value) -> bool {
    one["roleRef"] == other["roleRef"] && one["subjects"] == other["subjects"]
}

fn manifest(marks: &Marks, right: &Right<'_>, namespace: Option<&str>) -> Value {
    let mut identity = vec![
        right.role.into(),
        right.subject["kind"].clone(),
        right.subject["name"].clone(),
    ];
    // A grant's account in the former namespace has the same name, and keeps its bindings for a
    // while. So the bindings of the new account need other names.
    if right.subject["namespace"] == GRANT_NAMESPACE {
        identity.push(GRANT_NAMESPACE.into());
    }
    let digest = short_digest(&Value::Array(identity).to_string());
    let mut metadata = marks.metadata(&format!("{}-{digest}", marks.stem));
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

/// The label is not enough. Someone may have copied a binding under another name, and that name
/// could change the structure of a URL.
fn is_ours(marks: &Marks, binding: &Value) -> bool {
    let is_plain = |text: &str| {
        text.bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    let name = binding.name();
    name.starts_with(&marks.stem) && is_plain(name) && binding.namespace().is_none_or(is_plain)
}

fn collection(binding: &Value) -> String {
    match binding.namespace() {
        Some(namespace) => format!("/apis/{RBAC}/v1/namespaces/{namespace}/rolebindings"),
        None => format!("/apis/{RBAC}/v1/clusterrolebindings"),
    }
}

fn path(binding: &Value) -> String {
    format!("{}/{}", collection(binding), binding.name())
}
