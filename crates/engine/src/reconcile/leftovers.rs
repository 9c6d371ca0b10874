//! Takes up the objects that an earlier composite of the cluster was about to remove.
//!
//! After a release or a restore, a new composite finds the wanted objects by their names. It would
//! never see the others, and their Usages would block the teardown.

use std::borrow::Cow;

use slipway_api::provider::{API_VERSION, VERSION_CHECK};
use slipway_api::settings::BuilderName;
use slipway_blueprint::USES;

use super::ownership::{Ownership, ownership};
use super::usage;
use crate::kind::ClusterKind;
use crate::observed::{Inventory, Observed};
use crate::record::{ObjectRef, Record};
use crate::request::Request;

/// The entry of the VersionCheck in the native builder's blueprints.
const CHECK_KEY: &str = "version-check";

/// `holder` is the ConfigMap of a record that the composite has found by its name.
pub fn take_up<'a>(
    request: &mut Request<'a>,
    kind: &dyn ClusterKind,
    holder: &Observed<'_>,
    record: &mut Record,
    inventory: &mut Inventory<'a>,
) {
    let mut sought = record.removals.clone();
    sought.extend(version_check(kind, holder, record));
    for (key, object) in sought {
        if let Some(found) = request.required.object(&object)
            && let Ownership::Ours = ownership(&key, &found, &record.identity, request.composite)
        {
            // Crossplane deletes only what it has composed, so the removal starts again.
            record.removals.remove(&key);
            inventory.insert(Cow::Owned(key), found);
        }
    }
}

/// A VersionCheck and its Usages. They become unwanted without an edit, so the record may not list
/// them as removals yet.
fn version_check(
    kind: &dyn ClusterKind,
    holder: &Observed<'_>,
    record: &Record,
) -> Vec<(String, ObjectRef)> {
    let Some(native) = kind
        .variant(BuilderName::Native)
        .filter(|_| record.builder() == BuilderName::Native)
    else {
        return Vec::new();
    };
    let object = |key: String, api_version: &str, kind: &str, namespace: Option<&str>| {
        let object = ObjectRef {
            api_version: api_version.to_owned(),
            kind: kind.to_owned(),
            namespace: namespace.map(str::to_owned),
            name: format!("{}-{key}", record.identity.name),
        };
        (key, object)
    };
    let of_record = [CHECK_KEY, USES, Record::KEY].concat();
    let by_cluster = [native.builder().entry_name(), USES, CHECK_KEY].concat();
    vec![
        object(CHECK_KEY.to_owned(), API_VERSION, VERSION_CHECK, None),
        object(of_record, usage::API_VERSION, "Usage", holder.namespace),
        object(by_cluster, usage::API_VERSION, "ClusterUsage", None),
    ]
}
