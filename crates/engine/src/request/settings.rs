//! The two EnvironmentConfigs that hold a claim's settings: the installation's, and the team's
//! profile.

use std::collections::BTreeSet;

use serde_json::Value;
use slipway_api::settings::{
    ENVIRONMENT_API_VERSION, ENVIRONMENT_KIND, INSTALLATION_CONFIG, PROFILE_LABEL,
};
use slipway_api::{Diagnostic, Reason, SettingsLayer};

use super::required::Required;
use crate::engine::Engine;
use crate::observed::Observed;

/// How the record names the layers that can go missing.
const INSTALLATION_LAYER: &str = "installation";
const PROFILE_LAYER: &str = "profile";

pub struct Layers<'a> {
    installation: Option<Observed<'a>>,
    profiles: Vec<Observed<'a>>,
}

pub struct Merged {
    pub value: Value,
    /// The layers that had anything in them.
    pub layers: BTreeSet<String>,
    /// The layer that the setting `versions` comes from.
    pub versions_layer: Option<SettingsLayer>,
}

impl Merged {
    pub fn has_profile(&self) -> bool {
        self.layers.contains(PROFILE_LAYER)
    }
}

impl<'a> Layers<'a> {
    pub fn ask(required: &mut Required<'a>, namespace: &str) -> Self {
        Self {
            installation: required.named(
                ENVIRONMENT_API_VERSION,
                ENVIRONMENT_KIND,
                None,
                INSTALLATION_CONFIG,
            ),
            profiles: required.labelled(
                ENVIRONMENT_API_VERSION,
                ENVIRONMENT_KIND,
                &[(PROFILE_LABEL, namespace)],
            ),
        }
    }

    /// Whether a profile names the namespace, even an empty one.
    pub fn is_named_by_profile(&self) -> bool {
        !self.profiles.is_empty()
    }

    /// Puts both layers on top of the Input's settings.
    pub fn merge(
        &self,
        engine: &Engine,
        from_input: Option<Value>,
        errors: &mut Vec<Diagnostic>,
    ) -> Merged {
        errors.extend(self.second_profile());
        let mut written =
            Vec::from_iter(from_input.map(|settings| (SettingsLayer::Input, settings)));
        let mut layers = BTreeSet::new();
        for (layer, config) in [
            (INSTALLATION_LAYER, self.installation.as_ref()),
            (PROFILE_LAYER, self.profiles.first()),
        ] {
            let Some(config) = config else { continue };
            let data = config
                .object
                .get("data")
                .map(|data| data.to_json())
                .unwrap_or_default();
            let is_empty = data.is_null() || data.as_object().is_some_and(|data| data.is_empty());
            if !is_empty {
                layers.insert(layer.to_owned());
                written.push((
                    SettingsLayer::EnvironmentConfig(config.name.to_owned()),
                    data,
                ));
            }
        }
        let mut with_versions = written.iter().filter(|(_, it)| it["versions"].is_array());
        Merged {
            versions_layer: with_versions.next_back().map(|(layer, _)| layer.clone()),
            value: engine.merge_settings(written, errors),
            layers,
        }
    }

    fn second_profile(&self) -> Option<Diagnostic> {
        if self.profiles.len() < 2 {
            return None;
        }
        let names: Vec<&str> = self
            .profiles
            .iter()
            .take(8)
            .map(|profile| profile.name)
            .collect();
        let message = format!(
            "the claim's namespace has more than one profile: {}",
            names.join(", ")
        );
        let remedy = format!("leave the label {PROFILE_LABEL} on one of them");
        Some(Diagnostic::new(
            "settings",
            Reason::SecondProfile,
            message,
            remedy,
        ))
    }
}

/// What it means that a layer which the record lists has come back empty.
pub fn missing_layer(layer: &str) -> &'static str {
    match layer {
        PROFILE_LAYER => {
            "the namespace's profile is gone or empty, so the cluster would fall back on other settings"
        }
        _ => {
            "the EnvironmentConfig named slipway is gone or empty, so the cluster would fall back on other settings"
        }
    }
}
