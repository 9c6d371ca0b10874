//! Every cluster's network, as the indexes and this hub's records list them.
//!
//! Only one provider works at a time, so a decision that is made under one lock here cannot
//! collide with another. It counts once an index holds it.

use std::collections::{BTreeMap, HashMap};

use ipnet::Ipv4Net;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use slipway_api::Reason;
use slipway_api::addresses::{AddressPool, Network, overlaps, too_large_for};
use slipway_api::claim::Progress;
use slipway_api::record_copy::{NetworkRequest, VaultPlace, claim_of, installation_of};
use slipway_clients::vault::Listing;

use super::problem::Problem;

#[derive(Default)]
pub(super) struct Ledger {
    listings: BTreeMap<String, Listing>,
    /// When each removed listing had last changed, so that another index does not bring it back.
    removed: HashMap<String, Timestamp>,
}

/// Another cluster's owner mark and network.
pub(super) type Neighbour<'a> = (&'a str, &'a Network);

impl Ledger {
    pub fn get(&self, owner: &str) -> Option<&Listing> {
        self.listings.get(owner)
    }

    pub fn all(&self) -> &BTreeMap<String, Listing> {
        &self.listings
    }

    pub fn of_installation(&self, installation: &str) -> BTreeMap<String, Listing> {
        let listings = self.listings.iter();
        listings
            .filter(|(owner, _)| installation_of(owner) == installation)
            .map(|(owner, listing)| (owner.clone(), listing.clone()))
            .collect()
    }

    pub fn learn(&mut self, listings: &BTreeMap<String, Listing>) {
        for (owner, listing) in listings {
            if self.last_change(owner) < Some(listing.changed_at) {
                self.listings.insert(owner.clone(), listing.clone());
            }
        }
    }

    pub fn list(&mut self, owner: &str, place: &VaultPlace, network: Network, is_left: bool) {
        let is_same = self
            .get(owner)
            .is_some_and(|it| (&it.place, &it.network, it.is_left) == (place, &network, is_left));
        if is_same {
            return;
        }
        // The earlier listing may come from a hub whose clock was ahead.
        let after_last = self
            .last_change(owner)
            .and_then(|last| last.checked_add(SignedDuration::from_millis(1)).ok());
        let listing = Listing {
            place: place.clone(),
            network,
            is_left,
            changed_at: after_last.into_iter().fold(Timestamp::now(), Ord::max),
        };
        self.listings.insert(owner.to_owned(), listing);
    }

    pub fn remove(&mut self, owner: &str) {
        if let Some(listing) = self.listings.remove(owner) {
            self.removed.insert(owner.to_owned(), listing.changed_at);
        }
    }

    fn last_change(&self, owner: &str) -> Option<Timestamp> {
        let listed = self.get(owner).map(|listing| listing.changed_at);
        listed.or(self.removed.get(owner).copied())
    }

