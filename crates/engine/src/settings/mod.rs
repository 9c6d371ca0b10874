//! Merges the layers of settings, checks them, and puts back what a cluster has pinned.

pub mod defaults;

use serde_json::{Map, Value};
use slipway_api::claim::{ClaimApi, Progress};
use slipway_api::rules::field_of;
use slipway_api::settings::Settings;
use slipway_api::{Diagnostic, Diagnostics, Reason, SettingsLayer, merge, nested};

use crate::engine::Engine;
use crate::kind::ClusterKind;
use crate::record::Record;

impl Engine {
    /// Merges layers of settings, of which the last wins. What does not fit the schema is reported
    /// and left out.
    pub fn merge_settings(
        &self,
        layers: impl IntoIterator<Item = (SettingsLayer, Value)>,
        errors: &mut Vec<Diagnostic>,
    ) -> Value {
        let mut merged = Value::Object(Map::new());
        for (layer, mut value) in layers {
            let earlier = errors.len();
            if self
                .settings_shape()
                .conform_layer(&mut value, "settings", errors)
            {
                merge(&mut merged, value);
            }
            for error in &mut errors[earlier..] {
                error.message = format!("{} (in {layer})", error.message);
                error.layer = Some(layer.clone());
            }
        }
        merged
    }

    /// Reads merged settings, with every default filled in.
    pub fn read_settings(&self, merged: &Value) -> Result<Settings, Diagnostic> {
        Settings::read(merged, self.apis()).map_err(|_| {
            // Each layer fits the schema, but together they may lack a field. Only a pinned value
            // can have a wrong type.
            let mut errors = Vec::new();
            self.settings_shape()
                .conform(&mut merged.clone(), "settings", &mut errors);
            let lacking = errors
                .into_iter()
                .find(|error| error.reason == Reason::Required);
            lacking.unwrap_or_else(|| Record::unreadable("a pinned setting has the wrong form"))
        })
    }

    /// The errors of merged settings that show without any claim, those of `access` and `signOn`
    /// included.
    ///
    /// Each of `kinds` adds the rules of its cloud's section, of its tags and of its defaults.
    pub fn check_settings(&self, merged: &Value, kinds: &[&dyn ClusterKind]) -> Vec<Diagnostic> {
        let mut diagnostics = Diagnostics::default();
        let read = self.settings_shape().read::<Settings>(
            merged.clone(),
            "settings",
            &mut diagnostics.errors,
        );
        let Some(settings) = read else {
            return diagnostics.errors;
        };
        settings.check(&mut diagnostics);
        if let Some(access) = &settings.access {
            access.check(&mut diagnostics);
        }
        if let Some(sign_on) = &settings.sign_on {
            sign_on.check(&mut diagnostics);
            // Without a client, sign-on is not on offer: these are the limits, or the issuer, for
            // profiles that have one.
            if sign_on.client_id.is_none() && sign_on.client_secret_ref.is_none() {
                let lacks_client = |it: &Diagnostic| {
                    it.reason == Reason::MissingSetting && it.field.starts_with("settings.signOn.")
                };
                diagnostics.errors.retain(|error| !lacks_client(error));
            }
        }
        for kind in kinds {
            (kind.tag_rules().check)(&settings.tags, &mut diagnostics);
            kind.check_settings(&settings, &mut diagnostics);
            let api = kind.api();
            let mut values = merged["defaults"][api.slug].clone();
            if values.is_object() {
                defaults::check(api, &mut values, &mut diagnostics.errors);
            }
        }
        diagnostics.errors
    }
}

/// Lets a cluster's record win over the merged settings wherever something uses a pinned value.
pub fn restore_pinned(merged: &mut Value, api: &ClaimApi, record: &Record, progress: Progress) {
    for (path, _) in api.pinned_settings().filter(|(_, from)| progress >= *from) {
        if let Some(value) = record.settings.get(path) {
            merge(merged, nested(path, value.clone()));
        }
    }
}

/// The values that the record keeps, by path.
pub fn to_pin(settings: &Value, kind: &dyn ClusterKind) -> Map<String, Value> {
    kind.api()
        .pinned_settings()
        .filter(|(path, _)| kind.builder().name().pins(path))
        .filter_map(|(path, _)| Some((path.to_owned(), field_of(settings, path)?.clone())))
        .collect()
}
