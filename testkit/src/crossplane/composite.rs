//! One reconcile of a composite, in Crossplane's order: observe, call the function, delete what it
//! omits, record references, apply, write the status.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use function_sdk_rust::proto::v1::{Ready, RunFunctionResponse, Severity, State, Status, Target};
use serde_json::{Value, json};

use super::applied::{Applied, Part, version_of};
use super::function::{Function, to_object, to_resource};
use super::{COMPOSITE_LABEL, Offer, stub, without};
use crate::controller::{
    Reconciler, add_finalizer, available, honour_pause, new_condition, now, owner_reference,
    remove_finalizer, synced, unready, unsynced, update, with_conditions,
};
use crate::kube::{ApiError, Kube, Mirror, Ref, is_deleting, items, secret_data, text};

const FINALIZER: &str = "composite.apiextensions.crossplane.io";
const KEY_ANNOTATION: &str = "crossplane.io/composition-resource-name";
const RESERVED_CONDITIONS: [&str; 5] = ["Ready", "Synced", "Healthy", "UpToDate", "Responsive"];

/// Objects by the key that the function knows them by.
type Composed = BTreeMap<String, Value>;

pub(super) struct Composites {
    kube: Kube,
    mirror: Mirror,
    offer: Offer,
    function: Function,
    /// By UID: the versions that the last good reconcile started from, and when its answer expires.
    settled: HashMap<String, (Vec<Value>, Option<Instant>)>,
    applied: Applied,
}

impl Reconciler for Composites {
    fn handles(&self, at: &Ref) -> bool {
        at.kind == self.offer.composite
    }

    async fn reconcile(&mut self, composite: &Value) -> Result<()> {
        if honour_pause(&self.kube, composite).await? {
            return Ok(());
        }
        if is_deleting(composite) {
            // The function is not called again.
            return remove_finalizer(&self.kube, composite, FINALIZER).await;
        }
        if add_finalizer(&self.kube, composite, FINALIZER).await? {
            return Ok(());
        }
        if composite["metadata"]["labels"][COMPOSITE_LABEL].is_null() {
            let labels = json!({COMPOSITE_LABEL: composite["metadata"]["name"]});
            let patch = json!({"metadata": {"labels": labels}, "spec": {"compositionRef": {"name": self.offer.composition.name}}});
            return update(&self.kube, composite, patch).await.map(drop);
        }
        // Only the composite and what it composed are watched. For a required resource to be read
        // again, the TTL must pass.
        let (uid, versions) = (
            text(&composite["metadata"]["uid"]),
            self.versions(composite),
        );
        let is_fresh =
            |expiry: &Option<Instant>| expiry.is_none_or(|expiry| Instant::now() < expiry);
        if self
            .settled
            .get(uid)
            .is_some_and(|(seen, expiry)| *seen == versions && is_fresh(expiry))
        {
            return Ok(());
        }
        let Some(live) = self
            .kube
            .get(&Ref::of(composite))
            .await?
            .filter(|live| !is_deleting(live))
        else {
            return Ok(());
        };
        let ttl = self.compose_and_report(&live).await?;
        self.settled
            .insert(uid.into(), (versions, ttl.map(|ttl| Instant::now() + ttl)));
        Ok(())
    }
}

impl Composites {
    pub(super) fn new(kube: &Kube, mirror: &Mirror, offer: Offer, function: Function) -> Self {
        Self {
            kube: kube.clone(),
            mirror: mirror.clone(),
            offer,
            function,
            settled: HashMap::new(),
            applied: Applied::new(kube),
        }
    }

    fn versions(&self, composite: &Value) -> Vec<Value> {
        let composed = items(&composite["spec"]["resourceRefs"])
            .iter()
            .map(referent);
        let own = composed
            .chain([Ref::of(composite)])
            .filter_map(|at| self.mirror.get(&at));
        own.map(|object| object["metadata"]["resourceVersion"].clone())
            .collect()
    }

    /// Returns the answer's TTL.
    async fn compose_and_report(&mut self, composite: &Value) -> Result<Option<Duration>> {
        let mut response = RunFunctionResponse::default();
        let outcome = self.compose(composite, &mut response).await;
        self.report(composite, &response, outcome.as_ref().err())
            .await?;
        outcome?;
        let ttl = response
            .meta
            .and_then(|meta| meta.ttl)
            .and_then(|ttl| ttl.seconds.try_into().ok());
        Ok(ttl.filter(|&seconds| seconds > 0).map(Duration::from_secs))
    }

