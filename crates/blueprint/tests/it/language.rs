//! The blueprint language.

use rig::{Cloud, Rig};
use serde_json::{Value, json};

/// A blueprint of one stage, whose last entry `it` is a ConfigMap with these fields.
fn with_entry(fields: Value) -> Rig {
    let config_map = |name: &str| json!({"name": name, "stage": "Only", "template": {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "x"}}});
    let (mut many, mut off, mut it) = (config_map("many"), config_map("off"), config_map("it"));
    many["forEach"] = "settings.custom.items".into();
    many["template"]["data"] = json!({"n": "{{item.n}}"});
    off["when"] = false.into();
    slipway_api::merge(&mut it, fields);
    let mut secret = config_map("secret");
    secret["template"]["kind"] = "Secret".into();
    let custom = json!({"items": [{"key": "b", "n": 2}, {"key": "a", "n": 1}], "text": "x", "map": {"a": {"b": 1}}, "no": false, "a.b": "dotted"});
    let mut rig = Rig::new(Cloud::Rosa);
    rig.hub.input = json!({"settings": {"custom": custom}, "blueprint": {"stages": ["Only"], "resources": [many, off, secret, it]}});
    rig
}

fn with_value(expression: &str) -> Rig {
    with_entry(json!({"template": {"data": {"value": expression}}}))
}

