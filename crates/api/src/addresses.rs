//! Address pools, and which clusters' networks must not overlap.

use ipnet::Ipv4Net;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::rules::overlap;
use crate::{Diagnostic, Reason};

/// The routing domain of a network that is connected to no other.
pub const ISOLATED: &str = "Isolated";
pub const DEFAULT_ROUTING_DOMAIN: &str = "default";

/// The ranges from which clusters get their networks.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AddressPool {
    /// Up to 64 IPv4 ranges, none larger than a /8.
    pub ranges: Vec<String>,
    /// The size of each cluster's network, from 16 to 24.
    #[serde(default = "usual_prefix_length")]
    pub prefix_length: u32,
}

fn usual_prefix_length() -> u32 {
    20
}

/// What a cluster's network occupies.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Network {
    /// Empty while they are not known.
    pub ranges: Vec<Ipv4Net>,
    /// Whether the API server or the routes can be reached only over this network.
    pub is_private: bool,
    pub routing_domain: String,
}

impl Default for Network {
    fn default() -> Self {
        Self {
            ranges: Vec::new(),
            is_private: false,
            routing_domain: DEFAULT_ROUTING_DOMAIN.to_owned(),
        }
    }
}

impl Network {
    /// Whether the two overlap, and the platform has not declared them separate.
    pub fn collides_with(&self, other: &Self) -> bool {
        self.routing_domain == other.routing_domain
            && self.routing_domain != ISOLATED
            && self.ranges.iter().any(|own| overlaps(*own, &other.ranges))
    }
}

pub fn overlaps(range: Ipv4Net, others: &[Ipv4Net]) -> bool {
    others.iter().any(|other| overlap(range, *other))
}

/// Reads a builder's output `networkRanges`.
pub fn ranges_in(output: &str) -> Vec<Ipv4Net> {
    output.split(',').filter_map(|it| it.parse().ok()).collect()
}

/// The refusal of a new network that would take much of a pool, which may be another team's.
pub fn too_large_for(pools: &[Ipv4Net], field: &str, range: Ipv4Net) -> Option<Diagnostic> {
    let shortest = *AddressPool::PREFIX_LENGTHS.start();
    (u32::from(range.prefix_len()) < shortest && overlaps(range, pools)).then(|| {
        Diagnostic::new(
            field,
            Reason::RangeSize,
            format!("{range} overlaps an address pool, and is too large for that"),
            format!("use a /{shortest} or a smaller range"),
        )
    })
}

impl AddressPool {
    pub const MAX_RANGES: usize = 64;
    pub const SHORTEST_PREFIX: u8 = 8;
    /// The sizes of network that both clouds accept.
    pub const PREFIX_LENGTHS: std::ops::RangeInclusive<u32> = 16..=24;

    /// The ranges, without those that the check of the settings refuses.
    pub fn parsed(&self) -> Vec<Ipv4Net> {
        let ranges = self.ranges.iter().take(Self::MAX_RANGES);
        ranges
            .filter_map(|range| range.parse::<Ipv4Net>().ok())
            .filter(|range| range.prefix_len() >= Self::SHORTEST_PREFIX)
            .collect()
    }

    /// Whether the pool could give out this very range.
    pub fn offers(&self, range: Ipv4Net) -> bool {
        u32::from(range.prefix_len()) == self.prefix_length
            && self.parsed().iter().any(|own| own.contains(&range))
    }

    /// The networks that overlap nothing in `taken`, from the lowest address up.
    pub fn free(&self, taken: &[Ipv4Net]) -> impl Iterator<Item = Ipv4Net> + use<> {
        let length = u8::try_from(self.prefix_length)
            .ok()
            .filter(|_| Self::PREFIX_LENGTHS.contains(&self.prefix_length));
        // Aggregated ranges are sorted and apart, so one search finds the only one that can overlap.
        let taken = Ipv4Net::aggregate(&taken.to_vec());
        let is_free = move |block: &Ipv4Net| {
            let next = taken.partition_point(|range| range.broadcast() < block.network());
            taken.get(next).is_none_or(|range| !overlap(*range, *block))
        };
        Ipv4Net::aggregate(&self.parsed())
            .into_iter()
            .filter_map(move |range| range.subnets(length?).ok())
            .flatten()
            .filter(is_free)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ranges(texts: &[&str]) -> Vec<Ipv4Net> {
        texts.iter().map(|text| text.parse().unwrap()).collect()
    }

    #[test]
    fn a_pool_skips_every_network_that_a_taken_range_touches() {
        let pool = AddressPool {
            ranges: ["10.65.0.0/19", "10.64.0.0/18", "10.64.32.0/19"]
                .map(Into::into)
                .into(),
            prefix_length: 20,
        };
        let taken = ranges(&["10.64.31.255/32", "10.64.32.0/19", "9.0.0.0/8"]);
        assert_eq!(
            Vec::from_iter(pool.free(&taken)),
            ranges(&["10.64.0.0/20", "10.65.0.0/20", "10.65.16.0/20"])
        );
        assert_eq!(pool.free(&[]).count(), 6);
        assert_eq!(pool.free(&ranges(&["10.0.0.0/8"])).count(), 0);
    }

    #[test]
    fn networks_collide_only_within_one_routing_domain() {
        let network = |range: &str, domain: &str| Network {
            ranges: ranges(&[range]),
            is_private: true,
            routing_domain: domain.into(),
        };
        let collide = |one: &str, other: &str| {
            network("10.0.0.0/16", one).collides_with(&network("10.0.16.0/20", other))
        };
        assert!(collide("default", "default"));
        assert!(!collide("default", "lab") && !collide(ISOLATED, ISOLATED));
        assert!(!network("10.0.0.0/16", "a").collides_with(&network("10.1.0.0/16", "a")));
    }
}
