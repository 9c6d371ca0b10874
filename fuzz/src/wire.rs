//! Any bytes, as a `Struct` and as each object of a request.

#![no_main]

use std::sync::LazyLock;

use jiff::Timestamp;
use prost::Message;
use serde_json::json;
use slipway::simulator::{Simulator, cloud};
use slipway_clouds::KINDS;
use slipway_engine::Engine;
use slipway_wire as wire;
use slipway_wire::proto::RunFunctionRequest;

static ENGINE: LazyLock<Engine> = LazyLock::new(slipway_clouds::engine);

/// A settled cluster of one zone, since the size of the request sets the fuzzer's pace.
static SETTLED: LazyLock<RunFunctionRequest> = LazyLock::new(|| {
    let (kind, input) = (KINDS[1], json!({"settings": {"installation": "hub"}}));
    let blueprint = ENGINE
        .blueprint_of(kind, input.clone())
        .expect("the built-in blueprint compiles");
    let mut hub = Simulator::new(
        kind.api(),
        "team",
        "prod",
        json!({"region": "us-east-2", "zones": ["use2-az1"]}),
        input,
    );
    let reconciles = (0..20).map(|_| {
        cloud::answer_all(&mut hub, &blueprint);
        hub.reconcile(&ENGINE)
            .expect("the request is sound")
            .request
    });
    reconciles.last().expect("there were reconciles")
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((place, object)) = bytes.split_first() else {
        return;
    };
    if let Ok(read) = wire::decode(object) {
        assert_eq!(wire::decode(&wire::encode(&read)), Ok(read));
        // prost stops at a depth of 100 messages, which is 33 objects.
        if let Err(error) = prost_types::Struct::decode(object) {
            assert!(
                error.to_string().contains("recursion limit"),
                "prost refuses what was read: {error}"
            );
        }
    }
    if let Ok(request) = RunFunctionRequest::decode(object) {
        let _ = ENGINE.run(&request, Timestamp::UNIX_EPOCH);
    }

    // Appended fields win over the earlier ones, so the rest of the object stays as it was.
    let mut request = SETTLED.clone();
    let observed = request.observed.as_mut().expect("it has an observed state");
    let key =
        ["workspace", "record", "vpc", "inputs", "workspace-uses-vpc"].get(usize::from(*place));
    let target = match key {
        Some(key) => observed.resources.get_mut(*key),
        None => observed.composite.as_mut().filter(|_| *place == 5),
    };
    if let Some(target) = target {
        target.resource = Some([target.bytes(), object].concat().into());
        let _ = ENGINE.run(&request, Timestamp::UNIX_EPOCH);
    }
});
