//! The part of the settings that belongs to one cloud, and the schema of the settings with every
//! cloud's part.

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::Settings;
use crate::claim::{ClaimApi, Progress};
use crate::shape::schema_of;

/// A cloud's section of the settings, such as `azure`.
pub struct Section {
    pub name: &'static str,
    /// The paths of the settings that a cluster keeps, each from the point at which something uses it.
    pub pinned: &'static [(&'static str, Progress)],
    schema: fn() -> Value,
    with_defaults: fn(Value) -> serde_json::Result<Value>,
}

/// The settings that every cloud's section has.
#[derive(Default, serde::Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Account {
    /// The ProviderConfig of the cloud's Crossplane provider.
    pub provider_config: String,
    pub workspace_provider_config: String,
    /// The ProviderConfig of provider-slipway that has the cloud's credentials.
    pub native_provider_config: String,
}

impl Section {
    pub const fn of<T>(name: &'static str, pinned: &'static [(&'static str, Progress)]) -> Self
    where
        T: Serialize + DeserializeOwned + JsonSchema,
    {
        let with_defaults = |written| serde_json::to_value(serde_json::from_value::<T>(written)?);
        Self {
            name,
            pinned,
            schema: schema_of::<T>,
            with_defaults,
        }
    }
}

impl Settings {
    /// Reads merged settings, and fills in the defaults of every kind's part, so that a blueprint can read them.
    pub fn read<'a>(
        merged: &Value,
        kinds: impl IntoIterator<Item = &'a ClaimApi>,
    ) -> serde_json::Result<Self> {
        let mut settings: Self = serde::Deserialize::deserialize(merged)?;
        let has_defaults = settings.defaults.values().any(|fields| !fields.is_empty());
        if !has_defaults {
            settings.defaults.clear();
        }
        for api in kinds {
            let section = settings
                .clouds
                .entry(api.settings.name)
                .or_insert_with(|| Map::new().into());
            // A team that has its own account for one builder must not get the platform's for the other.
            if let Some(fields) = section.as_object_mut()
                && let Some(name) = fields.get("workspaceProviderConfig").cloned()
            {
                fields.entry("nativeProviderConfig").or_insert(name);
            }
            *section = (api.settings.with_defaults)(section.take())?;
            settings
                .own_module_revision
                .entry(api.slug.to_owned())
                .or_default();
            if has_defaults {
                settings.defaults.entry(api.slug.to_owned()).or_default();
            }
        }
        Ok(settings)
    }

    /// A cloud's section, as that cloud's type.
    pub fn section<T: DeserializeOwned + Default>(&self, section: &Section) -> T {
        self.clouds
            .get(section.name)
            .and_then(|value| T::deserialize(value).ok())
            .unwrap_or_default()
    }

    /// The JSON Schema of the settings of an installation that has these kinds.
    pub fn schema<'a>(kinds: impl IntoIterator<Item = &'a ClaimApi>) -> Value {
        let mut schema = schema_of::<Self>();
        let fields = &mut schema["properties"];
        let (mut defaults, mut revisions) = (Map::new(), Map::new());
        for ClaimApi {
            kind,
            slug,
            settings: section,
            ..
        } in kinds
        {
            fields[section.name] = (section.schema)();
            let about_defaults = format!(
                "Values for the fields that a claim of kind {kind} leaves out. A cluster keeps the defaults that it began with."
            );
            let about_revision = format!(
                "The newest revision of the {kind} Composition's own module that may replace the module of a live Workspace."
            );
            defaults.insert(
                (*slug).to_owned(),
                json!({"type": "object", "additionalProperties": true, "description": about_defaults}),
            );
            revisions.insert(
                (*slug).to_owned(),
                json!({"type": "integer", "minimum": 0, "description": about_revision}),
            );
        }
        for (name, by_kind) in [("defaults", defaults), ("ownModuleRevision", revisions)] {
            crate::merge(
                &mut fields[name],
                json!({"additionalProperties": null, "properties": by_kind}),
            );
        }
        schema
    }
}
