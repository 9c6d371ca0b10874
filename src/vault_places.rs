//! How the command words the confirmation of a move in Vault.

use slipway_api::record_copy::VaultPlace;

/// The setting that moves the entries at `from` to `to`. A part that is left out means the same as
/// now, so all are named if it must override an earlier `moveFrom`.
pub fn confirmation(from: &VaultPlace, to: &VaultPlace, names_all: bool) -> String {
    let parts = [
        ("providerConfig", &from.provider_config, &to.provider_config),
        ("mount", &from.mount, &to.mount),
        ("prefix", &from.prefix, &to.prefix),
    ];
    let named = parts
        .into_iter()
        .filter(|(_, old, new)| names_all || old != new)
        .map(|(key, old, _)| format!("{key}: {old:?}"));
    format!("vault.moveFrom: {{{}}}", Vec::from_iter(named).join(", "))
}
