//! The section `aws` of the settings.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use slipway_api::Diagnostics;
use slipway_api::claim::Progress;
use slipway_api::settings::{OBJECT, Section, Settings};

pub const SECTION: Section = Section::of::<Aws>(
    "aws",
    &[
        ("aws.providerConfig", Progress::Network),
        ("aws.workspaceProviderConfig", Progress::Workspace),
        ("aws.nativeProviderConfig", Progress::Workspace),
    ],
);

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Aws {
    /// The ProviderConfig of the AWS provider, and so the account of the network.
    pub provider_config: String,
    /// The Workspace provider's ProviderConfig for ROSA: state backend, AWS and OCM credentials.
    pub workspace_provider_config: String,
    /// The ProviderConfig of provider-slipway whose section aws the native builder uses. Unset: the name in workspaceProviderConfig.
    pub native_provider_config: String,
    /// Zone ids by region, for new claims that name none.
    pub zones: BTreeMap<String, Vec<String>>,
}

impl Default for Aws {
    fn default() -> Self {
        Self {
            provider_config: "default".into(),
            workspace_provider_config: "slipway-rosa".into(),
            native_provider_config: "slipway-rosa".into(),
            zones: BTreeMap::new(),
        }
    }
}

impl Aws {
    pub fn of(settings: &Settings) -> Self {
        settings.section(&SECTION)
    }

    pub fn check(&self, diagnostics: &mut Diagnostics) {
        OBJECT.check("aws.providerConfig", &self.provider_config, diagnostics);
        OBJECT.check(
            "aws.workspaceProviderConfig",
            &self.workspace_provider_config,
            diagnostics,
        );
        OBJECT.check(
            "aws.nativeProviderConfig",
            &self.native_provider_config,
            diagnostics,
        );
    }
}
