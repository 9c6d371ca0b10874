//! Reading, writing and removing entries, the same way on both versions of the KV engine.

use std::collections::{BTreeMap, HashMap};
use std::sync::PoisonError;

use secrecy::{ExposeSecret, SecretString};
use serde_json::{Map, Value, json};
use slipway_api::provider::OWNER_MARK;
use slipway_api::short_digest;
use vaultrs::api::kv1::requests as v1;
use vaultrs::api::kv2::requests as v2;

use super::requests::{Get, MOUNTS, Post};
use super::{Error, Location, Session};

/// The last version that the owner wrote, which tells its versions from those written by hand.
const VERSION_MARK: &str = "slipway.crossplane.io/version";
/// The newest version when the owner withdrew the entry. While that is deleted, the path is free for anyone.
const WITHDRAWN_MARK: &str = "slipway.crossplane.io/withdrawn";
/// KV version 1 keeps no history, so this key among the data has digests of the owner's last writes, newest first.
/// Only those who can read the present values see them, and on version 2 they could read the old values themselves.
const HISTORY_MARK: &str = "slipway.crossplane.io/history";
/// How many of the owner's writes are remembered: as many versions as Vault keeps by default.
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

/// All that is at a path, which on KV version 2 can be history or metadata without live values.
/// It has no `Debug`, because a digest would let a password be guessed.
#[derive(Clone)]
pub struct Slot {
    pub location: Location,
    /// The version of the engine.
    pub kv: KvVersion,
    /// The live values.
    pub data: Option<Data>,
    /// The newest version, live or not, which a write must name. 0 if there is none, and on KV version 1.
    pub version: u64,
    metadata: HashMap<String, String>,
    history: Vec<String>,
}

impl Slot {
    /// The owner mark.
    pub fn owner(&self) -> Option<&str> {
        self.metadata.get(OWNER_MARK).map(String::as_str).filter(|_| !self.is_withdrawn())
    }

    /// Whether its owner has deleted it and left.
    pub fn is_withdrawn(&self) -> bool {
        self.data.is_none() && self.metadata.get(WITHDRAWN_MARK) == Some(&self.version.to_string())
    }

    /// The last version that the owner recorded as its own.
    pub fn owners_version(&self) -> Option<u64> {
        self.metadata.get(VERSION_MARK)?.parse().ok()
    }

    /// Whether anything is stored here. Deleted versions count, as they can be brought back, unless their owner left.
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

    /// Whether someone has brought back the values of a withdrawn entry, which has yet to lose that mark.
    pub fn is_revived(&self) -> bool {
        self.data.is_some() && self.metadata.contains_key(WITHDRAWN_MARK)
    }

    /// Whether the history that was kept on KV version 1 shows that the owner wrote these values, and others since.
    pub fn has_superseded(&self, data: &Data) -> bool {
        let digest = digest(data);
        self.history.iter().position(|written| *written == digest).is_some_and(|age| age > 0)
    }
}

impl Session {
    /// The live values at a path. `None` means that Vault said there are none; a refusal is an error.
    pub async fn read(&self, mount: &str, path: &str) -> Result<Option<Entry>, Error> {
        let slot = self.inspect(&Location::new(mount, path)?).await?;
        let (owner, version) = (slot.owner().map(str::to_owned), (slot.kv == KvVersion::V2).then_some(slot.version));
        Ok(slot.data.map(|data| Entry { data, version, owner }))
    }

    /// All that is at a path. For a live entry this is one request.
    pub async fn inspect(&self, location: &Location) -> Result<Slot, Error> {
        let known = self.0.mounts.lock().unwrap_or_else(PoisonError::into_inner).get(&location.mount).copied();
        let Some(known) = known else { return self.inspect_as(self.detect(&location.mount).await?, location).await };
        let found = self.inspect_as(known, location).await;
        // The engine may have been upgraded or replaced, and a version 2 write to a version 1 engine succeeds, in the
        // wrong place. Only live values confirm what is remembered.
        if matches!(found, Ok(Slot { data: None, .. }) | Err(Error::Denied(_) | Error::Unexpected { .. })) {
            let actual = self.detect(&location.mount).await?;
            if actual != known {
                return self.inspect_as(actual, location).await;
            }
        }
        found
    }

    /// The values of one version on KV version 2, unless it was deleted or pruned.
    pub async fn read_version(&self, slot: &Slot, version: u64) -> Result<Option<Data>, Error> {
        Ok(self.read_v2(&slot.location, Some(version)).await?.and_then(|mut found| text_values(&mut found["data"])))
    }

