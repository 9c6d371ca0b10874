//! What Vault holds at one path, and the marks that say who wrote it.

use std::collections::{BTreeMap, HashMap};

use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use slipway_api::provider::OWNER_MARK;
use slipway_api::short_digest;

use super::Location;

/// The last version that the owner wrote. Any later version was written by hand.
pub(super) const VERSION_MARK: &str = "slipway.crossplane.io/version";
/// The newest version at the time when the owner withdrew the entry. While that version stays
/// deleted, the path is free for anyone.
pub(super) const WITHDRAWN_MARK: &str = "slipway.crossplane.io/withdrawn";
/// KV version 1 keeps no history, so this key in the data holds digests of the owner's last writes,
/// newest first. Only those who can read the current values see the digests, and on version 2 they
/// could read the old values anyway.
pub(super) const HISTORY_MARK: &str = "slipway.crossplane.io/history";
/// How many of the owner's writes are remembered. Vault keeps this many versions by default.
pub const HISTORY: usize = 10;

/// An entry's keys and values. A value that is not a JSON string appears as its JSON text.
pub type Data = BTreeMap<String, SecretString>;

/// The version of a KV engine.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum KvVersion {
    V1,
    V2,
}

/// The live values at a path.
#[derive(Clone, Debug)]
pub struct Entry {
    /// The values, without the marks.
    pub data: Data,
    /// Absent on KV version 1.
    pub version: Option<u64>,
    /// The owner mark.
    pub owner: Option<String>,
}

/// Everything that Vault holds at a path. On KV version 2, a path can have old versions or metadata
/// without live values.
///
/// It has no `Debug`, because its digests would let someone guess a password.
#[derive(Clone)]
pub struct Slot {
    pub location: Location,
    /// The version of the engine.
    pub kv: KvVersion,
    /// The live values.
    pub data: Option<Data>,
    /// The newest version, live or deleted, which a write must name. It is 0 if there is no
    /// version, and on KV version 1.
    pub version: u64,
    pub(super) metadata: HashMap<String, String>,
    pub(super) history: Vec<String>,
}

impl Slot {
    /// The owner mark.
    pub fn owner(&self) -> Option<&str> {
        self.metadata
            .get(OWNER_MARK)
            .map(String::as_str)
            .filter(|_| !self.is_withdrawn())
    }

    /// Whether the owner has deleted the entry and given up the path.
    pub fn is_withdrawn(&self) -> bool {
        self.data.is_none() && self.metadata.get(WITHDRAWN_MARK) == Some(&self.version.to_string())
    }

    /// The last version that the owner recorded as its own.
    pub fn owners_version(&self) -> Option<u64> {
        self.metadata.get(VERSION_MARK)?.parse().ok()
    }

    /// Whether anything is stored here. Deleted versions count, because they can be undeleted,
    /// unless the owner withdrew the entry.
    pub fn is_used(&self) -> bool {
        (self.data.is_some() || self.version > 0) && !self.is_withdrawn()
    }

    /// Whether the marks name `owner` as the writer of the newest version.
    pub fn is_marked(&self, owner: &str) -> bool {
        let is_newest = match self.kv {
            KvVersion::V1 => self.history.first() == self.data.as_ref().map(digest).as_ref(),
            KvVersion::V2 => self.owners_version() == Some(self.version),
        };
        self.owner() == Some(owner) && is_newest
    }

    /// Identifies the live values. Keep it as secret as they are.
    pub fn digest(&self) -> Option<String> {
        self.data.as_ref().map(digest)
    }

    /// Whether someone has undeleted a withdrawn entry, and the entry is still marked as withdrawn.
    pub fn is_revived(&self) -> bool {
        self.data.is_some() && self.metadata.contains_key(WITHDRAWN_MARK)
    }

    /// Whether the history mark of KV version 1 shows that the owner wrote these values, and wrote
    /// other values later.
    pub fn has_superseded(&self, data: &Data) -> bool {
        let digest = digest(data);
        self.history
            .iter()
            .position(|written| *written == digest)
            .is_some_and(|age| age > 0)
    }
}

pub(super) fn digest(data: &Data) -> String {
    let pairs: Value = data
        .iter()
        .map(|(key, value)| Value::from([key.as_str(), value.expose_secret()]))
        .collect();
    short_digest(&pairs.to_string())
}
