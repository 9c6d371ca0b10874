//! A stand-in for OpenShift Cluster Manager (OCM) and for Red Hat's token endpoint.
//!
//! OCM's server is closed, so this follows what its clients and their tests expect of it. Objects
//! are kept by their paths under `/api/clusters_mgmt/v1/`. Upgrades are only scheduled, until
//! `finish_upgrades`.
//!
//! An install or an uninstall runs for a second unless it is held. Clients poll only every few
//! minutes, so a GET of the cluster waits for that second to pass. To see `installing` or
//! `uninstalling` in a GET, hold the cluster.
//!
//! Tests share one stand-in, so each fault is set for the clusters whose names start with a prefix,
//! and `None` or `false` lifts it.

mod catalog;
mod clusters;
mod error;
mod logins;
mod objects;
mod pools;
mod server;
mod upgrades;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::{Context, Result};
use serde_json::{Value, json};

pub use self::clusters::{Urls, plain as plain_cluster};
use crate::kube::text;
use crate::openshift::background::Background;
pub use crate::stand_in::Outage;
use crate::stand_in::{ByPrefix, Hook, Secrets, listen, lock};
use crate::traffic::Traffic;

pub const CLIENT_ID: &str = "platform-service-account";
const STRANGER_CLIENT_ID: &str = "account-of-another-organisation";

/// Clones are handles to the same stand-in, which stops when the last is dropped.
#[derive(Clone)]
pub struct Ocm {
    url: String,
    state: Shared,
    _thread: Arc<Background>,
}

type Shared = Arc<Mutex<State>>;

#[derive(Default)]
struct State {
    secrets: Secrets,
    objects: BTreeMap<String, Value>,
    /// The paths of the clusters whose install or uninstall is running.
    moving: BTreeSet<String>,
    faults: ByPrefix<Faults>,
    on_install: Option<Hook<Urls>>,
    /// The cluster's name, which is empty for other objects, and the line that `Ocm::writes` gives.
    writes: Vec<(String, String)>,
    requests: usize,
    traffic: Traffic,
}

#[derive(Default)]
struct Faults {
    refused_machine_type: Option<String>,
    create_refusal: Option<String>,
    update_refusal: Option<String>,
    install_failure: Option<String>,
    pool_delete_refusal: Option<String>,
    loses_create_replies: bool,
    outage: Option<Outage>,
    is_held: bool,
}

/// Starting, and reaching the stand-in.
impl Ocm {
    pub fn start() -> Result<Self> {
        let (listener, address) = listen()?;
        let mut state = State {
            objects: catalog::objects(),
            ..State::default()
        };
        state.secrets.add(CLIENT_ID);
        let state = Arc::new(Mutex::new(state));
        let shared = Arc::clone(&state);
        let thread = Background::spawn("OCM", move || server::run(listener, shared))?;
        Ok(Self {
            url: format!("http://{address}"),
            state,
            _thread: Arc::new(thread),
        })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn token_url(&self) -> String {
        format!("{}{}", self.url, server::TOKEN_PATH)
    }

    /// The environment that points Red Hat's client here.
    pub fn env(&self) -> Vec<(String, String)> {
        vec![
            ("RHCS_URL".into(), self.url.clone()),
            ("RHCS_TOKEN_URL".into(), self.token_url()),
        ]
    }

    /// Sets a new cluster's URLs. The hook is called once for each install that succeeds, and may
    /// block.
    pub fn on_install(&self, hook: impl Fn(&str) -> Urls + Send + Sync + 'static) {
        self.state().on_install = Some(Arc::new(hook));
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }
}

/// The platform's service account.
impl Ocm {
    /// The login, with its newest secret.
    pub fn login_json(&self) -> String {
        self.login_of(CLIENT_ID)
    }

    /// The login of a service account in the platform's organisation, which is made if it is new.
    pub fn login_of(&self, client_id: &str) -> String {
        let secret = self.state().secrets.newest_or_new(client_id);
        json!({"clientId": client_id, "clientSecret": secret}).to_string()
    }

    /// A login of another organisation, to which every cluster looks as if it did not exist.
    pub fn stranger_login(&self) -> String {
        self.login_of(STRANGER_CLIENT_ID)
    }

