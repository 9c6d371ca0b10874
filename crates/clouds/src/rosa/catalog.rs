//! What AWS and ROSA offer. These lists go out of date, so a value that they lack gets only a
//! warning.

use std::collections::BTreeMap;

use slipway_api::{Diagnostics, Reason, quoted};

/// Each region's zone id prefix, and the zones to use by default. Ids have gaps, and some are best
/// avoided.
const REGIONS: [(&str, &str, &[u8]); 29] = [
    ("af-south-1", "afs1", &[1, 2, 3]),
    ("ap-east-1", "ape1", &[1, 2, 3]),
    ("ap-northeast-1", "apne1", &[1, 2, 4]),
    ("ap-northeast-2", "apne2", &[1, 2, 3]),
    ("ap-northeast-3", "apne3", &[1, 2, 3]),
    ("ap-south-1", "aps1", &[1, 2, 3]),
    ("ap-south-2", "aps2", &[1, 2, 3]),
    ("ap-southeast-1", "apse1", &[1, 2, 3]),
    ("ap-southeast-2", "apse2", &[1, 2, 3]),
    ("ap-southeast-3", "apse3", &[1, 2, 3]),
    ("ap-southeast-4", "apse4", &[1, 2, 3]),
    ("ap-southeast-5", "apse5", &[1, 2, 3]),
    ("ca-central-1", "cac1", &[1, 2, 4]),
    ("ca-west-1", "caw1", &[1, 2, 3]),
    ("eu-central-1", "euc1", &[1, 2, 3]),
    ("eu-central-2", "euc2", &[1, 2, 3]),
    ("eu-north-1", "eun1", &[1, 2, 3]),
    ("eu-south-1", "eus1", &[1, 2, 3]),
    ("eu-south-2", "eus2", &[1, 2, 3]),
    ("eu-west-1", "euw1", &[1, 2, 3]),
    ("eu-west-2", "euw2", &[1, 2, 3]),
    ("eu-west-3", "euw3", &[1, 2, 3]),
    ("il-central-1", "ilc1", &[1, 2, 3]),
    ("me-central-1", "mec1", &[1, 2, 3]),
    ("me-south-1", "mes1", &[1, 2, 3]),
    ("sa-east-1", "sae1", &[1, 2, 3]),
    // use1-az3 lacks the newer instance types.
    ("us-east-1", "use1", &[1, 2, 4]),
    ("us-east-2", "use2", &[1, 2, 3]),
    ("us-west-2", "usw2", &[1, 2, 3]),
];

/// Regions whose zone ids are known, but not that they offer hosted control planes.
const UNCONFIRMED_REGIONS: [(&str, &str, &[u8]); 5] = [
    ("ap-east-2", "ape2", &[1, 2, 3]),
    ("ap-southeast-6", "apse6", &[1, 2, 3]),
    ("ap-southeast-7", "apse7", &[1, 2, 3]),
    ("mx-central-1", "mxc1", &[1, 2, 3]),
    // An account gets only two of its three zones, and not always the same two.
    ("us-west-1", "usw1", &[]),
];

const FAMILIES: [&str; 34] = [
    "c5", "c5a", "c5d", "c5n", "c6a", "c6g", "c6i", "c7a", "c7g", "c7i", "g4dn", "g5", "i3", "i4i",
    "m5", "m5a", "m5d", "m5n", "m6a", "m6g", "m6i", "m7a", "m7g", "m7i", "r5", "r5a", "r5d", "r6a",
    "r6g", "r6i", "r7a", "r7i", "t3", "t3a",
];

fn region(name: &str) -> Option<&'static (&'static str, &'static str, &'static [u8])> {
    REGIONS
        .iter()
        .chain(&UNCONFIRMED_REGIONS)
        .find(|(known, ..)| *known == name)
}

pub fn zone_prefix(name: &str) -> Option<&'static str> {
    region(name).map(|(_, prefix, _)| *prefix)
}

pub fn default_zones(name: &str) -> Option<Vec<String>> {
    let (_, prefix, numbers) = region(name).filter(|(.., numbers)| !numbers.is_empty())?;
    Some(
        numbers
            .iter()
            .map(|number| format!("{prefix}-az{number}"))
            .collect(),
    )
}

pub fn warn_of_unknown_region(region: &str, diagnostics: &mut Diagnostics) {
    if !REGIONS.iter().any(|(known, ..)| *known == region) {
        let message = format!(
            "{} is not known to offer ROSA with hosted control planes",
            quoted(region)
        );
        diagnostics.warn(
            "spec.region",
            Reason::UnknownRegion,
            message,
            "check it with `rosa list regions --hosted-cp`",
        );
    }
}

/// An instance type's size counts its virtual CPUs in fours, but for bare metal and the types for
/// HPC.
pub fn vcpus(instance_type: &str) -> Option<u32> {
    let (family, size) = instance_type.split_once('.')?;
    match size
        .strip_suffix("xlarge")
        .or_else(|| size.strip_prefix("metal-")?.strip_suffix("xl"))
    {
        _ if family.starts_with("hpc") => None,
        Some("") => Some(4),
        Some(times) => times.parse::<u32>().ok()?.checked_mul(4),
        None => (size == "large").then_some(2),
    }
}

pub fn warn_of_unknown_size(
    field: &str,
    size: &str,
    is_classic: bool,
    diagnostics: &mut Diagnostics,
) {
    // Red Hat offers Arm machines, such as m6g, only with a hosted control plane.
    let is_offered =
        |family: &str| FAMILIES.contains(&family) && !(is_classic && family.ends_with('g'));
    // A worker needs four virtual CPUs, which start at xlarge.
    let is_known = size.split_once('.').is_some_and(|(family, size)| {
        is_offered(family) && (size.ends_with("xlarge") || size == "metal")
    });
    if !is_known {
        let message = format!(
            "{} is not known to be offered for ROSA workers",
            quoted(size)
        );
        diagnostics.warn(
            field,
            Reason::UnknownMachineSize,
            message,
            "check it with `rosa list instance-types`",
        );
    }
}

pub fn check_tags(tags: &BTreeMap<String, String>, diagnostics: &mut Diagnostics) {
    let fits = |text: &str, limit: usize| {
        (1..=limit).contains(&text.chars().count())
            && text
                .chars()
                .all(|c| c.is_alphanumeric() || " _.:/=+-@".contains(c))
    };
    for (key, value) in tags {
        let is_reserved = key.to_lowercase().starts_with("aws")
            || key.starts_with("kubernetes.io/cluster/")
            || matches!(
                key.as_str(),
                "Name" | "red-hat-managed" | "red-hat-clustertype"
            );
        if is_reserved {
            diagnostics.error(
                "settings.tags",
                Reason::InvalidTag,
                format!("the key {} is reserved on ROSA", quoted(key)),
                "use another key",
            );
        } else if !fits(key, 128) || !fits(value, 256) {
            let remedy = "use 1 to 128 letters, digits, spaces and _.:/=+-@ for a key, and 1 to 256 for a value";
            diagnostics.error(
                "settings.tags",
                Reason::InvalidTag,
                format!(
                    "ROSA does not take the tag {}: {}",
                    quoted(key),
                    quoted(value)
                ),
                remedy,
            );
        }
    }
}
