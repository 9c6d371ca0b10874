//! Keeps each ProviderConfig from being deleted while it is used, and its token from lapsing while it is not.
//!
//! Users are counted directly. Crossplane's ProviderConfigUsage objects would do worse: a foreground deletion removes
//! them first, just when the ProviderConfig is needed to clean up.

use std::sync::Arc;
use std::time::Duration;

use futures::stream::BoxStream;
use kube::api::{DynamicObject, ListParams, Patch, PatchParams};
use kube::core::ApiResource;
use kube::runtime::controller::Action;
use kube::runtime::reflector::Store;
use kube::runtime::reflector::store::Writer;
use kube::{Api, ResourceExt};
use serde_json::json;
use slipway_api::Reason;
use slipway_api::provider::{Managed, ProviderConfig, ProviderConfigStatus, VaultAuth};
use slipway_clients::lenient::Lenient;

use super::controller::{Stop, schedule, stopped};
use super::dependencies::{Dependency, Waker};
use super::pace::jitter;
use super::pass::within;
use super::shared::Shared;
use super::status::{Draft, Verdict};
use super::{Error, Options, watch};

const FINALIZER: &str = "in-use.crossplane.io";
const RETRY: Duration = Duration::from_secs(5);
/// A rest after each status write, so that a thousand new users make a few writes.
const REST: Duration = Duration::from_secs(1);

/// The objects of one kind, as users of ProviderConfigs.
pub(super) struct Users {
    kind: ApiResource,
    count: Box<dyn Fn(&str) -> usize + Send + Sync>,
}

impl Users {
    pub fn of<R: Managed>(store: &Store<R>) -> Self {
        let store = store.clone();
        let count =
            move |config: &str| store.state_filter(|user| user.managed().provider_config_ref.name == config).len();
        Self { kind: ApiResource::erase::<R>(&()), count: Box::new(count) }
    }
}

pub(super) struct ConfigKeeper {
    keeper: Keeper,
    store: Store<ProviderConfig>,
    woken: BoxStream<'static, String>,
}

struct Keeper {
    shared: Arc<Shared>,
    waker: Waker,
    users: Vec<Users>,
    options: Options,
}

impl ConfigKeeper {
    pub fn new(shared: Arc<Shared>, store: Store<ProviderConfig>, options: &Options) -> Self {
        let (waker, woken) = Waker::new("ProviderConfig");
        Self { keeper: Keeper { shared, waker, users: Vec::new(), options: options.clone() }, store, woken }
    }

    pub fn count(&mut self, users: Users) {
        self.keeper.users.push(users);
    }

    pub fn user_kinds(&self) -> impl Iterator<Item = &ApiResource> {
        self.keeper.users.iter().map(|users| &users.kind)
    }

    pub fn waker(&self) -> Waker {
        self.keeper.waker.clone()
    }

    pub fn watch(&self, writer: Writer<ProviderConfig>) -> impl Future<Output = ()> + use<> {
        let (shared, waker) = (self.keeper.shared.clone(), self.waker());
        watch::mirror(shared.clone(), writer, move |old, new| {
            let Some(name) = new.or(old).map(ResourceExt::name_any) else { return };
            if new.is_none() {
                shared.config_deleted(&name);
                shared.dependencies.forget(&waker.dependent(&name));
            }
            if old.map(|old| &old.spec) != new.map(|new| &new.spec) {
                shared.dependencies.changed(&Dependency::Config(name.clone()));
            }
            waker.wake(name);
        })
    }

    pub async fn run(self, stop: Stop) {
        let keeper = Arc::new(self.keeper);
        schedule(self.store, self.woken, stopped(stop), move |config| keeper.clone().visit(config.name_any())).await;
    }
}

impl Keeper {
    async fn visit(self: Arc<Self>, name: String) -> Action {
        within(self.options.timeout, self.pass(&name)).await.unwrap_or_else(|error| {
            tracing::warn!(reason = error.reason.as_str(), "{error}");
            Action::requeue(jitter(RETRY.min(self.options.poll_interval)))
        })
    }

    async fn pass(&self, name: &str) -> Result<Action, Error> {
        let protected = self.protect(name).await.map_err(|error| Error::kube("update the ProviderConfig", &error))?;
        let Some(config) = protected else { return Ok(Action::await_change()) };
        let mut next = jitter(self.options.poll_interval);
        // The other methods can log in again when they are next needed. A lapsed token is lost.
        if matches!(config.spec.vault.auth, VaultAuth::Token(_)) {
            let session = self.shared.vault(&config, &self.waker.dependent(name)).await?;
            next = session.keep_alive().await?.map_or(next, |due| due.max(REST).min(next));
        }
        Ok(Action::requeue(next))
    }

    /// Brings the finalizer and the status up to date. `None` means that the ProviderConfig is gone, or free to go.
    async fn protect(&self, name: &str) -> kube::Result<Option<ProviderConfig>> {
        let api = Api::<ProviderConfig>::all(self.shared.kube.clone());
        let Some(config) = api.get_opt(name).await? else { return Ok(None) };
        let deleting = config.metadata.deletion_timestamp.is_some();
        let mut users = self.users.iter().map(|users| (users.count)(name)).sum();
        if deleting && users == 0 {
            users = self.count_uncached(name).await?;
        }

        let keep = !deleting || users > 0;
        let (ours, mut finalizers): (Vec<_>, Vec<_>) =
            config.finalizers().iter().map(String::as_str).partition(|finalizer| *finalizer == FINALIZER);
        if (ours.is_empty() && !deleting) || (!ours.is_empty() && !keep) {
            finalizers.extend(keep.then_some(FINALIZER));
            let patch = json!({"metadata": {"finalizers": finalizers, "resourceVersion": config.resource_version()}});
            api.patch(name, &PatchParams::default(), &Patch::Merge(patch)).await?;
        }
        if !keep {
            return Ok(None);
        }

        let mut draft =
            Draft::new(config.status.as_ref().map_or(&[], |old| &old.conditions), config.metadata.generation);
        if deleting {
            let message = "deletion waits until no object names this ProviderConfig";
            draft.set("Terminating", Verdict { holds: true, reason: Reason::InUse, message });
        }
        let status = ProviderConfigStatus { users: users.try_into().unwrap_or(i64::MAX), conditions: draft.conditions };
        if config.status.as_ref() != Some(&status) {
            api.patch_status(name, &PatchParams::default(), &Patch::Merge(json!({"status": status}))).await?;
            tokio::time::sleep(REST).await;
        }
        Ok(Some(config))
    }

    /// A user made a moment ago may not be in the caches yet, and a deletion cannot be undone.
    async fn count_uncached(&self, name: &str) -> kube::Result<usize> {
        let mut count = 0;
        for users in &self.users {
            let api = Api::<Lenient<DynamicObject>>::all_with(self.shared.kube.clone(), &users.kind);
            let mut page = ListParams::default().limit(watch::PAGE_SIZE);
            loop {
                let list = api.list(&page).await?;
                let names_it = |user: &DynamicObject| user.data["spec"]["providerConfigRef"]["name"] == name;
                count += list.iter().filter(|user| user.object.as_ref().is_none_or(names_it)).count();
                match list.metadata.continue_.filter(|token| !token.is_empty()) {
                    Some(token) => page = page.continue_token(&token),
                    None => break,
                }
            }
        }
        Ok(count)
    }
}
