//! Removes a claim and its composite from the hub, and orphans everything that they composed. This
//! is the work behind `slipway release`.
//!
//! `deletionPolicy: Orphan` cannot do this. It keeps the cloud's resources, but deletes the objects
//! that know their ids. Here the objects stay without an owner, and the same claim finds them again
//! by name.
//!
//! Each step is chosen from the hub's state alone, so a run can stop anywhere and another run can
//! continue.

mod objects;

use std::collections::BTreeMap;

use kube::api::PropagationPolicy;
use serde_json::{Value, json};
use slipway_api::Reason;
use slipway_api::claim::ENDING_PHASE;
use slipway_api::claim::{API_VERSION, ClaimApi};
use slipway_api::composite::{
    CLAIM_NAME_LABEL, CLAIM_NAMESPACE_LABEL, CLAIM_REF, RESOURCE_REF, resource_refs,
};
use slipway_api::labels::CLUSTER_LABEL;
use slipway_blueprint::COMPOSED_MANAGER;
use slipway_clients::hub::{Fields, PAUSED};
use slipway_clouds::KINDS;
use slipway_engine::Record;

use self::objects::{Address, Objects};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action} {object}: {cause}")]
    Request {
        action: &'static str,
        object: String,
        cause: String,
    },
    /// The request was based on an outdated read, so the next step may succeed.
    #[error("cannot {action} {object}: {cause}")]
    Stale {
        action: &'static str,
        object: String,
        cause: String,
    },
    #[error("there is no {0}, and no cluster that was released from it")]
    NoSuchClaim(String),
    #[error(
        "{0} is being deleted together with its cluster, and that cannot be turned into a release"
    )]
    TooLate(String),
    #[error(
        "{claim} is gone, but its cluster is not released: it still belongs to the composite {composite}. If that is \
         gone or being deleted, the cluster is being destroyed. If not, create the claim with spec.resourceRef naming \
         it, and release that"
    )]
    StillOwned { claim: String, composite: String },
    #[error("{claim} names {composite}, which is bound to another claim")]
    NotItsComposite { claim: String, composite: String },
}

/// What one call of [`Orphaning::step`] achieved.
#[derive(Debug, PartialEq, Eq)]
pub enum Step {
    Did(String),
    WaitingFor(String),
    /// The claim is gone.
    Done,
}

/// The orphaning of one claim's objects.
pub struct Orphaning {
    objects: Objects,
    api: &'static ClaimApi,
    claim: Address,
    has_seen_claim: bool,
    kept: BTreeMap<String, usize>,
}

impl Orphaning {
    pub fn new(client: kube::Client, api: &'static ClaimApi, namespace: &str, name: &str) -> Self {
        let claim = Address {
            api_version: API_VERSION.into(),
            kind: api.kind.into(),
            namespace: Some(namespace.into()),
            name: name.into(),
        };
        Self {
            objects: Objects::new(client),
            api,
            claim,
            has_seen_claim: false,
            kept: BTreeMap::new(),
        }
    }

    /// The claim's kind, namespace and name.
    pub fn claim(&self) -> String {
        self.claim.to_string()
    }

    /// How many objects of each kind the composite held, if this run saw it.
    pub fn kept(&self) -> &BTreeMap<String, usize> {
        &self.kept
    }

    /// The name of the claim's cluster, if its record is on the hub.
    pub async fn cluster(&mut self) -> Result<Option<String>, Error> {
        Ok(self.record().await?.map(|(record, _)| record.identity.name))
    }

    /// The claim's record, and its ConfigMap.
    async fn record(&mut self) -> Result<Option<(Record, Value)>, Error> {
        let Address {
            namespace, name, ..
        } = &self.claim;
        let namespace = namespace.as_deref().unwrap_or_default();
        let labels = format!(
            "{CLUSTER_LABEL},{CLAIM_NAMESPACE_LABEL}={namespace},{CLAIM_NAME_LABEL}={name}"
        );
        let sought = Address {
            api_version: "v1".into(),
            kind: "ConfigMap".into(),
            namespace: None,
            name: Record::KEY.into(),
        };
        for config_map in self.objects.list(&sought, &labels).await? {
            if let Some(text) = config_map["data"][Record::DATA_KEY].as_str()
                && let Ok(record) = Record::parse(text)
                && record.identity.kind == self.api.slug
            {
                return Ok(Some((record, config_map)));
            }
        }
        Ok(None)
    }

