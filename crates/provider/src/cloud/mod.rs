//! The clients of the clouds' APIs, with which AroCluster and RosaCluster do their work.
//!
//! Each client belongs to one ProviderConfig, and so to one account. It logs in only as that
//! ProviderConfig says, and never looks for credentials in the environment. No client retries: a
//! failed request ends the reconcile, and the next one observes before it writes again.

mod accounts;
pub(crate) mod aws;
pub(crate) mod azure;
mod cached;
pub(crate) mod cluster_manager;
mod error;
mod http;
mod oauth;
mod pacer;
pub(crate) mod password;

pub(crate) use self::accounts::{Accounts, AwsAccount};
pub(crate) use self::error::{CloudError, ErrorKind};

/// The text of a reply's field, unless it is absent or empty.
fn text(value: &serde_json::Value) -> Option<String> {
    value
        .as_str()
        .filter(|text| !text.is_empty())
        .map(str::to_owned)
}

/// The items of a reply's list.
fn items(value: &serde_json::Value) -> impl Iterator<Item = &serde_json::Value> {
    value.as_array().into_iter().flatten()
}

/// The entries of a reply's map of strings.
fn strings(value: &serde_json::Value) -> std::collections::BTreeMap<String, String> {
    let entries = value.as_object().into_iter().flatten();
    entries
        .filter_map(|(key, value)| Some((key.clone(), value.as_str()?.to_owned())))
        .collect()
}

fn number(value: &serde_json::Value) -> Option<u32> {
    value.as_u64()?.try_into().ok()
}

/// Takes the nulls out of a request's body, and the objects that hold nothing else.
fn without_nulls(body: serde_json::Value) -> serde_json::Value {
    use serde_json::Value;
    match body {
        Value::Object(fields) if !fields.is_empty() => {
            let cleaned = fields
                .into_iter()
                .map(|(key, value)| (key, without_nulls(value)));
            let kept: serde_json::Map<_, _> =
                cleaned.filter(|(_, value)| !value.is_null()).collect();
            if kept.is_empty() {
                Value::Null
            } else {
                Value::Object(kept)
            }
        }
        Value::Array(items) => items.into_iter().map(without_nulls).collect(),
        other => other,
    }
}
