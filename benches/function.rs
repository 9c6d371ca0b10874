//! What one call costs the function, from the request's bytes to the response's, without the network.

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use bytes::Bytes;
use prost::Message;
use serde_json::json;
use slipway::compose::{Composer, Verdict};
use slipway::layout::KINDS;
use slipway::offline::{Hub, cloud};
use slipway::wire::proto::RunFunctionRequest;

const ROUNDS: usize = 30;
const CALLS_A_ROUND: u32 = 100;

fn main() -> Result<(), Box<dyn Error>> {
    let (composer, kind) = (Composer::default(), KINDS[1].profile());
    let input =
        json!({"settings": {"installation": "hub", "gitops": {"repository": {"url": "https://git.example/x"}}}});
    let blueprint = composer.catalog.blueprint_of(kind, input.clone()).map_err(|faults| format!("{faults:?}"))?;
    let mut hub = Hub::new(kind.api, "team", "prod", json!({"region": "us-east-2"}), input);
    for _ in 0..20 {
        hub.reconcile(&composer)?;
        cloud::answer_all(&mut hub, &blueprint);
    }
    let settled = hub.reconcile(&composer)?;
    assert!(matches!(settled.answer.verdict, Verdict::Composed { .. }) && hub.composite["status"]["phase"] == "Ready");

    println!("A settled ROSA claim in three zones, {} objects:", hub.observed().len());
    measure("first call, requirements only", &composer, &hub.request())?;
    measure("second call, the whole pass", &composer, &settled.request)
}

fn measure(name: &str, composer: &Composer, request: &RunFunctionRequest) -> Result<(), Box<dyn Error>> {
    let bytes = Bytes::from(request.encode_to_vec());
    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        let started = Instant::now();
        for _ in 0..CALLS_A_ROUND {
            let request = RunFunctionRequest::decode(black_box(bytes.clone()))?;
            black_box(composer.run(&request)?.response.encode_to_vec());
        }
        rounds.push(started.elapsed() / CALLS_A_ROUND);
    }
    rounds.sort();
    println!("  {name}: median {:.0?}, best {:.0?} ({} KB request)", rounds[ROUNDS / 2], rounds[0], bytes.len() / 1000);
    Ok(())
}
