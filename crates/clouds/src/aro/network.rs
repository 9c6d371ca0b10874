//! Where an ARO cluster's machines run: in a virtual network made for it, or in one that exists.

use ipnet::Ipv4Net;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use slipway_api::rules::{Range, overlap};
use slipway_api::{Diagnostics, Reason};
use slipway_engine::layout::FixedValues;

use super::claim::{AroSpec, ExistingNetwork};
use super::fields::{CONTROL_PLANE, NETWORK, WORKERS};

pub enum Network {
    Own(Ranges),
    Existing(Existing),
    /// The network of an adopted cluster, which the claim need not name.
    Unnamed,
}

/// Each is `None` if it is faulty.
#[derive(Clone, Copy, Default)]
pub struct Ranges {
    pub network: Option<Ipv4Net>,
    pub control_plane: Option<Ipv4Net>,
    pub workers: Option<Ipv4Net>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Existing {
    /// The virtual network's id.
    pub id: String,
    /// The id of the control plane's subnet.
    pub control_plane_subnet_id: String,
    /// The id of the workers' subnet.
    pub worker_subnet_id: String,
    /// True if the subnets have security groups of their own, and otherwise absent.
    #[serde(rename = "preconfiguredNSG", skip_serializing_if = "Option::is_none")]
    pub preconfigured_nsg: Option<bool>,
}

impl Network {
    pub fn decide(
        spec: &AroSpec,
        fixed_values: &mut FixedValues<'_>,
        diagnostics: &mut Diagnostics,
    ) -> Self {
        let existing =
            fixed_values.keep_unless("existingNetwork", None, diagnostics, |diagnostics| {
                Some(
                    spec.existing_network
                        .as_ref()
                        .map(|written| Existing::read(written, diagnostics)),
                )
            });
        let is_named = spec.existing_network.is_some();
        let was_named =
            fixed_values.keep_unless("hasExistingNetwork", false, diagnostics, |_| Some(is_named));
        if was_named != Some(is_named) && !diagnostics.has_error_at("spec.existingNetwork") {
            let edit = if is_named { "added" } else { "taken out" };
            let message = format!("was {edit} after the cluster's first resources were made");
            let remedy = "undo that; to get the change, delete the claim, whose cluster is not built yet, and make it again";
            diagnostics.error("spec.existingNetwork", Reason::FixedField, message, remedy);
        }
        match existing.flatten() {
            Some(existing) => {
                refuse_ranges(spec, diagnostics);
                Self::Existing(existing)
            }
            None if spec.common.adopt.is_some() => Self::Unnamed,
            None => Self::Own(Ranges::carve(spec, fixed_values, diagnostics)),
        }
    }

    /// Slipway never looks at a network that it does not own, so it knows none of its ranges.
    pub fn ranges(&self) -> Ranges {
        match self {
            Self::Own(ranges) => *ranges,
            Self::Existing(_) | Self::Unnamed => Ranges::default(),
        }
    }

    pub fn into_existing(self) -> Option<Existing> {
        match self {
            Self::Own(_) | Self::Unnamed => None,
            Self::Existing(existing) => Some(existing),
        }
    }
}

impl Existing {
    fn read(written: &ExistingNetwork, diagnostics: &mut Diagnostics) -> Self {
        let ExistingNetwork {
            id,
            control_plane_subnet,
            worker_subnet,
            preconfigured_nsg,
        } = written;
        let field = "spec.existingNetwork.workerSubnet";
        if control_plane_subnet.eq_ignore_ascii_case(worker_subnet)
            && !diagnostics.has_error_at(field)
        {
            diagnostics.error(
                field,
                Reason::SubnetRepeated,
                "is the control plane's subnet too",
                "name two different subnets",
            );
        }
        Self {
            id: id.clone(),
            control_plane_subnet_id: format!("{id}/subnets/{control_plane_subnet}"),
            worker_subnet_id: format!("{id}/subnets/{worker_subnet}"),
            preconfigured_nsg: preconfigured_nsg.filter(|is_on| *is_on),
        }
    }
}

fn refuse_ranges(spec: &AroSpec, diagnostics: &mut Diagnostics) {
    let ranges = [
        (NETWORK, &spec.subnet),
        (CONTROL_PLANE, &spec.control_plane_subnet),
        (WORKERS, &spec.worker_node_subnet),
    ];
    for (range, _) in ranges.iter().filter(|(_, written)| written.is_some()) {
        diagnostics.error(
            format!("spec.{}", range.field),
            Reason::Conflict,
            "is for a network that Slipway makes, and spec.existingNetwork names one that has its ranges already",
            "take it out",
        );
    }
}

impl Ranges {
    fn carve(
        spec: &AroSpec,
        fixed_values: &mut FixedValues<'_>,
        diagnostics: &mut Diagnostics,
    ) -> Self {
        let network = fixed_values.keep_written_range("networkCidr", &NETWORK, diagnostics);
        let written_workers = WORKERS.read(
            spec.worker_node_subnet.as_deref(),
            &mut Diagnostics::default(),
        );
        let control_plane = fixed_values.keep_range(
            "controlPlaneCidr",
            &CONTROL_PLANE,
            diagnostics,
            |diagnostics| {
                subnet(
                    &CONTROL_PLANE,
                    spec.control_plane_subnet.as_deref(),
                    network,
                    0,
                    written_workers,
                    diagnostics,
                )
            },
        );
        let workers = fixed_values.keep_range("workerCidr", &WORKERS, diagnostics, |diagnostics| {
            subnet(
                &WORKERS,
                spec.worker_node_subnet.as_deref(),
                network,
                1,
                control_plane,
                diagnostics,
            )
        });
        Self {
            network,
            control_plane,
            workers,
        }
    }
}

/// The subnet as written, or else carved from the network: its /24 at `place`, or its half if it is
/// too small for that. If the other subnet is in the way, the first such block that is free.
fn subnet(
    range: &Range,
    written: Option<&str>,
    network: Option<Ipv4Net>,
    place: usize,
    other: Option<Ipv4Net>,
    diagnostics: &mut Diagnostics,
) -> Option<Ipv4Net> {
    if written.is_some() {
        return range.read(written, diagnostics);
    }
    let network = network?;
    let blocks = network.subnets((network.prefix_len() + 1).max(24)).ok()?;
    let is_free = |block: &Ipv4Net| other.is_none_or(|other| !overlap(*block, other));
    let Some(block) = blocks
        .clone()
        .nth(place)
        .filter(is_free)
        .or_else(|| blocks.clone().find(is_free))
    else {
        let message = format!(
            "is not set, and the other subnet ({}) leaves no room for it in spec.subnet ({network})",
            other?
        );
        diagnostics.error(
            format!("spec.{}", range.field),
            Reason::NoRoom,
            message,
            "widen spec.subnet, or narrow the other subnet",
        );
        return None;
    };
    range.clear_of_reserved(block, NETWORK.field, diagnostics)
}
