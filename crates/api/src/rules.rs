//! Rules on a claim's spec that are stated once and run twice: here, and as CEL in the XRD.

use std::sync::OnceLock;

use ipnet::Ipv4Net;
use regex_lite::Regex;
use serde_json::Value;

use super::{Diagnostics, quoted, shortened};
use crate::Reason;

pub(super) const EACH: &str = "*";
pub(super) const KEYS: &str = ".@key";

/// An address range of a claim.
#[derive(Debug, Clone, Copy)]
pub struct Range {
    /// The field's name under `spec`.
    pub field: &'static str,
    /// `None` for a range that is carved from another when the claim leaves it out.
    pub default: Option<&'static str>,
    /// The shortest and longest prefix allowed.
    pub prefixes: (u8, u8),
    /// What the cloud keeps for itself.
    pub reserved: &'static [&'static str],
}

/// How two ranges must lie.
#[derive(Debug, Clone, Copy)]
pub enum Relation {
    Apart(Range, Range),
    Within { inner: Range, outer: Range },
}

/// A whole number of a claim, or how many entries a list or map has.
#[derive(Debug, Clone, Copy)]
pub struct Bounds {
    pub least: u32,
    pub most: u32,
}

/// A string of a claim, each string of a list, or each key of a map.
pub struct Syntax {
    pub max_length: usize,
    /// The API server and the function both match this.
    pub pattern: &'static str,
    /// Completes "write …".
    pub form: &'static str,
    matcher: Matcher,
}

enum Matcher {
    Pattern(OnceLock<Regex>),
    /// Kubernetes' own rule for a name, which is quicker than the pattern and may be stricter.
    Name(fn(&str) -> bool),
}

pub static SECRET_NAME: Syntax = Syntax::of_name(
    super::names::is_dns_subdomain,
    253,
    r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$",
    "the name of a Secret in the claim's own namespace",
);
pub static SECRET_KEY: Syntax = Syntax::of_name(
    super::names::is_plain_segment,
    253,
    r"^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$",
    "a key of that Secret: letters, digits, '-', '_' and '.'",
);
pub static LABEL_KEY: Syntax = Syntax::of_name(
    super::names::is_label_key,
    317,
    "^([a-z0-9]([-.a-z0-9]*[a-z0-9])?/)?[a-zA-Z0-9]([-_.a-zA-Z0-9]{0,61}[a-zA-Z0-9])?$",
    "a Kubernetes label key, such as example.com/gpu",
);
pub static LABEL_VALUE: Syntax = Syntax::of_name(
    super::names::is_label_value,
    63,
    "^([a-zA-Z0-9]([-_.a-zA-Z0-9]*[a-zA-Z0-9])?)?$",
    "up to 63 letters, digits and inner '-', '_' and '.'",
);

/// The value at a dotted path.
pub fn field_of<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
    path.split('.')
        .try_fold(value, |value, key| value.get(key))
        .filter(|value| !value.is_null())
}

/// Calls `visit` for each value at `path`, with a way to name its place. Only an error needs the
/// name.
fn each(
    value: &Value,
    path: &str,
    place: &dyn Fn() -> String,
    visit: &mut dyn FnMut(&dyn Fn() -> String, &Value),
) {
    if path.is_empty() {
        return visit(place, value);
    }
    let (step, rest) = path.split_once('.').unwrap_or((path, ""));
    match (step, value) {
        (EACH, Value::Array(items)) => {
            for (index, item) in items.iter().enumerate() {
                each(item, rest, &|| format!("{}[{index}]", place()), visit);
            }
        }
        (EACH, Value::Object(entries)) => {
            for (key, entry) in entries {
                each(
                    entry,
                    rest,
                    &|| format!("{}.{}", place(), shortened(key, 80).escape_debug()),
                    visit,
                );
            }
        }
        _ => {
            if let Some(inner) = value.get(step) {
                each(inner, rest, &|| format!("{}.{step}", place()), visit);
            }
        }
    }
}

impl Range {
    /// The claim's range, or the default. Gives `None` for a faulty one, which no other rule then
    /// compares.
    pub fn read(&self, written: Option<&str>, diagnostics: &mut Diagnostics) -> Option<Ipv4Net> {
        let text = written.or(self.default)?;
        let field = format!("spec.{}", self.field);
        // ipnet reads 010 as ten, but the clouds read it as eight or reject it.
        let Some(range) = text
            .parse::<Ipv4Net>()
            .ok()
            .filter(|range| range.to_string() == text)
        else {
            let message = format!("{} is not an IPv4 range", quoted(text));
            diagnostics.error(
                field,
                Reason::InvalidRange,
                message,
                "write an address and a prefix length, such as 10.1.0.0/16",
            );
            return None;
        };
        let (shortest, longest) = self.prefixes;
        if range != range.trunc() {
            let remedy = format!("write {}", range.trunc());
            diagnostics.error(
                field,
                Reason::InvalidRange,
                format!("{range} is not the first address of its range"),
                remedy,
            );
        } else if range.prefix_len() > longest {
            diagnostics.error(
                field,
                Reason::RangeSize,
                format!("{range} is too small"),
                format!("use a /{longest} or a larger range"),
            );
        } else if range.prefix_len() < shortest {
            diagnostics.error(
                field,
                Reason::RangeSize,
                format!("{range} is too large"),
                format!("use a /{shortest} or a smaller range"),
            );
        } else {
            return self.clear_of_reserved(range, self.field, diagnostics);
        }
        None
    }

