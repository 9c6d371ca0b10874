//! The forms of Azure's names and ids, as ARO checks them.

use crate::names::{is_dns_label, is_uuid};
use crate::rules::Syntax;

/// A resource id is matched as Azure prints it, since azurerm refuses other capitals in its fixed parts.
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

pub const LOCATION: Syntax = Syntax {
    field: "location",
    max_length: 40,
    pattern: "^[a-z][a-z0-9]*$",
    accepts: |name| {
        name.starts_with(|first: char| first.is_ascii_lowercase())
            && name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
    },
    form: "the region's short name, such as eastus",
};

pub const VERSION: Syntax = Syntax {
    field: "version",
    max_length: 14,
    pattern: r"^(0|[1-9][0-9]{0,3})(\.(0|[1-9][0-9]{0,3})){2}$",
    accepts: |version| {
        let is_number = |part: &str| part.len() <= 4 && part.parse::<u16>().is_ok_and(|read| read.to_string() == part);
        version.split('.').count() == 3 && version.split('.').all(is_number)
    },
    form: "an exact version such as 4.20.15; `az aro get-versions` lists them",
};

pub const DOMAIN: Syntax = Syntax {
    field: "domain",
    // It leaves room for `console-openshift-console.apps.` and the like in a host name of 253.
    max_length: 200,
    pattern: r"^[a-z][-a-z0-9]{0,61}[a-z0-9](\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*$",
    accepts: |domain| {
        let first = domain.split('.').next().unwrap_or_default();
        first.len() >= 2 && first.starts_with(char::is_alphabetic) && domain.split('.').all(is_dns_label)
    },
    form: "a lower-case DNS name whose first part starts with a letter and has at least two characters",
};

pub const NETWORK_ID: Syntax = Syntax {
    field: "existingNetwork.id",
    max_length: ID_LENGTH,
    pattern: id_pattern!(r"Microsoft\.Network/virtualNetworks/[a-zA-Z0-9][-a-zA-Z0-9_.]{0,62}[a-zA-Z0-9_]$"),
    accepts: |id| name_in(id, "Microsoft.Network/virtualNetworks/").is_some_and(|name| is_network_name(name, 64)),
    form: "the id that `az network vnet show --query id` prints",
};

pub const DISK_ENCRYPTION_SET_ID: Syntax = Syntax {
    field: "encryption.diskEncryptionSetId",
    max_length: ID_LENGTH,
    pattern: id_pattern!(r"Microsoft\.Compute/diskEncryptionSets/[-a-zA-Z0-9_]{1,80}$"),
    accepts: |id| {
        name_in(id, "Microsoft.Compute/diskEncryptionSets/").is_some_and(|name| name.len() <= 80 && is_of(name, b"-_"))
    },
    form: "the id that `az disk-encryption-set show --query id` prints",
};

pub const fn subnet_name(field: &'static str) -> Syntax {
    Syntax {
        field,
        max_length: 80,
        pattern: "^[a-zA-Z0-9][-a-zA-Z0-9_.]{0,78}[a-zA-Z0-9_]$",
        accepts: |name| is_network_name(name, 80),
        form: "the subnet's name within the virtual network, not its id",
    }
}

pub const fn machine_size(field: &'static str) -> Syntax {
    Syntax {
        field,
        max_length: 64,
        pattern: "^Standard_[-_a-zA-Z0-9]+$",
        accepts: |size| size.strip_prefix("Standard_").is_some_and(|rest| is_of(rest, b"-_")),
        form: "a virtual machine size such as Standard_D8s_v5",
    }
}

/// The subscription that a resource id starts with.
pub fn subscription_of(id: &str) -> Option<&str> {
    id.strip_prefix("/subscriptions/")?.split('/').next().filter(|subscription| is_uuid(subscription))
}

/// What follows the resource's type in an id whose subscription and resource group are sound.
fn name_in<'a>(id: &'a str, resource_type: &str) -> Option<&'a str> {
    let (_, rest) = id.split_once(subscription_of(id)?)?;
    let (group, rest) = rest.strip_prefix("/resourceGroups/")?.split_once('/')?;
    let is_group = group.len() <= 90 && is_of(group, b"-_().") && !group.ends_with('.');
    rest.strip_prefix("providers/")?.strip_prefix(resource_type).filter(|_| is_group)
}

fn is_network_name(name: &str, longest: usize) -> bool {
    let has_plain_ends = name.starts_with(char::is_alphanumeric) && !name.ends_with(['-', '.']);
    (2..=longest).contains(&name.len()) && has_plain_ends && is_of(name, b"-_.")
}

/// One or more letters, digits and `others`.
fn is_of(text: &str, others: &[u8]) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || others.contains(&byte))
}
