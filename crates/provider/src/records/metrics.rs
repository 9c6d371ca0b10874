//! The gauges of the address pools, and of the records that have no current copy.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use prometheus_client::registry::Registry;
use slipway_api::addresses::AddressPool;

use super::ledger::ranges_of;
use super::record::Summary;
use crate::runtime::{Labels, register_gauges};
use crate::shared::{Shared, locked};

pub(super) fn register(registry: &mut Registry, shared: &Arc<Shared>) {
    let gauge = |read: fn(&Shared) -> BTreeMap<Labels, i64>| {
        let shared = shared.clone();
        move || read(&shared)
    };
    register_gauges(
        registry,
        "address_pool_ranges",
        "How many networks an address pool can give out in all.",
        gauge(|shared| per_pool(shared, |pool| pool.free(&[]).count())),
    );
    register_gauges(
        registry,
        "address_pool_free_ranges",
        "How many of them no cluster overlaps.",
        gauge(free_ranges),
    );
    register_gauges(
        registry,
        "record_problems",
        "Records that are refused, or whose copy in Vault is not current.",
        gauge(problems),
    );
}

fn free_ranges(shared: &Shared) -> BTreeMap<Labels, i64> {
    let summaries = shared.records.summaries();
    let on_hub = Summary::neighbours(&summaries);
    let taken = ranges_of(&locked(&shared.records.ledger).networks(&on_hub));
    per_pool(shared, |pool| pool.free(&taken).count())
}

fn per_pool(shared: &Shared, count: impl Fn(&AddressPool) -> usize) -> BTreeMap<Labels, i64> {
    let summaries = shared.records.summaries();
    let claimed = summaries.iter().filter(|it| !it.is_released);
    let pools: BTreeSet<&AddressPool> = claimed.filter_map(|it| it.pool.as_ref()).collect();
    let gauge = |pool: &AddressPool| {
        let labels = vec![
            ("pool", pool.ranges.join(",")),
            ("prefix_length", pool.prefix_length.to_string()),
        ];
        (labels, count(pool).try_into().unwrap_or(i64::MAX))
    };
    pools.into_iter().map(gauge).collect()
}

fn problems(shared: &Shared) -> BTreeMap<Labels, i64> {
    let mut counts = BTreeMap::new();
    for summary in shared.records.summaries() {
        if let Some(problem) = &summary.reply.problem {
            *counts
                .entry(vec![("reason", problem.reason.clone())])
                .or_default() += 1;
        }
    }
    counts
}