    /// Takes the next step. Call it until it returns [`Step::Done`].
    pub async fn step(&mut self) -> Result<Step, Error> {
        let at = self.claim.clone();
        let Some(claim) = self.objects.get(&at).await? else {
            return self.confirm_released().await.map(|()| Step::Done);
        };
        self.has_seen_claim = true;
        let composite = self.composite_of(&claim).await?;

        if composite.is_none() && claim.is_terminating() {
            return self.unpause(&at, &claim).await;
        }
        // Unless it is paused, the claim creates a new composite as soon as this one is deleted.
        if let Some(step) = self.pause(&at, &claim).await? {
            return Ok(step);
        }
        match composite {
            Some((at, composite)) => self.remove_composite(&at, &composite).await,
            None => {
                self.objects
                    .delete(&at, &claim, PropagationPolicy::Background)
                    .await?;
                Ok(Step::Did(format!("deleted {at}")))
            }
        }
    }

    /// Checks that the cluster was orphaned. A claim is also gone after a background deletion,
    /// while its cluster is still being destroyed.
    async fn confirm_released(&mut self) -> Result<(), Error> {
        let Some((_, record)) = self.record().await? else {
            return if self.has_seen_claim {
                Ok(())
            } else {
                Err(Error::NoSuchClaim(self.claim()))
            };
        };
        match owners(&record)
            .iter()
            .find(|owner| owner["kind"] == self.api.composite_kind)
        {
            Some(owner) => Err(Error::StillOwned {
                claim: self.claim(),
                composite: owner["name"].text().into(),
            }),
            None => Ok(()),
        }
    }

    async fn composite_of(&mut self, claim: &Value) -> Result<Option<(Address, Value)>, Error> {
        // A tenant can write this reference, so only the name is taken from it, as Crossplane does.
        let Some(named) = Address::from_reference(&claim["spec"][RESOURCE_REF]) else {
            return Ok(None);
        };
        let at = Address {
            api_version: API_VERSION.into(),
            kind: self.api.composite_kind.into(),
            namespace: None,
            name: named.name,
        };
        if !slipway_api::names::is_dns_subdomain(&at.name) {
            return Ok(None);
        }
        let Some(composite) = self.objects.get(&at).await? else {
            return Ok(None);
        };
        let bound = Address::from_reference(&composite["spec"][CLAIM_REF]);
        if bound.is_none_or(|bound| bound.to_string() != self.claim()) {
            return Err(Error::NotItsComposite {
                claim: self.claim(),
                composite: at.to_string(),
            });
        }
        if composite["status"]["phase"] == ENDING_PHASE
            || self.is_deleting_dependents(&composite).await?
        {
            return Err(Error::TooLate(self.claim()));
        }
        Ok(Some((at, composite)))
    }

    /// Whether the composite is being deleted together with the objects that it composed.
    async fn is_deleting_dependents(&mut self, composite: &Value) -> Result<bool, Error> {
        let finalizers = composite.finalizers();
        if !composite.is_terminating() || finalizers.contains(&"orphan") {
            return Ok(false);
        }
        Ok(finalizers.contains(&"foregroundDeletion")
            || !self.owned_by(composite).await?.is_empty())
    }

