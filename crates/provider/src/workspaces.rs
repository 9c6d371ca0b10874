//! Wakes the Workspaces that Slipway composed, so that their runner can check settled ones rarely.
//!
//! The runner watches only a Workspace's spec, labels and annotations. So each reason to run becomes a change of an
//! annotation. The function cannot do this: it has no clock, and it does not run during a teardown.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::StreamExt;
use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::jiff::Timestamp;
use kube::api::{DynamicObject, Patch, PatchParams};
use kube::core::{ApiResource, GroupVersionKind};
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::{self, Event};
use kube::{Api, ResourceExt};
use serde_json::{Value, json};
use slipway_api::provider::{POLL_INTERVAL, RESUMABLE, SecretRef};
use slipway_api::settings::WorkspaceProvider;
use slipway_api::short_digest;
use slipway_blueprint::CLUSTER_LABEL;
use slipway_clients::lenient::{Lenient, Named};

use super::controller::{Stop, stopped};
use super::dependencies::{Dependency, Waker};
use super::options::parse_duration;
use super::pass::within;
use super::shared::Shared;
use super::{Error, watch};

/// The runner sets this before a first apply. If it is stopped during that apply, it waits until someone removes it.
const CREATE_PENDING: &str = "crossplane.io/external-create-pending";
const INTERRUPTED: &str = "cannot determine creation result";
/// A digest of the versions of the Secrets that the Workspace reads.
const SECRET_VERSIONS: &str = "slipway.crossplane.io/secret-versions";
const WOKEN: &str = "slipway.crossplane.io/woken";

/// A Workspace holds a whole module, so a page is kept short.
const PAGE_SIZE: u32 = 50;
const TICK: Duration = Duration::from_secs(1);
const RETRY: Duration = Duration::from_secs(10);

/// All of a Workspace that decides whether to wake it.
#[derive(PartialEq)]
struct Summary {
    /// Whether a first apply was interrupted, and it is safe to go on.
    must_resume: bool,
    secrets: BTreeSet<(String, String)>,
    secret_versions: Option<String>,
    /// `None` while it fails, since the runner then retries by itself.
    poll_interval: Option<Duration>,
}

impl Summary {
    fn of(workspace: &DynamicObject) -> Self {
        let list = |pointer: &str| workspace.data.pointer(pointer).and_then(Value::as_array).into_iter().flatten();
        let synced = list("/status/conditions").find(|condition| condition["type"] == "Synced").unwrap_or(&Value::Null);
        let annotations = workspace.annotations();
        let sources = list("/spec/forProvider/env").chain(list("/spec/forProvider/varFiles"));
        let secrets = sources
            .map(|source| &source["secretKeyRef"])
            .filter_map(|secret| Some((secret["namespace"].as_str()?.to_owned(), secret["name"].as_str()?.to_owned())));
        let asked = annotations.get(POLL_INTERVAL).and_then(|text| parse_duration(text).ok());
        let is_interrupted = annotations.contains_key(CREATE_PENDING)
            && synced["message"].as_str().is_some_and(|message| message.contains(INTERRUPTED));
        let module = workspace.data["spec"]["forProvider"]["module"].as_str().unwrap_or_default();
        Self {
            must_resume: is_interrupted
                && (module.contains(RESUMABLE) || workspace.metadata.deletion_timestamp.is_some()),
            secrets: secrets.collect(),
            secret_versions: annotations.get(SECRET_VERSIONS).cloned(),
            poll_interval: asked.filter(|_| synced["status"] == "True"),
        }
    }
}

struct Tracked {
    summary: Summary,
    next_poll: Option<Instant>,
    /// When to look at it next, apart from polls.
    next_look: Option<Instant>,
}

pub(super) struct Workspaces {
    shared: Arc<Shared>,
    api: Api<Lenient<DynamicObject>>,
    timeout: Duration,
    tracked: BTreeMap<String, Tracked>,
}

