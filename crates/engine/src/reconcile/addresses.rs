//! Takes a new cluster's range from the address pool, and says what its network occupies.
//!
//! Only the provider knows the other clusters' ranges. Until it has answered, the layout is worked
//! out with the pool's first range, from which nothing is made.

use ipnet::Ipv4Net;
use serde_json::Value;
use slipway_api::addresses::{AddressPool, Network, overlaps, ranges_in};
use slipway_api::claim::Progress;
use slipway_api::record_copy::NetworkRequest;
use slipway_api::{Diagnostics, Reason};

use super::claim::ClusterClaim;
use super::existing::Existing;
use crate::kind::{ClusterKind, NetworkRanges};
use crate::layout::Footprint;
use crate::outputs::NETWORK_RANGES;

/// A range that the claim leaves to the pool.
pub struct Assignment {
    /// The claim's field that it stands in for.
    pub field: &'static str,
    pub range: Ipv4Net,
    /// The cluster's own pod, service and reserved ranges.
    clear_of: Vec<Ipv4Net>,
}

fn makes_network(spec: &Value) -> bool {
    spec["existingNetwork"].is_null() && spec["adopt"].is_null()
}

fn leaves_range_open(ranges: &NetworkRanges, spec: &Value) -> bool {
    makes_network(spec) && ranges.of_machines().all(|it| spec[it.field].is_null())
}

/// Takes the network's range out of the platform's defaults if the pool is to give one. A default
/// would give every cluster the same.
pub fn prefer_pool_to_defaults(kind: &dyn ClusterKind, settings: &mut Value, written: &Value) {
    let Some(ranges) = kind.network_ranges() else {
        return;
    };
    let path = format!("/defaults/{}", kind.api().slug);
    if settings["addressPool"].is_object()
        && leaves_range_open(ranges, written)
        && let Some(defaults) = settings.pointer_mut(&path)
        && makes_network(defaults)
        && let Some(defaults) = defaults.as_object_mut()
    {
        for range in ranges.of_machines() {
            defaults.remove(range.field);
        }
    }
}

/// `None` if the cluster has its range already, or does not get it from a pool.
pub fn assign(
    claim: &ClusterClaim<'_>,
    existing: &Existing<'_>,
    diagnostics: &mut Diagnostics,
) -> Option<Assignment> {
    let (pool, ranges) = (
        claim.settings.address_pool.as_ref()?,
        claim.kind.network_ranges()?,
    );
    let is_pool_faulty = diagnostics
        .errors
        .iter()
        .any(|error| error.field.starts_with("settings.addressPool"));
    if existing.progress >= Progress::Network
        || is_pool_faulty
        || !leaves_range_open(ranges, &claim.spec)
    {
        return None;
    }
    check_pool(claim, pool, diagnostics);
    let clear_of = own_ranges(ranges, &claim.spec);
    let replied = existing.exchange.reply.as_ref().and_then(|it| it.range);
    let range = replied
        .filter(|range| pool.offers(*range) && !overlaps(*range, &clear_of))
        .or_else(|| pool.free(&clear_of).next());
    if range.is_none() {
        let written = ranges
            .others
            .iter()
            .find(|it| claim.spec[it.field].is_string());
        diagnostics.error(
            written.map_or("settings.addressPool".into(), |it| format!("spec.{}", it.field)),
            Reason::RangesOverlap,
            "leaves no range of the address pool that is clear of the cluster's pod, service and reserved ranges",
            format!("move the pool ({}), or the pod and service ranges", pool.ranges.join(", ")),
        );
    }
    Some(Assignment {
        field: ranges.network.field,
        range: range?,
        clear_of,
    })
}

fn check_pool(claim: &ClusterClaim<'_>, pool: &AddressPool, diagnostics: &mut Diagnostics) {
    if !claim.uses_vault() {
        diagnostics.error(
            "settings.addressPool",
            Reason::InvalidSetting,
            "needs Vault to remember the ranges, and the Composition publishes nothing there",
            "keep the entry publication, or remove the pool",
        );
    }
    let Some(limits) = &claim.settings.limits.address_ranges else {
        return;
    };
    let allowed: Vec<Ipv4Net> = limits.iter().filter_map(|it| it.parse().ok()).collect();
    let allowed = Ipv4Net::aggregate(&allowed);
    let is_outside = |range: &Ipv4Net| !allowed.iter().any(|limit| limit.contains(range));
    if let Some(range) = pool.parsed().into_iter().find(is_outside) {
        diagnostics.error(
            "settings.addressPool.ranges",
            Reason::InvalidSetting,
            format!("has {range}, which is not within limits.addressRanges"),
            "make the pool a part of those ranges, or give the team's profile a pool of its own",
        );
    }
}

fn own_ranges(ranges: &NetworkRanges, spec: &Value) -> Vec<Ipv4Net> {
    let others = ranges.others.iter();
    let in_force = others.filter_map(|range| spec[range.field].as_str().or(range.default));
    let reserved = ranges.of_machines().flat_map(|it| it.reserved).copied();
    let mut all: Vec<Ipv4Net> = in_force
        .chain(reserved)
        .filter_map(|text| text.parse().ok())
        .collect();
    all.dedup();
    all
}

pub fn request(
    claim: &ClusterClaim<'_>,
    existing: &Existing<'_>,
    footprint: &Footprint,
    assignment: Option<Assignment>,
) -> NetworkRequest {
    let ranges = match (&assignment, claim.spec["adopt"].is_null()) {
        (Some(_), _) => Vec::new(),
        (None, true) => footprint.ranges.iter().map(|used| used.value).collect(),
        (None, false) => ranges_of_adopted(existing),
    };
    let own = claim.kind.network_ranges();
    NetworkRequest {
        network: Network {
            ranges,
            is_private: footprint.is_private(),
            routing_domain: claim.settings.routing_domain.clone(),
        },
        field: own
            .filter(|_| makes_network(&claim.spec))
            .map(|ranges| format!("spec.{}", ranges.network.field)),
        pool: claim.settings.address_pool.clone(),
        assign_clear_of: assignment.map(|assignment| assignment.clear_of),
    }
}

/// Only the cloud's word counts, or a claim could reserve any range by naming it. The last value is
/// kept while the builder has no outputs.
fn ranges_of_adopted(existing: &Existing<'_>) -> Vec<Ipv4Net> {
    let mut clusters = existing.clusters.iter();
    match clusters.find_map(|cluster| cluster.outputs()?.str(NETWORK_RANGES)) {
        Some(list) => ranges_in(list),
        None => existing.exchange.stored.network.network.ranges.clone(),
    }
}
