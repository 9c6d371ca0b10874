//! Checks what a cluster uses against the platform's limits.
//!
//! A new claim must be within them. A cluster that exists may stay as far outside as it was when
//! its claim was last accepted, and no further, so that tightening a limit disturbs nothing.

use ipnet::Ipv4Net;
use serde_json::Value;
use slipway_api::settings::{Settings, allows};
use slipway_api::{Diagnostics, Reason, quoted, shortened};

use super::tags::entries;
use super::{Footprint, Used};

/// Whether one of a limit's patterns matches a value, by the rules of the claim's cloud.
type IsWithinLimit<'a> = &'a dyn Fn(&[String], &str) -> bool;

/// A limit's name, the values that it allows if it is set, and those in use.
type List<'a> = (&'static str, Option<&'a [String]>, &'a [Used<String>]);

/// One way in which a cluster is outside a limit.
struct Breach {
    /// Its name under `settings.limits`.
    limit: &'static str,
    field: String,
    /// Together with `limit`, it identifies this breach.
    subject: String,
    /// The number of workers that are outside the limit. It is 0 for a limit that does not count
    /// workers.
    extent: u64,
    message: String,
    remedy: String,
}

/// `accepted` gives the spec and footprint that an existing cluster was last accepted with.
/// It is only called when there is a breach.
pub fn check<'a>(
    is_within_limit: IsWithinLimit<'_>,
    settings: &Settings,
    spec: &Value,
    footprint: &Footprint,
    accepted: impl FnOnce() -> Option<(&'a Value, Footprint)>,
    diagnostics: &mut Diagnostics,
) {
    let now = breaches(is_within_limit, settings, spec, footprint, None);
    if now.is_empty() {
        return;
    }
    let (now, before) = match &accepted() {
        Some((earlier_spec, earlier)) => (
            breaches(is_within_limit, settings, spec, footprint, Some(earlier)),
            breaches(is_within_limit, settings, earlier_spec, earlier, None),
        ),
        None => (now, Vec::new()),
    };
    for Breach {
        limit,
        field,
        subject,
        extent,
        message,
        remedy,
    } in now
    {
        let message = format!("{message} (settings.limits.{limit})");
        match before
            .iter()
            .find(|earlier| earlier.limit == limit && earlier.subject == subject)
        {
            Some(earlier) if extent <= earlier.extent => {
                let remedy = format!(
                    "where the field can change, {remedy}; or ask the platform team for an exception"
                );
                diagnostics.warn(
                    field,
                    Reason::OutOfPolicy,
                    format!("{message}; the cluster keeps what it has"),
                    remedy,
                );
            }
            Some(earlier) => {
                let message = format!(
                    "{message}, and this edit goes further: {} workers to {extent}",
                    earlier.extent
                );
                diagnostics.error(
                    field,
                    Reason::OutsideLimits,
                    message,
                    format!("stay at or below {}", earlier.extent),
                );
            }
            // A value that is refused for its form is outside every list too.
            None if diagnostics
                .errors
                .iter()
                .any(|it| it.field == field && it.reason != Reason::OutsideLimits) => {}
            None => {
                let remedy = format!("{remedy}, or ask the platform team to allow it");
                diagnostics.error(field, Reason::OutsideLimits, message, remedy);
            }
        }
    }
}

