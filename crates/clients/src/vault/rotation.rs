//! What Vault remembers about the rotation of one entry's admin password.
//!
//! It is a document below the entry, so that whoever may read the admin login also finds a password
//! that the cluster has and the entry does not have yet. None of these types has `Debug`.

use std::collections::BTreeSet;

use k8s_openapi::jiff::Timestamp;
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use serde_json::json;
use slipway_api::provider::VaultEntryRef;
use slipway_api::short_digest;

use super::documents::decode;
use super::{Data, Document, Error, Session, Slot};

const USERNAME: &str = "username";
const PASSWORD: &str = "password";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct RotationRecord {
    /// The login that the last rotation published.
    pub current: Option<AdminLogin>,
    pub rotated_at: Option<Timestamp>,
    /// The last request that a rotation has fulfilled.
    pub request: Option<String>,
    /// Digests of the source Secret's logins that `current` stands in for.
    pub superseded: BTreeSet<String>,
    pub pending: Option<PendingLogin>,
    /// The users whom the last rotation has replaced, until they are removed from the cluster.
    pub retiring: BTreeSet<String>,
    pub period: Option<RotationPeriod>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct AdminLogin {
    pub username: String,
    pub password: String,
}

/// A new login, which the cluster may have already.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PendingLogin {
    pub login: AdminLogin,
    /// The hash that ARO is given, by which a later attempt sees that it was.
    pub hash: String,
    /// The user that the entry named when the rotation started.
    pub former_username: String,
    pub started_at: Timestamp,
    pub request: Option<String>,
}

/// The age at which the password is replaced, and when that was first asked for.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RotationPeriod {
    pub seconds: u64,
    pub noted_at: Timestamp,
    /// The age of a password that has never been rotated counts from this time.
    pub first_published_at: Timestamp,
}

impl RotationRecord {
    /// The owner mark of every record. A record belongs to a cluster's entry, not to one object.
    pub const OWNER: &str = "provider-slipway";

    /// Where the record of this entry is. No claim's name has an underscore.
    pub fn below(entry: &VaultEntryRef) -> VaultEntryRef {
        VaultEntryRef {
            mount: entry.mount.clone(),
            path: format!("{}/_rotation", entry.path),
        }
    }
}

impl AdminLogin {
    /// The login in an entry's values, if they have both of its keys.
    pub fn of(values: &Data) -> Option<Self> {
        let text = |key| Some(values.get(key)?.expose_secret().to_owned());
        Some(Self {
            username: text(USERNAME)?,
            password: text(PASSWORD)?,
        })
    }

    /// These values, with this login in place of theirs.
    pub fn within(&self, values: &Data) -> Data {
        let mut values = values.clone();
        values.insert(USERNAME.into(), self.username.as_str().into());
        values.insert(PASSWORD.into(), self.password.as_str().into());
        values
    }

    /// Keep it as secret as the password.
    pub fn digest(&self) -> String {
        short_digest(&json!([self.username, self.password]).to_string())
    }
}

impl Session {
    /// The record of an entry. Values that the provider has not marked as its own are no record.
    pub async fn read_rotation(
        &self,
        entry: &VaultEntryRef,
    ) -> Result<Document<RotationRecord>, Error> {
        let at = RotationRecord::below(entry);
        let slot = self.inspect_entry(&at).await?;
        let is_ours = slot.owner() == Some(RotationRecord::OWNER);
        let data = slot.data.as_ref().filter(|_| is_ours);
        Ok(Document {
            value: data.map(|data| decode(&at, data)).transpose()?,
            slot,
        })
    }

    /// Deletes the record in `slot`. One that has a pending login, or cannot be read, may hold the
    /// only copy of a password, so it can be undeleted, as its entry can.
    pub async fn discard_rotation(&self, entry: &VaultEntryRef, slot: &Slot) -> Result<(), Error> {
        let at = RotationRecord::below(entry);
        let record = (slot.data.as_ref()).and_then(|data| decode::<RotationRecord>(&at, data).ok());
        if record.is_some_and(|record| record.pending.is_none()) {
            self.remove(slot).await
        } else {
            self.withdraw(slot).await
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// This text is what users' Vaults hold. Never edit it.
    #[test]
    fn a_stored_record_is_read_whole() {
        let stored = concat!(
            r#"{"current":{"username":"u","password":"p"},"rotatedAt":"2027-01-02T00:00:00Z","request":"r","#,
            r#""superseded":["d"],"pending":{"login":{"username":"v","password":"q"},"hash":"h","#,
            r#""formerUsername":"u","startedAt":"2027-01-03T00:00:00Z","request":"s"},"retiring":["t"],"#,
            r#""period":{"seconds":60,"notedAt":"2027-01-01T00:00:00Z","firstPublishedAt":"2026-01-01T00:00:00Z"}}"#
        );
        let record: RotationRecord = serde_json::from_str(stored).unwrap();
        assert_eq!(serde_json::to_string(&record).unwrap(), stored);
    }
}
