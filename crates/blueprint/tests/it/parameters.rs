//! The schema of a claim's `spec.parameters`.

use rig::platform::{places, undisturbed, warnings, yaml};
use rig::{Cloud, Rig};
use serde_json::{Value, json};
use slipway_api::merge;

const SCHEMA: &str = "
    required: [name]
    properties:
      name: {type: string, pattern: '^[a-z]+$', minLength: 2, maxLength: 5, description: What to call it.}
      size: {type: integer, minimum: -1, maximum: 9, default: 3}
      ratio: {type: number, maximum: 0.5}
      tier: {type: string, enum: [gold, tin], default: tin, immutable: true}
      ranges: {type: array, maxItems: 2, items: {type: string, format: cidr}}
      flags: {type: object, additionalProperties: {type: boolean}}
      peer: {properties: {id: {type: string, immutable: true}, address: {type: string, format: ipv4}}}";

/// A blueprint of one object, whose spec is the claim's parameters.
fn rig(schema: Value, parameters: &str) -> Rig {
    let template = json!({"apiVersion": "example/v1", "kind": "Thing", "spec": {"of": "{{claim.spec.parameters}}"}});
    let mut rig = Rig::new(Cloud::Aro);
    rig.hub.input = json!({"blueprint": {"stages": ["Only"], "resources": [{"name": "it", "stage": "Only", "template": template}]}});
    merge(&mut rig.hub.input, json!({"parameters": schema}));
    rig.edit_spec(json!({"parameters": yaml(parameters)}));
    rig
}

fn placed(rig: &Rig) -> &Value {
    &rig.get("it")["spec"]["of"]
}

#[test]
fn parameters_reach_templates_with_their_types_and_defaults() {
    let rig = rig(
        yaml(SCHEMA),
        "{name: abc, ratio: 0.25, ranges: [10.0.0.0/8], flags: {a: true}}",
    )
    .built();
    assert_eq!(
        *placed(&rig),
        yaml(
            "{name: abc, ratio: 0.25, ranges: [10.0.0.0/8], flags: {a: true}, size: 3, tier: tin}"
        )
    );
}

