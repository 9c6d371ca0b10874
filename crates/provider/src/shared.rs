//! What all passes share: the client, the clusters' logins, the ProviderConfigs, and a Vault session for each of those.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use k8s_openapi::api::core::v1::Secret;
use kube::runtime::reflector::{ObjectRef, Store};
use kube::{Api, ResourceExt};
use secrecy::SecretString;
use sha2::{Digest, Sha256};
use slipway_api::Reason;
use slipway_api::provider::{ProviderConfig, SecretKeyRef, SecretRef, VaultAuth, VaultConfig};
use slipway_clients::vault::{self, Login};
use tokio::sync::OnceCell;

use super::Error;
use super::credential::Keeper;
use super::dependencies::{Dependencies, Dependency, Dependent};
use super::health::Health;
use super::turns::Turns;

pub(super) struct Shared {
    pub kube: kube::Client,
    pub dependencies: Dependencies,
    pub keeper: Keeper,
    /// By the Vault entries that publications and grants write.
    pub vault_paths: Turns,
    pub health: Arc<Health>,
    configs: Store<ProviderConfig>,
    service_account_token: PathBuf,
    /// Only the Secrets that ProviderConfigs name. A change removes the cell, so a read that was under way at that
    /// moment fills a cell that nobody will find.
    config_secrets: Mutex<HashMap<SecretRef, Arc<OnceCell<Option<Secret>>>>>,
    sessions: Mutex<HashMap<String, (SessionKey, vault::Session)>>,
}

/// All that a session was built from. While it is equal, the session and its token are kept.
#[derive(PartialEq)]
struct SessionKey {
    config: VaultConfig,
    ca_bundle: Option<Vec<u8>>,
    credential_digest: Vec<u8>,
}

impl Shared {
    pub fn new(kube: kube::Client, configs: Store<ProviderConfig>, service_account_token: PathBuf) -> Self {
        let (dependencies, keeper, vault_paths, health, config_secrets, sessions) = Default::default();
        Self {
            kube,
            dependencies,
            keeper,
            vault_paths,
            health,
            configs,
            service_account_token,
            config_secrets,
            sessions,
        }
    }

    /// False only if these two ProviderConfigs are known to name different Vaults.
    pub fn may_share_a_vault(&self, one: &str, other: &str) -> bool {
        let vault = |name| {
            let config = self.configs.get(&ObjectRef::new(name))?;
            Some((config.spec.vault.address.trim_end_matches('/').to_owned(), config.spec.vault.namespace.clone()))
        };
        vault(one).zip(vault(other)).is_none_or(|(one, other)| one == other)
    }

    pub async fn config(&self, name: &str) -> Result<Arc<ProviderConfig>, Error> {
        if let Some(config) = self.configs.get(&ObjectRef::new(name)) {
            return Ok(config);
        }
        // It may have been applied together with its first user, a moment ago.
        let found = Api::all(self.kube.clone()).get_opt(name).await;
        found
            .map_err(|error| Error::kube(format_args!("read ProviderConfig {name}"), &error))?
            .map(Arc::new)
            .ok_or_else(|| {
                Error::failed(
                    Reason::ProviderConfigNotFound,
                    format!("ProviderConfig {name} does not exist; create it"),
                )
            })
    }

    pub async fn secret(&self, secret: &SecretRef) -> Result<Option<Secret>, Error> {
        let found = Api::namespaced(self.kube.clone(), &secret.namespace).get_opt(&secret.name).await;
        found.map_err(|error| Error::kube(format_args!("read Secret {secret}"), &error))
    }

    pub async fn config_value(&self, wanted: &SecretKeyRef, reader: &Dependent) -> Result<Vec<u8>, Error> {
        let SecretKeyRef { secret, key } = wanted;
        self.dependencies.note(Dependency::Secret(secret.clone()), reader);
        let cell = locked(&self.config_secrets).entry(secret.clone()).or_default().clone();
        let found = cell.get_or_try_init(|| self.secret(secret)).await?;
        let value = found.as_ref().and_then(|found| found.data.as_ref()?.get(key)).filter(|value| !value.0.is_empty());
        value.map(|value| value.0.clone()).ok_or_else(|| {
            let fault = if found.is_some() { format!("has no value for key {key}") } else { "does not exist".into() };
            Error::failed(
                Reason::InvalidProviderConfig,
                format!("Secret {secret}, which the ProviderConfig names, {fault}"),
            )
        })
    }

    pub async fn vault(&self, config: &ProviderConfig, reader: &Dependent) -> Result<vault::Session, Error> {
        let vault = &config.spec.vault;
        let ca_bundle = match &vault.ca_bundle_secret_ref {
            Some(key) => Some(self.config_value(key, reader).await?),
            None => None,
        };
        let credential = match &vault.auth {
            VaultAuth::Token(auth) => self.config_value(&auth.secret_ref, reader).await?,
            VaultAuth::AppRole(auth) => self.config_value(&auth.secret_ref, reader).await?,
            VaultAuth::Kubernetes(_) => Vec::new(),
        };
        let key =
            SessionKey { config: vault.clone(), ca_bundle, credential_digest: Sha256::digest(&credential).to_vec() };
        let name = config.name_any();
        let mut sessions = locked(&self.sessions);
        if let Some((_, session)) = sessions.get(&name).filter(|(built_from, _)| *built_from == key) {
            return Ok(session.clone());
        }
        let server = vault::Server {
            address: vault.address.clone(),
            allow_plain_http: vault.allow_plain_http,
            namespace: vault.namespace.clone(),
            ca_bundle: key.ca_bundle.clone(),
        };
        let login = self.login(vault.auth.clone(), slipway_api::text::decode_lossy(&credential).as_ref().into());
        let session = vault::Session::new(&server, login)
            .map_err(|error| Error::failed(Reason::InvalidProviderConfig, format!("ProviderConfig {name}: {error}")))?;
        sessions.insert(name, (key, session.clone()));
        Ok(session)
    }

    fn login(&self, auth: VaultAuth, credential: SecretString) -> Login {
        match auth {
            VaultAuth::Token(_) => Login::Token(credential),
            VaultAuth::AppRole(auth) => {
                Login::AppRole { mount: auth.mount, role_id: auth.role_id, secret_id: credential }
            }
            VaultAuth::Kubernetes(auth) => Login::Kubernetes {
                mount: auth.mount,
                role: auth.role,
                jwt: vault::Jwt::File(self.service_account_token.clone()),
            },
        }
    }

    pub fn secret_changed(&self, secret: SecretRef) {
        locked(&self.config_secrets).remove(&secret);
        self.dependencies.changed(&Dependency::Secret(secret));
    }

    pub fn any_secret_may_have_changed(&self) {
        locked(&self.config_secrets).clear();
        self.dependencies.all_changed();
    }

    pub fn config_deleted(&self, name: &str) {
        locked(&self.sessions).remove(name);
        locked(&self.config_secrets).clear();
    }
}

/// The maps behind these locks are valid between any two statements, so a panic elsewhere does not spoil them.
pub(super) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
