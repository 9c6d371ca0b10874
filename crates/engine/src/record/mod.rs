//! The record: what was decided for one cluster, kept in a ConfigMap beside it.
//!
//! A claim's status does not survive a restore, and settings and defaults change. The record
//! survives a restore and keeps its values, so it wins over all of them.

mod identity;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use slipway_api::claim::Progress;
use slipway_api::labels::CLUSTER_LABEL;
use slipway_api::names::is_dns_label;
pub use slipway_api::record_copy::Ending;
use slipway_api::record_copy::{CopyRequest, RECORD_KEY, REQUEST_KEY};
use slipway_api::rollout::{STANDING_KEY, Standing};
use slipway_api::settings::BuilderName;
use slipway_api::{Diagnostic, Reason};
use slipway_wire::Writer;

pub use self::identity::Identity;

/// Unknown fields are refused, since writing the record back would lose them. A release that adds a
/// field gives it a default which stands for the behaviour before that release.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Record {
    pub format: u64,
    pub identity: Identity,
    #[serde(default)]
    pub progress: Progress,
    /// The EnvironmentConfigs that have supplied settings. This list shows when one of them has
    /// become empty.
    #[serde(default)]
    pub layers: BTreeSet<String>,
    /// The pinned settings, by path.
    #[serde(default)]
    pub settings: Map<String, Value>,
    /// The last spec that was accepted.
    #[serde(default)]
    pub spec: Value,
    /// The layout's decisions.
    #[serde(default)]
    pub fixed: Map<String, Value>,
    /// The revision of the module that the Workspace has.
    #[serde(default = "first_revision")]
    pub module_revision: u32,
    /// Set if that module is the platform's own. `module_revision` is then the one that it is based
    /// on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub own_module: Option<ModuleMark>,
    /// The irreplaceable resources seen so far, by key.
    #[serde(default)]
    pub irreplaceable: BTreeMap<String, ObjectRef>,
    /// The resources that are being removed, by key. Each stays here until it has been seen gone.
    #[serde(default)]
    pub removals: BTreeMap<String, ObjectRef>,
    /// How often an operator has confirmed a loss. The next confirmation must carry the next
    /// number.
    #[serde(default)]
    pub confirmations: u32,
    /// Set once the claim's end date has passed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ending: Option<Ending>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModuleMark {
    pub revision: u32,
    pub digest: String,
}

fn first_revision() -> u32 {
    1
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ObjectRef {
    pub api_version: String,
    pub kind: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    pub name: String,
}

impl Record {
    const FORMAT: u64 = 1;
    /// Its composed key, and the end of its name.
    pub const KEY: &str = "record";
    /// Its key in the ConfigMap.
    pub const DATA_KEY: &str = RECORD_KEY;

    pub fn new(identity: Identity) -> Self {
        Self {
            format: Self::FORMAT,
            identity,
            progress: Progress::Recorded,
            layers: BTreeSet::new(),
            settings: Map::new(),
            spec: Value::Null,
            fixed: Map::new(),
            module_revision: first_revision(),
            own_module: None,
            irreplaceable: BTreeMap::new(),
            removals: BTreeMap::new(),
            confirmations: 0,
            ending: None,
        }
    }

    pub fn parse(text: &str) -> Result<Self, Diagnostic> {
        let read = serde_json::from_str::<Self>(text);
        let format = match &read {
            Ok(record) => Some(record.format),
            Err(_) => serde_json::from_str::<Value>(text)
                .ok()
                .and_then(|record| record["format"].as_u64()),
        };
        if let Some(format) = format.filter(|format| *format > Self::FORMAT) {
            let message = format!(
                "has format {format}, and this release of Slipway reads up to {}",
                Self::FORMAT
            );
            return Err(Diagnostic::new(
                "record",
                Reason::RecordNewer,
                message,
                "go back to the newer release of the function",
            ));
        }
        match read {
            Ok(record) if is_dns_label(&record.identity.name) => Ok(record),
            Ok(_) => Err(Self::unreadable("identity.name is not a name")),
            Err(error) => Err(Self::unreadable(&format!(
                "{} is wrong at line {}",
                Self::DATA_KEY,
                error.line().max(1)
            ))),
        }
    }

    pub fn unreadable(why: &str) -> Diagnostic {
        Diagnostic::new(
            "record",
            Reason::RecordUnreadable,
            format!("cannot be read: {why}"),
            "restore the record's ConfigMap from a backup",
        )
    }

    /// A record from before there was a choice names no builder.
    pub fn builder(&self) -> BuilderName {
        let pinned = self.settings.get(BuilderName::SETTING);
        pinned
            .and_then(|name| BuilderName::deserialize(name).ok())
            .unwrap_or_default()
    }

    pub fn to_text(&self) -> String {
        serde_json::to_string_pretty(self).unwrap_or_default()
    }

    /// The ConfigMap that holds the record, as an encoded `Struct`.
    pub(crate) fn to_config_map(
        &self,
        namespace: &str,
        request: Option<&CopyRequest>,
        standing: Option<&Standing>,
    ) -> Vec<u8> {
        let mut writer = Writer::with_capacity(4096);
        writer.string_entry("apiVersion", "v1");
        writer.object_entry("data", |writer| {
            writer.string_entry(Self::DATA_KEY, &self.to_text());
            if let Some(request) = request {
                writer.string_entry(REQUEST_KEY, &request.to_text());
            }
            if let Some(standing) = standing.and_then(|it| serde_json::to_string(it).ok()) {
                writer.string_entry(STANDING_KEY, &standing);
            }
        });
        writer.string_entry("kind", "ConfigMap");
        writer.object_entry("metadata", |writer| {
            writer.object_entry("labels", |writer| {
                writer.string_entry(CLUSTER_LABEL, &self.identity.name)
            });
            writer.string_entry("name", &self.identity.record_name());
            writer.string_entry("namespace", namespace);
        });
        writer.into_bytes()
    }

    /// Whether a resource made from `self` could differ from one made from `other`.
    pub(crate) fn decides_otherwise(&self, other: &Self) -> bool {
        self.fixed != other.fixed
            || self.settings != other.settings
            || self.module_revision != other.module_revision
            || self.own_module != other.own_module
            || self.ending != other.ending
    }
}
