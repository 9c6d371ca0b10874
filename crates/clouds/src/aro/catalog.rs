//! What Azure and ARO offer. These lists go out of date, so a value that they lack gets only a
//! warning.

use std::collections::BTreeMap;

use slipway_api::{Diagnostics, Reason, quoted};

const LOCATIONS: &str = "australiacentral australiaeast australiasoutheast brazilsouth canadacentral canadaeast centralindia \
    centralus eastasia eastus eastus2 francecentral germanywestcentral italynorth japaneast japanwest koreacentral mexicocentral \
    northcentralus northeurope norwayeast polandcentral qatarcentral southafricanorth southcentralus southeastasia southindia \
    spaincentral swedencentral switzerlandnorth uaenorth uksouth ukwest westcentralus westeurope westus westus2 westus3";

/// A family's letters before and after the number of CPUs, and those numbers for the control plane
/// and for workers.
type Family = (&'static str, &'static str, &'static [u16], &'static [u16]);

const D_SMALL: &[u16] = &[8, 16, 32];
const D_ALL: &[u16] = &[4, 8, 16, 32, 48, 64, 96];
const D_WORKERS: &[u16] = &[4, 8, 16, 32, 64, 96];
const E_TO_96: &[u16] = &[8, 16, 20, 32, 48, 64, 96];
const E_FROM_4: &[u16] = &[4, 8, 16, 20, 32, 48, 64, 96];

const FAMILIES: [Family; 30] = [
    ("D", "s_v3", D_SMALL, &[4, 8, 16, 32]),
    ("D", "s_v4", D_SMALL, &[4, 8, 16, 32, 64]),
    ("D", "s_v5", D_SMALL, D_WORKERS),
    ("D", "as_v4", D_SMALL, D_WORKERS),
    ("D", "as_v5", D_SMALL, D_WORKERS),
    ("D", "ds_v5", D_SMALL, D_ALL),
    ("D", "s_v6", D_ALL, D_ALL),
    ("D", "ds_v6", D_ALL, D_ALL),
    ("D", "ls_v6", &[], D_ALL),
    ("D", "lds_v6", &[], D_ALL),
    ("E", "s_v3", &[8, 16, 32], &[4, 8, 16, 32]),
    (
        "E",
        "s_v4",
        &[8, 16, 20, 32, 48, 64],
        &[2, 4, 8, 16, 20, 32, 48, 64],
    ),
    ("E", "s_v5", E_TO_96, &[2, 4, 8, 16, 20, 32, 48, 64, 96]),
    ("E", "as_v4", E_FROM_4, E_FROM_4),
    ("E", "as_v5", E_TO_96, E_TO_96),
    ("E", "is_v3", &[64], &[64]),
    ("E", "is_v4", &[80], &[80]),
    ("E", "ids_v4", &[80], &[80]),
    ("E", "is_v5", &[104], &[104]),
    ("E", "ids_v5", &[104], &[104]),
    ("E", "ds_v5", &[], &[96]),
    ("F", "s_v2", &[72], &[4, 8, 16, 32, 72]),
    ("M", "ms", &[128], &[128]),
    ("L", "s", &[], &[4, 8, 16, 32]),
    ("L", "s_v2", &[], &[8, 16, 32, 48, 64]),
    ("L", "s_v3", &[], &[8, 16, 32, 48, 64]),
    ("L", "s_v4", &[], &[4, 8, 16, 32, 48, 64, 80]),
    ("NC", "as_T4_v3", &[], &[4, 8, 16, 64]),
    ("NC", "s_v3", &[], &[6, 12, 24]),
    ("NC", "rs_v3", &[], &[24]),
];

/// ARO's resource provider lists this worker size as `Standard_D1l6ds_v6`, and so rejects the real
/// name.
const MISSPELT_BY_ARO: &str = "Standard_D16lds_v6";

/// A size's family, and its number of virtual CPUs.
fn family_of(size: &str) -> Option<(&'static Family, u16)> {
    FAMILIES.iter().find_map(|family| {
        let digits = size
            .strip_prefix("Standard_")?
            .strip_prefix(family.0)?
            .strip_suffix(family.1)?;
        Some((
            family,
            digits
                .parse()
                .ok()
                .filter(|cpus: &u16| cpus.to_string() == digits)?,
        ))
    })
}

fn is_offered(size: &str, counts: fn(&Family) -> &[u16]) -> bool {
    family_of(size).is_some_and(|(family, cpus)| counts(family).contains(&cpus))
}

pub fn vcpus(size: &str) -> Option<u32> {
    family_of(size).map(|(_, cpus)| cpus.into())
}

pub fn needs_4_19(size: &str) -> bool {
    family_of(size).is_some_and(|((letters, rest, ..), _)| {
        rest.ends_with("_v6") || (*letters, *rest) == ("L", "s_v4")
    })
}

pub fn warn_of_unknown(
    location: Option<&str>,
    control_plane: Option<&str>,
    workers: Option<&str>,
    diagnostics: &mut Diagnostics,
) {
    if let Some(location) =
        location.filter(|location| !LOCATIONS.split(' ').any(|known| known == *location))
    {
        let remedy = "check it with `az aro get-versions --location <region>`";
        diagnostics.warn(
            "spec.location",
            Reason::UnknownRegion,
            format!("{} is not known to offer ARO", quoted(location)),
            remedy,
        );
    }
    if workers == Some(MISSPELT_BY_ARO) {
        let message = format!(
            "{} is documented, but ARO's own list of sizes lacks it",
            quoted(MISSPELT_BY_ARO)
        );
        let remedy = "choose another size, such as Standard_D16ds_v6";
        diagnostics.warn(
            "spec.workers.machineSize",
            Reason::UnknownMachineSize,
            message,
            remedy,
        );
    }
    let unknown = [
        (
            "controlPlane",
            control_plane.filter(|size| !is_offered(size, |family| family.2)),
        ),
        (
            "workers",
            workers.filter(|size| !is_offered(size, |family| family.3)),
        ),
    ];
    for (role, size) in unknown {
        let Some(size) = size else { continue };
        let message = format!(
            "{} is not known to be offered by ARO for this role",
            quoted(size)
        );
        diagnostics.warn(
            format!("spec.{role}.machineSize"),
            Reason::UnknownMachineSize,
            message,
            "check it against ARO's support policy",
        );
    }
}

pub fn warn_of_unknown_pool_size(field: &str, size: &str, diagnostics: &mut Diagnostics) {
    if !is_offered(size, |family| family.3) {
        let message = format!(
            "{} is not known to be supported by ARO for workers",
            quoted(size)
        );
        let remedy = "check it against ARO's support policy";
        diagnostics.warn(field, Reason::UnknownMachineSize, message, remedy);
    }
}

pub fn check_tags(tags: &BTreeMap<String, String>, diagnostics: &mut Diagnostics) {
    for (key, value) in tags {
        let is_bad_key = !(1..=512).contains(&key.chars().count())
            || key.contains(['<', '>', '%', '&', '\\', '?', '/']);
        if is_bad_key || value.chars().count() > 256 {
            let remedy =
                r"use 1 to 512 characters without <>%&\?/ for a key, and at most 256 for a value";
            diagnostics.error(
                "settings.tags",
                Reason::InvalidTag,
                format!("Azure does not take the tag {}", quoted(key)),
                remedy,
            );
        }
    }
}
