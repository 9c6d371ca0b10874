//! Detects an error message that quotes a secret from the request. Vault's own messages do not, but
//! those of a plugin or a gateway may.

use serde_json::Value;

/// A quote can be cut short or escaped, so any run of this many characters of a secret counts.
const MIN_QUOTE_CHARS: usize = 8;
/// The fields of a request that hold no secret, and that Vault's errors may name.
const PUBLIC_FIELDS: [&str; 2] = ["role", "custom_metadata"];

/// The secrets that one request holds.
pub(super) struct SentSecrets(Vec<String>);

impl SentSecrets {
    pub fn new(token: &str, body: &[u8]) -> Self {
        let mut body: Value = serde_json::from_slice(body).unwrap_or_default();
        if let Some(fields) = body.as_object_mut() {
            fields.retain(|name, _| !PUBLIC_FIELDS.contains(&name.as_str()));
        }
        let (mut secrets, mut pending) = (vec![token.to_owned()], vec![body]);
        while let Some(value) = pending.pop() {
            match value {
                Value::String(text) => secrets.push(text),
                Value::Object(fields) => pending.extend(fields.into_values()),
                _ => {}
            }
        }
        Self(secrets)
    }

    pub fn is_quoted_in(&self, text: &str) -> bool {
        let text = letters_and_digits(text);
        let is_quoted = |secret: String| match secret.len() {
            0 => false,
            1..MIN_QUOTE_CHARS => text.contains(&secret),
            _ => (MIN_QUOTE_CHARS..=text.len())
                .any(|end| secret.contains(&text[end - MIN_QUOTE_CHARS..end])),
        };
        self.0
            .iter()
            .map(|secret| letters_and_digits(secret))
            .any(is_quoted)
    }
}

/// Drops all characters that escaping could change.
fn letters_and_digits(text: &str) -> String {
    text.chars().filter(char::is_ascii_alphanumeric).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_or_a_value_is_noticed_whole_cut_or_escaped() {
        let body = br#"{"role": "provider-slipway", "data": {"password": "Tr0ub\"4dor&3-horse", "pin": "9731"}}"#;
        let sent = SentSecrets::new("hvs.CAESIJ0123456789", body);
        for quote in [
            "bad token hvs.CAESIJ01",
            r#"bad body {"password":"Tr0ub\\\"4dor"#,
            "pin=9731",
        ] {
            assert!(sent.is_quoted_in(quote), "{quote}");
        }
        assert!(
            !sent.is_quoted_in(r#"invalid role name "provider-slipway"; the password is missing"#)
        );
    }
}
