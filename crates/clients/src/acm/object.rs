//! An object of one of ACM's kinds, and its conditions.

use std::fmt;
use std::ops::Deref;

use k8s_openapi::jiff::Timestamp;
use serde_json::Value;
use slipway_api::provider::OWNER_MARK;

use super::KnownKind;
use crate::hub::{Collection, Fields};

/// The hub's messages are passed on to tenants, and some of them quote whole manifests.
const MAX_MESSAGE_CHARS: usize = 600;

/// An object as it is on the hub, or as it should be. Read its metadata through [`Fields`].
///
/// It has no `Debug`, because it may be a Secret.
#[derive(Clone)]
pub struct Object {
    pub(super) kind: KnownKind,
    json: Value,
}

impl Object {
    /// Sets `apiVersion` and `kind`, so `json` may leave them out.
    pub fn new(kind: KnownKind, mut json: Value) -> Self {
        if let Some(fields) = json.as_object_mut() {
            fields.insert("apiVersion".into(), kind.api_version.into());
            fields.insert("kind".into(), kind.name.into());
        }
        Self { kind, json }
    }

    pub fn json(&self) -> &Value {
        &self.json
    }

    /// The owner mark.
    pub fn owner(&self) -> Option<&str> {
        self.annotation(OWNER_MARK)
    }

    pub fn created_at(&self) -> Option<Timestamp> {
        self.json["metadata"]["creationTimestamp"]
            .text()
            .parse()
            .ok()
    }

    pub(super) fn status_condition(&self, type_: &str) -> Condition<'_> {
        Condition(self.json.condition(type_))
    }

    pub(super) fn collection(&self) -> Collection<'_> {
        self.kind.collection(self.namespace())
    }
}

impl Deref for Object {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.json
    }
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace() {
            Some(namespace) => write!(f, "{} {namespace}/{}", self.kind.name, self.name()),
            None => write!(f, "{} {}", self.kind.name, self.name()),
        }
    }
}

/// Lets a wrapper of [`Object`] be read and displayed as the object.
macro_rules! wraps_object {
    ($wrapper:ident) => {
        impl std::ops::Deref for $wrapper {
            type Target = Object;

            fn deref(&self) -> &Object {
                &self.0
            }
        }

        impl std::fmt::Display for $wrapper {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}
pub(super) use wraps_object;

/// A status condition. An absent condition is neither true nor false.
#[derive(Clone, Copy)]
pub struct Condition<'a>(&'a Value);

impl<'a> Condition<'a> {
    /// Finds a condition in the field `conditions` of `parent`.
    pub(super) fn find(parent: &'a Value, type_: &str) -> Self {
        let found = parent["conditions"]
            .items()
            .iter()
            .find(|condition| condition["type"] == type_);
        Self(found.unwrap_or(&Value::Null))
    }

    pub fn is_true(self) -> bool {
        self.0["status"] == "True"
    }

    pub fn is_false(self) -> bool {
        self.0["status"] == "False"
    }

    pub fn reason(self) -> &'a str {
        self.0["reason"].text()
    }

    pub fn message(self) -> &'a str {
        truncated(self.0["message"].text())
    }

    /// When the condition's status last changed.
    pub fn since(self) -> Option<Timestamp> {
        self.0["lastTransitionTime"].text().parse().ok()
    }

    pub(super) fn observed_generation(self) -> &'a Value {
        &self.0["observedGeneration"]
    }
}

pub(super) fn truncated(message: &str) -> &str {
    message
        .char_indices()
        .nth(MAX_MESSAGE_CHARS)
        .map_or(message, |(end, _)| &message[..end])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_message_is_cut_between_characters() {
        assert_eq!(truncated(&"é".repeat(1000)), "é".repeat(MAX_MESSAGE_CHARS));
    }
}
