//! A cluster's names. They come from the claim's namespace, kind and name, and the installation's
//! name: all survive a restore, and a tenant cannot make them equal to another tenant's.

use serde::{Deserialize, Serialize};
use slipway_api::record_copy::RECORD_SUFFIX;
use slipway_api::short_hash;

/// With the longest entry name and item key twice over, a Usage's name still fits 253 characters.
const NAME_LENGTH: usize = 40;
const HASH_LENGTH: usize = 10;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Identity {
    pub installation: String,
    pub namespace: String,
    /// The claim's kind in lower case.
    pub kind: String,
    pub claim: String,
    /// The cluster's name in the cloud and on the hub, the state key, and the start of every
    /// composed name.
    pub name: String,
}

impl Identity {
    pub fn new(installation: &str, namespace: &str, kind: &str, claim: &str) -> Self {
        let mut identity = Self {
            installation: installation.to_owned(),
            namespace: namespace.to_owned(),
            kind: kind.to_owned(),
            claim: claim.to_owned(),
            name: String::new(),
        };
        identity.name = identity.short_name(NAME_LENGTH, "");
        identity
    }

    /// The owner mark on everything made outside the hub. None of its parts can hold a slash.
    pub fn owner(&self) -> String {
        self.path_under(&self.installation)
    }

    /// The name of the ConfigMap that holds the cluster's record.
    pub(crate) fn record_name(&self) -> String {
        [&self.name, RECORD_SUFFIX].concat()
    }

    /// The same for every cluster of this claim, whatever the installation was called at the time.
    pub(crate) fn claim_mark(&self) -> String {
        short_hash(&self.path_under(""), 12)
    }

    /// Whether `name` has the form of a cluster's name.
    pub(crate) fn could_name(name: &str) -> bool {
        let is_base32 = |byte| matches!(byte, b'a'..=b'z' | b'2'..=b'7');
        name.rsplit_once('-')
            .is_some_and(|(_, hash)| hash.len() == HASH_LENGTH && hash.bytes().all(is_base32))
    }

    /// The claim as `<namespace>/<kind>/<name>`.
    pub fn claim_path(&self) -> String {
        format!("{}/{}/{}", self.namespace, self.kind, self.claim)
    }

    pub fn path_under(&self, prefix: &str) -> String {
        format!("{prefix}/{}", self.claim_path())
    }

    /// A DNS label of at most `limit` characters that starts with a letter: as much as fits of the
    /// namespace and name, then a hash of the whole identity and `salt`.
    pub fn short_name(&self, limit: usize, salt: &str) -> String {
        let hash_length = HASH_LENGTH.min(limit.div_ceil(2));
        let room = limit.saturating_sub(hash_length + 1);
        let both = format!("{}-{}", self.namespace, self.claim);
        let readable = if both.len() < room {
            &both
        } else {
            &self.claim
        };
        let lead = if readable.starts_with(|first: char| first.is_ascii_lowercase()) {
            ""
        } else {
            "c"
        };
        let plain = |c: char| {
            if c.is_ascii_lowercase() || c.is_ascii_digit() {
                c
            } else {
                '-'
            }
        };
        let readable: String = lead
            .chars()
            .chain(readable.chars().map(plain))
            .take(room)
            .collect();
        format!(
            "{}-{}",
            readable.trim_end_matches('-'),
            short_hash(&format!("{}/{salt}", self.owner()), hash_length)
        )
    }
}

#[cfg(test)]
mod tests {
    use slipway_api::record_copy::names_cluster_of;

    use super::Identity;

    #[test]
    fn the_provider_recognises_a_clusters_name() {
        let identity = Identity::new("hub", "team-a", "rosa", "prod");
        assert!(names_cluster_of(&identity.name, &identity.owner()));
        assert!(!names_cluster_of(&identity.name, "hub/team-b/rosa/prod"));
    }
}
