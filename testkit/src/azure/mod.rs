//! A stand-in for Azure: Entra's token endpoint, Resource Manager for ARO clusters, and Blob
//! storage.
//!
//! A write is checked twice, as in Azure. Some faults refuse the request and leave nothing. Others
//! end the operation that the request started, and leave a `Failed` cluster. An operation runs for
//! a second unless it is held.
//!
//! Tests share one stand-in, so each fault is set for the clusters whose names start with a prefix,
//! and `None` or `false` lifts it. No two clusters may have the same client id, managed resource
//! group or domain.

mod blobs;
mod catalog;
mod cluster;
mod entra;
mod error;
mod operations;
mod resources;
mod server;

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::{Context, Result};
use serde_json::{Value, json};

pub use self::blobs::Blob;
pub use self::catalog::{OPERATORS, VERSIONS};
use self::cluster::Cluster;
pub use self::cluster::{Login, plain as plain_cluster};
pub use self::error::Error;
use self::operations::Operation;
use crate::openshift::background::Background;
use crate::pki::Ca;
use crate::process::Scratch;
pub use crate::stand_in::Outage;
use crate::stand_in::{ByPrefix, Hook, Secrets, listen, lock};
use crate::traffic::Traffic;

pub const TENANT_ID: &str = "7e4a4700-0000-4000-8000-000000000001";
/// The subscription in the platform's login. Clusters are accepted in any subscription.
pub const SUBSCRIPTION_ID: &str = "00000000-0000-0000-0000-000000000000";
pub const PLATFORM_CLIENT_ID: &str = "7e4a4700-0000-4000-8000-000000000002";
/// A principal that can log in, and has no role.
const STRANGER_CLIENT_ID: &str = "7e4a4700-0000-4000-8000-000000000004";

/// Clones are handles to the same stand-in, which stops when the last is dropped.
#[derive(Clone)]
pub struct Azure {
    state: Shared,
    server: Arc<Server>,
}

struct Server {
    address: SocketAddr,
    proxy: SocketAddr,
    ca: String,
    ca_file: PathBuf,
    _files: Scratch,
    _thread: Background,
}

type Shared = Arc<Mutex<State>>;

#[derive(Default)]
struct State {
    url: String,
    secrets: Secrets,
    /// The token that a client id's federated credential accepts.
    assertions: BTreeMap<String, String>,
    /// By resource id, in lower case.
    clusters: BTreeMap<String, Cluster>,
    operations: BTreeMap<String, Operation>,
    /// By container and name.
    blobs: BTreeMap<(String, String), Blob>,
    faults: ByPrefix<Faults>,
    on_install: Option<Hook<Login>>,
    /// The method and the cluster's name.
    writes: Vec<(String, String)>,
    requests: usize,
    traffic: Traffic,
}

#[derive(Default)]
struct Faults {
    restricted_size: Option<String>,
    withdrawn_version: Option<String>,
    create_refusal: Option<Error>,
    create_failure: Option<Error>,
    update_failure: Option<Error>,
    delete_failure: Option<Error>,
    outage: Option<Outage>,
    is_held: bool,
    is_busy: bool,
    is_hidden: bool,
    is_unregistered: bool,
    forced_tag: Option<(String, String)>,
}

/// Starting, and reaching the stand-in.
impl Azure {
    pub fn start() -> Result<Self> {
        let ((direct, address), (tunnel, proxy)) = (listen()?, listen()?);
        let identity = Ca::new("Azure stand-in")?.server_for(&server::HOSTS)?;
        let (files, tls) = (Scratch::new()?, identity.acceptor()?);
        let ca_file = files.write("ca.crt", &identity.ca)?;
        let mut state = State {
            url: format!("https://{address}"),
            ..State::default()
        };
        state.secrets.add(PLATFORM_CLIENT_ID);
        let state = Arc::new(Mutex::new(state));
        let shared = Arc::clone(&state);
        let thread = Background::spawn("Azure", move || server::run(direct, tunnel, tls, shared))?;
        let server = Server {
            address,
            proxy,
            ca: identity.ca,
            ca_file,
            _files: files,
            _thread: thread,
        };
        Ok(Self {
            state,
            server: Arc::new(server),
        })
    }

    /// Where Resource Manager and the token endpoint answer without the proxy.
    pub fn url(&self) -> String {
        self.state().url.clone()
    }

    /// The certificate that a client must trust, in PEM.
    pub fn ca(&self) -> &str {
        &self.server.ca
    }

