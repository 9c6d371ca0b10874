//! A simulated Crossplane: one composite, the objects around it, and its reconcile loop.
//!
//! It models only what a function can see. It fetches requirements until they repeat, changes
//! nothing after a Fatal result, deletes what is left out, and applies server-side, so that a field
//! which is no longer written is removed.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::{Map, Value, json};
use slipway_api::claim::{API_VERSION, ClaimApi};
use slipway_api::composite::{ClaimRef, KEY_ANNOTATION, RESOURCE_REFS, resource_refs};
use slipway_api::merge;
use slipway_engine::{Answer, Engine, Verdict};
use slipway_wire::proto::resource_selector::Match;
use slipway_wire::proto::{
    Capability, Ready, RequestMeta, Resource, ResourceSelector, Resources, RunFunctionRequest,
    State, Status,
};
use slipway_wire::{self as wire, WireError};

const MANAGER: &str = "apiextensions.crossplane.io/composed/pretended";
const MAX_CALLS: usize = 6;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct ObjectId {
    pub kind: String,
    /// Empty for a cluster-scoped object.
    pub namespace: String,
    pub name: String,
}

impl ObjectId {
    pub fn of(object: &Value) -> Self {
        Self::named(&object["kind"], &object["metadata"])
    }

    fn named(kind: &Value, place: &Value) -> Self {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        Self {
            kind: text(kind),
            namespace: text(&place["namespace"]),
            name: text(&place["name"]),
        }
    }
}

#[derive(Clone)]
pub struct Simulator {
    pub composite: Value,
    pub input: Value,
    pub objects: BTreeMap<ObjectId, Value>,
    /// The time that the function is given. It stands still.
    pub now: Timestamp,
}

/// The last call of a reconcile. Crossplane uses only the answer to that call.
pub struct Reconciled {
    pub request: RunFunctionRequest,
    pub answer: Answer,
    pub calls: usize,
}

impl Simulator {
    pub fn new(api: &ClaimApi, namespace: &str, name: &str, spec: Value, input: Value) -> Self {
        Self {
            composite: composite_of(api, namespace, name, spec),
            input,
            objects: BTreeMap::new(),
            now: Timestamp::UNIX_EPOCH,
        }
    }

    pub fn put(&mut self, object: Value) {
        self.objects.insert(ObjectId::of(&object), object);
    }

    /// What the composite references and no other composite controls, by composed key.
    pub fn observed(&self) -> BTreeMap<&str, &Value> {
        let references = resource_refs(&self.composite).iter();
        let objects = references.filter_map(|reference| {
            self.objects
                .get(&ObjectId::named(&reference["kind"], reference))
        });
        let own = objects.filter(|object| !self.is_anothers(object));
        own.filter_map(|object| {
            Some((
                object["metadata"]["annotations"][KEY_ANNOTATION].as_str()?,
                object,
            ))
        })
        .collect()
    }

    fn is_anothers(&self, object: &Value) -> bool {
        let owner = &object["metadata"]["ownerReferences"][0]["uid"];
        !owner.is_null() && *owner != self.composite["metadata"]["uid"]
    }

    /// The first call of a reconcile.
    pub fn request(&self) -> RunFunctionRequest {
        let resources = self.observed().into_iter().map(|(key, object)| {
            let secret = ObjectId::named(
                &"Secret".into(),
                &object["spec"]["writeConnectionSecretToRef"],
            );
            let data = self
                .objects
                .get(&secret)
                .and_then(|secret| secret["data"].as_object())
                .into_iter()
                .flatten();
            let connection_details = data
                .filter_map(|(key, value)| {
                    Some((key.clone(), super::cloud::decoded(value)?.into()))
                })
                .collect();
            (
                key.to_owned(),
                Resource {
                    connection_details,
                    ..resource(object)
                },
            )
        });
        let capabilities = vec![
            Capability::Capabilities.into(),
            Capability::RequiredResources.into(),
        ];
        RunFunctionRequest {
            meta: Some(RequestMeta {
                tag: "pretended".to_owned(),
                capabilities,
            }),
            observed: Some(State {
                composite: Some(resource(&self.composite)),
                resources: resources.collect(),
            }),
            input: Some(wire::encode(&self.input).into()),
            ..RunFunctionRequest::default()
        }
    }

    /// Calls the function until its requirements repeat. Changes nothing.
    pub fn call(
        &self,
        engine: &Engine,
        mut request: RunFunctionRequest,
    ) -> Result<Reconciled, WireError> {
        let (mut asked, mut calls) = (None, 0);
        loop {
            let mut answer = engine.run(&request, self.now)?;
            calls += 1;
            let is_final = matches!(answer.verdict, Verdict::Refused(_))
                || answer.response.requirements == asked;
            if !is_final {
                // This also holds after the last call that is allowed, because Crossplane would not
                // use its answer.
                answer.verdict = Verdict::Fetch;
            }
            if is_final || calls == MAX_CALLS {
                return Ok(Reconciled {
                    request,
                    answer,
                    calls,
                });
            }
            asked.clone_from(&answer.response.requirements);
            let selectors = asked.iter().flat_map(|asked| &asked.resources);
            request.required_resources = selectors
                .map(|(key, selector)| (key.clone(), self.select(selector)))
                .collect();
        }
    }

