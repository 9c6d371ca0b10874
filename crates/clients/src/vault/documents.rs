//! The two documents that let another hub take an installation's clusters up: the copy of each
//! cluster's record, and the index of all clusters.
//!
//! Each is a Vault entry with the keys `format` and `json`. A release ignores fields that it does not
//! know, and refuses a newer format.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::jiff::Timestamp;
use secrecy::ExposeSecret;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use slipway_api::addresses::Network;
use slipway_api::provider::VaultEntryRef;
use slipway_api::record_copy::{CopyRequest, VaultPlace};

use super::{Data, Error, Location, Session, Slot};

const FORMAT: u32 = 1;

/// All that only the hub knows about one cluster. It has no `Debug`, because it holds Secrets.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct RecordCopy {
    /// The text of the record. It is `None` once the claim is gone, and has left its network behind.
    pub record: Option<String>,
    pub request: CopyRequest,
    /// The UID of the cluster's first record, which tells its copy from that of a namesake.
    pub origin: String,
    /// The UID and the resourceVersion of the ConfigMap that this was copied from.
    pub uid: String,
    pub resource_version: u64,
    /// Where this was written. Two places can be one, if two ProviderConfigs name the same Vault.
    pub place: VaultPlace,
    /// During a move: the other place that may hold entries of the cluster.
    pub other_place: Option<VaultPlace>,
    /// During a move: the digest of the admin entry as it was copied.
    pub moved_login: Option<String>,
    /// What the provider's own objects remember in annotations, by `<kind>/<name>`.
    pub annotations: BTreeMap<String, BTreeMap<String, String>>,
    /// Those of them that have not had their annotations back since the hub was lost.
    pub unrestored: BTreeSet<String>,
    /// The Secrets that could not be made again, by name.
    pub secrets: BTreeMap<String, Value>,
}

/// Which hub manages an installation's clusters, and which clusters those are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Index {
    /// The UID of the hub's namespace `kube-system`.
    pub hub: String,
    /// A takeover must be confirmed after this time, so that an old confirmation is never used twice.
    pub since: Timestamp,
    /// The hub that the clusters were taken over from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub former_hub: Option<String>,
    /// By owner mark. Clusters at other places are listed too, so that any index leads to all.
    #[serde(default)]
    pub clusters: BTreeMap<String, Listing>,
}

/// One cluster in an [`Index`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Listing {
    pub place: VaultPlace,
    pub network: Network,
    /// Whether the claim is gone, and has left its network behind.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_left: bool,
    /// If two indexes disagree, the later listing counts.
    pub changed_at: Timestamp,
}

/// A path in Vault, and the document that it holds.
pub struct Document<T> {
    pub slot: Slot,
    pub value: Option<T>,
}

impl Session {
    pub async fn inspect_entry(&self, entry: &VaultEntryRef) -> Result<Slot, Error> {
        self.inspect(&Location::new(&entry.mount, &entry.path)?)
            .await
    }

    pub async fn read_document<T: DeserializeOwned>(
        &self,
        entry: &VaultEntryRef,
    ) -> Result<Document<T>, Error> {
        let slot = self.inspect_entry(entry).await?;
        let value = slot.data.as_ref().map(|data| decode(entry, data));
        Ok(Document {
            value: value.transpose()?,
            slot,
        })
    }

    /// On KV version 2, it fails if the entry has changed since `slot` was read.
    pub async fn write_document(
        &self,
        slot: &Slot,
        owner: &str,
        value: &impl Serialize,
    ) -> Result<(), Error> {
        let json = serde_json::to_string(value).unwrap_or_default();
        let data = Data::from([
            ("format".into(), FORMAT.to_string().into()),
            ("json".into(), json.into()),
        ]);
        if slot.owner() == Some(owner) {
            self.amend(slot, &data).await
        } else {
            self.write(slot, owner, &data).await
        }
    }
}

/// The parser's message is left out, because it may quote a secret.
pub(super) fn decode<T: DeserializeOwned>(entry: &VaultEntryRef, data: &Data) -> Result<T, Error> {
    let text = |key: &str| data.get(key).map_or("", ExposeSecret::expose_secret);
    let damaged = || Error::Damaged(entry.to_string());
    match text("format").parse().map_err(|_| damaged())? {
        ..=FORMAT => serde_json::from_str(text("json")).map_err(|_| damaged()),
        format => Err(Error::NewerFormat {
            entry: entry.to_string(),
            format,
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read<T: DeserializeOwned>(format: &str, json: &str) -> Result<T, Error> {
        let data = Data::from([
            ("format".into(), format.into()),
            ("json".into(), json.into()),
        ]);
        decode(&VaultEntryRef::default(), &data)
    }

    /// These texts are what format 1 has put in users' Vaults. Never edit them.
    #[test]
    fn documents_of_format_1_are_read_whole() {
        let place = r#"{"providerConfig":"default","mount":"secret","prefix":"clusters"}"#;
        let network = r#""ranges":["10.64.0.0/20"],"isPrivate":true,"routingDomain":"default""#;
        let index = format!(
            r#"{{"hub":"h","since":"2027-01-02T00:00:00Z","formerHub":"f","clusters":{{"i/n/rosa/c":{{"place":{place},"network":{{{network}}},"isLeft":true,"changedAt":"2027-01-02T00:00:01Z"}}}}}}"#
        );
        let copy = format!(
            r#"{{"record":"{{}}","request":{{"place":{place},"network":{{{network},"field":"spec.machineCidr"}},"objects":{{"vpc":{{"apiVersion":"v","kind":"VPC","name":"n","externalName":"vpc-1","presence":"TakenUp"}}}},"module":"m","leaves":"Nothing","restoration":"r"}},"origin":"o","uid":"u","resourceVersion":7,"place":{place},"otherPlace":{place},"movedLogin":"d","annotations":{{"AccessGrant/g":{{"a":"b"}}}},"unrestored":["AccessGrant/g"],"secrets":{{"s":{{"data":{{}}}}}}}}"#
        );
        let again = |value: Result<String, serde_json::Error>| value.unwrap();
        assert_eq!(
            again(serde_json::to_string(&read::<Index>("1", &index).unwrap())),
            index
        );
        assert_eq!(
            again(serde_json::to_string(
                &read::<RecordCopy>("1", &copy).unwrap()
            )),
            copy
        );
    }

    #[test]
    fn a_newer_or_damaged_document_is_an_error_that_quotes_nothing() {
        let error = |format, json| read::<Index>(format, json).unwrap_err();
        assert!(matches!(
            error("2", "{}"),
            Error::NewerFormat { format: 2, .. }
        ));
        for damaged in [error("", "{}"), error("1", r#"{"hub": ["canary"]}"#)] {
            assert!(matches!(damaged, Error::Damaged(_)));
            assert!(!damaged.to_string().contains("canary"));
        }
    }
}
