//! Selects the values to publish from a Secret, and checks that they are complete.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::Secret;
use secrecy::ExposeSecret;
use slipway_api::Reason;
use slipway_api::provider::VaultPublicationParameters as Spec;
use slipway_clients::vault::Data;

use crate::Error;

/// The values to publish. There is at least one, and none is empty.
#[derive(Debug)]
pub(super) struct Source {
    pub data: Data,
    pub uid: Option<String>,
}

impl Source {
    pub fn select(spec: &Spec, secret: Option<Secret>) -> Result<Self, Error> {
        let name = &spec.source_secret_ref;
        let secret = match secret {
            Some(secret) if secret.metadata.deletion_timestamp.is_none() => secret,
            _ => {
                let message = format!("Secret {name} does not exist or is being deleted");
                return Err(Error::waiting(Reason::SourceMissing, message));
            }
        };
        let mut data = Data::new();
        for (key, value) in secret.data.unwrap_or_default() {
            if value.0.is_empty() || spec.keys.as_ref().is_some_and(|keys| !keys.contains(&key)) {
                continue;
            }
            let Ok(text) = String::from_utf8(value.0) else {
                let message = format!(
                    "key {key} of Secret {name} is not UTF-8 text, which Vault needs; encode it, or leave it out with \
                     spec.forProvider.keys"
                );
                return Err(Error::refused(Reason::SourceNotText, message));
            };
            data.insert(key, text.into());
        }
        let missing = missing_keys(spec.keys.iter().flatten(), &data);
        if !missing.is_empty() {
            return Err(Error::waiting(
                Reason::SourceIncomplete,
                format!("Secret {name} has no value for {missing}"),
            ));
        }
        if data.is_empty() {
            return Err(Error::waiting(
                Reason::SourceIncomplete,
                format!("Secret {name} has no values"),
            ));
        }
        Ok(Self {
            data,
            uid: secret.metadata.uid,
        })
    }

    /// Fails if the Secret has lost a key that was published, unless the spec lists the keys.
    /// `published` is empty if the status has no record, and then every key of the entry counts.
    pub fn check_no_key_lost(
        self,
        spec: &Spec,
        entry: Option<&Data>,
        published: &[String],
    ) -> Result<Self, Error> {
        let lost = match entry {
            Some(entry) if published.is_empty() => missing_keys(entry.keys(), &self.data),
            _ => missing_keys(published.iter(), &self.data),
        };
        if spec.keys.is_some() || lost.is_empty() {
            return Ok(self);
        }
        let message = format!(
            "Secret {} has no value for {lost}, which was published (to drop keys, list the rest in \
             spec.forProvider.keys)",
            spec.source_secret_ref
        );
        Err(Error::waiting(Reason::SourceIncomplete, message))
    }
}

/// The error for a Secret that holds older values than the entry.
pub(super) fn stale(spec: &Spec, version: Option<u64>) -> Error {
    let (values, way_back) = match version {
        Some(version) => (
            format!("the values of the superseded version {version}"),
            "roll the entry back in Vault",
        ),
        None => (
            "superseded values".into(),
            "put the same values in the entry, and keep its marks",
        ),
    };
    let message = format!(
        "Secret {} holds {values}, as a restored copy would (refresh the Secret or, to go back, {way_back})",
        spec.source_secret_ref
    );
    Error::refused(Reason::SourceStale, message)
}

/// Whether an entry has every key that the spec lists.
pub(super) fn is_complete(spec: &Spec, entry: &Data) -> bool {
    !entry.is_empty() && missing_keys(spec.keys.iter().flatten(), entry).is_empty()
}

/// The keys that only one side has, or whose values differ, in order.
pub(super) fn differing_keys(a: &Data, b: &Data) -> Vec<String> {
    let keys: BTreeSet<_> = a.keys().chain(b.keys()).collect();
    let differs = |key: &&String| {
        a.get(*key).map(|a| a.expose_secret()) != b.get(*key).map(|b| b.expose_secret())
    };
    keys.into_iter().filter(differs).cloned().collect()
}

fn missing_keys<'a>(wanted: impl Iterator<Item = &'a String>, data: &Data) -> String {
    let missing = wanted.filter(|key| {
        data.get(*key)
            .is_none_or(|value| value.expose_secret().is_empty())
    });
    missing.map(String::as_str).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use k8s_openapi::ByteString;
    use serde_json::json;

    use super::*;

    fn spec(keys: Option<&[&str]>) -> Spec {
        let source = json!({"namespace": "ns", "name": "s"});
        serde_json::from_value(
            json!({"sourceSecretRef": source, "mount": "m", "path": "p", "keys": keys}),
        )
        .unwrap()
    }

    fn secret(values: &[(&str, &[u8])]) -> Option<Secret> {
        let data = values
            .iter()
            .map(|(key, value)| (key.to_string(), ByteString(value.to_vec())))
            .collect();
        Some(Secret {
            data: Some(data),
            ..Secret::default()
        })
    }

    fn data(values: &[(&str, &str)]) -> Data {
        values
            .iter()
            .map(|&(key, value)| (key.into(), value.into()))
            .collect()
    }

    #[test]
    fn only_wanted_keys_with_values_are_selected() {
        let keys = |spec, secret| {
            Source::select(&spec, secret)
                .unwrap()
                .data
                .into_keys()
                .collect::<Vec<_>>()
        };
        assert_eq!(
            keys(spec(None), secret(&[("a", b"1"), ("b", b""), ("c", b"3")])),
            ["a", "c"]
        );
        assert_eq!(
            keys(
                spec(Some(&["a"])),
                secret(&[("a", b"1"), ("binary", b"\xff")])
            ),
            ["a"]
        );
    }

    #[test]
    fn an_unusable_secret_is_explained_by_key_names() {
        let error = |keys, secret| Source::select(&spec(keys), secret).unwrap_err();
        assert_eq!(error(None, None).reason, Reason::SourceMissing);
        assert_eq!(
            error(None, secret(&[("a", b"")])).message,
            "Secret ns/s has no values"
        );
        let partial = error(Some(&["a", "b", "c"]), secret(&[("a", b"1"), ("b", b"")]));
        assert_eq!(partial.message, "Secret ns/s has no value for b, c");
        assert!(
            error(None, secret(&[("a", b"\xff")]))
                .message
                .starts_with("key a of Secret ns/s is not UTF-8")
        );
    }

    #[test]
    fn a_published_key_is_dropped_only_when_the_spec_lists_the_rest() {
        let entry = data(&[("a", "1"), ("b", "2")]);
        let accepted = |keys, published: &[String]| {
            Source {
                data: data(&[("a", "9")]),
                uid: None,
            }
            .check_no_key_lost(&spec(keys), Some(&entry), published)
            .is_ok()
        };
        assert!(!accepted(None, &["a".into(), "b".into()]));
        assert!(
            !accepted(None, &[]),
            "with no record, b may have been published"
        );
        assert!(accepted(None, &["a".into()]), "b was added by hand");
        assert!(accepted(Some(&["a"]), &["a".into(), "b".into()]));
    }

    #[test]
    fn added_removed_and_changed_keys_differ() {
        let (a, b) = (
            data(&[("a", "1"), ("b", "2"), ("c", "3")]),
            data(&[("b", "2"), ("c", "x"), ("d", "4")]),
        );
        assert_eq!(differing_keys(&a, &b), ["a", "c", "d"]);
    }
}
