//! What the claims' networks occupy, and which of them a hub refuses to build beside which.

use ipnet::Ipv4Net;
use serde::Deserialize;
use serde_json::Value;
use slipway_api::addresses::{
    AddressPool, DEFAULT_ROUTING_DOMAIN, Network, overlaps, too_large_for,
};
use slipway_api::{Diagnostic, Reason};
use slipway_engine::layout::Footprint;

use super::Claim;
use super::conflicts::describe;

/// One range of one cluster.
pub struct Occupant<'a> {
    pub claim: &'a Claim,
    field: String,
    pub range: Ipv4Net,
    network: Network,
    /// Whether Slipway makes the network. Clusters in subnets that exist already may well share one.
    is_own: bool,
    /// Whether the claim names a part of its address pool, which reserves that part.
    is_in_pool: bool,
    /// Why a hub refuses this range for a new cluster, whatever its neighbours.
    pub too_large: Option<Diagnostic>,
}

pub fn pool_in(settings: &Value) -> Option<AddressPool> {
    AddressPool::deserialize(&settings["addressPool"]).ok()
}

/// A range from a pool is left out, because only the hub knows it.
pub fn occupants<'a>(
    claim: &'a Claim,
    footprint: &Footprint,
    settings: &Value,
) -> Vec<Occupant<'a>> {
    if footprint.is_range_from_pool {
        return Vec::new();
    }
    let is_written = |field: &str| {
        claim
            .source
            .document
            .get(field)
            .is_some_and(|it| !it.is_null())
    };
    let adopts = is_written("spec.adopt");
    let is_own = !adopts && footprint.existing_networks.is_empty();
    let pool = pool_in(settings)
        .map(|pool| pool.parsed())
        .unwrap_or_default();
    let domain = settings["routingDomain"].as_str();
    // A default says nothing about a cluster that was built elsewhere.
    let known = footprint
        .ranges
        .iter()
        .filter(|used| !adopts || is_written(&used.field));
    known
        .map(|used| Occupant {
            claim,
            field: used.field.clone(),
            range: used.value,
            network: Network {
                ranges: vec![used.value],
                is_private: footprint.is_private(),
                routing_domain: domain.unwrap_or(DEFAULT_ROUTING_DOMAIN).to_owned(),
            },
            is_own,
            is_in_pool: overlaps(used.value, &pool),
            too_large: too_large_for(&pool, &used.field, used.value).filter(|_| is_own),
        })
        .collect()
}

impl Occupant<'_> {
    pub fn can_be_refused(&self) -> bool {
        self.is_own && (self.is_in_pool || self.network.is_private)
    }

    /// Whether a hub that has the other cluster refuses this one as a new cluster.
    pub fn is_refused_beside(&self, other: &Self) -> bool {
        self.can_be_refused()
            && (self.is_in_pool || other.network.is_private)
            && self.network.collides_with(&other.network)
            && !std::ptr::eq(self.claim, other.claim)
    }

    /// Whether the two differ only in their ranges.
    pub fn is_like(&self, other: &Self) -> bool {
        (self.is_own, self.is_in_pool, self.network.is_private)
            == (other.is_own, other.is_in_pool, other.network.is_private)
            && self.network.routing_domain == other.network.routing_domain
    }

    /// `outcome` says what the hub does about it.
    pub fn overlap(&self, other: &Self, outcome: &str) -> Diagnostic {
        let why = if self.network.is_private && other.network.is_private {
            "both are private"
        } else {
            "the address pool gives each range out once"
        };
        let message = format!(
            "{} overlaps {} of {}, and {why}, so {outcome}",
            self.range,
            other.range,
            describe(other.claim, &other.field)
        );
        let remedy = if self.is_in_pool {
            "leave the range out, to get a free one from the address pool"
        } else {
            "give each cluster a range of its own before it is built, or have the platform team set addressPool or \
             routingDomain"
        };
        Diagnostic::new(&self.field, Reason::NetworksOverlap, message, remedy)
    }
}
