//! The provider's own credential for each cluster.
//!
//! The admin login is used once, to create a service account. That account's token is kept in
//! Vault, apart from the entry that teams read, and is then used to renew itself. So the admin user
//! can be removed. Whenever the token is missing or refused, the provider uses the admin login
//! again and creates a new credential.
//!
//! No connection outlives a reconcile. The only tokens kept in memory are the OAuth tokens of the
//! admin logins.

mod account;
mod removal;
mod renewal;
mod schedule;
mod stored;
mod users;

use std::time::Duration;

use backon::Retryable;
use k8s_openapi::jiff::SignedDuration;
use secrecy::{ExposeSecret, SecretString};
use slipway_api::Reason;
use slipway_api::provider::{Managed, VaultEntryRef};
use slipway_clients::spoke::{
    self, Account, AccountToken, Connector, Credentials, Network, Session,
};

pub(crate) use self::removal::{is_stored, needs_removal, remove_if_last_user, remove_with_entry};
pub(crate) use self::renewal::{CREDENTIAL_KEPT, maintain};
use self::schedule::Schedule;
use self::stored::Stored;
use self::users::EntryUsers;
pub(crate) use self::users::UsesEntry;
use crate::Error;
use crate::keyed_lock::KeyedLock;
use crate::runtime::Context;

/// The lifetime of a token for one task. An import takes minutes, and a slower import gets a new
/// token every ten minutes.
const SHORT_LIFETIME: SignedDuration = SignedDuration::from_hours(1);

/// The state that all kinds share about the clusters' credentials.
#[derive(Default)]
pub(crate) struct CredentialState {
    pub users: EntryUsers,
    pub schedule: Schedule,
    pub connector: Connector,
    /// A lock for each admin entry, so that a credential is not created while it is being removed.
    locks: KeyedLock,
}

/// The logins that Vault holds for one cluster: the admin's, and the provider's own.
pub(crate) struct SpokeLogins {
    entry: VaultEntryRef,
    /// The provider's own account on the cluster, whether or not it exists.
    account: Account,
    network: Network,
    /// `None` if the admin entry does not exist.
    admin: Option<Result<Credentials, spoke::Error>>,
    stored: Stored,
    /// The owner mark of the cluster's entry.
    pub owner: Option<String>,
}

impl SpokeLogins {
    /// Returns `None` if Vault has neither login.
    pub async fn read<R: Managed>(
        cx: &Context<R>,
        entry: &VaultEntryRef,
    ) -> Result<Option<Self>, Error> {
        let vault = cx.vault().await?;
        let admin = vault.read(&entry.mount, &entry.path).await?;
        let stored = Stored::read(&vault, entry).await?;
        let owner = match (&admin, stored.credential()) {
            (Some(admin), _) => admin.owner.clone(),
            (None, Some(credential)) => credential.entry_owner.map(str::to_owned),
            (None, None) => return Ok(None),
        };
        let admin = admin.map(|admin| {
            Credentials::from_entry(|key| admin.data.get(key).map(ExposeSecret::expose_secret))
        });
        Ok(Some(Self {
            entry: entry.clone(),
            account: account::of(entry, stored.credential().map(|it| it.token)),
            network: network(cx).await?,
            admin,
            stored,
            owner,
        }))
    }

    /// Like [`Self::read`], but fails unless there is a usable login.
    pub async fn require<R: Managed>(
        cx: &Context<R>,
        entry: &VaultEntryRef,
    ) -> Result<Self, Error> {
        let logins = Self::read(cx, entry)
            .await?
            .ok_or_else(|| not_found(entry))?;
        match &logins.admin {
            Some(Err(error)) if logins.own().is_none() => {
                Err(Error::failed(error.reason(), format!("{entry}: {error}")))
            }
            _ => Ok(logins),
        }
    }

    /// Logs in with the provider's own credential or, failing that, as the admin.
    pub async fn connect<R: Managed>(&self, cx: &Context<R>) -> Result<Session, spoke::Error> {
        match self.as_provider(&cx.shared.credentials).await? {
            Some(session) => Ok(session),
            None => self.fall_back(cx).await,
        }
    }

