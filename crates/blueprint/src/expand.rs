//! Decides which objects a blueprint stands for. The result does not depend on any observed object.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;

use serde_json::Value;
use slipway_api::names::is_dns_label;
use slipway_api::shape::type_name;
use slipway_api::{Diagnostic, Reason, quoted, short_digest};

use super::evaluate::{Budget, Evaluator, Failure, Outcome};
use super::expression::Expr;
use super::{Blueprint, Entry, MAX_OBJECTS, Scope, USES, names};

/// With the cluster's name, two entry names and two item keys, a Usage's name still fits 253
/// characters.
pub const MAX_NAME_LENGTH: usize = 48;

pub struct Expansion<'a> {
    pub instances: Vec<Instance<'a>>,
    /// By entry.
    ranges: Vec<Range<usize>>,
    pub(super) budget: Budget,
}

pub struct Instance<'a> {
    pub entry: &'a Entry,
    pub entry_index: usize,
    /// `<entry>` or `<entry>.<item key>`. Objects are stored under it, so its form can never
    /// change.
    pub key: String,
    pub api_version: String,
    pub namespace: Option<String>,
    pub intent: Intent,
    pub(super) item: Option<Cow<'a, Value>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Intent {
    Wanted,
    /// Kept if it exists, and not created.
    Omitted,
    Removed,
}

impl Instance<'_> {
    pub(crate) fn item_key(&self) -> Option<&str> {
        self.key.get(self.entry.name.len() + 1..)
    }
}

impl Expansion<'_> {
    pub fn of_entry(&self, entry: usize) -> Range<usize> {
        self.ranges.get(entry).cloned().unwrap_or_default()
    }
}

impl Entry {
    pub(super) fn diagnostic(&self, place: &str, failure: Failure) -> Diagnostic {
        Diagnostic::new(
            format!("{}.{place}", self.origin),
            Reason::TemplateError,
            failure,
            "correct the blueprint, or the value that it reads",
        )
    }
}

/// Whether `name` may be an entry's name or an item's key.
pub fn is_key_part(name: &str) -> bool {
    name.len() <= MAX_NAME_LENGTH && is_dns_label(name) && !["-", name, "-"].concat().contains(USES)
}

/// The key of an item that is a string: the string itself where that can be one. It is in objects'
/// names, so this can never change.
pub(super) fn key_for(item: &str) -> String {
    const READABLE_LENGTH: usize = 30;
    if is_key_part(item) {
        return item.to_owned();
    }
    let words = item
        .split(|c: char| !c.is_ascii_alphanumeric())
        .map(str::to_ascii_lowercase);
    let mut key: String = words
        .filter(|word| !word.is_empty() && word != "uses")
        .map(|word| word + "-")
        .collect();
    while key.len() > READABLE_LENGTH {
        key.truncate(
            key[..key.len() - 1]
                .rfind('-')
                .map_or(0, |hyphen| hyphen + 1),
        );
    }
    key + &short_digest(item)
}

