//! Refuses a cluster that the hub could never reach, before anything of it is built.

use slipway_api::Diagnostic;

use super::assemble::Slot;

/// The kinds by which a Composition connects a cluster's virtual network to another.
const CONNECTIONS: [&str; 4] =
    ["VirtualNetworkPeering", "VirtualHubConnection", "VirtualNetworkGatewayConnection", "PrivateLinkService"];

/// Returns the layout's refusal, `unrouted`, if the cluster is to join the hub and nothing connects its network.
pub fn objection(unrouted: Option<&Diagnostic>, slots: &[Slot<'_>]) -> Option<Diagnostic> {
    let composes = |kind: &str| slots.iter().any(|slot| slot.is_wanted() && slot.instance.entry.kind == kind);
    unrouted.filter(|_| composes("FleetRegistration") && !CONNECTIONS.into_iter().any(composes)).cloned()
}
