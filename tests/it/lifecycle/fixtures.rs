//! Requests for settled clusters, as a real Crossplane sent them to each release. No later one may
//! change an object.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use jiff::Timestamp;
use prost::Message;
use serde_json::{Value, json};
use slipway_clouds::KINDS;
use slipway_engine::Verdict;
use slipway_function::grpc::function_runner_service_server::{
    FunctionRunnerService, FunctionRunnerServiceServer,
};
use slipway_wire::proto::{Ready, Resource, RunFunctionRequest, RunFunctionResponse};
use testkit::kube::{Ref, text};
use testkit::world::World;
use testkit::{ports, repo, wait};
use tonic::transport::{Identity, Server, ServerTlsConfig};

use super::tenant::Tenant;

type Desired = BTreeMap<String, Value>;

pub const LAST_RELEASE: &str = "v0.1-revision-2";

/// One release's request for a settled cluster, and the objects that it answered with.
pub struct Recorded {
    request: RunFunctionRequest,
    pub desired: Desired,
}

impl Recorded {
    pub fn read(release: impl AsRef<Path>, cloud: &str) -> Result<Self> {
        let folder = repo::path("tests/fixtures").join(release);
        Ok(Self {
            request: RunFunctionRequest::decode(&*read(
                &folder.join(format!("{cloud}.request.binpb.gz")),
            )?)?,
            desired: serde_json::from_slice(&read(
                &folder.join(format!("{cloud}.desired.json.gz")),
            )?)?,
        })
    }

    /// The cluster's Workspace, once the setting `moduleRevision` has been raised.
    pub fn admitting_the_newest_module(&self) -> Result<Value> {
        let mut request = self.request.clone();
        for resource in request
            .required_resources
            .values_mut()
            .flat_map(|found| &mut found.items)
        {
            let mut object = slipway_wire::decode(resource.bytes())?;
            if object["kind"] == "EnvironmentConfig" {
                object["data"]["moduleRevision"] = newest_revision().into();
                *resource = Resource::new(slipway_wire::encode(&object));
            }
        }
        settled(request)?
            .remove("workspace")
            .context("no Workspace")
    }
}

fn newest_revision() -> u32 {
    KINDS
        .iter()
        .map(|kind| kind.builder().newest_module_revision())
        .max()
        .unwrap_or_default()
}

#[test]
fn no_release_changes_an_object_of_a_settled_cluster() -> Result<()> {
    let releases = repo::entries(&repo::path("tests/fixtures"))?;
    ensure!(!releases.is_empty());
    for (release, cloud) in releases
        .iter()
        .flat_map(|release| ["aro", "rosa"].map(|cloud| (release, cloud)))
    {
        let Recorded {
            request,
            desired: then,
        } = Recorded::read(release, cloud)?;
        let what = format!("{cloud} of {}", release.display());
        let now = settled(request).with_context(|| what.clone())?;
        assert_eq!(
            Vec::from_iter(now.keys()),
            Vec::from_iter(then.keys()),
            "the objects for {what}"
        );
        for (key, object) in &now {
            assert_eq!(*object, then[key], "{key} for {what}");
        }
    }
    Ok(())
}

/// The desired objects, if the function finds the cluster Ready and keeps just the objects that it
/// has.
fn settled(mut request: RunFunctionRequest) -> Result<Desired> {
    let engine = slipway_clouds::engine();
    let mut answer = engine.run(&request, Timestamp::UNIX_EPOCH)?;
    // What a later release asks for besides was not on that hub.
    for _ in 0..4 {
        for key in answer
            .response
            .requirements
            .iter()
            .flat_map(|requirements| requirements.resources.keys())
        {
            request.required_resources.entry(key.clone()).or_default();
        }
        answer = engine.run(&request, Timestamp::UNIX_EPOCH)?;
    }
    ensure!(
        matches!(answer.verdict, Verdict::Composed { .. }),
        "{:?}",
        answer.verdict
    );
    let (desired, observed) = answer
        .response
        .desired
        .zip(request.observed)
        .context("no state")?;
    ensure!(
        desired
            .composite
            .is_some_and(|composite| composite.ready() == Ready::True),
        "it is not Ready"
    );
    ensure!(
        desired.resources.keys().eq(observed.resources.keys()),
        "objects would be made or deleted"
    );
    desired
        .resources
        .iter()
        .map(|(key, resource)| Ok((key.clone(), slipway_wire::decode(resource.bytes())?)))
        .collect()
}

