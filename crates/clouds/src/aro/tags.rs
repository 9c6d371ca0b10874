//! Which tags to take off an ARO cluster. The module leaves every other tag that it does not set.

use std::collections::BTreeMap;

use slipway_api::Diagnostics;
use slipway_api::claim::Progress;
use slipway_engine::layout::{Context, FixedValues};
use slipway_workspace::recovery;

const RECORD_KEY: &str = "tagKeys";
/// Keeps the record small, however many keys come and go. Azure allows 50 tags at a time.
const MAX_DROPPED: usize = 100;

/// The keys that the Workspace has been given and that `tags` no longer has, the latest last.
pub fn dropped(
    tags: &BTreeMap<String, String>,
    context: &Context<'_>,
    fixed_values: &mut FixedValues<'_>,
    diagnostics: &mut Diagnostics,
) -> Vec<String> {
    // Earlier revisions replace all tags.
    if !recovery::heals_itself(context) {
        return Vec::new();
    }
    let has_workspace = context.progress >= Progress::Workspace;
    let mut dropped: Vec<String> = has_workspace
        .then(|| fixed_values.recorded(RECORD_KEY, diagnostics))
        .flatten()
        .unwrap_or_default();
    dropped.retain(|key| !tags.contains_key(key));
    dropped.drain(..dropped.len().saturating_sub(MAX_DROPPED));
    fixed_values.remember(
        RECORD_KEY,
        &Vec::from_iter(dropped.iter().chain(tags.keys())),
    );
    dropped
}
