//! What a kind supplies to the loop.

use futures::StreamExt;
use futures::stream::BoxStream;
use kube::runtime::reflector::Store;
use prometheus_client::registry::Registry;
use slipway_api::Reason;
use slipway_api::provider::{Managed, VaultEntryRef};

use super::{Context, Error};

/// The outside calls of one kind. The loop does everything else.
///
/// A pass observes, then calls at most one of `create`, `update` and `delete`, then observes again. The provider can
/// die between any two writes, so `observe` must recognise every half-finished state. While the object is being
/// deleted ([`Context::is_deleting`]), the finalizer stays until `observe` reports [`State::Absent`]: report that for
/// what is someone else's too, and need no input that may be gone by then.
pub trait Kind: Send + Sync + 'static {
    /// The custom resource.
    type Resource: Managed;
    /// What `observe` hands on to the call that follows it.
    type Found: Send;
    /// Whether a deletion takes rights away, and so must not wait for other controllers' finalizers.
    const REVOKES: bool = false;

    /// The outside identity that the spec asks for. The loop records it as `crossplane.io/external-name` before the
    /// first write, and refuses a spec that later names another.
    fn external_name(resource: &Self::Resource) -> String;

    /// Whether the spec asks to take over what someone else has made. A deletion then leaves it in place.
    fn adopts(_resource: &Self::Resource) -> bool {
        false
    }

    /// Looks outside and writes nothing there.
    fn observe(
        &self,
        cx: &mut Context<Self::Resource>,
    ) -> impl Future<Output = Result<Observation<Self::Found>, Error>> + Send;

    /// Follows [`State::Absent`].
    fn create(
        &self,
        cx: &mut Context<Self::Resource>,
        found: Self::Found,
    ) -> impl Future<Output = Result<(), Error>> + Send;

    /// Follows [`State::Outdated`].
    fn update(
        &self,
        cx: &mut Context<Self::Resource>,
        found: Self::Found,
    ) -> impl Future<Output = Result<(), Error>> + Send;

    /// Starts or continues the removal. [`Error::waiting`] names what it waits for.
    fn delete(
        &self,
        cx: &mut Context<Self::Resource>,
        found: Self::Found,
    ) -> impl Future<Output = Result<(), Error>> + Send;

    /// Sees every error that ends a pass, the loop's own included, before it becomes conditions.
    fn stopped(&self, _cx: &mut Context<Self::Resource>, error: Error) -> Error {
        error
    }

    /// Work that the object's readiness must not wait for. It follows each pass that was allowed to update, once the
    /// status has been stored, and needs a deadline of its own.
    fn maintain(&self, _cx: &mut Context<Self::Resource>) -> impl Future<Output = ()> + Send {
        async {}
    }

    /// Follows each pass that could not finish a deletion, once the status has been stored.
    fn linger(&self, _cx: &mut Context<Self::Resource>) -> impl Future<Output = ()> + Send {
        async {}
    }

    /// The last call, when the outside thing is gone. It cannot keep the object.
    fn depart(&self, _cx: &mut Context<Self::Resource>) -> impl Future<Output = ()> + Send {
        async {}
    }

    /// Whether the object has a part in keeping the provider's credential for the cluster of this entry.
    fn uses_entry(_resource: &Self::Resource, _entry: &VaultEntryRef) -> bool {
        false
    }

    /// The names of objects to look at now, from the kind's own watches. Secrets read through the context, and the
    /// ProviderConfig, are watched already.
    fn wakes(&self, _kube: &kube::Client, _objects: &Store<Self::Resource>) -> BoxStream<'static, String> {
        futures::stream::empty().boxed()
    }

    /// Adds the kind's own metrics.
    fn register_metrics(&self, _registry: &mut Registry, _objects: &Store<Self::Resource>) {}
}

/// What `observe` saw.
pub struct Observation<T> {
    /// Decides which call follows.
    pub state: State,
    /// Becomes the `Ready` condition.
    pub readiness: Readiness,
    /// Goes to the call that follows.
    pub found: T,
}

/// How the outside compares with the spec.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    /// Nothing of ours is there.
    Absent,
    /// Something is there, and needs a write.
    Outdated,
    /// No write is needed, though it may not be ready yet.
    Current,
}

/// Whether the outside thing is usable.
#[derive(Clone, Debug, PartialEq)]
pub enum Readiness {
    /// It is.
    Available,
    /// Not yet, or no longer. The loop looks again soon.
    Waiting { reason: Reason, message: String },
}

impl Readiness {
    /// Not usable. Tenants read the message: no secrets, no clock times.
    pub fn waiting(reason: Reason, message: impl Into<String>) -> Self {
        Self::Waiting { reason, message: message.into() }
    }
}

impl<T> Observation<T> {
    /// Nothing of ours is there.
    pub fn absent(found: T) -> Self {
        Self { state: State::Absent, readiness: Readiness::waiting(Reason::Creating, ""), found }
    }

    /// Something is there, and needs a write.
    pub fn outdated(readiness: Readiness, found: T) -> Self {
        Self { state: State::Outdated, readiness, found }
    }

    /// No write is needed.
    pub fn current(readiness: Readiness, found: T) -> Self {
        Self { state: State::Current, readiness, found }
    }
}
