//! Chooses a cluster's builder. A cluster keeps the one that it began with.

use serde::Deserialize;
use serde_json::Value;
use slipway_api::claim::Progress;
use slipway_api::input::Input;
use slipway_api::merge;
use slipway_api::settings::BuilderName;

use super::parse::Parsed;
use crate::kind::ClusterKind;
use crate::record::Record;

/// The claim's kind, with the builder that is in force. `record` is `None` for a new cluster.
pub fn choose(parsed: &Parsed<'_>, record: Option<&Record>) -> &'static dyn ClusterKind {
    let kind = parsed.kind;
    // The composite refers to a native object, which settles it even if the record is lost.
    if kind.builder().name() == BuilderName::Native {
        return kind;
    }
    let Some(native) = kind.variant(BuilderName::Native) else {
        return kind;
    };
    let prefers_native = match record {
        Some(record) => record.builder() == BuilderName::Native,
        None => {
            let setting = BuilderName::deserialize(&parsed.settings.value[BuilderName::SETTING]);
            setting.is_ok_and(|it| it == BuilderName::Native) && can_build(native, &parsed.input)
        }
    };
    let needed = match record.map_or(Progress::Recorded, |record| record.progress) {
        Progress::Recorded => kind.builder_needed_by(&with_defaults(parsed, record)),
        // A network serves either builder, unless it was made for an adoption, which has none.
        Progress::Network => kind
            .builder_needed_by(&with_defaults(parsed, record))
            .filter(|it| *it == BuilderName::Workspace),
        _ => None,
    };
    if needed.map_or(prefers_native, |needed| needed == BuilderName::Native) {
        native
    } else {
        kind
    }
}

/// A Composition with a module or a blueprint of its own was written for a Workspace, unless that
/// blueprint has the native object.
fn can_build(native: &dyn ClusterKind, input: &Input) -> bool {
    match input
        .blueprint
        .as_ref()
        .and_then(|blueprint| blueprint["resources"].as_array())
    {
        Some(entries) => entries
            .iter()
            .any(|entry| entry["template"]["kind"] == native.builder().object_kind()),
        None => input.module.is_none(),
    }
}

fn with_defaults(parsed: &Parsed<'_>, record: Option<&Record>) -> Value {
    let mut spec = match record.filter(|record| record.progress >= Progress::Network) {
        Some(record) => record.settings.get("defaults").cloned().unwrap_or_default(),
        None => parsed.settings.value["defaults"][parsed.kind.api().slug].clone(),
    };
    merge(&mut spec, parsed.spec.clone());
    spec
}