    /// `blamed` is the field that the tenant would have to change.
    pub fn clear_of_reserved(
        &self,
        range: Ipv4Net,
        blamed: &str,
        diagnostics: &mut Diagnostics,
    ) -> Option<Ipv4Net> {
        let clash = self.reserved.iter().find(|reserved| {
            reserved
                .parse()
                .is_ok_and(|reserved| overlap(range, reserved))
        });
        let Some(clash) = clash else {
            return Some(range);
        };
        let message = format!("{range} overlaps {clash}, which OpenShift keeps for itself");
        diagnostics.error(
            format!("spec.{blamed}"),
            Reason::ReservedRange,
            message,
            format!("choose a range clear of {}", self.reserved.join(", ")),
        );
        None
    }
}

pub fn overlap(a: Ipv4Net, b: Ipv4Net) -> bool {
    a.contains(&b) || b.contains(&a)
}

impl Relation {
    /// `resolved` gives each range that is sound by itself, and `is_written` whether the claim
    /// names it.
    pub fn check(
        &self,
        resolved: impl Fn(&str) -> Option<Ipv4Net>,
        is_written: impl Fn(&str) -> bool,
        diagnostics: &mut Diagnostics,
    ) {
        let (Self::Apart(first, second)
        | Self::Within {
            inner: first,
            outer: second,
        }) = self;
        let (Some(a), Some(b)) = (resolved(first.field), resolved(second.field)) else {
            return;
        };
        let describe = |range: &Range, value: Ipv4Net| {
            format!(
                "spec.{} ({value}{})",
                range.field,
                if is_written(range.field) {
                    ""
                } else {
                    ", by default"
                }
            )
        };
        let (a_text, b_text) = (describe(first, a), describe(second, b));
        let blamed = if is_written(first.field) || !is_written(second.field) {
            first
        } else {
            second
        };
        let field = format!("spec.{}", blamed.field);
        match self {
            Self::Apart(..) if overlap(a, b) => {
                diagnostics.error(
                    field,
                    Reason::RangesOverlap,
                    format!("{a_text} overlaps {b_text}"),
                    "move one of the two ranges",
                );
            }
            Self::Within { .. } if !b.contains(&a) => {
                let remedy = format!(
                    "move spec.{} into {b}, or set spec.{} to hold it",
                    first.field, second.field
                );
                diagnostics.error(
                    field,
                    Reason::RangeOutside,
                    format!("{a_text} is not within {b_text}"),
                    remedy,
                );
            }
            _ => {}
        }
    }
}

impl Bounds {
    pub(crate) fn check(self, field: &str, spec: &Value, diagnostics: &mut Diagnostics) {
        let Self { least, most } = self;
        each(spec, field, &|| "spec".to_owned(), &mut |place, value| {
            let entries = value
                .as_array()
                .map(Vec::len)
                .or_else(|| value.as_object().map(|entries| entries.len()));
            let Some(number) = entries
                .map(|entries| entries as u64)
                .or_else(|| value.as_u64())
            else {
                return;
            };
            if !(least.into()..=most.into()).contains(&number) {
                let (message, remedy) = match entries {
                    Some(_) => (
                        format!("has {number} entries"),
                        format!("give it from {least} to {most}"),
                    ),
                    None => (
                        format!("{number} is out of bounds"),
                        format!("use a number from {least} to {most}"),
                    ),
                };
                diagnostics.error(place(), Reason::OutOfBounds, message, remedy);
            }
        });
    }
}

impl Syntax {
    pub const fn new(max_length: usize, pattern: &'static str, form: &'static str) -> Self {
        Self {
            max_length,
            pattern,
            form,
            matcher: Matcher::Pattern(OnceLock::new()),
        }
    }

    const fn of_name(
        accepts: fn(&str) -> bool,
        max_length: usize,
        pattern: &'static str,
        form: &'static str,
    ) -> Self {
        Self {
            max_length,
            pattern,
            form,
            matcher: Matcher::Name(accepts),
        }
    }

    pub fn allows(&self, text: &str) -> bool {
        if text.len() > self.max_length {
            return false;
        }
        match &self.matcher {
            Matcher::Pattern(compiled) => compiled
                .get_or_init(|| Regex::new(self.pattern).expect("a constant pattern"))
                .is_match(text),
            Matcher::Name(accepts) => accepts(text),
        }
    }

    pub(crate) fn check(&self, field: &str, spec: &Value, diagnostics: &mut Diagnostics) {
        let mut check = |place: &dyn Fn() -> String, text: Option<&str>| {
            if let Some(text) = text.filter(|text| !self.allows(text)) {
                let message = format!("{} is not allowed here", quoted(text));
                diagnostics.error(
                    place(),
                    Reason::InvalidName,
                    message,
                    format!("write {}", self.form),
                );
            }
        };
        let map = field.strip_suffix(KEYS);
        each(
            spec,
            map.unwrap_or(field),
            &|| "spec".to_owned(),
            &mut |place, value| match value {
                Value::Object(entries) if map.is_some() => {
                    entries.keys().for_each(|key| check(place, Some(key)))
                }
                Value::Array(_) => each(value, EACH, place, &mut |place, item| {
                    check(place, item.as_str())
                }),
                _ => check(place, value.as_str()),
            },
        );
    }
}
