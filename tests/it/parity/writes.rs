//! A builder's writes to one service, in a form in which two builders' can be compared.
//!
//! The order of the writes is left out, since OpenTofu makes many at once.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use regex_lite::Regex;
use serde_json::{Value, json};
use testkit::kube::text;
use testkit::traffic::Call;

use super::Clouds;

#[derive(Clone, Copy, Debug, serde::Deserialize, PartialEq, Eq)]
pub enum Service {
    Azure,
    Iam,
    ClusterManager,
}

impl Service {
    pub fn installation(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Create,
    Update,
    /// The service principal gets a new secret.
    Rotation,
    Delete,
}

/// Each value of a request, by its JSON pointer. A parameter of the query starts with `?`.
type Fields = BTreeMap<String, Value>;

pub struct Writes {
    service: Service,
    /// The serial of the last call that has been noted.
    seen: u64,
    /// By stage, kind of request, and what tells it from the others of that kind.
    requests: BTreeMap<(Stage, String, String), Fields>,
}

/// A field in which two requests differ. For a request that only one builder makes, it is empty.
#[derive(Debug)]
pub struct Difference {
    pub example: String,
    pub stage: Stage,
    pub request: String,
    pub field: String,
    pub plugin: Option<Value>,
    pub provider: Option<Value>,
}

impl Clouds {
    pub fn writes_since(&self, serial: u64, login: &str) -> Vec<(Service, Call)> {
        let logs = [
            (Service::Azure, self.azure.traffic()),
            (Service::ClusterManager, self.ocm.traffic()),
            (Service::Iam, self.aws.traffic().clone()),
        ];
        let writes = logs.into_iter().flat_map(|(service, log)| {
            let calls = log.writes(login).into_iter();
            calls.map(move |call| (service, call))
        });
        writes.filter(|(_, call)| call.serial > serial).collect()
    }

    pub fn last_write(&self) -> u64 {
        let writes = self.writes_since(0, "").into_iter();
        writes.map(|(_, call)| call.serial).max().unwrap_or(0)
    }
}

impl Writes {
    pub fn new(service: Service) -> Self {
        Self {
            service,
            seen: 0,
            requests: BTreeMap::new(),
        }
    }

    /// Leaves out all that has been written so far.
    pub fn after(service: Service, clouds: &Clouds) -> Self {
        Self {
            seen: clouds.last_write(),
            ..Self::new(service)
        }
    }

    /// Takes what this login has written since the last stage. The empty login is any.
    pub fn note(&mut self, stage: Stage, clouds: &Clouds, login: &str) {
        for (service, call) in clouds.writes_since(self.seen, login) {
            // moto now and then fails one of many requests that arrive at once, and both builders repeat it.
            if service != self.service || call.status >= 500 {
                continue;
            }
            self.seen = call.serial;
            let (kind, mut subject) = name_of(&call);
            while (self.requests).contains_key(&(stage, kind.clone(), subject.clone())) {
                subject.push_str(" again");
            }
            self.requests
                .insert((stage, kind, subject), fields_of(&call));
        }
    }

