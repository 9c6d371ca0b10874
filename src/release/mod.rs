//! Removes a claim and its composite from the hub, and keeps all that they composed.
//!
//! `deletionPolicy: Orphan` cannot do this: it keeps the cloud's resources but deletes the objects
//! that know their ids. Here the objects stay, unowned, and the same claim finds them again by name.
//!
//! Each step is chosen from the hub's state alone, so a run can end anywhere and another take over.

mod objects;

use std::collections::BTreeMap;

use kube::ResourceExt;
use kube::api::{DynamicObject, PropagationPolicy};
use serde_json::{Value, json};
use slipway_api::claim::{API_VERSION, CLAIM_NAME_LABEL, CLAIM_NAMESPACE_LABEL, ClaimApi};
use slipway_blueprint::{CLUSTER_LABEL, COMPOSED_MANAGER};
use slipway_engine::layout::Record;

use self::objects::{Address, Objects};

const PAUSED: &str = "crossplane.io/paused";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action} {object}: {cause}")]
    Request { action: &'static str, object: String, cause: String },
    /// Worth another step.
    #[error("cannot {action} {object}: {cause}")]
    Stale { action: &'static str, object: String, cause: String },
    #[error("there is no {0}, and no cluster that was released from it")]
    NoSuchClaim(String),
    #[error("{0} is being deleted together with its cluster, and that cannot be turned into a release")]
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

#[derive(Debug, PartialEq, Eq)]
pub enum Step {
    Did(String),
    WaitingFor(String),
    /// The claim is gone.
    Done,
}

pub struct Release {
    objects: Objects,
    api: &'static ClaimApi,
    claim: Address,
    has_seen_claim: bool,
    kept: BTreeMap<String, usize>,
}

impl Release {
    pub fn new(client: kube::Client, api: &'static ClaimApi, namespace: &str, name: &str) -> Self {
        let claim = Address {
            api_version: API_VERSION.into(),
            kind: api.kind.into(),
            namespace: Some(namespace.into()),
            name: name.into(),
        };
        Self { objects: Objects::new(client), api, claim, has_seen_claim: false, kept: BTreeMap::new() }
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
    async fn record(&mut self) -> Result<Option<(Record, DynamicObject)>, Error> {
        let Address { namespace, name, .. } = &self.claim;
        let namespace = namespace.as_deref().unwrap_or_default();
        let labels = format!("{CLUSTER_LABEL},{CLAIM_NAMESPACE_LABEL}={namespace},{CLAIM_NAME_LABEL}={name}");
        let like =
            Address { api_version: "v1".into(), kind: "ConfigMap".into(), namespace: None, name: Record::KEY.into() };
        let found = self.objects.select(&like, &labels).await?;
        let read = |map: DynamicObject| Some((Record::parse(map.data["data"][Record::DATA_KEY].as_str()?).ok()?, map));
        Ok(found.into_iter().filter_map(read).find(|(record, _)| record.identity.kind == self.api.slug))
    }

    pub async fn step(&mut self) -> Result<Step, Error> {
        let at = self.claim.clone();
        let Some(claim) = self.objects.get(&at).await? else {
            return self.confirm_released().await.map(|()| Step::Done);
        };
        self.has_seen_claim = true;
        let composite = self.composite_of(&claim).await?;

        if composite.is_none() && is_terminating(&claim) {
            return self.let_go(&at, &claim).await;
        }
        // Left running, the claim would make a new composite as soon as this one went.
        if let Some(step) = self.pause(&at, &claim).await? {
            return Ok(step);
        }
        match composite {
            Some((at, composite)) => self.remove_composite(&at, &composite).await,
            None => {
                self.objects.delete(&at, &claim, PropagationPolicy::Background).await?;
                Ok(Step::Did(format!("deleted {at}")))
            }
        }
    }

    /// A claim is also gone once it was deleted in the background, while its cluster is still being destroyed.
    async fn confirm_released(&mut self) -> Result<(), Error> {
        let Some((_, record)) = self.record().await? else {
            return if self.has_seen_claim { Ok(()) } else { Err(Error::NoSuchClaim(self.claim())) };
        };
        match record.owner_references().iter().find(|owner| owner.kind == self.api.composite_kind) {
            Some(owner) => Err(Error::StillOwned { claim: self.claim(), composite: owner.name.clone() }),
            None => Ok(()),
        }
    }

    async fn composite_of(&mut self, claim: &DynamicObject) -> Result<Option<(Address, DynamicObject)>, Error> {
        // A tenant can write this reference, so only the name is taken from it, as Crossplane does.
        let Some(named) = Address::from_reference(&claim.data["spec"]["resourceRef"]) else { return Ok(None) };
        let at = Address {
            api_version: API_VERSION.into(),
            kind: self.api.composite_kind.into(),
            namespace: None,
            name: named.name,
        };
        if !slipway_api::names::is_dns_subdomain(&at.name) {
            return Ok(None);
        }
        let Some(composite) = self.objects.get(&at).await? else { return Ok(None) };
        let bound = Address::from_reference(&composite.data["spec"]["claimRef"]);
        if bound.is_none_or(|bound| bound.to_string() != self.claim()) {
            return Err(Error::NotItsComposite { claim: self.claim(), composite: at.to_string() });
        }
        let is_orphaning = has_finalizer(&composite, "orphan");
        if is_terminating(&composite)
            && !is_orphaning
            && (has_finalizer(&composite, "foregroundDeletion") || !self.owned_by(&composite).await?.is_empty())
        {
            return Err(Error::TooLate(self.claim()));
        }
        Ok(Some((at, composite)))
    }

    async fn remove_composite(&mut self, at: &Address, composite: &DynamicObject) -> Result<Step, Error> {
        if is_terminating(composite) {
            return self.let_go(at, composite).await;
        }
        // A pass that is under way would put owner references back, on objects that would then be garbage.
        if let Some(step) = self.pause(at, composite).await? {
            return Ok(step);
        }
        // Orphan propagation does this too, but only for kinds that the garbage collector has discovered.
        let owned = self.owned_by(composite).await?;
        for (at, object) in &owned {
            self.objects.edit(at, object, without_owner(object, composite)).await?;
        }
        if !owned.is_empty() {
            return Ok(Step::Did(format!("detached {} objects from {at}", owned.len())));
        }
        self.objects.delete(at, composite, PropagationPolicy::Orphan).await?;
        Ok(Step::Did(format!("deleted {at}, and nothing with it")))
    }

    /// The objects that would still go with the composite. The Workspace is first: its Usages then hold the rest.
    async fn owned_by(&mut self, composite: &DynamicObject) -> Result<Vec<(Address, DynamicObject)>, Error> {
        let references = composite.data["spec"]["resourceRefs"].as_array().into_iter().flatten();
        let mut owned = Vec::new();
        self.kept.clear();
        for at in references.filter_map(Address::from_reference) {
            let Some(object) = self.objects.get(&at).await? else { continue };
            *self.kept.entry(at.kind.clone()).or_default() += 1;
            if object.owner_references().iter().any(|owner| Some(&owner.uid) == composite.metadata.uid.as_ref()) {
                owned.push((at, object));
            }
        }
        owned.sort_by_key(|(at, _)| at.kind != "Workspace");
        Ok(owned)
    }

    /// `None` once Crossplane has said that it leaves the object alone.
    async fn pause(&mut self, at: &Address, object: &DynamicObject) -> Result<Option<Step>, Error> {
        if !is_paused(object) {
            self.objects.edit(at, object, json!({"metadata": {"annotations": {PAUSED: "true"}}})).await?;
            return Ok(Some(Step::Did(format!("paused {at}"))));
        }
        let mut conditions = object.data["status"]["conditions"].as_array().into_iter().flatten();
        let is_heard = conditions.any(|seen| seen["type"] == "Synced" && seen["reason"] == "ReconcilePaused");
        Ok((!is_heard).then(|| Step::WaitingFor(format!("Crossplane to confirm that {at} is paused"))))
    }

    /// Crossplane keeps its finalizer on a paused object.
    async fn let_go(&mut self, at: &Address, object: &DynamicObject) -> Result<Step, Error> {
        if is_paused(object) {
            self.objects.edit(at, object, json!({"metadata": {"annotations": {PAUSED: null}}})).await?;
            return Ok(Step::Did(format!("unpaused {at}, so that it can go")));
        }
        Ok(Step::WaitingFor(format!("{at} to go")))
    }
}

/// The composite also gives up its fields. Otherwise the next one could set them, but never remove them.
fn without_owner(object: &DynamicObject, composite: &DynamicObject) -> Value {
    let owners = object.owner_references().iter().filter(|owner| Some(&owner.uid) != composite.metadata.uid.as_ref());
    let managers = object.managed_fields().iter();
    let managers = managers.filter(|entry| !entry.manager.as_deref().unwrap_or_default().starts_with(COMPOSED_MANAGER));
    let managers: Vec<_> = managers.collect();
    // An empty list would mean "unchanged".
    let managers = if managers.is_empty() { json!([{}]) } else { json!(managers) };
    let mut patch = json!({"metadata": {"ownerReferences": Vec::from_iter(owners), "managedFields": managers}});
    // A Usage that goes would repeat a delete that it once refused, and no function will be there to stop that.
    if object.data["spec"]["replayDeletion"] == true {
        patch["spec"] = json!({"replayDeletion": false});
    }
    patch
}

fn is_paused(object: &DynamicObject) -> bool {
    object.annotations().get(PAUSED).is_some_and(|value| value == "true")
}

fn is_terminating(object: &DynamicObject) -> bool {
    object.metadata.deletion_timestamp.is_some()
}

fn has_finalizer(object: &DynamicObject, finalizer: &str) -> bool {
    object.finalizers().iter().any(|held| held == finalizer)
}
