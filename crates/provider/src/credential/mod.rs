//! The provider's own way into a cluster.
//!
//! The admin login is used once, to make a service account. Its token is kept in Vault, apart from the entry that
//! teams read, and renews itself from then on. So the admin user can be removed. Whenever that token is missing or
//! refused, the admin login serves again, and the credential is made anew.
//!
//! No connection outlives a pass, and no token is held in memory but the OAuth tokens of the admin logins.

mod account;
mod retire;
mod stored;
mod upkeep;
mod users;

use std::time::Duration;

use k8s_openapi::jiff::SignedDuration;
use secrecy::{ExposeSecret, SecretString};
use slipway_api::Reason;
use slipway_api::provider::{Managed, VaultEntryRef};
use slipway_clients::spoke::{self, Account, AccountToken, Connector, Credentials, Network, Session};

pub(super) use self::retire::{depart, is_kept, must_go, remove_with_entry};
use self::stored::Stored;
pub(super) use self::upkeep::{KEPT, Schedule, maintain};
pub(super) use self::users::Users;
use super::turns::Turns;
use super::{Context, Error};

/// An import takes minutes, and one that takes longer is given a new token every ten.
const LOAN: SignedDuration = SignedDuration::from_hours(1);

/// What all kinds share about the clusters' logins.
#[derive(Default)]
pub(super) struct Keeper {
    pub users: Users,
    pub schedule: Schedule,
    pub connector: Connector,
    /// By admin entry, so that a credential is not made while it is being removed.
    turns: Turns,
}

/// All that Vault holds for logging in to one cluster, read in this pass.
pub(super) struct Logins {
    entry: VaultEntryRef,
    network: Network,
    /// `None` if the entry is not there.
    admin: Option<Result<Credentials, spoke::Error>>,
    stored: Stored,
    /// The owner mark of the cluster's entry.
    pub owner: Option<String>,
}

impl Logins {
    /// `None` means that Vault knows of no such cluster.
    pub async fn read<R: Managed>(cx: &Context<R>, entry: &VaultEntryRef) -> Result<Option<Self>, Error> {
        let vault = cx.vault().await?;
        let (admin, stored) = (vault.read(&entry.mount, &entry.path).await?, Stored::read(&vault, entry).await?);
        let owner = match (&admin, stored.credential()) {
            (Some(admin), _) => admin.owner.clone(),
            (None, Some(credential)) => credential.entry_owner.map(str::to_owned),
            (None, None) => return Ok(None),
        };
        let admin =
            admin.map(|admin| Credentials::from_entry(|key| admin.data.get(key).map(ExposeSecret::expose_secret)));
        Ok(Some(Self { entry: entry.clone(), network: network(cx).await?, admin, stored, owner }))
    }

    /// As [`Self::read`], for a cluster that must be in Vault by now.
    pub async fn require<R: Managed>(cx: &Context<R>, entry: &VaultEntryRef) -> Result<Self, Error> {
        let logins = Self::read(cx, entry).await?.ok_or_else(|| not_found(entry))?;
        match &logins.admin {
            Some(Err(error)) if logins.own().is_none() => {
                Err(Error::failed(error.reason(), format!("{entry}: {error}")))
            }
            _ => Ok(logins),
        }
    }

    /// Logs in with the provider's own credential or, failing that, as the admin.
    pub async fn connect<R: Managed>(&self, cx: &Context<R>) -> Result<Session, spoke::Error> {
        match self.as_provider(&cx.shared.keeper).await? {
            Some(session) => Ok(session),
            None => self.fall_back(cx).await,
        }
    }

