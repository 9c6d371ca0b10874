//! Renders every object that a cluster's claim will compose.

use jiff::Timestamp;
use serde_json::{Value, json};
use slipway_api::claim::ENDED_PHASE;
use slipway_api::composite::KEY_ANNOTATION;
use slipway_api::labels::AWAKE_UNTIL_ANNOTATION;
use slipway_api::record_copy::{CopyRequest, REQUEST_KEY};
use slipway_api::rules::field_of;
use slipway_api::settings::BuilderName;
use slipway_api::{Diagnostic, Reason, merge, nested};
use slipway_blueprint::{Blueprint, MAX_ENTRIES};
use slipway_engine::secret::strings_in;
use slipway_engine::{Engine, Record, Verdict};
use slipway_wire::{self as wire, WireError};

use super::crossplane::{ObjectId, Reconciled, Simulator};
use super::{Claim, Sources, cloud};

const HIDDEN: &str = "<hidden>";
/// Shorter values, such as a user name, reach no object but a Secret, and may well equal some
/// harmless word.
const SHORTEST_SCRUBBED: usize = 20;
/// An entry needs one reconcile for its Usages and one for itself.
const MAX_RECONCILES: usize = 2 * MAX_ENTRIES + 8;

pub struct Rendering {
    /// The record, then the blueprint's objects by stage, then the Usages.
    pub objects: Vec<Composed>,
    /// Each stage's name and, if it is skipped, why.
    pub stages: Vec<(String, Option<String>)>,
    pub warnings: Vec<Diagnostic>,
    /// One note for each value that was made up.
    pub notes: Vec<String>,
}

pub struct Composed {
    pub key: String,
    /// An index into the stages. The record and the Usages have none.
    pub stage: Option<usize>,
    pub object: Value,
}

/// Reconciles until the claim is ready, with placeholders for what only a hub could supply.
pub fn render(
    engine: &Engine,
    sources: &Sources,
    claim: &Claim,
) -> Result<Rendering, Vec<Diagnostic>> {
    let spec = claim.source.spec();
    let mut start = Simulator::new(
        claim.kind.api(),
        &claim.namespace,
        &claim.name,
        spec,
        sources.input(claim),
    );
    start.now = Timestamp::now();
    // What is rendered must not depend on the hour.
    start.composite["metadata"]["annotations"][AWAKE_UNTIL_ANNOTATION] =
        "9000-01-01T00:00:00Z".into();
    sources
        .objects
        .iter()
        .for_each(|object| start.put(object.document.value.clone()));

    let mut notes = Vec::new();
    loop {
        let mut simulator = start.clone();
        let (diagnostics, is_refused) = match simulator
            .reconcile(engine)
            .map_err(unreadable)?
            .answer
            .verdict
        {
            Verdict::Refused(diagnostics) => (diagnostics, true),
            Verdict::Composed { obstacles, .. } => (obstacles, false),
            Verdict::Fetch => (Vec::new(), false),
        };
        let (before, mut real) = (notes.len(), Vec::new());
        for diagnostic in diagnostics {
            match make_up(&mut start, sources, claim, &diagnostic) {
                Some(note) if !notes.contains(&note) => notes.push(note),
                _ => real.push(diagnostic),
            }
        }
        match (notes.len() > before, is_refused) {
            (true, _) => {}
            (false, true) => return Err(real),
            (false, false) => return finish(engine, simulator, sources, claim, notes),
        }
    }
}

fn recorded_builder(simulator: &Simulator) -> BuilderName {
    let text = simulator
        .observed()
        .get(Record::KEY)
        .and_then(|it| it["data"][Record::DATA_KEY].as_str());
    text.and_then(|text| Record::parse(text).ok())
        .map(|record| record.builder())
        .unwrap_or_default()
}

/// Only a record whose network does not exist yet shows that it asks the pool for a range.
fn example_range(simulator: &Simulator, claim: &Claim) -> Option<String> {
    let record = *simulator.observed().get(Record::KEY)?;
    let request: CopyRequest = serde_json::from_str(record["data"][REQUEST_KEY].as_str()?).ok()?;
    let (pool, _) = request.network.pool.zip(request.network.assign_clear_of)?;
    Some(format!(
        "the range of {} {}/{} is only an example; a hub assigns a free /{} from the address pool {}",
        claim.kind.api().kind,
        claim.namespace,
        claim.name,
        pool.prefix_length,
        pool.ranges.join(", ")
    ))
}

