//! Sorts documents into claims, settings, Secrets and Compositions, and finds the line of a fault.

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::hub::ObjectId;
use crate::api::claim::{API_VERSION, GROUP};
use crate::api::settings::{ENVIRONMENT_KIND, INSTALLATION_CONFIG, PROFILE_LABEL};
use crate::api::shape::Shape;
use crate::api::{Fault, input, merge, quoted, suggestion};
use crate::layout::{KINDS, KindProfile};
use crate::manifest::{Document, Position};

/// A document and the file that it came from.
#[derive(Clone)]
pub struct Located {
    pub file: String,
    pub document: Document,
}

pub struct Claim {
    pub profile: &'static KindProfile,
    pub namespace: String,
    pub name: String,
    pub source: Located,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub file: String,
    /// `None` if the file as a whole is at fault.
    pub position: Option<Position>,
    pub fault: Fault,
}

#[derive(Default)]
pub struct Sources {
    pub claims: Vec<Claim>,
    /// EnvironmentConfigs and Secrets, as the API server would store them.
    pub objects: Vec<Located>,
    compositions: Vec<Located>,
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Fault { field, message, remedy, .. } = &self.fault;
        let place = self.position.map(|at| format!(":{}:{}", at.line, at.column)).unwrap_or_default();
        let severity = if self.severity == Severity::Error { "error" } else { "warning" };
        let field = if field.is_empty() { String::new() } else { format!("{field}: ") };
        write!(f, "{}{place}: {severity}: {field}{message}\n  remedy: {remedy}", self.file)
    }
}

impl Located {
    fn error(&self, fault: Fault) -> Diagnostic {
        self.diagnostic(Severity::Error, &fault.field.clone(), fault)
    }

    fn diagnostic(&self, severity: Severity, at: &str, fault: Fault) -> Diagnostic {
        Diagnostic { severity, file: self.file.clone(), position: Some(self.document.position(at)), fault }
    }
}

impl Sources {
    /// Takes one document. Kinds that have no part in composing are skipped.
    /// `namespace` is the one asked for on the command line.
    pub fn add(&mut self, mut source: Located, namespace: Option<&str>) -> Result<(), Vec<Diagnostic>> {
        let object = &source.document.value;
        let (api_version, kind) =
            (object["apiVersion"].as_str().unwrap_or_default(), object["kind"].as_str().unwrap_or_default());
        let profiles = KINDS.map(|kind| kind.profile());
        let fault = match (profiles.iter().find(|profile| profile.api.kind.eq_ignore_ascii_case(kind)), kind) {
            (Some(profile), _) if api_version != API_VERSION => {
                let message = format!("is {}, which has no {}", quoted(api_version), profile.api.kind);
                Fault::new("apiVersion", "UnknownKind", message, format!("write {API_VERSION}"))
            }
            (Some(profile), _) if profile.api.kind == kind => return self.add_claim(profile, source, namespace),
            _ if api_version.starts_with(GROUP) => {
                let remedy = suggestion(kind, profiles.map(|profile| profile.api.kind));
                Fault::new("kind", "UnknownKind", format!("{} is not a kind of claim", quoted(kind)), remedy)
            }
            (_, "Composition") => {
                self.compositions.push(source);
                return Ok(());
            }
            (_, "Secret" | ENVIRONMENT_KIND) => {
                if kind == "Secret" {
                    store_secret(&mut source.document.value, namespace.unwrap_or("default"));
                }
                let id = ObjectId::of(&source.document.value);
                match self.objects.iter().find(|known| ObjectId::of(&known.document.value) == id) {
                    Some(earlier) => repeated(&id.name, earlier),
                    None => {
                        self.objects.push(source);
                        return Ok(());
                    }
                }
            }
            _ => return Ok(()),
        };
        Err(vec![source.error(fault)])
    }

