//! Keeps secrets out of a plan, which is posted where more people read it than the files.
//!
//! No field of a claim or of the settings is meant for a secret. So this looks for those that are
//! there by mistake: by the name of the field, and by the form of the text.

use serde_json::Value;
use slipway_api::names::is_plain_segment;
use slipway_api::quoted;

use super::{Change, Found};

const HIDDEN: &str = "<hidden>";
/// Words that mark a secret in a field's name. Case, hyphens and underscores are ignored.
const SECRET_WORDS: [&str; 9] = [
    "secret",
    "password",
    "passwd",
    "passphrase",
    "token",
    "credential",
    "apikey",
    "privatekey",
    "accesskey",
];
/// The fields of a reference to a Secret.
const REFERENCE_FIELDS: [&str; 4] = ["namespace", "name", "secretName", "key"];
/// A shorter secret is hidden where it stands by itself. Within other text it may well be a
/// harmless word.
const SHORTEST_SEARCHED: usize = 6;

fn has_telling_word(text: &str) -> bool {
    let plain = text.to_lowercase().replace(['-', '_'], "");
    SECRET_WORDS.iter().any(|word| plain.contains(word))
}

fn is_secret_place(path: &[&str], text: &str) -> bool {
    let is_reference = match path {
        [.., "secretName"] => true,
        [.., parent, field] => {
            REFERENCE_FIELDS.contains(field)
                && (parent.ends_with("Secret") || parent.ends_with("Ref"))
        }
        _ => false,
    };
    // A pool may have any name, so only the steps after its name are looked at.
    let own = path
        .iter()
        .rposition(|step| ["machinePools", "machine_pools"].contains(step))
        .map_or(0, |at| at + 2);
    let mut steps = path
        .iter()
        .skip(own)
        .filter(|step| **step != "tokenLifetime");
    steps.any(|step| has_telling_word(step)) && !(is_reference && is_plain_segment(text))
}

fn looks_secret(text: &str) -> bool {
    let has_login = text.rsplit_once('@').is_some_and(|(before, _)| {
        before
            .strip_suffix("://git")
            .unwrap_or(before)
            .contains(':')
    });
    let has_query = text
        .split_once("://")
        .is_some_and(|(_, rest)| rest.contains(['?', '#']));
    has_login
        || has_query
        || text.contains("PRIVATE KEY")
        || text
            .rsplit_once('=')
            .is_some_and(|(before, _)| has_telling_word(before))
}

/// `value`, which stands at `path`, with its secrets hidden and its long text summed up.
pub fn shown(path: &[&str], value: &Value) -> Value {
    match value {
        Value::String(text) if text.trim_end().contains('\n') => {
            format!("<{} lines>", text.lines().count()).into()
        }
        Value::String(text) if looks_secret(text) || is_secret_place(path, text) => HIDDEN.into(),
        Value::Number(_) if is_secret_place(path, "") => HIDDEN.into(),
        Value::Array(items) => items.iter().map(|item| shown(path, item)).collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, it)| (key, shown(&[path, &[key.as_str()]].concat(), it)))
            .collect(),
        other => other.clone(),
    }
}

impl Change {
    pub(super) fn hide_values(&mut self) {
        [&mut self.old, &mut self.new]
            .into_iter()
            .filter(|it| !it.is_null())
            .for_each(|it| *it = HIDDEN.into());
    }
}

fn collect<'a>(path: &mut Vec<&'a str>, value: &'a Value, secrets: &mut Vec<&'a str>) {
    match value {
        Value::String(text)
            if !text.is_empty() && (looks_secret(text) || is_secret_place(path, text)) =>
        {
            secrets.push(text)
        }
        Value::Array(items) => items.iter().for_each(|item| collect(path, item, secrets)),
        Value::Object(fields) => fields.iter().for_each(|(key, field)| {
            path.push(key);
            collect(path, field, secrets);
            path.pop();
        }),
        _ => {}
    }
}

impl Found {
    /// Takes the secrets in these specs and settings out of the messages, and out of the objects
    /// that they went into.
    pub(super) fn hide_secrets_of<'a>(&mut self, written: impl IntoIterator<Item = &'a Value>) {
        let mut secrets = Vec::new();
        written
            .into_iter()
            .for_each(|value| collect(&mut Vec::new(), value, &mut secrets));
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        for secret in secrets {
            let scrub = |text: &mut String| {
                *text = text.replace(&quoted(secret), HIDDEN);
                if secret.len() >= SHORTEST_SEARCHED {
                    *text = text.replace(secret, HIDDEN);
                }
            };
            for change in &mut self.changes {
                change.why.iter_mut().for_each(scrub);
                [&mut change.old, &mut change.new]
                    .into_iter()
                    .for_each(|value| hide_within(value, secret));
            }
            self.warnings.iter_mut().for_each(|warning| {
                [&mut warning.message, &mut warning.remedy]
                    .into_iter()
                    .for_each(scrub)
            });
        }
    }
}

fn hide_within(value: &mut Value, secret: &str) {
    match value {
        Value::String(text)
            if text == secret || (secret.len() >= SHORTEST_SEARCHED && text.contains(secret)) =>
        {
            *text = HIDDEN.to_owned()
        }
        Value::Array(items) => items.iter_mut().for_each(|item| hide_within(item, secret)),
        Value::Object(fields) => fields
            .values_mut()
            .for_each(|field| hide_within(field, secret)),
        _ => {}
    }
}
