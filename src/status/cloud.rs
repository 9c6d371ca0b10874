//! What the cloud says of a native cluster.

use serde::Serialize;
use serde_json::Value;
use slipway_api::provider::NativeKind;
use slipway_api::{Reason, claim_leaves_cluster, object_leaves_cluster};
use slipway_clients::hub::{Fields, one_line};

use super::{Cause, Sighting};

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Cloud {
    /// The cloud's own word for the cluster's state.
    pub state: String,
    pub available_upgrades: Vec<String>,
    /// Why Red Hat has limited its support.
    pub limited_support: Vec<String>,
}

impl Cloud {
    /// The cluster's object is preferred, because the claim's copy goes stale once no function runs.
    pub(super) fn of(seen: &Sighting) -> Option<Self> {
        let reported = match native_object(seen) {
            Some(object) => &object["status"]["atProvider"],
            None if seen.is_terminating() => return None,
            None => &seen.claim["status"]["cloud"],
        };
        let texts = |field: &str| {
            let items = reported[field].items().iter();
            items.map(|item| one_line(item.text())).collect()
        };
        Some(Self {
            state: one_line(reported["state"].as_str()?),
            available_upgrades: texts("availableUpgrades"),
            limited_support: texts("limitedSupport"),
        })
    }

    pub(super) fn warnings(&self) -> impl Iterator<Item = Cause> {
        self.limited_support.iter().map(|why| {
            let why = why.trim_end_matches('.');
            let message = format!("Red Hat has limited its support for the cluster: {why}.");
            Cause::note(Reason::LimitedSupport, &message)
        })
    }
}

/// Whether the cluster is adopted, and outlives its claim.
pub(super) fn is_kept(seen: &Sighting) -> bool {
    match native_object(seen) {
        Some(object) => object_leaves_cluster(&object["spec"]),
        None => claim_leaves_cluster(&seen.claim["spec"]),
    }
}

fn native_object(seen: &Sighting) -> Option<&Value> {
    let mut objects = seen.objects.iter().flat_map(|objects| &objects.all);
    objects.find(|object| NativeKind::named(object["kind"].text()).is_some())
}