    /// A cluster-admin's kubeconfig for the hub's importer, with a token that soon lapses. Neither the admin's login
    /// nor the provider's own token ever leaves the provider.
    pub async fn lend<R: Managed>(&self, cx: &Context<R>) -> Result<SecretString, spoke::Error> {
        let keeper = &cx.shared.keeper;
        if let Some(session) = self.as_provider(keeper).await? {
            let account = self.former_account().unwrap_or_else(|| account::of(&self.entry));
            return Ok(session.kubeconfig_with(&session.issue_token(&account, LOAN).await?.value));
        }
        let session = self.fall_back(cx).await?;
        account::enrol(&session, &self.entry, None).await?;
        let token = session.issue_token(&account::of(&self.entry), LOAN).await?;
        Ok(self.prove(keeper, &session, &token).await?.kubeconfig())
    }

    /// Logs in with a token that `issuer` has just issued. A new binding takes a moment to count.
    async fn prove(&self, keeper: &Keeper, issuer: &Session, token: &AccountToken) -> Result<Session, spoke::Error> {
        let credentials = Credentials::for_same_server(issuer, &token.value);
        let mut pauses = [50, 250, 1000].map(Duration::from_millis).into_iter();
        loop {
            match (keeper.connector.connect(&self.network, &credentials).await, pauses.next()) {
                (Err(error), Some(pause)) if error.is_refused_login() => tokio::time::sleep(pause).await,
                (outcome, _) => return outcome,
            }
        }
    }

    /// The account that an earlier release made, if the stored token is still its.
    fn former_account(&self) -> Option<Account> {
        let (former, credential) = (account::former(&self.entry), self.stored.credential()?);
        former.is_named_by(credential.token).then_some(former)
    }

    /// False if only the provider's own credential is left.
    pub fn has_entry(&self) -> bool {
        self.admin.is_some()
    }

    async fn fall_back<R: Managed>(&self, cx: &Context<R>) -> Result<Session, spoke::Error> {
        let keeper = &cx.shared.keeper;
        let session = self.as_admin(keeper).await?;
        keeper.schedule.doubt(cx, &self.entry);
        Ok(session)
    }

    /// Makes the next login as the admin mint a new token.
    pub fn forget<R: Managed>(&self, cx: &Context<R>) {
        if let Some(Ok(admin)) = &self.admin {
            cx.shared.keeper.connector.forget(admin);
        }
    }

    /// The provider's credential, unless the entry has come to name another server: that is another cluster.
    fn own(&self) -> Option<Credentials> {
        let credential = self.stored.credential()?;
        match &self.admin {
            Some(Ok(admin)) => admin.with_token(credential.server, credential.token),
            _ => Credentials::bearer(credential.server, credential.ca, credential.token),
        }
    }

    /// `None` if there is no credential, or the cluster refuses it.
    async fn as_provider(&self, keeper: &Keeper) -> Result<Option<Session>, spoke::Error> {
        let Some(own) = self.own() else { return Ok(None) };
        match keeper.connector.connect(&self.network, &own).await {
            Err(error) if error.is_refused_login() => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    async fn as_admin(&self, keeper: &Keeper) -> Result<Session, spoke::Error> {
        match &self.admin {
            Some(Ok(admin)) => keeper.connector.connect(&self.network, admin).await,
            Some(Err(error)) => Err(error.clone()),
            None => Err(spoke::Error::Credentials(format!(
                "{} is gone, and the cluster refuses the provider's own credential",
                self.entry
            ))),
        }
    }
}

pub(super) fn not_found(entry: &VaultEntryRef) -> Error {
    Error::failed(Reason::VaultEntryNotFound, format!("Vault has no entry at {entry} to log in to the cluster with"))
}

/// The ProviderConfig's way to reach clusters.
pub(super) async fn network<R: Managed>(cx: &Context<R>) -> Result<Network, Error> {
    let settings = cx.config().await?.spec.clusters.clone().unwrap_or_default();
    let extra_cas = match &settings.ca_bundle_secret_ref {
        Some(key) => Some(slipway_api::text::decode_lossy(&cx.config_value(key).await?).into_owned()),
        None => None,
    };
    // A request ends well before the pass does, whose own deadline would name no host.
    Ok(Network { proxy: settings.proxy_url, extra_cas, timeout: Some(cx.timeout / 3), resolver: None })
}
