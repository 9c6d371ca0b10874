//! Input that is too large, too deep or not protobuf.

use jiff::Timestamp;
use rig::{Cloud, ENGINE, Rig};
use serde_json::{Value, json};
use slipway_api::Reason;
use slipway_engine::{MAX_RESPONSE_BYTES, Verdict};
use slipway_wire::proto::{Resource, State};
use slipway_wire::{self as wire, WireError};

fn with_copies(count: usize, value: &str, text: &str) -> Rig {
    let items: Vec<Value> = (0..count)
        .map(|index| json!({"key": format!("k{index}")}))
        .collect();
    let template = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "x"}, "data": {"value": value}});
    let entry = json!({"name": "copy", "stage": "Only", "forEach": "settings.custom.items", "template": template});
    let mut rig = Rig::new(Cloud::Rosa);
    rig.hub.input = json!({"settings": {"custom": {"items": items, "text": text}}, "blueprint": {"stages": ["Only"], "resources": [entry]}});
    rig
}

#[track_caller]
fn assert_refused(mut rig: Rig, words: &str) {
    let response = rig.settle().answer.response;
    assert!(prost::Message::encoded_len(&response) < MAX_RESPONSE_BYTES);
    let (status, _, message) = rig.condition("Accepted");
    assert!(status == "False" && message.contains(words), "{message}");
}

#[test]
fn a_blueprint_that_expands_too_far_is_refused() {
    assert_refused(with_copies(2001, "", ""), "expands past 2000 objects");
    assert_refused(
        with_copies(1001, "", ""),
        "with its Usages, the blueprint expands past 2000 objects",
    );
    assert_refused(
        with_copies(
            1,
            &"{{settings.custom.text}}".repeat(100),
            &"x".repeat(500_000),
        ),
        "expands past 16 MiB",
    );
    assert_refused(
        with_copies(1, "", &"x".repeat(1 << 20)),
        "larger than 1 MiB",
    );
}

#[test]
fn a_response_that_would_pass_4_mib_is_refused() {
    assert_refused(
        with_copies(9, "{{settings.custom.text}}", &"x".repeat(500_000)),
        "Crossplane takes at most 4194304",
    );

    let rig = Rig::new(Cloud::Aro);
    let mut request = rig.hub.request();
    let theirs = Resource::new(wire::encode(
        &json!({"data": "x".repeat(MAX_RESPONSE_BYTES)}),
    ));
    request.desired = Some(State {
        composite: None,
        resources: [("theirs".to_owned(), theirs)].into(),
    });
    let answer = rig.hub.call(&ENGINE, request).unwrap().answer;
    assert!(
        matches!(answer.verdict, Verdict::Refused(diagnostics) if diagnostics[0].reason == Reason::ResponseTooLarge)
    );
    assert!(prost::Message::encoded_len(&answer.response) < 10_000);
}

#[test]
fn deep_nesting_is_refused() {
    let mut rig = Rig::settled(Cloud::Aro);
    rig.edit_settings(json!({"custom": (0..100).fold(json!(1), |inner, _| json!({"a": inner}))}));
    assert_refused(rig, "nested more than 64 levels deep");
}

#[test]
fn a_claim_that_is_too_large_is_its_owners_fault_and_is_refused_in_one_sentence() {
    let many = |count: usize| Value::from_iter((0..count).map(|n| (format!("k{n}"), "v")));
    for (spec, field, code) in [
        (
            json!({"parameters": (0..33).fold(json!(1), |inner, _| json!({"a": inner}))}),
            "spec.parameters",
            "TooDeep",
        ),
        (
            json!({"parameters": {"list": vec![0; 700_000]}}),
            "spec.parameters",
            "ParametersTooLarge",
        ),
        (
            json!({"fleetLabels": many(55_000)}),
            "spec.fleetLabels",
            "TooLarge",
        ),
        (
            json!({"tags": {"k".repeat(1 << 20): "v"}}),
            "spec.tags",
            "TooLarge",
        ),
    ] {
        let mut rig = Rig::settled(Cloud::Rosa);
        rig.edit_spec(spec);
        let diagnostics = rig.refusal();
        assert_eq!(
            Vec::from_iter(
                diagnostics
                    .iter()
                    .map(|diagnostic| (diagnostic.field.as_str(), diagnostic.reason.as_str()))
            ),
            [(field, code)]
        );
    }
}

#[test]
fn an_object_that_is_not_protobuf_fails_the_call_instead_of_looking_absent() {
    let mut rig = Rig::settled(Cloud::Aro);
    let request = rig.reconcile().request;
    let mut cut = request.clone();
    let workspace = cut
        .observed
        .as_mut()
        .unwrap()
        .resources
        .get_mut("workspace")
        .unwrap();
    workspace.resource = Some(
        workspace.bytes()[..workspace.bytes().len() - 9]
            .to_vec()
            .into(),
    );
    assert_eq!(
        ENGINE.run(&cut, Timestamp::UNIX_EPOCH).err(),
        Some(WireError::Malformed)
    );
    assert!(ENGINE.run(&request, Timestamp::UNIX_EPOCH).is_ok());
}

#[test]
fn an_empty_request_is_refused() {
    let verdict = ENGINE
        .run(&Default::default(), Timestamp::UNIX_EPOCH)
        .unwrap()
        .verdict;
    assert!(
        matches!(verdict, Verdict::Refused(diagnostics) if diagnostics[0].reason == Reason::UnknownKind)
    );
}
