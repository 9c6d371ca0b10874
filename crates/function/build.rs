//! Compiles the service of `proto/`. Its messages are in `slipway-wire`, which has no gRPC library.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo:rerun-if-changed=../../proto");
    let descriptors = protox::compile(["run_function.proto"], ["../../proto"])?;
    tonic_prost_build::configure()
        .build_client(false)
        .extern_path(".apiextensions.fn.proto.v1", "::slipway_wire::proto")
        .compile_fds(descriptors)?;
    Ok(())
}
