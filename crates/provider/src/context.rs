//! What a kind can reach during one pass.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use slipway_api::Reason;
use slipway_api::provider::{ADOPTED, Managed, ManagedStatus, ProviderConfig, SecretKeyRef, SecretRef};
use slipway_clients::vault;

use super::dependencies::{Dependency, Dependent};
use super::events::Event;
use super::shared::Shared;
use super::status::{Draft, Verdict};
use super::{Error, policy};

/// One pass over one object.
pub struct Context<R: Managed> {
    /// The object, read from the API server at the start of the pass.
    pub resource: R,
    /// The hub's API server.
    pub kube: kube::Client,
    /// `status.atProvider`. It starts as it was, and is stored however the pass ends.
    pub at_provider: R::AtProvider,
    /// The longest that the pass may take.
    pub timeout: Duration,
    pub(super) stored: ManagedStatus<R::AtProvider>,
    pub(super) draft: Draft,
    pub(super) events: Vec<Event>,
    pub(super) wake_at: Option<Timestamp>,
    /// Why the pass before this one stopped short, if it did.
    pub(super) last_reason: Option<Reason>,
    pub(super) shared: Arc<Shared>,
    dependent: Dependent,
}

impl<R: Managed> Context<R> {
    pub(super) fn new(resource: R, shared: Arc<Shared>, dependent: Dependent, timeout: Duration) -> Self {
        let stored = resource.managed_status().cloned().unwrap_or_default();
        Self {
            kube: shared.kube.clone(),
            at_provider: stored.at_provider.clone(),
            draft: Draft::new(&stored.conditions, resource.meta().generation),
            events: Vec::new(),
            wake_at: None,
            last_reason: None,
            timeout,
            stored,
            resource,
            shared,
            dependent,
        }
    }

    /// Whether the object is being deleted.
    pub fn is_deleting(&self) -> bool {
        self.resource.meta().deletion_timestamp.is_some()
    }

    /// Whether the management policies allow nothing but looking.
    pub fn is_observe_only(&self) -> bool {
        policy::Policy::of(self.resource.managed()).is_ok_and(|policy| policy.is_observe_only())
    }

    /// The owner mark: the spec's, or else `<kind>/<name>`. Never the UID, which a restore changes.
    pub fn owner(&self, from_spec: Option<&str>) -> String {
        from_spec.map_or_else(|| format!("{}/{}", R::kind(&()), self.resource.name_any()), str::to_owned)
    }

    /// The object's ProviderConfig. A change to it wakes the object.
    pub async fn config(&self) -> Result<Arc<ProviderConfig>, Error> {
        let name = &self.resource.managed().provider_config_ref.name;
        self.shared.dependencies.note(Dependency::Config(name.clone()), &self.dependent);
        self.shared.config(name).await
    }

    /// The ProviderConfig's Vault session, which all its users share.
    pub async fn vault(&self) -> Result<vault::Session, Error> {
        self.shared.vault(&*self.config().await?, &self.dependent).await
    }

    /// A Secret, read from the API server now. Its creation, change or deletion wakes the object.
    pub async fn secret(&self, secret: &SecretRef) -> Result<Option<Secret>, Error> {
        self.shared.dependencies.note(Dependency::Secret(secret.clone()), &self.dependent);
        self.shared.secret(secret).await
    }

    /// A value that the ProviderConfig refers to, cached until its Secret changes, which wakes the object.
    pub async fn config_value(&self, key: &SecretKeyRef) -> Result<Vec<u8>, Error> {
        self.shared.config_value(key, &self.dependent).await
    }

    /// Records a Normal event when the pass ends. Call it for something done, never on every pass.
    pub fn event(&mut self, reason: Reason, message: impl Into<String>) {
        self.events.push(Event { warning: false, reason, message: message.into() });
    }

    /// Records a Warning event when the pass ends. The loop does this itself for errors.
    pub fn warn(&mut self, reason: Reason, message: impl Into<String>) {
        self.events.push(Event { warning: true, reason, message: message.into() });
    }

    /// Sets a condition of the kind's own. A false one is also a Warning event, once.
    pub fn set_condition(&mut self, type_: &str, holds: bool, reason: Reason, message: impl Into<String>) {
        let message = message.into();
        if self.draft.set(type_, Verdict { holds, reason, message: &message }) && !holds {
            self.warn(reason, message);
        }
    }

    /// Removes a condition of the kind's own.
    pub fn remove_condition(&mut self, type_: &str) {
        self.draft.remove(type_);
    }

    /// Asks for a pass at this time, should none come sooner.
    pub fn wake_at(&mut self, time: Timestamp) {
        self.wake_at = Some(self.wake_at.map_or(time, |asked| asked.min(time)));
    }

    /// Stores an annotation now, for what must outlast the status, which a restore drops.
    pub async fn annotate(&mut self, key: &str, value: &str) -> Result<(), Error> {
        super::pass::patch_metadata(self, serde_json::json!({"annotations": {key: value}})).await
    }

    /// Call this before taking over what the object did not make. Its deletion will then leave that in place.
    pub async fn note_adoption(&mut self) -> Result<(), Error> {
        if self.resource.annotations().contains_key(ADOPTED) { Ok(()) } else { self.annotate(ADOPTED, "true").await }
    }

    /// Stores the status now, for what must be on record before an outside write.
    pub async fn checkpoint(&mut self) -> Result<(), Error> {
        super::status::store(self, false).await.map_err(|error| Error::kube("store the status", &error))
    }
}
