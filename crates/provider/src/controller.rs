//! Turns watches and timers into passes, for each kind.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::BoxFuture;
use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt};
use k8s_openapi::jiff::Timestamp;
use kube::core::ApiResource;
use kube::runtime::controller::{Action, Controller};
use kube::runtime::reflector::{self, ObjectRef, Store};
use kube::{Api, Resource, ResourceExt};
use prometheus_client::registry::Registry;
use slipway_api::Reason;
use slipway_api::provider::{Managed, POLL_INTERVAL, ProviderConfig};
use slipway_api::settings::WorkspaceProvider;
use tokio::sync::{oneshot, watch as signal};
use tokio::task::JoinSet;
use tracing::Instrument;

use super::config::{ConfigKeeper, Users};
use super::dependencies::Waker;
use super::health::Health;
use super::metrics::Metrics;
use super::options::parse_duration;
use super::pace::Pace;
use super::pass::{self, Outcome, within};
use super::shared::Shared;
use super::watch::{self, Watched};
use super::workspaces::Workspaces;
use super::{Context, Error, Kind, Options};

/// Turns true when the provider is to stop.
pub(super) type Stop = signal::Receiver<bool>;

/// Everything that runs while the provider leads. Nothing starts before [`Self::run`].
pub(super) struct Controllers {
    /// The metrics of the loop and of the kinds added so far.
    pub registry: Registry,
    pub(super) options: Options,
    stop: Stop,
    shared: Arc<Shared>,
    metrics: Metrics,
    configs: ConfigKeeper,
    watches: Vec<BoxFuture<'static, ()>>,
    caches_filled: Vec<BoxFuture<'static, ()>>,
    loops: Vec<BoxFuture<'static, ()>>,
}

impl Controllers {
    pub fn new(kube: kube::Client, options: Options, stop: Stop) -> Self {
        let mut registry = Registry::with_prefix("slipway");
        let metrics = Metrics::new(&mut registry);
        let (store, writer) = reflector::store();
        let shared = Arc::new(Shared::new(kube, store.clone(), options.service_account_token.clone()));
        shared.keeper.schedule.register_metric(&mut registry);
        let configs = ConfigKeeper::new(shared.clone(), store.clone(), &options);
        let (listed, secrets_listed) = oneshot::channel();
        let workspaces = [WorkspaceProvider::OpenTofu, WorkspaceProvider::Terraform]
            .map(|runner| Workspaces::new(shared.clone(), runner, options.timeout).run(stop.clone()).boxed());
        Self {
            watches: vec![configs.watch(writer).boxed(), watch::secrets(shared.clone(), listed).boxed()],
            caches_filled: vec![filled(store), secrets_listed.map(drop).boxed()],
            loops: workspaces.into(),
            registry,
            options,
            stop,
            shared,
            metrics,
            configs,
        }
    }

    pub fn add<K: Kind>(&mut self, kind: K) {
        let (store, writer) = reflector::store::<K::Resource>();
        let (waker, woken) = Waker::new(&K::Resource::kind(&()));
        self.metrics.count_objects(&store);
        kind.register_metrics(&mut self.registry, &store);
        self.shared.keeper.users.add::<K>(&store);
        self.configs.count(Users::of(&store));
        let runner = Arc::new(Runner {
            kind,
            waker,
            pace: Pace::new(self.options.concurrency),
            shared: self.shared.clone(),
            metrics: self.metrics.clone(),
            options: self.options.clone(),
        });

        let (watcher, configs) = (runner.clone(), self.configs.waker());
        let changed = move |old: Option<&K::Resource>, new: Option<&K::Resource>| {
            match (old, new) {
                (_, Some(new)) => watcher.waker.wake(new.name_any()),
                (Some(old), None) => watcher.forget(&old.name_any()),
                (None, None) => {}
            }
            let [old, new] = [old, new].map(|user| user.map(|user| user.managed().provider_config_ref.name.clone()));
            if old != new {
                old.into_iter().chain(new).for_each(|config| configs.wake(config));
            }
        };
        self.watches.push(watch::mirror(self.shared.clone(), writer, changed).boxed());
        self.caches_filled.push(filled(store.clone()));
        self.loops.push(runner.run(store, woken, self.stop.clone()).boxed());
    }

    pub fn health(&self) -> Arc<Health> {
        self.shared.health.clone()
    }

    /// The kinds that the API server must serve before [`Self::run`].
    pub fn resources(&self) -> Vec<ApiResource> {
        self.configs.user_kinds().cloned().chain([ApiResource::erase::<ProviderConfig>(&())]).collect()
    }