    /// Returns a login with a new secret. The older ones stay valid.
    pub fn add_platform_secret(&self) -> String {
        self.state().secrets.add(CLIENT_ID);
        self.login_json()
    }

    /// Leaves only the newest secret valid. Tokens that were already issued still work.
    pub fn revoke_old_platform_secrets(&self) {
        self.state().secrets.keep_newest(CLIENT_ID);
    }

    /// Returns a login with a new secret, and revokes the older ones.
    pub fn rotate_platform_secret(&self) -> String {
        let login = self.add_platform_secret();
        self.revoke_old_platform_secrets();
        login
    }
}

/// Faults.
impl Ocm {
    /// Refuses new clusters and new pools of this machine type.
    pub fn refuse_machine_type(&self, prefix: &str, machine_type: Option<&str>) {
        self.state().faults.at(prefix).refused_machine_type = machine_type.map(Into::into);
    }

    /// Refuses new clusters with 400 and this reason.
    pub fn refuse_creates(&self, prefix: &str, reason: Option<&str>) {
        self.state().faults.at(prefix).create_refusal = reason.map(Into::into);
    }

    /// Accepts new clusters, and answers 504 as a gateway in between would.
    pub fn lose_create_replies(&self, prefix: &str, are_lost: bool) {
        self.state().faults.at(prefix).loses_create_replies = are_lost;
    }

    /// Refuses changes of a cluster and of its parts, with 400 and this reason.
    pub fn refuse_updates(&self, prefix: &str, reason: Option<&str>) {
        self.state().faults.at(prefix).update_refusal = reason.map(Into::into);
    }

    /// Ends installs in the state `error`, with this `provision_error_message`. It can be set while
    /// they are held.
    pub fn fail_installs(&self, prefix: &str, message: Option<&str>) {
        self.state().faults.at(prefix).install_failure = message.map(Into::into);
    }

    /// Refuses to delete pools, with 400 and this reason.
    pub fn refuse_pool_deletes(&self, prefix: &str, reason: Option<&str>) {
        self.state().faults.at(prefix).pool_delete_refusal = reason.map(Into::into);
    }

    /// Keeps installs and uninstalls running.
    pub fn hold(&self, prefix: &str, is_held: bool) {
        self.state().faults.at(prefix).is_held = is_held;
    }

    /// Affects the calls about these clusters. The empty prefix affects every call but those for
    /// tokens.
    pub fn set_outage(&self, prefix: &str, outage: Option<Outage>) {
        self.state().faults.at(prefix).outage = outage;
    }

    /// Lifts every fault that was set with exactly this prefix.
    pub fn lift_faults(&self, prefix: &str) {
        self.state().faults.lift(prefix);
    }
}

/// Looking at clusters, and changing them as an outsider. None of this counts as a request or a
/// write.
///
/// A `path` starts at the cluster, such as `node_pools/workers-0`. The empty path is the cluster
/// itself.
impl Ocm {
    pub fn cluster(&self, name: &str) -> Option<Value> {
        self.state().cluster_named(name).cloned()
    }

    pub fn names(&self) -> Vec<String> {
        let mut names: Vec<_> = self
            .state()
            .members("clusters")
            .map(|cluster| text(&cluster["name"]).into())
            .collect();
        names.sort();
        names
    }

    /// Null if there is none.
    pub fn get(&self, name: &str, path: &str) -> Value {
        let state = self.state();
        state
            .full_path(name, path)
            .and_then(|path| state.objects.get(&path).cloned())
            .unwrap_or_default()
    }

    /// The members of a list, such as `node_pools` or `identity_providers`.
    pub fn list(&self, name: &str, path: &str) -> Vec<Value> {
        let state = self.state();
        state
            .full_path(name, path)
            .map(|path| state.members(&path).cloned().collect())
            .unwrap_or_default()
    }

    /// Patches an object, with none of the API's checks.
    pub fn edit(&self, name: &str, path: &str, patch: Value) -> Result<()> {
        let mut state = self.state();
        let object = state
            .full_path(name, path)
            .and_then(|path| state.objects.get_mut(&path));
        objects::update(
            object.with_context(|| format!("OCM has no {name}/{path}"))?,
            patch,
        );
        Ok(())
    }

