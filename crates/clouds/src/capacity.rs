//! Whether a cluster's first nodes fit its address ranges.

use ipnet::Ipv4Net;
use slipway_api::{Diagnostics, Reason};

/// AWS and Azure both keep five addresses of every subnet.
const RESERVED_ADDRESSES: u64 = 5;

/// `nodes` machines must have addresses in `subnet`, which comes from the claim's `field`.
pub fn check_subnet(nodes: u32, subnet: Ipv4Net, field: &str, diagnostics: &mut Diagnostics) {
    let room = (1u64 << (32 - subnet.prefix_len())).saturating_sub(RESERVED_ADDRESSES);
    refuse_beyond(
        room,
        nodes,
        &format!("the subnet {subnet}"),
        field,
        diagnostics,
    );
}

/// Each node takes a block of `host_prefix` out of the pods' range.
pub fn check_pods(nodes: u32, pods: Ipv4Net, host_prefix: u32, diagnostics: &mut Diagnostics) {
    let room = 1u64 << host_prefix.min(32).saturating_sub(pods.prefix_len().into());
    refuse_beyond(
        room,
        nodes,
        &format!("spec.podCidr ({pods})"),
        "podCidr",
        diagnostics,
    );
}

fn refuse_beyond(room: u64, nodes: u32, what: &str, field: &str, diagnostics: &mut Diagnostics) {
    let is_sound = !diagnostics.has_error_at("spec.workers.count")
        && !diagnostics.has_error_at(&format!("spec.{field}"));
    if is_sound && u64::from(nodes) > room {
        let message = format!("needs room for {nodes} nodes, and {what} has room for {room}");
        diagnostics.error(
            "spec.workers.count",
            Reason::NoRoom,
            message,
            format!("use fewer workers, or widen spec.{field}"),
        );
    }
}
