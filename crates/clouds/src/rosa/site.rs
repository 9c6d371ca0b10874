//! The rules that the first workers and the machine pools share: their disks, their spread over the
//! zones, and the room that the cluster has for them.

use slipway_api::{Diagnostics, Reason};

use super::fields::MACHINES;
use super::network::Network;
use crate::capacity;

/// A pool that leaves its size or disk out is compared with these defaults. A release that changes
/// a default must keep the old one for such pools.
pub const DEFAULT_SIZE: &str = "m5.xlarge";
pub const DEFAULT_DISK_GIB: u32 = 300;
const LEAST_CLASSIC_DISK_GIB: u32 = 128;
const MOST_HOSTED_WORKERS: u32 = 500;
const MOST_CLASSIC_WORKERS: u32 = 249;
/// In each zone of three: a control plane node and an infrastructure node. One zone has five.
const CLASSIC_OWN_NODES: u32 = 6;

/// Where the workers go.
pub struct Site<'a> {
    pub network: &'a Network,
    pub is_classic: bool,
}

impl Site<'_> {
    pub fn check_disk(&self, parent: &str, disk: Option<u32>, diagnostics: &mut Diagnostics) {
        let Some(disk) = disk.filter(|disk| self.is_classic && *disk < LEAST_CLASSIC_DISK_GIB)
        else {
            return;
        };
        let field = format!("{parent}.diskSizeGiB");
        if !diagnostics.has_error_at(&field) {
            let message = format!("{disk} is too small for a Classic cluster");
            diagnostics.error(
                field,
                Reason::OutOfBounds,
                message,
                format!("use at least {LEAST_CLASSIC_DISK_GIB}"),
            );
        }
    }

    /// Whether the cluster can grow to `load` workers in each zone. If not, the error is reported
    /// on `field`.
    pub fn check_room(&self, field: &str, load: &[u32], diagnostics: &mut Diagnostics) {
        let (most, own_nodes) = if self.is_classic {
            (MOST_CLASSIC_WORKERS, CLASSIC_OWN_NODES)
        } else {
            (MOST_HOSTED_WORKERS, 0)
        };
        let has_error = |diagnostics: &Diagnostics| {
            diagnostics.has_error_at("spec.workers.count")
                || diagnostics
                    .errors
                    .iter()
                    .any(|diagnostic| diagnostic.field.starts_with(field))
        };
        let workers = load
            .iter()
            .fold(0, |sum: u32, nodes| sum.saturating_add(*nodes));
        if workers > most && !has_error(diagnostics) {
            let message =
                format!("lets the cluster grow to {workers} workers, and ROSA allows it {most}");
            diagnostics.error(field, Reason::NoRoom, message, "use fewer workers");
        }
        if has_error(diagnostics) {
            return;
        }
        let first = diagnostics.errors.len();
        if let Some((pods, host_prefix)) = self.network.pods.zip(self.network.host_prefix) {
            capacity::check_pods(workers + own_nodes, pods, host_prefix, diagnostics);
        }
        if let Some((subnet, fullest)) = self.network.own_subnet().zip(load.iter().max()) {
            capacity::check_subnet(
                fullest + own_nodes / load.len() as u32,
                subnet,
                MACHINES.field,
                diagnostics,
            );
        }
        diagnostics.errors[first..]
            .iter_mut()
            .for_each(|diagnostic| diagnostic.field = field.to_owned());
    }
}

pub fn check_spread(field: &str, workers: u32, zones: u32, diagnostics: &mut Diagnostics) {
    if !workers.is_multiple_of(zones) && !diagnostics.has_error_at(field) {
        let message = format!("{workers} workers cannot be spread evenly over {zones} zones");
        let remedy = format!(
            "use a multiple of {zones}, such as {}",
            workers.saturating_add(zones - workers % zones)
        );
        diagnostics.error(field, Reason::WorkersUneven, message, remedy);
    }
}
