//! What an object knows of its cluster and could not learn again.
//!
//! It is kept in an annotation, because a restore drops the status. Each fact is stored before the
//! write that depends on it.

use std::collections::{BTreeMap, BTreeSet};

use kube::ResourceExt;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use slipway_api::Reason;
use slipway_api::provider::KNOWN_CLUSTER;

use super::{ClusterObject, Problem};
use crate::runtime::Context;

#[skip_serializing_none]
#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Known<T> {
    /// The external name that all of this is about.
    name: String,
    /// Once this is set, no cluster is ever created for the object.
    pub id: Option<String>,
    /// For each value that cannot change, a digest of what the spec said when the cluster matched it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub matched: BTreeMap<String, String>,
    /// The keys of the tags that this object has set, and so may take away.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub tag_keys: BTreeSet<String>,
    /// The ManagedCluster that an adopted cluster had already, and that one's owner mark.
    pub hub_name: Option<String>,
    pub hub_owner: Option<String>,
    #[serde(flatten)]
    pub cloud: T,
}

pub(crate) fn known<R: ClusterObject>(cx: &Context<R>) -> Result<Known<R::Known>, Problem> {
    let Some(text) = cx.resource.annotations().get(KNOWN_CLUSTER) else {
        return Ok(Known::default());
    };
    let known: Known<R::Known> = serde_json::from_str(text).map_err(|_| {
        Problem::refused(
            Reason::Unreadable,
            format!("the annotation {KNOWN_CLUSTER} cannot be read"),
        )
        .remedy("restore it from a backup, or remove it to have the cluster looked for by its name")
    })?;
    // The loop lets a spec name another cluster only once an operator has left the first one behind.
    Ok(if known.name == cx.resource.external_name() {
        known
    } else {
        Known::default()
    })
}

/// Changes what is known, and stores it unless it is as before.
pub(crate) async fn remember<R: ClusterObject>(
    cx: &mut Context<R>,
    change: impl FnOnce(&mut Known<R::Known>) + Send,
) -> Result<Known<R::Known>, Problem> {
    let before = known(cx)?;
    let mut after = before.clone();
    change(&mut after);
    if after != before {
        after.name = cx.resource.external_name();
        let text = serde_json::to_string(&after).unwrap_or_default();
        cx.annotate_despite_edits(KNOWN_CLUSTER, &text).await?;
    }
    Ok(after)
}
