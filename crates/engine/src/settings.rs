//! Merges the three layers of settings, and puts back what a cluster has pinned.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Map, Value};
use slipway_api::claim::Progress;
use slipway_api::rules::field_of;
use slipway_api::settings::{
    ENVIRONMENT_API_VERSION, ENVIRONMENT_KIND, INSTALLATION_CONFIG, PINNED, PROFILE_LABEL, Settings,
};
use slipway_api::shape::Shape;
use slipway_api::{Diagnostic, Diagnostics, Reason, merge, nested};

use super::defaults;
use super::observed::Observed;
use super::required::Required;
use crate::layout::{ClaimKind, KINDS, KindProfile, Record};

pub static SETTINGS: LazyLock<Shape> = LazyLock::new(Shape::of::<Settings>);

/// How the record names the layers that can go missing.
const INSTALLATION_LAYER: &str = "installation";
const PROFILE_LAYER: &str = "profile";

pub struct Sources<'a> {
    installation: Option<Observed<'a>>,
    profiles: Vec<Observed<'a>>,
}

pub struct Merged {
    pub value: Value,
    /// The layers that had anything in them.
    pub layers: BTreeSet<String>,
}

impl Merged {
    pub fn has_profile(&self) -> bool {
        self.layers.contains(PROFILE_LAYER)
    }
}

impl<'a> Sources<'a> {
    pub fn ask(required: &mut Required<'a>, namespace: &str) -> Self {
        Self {
            installation: required.named(ENVIRONMENT_API_VERSION, ENVIRONMENT_KIND, None, INSTALLATION_CONFIG),
            profiles: required.labelled(ENVIRONMENT_API_VERSION, ENVIRONMENT_KIND, &[(PROFILE_LABEL, namespace)]),
        }
    }

    /// Whether a profile names the namespace, even an empty one.
    pub fn is_named_by_profile(&self) -> bool {
        !self.profiles.is_empty()
    }

    pub fn merge(&self, from_input: Option<Value>, errors: &mut Vec<Diagnostic>) -> Merged {
        if self.profiles.len() > 1 {
            let names: Vec<&str> = self.profiles.iter().take(8).map(|profile| profile.name).collect();
            let message = format!("the claim's namespace has more than one profile: {}", names.join(", "));
            errors.push(Diagnostic::new(
                "settings",
                Reason::SecondProfile,
                message,
                format!("leave the label {PROFILE_LABEL} on one of them"),
            ));
        }
        let mut merged = Merged { value: Value::Object(Map::new()), layers: BTreeSet::new() };
        let mut add = |mut layer: Value, place: &dyn Fn() -> String| {
            let known = errors.len();
            if SETTINGS.conform_layer(&mut layer, "settings", errors) {
                merge(&mut merged.value, layer);
            }
            errors[known..]
                .iter_mut()
                .for_each(|diagnostic| diagnostic.message = format!("{} (in {})", diagnostic.message, place()));
        };
        if let Some(layer) = from_input {
            add(layer, &|| "the Composition's Input".to_owned());
        }
        for (layer, config) in
            [(INSTALLATION_LAYER, self.installation.as_ref()), (PROFILE_LAYER, self.profiles.first())]
        {
            let Some((config, data)) = config.and_then(|config| Some((config, config.object.get("data")?.to_json())))
            else {
                continue;
            };
            if !data.is_null() && data.as_object().is_none_or(|data| !data.is_empty()) {
                merged.layers.insert(layer.to_owned());
                add(data, &|| format!("the EnvironmentConfig {}", config.name));
            }
        }
        merged
    }
}

/// The faults of a merged settings document that need no claim to show, those of `access` and `signOn` included.
///
/// Each of `kinds` adds the rules of its cloud's section, of its tags and of its defaults.
pub fn check_settings(merged: &Value, kinds: &[&dyn ClaimKind]) -> Vec<Diagnostic> {
    let mut diagnostics = Diagnostics::default();
    let Some(settings) = SETTINGS.read::<Settings>(merged.clone(), "settings", &mut diagnostics.errors) else {
        return diagnostics.errors;
    };
    settings.check(&mut diagnostics);
    if let Some(access) = &settings.access {
        access.check(&mut diagnostics);
    }
    if let Some(sign_on) = &settings.sign_on {
        sign_on.check(&mut diagnostics);
        // Without a client, sign-on is not on offer: these are the limits, or the issuer, for profiles that have one.
        if sign_on.client_id.is_none() && sign_on.client_secret_ref.is_none() {
            diagnostics
                .errors
                .retain(|it| it.reason != Reason::MissingSetting || !it.field.starts_with("settings.signOn."));
        }
    }
    for kind in kinds {
        kind.check_tags(&settings.tags, &mut diagnostics);
        let kind = kind.profile();
        if kind.cloud == "aws" {
            settings.aws.check(&mut diagnostics)
        } else {
            settings.azure.check(&mut diagnostics)
        }
        let (slug, mut values) = (kind.api.slug, merged["defaults"][kind.api.slug].clone());
        if values.is_object() {
            defaults::check(kind, &mut values, &format!("settings.defaults.{slug}"), &mut diagnostics.errors);
        }
    }
    diagnostics.errors
}

/// What it means that a layer which the record knows has come back empty.
pub fn missing_layer(layer: &str) -> &'static str {
    match layer {
        PROFILE_LAYER => "the namespace's profile is gone or empty, so the cluster would fall back on other settings",
        _ => "the EnvironmentConfig named slipway is gone or empty, so the cluster would fall back on other settings",
    }
}

/// The settings in force for one cluster, whose record wins wherever something uses a pinned value.
pub fn in_force(mut merged: Value, record: Option<&Record>, progress: Progress) -> Result<Settings, Diagnostic> {
    for (path, _) in PINNED.iter().filter(|(_, from)| progress >= *from) {
        if let Some(pinned) = record.and_then(|record| record.settings.get(*path)) {
            merge(&mut merged, nested(path, pinned.clone()));
        }
    }
    // The layers were conformed, so only a recorded value can be of the wrong type. But together they may lack a field.
    Settings::deserialize(&merged).map_err(|_| {
        let mut errors = Vec::new();
        SETTINGS.conform(&mut merged, "settings", &mut errors);
        let lacking = errors.into_iter().find(|diagnostic| diagnostic.reason == Reason::Required);
        lacking.unwrap_or_else(|| Record::unreadable("a pinned setting has the wrong form"))
    })
}

/// The values to pin, leaving out the sections of other clouds.
pub fn to_pin(settings: &Value, kind: &KindProfile) -> Map<String, Value> {
    let is_foreign = |path: &str| {
        let section = path.split('.').next();
        KINDS.iter().map(|other| other.profile().cloud).any(|cloud| cloud != kind.cloud && section == Some(cloud))
    };
    let own = PINNED.iter().map(|(path, _)| *path).filter(|path| !is_foreign(path));
    own.filter_map(|path| Some((path.to_owned(), field_of(settings, path)?.clone()))).collect()
}