#[test]
fn expressions_give_typed_values_or_leave_the_field_out() {
    for (expression, expected) in [
        ("{{layout.hostPrefix}}", json!(23)),
        (
            "/{{layout.hostPrefix}} {{ settings.custom.no }}",
            json!("/23 false"),
        ),
        ("{{settings.custom.map}}", json!({"a": {"b": 1}})),
        ("{{settings.custom.[a.b]}}", json!("dotted")),
        ("{{layout.zones.[1].key}}", json!("use2-az2")),
        ("{{claim.namespace}}/{{claim.name}}", json!("team-a/prod")),
        (r"\{{claim.name}} }}", json!("{{claim.name}} }}")),
        ("", json!("")),
        ("{{claim.spec.podCidr}}", Value::Null),
        ("a-{{claim.spec.podCidr}}", Value::Null),
        (
            r#"{{default claim.spec.podCidr settings.custom.no "}}"}}"#,
            json!(false),
        ),
        (r#"{{default claim.spec.podCidr "}}"}}"#, json!("}}")),
        (r#"{{if (eq claim.kind "Rosa") 1 2}}"#, json!(1)),
        ("{{if settings.custom.no 1}}", Value::Null),
        (
            "{{and settings.custom.text (not settings.custom.no)}}",
            json!(true),
        ),
        ("{{or settings.custom.no claim.spec.podCidr}}", json!(false)),
        (r#"{{concat settings.custom.text "-" 1}}"#, json!("x-1")),
        (
            "{{concat resources.many.[*].data.n claim.spec.zones [3]}}",
            json!([2, 1, 3]),
        ),
        (
            r#"{{merge settings.custom.map claim.spec.workers {"a": {"c": 2}}}}"#,
            json!({"a": {"b": 1, "c": 2}}),
        ),
        ("{{toJson settings.custom.map}}", json!(r#"{"a":{"b":1}}"#)),
        ("{{base64 settings.custom.text}}", json!("eA==")),
        (
            r#"{{map claim.name (list 1 claim.spec.podCidr claim.namespace) "b" true}}"#,
            json!({"prod": [1, "team-a"], "b": true}),
        ),
        (
            r#"{{replace "a.b.c" "." settings.custom.text}}"#,
            json!("axbxc"),
        ),
        (r#"{{replace claim.spec.podCidr "." "-"}}"#, Value::Null),
        (
            r#"{{before (after "https://api.example:6443/" "://") ":"}}"#,
            json!("api.example"),
        ),
        (r#"{{after (before "whole" "/") "/"}}"#, json!("whole")),
        (r#"{{truncate "zürich" 2}}"#, json!("zü")),
        ("{{resources.many.[a].data.n}}", json!(1)),
        ("{{resources.off.status.anything}}", Value::Null),
    ] {
        assert_eq!(
            with_value(expression).built().get("it")["data"]["value"],
            expected,
            "{expression}"
        );
    }
}

#[test]
fn a_default_does_not_stand_in_for_a_value_that_is_only_late() {
    let mut rig = with_value(r#"{{default resources.many.[a].status.late "early"}}"#);
    rig.settle();
    assert_eq!(
        (rig.has("it"), rig.condition("OnlyReady").2),
        (
            false,
            "it waits for the value of data.value. Nobody needs to act."
        )
    );
}

#[test]
fn when_is_asked_for_each_item_and_labels_keep_the_engines_marks() {
    let metadata =
        json!({"labels": r#"{{merge {"own": "x", "slipway.crossplane.io/stage": "forged"} }}"#});
    let rig = with_entry(
        json!({"forEach": "settings.custom.items", "when": "eq item.n 1", "template": {"metadata": metadata}}),
    )
    .built();
    let labels = &rig.get("it.a")["metadata"]["labels"];
    assert_eq!(
        (
            rig.has("it.b"),
            labels["own"].as_str(),
            labels["slipway.crossplane.io/stage"].as_str()
        ),
        (false, Some("x"), Some("Only"))
    );
}

#[test]
fn mistakes_are_refused_with_their_place_before_anything_is_composed() {
    let value = |expression: &str| (with_value(expression), "template.data.value");
    for ((mut rig, place), words) in [
        (value("{{settings.vault.mont}}"), "write mount instead"),
        (value("{{layout.zones.first}}"), "name a position"),
        (value("{{setings.tags}}"), "write settings instead"),
        (
            value("{{resources.mny.[*].status.id}}"),
            "write many instead",
        ),
        (
            value("{{resources.many.status.id}}"),
            "does not say which one",
        ),
        (value("{{resources.off.[*].status.id}}"), "has no forEach"),
        (value("{{item.key}}"), "give the entry a forEach"),
        (value("{{inputs.password}}"), "inputs are secret"),
        (value("{{resources.secret.data.x}}"), "is a Secret"),
        (value("{{settings.custom.this}}"), "cannot use `this`"),
        (
            value("{{#if claim.name}}x{{/if}}"),
            "blueprints do not have",
        ),
        (value("{{> partial}}"), "blueprints do not have"),
        (value("{{claim.name"), "not a valid expression"),
        (value("{{upper claim.name}}"), "there is no helper"),
        (value("{{not 1 2}}"), "give it 1"),
        (value("{{default a=1}}"), "no named arguments"),
        (
            value(&format!(
                "{{{{not {}1{}}}}}",
                "(not ".repeat(100),
                ")".repeat(100)
            )),
            "32 opening brackets",
        ),
        (
            (
                with_entry(json!({"when": "resources.many.[a].data.n"})),
                "when",
            ),
            "would decide what exists",
        ),
        (
            (with_entry(json!({"forEach": "layout.region"})), "forEach"),
            "does not give a list",
        ),
        (
            (with_entry(json!({"after": ["nothing"]})), "after[0]"),
            "there is no entry or stage",
        ),
        (
            (with_entry(json!({"stage": "only"})), "stage"),
            "write Only instead",
        ),
        ((with_entry(json!({"name": "record"})), "name"), "is taken"),
        (
            (with_entry(json!({"name": "a-uses-b"})), "name"),
            "cannot name an entry",
        ),
        (
            (with_entry(json!({"hold": true})), "hold"),
            "write holds instead",
        ),
        (
            (
                with_entry(json!({"template": {"metadata": {"name": "mine"}}})),
                "template.metadata",
            ),
            "leave the name",
        ),
        (
            (
                with_entry(json!({"template": {"kind": "{{claim.kind}}"}})),
                "template.kind",
            ),
            "without expressions",
        ),
        (
            (
                with_entry(json!({"template": {"data": {"{{claim.name}}": 1}}})),
                "template.data.{{claim.name}}",
            ),
            "a key cannot hold",
        ),
        (
            (
                with_entry(json!({"after": ["many"], "before": ["many"]})),
                "",
            ),
            "each waits for the next to be ready: many, it, many",
        ),
        (
            (
                with_entry(json!({"after": ["many"], "holds": true, "outlives": ["many"]})),
                "",
            ),
            "each must be deleted before the next: many, it, many",
        ),
    ] {
        let diagnostics = rig.refusal();
        assert_eq!(diagnostics.len(), 1, "{diagnostics:?}");
        assert_eq!(
            diagnostics[0].field,
            format!("input.blueprint.resources[3].{place}").trim_end_matches('.')
        );
        assert!(
            diagnostics[0].to_string().contains(words),
            "{}",
            diagnostics[0]
        );
    }
}

#[test]
fn a_value_of_the_wrong_type_is_refused_with_its_place() {
    for (expression, words) in [
        ("a{{settings.custom.map}}", "a map cannot stand inside text"),
        ("{{base64 settings.custom.map}}", "base64 takes a string"),
        ("{{merge settings.custom.text}}", "merge takes maps"),
        (
            "{{resources.many.[c].data.n}}",
            "many has no item with the key \"c\"",
        ),
    ] {
        let mut rig = with_value(expression);
        rig.settle();
        let diagnostic = &rig.refusal()[0];
        assert!(
            diagnostic.field.ends_with("[3].template.data.value")
                && diagnostic.message.contains(words),
            "{diagnostic}"
        );
    }
    for items in [
        json!([{"key": "a"}, {"key": "a"}]),
        json!([{"key": "A.b"}]),
        json!([1]),
        json!("a"),
    ] {
        let mut rig = with_value("x");
        rig.hub.input["settings"]["custom"]["items"] = items;
        assert_eq!(
            rig.refusal()[0].field,
            "input.blueprint.resources[0].forEach"
        );
    }
}

#[test]
fn an_added_network_resource_gates_the_workspace_and_is_held_by_it() {
    let mut rig = Rig::new(Cloud::Aro).with_input(
        r#"
        patches: {network: {template: {spec: {forProvider: {tags: null, flowTimeoutInMinutes: 10}}}}}
        resources:
          - {name: peering, stage: Network, template: {apiVersion: example/v1, kind: Peering, spec: {of: "{{resources.network.status.atProvider.id}}"}}}
        "#,
    );
    for _ in 0..10 {
        rig.providers(|key| key != "peering");
        rig.reconcile();
    }
    assert_eq!((rig.has("peering"), rig.has("workspace")), (true, false));
    let rig = rig.built();
    let network = &rig.get("network")["spec"]["forProvider"];
    assert_eq!(
        (
            rig.has("workspace-uses-peering"),
            &network["flowTimeoutInMinutes"],
            &network["tags"]["slipway-owner"]
        ),
        (true, &json!(10), &Value::Null)
    );
}

#[test]
fn faults_of_the_input_name_its_fields() {
    for (input, field) in [
        ("patches: {vcp: {}}", "input.patches.vcp"),
        (
            "patches: {vpc: {template: {spec: '{{nope}}'}}}",
            "input.patches.vpc.template.spec",
        ),
        (
            "patches: {public-subnet: {template: {spec: {deletionPolicy: Orphan}}}}",
            "input.patches.public-subnet.template.spec.deletionPolicy",
        ),
        ("omit: [vcp]", "input.omit[0]"),
        ("blueprint: aro", "input.blueprint"),
        ("kind: Resources", "input.kind"),
        ("resource: []", "input.resource"),
    ] {
        assert_eq!(
            Rig::new(Cloud::Rosa).with_input(input).refusal()[0].field,
            field
        );
    }
}

#[test]
fn the_ignored_pull_secret_cannot_be_read_by_a_template() {
    let mut rig = Rig::new(Cloud::Aro)
        .with_input("patches: {network: {template: {spec: {x: '{{claim.spec.pullSecret}}'}}}}");
    assert_eq!(rig.refusal_codes(), ["InvalidBlueprint"]);
}

#[test]
fn braces_in_a_literal_are_refused_and_the_remedy_works() {
    for expression in [
        r#"{{merge layout.tags {"Name": "{{identity.name}}"} }}"#,
        r#"{{merge layout.tags {"{{identity.name}}": "owned"} }}"#,
        r#"{{default claim.spec.domain "{{claim.name}}"}}"#,
        r#"{{concat ["{{claim.name}}"] [1]}}"#,
    ] {
        let diagnostics = with_value(expression).refusal();
        assert!(
            diagnostics[0].message.contains("a literal holds {{")
                && diagnostics[0].remedy.contains("(map "),
            "{diagnostics:?}"
        );
    }
    let rig = with_value(r#"{{merge layout.tags (map "Name" identity.name)}}"#).built();
    let tags = &rig.get("it")["data"]["value"];
    assert!(
        tags["Name"] == rig.record()["identity"]["name"] && tags["slipway-owner"].is_string(),
        "{tags}"
    );
}

#[test]
fn a_helper_refuses_what_would_be_wrong_or_without_bound() {
    let doubled = (0..4).fold("layout.tags.slipway-owner".to_owned(), |inner, _| {
        format!(r#"(replace {inner} "a" "{}")"#, "a".repeat(100))
    });
    for (expression, words) in [
        (r#"{{map "a" 1 "b"}}"#, "map is given 3 arguments"),
        (r#"{{map "a" claim.spec.podCidr}}"#, "is absent"),
        ("{{map 1 2}}", "must be a string"),
        (r#"{{truncate claim.name "2"}}"#, "whole number"),
        (r#"{{before layout.tags "a"}}"#, "must be a string"),
        (&format!("{{{{toJson {doubled}}}}}"), "expands past"),
    ] {
        let diagnostics = with_value(expression).refusal();
        assert!(
            diagnostics[0].message.contains(words),
            "{expression}: {diagnostics:?}"
        );
    }
}

/// These keys are in the names of objects, so they can never change.
#[test]
fn for_each_takes_strings_and_makes_a_key_of_each() {
    let template = json!({"data": {"item": "{{item}}", "key": "{{item.key}}", "n": "{{resources.many.[item.key].data.n}}"}});
    let mut rig = with_entry(json!({"forEach": "settings.custom.strings", "template": template}));
    let long = "arn:aws:iam::111122223333:policy/uses/a-very-long-name-for-a-policy";
    rig.hub.input["settings"]["custom"]["strings"] =
        json!(["plain", "10.0.0.0/8", "10.0.0.0/8", "Plain", "", long]);
    rig.hub.input["blueprint"]["resources"][0]["forEach"] = "settings.custom.strings".into();
    rig.hub.input["blueprint"]["resources"][0]["template"]["data"]["n"] = "<{{item}}>".into();
    let rig = rig.built();
    let digest = |text: &str| {
        format!(
            "{:016x}",
            u64::from_be_bytes(
                <sha2::Sha256 as sha2::Digest>::digest(text)[..8]
                    .try_into()
                    .unwrap()
            )
        )
    };
    for (item, start) in [
        ("10.0.0.0/8", "10-0-0-0-8-"),
        ("Plain", "plain-"),
        ("", ""),
        (long, "arn-aws-iam-111122223333-"),
    ] {
        let key = format!("{start}{}", digest(item));
        assert_eq!(
            rig.get(&format!("it.{key}"))["data"],
            json!({"item": item, "key": key, "n": format!("<{item}>")})
        );
    }
    assert_eq!(rig.get("it.plain")["data"]["key"], "plain");
}
