//! The real `function-slipway` binary, called with Crossplane's own Rust SDK.

use std::process::Command;

use anyhow::Result;
use function_sdk_rust::proto::v1::function_runner_service_client::FunctionRunnerServiceClient;
use function_sdk_rust::proto::v1::{RunFunctionRequest, RunFunctionResponse};
use jiff::Timestamp;
use prost::Message;
use rig::{Cloud, Rig};
use serde_json::json;
use slipway_function::MAX_REQUEST_BYTES;
use slipway_wire as wire;
use testkit::pki::{Ca, Identity};
use testkit::process::{Process, Scratch};
use tonic::Code;
use tonic::transport::{self, Certificate, Channel, ClientTlsConfig};

struct Function {
    process: Process,
    port: u16,
    metrics_port: u16,
    ca: Ca,
    certificates: Scratch,
}

impl Function {
    async fn start(flags: &[&str]) -> Result<Self> {
        testkit::pki::install_crypto_provider();
        let (ca, certificates) = (Ca::new("function")?, Scratch::new()?);
        ca.server()?.write_to(certificates.path())?;
        let (port, metrics_port) = (testkit::ports::free()?, testkit::ports::free()?);
        let mut command = Command::new(testkit::repo::program("function-slipway"));
        command
            .env("TLS_SERVER_CERTS_DIR", certificates.path())
            .args(flags);
        command.args([
            format!("--address=127.0.0.1:{port}"),
            format!("--metrics-address=127.0.0.1:{metrics_port}"),
        ]);
        let process = Process::spawn("function", &mut command)?;
        process.wait_for_port(metrics_port).await?;
        Ok(Self {
            process,
            port,
            metrics_port,
            ca,
            certificates,
        })
    }

    async fn over_tls(&self, identity: Option<&Identity>) -> Result<Channel> {
        let mut tls = ClientTlsConfig::new().ca_certificate(Certificate::from_pem(self.ca.pem()));
        if let Some(identity) = identity {
            tls = tls.identity(transport::Identity::from_pem(&identity.cert, &identity.key));
        }
        Ok(
            Channel::from_shared(format!("https://127.0.0.1:{}", self.port))?
                .tls_config(tls)?
                .connect()
                .await?,
        )
    }

    async fn in_plain(&self) -> Result<Channel> {
        Ok(
            Channel::from_shared(format!("http://127.0.0.1:{}", self.port))?
                .connect()
                .await?,
        )
    }
}

async fn call(
    channel: Result<Channel>,
    request: RunFunctionRequest,
) -> Result<RunFunctionResponse> {
    Ok(FunctionRunnerServiceClient::new(channel?)
        .run_function(request)
        .await?
        .into_inner())
}

/// A settled cluster's request and its answer, in the SDK's types.
fn exchange(cloud: Cloud) -> Result<(RunFunctionRequest, RunFunctionResponse)> {
    let settled = Rig::settled(cloud).reconcile();
    Ok((
        Message::decode(settled.request.encode_to_vec().as_slice())?,
        Message::decode(settled.answer.response.encode_to_vec().as_slice())?,
    ))
}

