//! What a change does to a running cluster, as `slipway plan` reports it.

use serde::Serialize;
use serde_json::Value;

/// From the mildest to the worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Consequence {
    NoEffect,
    InPlace,
    Creates,
    Releases,
    Disruptive,
    RemovesPool,
    Refused,
    Destroys,
}

pub struct Effect {
    pub consequence: Consequence,
    /// The explanation in whole sentences. It is empty if the consequence needs none.
    pub why: String,
    /// The claim's name for the machine pool that is removed.
    pub pool: Option<String>,
}

impl Effect {
    pub const IN_PLACE: Self = Self {
        consequence: Consequence::InPlace,
        why: String::new(),
        pool: None,
    };

    pub fn new(consequence: Consequence, why: impl Into<String>) -> Self {
        Self {
            consequence,
            why: why.into(),
            pool: None,
        }
    }

    /// The effect of another name or issuer for the identity provider.
    pub fn of_other_identity_provider() -> Self {
        Self::new(
            Consequence::Disruptive,
            "Those who have logged in become other users, or are locked out.",
        )
    }
}

/// One difference between two versions of a document.
#[derive(Clone, Copy)]
pub struct Edit<'a> {
    /// Where the difference is in the document.
    pub path: &'a [&'a str],
    /// The whole document, before and after.
    pub before: &'a Value,
    pub after: &'a Value,
}

impl<'a> Edit<'a> {
    /// The value at the path before the edit. It is null if there was none.
    pub fn old_value(&self) -> &'a Value {
        at(self.before, self.path)
    }

    /// The value at the path after the edit. It is null if there is none.
    pub fn new_value(&self) -> &'a Value {
        at(self.after, self.path)
    }

    /// The same edit as one of the part of the document at `prefix`, if it lies in that part.
    pub fn within(&self, prefix: &[&str]) -> Option<Self> {
        let path = self
            .path
            .starts_with(prefix)
            .then(|| &self.path[prefix.len()..])?;
        Some(Self {
            path,
            before: at(self.before, prefix),
            after: at(self.after, prefix),
        })
    }

    /// Whether the value is a list that has lost an item.
    pub fn removes_an_item(&self) -> bool {
        let kept = self.new_value().as_array();
        self.old_value()
            .as_array()
            .into_iter()
            .flatten()
            .any(|item| kept.is_none_or(|kept| !kept.contains(item)))
    }
}

fn at<'a>(document: &'a Value, path: &[&str]) -> &'a Value {
    path.iter().fold(document, |value, step| &value[step])
}
