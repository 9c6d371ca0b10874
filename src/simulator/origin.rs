//! Finds the Composition and the settings that apply to a claim, and the line that a diagnostic is
//! about.

use serde_json::{Value, json};
use slipway_api::input::own_step_in;
use slipway_api::settings::{ENVIRONMENT_KIND, INSTALLATION_CONFIG, PROFILE_LABEL};
use slipway_api::{Diagnostic, Reason, SettingsLayer, merge};

use super::{FileDiagnostic, Located, Severity, Sources, Subject};

impl Sources {
    /// The last Composition for a claim's kind, and the index of its Slipway step.
    pub fn step(&self, claim: &impl Subject) -> Option<(&Located, usize)> {
        self.step_for(claim.composite_kind())
    }

    fn step_for(&self, composite_kind: &str) -> Option<(&Located, usize)> {
        self.compositions.iter().rev().find_map(|composition| {
            let value = &composition.document.value;
            own_step_in(value)
                .filter(|_| value["spec"]["compositeTypeRef"]["kind"] == composite_kind)
                .map(|at| (composition, at))
        })
    }

    pub fn input(&self, claim: &impl Subject) -> Value {
        self.input_for(claim.composite_kind())
    }

    pub(super) fn input_for(&self, composite_kind: &str) -> Value {
        let step = self.step_for(composite_kind);
        let input = step.map(|(composition, index)| {
            &composition.document.value["spec"]["pipeline"][index]["input"]
        });
        input
            .filter(|input| input.is_object())
            .cloned()
            .unwrap_or_else(|| json!({}))
    }

    /// The EnvironmentConfigs that apply in a namespace: the installation's, then the team's.
    pub(super) fn layers(&self, namespace: &str) -> impl Iterator<Item = &Located> {
        let installation = self.object(ENVIRONMENT_KIND, "", INSTALLATION_CONFIG);
        let profiles = self
            .profiles
            .get(namespace)
            .into_iter()
            .flatten()
            .map(|index| &self.objects[*index]);
        installation.into_iter().chain(profiles)
    }

    /// A claim's settings as they are written, with the layers merged.
    ///
    /// `Engine::merge_settings` drops the fields that do not fit the schema. They are kept here,
    /// because a plan must show that they changed and hide their values.
    pub(super) fn settings(&self, claim: &impl Subject) -> Value {
        let input = self
            .step(claim)
            .map(|(it, at)| &it.document.value["spec"]["pipeline"][at]["input"]["settings"]);
        let layers = input.into_iter().chain(
            self.layers(claim.namespace())
                .map(|it| &it.document.value["data"]),
        );
        let mut merged = json!({});
        layers
            .filter(|layer| layer.is_object())
            .for_each(|layer| merge(&mut merged, layer.clone()));
        merged
    }

    /// Where a field of the Input stands in the Composition.
    fn in_input(&self, claim: &impl Subject, field: &str) -> Option<(&Located, String)> {
        self.step(claim)
            .map(|(composition, index)| (composition, format!("spec.pipeline[{index}].{field}")))
    }

    /// The last layer that sets a field such as `settings.vault.mount`, and the field's path there.
    pub fn setting(&self, claim: &impl Subject, field: &str) -> Option<(&Located, String)> {
        let places = self.places(claim, field);
        places
            .into_iter()
            .rfind(|(source, path)| source.document.get(path).is_some())
    }

    /// The path that a setting has or would have in each layer. The layer that wins comes last.
    fn places(&self, claim: &impl Subject, field: &str) -> Vec<(&Located, String)> {
        let Some(rest) = field.strip_prefix("settings") else {
            return Vec::new();
        };
        let configs = self
            .layers(claim.namespace())
            .map(|config| (config, format!("data{rest}")));
        self.in_input(claim, &format!("input.{field}"))
            .into_iter()
            .chain(configs)
            .collect()
    }

    /// Places a diagnostic in the document that causes it or, if there is none, in the claim.
    pub fn locate(
        &self,
        claim: &impl Subject,
        severity: Severity,
        diagnostic: Diagnostic,
    ) -> FileDiagnostic {
        let field = &diagnostic.field;
        let place = if field.starts_with("input") {
            self.in_input(claim, field)
        } else {
            self.blame(claim, &diagnostic)
        };
        let (source, path) = place.unwrap_or_else(|| (claim.source(), field.clone()));
        source.diagnostic(severity, &path, diagnostic)
    }

    fn blame(&self, claim: &impl Subject, diagnostic: &Diagnostic) -> Option<(&Located, String)> {
        let places = self.places(claim, &diagnostic.field);
        // A later layer may set the same field, so the layer that the diagnostic names is
        // preferred.
        let is_named = |source: &Located| {
            let object = &source.document.value;
            match &diagnostic.layer {
                Some(SettingsLayer::EnvironmentConfig(name)) => {
                    object["kind"] == ENVIRONMENT_KIND && object["metadata"]["name"] == *name
                }
                Some(SettingsLayer::Input) => object["kind"] != ENVIRONMENT_KIND,
                None => false,
            }
        };
        let is_installations =
            |source: &Located| source.document.value["metadata"]["name"] == INSTALLATION_CONFIG;
        match diagnostic.reason {
            Reason::SecondProfile => {
                Some((places.last()?.0, format!("metadata.labels.{PROFILE_LABEL}")))
            }
            Reason::MissingSetting | Reason::PullSecretMissing => {
                let parent = diagnostic
                    .field
                    .rsplit_once('.')
                    .map(|(parent, _)| parent)
                    .filter(|it| it.contains('.'));
                let section = parent.and_then(|parent| self.setting(claim, parent));
                section.or_else(|| {
                    places
                        .into_iter()
                        .find(|(source, _)| is_installations(source))
                })
            }
            _ => places
                .into_iter()
                .find(|(source, _)| is_named(source))
                .or_else(|| self.setting(claim, &diagnostic.field)),
        }
    }
}
