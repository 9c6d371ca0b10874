//! Warns of tag edits that cannot reach all of a cluster.
//!
//! An edit shows once, as a difference between an object and what is wanted of it. The record then
//! keeps the first value of each edited tag, so a cluster whose tags never change has no such
//! entry.

use std::collections::{BTreeMap, BTreeSet};

use slipway_api::{Diagnostic, Reason, shortened};
use slipway_wire::{Node, Object, Reader};

use super::claim::ClusterClaim;
use super::slot::Slot;
use crate::layout::tags::ImmutableTags;
use crate::record::Record;
use crate::response::Desired;

/// Among the record's decisions: by entry and key, a tag's first value, or null if there was none.
const FIRST_TAGS: &str = "firstTags";
/// Keeps the record small, however many keys come and go.
const MAX_KEYS: usize = 200;

type Tags<'a> = BTreeMap<&'a str, &'a str>;

fn tags_at<'a>(object: Object<'a>, path: &[&str]) -> Tags<'a> {
    let tags = object
        .at(path)
        .and_then(Node::as_object)
        .into_iter()
        .flat_map(Object::entries);
    tags.filter_map(|(key, value)| Some((key, value.as_str()?)))
        .collect()
}

pub fn follow(
    claim: &ClusterClaim<'_>,
    slots: &[Slot<'_>],
    desired: &Desired,
    reader: &Reader,

    record: &mut Record,
) -> Option<Diagnostic> {
    let compared: Vec<(&ImmutableTags, Tags<'_>, Tags<'_>)> =
        (claim.kind.tag_rules().immutable.iter())
            .filter_map(|holder| {
                let slot = slots
                    .iter()
                    .find(|slot| slot.instance.entry.name == holder.entry)?;
                let wanted = reader.object(desired.0.get(&slot.instance.key)?.bytes());
                Some((
                    holder,
                    tags_at(slot.observed?.object, holder.path),
                    tags_at(wanted, holder.path),
                ))
            })
            .collect();
    let mut edited = BTreeSet::new();
    for (holder, seen, wanted) in &compared {
        let keys = wanted
            .keys()
            .chain(seen.keys().filter(|_| holder.is_exclusive));
        edited.extend(
            keys.filter(|key| seen.get(*key) != wanted.get(*key))
                .copied(),
        );
    }
    if edited.is_empty() && !record.fixed.contains_key(FIRST_TAGS) {
        return None;
    }

    let mut first: BTreeMap<String, BTreeMap<String, Option<String>>> = record
        .fixed
        .get(FIRST_TAGS)
        .and_then(|first| serde_json::from_value(first.clone()).ok())
        .unwrap_or_default();
    let (mut stale, mut holders) = (BTreeSet::new(), Vec::new());
    for (holder, seen, wanted) in &compared {
        let first = first.entry(holder.entry.to_owned()).or_default();
        for key in edited.iter().take(MAX_KEYS.saturating_sub(first.len())) {
            first
                .entry((*key).to_owned())
                .or_insert_with(|| seen.get(key).map(|value| (*value).to_owned()));
        }
        let differing = first
            .iter()
            .filter(|(key, value)| value.as_deref() != wanted.get(key.as_str()).copied());
        let differing: Vec<String> = differing.map(|(key, _)| key.clone()).collect();
        holders.extend((!differing.is_empty()).then_some(holder.what));
        stale.extend(differing);
    }
    record.fixed.insert(
        FIRST_TAGS.to_owned(),
        serde_json::to_value(first).unwrap_or_default(),
    );

    let field = if stale
        .iter()
        .any(|key| claim.spec["tags"].get(key).is_some())
    {
        "spec.tags"
    } else {
        "settings.tags"
    };
    let keys = shortened(&Vec::from_iter(stale).join(", "), 400);
    (!holders.is_empty()).then(|| {
        let message = format!(
            "{} keep the tags that they were created with, so the change of {} does not reach them",
            holders.join(" and "),
            keys.escape_debug()
        );
        Diagnostic::new(
            field,
            Reason::NotRetagged,
            message,
            "tag them in the cloud if it matters, or put the old tags back",
        )
    })
}
