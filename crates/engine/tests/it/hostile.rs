//! Promise 7 for every string of a claim: hostile text is refused, or arrives as the same text and
//! reshapes nothing.

use std::collections::BTreeMap;

use rig::fields::{self, FREE_TEXT, step};
use rig::{Cloud, Rig, desired};
use serde_json::{Value, json};
use slipway_engine::Verdict;
use slipway_manifest as manifest;

/// These would change the structure of HCL, a template, JSON, YAML, a path or a URL.
const RESHAPING: [&str; 6] = [
    "${x}%{if x}",
    "{{settings.installation}}",
    "\"}, \"x\": {\"",
    "a\n- b: c",
    "../x",
    "a?b#c",
];
/// These are plain names, which YAML would take for another type.
const RETYPING: [&str; 4] = ["no", "012345678901", "null", "1e3"];
/// How many claims are built from each start.
const ROUNDS: usize = 2;

/// A string in a spec: a value, or a key of a map.
struct Place {
    /// With `*` for each key of a map or position in a list.
    field: String,
    pointer: String,
    is_key: bool,
    original: String,
}

fn places(schema: &Value, value: &Value, field: &str, pointer: &str, found: &mut Vec<Place>) {
    let members: Vec<(String, &Value)> = match value {
        Value::String(text) => {
            let (field, pointer) = (field.to_owned(), pointer.to_owned());
            return found.push(Place {
                field,
                pointer,
                is_key: false,
                original: text.clone(),
            });
        }
        Value::Array(items) => items
            .iter()
            .enumerate()
            .map(|(index, item)| (index.to_string(), item))
            .collect(),
        Value::Object(entries) => entries
            .iter()
            .map(|(key, inner)| (key.clone(), inner))
            .collect(),
        _ => return,
    };
    for (key, inner) in members {
        let (name, inner_schema) = step(schema, &key);
        let inner_field = [field, name].join(".").trim_start_matches('.').to_owned();
        places(
            inner_schema,
            inner,
            &inner_field,
            &format!("{pointer}/{}", key.replace('/', "~1")),
            found,
        );
        // After what is under it, whose pointers a new key would break.
        if name == "*" && value.is_object() {
            found.push(Place {
                field: format!("{field}.@key"),
                pointer: pointer.into(),
                is_key: true,
                original: key,
            });
        }
    }
}

impl Place {
    /// `None` if the text would take the place of another key.
    fn with(&self, text: &str, rig: &Rig) -> Option<Rig> {
        let mut rig = rig.clone();
        let value = rig.hub.composite["spec"].pointer_mut(&self.pointer)?;
        match value.as_object_mut().filter(|_| self.is_key) {
            Some(map) if map.contains_key(text) => return None,
            Some(map) => drop(
                map.remove(&self.original)
                    .map(|inner| map.insert(text.into(), inner)),
            ),
            None => *value = text.into(),
        }
        Some(rig)
    }
}

/// Whether the claim would be built. If not, it must be told that the fault is its own.
fn is_taken(rig: &Rig) -> bool {
    let diagnostics = match rig.clone().reconcile().answer.verdict {
        Verdict::Composed { obstacles, .. } => obstacles,
        Verdict::Refused(diagnostics) => diagnostics,
        Verdict::Fetch => unreachable!(),
    };
    assert!(
        diagnostics
            .iter()
            .all(|diagnostic| diagnostic.field.starts_with("spec.")),
        "{diagnostics:?}"
    );
    diagnostics.is_empty()
}

fn objects(rig: Rig) -> BTreeMap<String, Value> {
    let mut objects = desired(&rig.built().reconcile().answer.response);
    objects.remove("record");
    objects
}

/// A value's structure and types, without its text. Members are sorted by their own skeletons,
/// since keys are text too.
fn skeleton(value: &Value) -> String {
    let (brackets, mut inner): (_, Vec<String>) = match value {
        Value::String(_) => return "text".to_owned(),
        Value::Array(items) => ("[]", items.iter().map(skeleton).collect()),
        Value::Object(entries) => ("{}", entries.values().map(skeleton).collect()),
        other => return other.to_string(),
    };
    inner.sort();
    format!("{brackets}({})", inner.join(" "))
}

fn check(cloud: Cloud, start: &Value) {
    let sound = fields::rig(cloud, start);
    let mut found = Vec::new();
    places(
        &(cloud.kind().api().spec_schema)(),
        start,
        "",
        "",
        &mut found,
    );
    let expected = json!(objects(sound.clone()));

    let mut takers = Vec::new();
    for place in &found {
        let takes = |text: &&str| place.with(text, &sound).is_some_and(|rig| is_taken(&rig));
        let reshaping: Vec<&str> = RESHAPING.into_iter().filter(takes).collect();
        assert!(
            reshaping.is_empty() || FREE_TEXT.contains(&&*place.field),
            "{} takes {reshaping:?}",
            place.field
        );
        takers.push((
            place,
            if reshaping.is_empty() {
                RETYPING.into_iter().filter(takes).collect()
            } else {
                reshaping
            },
        ));
    }
    takers.retain(|(_, texts)| !texts.is_empty());
    assert!(
        !takers.is_empty(),
        "no field of {start} takes any of the texts"
    );

    for round in 0..ROUNDS {
        let (mut hostile, mut written) = (sound.clone(), Vec::new());
        for (index, (place, texts)) in takers.iter().enumerate() {
            let text = texts[(index + round * texts.len().div_ceil(ROUNDS)) % texts.len()];
            if let Some(rig) = place.with(text, &hostile).filter(is_taken) {
                hostile = rig;
                written.push((place, text));
            }
        }
        let built = json!(objects(hostile));
        assert_eq!(skeleton(&built), skeleton(&expected), "{built:#}");
        assert_eq!(
            built["workspace"]["spec"]["forProvider"]["module"],
            cloud.workspace().module
        );
        assert_eq!(
            manifest::parse_one(&manifest::to_yaml(&built)).unwrap(),
            built
        );
        let holds =
            |objects: &Value, text: &str| objects.to_string().contains(&json!(text).to_string());
        for (place, text) in written {
            assert!(
                !holds(&expected, &place.original) || holds(&built, text),
                "{} lost {text:?}",
                place.field
            );
        }
    }
}

#[test]
fn promise_7_holds_for_every_string_of_both_claims() {
    for cloud in Cloud::BOTH {
        for (index, mut start) in fields::starts(cloud).into_iter().enumerate().skip(1) {
            // The first start is the rig's own claim, whose strings need trying only once.
            if index == 1 {
                let patch = std::mem::replace(&mut start, cloud.spec());
                slipway_api::merge(&mut start, patch);
            }
            check(cloud, &start);
        }
    }
}