    /// A cluster-admin kubeconfig for the hub's import controller, with a short-lived token.
    /// Neither the admin's login nor the provider's own token ever leaves the provider.
    pub async fn import_kubeconfig<R: Managed>(
        &self,
        cx: &Context<R>,
    ) -> Result<SecretString, spoke::Error> {
        let state = &cx.shared.credentials;
        if let Some(session) = self.as_provider(state).await? {
            let account = self
                .former_account()
                .unwrap_or_else(|| self.account.clone());
            return Ok(session
                .kubeconfig_with(&session.issue_token(&account, SHORT_LIFETIME).await?.value));
        }
        let session = self.fall_back(cx).await?;
        account::create(&session, &self.account, None).await?;
        let token = session.issue_token(&self.account, SHORT_LIFETIME).await?;
        Ok(self
            .log_in_with(state, &session, &token)
            .await?
            .kubeconfig())
    }

    /// Logs in with a token that `issuer` has just issued. It retries briefly, because a new
    /// binding takes a moment to take effect.
    async fn log_in_with(
        &self,
        state: &CredentialState,
        issuer: &Session,
        token: &AccountToken,
    ) -> Result<Session, spoke::Error> {
        let credentials = Credentials::for_same_server(issuer, &token.value);
        let connect = || state.connector.connect(&self.network, &credentials);
        let pauses = [50, 250, 1000].map(Duration::from_millis).into_iter();
        connect
            .retry(pauses)
            .when(spoke::Error::is_refused_login)
            .await
    }

    /// The account that an earlier release created, if the stored token still belongs to that
    /// account.
    fn former_account(&self) -> Option<Account> {
        let former = account::former(&self.account);
        let credential = self.stored.credential()?;
        former.is_named_by(credential.token).then_some(former)
    }

    /// Whether the admin entry exists. If not, only the provider's own credential is left.
    pub fn has_entry(&self) -> bool {
        self.admin.is_some()
    }

    /// Logs in as the admin, and schedules the repair of the provider's own credential.
    async fn fall_back<R: Managed>(&self, cx: &Context<R>) -> Result<Session, spoke::Error> {
        let state = &cx.shared.credentials;
        let session = self.as_admin(state).await?;
        state.schedule.check_now(cx, &self.entry);
        Ok(session)
    }

    /// Makes the next admin login request a new OAuth token.
    pub fn forget_admin_token<R: Managed>(&self, cx: &Context<R>) {
        if let Some(Ok(admin)) = &self.admin {
            cx.shared.credentials.connector.forget(admin);
        }
    }

    /// The provider's own credential. It is ignored if the admin entry now names another server,
    /// because that is another cluster.
    fn own(&self) -> Option<Credentials> {
        let credential = self.stored.credential()?;
        match &self.admin {
            Some(Ok(admin)) => admin.with_token(credential.server, credential.token),
            _ => Credentials::bearer(credential.server, credential.ca, credential.token),
        }
    }

    /// Logs in with the provider's own credential. Returns `None` if there is none, or if the
    /// cluster refuses it.
    async fn as_provider(&self, state: &CredentialState) -> Result<Option<Session>, spoke::Error> {
        let Some(own) = self.own() else {
            return Ok(None);
        };
        match state.connector.connect(&self.network, &own).await {
            Err(error) if error.is_refused_login() => Ok(None),
            result => result.map(Some),
        }
    }

    async fn as_admin(&self, state: &CredentialState) -> Result<Session, spoke::Error> {
        match &self.admin {
            Some(Ok(admin)) => state.connector.connect(&self.network, admin).await,
            Some(Err(error)) => Err(error.clone()),
            None => Err(spoke::Error::Credentials(format!(
                "{} is gone, and the cluster refuses the provider's own credential",
                self.entry
            ))),
        }
    }
}

pub(crate) fn not_found(entry: &VaultEntryRef) -> Error {
    Error::failed(
        Reason::VaultEntryNotFound,
        format!("Vault has no entry at {entry} to log in to the cluster with"),
    )
}

/// The ProviderConfig's settings for reaching clusters.
pub(crate) async fn network<R: Managed>(cx: &Context<R>) -> Result<Network, Error> {
    let settings = cx.config().await?.spec.clusters.clone().unwrap_or_default();
    let extra_cas = match &settings.ca_bundle_secret_ref {
        Some(key) => {
            Some(slipway_api::text::decode_lossy(&cx.config_value(key).await?).into_owned())
        }
        None => None,
    };
    // A request times out well before the reconcile does, because only its error names the host.
    Ok(Network {
        proxy: settings.proxy_url,
        extra_cas,
        timeout: Some(cx.timeout / 3),
        resolver: None,
    })
}