#[test]
fn a_claim_that_breaks_the_schema_is_refused_at_its_field() {
    for (parameters, field, words) in [
        ("{}", "name", "set it (What to call it)"),
        ("{name: ABC}", "name", "matches ^[a-z]+$"),
        (r#"{name: "abc\n"}"#, "name", "matches"),
        ("{name: a}", "name", "at least 2 characters"),
        ("{name: abcdef}", "name", "at most 5 characters"),
        ("{name: 12}", "name", "put the value in quotes"),
        ("{name: ab, size: -2}", "size", "at least -1"),
        ("{name: ab, size: 1.5}", "size", "must be a whole number"),
        ("{name: ab, ratio: 1}", "ratio", "at most 0.5"),
        ("{name: ab, tier: lead}", "tier", "use one of gold, tin"),
        (
            "{name: ab, ranges: [10.0.0.0/8, 10.0.0.1/8]}",
            "ranges[1]",
            "first address",
        ),
        (
            "{name: ab, ranges: [1.0.0.0/8, 2.0.0.0/8, 3.0.0.0/8]}",
            "ranges",
            "at most 2 items",
        ),
        ("{name: ab, flags: {a: 1}}", "flags.a", "true or false"),
        (
            "{name: ab, peer: {address: 1.2.3}}",
            "peer.address",
            "an IPv4 address",
        ),
        ("{name: ab, sise: 1}", "sise", "write size instead"),
    ] {
        let diagnostics = rig(yaml(SCHEMA), parameters).refusal();
        assert_eq!(
            Vec::from_iter(diagnostics.iter().map(|diagnostic| &diagnostic.field)),
            [&format!("spec.parameters.{field}")]
        );
        assert!(
            diagnostics[0].to_string().contains(words),
            "{}",
            diagnostics[0]
        );
    }
}

#[test]
fn a_mistaken_schema_is_refused_at_its_keyword() {
    for (property, keyword) in [
        ("{}", "type"),
        ("{type: strng}", "type"),
        ("{type: string, oneOf: []}", "oneOf"),
        ("{type: string, minimum: 1}", "minimum"),
        ("{type: integer, minimum: '1'}", "minimum"),
        ("{type: string, pattern: '('}", "pattern"),
        ("{type: string, pattern: '(a{999}){999}'}", "pattern"),
        ("{type: string, format: email}", "format"),
        ("{type: integer, default: many}", "default"),
        ("{type: string, enum: [a], default: b}", "default"),
        ("{type: string, enum: [a, 1]}", "enum[1]"),
        (
            "{properties: {b: {type: string}}, required: [c]}",
            "required[0]",
        ),
        (
            "{properties: {}, additionalProperties: true}",
            "additionalProperties",
        ),
        (
            "{type: array, items: {type: string, immutable: true}}",
            "items",
        ),
    ] {
        let diagnostics = rig(json!({"properties": {"a": yaml(property)}}), "{}").refusal();
        let fields = Vec::from_iter(diagnostics.iter().map(|diagnostic| &diagnostic.field));
        assert_eq!(
            fields,
            [&format!("input.parameters.properties.a.{keyword}")],
            "{property}"
        );
    }
    assert_eq!(
        rig(yaml("type: string"), "{}").refusal()[0].field,
        "input.parameters.type"
    );
}

#[test]
fn a_templates_path_is_checked_against_the_schema() {
    let mut rig = rig(yaml(SCHEMA), "name: ab");
    rig.hub.input["patches"] =
        yaml("it: {template: {spec: {of: '{{claim.spec.parameters.peer.adress}}'}}}");
    let diagnostics = rig.refusal();
    assert_eq!(
        (&*diagnostics[0].field, &*diagnostics[0].remedy),
        ("input.patches.it.template.spec.of", "write address instead")
    );
}

#[test]
fn an_immutable_number_is_read_back_from_the_record_to_its_last_digit() {
    for elevenths in 1..11 {
        let mut rig = rig(
            yaml("properties: {ratio: {type: number, immutable: true}}"),
            "{}",
        );
        rig.edit_spec(json!({"parameters": {"ratio": f64::from(elevenths) / 11.0}}));
        assert_eq!(rig.built().condition("Accepted").0, "True");
    }
}

#[test]
fn a_cluster_keeps_what_is_immutable_and_what_a_stricter_schema_would_refuse() {
    let mut rig = rig(yaml(SCHEMA), "{name: abcde, peer: {id: first}}").built();
    merge(
        &mut rig.hub.input["parameters"]["properties"],
        yaml("{name: {maxLength: 3}, tier: {default: gold}}"),
    );
    rig.edit_spec(yaml("parameters: {peer: null}"));
    assert_eq!(
        places(&undisturbed(&mut rig)),
        [("spec.parameters.name", "OutOfPolicy")]
    );

    for (edit, field, code) in [
        ("tier: gold", "spec.parameters.tier", "FixedField"),
        (
            "peer: {id: second}",
            "spec.parameters.peer.id",
            "FixedField",
        ),
        ("name: abcd", "spec.parameters.name", "InvalidParameter"),
    ] {
        let mut edited = rig.clone();
        edited.edit_spec(json!({"parameters": yaml(edit)}));
        assert_eq!(places(&edited.refusal()), [(field, code)]);
    }
    rig.edit_spec(yaml("parameters: {name: abc, size: 4}"));
    assert_eq!(warnings(&mut rig), []);
    assert_eq!(
        *placed(&rig),
        yaml("{name: abc, size: 4, tier: tin, peer: {id: first}}")
    );
}

#[test]
fn without_a_schema_parameters_are_free_form_and_text_stays_text() {
    let parameters = r#"{a: "{{settings.installation}}\n- b: ${c}", deep: [{er: 1.5}]}"#;
    let mut read = rig(Value::Null, parameters).built();
    assert_eq!(
        (placed(&read).clone(), warnings(&mut read)),
        (yaml(parameters), vec![])
    );

    let mut unread = Rig::new(Cloud::Rosa);
    unread.edit_spec(yaml("parameters: {a: b}"));
    assert_eq!(
        places(&warnings(&mut unread)),
        [("spec.parameters", "UnusedField")]
    );
}

#[test]
fn no_default_reaches_into_a_value_that_is_immutable() {
    let schema = |inner: &str| {
        yaml(&format!(
            "properties: {{all: {{immutable: true, properties: {inner}}}}}"
        ))
    };
    let mut rig = rig(schema("{a: {type: integer, default: 1}}"), "all: {}").built();
    rig.hub.input["parameters"] =
        schema("{a: {type: integer, default: 2}, b: {type: integer, default: 2}}");
    assert_eq!(
        (undisturbed(&mut rig), placed(&rig)),
        (vec![], &yaml("all: {a: 1}"))
    );
}

#[test]
fn parameters_cannot_outgrow_the_record() {
    let large = json!({"text": "x".repeat(64 << 10)}).to_string();
    assert_eq!(
        rig(Value::Null, &large).refusal_codes(),
        ["ParametersTooLarge"]
    );
}
