//! The rules for a claim's machine pools that are the same in every cloud.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use slipway_api::provider::Taint;
use slipway_api::{Diagnostics, Reason, quoted};

/// A changed key looks like a harmless edit, and would delete a pool's nodes while the new ones are still to come.
pub fn check_none_is_replaced<'a, W: 'a, M>(
    wanted: impl Into<Option<&'a BTreeMap<String, W>>>,
    made: &BTreeMap<String, M>,
    diagnostics: &mut Diagnostics,
) {
    let Some(wanted) = wanted.into() else { return };
    let removed = made.keys().find(|name| !wanted.contains_key(*name));
    let added = wanted.keys().find(|name| !made.contains_key(*name));
    if let Some((removed, added)) = removed.zip(added) {
        let (field, added) = (format!("spec.machinePools.{removed}"), quoted(added));
        let message = format!(
            "is removed in the edit that adds {added}, which would delete its nodes before there are others"
        );
        let remedy = "keep both pools for now, and remove this one in a later edit, once the new one has its nodes";
        diagnostics.error(field, Reason::PoolReplaced, message, remedy);
    }
}

/// For a pool that autoscales over `range`. `field` is the pool's.
pub fn check_autoscaling(
    field: &str,
    count: Option<u32>,
    range: RangeInclusive<u32>,
    diagnostics: &mut Diagnostics,
) {
    if count.is_some() {
        let message = "has both count and autoscaling";
        diagnostics.error(field, Reason::FieldsConflict, message, "remove one");
    }
    if range.is_empty() {
        diagnostics.error(
            format!("{field}.autoscaling"),
            Reason::OutOfBounds,
            "has a min above its max",
            "lower min, or raise max",
        );
    }
}

/// `field` is the pool's.
pub fn check_taints(field: &str, taints: &[Taint], diagnostics: &mut Diagnostics) {
    let is_repeat = |index: &usize| {
        let Taint { key, effect, .. } = &taints[*index];
        taints[..*index]
            .iter()
            .any(|earlier| earlier.key == *key && earlier.effect == *effect)
    };
    if !diagnostics.has_error_at(&format!("{field}.taints"))
        && let Some(index) = (0..taints.len()).find(is_repeat)
    {
        diagnostics.error(
            format!("{field}.taints[{index}]"),
            Reason::TaintRepeated,
            "has the key and effect of an earlier taint",
            "remove one of the two",
        );
    }
}
