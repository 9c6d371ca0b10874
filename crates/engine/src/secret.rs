//! One key of a Secret, as a layout receives it. Nothing here ever quotes a value.

use std::collections::VecDeque;

use serde_json::{Map, Value};
use slipway_api::claim::TenantSecretRef;
use slipway_api::{Diagnostic, Reason, quoted, text};

/// More than any credential needs, and far below what would stop the copy from being stored.
const MAX_SECRET_BYTES: usize = 128 * 1024;

/// Has no `Debug`, on purpose.
#[derive(Default)]
pub enum SecretValue {
    /// No field names a Secret, or the reference is invalid.
    #[default]
    NotAskedFor,
    NoSecret,
    NoKey,
    TooLarge,
    Found(Vec<u8>),
}

impl SecretValue {
    pub(crate) fn found(bytes: Vec<u8>) -> Self {
        if bytes.len() > MAX_SECRET_BYTES {
            Self::TooLarge
        } else {
            Self::Found(bytes)
        }
    }
}

/// The JSON in a Secret's value. `kubectl create secret --from-file` keeps the encoding of the
/// file.
fn json_in(bytes: &[u8]) -> Option<Value> {
    serde_json::from_str(&text::decode(bytes).ok()?).ok()
}

/// Every string in a Secret's value, if that is JSON. The outermost come first.
pub fn strings_in(bytes: &[u8]) -> impl Iterator<Item = String> + use<> {
    let mut queue: VecDeque<Value> = json_in(bytes).into_iter().collect();
    std::iter::from_fn(move || {
        loop {
            match queue.pop_front()? {
                Value::String(text) => return Some(text),
                Value::Array(items) => queue.extend(items),
                Value::Object(members) => {
                    queue.extend(members.into_iter().map(|(_, member)| member))
                }
                _ => {}
            }
        }
    })
}

/// Why a Secret cannot be used.
pub enum Unusable {
    /// It may yet arrive, so this is a reason to wait.
    Absent(Diagnostic),
    Invalid(Vec<Diagnostic>),
}

/// Where a Secret's key is, for messages.
pub struct Source<'a> {
    pub field: &'a str,
    pub name: &'a str,
    pub key: &'a str,
    /// Completes "a key that holds …".
    pub contents: &'a str,
}

impl<'a> Source<'a> {
    pub fn of_tenant(field: &'a str, secret: &'a TenantSecretRef, contents: &'a str) -> Self {
        Self {
            field,
            name: &secret.secret_name,
            key: &secret.key,
            contents,
        }
    }

    pub fn invalid(&self, what: &str, remedy: impl Into<String>) -> Diagnostic {
        Diagnostic::new(
            self.field,
            Reason::InvalidSecret,
            format!(
                "key {} of Secret {} {what}",
                quoted(self.key),
                quoted(self.name)
            ),
            remedy,
        )
    }

    /// The JSON object in `value`.
    pub fn read(&self, value: &SecretValue) -> Result<Map<String, Value>, Unusable> {
        let contents = self.contents;
        let invalid = |what: &str| {
            Unusable::Invalid(vec![self.invalid(what, format!("make it hold {contents}"))])
        };
        match value {
            SecretValue::NotAskedFor => Err(Unusable::Invalid(Vec::new())),
            SecretValue::NoSecret => {
                let remedy = format!(
                    "create it, with a key {} that holds {contents}",
                    quoted(self.key)
                );
                Err(Unusable::Absent(Diagnostic::new(
                    self.field,
                    Reason::SecretMissing,
                    format!("Secret {} does not exist", quoted(self.name)),
                    remedy,
                )))
            }
            SecretValue::NoKey => Err(invalid("does not exist")),
            SecretValue::TooLarge => Err(invalid("is larger than 128 KiB")),
            SecretValue::Found(bytes) => match json_in(bytes) {
                Some(Value::Object(object)) => Ok(object),
                _ => Err(invalid("is not a JSON object")),
            },
        }
    }

    /// A string member that `problem` finds nothing wrong with.
    pub fn member(
        &self,
        object: &Map<String, Value>,
        name: &str,
        problem: fn(&str) -> Option<&'static str>,
    ) -> Result<String, Diagnostic> {
        match object.get(name) {
            None | Some(Value::Null) => Err(self.invalid(
                &format!("has no {name}"),
                format!("make it hold {}", self.contents),
            )),
            Some(Value::String(text)) => match problem(text) {
                None => Ok(text.clone()),
                Some(rule) => Err(self.invalid(&format!("has a {name} that is not allowed"), rule)),
            },
            Some(_) => Err(self.invalid(
                &format!("has a {name} that is not a string"),
                "put it in double quotes",
            )),
        }
    }
}
