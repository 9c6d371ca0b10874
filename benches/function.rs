//! What one call costs the function, from the request's bytes to the response's, without the network.

use std::error::Error;
use std::hint::black_box;
use std::io::Read;
use std::time::Instant;

use bytes::Bytes;
use flate2::read::GzDecoder;
use prost::Message;
use slipway::compose::{Composer, Verdict};
use slipway::wire::proto::RunFunctionRequest;

/// A settled ROSA claim in three zones, as a real Crossplane sent it.
const SETTLED: &[u8] = include_bytes!("../tests/fixtures/v0.1/rosa.request.binpb.gz");
const ROUNDS: usize = 30;
const CALLS_A_ROUND: u32 = 100;

fn main() -> Result<(), Box<dyn Error>> {
    let mut bytes = Vec::new();
    GzDecoder::new(SETTLED).read_to_end(&mut bytes)?;
    let (composer, second) = (Composer::default(), RunFunctionRequest::decode(bytes.as_slice())?);
    let first = RunFunctionRequest { required_resources: Default::default(), ..second.clone() };
    assert!(matches!(composer.run(&second)?.verdict, Verdict::Composed { .. }), "the pass must do the whole work");

    println!("{} observed objects:", second.observed.as_ref().map_or(0, |state| state.resources.len()));
    measure("first call, requirements only", &composer, &first)?;
    measure("second call, the whole pass", &composer, &second)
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
