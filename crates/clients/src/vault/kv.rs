//! Reading, writing and removing entries, the same way on both versions of the KV engine.

use std::collections::HashMap;
use std::sync::PoisonError;

use secrecy::ExposeSecret;
use serde_json::{Map, Value, json};
use slipway_api::provider::OWNER_MARK;
use vaultrs::api::kv1::requests as v1;
use vaultrs::api::kv2::requests as v2;

use super::requests::{Get, MOUNTS, Post};
use super::slot::{HISTORY_MARK, VERSION_MARK, WITHDRAWN_MARK, digest};
use super::{Data, Entry, Error, HISTORY, KvVersion, Location, Session, Slot};

impl Session {
    /// The live values at a path. `None` means that Vault said there are none; a refusal is an
    /// error.
    pub async fn read(&self, mount: &str, path: &str) -> Result<Option<Entry>, Error> {
        let slot = self.inspect(&Location::new(mount, path)?).await?;
        let (owner, version) = (
            slot.owner().map(str::to_owned),
            (slot.kv == KvVersion::V2).then_some(slot.version),
        );
        Ok(slot.data.map(|data| Entry {
            data,
            version,
            owner,
        }))
    }

    /// Reads everything at a path. For a live entry this takes one request.
    pub async fn inspect(&self, location: &Location) -> Result<Slot, Error> {
        let known = self
            .0
            .mounts
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .get(&location.mount)
            .copied();
        let Some(known) = known else {
            return self
                .inspect_as(self.detect(&location.mount).await?, location)
                .await;
        };
        let found = self.inspect_as(known, location).await;
        // The engine may have been upgraded or replaced. A version 2 write to a version 1 engine
        // would then succeed, in the wrong place. Only live values prove that the remembered
        // version is still right.
        if matches!(
            found,
            Ok(Slot { data: None, .. }) | Err(Error::Denied(_) | Error::Unexpected { .. })
        ) {
            let actual = self.detect(&location.mount).await?;
            if actual != known {
                return self.inspect_as(actual, location).await;
            }
        }
        found
    }

    /// The values of one version on KV version 2, unless it was deleted or pruned.
    pub async fn read_version(&self, slot: &Slot, version: u64) -> Result<Option<Data>, Error> {
        Ok(self
            .read_v2(&slot.location, Some(version))
            .await?
            .and_then(|mut found| text_values(&mut found["data"])))
    }

    /// Writes `data` as `owner`. On KV version 2, it fails if the entry has changed since `slot`
    /// was read.
    pub async fn write(&self, slot: &Slot, owner: &str, data: &Data) -> Result<(), Error> {
        if !slot.is_used() {
            self.0.transport.check_namespace().await?;
        }
        if slot.kv == KvVersion::V1 {
            let newest = digest(data);
            let earlier = slot.history.iter().filter(|written| **written != newest);
            let history =
                Vec::from_iter([&newest].into_iter().chain(earlier).take(HISTORY).cloned());
            return self.put_v1(&slot.location, data, owner, &history).await;
        }
        // On an unused path the mark is written first, or a crash would leave values that look like
        // someone else's. Over someone else's values it is written last, or a failure would make
        // those values look like the owner's.
        let is_marked_first = slot.owner() != Some(owner) && !slot.is_used();
        let written = slot.version + 1;
        if is_marked_first {
            self.set_marks(slot, owner, written).await?;
        }
        self.put_v2(slot, data).await?;
        let is_recorded = is_marked_first
            || (slot.owner() == Some(owner) && slot.owners_version() == Some(written));
        if is_recorded {
            Ok(())
        } else {
            self.set_marks(slot, owner, written).await
        }
    }

    /// Replaces the values but not the marks, so that the entry still counts as changed by hand.
    pub async fn amend(&self, slot: &Slot, data: &Data) -> Result<(), Error> {
        match slot.kv {
            KvVersion::V1 => {
                self.put_v1(
                    &slot.location,
                    data,
                    slot.owner().unwrap_or_default(),
                    &slot.history,
                )
                .await
            }
            KvVersion::V2 => self.put_v2(slot, data).await,
        }
    }