    /// The environment that points Azure's clients here. Its proxy refuses every host but the
    /// stand-in's own.
    pub fn env(&self) -> Vec<(String, String)> {
        let (url, host, login) = (
            self.url(),
            self.server.address.to_string(),
            entra::AUTHORITY,
        );
        let (proxy, ca_file) = (
            format!("http://{}", self.server.proxy),
            self.server.ca_file.to_string_lossy(),
        );
        let variables = [
            ("ARM_METADATA_HOSTNAME", host.as_str()),
            ("ARM_METADATA_HOST", &host),
            ("ARM_RESOURCE_MANAGER_ENDPOINT", &url),
            ("ARM_RESOURCE_MANAGER_AUDIENCE", &url),
            ("ARM_ACTIVE_DIRECTORY_AUTHORITY_HOST", login),
            ("ARM_DISABLE_INSTANCE_DISCOVERY", "true"),
            // Microsoft's login library asks the real Entra about an unknown authority, unless it
            // is given a region.
            ("AZURE_REGIONAL_AUTHORITY_NAME", "local"),
            ("ARM_PROVIDER_ENHANCED_VALIDATION", "false"),
            ("ARM_USE_MSI", "false"),
            ("ARM_USE_CLI", "false"),
            ("ARM_USE_OIDC", "false"),
            ("ARM_USE_AKS_WORKLOAD_IDENTITY", "false"),
            ("SSL_CERT_FILE", &ca_file),
            ("HTTPS_PROXY", &proxy),
            ("NO_PROXY", "127.0.0.1,localhost"),
        ];
        variables
            .map(|(name, value)| (name.into(), value.into()))
            .into()
    }

    /// Sets what an install makes. The hook is called once for each install that succeeds, and may
    /// block.
    pub fn on_install(&self, hook: impl Fn(&str) -> Login + Send + Sync + 'static) {
        self.state().on_install = Some(Arc::new(hook));
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }
}

/// Service principals.
impl Azure {
    /// The platform's login, with its newest secret.
    pub fn login_json(&self) -> String {
        self.login_of(PLATFORM_CLIENT_ID)
    }

    /// The login of a principal with the platform's rights, which is made if it is new.
    pub fn login_of(&self, client_id: &str) -> String {
        let secret = self.state().secrets.newest_or_new(client_id);
        json!({"clientId": client_id, "clientSecret": secret, "tenantId": TENANT_ID, "subscriptionId": SUBSCRIPTION_ID})
            .to_string()
    }

    /// A login that Entra accepts, and to which Resource Manager answers only 403.
    pub fn stranger_login(&self) -> String {
        self.login_of(STRANGER_CLIENT_ID)
    }

    /// Lets a client id log in with this token as its `client_assertion`.
    pub fn trust_token(&self, client_id: &str, token: &str) {
        self.state()
            .assertions
            .insert(client_id.into(), token.into());
    }

    /// Returns a login with a new secret. The older ones stay valid.
    pub fn add_platform_secret(&self) -> String {
        self.state().secrets.add(PLATFORM_CLIENT_ID);
        self.login_json()
    }

    /// Leaves only the newest secret valid. Tokens that were already issued still work.
    pub fn revoke_old_platform_secrets(&self) {
        self.state().secrets.keep_newest(PLATFORM_CLIENT_ID);
    }

    /// Returns a login with a new secret, and revokes the older ones.
    pub fn rotate_platform_secret(&self) -> String {
        let login = self.add_platform_secret();
        self.revoke_old_platform_secrets();
        login
    }

    /// Sets the secrets that Entra knows for a client id. Until this is called for it, any secret
    /// is accepted.
    pub fn set_principal(&self, client_id: &str, secrets: &[&str]) {
        self.state().secrets.set(client_id, secrets);
    }
}

/// Faults. The failure of an operation is decided when it ends, so it can be set while the
/// operation is held.
impl Azure {
    /// Refuses to create clusters that use this VM size.
    pub fn restrict_size(&self, prefix: &str, size: Option<&str>) {
        self.state().faults.at(prefix).restricted_size = size.map(Into::into);
    }

    /// Refuses to create clusters of this version. A request for the list of versions names no
    /// cluster, so the version is missing there only for logins whose client id has the prefix.
    pub fn withdraw_version(&self, prefix: &str, version: Option<&str>) {
        self.state().faults.at(prefix).withdrawn_version = version.map(Into::into);
    }

    /// Refuses the PUT itself, as with [`Error::quota`].
    pub fn refuse_creates(&self, prefix: &str, error: Option<Error>) {
        self.state().faults.at(prefix).create_refusal = error;
    }

    /// Accepts the PUT and fails its operation. The cluster then takes only DELETE.
    pub fn fail_creates(&self, prefix: &str, error: Option<Error>) {
        self.state().faults.at(prefix).create_failure = error;
    }

    pub fn fail_updates(&self, prefix: &str, error: Option<Error>) {
        self.state().faults.at(prefix).update_failure = error;
    }

    pub fn fail_deletes(&self, prefix: &str, error: Option<Error>) {
        self.state().faults.at(prefix).delete_failure = error;
    }

