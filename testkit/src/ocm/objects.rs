//! The API as a tree of objects: listing, searching, creating, patching and deleting.

use serde_json::{Value, json};

use super::error::Error;
use super::{State, clusters};
use crate::kube::text;
use crate::stand_in::{Request, remove, serial};

/// The last parts of the paths that are lists. Any other path without an object is a 404.
const LISTS: [&str; 14] = [
    "clusters",
    "gate_agreements",
    "htpasswd_users",
    "identity_providers",
    "ingresses",
    "limited_support_reasons",
    "log_forwarders",
    "machine_pools",
    "node_pools",
    "oidc_configs",
    "sts_credential_requests",
    "sts_policies",
    "upgrade_policies",
    "users",
];

/// A status and a body, which is null if there is none.
pub type Answer = Result<(u16, Value), Error>;

impl State {
    /// The name of the cluster that a request is about, or an empty string.
    pub(super) fn subject_of(&self, request: &Request, path: &str) -> String {
        let body = request.json();
        let name = match self.objects.get(split_at_cluster(path).0) {
            Some(cluster) => cluster["name"].as_str(),
            None if path == "clusters" => {
                (body["name"].as_str()).or_else(|| searched_name(request.parameter("search")))
            }
            None => None,
        };
        name.unwrap_or_default().to_owned()
    }

    /// A stranger belongs to another organisation, which has no cluster and no quota for one.
    pub(super) fn answer(&mut self, request: &Request, path: &str, is_stranger: bool) -> Answer {
        let (method, body) = (request.method.as_str(), request.json());
        let ((cluster_path, inner), name) =
            (split_at_cluster(path), self.subject_of(request, path));
        if let Some(outage) = self.faults.find(&name, |faults| faults.outage) {
            return Err(outage.into());
        }
        if !cluster_path.is_empty() && (is_stranger || !self.objects.contains_key(cluster_path)) {
            return Err(Error::new(
                404,
                format!("Cluster '{}' not found", last_part(cluster_path)),
            ));
        }
        if matches!(method, "POST" | "PATCH") && !body.is_object() {
            return Err(Error::refused("The request body is not a JSON object"));
        }
        let answer = match (method, last_part(path)) {
            ("GET", "current_account") => {
                let organization = if is_stranger { "strangers" } else { "company" };
                return Ok((
                    200,
                    json!({"id": "account", "organization": {"id": organization}}),
                ));
            }
            ("POST", "clusters") if is_stranger => {
                return Err(Error::new(
                    403,
                    "The organization has no quota for a cluster",
                ));
            }
            ("POST", "vpcs") => return Ok((200, self.vpcs(&body))),
            ("GET", "delete_protection") if inner == "/delete_protection" => {
                return Ok((200, self.objects[cluster_path]["delete_protection"].clone()));
            }
            ("PATCH", "delete_protection") if inner == "/delete_protection" => {
                let protection = json!({"enabled": body["enabled"] == true});
                self.objects
                    .entry(cluster_path.into())
                    .and_modify(|it| it["delete_protection"] = protection.clone());
                (200, protection)
            }
            ("POST", "oidc_thumbprint") => {
                return Ok((200, json!({"thumbprint": super::THUMBPRINT})));
            }
            ("GET", list)
                if LISTS.contains(&list) || matches!(path, "versions" | "subscriptions") =>
            {
                return Ok((200, self.page(path, request, is_stranger)));
            }
            ("GET", _) => {
                return Ok((
                    200,
                    self.objects
                        .get(path)
                        .ok_or_else(|| not_found(path))?
                        .clone(),
                ));
            }
            ("POST", list) if LISTS.contains(&list) => {
                self.check_create(path, &body)?;
                if request.parameter("dryRun") == "true" {
                    return Ok((204, Value::Null));
                }
                (201, self.create(path, body))
            }
            ("PATCH", _) => {
                if let Some(reason) = self
                    .faults
                    .find(&name, |faults| faults.update_refusal.clone())
                {
                    return Err(Error::refused(reason));
                }
                let object = self.objects.get_mut(path).ok_or_else(|| not_found(path))?;
                update(object, body);
                (200, object.clone())
            }
            ("DELETE", _) if self.objects.contains_key(path) => self.delete(path)?,
            _ => return Err(not_found(path)),
        };
        let subject = if name.is_empty() {
            path.into()
        } else {
            format!("{name}{inner}")
        };
        self.writes.push((name, format!("{method} {subject}")));
        Ok(answer)
    }

