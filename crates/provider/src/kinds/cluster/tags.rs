//! Changes a resource's tags, and leaves alone those that others have set.

use std::collections::{BTreeMap, BTreeSet};

use slipway_api::provider::OWNER_TAG;

pub(crate) type Tags = BTreeMap<String, String>;

/// The spec's tags and the owner mark.
pub(crate) fn with_owner(tags: &Tags, owner: &str) -> Tags {
    let mut tags = tags.clone();
    tags.insert(OWNER_TAG.to_owned(), owner.to_owned());
    tags
}

pub(crate) fn is_owned_by(tags: &Tags, owner: &str) -> bool {
    value_of(tags, OWNER_TAG) == Some(owner)
}

/// Azure and IAM both ignore the case of a key.
fn value_of<'a>(tags: &'a Tags, key: &str) -> Option<&'a str> {
    tags.iter()
        .find(|(its, _)| is_same_key(its, key))
        .map(|(_, value)| value.as_str())
}

fn is_same_key(one: &str, other: &str) -> bool {
    one.to_lowercase() == other.to_lowercase()
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Change {
    pub set: Tags,
    pub removed: Vec<String>,
}

impl Change {
    /// `ours` are the keys that have been wanted before.
    pub fn between(actual: &Tags, wanted: &Tags, ours: &BTreeSet<String>) -> Self {
        let differs = |(key, value): &(&String, &String)| value_of(actual, key) != Some(value);
        let is_dropped = |key: &&String| {
            value_of(wanted, key).is_none() && ours.iter().any(|it| is_same_key(it, key))
        };
        Self {
            set: wanted
                .iter()
                .filter(differs)
                .map(|(key, value)| (key.clone(), value.clone()))
                .collect(),
            removed: actual.keys().filter(is_dropped).cloned().collect(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.set.is_empty() && self.removed.is_empty()
    }

    pub fn applied_to(&self, actual: &Tags) -> Tags {
        let mut tags = actual.clone();
        tags.retain(|key, _| !self.removed.contains(key) && value_of(&self.set, key).is_none());
        tags.extend(self.set.clone());
        tags
    }

    /// What an adoption would have to change, as sentences.
    pub fn differences(&self) -> impl Iterator<Item = String> {
        self.set
            .iter()
            .map(|(key, value)| format!("tags has {key}={value}, and the cluster does not"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tags<const N: usize>(pairs: [(&str, &str); N]) -> Tags {
        pairs
            .map(|(key, value)| (key.to_owned(), value.to_owned()))
            .into()
    }

    #[test]
    fn only_our_own_tags_are_changed_or_taken_away() {
        let actual = tags([
            ("Team", "a"),
            ("Cost", "1"),
            ("old", "x"),
            ("policy", "theirs"),
        ]);
        let wanted = tags([("team", "a"), ("cost", "2")]);
        let change = Change::between(
            &actual,
            &wanted,
            &["old".to_owned(), "team".to_owned()].into(),
        );
        let after = change.applied_to(&actual);
        assert_eq!(
            after,
            tags([("Team", "a"), ("cost", "2"), ("policy", "theirs")])
        );
        assert!(Change::between(&after, &wanted, &BTreeSet::new()).is_empty());
    }
}