    /// Keeps operations running.
    pub fn hold(&self, prefix: &str, is_held: bool) {
        self.state().faults.at(prefix).is_held = is_held;
    }

    /// Puts running clusters into `AdminUpdating`, as Microsoft's maintenance does.
    pub fn set_busy(&self, prefix: &str, is_busy: bool) {
        self.state().faults.at(prefix).is_busy = is_busy;
    }

    /// Answers 403 about these clusters, as when the caller has lost its role.
    pub fn hide(&self, prefix: &str, is_hidden: bool) {
        self.state().faults.at(prefix).is_hidden = is_hidden;
    }

    /// Tells the logins whose client id has the prefix that ARO is not registered.
    pub fn unregister(&self, prefix: &str, is_unregistered: bool) {
        self.state().faults.at(prefix).is_unregistered = is_unregistered;
    }

    /// Sets a tag in every update, as an Azure Policy with the effect `modify` does.
    pub fn force_tag(&self, prefix: &str, tag: Option<(&str, &str)>) {
        self.state().faults.at(prefix).forced_tag =
            tag.map(|(key, value)| (key.into(), value.into()));
    }

    /// Affects Resource Manager's calls about these clusters and their operations, and not tokens
    /// or blobs.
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
impl Azure {
    /// The cluster as a GET returns it.
    pub fn cluster(&self, name: &str) -> Option<Value> {
        let state = self.state();
        state
            .clusters
            .values()
            .find(|cluster| cluster.name == name)
            .map(|cluster| state.view(cluster))
    }

    pub fn names(&self) -> Vec<String> {
        let mut names: Vec<_> = self
            .state()
            .clusters
            .values()
            .map(|cluster| cluster.name.clone())
            .collect();
        names.sort();
        names
    }

    /// The secret that the running cluster uses. It changes only when an operation succeeds.
    pub fn client_secret(&self, name: &str) -> Option<String> {
        self.with_cluster(name, |cluster| cluster.running_secret.clone())
            .ok()?
    }

    /// How often the admin kubeconfig has been issued again since the install.
    pub fn kubeconfig_renewals(&self, name: &str) -> u32 {
        self.with_cluster(name, |cluster| cluster.kubeconfig_renewals)
            .unwrap_or_default()
    }

    /// Moves the cluster's creation, its last change and its kubeconfig this far into the past.
    pub fn age(&self, name: &str, days: i64) -> Result<()> {
        self.with_cluster(name, |cluster| cluster.age(days))
    }

    /// Applies a JSON merge patch. `lastModifiedAt` stays as it is, unless the patch sets it under
    /// `systemData`.
    pub fn edit(&self, name: &str, patch: Value) -> Result<()> {
        self.with_cluster(name, |cluster| cluster.edit(patch))
    }

    /// Adds somebody else's running cluster. `patch` is merged into a plain one, and the hook is
    /// not called.
    pub fn plant(&self, resource_group: &str, name: &str, patch: Value) {
        let id = format!(
            "/subscriptions/{SUBSCRIPTION_ID}/resourceGroups/{resource_group}/providers/{}/{name}",
            cluster::TYPE
        );
        let mut cluster = Cluster::new(&id, name, cluster::plain(name));
        cluster.install(Login::fake(name));
        cluster.edit(patch);
        self.state().clusters.insert(id.to_lowercase(), cluster);
    }

    /// Gives a planted cluster addresses and credentials that work.
    pub fn set_login(&self, name: &str, login: Login) -> Result<()> {
        self.with_cluster(name, |cluster| cluster.install(login))
    }

    /// Makes the cluster vanish at once.
    pub fn remove(&self, name: &str) {
        self.state()
            .clusters
            .retain(|_, cluster| cluster.name != name);
    }

    /// Every accepted write to these clusters, oldest first, such as `PUT prod-1`.
    pub fn writes(&self, prefix: &str) -> Vec<String> {
        let state = self.state();
        let writes = state
            .writes
            .iter()
            .filter(|(_, name)| name.starts_with(prefix));
        writes
            .map(|(method, name)| format!("{method} {name}"))
            .collect()
    }

    /// The number of requests of any kind so far.
    pub fn requests(&self) -> usize {
        self.state().requests
    }

    /// The requests to Resource Manager. Those for tokens and blobs are not among them.
    pub fn traffic(&self) -> Traffic {
        self.state().traffic.clone()
    }

    fn with_cluster<T>(&self, name: &str, act: impl FnOnce(&mut Cluster) -> T) -> Result<T> {
        let mut state = self.state();
        let cluster = state
            .clusters
            .values_mut()
            .find(|cluster| cluster.name == name);
        cluster
            .map(act)
            .with_context(|| format!("Azure has no cluster {name}"))
    }
}
