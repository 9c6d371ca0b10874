//! What a team's claims may ask for.
//!
//! A limit on what a cluster costs or exposes allows anything until it is set. A limit on things
//! that exist already in the account, and so may be another team's, allows nothing until it is set.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wildmatch::WildMatchPattern;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Limits {
    /// The AWS and Azure regions that claims may use. Unset: any.
    pub regions: Option<Vec<String>>,
    /// The machine sizes that claims may use, ARO's control plane included. Unset: any.
    pub machine_sizes: Option<Vec<String>>,
    /// The most workers that one cluster may have, with every pool at its largest. Unset: no ceiling.
    pub max_workers: Option<u32>,
    /// The versions that claims may ask for. "4.20" allows every patch of it. A new claim must then name one. Unset: any.
    pub versions: Option<Vec<String>>,
    /// The longest that a cluster may live, such as 30d. A new claim must then have endsAt. Unset: for ever.
    pub max_lifetime: Option<String>,
    /// Refuses an API server or ingress that can be reached from the internet.
    pub private_only: bool,
    /// A cluster's network must lie within one of these IPv4 ranges. Pod and service ranges need not. Unset: anywhere.
    pub address_ranges: Option<Vec<String>>,
    /// The domains that claims may name. Unset: any.
    pub domains: Option<Vec<String>>,
    /// The ids of existing subnets and virtual networks that claims may use. Unset: none.
    pub existing_networks: Vec<String>,
    /// The KMS key ARNs and disk encryption set ids that claims may use. Unset: none.
    pub encryption_keys: Vec<String>,
    /// The AWS accounts that claims may have billed. Unset: none but the cluster's own.
    pub billing_accounts: Vec<String>,
    /// The ARNs of the permissions boundaries that claims may name. Unset: none.
    pub permissions_boundaries: Vec<String>,
    /// The ids of the existing clusters that claims may adopt, and so become admin of. It takes no patterns. Unset: none.
    pub adoptable: Vec<String>,
    /// The fleet labels that claims may set, each key with its allowed values. Unset: none.
    pub fleet_labels: BTreeMap<String, Vec<String>>,
    /// The tag keys that every cluster must have, from its claim or from the settings.
    pub required_tags: Vec<String>,
}

impl Limits {
    pub(super) fn is_unset(&self) -> bool {
        *self == Self::default()
    }
}

/// Whether one of `patterns` stands for `value`. In a pattern, `*` stands for any text.
pub fn allows(patterns: &[String], value: &str) -> bool {
    // A cloud could resolve these segments to a place outside the pattern.
    if value
        .split('/')
        .any(|segment| segment == "." || segment == "..")
    {
        return false;
    }
    patterns.iter().any(|pattern| matches(pattern, value))
}

fn matches(pattern: &str, value: &str) -> bool {
    // No name has a NUL, so only `*` is a wildcard.
    WildMatchPattern::<'*', '\0'>::new(pattern).matches(value)
}
