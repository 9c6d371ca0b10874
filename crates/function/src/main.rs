//! The Crossplane composition function.

use std::process::ExitCode;

use clap::Parser;

/// A reconcile makes thousands of small allocations, on which glibc's allocator spends a fifth of a call.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// One thread answers a thousand calls a second. More would each keep buffers of their own, and wake each other.
#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let options = slipway_function::Options::parse();
    slipway_telemetry::init_logs(options.debug);
    // Fails only if one is installed already.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    slipway_function::run(options).await
}
