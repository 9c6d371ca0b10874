//! The managed identities of an ARO cluster that has no service principal, and their roles.

use schemars::JsonSchema;
use serde::Serialize;
use slipway_api::claim::Progress;
use slipway_api::fixed::Fixed;
use slipway_api::{Diagnostics, Reason};
use slipway_engine::layout::{Context, FixedValues};

use super::claim::AroSpec;

/// ARO cannot give identities to a cluster that has a principal, or take them away.
pub const MANAGED_IDENTITIES: Fixed = Fixed::since(Progress::Network, "managedIdentities");

#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Subnets,
    Network,
    /// ARO itself gives it its roles, inside the resource group that it manages.
    ManagedGroup,
}

/// ARO wants exactly these operators, from 4.16 on. The provider checks that against the cluster's version.
const OPERATORS: [(&str, &str, Scope); 8] = [
    ("aro-operator", "Service Operator", Scope::Subnets),
    (
        "cloud-controller-manager",
        "Cloud Controller Manager",
        Scope::Subnets,
    ),
    ("cloud-network-config", "Network Operator", Scope::Network),
    (
        "disk-csi-driver",
        "Disk Storage Operator",
        Scope::ManagedGroup,
    ),
    ("file-csi-driver", "File Storage Operator", Scope::Network),
    ("image-registry", "Image Registry Operator", Scope::Network),
    ("ingress", "Cluster Ingress Operator", Scope::Subnets),
    ("machine-api", "Machine API Operator", Scope::Subnets),
];

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ManagedIdentities {
    /// Every operator that gets an identity.
    operators: Vec<Operator>,
    /// The names of the operators that get an identity.
    operator_names: Vec<&'static str>,
    /// Those that need their role on both subnets.
    on_subnets: Vec<Operator>,
    /// Those that need it on the virtual network.
    on_network: Vec<Operator>,
    /// Those that get it on Slipway's route table.
    on_route_table: Vec<Operator>,
    /// Those that get it on the claim's disk encryption set.
    on_encryption_set: Vec<Operator>,
}

#[derive(Serialize, JsonSchema)]
struct Operator {
    /// The operator's name.
    key: &'static str,
    /// The name of its built-in role.
    role: String,
}

/// Whether the cluster has managed identities.
pub fn decide(
    spec: &AroSpec,
    context: &Context<'_>,
    fixed_values: &mut FixedValues<'_>,
    diagnostics: &mut Diagnostics,
) -> bool {
    let are_wanted = context.is_native()
        && spec.service_principal_secret.is_none()
        && spec.common.adopt.is_none();
    let has_them = fixed_values.keep_unless(MANAGED_IDENTITIES.key, false, diagnostics, |_| {
        Some(are_wanted)
    });
    if has_them != Some(are_wanted) && !diagnostics.has_error_at("spec.adopt") {
        let (edit, began_with) = if are_wanted {
            ("taken out", "a service principal")
        } else {
            ("added", "managed identities")
        };
        let message = format!("was {edit}, and the cluster keeps what it began with: {began_with}");
        diagnostics.error(
            "spec.servicePrincipalSecret",
            Reason::FixedField,
            message,
            "undo that; to get the change, claim a new cluster",
        );
    }
    has_them.unwrap_or(are_wanted)
}

impl ManagedIdentities {
    /// A role gives only those of its actions that fit the resource. So every operator gets its role on
    /// a route table or an encryption set, and Slipway need not know which roles have such actions.
    pub fn new(has_route_table: bool, has_encryption_set: bool) -> Self {
        let those = |is_meant: &dyn Fn(Scope) -> bool| {
            let meant = OPERATORS.iter().filter(|(.., scope)| is_meant(*scope));
            meant
                .map(|(key, role, _)| Operator {
                    key,
                    role: format!("Azure Red Hat OpenShift {role}"),
                })
                .collect()
        };
        Self {
            operators: those(&|_| true),
            operator_names: OPERATORS.map(|(name, ..)| name).into(),
            on_subnets: those(&|scope| scope == Scope::Subnets),
            on_network: those(&|scope| scope == Scope::Network),
            on_route_table: those(&|scope| has_route_table && scope != Scope::ManagedGroup),
            on_encryption_set: those(&|_| has_encryption_set),
        }
    }
}
