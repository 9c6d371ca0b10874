//! The plan for a ProviderConfig of a cloud, of a Workspace runner or of the native builder.
//!
//! It says in which account a cluster is, and where its state. If either changes, Crossplane finds
//! nothing there: it builds everything again, and the real cluster is left without an owner.

use std::collections::BTreeSet;

use serde_json::Value;
use slipway_api::provider::CLOUD_SECTIONS;
use slipway_workspace::terraform::{Concern, Configuration};

use super::Consequence::{Destroys, Disruptive, Refused};
use super::{Change, Found, diff, hazards};
use crate::simulator::Located;

const OTHER_ACCOUNT: &str = "It may lead to another account. Each cluster that uses it would be built there again, and the real one left behind.";
const OTHER_STATE: &str = "Each Workspace that uses it would find no state, and build a second cluster in place of the real one.";
const OTHER_KEY: &str = "No state could be read: neither the method nor its fallback has the key that state is written with now.";
/// The fields of a spec that choose an account.
const ACCOUNT_FIELDS: [&str; 7] = [
    "credentials",
    "assumeRoleChain",
    "endpoint",
    "subscriptionID",
    "tenantID",
    "environment",
    "metadataHost",
];

/// Each side is a list, because several overlays may each hold a ProviderConfig of the same name.
pub fn compare(old: &[Located], new: &[Located]) -> Found {
    let pruned = old
        .iter()
        .zip(new)
        .find_map(|(old, new)| hazards::of_object("it", old, new));
    let spec = |it: &Located| it.document.value["spec"].clone();
    let (old, new): (Vec<Value>, Vec<Value>) = (
        old.iter().map(spec).collect(),
        new.iter().map(spec).collect(),
    );
    let edited = old.iter().filter(|spec| !new.contains(spec));
    let mut successors = new.iter().filter(|spec| !old.contains(spec));
    let gone = || {
        vec![Change::of_claim(
            Destroys,
            "It is gone. Each cluster that uses it would depend on whatever takes its name next.",
        )]
    };
    let mut found = Found::of(
        edited
            .flat_map(|old| successors.next().map_or_else(gone, |new| edit(old, new)))
            .collect(),
    );
    found.changes.extend(pruned);
    found.changes.dedup();
    found
}

fn edit(old: &Value, new: &Value) -> Vec<Change> {
    let text = |spec: &Value, field: &str| spec[field].as_str().unwrap_or_default().to_owned();
    let mut changes = of_configuration(
        [old, new].map(|spec| [text(spec, "configuration"), text(spec, "backendFile")]),
    );
    let [was, is] = [old, new].map(|spec| {
        Value::from_iter(ACCOUNT_FIELDS.map(|field| (field, by_file_name(&spec[field]))))
    });
    for difference in diff::between(&was, &is, 2) {
        if let ["credentials", file] = difference.path[..]
            && new["credentials"].is_array()
            && (difference.old.is_null()
                || (difference.new.is_null()
                    && !text(new, "configuration").contains(&format!("{file}\""))))
        {
            // A file that nothing has read, or that nothing reads any more, decides nothing.
            continue;
        }
        let mut change = difference.to_change(Some("spec"));
        change.judge(Destroys, OTHER_ACCOUNT);
        changes.push(change);
    }
    changes.extend(of_native_accounts(old, new));
    changes
}

/// The native builder never builds a cluster again, so another account destroys nothing.
fn of_native_accounts(old: &Value, new: &Value) -> Vec<Change> {
    let [was, is] = [old, new].map(|spec| {
        Value::from_iter(CLOUD_SECTIONS.map(|section| (section, spec[section].clone())))
    });
    let differences = diff::between(&was, &is, 1).into_iter();
    differences
        .filter(|it| match it.path[..] {
            [_] => !it.old.is_null(),
            [_, "requestsPerSecond" | "caBundleSecretRef", ..] => false,
            _ => true,
        })
        .map(|difference| {
            let mut change = difference.to_change(Some("spec"));
            change.judge(Disruptive, "It may lead to another account. Each native cluster that it cannot see is no longer managed.");
            change
        })
        .collect()
}

/// A Workspace ProviderConfig lists its credentials as files, in any order.
fn by_file_name(value: &Value) -> Value {
    let files = value.as_array().and_then(|files| {
        files
            .iter()
            .map(|it| Some((it["filename"].as_str()?, it.clone())))
            .collect()
    });
    files.unwrap_or_else(|| value.clone())
}

fn of_configuration(texts: [[String; 2]; 2]) -> Vec<Change> {
    if texts[0] == texts[1] {
        return Vec::new();
    }
    let (old, new) = match texts
        .map(|[configuration, backend_file]| Configuration::read(&configuration, &backend_file))
    {
        [Ok(old), Ok(new)] => (old, new),
        [_, Err(error)] => {
            return vec![Change::of_claim(
                Refused,
                format!("spec.configuration or spec.backendFile {error}."),
            )];
        }
        [Err(error), _] => {
            return vec![Change::of_claim(
                Destroys,
                format!(
                    "The old configuration {error}, so it cannot be told whether the state moves."
                ),
            )];
        }
    };
    let lost_key = (!new.reads_state_of(&old)).then(|| Change::of_claim(Destroys, OTHER_KEY));
    let (old, new) = (old.arguments, new.arguments);
    let paths: BTreeSet<&String> = old.keys().chain(new.keys()).collect();
    let changes = paths
        .into_iter()
        .filter(|path| old.get(*path) != new.get(*path))
        .filter_map(|path| {
            let (was, is) = (old.get(path), new.get(path));
            let why = match was.or(is)?.concern {
                Concern::Backend => OTHER_STATE,
                Concern::Local if was.is_none() || is.is_none() => return None,
                Concern::Account | Concern::Local => OTHER_ACCOUNT,
            };
            let [old, new] =
                [was, is].map(|it| it.map_or(Value::Null, |it| it.value.trim_matches('"').into()));
            let difference = diff::Difference {
                path: vec![path],
                old: &old,
                new: &new,
            };
            let mut change = difference.to_change(Some("spec.configuration"));
            if !was.or(is)?.is_public {
                change.hide_values();
            }
            change.judge(Destroys, why);
            Some(change)
        });
    changes.chain(lost_key).collect()
}
