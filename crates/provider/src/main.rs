//! The Crossplane provider.

use std::process::ExitCode;

use clap::Parser;

#[tokio::main]
async fn main() -> ExitCode {
    let options = slipway_provider::Options::parse();
    slipway_telemetry::init_logs(options.debug);
    // This fails only if a crypto provider is installed already.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    slipway_provider::run(options).await
}
