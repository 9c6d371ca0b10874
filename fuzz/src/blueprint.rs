//! Any text, as a string in a template and as the YAML of a whole blueprint.

#![no_main]

use serde_json::{Value, json};
use slipway::simulator::{Simulator, cloud};
use slipway_clouds::KINDS;
use slipway_manifest as manifest;

fn compose(blueprint: Value) {
    let (engine, kind) = (slipway_clouds::engine(), KINDS[1]);
    let custom = json!({"items": [{"key": "a"}, {"key": "b"}], "map": {"a": 1}});
    let input =
        json!({"settings": {"installation": "hub", "custom": custom}, "blueprint": blueprint});
    let Ok(compiled) = engine.blueprint_of(kind, input.clone()) else {
        return;
    };
    let mut hub = Simulator::new(
        kind.api(),
        "team",
        "prod",
        json!({"region": "us-east-2"}),
        input,
    );
    for _ in 0..5 {
        // Only output that nests too deeply to be read back may fail.
        if let Err(error) = hub.reconcile(&engine) {
            return assert_eq!(error, slipway_wire::WireError::TooDeep);
        }
        cloud::answer_all(&mut hub, &compiled);
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    match manifest::parse_one(text) {
        Ok(blueprint) if blueprint.get("stages").is_some() => compose(blueprint),
        _ => {
            let entry = |name: &str, spec: &str| {
                let template = json!({"apiVersion": "example/v1", "kind": "Thing", "spec": spec});
                json!({"name": name, "stage": "Only", "forEach": "settings.custom.items", "template": template})
            };
            compose(
                json!({"stages": ["Only"], "resources": [entry("first", ""), entry("second", text)]}),
            );
        }
    }
});
