//! What the function and the provider tell each other about the copy of a cluster's record in Vault.
//!
//! The function cannot reach Vault, and the provider cannot see what a cluster is composed of. So
//! they talk through the record's ConfigMap: the function writes a [`CopyRequest`] beside the
//! record, and the provider writes a [`CopyReply`]. Each ignores fields that it does not know,
//! because the two programs are not upgraded at the same moment.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use serde_with::skip_serializing_none;

use crate::addresses::{AddressPool, Network};
use crate::provider::{API_VERSION, CREDENTIAL_PREFIX, NativeKind, VaultEntryRef};
use crate::settings::Settings;
use crate::{Diagnostic, Reason, short_digest, short_hash};

/// The keys of the record's ConfigMap.
pub const RECORD_KEY: &str = "record.json";
pub const REQUEST_KEY: &str = "request.json";
pub const REPLY_KEY: &str = "reply.json";

/// Ends the name of the record's ConfigMap, after the cluster's name.
pub const RECORD_SUFFIX: &str = "-record";

/// On an AccessGrant: the [`VaultPlace`] that its cluster's entries have moved to, as JSON.
pub const MOVED_TO: &str = "slipway.crossplane.io/moved-to";

/// On a composite: the guards refuse to delete it until the provider has asked Vault whether this
/// hub still manages the cluster.
pub const ASK_VAULT: &str = "slipway.crossplane.io/ask-vault";

/// On a paused object: the pause is the provider's. The provider never lifts an operator's.
pub const FENCED: &str = "slipway.crossplane.io/fenced";

/// On a record: keeps it until the provider has removed its copy.
pub const COPY_FINALIZER: &str = "slipway.crossplane.io/record-copy";

/// The ConfigMap, in the provider's namespace, by which the platform team lets this hub take all
/// clusters over. Its key `hub` must hold this hub's id.
pub const TAKEOVER_CONFIG_MAP: &str = "slipway-takeover";

/// How the platform team lets the hub with this id take all clusters over. `has_confirmed` says that
/// the ConfigMap of an earlier takeover exists, which does not count.
pub fn takeover_remedy(provider_namespace: &str, hub: &str, has_confirmed: bool) -> String {
    let first = match has_confirmed {
        true => "delete the earlier ConfigMap of that name and ",
        false => "",
    };
    format!(
        "if this hub is to take them all over, {first}run `kubectl -n {provider_namespace} create configmap \
         {TAKEOVER_CONFIG_MAP} --from-literal=hub={hub}`"
    )
}

/// A Vault, and the folder in it that holds clusters' entries.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct VaultPlace {
    pub provider_config: String,
    pub mount: String,
    pub prefix: String,
}

impl VaultPlace {
    /// The place that settings name, read without the cost of reading all of them.
    pub fn in_settings(settings: &Value) -> Self {
        let usual = Settings::default().vault_place();
        let or = |value: &Value, usual: String| value.as_str().map_or(usual, str::to_owned);
        Self {
            provider_config: or(&settings["providerConfig"], usual.provider_config),
            mount: or(&settings["vault"]["mount"], usual.mount),
            prefix: or(&settings["vault"]["prefix"], usual.prefix),
        }
    }

    /// The place in a record's pinned settings.
    pub fn pinned_in(settings: &Map<String, Value>) -> Option<Self> {
        let text = |path: &str| Some(settings.get(path)?.as_str()?.to_owned());
        Some(Self {
            provider_config: text("providerConfig")?,
            mount: text("vault.mount")?,
            prefix: text("vault.prefix")?,
        })
    }

    /// The entry of the cluster or grant with this owner mark, which is
    /// `<installation>/<namespace>/<kind>/<name>`.
    pub fn entry(&self, owner: &str) -> VaultEntryRef {
        self.at(format!("{}/{}", self.prefix, claim_of(owner)))
    }

    /// The copy of a cluster's record. The path leaves the installation out, so that a hub which is
    /// given another name still sees that the cluster exists.
    pub fn copy_entry(&self, owner: &str) -> VaultEntryRef {
        self.own(&format!("_records/{}", claim_of(owner)))
    }

    /// The list of an installation's clusters.
    pub fn index_entry(&self, installation: &str) -> VaultEntryRef {
        self.own(&format!("_index/{installation}"))
    }

    /// No namespace starts with an underscore, so these never meet a cluster's credential.
    fn own(&self, path: &str) -> VaultEntryRef {
        self.at(format!("{CREDENTIAL_PREFIX}/{}/{path}", self.prefix))
    }

    fn at(&self, path: String) -> VaultEntryRef {
        let mount = self.mount.clone();
        VaultEntryRef { mount, path }
    }
}

impl fmt::Display for VaultPlace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}/{} in the Vault of the ProviderConfig {}",
            self.mount, self.prefix, self.provider_config
        )
    }
}

/// An owner mark without its installation: `<namespace>/<kind>/<name>`.
pub fn claim_of(owner: &str) -> &str {
    owner.split_once('/').map_or(owner, |(_, claim)| claim)
}

pub fn installation_of(owner: &str) -> &str {
    owner.split('/').next().unwrap_or_default()
}

/// Whether `name` ends with the hash that the cluster with this owner mark has in its name.
pub fn names_cluster_of(name: &str, owner: &str) -> bool {
    name.ends_with(&format!("-{}", short_hash(&format!("{owner}/"), 10)))
}