fn read(file: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let compressed =
        std::fs::File::open(file).with_context(|| format!("cannot read {}", file.display()))?;
    GzDecoder::new(compressed).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn write(file: &Path, bytes: &[u8]) -> Result<()> {
    let mut encoder = GzEncoder::new(std::fs::File::create(file)?, Compression::best());
    encoder.write_all(bytes)?;
    Ok(encoder.finish().map(drop)?)
}

/// Answers as the function does, and keeps the last whole request for each composite kind.
#[derive(Clone, Default)]
struct Recorder(Arc<Mutex<BTreeMap<String, RunFunctionRequest>>>);

#[tonic::async_trait]
impl FunctionRunnerService for Recorder {
    async fn run_function(
        &self,
        request: tonic::Request<RunFunctionRequest>,
    ) -> Result<tonic::Response<RunFunctionResponse>, tonic::Status> {
        let request = request.into_inner();
        let answer = slipway_clouds::engine()
            .run(&request, Timestamp::UNIX_EPOCH)
            .map_err(|error| tonic::Status::internal(error.to_string()))?;
        let composite = request
            .observed
            .as_ref()
            .and_then(|state| state.composite.as_ref());
        let composite = composite
            .and_then(|composite| slipway_wire::decode(composite.bytes()).ok())
            .unwrap_or_default();
        if matches!(answer.verdict, Verdict::Composed { .. }) {
            self.0
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .insert(text(&composite["kind"]).into(), request);
        }
        Ok(tonic::Response::new(answer.response))
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs SLIPWAY_RECORD, because it overwrites this release's fixtures"]
async fn record() -> Result<()> {
    ensure!(
        std::env::var_os("SLIPWAY_RECORD").is_some(),
        "set SLIPWAY_RECORD=1 to overwrite the fixtures"
    );
    let world = World::start(&crate::BUILT).await?;
    ensure!(world.crossplane.is_real(), "set SLIPWAY_CROSSPLANE");
    let tenants = [
        Tenant::new("Aro", "team-a")?,
        Tenant::new("Rosa", "team-a")?,
    ];
    futures::future::try_join_all(tenants.iter().map(|tenant| tenant.build(&world))).await?;

    let (recorder, port, own) = (Recorder::default(), ports::free()?, world.ca.server()?);
    let tls = ServerTlsConfig::new().identity(Identity::from_pem(own.cert, own.key));
    let server = Server::builder()
        .tls_config(tls)?
        .add_service(FunctionRunnerServiceServer::new(recorder.clone()));
    let _serving = tokio::spawn(server.serve(([127, 0, 0, 1], port).into()));
    for revision in world
        .kube
        .list("pkg.crossplane.io/v1", "FunctionRevision")
        .await?
    {
        world
            .kube
            .patch_status(
                &Ref::of(&revision),
                &json!({"endpoint": format!("dns:///127.0.0.1:{port}")}),
            )
            .await?;
    }

    let version = format!(
        "v{}.{}",
        env!("CARGO_PKG_VERSION_MAJOR"),
        env!("CARGO_PKG_VERSION_MINOR")
    );
    let folder =
        repo::path("tests/fixtures").join(format!("{version}-revision-{}", newest_revision()));
    std::fs::create_dir_all(&folder)?;
    for tenant in &tenants {
        let (request, desired) = wait::within(4 * wait::DEADLINE, "a settled request", || async {
            let requests = recorder.0.lock().unwrap_or_else(PoisonError::into_inner);
            let request = requests
                .get(&format!("x{}", tenant.claim.kind))
                .context("none yet")?;
            Ok((request.clone(), settled(request.clone())?))
        })
        .await?;
        let cloud = tenant.claim.kind.to_lowercase();
        write(
            &folder.join(format!("{cloud}.request.binpb.gz")),
            &request.encode_to_vec(),
        )?;
        write(
            &folder.join(format!("{cloud}.desired.json.gz")),
            &serde_json::to_vec_pretty(&desired)?,
        )?;
    }
    Ok(())
}
