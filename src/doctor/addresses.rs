//! The networks that overlap already, and the address pools that are running out.

use std::collections::{BTreeMap, BTreeSet};

use ipnet::Ipv4Net;
use slipway_api::addresses::Network;

use super::finding::{Code, Report};
use super::index::Listings;
use super::inventory::Inventory;
use super::records::{Recorded, named};

/// A pool is low with this many free ranges, or with a tenth of all. The alert has the same limits.
const FEW: usize = 2;

pub fn ranges_of(network: &Network) -> String {
    Vec::from_iter(network.ranges.iter().map(ToString::to_string)).join(", ")
}

/// Each cluster is named once, beside the first that it overlaps.
pub fn overlaps(inventory: &Inventory<'_>, report: &mut Report) {
    let records = inventory.records.iter();
    let private: Vec<(&Recorded, &Network)> = records
        .filter_map(|record| Some((record, record.network().filter(|it| it.is_private)?)))
        .collect();
    // Clusters in subnets that Slipway did not make may well share one network.
    let is_own = |record: &Recorded| record.request.network.field.is_some();
    let mut groups: BTreeMap<usize, Vec<&Recorded>> = BTreeMap::new();
    for (index, (record, network)) in private.iter().enumerate() {
        let first = private[..index].iter().position(|(other, its)| {
            (is_own(record) || is_own(other)) && network.collides_with(its)
        });
        if let Some(first) = first {
            groups.entry(first).or_default().push(record);
        }
    }
    for (first, others) in groups {
        let (record, network) = private[first];
        let message = format!(
            "the network of {} ({}) overlaps that of {}, and all are private in the routing domain {}, so the hub \
             cannot have a route to each",
            record.claim(),
            ranges_of(network),
            named(&others),
            network.routing_domain
        );
        let fix = "if the networks are never connected, say so with the setting routingDomain. Otherwise build all \
                   but one again with another range, because a range cannot change";
        report.add(Code::NetworksOverlap, message, fix);
    }
}

pub fn pools(inventory: &Inventory<'_>, listings: &Listings, report: &mut Report) {
    let on_hub = inventory.records.iter().filter_map(Recorded::network);
    let networks = listings.values().map(|it| &it.network).chain(on_hub);
    let taken: Vec<Ipv4Net> = networks.flat_map(|it| &it.ranges).copied().collect();
    let pools = inventory
        .uses
        .iter()
        .flat_map(|it| &it.settings.address_pool);
    for pool in BTreeSet::from_iter(pools) {
        let (all, free) = (pool.free(&[]).count(), pool.free(&taken).count());
        if free == all || free > FEW.max(all / 10) {
            continue;
        }
        let outcome = if free == 0 {
            ", so a new claim that names no range is refused"
        } else {
            ""
        };
        let message = format!(
            "the address pool {} has {free} of its {all} /{} ranges left{outcome}",
            pool.ranges.join(", "),
            pool.prefix_length
        );
        let fix = "add a range to the setting addressPool.ranges, or free those that are held without a claim";
        report.add(Code::AddressPoolLow, message, fix);
    }
}
