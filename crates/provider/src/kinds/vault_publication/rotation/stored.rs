//! The record of an entry's rotations in Vault, and what it means for publishing and deleting.

use slipway_api::provider::VaultEntryRef;
use slipway_clients::vault::{self, AdminLogin, Data, RotationRecord, Session, Slot};

use super::super::source::{Source, differing_keys};
use super::super::{Cx, LockedEntry, entry_ref};
use super::impossible;
use crate::Error;

pub(super) struct Stored {
    pub at: VaultEntryRef,
    /// It is empty if Vault has none.
    pub record: RotationRecord,
    slot: Slot,
}

impl Stored {
    pub async fn read(vault: &Session, entry: &VaultEntryRef) -> Result<Self, Error> {
        let (at, found) = (
            RotationRecord::below(entry),
            vault.read_rotation(entry).await?,
        );
        if found.slot.is_used() && !is_ours(&found.slot) {
            return Err(impossible(format!("{at} is not the provider's; delete it")));
        }
        Ok(Self {
            at,
            record: found.value.unwrap_or_default(),
            slot: found.slot,
        })
    }

    /// Writes a change. A record that has become empty is removed.
    pub async fn update(
        &mut self,
        vault: &Session,
        change: impl FnOnce(&mut RotationRecord),
    ) -> Result<(), Error> {
        let mut record = self.record.clone();
        change(&mut record);
        if record == RotationRecord::default() {
            vault.remove(&self.slot).await?;
        } else {
            let owner = RotationRecord::OWNER;
            vault.write_document(&self.slot, owner, &record).await?;
        }
        self.slot = vault.inspect_entry(&self.at).await?;
        self.record = record;
        Ok(())
    }
}

fn is_ours(slot: &Slot) -> bool {
    slot.owner() == Some(RotationRecord::OWNER)
}

/// Puts the rotated login in place of one that a rotation has replaced. Terraform and Azure go on
/// reporting the first password, which must neither overwrite the entry nor repair it.
pub(in super::super) async fn with_rotated_login(
    cx: &mut Cx,
    entry: &LockedEntry,
    mut source: Source,
) -> Result<Source, Error> {
    let live = entry.slot.data.as_ref();
    let is_copy = live.is_some_and(|live| differing_keys(&source.data, live).is_empty());
    let was_rotated = (cx.at_provider.rotation.as_ref()).is_some_and(|it| it.rotated_at.is_some());
    // An object without a status may stand for an entry whose rotation a lost hub left unfinished.
    let is_known = cx.at_provider.path.is_some();
    let is_untouched_by_rotation = is_copy && is_known && !was_rotated;
    if is_untouched_by_rotation || AdminLogin::of(&source.data).is_none() {
        return Ok(source);
    }
    let at = entry_ref(&cx.resource.spec.for_provider);
    let record = match entry.vault.read_rotation(&at).await {
        Ok(found) => found.value,
        // A policy for the entry alone is enough for a publication that never rotates.
        Err(vault::Error::Denied(_)) if !was_rotated => None,
        Err(error) => return Err(error.into()),
    };
    if let Some(record) = record {
        // The status makes upkeep look at the record, even if the spec no longer asks for rotation.
        cx.at_provider.rotation.get_or_insert_default();
        if let Some(login) = rotated_login(&record, &source.data, live) {
            source.data = login.within(&source.data);
        }
    }
    Ok(source)
}

fn rotated_login<'a>(
    record: &'a RotationRecord,
    source: &Data,
    live: Option<&Data>,
) -> Option<&'a AdminLogin> {
    let pending = record.pending.as_ref().map(|pending| &pending.login);
    if pending.is_some() && pending == live.and_then(AdminLogin::of).as_ref() {
        return pending;
    }
    let is_superseded = record
        .superseded
        .contains(&AdminLogin::of(source)?.digest());
    record.current.as_ref().filter(|_| is_superseded)
}

async fn find(vault: &Session, entry: &VaultEntryRef) -> Result<Option<Slot>, Error> {
    match vault.inspect_entry(&RotationRecord::below(entry)).await {
        Ok(slot) => Ok(Some(slot).filter(is_ours)),
        Err(vault::Error::Denied(_)) => Ok(None),
        Err(error) => Err(error.into()),
    }
}

/// Whether Vault holds a record for this entry.
pub(in super::super) async fn is_stored(
    vault: &Session,
    entry: &VaultEntryRef,
) -> Result<bool, Error> {
    Ok(find(vault, entry).await?.is_some())
}

/// Deletes the entry's record, if it has one.
pub(in super::super) async fn discard(vault: &Session, entry: &VaultEntryRef) -> Result<(), Error> {
    match find(vault, entry).await? {
        Some(slot) => Ok(vault.discard_rotation(entry, &slot).await?),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use slipway_clients::vault::PendingLogin;

    use super::*;

    fn login(password: &str) -> AdminLogin {
        AdminLogin {
            username: "admin".into(),
            password: password.into(),
        }
    }

    #[test]
    fn only_a_replaced_login_gives_way_and_a_pending_one_counts_once_it_is_published() {
        let record = RotationRecord {
            current: Some(login("current")),
            superseded: [login("first").digest()].into(),
            pending: Some(PendingLogin {
                login: login("pending"),
                hash: String::new(),
                former_username: "admin".into(),
                started_at: Default::default(),
                request: None,
            }),
            ..RotationRecord::default()
        };
        let chosen = |source, live: Option<&str>| {
            let values = |password| login(password).within(&Data::new());
            rotated_login(&record, &values(source), live.map(values).as_ref())
                .map(|login| login.password.as_str())
        };
        assert_eq!(chosen("first", Some("current")), Some("current"));
        assert_eq!(chosen("first", None), Some("current"));
        assert_eq!(chosen("first", Some("pending")), Some("pending"));
        assert_eq!(chosen("newer", Some("pending")), Some("pending"));
        assert_eq!(chosen("newer", Some("current")), None);
    }
}