    /// Leaves the function's answer in `response` also when it fails, since a Fatal result still
    /// sets conditions.
    async fn compose(
        &mut self,
        composite: &Value,
        response: &mut RunFunctionResponse,
    ) -> Result<()> {
        let (observed, state) = self.observe(composite).await?;
        let composition = self
            .mirror
            .get(&self.offer.composition)
            .context("the Composition is not there")?;
        *response = self
            .function
            .run(state, &composition["spec"]["pipeline"][0]["input"])
            .await?;
        if let Some(fatal) = response
            .results
            .iter()
            .find(|result| result.severity() == Severity::Fatal)
        {
            bail!("the function returned a fatal result: {}", fatal.message);
        }
        let state = response
            .desired
            .as_ref()
            .context("the function returned no desired state")?;
        let render = |(key, resource): (&String, _)| {
            (
                key.clone(),
                render(composite, key, to_object(resource), observed.get(key)),
            )
        };
        let desired: Composed = state.resources.iter().map(render).collect();

        for (_, omitted) in observed
            .iter()
            .filter(|(key, _)| !desired.contains_key(*key))
        {
            // Without this label a Usage does not wait for its user.
            self.kube
                .patch(
                    &Ref::of(omitted),
                    &json!({"metadata": {"labels": {COMPOSITE_LABEL: null}}}),
                )
                .await?;
            self.kube
                .delete_with(&Ref::of(omitted), "Foreground")
                .await?;
        }
        let mut references = stub(composite);
        references["spec"] =
            json!({"resourceRefs": Vec::from_iter(desired.values().map(reference))});
        let version = self
            .applied
            .apply(Part::References, &references, version_of(composite))
            .await?;

        let mut invalid = Vec::new();
        for (key, object) in &desired {
            let version = observed.get(key).map_or("", version_of);
            match self.applied.apply(Part::Composed, object, version).await {
                Err(error) if ApiError::code_of(&error) == Some(422) => {
                    invalid.push(format!("{key}: {error}"))
                }
                other => drop(other.with_context(|| format!("cannot apply {key}"))?),
            }
        }
        let mut report = stub(composite);
        report["status"] = without(
            &state.composite.as_ref().map(to_object).unwrap_or_default()["status"],
            &["conditions"],
        );
        self.applied.apply(Part::Status, &report, &version).await?;
        anyhow::ensure!(
            invalid.is_empty(),
            "invalid resources: {}",
            invalid.join("; ")
        );
        Ok(())
    }

    async fn observe(&self, composite: &Value) -> Result<(Composed, State)> {
        let mut observed = Composed::new();
        let mut state = State {
            composite: Some(to_resource(composite)),
            resources: HashMap::new(),
        };
        for reference in items(&composite["spec"]["resourceRefs"]) {
            // As in Crossplane, the server is asked only for what the cache lacks.
            let at = referent(reference);
            let found = match self.mirror.get(&at) {
                Some(cached) => Some((*cached).clone()),
                None => self.kube.get(&at).await?,
            };
            let Some(object) = found else { continue };
            let owners = items(&object["metadata"]["ownerReferences"]);
            if owners.iter().any(|owner| {
                owner["controller"] == true && owner["uid"] != composite["metadata"]["uid"]
            }) {
                continue;
            }
            let mut resource = to_resource(&object);
            if let Some(at) = object["spec"].get("writeConnectionSecretToRef")
                && let Some(secret) = self
                    .kube
                    .get(&Ref::secret(text(&at["namespace"]), text(&at["name"])))
                    .await?
            {
                resource.connection_details.extend(
                    secret_data(&secret)
                        .into_iter()
                        .map(|(key, value)| (key, value.into())),
                );
            }
            let key = text(&object["metadata"]["annotations"][KEY_ANNOTATION]).to_owned();
            state.resources.insert(key.clone(), resource);
            observed.insert(key, object);
        }
        Ok((observed, state))
    }