    /// Replaces what `slot` saw with `data`, as `owner`. On KV version 2 it fails if the entry has changed since.
    pub async fn write(&self, slot: &Slot, owner: &str, data: &Data) -> Result<(), Error> {
        if !slot.is_used() {
            self.0.transport.check_namespace().await?;
        }
        if slot.kv == KvVersion::V1 {
            let newest = digest(data);
            let earlier = slot.history.iter().filter(|written| **written != newest);
            let history = Vec::from_iter([&newest].into_iter().chain(earlier).take(HISTORY).cloned());
            return self.put_v1(&slot.location, data, owner, &history).await;
        }
        // On an unused path the mark goes first, or a crash would leave values that look like someone else's. Over
        // another's values it goes last, or a failure would leave those looking like the owner's.
        let is_marked_first = slot.owner() != Some(owner) && !slot.is_used();
        let written = slot.version + 1;
        if is_marked_first {
            self.set_marks(slot, owner, written).await?;
        }
        self.put_v2(slot, data).await?;
        let is_recorded = is_marked_first || (slot.owner() == Some(owner) && slot.owners_version() == Some(written));
        if is_recorded { Ok(()) } else { self.set_marks(slot, owner, written).await }
    }

    /// Replaces the values and leaves the marks, so that the entry goes on counting as changed by hand.
    pub async fn amend(&self, slot: &Slot, data: &Data) -> Result<(), Error> {
        match slot.kv {
            KvVersion::V1 => self.put_v1(&slot.location, data, slot.owner().unwrap_or_default(), &slot.history).await,
            KvVersion::V2 => self.put_v2(slot, data).await,
        }
    }

    async fn put_v1(&self, location: &Location, data: &Data, owner: &str, history: &[String]) -> Result<(), Error> {
        let (Location { mount, path }, mut values) = (location, exposed(data));
        values.insert(HISTORY_MARK.into(), history.join(",").into());
        values.insert(OWNER_MARK.into(), owner.into());
        let body = Value::Object(values).to_string().into_bytes();
        let request = || v1::SetSecretRequest { mount: mount.clone(), path: path.clone(), data: body.clone() };
        self.call(request).await?.success().map(drop)
    }

    async fn put_v2(&self, slot: &Slot, data: &Data) -> Result<(), Error> {
        let cas = u32::try_from(slot.version).map_err(|_| Error::Conflict)?;
        let request = || v2::SetSecretRequest {
            mount: slot.location.mount.clone(),
            path: slot.location.path.clone(),
            data: Value::Object(exposed(data)),
            options: Some(v2::SetSecretRequestOptions { cas }),
        };
        self.call(request).await?.success().map(drop)
    }

    /// Marks the live values that `slot` saw as `owner`'s, without making a version.
    pub async fn mark(&self, slot: &Slot, owner: &str) -> Result<(), Error> {
        match (slot.kv, &slot.data) {
            (KvVersion::V2, _) => self.set_marks(slot, owner, slot.version).await,
            (KvVersion::V1, Some(data)) => self.write(slot, owner, data).await,
            (KvVersion::V1, None) => Ok(()),
        }
    }

    /// Deletes every version so that `vault kv undelete` can bring it back, and frees the path. KV version 1 has no
    /// way back.
    pub async fn withdraw(&self, slot: &Slot) -> Result<(), Error> {
        if slot.is_withdrawn() {
            return Ok(());
        }
        if slot.version == 0 {
            return self.remove(slot).await;
        }
        let Location { mount, path } = &slot.location;
        let about = self.metadata(&slot.location).await?;
        let versions = about["versions"].as_object().into_iter().flatten().filter_map(|(name, _)| name.parse().ok());
        let versions: Vec<u64> = versions.collect();
        let request =
            || v2::DeleteSecretVersionsRequest { mount: mount.clone(), path: path.clone(), versions: versions.clone() };
        self.call(request).await?.success()?;
        let mut metadata = slot.metadata.clone();
        metadata.insert(WITHDRAWN_MARK.into(), slot.version.to_string());
        self.set_metadata(&slot.location, metadata).await
    }

    /// Takes the mark of its withdrawal off an entry that is in use again.
    pub async fn reinstate(&self, slot: &Slot) -> Result<(), Error> {
        let mut metadata = slot.metadata.clone();
        metadata.remove(WITHDRAWN_MARK);
        self.set_metadata(&slot.location, metadata).await
    }

    /// Removes the entry with all its versions, for good.
    pub async fn remove(&self, slot: &Slot) -> Result<(), Error> {
        let Location { mount, path } = &slot.location;
        let reply = match slot.kv {
            KvVersion::V1 => self.call(|| v1::DeleteSecretRequest { mount: mount.clone(), path: path.clone() }).await,
            KvVersion::V2 => {
                self.call(|| v2::DeleteSecretMetadataRequest { mount: mount.clone(), path: path.clone() }).await
            }
        };
        reply?.success().map(drop)
    }

    async fn set_marks(&self, slot: &Slot, owner: &str, version: u64) -> Result<(), Error> {
        let mut metadata = slot.metadata.clone();
        metadata.insert(OWNER_MARK.into(), owner.into());
        metadata.insert(VERSION_MARK.into(), version.to_string());
        metadata.remove(WITHDRAWN_MARK);
        self.set_metadata(&slot.location, metadata).await
    }

