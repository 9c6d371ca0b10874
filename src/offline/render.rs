//! All that a claim will become.

use serde_json::{Value, json};
use slipway_api::rules::field_of;
use slipway_api::{Diagnostic, Reason, merge, nested};
use slipway_blueprint::{Blueprint, MAX_ENTRIES};
use slipway_engine::secret::strings_in;
use slipway_engine::{Engine, Record, Verdict};
use slipway_wire::{self as wire, WireError};

use super::hub::{Hub, KEY_ANNOTATION, ObjectId, Reconciled};
use super::{Claim, Sources, cloud};

const HIDDEN: &str = "<hidden>";
/// Shorter values, such as a user name, reach no object but a Secret, and may well equal some harmless word.
const SHORTEST_SCRUBBED: usize = 20;
/// An entry takes a pass for its Usages and one for itself.
const MAX_PASSES: usize = 2 * MAX_ENTRIES + 8;

pub struct Rendering {
    /// The record, then the blueprint's objects by stage, then the Usages.
    pub objects: Vec<Composed>,
    /// Each stage's name and, if it is skipped, why.
    pub stages: Vec<(String, Option<String>)>,
    pub warnings: Vec<Diagnostic>,
    /// What was made up.
    pub notes: Vec<String>,
}

pub struct Composed {
    pub key: String,
    /// An index into the stages. The record and the Usages have none.
    pub stage: Option<usize>,
    pub object: Value,
}

/// Runs pass after pass until the claim is ready, making up what only a hub could supply.
pub fn render(engine: &Engine, sources: &Sources, claim: &Claim) -> Result<Rendering, Vec<Diagnostic>> {
    let spec = claim.source.spec();
    let mut start = Hub::new(claim.profile.api(), &claim.namespace, &claim.name, spec, sources.input(claim));
    sources.objects.iter().for_each(|object| start.put(object.document.value.clone()));

    let mut notes = Vec::new();
    loop {
        let mut hub = start.clone();
        let (faults, is_refused) = match hub.reconcile(engine).map_err(unreadable)?.answer.verdict {
            Verdict::Refused(faults) => (faults, true),
            Verdict::Composed { obstacles, .. } => (obstacles, false),
            Verdict::Fetch => (Vec::new(), false),
        };
        let (before, mut real) = (notes.len(), Vec::new());
        for fault in faults {
            match make_up(&mut start, sources, claim, &fault) {
                Some(note) if !notes.contains(&note) => notes.push(note),
                _ => real.push(fault),
            }
        }
        match (notes.len() > before, is_refused) {
            (true, _) => {}
            (false, true) => return Err(real),
            (false, false) => return finish(engine, hub, sources, claim, notes),
        }
    }
}

fn finish(
    engine: &Engine,
    mut hub: Hub,
    sources: &Sources,
    claim: &Claim,
    mut notes: Vec<String>,
) -> Result<Rendering, Vec<Diagnostic>> {
    let blueprint = engine.blueprint_of(claim.profile, hub.input.clone())?;
    notes.extend(missing_custom_settings(&blueprint, &sources.settings(claim)));
    for _ in 0..MAX_PASSES {
        cloud::answer_all(&mut hub, &blueprint);
        let before = hub.objects.clone();
        let reconciled = hub.reconcile(engine).map_err(unreadable)?;
        match &reconciled.answer.verdict {
            Verdict::Refused(faults) => return Err(faults.clone()),
            Verdict::Composed { obstacles, .. } if !obstacles.is_empty() => return Err(obstacles.clone()),
            Verdict::Composed { warnings, .. }
                if hub.objects == before && hub.composite["status"]["phase"] == "Ready" =>
            {
                let objects = composed(&reconciled, &blueprint, &secret_values(sources)).map_err(unreadable)?;
                let stages = blueprint.stages.iter().enumerate().map(|(index, stage)| {
                    let is_skipped = objects.iter().all(|object| object.stage != Some(index));
                    (
                        stage.name.clone(),
                        is_skipped.then(|| stage.when_empty.clone().unwrap_or_else(|| "Skipped.".to_owned())),
                    )
                });
                return Ok(Rendering { stages: stages.collect(), objects, warnings: warnings.clone(), notes });
            }
            _ => {}
        }
    }
    let message = format!("the claim does not get past the stage {}", hub.composite["status"]["phase"]);
    Err(vec![Diagnostic::new(
        "input",
        Reason::Stalled,
        message,
        "check the paths under `resources` that this stage's templates read",
    )])
}

/// Paths under `settings.custom` are not checked when a blueprint is compiled, so a misspelt one only leaves a field out.
fn missing_custom_settings(blueprint: &Blueprint, settings: &Value) -> Vec<String> {
    let is_missing = |path: &&[String]| {
        let step = |value: &'_ Value, step: &String| {
            value.get(step).or_else(|| value.get(step.parse::<usize>().ok()?)).cloned()
        };
        path.iter().try_fold(settings.clone(), |value, it| step(&value, it)).is_none_or(|value| value.is_null())
    };
    let missing = blueprint.custom_settings_read().into_iter().filter(is_missing);
    missing
        .map(|path| {
            format!("settings.{} is not set, so what reads it is left out or takes its default", path.join("."))
        })
        .collect()
}

