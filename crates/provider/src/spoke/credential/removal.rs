//! Removes the provider's own credential.
//!
//! The credential lives as long as the cluster's entry, so a VaultPublication removes both. If no
//! publication manages the entry, the last object that works on the cluster removes the credential.

use std::time::Duration;

use slipway_api::Reason;
use slipway_api::provider::{Managed, VaultEntryRef};
use slipway_clients::spoke::Session;
use slipway_clients::vault::{self, Slot};

use super::stored::Stored;
use super::{CredentialState, SHORT_LIFETIME, SpokeLogins, account};
use crate::Error;
use crate::runtime::{Context, with_timeout};

/// By the time that its entry is removed, the cluster is usually destroyed. Waiting for it must not
/// delay the teardown.
const CLUSTER_TIMEOUT: Duration = Duration::from_secs(3);

/// Whether Vault holds a credential for the cluster of this entry.
pub(crate) async fn is_stored(
    vault: &vault::Session,
    entry: &VaultEntryRef,
) -> Result<bool, Error> {
    Ok(Stored::read(vault, entry).await?.ours().is_some())
}

/// Whether Vault holds a credential that must be removed, now that the entry in `slot` is gone.
pub(crate) async fn needs_removal<R: Managed>(
    cx: &Context<R>,
    entry: &VaultEntryRef,
    slot: &Slot,
) -> Result<bool, Error> {
    // An entry is withdrawn only after it was decided whether to keep the credential. That decision
    // must not be reversed.
    let was_kept = slot.is_withdrawn() && cx.shared.credentials.users.is_used_for_login(cx, entry);
    Ok(!was_kept
        && is_stored(&cx.vault().await?, entry).await?
        && !is_only_login(cx, entry).await?)
}

/// Whether other objects still need the credential as their only login. The last of those objects
/// then removes it.
async fn is_only_login<R: Managed>(cx: &Context<R>, entry: &VaultEntryRef) -> Result<bool, Error> {
    let state = &cx.shared.credentials;
    if !state.users.is_used_for_login(cx, entry) {
        return Ok(false);
    }
    let Some(logins) = SpokeLogins::read(cx, entry).await? else {
        return Ok(false);
    };
    // A cluster that does not answer counts as destroyed, or its grants could never be deleted.
    if !matches!(logins.as_provider(state).await, Ok(Some(_))) {
        return Ok(false);
    }
    logins.forget_admin_token(cx);
    Ok(logins.as_admin(state).await.is_err())
}

/// Removes the credential and then withdraws the entry, under one lock, so that no credential is
/// created in between.
pub(crate) async fn remove_with_entry<R: Managed>(
    cx: &Context<R>,
    entry: &VaultEntryRef,
    slot: &Slot,
) -> Result<(), Error> {
    let (state, vault) = (&cx.shared.credentials, cx.vault().await?);
    let _guard = state.locks.lock(entry.to_string()).await;
    if is_only_login(cx, entry).await? {
        return Ok(vault.withdraw(slot).await?);
    }
    if let Some(credential) = Stored::read(&vault, entry).await?.ours() {
        let delete_account = async {
            let logins = SpokeLogins::require(cx, entry).await?;
            let Some(session) = logins.as_provider(state).await? else {
                return Ok(());
            };
            Ok(session
                .delete(&account::binding_path(&logins.account))
                .await?)
        };
        if let Err(error) = with_timeout(CLUSTER_TIMEOUT, delete_account).await {
            tracing::debug!(
                "left the provider's account on the cluster, if there is one still: {error}"
            );
        }
        vault.remove(credential).await?;
    }
    state.schedule.forget(entry);
    Ok(vault.withdraw(slot).await?)
}

/// Removes the credential if no other object needs it. Call it just before the object's finalizer
/// is removed. A failure causes a warning, and does not block the deletion.
pub(crate) async fn remove_if_last_user<R: Managed>(cx: &mut Context<R>, entry: &VaultEntryRef) {
    let shared = cx.shared.clone();
    if !shared.credentials.users.mark_deleted(cx, entry) {
        return;
    }
    if let Err(error) = with_timeout(
        cx.timeout / 2,
        Box::pin(remove(cx, &shared.credentials, entry)),
    )
    .await
    {
        cx.warn(
            Reason::CredentialLeft,
            format!("the provider's own credential for {entry} may be left in Vault: {error}"),
        );
    }
    shared.credentials.schedule.forget(entry);
}

async fn remove<R: Managed>(
    cx: &Context<R>,
    state: &CredentialState,
    entry: &VaultEntryRef,
) -> Result<(), Error> {
    let _guard = state.locks.lock(entry.to_string()).await;
    let Some(logins) = SpokeLogins::read(cx, entry).await? else {
        return Ok(());
    };
    let Some(credential) = logins.stored.ours() else {
        return Ok(());
    };
    match logins.as_admin(state).await {
        Ok(admin) => remove_account(state, &logins, &admin).await?,
        Err(error) if error.is_refused_login() => match logins.as_provider(state).await? {
            // Keep the only working login, so that deleting an object and applying it again does
            // not lock the provider out.
            Some(_) if logins.admin.is_some() => {
                let message = format!(
                    "the admin login no longer works, so {} is the only way in",
                    logins.stored.location
                );
                return Err(Error::failed(Reason::CredentialLeft, message));
            }
            Some(own) => own.delete(&account::binding_path(&logins.account)).await?,
            None => {}
        },
        // Only a working admin login proves that the credential can be created again.
        Err(error) => {
            let message = format!("{} may be the only way in: {error}", logins.stored.location);
            return Err(Error::failed(Reason::CredentialLeft, message));
        }
    }
    Ok(cx.vault().await?.remove(credential).await?)
}

/// Removes the account and its binding. On ROSA, only a service account may delete a binding for an
/// account in an `openshift-` namespace, so the account deletes its own binding.
async fn remove_account(
    state: &CredentialState,
    logins: &SpokeLogins,
    admin: &Session,
) -> Result<(), Error> {
    let (account, binding) = (&logins.account, account::binding_path(&logins.account));
    if admin.get(&binding).await?.is_some() {
        match admin.get(&account.path()).await? {
            Some(_) => {
                let token = admin.issue_token(account, SHORT_LIFETIME).await?;
                logins
                    .log_in_with(state, admin, &token)
                    .await?
                    .delete(&binding)
                    .await?;
            }
            None => admin.delete(&binding).await?,
        }
    }
    admin.delete(&account.path()).await?;
    Ok(account::remove_former(admin, account).await?)
}
