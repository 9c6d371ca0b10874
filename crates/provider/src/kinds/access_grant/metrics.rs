//! The gauges for AccessGrants.

use std::collections::BTreeMap;

use kube::ResourceExt;
use kube::runtime::reflector::Store;
use prometheus_client::registry::Registry;
use slipway_api::provider::AccessGrant;

use super::term;
use crate::runtime::register_gauges;

pub(super) fn register(registry: &mut Registry, store: &Store<AccessGrant>) {
    let grants = store.clone();
    register_gauges(
        registry,
        "grant_expiry_timestamp_seconds",
        "When a grant's token lapses.",
        move || {
            let series = |grant: &AccessGrant| {
                let expiry =
                    term::parse_time(grant.status.as_ref()?.at_provider.expires_at.as_deref())?;
                Some((vec![("name", grant.name_any())], expiry.as_second()))
            };
            grants
                .state()
                .iter()
                .filter_map(|grant| series(grant))
                .collect()
        },
    );

    let grants = store.clone();
    register_gauges(
        registry,
        "grant_operations",
        "Grants, by their last operation.",
        move || {
            let mut counts = BTreeMap::new();
            for grant in grants.state() {
                if let Some(status) = &grant.status
                    && let Some(last) = &status.at_provider.last_operation
                {
                    let labels = vec![
                        ("type", format!("{:?}", last.type_)),
                        ("state", format!("{:?}", last.state)),
                    ];
                    *counts.entry(labels).or_default() += 1;
                }
            }
            counts
        },
    );
}