#[tokio::test]
#[ignore = "needs function-slipway, which `cargo xtask test` builds"]
async fn the_sdks_client_is_answered_over_mutual_tls_and_no_other() -> Result<()> {
    let function = Function::start(&["--debug"]).await?;
    let crossplane = function.ca.client("crossplane", None)?;
    for cloud in Cloud::BOTH {
        let (request, expected) = exchange(cloud)?;
        let response = call(function.over_tls(Some(&crossplane)).await, request).await?;
        assert!(
            response == expected
                && response
                    .desired
                    .is_some_and(|desired| desired.resources.contains_key("workspace"))
        );
    }

    let stranger = Ca::new("another")?.client("crossplane", None)?;
    for channel in [
        function.over_tls(None).await,
        function.over_tls(Some(&stranger)).await,
        function.in_plain().await,
    ] {
        assert!(call(channel, RunFunctionRequest::default()).await.is_err());
    }
    let client = testkit::pki::http_client(function.ca.pem())?;
    let metrics = client
        .get(format!(
            "http://127.0.0.1:{}/metrics",
            function.metrics_port
        ))
        .send()
        .await?
        .text()
        .await?;
    assert!(
        metrics
            .lines()
            .any(|line| line.starts_with("grpc_server_handled_total")
                && line.ends_with(r#"grpc_code="OK"} 2"#)),
        "{metrics}"
    );
    for name in [
        "grpc_server_msg_received_total",
        "grpc_server_msg_sent_total",
        "grpc_server_started_total",
    ] {
        assert!(
            metrics
                .lines()
                .any(|line| line.starts_with(name) && line.ends_with("} 2")),
            "{name}: {metrics}"
        );
    }
    for series in [
        r#"grpc_code="Internal"} 0"#,
        "process_cpu_seconds_total ",
        "process_resident_memory_bytes ",
    ] {
        assert!(metrics.contains(series), "{series}: {metrics}");
    }

    assert!(function.process.terminate().await?.success());
    let logs = function.process.logs();
    assert!(
        logs.contains("composed") && logs.contains("run_function") && !logs.contains("Canary"),
        "{logs}"
    );
    Ok(())
}

#[tokio::test]
#[ignore = "needs function-slipway, which `cargo xtask test` builds"]
async fn it_takes_up_new_certificates_and_drops_a_connection_that_shows_none() -> Result<()> {
    let mut function = Function::start(&[]).await?;
    let mut idle = tokio::net::TcpStream::connect(("127.0.0.1", function.port)).await?;
    let mut nothing = Vec::new();
    tokio::time::timeout(
        testkit::wait::DEADLINE,
        tokio::io::AsyncReadExt::read_to_end(&mut idle, &mut nothing),
    )
    .await??;

    function.ca = Ca::new("the next")?;
    function
        .ca
        .server()?
        .write_to(function.certificates.path())?;
    let crossplane = function.ca.client("crossplane", None)?;
    let answered = || async {
        call(
            function.over_tls(Some(&crossplane)).await,
            RunFunctionRequest::default(),
        )
        .await
    };
    testkit::wait::until("a call under the new CA", answered).await?;
    assert!(function.process.terminate().await?.success());
    Ok(())
}

#[tokio::test]
#[ignore = "needs function-slipway, which `cargo xtask test` builds"]
async fn many_large_calls_at_once_wait_their_turn_and_are_all_answered() -> Result<()> {
    let function = Function::start(&["--insecure"]).await?;
    let padded = wire::proto::Resource::new(wire::encode(&json!({"padding": "x".repeat(8 << 20)})));
    let state = wire::proto::State {
        composite: Some(padded),
        ..Default::default()
    }
    .encode_to_vec();
    let channels = futures::future::try_join_all((0..6).map(|_| function.in_plain())).await?;
    let meter = testkit::meter::Meter(function.process.id());
    let before = meter.peak_mebibytes()?;
    futures::future::try_join_all(
        channels
            .iter()
            .cycle()
            .take(36)
            .map(|channel| send(channel, &state)),
    )
    .await?;
    let growth = meter.peak_mebibytes()? - before;
    assert!(growth < 36.0 * 8.0 / 2.0, "it held {growth} MiB");
    Ok(())
}

/// The server is stopped while the client sends, so every call is opened before the client has heard of any limit.
#[tokio::test]
#[ignore = "needs function-slipway, which `cargo xtask test` builds"]
async fn a_burst_of_calls_on_a_new_connection_is_answered_whole() -> Result<()> {
    let function = Function::start(&["--insecure"]).await?;
    function.process.signal("STOP")?;
    let channel = function.in_plain().await?;
    let calls = futures::future::try_join_all((0..250).map(|_| send(&channel, &[])));
    let resumed = async {
        tokio::time::sleep(std::time::Duration::from_millis(300)).await;
        function.process.signal("CONT")
    };
    let (answers, resumed) = tokio::join!(calls, resumed);
    resumed?;
    assert_eq!(answers?.len(), 250);
    Ok(())
}

/// The encoding of each map differs from call to call, since the SDK's maps, like Go's, have no order.
#[tokio::test]
#[ignore = "needs function-slipway, which `cargo xtask test` builds"]
async fn promise_8_the_order_of_the_requests_fields_has_no_say() -> Result<()> {
    let mut rig = Rig::settled(Cloud::Rosa);
    rig.get_mut("private-subnet.use2-az1")["status"].take();
    let request = rig.reconcile().request.encode_to_vec();
    let engine = slipway_clouds::engine();
    let expected = engine
        .run(&Message::decode(request.as_slice())?, Timestamp::UNIX_EPOCH)?
        .response;
    for _ in 0..5 {
        let shuffled = RunFunctionRequest::decode(request.as_slice())?.encode_to_vec();
        assert_ne!(shuffled, request);
        assert_eq!(
            engine
                .run(
                    &Message::decode(shuffled.as_slice())?,
                    Timestamp::UNIX_EPOCH
                )?
                .response
                .encode_to_vec(),
            expected.encode_to_vec()
        );
    }
    Ok(())
}

/// Sends any bytes at all as the request.
async fn send(
    channel: &Channel,
    request: &[u8],
) -> Result<wire::proto::RunFunctionResponse, tonic::Status> {
    #[derive(Clone, PartialEq, prost::Message)]
    struct Observed {
        #[prost(bytes = "vec", tag = "2")]
        state: Vec<u8>,
    }
    let mut grpc = tonic::client::Grpc::new(channel.clone());
    grpc.ready()
        .await
        .map_err(|error| tonic::Status::unavailable(error.to_string()))?;
    let path = "/apiextensions.fn.proto.v1.FunctionRunnerService/RunFunction"
        .parse()
        .unwrap();
    let request = tonic::Request::new(Observed {
        state: request.to_vec(),
    });
    Ok(grpc
        .unary(request, path, tonic_prost::ProstCodec::default())
        .await?
        .into_inner())
}

#[tokio::test]
#[ignore = "needs function-slipway, which `cargo xtask test` builds"]
async fn a_large_or_malformed_request_concerns_that_call_only() -> Result<()> {
    let function = Function::start(&["--insecure"]).await?;
    let channel = function.in_plain().await?;
    let state = |padding: usize| {
        let mut state = Rig::new(Cloud::Aro).hub.request().observed.unwrap();
        let padded = json!({"metadata": {"managedFields": "x".repeat(padding)}});
        state.resources.insert(
            "padded".into(),
            wire::proto::Resource::new(wire::encode(&padded)),
        );
        state
    };

    let too_large = send(&channel, &state(MAX_REQUEST_BYTES).encode_to_vec())
        .await
        .unwrap_err();
    assert!(
        too_large.code() == Code::OutOfRange
            && too_large.message().contains("the limit is: 33554432 bytes"),
        "{too_large}"
    );
    assert!(
        send(&channel, &[0x0a, 0xff])
            .await
            .unwrap_err()
            .message()
            .contains("failed to decode")
    );
    let mut garbled = state(0);
    garbled.composite = Some(wire::proto::Resource::new(vec![0x0a, 0x7f, 1]));
    assert_eq!(
        send(&channel, &garbled.encode_to_vec())
            .await
            .unwrap_err()
            .code(),
        Code::InvalidArgument
    );
    let logs = function.process.logs();
    assert!(
        logs.lines()
            .any(|line| line.contains("WARN") && line.contains("run_function")),
        "{logs}"
    );

    let served = send(&channel, &state(MAX_REQUEST_BYTES - 4096).encode_to_vec()).await?;
    assert!(
        served
            .requirements
            .is_some_and(|asked| !asked.resources.is_empty())
    );
    Ok(())
}

#[test]
#[ignore = "needs function-slipway, which `cargo xtask test` builds"]
fn without_certificates_it_says_what_to_do_and_does_not_serve() -> Result<()> {
    let empty = Scratch::new()?;
    let mut command = Command::new(testkit::repo::program("function-slipway"));
    let output = command
        .args(["--address=127.0.0.1:0", "--metrics-address="])
        .arg("--tls-certs-dir")
        .arg(empty.path())
        .output()?;
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8(output.stderr)?.contains("tls.crt: No such file"));
    Ok(())
}

#[test]
#[ignore = "needs function-slipway, which `cargo xtask test` builds"]
fn it_needs_no_arguments() {
    let options = <slipway_function::Options as clap::Parser>::parse_from(["function-slipway"]);
    assert_eq!(
        (
            options.address.port(),
            options.metrics_address.map(|address| address.port()),
            options.insecure
        ),
        (9443, Some(8080), false)
    );
    assert!(options.address.ip().is_unspecified());
}
