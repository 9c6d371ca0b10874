//! A cluster's composed objects, which only an operator may read.

use std::collections::BTreeSet;

use serde_json::Value;
use slipway_api::composite::{CLAIM_NAME_LABEL, CLAIM_NAMESPACE_LABEL, resource_refs};
use slipway_api::labels::{CLUSTER_LABEL, STAGE_LABEL};
use slipway_api::record_copy::FENCED;
use slipway_api::{NOBODY, Reason};
use slipway_clients::hub::{Error, Fields, Lookup, SECRET, together};
use slipway_engine::{ClusterKind, Explanation, IN_USE_LABEL, Identity, Record, failure_of};

use super::{Cause, Object, State, Who, record};

const OWN_PROVIDER: &str = "slipway.crossplane.io/";

pub struct Objects {
    kind: &'static dyn ClusterKind,
    /// The objects except the Usages. Secrets have no values here.
    pub all: Vec<Value>,
    /// The Secrets whose values a provider's error could quote. `None` if the caller may not read
    /// them.
    secrets: Option<Vec<Value>>,
}

/// Anyone can label a ConfigMap, so a record must at least be that of the cluster whose label it
/// has.
pub fn record_in(map: &Value) -> Option<Record> {
    let record = Record::parse(map["data"][Record::DATA_KEY].as_str()?).ok()?;
    let Identity {
        installation,
        namespace,
        kind,
        claim,
        name,
    } = &record.identity;
    let is_sound = record.identity == Identity::new(installation, namespace, kind, claim)
        && map.label(CLUSTER_LABEL) == Some(name)
        && map.label(CLAIM_NAMESPACE_LABEL) == Some(namespace)
        && map.label(CLAIM_NAME_LABEL) == Some(claim);
    is_sound.then_some(record)
}

impl Objects {
    /// Fails as forbidden unless all objects but the Secrets can be read. Otherwise unread objects
    /// would look deleted.
    pub async fn of_composite(
        hub: &Lookup,
        kind: &'static dyn ClusterKind,
        composite: &Value,
    ) -> Result<Self, Error> {
        let references = resource_refs(composite).iter();
        let reads = references
            .filter(|at| !matches!(at["kind"].text(), "Usage" | "ClusterUsage"))
            .map(|at| async {
                let (kind, namespace) = (
                    (at["apiVersion"].text(), at["kind"].text()),
                    at["namespace"].as_str(),
                );
                if kind != SECRET {
                    return hub.get(kind, namespace, at["name"].text()).await;
                }
                let secret = hub.metadata(kind, namespace, at["name"].text()).await;
                secret.or_else(|error| {
                    if error.is_forbidden() {
                        Ok(None)
                    } else {
                        Err(error)
                    }
                })
            });
        let all = together(reads)
            .await
            .into_iter()
            .filter_map(Result::transpose)
            .collect::<Result<_, _>>()?;
        Self::new(hub, kind, all).await
    }

    /// What carries a claim's labels although the claim is gone. `None` if nothing does.
    pub async fn left_behind(
        hub: &Lookup,
        kind: &'static dyn ClusterKind,
        labels: &str,
    ) -> Result<Option<Self>, Error> {
        let mut found = hub.list(("v1", "ConfigMap"), None, labels).await?;
        let mut kinds = BTreeSet::new();
        let managed = hub
            .resources()
            .iter()
            .filter(|it| it.is_managed && kinds.insert((&it.group, &it.kind)));
        for listed in
            together(managed.map(|it| hub.list((&it.api_version, &it.kind), None, labels))).await
        {
            found.extend(listed?);
        }
        // Claims of different kinds with the same name have the same claim labels.
        let is_of_this_kind = |object: &&Value| {
            record_in(object).is_some_and(|record| record.identity.kind == kind.api().slug)
                || has_owner(object, kind)
        };
        // A tenant can make objects in a namespace, so those alone show no cluster. The exception is
        // the platform's record that outlasts the rest of a teardown.
        let is_proof = |it: &Value| {
            it.namespace().is_none() || (record::is_the_platforms(it) && record::is_held(it))
        };
        let is_real = |cluster: &&str| {
            found
                .iter()
                .any(|it| is_proof(it) && it.label(CLUSTER_LABEL) == Some(*cluster))
        };
        let mut clusters = found
            .iter()
            .filter(is_of_this_kind)
            .filter_map(|object| object.label(CLUSTER_LABEL));
        let Some(cluster) = clusters.find(is_real) else {
            return Ok(None);
        };
        let all = found
            .iter()
            .filter(|object| object.label(CLUSTER_LABEL) == Some(cluster))
            .cloned()
            .collect();
        Self::new(hub, kind, all).await.map(Some)
    }

    async fn new(
        hub: &Lookup,
        kind: &'static dyn ClusterKind,
        all: Vec<Value>,
    ) -> Result<Self, Error> {
        let secrets = if all.iter().any(reports_failure) {
            secrets_of(hub, &all).await?
        } else {
            Some(Vec::new())
        };
        Ok(Self { kind, all, secrets })
    }

    /// Whether a composite still owns any of the objects.
    pub fn are_owned(&self) -> bool {
        self.all.iter().any(|object| has_owner(object, self.kind))
    }

    /// The stages that have objects.
    pub fn stages(&self) -> BTreeSet<&str> {
        self.all
            .iter()
            .filter_map(|object| object.label(STAGE_LABEL))
            .collect()
    }