    pub(super) fn members<'a>(&'a self, list: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
        let start = format!("{list}/");
        let length = start.len();
        self.objects
            .range(start.clone()..)
            .take_while(move |(path, _)| path.starts_with(&start))
            .filter(move |(path, _)| !path[length..].contains('/'))
            .map(|(_, object)| object)
    }

    pub(super) fn full_path(&self, name: &str, path: &str) -> Option<String> {
        let id = text(&self.cluster_named(name)?["id"]);
        Some(format!("clusters/{id}/{path}").trim_end_matches('/').into())
    }

    pub(super) fn remove(&mut self, path: &str) {
        let below = format!("{path}/");
        self.moving.remove(path);
        if split_at_cluster(path) == (path, "") {
            self.set_subscription(path, "Deprovisioned");
        }
        self.objects
            .retain(|its, _| its != path && !its.starts_with(&below));
    }

    fn page(&self, list: &str, request: &Request, is_stranger: bool) -> Value {
        let is_found = |object: &&Value| match (list, request.parameter("search")) {
            ("clusters" | "subscriptions", search) => !is_stranger && matches(object, search),
            ("versions", search) => terms(search)
                .all(|(field, value)| field != "channel_group" || object[field] == value),
            _ => true,
        };
        let found: Vec<_> = self.members(list).filter(is_found).collect();
        let page = request.parameter("page").parse().unwrap_or(1usize).max(1);
        let size = request.parameter("size").parse().unwrap_or(100usize);
        let items: Vec<_> = found
            .iter()
            .skip((page - 1).saturating_mul(size))
            .take(size)
            .collect();
        json!({"page": page, "size": items.len(), "total": found.len(), "items": items})
    }

    fn check_create(&self, list: &str, wanted: &Value) -> Result<(), Error> {
        let cluster_path = split_at_cluster(list).0;
        let state = self.state_of(cluster_path);
        match last_part(list) {
            "clusters" => self.check_cluster(wanted),
            "node_pools" | "machine_pools" => self.check_pool(cluster_path, list, wanted),
            "identity_providers" | "upgrade_policies" | "users" if state != "ready" => Err(
                Error::refused(format!("Cluster is in state '{state}', and must be ready")),
            ),
            "upgrade_policies" => self.check_upgrade(list, wanted),
            "users" if self.members(list).any(|user| user["id"] == wanted["id"]) => Err(
                Error::refused(format!("User {} already exists on group", wanted["id"])),
            ),
            "identity_providers"
                if self
                    .members(list)
                    .any(|other| other["name"] == wanted["name"]) =>
            {
                Err(Error::refused(format!(
                    "Identity Provider with name '{}' already exists",
                    text(&wanted["name"])
                )))
            }
            "identity_providers" => (self.faults)
                .find(self.name_of(cluster_path), |it| {
                    it.identity_provider_refusal.clone()
                })
                .map_or(Ok(()), |reason| Err(Error::refused(reason))),
            _ => Ok(()),
        }
    }

    pub(super) fn create(&mut self, list: &str, mut object: Value) -> Value {
        let id = object["id"].as_str().map_or_else(new_id, Into::into);
        object["id"] = id.as_str().into();
        let path = match last_part(list) {
            "clusters" => self.store_cluster(object),
            "node_pools" | "machine_pools" => self.store_pool(split_at_cluster(list).0, object),
            kind => {
                if kind == "oidc_configs" {
                    object["issuer_url"] = issuer_url(&id).into();
                } else if kind == "upgrade_policies" {
                    object["state"] = json!({"value": "scheduled"});
                } else if kind == "identity_providers" {
                    self.store_htpasswd_users(&format!("{list}/{id}"), &object);
                }
                self.objects.insert(format!("{list}/{id}"), object);
                format!("{list}/{id}")
            }
        };
        self.objects[&path].clone()
    }

    fn delete(&mut self, path: &str) -> Answer {
        let (list, id) = path.rsplit_once('/').unwrap_or_default();
        match last_part(list) {
            "clusters" => return self.begin_uninstall(path),
            "node_pools" | "machine_pools" => {
                self.check_pool_delete(split_at_cluster(path).0, list)?
            }
            "upgrade_policies" => self.check_upgrade_delete(path)?,
            "oidc_configs"
                if self
                    .members("clusters")
                    .any(|cluster| oidc_config_id(cluster) == id) =>
            {
                return Err(Error::refused(format!(
                    "There are clusters using OIDC config '{id}', can't delete the configuration"
                )));
            }
            _ => {}
        }
        self.remove(path);
        Ok((204, Value::Null))
    }
}

