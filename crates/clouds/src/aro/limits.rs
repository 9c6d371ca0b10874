//! How the patterns of `settings.limits` apply to Azure's resource ids.

use slipway_api::settings;

/// Azure ignores case in an id, and an id contains every resource that lies under it.
pub fn allows(patterns: &[String], value: &str) -> bool {
    let id = value.to_ascii_lowercase();
    if !id.starts_with("/subscriptions/") {
        return settings::allows(patterns, value);
    }
    let patterns: Vec<String> = patterns
        .iter()
        // An empty pattern would contain every id.
        .filter(|pattern| pattern.contains(|c| c != '/'))
        .map(|pattern| pattern.to_ascii_lowercase())
        .flat_map(|pattern| [format!("{pattern}/*"), pattern])
        .collect();
    settings::allows(&patterns, &id)
}