    /// Turns results into events, and sets the conditions.
    async fn report(
        &self,
        composite: &Value,
        response: &RunFunctionResponse,
        failure: Option<&anyhow::Error>,
    ) -> Result<()> {
        for result in response
            .results
            .iter()
            .take_while(|result| result.severity() != Severity::Fatal)
        {
            let kind = if result.severity() == Severity::Warning {
                "Warning"
            } else {
                "Normal"
            };
            let reason = result.reason.as_deref().unwrap_or("ComposeResources");
            self.event(&reference(composite), kind, reason, &result.message)
                .await?;
            if result.target() == Target::CompositeAndClaim {
                self.event(
                    &composite["spec"]["claimRef"],
                    kind,
                    reason,
                    &result.message,
                )
                .await?;
            }
        }

        let mut shared: BTreeSet<_> = items(&composite["status"]["claimConditionTypes"])
            .iter()
            .map(text)
            .collect();
        let mut conditions = Vec::new();
        for given in response
            .conditions
            .iter()
            .filter(|given| !RESERVED_CONDITIONS.contains(&given.r#type.as_str()))
        {
            let status = match given.status() {
                Status::ConditionTrue => "True",
                Status::ConditionFalse => "False",
                _ => "Unknown",
            };
            conditions.push(new_condition(
                &given.r#type,
                status,
                &given.reason,
                given.message(),
            ));
            if given.target() == Target::CompositeAndClaim {
                shared.insert(&given.r#type);
            }
        }
        match failure {
            None => conditions.extend([
                synced(),
                if is_ready(response) {
                    available()
                } else {
                    unready("Creating")
                },
            ]),
            Some(error) => {
                let held = items(&composite["status"]["conditions"])
                    .iter()
                    .map(|condition| text(&condition["type"]));
                let returned =
                    |kind: &str| response.conditions.iter().any(|given| given.r#type == kind);
                let stale =
                    held.filter(|kind| !RESERVED_CONDITIONS.contains(kind) && !returned(kind));
                conditions
                    .extend(stale.map(|kind| new_condition(kind, "Unknown", "FatalError", "")));
                conditions.push(unsynced(&format!("{error:#}")));
                self.event(
                    &reference(composite),
                    "Warning",
                    "ComposeResources",
                    &format!("{error:#}"),
                )
                .await?;
            }
        }
        let status = json!({"conditions": with_conditions(composite, conditions), "claimConditionTypes": shared});
        self.kube
            .patch_status(&Ref::of(composite), &status)
            .await
            .map(drop)
    }

    async fn event(&self, subject: &Value, kind: &str, reason: &str, message: &str) -> Result<()> {
        let namespace = subject["namespace"].as_str().unwrap_or("default");
        let event = json!({
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"namespace": namespace, "generateName": format!("{}-", text(&subject["name"]))},
            "involvedObject": subject,
            "type": kind,
            "reason": reason,
            "message": message,
            "lastTimestamp": now(),
        });
        self.kube.create(&event).await.map(drop)
    }
}

/// Only the function says what is ready, and its word on the composite overrides that on the parts.
fn is_ready(response: &RunFunctionResponse) -> bool {
    let Some(desired) = &response.desired else {
        return false;
    };
    match desired
        .composite
        .as_ref()
        .map(|composite| composite.ready())
    {
        Some(Ready::True) => true,
        Some(Ready::False) => false,
        _ => desired
            .resources
            .values()
            .all(|resource| resource.ready() == Ready::True),
    }
}

/// A desired resource with the metadata that Crossplane adds. An observed one keeps its name
/// whatever is desired.
fn render(composite: &Value, key: &str, desired: Value, observed: Option<&Value>) -> Value {
    let mut object = without(&desired, &["status"]);
    let metadata = &mut object["metadata"];
    if let Some(observed) = observed.map(Ref::of) {
        metadata["name"] = observed.name.into();
        if let Some(namespace) = observed.namespace {
            metadata["namespace"] = namespace.into();
        }
    } else if metadata["name"].is_null() {
        metadata["name"] = format!("{}-{key}", text(&composite["metadata"]["name"])).into();
    }
    metadata["annotations"][KEY_ANNOTATION] = key.into();
    for label in [
        COMPOSITE_LABEL,
        "crossplane.io/claim-namespace",
        "crossplane.io/claim-name",
    ] {
        metadata["labels"][label] = composite["metadata"]["labels"][label].clone();
    }
    metadata["ownerReferences"] = json!([owner_reference(composite, true)]);
    object
}

fn reference(object: &Value) -> Value {
    let mut reference = stub(object)["metadata"].take();
    reference["apiVersion"] = object["apiVersion"].clone();
    reference["kind"] = object["kind"].clone();
    reference
}

fn referent(reference: &Value) -> Ref {
    let namespace = reference["namespace"].as_str().map(Into::into);
    Ref {
        namespace,
        ..Ref::cluster(
            text(&reference["apiVersion"]),
            text(&reference["kind"]),
            text(&reference["name"]),
        )
    }
}