/// An id of OCM's length. Ids sort in the order in which they were made.
pub fn new_id() -> String {
    format!("2p{:030x}", serial())
}

/// Changes an object as a PATCH does.
pub fn update(object: &mut Value, changes: Value) {
    for (set, other) in [("replicas", "autoscaling"), ("autoscaling", "replicas")] {
        if !changes[set].is_null() {
            remove(object, other);
        }
    }
    merge(object, changes);
    // rhcs sends an empty list with every change of a pool, which means none.
    if object["kubelet_configs"] == json!([]) {
        remove(object, "kubelet_configs");
    }
    clusters::apply_proxy_rules(object);
}

/// Objects are merged, but the maps that users fill are replaced whole.
pub fn merge(object: &mut Value, changes: Value) {
    let Value::Object(changes) = changes else {
        return;
    };
    for (key, value) in changes {
        if value.is_object() && object[&key].is_object() && key != "labels" && key != "properties" {
            merge(&mut object[&key], value);
        } else {
            object[&key] = value;
        }
    }
}

/// Splits `clusters/{id}/rest` into `clusters/{id}` and `/rest`. Both are empty for any other path.
pub fn split_at_cluster(path: &str) -> (&str, &str) {
    let Some(rest) = path.strip_prefix("clusters/") else {
        return ("", "");
    };
    path.split_at(path.len() - rest.len() + rest.find('/').unwrap_or(rest.len()))
}

fn last_part(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

fn not_found(path: &str) -> Error {
    Error::new(
        404,
        format!("Object with id '{}' not found", last_part(path)),
    )
}

fn issuer_url(oidc_config_id: &str) -> String {
    format!("https://oidc.invalid/{oidc_config_id}")
}

fn oidc_config_id(cluster: &Value) -> &str {
    text(&cluster["aws"]["sts"]["oidc_config"]["id"])
}

/// The terms of a search. Only `field = 'value'` is understood, joined by `AND`.
fn terms(search: &str) -> impl Iterator<Item = (&str, &str)> {
    let terms = search
        .split(" AND ")
        .flat_map(|part| part.split(" and "))
        .filter(|term| !term.is_empty());
    terms
        .map(|term| term.split_once('=').unwrap_or_default())
        .map(|(field, value)| (field.trim(), value.trim().trim_matches('\'')))
}

fn searched_name(search: &str) -> Option<&str> {
    terms(search)
        .find(|(field, _)| *field == "name")
        .map(|(_, name)| name)
}

fn matches(cluster: &Value, search: &str) -> bool {
    terms(search).all(|(field, value)| match field {
        // A cluster does not show this field, because clients would connect to the address in it.
        "aws.sts.oidc_endpoint_url" => issuer_url(oidc_config_id(cluster)) == value,
        _ => field.split('.').fold(cluster, |object, key| &object[key]) == value,
    })
}