    fn add_claim(
        &mut self,
        profile: &'static KindProfile,
        source: Located,
        asked_for: Option<&str>,
    ) -> Result<(), Vec<Diagnostic>> {
        let object = &source.document.value;
        let mut faults = Vec::new();
        let known = ["apiVersion", "kind", "metadata", "spec", "status"];
        for key in
            object.as_object().into_iter().flatten().map(|(key, _)| key).filter(|key| !known.contains(&key.as_str()))
        {
            faults.push(Fault::new(
                key.escape_debug().to_string(),
                "UnknownField",
                "is not a known field",
                suggestion(key, known),
            ));
        }
        if !object["spec"].is_null() {
            Shape::Map(Box::new(Shape::Any)).conform(&mut object["spec"].clone(), "spec", &mut faults);
        }
        let mut text = |key: &str| {
            let value = object["metadata"].get(key).filter(|value| !value.is_null())?;
            Some(
                Shape::Text(Vec::new())
                    .read::<String>(value.clone(), &format!("metadata.{key}"), &mut faults)
                    .unwrap_or_default(),
            )
        };
        let (name, written) = (text("name"), text("namespace"));
        if name.is_none() {
            faults.push(Fault::new("metadata.name", "Required", "is missing", "give the claim a name"));
        }
        if let Some((written, asked_for)) =
            written.as_deref().zip(asked_for).filter(|(written, asked_for)| written != asked_for)
        {
            let message = format!("is {}, but -n asks for {}", quoted(written), quoted(asked_for));
            faults.push(Fault::new(
                "metadata.namespace",
                "NamespaceMismatch",
                message,
                "leave out -n, which is for claims that name no namespace",
            ));
        }
        let (name, namespace) =
            (name.unwrap_or_default(), written.unwrap_or_else(|| asked_for.unwrap_or("default").to_owned()));
        let is_same = |claim: &&Claim| {
            (claim.profile.api.kind, &claim.namespace, &claim.name) == (profile.api.kind, &namespace, &name)
        };
        faults.extend(self.claims.iter().find(is_same).map(|earlier| repeated(&name, &earlier.source)));
        if !faults.is_empty() {
            return Err(faults.into_iter().map(|fault| source.error(fault)).collect());
        }
        self.claims.push(Claim { profile, namespace, name, source });
        Ok(())
    }

    /// The last Composition for a claim's kind, and the index of its Slipway step.
    pub fn step(&self, claim: &Claim) -> Option<(&Located, usize)> {
        let is_ours = |step: &Value| {
            step["input"]["apiVersion"] == input::API_VERSION
                || step["functionRef"]["name"].as_str().is_some_and(|name| name.ends_with("function-slipway"))
        };
        self.compositions.iter().rev().find_map(|composition| {
            let spec = &composition.document.value["spec"];
            let index = spec["pipeline"].as_array()?.iter().position(is_ours)?;
            (spec["compositeTypeRef"]["kind"] == claim.profile.api.composite_kind).then_some((composition, index))
        })
    }

    pub fn input(&self, claim: &Claim) -> Value {
        let input = self
            .step(claim)
            .map(|(composition, index)| &composition.document.value["spec"]["pipeline"][index]["input"]);
        input.filter(|input| input.is_object()).cloned().unwrap_or_else(|| json!({}))
    }

    /// Where a field of the Input stands in the Composition.
    fn in_input(&self, claim: &Claim, field: &str) -> Option<(&Located, String)> {
        self.step(claim).map(|(composition, index)| (composition, format!("spec.pipeline[{index}].{field}")))
    }

    /// The layer that has the last word on a field such as `settings.vault.mount`, and its path there.
    pub fn setting(&self, claim: &Claim, field: &str) -> Option<(&Located, String)> {
        let path = format!("data{}", field.strip_prefix("settings")?);
        let config = |test: &dyn Fn(&Value) -> bool| {
            let is_it = |object: &Value| object["kind"] == ENVIRONMENT_KIND && test(&object["metadata"]);
            self.objects.iter().rfind(|object| is_it(&object.document.value)).map(|config| (config, path.clone()))
        };
        let profile = config(&|metadata| metadata["labels"][PROFILE_LABEL] == claim.namespace);
        let installation = config(&|metadata| metadata["name"] == INSTALLATION_CONFIG);
        let layers = [profile, installation, self.in_input(claim, &format!("input.{field}"))];
        layers.into_iter().flatten().find(|(source, path)| source.document.get(path).is_some())
    }

    /// Points a fault at the document that it comes from; failing that, at the claim.
    pub fn locate(&self, claim: &Claim, severity: Severity, fault: Fault) -> Diagnostic {
        let field = &fault.field;
        let place = if field.starts_with("input") { self.in_input(claim, field) } else { self.setting(claim, field) };
        let (source, path) = place.unwrap_or_else(|| (&claim.source, field.clone()));
        source.diagnostic(severity, &path, fault)
    }
}

fn repeated(name: &str, earlier: &Located) -> Fault {
    let message = format!(
        "{} is also defined at {}:{}",
        quoted(name),
        earlier.file,
        earlier.document.position("metadata.name").line
    );
    Fault::new("metadata.name", "Repeated", message, "keep one of the two")
}

/// Does to a Secret what the API server does.
fn store_secret(secret: &mut Value, namespace: &str) {
    let plain = secret.as_object_mut().and_then(|secret| secret.remove("stringData")).unwrap_or_default();
    let encoded = plain
        .as_object()
        .into_iter()
        .flatten()
        .filter_map(|(key, value)| Some((key, BASE64_STANDARD.encode(value.as_str()?))));
    let namespace = secret["metadata"]["namespace"].as_str().unwrap_or(namespace).to_owned();
    merge(secret, json!({"metadata": {"namespace": namespace}, "data": encoded.collect::<Value>()}));
}