    pub fn reconcile(&mut self, engine: &Engine) -> Result<Reconciled, WireError> {
        let reconciled = self.call(engine, self.request())?;
        let response = &reconciled.answer.response;
        let mut conditions = Map::new();
        for condition in self.composite["status"]["conditions"]
            .as_array()
            .into_iter()
            .flatten()
        {
            conditions.insert(
                condition["type"].as_str().unwrap_or_default().to_owned(),
                condition.clone(),
            );
        }
        let mut set = |kind: &str, is_true: bool, reason: &str, message: &str| {
            let status = if is_true { "True" } else { "False" };
            conditions.insert(
                kind.to_owned(),
                json!({"type": kind, "status": status, "reason": reason, "message": message}),
            );
        };
        for condition in &response.conditions {
            set(
                &condition.r#type,
                condition.status() == Status::ConditionTrue,
                &condition.reason,
                condition.message(),
            );
        }
        if let (Verdict::Composed { .. }, Some(desired)) =
            (&reconciled.answer.verdict, &response.desired)
        {
            self.apply_all(desired)?;
            let composite = desired.composite.clone().unwrap_or_default();
            self.composite["status"] = wire::decode(composite.bytes())?["status"].take();
            set("Ready", composite.ready() == Ready::True, "", "");
        }
        self.composite["status"]["conditions"] = conditions
            .into_iter()
            .map(|(_, condition)| condition)
            .collect();
        Ok(reconciled)
    }

    fn select(&self, selector: &ResourceSelector) -> Resources {
        let matches = |id: &ObjectId, object: &Value| match &selector.r#match {
            Some(Match::MatchName(name)) => {
                id.name == *name && id.namespace == selector.namespace()
            }
            Some(Match::MatchLabels(wanted)) => wanted
                .labels
                .iter()
                .all(|(key, value)| object["metadata"]["labels"][key] == **value),
            None => true,
        };
        let found = self
            .objects
            .iter()
            .filter(|(id, object)| id.kind == selector.kind && matches(id, object));
        Resources {
            items: found.map(|(_, object)| resource(object)).collect(),
        }
    }

    fn apply_all(&mut self, desired: &State) -> Result<(), WireError> {
        let dropped = self
            .observed()
            .into_iter()
            .filter(|(key, _)| !desired.resources.contains_key(*key));
        for id in dropped
            .map(|(_, object)| ObjectId::of(object))
            .collect::<Vec<_>>()
        {
            self.objects.entry(id).and_modify(|object| {
                object["metadata"]["deletionTimestamp"] = "2000-01-01T00:00:00Z".into()
            });
        }
        let mut references = Vec::new();
        for (key, resource) in &desired.resources {
            let mut object = wire::decode(resource.bytes())?;
            let owner = &self.composite["metadata"];
            let owners = json!([{"controller": true, "name": owner["name"], "uid": owner["uid"]}]);
            merge(
                &mut object,
                json!({"metadata": {"annotations": {KEY_ANNOTATION: key}, "ownerReferences": owners}}),
            );
            let id = ObjectId::of(&object);
            references.push(json!({"apiVersion": object["apiVersion"], "kind": id.kind, "namespace": id.namespace, "name": id.name}));
            if !self
                .objects
                .get(&id)
                .is_some_and(|stored| self.is_anothers(stored))
            {
                apply(self.objects.entry(id).or_insert(Value::Null), object);
            }
        }
        self.composite["spec"][RESOURCE_REFS] = references.into();
        Ok(())
    }
}

pub(super) fn composite_of(api: &ClaimApi, namespace: &str, name: &str, mut spec: Value) -> Value {
    merge(&mut spec, ClaimRef { namespace, name }.binding(api.kind));
    let metadata = json!({"name": format!("{name}-xxxxx"), "uid": "pretended"});
    json!({"apiVersion": API_VERSION, "kind": api.composite_kind, "metadata": metadata, "spec": spec})
}

fn resource(object: &Value) -> Resource {
    Resource::new(wire::encode(object))
}

/// Server-side apply for one manager, with every list atomic.
fn apply(stored: &mut Value, object: Value) {
    let owned_before = stored["metadata"]["managedFields"][0]["fieldsV1"].clone();
    remove_owned(stored, &owned_before);
    let managed = json!([{"manager": MANAGER, "operation": "Apply", "fieldsType": "FieldsV1", "fieldsV1": field_set(&object)}]);
    merge(stored, object);
    stored["metadata"]["managedFields"] = managed;
}

fn field_set(value: &Value) -> Value {
    value
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, inner)| (format!("f:{key}"), field_set(inner)))
        .collect()
}

fn remove_owned(stored: &mut Value, owned: &Value) {
    let Some(fields) = stored.as_object_mut() else {
        return;
    };
    fields.retain(|key, value| {
        let Some(owned) = owned.get(format!("f:{key}")) else {
            return true;
        };
        remove_owned(value, owned);
        value.as_object().is_some_and(|rest| !rest.is_empty())
    });
}