    /// Runs until told to stop and the passes under way have ended. `false` means that a task died.
    pub async fn run(self) -> bool {
        let Self { watches, caches_filled, loops, configs, stop, .. } = self;
        let mut watches: JoinSet<()> = watches.into_iter().collect();
        let work = async {
            // A pass over half-filled caches would miscount a ProviderConfig's users, or miss a Secret's change.
            tokio::select! {
                _ = futures::future::join_all(caches_filled) => tracing::info!("started"),
                () = stopped(stop.clone()) => return true,
            }
            let mut loops: JoinSet<()> = loops.into_iter().chain([configs.run(stop).boxed()]).collect();
            while let Some(ended) = loops.join_next().await {
                if ended.is_err() {
                    return false;
                }
            }
            true
        };
        tokio::select! {
            clean = work => clean,
            _ = watches.join_next() => false,
        }
    }
}

fn filled<R: Watched>(store: Store<R>) -> BoxFuture<'static, ()> {
    async move { drop(store.wait_until_ready().await) }.boxed()
}

pub(super) async fn stopped(mut stop: Stop) {
    drop(stop.wait_for(|stop| *stop).await);
}

/// Calls `pass` for each name that is woken or falls due, never twice at once for one name.
pub(super) async fn schedule<R: Watched, F: Future<Output = Action> + Send + 'static>(
    store: Store<R>,
    woken: BoxStream<'static, String>,
    stop: impl Future<Output = ()> + Send + Sync + 'static,
    pass: impl Fn(Arc<R>) -> F,
) {
    Controller::for_stream(stream::pending(), store)
        .reconcile_on(woken.map(|name| ObjectRef::new(&name)))
        .graceful_shutdown_on(stop)
        .run(
            |object, _| {
                let span = tracing::info_span!("pass", kind = %R::kind(&()), object = object.name_any());
                pass(object).instrument(span).map(Ok::<_, Infallible>)
            },
            |_, never, _| match *never {},
            Arc::new(()),
        )
        // All that is left to report is a name whose object has gone.
        .for_each(|_| async {})
        .await;
}

struct Runner<K> {
    kind: K,
    waker: Waker,
    pace: Pace,
    shared: Arc<Shared>,
    metrics: Metrics,
    options: Options,
}

impl<K: Kind> Runner<K> {
    async fn run(self: Arc<Self>, store: Store<K::Resource>, woken: BoxStream<'static, String>, stop: Stop) {
        let woken = stream::select(woken, self.kind.wakes(&self.shared.kube, &store)).boxed();
        let runner = self.clone();
        let stop = stopped(stop).map(move |()| runner.pace.stop());
        schedule(store, woken, stop, move |object| self.clone().visit(object)).await;
    }

    async fn visit(self: Arc<Self>, cached: Arc<K::Resource>) -> Action {
        let name = cached.name_any();
        let asked = cached.annotations().get(POLL_INTERVAL).and_then(|text| parse_duration(text).ok());
        let poll = asked.map_or(self.options.poll_interval, |asked| asked.max(Duration::from_secs(1)));
        let mut wake_at = None;
        // The pass is allocated only when its turn comes, so that a long queue stays small.
        let pass = async { Box::pin(self.pass(&name, &mut wake_at)).await };
        let wait = match self.pace.in_turn(&name, pass).await {
            Some(Ok(Outcome::Settled)) => self.pace.settled(&name, poll),
            Some(Ok(Outcome::Unfinished)) => self.pace.unsettled(&name, Reason::Unfinished, poll),
            Some(Err(error)) => self.pace.unsettled(&name, error.reason, poll),
            Some(Ok(Outcome::Released)) => {
                self.forget(&name);
                return Action::await_change();
            }
            Some(Ok(Outcome::Paused)) | None => return Action::await_change(),
        };
        let asked = wake_at.map(|time| Duration::try_from(time.duration_since(Timestamp::now())).unwrap_or_default());
        Action::requeue(asked.map_or(wait, |asked| asked.min(wait)))
    }

    async fn pass(&self, name: &str, wake_at: &mut Option<Timestamp>) -> Result<Outcome, Error> {
        let started = Instant::now();
        // The cache can lag behind our own last write, and a pass must not repeat what that write recorded.
        let api = Api::<K::Resource>::all(self.shared.kube.clone());
        let read = api.get_opt(name).map(|read| read.map_err(|error| Error::kube("read the object", &error)));
        let result = match within(self.options.timeout, read).await {
            Ok(Some(resource)) => {
                let mut cx =
                    Context::new(resource, self.shared.clone(), self.waker.dependent(name), self.options.timeout);
                cx.last_reason = self.pace.last_reason(name);
                let result = pass::run(&self.kind, &mut cx).await;
                *wake_at = cx.wake_at;
                result
            }
            Ok(None) => Ok(Outcome::Released),
            Err(error) => {
                tracing::warn!(reason = error.reason.as_str(), "{error}");
                Err(error)
            }
        };
        tracing::debug!(?result, "pass ended");
        self.metrics.record_pass(&K::Resource::kind(&()), &result, started.elapsed());
        result
    }

    fn forget(&self, name: &str) {
        self.pace.forget(name);
        self.shared.dependencies.forget(&self.waker.dependent(name));
    }
}
