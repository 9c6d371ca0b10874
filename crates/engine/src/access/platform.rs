//! The platform's limits on a grant.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::Value;
use slipway_api::access::AccessSettings;
use slipway_api::input::Input;
use slipway_api::{Diagnostic, Diagnostics, Reason, merge};

use crate::request::{Layers, Request};

/// How a grant names the layer of settings that is in its cluster's Composition.
const CLUSTER_LAYER: &str = "cluster-composition";

pub struct Platform {
    pub limits: AccessSettings,
    pub layers: BTreeSet<String>,
    pub errors: Vec<Diagnostic>,
    lacks_required_profile: bool,
}

impl Platform {
    /// `of_cluster` is the lowest layer: the settings in the Composition of the cluster's kind.
    pub fn read(request: &Request<'_>, layers: &Layers<'_>, of_cluster: Option<Value>) -> Self {
        let mut diagnostics = Diagnostics::default();
        let mut input = request
            .input(&mut diagnostics.errors)
            .unwrap_or_else(|error| {
                diagnostics.errors.push(error);
                Input::default()
            });
        let has_cluster_layer = of_cluster.is_some();
        let inputs =
            of_cluster
                .into_iter()
                .chain(input.settings.take())
                .reduce(|mut below, above| {
                    merge(&mut below, above);
                    below
                });
        let mut merged = layers.merge(request.engine, inputs, &mut diagnostics.errors);
        if has_cluster_layer {
            merged.layers.insert(CLUSTER_LAYER.to_owned());
        }
        if (Input {
            api_version: None,
            kind: None,
            metadata: None,
            ..input
        }) != Input::default()
        {
            let remedy = "remove the rest: a grant has no blueprint";
            diagnostics.error(
                "input",
                Reason::UnusedField,
                "has more than settings",
                remedy,
            );
        }
        let limits = AccessSettings::deserialize(&merged.value["access"]).unwrap_or_default();
        limits.check(&mut diagnostics);
        let lacks_required_profile =
            merged.value["requireProfile"] == true && !merged.has_profile();
        Self {
            limits,
            layers: merged.layers,
            errors: diagnostics.errors,
            lacks_required_profile,
        }
    }

    pub fn missing_profile(&self) -> Option<Diagnostic> {
        self.lacks_required_profile.then(|| {
            let message = "is true, and the claim's namespace has no profile";
            Diagnostic::new(
                "settings.requireProfile",
                Reason::ProfileRequired,
                message,
                "give the namespace a profile",
            )
        })
    }

    /// Why these limits may not be those that the platform means, for a grant that was judged by
    /// the layers `used`. Limits that are in doubt neither allow nor revoke anything.
    pub fn doubts(&self, used: &BTreeSet<String>) -> Vec<Diagnostic> {
        let missing = used.difference(&self.layers).map(|layer| {
            let message =
                format!("the {layer} layer, which this grant was judged by, is gone or empty");
            let remedy = if layer == CLUSTER_LAYER {
                "restore it"
            } else {
                "restore it, with at least one setting"
            };
            Diagnostic::new("settings", Reason::SettingsMissing, message, remedy)
        });
        self.errors.iter().cloned().chain(missing).collect()
    }
}