/// `earlier` only helps to name the field that has grown.
fn breaches(
    is_within_limit: IsWithinLimit<'_>,
    settings: &Settings,
    spec: &Value,
    footprint: &Footprint,
    earlier: Option<&Footprint>,
) -> Vec<Breach> {
    let limits = &settings.limits;
    let lists: [List<'_>; 7] = [
        (
            "regions",
            limits.regions.as_deref(),
            footprint.region.as_slice(),
        ),
        (
            "machineSizes",
            limits.machine_sizes.as_deref(),
            &footprint.machine_sizes,
        ),
        ("domains", limits.domains.as_deref(), &footprint.domains),
        (
            "existingNetworks",
            Some(&limits.existing_networks),
            &footprint.existing_networks,
        ),
        (
            "encryptionKeys",
            Some(&limits.encryption_keys),
            &footprint.encryption_keys,
        ),
        (
            "billingAccounts",
            Some(&limits.billing_accounts),
            &footprint.billing_accounts,
        ),
        (
            "permissionsBoundaries",
            Some(&limits.permissions_boundaries),
            &footprint.permissions_boundaries,
        ),
    ];
    let mut found = Vec::new();
    for (limit, allowed, uses) in lists {
        let Some(allowed) = allowed else { continue };
        for used in uses
            .iter()
            .filter(|used| !is_within_limit(allowed, &used.value))
        {
            let extent = if limit == "machineSizes" {
                workers_beside(&used.field, footprint)
            } else {
                0
            };
            found.push(Breach {
                extent,
                ..unlisted(limit, &used.field, &used.value, allowed)
            });
        }
    }
    found.extend(
        limits
            .max_workers
            .and_then(|ceiling| above_ceiling(ceiling, footprint, earlier)),
    );
    found.extend(
        footprint
            .public
            .iter()
            .filter(|_| limits.private_only)
            .map(|field| {
                let message =
                    "is Public, and this namespace may have only private clusters".to_owned();
                Breach::new(
                    "privateOnly",
                    field,
                    "",
                    message,
                    "set it to Private".to_owned(),
                )
            }),
    );
    if let Some(allowed) = &limits.address_ranges {
        found.extend(
            footprint
                .ranges
                .iter()
                .filter_map(|used| outside_ranges(used, allowed)),
        );
    }
    for (key, value) in entries(&spec["fleetLabels"]) {
        let field = format!("spec.fleetLabels.{}", shortened(key, 80).escape_debug());
        match limits
            .fleet_labels
            .get(key)
            .filter(|allowed| !allowed.is_empty())
        {
            Some(allowed) if allows(allowed, value) => {}
            Some(allowed) => found.push(unlisted("fleetLabels", &field, value, allowed)),
            None => {
                let keys = limits
                    .fleet_labels
                    .iter()
                    .filter(|(_, allowed)| !allowed.is_empty());
                let remedy = one_of(&keys.map(|(key, _)| key.clone()).collect::<Vec<_>>());
                let message = "is not a label that this namespace may set".to_owned();
                found.push(Breach::new("fleetLabels", &field, value, message, remedy));
            }
        }
    }
    let has_tag = |key: &str| {
        let value = settings
            .tags
            .get(key)
            .map(String::as_str)
            .or(spec["tags"][key].as_str());
        value.is_some_and(|value| !value.trim().is_empty())
    };
    found.extend(
        limits
            .required_tags
            .iter()
            .filter(|key| !has_tag(key))
            .map(|key| {
                let message = format!("lacks {}, which every cluster must have", quoted(key));
                Breach::new(
                    "requiredTags",
                    "spec.tags",
                    key,
                    message,
                    "add that tag".to_owned(),
                )
            }),
    );
    found
}

impl Breach {
    fn new(limit: &'static str, field: &str, value: &str, message: String, remedy: String) -> Self {
        Self {
            limit,
            field: field.to_owned(),
            subject: format!("{field}={value}"),
            extent: 0,
            message,
            remedy,
        }
    }
}

fn unlisted(limit: &'static str, field: &str, value: &str, allowed: &[String]) -> Breach {
    // Ids are long, and differ at their ends.
    let message = format!(
        "{:?} is not allowed in this namespace",
        shortened(value, 400)
    );
    Breach::new(limit, field, value, message, one_of(allowed))
}

fn one_of(allowed: &[String]) -> String {
    match allowed {
        [] => "leave the field out".to_owned(),
        _ => format!(
            "use one of {}",
            shortened(&allowed.join(", "), 600).escape_debug()
        ),
    }
}

/// The most workers of the pool that a field belongs to.
fn workers_beside(field: &str, footprint: &Footprint) -> u64 {
    let pool = field.rsplit_once('.').map_or(field, |(pool, _)| pool);
    let is_within = |field: &str| {
        field
            .strip_prefix(pool)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    footprint
        .nodes
        .iter()
        .filter(|nodes| is_within(&nodes.field))
        .map(|nodes| u64::from(nodes.value))
        .sum()
}

fn above_ceiling(
    ceiling: u32,
    footprint: &Footprint,
    earlier: Option<&Footprint>,
) -> Option<Breach> {
    let total: u64 = footprint
        .nodes
        .iter()
        .map(|nodes| u64::from(nodes.value))
        .sum();
    if total <= ceiling.into() {
        return None;
    }
    let growth = |nodes: &Used<u32>| {
        let before = earlier.and_then(|earlier| {
            earlier
                .nodes
                .iter()
                .find(|before| before.field == nodes.field)
        });
        nodes
            .value
            .saturating_sub(before.map_or(0, |before| before.value))
    };
    let blamed = footprint
        .nodes
        .iter()
        .max_by_key(|nodes| (growth(nodes), nodes.value))?;
    Some(Breach {
        limit: "maxWorkers",
        field: blamed.field.clone(),
        subject: String::new(),
        extent: total,
        message: format!(
            "lets the cluster grow to {total} workers, and this namespace may have {ceiling} in one"
        ),
        remedy: format!("take away {}", total - u64::from(ceiling)),
    })
}

fn outside_ranges(used: &Used<Ipv4Net>, allowed: &[String]) -> Option<Breach> {
    if allowed
        .iter()
        .filter_map(|range| range.parse::<Ipv4Net>().ok())
        .any(|range| range.contains(&used.value))
    {
        return None;
    }
    let message = format!("{} is outside this namespace's address ranges", used.value);
    let remedy = match allowed {
        [] => "use an existing network".to_owned(),
        _ => format!(
            "set it to a range within {}",
            shortened(&allowed.join(" or "), 600).escape_debug()
        ),
    };
    Some(Breach::new(
        "addressRanges",
        &used.field,
        &used.value.to_string(),
        message,
        remedy,
    ))
}