    pub fn compare(example: &str, plugin: &Self, provider: &Self) -> Result<Vec<Difference>> {
        ensure!(
            !plugin.requests.is_empty() && !provider.requests.is_empty(),
            "a builder has written nothing for {example}"
        );
        let mut found = Vec::new();
        for key in keys_of(&plugin.requests, &provider.requests) {
            let (stage, request, subject) = key;
            let difference = |field: &str, plugin, provider| Difference {
                example: format!("{example} {subject}"),
                stage: *stage,
                request: request.clone(),
                field: field.into(),
                plugin,
                provider,
            };
            let (theirs, ours) = (plugin.requests.get(key), provider.requests.get(key));
            let (Some(theirs), Some(ours)) = (theirs, ours) else {
                let [theirs, ours] = [theirs, ours].map(|it| it.map(|fields| json!(fields)));
                found.push(difference("", theirs, ours));
                continue;
            };
            for field in keys_of(theirs, ours) {
                let (theirs, ours) = (theirs.get(field), ours.get(field));
                if theirs != ours {
                    found.push(difference(field, theirs.cloned(), ours.cloned()));
                }
            }
        }
        Ok(found)
    }
}

fn keys_of<'a, K: Ord, V>(one: &'a BTreeMap<K, V>, other: &'a BTreeMap<K, V>) -> BTreeSet<&'a K> {
    one.keys().chain(other.keys()).collect()
}

/// The kind of request, such as `CreateRole` or `POST clusters/*/node_pools`, and what it is about.
fn name_of(call: &Call) -> (String, String) {
    let body = &call.body;
    if let Some(action) = body["Action"].as_str() {
        let about = ["RoleName", "PolicyArn"].map(|field| text(&body[field]));
        return (action.into(), about.join(" "));
    }
    let Some((_, path)) = call.path.split_once("/v1/") else {
        return (call.method.clone(), call.path.clone());
    };
    let path = without_ids(path).replace("control_plane/", "control_plane_");
    let parts = Vec::from_iter(path.split('/'));
    let lists = Vec::from_iter(parts.iter().copied().step_by(2));
    let end = if parts.len() % 2 == 0 { "/*" } else { "" };
    (
        format!("{} {}{end}", call.method, lists.join("/*/")),
        format!("{path} {}", without_ids(text(&body["id"]))),
    )
}

fn fields_of(call: &Call) -> Fields {
    let query = call.query.iter();
    let mut fields: Fields = query
        .map(|(key, it)| (format!("?{key}"), json!(it)))
        .collect();
    let mut body = call.body.clone();
    if body["Action"].is_string() {
        decode_form(&mut body);
    }
    flatten("", &body, &mut fields);
    fields
}

/// IAM takes a policy as text, and tags as a numbered list.
fn decode_form(body: &mut Value) {
    let Some(form) = body.as_object_mut() else {
        return;
    };
    let mut tags = json!({});
    for number in 1.. {
        let [key, value] =
            ["Key", "Value"].map(|part| form.remove(&format!("Tags.member.{number}.{part}")));
        let Some(key) = key else { break };
        tags[text(&key)] = value.unwrap_or_default();
    }
    // The plugin keeps these in a set, and sends them in no fixed order.
    let clients = (1..).map_while(|number| form.remove(&format!("ClientIDList.member.{number}")));
    let clients = BTreeSet::from_iter(clients.map(|client| text(&client).to_owned()));
    if !clients.is_empty() {
        form.insert("ClientIDList".into(), json!(clients));
    }
    for (name, value) in form.iter_mut() {
        if name.ends_with("PolicyDocument")
            && let Ok(document) = serde_json::from_str(text(value))
        {
            *value = document;
        }
    }
    if tags != json!({}) {
        body["Tags"] = tags;
    }
}

fn flatten(pointer: &str, value: &Value, fields: &mut Fields) {
    match value {
        Value::Null if pointer.is_empty() => {}
        Value::Object(members) if !members.is_empty() => {
            for (key, member) in members {
                flatten(&format!("{pointer}/{}", without_ids(key)), member, fields);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                flatten(&format!("{pointer}/{index}"), item, fields);
            }
        }
        Value::String(words) => drop(fields.insert(pointer.into(), without_ids(words).into())),
        other => drop(fields.insert(pointer.into(), other.clone())),
    }
}

/// Takes out the ids that the cluster manager makes up, and the issuers that are named after one.
fn without_ids(words: &str) -> String {
    static MADE_UP: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"oidc\.(example\.com|invalid)/[-0-9a-z]+|2p[0-9a-f]{30}")
            .expect("a valid pattern")
    });
    MADE_UP.replace_all(words, "<id>").into()
}
