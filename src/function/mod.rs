//! The gRPC edge of the function, as Crossplane's runtime specification asks for it.

mod metrics;
mod service;

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use prometheus_client::registry::Registry;
use tokio::net::TcpListener;
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Certificate, Identity, Server, ServerTlsConfig};

use self::metrics::Metrics;
use self::service::Service;
use crate::telemetry;
use crate::wire::proto::function_runner_service_server::FunctionRunnerServiceServer;

/// Observed objects arrive whole, so gRPC's usual 4 MiB is too little for a large composite.
pub const MAX_REQUEST_BYTES: usize = 32 << 20;
/// A call takes a millisecond. This only bounds the wait for a client that never closes its connection.
const DRAIN: Duration = Duration::from_secs(10);
/// Lets a whole request arrive without waiting for acknowledgements, and bounds what a connection can queue.
const WINDOW_BYTES: u32 = 1 << 20;

/// Slipway's Crossplane composition function.
#[derive(Debug, clap::Parser)]
#[command(name = "function-slipway", version)]
pub struct Options {
    /// Log every call.
    #[arg(long, short)]
    pub debug: bool,
    /// Serve without TLS, for local use. Wins over --tls-certs-dir.
    #[arg(long)]
    pub insecure: bool,
    /// The folder with tls.crt, tls.key, and the ca.crt that clients must be signed by.
    #[arg(long, env = "TLS_SERVER_CERTS_DIR", default_value = "/tls/server")]
    pub tls_certs_dir: PathBuf,
    /// Where to serve gRPC.
    #[arg(long, default_value = ":9443", value_parser = required_address)]
    pub address: SocketAddr,
    /// Where to serve /metrics, /healthz and /readyz. Empty turns them off.
    // The full path keeps clap from taking the flag itself for optional.
    #[arg(long, default_value = ":8080", value_parser = telemetry::parse_listen_address)]
    pub metrics_address: std::option::Option<SocketAddr>,
}

fn required_address(text: &str) -> Result<SocketAddr, String> {
    telemetry::parse_listen_address(text)
        .map_err(|error| error.to_string())?
        .ok_or_else(|| "an address is needed, such as :9443".to_owned())
}

#[derive(Debug, thiserror::Error)]
enum StartError {
    #[error("cannot read {0}: {1}; point --tls-certs-dir at the certificates, or pass --insecure for local use")]
    Certificate(PathBuf, std::io::Error),
    #[error("cannot use the certificates in {0}: {1:?}; they must be PEM, and tls.key must belong to tls.crt")]
    Tls(PathBuf, tonic::transport::Error),
    #[error("cannot listen on {0}: {1}; choose another with {2}")]
    Listen(SocketAddr, std::io::Error, &'static str),
    #[error("the server failed: {0:?}")]
    Serve(tonic::transport::Error),
}

/// Serves until SIGTERM or SIGINT, and then finishes the calls in flight.
pub async fn run(options: Options) -> ExitCode {
    match serve(options).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!("{error}");
            ExitCode::FAILURE
        }
    }
}

async fn serve(options: Options) -> Result<(), StartError> {
    let mut server =
        Server::builder().initial_stream_window_size(WINDOW_BYTES).initial_connection_window_size(WINDOW_BYTES);
    if !options.insecure {
        let folder = &options.tls_certs_dir;
        server = server.tls_config(mutual_tls(folder)?).map_err(|error| StartError::Tls(folder.clone(), error))?;
    }
    let listen = async |address, flag| {
        TcpListener::bind(address).await.map_err(|error| StartError::Listen(address, error, flag))
    };
    let listener = listen(options.address, "--address").await?;
    let mut registry = Registry::default();
    let service = Service::new(Metrics::register(&mut registry));
    if let Some(address) = options.metrics_address {
        tokio::spawn(telemetry::serve(
            listen(address, "--metrics-address").await?,
            Arc::new(registry),
            Arc::new(AtomicBool::new(true)),
        ));
    }
    tracing::info!(address = %listener.local_addr().unwrap_or(options.address), tls = !options.insecure, "serving");

    let service = FunctionRunnerServiceServer::new(service).max_decoding_message_size(MAX_REQUEST_BYTES);
    let incoming = TcpIncoming::from(listener).with_nodelay(Some(true));
    let drained = async {
        telemetry::shutdown_signal().await;
        tokio::time::sleep(DRAIN).await;
    };
    tokio::select! {
        served = server.add_service(service).serve_with_incoming_shutdown(incoming, telemetry::shutdown_signal()) => served.map_err(StartError::Serve),
        () = drained => Ok(()),
    }
}

fn mutual_tls(folder: &Path) -> Result<ServerTlsConfig, StartError> {
    let read = |name: &str| {
        std::fs::read(folder.join(name)).map_err(|error| StartError::Certificate(folder.join(name), error))
    };
    let identity = Identity::from_pem(read("tls.crt")?, read("tls.key")?);
    Ok(ServerTlsConfig::new().identity(identity).client_ca_root(Certificate::from_pem(read("ca.crt")?)))
}
