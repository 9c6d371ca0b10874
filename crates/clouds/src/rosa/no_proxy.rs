//! The entries of `proxy.noProxy` that ROSA takes, by the rule of its own command line.
//!
//! The XRD's pattern is looser, on purpose. A running cluster may have an entry that this rule
//! refuses, and its claim must stay one that can be edited, and be created again from a backup.

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use serde_json::Value;
use slipway_api::names::is_dns_label;
use slipway_api::{Diagnostics, Reason, quoted};

/// Refuses each entry that ROSA does not take, unless the cluster has it already.
///
/// `accepted` is the spec that an existing cluster was last accepted with.
pub fn check(spec: &Value, accepted: Option<&Value>, diagnostics: &mut Diagnostics) {
    let (written, earlier) = (entries(spec), accepted.map(entries).unwrap_or_default());
    let is_hosted = spec["controlPlaneType"] != "Classic";
    for (index, entry) in written.iter().enumerate() {
        let Some(text) = entry.as_str() else { continue };
        let repeats = written[..index]
            .iter()
            .filter(|other| *other == entry)
            .count();
        let problem = if repeats > 0 {
            Some(("is listed already", "take it out"))
        } else {
            problem_of(text, is_hosted)
        };
        let Some((problem, remedy)) = problem else {
            continue;
        };
        let (field, message) = (
            format!("spec.proxy.noProxy[{index}]"),
            format!("{} {problem}", quoted(text)),
        );
        if earlier.iter().filter(|other| *other == entry).count() > repeats {
            diagnostics.warn(
                field,
                Reason::InvalidNoProxy,
                format!("{message}; the cluster keeps what it has"),
                remedy,
            );
        } else if !diagnostics.has_error_at(&field) {
            diagnostics.error(field, Reason::InvalidNoProxy, message, remedy);
        }
    }
}

fn entries(spec: &Value) -> &[Value] {
    spec["proxy"]["noProxy"]
        .as_array()
        .map_or(&[], Vec::as_slice)
}

/// What is wrong with one entry, and the remedy.
fn problem_of(entry: &str, is_hosted: bool) -> Option<(&'static str, &'static str)> {
    if entry.contains('/') {
        // ipnet allows leading zeros, which ROSA does not.
        let is_range = entry
            .parse::<Ipv4Net>()
            .is_ok_and(|range| range.to_string() == entry);
        let remedy = "write an address and a prefix length of at most 32, such as 10.0.0.0/8";
        return (!is_range).then_some(("is not an IPv4 range", remedy));
    }
    if entry.chars().all(|c| c.is_ascii_digit() || c == '.') {
        let remedy = "write four numbers of at most 255 without leading zeros, such as 10.0.0.1";
        return entry
            .parse::<Ipv4Addr>()
            .is_err()
            .then_some(("is not an IPv4 address", remedy));
    }
    if entry.chars().any(|c| c.is_ascii_uppercase()) {
        return Some(("has upper-case letters", "write it in lower case"));
    }
    if is_hosted && is_dropped_by_rhcs(entry) {
        return Some((
            "is an entry that ROSA's Terraform provider cannot keep",
            "write .amazonaws.com in its place; with egress Zero take it out, since ROSA adds it by itself",
        ));
    }
    match entry.strip_prefix('.').unwrap_or(entry).rsplit_once('.') {
        None => Some((
            "has only one part, which ROSA does not take",
            "write a whole domain, such as .example.com, or take it out",
        )),
        Some((others, last))
            if others.split('.').all(is_dns_label) && is_dns_label(last) && last.len() > 1 =>
        {
            None
        }
        Some(_) => Some((
            "is not a domain",
            "write one such as example.com or .example.com",
        )),
    }
}

/// ROSA adds these to a cluster without egress. rhcs takes them out of every hosted cluster's list,
/// and then fails the apply.
fn is_dropped_by_rhcs(entry: &str) -> bool {
    let service = entry
        .strip_suffix(".amazonaws.com")
        .and_then(|rest| rest.rsplit_once('.'));
    service.is_some_and(|(service, region)| {
        let is_registry = service.strip_suffix(".dkr.ecr").is_some_and(|account| {
            account
                .trim_start_matches('.')
                .chars()
                .all(|c| c.is_ascii_digit())
        });
        let area = region.split_once('-').map_or("", |(area, _)| area);
        ["af", "ap", "ca", "eu", "me", "sa", "us"].contains(&area)
            && (is_registry || ["s3.dualstack", ".s3", "sts", "api.ecr"].contains(&service))
    })
}