    async fn remove_composite(&mut self, at: &Address, composite: &Value) -> Result<Step, Error> {
        if composite.is_terminating() {
            return self.unpause(at, composite).await;
        }
        // A running reconcile would restore the owner references, and the garbage collector would
        // then delete the objects.
        if let Some(step) = self.pause(at, composite).await? {
            return Ok(step);
        }
        // Orphan propagation also removes owner references, but only from kinds that the garbage
        // collector has discovered.
        let owned = self.owned_by(composite).await?;
        for (at, object) in &owned {
            self.objects
                .patch(at, object, without_owner(object, composite))
                .await?;
        }
        if !owned.is_empty() {
            return Ok(Step::Did(format!(
                "detached {} objects from {at}",
                owned.len()
            )));
        }
        self.objects
            .delete(at, composite, PropagationPolicy::Orphan)
            .await?;
        Ok(Step::Did(format!("deleted {at}, and nothing with it")))
    }

    /// The objects that would be deleted with the composite. The one that stands for the cluster comes
    /// first, because once it is orphaned, its Usages protect the other objects.
    async fn owned_by(&mut self, composite: &Value) -> Result<Vec<(Address, Value)>, Error> {
        let references = resource_refs(composite).iter();
        let mut owned = Vec::new();
        self.kept.clear();
        for at in references.filter_map(Address::from_reference) {
            let Some(object) = self.objects.get(&at).await? else {
                continue;
            };
            *self.kept.entry(at.kind.clone()).or_default() += 1;
            if owners(&object)
                .iter()
                .any(|owner| refers_to(owner, composite))
            {
                owned.push((at, object));
            }
        }
        let is_builder = |kind: &str| KINDS.iter().any(|it| it.builder_of_kind(kind).is_some());
        owned.sort_by_key(|(at, _)| !is_builder(&at.kind));
        Ok(owned)
    }

    /// Pauses the object. Returns `None` once Crossplane has confirmed the pause.
    async fn pause(&mut self, at: &Address, object: &Value) -> Result<Option<Step>, Error> {
        if !object.is_paused() {
            self.objects
                .patch(
                    at,
                    object,
                    json!({"metadata": {"annotations": {PAUSED: "true"}}}),
                )
                .await?;
            return Ok(Some(Step::Did(format!("paused {at}"))));
        }
        if Reason::parse(object.condition("Synced")["reason"].text())
            == Some(Reason::ReconcilePaused)
        {
            return Ok(None);
        }
        Ok(Some(Step::WaitingFor(format!(
            "Crossplane to confirm that {at} is paused"
        ))))
    }

    /// Unpauses a terminating object, because Crossplane does not remove its finalizer from a
    /// paused object.
    async fn unpause(&mut self, at: &Address, object: &Value) -> Result<Step, Error> {
        if object.is_paused() {
            self.objects
                .patch(
                    at,
                    object,
                    json!({"metadata": {"annotations": {PAUSED: null}}}),
                )
                .await?;
            return Ok(Step::Did(format!("unpaused {at}, so that it can go")));
        }
        Ok(Step::WaitingFor(format!("{at} to go")))
    }
}

/// The patch that removes the composite from an object's owners and field managers. Without the
/// second part, the next composite could set the same fields but never remove them.
fn without_owner(object: &Value, composite: &Value) -> Value {
    let owners: Vec<_> = owners(object)
        .iter()
        .filter(|owner| !refers_to(owner, composite))
        .collect();
    let managers = object["metadata"]["managedFields"].items().iter();
    let managers: Vec<_> = managers
        .filter(|entry| !entry["manager"].text().starts_with(COMPOSED_MANAGER))
        .collect();
    // The API server reads an empty list as "unchanged", and a list of one empty entry as "none".
    let managers = if managers.is_empty() {
        json!([{}])
    } else {
        json!(managers)
    };
    let mut patch = json!({"metadata": {"ownerReferences": owners, "managedFields": managers}});
    // When a Usage is deleted, it repeats a deletion that it once refused. No function will be
    // there to prevent that.
    if object["spec"]["replayDeletion"] == true {
        patch["spec"] = json!({"replayDeletion": false});
    }
    patch
}

fn owners(object: &Value) -> &[Value] {
    object["metadata"]["ownerReferences"].items()
}

fn refers_to(owner_reference: &Value, object: &Value) -> bool {
    owner_reference["uid"] == object["metadata"]["uid"]
}
