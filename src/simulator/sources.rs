//! Sorts documents into claims, settings, Secrets and Compositions.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use slipway_api::claim::{API_VERSION, GROUP};
use slipway_api::input::own_step_in;
use slipway_api::provider::CLOUD_SECTIONS;
use slipway_api::settings::{
    ENVIRONMENT_KIND, INSTALLATION_CONFIG, PROFILE_LABEL, WorkspaceProvider,
};
use slipway_api::{Diagnostic, Reason, access, merge, provider, quoted, suggestion};
use slipway_clouds::KINDS;

use super::crossplane::ObjectId;
use super::{Access, Claim, FileDiagnostic, Located, claim};
use crate::kinds::claim_kinds;

#[derive(Default)]
pub struct Sources {
    pub claims: Vec<Claim>,
    pub accesses: Vec<Access>,
    /// EnvironmentConfigs and Secrets, as the API server would store them.
    pub objects: Vec<Located>,
    /// The Compositions that have a step which runs Slipway.
    pub(super) compositions: Vec<Located>,
    /// Indexes into `objects`: of every object by its id, and of the profiles by their namespace.
    pub(super) places: BTreeMap<ObjectId, usize>,
    pub(super) profiles: BTreeMap<String, Vec<usize>>,
    /// By group and name. There are several of one name if the files are for several hubs.
    pub(super) provider_configs: BTreeMap<(String, String), Vec<Located>>,
    /// The Namespace objects, by name.
    pub(super) namespaces: BTreeMap<String, Located>,
    /// Documents that may be claims but could not be read as claims, each with its error and its
    /// name.
    pub strays: Vec<(FileDiagnostic, Option<String>)>,
    /// The file and the line at which each claim was first defined.
    names: BTreeMap<ObjectId, (String, String)>,
}

impl Sources {
    /// Takes one document. Kinds that have no part in composing are skipped.
    /// `namespace` is the one asked for on the command line.
    ///
    /// A document with errors is kept if its kind and name are clear, so that its other errors are
    /// found too.
    pub fn add(
        &mut self,
        source: Located,
        namespace: Option<&str>,
    ) -> Result<(), Vec<FileDiagnostic>> {
        let object = &source.document.value;
        let (api_version, kind) = (
            object["apiVersion"].as_str().unwrap_or_default(),
            object["kind"].as_str().unwrap_or_default(),
        );
        // Another project may have a kind that is spelt much the same.
        let group = api_version.rsplit_once('/').map_or("", |(group, _)| group);
        let is_meant = group.is_empty()
            || strsim::damerau_levenshtein(group, GROUP) <= 4
            || KINDS.iter().any(|known| known.api().kind == kind);
        let is_crossplanes = matches!(group, "" | "apiextensions.crossplane.io");
        let (name, placed) = (
            object["metadata"]["name"].as_str().map(str::to_owned),
            self.names.len(),
        );
        let errors = match (
            claim_kinds().find(|known| is_meant && known.eq_ignore_ascii_case(kind)),
            kind,
        ) {
            (Some(known), _) if api_version != API_VERSION => {
                let message = format!("is {}, which has no {known}", quoted(api_version));
                vec![source.error(Diagnostic::new(
                    "apiVersion",
                    Reason::UnknownKind,
                    message,
                    format!("write {API_VERSION}"),
                ))]
            }
            (Some(known), _) if known == kind => self.add_claim(known, source, namespace),
            _ if api_version.starts_with(GROUP) => {
                let message = format!("{} is not a kind of claim", quoted(kind));
                vec![source.error(Diagnostic::new(
                    "kind",
                    Reason::UnknownKind,
                    message,
                    suggestion(kind, claim_kinds()),
                ))]
            }
            (_, "Composition") if let Some(step) = own_step_in(object) => {
                let errors = misread(&source, &[&format!("spec.pipeline[{step}].input.settings")]);
                self.compositions.push(source);
                errors
            }
            (_, "Composition") if is_enforced(object) => {
                let message = "has no step that runs function-slipway, so Crossplane would delete all that it composed";
                vec![source.error(Diagnostic::new(
                    "spec.pipeline",
                    Reason::StepMissing,
                    message,
                    "put the step back",
                ))]
            }
            // SOPS leaves the keys in place, and the values are no use without its key.
            (_, "Secret") if group.is_empty() && object["sops"].is_null() => {
                self.add_object(source, namespace)
            }
            (_, ENVIRONMENT_KIND) if is_crossplanes && is_settings(object) => {
                self.add_object(source, namespace)
            }
            (_, "Namespace") if group.is_empty() => {
                self.namespaces
                    .extend(name.clone().map(|name| (name, source)));
                Vec::new()
            }
            (_, "ProviderConfig") if chooses_account(group, &object["spec"]) => {
                self.provider_configs
                    .entry((group.to_owned(), name.clone().unwrap_or_default()))
                    .or_default()
                    .push(source);
                Vec::new()
            }
            _ if kind.starts_with("ENC[") && !object["spec"].is_null() => {
                let remedy = "encrypt only Secrets, or leave the file out with --exclude";
                vec![source.error(Diagnostic::new(
                    "kind",
                    Reason::UnknownKind,
                    "is encrypted, so this may be a claim",
                    remedy,
                ))]
            }
            _ => Vec::new(),
        };
        let stray = errors.iter().find(|it| {
            it.diagnostic.reason == Reason::UnknownKind || it.diagnostic.reason == Reason::Required
        });
        self.strays.extend(
            stray
                .filter(|_| self.names.len() == placed)
                .map(|error| (error.clone(), name)),
        );
        if errors.is_empty() {
            Ok(())
        } else {
            Err(errors)
        }
    }