pub(super) fn unreadable(error: WireError) -> Vec<Diagnostic> {
    vec![Diagnostic::new("input", Reason::TooDeep, error.to_string(), "flatten the Input or the settings")]
}

/// Supplies a placeholder for what `fault` says is missing, and gives the note that says so.
fn make_up(hub: &mut Hub, sources: &Sources, claim: &Claim, fault: &Diagnostic) -> Option<String> {
    let field = fault.field.as_str();
    let setting = |hub: &mut Hub, value: Value| {
        let note = format!("{field} is not set; using the placeholder {value}");
        merge(&mut hub.input, nested(field, value));
        note
    };
    let platform_secret = |hub: &mut Hub, what: &str| {
        let part = |name: &str| {
            let (source, path) = sources.setting(claim, &format!("{field}.{name}"))?;
            source.document.get(&path)?.as_str()
        };
        let [namespace, name, key] = ["namespace", "name", "key"].map(|name| part(name).unwrap_or("placeholder"));
        hub.put(cloud::secret(namespace, name, key, r#"{"auths": {}}"#));
        format!("the {what} {namespace}/{name} was not given; using a placeholder")
    };
    match (fault.reason, field.strip_prefix("settings.")) {
        (Reason::MissingSetting, Some("installation")) => Some(setting(hub, "placeholder".into())),
        (Reason::MissingSetting | Reason::PullSecretMissing, Some(path)) => {
            let (_, value) = claim.profile.placeholder_settings().into_iter().find(|(known, _)| *known == path)?;
            Some(setting(hub, value))
        }
        (Reason::SecretMissing, Some("signOn.clientSecretRef")) => {
            Some(platform_secret(hub, "sign-on client's Secret"))
        }
        (Reason::SecretMissing, Some(path)) if path.ends_with(".pullSecretRef") => {
            Some(platform_secret(hub, "pull secret"))
        }
        (Reason::SecretMissing | Reason::ObjectIdMissing, _) => {
            let reference = field_of(&hub.composite, field)?;
            let (name, key) = (reference["secretName"].as_str()?.to_owned(), reference["key"].as_str()?.to_owned());
            hub.put(cloud::secret(&claim.namespace, &name, &key, claim.profile.samples().secret));
            Some(match fault.reason {
                Reason::SecretMissing => {
                    format!("Secret {}/{name} was not given; using a placeholder", claim.namespace)
                }
                _ => format!("{}; on a hub the claim would wait for it. Using a placeholder", fault.message),
            })
        }
        _ => None,
    }
}

fn composed(reconciled: &Reconciled, blueprint: &Blueprint, secrets: &[String]) -> Result<Vec<Composed>, WireError> {
    let mut objects = Vec::new();
    for (key, resource) in reconciled.answer.response.desired.iter().flat_map(|desired| &desired.resources) {
        let mut object = wire::decode(resource.bytes())?;
        merge(&mut object, json!({"metadata": {"annotations": {KEY_ANNOTATION: key}}}));
        hide(&mut object, secrets);
        // A Usage's key starts with its user's, but it belongs to no entry.
        let entry = blueprint.entries.iter().position(|entry| {
            entry.name == slipway_blueprint::entry_of(key) && entry.kind == ObjectId::of(&object).kind
        });
        let stage = entry.map(|entry| blueprint.entries[entry].stage);
        objects.push((
            (key != Record::KEY, stage.unwrap_or(usize::MAX), entry),
            Composed { key: key.clone(), stage, object },
        ));
    }
    objects.sort_by_key(|(order, _)| *order);
    Ok(objects.into_iter().map(|(_, object)| object).collect())
}

/// The strings in the JSON of the Secrets that were given. An object id, for one, goes on into a role assignment.
fn secret_values(sources: &Sources) -> Vec<String> {
    let secrets =
        sources.objects.iter().map(|object| &object.document.value).filter(|object| object["kind"] == "Secret");
    let values = secrets
        .flat_map(|secret| secret["data"].as_object().into_iter().flatten())
        .filter_map(|(_, value)| cloud::decoded(value));
    let strings = values.flat_map(|value| strings_in(&value)).filter(|text| text.len() >= SHORTEST_SCRUBBED);
    strings.flat_map(|text| [text.to_lowercase(), text]).collect()
}

fn hide(object: &mut Value, secrets: &[String]) {
    if object["kind"] == "Secret" {
        let mut keys = |field: &str| object.as_object_mut()?.remove(field)?.as_object().cloned();
        let hidden: Value =
            [keys("data"), keys("stringData")].into_iter().flatten().flatten().map(|(key, _)| (key, HIDDEN)).collect();
        object["stringData"] = hidden;
    }
    scrub(object, secrets);
}

fn scrub(value: &mut Value, secrets: &[String]) {
    match value {
        Value::String(text) => secrets.iter().for_each(|secret| *text = text.replace(secret, HIDDEN)),
        Value::Array(items) => items.iter_mut().for_each(|item| scrub(item, secrets)),
        Value::Object(fields) => fields.values_mut().for_each(|field| scrub(field, secrets)),
        _ => {}
    }
}