impl Blueprint {
    pub fn expand<'a>(&'a self, scope: &'a Scope<'a>) -> Result<Expansion<'a>, Diagnostic> {
        let (mut instances, mut ranges, budget) = (Vec::new(), Vec::new(), Budget::default());
        for (entry_index, entry) in self.entries.iter().enumerate() {
            let start = instances.len();
            let mut keys = BTreeSet::new();
            for item in items(entry, scope, &budget)
                .map_err(|failure| entry.diagnostic("forEach", failure))?
            {
                let evaluator = Evaluator::before_observing(scope, &budget, item.as_deref());
                let is_wanted = entry
                    .when
                    .as_ref()
                    .map(|when| evaluator.evaluate(when))
                    .transpose();
                if is_wanted
                    .map_err(|failure| entry.diagnostic("when", failure))?
                    .is_some_and(|when| when.truth() != Some(true))
                {
                    continue;
                }
                let key = composed_key(entry, item.as_deref(), &mut keys);
                let Some(key) = key.map_err(|failure| entry.diagnostic("forEach", failure))? else {
                    continue;
                };
                let text = |expr, place| {
                    evaluator
                        .text(expr)
                        .map_err(|failure| entry.diagnostic(place, failure))
                };
                let api_version = text(&entry.api_version, "template.apiVersion")?;
                let namespace = entry
                    .namespace
                    .as_ref()
                    .map(|expr| text(expr, "template.metadata.namespace"))
                    .transpose()?;
                let intent = match (names(&self.remove, &key), names(&self.omit, &key)) {
                    (true, _) => Intent::Removed,
                    (false, true) => Intent::Omitted,
                    (false, false) => Intent::Wanted,
                };
                instances.push(Instance {
                    entry,
                    entry_index,
                    key,
                    api_version,
                    namespace,
                    intent,
                    item,
                });
                if instances.len() > MAX_OBJECTS {
                    return Err(entry.diagnostic(
                        "forEach",
                        format!("the blueprint expands past {MAX_OBJECTS} objects"),
                    ));
                }
            }
            ranges.push(start..instances.len());
        }
        Ok(Expansion {
            instances,
            ranges,
            budget,
        })
    }
}

impl<'a, 'b> Evaluator<'a, 'b> {
    pub(super) fn before_observing(
        scope: &'a Scope<'a>,
        budget: &'b Budget,
        item: Option<&'a Value>,
    ) -> Self {
        Self {
            scope,
            budget,
            item,
            resources: None,
            own_name: "",
            exists: false,
        }
    }

    fn text(&self, expr: &'a Expr) -> Result<String, Failure> {
        match self.evaluate(expr)? {
            Outcome::Value(value) => match value.as_str() {
                Some(text) if (1..=253).contains(&text.len()) => Ok(text.to_owned()),
                _ => Err(format!(
                    "must be a string of 1 to 253 characters, and is {}",
                    type_name(&value)
                )),
            },
            Outcome::Absent | Outcome::Pending => Err("has no value".to_owned()),
        }
    }
}

/// One `None` for an entry without `forEach`.
fn items<'a>(
    entry: &'a Entry,
    scope: &'a Scope<'a>,
    budget: &Budget,
) -> Result<Vec<Option<Cow<'a, Value>>>, Failure> {
    let Some(for_each) = &entry.for_each else {
        return Ok(vec![None]);
    };
    match Evaluator::before_observing(scope, budget, None).evaluate(for_each)? {
        Outcome::Value(list) => {
            budget.spend(super::evaluate::size(&list))?;
            match list {
                Cow::Borrowed(Value::Array(items)) => {
                    Ok(items.iter().map(Cow::Borrowed).map(Some).collect())
                }
                Cow::Owned(Value::Array(items)) => {
                    Ok(items.into_iter().map(Cow::Owned).map(Some).collect())
                }
                other => Err(format!("must give a list, and gives {}", type_name(&other))),
            }
        }
        Outcome::Absent | Outcome::Pending => Ok(Vec::new()),
    }
}

/// `None` for a string that the list has had already: it asks for the same object.
fn composed_key(
    entry: &Entry,
    item: Option<&Value>,
    taken: &mut BTreeSet<String>,
) -> Result<Option<String>, Failure> {
    let Some(item) = item else {
        return Ok(Some(entry.name.clone()));
    };
    if let Some(key) = item.as_str().map(key_for) {
        return Ok(taken
            .insert(key.clone())
            .then(|| [&entry.name, ".", &key].concat()));
    }
    let key = item["key"]
        .as_str()
        .ok_or("an item is no string, and has no string `key`")?;
    if !is_key_part(key) {
        let rule = format!(
            "up to {MAX_NAME_LENGTH} lower-case letters, digits and inner hyphens, without the word `uses`"
        );
        return Err(format!("the key {} is not {rule}", quoted(key)));
    }
    if !taken.insert(key.to_owned()) {
        return Err(format!("two items have the key {key}"));
    }
    Ok(Some([&entry.name, ".", key].concat()))
}