    /// Lets the Composition that an XRD enforces win over any other, as it does on a hub.
    pub fn prefer_enforced_compositions(&mut self) {
        self.compositions
            .sort_by_key(|composition| is_enforced(&composition.document.value));
    }

    /// Drops the Compositions that no XRD enforces, because no claim on a hub uses them.
    pub fn keep_enforced_compositions(&mut self) {
        self.compositions
            .retain(|composition| is_enforced(&composition.document.value));
    }

    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
            && self.objects.is_empty()
            && self.compositions.is_empty()
            && self.provider_configs.is_empty()
    }

    /// The EnvironmentConfigs that are settings or profiles.
    pub fn configs(&self) -> impl Iterator<Item = &Located> {
        self.objects
            .iter()
            .filter(|object| is_settings(&object.document.value))
    }

    pub fn compositions(&self) -> &[Located] {
        &self.compositions
    }

    pub(super) fn object(&self, kind: &str, namespace: &str, name: &str) -> Option<&Located> {
        let id = ObjectId {
            kind: kind.to_owned(),
            namespace: namespace.to_owned(),
            name: name.to_owned(),
        };
        self.places.get(&id).map(|index| &self.objects[*index])
    }

    fn add_object(&mut self, mut source: Located, namespace: Option<&str>) -> Vec<FileDiagnostic> {
        let object = &mut source.document.value;
        if object["kind"] == "Secret" {
            store_secret(object, namespace.unwrap_or("default"));
        } else if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
            // The kind has no namespaces, so the API server drops one that kustomize has added.
            metadata.remove("namespace");
        }
        let (object, index) = (&source.document.value, self.objects.len());
        let id = ObjectId::of(object);
        if let Some(earlier) = self.places.get(&id).map(|earlier| &self.objects[*earlier]) {
            // Overlays for other clusters have Secrets of the same names.
            if id.kind == "Secret" && earlier.file != source.file {
                return Vec::new();
            }
            return vec![source.error(repeated(&id.name, &earlier.line_of("metadata.name")))];
        }
        let errors = if is_settings(object) {
            misread(&source, &["data", "metadata.labels"])
        } else {
            Vec::new()
        };
        if let Some(team) = object["metadata"]["labels"][PROFILE_LABEL]
            .as_str()
            .filter(|_| is_settings(object))
        {
            // By name, as the API server lists them.
            let profiles = self.profiles.entry(team.to_owned()).or_default();
            let place =
                profiles.partition_point(|it| ObjectId::of(&self.objects[*it].document.value) < id);
            profiles.insert(place, index);
        }
        self.places.insert(id, index);
        self.objects.push(source);
        errors
    }

    fn add_claim(
        &mut self,
        kind: &str,
        source: Located,
        asked_for: Option<&str>,
    ) -> Vec<FileDiagnostic> {
        let object = &source.document.value;
        let mut diagnostics = Vec::new();
        let (name, namespace) = claim::read_names(object, asked_for, &mut diagnostics);
        let id = ObjectId {
            kind: kind.to_owned(),
            namespace: namespace.clone(),
            name: name.clone(),
        };
        if let Some((file, earlier)) = self.names.get(&id).filter(|_| diagnostics.is_empty()) {
            let mut diagnostic = repeated(&name, earlier);
            if object["metadata"]["namespace"].is_null() {
                diagnostic.reason = Reason::NamespaceNeeded;
                diagnostic
                    .remedy
                    .push_str(", or give each its metadata.namespace");
            }
            // In two files they may be for two hubs, and so be two clusters.
            if *file != source.file {
                self.strays.push((source.error(diagnostic.clone()), None));
            }
            diagnostics.push(diagnostic);
        }
        let is_known = diagnostics.is_empty();

        claim::check_document(object, &mut diagnostics);
        let mut errors: Vec<FileDiagnostic> = diagnostics
            .into_iter()
            .map(|diagnostic| source.error(diagnostic))
            .collect();
        errors.extend(misread(&source, &["spec", "metadata"]));
        if is_known {
            self.names
                .insert(id, (source.file.clone(), source.line_of("metadata.name")));
            match crate::engine().kind_named(kind) {
                Some(kind) => self.claims.push(Claim {
                    kind,
                    namespace,
                    name,
                    source,
                }),
                None => self.accesses.push(Access {
                    namespace,
                    name,
                    source,
                }),
            }
        }
        errors
    }
}

