//! How many nodes and virtual CPUs a cluster has before and after.

use std::ops::Add;

use serde::Serialize;
use slipway_engine::layout::Footprint;

/// Each pair is the fewest and the most, which differ where pools autoscale.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Size {
    pub nodes: [u64; 2],
    pub vcpus: [u64; 2],
    /// The most nodes whose virtual CPUs are not counted, because the name of their size gives no
    /// number.
    pub nodes_of_unknown_size: u64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Capacity {
    pub old: Size,
    pub new: Size,
}

impl Size {
    pub fn of(footprint: &Footprint) -> Self {
        let sizes = footprint.node_groups.iter().map(|group| Self {
            nodes: group.count.map(u64::from),
            vcpus: group
                .count
                .map(|count| u64::from(count) * u64::from(group.vcpus.unwrap_or_default())),
            nodes_of_unknown_size: if group.vcpus.is_none() {
                group.count[1].into()
            } else {
                0
            },
        });
        sizes.fold(Self::default(), Add::add)
    }
}

impl Add for Size {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let sum = |a: [u64; 2], b: [u64; 2]| [a[0] + b[0], a[1] + b[1]];
        Self {
            nodes: sum(self.nodes, other.nodes),
            vcpus: sum(self.vcpus, other.vcpus),
            nodes_of_unknown_size: self.nodes_of_unknown_size + other.nodes_of_unknown_size,
        }
    }
}

impl Capacity {
    pub fn is_unchanged(&self) -> bool {
        self.old == self.new
    }

    pub fn total(all: impl Iterator<Item = Self>) -> Self {
        all.fold(Self::default(), |total, it| Self {
            old: total.old + it.old,
            new: total.new + it.new,
        })
    }
}
