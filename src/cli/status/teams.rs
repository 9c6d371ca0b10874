//! The fleet's size, summed up for each namespace.

use std::collections::BTreeMap;

use crate::cli::output::counted;
use crate::status::Cluster;

/// Such as `3`, or `3-9` where pools autoscale.
pub fn span<T: PartialEq + std::fmt::Display>([least, most]: [T; 2]) -> String {
    if least == most {
        most.to_string()
    } else {
        format!("{least}-{most}")
    }
}

/// A line for each namespace that has clusters of a known size.
pub fn totals(clusters: &[Cluster]) -> String {
    let mut teams = BTreeMap::<&str, Vec<_>>::new();
    for cluster in clusters {
        if let Some(inventory) = &cluster.day_two.inventory {
            let team = teams.entry(&cluster.namespace).or_default();
            team.push((inventory, cluster.day_two.is_asleep()));
        }
    }
    let lines = teams.iter().map(|(team, clusters)| {
        let sum = |of: &dyn Fn(&slipway_api::status::Inventory) -> Option<u32>| -> u64 {
            let known = clusters.iter().filter_map(|(inventory, _)| of(inventory));
            known.map(u64::from).sum()
        };
        let nodes = span([sum(&|it| Some(it.min_nodes)), sum(&|it| Some(it.max_nodes))]);
        let vcpus = span([sum(&|it| it.min_vcpus), sum(&|it| it.max_vcpus)]);
        let is_whole = clusters.iter().all(|(it, _)| it.max_vcpus.is_some());
        let asleep = clusters.iter().filter(|(_, is_asleep)| *is_asleep).count();
        format!(
            "{team}: {} ({asleep} asleep), {nodes} nodes and {}{vcpus} vCPUs when awake\n",
            counted(clusters.len(), "cluster"),
            if is_whole { "" } else { "over " },
        )
    });
    let lines: String = lines.collect();
    if lines.is_empty() {
        lines
    } else {
        format!("\n{lines}")
    }
}
