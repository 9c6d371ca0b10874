//! The names, labels and annotations of what one object creates on a cluster. They all follow from
//! the object's kind and owner mark, so they can be found again after a crash or a restore.

use kube::ResourceExt;
use serde_json::{Value, json};
use slipway_api::provider::{Managed, OWNER_MARK};
use slipway_api::short_digest;

/// Holds a digest of the owner mark. Only labels can be selected, and the mark itself is too long
/// for a label.
const LABEL: &str = "slipway.crossplane.io/holder";
const READABLE_CHARS: usize = 24;

pub struct Marks {
    pub owner: String,
    /// The start of every name. It is a DNS label of at most 49 characters.
    pub stem: String,
    id: String,
}

impl Marks {
    /// Without an owner mark in the spec, the mark is `<kind>/<name>`.
    pub fn of<R: Managed>(resource: &R, owner: Option<&str>) -> Self {
        let kind = R::kind(&());
        Self::new(
            &kind,
            owner.map_or_else(|| format!("{kind}/{}", resource.name_any()), str::to_owned),
        )
    }

    fn new(kind: &str, owner: String) -> Self {
        let id = short_digest(&format!("{kind}/{owner}"));
        let plain = |c: char| {
            if c.is_ascii_alphanumeric() {
                c.to_ascii_lowercase()
            } else {
                '-'
            }
        };
        let last = owner.rsplit('/').next().unwrap_or_default();
        let readable: String = last.chars().map(plain).take(READABLE_CHARS).collect();
        Self {
            stem: format!("slipway-{readable}-{id}"),
            owner,
            id,
        }
    }

    /// The metadata for a new object on the cluster.
    pub fn metadata(&self, name: &str) -> Value {
        let labels = json!({"app.kubernetes.io/managed-by": "slipway", LABEL: self.id});
        json!({"name": name, "labels": labels, "annotations": {OWNER_MARK: self.owner}})
    }

    pub fn selector(&self) -> String {
        format!("{LABEL}={}", self.id)
    }

    /// Whether the object has this owner mark.
    pub fn are_on(&self, object: &Value) -> bool {
        object["metadata"]["annotations"][OWNER_MARK] == self.owner.as_str()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_owner_gives_a_name_of_its_own_that_is_a_dns_label() {
        let long = "x".repeat(512);
        let owners = [
            "hub/a/access/ci",
            "hub/b/access/ci",
            "hub/a/access/CI",
            "a/",
            "a/?#%.",
            &long,
        ];
        let stems = owners.map(|owner| Marks::new("AccessGrant", owner.into()).stem);
        for stem in &stems {
            assert!(
                stem.len() <= 49
                    && stem
                        .bytes()
                        .all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
            );
            assert_eq!(stems.iter().filter(|other| *other == stem).count(), 1);
        }
        assert_ne!(Marks::new("ClusterLogin", owners[0].into()).stem, stems[0]);
    }
}
