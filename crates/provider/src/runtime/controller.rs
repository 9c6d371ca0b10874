//! Turns watch events and timers into reconciles, for one kind.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt};
use k8s_openapi::jiff::Timestamp;
use kube::runtime::controller::{Action, Controller};
use kube::runtime::reflector::{ObjectRef, Store};
use kube::{Api, Resource, ResourceExt};
use slipway_api::provider::{Managed, POLL_INTERVAL};
use tracing::Instrument;

use super::dependencies::Waker;
use super::lanes::Lanes;
use super::limiter::Limiter;
use super::metrics::Metrics;
use super::reconcile::{self, ReconcileResult, Reconciled};
use super::requeue::{Requeue, USUAL_LONGEST_RETRY};
use super::watch::Watched;
use super::{Context, ExternalClient, Stop, stopped, time_until, with_timeout};
use crate::error::Severity;
use crate::options::parse_duration;
use crate::shared::Shared;
use crate::{Error, Options};

const SHORTEST_POLL_INTERVAL: Duration = Duration::from_secs(1);

/// Calls `reconcile` for each object that is woken or due, but never twice at once for one object.
/// A namespaced object is woken as `<namespace>/<name>`.
pub(crate) async fn run_controller<R: Watched, F: Future<Output = Action> + Send + 'static>(
    store: Store<R>,
    woken: BoxStream<'static, String>,
    stop: impl Future<Output = ()> + Send + Sync + 'static,
    reconcile: impl Fn(Arc<R>) -> F,
) {
    Controller::for_stream(stream::pending(), store)
        .reconcile_on(woken.map(|name| match name.split_once('/') {
            Some((namespace, name)) => ObjectRef::new(name).within(namespace),
            None => ObjectRef::new(&name),
        }))
        .graceful_shutdown_on(stop)
        .run(
            |object, _| {
                // Operators filter logs by the span's name and fields.
                let span =
                    tracing::info_span!("reconcile", kind = %R::kind(&()), object = object.name_any());
                reconcile(object).instrument(span).map(Ok::<_, Infallible>)
            },
            |_, never, _| match *never {},
            Arc::new(()),
        )
        // The only possible error is that a woken object no longer exists.
        .for_each(|_| async {})
        .await;
}

/// The controller of one kind of managed resource.
pub(super) struct ManagedController<E> {
    external: E,
    waker: Waker,
    limiter: Limiter,
    lanes: Lanes,
    requeue: Requeue,
    shared: Arc<Shared>,
    metrics: Metrics,
    options: Options,
}

impl<E: ExternalClient> ManagedController<E> {
    pub fn new(
        external: E,
        waker: Waker,
        shared: Arc<Shared>,
        metrics: Metrics,
        options: Options,
    ) -> Self {
        let limiter = Limiter::new(options.concurrency);
        Self {
            external,
            waker,
            limiter,
            lanes: Lanes::default(),
            requeue: Requeue::default(),
            shared,
            metrics,
            options,
        }
    }

    pub async fn run(
        self: Arc<Self>,
        store: Store<E::Resource>,
        woken: BoxStream<'static, String>,
        stop: Stop,
    ) {
        let woken =
            stream::select(woken, self.external.triggers(&self.shared.kube, &store)).boxed();
        let controller = self.clone();
        let stop = stopped(stop).map(move |()| controller.limiter.close());
        run_controller(store, woken, stop, move |object| {
            self.clone().reconcile_and_requeue(object)
        })
        .await;
    }

    /// Handles a watch event. `configs` wakes the ProviderConfigs whose number of users has
    /// changed.
    pub fn object_changed(
        &self,
        old: Option<&E::Resource>,
        new: Option<&E::Resource>,
        configs: &Waker,
    ) {
        match (old, new) {
            (_, Some(new)) => self.waker.wake(new.name_any()),
            (Some(old), None) => self.forget(&old.name_any()),
            (None, None) => {}
        }
        let config_of = |object: &E::Resource| object.managed().provider_config_ref.name.clone();
        let (old_config, new_config) = (old.map(config_of), new.map(config_of));
        if old_config != new_config {
            old_config
                .into_iter()
                .chain(new_config)
                .for_each(|config| configs.wake(config));
        }
    }

    async fn reconcile_and_requeue(self: Arc<Self>, cached: Arc<E::Resource>) -> Action {
        let name = cached.name_any();
        let poll = self.poll_interval(&cached);
        let _lane = match E::CALLS_A_CLOUD {
            true => self.lanes.enter(&*cached).await,
            false => None,
        };
        // The large future is allocated only once it has a permit, so a long queue needs little
        // memory.
        let reconcile = async { Box::pin(self.reconcile(&name, poll)).await };
        let Some((result, wake_at)) = self.limiter.run(&name, reconcile).await else {
            return Action::await_change();
        };
        let soon = poll.min(USUAL_LONGEST_RETRY);
        let wait = match result {
            Ok(Reconciled::Settled) => self.requeue.settled(&name, poll),
            Ok(Reconciled::Unfinished) => self.requeue.unsettled(&name, None, soon),
            Err(error) if E::CALLS_A_CLOUD && error.severity != Severity::Waiting => {
                self.requeue.unsettled(&name, Some(error.reason), poll)
            }
            Err(error) => self.requeue.unsettled(&name, Some(error.reason), soon),
            Ok(Reconciled::Released) => {
                self.forget(&name);
                return Action::await_change();
            }
            Ok(Reconciled::Paused) => return Action::await_change(),
        };
        Action::requeue(wake_at.map_or(wait, |time| time_until(time).min(wait)))
    }

    fn poll_interval(&self, object: &E::Resource) -> Duration {
        let requested = object
            .annotations()
            .get(POLL_INTERVAL)
            .and_then(|text| parse_duration(text).ok());
        let usual = if E::CALLS_A_CLOUD {
            self.options.cluster_poll_interval
        } else {
            self.options.poll_interval
        };
        requested.map_or(usual, |requested| requested.max(SHORTEST_POLL_INTERVAL))
    }

    /// Also returns the time at which the kind has asked to be reconciled again.
    async fn reconcile(&self, name: &str, poll: Duration) -> (ReconcileResult, Option<Timestamp>) {
        let started = Instant::now();
        let timeout = self.options.timeout;
        let (result, wake_at) = match with_timeout(timeout, self.read_uncached(name)).await {
            Ok(Some(resource)) => {
                let mut cx = Context::new(
                    resource,
                    self.shared.clone(),
                    self.waker.dependent(name),
                    timeout,
                    poll,
                );
                cx.last_reason = self.requeue.last_reason(name);
                let result = reconcile::run(&self.external, &mut cx).await;
                (result, cx.wake_at)
            }
            Ok(None) => (Ok(Reconciled::Released), None),
            Err(error) => {
                tracing::warn!(reason = error.reason.as_str(), "{error}");
                (Err(error), None)
            }
        };
        tracing::debug!(?result, "reconcile ended");
        self.metrics
            .record_reconcile(&E::Resource::kind(&()), &result, started.elapsed());
        (result, wake_at)
    }

    /// The cache can lag behind the provider's own last write, and a reconcile must not repeat what
    /// that write recorded.
    async fn read_uncached(&self, name: &str) -> Result<Option<E::Resource>, Error> {
        let api = Api::all(self.shared.kube.clone());
        api.get_opt(name)
            .await
            .map_err(|error| Error::kube("read the object", &error))
    }

    fn forget(&self, name: &str) {
        self.limiter.forget(name);
        self.requeue.forget(name);
        self.shared.dependencies.forget(&self.waker.dependent(name));
    }
}
