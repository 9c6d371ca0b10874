//! A claim's tags. Where the platform sets the same key, the platform wins.

use std::collections::BTreeMap;

use serde_json::Value;
use slipway_api::common::MAX_TAGS;
use slipway_api::{Diagnostic, Diagnostics, Reason, quoted, shortened};

use super::Context;

const OWNER_TAG: &str = "slipway-owner";
/// Slipway, Crossplane's providers and Kubernetes find their resources by tags that start like
/// these.
const RESERVED: [&str; 3] = ["slipway-", "crossplane-", "kubernetes.io"];
/// This is the limit of both clouds. It also bounds a tag that is overridden, which the record
/// still keeps.
const MAX_VALUE_LENGTH: usize = 256;

/// What one cloud adds to the rules on tags.
pub struct TagRules {
    /// Refuses the tags that the cloud does not take.
    pub check: fn(&BTreeMap<String, String>, &mut Diagnostics),
    /// The starts of the keys that the cloud's own service uses.
    pub reserved_prefixes: &'static [&'static str],
    pub immutable: &'static [ImmutableTags],
}

impl TagRules {
    pub const NONE: Self = Self {
        check: |_, _| {},
        reserved_prefixes: &[],
        immutable: &[],
    };
}

/// Objects of one entry whose real counterparts keep the tags that they were created with.
pub struct ImmutableTags {
    pub entry: &'static str,
    /// Where the object has its tags.
    pub path: &'static [&'static str],
    /// Whether only Slipway writes there, so that a tag which is there and not wanted must have
    /// been taken out.
    pub is_exclusive: bool,
    /// What keeps the tags, for a message.
    pub what: &'static str,
}

/// A map of strings in a spec that has been conformed.
pub fn entries(map: &Value) -> impl Iterator<Item = (&str, &str)> {
    map.as_object()
        .into_iter()
        .flatten()
        .filter_map(|(key, value)| Some((key.as_str(), value.as_str()?)))
}

/// Azure and AWS's IAM take keys that differ only in case for the same.
fn is_same_key(a: &str, b: &str) -> bool {
    a.chars()
        .flat_map(char::to_lowercase)
        .eq(b.chars().flat_map(char::to_lowercase))
}

fn platforms<'a>(context: &Context<'a>, key: &str) -> Option<&'a str> {
    context
        .settings
        .tags
        .iter()
        .find(|(its, _)| is_same_key(its, key))
        .map(|(_, value)| value.as_str())
}

pub(super) fn in_force(context: &Context<'_>) -> BTreeMap<String, String> {
    let mut tags = context.settings.tags.clone();
    let claims =
        entries(&context.spec["tags"]).filter(|(key, _)| platforms(context, key).is_none());
    tags.extend(claims.map(|(key, value)| (key.to_owned(), value.to_owned())));
    tags.insert(OWNER_TAG.to_owned(), context.identity.owner());
    tags
}

/// Each tag in force but the owner mark, after the field that sets it.
pub fn by_field<'a>(context: &'a Context<'_>) -> impl Iterator<Item = (String, &'a str, &'a str)> {
    let of_platform = context
        .settings
        .tags
        .iter()
        .map(|(key, value)| ("settings", key.as_str(), value.as_str()));
    let of_claim =
        entries(&context.spec["tags"]).filter(|(key, _)| platforms(context, key).is_none());
    let all = of_platform.chain(of_claim.map(|(key, value)| ("spec", key, value)));
    all.map(|(root, key, value)| {
        (
            format!("{root}.tags.{}", shortened(key, 80).escape_debug()),
            key,
            value,
        )
    })
}