    /// Vault replaces the whole map, so it must hold what others put in it.
    async fn set_metadata(&self, location: &Location, metadata: HashMap<String, String>) -> Result<(), Error> {
        let Location { mount, path } = location;
        let post = |body: &Value| Post { path: format!("{mount}/metadata/{path}"), body: body.clone() };
        let mut body = json!({"custom_metadata": metadata});
        let reply = self.call(|| post(&body)).await?;
        // OpenBao can be set to demand the version of the metadata that a write replaces.
        if !reply.says("metadata check-and-set parameter required") {
            return reply.success().map(drop);
        }
        let now = self.metadata(location).await?;
        body["metadata_cas"] = now["current_metadata_version"].as_u64().unwrap_or_default().into();
        self.call(|| post(&body)).await?.success().map(drop)
    }

    /// What KV version 2 knows about a path, or null.
    async fn metadata(&self, Location { mount, path }: &Location) -> Result<Value, Error> {
        let reply = self.call(|| v2::ReadSecretMetadataRequest { mount: mount.clone(), path: path.clone() }).await?;
        if reply.is_absent() {
            return Ok(Value::Null);
        }
        Ok(reply.success()?.body.get_mut("data").map(Value::take).unwrap_or_default())
    }

    pub(super) async fn detect(&self, mount: &str) -> Result<KvVersion, Error> {
        let reply = match self.call(|| Get(format!("{MOUNTS}/{mount}"))).await?.success() {
            // Vault does not tell a narrow token whether the mount is absent or forbidden.
            Err(Error::Denied(_)) => return Err(Error::NoMount(mount.to_owned())),
            reply => reply?,
        };
        let about = &reply.body["data"];
        // For a path inside a mount, Vault describes that mount.
        let exact = about["path"].as_str().ok_or_else(|| reply.error())?.strip_suffix('/') == Some(mount);
        if !exact || !matches!(about["type"].as_str(), Some("kv" | "generic")) {
            return Err(Error::NoMount(mount.to_owned()));
        }
        let kv = if about["options"]["version"] == "2" { KvVersion::V2 } else { KvVersion::V1 };
        self.0.mounts.lock().unwrap_or_else(PoisonError::into_inner).insert(mount.to_owned(), kv);
        Ok(kv)
    }

    async fn inspect_as(&self, kv: KvVersion, location: &Location) -> Result<Slot, Error> {
        let Location { mount, path } = location;
        let mut slot = Slot {
            location: location.clone(),
            kv,
            data: None,
            version: 0,
            metadata: HashMap::new(),
            history: Vec::new(),
        };
        if kv == KvVersion::V1 {
            let reply = self.call(|| v1::GetSecretRequest { mount: mount.clone(), path: path.clone() }).await?;
            if !reply.is_absent() {
                let mut reply = reply.success()?;
                slot.data = Some(reply.body.get_mut("data").and_then(text_values).ok_or_else(|| reply.error())?);
            }
        } else if let Some(mut found) = self.read_v2(location, None).await? {
            slot.data = text_values(&mut found["data"]);
            slot.version = found["metadata"]["version"].as_u64().unwrap_or_default();
            slot.metadata = custom_metadata(&found["metadata"]);
        } else {
            // The version stays 0: if one has appeared since the first read, a write must fail.
            slot.metadata = custom_metadata(&self.metadata(location).await?);
        }
        // The marks are among the data on version 1, and still are after the engine's upgrade to version 2.
        if let Some(history) = slot.data.as_mut().and_then(|data| data.remove(HISTORY_MARK)) {
            slot.history = history.expose_secret().split(',').map(Into::into).collect();
        }
        if let Some(owner) = slot.data.as_mut().and_then(|data| data.remove(OWNER_MARK)) {
            slot.metadata.entry(OWNER_MARK.into()).or_insert_with(|| owner.expose_secret().into());
        }
        Ok(slot)
    }

    /// The object `{data, metadata}` of a version. A deleted one comes as a 404 that has metadata and null data.
    async fn read_v2(&self, location: &Location, version: Option<u64>) -> Result<Option<Value>, Error> {
        let Location { mount, path } = location;
        let mut reply =
            self.call(|| v2::ReadSecretRequest { mount: mount.clone(), path: path.clone(), version }).await?;
        if reply.is_absent() {
            Ok(None)
        } else if matches!(reply.status, 200 | 404) && reply.body["data"]["metadata"]["version"].is_u64() {
            Ok(Some(reply.body["data"].take()))
        } else {
            Err(reply.error())
        }
    }
}

fn exposed(data: &Data) -> Map<String, Value> {
    data.iter().map(|(key, value)| (key.clone(), value.expose_secret().into())).collect()
}

fn digest(data: &Data) -> String {
    let pairs: Value = data.iter().map(|(key, value)| Value::from([key.as_str(), value.expose_secret()])).collect();
    short_digest(&pairs.to_string())
}

fn text_values(object: &mut Value) -> Option<Data> {
    let text = |value| match value {
        Value::String(text) => text,
        other => other.to_string(),
    };
    let values = std::mem::take(object.as_object_mut()?);
    Some(values.into_iter().map(|(key, value)| (key, text(value).into())).collect())
}

fn custom_metadata(metadata: &Value) -> HashMap<String, String> {
    serde_json::from_value(metadata["custom_metadata"].clone()).unwrap_or_default()
}
