//! Takes secrets and clock times out of a provider's words before they reach a claim.
//!
//! The secrets that the request holds are removed by value, in the encodings in which programs
//! print them. Others, such as the platform's cloud credentials, can only be recognised by their
//! form.

mod escapes;

use std::cell::OnceCell;
use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::Value;

use self::escapes::Unescaped;
use crate::diagnosis::one_line;
use crate::observed::Inventory;
use crate::outputs::{API_URL, CLUSTER_ID, CONSOLE_URL, VERSION};
use crate::secret::{SecretValue, strings_in};

const REMOVED: &str = "[removed]";
const TIME: &str = "[time]";
/// Removing anything shorter would garble the text, and the gaps would reveal the value.
const SHORTEST_SECRET: usize = 4;
/// Longer values are keys and whole files, whose parts are known by themselves or by their form.
const LONGEST_ESCAPED_SECRET: usize = 1024;
/// The most strings that are taken from one value, which limits the work that a tenant's Secret can
/// cause. The strings that are in use are also in Slipway's copy of the Secret.
const MAX_STRINGS: usize = 64;
const SECRET_KEYS: [&str; 7] = [
    "password", "passwd", "secret", "token", "key", "key-data", "auth",
];
/// What follows `token: ` in the errors of a login: the codes of OAuth, and the first words of Go's
/// and AWS's errors.
const PLAIN_WORDS: [&str; 13] = [
    "invalid_grant",
    "invalid_client",
    "invalid_request",
    "invalid_scope",
    "invalid_token",
    "unauthorized_client",
    "access_denied",
    "server_error",
    "temporarily_unavailable",
    "can't",
    "The",
    "Get",
    "Post",
];
/// These keys of the connection Secret are in the claim's status too. The runner publishes them a
/// whole run before its status shows them.
const PUBLIC_OUTPUTS: [&str; 4] = [API_URL, CONSOLE_URL, CLUSTER_ID, VERSION];
const TOKEN_SIGNS: [&str; 5] = ["sha256~", "Q~", "hvs.", "hvb.", "eyJ"];

pub struct Redactor<'a> {
    secrets: Vec<&'a SecretValue>,
    /// Every form of every known secret. Worked out once, and only in a reconcile that has an error
    /// to show.
    forms: OnceCell<BTreeSet<String>>,
    /// The known secrets that are short enough for a message to hold, with anything like an escape
    /// in them undone.
    unescaped: OnceCell<BTreeSet<Vec<u8>>>,
}

impl<'a> Redactor<'a> {
    pub fn of_secrets(secrets: impl IntoIterator<Item = &'a SecretValue>) -> Self {
        Self {
            secrets: secrets.into_iter().collect(),
            forms: OnceCell::new(),
            unescaped: OnceCell::new(),
        }
    }

    /// `text` must be on one line, with single spaces.
    pub fn clean(&self, text: &str, inventory: &Inventory<'_>) -> String {
        let mut hidden = vec![false; text.len()];
        let all = || {
            self.known(inventory)
                .iter()
                .flat_map(|secret| forms(secret))
                .filter(|form| form.len() >= SHORTEST_SECRET)
                .collect()
        };
        for form in self.forms.get_or_init(all) {
            text.match_indices(form)
                .for_each(|(start, _)| hidden[start..start + form.len()].fill(true));
        }
        let unescaped = Unescaped::of(text);
        if unescaped.bytes != text.as_bytes() {
            let all = || {
                let short = self
                    .known(inventory)
                    .into_iter()
                    .filter(|secret| secret.len() <= LONGEST_ESCAPED_SECRET);
                short
                    .map(|secret| Unescaped::of(&one_line(&secret)).bytes)
                    .filter(|it| it.len() >= SHORTEST_SECRET)
                    .collect()
            };
            for secret in self.unescaped.get_or_init(all) {
                unescaped
                    .find(secret)
                    .for_each(|place| hidden[place].fill(true));
            }
        }
        hide_assignments(text, &mut hidden);
        let mut clean = String::with_capacity(text.len());
        for (index, character) in text.char_indices() {
            match (
                hidden[index],
                index.checked_sub(1).is_some_and(|before| hidden[before]),
            ) {
                (false, _) => clean.push(character),
                (true, false) => clean.push_str(REMOVED),
                (true, true) => {}
            }
        }
        hide_tokens_and_times(&clean)
    }

    fn known(&self, inventory: &Inventory<'_>) -> BTreeSet<String> {
        let mut known = BTreeSet::new();
        for secret in &self.secrets {
            if let SecretValue::Found(bytes) = secret {
                add(bytes, &mut known);
            }
        }
        for object in inventory.values() {
            object
                .secret_data()
                .for_each(|(_, value)| add(&value, &mut known));
            let is_public = |key: &str| {
                PUBLIC_OUTPUTS.contains(&key)
                    || object
                        .outputs()
                        .is_some_and(|outputs| outputs.get(key).is_some())
            };
            object
                .resource
                .connection_details
                .iter()
                .filter(|(key, _)| !is_public(key))
                .for_each(|(_, value)| add(value, &mut known));
        }
        known
    }
}

/// The value itself and, if it is JSON, the strings in it.
fn add(bytes: &[u8], known: &mut BTreeSet<String>) {
    known.extend(
        strings_in(bytes)
            .take(MAX_STRINGS)
            .chain([slipway_api::text::decode_lossy(bytes).into_owned()]),
    );
}