fn finish(
    engine: &Engine,
    mut simulator: Simulator,
    sources: &Sources,
    claim: &Claim,
    mut notes: Vec<String>,
) -> Result<Rendering, Vec<Diagnostic>> {
    // The first reconcile chooses the builder, and with it the blueprint.
    if let Verdict::Refused(diagnostics) = simulator
        .reconcile(engine)
        .map_err(unreadable)?
        .answer
        .verdict
    {
        return Err(diagnostics);
    }
    if simulator.composite["status"]["phase"] == ENDED_PHASE {
        let (message, remedy) = ("has passed, so nothing is composed", "set a later date");
        return Err(vec![Diagnostic::new(
            "spec.endsAt",
            Reason::Ended,
            message,
            remedy,
        )]);
    }
    let kind = claim
        .kind
        .variant(recorded_builder(&simulator))
        .unwrap_or(claim.kind);
    let blueprint = engine.blueprint_of(kind, simulator.input.clone())?;
    notes.extend(example_range(&simulator, claim));
    notes.extend(missing_custom_settings(
        &blueprint,
        &sources.settings(claim),
    ));
    for _ in 0..MAX_RECONCILES {
        cloud::answer_all(&mut simulator, &blueprint);
        let before = simulator.objects.clone();
        let reconciled = simulator.reconcile(engine).map_err(unreadable)?;
        match &reconciled.answer.verdict {
            Verdict::Refused(diagnostics) => return Err(diagnostics.clone()),
            Verdict::Composed { obstacles, .. } if !obstacles.is_empty() => {
                return Err(obstacles.clone());
            }
            Verdict::Composed { warnings, .. }
                if simulator.objects == before
                    && simulator.composite["status"]["phase"] == "Ready" =>
            {
                let objects = composed(&reconciled, &blueprint, &secret_values(sources))
                    .map_err(unreadable)?;
                let stages = blueprint.stages.iter().enumerate().map(|(index, stage)| {
                    let is_skipped = objects.iter().all(|object| object.stage != Some(index));
                    (
                        stage.name.clone(),
                        is_skipped.then(|| {
                            stage
                                .when_empty
                                .clone()
                                .unwrap_or_else(|| "Skipped.".to_owned())
                        }),
                    )
                });
                return Ok(Rendering {
                    stages: stages.collect(),
                    objects,
                    warnings: warnings.clone(),
                    notes,
                });
            }
            _ => {}
        }
    }
    let message = format!(
        "the claim does not get past the stage {}",
        simulator.composite["status"]["phase"]
    );
    Err(vec![Diagnostic::new(
        "input",
        Reason::Stalled,
        message,
        "check the paths under `resources` that this stage's templates read",
    )])
}

/// Paths under `settings.custom` are not checked when a blueprint is compiled, so a misspelt one
/// only leaves a field out.
fn missing_custom_settings(blueprint: &Blueprint, settings: &Value) -> Vec<String> {
    let is_missing = |path: &&[String]| {
        let step = |value: &'_ Value, step: &String| {
            value
                .get(step)
                .or_else(|| value.get(step.parse::<usize>().ok()?))
                .cloned()
        };
        path.iter()
            .try_fold(settings.clone(), |value, it| step(&value, it))
            .is_none_or(|value| value.is_null())
    };
    let missing = blueprint
        .custom_settings_read()
        .into_iter()
        .filter(is_missing);
    missing
        .map(|path| {
            format!(
                "settings.{} is not set, so what reads it is left out or takes its default",
                path.join(".")
            )
        })
        .collect()
}

pub(super) fn unreadable(error: WireError) -> Vec<Diagnostic> {
    vec![Diagnostic::new(
        "input",
        Reason::TooDeep,
        error.to_string(),
        "flatten the Input or the settings",
    )]
}