    pub fn of_stage(&self, stage: &str, is_teardown: bool) -> Vec<Object> {
        let members = self
            .all
            .iter()
            .filter(|object| object.label(STAGE_LABEL) == Some(stage));
        let mut objects: Vec<Object> = members
            .map(|object| self.describe(object, is_teardown))
            .collect();
        objects.sort_by(|a, b| (&a.kind, &a.name).cmp(&(&b.kind, &b.name)));
        objects
    }

    fn describe(&self, object: &Value, is_teardown: bool) -> Object {
        let is_ready = object.holds("Ready") || object["apiVersion"] == "v1";
        let is_held = is_teardown && !object.is_terminating();
        let (state, cause) = match self.failure(object, is_teardown) {
            // A Usage still guards the object, so its errors do not block the teardown yet.
            _ if is_held && object.label(IN_USE_LABEL).is_some() => (State::Waiting, None),
            _ if object.is_paused() => (State::Paused, Some(paused(object))),
            Some(cause) if cause.who == Who::Nobody => {
                let state = if object.is_terminating() {
                    State::Deleting
                } else if is_held {
                    State::Waiting
                } else if is_ready {
                    State::Ready
                } else {
                    State::Building
                };
                (state, Some(cause))
            }
            Some(cause) if is_ready && !is_teardown => (State::Degraded, Some(cause)),
            Some(cause) => (State::Stuck, Some(cause)),
            None if object.is_terminating() => (State::Deleting, progress(object)),
            None if is_held => (State::Waiting, None),
            None if is_ready => (State::Ready, None),
            None => (State::Building, progress(object)),
        };
        Object {
            kind: object["kind"].text().to_owned(),
            name: object.name().to_owned(),
            state,
            cause,
        }
    }

    fn failure(&self, object: &Value, is_teardown: bool) -> Option<Cause> {
        if !reports_failure(object) {
            return None;
        }
        let (record, secrets) = (
            self.all.iter().find_map(record_in),
            self.secrets.as_deref().unwrap_or_default(),
        );
        let mut cause = match failure_of(self.kind, object, record.as_ref(), is_teardown, secrets)?
        {
            Explanation::Stuck(diagnostic) => Cause::from(diagnostic),
            Explanation::Transient(transient) => {
                Cause::note(transient.reason, &format!("{transient} {NOBODY}"))
            }
            Explanation::UnderWay(_) | Explanation::Corrected(_) => return None,
        };
        if self.secrets.is_none() && !is_slipways(object) {
            cause.message = "Its provider reports an error, which is withheld: taking passwords out of it needs the \
                             right to read the cluster's Secrets."
                .to_owned();
        }
        Some(cause)
    }
}

fn has_owner(object: &Value, kind: &'static dyn ClusterKind) -> bool {
    object["metadata"]["ownerReferences"]
        .items()
        .iter()
        .any(|owner| owner["kind"] == kind.api().composite_kind)
}

fn is_slipways(object: &Value) -> bool {
    object["apiVersion"].text().starts_with(OWN_PROVIDER)
}

fn reports_failure(object: &Value) -> bool {
    ["Synced", "LastAsyncOperation"]
        .iter()
        .any(|kind| object.condition(kind)["status"] == "False")
}

fn paused(object: &Value) -> Cause {
    if object.annotation(FENCED).is_some() {
        let message = format!(
            "provider-slipway has paused {} {}, because another hub may manage the cluster or have torn it down.",
            object["kind"].text(),
            object.name()
        );
        let remedy = "leave the pause in place, and run `slipway doctor`. It ends once Vault says that the cluster is this hub's";
        return Cause::new(Reason::Paused, &message, Who::Platform, remedy);
    }
    let message = format!("{} {} is paused.", object["kind"].text(), object.name());
    Cause::new(
        Reason::Paused,
        &message,
        Who::Platform,
        "remove its annotation crossplane.io/paused",
    )
}

/// Only Slipway's own provider is known to put no secret in what it says of its progress.
fn progress(object: &Value) -> Option<Cause> {
    let ready = object.condition("Ready");
    let message = ready["message"].text().trim_end_matches('.');
    let is_worth_reporting = is_slipways(object) && !message.is_empty();
    is_worth_reporting.then(|| {
        Cause::reported(
            ready["reason"].text(),
            &format!("{}: {message}.", object["kind"].text()),
        )
    })
}

/// The composed Secrets, and those that the objects read their variables from or write their
/// outputs to.
async fn secrets_of(hub: &Lookup, objects: &[Value]) -> Result<Option<Vec<Value>>, Error> {
    let references = objects.iter().flat_map(|object| {
        let variables = object["spec"]["forProvider"]["env"]
            .items()
            .iter()
            .map(|variable| &variable["secretKeyRef"]);
        let itself = (object["kind"] == "Secret").then(|| &object["metadata"]);
        variables
            .chain([&object["spec"]["writeConnectionSecretToRef"]])
            .chain(itself)
    });
    let names: BTreeSet<_> = references
        .filter_map(|at| at["namespace"].as_str().zip(at["name"].as_str()))
        .collect();
    let read = together(
        names
            .into_iter()
            .map(|(namespace, name)| hub.get(SECRET, Some(namespace), name)),
    )
    .await;
    match read.into_iter().filter_map(Result::transpose).collect() {
        Ok(secrets) => Ok(Some(secrets)),
        Err::<_, Error>(error) if error.is_forbidden() => Ok(None),
        Err(error) => Err(error),
    }
}
