//! The page on the fields of the provider's kinds.

use serde_json::Value;
use slipway_api::fixed::plain_text;

use super::page::{Field, Page, fields};

const INTRODUCTION: &str = "\
This page lists the fields of [the provider's](provider.md) kinds, all in `slipway.crossplane.io/v1alpha1`.
`kubectl explain` shows the same text, and also the pattern that a value must match:

```sh
kubectl explain vaultpublication.spec.forProvider --recursive
```

In a path, `[]` stands for an item of a list. A required field inside an optional one is required only when the optional
one is set. Every kind but ProviderConfig also has the [common fields](#common-fields).";

/// The kinds differ only below these paths.
const OWN: [&str; 3] = [
    "spec.forProvider.",
    "spec.writeConnectionSecretToRef",
    "status.atProvider.",
];

const BOUNDS: [(&str, &str, &str); 5] = [
    ("minimum", "at least", ""),
    ("maximum", "at most", ""),
    ("maxLength", "at most", " characters"),
    ("maxItems", "at most", " items"),
    ("maxProperties", "at most", " keys"),
];

fn rules(field: &Field<'_>) -> String {
    let required = field.is_required.then(|| "required".to_owned());
    let default = field
        .schema
        .get("default")
        .filter(|value| !value.is_object() && !value.is_null());
    let default = default.map(|value| format!("default `{}`", plain_text(value)));
    let bounds = BOUNDS.iter().filter_map(|(keyword, relation, unit)| {
        Some(format!(
            "{relation} {}{unit}",
            field.schema[keyword].as_f64()?
        ))
    });
    required
        .into_iter()
        .chain(default)
        .chain(bounds)
        .collect::<Vec<_>>()
        .join(", ")
}

fn table(page: &mut Page, schema: &Value, is_listed: impl Fn(&str) -> bool) {
    let listed = fields(schema, "")
        .into_iter()
        .filter(|field| field.path.contains('.') && is_listed(&field.path));
    let rows = listed.filter_map(|field| {
        Some(vec![
            field.name(),
            field.type_name(),
            rules(&field),
            field.meaning()?,
        ])
    });
    page.table(&["Field", "Type", "Rules", "Meaning"], rows);
}

#[test]
fn the_providers_fields_are_generated_from_its_crds() {
    let mut page = Page::new("Provider fields", INTRODUCTION);
    let is_own = |path: &str| OWN.iter().any(|prefix| path.starts_with(prefix));
    let mut managed = Value::Null;
    for crd in slipway_api::provider::crds() {
        let schema =
            serde_json::to_value(&crd.spec.versions[0].schema).unwrap()["openAPIV3Schema"].take();
        page.section(
            &crd.spec.names.kind,
            schema["description"].as_str().unwrap(),
        );
        if schema
            .pointer("/properties/spec/properties/forProvider")
            .is_some()
        {
            table(&mut page, &schema, is_own);
            managed = schema;
        } else {
            table(&mut page, &schema, |_| true);
        }
    }
    page.section(
        "Common fields",
        "These follow Crossplane's conventions for a managed resource.",
    );
    table(&mut page, &managed, |path| !is_own(&format!("{path}.")));
    page.check("provider-fields");
}