    /// The listed networks, and those of the records on the hub, which may not be listed yet.
    pub fn networks<'a>(&'a self, on_hub: &[Neighbour<'a>]) -> Vec<Neighbour<'a>> {
        let listed = self.listings.iter();
        let listed = listed.map(|(owner, listing)| (owner.as_str(), &listing.network));
        listed.chain(on_hub.iter().copied()).collect()
    }

    /// The network that the cluster may have, with its range from the pool if it asks for one.
    pub fn admit(
        &self,
        owner: &str,
        request: &NetworkRequest,
        progress: Progress,
        on_hub: &[Neighbour<'_>],
    ) -> Result<Network, Problem> {
        let mut network = request.network.clone();
        let listed = self.get(owner).map(|listing| &listing.network);
        // A network that exists is never refused, unless its cluster turns private before it is built.
        let turns_private = network.is_private && listed.is_some_and(|listed| !listed.is_private);
        let is_open =
            progress < Progress::Network || (progress < Progress::Workspace && turns_private);
        let Some(field) = request.field.as_deref().filter(|_| is_open) else {
            return Ok(network);
        };
        let mut others = self.networks(on_hub);
        others.retain(|(other, _)| *other != owner);
        if let Some((pool, clear_of)) = request.pool.as_ref().zip(request.assign_clear_of.as_ref())
        {
            let mut taken = ranges_of(&others);
            taken.extend(clear_of);
            let earlier = listed.and_then(|listed| listed.ranges.first().copied());
            let range = earlier
                .filter(|range| pool.offers(*range) && !overlaps(*range, &taken))
                .or_else(|| pool.free(&taken).next());
            network.ranges = vec![range.ok_or_else(|| exhausted(pool))?];
            return Ok(network);
        }
        let pool = request
            .pool
            .as_ref()
            .map(AddressPool::parsed)
            .unwrap_or_default();
        let is_in_pool = network.ranges.iter().any(|range| overlaps(*range, &pool));
        let collides = |(_, other): &&Neighbour<'_>| {
            (is_in_pool || (network.is_private && other.is_private)) && network.collides_with(other)
        };
        match others.iter().find(collides) {
            Some((other, _)) => Err(overlap(field, owner, other, request)),
            None => Ok(network),
        }
    }
}

pub(super) fn check_size(request: &NetworkRequest, pools: &[Ipv4Net]) -> Result<(), Problem> {
    let mut ranges = request.network.ranges.iter();
    match ranges.find_map(|range| too_large_for(pools, request.field.as_deref()?, *range)) {
        Some(it) => Err(Problem::refusal(
            &it.field, it.reason, it.message, it.remedy,
        )),
        None => Ok(()),
    }
}

pub(super) fn ranges_of(networks: &[Neighbour<'_>]) -> Vec<Ipv4Net> {
    let ranges = networks.iter().flat_map(|(_, network)| &network.ranges);
    ranges.copied().collect()
}

fn exhausted(pool: &AddressPool) -> Problem {
    Problem::refusal(
        "settings.addressPool",
        Reason::AddressPoolExhausted,
        format!(
            "has no free /{} left in {} that is clear of the cluster's own ranges",
            pool.prefix_length,
            pool.ranges.join(", ")
        ),
        "add a range to the pool; `slipway doctor` lists the ranges that are held without a claim",
    )
}

/// Another tenant's claim and range are not named.
fn overlap(field: &str, owner: &str, other: &str, request: &NetworkRequest) -> Problem {
    let namespace_and_claim = |owner| claim_of(owner).split_once('/').unwrap_or_default();
    let whose = match (namespace_and_claim(owner), namespace_and_claim(other)) {
        ((own, _), (its, claim)) if own == its => format!("{claim} in this namespace"),
        _ => "another cluster".to_owned(),
    };
    let ranges = request.network.ranges.iter().map(ToString::to_string);
    let remedy = match request.pool {
        Some(_) => "leave it out to get a free range from the address pool",
        None => {
            "name a range that the platform team knows to be free. They can also set addressPool, or routingDomain if \
             the two networks are never connected"
        }
    };
    Problem::refusal(
        field,
        Reason::NetworksOverlap,
        format!(
            "{} overlaps the network of {whose}, so the hub could not route to both",
            Vec::from_iter(ranges).join(", ")
        ),
        remedy,
    )
}

#[cfg(test)]
mod tests {
    use slipway_api::addresses::ISOLATED;

    use super::*;

    fn pool(range: &str, prefix_length: u32) -> Option<AddressPool> {
        Some(AddressPool {
            ranges: vec![range.into()],
            prefix_length,
        })
    }

    fn named(range: &str, is_private: bool) -> NetworkRequest {
        NetworkRequest {
            network: Network {
                ranges: vec![range.parse().unwrap()],
                is_private,
                ..Network::default()
            },
            field: Some("spec.machineCidr".into()),
            ..NetworkRequest::default()
        }
    }

    fn from_pool(pool: Option<AddressPool>) -> NetworkRequest {
        NetworkRequest {
            network: Network::default(),
            pool,
            assign_clear_of: Some(vec!["10.64.16.0/24".parse().unwrap()]),
            ..named("10.0.0.0/16", false)
        }
    }

    /// The range, or the message of the refusal.
    fn claim(ledger: &mut Ledger, owner: &str, request: &NetworkRequest) -> Result<String, String> {
        let admitted = ledger.admit(owner, request, Progress::Recorded, &[]);
        let network = admitted.map_err(|problem| problem.diagnostic.to_string())?;
        let range = network.ranges[0].to_string();
        ledger.list(owner, &VaultPlace::default(), network, false);
        Ok(range)
    }

    #[test]
    fn overlapping_pools_give_distinct_ranges_until_they_are_exhausted() {
        let mut ledger = Ledger::default();
        let (wide, narrow) = (
            from_pool(pool("10.64.0.0/18", 20)),
            from_pool(pool("10.64.0.0/19", 22)),
        );
        assert_eq!(
            claim(&mut ledger, "h/a/aro/1", &narrow).unwrap(),
            "10.64.0.0/22"
        );
        assert_eq!(
            claim(&mut ledger, "h/a/aro/2", &wide).unwrap(),
            "10.64.32.0/20"
        );
        assert_eq!(
            claim(&mut ledger, "h/b/rosa/1", &wide).unwrap(),
            "10.64.48.0/20"
        );
        let refusal = claim(&mut ledger, "h/b/rosa/2", &wide).unwrap_err();
        assert!(
            refusal.contains("The platform team must act: add a range"),
            "{refusal}"
        );

        ledger.remove("h/a/aro/2");
        assert_eq!(
            claim(&mut ledger, "h/b/rosa/1", &wide).unwrap(),
            "10.64.48.0/20"
        );
        assert_eq!(
            claim(&mut ledger, "h/b/rosa/2", &wide).unwrap(),
            "10.64.32.0/20"
        );
    }

    #[test]
    fn a_named_range_is_reserved_in_the_pool_even_if_its_cluster_is_public() {
        let mut ledger = Ledger::default();
        let reserving = NetworkRequest {
            pool: pool("10.64.0.0/12", 20),
            ..named("10.64.0.0/18", false)
        };
        claim(&mut ledger, "h/a/rosa/1", &reserving).unwrap();
        let assigned = claim(
            &mut ledger,
            "h/a/rosa/2",
            &from_pool(reserving.pool.clone()),
        );
        assert_eq!(assigned.unwrap(), "10.64.64.0/20");
        assert!(claim(&mut ledger, "h/a/rosa/3", &reserving).is_err());
    }

    #[test]
    fn no_claim_takes_more_than_a_16_of_a_pool() {
        let pools = ["10.64.0.0/12".parse().unwrap()];
        let is_allowed = |range| check_size(&named(range, false), &pools).is_ok();
        let ranges = ["10.0.0.0/8", "10.64.0.0/15", "10.64.0.0/16", "10.0.0.0/12"];
        assert_eq!(ranges.map(is_allowed), [false, false, true, true]);
    }

    #[test]
    fn only_new_private_networks_of_one_routing_domain_are_refused() {
        let mut ledger = Ledger::default();
        let private = named("10.0.0.0/20", true);
        claim(&mut ledger, "h/search/aro/ledger", &private).unwrap();

        let own = claim(&mut ledger, "h/search/aro/two", &private).unwrap_err();
        assert!(own.contains("aro/ledger in this namespace"), "{own}");
        let foreign = claim(&mut ledger, "h/shop/aro/two", &private).unwrap_err();
        assert!(
            !foreign.contains("search") && !foreign.contains("ledger"),
            "{foreign}"
        );

        let existing_network = NetworkRequest {
            field: None,
            ..private.clone()
        };
        let mut isolated = private.clone();
        isolated.network.routing_domain = ISOLATED.into();
        for allowed in [existing_network, isolated, named("10.0.0.0/16", false)] {
            claim(&mut ledger, "h/shop/rosa/one", &allowed).unwrap();
        }
        let turning_private = |progress| ledger.admit("h/shop/rosa/one", &private, progress, &[]);
        assert!(turning_private(Progress::Network).is_err());
        assert!(turning_private(Progress::Published).is_ok());
    }

    #[test]
    fn an_outdated_index_brings_back_no_removed_listing() {
        let mut ledger = Ledger::default();
        claim(&mut ledger, "h/a/aro/1", &named("10.0.0.0/20", true)).unwrap();
        let outdated = ledger.of_installation("h");
        ledger.remove("h/a/aro/1");
        ledger.learn(&outdated);
        assert!(ledger.all().is_empty());

        let mut restarted = Ledger::default();
        restarted.learn(&outdated);
        assert_eq!(*restarted.all(), outdated);
    }
}
