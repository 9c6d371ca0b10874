//! The Crossplane composition function.

use std::process::ExitCode;

use clap::Parser;

#[tokio::main]
async fn main() -> ExitCode {
    let options = slipway::function::Options::parse();
    slipway::telemetry::init_logs(options.debug);
    // Fails only if one is installed already.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    slipway::function::run(options).await
}