/// Refuses more than `most` tags in force besides the owner mark, and those of the platform that no
/// cloud takes.
pub fn check_cloud_rules(context: &Context<'_>, most: usize, diagnostics: &mut Diagnostics) {
    let (total, platforms) = (by_field(context).count(), context.settings.tags.len());
    if total > most {
        let field = if platforms > most {
            "settings.tags"
        } else {
            "spec.tags"
        };
        let message =
            format!("makes {total} tags for this cluster, and the cloud leaves room for {most}");
        diagnostics.error(
            field,
            Reason::TooManyTags,
            message,
            format!("remove {}", total - most),
        );
    }
    for (index, (field, key, _)) in by_field(context).take(platforms.min(most)).enumerate() {
        if let Some(twin) = context
            .settings
            .tags
            .keys()
            .take(index)
            .find(|earlier| is_same_key(earlier, key))
        {
            diagnostics.error(
                field,
                Reason::InvalidTag,
                format!("differs from {} only in case", quoted(twin)),
                "keep one of the two",
            );
        } else if is_same_key(key, OWNER_TAG) && key != OWNER_TAG {
            diagnostics.error(
                field,
                Reason::InvalidTag,
                "differs from Slipway's own tag only in case",
                "use another key",
            );
        } else if key.contains(char::is_control) {
            diagnostics.error(
                field,
                Reason::InvalidTag,
                "holds a control character",
                "write it on one line, in plain text",
            );
        }
    }
}

pub(crate) fn check(rules: &TagRules, context: &Context<'_>, diagnostics: &mut Diagnostics) {
    let written = &context.spec["tags"];
    let own = entries(written)
        .filter(|(key, _)| platforms(context, key).is_none())
        .count();
    let total = own + context.settings.tags.len();
    if own > 0 && total > MAX_TAGS {
        let message = format!(
            "makes {total} tags with the platform's, and the clouds leave room for {MAX_TAGS}"
        );
        let remedy = format!("remove {}", total - MAX_TAGS);
        // If the claim has no more than before, it is the platform that has added some.
        if context
            .accepted
            .is_none_or(|spec| entries(written).count() > entries(&spec["tags"]).count())
        {
            return diagnostics.error("spec.tags", Reason::TooManyTags, message, remedy);
        }
        diagnostics.warn("spec.tags", Reason::OutOfPolicy, message, remedy);
    }
    for (index, (key, value)) in entries(written).enumerate() {
        let field = place("tags", key);
        let lower = key.to_lowercase();
        if value.chars().count() > MAX_VALUE_LENGTH {
            diagnostics.error(
                field,
                Reason::InvalidTag,
                format!("is longer than {MAX_VALUE_LENGTH} characters"),
                "shorten it",
            );
        } else if let Some(its) = platforms(context, key) {
            if its != value {
                let message = format!(
                    "has no effect, because the platform sets this tag to {}",
                    quoted(its)
                );
                diagnostics.warn(field, Reason::Overridden, message, "remove it");
            }
        } else if let Some(prefix) = RESERVED
            .iter()
            .chain(rules.reserved_prefixes)
            .find(|prefix| lower.starts_with(**prefix))
        {
            diagnostics.error(
                field,
                Reason::InvalidTag,
                format!("keys that start with {prefix} are reserved"),
                "use another key",
            );
        } else if let Some((twin, _)) = entries(written)
            .take(index)
            .find(|(earlier, _)| is_same_key(earlier, key))
        {
            diagnostics.error(
                field,
                Reason::InvalidTag,
                format!("differs from {} only in case", quoted(twin)),
                "keep one of the two",
            );
        } else if key.chars().chain(value.chars()).any(char::is_control) {
            diagnostics.error(
                field,
                Reason::InvalidTag,
                "holds a control character",
                "write it on one line, in plain text",
            );
        } else {
            let mut clouds = Diagnostics::default();
            (rules.check)(
                &BTreeMap::from([(key.to_owned(), value.to_owned())]),
                &mut clouds,
            );
            diagnostics
                .errors
                .extend(clouds.errors.into_iter().map(|diagnostic| Diagnostic {
                    field: field.clone(),
                    ..diagnostic
                }));
        }
    }
}

pub(super) fn place(map: &str, key: &str) -> String {
    format!("spec.{map}.{}", shortened(key, 80).escape_debug())
}
