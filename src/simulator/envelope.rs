//! What the API server checks of a claim, and the function never sees: its metadata, and
//! Crossplane's own fields.

use std::sync::LazyLock;

use serde_json::Value;
use slipway_api::claim::FOLLOWS_THE_COMPOSITION;
use slipway_api::composite::{CROSSPLANE_FIELDS, RESOURCE_REFS};
use slipway_api::names::{is_label_key, is_label_value};
use slipway_api::shape::Shape;
use slipway_api::{Diagnostic, Reason, quoted};

use super::{FileDiagnostic, Located};

/// The fields of metadata whose values are read elsewhere, or are the API server's to write.
const OTHER_METADATA: [&str; 13] = [
    "name",
    "namespace",
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "finalizers",
    "generateName",
    "generation",
    "managedFields",
    "ownerReferences",
    "resourceVersion",
    "selfLink",
    "uid",
];

static METADATA: LazyLock<Shape> = LazyLock::new(|| {
    let texts = ["labels", "annotations"]
        .map(|field| (field, Shape::Map(Box::new(Shape::Text(Vec::new())))));
    Shape::object(
        OTHER_METADATA
            .map(|field| (field, Shape::Any))
            .into_iter()
            .chain(texts),
    )
});

/// The XRDs refuse these fields, except on a claim that has them already.
pub fn revision_ties(claim: &Located) -> Vec<Diagnostic> {
    let spec = &claim.document.value["spec"];
    let ties = [
        (
            "spec.compositionUpdatePolicy",
            spec["compositionUpdatePolicy"] == "Manual",
        ),
        (
            "spec.compositionRevisionSelector",
            spec["compositionRevisionSelector"].is_object(),
        ),
    ];
    let set = ties.into_iter().filter(|(_, is_set)| *is_set);
    set.map(|(field, _)| {
        Diagnostic::new(
            field,
            Reason::InvalidValue,
            FOLLOWS_THE_COMPOSITION,
            "remove it",
        )
    })
    .collect()
}

pub fn check(claim: &Located) -> Vec<FileDiagnostic> {
    let (object, mut diagnostics) = (&claim.document.value, Vec::new());
    let mut metadata = object["metadata"].clone();
    METADATA.conform(&mut metadata, "metadata", &mut diagnostics);
    for (key, value) in metadata["labels"].as_object().into_iter().flatten() {
        if !is_label_key(key) || !value.as_str().is_some_and(is_label_value) {
            let remedy = "use at most 63 letters, digits, and inner '-', '_' and '.', in its name and in its value";
            diagnostics.push(Diagnostic::new(
                "metadata.labels",
                Reason::InvalidName,
                format!("{} is no valid label", quoted(key)),
                remedy,
            ));
        }
    }
    for field in CROSSPLANE_FIELDS {
        let one_of = |choices: [&str; 2]| Shape::Text(choices.map(str::to_owned).into());
        let shape = match field {
            "compositeDeletePolicy" => one_of(["Foreground", "Background"]),
            "compositionUpdatePolicy" => one_of(["Automatic", "Manual"]),
            RESOURCE_REFS => Shape::List(Box::new(Shape::Any)),
            _ => Shape::Map(Box::new(Shape::Any)),
        };
        let mut value: Value = object["spec"][field].clone();
        if !value.is_null() {
            shape.conform(&mut value, &format!("spec.{field}"), &mut diagnostics);
        }
    }
    diagnostics
        .into_iter()
        .map(|diagnostic| claim.error(diagnostic))
        .collect()
}