fn forms(secret: &str) -> Vec<String> {
    if secret.len() < SHORTEST_SECRET {
        return Vec::new();
    }
    let quoted = Value::from(secret).to_string();
    let json = &quoted[1..quoted.len() - 1];
    let form_encoded: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
    let hex: String = secret.bytes().map(|byte| format!("{byte:02x}")).collect();
    let mut forms = vec![
        one_line(secret),
        one_line(json),
        // As Go's JSON encoder writes it.
        one_line(
            &json
                .replace('&', r"\u0026")
                .replace('<', r"\u003c")
                .replace('>', r"\u003e"),
        ),
        form_encoded.replace("%7E", "~").replace('*', "%2A"),
        form_encoded.replace('+', "%20"),
        form_encoded,
        hex.to_uppercase(),
        hex,
    ];
    // Inside longer base64, such as a basic-auth header, a value can start at any of three offsets.
    for offset in 0..3 {
        let shifted = [&[0; 2][..offset], secret.as_bytes()].concat();
        for encoded in [
            BASE64_STANDARD_NO_PAD.encode(&shifted),
            BASE64_URL_SAFE_NO_PAD.encode(&shifted),
        ] {
            forms.push(encoded[(offset * 8).div_ceil(6)..shifted.len() * 8 / 6].to_owned());
        }
    }
    forms
}

/// Hides the value in `password = "…"`, `"client_secret":"…"`, `Bearer …` and `https://user:…@`.
fn hide_assignments(text: &str, hidden: &mut [bool]) {
    let lower = text.to_ascii_lowercase();
    let word_end = |start: usize| {
        text[start..]
            .find([' ', ',', ';'])
            .map_or(text.len(), |length| start + length)
    };
    for (start, key) in SECRET_KEYS.iter().flat_map(|key| lower.match_indices(key)) {
        let after_key = text[start + key.len()..].trim_start_matches(['"', '\'', '\\', ' ']);
        let Some(value) = after_key
            .strip_prefix(['=', ':'])
            .map(|value| value.trim_start_matches([' ', '\\']))
        else {
            continue;
        };
        let start = text.len() - value.len();
        let end = match value.chars().next().filter(|first| "\"'".contains(*first)) {
            Some(quote) => closing(value, quote).map_or(text.len(), |length| start + length),
            // "cannot get token: connection refused" is prose.
            None if after_key.starts_with(": ") && is_prose(&text[start..word_end(start)]) => {
                continue;
            }
            None => word_end(start),
        };
        hidden[start..end].fill(true);
    }
    for (start, scheme) in ["Bearer ", "Basic "]
        .iter()
        .flat_map(|scheme| text.match_indices(scheme))
    {
        hidden[start + scheme.len()..word_end(start + scheme.len())].fill(true);
    }
    for (start, separator) in text.match_indices("://") {
        let start = start + separator.len();
        let authority = text[start..].split([' ', '/']).next().unwrap_or_default();
        hidden[start..start + authority.rfind('@').unwrap_or(0)].fill(true);
    }
}

fn is_prose(word: &str) -> bool {
    let code = word.trim_end_matches(':');
    let is_entra_code = code
        .strip_prefix("AADSTS")
        .is_some_and(|number| number.parse::<u32>().is_ok());
    word.bytes().all(|byte| byte.is_ascii_lowercase())
        || PLAIN_WORDS.contains(&code)
        || is_entra_code
}

/// The length of a quoted string, up to and with its closing quote.
fn closing(value: &str, quote: char) -> Option<usize> {
    value
        .match_indices(quote)
        .skip(1)
        .find(|(index, _)| !value[..*index].ends_with('\\'))
        .map(|(index, _)| index + 1)
}

fn hide_tokens_and_times(text: &str) -> String {
    let is_separator = |c: char| " \"',;(){}[]<>".contains(c);
    let mut clean = String::with_capacity(text.len());
    for piece in text.split_inclusive(is_separator) {
        let word = piece.trim_end_matches(is_separator);
        clean.push_str(match word {
            _ if is_token(word) => REMOVED,
            _ if is_time(word) => TIME,
            _ => word,
        });
        clean.push_str(&piece[word.len()..]);
    }
    clean.replace(&format!("{TIME} {TIME}"), TIME)
}

/// Names and ids have separators, or lack digits or capitals. Keys and tokens have all three, at
/// length.
fn is_token(word: &str) -> bool {
    let is_random = |run: &str| {
        run.len() >= 20
            && [
                u8::is_ascii_digit,
                u8::is_ascii_lowercase,
                u8::is_ascii_uppercase,
            ]
            .iter()
            .all(|class| run.as_bytes().iter().any(class))
    };
    word.split(|c: char| !c.is_ascii_alphanumeric() && c != '+')
        .any(is_random)
        || (word.len() >= 20 && TOKEN_SIGNS.iter().any(|sign| word.contains(sign)))
}

/// A time would change the message at every attempt, and each change wakes the claim.
fn is_time(word: &str) -> bool {
    let outline: String = word
        .chars()
        .map(|c| if c.is_ascii_digit() { '0' } else { c })
        .collect();
    outline.contains("00:00:00") || outline.contains("00000000T000000") || outline == "0000-00-00"
}
