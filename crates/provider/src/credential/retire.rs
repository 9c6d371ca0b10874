//! Removing the provider's credential.
//!
//! It lives as long as the cluster's entry, so a VaultPublication removes both. Where no publication keeps the entry,
//! the last object that works on the cluster removes the credential.

use std::time::Duration;

use slipway_api::Reason;
use slipway_api::provider::{Managed, VaultEntryRef};
use slipway_clients::spoke::Session;
use slipway_clients::vault::{self, Slot};

use super::stored::Stored;
use super::{Keeper, LOAN, Logins, account};
use crate::pass::within;
use crate::{Context, Error};

/// The cluster has usually been destroyed by now, and must not hold up the teardown.
const PATIENCE: Duration = Duration::from_secs(3);

/// Whether Vault holds a credential for the cluster of this entry.
pub(crate) async fn is_kept(vault: &vault::Session, entry: &VaultEntryRef) -> Result<bool, Error> {
    Ok(Stored::read(vault, entry).await?.ours().is_some())
}

/// Whether Vault holds a credential that is to go, now that the entry in `slot` has gone.
pub(crate) async fn must_go<R: Managed>(cx: &Context<R>, entry: &VaultEntryRef, slot: &Slot) -> Result<bool, Error> {
    // An entry is withdrawn after its credential's fate has been decided, and a second look could only undo that.
    let was_spared = slot.is_withdrawn() && cx.shared.keeper.users.is_worked_on(cx, entry);
    Ok(!was_spared && is_kept(&cx.vault().await?, entry).await? && !is_indispensable(cx, entry).await?)
}

/// Whether other objects still need the credential as their only login. The last of them then removes it.
async fn is_indispensable<R: Managed>(cx: &Context<R>, entry: &VaultEntryRef) -> Result<bool, Error> {
    let keeper = &cx.shared.keeper;
    if !keeper.users.is_worked_on(cx, entry) {
        return Ok(false);
    }
    let Some(logins) = Logins::read(cx, entry).await? else { return Ok(false) };
    // A cluster that does not answer is taken for destroyed, or its grants could never end.
    if !matches!(logins.as_provider(keeper).await, Ok(Some(_))) {
        return Ok(false);
    }
    logins.forget(cx);
    Ok(logins.as_admin(keeper).await.is_err())
}

/// Removes the credential and then withdraws the entry, in one turn, so that neither is left without the other.
pub(crate) async fn remove_with_entry<R: Managed>(
    cx: &Context<R>,
    entry: &VaultEntryRef,
    slot: &Slot,
) -> Result<(), Error> {
    let (keeper, vault) = (&cx.shared.keeper, cx.vault().await?);
    let _turn = keeper.turns.take(entry.to_string()).await;
    if is_indispensable(cx, entry).await? {
        return Ok(vault.withdraw(slot).await?);
    }
    if let Some(credential) = Stored::read(&vault, entry).await?.ours() {
        let resign = async {
            let session = Logins::require(cx, entry).await?.as_provider(keeper).await?;
            let Some(session) = session else { return Ok(()) };
            Ok(session.delete(&account::binding_path(entry)).await?)
        };
        if let Err(error) = within(PATIENCE, resign).await {
            tracing::debug!("left the provider's account on the cluster, if there is one still: {error}");
        }
        vault.remove(credential).await?;
    }
    keeper.schedule.forget(entry);
    Ok(vault.withdraw(slot).await?)
}

/// For an object that is about to go. A failure is reported, and does not keep the object.
pub(crate) async fn depart<R: Managed>(cx: &mut Context<R>, entry: &VaultEntryRef) {
    let shared = cx.shared.clone();
    if !shared.keeper.users.leave(cx, entry) {
        return;
    }
    if let Err(error) = within(cx.timeout / 2, Box::pin(retire(cx, &shared.keeper, entry))).await {
        cx.warn(
            Reason::CredentialLeft,
            format!("the provider's own credential for {entry} may be left in Vault: {error}"),
        );
    }
    shared.keeper.schedule.forget(entry);
}

async fn retire<R: Managed>(cx: &Context<R>, keeper: &Keeper, entry: &VaultEntryRef) -> Result<(), Error> {
    let _turn = keeper.turns.take(entry.to_string()).await;
    let Some(logins) = Logins::read(cx, entry).await? else { return Ok(()) };
    let Some(credential) = logins.stored.ours() else { return Ok(()) };
    match logins.as_admin(keeper).await {
        Ok(admin) => dismiss(keeper, &logins, &admin).await?,
        Err(error) if error.is_refused_login() => match logins.as_provider(keeper).await? {
            // Deleting an object and applying it again must not lock the provider out for good.
            Some(_) if logins.admin.is_some() => {
                let message =
                    format!("the admin login no longer works, so {} is the only way in", logins.stored.location);
                return Err(Error::failed(Reason::CredentialLeft, message));
            }
            Some(own) => own.delete(&account::binding_path(entry)).await?,
            None => {}
        },
        // Only a login that has just worked shows that the credential can be made again.
        Err(error) => {
            let message = format!("{} may be the only way in: {error}", logins.stored.location);
            return Err(Error::failed(Reason::CredentialLeft, message));
        }
    }
    Ok(cx.vault().await?.remove(credential).await?)
}

/// Removes the account and its binding. On ROSA only a service account may delete a binding for an account in an
/// `openshift-` namespace, so the account does that itself.
async fn dismiss(keeper: &Keeper, logins: &Logins, admin: &Session) -> Result<(), Error> {
    let (account, binding) = (account::of(&logins.entry), account::binding_path(&logins.entry));
    if admin.get(&binding).await?.is_some() {
        match admin.get(&account.path()).await? {
            Some(_) => {
                let token = admin.issue_token(&account, LOAN).await?;
                logins.prove(keeper, admin, &token).await?.delete(&binding).await?;
            }
            None => admin.delete(&binding).await?,
        }
    }
    admin.delete(&account.path()).await?;
    Ok(account::remove_former(admin, &logins.entry).await?)
}