/// Supplies a placeholder for what the diagnostic reports as missing, and returns a note about it.
fn make_up(
    simulator: &mut Simulator,
    sources: &Sources,
    claim: &Claim,
    diagnostic: &Diagnostic,
) -> Option<String> {
    let field = diagnostic.field.as_str();
    let setting = |simulator: &mut Simulator, value: Value| {
        let note = format!("{field} is not set; using the placeholder {value}");
        merge(&mut simulator.input, nested(field, value));
        note
    };
    let platform_secret = |simulator: &mut Simulator, what: &str| {
        let part = |name: &str| {
            let (source, path) = sources.setting(claim, &format!("{field}.{name}"))?;
            source.document.get(&path)?.as_str()
        };
        let [namespace, name, key] =
            ["namespace", "name", "key"].map(|name| part(name).unwrap_or("placeholder"));
        simulator.put(cloud::secret(namespace, name, key, r#"{"auths": {}}"#));
        format!("the {what} {namespace}/{name} was not given; using a placeholder")
    };
    match (diagnostic.reason, field.strip_prefix("settings.")) {
        (Reason::MissingSetting, Some("installation")) => {
            Some(setting(simulator, "placeholder".into()))
        }
        (Reason::VersionNotListed, _) if sources.settings(claim)["versions"].is_null() => {
            let versions = json!([claim.first_patch()?]);
            let note = format!("settings.versions is not set; using the placeholder {versions}");
            merge(&mut simulator.input, nested("settings.versions", versions));
            Some(note)
        }
        (Reason::MissingSetting | Reason::PullSecretMissing, Some(path)) => {
            let (_, value) = claim
                .kind
                .placeholder_settings()
                .into_iter()
                .find(|(known, _)| *known == path)?;
            Some(setting(simulator, value))
        }
        (Reason::SecretMissing, Some("signOn.clientSecretRef")) => {
            Some(platform_secret(simulator, "sign-on client's Secret"))
        }
        (Reason::SecretMissing, Some(path)) if path.ends_with(".pullSecretRef") => {
            Some(platform_secret(simulator, "pull secret"))
        }
        (Reason::SecretMissing | Reason::ObjectIdMissing, _) => {
            let reference = field_of(&simulator.composite, field)?;
            let (name, key) = (
                reference["secretName"].as_str()?.to_owned(),
                reference["key"].as_str()?.to_owned(),
            );
            simulator.put(cloud::secret(
                &claim.namespace,
                &name,
                &key,
                claim.kind.samples().secret,
            ));
            Some(match diagnostic.reason {
                Reason::SecretMissing => {
                    format!(
                        "Secret {}/{name} was not given; using a placeholder",
                        claim.namespace
                    )
                }
                _ => format!(
                    "{}; on a hub the claim would wait for it. Using a placeholder",
                    diagnostic.message
                ),
            })
        }
        _ => None,
    }
}

fn composed(
    reconciled: &Reconciled,
    blueprint: &Blueprint,
    secrets: &[String],
) -> Result<Vec<Composed>, WireError> {
    let mut objects = Vec::new();
    for (key, resource) in reconciled
        .answer
        .response
        .desired
        .iter()
        .flat_map(|desired| &desired.resources)
    {
        let mut object = wire::decode(resource.bytes())?;
        merge(
            &mut object,
            json!({"metadata": {"annotations": {KEY_ANNOTATION: key}}}),
        );
        hide(&mut object, secrets);
        // A Usage's key starts with its user's, but it belongs to no entry.
        let entry = blueprint.entries.iter().position(|entry| {
            entry.name == slipway_blueprint::entry_of(key)
                && entry.kind == ObjectId::of(&object).kind
        });
        let stage = entry.map(|entry| blueprint.entries[entry].stage);
        objects.push((
            (key != Record::KEY, stage.unwrap_or(usize::MAX), entry),
            Composed {
                key: key.clone(),
                stage,
                object,
            },
        ));
    }
    objects.sort_by_key(|(order, _)| *order);
    Ok(objects.into_iter().map(|(_, object)| object).collect())
}

/// The strings in the given Secrets. Some reach other objects, as an object id reaches a role
/// assignment.
fn secret_values(sources: &Sources) -> Vec<String> {
    let secrets = sources
        .objects
        .iter()
        .map(|object| &object.document.value)
        .filter(|object| object["kind"] == "Secret");
    let values = secrets
        .flat_map(|secret| secret["data"].as_object().into_iter().flatten())
        .filter_map(|(_, value)| cloud::decoded(value));
    let strings = values
        .flat_map(|value| strings_in(&value))
        .filter(|text| text.len() >= SHORTEST_SCRUBBED);
    strings
        .flat_map(|text| [text.to_lowercase(), text])
        .collect()
}

fn hide(object: &mut Value, secrets: &[String]) {
    if object["kind"] == "Secret" {
        let mut keys = |field: &str| object.as_object_mut()?.remove(field)?.as_object().cloned();
        let hidden: Value = [keys("data"), keys("stringData")]
            .into_iter()
            .flatten()
            .flatten()
            .map(|(key, _)| (key, HIDDEN))
            .collect();
        object["stringData"] = hidden;
    }
    scrub(object, secrets);
}

fn scrub(value: &mut Value, secrets: &[String]) {
    match value {
        Value::String(text) => secrets
            .iter()
            .for_each(|secret| *text = text.replace(secret, HIDDEN)),
        Value::Array(items) => items.iter_mut().for_each(|item| scrub(item, secrets)),
        Value::Object(fields) => fields.values_mut().for_each(|field| scrub(field, secrets)),
        _ => {}
    }
}