    /// Writes the live values of `source`, which may be in another Vault, to `slot` with the same
    /// marks. An entry that was changed by hand still counts as such there.
    pub async fn transplant(&self, source: &Slot, slot: &Slot) -> Result<(), Error> {
        let Some((data, owner)) = source.data.as_ref().zip(source.owner()) else {
            return Ok(());
        };
        let is_by_hand = !source.is_marked(owner);
        if slot.kv == KvVersion::V1 {
            let history = Vec::from_iter((!is_by_hand).then(|| digest(data)));
            return self.put_v1(&slot.location, data, owner, &history).await;
        }
        let marked = Slot {
            metadata: source.metadata.clone(),
            ..slot.clone()
        };
        let version = if is_by_hand { 0 } else { slot.version + 1 };
        self.set_marks(&marked, owner, version).await?;
        self.put_v2(slot, data).await
    }

    async fn put_v1(
        &self,
        location: &Location,
        data: &Data,
        owner: &str,
        history: &[String],
    ) -> Result<(), Error> {
        let (Location { mount, path }, mut values) = (location, exposed(data));
        values.insert(HISTORY_MARK.into(), history.join(",").into());
        values.insert(OWNER_MARK.into(), owner.into());
        let body = Value::Object(values).to_string().into_bytes();
        let request = || v1::SetSecretRequest {
            mount: mount.clone(),
            path: path.clone(),
            data: body.clone(),
        };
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

    /// Marks the live values in `slot` as written by `owner`, without creating a version.
    pub async fn mark(&self, slot: &Slot, owner: &str) -> Result<(), Error> {
        match (slot.kv, &slot.data) {
            (KvVersion::V2, _) => self.set_marks(slot, owner, slot.version).await,
            (KvVersion::V1, Some(data)) => self.write(slot, owner, data).await,
            (KvVersion::V1, None) => Ok(()),
        }
    }

    /// Deletes every version and frees the path. `vault kv undelete` can restore the entry, except
    /// on KV version 1.
    pub async fn withdraw(&self, slot: &Slot) -> Result<(), Error> {
        if slot.is_withdrawn() {
            return Ok(());
        }
        if slot.version == 0 {
            return self.remove(slot).await;
        }
        let Location { mount, path } = &slot.location;
        let details = self.metadata(&slot.location).await?;
        let versions = details["versions"]
            .as_object()
            .into_iter()
            .flatten()
            .filter_map(|(name, _)| name.parse().ok());
        let versions: Vec<u64> = versions.collect();
        let request = || v2::DeleteSecretVersionsRequest {
            mount: mount.clone(),
            path: path.clone(),
            versions: versions.clone(),
        };
        self.call(request).await?.success()?;
        let mut metadata = slot.metadata.clone();
        metadata.insert(WITHDRAWN_MARK.into(), slot.version.to_string());
        self.set_metadata(&slot.location, metadata).await
    }

    /// Removes the withdrawn mark from an entry that is in use again.
    pub async fn reinstate(&self, slot: &Slot) -> Result<(), Error> {
        let mut metadata = slot.metadata.clone();
        metadata.remove(WITHDRAWN_MARK);
        self.set_metadata(&slot.location, metadata).await
    }

    /// Removes the entry with all its versions, for good.
    pub async fn remove(&self, slot: &Slot) -> Result<(), Error> {
        let Location { mount, path } = &slot.location;
        let reply = match slot.kv {
            KvVersion::V1 => {
                self.call(|| v1::DeleteSecretRequest {
                    mount: mount.clone(),
                    path: path.clone(),
                })
                .await
            }
            KvVersion::V2 => {
                self.call(|| v2::DeleteSecretMetadataRequest {
                    mount: mount.clone(),
                    path: path.clone(),
                })
                .await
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

    /// Vault replaces the whole map, so `metadata` must include the keys that others have set.
    async fn set_metadata(
        &self,
        location: &Location,
        metadata: HashMap<String, String>,
    ) -> Result<(), Error> {
        let Location { mount, path } = location;
        let post = |body: &Value| Post {
            path: format!("{mount}/metadata/{path}"),
            body: body.clone(),
        };
        let mut body = json!({"custom_metadata": metadata});
        let reply = self.call(|| post(&body)).await?;
        // OpenBao can be set to demand the version of the metadata that a write replaces.
        if !reply.says("metadata check-and-set parameter required") {
            return reply.success().map(drop);
        }
        let now = self.metadata(location).await?;
        body["metadata_cas"] = now["current_metadata_version"]
            .as_u64()
            .unwrap_or_default()
            .into();
        self.call(|| post(&body)).await?.success().map(drop)
    }

    /// The metadata of a path on KV version 2, or null.
    async fn metadata(&self, Location { mount, path }: &Location) -> Result<Value, Error> {
        let reply = self
            .call(|| v2::ReadSecretMetadataRequest {
                mount: mount.clone(),
                path: path.clone(),
            })
            .await?;
        if reply.is_absent() {
            return Ok(Value::Null);
        }
        Ok(reply
            .success()?
            .body
            .get_mut("data")
            .map(Value::take)
            .unwrap_or_default())
    }

    /// Asks Vault for the KV version of a mount, and remembers it.
    pub(super) async fn detect(&self, mount: &str) -> Result<KvVersion, Error> {
        let reply = match self
            .call(|| Get(format!("{MOUNTS}/{mount}")))
            .await?
            .success()
        {
            // Vault does not tell a narrow token whether the mount is absent or forbidden.
            Err(Error::Denied(_)) => return Err(Error::NoMount(mount.to_owned())),
            reply => reply?,
        };
        let details = &reply.body["data"];
        // For a path inside a mount, Vault describes that mount.
        let exact = details["path"]
            .as_str()
            .ok_or_else(|| reply.error())?
            .strip_suffix('/')
            == Some(mount);
        if !exact || !matches!(details["type"].as_str(), Some("kv" | "generic")) {
            return Err(Error::NoMount(mount.to_owned()));
        }
        let kv = if details["options"]["version"] == "2" {
            KvVersion::V2
        } else {
            KvVersion::V1
        };
        self.0
            .mounts
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(mount.to_owned(), kv);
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
            let reply = self
                .call(|| v1::GetSecretRequest {
                    mount: mount.clone(),
                    path: path.clone(),
                })
                .await?;
            if !reply.is_absent() {
                let mut reply = reply.success()?;
                slot.data = Some(
                    reply
                        .body
                        .get_mut("data")
                        .and_then(text_values)
                        .ok_or_else(|| reply.error())?,
                );
            }
        } else if let Some(mut found) = self.read_v2(location, None).await? {
            slot.data = text_values(&mut found["data"]);
            slot.version = found["metadata"]["version"].as_u64().unwrap_or_default();
            slot.metadata = custom_metadata(&found["metadata"]);
        } else {
            // The version stays 0, so that a write fails if a version has appeared since the first
            // read.
            slot.metadata = custom_metadata(&self.metadata(location).await?);
        }
        // On KV version 1 the marks are in the data. They stay there when the engine is upgraded to
        // version 2.
        if let Some(history) = slot
            .data
            .as_mut()
            .and_then(|data| data.remove(HISTORY_MARK))
        {
            slot.history = history.expose_secret().split(',').map(Into::into).collect();
        }
        if let Some(owner) = slot.data.as_mut().and_then(|data| data.remove(OWNER_MARK)) {
            slot.metadata
                .entry(OWNER_MARK.into())
                .or_insert_with(|| owner.expose_secret().into());
        }
        Ok(slot)
    }

    /// Reads the object `{data, metadata}` of a version. For a deleted version, Vault answers 404
    /// with metadata and null data.
    async fn read_v2(
        &self,
        location: &Location,
        version: Option<u64>,
    ) -> Result<Option<Value>, Error> {
        let Location { mount, path } = location;
        let mut reply = self
            .call(|| v2::ReadSecretRequest {
                mount: mount.clone(),
                path: path.clone(),
                version,
            })
            .await?;
        if reply.is_absent() {
            Ok(None)
        } else if matches!(reply.status, 200 | 404)
            && reply.body["data"]["metadata"]["version"].is_u64()
        {
            Ok(Some(reply.body["data"].take()))
        } else {
            Err(reply.error())
        }
    }
}

fn exposed(data: &Data) -> Map<String, Value> {
    data.iter()
        .map(|(key, value)| (key.clone(), value.expose_secret().into()))
        .collect()
}

fn text_values(object: &mut Value) -> Option<Data> {
    let text = |value| match value {
        Value::String(text) => text,
        other => other.to_string(),
    };
    let values = std::mem::take(object.as_object_mut()?);
    Some(
        values
            .into_iter()
            .map(|(key, value)| (key, text(value).into()))
            .collect(),
    )
}

fn custom_metadata(metadata: &Value) -> HashMap<String, String> {
    serde_json::from_value(metadata["custom_metadata"].clone()).unwrap_or_default()
}