impl Workspaces {
    pub fn new(shared: Arc<Shared>, runner: WorkspaceProvider, timeout: Duration) -> Self {
        let (group, version) = runner.api_version().split_once('/').unwrap_or_default();
        let kind = ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, "Workspace"));
        Self { api: Api::all_with(shared.kube.clone(), &kind), shared, timeout, tracked: BTreeMap::new() }
    }

    pub async fn run(mut self, stop: Stop) {
        let (waker, mut woken) = Waker::new(self.api.resource_url());
        let config = watcher::Config::default().labels(CLUSTER_LABEL).page_size(PAGE_SIZE);
        let mut events = watcher::watcher(self.api.clone(), config).default_backoff().boxed();
        let (mut stop, mut tick) = (std::pin::pin!(stopped(stop)), tokio::time::interval(TICK));
        loop {
            tokio::select! {
                () = &mut stop => return,
                Some(event) = events.next() => self.note(event, &waker),
                Some(name) = woken.next() => self.look_soon(&name),
                _ = tick.tick() => self.look_at_due(&waker).await,
            }
        }
    }

    fn note(&mut self, event: watcher::Result<Event<Lenient<DynamicObject>>>, waker: &Waker) {
        // A hub has one of the two runners, or neither.
        if event.as_ref().is_err_and(watch::is_not_served) {
            return self.shared.health.watch_worked(self.api.resource_url());
        }
        self.shared.health.note(self.api.resource_url(), &event);
        let Some(Ok(event)) = event.map(|event| watch::readable(event, "Workspace")).transpose() else { return };
        match event {
            Event::Apply(workspace) | Event::InitApply(workspace) => {
                let (summary, now) = (Summary::of(&workspace), Instant::now());
                let known = self.tracked.get(&workspace.name_any());
                if known.is_none_or(|known| known.summary != summary) {
                    let next_poll = summary.poll_interval.map(|interval| now + interval);
                    self.tracked.insert(workspace.name_any(), Tracked { summary, next_poll, next_look: Some(now) });
                }
            }
            Event::Delete(workspace) => {
                self.tracked.remove(&workspace.name_any());
                self.shared.dependencies.forget(&waker.dependent(&workspace.name_any()));
            }
            Event::Init => self.tracked.clear(),
            Event::InitDone => {}
        }
    }

    fn look_soon(&mut self, name: &str) {
        if let Some(tracked) = self.tracked.get_mut(name) {
            tracked.next_look = Some(Instant::now());
        }
    }

    async fn look_at_due(&mut self, waker: &Waker) {
        let now = Instant::now();
        let is_due = |time: Option<Instant>| time.is_some_and(|time| time <= now);
        for (name, tracked) in &mut self.tracked {
            let is_poll_due = is_due(tracked.next_poll);
            if !is_poll_due && !is_due(tracked.next_look) {
                continue;
            }
            for (namespace, secret) in tracked.summary.secrets.clone() {
                let secret = Dependency::Secret(SecretRef { namespace, name: secret });
                self.shared.dependencies.note(secret, &waker.dependent(name));
            }
            let look = wake_if_needed(&self.api, &self.shared.kube, name, &tracked.summary, is_poll_due);
            let outcome = within(self.timeout, look).await;
            if let Err(error) = &outcome {
                tracing::warn!(kind = "Workspace", object = name, reason = error.reason.as_str(), "{error}");
            }
            tracked.next_look = outcome.is_err().then_some(now + RETRY);
            if is_poll_due {
                tracked.next_poll = tracked.summary.poll_interval.map(|interval| now + interval);
            }
        }
    }
}

async fn wake_if_needed(
    api: &Api<Lenient<DynamicObject>>,
    kube: &kube::Client,
    name: &str,
    summary: &Summary,
    is_poll_due: bool,
) -> Result<(), Error> {
    let mut annotations = BTreeMap::new();
    let versions = secret_versions(kube, &summary.secrets).await?;
    if versions != summary.secret_versions {
        annotations.insert(SECRET_VERSIONS, versions);
    }
    if summary.must_resume {
        annotations.insert(CREATE_PENDING, None);
        tracing::info!(kind = "Workspace", object = name, "resuming a first apply that was interrupted");
    }
    // The runner ignores the removal above.
    if summary.must_resume || is_poll_due {
        annotations.insert(WOKEN, Some(Timestamp::now().to_string()));
    }
    if annotations.is_empty() {
        return Ok(());
    }
    let patch = Patch::Merge(json!({"metadata": {"annotations": annotations}}));
    let patched = api.patch(name, &PatchParams::default(), &patch).await;
    patched.map(drop).map_err(|error| Error::kube(format_args!("wake Workspace {name}"), &error))
}

/// `None` for a Workspace that reads no Secret.
async fn secret_versions(kube: &kube::Client, secrets: &BTreeSet<(String, String)>) -> Result<Option<String>, Error> {
    let mut versions = Vec::new();
    for (namespace, name) in secrets {
        let found = Api::<Named<Secret>>::namespaced(kube.clone(), namespace).get_opt(name).await;
        let found = found.map_err(|error| Error::kube(format_args!("read Secret {namespace}/{name}"), &error))?;
        versions.push(found.and_then(|secret| secret.resource_version()).unwrap_or_default());
    }
    Ok((!versions.is_empty()).then(|| short_digest(&versions.join(" "))))
}