/// Whether a ProviderConfig of this group says in which account a cluster's resources are, or where
/// its state is.
fn chooses_account(group: &str, spec: &Value) -> bool {
    // Slipway's own may hold nothing but a login to Vault.
    if provider::API_VERSION.split('/').next() == Some(group) {
        return CLOUD_SECTIONS
            .iter()
            .any(|section| spec[section].is_object());
    }
    let of_clouds = KINDS
        .iter()
        .filter_map(|kind| Some(kind.cloud_provider()?.config_api_version));
    let of_runners = [WorkspaceProvider::OpenTofu, WorkspaceProvider::Terraform]
        .map(|runner| runner.api_version());
    of_clouds
        .chain(of_runners)
        .any(|api_version| api_version.split('/').next() == Some(group))
}

fn is_settings(object: &Value) -> bool {
    let metadata = &object["metadata"];
    object["kind"] == ENVIRONMENT_KIND
        && (metadata["name"] == INSTALLATION_CONFIG || !metadata["labels"][PROFILE_LABEL].is_null())
}

/// The name that the XRD of a composite kind enforces.
pub(super) fn enforced_name(composite_kind: &Value) -> Option<String> {
    let clusters = KINDS
        .iter()
        .map(|kind| kind.api())
        .map(|api| (api.composite_kind, api.slug));
    let (_, slug) = clusters
        .chain([(access::COMPOSITE_KIND, access::SLUG)])
        .find(|(kind, _)| composite_kind == kind)?;
    Some(format!("slipway-{slug}"))
}

fn is_enforced(composition: &Value) -> bool {
    let enforced = enforced_name(&composition["spec"]["compositeTypeRef"]["kind"]);
    enforced.is_some_and(|name| composition["metadata"]["name"] == name)
}

fn misread(source: &Located, parents: &[&str]) -> Vec<FileDiagnostic> {
    let is_within = |field: &str| {
        parents
            .iter()
            .any(|it| field.strip_prefix(it).is_some_and(|it| it.starts_with('.')))
    };
    let found = source
        .document
        .misread()
        .filter(|(field, _)| is_within(field));
    let remedy = "put it in quotes or, if it is meant as a number or a boolean, write that plainly";
    found
        .map(|(field, message)| {
            let diagnostic = Diagnostic::new(
                field.escape_debug().to_string(),
                Reason::Misread,
                message,
                remedy,
            );
            source.diagnostic(super::Severity::Error, field, diagnostic)
        })
        .collect()
}

fn repeated(name: &str, earlier: &str) -> Diagnostic {
    let message = format!("{} is also defined at {earlier}", quoted(name));
    Diagnostic::new(
        "metadata.name",
        Reason::Repeated,
        message,
        "keep one of the two or, if they are for two hubs, give the paths of one hub at a time",
    )
}

/// Encodes `stringData` and fills in the namespace, as the API server does.
fn store_secret(secret: &mut Value, namespace: &str) {
    let plain = secret
        .as_object_mut()
        .and_then(|secret| secret.remove("stringData"))
        .unwrap_or_default();
    let encoded = plain
        .as_object()
        .into_iter()
        .flatten()
        .filter_map(|(key, value)| Some((key, BASE64_STANDARD.encode(value.as_str()?))));
    let namespace = secret["metadata"]["namespace"]
        .as_str()
        .unwrap_or(namespace)
        .to_owned();
    merge(
        secret,
        json!({"metadata": {"namespace": namespace}, "data": encoded.collect::<Value>()}),
    );
}
