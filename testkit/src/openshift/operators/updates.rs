//! A stand-in for Red Hat's update service.

use serde_json::{Value, json};

use super::{Knobs, new_condition};

const NEWEST_PATCH: u32 = 40;

pub fn numbers(version: &str) -> Vec<u32> {
    version
        .split('.')
        .filter_map(|it| it.parse().ok())
        .collect()
}

pub fn release(version: &str) -> Value {
    json!({"version": version, "image": format!("quay.example.com/ocp-release:{version}")})
}

/// The recommended updates, the conditional ones, and the condition `RetrievedUpdates`.
pub fn retrieve(channel: &str, running: &str, knobs: &Knobs) -> [Value; 3] {
    let failure = |reason, message| {
        let condition = new_condition("RetrievedUpdates", false, reason, message);
        [json!([]), json!([]), condition]
    };
    let (&[major, minor, patch], reach) = (
        &numbers(running)[..],
        numbers(channel.rsplit('-').next().unwrap_or_default()),
    ) else {
        return failure("VersionNotFound", "the running version is unknown");
    };
    if channel.is_empty() {
        return failure("NoChannel", "The update channel has not been configured.");
    }
    if knobs.is_update_service_down {
        return failure(
            "RemoteFailed",
            "Unable to retrieve available updates: i/o timeout",
        );
    }
    if reach < vec![major, minor] {
        return failure(
            "VersionNotFound",
            "the running version is not in the channel",
        );
    }
    let patches = (patch + 1..=NEWEST_PATCH).map(|it| format!("{major}.{minor}.{it}"));
    let next_minor = (0..=NEWEST_PATCH).filter(|_| reach > vec![major, minor]);
    let next_minor = next_minor.map(|it| format!("{major}.{}.{it}", minor + 1));
    let offered = patches
        .chain(next_minor)
        .filter(|it| !knobs.withheld.contains(it));
    let (risky, plain): (Vec<_>, Vec<_>) = offered.partition(|it| knobs.risky.contains(it));
    let risk = json!({
        "name": "SlowDisks", "message": "Disks may attach slowly.", "url": "https://issues.example.com/1",
        "matchingRules": [{"type": "Always"}],
    });
    let conditional = |version: &String| json!({"release": release(version), "risks": [risk]});
    [
        plain.iter().map(|it| release(it)).collect(),
        risky.iter().map(conditional).collect(),
        new_condition("RetrievedUpdates", true, "AsExpected", ""),
    ]
}
