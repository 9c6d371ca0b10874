//! The requests that a real Crossplane sent for a settled claim of each kind, and others made from
//! them.

use std::collections::BTreeMap;
use std::io::Read;

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use flate2::read::GzDecoder;
use jiff::Timestamp;
use prost::Message;
use serde_json::{Value, json};
use slipway_api::merge;
use slipway_engine::Verdict;
use slipway_wire::proto::{Resource, RunFunctionRequest, RunFunctionResponse};
use slipway_wire::{decode, encode};

use crate::client::{PREFIX, framed};

pub const ROSA: &[u8] = include_bytes!("../../tests/fixtures/v0.1/rosa.request.binpb.gz");
pub const ARO: &[u8] = include_bytes!("../../tests/fixtures/v0.1/aro.request.binpb.gz");
const TENANT: &str = "team-a";
const VARIANT: &str = "variant-000000";
pub const NEW_INPUT_EVERY: usize = 20;

pub type Objects = BTreeMap<String, Value>;

pub fn settled(recorded: &[u8]) -> Result<RunFunctionRequest> {
    let mut bytes = Vec::new();
    GzDecoder::new(recorded).read_to_end(&mut bytes)?;
    settle(RunFunctionRequest::decode(bytes.as_slice())?)
}

pub fn with_input(request: &RunFunctionRequest, input: &Value) -> RunFunctionRequest {
    RunFunctionRequest {
        input: Some(encode(input).into()),
        ..request.clone()
    }
}

/// The objects in a framed response. One without any did not do the whole work.
pub fn objects_in(response: &Bytes) -> Result<Objects> {
    let response = RunFunctionResponse::decode(response.slice(PREFIX..))?;
    let resources = response
        .desired
        .iter()
        .flat_map(|desired| &desired.resources);
    let objects: Objects = resources
        .map(|(key, it)| Ok((key.clone(), decode(it.bytes())?)))
        .collect::<Result<_>>()?;
    ensure!(
        !objects.is_empty(),
        "nothing was composed: {:?}",
        response.results
    );
    Ok(objects)
}

/// With further subnets, each held by a Usage, up to this many objects.
pub fn grown(request: &RunFunctionRequest, objects: usize) -> Result<RunFunctionRequest> {
    let there = request
        .observed
        .as_ref()
        .map_or(0, |state| state.resources.len());
    let items = (0..(objects - there).div_ceil(2)).map(
        |number| json!({"key": format!("n{number}"), "cidr": format!("10.{}.{}.0/24", 1 + number / 256, number % 256)}),
    );
    let subnet = json!({
        "apiVersion": "ec2.aws.upbound.io/v1beta1",
        "kind": "Subnet",
        "spec": {
            "providerConfigRef": {"name": "{{settings.aws.providerConfig}}"},
            "forProvider": {
                "region": "{{layout.region}}",
                "vpcId": "{{resources.vpc.status.atProvider.id}}",
                "cidrBlock": "{{item.cidr}}",
                "tags": "{{layout.tags}}",
            },
        },
    });
    let entry = json!({"name": "further", "stage": "Network", "forEach": "settings.custom.further", "template": subnet});
    let more =
        json!({"resources": [entry], "settings": {"custom": {"further": Vec::from_iter(items)}}});
    settle(with_more_input(request, more)?)
}

fn with_more_input(request: &RunFunctionRequest, more: Value) -> Result<RunFunctionRequest> {
    let mut input = decode(request.input.as_deref().unwrap_or_default())?;
    merge(&mut input, more);
    Ok(with_input(request, &input))
}

/// Plays Crossplane until the function asks for nothing new. A new object is observed as a real one
/// of its kind was.
fn settle(mut request: RunFunctionRequest) -> Result<RunFunctionRequest> {
    let engine = slipway_clouds::engine();
    for _ in 0..20 {
        let answer = engine.run(&request, Timestamp::UNIX_EPOCH)?;
        let asked = answer.response.requirements.unwrap_or_default().resources;
        if let Verdict::Refused(faults) = answer.verdict {
            bail!("the claim was refused: {faults:?}");
        }
        if matches!(answer.verdict, Verdict::Fetch) {
            for key in asked.into_keys() {
                request.required_resources.entry(key).or_default();
            }
            continue;
        }
        request
            .required_resources
            .retain(|key, _| asked.contains_key(key));
        let observed = &mut request
            .observed
            .as_mut()
            .context("nothing is observed")?
            .resources;
        let mut desired = answer.response.desired.unwrap_or_default().resources;
        desired.retain(|key, _| !observed.contains_key(key));
        if desired.is_empty() {
            return Ok(request);
        }
        let models: Vec<Value> = observed
            .values()
            .map(|it| decode(it.bytes()))
            .collect::<Result<_, _>>()?;
        for (key, wanted) in desired {
            let wanted = decode(wanted.bytes())?;
            let mut object = models
                .iter()
                .find(|it| it["kind"] == wanted["kind"])
                .context("a new kind")?
                .clone();
            merge(&mut object, wanted);
            observed.insert(key, Resource::new(encode(&object)));
        }
    }
    bail!("the claim does not settle")
}

/// Requests that differ in their tenant and their Input. Each replacement keeps its length, and so
/// the encoding.
pub struct Varied {
    request: Bytes,
    tenants: Vec<usize>,
    variants: Vec<usize>,
}

impl Varied {
    pub fn new(request: &RunFunctionRequest) -> Result<Self> {
        let patch = json!({"patches": {"vpc": {"template": {"metadata": {"labels": {"variant": VARIANT}}}}}});
        let request = framed(&with_more_input(request, patch)?);
        let places = |text: &str| {
            Vec::from_iter(
                (0..request.len()).filter(|at| request[*at..].starts_with(text.as_bytes())),
            )
        };
        Ok(Self {
            tenants: places(TENANT),
            variants: places(VARIANT),
            request,
        })
    }

    pub fn nth(&self, number: usize) -> Bytes {
        let mut request = self.request.to_vec();
        let (tenant, variant) = (
            format!("t{:05x}", number % (1 << 20)),
            format!("variant-{:06}", number / NEW_INPUT_EVERY),
        );
        for (places, text) in [(&self.tenants, tenant), (&self.variants, variant)] {
            places
                .iter()
                .for_each(|at| request[*at..at + text.len()].copy_from_slice(text.as_bytes()));
        }
        request.into()
    }
}