    /// Makes an object, and all that is under it, vanish at once.
    pub fn remove(&self, name: &str, path: &str) {
        let mut state = self.state();
        if let Some(path) = state.full_path(name, path) {
            state.remove(&path);
        }
    }

    /// Adds somebody else's ready cluster. `patch` is merged into a plain hosted one, and the hook
    /// is not called.
    pub fn plant(&self, name: &str, patch: Value) {
        let mut cluster = clusters::plain(name);
        objects::update(&mut cluster, patch);
        let mut state = self.state();
        let path = state.store_cluster(cluster);
        state.finish_install(&path, Ok(Urls::fake(name)));
    }

    /// Whether this user is one of the cluster's admins, and has this password.
    pub fn accepts_admin(&self, name: &str, username: &str, password: &str) -> bool {
        let hashes = {
            let state = self.state();
            let path = state.full_path(name, "");
            path.map(|path| state.admin_hashes(&path, username))
        };
        let is_right = |hash: &String| bcrypt::verify(password, hash).unwrap_or(false);
        hashes.iter().flatten().any(is_right)
    }

    /// Puts a cluster into a state such as `hibernating`, where it stays.
    pub fn set_state(&self, name: &str, state: &str) -> Result<()> {
        self.edit(
            name,
            "",
            json!({"state": state, "status": {"state": state}}),
        )
    }

    /// Sets the one reason for which Red Hat limits its support, or takes it away.
    pub fn limit_support(&self, name: &str, summary: Option<&str>) -> Result<()> {
        const REASON: &str = "limited_support_reasons/reason";
        self.remove(name, REASON);
        if let Some(summary) = summary {
            let mut state = self.state();
            let path = state.full_path(name, REASON).context("no such cluster")?;
            state
                .objects
                .insert(path, json!({"id": "reason", "summary": summary}));
        }
        let count = u8::from(summary.is_some());
        self.edit(
            name,
            "",
            json!({"status": {"limited_support_reason_count": count}}),
        )
    }

    /// Adds a VPC that `aws_inquiries/vpcs` finds. A subnet is its id, its zone and its range.
    pub fn add_vpc(&self, region: &str, id: &str, subnets: &[[&str; 3]]) {
        let subnets = subnets.iter().map(|[id, zone, range]| json!({"subnet_id": id, "availability_zone": zone, "cidr_block": range}));
        let vpc = json!({"id": id, "aws_subnets": Vec::from_iter(subnets)});
        self.state()
            .objects
            .insert(format!("vpcs/{region}/{id}"), vpc);
    }

    /// Gives the upgrades of these clusters that have not ended a state such as `started` or `failed`.
    pub fn set_upgrade_state(&self, prefix: &str, value: &str, description: &str) {
        let mut state = self.state();
        for path in state.pending_upgrades(prefix) {
            let new = json!({"value": value, "description": description});
            state.objects.entry(path).and_modify(|it| it["state"] = new);
        }
    }

    pub fn oidc_config_ids(&self) -> Vec<String> {
        let state = self.state();
        let configs = state.members("oidc_configs");
        configs.map(|config| text(&config["id"]).into()).collect()
    }

    pub fn oidc_configs(&self) -> usize {
        self.state().members("oidc_configs").count()
    }

    /// Completes the scheduled upgrades of these clusters and of their pools.
    pub fn finish_upgrades(&self, prefix: &str) {
        self.state().finish_upgrades(prefix);
    }

    /// Every accepted write to these clusters, oldest first, such as `POST prod` or
    /// `PATCH prod/node_pools/gpu`.
    ///
    /// An OIDC config belongs to no cluster, so only the empty prefix shows `POST oidc_configs`.
    pub fn writes(&self, prefix: &str) -> Vec<String> {
        self.state()
            .writes
            .iter()
            .filter(|(name, _)| name.starts_with(prefix))
            .map(|(_, line)| line.clone())
            .collect()
    }

    /// The requests to the API. Those for tokens are not among them.
    pub fn traffic(&self) -> Traffic {
        self.state().traffic.clone()
    }

    /// The number of requests of any kind so far.
    pub fn requests(&self) -> usize {
        self.state().requests
    }
}
