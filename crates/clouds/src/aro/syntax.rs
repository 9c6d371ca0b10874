//! The forms of Azure's names and ids, as ARO checks them.

use slipway_api::names::is_uuid;
use slipway_api::provider::ARO_POOL_NAME_LENGTH;
use slipway_api::rules::Syntax;

/// A resource id is matched as Azure prints it, since azurerm rejects other capitals in its fixed
/// parts.
macro_rules! id_pattern {
    ($rest:literal) => {
        concat!(
            "^/subscriptions/[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}",
            "/resourceGroups/[-a-zA-Z0-9_().]{0,89}[-a-zA-Z0-9_()]/providers/",
            $rest
        )
    };
}

/// Above the longest id that the patterns allow.
const ID_LENGTH: usize = 300;
/// This leaves room for `console-openshift-console.apps.` and the like in a host name of 253.
const DOMAIN_LENGTH: usize = 200;

pub static LOCATION: Syntax = Syntax::new(
    40,
    "^[a-z][a-z0-9]*$",
    "the region's short name, such as eastus",
);

pub static POOL_NAME: Syntax = Syntax::new(
    ARO_POOL_NAME_LENGTH,
    "^[a-z]([-a-z0-9]*[a-z0-9])?$",
    "a name of up to 18 lower-case letters, digits and inner hyphens, starting with a letter",
);

pub static ZONE: Syntax = Syntax::new(1, "^[1-9]$", "a zone's number in quotes, such as \"1\"");

pub static DOMAIN: Syntax = Syntax::new(
    DOMAIN_LENGTH,
    r"^[a-z][-a-z0-9]{0,61}[a-z0-9](\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*$",
    "a lower-case DNS name whose first part starts with a letter and has at least two characters",
);

pub static NETWORK_ID: Syntax = Syntax::new(
    ID_LENGTH,
    id_pattern!(r"Microsoft\.Network/virtualNetworks/[a-zA-Z0-9][-a-zA-Z0-9_.]{0,62}[a-zA-Z0-9_]$"),
    "the id that `az network vnet show --query id` prints",
);

/// Only the provider reads this id, and it ignores case as Azure does.
pub static CLUSTER_ID: Syntax = Syntax::new(
    ID_LENGTH,
    concat!(
        "^(?i)/subscriptions/[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}",
        "/resourceGroups/[-a-z0-9_().]{0,89}[-a-z0-9_()]",
        r"/providers/Microsoft\.RedHatOpenShift/openShiftClusters/[-a-z0-9_().]{0,62}[-a-z0-9_()]$"
    ),
    "the id that `az aro show --query id` prints",
);

pub static DISK_ENCRYPTION_SET_ID: Syntax = Syntax::new(
    ID_LENGTH,
    id_pattern!(r"Microsoft\.Compute/diskEncryptionSets/[-a-zA-Z0-9_]{1,80}$"),
    "the id that `az disk-encryption-set show --query id` prints",
);

pub static SUBNET_NAME: Syntax = Syntax::new(
    80,
    "^[a-zA-Z0-9][-a-zA-Z0-9_.]{0,78}[a-zA-Z0-9_]$",
    "the subnet's name within the virtual network, not its id",
);

pub static MACHINE_SIZE: Syntax = Syntax::new(
    64,
    "^Standard_[-_a-zA-Z0-9]+$",
    "a virtual machine size such as Standard_D8s_v5",
);

/// The subscription that a resource id starts with.
pub fn subscription_of(id: &str) -> Option<&str> {
    id.strip_prefix("/subscriptions/")?
        .split('/')
        .next()
        .filter(|subscription| is_uuid(subscription))
}
