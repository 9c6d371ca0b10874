//! The new clusters that a hub refuses because there is no room for their networks.

use std::collections::BTreeMap;

use slipway_api::{Diagnostic, Reason};
use slipway_engine::layout::Footprint;

use super::Consequence::{Creates, Releases};
use super::{Found, Sides, refuse};
use crate::parallel::for_each;
use crate::simulator::networks::{Occupant, occupants, pool_in};
use crate::simulator::{Age, Claim, ObjectId};

type Pair<'a> = (ObjectId, [Option<&'a Claim>; 2]);

/// `found` is in the order of `clusters`.
pub fn judge(sides: &Sides<'_>, clusters: &[Pair<'_>], found: &mut [Found]) {
    judge_pool_sizes(sides, clusters, found);
    judge_named_ranges(sides, clusters, found);
}

/// Only the hub knows how much of a pool is free, but even an empty pool has its limit.
fn judge_pool_sizes(sides: &Sides<'_>, clusters: &[Pair<'_>], found: &mut [Found]) {
    let mut free_ranges = BTreeMap::new();
    for ((_, [_, new]), found) in clusters.iter().zip(found) {
        let is_from_pool = found
            .created
            .as_ref()
            .is_some_and(|it| it.is_range_from_pool);
        let claim = new.filter(|_| is_from_pool);
        let Some(pool) = claim.and_then(|claim| pool_in(&sides.new.sources.settings(claim))) else {
            continue;
        };
        let free = free_ranges
            .entry(pool)
            .or_insert_with_key(|pool| pool.free(&[]));
        if free.next().is_none() {
            refuse_creation(
                found,
                Diagnostic::new(
                    "settings.addressPool",
                    Reason::AddressPoolExhausted,
                    "has fewer ranges than this change has new clusters",
                    "add a range to the pool",
                ),
            );
        }
    }
}

/// Of two new clusters that overlap, the second is refused.
fn judge_named_ranges(sides: &Sides<'_>, clusters: &[Pair<'_>], found: &mut [Found]) {
    let created: Vec<Vec<Occupant<'_>>> = clusters
        .iter()
        .zip(&*found)
        .map(
            |((_, [_, new]), found)| match new.zip(found.created.as_ref()) {
                Some((claim, footprint)) => occupants_of(sides, claim, footprint),
                None => Vec::new(),
            },
        )
        .collect();
    if !created.iter().flatten().any(Occupant::can_be_refused) {
        return;
    }
    // A cluster keeps the range that the old files gave it.
    let existing = for_each(clusters, |(_, [old, new])| {
        let built = sides.old.of_new((*old)?, Age::Running).ok()?;
        Some(occupants_of(sides, new.or(*old)?, &built.footprint))
    });
    let (mut staying, mut leaving) = (Vec::new(), Vec::new());
    for (((_, [_, new]), found), existing) in clusters.iter().zip(&*found).zip(existing) {
        let stays = new.is_some() || found.changes.iter().any(|it| it.consequence == Releases);
        if stays { &mut staying } else { &mut leaving }.extend(existing.into_iter().flatten());
    }
    // A network that exists already is never refused, so it counts whatever the order.
    let (mut candidates, indexed) = (Vec::new(), created.into_iter().enumerate());
    for (index, own) in indexed.flat_map(|(index, all)| all.into_iter().map(move |it| (index, it)))
    {
        if own.can_be_refused() {
            candidates.push((index, own));
        } else {
            staying.push(own);
        }
    }
    for (index, own) in candidates {
        let found = &mut found[index];
        if let Some(refusal) = &own.too_large {
            refuse_creation(found, refusal.clone());
            continue;
        }
        let is_in_the_way = |other: &&Occupant<'_>| own.is_refused_beside(other);
        match staying.iter().find(is_in_the_way) {
            Some(other) if sides.new.knows_policy(&own.claim.namespace) => {
                refuse_creation(
                    found,
                    own.overlap(other, "the hub refuses this new cluster"),
                );
                continue;
            }
            Some(other) => {
                let outcome = "the hub refuses this new cluster unless its settings, which were not given, keep \
                               the two apart";
                found.warnings.push(own.overlap(other, outcome));
            }
            None => {
                let outcome = "the hub refuses this new cluster until that one is gone";
                let other = leaving.iter().find(is_in_the_way);
                found
                    .warnings
                    .extend(other.map(|other| own.overlap(other, outcome)));
            }
        }
        staying.push(own);
    }
}

fn refuse_creation(found: &mut Found, refusal: Diagnostic) {
    let mut changes = std::mem::take(&mut found.changes);
    changes.retain(|it| it.consequence != Creates || !it.field.is_empty());
    refuse(&mut changes, vec![refusal]);
    *found = Found::of(changes);
}

fn occupants_of<'a>(
    sides: &Sides<'_>,
    claim: &'a Claim,
    footprint: &Footprint,
) -> Vec<Occupant<'a>> {
    occupants(claim, footprint, &sides.new.sources.settings(claim))
}
