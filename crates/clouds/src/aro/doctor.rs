//! Settings for ARO that have the right form, and that Azure is still likely to reject.

use slipway_api::settings::Settings;
use slipway_api::{Diagnostic, Reason};
use slipway_engine::kind::Date;

use super::settings::Azure;

const EXAMPLE_OBJECT_ID: &str = "11111111-2222-3333-4444-555555555555";

/// The day on which Microsoft ends its ordinary support of each minor version, oldest first.
const END_OF_LIFE: [((u32, u32), Date); 3] = [
    ((4, 18), Date::constant(2026, 8, 25)),
    ((4, 19), Date::constant(2026, 12, 17)),
    ((4, 20), Date::constant(2027, 4, 21)),
];

pub fn doubtful_settings(settings: &Settings, today: Date) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    let azure = Azure::of(settings);
    if let Some(id) = azure
        .resource_provider_object_id
        .as_deref()
        .filter(|id| is_placeholder(id))
    {
        let diagnostic = Diagnostic::new(
            "settings.azure.resourceProviderObjectId",
            Reason::SettingIsPlaceholder,
            format!("{id} is a placeholder"),
            "set it to what `az ad sp show --id f1dd0a37-89c6-4e07-bcd1-ffd3d43d8875 --query id` prints",
        );
        diagnostics.push(diagnostic);
    }
    let versions = [
        ("settings.azure.version", azure.version.as_deref()),
        (
            "settings.defaults.aro.version",
            settings
                .defaults
                .get("aro")
                .and_then(|defaults| defaults.get("version")?.as_str()),
        ),
    ];
    for (field, version) in versions {
        if let Some(version) = version.filter(|version| has_ended(version, today)) {
            let message =
                format!("{version} is past its end of life, so ARO may refuse to install it");
            let remedy =
                "set it to a newer one that `az aro get-versions --location <region>` lists";
            diagnostics.push(Diagnostic::new(
                field,
                Reason::VersionEnded,
                message,
                remedy,
            ));
        }
    }
    diagnostics
}

/// The examples' id, or one digit over and over.
fn is_placeholder(id: &str) -> bool {
    let mut digits = id.chars().filter(|c| *c != '-');
    id == EXAMPLE_OBJECT_ID
        || digits
            .next()
            .is_some_and(|first| digits.all(|digit| digit.eq_ignore_ascii_case(&first)))
}

/// A version that is older than the table has ended too. One that is newer is taken to be
/// supported.
fn has_ended(version: &str, today: Date) -> bool {
    let mut numbers = version.split('.').map(|number| number.parse::<u32>().ok());
    let Some(minor) = numbers.next().flatten().zip(numbers.next().flatten()) else {
        return false;
    };
    END_OF_LIFE
        .iter()
        .any(|(listed, end)| minor <= *listed && today >= *end)
}

#[cfg(test)]
mod tests {
    use rig::platform::yaml;

    use super::*;

    #[test]
    fn a_version_has_ended_from_its_day_on() {
        let ended = |today| {
            [
                "4.9.0", "4.18.1", "4.19.20", "4.20.15", "4.21.0", "5.0.0", "4",
            ]
            .map(|it| has_ended(it, today))
        };
        assert_eq!(
            ended(Date::constant(2026, 12, 16)),
            [true, true, false, false, false, false, false]
        );
        assert_eq!(
            ended(Date::constant(2026, 12, 17)),
            [true, true, true, false, false, false, false]
        );
        assert_eq!(
            ended(Date::constant(2040, 1, 1)),
            [true, true, true, true, false, false, false]
        );
    }

    #[test]
    fn one_repeated_digit_is_a_placeholder() {
        assert!(is_placeholder("00000000-0000-0000-0000-000000000000"));
        assert!(is_placeholder("ffffffff-FFFF-ffff-ffff-ffffffffffff"));
        assert!(!is_placeholder("00000000-0000-0000-0000-000000000001"));
    }

    #[test]
    fn the_examples_have_a_placeholder_and_the_newest_version_of_the_table() {
        let [.., (_, last_but_one), _] = END_OF_LIFE;
        for example in [
            include_str!("../../../../examples/settings.yaml"),
            include_str!("../../../../examples/hub/4-settings/settings.yaml"),
        ] {
            let settings = serde_json::from_value(yaml(example)["data"].take()).unwrap();
            let reasons = Vec::from_iter(
                doubtful_settings(&settings, last_but_one)
                    .into_iter()
                    .map(|diagnostic| diagnostic.reason),
            );
            assert_eq!(reasons, [Reason::SettingIsPlaceholder]);
        }
    }
}
