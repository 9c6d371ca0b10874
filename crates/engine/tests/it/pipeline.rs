//! Other steps of the pipeline.

use jiff::Timestamp;
use rig::{Cloud, ENGINE, Rig};
use serde_json::{Value, json};
use slipway_api::Reason;
use slipway_engine::Verdict;
use slipway_wire::proto::{Ready, Resource, RunFunctionRequest, State};
use slipway_wire::{decode, encode};

fn after_another_step(rig: &Rig, key: &str) -> RunFunctionRequest {
    let theirs = Resource {
        connection_details: [("token".to_owned(), "x".into())].into(),
        ..Resource::new(encode(
            &json!({"kind": "Theirs", "spec": {"null": null, "number": 1.5, "text": "{{x}}"}}),
        ))
    };
    let composite =
        json!({"metadata": {"labels": {"a": "b"}}, "status": {"custom": {"theirs": [1, null]}}});
    let composite = Resource {
        connection_details: theirs.connection_details.clone(),
        ..Resource::new(encode(&composite))
    };
    let desired = State {
        composite: Some(composite),
        resources: [(key.to_owned(), theirs)].into(),
    };
    RunFunctionRequest {
        desired: Some(desired),
        context: Some(encode(&json!({"key": "value"})).into()),
        ..rig.hub.request()
    }
}

#[test]
fn their_resources_status_and_context_pass_through_untouched() {
    let mut refused = Rig::settled(Cloud::Aro);
    refused.edit_spec(json!({"location": "westus"}));
    for rig in [Rig::new(Cloud::Aro), Rig::settled(Cloud::Aro), refused] {
        let request = after_another_step(&rig, "theirs");
        for response in [
            ENGINE
                .run(&request, Timestamp::UNIX_EPOCH)
                .unwrap()
                .response,
            rig.hub
                .call(&ENGINE, request.clone())
                .unwrap()
                .answer
                .response,
        ] {
            let (sent, got) = (request.desired.clone().unwrap(), response.desired.unwrap());
            assert_eq!(
                (&got.resources["theirs"], &response.context),
                (&sent.resources["theirs"], &request.context)
            );
            let (composite, theirs) = (got.composite.unwrap(), sent.composite.unwrap());
            let [got, sent]: [Value; 2] =
                [&composite, &theirs].map(|resource| decode(resource.bytes()).unwrap());
            assert_eq!(
                (&got["metadata"], &got["status"]["custom"]),
                (&sent["metadata"], &sent["status"]["custom"])
            );
            assert_eq!(
                (
                    composite.connection_details,
                    response.meta.unwrap().tag.as_str()
                ),
                (theirs.connection_details, "pretended")
            );
        }
    }
}

#[test]
fn readiness_is_not_declared_on_their_behalf() {
    let ready = |rig: &Rig, request| {
        rig.hub
            .call(&ENGINE, request)
            .unwrap()
            .answer
            .response
            .desired
            .unwrap()
            .composite
            .unwrap()
            .ready()
    };
    let (new, mut settled) = (Rig::new(Cloud::Aro), Rig::settled(Cloud::Aro));
    assert_eq!(
        ready(&new, after_another_step(&new, "theirs")),
        Ready::False
    );
    assert_eq!(
        ready(&settled, after_another_step(&settled, "theirs")),
        Ready::Unspecified
    );

    // A later step's object is observed, and is neither wanted by this one nor its to refuse.
    settled.hub.put(json!({"kind": "Later", "metadata": {"name": "x", "annotations": {"crossplane.io/composition-resource-name": "later"}}}));
    settled.hub.composite["spec"]["resourceRefs"]
        .as_array_mut()
        .unwrap()
        .push(json!({"kind": "Later", "name": "x"}));
    assert_eq!(ready(&settled, settled.hub.request()), Ready::Unspecified);
}

#[test]
fn a_key_that_an_earlier_step_uses_is_refused() {
    let rig = Rig::new(Cloud::Aro);
    for key in ["workspace", "record"] {
        let verdict = rig
            .hub
            .call(&ENGINE, after_another_step(&rig, key))
            .unwrap()
            .answer
            .verdict;
        assert!(
            matches!(&verdict, Verdict::Refused(diagnostics) if diagnostics[0].reason == Reason::KeyTaken),
            "{key}: {verdict:?}"
        );
    }
}
