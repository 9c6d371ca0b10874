//! `validate` and `plan` write all objects in one sweep. That must come to what repeated
//! reconciling does.

use std::collections::BTreeMap;

use serde_json::Value;
use slipway::simulator::{self, Age, Batch, Located, Secrets, Sources};
use slipway_manifest as manifest;
use slipway_wire as wire;
use testkit::repo;

fn sources(files: &[&str]) -> Sources {
    let mut sources = Sources::default();
    for file in files {
        let text = std::fs::read_to_string(repo::path(format!("examples/{file}.yaml"))).unwrap();
        for document in manifest::parse(&text).unwrap() {
            assert!(sources.add(Located::new(file, document), None).is_ok());
        }
    }
    sources
}

/// Without what only `render` adds, hides or makes up otherwise.
fn comparable(mut object: Value) -> Value {
    let made_up = serde_json::json!({
        "metadata": {"annotations": {"crossplane.io/composition-resource-name": null}},
        "data": null,
        "stringData": null,
    });
    slipway_api::merge(&mut object, made_up);
    object
}

#[test]
fn one_sweep_gives_the_objects_of_a_whole_build_and_a_second_changes_none() {
    let engine = slipway_clouds::engine();
    for files in [
        &[
            "settings",
            "aro",
            "rosa",
            "claims/rosa-production",
            "claims/rosa-classic",
            "claims/aro-hardened",
        ][..],
        &[
            "settings",
            "claims/rosa-egress-zero",
            "claims/aro-existing-network",
        ],
        &["settings", "sign-on/keycloak", "sign-on/entra-id"],
        &[
            "claims/rosa-regulated/settings",
            "claims/rosa-regulated/claim",
        ],
        &[
            "settings",
            "compositions/transit-gateway/composition",
            "compositions/transit-gateway/claim",
        ],
        &[
            "settings",
            "compositions/hub-and-spoke/composition",
            "compositions/hub-and-spoke/claim",
        ],
    ] {
        let sources = sources(files);
        let batch = Batch::new(&engine, &sources, Secrets::MadeUp);
        assert!(!sources.claims.is_empty());
        for claim in &sources.claims {
            let built = simulator::render(&engine, &sources, claim).unwrap().objects;
            let built = built
                .into_iter()
                .filter(|it| it.stage.is_some())
                .map(|it| (it.key, comparable(it.object)));
            let preview = batch.of_new(claim, Age::New).unwrap();
            let swept = preview
                .desired
                .iter()
                .map(|(key, it)| (key.clone(), comparable(wire::decode(it.bytes()).unwrap())));
            assert_eq!(
                BTreeMap::from_iter(swept),
                BTreeMap::from_iter(built),
                "{}",
                claim.source.file
            );

            let again = batch.of_edit(claim, &preview).unwrap();
            assert!(
                again.desired == preview.desired && again.warnings.is_empty(),
                "{}: {:?}",
                claim.source.file,
                again.warnings
            );
        }
    }
}