/// What the function asks the provider to keep.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct CopyRequest {
    /// Where the cluster's entries belong. `None` if its blueprint publishes nothing to Vault.
    pub place: Option<VaultPlace>,
    /// Where today's settings would put them, if that is elsewhere. A new hub would look there.
    pub place_in_settings: Option<VaultPlace>,
    /// For a claim that has made nothing yet: the place that `vault.moveFrom` names. Its cluster may
    /// still be there, if the hub was lost before the move began.
    pub move_from: Option<VaultPlace>,
    pub network: NetworkRequest,
    /// The managed resources, by key.
    pub objects: BTreeMap<String, ComposedObject>,
    /// The text of the Workspace's module, if only the Workspace itself still has it.
    pub module: Option<String>,
    pub leaves: Leaves,
    /// Whether the function waits to hear that this very request is in Vault.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub awaits_copy: bool,
    /// Set by the provider when it brings the record back from Vault, and then only repeated. A
    /// record without it was written over that one, and must not replace the copy.
    pub restoration: Option<String>,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct NetworkRequest {
    #[serde(flatten)]
    pub network: Network,
    /// The claim's field for the range, if Slipway makes the network. Only then can an overlap
    /// still be refused.
    pub field: Option<String>,
    pub pool: Option<AddressPool>,
    /// Asks for a range from the pool that is clear of these.
    pub assign_clear_of: Option<Vec<Ipv4Net>>,
}

/// A composed object that stands for something outside the hub.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ComposedObject {
    pub api_version: String,
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
    /// The cloud's id or name for the resource, once it has one.
    pub external_name: Option<String>,
    #[serde(skip_serializing_if = "Presence::is_original")]
    pub presence: Presence,
}

/// How an object came to this hub.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Presence {
    #[default]
    Original,
    /// The copy lists it, and the function has not seen it on this hub yet.
    Awaited,
    /// It was made again from the copy, so the function wrote its external name.
    TakenUp,
}

impl Presence {
    fn is_original(&self) -> bool {
        *self == Self::Original
    }
}

/// How far the end of a cluster has come, as its record says.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    /// The end date has passed. Nothing has been removed, and a later date still saves the cluster.
    Due,
    /// The teardown cannot be stopped.
    Begun,
}

/// What stays in the cloud when the claim is deleted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Leaves {
    #[default]
    Nothing,
    /// The network stays, as that of an adopted cluster does. Its range remains taken.
    Network,
    /// The builder is orphaned. The whole copy stays, so that the same claim can take it up.
    Cluster,
}

impl CopyRequest {
    /// The objects that are still to be taken up on this hub.
    pub fn awaited(&self) -> impl Iterator<Item = (&String, &ComposedObject)> {
        let objects = self.objects.iter();
        objects.filter(|(_, object)| object.presence == Presence::Awaited)
    }

    /// The key of an awaited object without which a teardown would destroy only a part of the
    /// cluster. Those that follow the build do not count: a broken cluster never gets them back.
    pub fn missing_part(&self) -> Option<&str> {
        let follows_build = |object: &ComposedObject| {
            object.api_version == API_VERSION && NativeKind::named(&object.kind).is_none()
        };
        let missing = self.awaited().find(|(_, object)| !follows_build(object));
        missing.map(|(key, _)| key.as_str())
    }

    pub fn to_text(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

/// What the provider has found and done.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct CopyReply {
    /// The UID of the ConfigMap. A reply that a backup brings to another hub says nothing there.
    pub uid: String,
    /// Whether the record is new on this hub, and Vault has not yet said what it knows of the cluster.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub awaits_vault: bool,
    /// Where the record has been copied to.
    pub place: Option<VaultPlace>,
    /// During a move: the other place that may hold entries of the cluster.
    pub other_place: Option<VaultPlace>,
    /// The range from the pool.
    pub range: Option<Ipv4Net>,
    /// The [`digest`] of what is in Vault, while the function waits for it.
    pub copied: Option<String>,
    /// The provider's own objects, as `<kind>/<name>`, that must get their annotations back from
    /// the copy before they are reconciled.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub unrestored: BTreeSet<String>,
    /// The UID of the composite that cannot be deleted until the provider has asked Vault.
    pub guarded: Option<String>,
    /// Whether the provider, on this hub or an earlier one, may have paused the cluster's objects.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_paused: bool,
    pub problem: Option<CopyProblem>,
}

/// Why the provider has not done what was asked. Tenants read it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct CopyProblem {
    pub field: String,
    pub reason: String,
    pub message: String,
    pub remedy: String,
    /// Whether it refuses the claim. Otherwise it delays only what needs the copy.
    pub is_refusal: bool,
}

impl CopyProblem {
    pub fn new(diagnostic: Diagnostic, is_refusal: bool) -> Self {
        Self {
            field: diagnostic.field,
            reason: diagnostic.reason.to_string(),
            message: diagnostic.message,
            remedy: diagnostic.remedy,
            is_refusal,
        }
    }

    pub fn is(&self, reason: Reason) -> bool {
        self.reason == reason.as_str()
    }

    pub fn to_diagnostic(&self) -> Diagnostic {
        let reason = Reason::parse(&self.reason).unwrap_or(Reason::Refused);
        Diagnostic::new(&self.field, reason, &self.message, &self.remedy)
    }
}

impl CopyReply {
    /// Whether the provider's own kinds may do the same under both replies.
    pub fn gates_like(&self, other: &Self) -> bool {
        (self.awaits_vault, &self.unrestored, &self.problem)
            == (other.awaits_vault, &other.unrestored, &other.problem)
    }

    pub fn to_text(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

/// Identifies the texts of one record and one request.
pub fn digest(record: &str, request: &str) -> String {
    short_digest(&[record, request].join("\n"))
}
